"""Combines heading sources, and detects conflicts between them. It changes no filter state.

Angles are binary (2³² to the turn), and from the level frame. Variances are Q48.
"""

from typing import Final

from quat_attitude.core.formats import angle_to_q24
from quat_attitude.core.q24 import SQUARE
from quat_attitude.core.scalar import ONE, magnitude, mul, ratio, sqrt
from quat_attitude.core.trig import TURN, wrap
from quat_attitude.core.word import i64
from quat_attitude.engine.checkpoint import COMPASS, GNSS, GYRO_ONLY, REFERENCE

CONFLICT_WINDOWS: Final = 40  # windows, after which a conflict is reported

_COMPASS_ERROR: Final[i64] = TURN // 12  # in a smaller conflict, the compass is blamed
_MAP_VARIANCE: Final[i64] = SQUARE // 1000  # (2°)²: below it, the map's angle is noted
_ALONG_NORTH: Final[i64] = TURN // 63  # a map within 6° of north is taken to be from north
_MAP_ERROR: Final[i64] = TURN // 38  # how far a map may rotate, beyond 3σ


class Choice:
    """One window's heading. It starts from the gyro's, and each source is merged in."""

    def __init__(self, present: i64, variance: i64) -> None:
        self.present = present
        self.source: i64 = GYRO_ONLY
        self.angle, self.variance = present, variance
        self.conflict: i64 = 0  # the angle between two sources that disagree
        self.conflicting: tuple[i64, i64] = (GYRO_ONLY, GYRO_ONLY)  # those two

    def take(self, source: i64, angle: i64, variance: i64) -> None:
        self.source, self.angle, self.variance = source, angle, variance

    def combine(self, source: i64, angle: i64, variance: i64) -> None:
        """Merge another north. The errors are correlated, so the weights go as 1 / variance²."""
        delta, old, new = wrap(angle - self.angle), self.variance >> 19, variance >> 19
        if self.source == GYRO_ONLY:
            self.take(source, angle, variance)
        elif not _exceeds(delta, 0, self.variance + variance):
            share = ratio(old, old + new + 1)
            old, new = mul(share, share), mul(ONE - share, ONE - share)
            angle = self.angle + mul(delta, ratio(old, old + new))
            better = source if variance < self.variance else self.source
            self.take(better, angle, min(self.variance, variance))
        else:
            self.conflict, self.conflicting = delta, (self.source, source)
            if self.source == COMPASS and magnitude(delta) < _COMPASS_ERROR:
                self.take(source, angle, variance)
            elif magnitude(wrap(angle - self.present)) < magnitude(wrap(self.angle - self.present)):
                self.take(source, angle, _conflict_variance(delta))
            else:
                self.variance = _conflict_variance(delta)


class MapMonitor:
    """Detects a map that rotates relative to GNSS north."""

    def __init__(self) -> None:
        self.noted = False  # its angle has been noted
        self.angle: i64 = 0  # as noted, or 0 for a map from north

    def check(self, choice: Choice, delta: i64, variance: i64, conflict_windows: i64) -> None:
        """Compare the map's present angle from north, `delta`, with the one that was noted."""
        if not self.noted and variance < _MAP_VARIANCE:
            self.noted, self.angle = True, delta if magnitude(delta) > _ALONG_NORTH else 0
        moved = wrap(delta - self.angle)
        if self.noted and _exceeds(moved, _MAP_ERROR, variance):
            choice.conflict, choice.conflicting = moved, (GNSS, REFERENCE)
            choice.variance = choice.variance if self.angle else _conflict_variance(moved)
            self.noted = self.angle == 0 or conflict_windows < 6 * CONFLICT_WINDOWS
        elif self.angle != 0 and magnitude(moved) < _MAP_ERROR:
            self.angle = wrap(self.angle + moved // 128)  # a map not from north may drift


def _exceeds(angle: i64, allowed: i64, variance: i64) -> bool:
    """Tell whether |angle| > allowed + 3σ. It is never so for a σ of 33° or more."""
    return angle_to_q24(min(magnitude(angle), TURN * 5 // 18) - allowed) > 3 * sqrt(variance)


def _conflict_variance(delta: i64) -> i64:
    """Give the variance at which two headings this far apart differ by 3σ."""
    third = angle_to_q24(delta) // 3
    return third * third
