"""Whether the magnetometer turns as the gyro does. One with other axes does not.

Between two attitudes the reading changes by (R₂ − R₁)ᵀ field, whatever the hard iron is.
"""

from typing import Final

from quat_attitude.core import vector
from quat_attitude.core.scalar import ONE, div, mul, ratio
from quat_attitude.core.vector import Mat, Vec
from quat_attitude.core.word import i64

_APART: Final[i64] = ONE * 239 // 100  # the trace of a turn by 46°
_MEMORY: Final = 8  # turns
_PROOF: Final = 3
UNPROVEN: Final[i64] = ONE * 21 // 20  # the least σ of heading until then: 3σ is half a turn

# The score is 0 where the changes agree, 1 where they have nothing in common, and 2 if opposed.
_SOUND: Final[i64] = ONE * 15 // 100
_DOUBTFUL: Final[i64] = ONE * 3 // 10
_UNFIT: Final[i64] = ONE * 3 // 4


class Consistency:
    def __init__(self) -> None:
        self.anchored = False
        self.rotation: Mat = ((0, 0, 0), (0, 0, 0), (0, 0, 0))
        self.reading: Vec = (0, 0, 0)
        self.field: Vec = (0, 0, 0)  # as it was known then
        self.vouched = False  # for by a calibration
        self.turns: i64 = 0
        self.score: i64 = 0
        self.unfit = False
        self.was_sound = False

    def sound(self) -> bool:
        return self.turns >= _PROOF and self.score < _SOUND

    def never_fitted(self) -> bool:
        return self.unfit and not self.was_sound

    def doubt(self) -> i64:
        """Give the least σ of heading, in Q2.30 radians."""
        least: i64 = 0 if self.vouched or self.turns >= _PROOF else UNPROVEN
        return max(least, min(3 * (self.score - _DOUBTFUL), ONE * 3 // 2))

    def interrupt(self) -> None:
        self.anchored = False

    def follow(self, rotation: Mat, reading: Vec, field: Vec, strength: i64) -> None:
        """Take a reading in the sensor with its attitude, and the field in the level frame."""
        if self.anchored:
            (a, b, c), (x, y, z) = rotation, self.rotation
            if vector.dot(a, x) + vector.dot(b, y) + vector.dot(c, z) > _APART:
                return
            known = self.field if self.turns > 0 else field
            then = vector.apply_transposed(self.rotation, known)
            expected = vector.sub(vector.apply_transposed(rotation, known), then)
            self._judge(vector.sub(reading, self.reading), expected, strength // 10)
        self.anchored, self.rotation, self.reading, self.field = True, rotation, reading, field

    def _judge(self, seen: Vec, expected: Vec, noise: i64) -> None:
        misfit = vector.norm(vector.sub(seen, expected))
        size = vector.norm((vector.norm(seen), vector.norm(expected), noise))
        share = ratio(misfit >> 2, (size >> 2) + 1)
        self.turns = min(self.turns + 1, _MEMORY)
        self.score += div(mul(share, share) - self.score, min(self.turns + 1, _MEMORY))
        self.unfit = self.turns >= _PROOF and self.score > (_DOUBTFUL if self.unfit else _UNFIT)
        self.was_sound = self.was_sound or self.sound()
