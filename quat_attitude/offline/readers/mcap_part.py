"""An MCAP file, with or without chunks, indexes, order or an end.

The mcap library parses the records. Messages are unpacked here, which is several times faster.
"""

from __future__ import annotations

import bisect
import io
import itertools
import struct
from collections import Counter
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

from mcap.data_stream import ReadDataStream
from mcap.opcode import Opcode
from mcap.reader import SeekingReader
from mcap.records import Channel, Chunk, Schema
from mcap.stream_reader import get_chunk_data_stream

from quat_attitude.offline.readers.part import Part, Raw, Topic

_MAGIC = b"\x89MCAP0\r\n"
_RECORD = struct.Struct("<BQ")  # opcode, length
_MESSAGE = struct.Struct("<H4xQ8x")  # channel, log time
_SPAN_BYTES = 1 << 20
_IS_MESSAGE = int(Opcode.MESSAGE)


@dataclass(frozen=True, order=True)
class _Span:
    """Some whole records: a chunk, or a run of messages outside chunks."""

    first_ns: int
    offset: int
    size: int
    channels: Collection[int]  # empty if not known


class McapPart(Part):
    def __init__(self, path: Path) -> None:
        super().__init__(path)
        self._schemas: dict[int, Schema] = {}
        self._channels: dict[int, Channel] = {}
        self._spans: list[_Span] = []
        with path.open("rb") as file:
            counts = self._read_summary(file) or self._scan(file)
        for number, channel in self._channels.items():
            schema = self._schemas.get(channel.schema_id)
            topic = Topic(channel.topic, schema.name if schema else "", channel.message_encoding)
            self._count(topic, counts.get(number, 0))
        self._spans.sort()

    def messages(self, topics: Collection[str]) -> Iterator[Raw]:
        names = {n: each.topic for n, each in self._channels.items() if each.topic in topics}
        spans = [s for s in self._spans if not s.channels or names.keys() & s.channels]
        waiting: list[tuple[int, int, int, Raw]] = []  # for spans that overlap in time
        with self.path.open("rb") as file:
            for span, following in itertools.zip_longest(spans, spans[1:]):
                file.seek(span.offset)
                for place, (channel, time_ns, data) in enumerate(
                    self._unpack(file.read(span.size))
                ):
                    if channel in names:
                        waiting.append(
                            (time_ns, span.offset, place, (names[channel], time_ns, data))
                        )
                waiting.sort()
                due = bisect.bisect(waiting, (following.first_ns,)) if following else len(waiting)
                yield from [each[3] for each in waiting[:due]]
                del waiting[:due]

    def _read_summary(self, file: BinaryIO) -> dict[int, int]:
        """Give each channel's number of messages, or nothing if the file must be scanned."""
        try:
            summary = SeekingReader(file).get_summary()
        except Exception:  # whatever the library makes of a broken end
            return {}
        if not (summary and summary.statistics and summary.chunk_indexes and summary.schemas):
            return {}
        counts = summary.statistics.channel_message_counts
        if not counts or counts.keys() - summary.channels.keys():
            return {}
        self._schemas, self._channels = summary.schemas, summary.channels
        self._spans = [
            _Span(
                i.message_start_time,
                i.chunk_start_offset,
                i.chunk_length,
                (*i.message_index_offsets,),
            )
            for i in summary.chunk_indexes
        ]
        return counts

    def _scan(self, file: BinaryIO) -> dict[int, int]:
        counts: Counter[int] = Counter()
        try:
            for offset, records in self._runs(file):
                if messages := self._unpack(records):
                    channels = Counter(channel for channel, _, _ in messages)
                    first_ns = min(time_ns for _, time_ns, _ in messages)
                    self._spans.append(_Span(first_ns, offset, len(records), (*channels,)))
                    counts += channels
        except OSError:
            raise
        except Exception:  # as above
            self.cut_short = True
        return counts

    def _runs(self, file: BinaryIO) -> Iterator[tuple[int, bytes]]:
        """Give the data section in runs of whole records, with their offsets."""
        size, start, run = file.seek(0, io.SEEK_END), len(_MAGIC), bytearray()
        file.seek(0)
        last = 0  # where the run's last record starts
        if file.read(start) != _MAGIC:
            raise ValueError("it is not MCAP")
        while True:
            head = file.read(_RECORD.size)
            opcode, length = _RECORD.unpack(head.ljust(_RECORD.size, b"\0"))
            self.cut_short = not opcode or start + len(run) + _RECORD.size + length > size
            ended = self.cut_short or opcode in (Opcode.DATA_END, Opcode.FOOTER)
            if head and not opcode and run[last : last + 1] == bytes([_IS_MESSAGE]):
                del run[last:]  # the zeros that a power loss leaves may have begun inside it
            if ended or opcode == Opcode.CHUNK or len(run) > _SPAN_BYTES:
                yield start, bytes(run)
                start, run = start + len(run), bytearray()
            if ended:
                return
            last = len(run)
            run += head + file.read(length)

    def _unpack(self, records: bytes) -> list[tuple[int, int, bytes]]:
        """Give the channel, time and data of each message, and note schemas and channels."""
        messages, end, size = [], 0, len(records)
        while end < size:
            opcode, length = _RECORD.unpack_from(records, end)
            start = end + _RECORD.size
            end = start + length
            if opcode == _IS_MESSAGE:
                channel, time_ns = _MESSAGE.unpack_from(records, start)
                messages.append((channel, time_ns, records[start + _MESSAGE.size : end]))
                continue
            body = ReadDataStream(io.BytesIO(records[start:end]))
            if opcode == Opcode.CHUNK:
                inside, length = get_chunk_data_stream(Chunk.read(body), validate_crc=True)
                messages += self._unpack(inside.read(length))
            elif opcode == Opcode.SCHEMA:
                schema = Schema.read(body)
                self._schemas[schema.id] = schema
            elif opcode == Opcode.CHANNEL:
                found = Channel.read(body)
                self._channels[found.id] = found
        if end > size:
            raise ValueError("a record runs past the end of its chunk")
        return messages
