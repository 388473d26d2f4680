"""Recorded trials with ground truth, altered so that each gives many runs."""

from __future__ import annotations

from math import radians
from pathlib import Path
from typing import NamedTuple

import numpy as np

from .curves import Draw
from .lessons import REAL_TURNS
from .run import Run, thinned


class DataSet(NamedTuple):
    truth_error: float  # rad
    copies: int  # how many altered runs to make of each trial
    calibrated: bool = False  # its gyro
    magnetic_north: bool = False  # whether the truth's y axis points there


# The only sets that may be trained on: ours, and those whose licences ask only for credit.
# A trial's file is named `<set>_<anything>.npz`.
ALLOWED = {
    "broad": DataSet(radians(0.2), 18, magnetic_north=True),
    "comma": DataSet(radians(0.5), 30),
    "fleet": DataSet(radians(0.1), 20, magnetic_north=True),
    "husky": DataSet(radians(0.3), 40, calibrated=True),
    "nano": DataSet(radians(0.9), 70, calibrated=True),
    "phantom": DataSet(radians(0.5), 50, calibrated=True),
    "plane": DataSet(radians(0.9), 50),
    "rtk": DataSet(radians(0.3), 50),
    "tumvi": DataSet(radians(0.25), 40, calibrated=True),
}


def altered(path: Path | str, seed: int) -> Run:
    """Give a trial from a random start, with further sensor errors, perhaps at a lower rate.

    Raises ValueError if its set is not in `ALLOWED`.
    """
    name = Path(path).stem.split("_")[0]
    if name not in ALLOWED:
        raise ValueError(f"{path} is not of a set that may be trained on: {', '.join(ALLOWED)}")
    run, draw = _load(Path(path), name), Draw(np.random.default_rng([seed, 0x7A]))
    count = len(run.stamp_ns)
    if name == "plane":  # its true yaw is wrong while it is parked
        flying = np.flatnonzero(np.linalg.norm(run.aids["world_velocity"], axis=1) > 3)
        launch = np.searchsorted(run.stamp_ns, run.stamp_ns[flying[0]] - draw.uniform(3, 15) * 1e9)
        run = run.rows(slice(max(launch, int(draw.uniform(0.1, 0.7) * count)), flying[-1] + 1))
    else:
        run = run.rows(slice(draw.pick(0, int(draw.uniform(0, 0.5) * count)), None))
    run.gyro *= 1 + draw.vector(0.002)
    bias = draw.pick(0, draw.log_uniform(0.001, 0.08))
    run.gyro += draw.vector(bias)
    run.hints = REAL_TURNS if ALLOWED[name].calibrated and not bias else ()
    run.accel += draw.vector(draw.pick(0, 0.03))
    for readings, noisiest in (run.gyro, 0.003), (run.accel, 0.04):
        if draw.chance(0.5):
            readings += draw.rng.normal(0, draw.uniform(0, noisiest), readings.shape)
    return thinned(run, draw.rng)


def _load(path: Path, name: str) -> Run:
    usable = ["speed", "world_velocity", *["mag"] * ALLOWED[name].magnetic_north]
    with np.load(path) as trial:
        stamp_ns = trial["stamp_ns"].astype(np.int64)
        gyro, accel, truth = (trial[key].astype(np.float32) for key in ("gyro", "accel", "truth"))
        aids = {k: trial[k].astype(float).reshape(len(gyro), -1) for k in usable if k in trial}
    return Run(stamp_ns, gyro, accel, truth, aids, {}, 0.0, ALLOWED[name].truth_error, [name])
