"""An MCAP file, with or without chunks, indexes, order or an end."""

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

from quat_attitude.offline import mcap_format as mcap
from quat_attitude.offline.errors import InputError
from quat_attitude.offline.mcap_format import MAGIC, MESSAGE, RECORD
from quat_attitude.offline.readers.compression import inflate
from quat_attitude.offline.readers.part import Part, Raw, Topic

_MESSAGE = struct.Struct("<H4xQ8x")  # channel, log time
_FOOTER = struct.Struct("<9xQ8xI8x")  # where the summary starts, and its CRC
_LARGEST_CHUNK = 256 << 20
_SPAN_BYTES = 1 << 20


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
        self._schemas: dict[int, str] = {}  # the types' names
        self._channels: dict[int, tuple[str, int, str]] = {}  # topic, schema and encoding
        self._spans: list[_Span] = []
        with path.open("rb") as file:
            counts = self._counts = self._read_summary(file) or self._scan(file)
        for number, (name, schema, encoding) in self._channels.items():
            self._count(Topic(name, self._schemas.get(schema, ""), encoding), counts.get(number, 0))
        self._spans.sort()

    def messages(self, topics: Collection[str]) -> Iterator[Raw]:
        names = {number: name for number, (name, _, _) in self._channels.items() if name in topics}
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
        summary, spans, stated, counts = _summary(file), [], None, {}
        try:
            for opcode, start, end in mcap.records(summary):
                body = summary[start:end]
                self._declare(opcode, body)
                if opcode == mcap.CHUNK_INDEX:
                    first_ns, _, offset, size, indexes, *_ = mcap.unpack(opcode, body)
                    spans.append(_Span(first_ns, offset, size, (*mcap.unpack_by_channel(indexes),)))
                elif opcode == mcap.STATISTICS:
                    messages, *_, chunks, _, _, each = mcap.unpack(opcode, body)
                    stated, counts = (messages, chunks), mcap.unpack_by_channel(each)
        except (struct.error, ValueError):
            stated = None
        size = file.seek(0, io.SEEK_END)
        if (
            stated != (sum(counts.values()), len(spans))
            or not (spans and counts and self._schemas)
            or set(counts).union(*(span.channels for span in spans)) - self._channels.keys()
            or any(span.offset + span.size > size for span in spans)
        ):
            self._schemas, self._channels = {}, {}
            return {}
        self._spans = spans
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
        except Exception:  # the decompressors raise many kinds on damaged data
            self.cut_short = True
        return counts

    def _runs(self, file: BinaryIO) -> Iterator[tuple[int, bytes]]:
        """Give the data section in runs of whole records, with their offsets."""
        size, start, run = file.seek(0, io.SEEK_END), len(MAGIC), bytearray()
        file.seek(0)
        last = 0  # where the run's last record starts
        if file.read(start) != MAGIC:
            raise ValueError("it is not MCAP")
        while True:
            head = file.read(RECORD.size)
            opcode, length = RECORD.unpack(head.ljust(RECORD.size, b"\0"))
            self.cut_short = not opcode or start + len(run) + RECORD.size + length > size
            ended = self.cut_short or opcode in (mcap.DATA_END, mcap.FOOTER)
            if head and not opcode and run[last : last + 1] == bytes([MESSAGE]):
                del run[last:]  # the zeros that a power loss leaves may have begun inside it
            if ended or opcode == mcap.CHUNK or len(run) > _SPAN_BYTES:
                yield start, bytes(run)
                start, run = start + len(run), bytearray()
            if ended:
                return
            last = len(run)
            run += head + file.read(length)

    def _unpack(self, records: bytes, inside: bool = False) -> list[tuple[int, int, bytes]]:
        """Give the channel, time and data of each message, and note schemas and channels."""
        messages = []
        for opcode, start, end in mcap.records(records):
            if opcode == MESSAGE:
                channel, time_ns = _MESSAGE.unpack_from(records, start)
                messages.append((channel, time_ns, records[start + _MESSAGE.size : end]))
            elif inside and opcode in (0, mcap.CHUNK):
                raise ValueError("a chunk holds a record that none can have")
            elif opcode == mcap.CHUNK:
                messages += self._unpack(self._inflate(records[start:end]), inside=True)
            else:
                self._declare(opcode, records[start:end])
        return messages

    def _declare(self, opcode: int, body: bytes) -> None:
        """Note a record if it is a schema or a channel."""
        if opcode == mcap.SCHEMA:
            number, name, *_ = mcap.unpack(opcode, body)
            self._schemas[number] = name.decode()
        elif opcode == mcap.CHANNEL:
            number, schema, topic, encoding, _ = mcap.unpack(opcode, body)
            self._channels[number] = topic.decode(), schema, encoding.decode()

    def _inflate(self, chunk: bytes) -> bytes:
        _, _, size, crc, compression, data = mcap.unpack(mcap.CHUNK, chunk)
        if size > _LARGEST_CHUNK:
            raise InputError(
                f"{self.path.name} has a chunk of {size:,} bytes, over the limit of "
                f"{_LARGEST_CHUNK >> 20} MiB"
            )
        plain = inflate(compression.decode(), data, size + 1)
        if len(plain) != size or crc not in (0, zlib.crc32(plain)):
            raise ValueError("a chunk's size or checksum does not match")
        return plain


def _summary(file: BinaryIO) -> bytes:
    """Give the summary's records if they are whole. A CRC of 0 means that there is none."""
    end = file.seek(max(0, file.seek(0, io.SEEK_END) - _FOOTER.size))
    footer = file.read()
    if len(footer) < _FOOTER.size or footer[0] != mcap.FOOTER or not footer.endswith(MAGIC):
        return b""
    start, stated = _FOOTER.unpack(footer)
    file.seek(0)
    if file.read(len(MAGIC)) != MAGIC or not 0 < start < end < start + _LARGEST_CHUNK:
        return b""
    file.seek(start)
    summary = file.read(end - start)
    covered = summary + footer[: -4 - len(MAGIC)]
    return summary if stated in (0, zlib.crc32(covered)) else b""
