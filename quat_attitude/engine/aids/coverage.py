"""How a magnetometer has been turned, which decides what its readings can show of its iron."""

from typing import Final

from quat_attitude.core import quaternion, vector
from quat_attitude.core.quaternion import Quat
from quat_attitude.core.scalar import ONE, RATE_ONE, magnitude
from quat_attitude.core.vector import Vec
from quat_attitude.core.word import i64

PROOF: Final = 3  # turns

_MOVING: Final[i64] = RATE_ONE // 100

# The cosines of half of two turns.
_JITTER: Final[i64] = ONE - ONE // 35_000  # 0.9°
_PROVING_TURN: Final[i64] = ONE * 92 // 100  # 46°


class Coverage:
    """Attitudes are the magnetometer's, in the aid's frame."""

    def __init__(self) -> None:
        self.turns: i64 = 0  # in a row, through which it has fitted; it stays at PROOF
        self.upright: Vec = (1, 1, 1)  # 1 for an axis that has kept near the vertical
        self.turned_from: Quat = (ONE, 0, 0, 0)
        self.steady: Quat = (ONE, 0, 0, 0)  # the attitude, without its jitter
        self.changes: i64 = 0  # as in Readings
        self.stale = False  # the reading has not changed in a brisk turn, or since

    def proven(self) -> bool:
        return self.turns == PROOF

    def start_from(self, attitude: Quat) -> None:
        self.steady = self.turned_from = attitude

    def follow(self, attitude: Quat, rate: i64, changes: i64, fitted: bool) -> None:
        """In a row of H, the attitude's jitter would pass for turning, and show iron at rest."""
        if rate > _MOVING or differ(attitude, self.steady):
            self.steady = attitude
        x, y, z = quaternion.to_matrix(attitude)[2]
        self.upright = vector.masked(self.upright, (_is_steep(x), _is_steep(y), _is_steep(z)))
        self.stale = changes == self.changes and (self.stale or rate > 10 * _MOVING)
        self.changes = changes
        if magnitude(quaternion.inner(attitude, self.turned_from)) < _PROVING_TURN:
            self.turned_from = attitude
            self.turns = min(self.turns + 1, PROOF) if fitted or self.proven() else 0


def differ(a: Quat, b: Quat) -> bool:
    """Tell whether two attitudes are further apart than jitter would put them."""
    return magnitude(quaternion.inner(a, b)) < _JITTER


def _is_steep(sine: i64) -> i64:
    return 1 if magnitude(sine) > _PROVING_TURN else 0  # within 23°
