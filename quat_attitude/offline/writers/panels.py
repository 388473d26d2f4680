"""The plot of a replay, as panels over one time axis. One with nothing to show is left out."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np

from quat_attitude.engine.checkpoint import ABSENT, AID_STATES
from quat_attitude.floats import Array
from quat_attitude.offline.replay import Summary
from quat_attitude.offline.text import printable
from quat_attitude.offline.writers.traces import Traces
from quat_attitude.timeline import distrusted

COLOURS = ("#d55e00", "#009e73", "#0072b2")  # x, y, z
WARNING_COLOUR = "#f0e442"
GREY = "#555555"
TIME_LABEL = "Time since the first sample (s)"

_LEVEL_COLOURS = ("#999999", "#e69f00", COLOURS[0])  # of a note, a warning and an error
_STATE_COLOURS = ("", "#56b4e9", COLOURS[1], COLOURS[0], "#999999")
_DEGREES = 180 / np.pi
_LONGEST_ROW = 24  # characters

Spans = Sequence[Sequence[float]]  # each from, and until


@dataclass(frozen=True)
class Line:
    name: str  # for the legend, unless it is empty
    colour: str
    time: Array
    values: Array
    style: str = "plain"  # or wide, dashed, or band: filled between ± its values


@dataclass(frozen=True)
class Bars:
    name: str
    colour: str
    spans: Spans
    row: int | None = None  # None shades the whole panel
    opacity: float = 1.0


@dataclass
class Panel:
    label: str
    height: float  # in inches, on a sheet 11 wide
    lines: list[Line] = field(default_factory=list)
    bars: list[Bars] = field(default_factory=list)
    rows: list[str] = field(default_factory=list)  # in place of a scale
    limits: tuple[float, float] | None = None
    log: bool = False


def panels(traces: Traces, summary: Summary, moved: Array | None = None) -> list[Panel]:
    """`moved` has rows of a time and the angle in degrees by which the run leaves its baseline."""
    found = list(_angles(traces))
    if moved is not None and moved[:, 1].any():
        found.append(Panel("From the\nbaseline (°)", 1.2, [Line("", GREY, *moved.T)]))
    found += [*_errors(traces), *_quantities(traces), *_events(traces, summary)]
    intervals = [
        interval for episode in distrusted(summary.episodes) for interval in episode.intervals
    ]
    for panel in found if intervals else ():
        panel.bars.append(
            Bars("distrusted" * (panel is found[0]), COLOURS[0], intervals, None, 0.15)
        )
    return found


def _lines(
    traces: Traces, name: str, names: Sequence[str], factor: float = _DEGREES, style: str = "plain"
) -> list[Line]:
    if not traces.envelopes[name]:
        return []
    time, values = traces.envelopes[name].line()
    colours = COLOURS if len(names) > 1 else [GREY]
    each = zip(names, colours, values.T * factor, strict=False)
    return [Line(label, colour, time, column, style) for label, colour, column in each]


def _angles(traces: Traces) -> Iterator[Panel]:
    """Yaw has its own scale, since it would hide a ground robot's tilt."""
    names = ("first", "second", "third") if traces.proper else ("about x", "about y", "about z")
    kinds = [
        _lines(traces, "angles", names),
        _lines(traces, "true angles", ["truth"] * 3, style="wide"),
        _lines(traces, "setpoint", ["set-point"] * 3, style="dashed"),
    ]
    for line in (line for lines in kinds for line in lines):  # break it where it passes ±180°
        line.values[np.abs(np.diff(line.values, prepend=line.values[:1])) > 300] = np.nan
    time, lock = traces.envelopes["lock"].line()
    time, locked = (
        time[np.isfinite(time)].reshape(-1, 2),
        lock[np.isfinite(time)].reshape(-1, 2).any(1),
    )
    spans = np.flatnonzero(np.diff(locked, prepend=False, append=False)).reshape(-1, 2)
    warned = [(time[start, 0], time[end - 1, 1]) for start, end in spans]
    tilts, turns = ((1,), (0, 2)) if traces.proper else ((0, 1), (2,))
    for label, height, axes in (("Tilt (°)", 2.0, tilts), ("Yaw (°)", 1.5, turns)):
        lines = [lines[axis] for lines in kinds if lines for axis in axes]
        name = "gimbal warning" * (axes is tilts)
        yield Panel(
            label, height, lines, [Bars(name, WARNING_COLOUR, warned, None, 0.6)] * bool(warned)
        )


def _errors(traces: Traces) -> Iterator[Panel]:
    if errors := _lines(traces, "errors", ("about x", "about y", "about z")):
        bands = _lines(traces, "stddevs", ["±3σ"] * 2, 3 * _DEGREES, "band")
        for label, band, lines in (("Tilt", bands[0], errors[:2]), ("Yaw", bands[1], errors[2:])):
            worst = np.nanpercentile(np.abs([line.values for line in lines]), 99)
            # A wide σ must not flatten the error.
            limit = 1.2 * np.clip(np.nanmedian(band.values), worst, 3 * worst + 2)
            yield Panel(f"{label} error (°)", 1.4, [*lines, band], limits=(-limit, limit))


def _quantities(traces: Traces) -> Iterator[Panel]:
    stddevs = _lines(traces, "stddevs", ("tilt", "yaw"))
    top = max(10, 1.5 * np.nanmax([line.values for line in stddevs]))
    yield Panel("Uncertainty\n(°, 1σ)", 1.3, stddevs, limits=(0.1, top), log=True)
    for label, name, names, factor in (
        ("Body rates\n(°/s)", "rates", "xyz", _DEGREES),
        ("Gyro bias\n(°/s)", "bias", "xyz", _DEGREES),
        ("Control\nerror (°)", "control error", [""], _DEGREES),
        ("Command\n(°/s)", "command", "xyz", _DEGREES),
        ("Magnetometer\n(driver's unit)", "mag", "xyz", 1),
        ("Odometry\n(m/s)", "odometry", "xyz", 1),
        ("GNSS\n(m/s)", "velocity", ("east", "north", "up"), 1),
    ):
        if lines := _lines(traces, name, names, factor):
            yield Panel(label, 1.3, lines)
    if steps := _lines(traces, "step", [""], 1e3):
        yield Panel("Time step\n(ms)", 0.9, steps, limits=(0, 1.2 * np.nanmax(steps[0].values)))


def _events(traces: Traces, summary: Summary) -> Iterator[Panel]:
    if traces.states:
        bars = []
        for row, changes in enumerate(traces.states.values()):
            ends = [time for time, _ in changes[1:]] + [summary.seconds]
            for state in sorted({state for _, state in changes} - {ABSENT}):
                spans = [(t, end) for (t, s), end in zip(changes, ends, strict=True) if s == state]
                bars.append(Bars(AID_STATES[state], _STATE_COLOURS[state], spans, row))
        yield _rows(list(traces.states), bars, least=len({each.name for each in bars}))
    rows = [
        (each.finding.key.replace("_", " "), _LEVEL_COLOURS[each.finding.level], each.intervals)
        for each in summary.episodes
    ]
    rows += [(text, "#000000", [[t, t] for t in times]) for text, times in traces.changes.items()]
    if rows:
        bars = [Bars("", colour, spans, row) for row, (_, colour, spans) in enumerate(rows)]
        yield _rows([text for text, _, _ in rows], bars)


def _rows(names: list[str], bars: list[Bars], least: int = 0) -> Panel:
    names = [printable(n if len(n) <= _LONGEST_ROW else n[: _LONGEST_ROW - 1] + "…") for n in names]
    return Panel("", 0.2 + 0.22 * max(len(names), least), bars=bars, rows=names)
