"""The raw messages of a bag, in any of its formats, and what is left of a broken one."""

from __future__ import annotations

import re
import shutil
import sqlite3
import tempfile
from collections.abc import Collection, Iterator
from contextlib import ExitStack, closing
from pathlib import Path

import yaml
import zstandard
from mcap.records import Channel, Message, Schema
from mcap.stream_reader import StreamReader
from rosbags import rosbag1, rosbag2

from quat_attitude.offline.errors import InputError

Raw = tuple[str, int, bytes]  # topic, time of recording, message

ROS2_SUFFIXES = (".db3", ".mcap", ".zstd")
_ZSTD = b"\x28\xb5\x2f\xfd"


class Part:
    """One file of a bag."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.topics: dict[str, tuple[str, int]] = {}  # type and number of messages
        self.cut_short = False

    def messages(self, topics: Collection[str]) -> Iterator[Raw]:
        raise NotImplementedError

    def _count(self, topic: str, kind: str, count: int) -> None:
        self.topics[topic] = kind, self.topics.get(topic, (kind, 0))[1] + count


class _WholePart(Part):
    def __init__(self, path: Path, stack: ExitStack) -> None:
        super().__init__(path)
        reader = rosbag1.Reader(path) if is_ros1(path) else rosbag2.Reader(path)
        reader.open()
        stack.callback(reader.close)
        self._reader = reader
        for each in reader.connections:
            self._count(each.topic, each.msgtype, each.msgcount)

    def messages(self, topics: Collection[str]) -> Iterator[Raw]:
        connections = [each for each in self._reader.connections if each.topic in topics]
        if connections:
            for connection, time_ns, data in self._reader.messages(connections):
                yield connection.topic, time_ns, data


class _SalvagedPart(Part):
    """A file without its index, read from the front until it ends or breaks."""

    def __init__(self, path: Path) -> None:
        super().__init__(path)
        for topic, kind, _, _ in self._scan():
            self._count(topic, kind, 1)

    def messages(self, topics: Collection[str]) -> Iterator[Raw]:
        return (
            (topic, time_ns, data) for topic, _, time_ns, data in self._scan() if topic in topics
        )

    def _scan(self) -> Iterator[tuple[str, str, int, bytes]]:
        try:
            yield from (
                _scan_mcap(self.path) if self.path.suffix == ".mcap" else _scan_db3(self.path)
            )
        except Exception:  # whatever the library makes of the broken end
            self.cut_short = True


def _scan_mcap(path: Path) -> Iterator[tuple[str, str, int, bytes]]:
    types: dict[int, str] = {}
    channels: dict[int, tuple[str, str]] = {}
    with path.open("rb") as file:
        for record in StreamReader(file, validate_crcs=True).records:
            if isinstance(record, Schema):
                types[record.id] = record.name
            elif isinstance(record, Channel):
                channels[record.id] = record.topic, types.get(record.schema_id, "")
            elif isinstance(record, Message):
                yield *channels[record.channel_id], record.log_time, record.data


def _scan_db3(path: Path) -> Iterator[tuple[str, str, int, bytes]]:
    with closing(sqlite3.connect(f"{path.resolve().as_uri()}?mode=ro", uri=True)) as database:
        database.execute("PRAGMA writable_schema = ON")  # lets a file be shorter than it claims
        names = {row[0]: row[1:] for row in database.execute("SELECT id, name, type FROM topics")}
        query = "SELECT topic_id, timestamp, data FROM messages ORDER BY id"
        for topic_id, time_ns, data in database.execute(query):
            yield *names[topic_id], time_ns, data


def is_ros1(path: Path) -> bool:
    return path.is_file() and path.name.lower().endswith((".bag", ".bag.active"))


class Bag:
    """A ROS 1 file, or a ROS 2 folder, its metadata.yaml or one of its files."""

    def __init__(self, path: Path, stack: ExitStack) -> None:
        self.path = path
        self.ros1 = is_ros1(path)
        self._parts = [_open(file, stack) for file in _files(path)]
        self.types: dict[str, str] = {}  # of the topics that have messages
        self.counts: dict[str, int] = {}
        for part in self._parts:
            for topic, (kind, count) in part.topics.items():
                if count:
                    self.types[topic] = kind
                    self.counts[topic] = self.counts.get(topic, 0) + count
        self.cut_short = [part.path.name for part in self._parts if part.cut_short]
        if self.cut_short and not self.types:
            raise InputError("it is empty or damaged, and no message can be read from it")

    def messages(self, topics: Collection[str]) -> Iterator[Raw]:
        for part in self._parts:
            try:
                for raw in part.messages(topics):
                    if raw[2][:4] == _ZSTD and not self.ros1:
                        yield raw[0], raw[1], zstandard.decompress(raw[2], 1 << 26)
                    else:
                        yield raw
            except Exception as error:  # the libraries raise many kinds on damaged data
                raise InputError(f"{part.path.name} is damaged ({error})") from None

    def say_if_cut_off(self, first_ns: int, last_ns: int) -> list[str]:
        """Take the times of the first and the last message that was read."""
        text = (
            f"{', '.join(self.cut_short)} was cut off. What could be read ends "
            f"{(last_ns - first_ns) / 1e9:.2f} s in, at {last_ns / 1e9:.3f}."
        )
        return [text] if self.cut_short else []


def _files(path: Path) -> list[Path]:
    folder = path.parent if path.name == "metadata.yaml" else path
    if not folder.is_dir():
        return [path]
    if listed := _listed_files(folder):
        if missing := [file.name for file in listed if not file.exists()]:
            raise InputError(f"metadata.yaml lists {', '.join(missing)}, which is missing")
        return listed
    files = [file for file in folder.iterdir() if file.suffix in ROS2_SUFFIXES]
    files = [file for file in files if file.suffix != ".zstd" or file.with_suffix("") not in files]
    names = {re.sub(r"(_\d+)?\.(db3|mcap)(\.zstd)?$", "", file.name) for file in files}
    if len(names) != 1:
        found = f"several recordings ({', '.join(sorted(names))})" if names else "no ROS 2 bag"
        raise InputError(f"the folder holds {found}; name one recording")
    return sorted(files, key=lambda file: [int(n) for n in re.findall(r"\d+", file.name)])


def _listed_files(folder: Path) -> list[Path]:
    """Give the files that the folder's metadata names, or none if that was lost."""
    try:
        metadata = yaml.safe_load((folder / "metadata.yaml").read_bytes())
        names = metadata["rosbag2_bagfile_information"]["relative_file_paths"]
        return [folder / Path(name).name for name in names]
    except (FileNotFoundError, yaml.YAMLError, KeyError, TypeError):
        return []


def _open(path: Path, stack: ExitStack) -> Part:
    log = path.with_name(f"{path.name}-wal")
    if path.suffix == ".zstd":
        plain = Path(stack.enter_context(tempfile.TemporaryDirectory()), path.stem)
        try:
            with zstandard.open(path, "rb") as source, plain.open("wb") as target:
                shutil.copyfileobj(source, target)
        except zstandard.ZstdError as error:
            raise InputError(f"{path.name} is damaged ({error})") from None
        path = plain
    elif log.exists():
        # The newest messages are in SQLite's log. Reading it writes beside it, so use a copy.
        scratch = stack.enter_context(tempfile.TemporaryDirectory())
        shutil.copy(log, scratch)
        return _SalvagedPart(Path(shutil.copy(path, scratch)))
    try:
        return _WholePart(path, stack)
    except Exception as error:  # as above
        if is_ros1(path):
            reason = str(error).rstrip(".")
            raise InputError(
                f"{reason}; if the recording was cut off, run `rosbag reindex`"
            ) from None
        path.open("rb").close()  # so that a lack of permission is reported as that
        return _SalvagedPart(path)
