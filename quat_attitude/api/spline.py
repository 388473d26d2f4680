"""A smooth path through timed orientations."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterable
from typing import overload

import numpy as np

from quat_attitude.api.rotation import Quaternion
from quat_attitude.core import interpolation, quaternion
from quat_attitude.core.scalar import ONE
from quat_attitude.wire import arrays, edge


class Squad:
    """A squad spline: it meets each key frame at its time, with continuous angular velocity."""

    def __init__(self, times: Iterable[float], rotations: Iterable[Quaternion]) -> None:
        knots = [float(time) for time in times]
        keys = list(itertools.accumulate((q.q30 for q in rotations), _follow))
        spans = [b - a for a, b in itertools.pairwise(knots)]
        if len(keys) != len(knots) or not spans:
            raise ValueError("a spline needs two or more rotations, and a time for each")
        if not all(0 < span < math.inf for span in spans):
            raise ValueError("the times must be finite and increasing")
        inner = [
            interpolation.squad_controls(
                keys[i], keys[i + 1], keys[i + 2], edge.to_fixed(a / (a + b), float(ONE))
            )
            for i, (a, b) in enumerate(itertools.pairwise(spans))
        ]
        controls = [(keys[0], keys[0]), *inner, (keys[-1], keys[-1])]  # arriving and leaving
        self._times = np.array(knots)
        self._spans = [
            (keys[i], controls[i][1], controls[i + 1][0], keys[i + 1]) for i in range(len(spans))
        ]

    @overload
    def __call__(self, time: float) -> Quaternion: ...
    @overload
    def __call__(self, time: Iterable[float]) -> list[Quaternion]: ...

    def __call__(self, time: float | Iterable[float]) -> Quaternion | list[Quaternion]:
        """Give the rotation at a time, or a list of those at several."""
        given = np.asarray(time, float)
        times, knots = given.ravel(), self._times
        if not (inside := (knots[0] <= times) & (times <= knots[-1])).all():
            raise ValueError(
                f"the time must be from {knots[0]} to {knots[-1]}, not {times[~inside][0]}"
            )
        spans = np.minimum(knots.searchsorted(times, "right"), len(knots) - 1) - 1
        shares = (times - knots[spans]) / (knots[spans + 1] - knots[spans])
        fractions = arrays.rounded(shares * (2.0 * ONE)).tolist()
        found = list(map(self._blend, spans.tolist(), fractions))
        return found if given.ndim else found[0]

    def _blend(self, span: int, fraction: int) -> Quaternion:
        start, leaving, arriving, end = self._spans[span]
        q = interpolation.squad(start, leaving, arriving, end, fraction)
        return Quaternion.of_unit(quaternion.renormalize(q))


def _follow(previous: quaternion.Quat, q: quaternion.Quat) -> quaternion.Quat:
    return quaternion.nearest(q, previous)
