"""Scores a replay against a topic of the same bag, or against an earlier replay's CSV file."""

from __future__ import annotations

from array import array
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from quat_attitude.core.scalar import SECOND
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
        self._yaw: tuple[float, float] | None = None  # the first, and the latest unwrapped
        self._sums = np.zeros(4)
        self.compared = 0
        self.latest: Comparison | None = None

    def flush(self, columns: Columns, latest: Result) -> None:
        self.latest, wxyz = None, product(self._flip, columns.wxyz)
        if self._last is None:
            self._settle_ns += int(columns.stamp_ns[0])
        last_ns, last = self._last or (int(columns.stamp_ns[0]) - 1, wxyz[0])
        self._last = int(columns.stamp_ns[-1]), wxyz[-1]
        if not len(self._stamps):
            return
        end, start = columns.stamp_ns, np.concatenate([[last_ns], columns.stamp_ns[:-1]])
        found = np.searchsorted(self._stamps, end, side="right") - 1
        hit = (found >= 0) & (self._stamps[found] > start) & (end - start < SECOND // 2)
        if not len(rows := np.flatnonzero(hit & (end >= self._settle_ns))):
            return
        share = ((self._stamps[found] - start)[rows] / (end - start)[rows])[:, None]
        ours = np.vstack([last, wxyz[:-1]])[rows] * (1 - share) + wxyz[rows] * share
        truth = self._truth[found[rows]]
        if self._frame and self._frame == self._recording.sensor_frame:
            truth = product(truth, inverse(np.array(edge.from_quat(latest.mounting))))
        self._score(columns, rows, ours, truth)

    def rms_deg(self) -> tuple[float, float]:
        """Give the tilt error, and the yaw error less its first value."""
        tilt, drift = np.degrees(np.sqrt(self._sums[:2] / self.compared))
        return float(tilt), float(drift)

    def scores(self) -> Scores:
        if not self.compared:
            raise InputError(f"no valid orientation of {self._wanted} is stamped within the run")
        (tilt, drift), (_, _, yaw, misleading) = self.rms_deg(), self._sums / self.compared
        return {
            "compared": self.compared,
            "tilt_rms_deg": tilt,
            "yaw_drift_rms_deg": drift,
            "yaw_rms_deg": float(np.degrees(np.sqrt(yaw))),
            "misleading_percent": float(100 * misleading),
        }

    def _score(self, columns: Columns, rows: NDArray[np.intp], ours: Array, truth: Array) -> None:
        error = product(ours, inverse(truth))
        w, x, y, z = error.T
        yaw = 2 * np.arctan2(z, w)
        first, previous = self._yaw or (yaw[0], yaw[0])
        unwrapped = np.unwrap(np.concatenate([[previous], yaw]))[1:]
        self._yaw = first, unwrapped[-1]
        tilt = 2 * np.arctan2(np.hypot(x, y), np.hypot(w, z))
        start = np.where(columns.from_north[rows], 0.0, first)
        off = wrapped(yaw - start)
        misleading = (tilt > np.maximum(np.radians(2), 3.5 * columns.tilt_stddev[rows])) | (
            abs(off) > np.maximum(np.radians(5), 3 * columns.yaw_stddev[rows])
        )
        self._sums += np.sum([tilt**2, (unwrapped - first) ** 2, wrapped(yaw) ** 2, misleading], 1)
        self.compared += len(rows)

        level = product(error, turn(np.outer(-yaw, [0, 0, 1])))
        axis = level[:, 1:3] * np.sign(level[:, :1]) / np.maximum(np.hypot(x, y), 1e-12)[:, None]
        shown = product(self._flip, product(turn(np.outer(start, [0, 0, 1])), truth))
        self.latest = Comparison(rows, shown, np.column_stack([axis * tilt[:, None], off]))

    def _read_topic(self, bag: Bag | None, wanted: str) -> tuple[NDArray[np.int64], Array]:
        usable = {t: kind for t, kind in bag.types.items() if kind in ORIENTED} if bag else {}
        topic = topics.same(usable, wanted)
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
        "Against the truth, at {compared:,} stamps, RMS: tilt {tilt_rms_deg:.3g}°, yaw "
        "{yaw_rms_deg:.3g}°, yaw drift {yaw_drift_rms_deg:.3g}°. Misleading: "
        "{misleading_percent:.1f}%."
    ).format_map(scores)


def _read_track(path: Path) -> tuple[NDArray[np.int64], Array]:
    stamps, values = array("q"), array("d")
    with reading(path) as stack:
        for kind, _, stamp_ns, numbers in CsvRecording(path, stack).events(Settings()):
            if kind is inputs.IMU:
                stamps.append(stamp_ns)
                values.extend(numbers[6:])
    return np.array(stamps), np.reshape(values, (-1, 4))
