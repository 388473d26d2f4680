"""Keeps out the set-points of a publisher that has run on through a restart of the node.

They are in the old yaw zero, and the publisher cannot know that the node has lost it. Publishers
are told apart by their DDS identifiers (GIDs), which the state file holds.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import replace

from quat_attitude.core.scalar import SECOND
from quat_attitude.engine.checkpoint import GYRO_ONLY, REFERENCE
from quat_attitude.engine.pipeline import Pipeline
from quat_attitude.findings import WARNING, Finding
from quat_attitude.journal.state_file import SetpointSenders

# What yaw is measured from. The first two can be found again after a restart.
_NORTH, _REFERENCE, _OWN, _LOST = "north", "reference", "own", "lost"

_PAUSE_NS = 5 * SECOND  # longer than a publisher takes to reconnect: 3 s in Fast DDS
_IGNORED = (
    "Set-points are ignored, because their publisher is from before the restart and yaw has a new "
    "zero. Restart the publisher, pause it for {:g} s, or call ~/zero_yaw."
)


class SetpointGate:
    """Times are the IMU's elapsed time, so that a paused simulation is no pause in set-points."""

    def __init__(
        self, before: SetpointSenders, pipeline: Pipeline, publishers: Callable[[], Iterable[str]]
    ) -> None:
        """`publishers` gives the GIDs that are on the set-point's topic now."""
        self._senders, self._pipeline, self._publishers = before, pipeline, publishers
        self._closed = bool(before.publishers)
        self._active_ns = 0  # when the old publishers last sent, or were not connected
        self._ignoring = False
        self._admitted = False  # a message, since `follow` last ran

    def open(self) -> None:
        self._closed = self._ignoring = False

    def restart(self, yaw_kept: bool) -> None:
        """Note how the node has started. Until then, it is not known whether the zero holds."""
        if self._senders.yaw_zero == _OWN:
            self._senders = replace(self._senders, yaw_zero=_LOST)
            if yaw_kept:
                self.open()

    def admits(self) -> bool:
        """Judge a message. It does not say who sent it, so any old publisher keeps it out."""
        if self._closed:
            present, now_ns = set(self._publishers()), self._elapsed_ns()
            all_new = bool(present) and present.isdisjoint(self._senders.publishers)
            if all_new or now_ns - self._active_ns > self._pause_ns():
                self.open()
            else:
                self._active_ns, self._ignoring = now_ns, True
        self._admitted = not self._closed
        return self._admitted

    def follow(self) -> bool:
        """Call this regularly. Tell whether there is a new publisher to save."""
        if self._closed:
            if self._has_the_old_zero():
                self.open()
            elif set(self._publishers()).isdisjoint(self._senders.publishers):
                self._active_ns, self._ignoring = self._elapsed_ns(), False
        elif self._admitted:
            self._admitted, present = False, set(self._publishers())
            if not present.issubset(self._senders.publishers):
                self._senders = replace(self._senders, publishers=tuple(sorted(present)))
                return True
        return False

    def senders(self) -> SetpointSenders:
        """Give what to save. Publishers that are kept out still have the zero of an earlier run."""
        return self._senders if self._closed else replace(self._senders, yaw_zero=self._yaw_zero())

    def findings(self) -> list[Finding]:
        if not self._ignoring:
            return []
        return [Finding("old_setpoints", WARNING, _IGNORED.format(self._pause_ns() / SECOND))]

    def _has_the_old_zero(self) -> bool:
        old = self._senders.yaw_zero
        found = old in (_NORTH, _REFERENCE) and old == self._yaw_zero()
        return found and not self._pipeline.status().latest.slewing

    def _yaw_zero(self) -> str:
        now = self._pipeline.checkpoint()
        if now.yaw_zeroed or now.heading_source == GYRO_ONLY:
            return _OWN
        return _REFERENCE if now.heading_source == REFERENCE else _NORTH

    def _elapsed_ns(self) -> int:
        return int(self._pipeline.status().counts.elapsed_ns)

    def _pause_ns(self) -> int:
        return max(_PAUSE_NS, int(self._pipeline.config.setpoint_timeout_ns))
