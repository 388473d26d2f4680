"""Collects the engine's inputs and results into blocks."""

from __future__ import annotations

import hashlib
import struct

from quat_attitude.engine.pipeline import ALGORITHM_VERSION, Pipeline
from quat_attitude.engine.result import Result
from quat_attitude.journal import records
from quat_attitude.journal.block import Block, Start
from quat_attitude.settings import Change, Settings
from quat_attitude.wire.inputs import Event

_pack_result = struct.Struct("<q4i4i3i6q4?").pack
_MOST_ENTRIES = 40_000  # keeps a block well under its size limit


def pack_result(r: Result) -> bytes:
    """Pack the integers that a sample's messages are made from, for the digest."""
    return _pack_result(
        r.stamp_ns,
        *r.attitude,
        *r.error,
        *r.rate,
        *r.command,
        r.tilt_variance,
        r.yaw_variance,
        r.period_ns,
        r.gimbal_warning,
        r.usable,
        r.has_setpoint,
        r.accel_in_g,
    )


class BlockWriter:
    """One open block. Start it between two events."""

    def __init__(
        self, pipeline: Pipeline, settings: Settings, sensor_frame: str, run: int, number: int
    ) -> None:
        self._run, self._number = run, number
        self._start = Start(
            dict(vars(settings)), sensor_frame, pipeline.checkpoint(), pipeline.save()
        )
        self._records: list[bytes] = []
        self._results: list[bytes] = []

    def event(self, event: Event) -> None:
        self._records.append(records.pack_event(event))

    def change(self, change: Change) -> None:
        self._records.append(records.pack_json(records.SETTINGS, change))

    def sensor_frame(self, name: str) -> None:
        self._records.append(records.pack(records.SENSOR_FRAME, name.encode()))

    def recall(self, recall: records.Recall) -> None:
        self._records.append(records.pack_recall(recall))

    def result(self, result: Result) -> None:
        self._results.append(pack_result(result))

    def is_empty(self) -> bool:
        return not self._records

    def is_full(self) -> bool:
        return len(self._records) >= _MOST_ENTRIES

    def close(self) -> bytes:
        return Block(
            ALGORITHM_VERSION,
            self._run,
            self._number,
            self._start,
            b"".join(self._records),
            len(self._results),
            hashlib.sha256(b"".join(self._results)).digest(),
        ).to_bytes()
