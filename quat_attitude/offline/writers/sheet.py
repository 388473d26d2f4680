"""One picture of a whole replay."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from numpy.typing import NDArray

from quat_attitude.core import quaternion
from quat_attitude.engine.result import Result
from quat_attitude.offline.replay import Sink, Summary
from quat_attitude.timeline import Episode, distrusted
from quat_attitude.wire import edge

COLOURS = ("#d55e00", "#009e73", "#0072b2")  # x, y, z
WARNING_COLOUR = "#f0e442"
_LEVEL_COLOURS = ("#999999", "#e69f00", COLOURS[0])  # of a note, a warning and an error

_MOST_BUCKETS = 4000
_DEGREES = 180 / np.pi

# Columns of a row.
_TIME, _LOCK, _STEP, _ERROR = range(4)
_ANGLES, _RATES, _BIAS, _VARIANCES = range(4, 7), range(7, 10), range(10, 13), range(13, 15)
_WIDTH = 15


class Sheet(Sink):
    """Keeps each quantity's least and greatest value in a bounded number of runs of samples."""

    def __init__(self) -> None:
        self._rows: list[tuple[int, ...]] = []
        self._low: NDArray[np.float64] = np.empty((0, _WIDTH))
        self._high = self._low
        self._per_bucket = 1
        self._samples = 0
        self._proper = False

    def record(self, result: Result) -> None:
        self._proper = result.config.sequence.proper
        self._rows.append(
            (
                result.elapsed_ns,
                result.gimbal_warning,
                result.step_ns or result.period_ns,
                2 * quaternion.half_angle(result.error) if result.has_setpoint else -1,
                *result.euler(),
                *result.body_rate(),
                *result.gyro_bias,
                result.tilt_variance,
                result.yaw_variance,
            )
        )

    def flush(self) -> None:
        rows = np.array(self._rows, dtype=float).reshape(-1, _WIDTH)
        self._rows = []
        first = np.arange(len(self._low)) * self._per_bucket
        index = np.concatenate([first, self._samples + np.arange(len(rows))])
        self._samples += len(rows)
        while self._samples > _MOST_BUCKETS * self._per_bucket:
            self._per_bucket *= 2
        if len(rows):
            starts = np.flatnonzero(np.diff(index // self._per_bucket, prepend=-1))
            self._low = np.minimum.reduceat(np.concatenate([self._low, rows]), starts)
            self._high = np.maximum.reduceat(np.concatenate([self._high, rows]), starts)

    def draw(self, path: Path, title: str, summary: Summary) -> None:
        figure = Figure(figsize=(11, 12), constrained_layout=True)
        heights = {"height_ratios": [3, 2, 1.5, 1.5, 1.5, 1.2, max(1, len(summary.episodes) / 4)]}
        panels = figure.subplots(7, sharex=True, gridspec_kw=heights)
        angles, rates, bias, sigma, error, steps, faults = panels
        heading = f"{title}: {summary.accepted:,} of {summary.samples:,} samples"
        figure.suptitle(heading.replace("$", r"\$"))
        names = ("first", "second", "third") if self._proper else ("about x", "about y", "about z")
        self._lines(angles, "Euler angles (°)", _ANGLES, names, 1 / edge.PER_DEGREE, wraps=True)
        self._shade_warnings(angles)
        self._lines(rates, "Body rates (°/s)", _RATES, "xyz", _DEGREES / edge.PER_RAD_S)
        self._lines(bias, "Gyro bias (°/s)", _BIAS, "xyz", _DEGREES / edge.PER_UNIT)
        time, values = self._trace(_VARIANCES)
        for column, name, colour in zip(values.T, ("tilt", "yaw"), COLOURS[::2], strict=True):
            degrees = np.sqrt(column / edge.PER_VARIANCE) * _DEGREES
            sigma.semilogy(time, degrees, label=name, color=colour, linewidth=1)
        sigma.set_ylabel("Uncertainty (°, 1σ)")
        sigma.yaxis.set_major_formatter("{x:g}")
        self._draw_error(error)
        time, values = self._trace([_STEP])
        steps.plot(time, np.where(values > 0, values / 1e6, np.nan), color="#555555", linewidth=0.7)
        steps.set_ylabel("Time step (ms)")
        steps.set_ylim(0, max(values.max(), 1) * 1.2e-6)
        self._draw_findings(faults, panels[:-1], summary.episodes)
        for axes in panels:
            axes.grid(alpha=0.3)
            axes.margins(x=0)
        for axes in (angles, rates, bias, sigma):
            axes.legend(loc="upper left", bbox_to_anchor=(1, 1), frameon=False)
        figure.savefig(path, dpi=100)

    def _trace(self, columns: Any) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
        """Give a line that visits the low and the high of each bucket."""
        both = np.stack([self._low, self._high], axis=1).reshape(-1, _WIDTH)
        return both[:, _TIME] / 1e9, both[:, list(columns)]

    def _lines(
        self, axes: Any, label: str, columns: range, names: Any, factor: float, wraps: bool = False
    ) -> None:
        time, values = self._trace(columns)
        for column, name, colour in zip(values.T * factor, names, COLOURS, strict=True):
            if wraps:  # no line across the plot where an angle passes ±180°
                column[np.abs(np.diff(column, prepend=column[0])) > 300] = np.nan
            axes.plot(time, column, label=name, color=colour, linewidth=0.8)
        axes.set_ylabel(label)

    def _shade_warnings(self, axes: Any) -> None:
        edges = np.flatnonzero(np.diff(self._high[:, _LOCK], prepend=0, append=0)).reshape(-1, 2)
        for number, (start, end) in enumerate(edges):
            span = self._low[start, _TIME] / 1e9, self._high[end - 1, _TIME] / 1e9
            label = None if number else "gimbal warning"
            axes.axvspan(*span, color=WARNING_COLOUR, alpha=0.6, label=label, zorder=0)

    def _draw_error(self, axes: Any) -> None:
        time, values = self._trace([_ERROR])
        axes.plot(time, np.where(values >= 0, values / edge.PER_DEGREE, np.nan), color="#cc79a7")
        axes.set_ylabel("Control error (°)")
        if values.max() < 0:
            _say(axes, "no set-point")

    def _draw_findings(self, axes: Any, others: Any, episodes: list[Episode]) -> None:
        """Give each finding a row, and shade the other panels while the estimate is distrusted."""
        for row, episode in enumerate(episodes):
            colour = _LEVEL_COLOURS[episode.finding.level]
            bars = [(start, end - start) for start, end in episode.spells]
            axes.broken_barh(bars, (row - 0.4, 0.8), color=colour, linewidth=1)
        spells = [spell for episode in distrusted(episodes) for spell in episode.spells]
        for number, spell in enumerate(spells):
            for panel in others:
                label = "distrusted" if number == 0 and panel is others[0] else None
                panel.axvspan(*spell, color=COLOURS[0], alpha=0.15, linewidth=0, label=label)
        axes.set_yticks(range(len(episodes)), [e.finding.key.replace("_", " ") for e in episodes])
        axes.set(ylim=(max(len(episodes), 1) - 0.4, -0.6), xlabel="Time since the first sample (s)")
        if not episodes:
            _say(axes, "no findings")


def _say(axes: Any, text: str) -> None:
    axes.set_yticks([])
    axes.text(0.5, 0.5, text, transform=axes.transAxes, ha="center", va="center", color="#777777")
