"""Arrival times of messages, on the steady clock or /clock, and the IMU's time-out."""

from __future__ import annotations

import time
from typing import Any

from quat_attitude.core.scalar import SECOND
from quat_attitude.engine.counts import Counts
from quat_attitude.engine.status import Status
from quat_attitude.findings import ERROR, NOTE, WARNING, Finding
from quat_attitude.findings.stream import UNMOUNTED
from quat_attitude.wire import topics
from quat_attitude.wire.cdr import IMU_TYPE
from quat_attitude.wire.inputs import LATEST_NS

Frames = tuple[str, str | None]  # the body's and the sensor's

_GRACE_NS = 3 * SECOND  # for drivers to start and discovery to finish
_PLAYBACK_GRACE_NS = 30 * SECOND  # a player waits for subscribers, and a bag may start slowly
_SLOWEST_TICK_NS = 2 * SECOND


class Watchdog:
    """`now_ns` is always on the steady clock. Arrival is on /clock once that has ticked."""

    def __init__(self, node: Any, now_ns: int, playback: bool) -> None:
        self._playback = playback
        self.topic: str = node.resolve_topic_name(topics.RAW)
        self.silent = True
        self.deadline_ns = LATEST_NS
        self._node = node
        self._started_ns = now_ns
        self._simulated_ns: int | None = None
        self._ticked_ns = 0
        self._tick_ns = (0, 0)  # a recent tick of /clock, on itself and on the steady clock
        self._fed_arrival_ns = 0
        self._timeout_ns = 0
        self._silent_ns = 0
        self._dropped = (0, 0)  # a number of dropped samples, and when it was reached
        self._mounting_due_ns = 0  # from then on, the lack of a mounting is an error
        self._others = ""
        self._others_ns = 0

    def tick(self, simulated_ns: int, now_ns: int) -> None:
        if simulated_ns != self._simulated_ns:
            if self._simulated_ns is not None:
                waited_ns = min(now_ns - self._ticked_ns, _SLOWEST_TICK_NS)
                tick_ns = min(abs(simulated_ns - self._simulated_ns), SECOND)
                self._tick_ns = tick_ns, max(waited_ns, self._tick_ns[1] // 2)
            self._simulated_ns, self._ticked_ns = simulated_ns, now_ns

    def arrival(self, now_ns: int) -> int:
        return now_ns if self._simulated_ns is None else self._simulated_ns

    def ros_time(self) -> int:
        return time.time_ns() if self._simulated_ns is None else self._simulated_ns

    def feed(self, now_ns: int, timeout_ns: int) -> None:
        """Note an accepted sample."""
        self.silent = False
        self.deadline_ns = now_ns + timeout_ns
        self._fed_arrival_ns, self._timeout_ns = self.arrival(now_ns), timeout_ns

    def times_out(self, now_ns: int) -> bool:
        """At the deadline, tell whether the input has stopped. A slow simulation has not."""
        tick_ns, waited_ns = self._tick_ns
        ticking = now_ns - self._ticked_ns < self._timeout_ns + 2 * waited_ns
        passed_ns = abs(self.arrival(now_ns) - self._fed_arrival_ns) - tick_ns
        if self._simulated_ns is not None and ticking and passed_ns < self._timeout_ns:
            self.deadline_ns = now_ns + self._timeout_ns // 4
            return False
        self.silent, self.deadline_ns = True, LATEST_NS
        self._silent_ns = now_ns - self._timeout_ns // 2
        return True

    def finding(self, now_ns: int, status: Status, frames: Frames) -> Finding | None:
        """Say why no attitude is coming, if none is."""
        return self._unmounted(now_ns, status, frames) or self._silence(now_ns, status.counts)

    def _unmounted(self, now_ns: int, status: Status, frames: Frames) -> Finding | None:
        """A latched /tf_static often comes just after the first samples."""
        if status.counts.no_mounting == 0 or (status.mounted and status.counts.accepted):
            return None
        self._mounting_due_ns = self._mounting_due_ns or now_ns + _GRACE_NS
        if now_ns < self._mounting_due_ns:
            return Finding("unmounted", WARNING, "Waiting for the mounting on /tf_static.")
        body, sensor = frames
        names = f"base_frame is {body!r}, and the IMU's frame is {sensor!r}."
        return None if status.mounted else Finding("unmounted", ERROR, f"{UNMOUNTED} {names}")

    def _silence(self, now_ns: int, counts: Counts) -> Finding | None:
        samples = counts.samples
        if counts.total_dropped() != self._dropped[0]:
            self._dropped = int(counts.total_dropped()), now_ns
        if not self.silent:
            return None
        grace_ns, level = (_PLAYBACK_GRACE_NS, NOTE) if self._playback else (_GRACE_NS, WARNING)
        if samples == 0 and now_ns - self._started_ns < grace_ns:
            return Finding("starting", level, f"Waiting for IMU messages on {self.topic}.")
        if self._dropped[1] > max(self._silent_ns, now_ns - SECOND):
            return Finding("unusable", ERROR, f"The messages on {self.topic} are being dropped.")
        if samples and self._playback:
            return Finding("paused", NOTE, "Playback has paused or ended.")
        state = "have stopped" if samples else "have not come"
        text = f"IMU messages on {self.topic} {state}.{self._other_topics(now_ns)}"
        return Finding("silent", ERROR, text)

    def _other_topics(self, now_ns: int) -> str:
        if now_ns - self._others_ns > SECOND:
            ours = (self.topic, *map(self._node.resolve_topic_name, (topics.IMU, topics.HEADING)))
            names = sorted(
                name
                for name, kinds in self._node.get_topic_names_and_types()
                if IMU_TYPE in kinds and name not in ours
            )
            if self._node.count_publishers(ours[1]) > 1:
                names.append(ours[1])
            hint = f" There are Imu messages on {', '.join(names)}: set imu_topic, or remap."
            self._others, self._others_ns = hint if names else "", now_ns
        return self._others
