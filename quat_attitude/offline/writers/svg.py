"""Panels as SVG for a web page. Matplotlib would take longer than the replay itself."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Sequence
from html import escape
from typing import Any

import numpy as np

from quat_attitude.offline.writers.panels import TIME_LABEL, Bars, Line, Panel

STYLE = """
svg { width: 100%; font: 11px sans-serif }
svg path { fill: none; stroke-linejoin: round; vector-effect: non-scaling-stroke }
svg .wide { stroke-width: 4; opacity: 0.3 }
svg .dashed { stroke-dasharray: 4 3 }
svg .band { fill: #ccc; stroke: none; opacity: 0.5 }
svg .grid { stroke: #e4e4e4 }
svg .end { text-anchor: end }
svg .middle { text-anchor: middle }
"""

_WIDTH, _LEFT, _RIGHT, _BETWEEN = 1100, 150, 110, 14
_PLOT = _WIDTH - _LEFT - _RIGHT
_PER_INCH = 72
_FINE = 2  # units of a path to the pixel

Scale = Callable[[Any], Any]


def svg(panels: Sequence[Panel], seconds: float) -> str:
    parts, top, seconds = [], 8, seconds or 1

    def across(time: Any) -> Any:
        return time * (_PLOT / seconds)

    times = _ticks(0, seconds, 10)
    for panel in panels:
        height = round(panel.height * _PER_INCH)
        grid = "".join(f"M{across(time):.0f} 0v{height}" for time in times)
        parts.append(f'<g transform="translate({_LEFT} {top})"><path class="grid" d="{grid}"/>')
        parts += [*_panel(panel, height, across), "</g>"]
        top += height + _BETWEEN
    parts += [_text(_LEFT + across(time), top, f"{time:g}", "middle") for time in times]
    parts.append(_text(_LEFT + _PLOT / 2, top + 18, TIME_LABEL, "middle"))
    return f'<svg viewBox="0 0 {_WIDTH} {top + 28}" role="img">{"".join(parts)}</svg>'


def _panel(panel: Panel, height: int, across: Scale) -> Iterator[str]:
    low, high = _limits(panel)
    warp: Scale = (lambda v: np.log(np.maximum(v, 1e-9))) if panel.log else (lambda v: v)

    def down(values: Any) -> Any:
        return height * np.clip((warp(high) - warp(values)) / (warp(high) - warp(low)), 0, 1)

    if panel.rows:
        marks: list[tuple[float, str]] = list(enumerate(panel.rows))
    else:
        ticks = [0.1, 1, 10, 100] if panel.log else _ticks(low, high, height // 22)
        marks = [(tick, f"{tick:.6g}") for tick in ticks if low <= tick <= high]
    for value, text in marks:
        yield f'<path class="grid" d="M0 {down(value):.0f}h{_PLOT}"/>'
        yield _text(-5, down(value) + 4, text, "end")
    for bars in panel.bars:
        y, size = (0, height) if bars.row is None else (down(bars.row) - 6, 12)
        spans = {(round(across(start)), round(across(end))) for start, end in bars.spans}
        path = "".join(f"M{a} {y:.0f}h{max(b - a, 2)}v{size}H{a}z" for a, b in sorted(spans))
        yield f'<path {_fill(bars)} d="{path}"/>'
    for line in sorted(panel.lines, key=lambda line: line.style != "band"):
        look = f'class="{line.style}" stroke="{line.colour}" transform="scale({1 / _FINE})"'
        yield f'<path {look} d="{_path(line, across, down)}"/>'
    yield f'<rect width="{_PLOT}" height="{height}" fill="none" stroke="#888"/>'
    labels = panel.label.splitlines()
    for number, label in enumerate(labels):
        yield _text(-_LEFT + 4, height / 2 + 13 * (number - len(labels) / 2) + 10, label)
    yield from _legend(panel)


def _legend(panel: Panel) -> Iterator[str]:
    keys = {}
    for line in panel.lines:
        shape = "M0 -7h16v7h-16z" if line.style == "band" else "M0 -4h16"
        keys[line.name] = f'class="{line.style}" stroke="{line.colour}" d="{shape}"'
    keys |= {bars.name: f'{_fill(bars)} d="M0 -8h16v8h-16z"' for bars in panel.bars}
    for number, name in enumerate(filter(None, keys)):
        place = f"translate({_PLOT + 6} {12 + 14 * number})"
        yield f'<g transform="{place}"><path {keys[name]}/>{_text(20, 0, name)}</g>'


def _fill(bars: Bars) -> str:
    return f'style="fill:{bars.colour}" opacity="{bars.opacity}"'


def _limits(panel: Panel) -> tuple[float, float]:
    if panel.rows:
        return len(panel.rows) - 0.4, -0.6
    if panel.limits:
        return panel.limits
    values = np.concatenate([line.values for line in panel.lines])
    values = values[np.isfinite(values)]
    low, high = (values.min(), values.max()) if len(values) else (0, 0)
    margin = 0.05 * (high - low) or 0.05 * abs(high) or 1
    return low - margin, high + margin


def _ticks(low: float, high: float, most: int) -> list[float]:
    power = 10.0 ** math.floor(math.log10((high - low) / most))
    step = next(power * n for n in (1, 2, 5, 10) if power * n * most >= high - low)
    return [n * step for n in range(math.ceil(low / step), math.floor(high / step) + 1)]


def _path(line: Line, across: Scale, down: Scale) -> str:
    known, parts = np.isfinite(line.values + line.time), []
    for start, end in np.flatnonzero(np.diff(known, prepend=False, append=False)).reshape(-1, 2):
        time, values = line.time[start:end], line.values[start:end]
        if line.style == "band":
            time, values = np.append(time, time[::-1]), np.append(values, -values[::-1])
        points = np.rint(_FINE * np.column_stack([across(time), down(values)])).astype(int)
        steps = np.diff(points, axis=0)
        moves = " ".join(map(str, steps[steps.any(axis=1)].ravel().tolist())) or "1 0"
        parts.append(f"M{points[0, 0]} {points[0, 1]}l{moves}")
    return "".join(parts).replace(" -", "-")


def _text(x: float, y: float, text: str, kind: str = "") -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" class="{kind}">{escape(text)}</text>'
