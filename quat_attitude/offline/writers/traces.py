"""What the plot of a replay shows, decimated to a bounded size as it comes."""

from __future__ import annotations

from collections import defaultdict

import numpy as np

from quat_attitude.core.scalar import SECOND
from quat_attitude.engine.checkpoint import ABSENT
from quat_attitude.engine.packing import euler_angles
from quat_attitude.engine.result import Result
from quat_attitude.engine.status import Status
from quat_attitude.floats import Array, inverse, product
from quat_attitude.offline.checks.truth import TruthScore
from quat_attitude.offline.readers.recording import Recording
from quat_attitude.offline.replay import Sink
from quat_attitude.params import to_ros
from quat_attitude.settings import AIDS, Change
from quat_attitude.wire import edge, inputs
from quat_attitude.wire.columns import Columns
from quat_attitude.wire.inputs import Event

_MOST_CHANGES = 12  # of different kinds
_BREAK_S = 2.0  # without values, for which a line is broken
_INPUTS = inputs.MAG, inputs.ODOMETRY, inputs.VELOCITY  # that have a panel
_SERVICES = {inputs.RESET: "reset", inputs.ZERO_YAW: "zero_yaw"}


class Envelope:
    """A quantity's least and greatest values in spans of time, which double as the run grows."""

    def __init__(self, most: int) -> None:
        self._most, self._span = most, 2.0**-10
        self._low = self._high = np.empty((0, 0))  # the first column is the time

    def add(self, time: Array, values: Array) -> None:
        rows = np.column_stack([time, values])
        if len(rows := rows[np.abs(rows[:, 1]) < edge.LARGEST_FIELD]):
            while rows[-1, 0] > self._most * self._span:
                self._span *= 2
            low, high = (
                np.vstack([kept, rows]) if len(kept) else rows for kept in (self._low, self._high)
            )
            starts = np.flatnonzero(np.diff(low[:, 0] // self._span, prepend=-1))
            self._low, self._high = np.fmin.reduceat(low, starts), np.fmax.reduceat(high, starts)

    def __bool__(self) -> bool:
        return len(self._low) > 0

    def line(self) -> tuple[Array, Array]:
        """Give times, and rows that visit the low and the high of each span. NaN is a break."""
        falling = np.diff(self._low, axis=0, append=self._low[-1:]) < 0  # then the high comes first
        pairs = np.where(falling, self._high, self._low), np.where(falling, self._low, self._high)
        rows = np.stack(pairs, axis=1).reshape(-1, self._low.shape[1])
        steps = np.diff(rows[:, 0])
        breaks = np.flatnonzero(steps > max(_BREAK_S, 3 * np.median(steps), 2 * self._span))
        rows = np.insert(rows, breaks + 1, np.nan, axis=0)
        return rows[:, 0], np.where(np.abs(rows[:, 1:]) < edge.LARGEST_FIELD, rows[:, 1:], np.nan)


class Traces(Sink):
    """Times are seconds from the first sample."""

    def __init__(self, recording: Recording, truth: TruthScore | None, spans: int) -> None:
        recording.watch = self._watch
        self._truth = truth
        self._times_ns, self._readings = [0], defaultdict[str, list[tuple[float, ...]]](list)
        self.envelopes = defaultdict[str, Envelope](lambda: Envelope(spans))
        self.changes: dict[str, list[float]] = {}  # of settings, and by services
        self.states: dict[str, list[tuple[float, int]]] = {}  # each aid's, from when they hold
        self.proper = False  # the Euler sequence

    def record(self, result: Result) -> None:
        self._times_ns.append(result.elapsed_ns)

    def note(self, status: Status) -> None:
        for name, record in zip(AIDS, status.aids, strict=True):
            if record.state != self.states.get(name, [(0.0, ABSENT)])[-1][1]:
                now = int(status.counts.elapsed_ns) / SECOND
                self.states.setdefault(name, []).append((now, record.state))

    def flush(self, columns: Columns, latest: Result) -> None:
        times, self.proper = np.array(self._times_ns) / SECOND, latest.config.sequence.proper
        self._times_ns, time, steps = self._times_ns[-1:], times[1:], np.diff(times)
        for name, values in {
            "step": np.where(steps > 0, steps, np.nan),
            "lock": columns.gimbal_lock,
            "angles": columns.euler,
            "rates": columns.rate,
            "bias": columns.gyro_bias,
            "stddevs": np.column_stack([columns.tilt_stddev, columns.yaw_stddev]),
        }.items():
            self.envelopes[name].add(time, np.asarray(values, float))
        if len(controlled := np.flatnonzero(~np.isnan(columns.error[:, 0]))):
            error = columns.error[controlled]
            setpoint = _angles(latest, product(columns.wxyz[controlled], inverse(error)))
            self.envelopes["setpoint"].add(time[controlled], setpoint)
            self.envelopes["control error"].add(
                time[controlled], 2 * np.arccos(error[:, 0].clip(-1, 1))
            )
            self.envelopes["command"].add(time[controlled], columns.command[controlled])
        if self._truth and (compared := self._truth.latest):
            self.envelopes["true angles"].add(time[compared.rows], _angles(latest, compared.wxyz))
            self.envelopes["errors"].add(time[compared.rows], compared.errors)
        while self._readings:
            name, readings = self._readings.popitem()
            rows = np.array(readings)
            self.envelopes[name].add(rows[:, 0] / SECOND, rows[:, 1:])

    def _watch(self, entry: Event | Change) -> None:
        if isinstance(entry, dict):
            self._note(", ".join(f"{name}: {to_ros(value)}" for name, value in entry.items()))
        elif (kind := entry[0]) is not inputs.IMU:
            if kind in _INPUTS:
                self._readings[kind.option].append((self._times_ns[-1], *entry[3][:3]))
            self._note(_SERVICES.get(kind, ""))

    def _note(self, change: str) -> None:
        if change:
            known = change in self.changes or len(self.changes) < _MOST_CHANGES
            times = self.changes.setdefault(change if known else "others", [])
            times.append(self._times_ns[-1] / SECOND)


def _angles(latest: Result, wxyz: Array) -> Array:
    packed = np.rint(wxyz * edge.PER_UNIT).astype("<i4").tobytes()
    words = np.frombuffer(euler_angles(latest.config.sequence, packed), "<i4")
    return np.asarray(words.reshape(-1, 4)[:, :3] / edge.PER_RADIAN)
