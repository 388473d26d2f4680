"""Strapdown integration of the gyro's rates, with a coning correction."""

from typing import Final

from quat_attitude.core import quaternion, vector
from quat_attitude.core.formats import ns_to_q30, vec_q24_to_q30
from quat_attitude.core.quaternion import Quat
from quat_attitude.core.scalar import ONE, RATE_ONE, SECOND, ratio, shift
from quat_attitude.core.vector import Vec
from quat_attitude.core.word import i64

# Q8.24 rad/s × ns, divided by this, is half the turn in radians with 30 fraction bits.
PER_HALF_TURN: Final[i64] = 2 * SECOND * RATE_ONE // ONE


class Strapdown:
    """The sensor's attitude, carried forward by the exponential map."""

    def __init__(self, attitude: Quat) -> None:
        self.attitude = attitude
        self.midway = attitude  # halfway through the last step
        self.remainder: Vec = (0, 0, 0)  # what rounding left of the turn, carried forward
        self.last_rate: Vec = (0, 0, 0)
        self.last_step_ns: i64 = 0

    def step(self, rate: Vec, step_ns: i64) -> None:
        """Turn by the mean rate of a step of up to one second."""
        angle = vector.add(vector.times(rate, step_ns), self.remainder)
        half = vector.divided(angle, PER_HALF_TURN)
        self.remainder = vector.sub(angle, vector.times(half, PER_HALF_TURN))
        turn = quaternion.exp(vector.add(half, self._coning(half, step_ns)))
        old = self.attitude
        new = quaternion.renormalize(quaternion.multiply(old, turn))
        self.attitude = new if turn[0] >= 0 else quaternion.negate(new)
        self.midway = _midway(old, self.attitude, turn[0])
        self.last_rate, self.last_step_ns = rate, step_ns

    def interrupt(self) -> None:
        """Skip the next coning correction, since the last rate is not contiguous with the next."""
        self.last_step_ns = 0

    def _coning(self, half: Vec, step_ns: i64) -> Vec:
        """Give the coning correction, for a rate that changes linearly."""
        before = vec_q24_to_q30(vector.scale(self.last_rate, ns_to_q30(step_ns) >> 1))
        if self.last_step_ns == 0 or max(vector.largest(before), vector.largest(half)) > ONE // 2:
            return vector.zero()
        weight = ratio(step_ns, 3 * (step_ns + self.last_step_ns))
        return vector.scale(vector.cross(before, half), weight)


def _midway(old: Quat, new: Quat, cosine: i64) -> Quat:
    if cosine < ONE - ONE // 64:
        return quaternion.normalize(
            (old[0] + new[0], old[1] + new[1], old[2] + new[2], old[3] + new[3])
        )
    x, y, z = vector.halved((old[1] + new[1], old[2] + new[2], old[3] + new[3]))
    return quaternion.renormalize((shift(old[0] + new[0], 1), x, y, z))
