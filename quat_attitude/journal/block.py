"""One block of the journal, to and from bytes."""

from __future__ import annotations

import struct
import zlib
from dataclasses import dataclass

from quat_attitude.engine.checkpoint import Checkpoint
from quat_attitude.journal import format1, portable, records
from quat_attitude.journal.records import Entry
from quat_attitude.settings import Change

FORMAT_VERSION = 2

MAGIC = b"QATJ"
LARGEST_BLOCK = 8 << 20
_LARGEST_PREAMBLE = 1 << 18

# Magic, format, algorithm, run, number, outputs, their digest, the preamble's size.
_HEADER = struct.Struct("<4sHHQII32sI")
_CRC = struct.Struct("<I")
_DAMAGE = (zlib.error, ValueError, struct.error, RecursionError)


class JournalError(ValueError):
    """A block cannot be read."""


class DamagedBlockError(JournalError):
    """A block has changed since it was written."""


@dataclass(frozen=True)
class Start:
    """The settings and the state before a block's first record."""

    settings: Change
    sensor_frame: str  # empty if it is not known
    checkpoint: Checkpoint
    state: list[int]  # for the block's own version of the algorithm

    def to_bytes(self) -> bytes:
        named = portable.to_names(self.checkpoint) | {"sensor_frame": self.sensor_frame}
        return (
            records.pack_json(records.SETTINGS, self.settings)
            + records.pack_json(records.CHECKPOINT, named)
            + records.pack(records.STATE, struct.pack(f"<{len(self.state)}q", *self.state))
        )

    @classmethod
    def from_bytes(cls, data: bytes) -> Start:
        bodies = dict(records.split(data))
        if not {records.SETTINGS, records.CHECKPOINT} <= bodies.keys():
            raise ValueError("a record is missing")
        named = records.unpack_json(bodies[records.CHECKPOINT])
        return cls(
            records.unpack_json(bodies[records.SETTINGS]),
            str(named.get("sensor_frame", "")).encode().decode(),  # refuses a lone surrogate
            portable.from_names(named),
            [word for (word,) in struct.iter_unpack("<q", bodies.get(records.STATE, b""))],
        )


@dataclass(frozen=True)
class Block:
    algorithm: int
    run: int  # tells apart the runs of a node
    number: int  # within the run
    start: Start
    records: bytes
    outputs: int
    digest: bytes

    def entries(self) -> list[Entry]:
        try:
            return [records.unpack(kind, body) for kind, body in records.split(self.records)]
        except _DAMAGE as error:
            raise JournalError(f"its inputs are damaged ({error})") from None

    def to_bytes(self) -> bytes:
        preamble = zlib.compress(self.start.to_bytes(), 1)
        fields = (self.algorithm, self.run, self.number, self.outputs, self.digest, len(preamble))
        body = _HEADER.pack(MAGIC, FORMAT_VERSION, *fields) + preamble + self.records
        return body + _CRC.pack(zlib.crc32(body))

    @classmethod
    def from_bytes(cls, data: bytes, checked: bool = True) -> Block:
        """Read a block of any format so far."""
        if len(data) > LARGEST_BLOCK:
            raise JournalError(f"it has {len(data):,} bytes, over the limit of {LARGEST_BLOCK:,}")
        if len(data) < _HEADER.size + _CRC.size or not data.startswith(MAGIC):
            raise JournalError("it is cut short, or is not a journal block")
        _, version, algorithm, run, number, outputs, digest, size = _HEADER.unpack_from(data)
        if version > FORMAT_VERSION:
            raise JournalError(
                f"it has format version {version}, and this release reads up to {FORMAT_VERSION}; "
                "upgrade quat_attitude"
            )
        if checked and _CRC.pack(zlib.crc32(data[:-4])) != data[-4:]:
            raise DamagedBlockError("it is damaged: its checksum does not match")
        end = _HEADER.size + size
        try:
            preamble = _inflate(data[_HEADER.size : end])
            start = Start.from_bytes(
                format1.migrate_preamble(preamble) if version == 1 else preamble
            )
        except _DAMAGE as error:
            raise JournalError(f"its settings or state are damaged ({error})") from None
        try:
            body = format1.migrate_records(data[end:-4]) if version == 1 else data[end:-4]
        except _DAMAGE as error:
            raise JournalError(f"its inputs are damaged ({error})") from None
        return cls(algorithm, run, number, start, body, outputs, digest)


def _inflate(packed: bytes) -> bytes:
    inflater = zlib.decompressobj()
    plain = inflater.decompress(packed, _LARGEST_PREAMBLE)
    if not inflater.eof:
        raise ValueError("cut short or too large")
    return plain
