"""The records of a journal block: a kind, a length, and that many bytes."""

from __future__ import annotations

import json
import struct
from collections.abc import Iterator
from dataclasses import dataclass

from quat_attitude.engine.checkpoint import Checkpoint
from quat_attitude.journal import portable
from quat_attitude.settings import Change
from quat_attitude.wire import inputs
from quat_attitude.wire.inputs import Event, Input

# The journal's own kinds. Those below 240 are the inputs', and `wire.inputs` gives them out.
SETTINGS, SENSOR_FRAME, CHECKPOINT, STATE, RECALL = 240, 241, 242, 243, 244

_HEAD = struct.Struct("<BI")
_TIMES = struct.Struct("<qq")
_INPUTS = {row.record: row for row in inputs.TABLE}
_COUNTS = {row: row.count + 4 * row.mounted for row in inputs.TABLE}  # of values, at most
_EVENTS = [struct.Struct(f"<BIqq{n}d") for n in range(max(_COUNTS.values()) + 1)]


@dataclass(frozen=True)
class SensorFrame:
    """The IMU's frame has this name from here on."""

    name: str


@dataclass(frozen=True)
class Recall:
    """A warm start from the state file."""

    named: Change  # its checkpoint, as stored, so that the node and a replay read the same bits
    absence_ns: int

    def checkpoint(self) -> Checkpoint:
        return portable.from_names(self.named)


@dataclass(frozen=True)
class Unknown:
    """A record from a later release."""

    kind: int


Entry = Event | Change | SensorFrame | Recall | Unknown


def pack(kind: int, body: bytes) -> bytes:
    return _HEAD.pack(kind, len(body)) + body


def pack_json(kind: int, values: Change) -> bytes:
    return pack(kind, json.dumps(values, separators=(",", ":")).encode())


def pack_recall(recall: Recall) -> bytes:
    return pack_json(RECALL, recall.named | {"absence_ns": recall.absence_ns})


def pack_event(event: Event) -> bytes:
    row, arrival_ns, stamp_ns, values = event
    if row is inputs.IMU and (values[6] != values[6] or not any(values[6:])):
        values = values[:6]  # an orientation that is marked absent is as good as zeros
    record = _EVENTS[len(values)]
    return record.pack(row.record, record.size - _HEAD.size, arrival_ns, stamp_ns, *values)


def split(data: bytes) -> Iterator[tuple[int, bytes]]:
    """Give each record's kind and body."""
    offset = 0
    while offset < len(data):
        kind, length = _HEAD.unpack_from(data, offset)
        offset += _HEAD.size + length
        if offset > len(data):
            raise ValueError("a record is cut short")
        yield kind, data[offset - length : offset]


def unpack(kind: int, body: bytes) -> Entry:
    if kind == SETTINGS:
        return unpack_json(body)
    if kind == SENSOR_FRAME:
        return SensorFrame(body.decode())
    if kind == RECALL:
        named = unpack_json(body)
        absence_ns = named.get("absence_ns")
        if not (isinstance(absence_ns, int) and 0 <= absence_ns <= inputs.LATEST_NS):
            raise ValueError("absence_ns is out of range")
        portable.from_names(named)  # refuses what no checkpoint can have
        return Recall(named, absence_ns)
    return _unpack_event(_INPUTS[kind], body) if kind in _INPUTS else Unknown(kind)


def unpack_json(body: bytes) -> Change:
    values = json.loads(body)
    if not isinstance(values, dict):
        raise ValueError("a record is not a JSON object")
    return values


def _unpack_event(row: Input, body: bytes) -> Event:
    """Values that are left out are 0, and any beyond those that we know are ignored."""
    arrival_ns, stamp_ns = _TIMES.unpack_from(body)
    if max(abs(arrival_ns), abs(stamp_ns)) > inputs.LATEST_NS:
        raise ValueError("a time is out of range")
    if len(body) % 8:
        raise ValueError("a value is cut short")
    padded = body.ljust(_TIMES.size + 8 * _COUNTS[row], b"\0")
    return row, arrival_ns, stamp_ns, struct.unpack_from(f"<{_COUNTS[row]}d", padded, _TIMES.size)
