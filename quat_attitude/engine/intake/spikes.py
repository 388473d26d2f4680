"""Lone outliers, as from a bus error or a flipped bit."""

from typing import Final

from quat_attitude.core import vector
from quat_attitude.core.scalar import ACCEL_ONE, RATE_ONE
from quat_attitude.core.vector import Vec
from quat_attitude.core.word import i64

_LEAST_GYRO_JUMP: Final[i64] = RATE_ONE
_LEAST_ACCEL_JUMP: Final[i64] = 15 * ACCEL_ONE
_HARDEST_TAP: Final[i64] = 40 * ACCEL_ONE  # the largest real shock that lasts only one sample
_LEARNING: Final = 8  # samples


class JumpHold:
    """Holds a sensor's last value over a jump, until the next sample shows whether it was real."""

    def __init__(self, least_jump: i64) -> None:
        self.least_jump = least_jump
        self.count: i64 = 0  # of samples, up to _LEARNING
        self.value: Vec = (0, 0, 0)  # to be used for this sample
        self.usual: i64 = 0  # the largest recent change
        self.jump: Vec = (0, 0, 0)  # left out of that value

    def has_returned(self, value: Vec) -> bool:
        change = vector.largest(vector.sub(value, self.value))
        return change < 3 * self.usual + vector.largest(self.jump) // 16

    def take(self, value: Vec, may_hold: bool) -> None:
        change = vector.sub(value, self.value)
        size = vector.largest(change)
        if may_hold and self.count >= _LEARNING and size > self.least_jump + 6 * self.usual:
            self.jump = change
        else:
            if self.count > 0:
                self.usual = max(size, self.usual - self.usual // 32)
            self.value, self.jump, self.count = value, vector.zero(), min(self.count + 1, _LEARNING)


class Spikes:
    """A real knock rings on, or shows in both sensors. Its jump is integrated one sample late."""

    def __init__(self) -> None:
        self.gyro = JumpHold(_LEAST_GYRO_JUMP)
        self.accel = JumpHold(_LEAST_ACCEL_JUMP)
        self.late_rate: Vec = (0, 0, 0)  # the last sample's jumps, if they have proved real
        self.late_accel: Vec = (0, 0, 0)

    def check(self, gyro: Vec, accel: Vec) -> bool:
        """Take a sample, and tell whether the one before it was a spike."""
        rate, force = self.gyro.jump, self.accel.jump
        pending = not (vector.is_zero(rate) and vector.is_zero(force))
        spike = pending and self.gyro.has_returned(gyro) and self.accel.has_returned(accel)
        if spike and not (vector.is_zero(rate) or vector.is_zero(force)):
            spike = vector.largest(force) > _HARDEST_TAP
        self.late_rate, self.late_accel = (vector.zero(), vector.zero()) if spike else (rate, force)
        self.gyro.take(gyro, spike or not pending)
        self.accel.take(accel, spike or not pending)
        return spike
