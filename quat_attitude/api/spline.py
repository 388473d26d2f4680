"""A smooth path through timed orientations."""

from __future__ import annotations

import bisect
import itertools
import math
from collections.abc import Iterable

from quat_attitude.api.rotation import Quaternion
from quat_attitude.core import interpolation, quaternion
from quat_attitude.core.scalar import ONE
from quat_attitude.wire import edge


class Squad:
    """A squad spline: it meets each key frame at its time, with continuous angular velocity."""

    def __init__(self, times: Iterable[float], rotations: Iterable[Quaternion]) -> None:
        self._times = [float(time) for time in times]
        self._keys = list(itertools.accumulate((q.q30 for q in rotations), _follow))
        spans = [b - a for a, b in itertools.pairwise(self._times)]
        if len(self._keys) != len(self._times) or not spans:
            raise ValueError("a spline needs two or more rotations, and a time for each")
        if not all(0 < span < math.inf for span in spans):
            raise ValueError("the times must be finite and increasing")
        keys = self._keys
        inner = [
            interpolation.squad_controls(
                keys[i], keys[i + 1], keys[i + 2], edge.to_fixed(a / (a + b), float(ONE))
            )
            for i, (a, b) in enumerate(itertools.pairwise(spans))
        ]
        self._controls = [(keys[0], keys[0]), *inner, (keys[-1], keys[-1])]

    def __call__(self, time: float) -> Quaternion:
        times = self._times
        if not times[0] <= time <= times[-1]:
            raise ValueError(f"the time must be from {times[0]} to {times[-1]}, not {time}")
        i = min(bisect.bisect_right(times, time), len(times) - 1)
        share = edge.to_fixed((time - times[i - 1]) / (times[i] - times[i - 1]), float(ONE))
        leaving, arriving = self._controls[i - 1][1], self._controls[i][0]
        q = interpolation.squad(self._keys[i - 1], leaving, arriving, self._keys[i], share)
        return Quaternion(quaternion.renormalize(q))


def _follow(previous: quaternion.Quat, q: quaternion.Quat) -> quaternion.Quat:
    return quaternion.nearest(q, previous)
