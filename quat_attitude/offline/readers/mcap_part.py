"""An MCAP file, with or without chunks, indexes, order or an end.

The mcap library parses the records. Messages are unpacked here, which is several times faster.
"""

from __future__ import annotations

import bisect
import io
import itertools
import struct
import zlib
from collections import Counter
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

import lz4.frame
import zstandard
from mcap.data_stream import ReadDataStream
from mcap.opcode import Opcode
from mcap.reader import SeekingReader
from mcap.records import Channel, Chunk, Schema

from quat_attitude.offline.errors import InputError
from quat_attitude.offline.readers.part import Part, Raw, Topic

_MAGIC = b"\x89MCAP0\r\n"
_RECORD = struct.Struct("<BQ")  # opcode, length
_MESSAGE = struct.Struct("<H4xQ8x")  # channel, log time
_FOOTER = struct.Struct("<9xQ8xI8x")  # where the summary starts, and its CRC
_LARGEST_CHUNK = 256 << 20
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
            counts = self._counts = self._read_summary(file) or self._scan(file)
        for number, channel in self._channels.items():
            schema = self._schemas.get(channel.schema_id)
            topic = Topic(channel.topic, schema.name if schema else "", channel.message_encoding)
            self._count(topic, counts.get(number, 0))
        self._spans.sort()

    def messages(self, topics: Collection[str]) -> Iterator[Raw]:
        names = {n: each.topic for n, each in self._channels.items() if each.topic in topics}
        spans = [s for s in self._spans if not s.channels or names.keys() & s.channels]
        waiting: list[tuple[int, int, int, Raw]] = []  # for spans that overlap in time
        left = sum(self._counts.get(channel, 0) for channel in names)
        with self.path.open("rb") as file:
            for span, following in itertools.zip_longest(spans, spans[1:]):
                file.seek(span.offset)
                unpacked = self._unpack(file.read(span.size))
                if (
                    min((time_ns for _, time_ns, _ in unpacked), default=span.first_ns)
                    < span.first_ns
                ):
                    raise ValueError("a chunk starts earlier than its summary says")
                for place, (channel, time_ns, data) in enumerate(unpacked):
                    if channel in names:
                        waiting.append(
                            (time_ns, span.offset, place, (names[channel], time_ns, data))
                        )
                waiting.sort()
                due = bisect.bisect(waiting, (following.first_ns,)) if following else len(waiting)
                yield from [each[3] for each in waiting[:due]]
                del waiting[:due]
                left -= due
        if left:
            raise ValueError("it does not hold the messages that its summary counts")

    def _read_summary(self, file: BinaryIO) -> dict[int, int]:
        """Give each channel's number of messages, or nothing if the file must be scanned."""
        try:
            summary = SeekingReader(file).get_summary() if _summary_is_whole(file) else None
        except Exception:  # whatever the library makes of a broken end
            return {}
        if not (summary and summary.statistics and summary.chunk_indexes and summary.schemas):
            return {}
        counts = summary.statistics.channel_message_counts
        stated = summary.statistics.message_count, summary.statistics.chunk_count
        indexed = {channel for i in summary.chunk_indexes for channel in i.message_index_offsets}
        size = file.seek(0, io.SEEK_END)
        if (
            stated != (sum(counts.values()), len(summary.chunk_indexes))
            or (counts.keys() | indexed) - summary.channels.keys()
            or any(i.chunk_start_offset + i.chunk_length > size for i in summary.chunk_indexes)
        ):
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
        except (OSError, InputError):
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

    def _unpack(self, records: bytes, inside: bool = False) -> list[tuple[int, int, bytes]]:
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
            if inside and opcode in (0, Opcode.CHUNK):
                raise ValueError("a chunk holds a record that none can have")
            if opcode == Opcode.CHUNK:
                messages += self._unpack(self._inflate(Chunk.read(body)), inside=True)
            elif opcode == Opcode.SCHEMA:
                schema = Schema.read(body)
                self._schemas[schema.id] = schema
            elif opcode == Opcode.CHANNEL:
                found = Channel.read(body)
                self._channels[found.id] = found
        if end > size:
            raise ValueError("a record runs past the end of its chunk")
        return messages

    def _inflate(self, chunk: Chunk) -> bytes:
        """The mcap library would inflate to any size that the data asks for."""
        size, data = chunk.uncompressed_size, chunk.data
        if size > _LARGEST_CHUNK:
            raise InputError(
                f"{self.path.name} has a chunk of {size:,} bytes, over the limit of "
                f"{_LARGEST_CHUNK >> 20} MiB"
            )
        if chunk.compression == "zstd":
            reader = zstandard.ZstdDecompressor().stream_reader(data, read_across_frames=True)
            data = reader.read(size + 1)
        elif chunk.compression == "lz4":
            data = lz4.frame.LZ4FrameDecompressor().decompress(data, size + 1)
        if len(data) != size or chunk.uncompressed_crc not in (0, zlib.crc32(data)):
            raise ValueError("a chunk's size or checksum does not match")
        return data


def _summary_is_whole(file: BinaryIO) -> bool:
    """Its CRC covers the footer's first fields too. A CRC of 0 means that there is none."""
    end = file.seek(-_FOOTER.size, io.SEEK_END) + _FOOTER.size - len(_MAGIC) - 4
    start, stated = _FOOTER.unpack(file.read())
    file.seek(start)
    whole = 0 < start < end < start + _LARGEST_CHUNK
    whole = whole and stated in (0, zlib.crc32(file.read(end - start)))
    file.seek(0)
    return whole
