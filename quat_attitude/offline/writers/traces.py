"""What the sheet of a replay shows, thinned to a bounded size as it comes."""

from __future__ import annotations

import math

import numpy as np

from quat_attitude.core.scalar import SECOND
from quat_attitude.engine.result import Result
from quat_attitude.engine.tape import euler_angles
from quat_attitude.floats import Array, inverse, product
from quat_attitude.offline.checks.truth import TruthScore
from quat_attitude.offline.readers.recording import Recording
from quat_attitude.offline.replay import Sink
from quat_attitude.params import to_ros
from quat_attitude.settings import Change
from quat_attitude.wire import edge, inputs
from quat_attitude.wire.columns import Columns
from quat_attitude.wire.inputs import Event

_MOST_BUCKETS = 4000
_MOST_CHANGES = 30
_STALE_NS = 2 * SECOND
_INPUTS = {"field": inputs.MAG, "odometry": inputs.ODOMETRY, "velocity": inputs.VELOCITY}
_SERVICES = {inputs.RESET: "reset", inputs.ZERO_YAW: "zero_yaw"}
_NOTHING = (math.nan,) * 3


class Traces(Sink):
    """Keeps each quantity's least and greatest value in a bounded number of runs of samples."""

    def __init__(self, recording: Recording, truth: TruthScore | None) -> None:
        recording.watch = self._watch
        self._truth = truth
        self._rows: list[tuple[float, ...]] = []
        self._heard = dict.fromkeys(_INPUTS.values(), (-_STALE_NS, _NOTHING))
        self._now_ns = 0
        self._per_bucket = 1
        self._samples = 0
        self.low: dict[str, Array] = {}
        self.high: dict[str, Array] = {}
        self.changes: list[tuple[float, str]] = []  # of settings, and by services, with times
        self.proper = False  # the Euler sequence

    def record(self, result: Result) -> None:
        self._now_ns = now_ns = int(result.elapsed_ns)
        row: tuple[float, ...] = now_ns / SECOND, int(result.step_ns or result.period_ns) / SECOND
        for heard_ns, values in self._heard.values():
            row += values if now_ns - heard_ns < _STALE_NS else _NOTHING
        self._rows.append(row)

    def flush(self, columns: Columns, latest: Result) -> None:
        rows, self._rows, self.proper = np.array(self._rows), [], latest.config.sequence.proper
        true_angles, errors = np.full((2, len(rows), 3), np.nan)
        if self._truth and (compared := self._truth.latest):
            true_angles[compared.rows] = _angles(latest, compared.wxyz)
            errors[compared.rows] = compared.errors
        aimed, setpoint = ~np.isnan(columns.error[:, 0]), np.full((len(rows), 3), np.nan)
        setpoint[aimed] = _angles(latest, product(columns.wxyz, inverse(columns.error))[aimed])
        values = {
            "time": rows[:, :1],
            "step": rows[:, 1:2],
            **{name: rows[:, 2 + 3 * i : 5 + 3 * i] for i, name in enumerate(_INPUTS)},
            "lock": columns.gimbal_lock[:, None].astype(float),
            "angles": columns.euler,
            "true angles": true_angles,
            "setpoint": setpoint,
            "errors": errors,
            "rates": columns.rate,
            "bias": columns.gyro_bias,
            "stddevs": np.column_stack([columns.tilt_stddev, columns.yaw_stddev]),
            "control error": 2 * np.arccos(columns.error[:, :1].clip(-1, 1)),
            "command": columns.command,
        }
        first = np.arange(len(self.low.get("time", ()))) * self._per_bucket
        index = np.concatenate([first, self._samples + np.arange(len(rows))])
        self._samples += len(rows)
        while self._samples > _MOST_BUCKETS * self._per_bucket:
            self._per_bucket *= 2
        starts = np.flatnonzero(np.diff(index // self._per_bucket, prepend=-1))
        for name, new in values.items():
            for kept, extreme in ((self.low, np.fmin), (self.high, np.fmax)):
                kept[name] = extreme.reduceat(
                    np.concatenate([kept.get(name, new[:0]), new]), starts
                )

    def line(self, name: str) -> Array:
        """Give rows that visit the low and the high of each bucket."""
        both = np.stack([self.low[name], self.high[name]], axis=1)
        return both.reshape(-1, both.shape[-1])

    def has(self, name: str) -> bool:
        return bool(np.isfinite(self.low[name]).any())

    def _watch(self, entry: Event | Change) -> None:
        if isinstance(entry, dict):
            self._note(", ".join(f"{name}: {to_ros(value)}" for name, value in entry.items()))
        elif entry[0] in _SERVICES:
            self._note(_SERVICES[entry[0]])
        elif entry[0] in self._heard:
            x, y, z = entry[3][:3]
            if abs(x) < edge.LARGEST_FIELD:
                self._heard[entry[0]] = self._now_ns, (x, y, z)

    def _note(self, change: str) -> None:
        if change and len(self.changes) < _MOST_CHANGES:
            self.changes.append((self._now_ns / SECOND, change))


def _angles(latest: Result, wxyz: Array) -> Array:
    packed = np.rint(wxyz * edge.PER_UNIT).astype("<i4").tobytes()
    words = np.frombuffer(euler_angles(latest.config.sequence, packed), "<i4")
    return np.asarray(words.reshape(-1, 4)[:, :3] / edge.PER_RADIAN)
