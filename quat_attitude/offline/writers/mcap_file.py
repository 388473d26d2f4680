"""One MCAP file of ROS 2 messages, with the definitions and indexes that viewers need."""

from __future__ import annotations

import struct
import zlib
from collections import Counter, defaultdict
from contextlib import ExitStack
from pathlib import Path

from quat_attitude.offline import mcap_format as mcap
from quat_attitude.offline.writers.definitions import definition

_CHUNK_BYTES = 1 << 20
_MESSAGE = struct.Struct("<BQH4xQQ")  # a record's head; channel, log time and publish time
_INDEX_ENTRY = struct.Struct("<QQ")


class McapFile:
    """It is not compressed, so that any installation can read it."""

    def __init__(self, path: Path, stack: ExitStack, signature: str) -> None:
        self._file = stack.enter_context(path.open("wb"))
        self._file.write(mcap.MAGIC + mcap.pack(mcap.HEADER, b"ros2", signature.encode()))
        stack.push(lambda failure, *_: None if failure else self._finish())
        self._channels: dict[str, int] = {}  # each has a schema of the same number
        self._schema_records, self._channel_records = bytearray(), bytearray()
        self._chunk = bytearray()
        self._places: dict[int, list[tuple[int, int]]] = defaultdict(list)  # time and offset
        self._chunk_indexes: list[bytes] = []
        self._counts: Counter[int] = Counter()
        self._ends_ns: list[int] = []  # each chunk's first and last time

    def write(self, topic: str, kind: str, time_ns: int, message: bytes) -> None:
        channel = self._channels.get(topic) or self._declare(topic, kind)
        self._places[channel].append((time_ns, len(self._chunk)))
        length = _MESSAGE.size - mcap.RECORD.size + len(message)
        self._chunk += _MESSAGE.pack(mcap.MESSAGE, length, channel, time_ns, time_ns) + message
        if len(self._chunk) >= _CHUNK_BYTES:
            self._end_chunk()

    def _declare(self, topic: str, kind: str) -> int:
        number = self._channels[topic] = len(self._channels) + 1
        text = definition(kind).encode()
        schema = mcap.pack(mcap.SCHEMA, number, kind.encode(), b"ros2msg", text)
        channel = mcap.pack(mcap.CHANNEL, number, number, topic.encode(), b"cdr", b"")
        self._schema_records += schema
        self._channel_records += channel
        self._chunk += schema + channel
        return number

    def _end_chunk(self) -> None:
        file, chunk, size = self._file, self._chunk, len(self._chunk)
        times_ns = [time_ns for places in self._places.values() for time_ns, _ in places]
        ends_ns, start, offsets = (min(times_ns), max(times_ns)), file.tell(), {}
        length = file.write(mcap.pack(mcap.CHUNK, *ends_ns, size, zlib.crc32(chunk), b"", chunk))
        for channel, places in self._places.items():
            offsets[channel] = file.tell()
            entries = b"".join(_INDEX_ENTRY.pack(*place) for place in places)
            file.write(mcap.pack(mcap.MESSAGE_INDEX, channel, entries))
            self._counts[channel] += len(places)
        indexes = mcap.pack_by_channel(offsets), file.tell() - start - length
        self._chunk_indexes.append(
            mcap.pack(mcap.CHUNK_INDEX, *ends_ns, start, length, *indexes, b"", size, size)
        )
        self._ends_ns += ends_ns
        self._places.clear()
        chunk.clear()

    def _finish(self) -> None:
        if self._chunk:
            self._end_chunk()
        file, channels = self._file, len(self._channels)
        file.write(mcap.pack(mcap.DATA_END, 0))
        start = file.tell()
        numbers = self._counts.total(), channels, channels, 0, 0, len(self._chunk_indexes)
        ends_ns = min(self._ends_ns, default=0), max(self._ends_ns, default=0)
        counts = mcap.pack_by_channel(self._counts)
        file.write(self._schema_records + self._channel_records)
        file.write(mcap.pack(mcap.STATISTICS, *numbers, *ends_ns, counts))
        file.writelines([*self._chunk_indexes, mcap.pack(mcap.FOOTER, start, 0, 0), mcap.MAGIC])
