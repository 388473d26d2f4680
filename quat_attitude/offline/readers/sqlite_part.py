"""A ROS 2 sqlite3 file, or as much of one as can be read from the front."""

from __future__ import annotations

import sqlite3
from collections.abc import Collection, Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from quat_attitude.offline.readers.part import Part, Raw, Topic


class SqlitePart(Part):
    def __init__(self, path: Path, with_log: bool = False) -> None:
        """Reading `with_log` takes in SQLite's write-ahead log, and writes beside the file."""
        super().__init__(path)
        self._uri = path.resolve().as_uri() + ("?mode=ro" if with_log else "?immutable=1")
        self._topics: dict[int, Topic] = {}
        self._readable_rows = 0
        path.open("rb").close()  # so that a lack of permission is reported as that
        try:
            with self._connect() as database:
                self._read_topics(database)
                query = "SELECT topic_id, count(*) FROM messages GROUP BY topic_id"
                for number, count in database.execute(query).fetchall():
                    self._count(self._topics[number], count)
        except (sqlite3.Error, KeyError, UnicodeError):
            self.cut_short, self.counts = True, {}
            self._salvage()

    def messages(self, topics: Collection[str]) -> Iterator[Raw]:
        names = {number: each.name for number, each in self._topics.items() if each.name in topics}
        query = "SELECT topic_id, timestamp, data FROM messages"
        if self.cut_short:  # its index of times may be lost
            query += f" ORDER BY id LIMIT {self._readable_rows}"
        else:
            query += f" WHERE topic_id IN ({','.join(map(str, names))}) ORDER BY timestamp"
        with self._connect() as database:
            for number, time_ns, data in database.execute(query):
                if number in names:
                    yield names[number], time_ns, data

    def _salvage(self) -> None:
        try:
            with self._connect() as database:
                self._read_topics(database)
                for number, _ in database.execute(
                    "SELECT topic_id, data FROM messages ORDER BY id"
                ):
                    self._count(self._topics[number], 1)
                    self._readable_rows += 1
        except (sqlite3.Error, KeyError, UnicodeError):
            pass  # the broken end

    def _read_topics(self, database: sqlite3.Connection) -> None:
        query = "SELECT id, name, type, serialization_format FROM topics"
        self._topics = {number: Topic(*rest) for number, *rest in database.execute(query)}

    @contextmanager
    def _connect(self) -> Iterator[sqlite3.Connection]:
        with closing(sqlite3.connect(self._uri, uri=True)) as database:
            if self.cut_short:
                database.execute("PRAGMA writable_schema = ON")  # lets it be shorter than it claims
            yield database
