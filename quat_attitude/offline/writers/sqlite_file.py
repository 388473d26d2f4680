"""A ROS 2 bag of one sqlite3 file, in a version that every supported distro plays."""

from __future__ import annotations

import sqlite3
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

import yaml

from quat_attitude.offline.writers.definitions import definition

_FILE = "attitude.db3"
_VERSION = 8  # of the metadata. From 9 on, Humble cannot read the QoS
_TABLES = """
CREATE TABLE schema(schema_version INTEGER PRIMARY KEY, ros_distro TEXT);
CREATE TABLE metadata(id INTEGER PRIMARY KEY, metadata_version INTEGER, metadata TEXT);
CREATE TABLE topics(id INTEGER PRIMARY KEY, name TEXT, type TEXT, serialization_format TEXT,
    offered_qos_profiles TEXT, type_description_hash TEXT);
CREATE TABLE message_definitions(id INTEGER PRIMARY KEY, topic_type TEXT, encoding TEXT,
    encoded_message_definition TEXT, type_description_hash TEXT);
CREATE TABLE messages(id INTEGER PRIMARY KEY, topic_id INTEGER, timestamp INTEGER, data BLOB);
CREATE INDEX timestamp_idx ON messages (timestamp ASC);
INSERT INTO schema VALUES (4, '');
"""


class SqliteFile:
    def __init__(self, folder: Path, stack: ExitStack) -> None:
        self._topics: dict[str, int] = {}
        self._kinds: set[str] = set()
        self._database = stack.enter_context(_new_bag(folder))

    def write(self, topic: str, kind: str, time_ns: int, message: bytes) -> None:
        row = self._topics.get(topic) or self._declare(topic, kind), time_ns, message
        self._database.execute("INSERT INTO messages VALUES (NULL, ?, ?, ?)", row)

    def _declare(self, topic: str, kind: str) -> int:
        number = self._topics[topic] = len(self._topics) + 1
        execute = self._database.execute
        execute("INSERT INTO topics VALUES (?, ?, ?, 'cdr', '', '')", (number, topic, kind))
        if kind not in self._kinds:
            self._kinds.add(kind)
            row = kind, definition(kind)
            execute("INSERT INTO message_definitions VALUES (NULL, ?, 'ros2msg', ?, '')", row)
        return number


@contextmanager
def _new_bag(folder: Path) -> Iterator[sqlite3.Connection]:
    folder.mkdir()
    try:
        with closing(sqlite3.connect(folder / _FILE)) as database:
            database.executescript(_TABLES)
            yield database
            metadata = _metadata(database)
            row = _VERSION, yaml.safe_dump(metadata)
            database.execute("INSERT INTO metadata VALUES (NULL, ?, ?)", row)
            database.commit()
    except sqlite3.Error as error:  # as for a full disk
        raise OSError(None, f"it could not be written ({error})", folder.name) from None
    (folder / "metadata.yaml").write_text(yaml.safe_dump({"rosbag2_bagfile_information": metadata}))


def _metadata(database: sqlite3.Connection) -> dict[str, object]:
    query = "SELECT count(*), ifnull(min(timestamp), 0), ifnull(max(timestamp), 0) FROM messages"
    count, first_ns, last_ns = database.execute(query).fetchone()

    def extent() -> dict[str, object]:
        """Each use has its own, or YAML would write an alias."""
        return {
            "starting_time": {"nanoseconds_since_epoch": first_ns},
            "duration": {"nanoseconds": last_ns - first_ns},
            "message_count": count,
        }

    query = "SELECT name, type, count(*) FROM messages JOIN topics ON topics.id = topic_id"
    plain = {"serialization_format": "cdr", "offered_qos_profiles": "", "type_description_hash": ""}
    return {
        "version": _VERSION,
        "storage_identifier": "sqlite3",
        "relative_file_paths": [_FILE],
        "files": [{"path": _FILE, **extent()}],
        **extent(),
        "topics_with_message_count": [
            {"topic_metadata": {"name": name, "type": kind, **plain}, "message_count": number}
            for name, kind, number in database.execute(f"{query} GROUP BY topic_id")
        ],
        "compression_format": "",
        "compression_mode": "",
        "custom_data": None,
        "ros_distro": "",
    }
