"""Weighs heading sources against each other. It changes no estimate.

Angles are binary, and from the level frame. Variances are Q48.
"""

from typing import Final

from quat_attitude.core.formats import angle_to_q24
from quat_attitude.core.q24 import SQUARE
from quat_attitude.core.scalar import ONE, magnitude, mul, ratio, sqrt
from quat_attitude.core.trig import TURN, wrap
from quat_attitude.core.word import i64
from quat_attitude.engine.checkpoint import COMPASS, RECEIVER, RECKONED, REFERENCE

LASTING: Final = 40  # windows, after which a conflict is reported

_COMPASS_ERROR: Final[i64] = TURN // 12  # the others' axes are wrong by right angles, if at all
_SURE: Final[i64] = SQUARE // 1000  # the variance at which a map's angle is taken: 2°
_ALONG_NORTH: Final[i64] = TURN // 63  # a map that lies nearer is taken to be meant so
_MAP_ERROR: Final[i64] = TURN // 38  # by which it may turn, beyond 3σ


class Choice:
    """One window's heading. It starts as yaw carried on, and takes in each source."""

    def __init__(self, present: i64, variance: i64) -> None:
        self.present = present
        self.source: i64 = RECKONED
        self.angle, self.variance = present, variance
        self.conflict: i64 = 0  # between two sources, if both cannot be right
        self.rivals: tuple[i64, i64] = (RECKONED, RECKONED)  # those two

    def take(self, source: i64, angle: i64, variance: i64) -> None:
        self.source, self.angle, self.variance = source, angle, variance

    def combine(self, source: i64, angle: i64, variance: i64) -> None:
        """Weigh in another north. Both carry the error of yaw, so the surer one counts for most."""
        apart, ours, theirs = wrap(angle - self.angle), self.variance >> 19, variance >> 19
        if self.source == RECKONED:
            self.take(source, angle, variance)
        elif not _exceeds(apart, 0, self.variance + variance):
            share = ratio(ours, ours + theirs + 1)
            ours, theirs = mul(share, share), mul(ONE - share, ONE - share)
            angle = self.angle + mul(apart, ratio(ours, ours + theirs))
            surer = source if variance < self.variance else self.source
            self.take(surer, angle, min(self.variance, variance))
        else:
            self.conflict, self.rivals = apart, (self.source, source)
            if self.source == COMPASS and magnitude(apart) < _COMPASS_ERROR:
                self.take(source, angle, variance)
            elif magnitude(wrap(angle - self.present)) < magnitude(wrap(self.angle - self.present)):
                self.take(source, angle, _covering(apart))
            else:
                self.variance = _covering(apart)


class MapWatch:
    """Compares a reference's map with the receiver's north. One along it should stay so."""

    def __init__(self) -> None:
        self.placed = False
        self.turn: i64 = 0  # from north, or 0 if it lay along that

    def check(self, choice: Choice, apart: i64, variance: i64, disputed: i64) -> None:
        """Take their present angle, and for how many windows there has been a conflict."""
        if not self.placed and variance < _SURE:
            self.placed, self.turn = True, apart if magnitude(apart) > _ALONG_NORTH else 0
        moved = wrap(apart - self.turn)
        if self.placed and _exceeds(moved, _MAP_ERROR, variance):
            choice.conflict, choice.rivals = moved, (RECEIVER, REFERENCE)
            choice.variance = choice.variance if self.turn else _covering(moved)
            self.placed = self.turn == 0 or disputed < 6 * LASTING
        elif self.turn != 0 and magnitude(moved) < _MAP_ERROR:
            self.turn = wrap(self.turn + moved // 128)  # any other may drift


def _exceeds(angle: i64, allowed: i64, variance: i64) -> bool:
    """Tell whether an angle is 3σ beyond what is allowed. None is, from a σ of 33° up."""
    return angle_to_q24(min(magnitude(angle), TURN * 5 // 18) - allowed) > 3 * sqrt(variance)


def _covering(apart: i64) -> i64:
    """Give a variance that allows for either of two headings."""
    third = angle_to_q24(apart) // 3
    return third * third
