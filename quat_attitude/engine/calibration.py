"""The user's corrections to each sensor: corrected = M (reading − bias)."""

from dataclasses import dataclass
from typing import Final

from quat_attitude.core import vector
from quat_attitude.core.scalar import LIMIT, power_of_two
from quat_attitude.core.vector import Mat, Vec
from quat_attitude.core.word import i64

MATRIX_BITS: Final = 20  # entries are up to 64
_FASTEST: Final[i64] = 8 * LIMIT

# A magnetometer's unit may be anything, so its readings are a Q12.20 µT vector of up to 30 bits,
# and the power of two that multiplies it.
Scaled = tuple[Vec, i64]


@dataclass
class Calibration:
    """Part of `Config`."""

    corrects_imu: bool
    gyro_bias: Vec  # Q8.24 rad/s
    gyro_matrix: Mat
    accel_bias: Vec  # Q12.20 m/s²
    accel_matrix: Mat

    mag_bias: Scaled
    mag_bias_stddev: Scaled  # zero if unstated
    mag_matrix: Mat
    mag_shaped: bool  # the matrix is not the identity
    mag_turned: bool  # it has a turn in it, and so gives the sensor's axes whatever the mounting
    mag_delay: i64  # Q2.30 seconds
    earth_field: Scaled  # a typical one along x, in the stated unit; else zero

    def rates(self, gyro: Vec) -> Vec:
        """Exact zeros stay so: they mean that a reading is missing, or inside a dead band."""
        return gyro if vector.is_zero(gyro) else self.rate_change(vector.sub(gyro, self.gyro_bias))

    def rate_change(self, change: Vec) -> Vec:
        return vector.saturate(
            _apply(self.gyro_matrix, vector.saturate(change, _FASTEST)), _FASTEST
        )

    def force(self, accel: Vec) -> Vec:
        if vector.is_zero(accel):
            return accel
        return self.force_change(vector.sub(accel, self.accel_bias))

    def force_change(self, change: Vec) -> Vec:
        return vector.saturate(_apply(self.accel_matrix, change), LIMIT)

    def field(self, reading: Scaled) -> Scaled:
        if vector.is_zero(self.mag_bias[0]):
            v, exponent = reading
        else:
            exponent = max(reading[1], self.mag_bias[1])
            v = vector.sub(aligned(reading, exponent), aligned(self.mag_bias, exponent))
        return _apply(self.mag_matrix, v) if self.mag_shaped else v, exponent

    def stated_iron(self, exponent: i64) -> Vec:
        """Give the magnetometer's bias in the corrected axes, for a power of two."""
        return aligned((_apply(self.mag_matrix, self.mag_bias[0]), self.mag_bias[1]), exponent)


def aligned(value: Scaled, exponent: i64) -> Vec:
    """Give the vector that goes with another power of two. It grows by 2**16 at most."""
    v, bits = value[0], exponent - value[1]
    return (
        vector.shifted(v, min(bits, 60))
        if bits > 0
        else vector.times(v, power_of_two(min(-bits, 16)))
    )


def _apply(m: Mat, v: Vec) -> Vec:
    (a, b, c), (x, y, z) = m, v
    total = (
        a[0] * x + a[1] * y + a[2] * z,
        b[0] * x + b[1] * y + b[2] * z,
        c[0] * x + c[1] * y + c[2] * z,
    )
    return vector.shifted(total, MATRIX_BITS)
