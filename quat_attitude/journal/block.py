"""One block of the journal, to and from bytes."""

from __future__ import annotations

import json
import struct
import zlib
from collections.abc import Iterator
from dataclasses import dataclass

from quat_attitude import events
from quat_attitude.events import Event

FORMAT_VERSION = 1
# Raise this with any change to an output bit or to the state's layout.
ALGORITHM_VERSION = 1

MAGIC = b"QATJ"
LARGEST_BLOCK = 8 << 20
_LARGEST_PREAMBLE = 1 << 18

Change = dict[str, object]  # settings, by name
Entry = Event | Change

# Magic, format, algorithm, run, number, outputs, their digest, the preamble's size.
_HEADER = struct.Struct("<4sHHQII32sI")
_SIZE = struct.Struct("<I")
_CHANGE = 9
_IMU_ALONE = 10  # an IMU event whose orientation is marked absent or zero, less that orientation
_RECORDS = {
    kind: struct.Struct(f"<Bqq{count}d")
    for kind, count in {**events.VALUE_COUNTS, _IMU_ALONE: 6}.items()
}


class JournalError(ValueError):
    """A block cannot be read."""


class DamagedBlockError(JournalError):
    """A block has changed since it was written."""


def is_intact(data: bytes) -> bool:
    """Tell whether a block's checksum matches."""
    return _SIZE.pack(zlib.crc32(data[:-4])) == data[-4:]


@dataclass(frozen=True)
class Block:
    algorithm: int
    run: int  # tells apart the runs of a node
    number: int  # within the run
    settings: Change
    standing: list[Event]  # earlier inputs that still hold, for a start without the state
    state: list[int]
    records: bytes  # the inputs, packed
    outputs: int
    digest: bytes

    def entries(self) -> list[Entry]:
        try:
            return list(unpack_entries(self.records))
        except (KeyError, ValueError, struct.error, RecursionError) as error:
            raise JournalError(f"its inputs are damaged ({error})") from None

    def to_bytes(self) -> bytes:
        inputs = pack_change(self.settings) + b"".join(map(pack_event, self.standing))
        words = struct.pack(f"<{len(self.state)}q", *self.state)
        preamble = zlib.compress(_SIZE.pack(len(inputs)) + inputs + words, 1)
        fields = (self.algorithm, self.run, self.number, self.outputs, self.digest, len(preamble))
        body = _HEADER.pack(MAGIC, FORMAT_VERSION, *fields) + preamble + self.records
        return body + _SIZE.pack(zlib.crc32(body))

    @classmethod
    def from_bytes(cls, data: bytes, checked: bool = True) -> Block:
        if len(data) > LARGEST_BLOCK:
            raise JournalError(f"it has {len(data):,} bytes, over the limit of {LARGEST_BLOCK:,}")
        if len(data) < _HEADER.size + _SIZE.size or not data.startswith(MAGIC):
            raise JournalError("it is cut short, or is not a journal block")
        _, version, algorithm, run, number, outputs, digest, size = _HEADER.unpack_from(data)
        if version > FORMAT_VERSION:
            raise JournalError(
                f"it has format version {version}, and this release reads up to {FORMAT_VERSION}; "
                "upgrade quat_attitude"
            )
        if checked and not is_intact(data):
            raise DamagedBlockError("it is damaged: its checksum does not match")
        end = _HEADER.size + size
        try:
            settings, standing, state = _unpack_preamble(data[_HEADER.size : end])
        except (zlib.error, KeyError, ValueError, struct.error, RecursionError) as error:
            raise JournalError(f"its settings or state are damaged ({error})") from None
        return cls(algorithm, run, number, settings, standing, state, data[end:-4], outputs, digest)


def pack_event(event: Event) -> bytes:
    kind, arrival_ns, stamp_ns, values = event
    if kind == events.IMU and (values[6] != values[6] or not any(values[6:])):
        kind, values = _IMU_ALONE, values[:6]
    return _RECORDS[kind].pack(kind, arrival_ns, stamp_ns, *values)


def pack_change(change: Change) -> bytes:
    text = json.dumps(change, separators=(",", ":")).encode()
    return bytes([_CHANGE]) + _SIZE.pack(len(text)) + text


def _unpack_preamble(packed: bytes) -> tuple[Change, list[Event], list[int]]:
    inflater = zlib.decompressobj()
    plain = inflater.decompress(packed, _LARGEST_PREAMBLE)
    if not inflater.eof:
        raise ValueError("cut short or too large")
    end = _SIZE.size + _SIZE.unpack_from(plain)[0]
    settings, *rest = unpack_entries(plain[_SIZE.size : end])
    if not isinstance(settings, dict):
        raise ValueError("no settings")
    standing = [entry for entry in rest if not isinstance(entry, dict)]
    return settings, standing, [word for (word,) in struct.iter_unpack("<q", plain[end:])]


def _unpack_change(data: bytes, offset: int) -> tuple[Change, int]:
    start = offset + 1 + _SIZE.size
    end = start + _SIZE.unpack_from(data, offset + 1)[0]
    change = json.loads(data[start:end])
    if not isinstance(change, dict):
        raise ValueError("settings are not a mapping")
    return change, end


def unpack_entries(data: bytes) -> Iterator[Entry]:
    offset = 0
    while offset < len(data):
        if data[offset] == _CHANGE:
            change, offset = _unpack_change(data, offset)
            yield change
            continue
        record = _RECORDS[data[offset]]
        kind, arrival_ns, stamp_ns, *values = record.unpack_from(data, offset)
        offset += record.size
        if max(abs(arrival_ns), abs(stamp_ns)) > events.LATEST_NS:
            raise ValueError("a time is out of range")
        if kind == _IMU_ALONE:
            kind, values = events.IMU, [*values, 0.0, 0.0, 0.0, 0.0]
        yield kind, arrival_ns, stamp_ns, tuple(values)
