"""A stored replay to compare with: a digest and a quaternion for each second."""

from __future__ import annotations

import hashlib
import itertools
import json
import struct
from dataclasses import dataclass
from pathlib import Path

from quat_attitude.core import edge, quaternion
from quat_attitude.core.scalar import SECOND
from quat_attitude.offline.errors import InputError
from quat_attitude.offline.replay import Sink
from quat_attitude.pipeline import Pipeline

FORMAT = "quat_attitude baseline"
VERSION = 1

_pack = struct.Struct("<4i").pack


@dataclass(frozen=True)
class Second:
    second: int
    samples: int
    digest: str  # of all the attitudes in it
    wxyz: edge.Floats4  # the last of them


class Seconds(Sink):
    """Sums up a replay second by second."""

    def __init__(self) -> None:
        self._closed: list[Second] = []
        self._second = 0
        self._attitudes: list[quaternion.Quat] = []

    def record(self, pipeline: Pipeline) -> None:
        second = pipeline.counts.elapsed_ns // SECOND
        if second != self._second:
            self._closed += self._open()
            self._second, self._attitudes = second, []
        self._attitudes.append(pipeline.attitude)

    def result(self) -> list[Second]:
        return self._closed + self._open()

    def _open(self) -> list[Second]:
        if not self._attitudes:
            return []
        digest = hashlib.sha256(b"".join(_pack(*q) for q in self._attitudes)).hexdigest()[:16]
        w, x, y, z = (round(part, 10) for part in edge.from_quat(self._attitudes[-1]))
        return [Second(self._second, len(self._attitudes), digest, (w, x, y, z))]


def to_text(seconds: list[Second], digest: str) -> str:
    """Give JSON with one line for each second, so that a diff shows where a run changed."""
    head = json.dumps({"format": FORMAT, "version": VERSION, "digest": digest})[:-1]
    rows = ",\n".join(json.dumps(vars(second)) for second in seconds)
    return f'{head}, "seconds": [\n{rows}\n]}}\n'


def read(path: Path) -> list[Second]:
    try:
        stored = json.loads(path.read_bytes())
        if stored["format"] != FORMAT:
            raise ValueError("it names another format")
        if stored["version"] <= VERSION:
            return [_second(**row) for row in stored["seconds"]]
    except (ValueError, KeyError, TypeError, OverflowError) as error:
        raise InputError(f"{path} is not a baseline, or is damaged ({error})") from None
    raise InputError(f"{path} has version {stored['version']}; upgrade quat_attitude to read it")


def _second(second: int, samples: int, digest: str, wxyz: list[float]) -> Second:
    w, x, y, z = map(float, wxyz)
    if not edge.is_rotation((w, x, y, z)):
        raise ValueError(f"second {second} has no rotation")
    return Second(int(second), int(samples), digest, (w, x, y, z))


def first_difference(stored: list[Second], found: list[Second], tolerance_deg: float | None) -> str:
    """Describe where a replay leaves its baseline, or give "". No tolerance means bit for bit."""
    for old, new in itertools.zip_longest(stored, found):
        if old is None or new is None:
            lacking = "the baseline" if old is None else "the replay"
            return f"second {(old or new).second} differs: {lacking} has ended"
        between = quaternion.relative(edge.to_quat(old.wxyz), edge.to_quat(new.wxyz))
        degrees = 2 * int(quaternion.half_angle(between)) / edge.PER_DEGREE
        where = f"second {min(old.second, new.second)} differs from the baseline"
        if (old.second, old.samples) != (new.second, new.samples):
            return (
                f"{where}: {new.samples} samples, not {old.samples}, and {degrees:.3g}° at its end"
            )
        if old != new if tolerance_deg is None else degrees > tolerance_deg:
            limit = "bit for bit" if tolerance_deg is None else f"limit {tolerance_deg:g}°"
            return f"{where}, by {degrees:.3g}° at its end ({limit})"
    return ""
