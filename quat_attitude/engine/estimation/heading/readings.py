"""A window's magnetometer readings, brought to one size and into the level frame."""

from typing import Final

from quat_attitude.core import matrix, quaternion, vector
from quat_attitude.core.formats import vec_q24_to_q30
from quat_attitude.core.scalar import FIELD_ONE, LIMIT, SECOND, excess_bits
from quat_attitude.core.vector import Mat, Vec
from quat_attitude.core.word import i64
from quat_attitude.engine.calibration import Scaled, aligned
from quat_attitude.engine.estimation.window import Window

LARGEST: Final[i64] = 512 * FIELD_ONE

_HEADROOM: Final = 4  # bits that a reading may grow by from the first, to reach 30
_SILENCE_NS: Final[i64] = 2 * SECOND
_MOST_READINGS: Final = 1 << 16


class Readings:
    def __init__(self) -> None:
        self.sized = False
        self.exponent: i64 = 0  # the power of two that turns our unit into the driver's
        self.silent_ns: i64 = 0

        # Sums over the present window.
        self.count: i64 = 0
        self.level_sum: Vec = (0, 0, 0)
        self.sensor_sum: Vec = (0, 0, 0)
        self.rate_sum: Vec = (0, 0, 0)
        self.rotation_sum: Mat = ((0, 0, 0), (0, 0, 0), (0, 0, 0))

        # Means over the last that had any.
        self.level: Vec = (0, 0, 0)
        self.in_sensor: Vec = (0, 0, 0)
        self.rate: Vec = (0, 0, 0)  # in the sensor
        self.rotation: Mat = ((0, 0, 0), (0, 0, 0), (0, 0, 0))

    def resume(self, exponent: i64) -> None:
        self.sized, self.exponent = True, exponent

    def silent(self) -> bool:
        return self.silent_ns > _SILENCE_NS

    def fit(self, reading: Scaled, typical: Scaled) -> Vec:
        """Give a reading in our unit, or zero if it is far from the size of a typical one.

        That is the first, unless `typical` is not zero.
        """
        if not self.sized:
            v, exponent = reading if vector.is_zero(typical[0]) else typical
            self.resume(exponent + excess_bits(vector.largest(v)) + _HEADROOM)
        v = aligned(reading, self.exponent)
        return v if FIELD_ONE // 2 < vector.largest(v) <= LARGEST else vector.zero()

    def add(self, reading: Vec, iron: Vec, rotation: Mat, rate: Vec, ahead: i64) -> None:
        """Take a reading made `ahead` Q2.30 seconds after the attitude and rate given."""
        if self.count < _MOST_READINGS:
            reading = vector.add(reading, vector.scale(_change(rate, reading, iron), ahead))
            self.count += 1
            self.level_sum = vector.add(self.level_sum, vector.apply(rotation, reading))
            self.sensor_sum = vector.add(self.sensor_sum, reading)
            self.rate_sum = vector.add(self.rate_sum, rate)
            self.rotation_sum = matrix.accumulate(self.rotation_sum, rotation, (1, 1, 1))

    def close(self, window: Window, slip: i64) -> bool:
        """Take the means, in a level frame turned by `slip`, and tell whether there are any."""
        count = self.count
        self.silent_ns = min(self.silent_ns + window.span_ns, 2 * _SILENCE_NS) if count == 0 else 0
        if count == 0:
            return False
        self.level = vector.divided(self.level_sum, count)
        self.in_sensor = vector.divided(self.sensor_sum, count)
        self.rate = vector.divided(self.rate_sum, count)
        self.rotation = matrix.divided(self.rotation_sum, count)
        if slip != 0:
            back = quaternion.to_matrix(quaternion.about_axis(2, -slip))
            self.level = vector.apply(back, self.level)
            self.rotation = matrix.product_wide(back, self.rotation)
        self.count, self.rotation_sum = 0, matrix.zero()
        self.level_sum = self.sensor_sum = self.rate_sum = vector.zero()
        return True

    def change(self, iron: Vec) -> Vec:
        """Give what a second's delay adds to the mean in the level frame."""
        return vector.apply(self.rotation, _change(self.rate, self.in_sensor, iron))


def _change(rate: Vec, reading: Vec, iron: Vec) -> Vec:
    earth = vector.saturate(vector.sub(reading, iron), LARGEST)
    return vector.saturate(vec_q24_to_q30(vector.cross(rate, earth)), LIMIT // 2)
