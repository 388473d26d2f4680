"""A calibration on one sheet: which directions the recording covers, and how well it fits."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from scipy.ndimage import uniform_filter1d

from quat_attitude.floats import GRAVITY, Array
from quat_attitude.offline.calibration.correction import Correction, Outcome
from quat_attitude.offline.calibration.samples import Samples
from quat_attitude.offline.writers.panels import COLOURS
from quat_attitude.offline.writers.sheet import legend_beside, plain, save

_BEFORE, _PAUSE, _AFTER = COLOURS
_SIDES = {
    "+x": (0, 0),
    "+y": (90, 0),
    "−x": (180, 0),
    "−y": (-90, 0),
    "+z": (0, 90),
    "−z": (0, -90),
}


def draw(path: Path, title: str, samples: Samples, outcome: Outcome) -> None:
    figure = Figure(figsize=(12, 7), constrained_layout=True)
    figure.suptitle(plain(title))
    (gravity, force), (field, strength) = figure.subplots(2, 2)
    accel = outcome.accel or Correction()
    _cover(gravity, accel(samples.accel), "Up, in the sensor")
    if outcome.pauses:
        rests = np.array([samples.accel[pause].mean(axis=0) for pause in outcome.pauses])
        times = [samples.time[pause].mean() for pause in outcome.pauses]
        gravity.plot(*_angles(accel(rests)), "o", color=_PAUSE, label="pauses", clip_on=False)
        gravity.legend(loc="best")
        force.axhline(GRAVITY, color="#999999", linewidth=0.7, label="standard gravity")
        _compare(force, np.array(times), rests, outcome.accel, "o")
    force.set(title="Gravity at the pauses", xlabel="Time (s)", ylabel="m/s²")
    strength.set(title="The field's strength", xlabel="Time (s)", ylabel="The driver's unit")
    _cover(field, (outcome.mag or Correction())(samples.mag), "The magnetic field, in the sensor")
    if len(samples.mag):
        _compare(strength, samples.mag_time, samples.mag, outcome.mag, "-")
    for axes, text in ((force, "no pauses"), (strength, "no magnetometer")):
        if not axes.lines:
            axes.text(0.5, 0.5, text, transform=axes.transAxes, ha="center", color="#777777")
            axes.set(xticks=[], yticks=[])
    save(figure, path)


def _angles(vectors: Array) -> Array:
    x, y, z = vectors.T
    return np.asarray(np.degrees([np.arctan2(y, x), np.arctan2(z, np.hypot(x, y))]))


def _cover(axes: Any, vectors: Array, title: str) -> None:
    axes.plot(*_angles(vectors[:: 1 + len(vectors) // 5000]), ".", color=_AFTER, markersize=1.5)
    for name, place in _SIDES.items():
        backing = {"color": "white", "pad": 1, "alpha": 0.7}
        axes.text(*place, name, ha="center", va="center", bbox=backing)
    axes.set(
        title=title, xlabel="Azimuth (°)", ylabel="Elevation (°)", xlim=(-190, 190), ylim=(-98, 98)
    )


def _compare(axes: Any, time: Array, vectors: Array, fit: Correction | None, style: str) -> None:
    for label, colour, each in (("before", _BEFORE, Correction()), ("after", _AFTER, fit)):
        if each:
            sizes = uniform_filter1d(np.linalg.norm(each(vectors), axis=1), 1 + len(time) // 1000)
            axes.plot(time, sizes, style, color=colour, linewidth=0.8, label=label)
    legend_beside(axes)
