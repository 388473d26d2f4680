"""Draws panels with matplotlib."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from matplotlib.figure import Figure

from quat_attitude.offline.files import SIGNATURE
from quat_attitude.offline.text import printable
from quat_attitude.offline.writers.panels import TIME_LABEL, Panel

_STYLES: dict[str, dict[str, Any]] = {
    "plain": {"linewidth": 0.8},
    "wide": {"linewidth": 3, "alpha": 0.3},
    "dashed": {"linewidth": 1, "linestyle": "--"},
}


def draw(path: Path, title: str, panels: Sequence[Panel], seconds: float) -> None:
    heights = [panel.height for panel in panels]
    figure = Figure(figsize=(11, sum(heights) + 1.2), constrained_layout=True)
    column = figure.subplots(len(heights), sharex=True, gridspec_kw={"height_ratios": heights})
    figure.suptitle(plain(title))
    for axes, panel in zip(column, panels, strict=True):
        _draw_panel(axes, panel)
    column[-1].set(xlabel=TIME_LABEL, xlim=(0, seconds or 1))
    figure.align_ylabels()
    save(figure, path)


def _draw_panel(axes: Any, panel: Panel) -> None:
    for line in panel.lines:
        if line.style == "band":
            look = {"color": "#cccccc", "alpha": 0.5, "linewidth": 0}
            axes.fill_between(line.time, -line.values, line.values, label=line.name, **look)
        else:
            style = _STYLES[line.style]
            axes.plot(line.time, line.values, label=line.name, color=line.colour, **style)
    for bars in panel.bars:
        spans = [(start, end - start) for start, end in bars.spans]
        look = {"color": bars.colour, "label": bars.name, "linewidth": 1, "alpha": bars.opacity}
        if bars.row is None:
            look |= {"transform": axes.get_xaxis_transform(), "zorder": 0}
        axes.broken_barh(spans, (0, 1) if bars.row is None else (bars.row - 0.35, 0.7), **look)
    if panel.rows:
        axes.set_yticks(range(len(panel.rows)), map(plain, panel.rows), fontsize=9)
        axes.set_ylim(len(panel.rows) - 0.4, -0.6)
    if panel.log:
        axes.set_yscale("log")
    if not panel.rows:
        axes.yaxis.set_major_formatter("{x:g}")
    if panel.limits:
        axes.set_ylim(panel.limits)
    axes.set_ylabel(panel.label)
    axes.grid(alpha=0.3)
    legend_beside(axes)


def legend_beside(axes: Any) -> None:
    """Name each label once."""
    handles, labels = axes.get_legend_handles_labels()
    if named := dict(zip(labels, handles, strict=True)):
        place = {"loc": "upper left", "bbox_to_anchor": (1, 1), "borderaxespad": 0.1}
        axes.legend(named.values(), named, frameon=False, fontsize=9, labelspacing=0.25, **place)


def plain(text: str) -> str:
    return printable(text).replace("$", r"\$")


def save(figure: Figure, path: Path, dpi: int = 100) -> None:
    figure.savefig(path, dpi=dpi, metadata={"Creator": SIGNATURE})
