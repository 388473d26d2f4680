"""Scores a replay against a topic of the same bag, or against an earlier replay's CSV file."""

from __future__ import annotations

from array import array
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from quat_attitude.core.scalar import SECOND
from quat_attitude.engine import packing
from quat_attitude.engine.result import Result
from quat_attitude.floats import Array, inverse, product, turn, wrapped
from quat_attitude.offline.errors import InputError
from quat_attitude.offline.readers.csv_file import CsvRecording
from quat_attitude.offline.readers.storage import Bag
from quat_attitude.offline.replay import Replay, Sink, reading
from quat_attitude.settings import Settings
from quat_attitude.wire import edge, inputs, topics
from quat_attitude.wire.cdr import IMU_TYPE, ORIENTED, Decoder
from quat_attitude.wire.columns import Columns

Scores = dict[str, float]

_FLIP = np.array([0.0, 1.0, 0.0, 0.0])  # between NED and a world with z up


@dataclass(frozen=True)
class Comparison:
    """For some rows of the latest columns."""

    rows: NDArray[np.intp]
    wxyz: Array  # the truth in `world_frame`; without a heading source, turned to our start
    errors: Array  # about the world's x, y and z


@dataclass
class _Interval:
    """Consecutive rows whose yaw is in one frame."""

    frame: int
    first: float = np.nan  # the error of the first that counts
    last: float = np.nan  # and of the latest, unwrapped
    count: int = 0
    total: float = 0.0  # of the errors less the first
    squares: float = 0.0


class _Drift:
    """The drift of yaw's error: from its start or, with a heading source, from its mean.

    Switching to a source is no drift, so the slew to its frame is left out.
    """

    def __init__(self) -> None:
        self._intervals: list[_Interval] = []

    def add(self, errors: Array, flags: NDArray[np.int64]) -> None:
        frames = flags & (packing.FROM_NORTH | packing.FROM_REFERENCE)
        for rows in np.split(np.arange(len(flags)), np.flatnonzero(np.diff(frames)) + 1):
            if not self._intervals or self._intervals[-1].frame != frames[rows[0]]:
                self._intervals.append(_Interval(frames[rows[0]]))
            interval = self._intervals[-1]
            if interval.count == 0:
                rows = rows[np.logical_or.accumulate(flags[rows] & packing.SLEWING == 0)]
                interval.first = interval.last = errors[rows[0]] if len(rows) else np.nan
            if len(rows):
                unwrapped = np.unwrap(np.append(interval.last, errors[rows]))[1:]
                interval.last, interval.count = unwrapped[-1], interval.count + len(rows)
                changes = (
                    wrapped(unwrapped - interval.first)
                    if interval.frame
                    else unwrapped - interval.first
                )
                interval.total += np.sum(changes)
                interval.squares += np.sum(changes**2)

    def rms(self) -> float:
        intervals = [each for each in self._intervals if each.count]
        squares = sum(s.squares - bool(s.frame) * s.total**2 / s.count for s in intervals)
        return float(np.sqrt(max(0, squares) / max(1, sum(each.count for each in intervals))))


class TruthScore(Sink):
    """Compares each truth with the estimate interpolated to its stamp."""

    def __init__(self, replay: Replay, wanted: str, settle_s: float) -> None:
        self._wanted, self._recording, self._frame = wanted, replay.recording, ""
        self._flip = _FLIP if replay.settings.world_frame == "ned" else np.eye(4)[0]
        if wanted.lower().endswith(".csv"):
            stamps, truth = _read_track(Path(wanted))
            truth = product(self._flip, truth)
        else:
            stamps, truth = self._read_topic(replay.bag, wanted)
        size = np.linalg.norm(truth, axis=1)
        valid = np.flatnonzero((size > 0.1) & np.isfinite(size))
        order = valid[np.argsort(stamps[valid], kind="stable")]
        self._stamps, self._truth = stamps[order], truth[order] / size[order, None]
        self._settle_ns = round(settle_s * SECOND)
        self._last: tuple[int, Array] | None = None  # the stamp and attitude before these columns
        self._first_yaw: float | None = None
        self._drift, self._sums = _Drift(), np.zeros(3)
        self._had_north = False
        # A truth stands for the time until the next, unless that is far later than usual.
        usual_ns = np.median(np.diff(self._stamps)) if len(self._stamps) > 2 else 0
        self._reach_ns = np.clip(3 * usual_ns, SECOND / 2, 5 * SECOND)
        self._compared_ns, self._scored, self._covered = -np.inf, 0, 0
        self.compared = 0
        self.latest: Comparison | None = None

    def flush(self, columns: Columns, latest: Result) -> None:
        self.latest, wxyz = None, product(self._flip, columns.wxyz)
        if self._last is None:
            self._settle_ns += int(columns.stamp_ns[0])
        last_ns, last = self._last or (int(columns.stamp_ns[0]) - 1, wxyz[0])
        self._last = int(columns.stamp_ns[-1]), wxyz[-1]
        self._scored += int(np.sum(columns.stamp_ns >= self._settle_ns))
        if not len(self._stamps):
            return
        end, start = columns.stamp_ns, np.concatenate([[last_ns], columns.stamp_ns[:-1]])
        found = np.searchsorted(self._stamps, end, side="right") - 1
        hit = (found >= 0) & (self._stamps[found] > start) & (end - start < SECOND // 2)
        compared_ns = np.maximum.accumulate(np.where(hit, end, self._compared_ns))
        self._compared_ns = compared_ns[-1]
        near = np.abs(end - compared_ns) < self._reach_ns
        self._covered += int(np.sum(near & (end >= self._settle_ns)))
        if not len(rows := np.flatnonzero(hit & (end >= self._settle_ns))):
            return
        share = ((self._stamps[found] - start)[rows] / (end - start)[rows])[:, None]
        ours = np.vstack([last, wxyz[:-1]])[rows] * (1 - share) + wxyz[rows] * share
        truth = self._truth[found[rows]]
        if self._frame and self._frame == self._recording.sensor_frame:
            truth = product(truth, inverse(np.array(edge.from_quat(latest.mounting))))
        self._score(columns, rows, ours, truth)

    def scores(self) -> Scores:
        if not self.compared:
            raise InputError(f"no valid orientation of {self._wanted} is stamped within the run")
        tilt, yaw, overconfident = self._sums / self.compared
        return {
            "compared": self.compared,
            "compared_percent": 100 * self._covered / self._scored,
            "tilt_rms_deg": float(np.degrees(np.sqrt(tilt))),
            "yaw_drift_rms_deg": float(np.degrees(self._drift.rms())),
            "yaw_rms_deg": float(np.degrees(np.sqrt(yaw))),
            "misleading_percent": float(100 * overconfident),
        }

    def _score(self, columns: Columns, rows: NDArray[np.intp], ours: Array, truth: Array) -> None:
        error = product(ours, inverse(truth))
        w, x, y, z = error.T
        yaw = 2 * np.arctan2(z, w)
        self._drift.add(yaw, columns.flags()[rows])
        self._first_yaw = yaw[0] if self._first_yaw is None else self._first_yaw
        north = self._had_north | np.logical_or.accumulate(columns.from_north[rows])
        self._had_north = north[-1]
        tilt = 2 * np.arctan2(np.hypot(x, y), np.hypot(w, z))
        start = np.where(north, 0.0, self._first_yaw)
        off = wrapped(yaw - start)
        overconfident = (tilt > np.maximum(np.radians(2), 3.5 * columns.tilt_stddev[rows])) | (
            abs(off) > np.maximum(np.radians(5), 3 * columns.yaw_stddev[rows])
        )
        self._sums += np.sum([tilt**2, wrapped(yaw) ** 2, overconfident], 1)
        self.compared += len(rows)

        level = product(error, turn(np.outer(-yaw, [0, 0, 1])))
        axis = level[:, 1:3] * np.sign(level[:, :1]) / np.maximum(np.hypot(x, y), 1e-12)[:, None]
        shown = product(self._flip, product(turn(np.outer(start, [0, 0, 1])), truth))
        self.latest = Comparison(rows, shown, np.column_stack([axis * tilt[:, None], off]))

    def _read_topic(self, bag: Bag | None, wanted: str) -> tuple[NDArray[np.int64], Array]:
        usable = {t: kind for t, kind in bag.types.items() if kind in ORIENTED} if bag else {}
        topic = topics.find(usable, wanted)
        if bag is None or topic is None:
            choices = ", ".join(sorted(usable)) or "none"
            raise InputError(f"it has no topic {wanted} with an orientation (it has: {choices})")
        stamps, values = array("q"), array("d")
        kind = usable[topic]
        for stamp_ns, wxyz in bag.decoded(topic, lambda d, data: d.orientation(kind, data)):
            stamps.append(stamp_ns)
            values.extend(wxyz)
        # A driver's own orientation is the sensor's, not the body's.
        self._frame = next(bag.decoded(topic, Decoder.frame)) if kind == IMU_TYPE else ""
        return np.array(stamps), np.reshape(values, (-1, 4))


def describe_scores(scores: Scores) -> str:
    return (
        "Against the truth, at {compared:,} stamps over {compared_percent:.0f}% of the run, RMS: "
        "tilt {tilt_rms_deg:.3g}°, yaw {yaw_rms_deg:.3g}°, yaw drift {yaw_drift_rms_deg:.3g}°. "
        "Overconfident: {misleading_percent:.1f}%."
    ).format_map(scores)


def _read_track(path: Path) -> tuple[NDArray[np.int64], Array]:
    stamps, values = array("q"), array("d")
    with reading(path) as stack:
        for kind, _, stamp_ns, numbers in CsvRecording(path, stack).events(Settings()):
            if kind is inputs.IMU:
                stamps.append(stamp_ns)
                values.extend(numbers[6:])
    return np.array(stamps), np.reshape(values, (-1, 4))
