"""Readings at the end of a sensor's range."""

from typing import Final

from quat_attitude.core import vector
from quat_attitude.core.scalar import GRAVITY, MILLISECOND, RATE_ONE
from quat_attitude.core.vector import Vec
from quat_attitude.core.word import i64
from quat_attitude.engine.config import Config

_SMALLEST_RANGE: Final[i64] = 4 * RATE_ONE  # just under 250 °/s, the lowest common full scale
_LEAST_ACCEL_RANGE: Final[i64] = GRAVITY * 19 // 10
_RECURRENCES: Final = 3


class ClipWatch:
    """Sees a rate at the gyro's range, or one that lies flat at the highest it has been."""

    def __init__(self) -> None:
        self.previous: Vec = (0, 0, 0)
        self.peak: i64 = 0
        self.flat_ns: i64 = 0
        self.flat_samples: i64 = 0

    def clips(self, config: Config, gyro: Vec, step_ns: i64) -> bool:
        size, previous = vector.largest(gyro), self.previous
        self.previous = gyro
        self.peak = max(self.peak, min(size, config.gyro_range))
        at_peak = size > _SMALLEST_RANGE and size >= self.peak - (self.peak >> 5)
        # A driver that repeats a whole sample is not clipping.
        moved = not vector.equal(gyro, previous)
        if at_peak and moved and size == vector.largest(previous):
            self.flat_ns += step_ns
            self.flat_samples += 1
        else:
            self.flat_ns = self.flat_samples = 0
        flat = self.flat_samples >= 3 and self.flat_ns >= 10 * MILLISECOND
        return flat or size >= config.gyro_range


class AccelClipWatch:
    """Sees a peak that keeps coming back to the last bit. Vibration clips one sample at a time."""

    def __init__(self) -> None:
        self.previous: Vec = (0, 0, 0)
        self.peak: i64 = 0
        self.recurrences: i64 = 0

    def clips(self, raw: Vec, accel: Vec) -> bool:
        """Take a reading as it came, and in m/s²."""
        size, moved = vector.largest(raw), not vector.equal(raw, self.previous)
        self.previous = raw
        if size > self.peak:
            self.peak, self.recurrences = size, 0
        elif size == self.peak and moved and vector.largest(accel) > _LEAST_ACCEL_RANGE:
            self.recurrences += 1
        return size == self.peak and self.recurrences >= _RECURRENCES
