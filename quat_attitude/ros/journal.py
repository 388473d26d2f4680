"""Publishes the journal while anyone subscribes."""

from __future__ import annotations

import random
from typing import Any

from quat_attitude.core.scalar import SECOND
from quat_attitude.engine.pipeline import Pipeline
from quat_attitude.journal.writer import BlockWriter
from quat_attitude.settings import Settings
from quat_attitude.wire.cdr import encode_bytes

_LEAST_SAMPLES = 25  # with fewer, a block's state would outweigh the Imu messages it stands for
_LONGEST_NS = 3 * SECOND


class JournalPublisher:
    def __init__(self, publisher: Any) -> None:
        self.block: BlockWriter | None = None
        self._publisher = publisher
        self._run = random.getrandbits(64)
        self._number = 0
        self._opened = (0, 0)  # when, and after how many samples

    def update(
        self, pipeline: Pipeline, settings: Settings, sensor_frame: str, now_ns: int
    ) -> None:
        """Open, close or go on with a block. Call this between events only."""
        if not self._publisher.get_subscription_count():
            # The state moves on unrecorded, which a skipped number shows.
            self._number += 1 if self.block else 0
            self.block = None
            return
        so_far = int(pipeline.status().counts.samples)
        if self.block:
            age_ns, samples = now_ns - self._opened[0], so_far - self._opened[1]
            due = age_ns >= (SECOND if samples >= _LEAST_SAMPLES else _LONGEST_NS)
            if self.block.is_empty() or not (due or self.block.is_full()):
                return
            self.flush()
        self.block = BlockWriter(pipeline, settings, sensor_frame, self._run, self._number)
        self._opened = now_ns, so_far

    def flush(self) -> None:
        if self.block and not self.block.is_empty():
            self._publisher.publish(encode_bytes(self.block.close()))
            self._number += 1
        self.block = None
