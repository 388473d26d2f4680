"""Trials with ground truth, and the scores that docs/accuracy.md defines."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial.transform import Rotation

from quat_attitude import estimate

NEVER_TRAINED_ON = "kitti", "snapir", "euroc", "dido", "foot", "chain", "phone"  # and real


@dataclass(frozen=True)
class Estimate:
    wxyz: np.ndarray
    stddev: np.ndarray | None = None  # of tilt and yaw, for a filter that publishes them


def load(path):
    with np.load(path) as file:
        trial = {name: file[name] for name in {"stamp_ns", "scored"}}
        for name in {"gyro", "accel", "mag", "speed", "world_velocity", "truth"} & set(file):
            trial[name] = np.ascontiguousarray(file[name], dtype=float)
    trial["scored"] &= np.isfinite(trial["truth"][:, 0])
    return trial


def ours(trial, mag, aided=False, **settings):
    aids = {name: trial[name] for name in {"speed", "world_velocity"} & set(trial) if aided}
    stamps = trial["stamp_ns"]
    track = estimate(stamps, trial["gyro"], trial["accel"], mag, **aids, **settings)
    # A dropped sample is scored with the attitude before it.
    rows = np.searchsorted(track.stamp_ns, stamps, side="right") - 1
    return Estimate(track.wxyz[rows], np.c_[track.tilt_stddev, track.yaw_stddev][rows])


def period(trial):
    return np.median(np.diff(trial["stamp_ns"])) / 1e9


def part(trial, rows):
    return {name: np.array(values[rows]) for name, values in trial.items()}


def cuts(trial):
    """Start at each of the first six eighths of the scored rows, and leave 10 s unscored."""
    scored = np.flatnonzero(trial["scored"])
    for eighth in range(1, 7):
        cut = part(trial, slice(scored[len(scored) * eighth // 8], None))
        cut["scored"] &= cut["stamp_ns"] > cut["stamp_ns"][0] + 10**10
        if cut["scored"].any():
            yield eighth, cut


def rms(values):
    return float(np.sqrt(np.mean(np.square(values))))


def errors(trial, found):
    """Give x, y, z and w of the error on the scored rows."""
    estimated, truth = (
        Rotation.from_quat(q[trial["scored"]][:, [1, 2, 3, 0]])
        for q in (found.wxyz, trial["truth"])
    )
    return (estimated * truth.inv()).as_quat().T


def tilt_errors(trial, found):
    x, y, z, w = errors(trial, found)
    return np.degrees(2 * np.arctan2(np.hypot(x, y), np.hypot(w, z)))


def is_overconfident(tilt, yaw, stddev):
    """Tell which rows are, given errors in degrees, and the σ of each in radians."""
    of_tilt, of_yaw = np.degrees(stddev).T
    wrong_yaw = abs((yaw + 180) % 360 - 180) > np.maximum(5, 3 * of_yaw)
    return (tilt > np.maximum(2, 3.5 * of_tilt)) | wrong_yaw


def score(trial, found, from_north=False):
    """Give the RMS errors in degrees; with σ, also the overconfident share in % and σ over RMS."""
    rows, tilt = trial["scored"], tilt_errors(trial, found)
    _, _, z, w = errors(trial, found)
    yaw = np.degrees(np.unwrap(2 * np.arctan2(z, w)))
    yaw = (yaw + 180) % 360 - 180 if from_north else yaw - yaw[0]
    total = np.degrees(2 * np.arccos(np.minimum(1, abs(w))))
    scores = {"tilt": rms(tilt), "yaw": rms(yaw), "total": rms(total)}
    if found.stddev is not None:
        scores["overconfident"] = 100 * np.mean(is_overconfident(tilt, yaw, found.stddev[rows]))
        scores["stddev"] = np.degrees(found.stddev[rows, 0].mean()) / rms(tilt)
    return scores
