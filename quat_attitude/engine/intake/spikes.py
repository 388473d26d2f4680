"""Lone wild samples, as from a bus error or a flipped bit."""

from typing import Final

from quat_attitude.core import vector
from quat_attitude.core.scalar import ACCEL_ONE, RATE_ONE
from quat_attitude.core.vector import Vec
from quat_attitude.core.word import i64

_LEAST_GYRO_LEAP: Final[i64] = RATE_ONE
_LEAST_ACCEL_LEAP: Final[i64] = 15 * ACCEL_ONE
_HARDEST_TAP: Final[i64] = 40 * ACCEL_ONE  # that is over within one sample, without ringing
_LEARNING: Final = 8  # samples


class Sieve:
    """Keeps back a sensor's leap until the next sample shows whether it was real."""

    def __init__(self, least: i64) -> None:
        self.least = least
        self.seen: i64 = 0
        self.value: Vec = (0, 0, 0)  # to be used for this sample
        self.usual: i64 = 0  # the largest recent change
        self.leap: Vec = (0, 0, 0)  # kept back from this sample

    def came_back(self, value: Vec) -> bool:
        change = vector.largest(vector.sub(value, self.value))
        return change < 3 * self.usual + vector.largest(self.leap) // 16

    def take(self, value: Vec, may_keep: bool) -> None:
        change = vector.sub(value, self.value)
        size = vector.largest(change)
        if may_keep and self.seen >= _LEARNING and size > self.least + 6 * self.usual:
            self.leap = change
        else:
            if self.seen > 0:
                self.usual = max(size, self.usual - self.usual // 32)
            self.value, self.leap, self.seen = value, vector.zero(), min(self.seen + 1, _LEARNING)


class Spikes:
    """A knock rings on, or shows in both sensors. What it is owed comes a sample late."""

    def __init__(self) -> None:
        self.gyro = Sieve(_LEAST_GYRO_LEAP)
        self.accel = Sieve(_LEAST_ACCEL_LEAP)
        self.owed_rate: Vec = (0, 0, 0)
        self.owed_accel: Vec = (0, 0, 0)

    def sift(self, gyro: Vec, accel: Vec) -> bool:
        """Take a sample, and tell whether the one before it was wild."""
        rate, force = self.gyro.leap, self.accel.leap
        pending = not (vector.is_zero(rate) and vector.is_zero(force))
        wild = pending and self.gyro.came_back(gyro) and self.accel.came_back(accel)
        if wild and not (vector.is_zero(rate) or vector.is_zero(force)):
            wild = vector.largest(force) > _HARDEST_TAP
        self.owed_rate, self.owed_accel = (vector.zero(), vector.zero()) if wild else (rate, force)
        self.gyro.take(gyro, wild or not pending)
        self.accel.take(accel, wild or not pending)
        return wild
