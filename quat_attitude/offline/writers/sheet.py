"""One picture of a whole replay. A panel with nothing to show is left out."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from quat_attitude.offline.files import printable
from quat_attitude.offline.replay import Summary
from quat_attitude.offline.writers.traces import Traces
from quat_attitude.timeline import Episode, distrusted

COLOURS = ("#d55e00", "#009e73", "#0072b2")  # x, y, z
WARNING_COLOUR = "#f0e442"
_LEVEL_COLOURS = ("#999999", "#e69f00", COLOURS[0])  # of a note, a warning and an error
_DEGREES = 180 / np.pi


class Sheet(Traces):
    def draw(self, path: Path, title: str, summary: Summary) -> None:
        episodes, has = summary.episodes, self.has
        panels: list[tuple[object, float, Callable[[Any], None]]] = [
            (True, 3, self._draw_angles),
            (has("errors"), 1.5, lambda axes: self._draw_errors(axes, "Tilt", 0)),
            (has("errors"), 1.5, lambda axes: self._draw_errors(axes, "Yaw", 1)),
            (True, 2, lambda axes: self._lines(axes, "Body rates (°/s)", "rates", "xyz")),
            (True, 1.5, lambda axes: self._lines(axes, "Gyro bias (°/s)", "bias", "xyz")),
            (True, 1.5, self._draw_stddevs),
            (
                has("command"),
                1.3,
                lambda a: self._lines(a, "Control error (°)", "control error", [""]),
            ),
            (
                has("command"),
                1.5,
                lambda axes: self._lines(axes, "Command (°/s)", "command", "xyz"),
            ),
            (
                has("field"),
                1.5,
                lambda axes: self._lines(axes, "Magnetometer\n(driver's unit)", "field", "xyz", 1),
            ),
            (
                has("odometry"),
                1.3,
                lambda a: self._lines(a, "Odometry (m/s)", "odometry", "xyz", 1),
            ),
            (
                has("velocity"),
                1.3,
                lambda a: self._lines(a, "Receiver (m/s)", "velocity", ("east", "north", "up"), 1),
            ),
            (True, 1.2, self._draw_steps),
            (episodes, max(0.6, len(episodes) / 4), lambda axes: _draw_findings(axes, episodes)),
        ]
        heights = [height for wanted, height, _ in panels if wanted]
        figure = Figure(figsize=(11, sum(heights) + 0.8), constrained_layout=True)
        column = figure.subplots(len(heights), sharex=True, gridspec_kw={"height_ratios": heights})
        figure.suptitle(plain(f"{title}: {summary.accepted:,} of {summary.samples:,} samples"))
        for axes, draw in zip(column, (draw for wanted, _, draw in panels if wanted), strict=True):
            draw(axes)
            self._mark(axes, episodes, labelled=axes is column[0])
            axes.grid(alpha=0.3)
            axes.margins(x=0)
            if axes.get_legend_handles_labels()[0]:
                legend_beside(axes)
        column[-1].set_xlabel("Time since the first sample (s)")
        figure.savefig(path, dpi=100)

    def _lines(
        self, axes: Any, label: str, name: str, names: Sequence[str], factor: float = _DEGREES
    ) -> None:
        for values, each, colour in zip(self.line(name).T * factor, names, COLOURS, strict=False):
            axes.plot(self.line("time"), values, label=each, color=colour, linewidth=0.8)
        axes.set_ylabel(label)

    def _draw_angles(self, axes: Any) -> None:
        time = self.line("time")[:, 0]
        names = ("first", "second", "third") if self.proper else ("about x", "about y", "about z")
        for name, label, style in (
            ("angles", "", {"linewidth": 0.8}),
            ("true angles", "truth", {"linewidth": 3, "alpha": 0.3}),
            ("setpoint", "set-point", {"linewidth": 1, "linestyle": "--"}),
        ):
            for values, axis, colour in zip(
                self.line(name).T * _DEGREES, names, COLOURS, strict=True
            ):
                known = np.isfinite(values)
                values = values[known]
                # No line across the plot where an angle passes ±180°.
                values[np.abs(np.diff(values, prepend=values[:1])) > 300] = np.nan
                axes.plot(time[known], values, label=None if label else axis, color=colour, **style)
            if label and self.has(name):
                axes.plot([], [], label=label, color="#555555", **style)
        axes.set_ylabel("Euler angles (°)")
        edges = np.flatnonzero(np.diff(self.high["lock"][:, 0], prepend=0, append=0)).reshape(-1, 2)
        for number, (start, end) in enumerate(edges):
            span = self.low["time"][start, 0], self.high["time"][end - 1, 0]
            warning = None if number else "gimbal warning"
            axes.axvspan(*span, color=WARNING_COLOUR, alpha=0.6, label=warning, zorder=0)

    def _draw_errors(self, axes: Any, name: str, which: int) -> None:
        time, errors = self.line("time")[:, 0], self.line("errors") * _DEGREES
        band, known = 3 * _DEGREES * self.line("stddevs")[:, which], np.isfinite(errors[:, 0])
        axes.fill_between(time, -band, band, color="#cccccc", alpha=0.5, linewidth=0, label="±3σ")
        shown = (2,) if which else (0, 1)
        for axis in shown:
            label = f"about {'xyz'[axis]}"
            axes.plot(
                time[known], errors[known, axis], color=COLOURS[axis], linewidth=0.8, label=label
            )
        worst = np.percentile(abs(errors[known][:, shown]), 99)
        limit = 1.2 * np.clip(np.median(band), worst, 3 * worst + 2)  # a wide σ must not flatten it
        axes.set(ylabel=f"{name} error (°)", ylim=(-limit, limit))

    def _draw_stddevs(self, axes: Any) -> None:
        stddevs = self.line("stddevs").T * _DEGREES
        for values, name, colour in zip(stddevs, ("tilt", "yaw"), COLOURS[::2], strict=True):
            axes.semilogy(self.line("time"), values, label=name, color=colour, linewidth=1)
        axes.set_ylabel("Uncertainty (°, 1σ)")
        axes.set_ylim(0.1, max(1.5 * stddevs.max(), 10))
        axes.yaxis.set_major_formatter("{x:g}")

    def _draw_steps(self, axes: Any) -> None:
        steps = self.line("step") * 1e3
        axes.plot(
            self.line("time"), np.where(steps > 0, steps, np.nan), color="#555555", linewidth=0.7
        )
        axes.set(ylabel="Time step (ms)", ylim=(0, max(steps.max(), 1e-6) * 1.2))

    def _mark(self, axes: Any, episodes: list[Episode], labelled: bool) -> None:
        """Shade where the estimate was distrusted, and rule where the user changed something."""
        spells = [spell for episode in distrusted(episodes) for spell in episode.spells]
        for number, spell in enumerate(spells):
            label = "distrusted" if labelled and number == 0 else None
            axes.axvspan(*spell, color=COLOURS[0], alpha=0.15, linewidth=0, label=label)
        for time, text in self.changes:
            axes.axvline(time, color="#000000", linewidth=0.8, linestyle=":")
            if labelled:
                place = {"rotation": 90, "ha": "right", "va": "top", "fontsize": 8, "clip_on": True}
                axes.text(
                    time, 0.98, plain(text[:40]), transform=axes.get_xaxis_transform(), **place
                )


def _draw_findings(axes: Any, episodes: list[Episode]) -> None:
    for row, episode in enumerate(episodes):
        bars = [(start, end - start) for start, end in episode.spells]
        axes.broken_barh(
            bars, (row - 0.4, 0.8), color=_LEVEL_COLOURS[episode.finding.level], linewidth=1
        )
    axes.set_yticks(range(len(episodes)), [e.finding.key.replace("_", " ") for e in episodes])
    axes.set_ylim(len(episodes) - 0.4, -0.6)


def legend_beside(axes: Any) -> None:
    axes.legend(loc="upper left", bbox_to_anchor=(1, 1), frameon=False)


def plain(text: str) -> str:
    return printable(text).replace("$", r"\$")
