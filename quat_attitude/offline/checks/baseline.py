"""A stored replay to compare with: digests, attitude, error and command for each second."""

from __future__ import annotations

import hashlib
import itertools
import json
import math
import struct
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from quat_attitude.core import quaternion
from quat_attitude.core.scalar import SECOND
from quat_attitude.engine.pipeline import ALGORITHM_VERSION
from quat_attitude.engine.result import Result
from quat_attitude.floats import Array
from quat_attitude.offline.errors import InputError
from quat_attitude.offline.options import Options
from quat_attitude.offline.replay import Sink
from quat_attitude.settings import Change, Settings, known
from quat_attitude.wire import edge
from quat_attitude.wire.topics import AIDS

FORMAT = "quat_attitude baseline"
VERSION = 3
SUFFIX = ".baseline.json"
LARGEST = 128 << 20  # bytes, which hold four days with a set-point

_pack_attitude = struct.Struct("<4i").pack
_pack_control = struct.Struct("<I4i3q").pack


class DamagedBaselineError(InputError):
    """A file is no baseline that can be read."""


@dataclass(frozen=True)
class Control:
    """The samples of one second that had a set-point."""

    digest: str  # of all their errors and commands
    error: edge.Floats4  # the last of each
    command: edge.Floats3


@dataclass(frozen=True)
class Second:
    second: int
    samples: int
    digest: str  # of all the attitudes in it
    wxyz: edge.Floats4  # the last of them
    control: Control | None


@dataclass(frozen=True)
class Baseline:
    algorithm: int
    settings: Change
    seconds: list[Second]
    digest: str
    options: Options  # with which it was made; versions 1 and 2 hold none
    has_control: bool = True  # version 1 holds attitudes only


class Seconds(Sink):
    """Sums up a replay second by second."""

    def __init__(self) -> None:
        self._closed: list[Second] = []
        self._second = 0
        self._results: list[Result] = []

    def record(self, result: Result) -> None:
        second = result.elapsed_ns // SECOND
        if second != self._second:
            self._closed += self._open()
            self._second, self._results = second, []
        self._results.append(result)

    def baseline(self, settings: Settings, options: Options, digest: str) -> Baseline:
        stated = json.loads(json.dumps(vars(settings)))
        return Baseline(ALGORITHM_VERSION, stated, self._closed + self._open(), digest, options)

    def _open(self) -> list[Second]:
        results, control = self._results, None
        if not results:
            return []
        if controlled := [(i, each) for i, each in enumerate(results) if each.has_setpoint]:
            last = controlled[-1][1]
            control = Control(
                _digest([_pack_control(i, *each.error, *each.command) for i, each in controlled]),
                _rounded(edge.from_quat(last.error)),
                _rounded(edge.from_vec(last.command, edge.PER_RAD_S)),
            )
        digest = _digest([_pack_attitude(*each.attitude) for each in results])
        wxyz = _rounded(edge.from_quat(results[-1].attitude))
        return [Second(self._second, len(results), digest, wxyz, control)]


def _digest(parts: list[bytes]) -> str:
    return hashlib.sha256(b"".join(parts)).hexdigest()[:16]


def _rounded(values: tuple[float, ...]) -> Any:
    return tuple(round(value, 10) for value in values)


def to_text(baseline: Baseline) -> str:
    """Give JSON with one line for each second, so that a diff shows where a run changed."""
    head = {"format": FORMAT, "version": VERSION, "algorithm": baseline.algorithm}
    head |= {"digest": baseline.digest, "options": baseline.options.to_json()}
    rows = ",\n".join(json.dumps(second, default=vars) for second in baseline.seconds)
    settings = json.dumps(baseline.settings)
    return f'{json.dumps(head)[:-1]},\n"settings": {settings},\n"seconds": [\n{rows}\n]}}\n'


def read(path: Path) -> Baseline:
    with path.open("rb") as file:
        data = file.read(LARGEST + 1)
    if len(data) > LARGEST:
        raise InputError(f"{path} is over {LARGEST >> 20} MiB, the limit for a baseline")
    try:
        stored = json.loads(data)
        if stored["format"] != FORMAT:
            raise ValueError("it names another format")
        if stored["version"] <= VERSION:
            seconds = [_second(**row) for row in stored["seconds"]]
            if stored["version"] == 1:
                return Baseline(1, {}, seconds, stored["digest"], Options(), has_control=False)
            options = _options(**stored.get("options", {}))
            settings = dict(stored["settings"])
            return Baseline(int(stored["algorithm"]), settings, seconds, stored["digest"], options)
    except (
        ValueError,
        KeyError,
        TypeError,
        AttributeError,
        OverflowError,
        RecursionError,
    ) as error:
        raise DamagedBaselineError(f"{path} is not a baseline, or is damaged ({error})") from None
    raise InputError(f"{path} has version {stored['version']}; upgrade quat_attitude to read it")


def _options(
    topics: Any = (),
    defaults: Any = (),
    overrides: Any = (),
    columns: Any = (),
    time_unit: Any = None,
    aids: Any = (),
) -> Options:
    titles, named = ({k: str(v) for k, v in dict(each).items()} for each in (columns, aids))
    return Options([*map(str, topics)], dict(defaults), dict(overrides), titles, time_unit, named)


def _second(second: int, samples: int, digest: str, wxyz: Any, control: Any = None) -> Second:
    if control is not None:
        x, y, z = map(float, control["command"])
        control = Control(control["digest"], _rotation(control["error"], second), (x, y, z))
    return Second(int(second), int(samples), digest, _rotation(wxyz, second), control)


def _rotation(wxyz: Any, second: int) -> edge.Floats4:
    w, x, y, z = map(float, wxyz)
    if not edge.is_rotation((w, x, y, z)):
        raise ValueError(f"second {second} has no rotation")
    return w, x, y, z


def first_difference(stored: Baseline, found: Baseline, tolerance_deg: float | None) -> str:
    """Describe where a replay leaves its baseline, or give "". No tolerance means bit for bit."""
    for old, new in itertools.zip_longest(stored.seconds, found.seconds):
        if old is None or new is None:
            lacking = "the baseline" if old is None else "the replay"
            return f"second {(old or new).second} differs: {lacking} has ended"
        how = _attitude_difference(old, new, tolerance_deg)
        if stored.has_control and (old.control is None) != (new.control is None):
            # This comes first, since the command can move the attitude too.
            how = f": only the {'replay' if new.control else 'baseline'} has a set-point"
        elif old.control and new.control and not how:
            how = _control_difference(
                old.control, new.control, new.second, tolerance_deg, found.settings
            )
        if how:
            return f"second {min(old.second, new.second)} differs from the baseline{how}"
    return ""


def same_length(stored: Baseline, found: Baseline) -> bool:
    old, new = ([(s.second, s.samples) for s in each.seconds] for each in (stored, found))
    return old == new


def angles_between(stored: Baseline, found: Baseline) -> Array:
    """Give a time and the degrees between the two, for the end of each second that both have."""
    old = {each.second: each for each in stored.seconds}
    pairs = [(old[new.second], new) for new in found.seconds if new.second in old]
    # A last second that only one of them fills ends at another sample.
    pairs = pairs[:-1] if pairs[1:] and pairs[-1][0].samples != pairs[-1][1].samples else pairs
    rows = [(new.second + 1, _degrees_between(old.wxyz, new.wxyz)) for old, new in pairs]
    return np.reshape(rows, (-1, 2))


def movement(stored: Baseline, found: Baseline) -> dict[str, float]:
    rows = angles_between(stored, found)
    end, worst = rows[rows[:, 1].argmax()] if len(rows) else (1, 0)
    share = 100 * len(rows) / max(len(stored.seconds), len(found.seconds))
    return {"worst_deg": float(worst), "worst_second": int(end) - 1, "compared_percent": share}


def describe_movement(moved: dict[str, float]) -> str:
    text = "the attitude has moved by {worst_deg:.3g}° at worst, in second {worst_second}"
    text = text if moved["worst_deg"] else "the attitude has not moved"
    return (text + ", with {compared_percent:.0f}% of the seconds compared").format_map(moved)


def causes(stored: Baseline, found: Baseline) -> list[str]:
    """Say what has changed since a baseline was written, besides perhaps the recording."""
    sentences = [
        f"{name} was {json.dumps(old)} and is {json.dumps(found.settings[name])}"
        for name, old in known(stored.settings).items()
        if old != found.settings[name]
    ]
    old, new = stored.options.aids, found.options.aids
    moved = [name for name in AIDS.values() if old and old.get(name) != new.get(name)]
    sentences += [
        f"{name} was {old.get(name, 'unset')} and is {new.get(name, 'unset')}" for name in moved
    ]
    if stored.algorithm != found.algorithm:
        sentences.append(
            f"the baseline is from version {stored.algorithm} of the algorithm and this is "
            f"{found.algorithm}, so write it again with --update, or give --tolerance-deg"
        )
    return sentences


def _attitude_difference(old: Second, new: Second, tolerance_deg: float | None) -> str:
    degrees = _degrees_between(old.wxyz, new.wxyz)
    if (old.second, old.samples) != (new.second, new.samples):
        return f": {new.samples} samples, not {old.samples}, and {degrees:.3g}° at its end"
    if tolerance_deg is None:
        same = (old.digest, old.wxyz) == (new.digest, new.wxyz)
        how = f"by {degrees:.3g}°" if degrees else "though not"
        return "" if same else f", {how} at its end (bit for bit)"
    within = degrees <= tolerance_deg
    return "" if within else f", by {degrees:.3g}° at its end (limit {tolerance_deg:g}°)"


def _control_difference(
    old: Control, new: Control, second: int, tolerance_deg: float | None, settings: Any
) -> str:
    if old == new:
        return ""
    degrees, rate = _degrees_between(old.error, new.error), math.dist(old.command, new.command)
    limit = "bit for bit"
    if tolerance_deg is not None:
        # What an attitude that far off would command, with the integral of the run so far.
        gain = settings["kp"] + settings["ki"] * (second + 1)
        most_rate = gain * math.radians(tolerance_deg)
        if degrees <= tolerance_deg and rate <= most_rate:
            return ""
        limit = f"limits {tolerance_deg:g}° and {most_rate:.3g} rad/s"
    return f", by {degrees:.3g}° of error and {rate:.3g} rad/s of command at its end ({limit})"


def _degrees_between(a: edge.Floats4, b: edge.Floats4) -> float:
    if a == b:
        return 0.0
    between = quaternion.relative(edge.to_quat(a), edge.to_quat(b))
    return 2 * int(quaternion.half_angle(between)) / edge.PER_DEGREE
