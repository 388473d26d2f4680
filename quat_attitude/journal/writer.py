"""Collects a pipeline's inputs and outputs into blocks."""

from __future__ import annotations

import hashlib
import struct

from quat_attitude import events
from quat_attitude.core import edge
from quat_attitude.events import Event
from quat_attitude.journal import state
from quat_attitude.journal.block import ALGORITHM_VERSION, Block, Change, pack_change, pack_event
from quat_attitude.pipeline import Pipeline
from quat_attitude.settings import Settings

_pack_output = struct.Struct("<q4i4i3i6q4?").pack
_MOST_ENTRIES = 40_000  # keeps a block well under its size limit


def pack_output(p: Pipeline) -> bytes:
    """Pack the integers that a sample's messages are made from, for the digest."""
    controller, estimator = p.controller, p.run.estimator
    return _pack_output(
        p.stamp_ns,
        *p.attitude,
        *controller.error,
        *estimator.rate,
        *controller.command,
        *estimator.variances(),
        p.clock.period_ns,
        p.monitor.warning,
        p.usable(),
        controller.has_setpoint,
        p.run.gravity.in_g,
    )


def _standing(p: Pipeline) -> list[Event]:
    standing: list[Event] = []
    if p.config.mounting_from_tf and p.mounted:
        standing.append((events.MOUNTING, 0, 0, edge.from_quat(p.mounting)))
    if p.controller.has_setpoint and p.controller.expires:
        setpoint = edge.from_quat(p.controller.setpoint)
        standing.append((events.SETPOINT, p.controller.setpoint_arrival_ns, 0, setpoint))
    return standing


class BlockWriter:
    """One open block. Start it between two events."""

    def __init__(self, pipeline: Pipeline, settings: Settings, run: int, number: int) -> None:
        self._start = (run, number, dict(vars(settings)), _standing(pipeline), state.save(pipeline))
        self._records: list[bytes] = []
        self._outputs: list[bytes] = []

    def event(self, event: Event) -> None:
        self._records.append(pack_event(event))

    def change(self, change: Change) -> None:
        self._records.append(pack_change(change))

    def output(self, pipeline: Pipeline) -> None:
        self._outputs.append(pack_output(pipeline))

    def is_empty(self) -> bool:
        return not self._records

    def is_full(self) -> bool:
        return len(self._records) >= _MOST_ENTRIES

    def close(self) -> bytes:
        digest = hashlib.sha256(b"".join(self._outputs)).digest()
        records = b"".join(self._records)
        return Block(
            ALGORITHM_VERSION, *self._start, records, len(self._outputs), digest
        ).to_bytes()
