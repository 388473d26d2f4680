"""Readings at the end of a sensor's range."""

from typing import Final

from quat_attitude.core import vector
from quat_attitude.core.scalar import GRAVITY, MILLISECOND, RATE_ONE, magnitude
from quat_attitude.core.vector import Vec
from quat_attitude.core.word import i64
from quat_attitude.engine.config import Config
from quat_attitude.engine.intake.stuck import StuckDetector

_SMALLEST_RANGE: Final[i64] = 4 * RATE_ONE  # just under 250 °/s, the lowest common full scale
_LEAST_ACCEL_RANGE: Final[i64] = GRAVITY * 19 // 10
_RECURRENCES: Final = 3


class GyroClipDetector:
    """Detects a rate at `gyro_range`, or one that stays constant at its highest value so far."""

    def __init__(self) -> None:
        self.peak: i64 = 0
        self.flat = False

    def clips(self, config: Config, gyro: Vec, stuck: StuckDetector) -> bool:
        size = vector.largest(gyro)
        self.peak = max(self.peak, min(size, config.gyro_range))
        self.flat = False
        # A driver that repeats a whole sample is not clipping.
        if size > _SMALLEST_RANGE and size >= self.peak - (self.peak >> 5) and stuck.moved:
            channel = stuck.largest()
            self.flat = channel.repeats >= _RECURRENCES and channel.still_ns >= 10 * MILLISECOND
        return self.flat or size >= config.gyro_range


class AccelClipDetector:
    """Detects a peak value that recurs exactly. Vibration clips one sample at a time."""

    def __init__(self) -> None:
        self.peak: i64 = 0
        self.recurrences: i64 = 0

    def clips(self, stuck: StuckDetector, accel: Vec) -> bool:
        """Take the detector that follows the raw readings, and the last reading in m/s²."""
        size = magnitude(stuck.largest().value)
        if size > self.peak:
            self.peak, self.recurrences = size, 0
        elif size == self.peak and stuck.moved and vector.largest(accel) > _LEAST_ACCEL_RANGE:
            self.recurrences += 1
        return size == self.peak and self.recurrences >= _RECURRENCES
