"""Many samples through the pipeline at once, without leaving compiled code.

They come as packed little-endian integers: compiled code reads bytes directly, where a list would
cost an object for each number.
"""

from collections.abc import Callable

from quat_attitude.core import quaternion, vector
from quat_attitude.core.vector import Vec
from quat_attitude.core.word import i64
from quat_attitude.engine.checkpoint import GNSS_AID, MAGNETOMETER_AID, ODOMETRY_AID
from quat_attitude.engine.inputs import reading
from quat_attitude.engine.pipeline import Emit, Pipeline


class Vectors:
    """A column of three-vectors."""

    def __init__(self, words: bytes, wide: bool, present: bytes) -> None:
        self.words = words  # int64 if wide, else int32
        self.wide = wide
        self.present = present  # a byte for each row

    def has(self, row: i64) -> bool:
        return self.present[row] != 0

    def at(self, row: i64) -> Vec:
        words, i = self.words, 3 * row
        if self.wide:
            return _int64(words, i), _int64(words, i + 1), _int64(words, i + 2)
        return int32_at(words, i), int32_at(words, i + 1), int32_at(words, i + 2)


class Aids:
    """The columns of a table besides the IMU's own."""

    def __init__(
        self,
        mag: Vectors,
        exponents: bytes,
        odometry: Vectors,
        odometry_variances: Vectors,
        velocity: Vectors,
        velocity_variances: Vectors,
    ) -> None:
        self.mag = mag
        self.exponents = exponents  # of the fields, as int32
        self.odometry = odometry
        self.odometry_variances = odometry_variances
        self.velocity = velocity
        self.velocity_variances = velocity_variances


class Extras:
    """Inputs that are too rare to pack. For each row whose byte is set, a function feeds them."""

    def __init__(self, present: bytes, feed: Callable[[int], None]) -> None:
        self.present = present
        self.feed = feed


def feed_rows(
    pipeline: Pipeline,
    stamps: bytes,
    gyro: Vectors,
    accel: Vectors,
    aids: Aids,
    before: Extras,
    after: Extras,
    emit: Emit,
) -> None:
    """Feed a sample for each int64 stamp, and after it what the row has of each aid."""
    absent, mag, odometry, velocity = quaternion.zero(), aids.mag, aids.odometry, aids.velocity
    unstated = vector.zero()
    rows: i64 = len(stamps) // 8
    for row in range(rows):
        stamp_ns = _int64(stamps, row)
        sample = stamp_ns, gyro.has(row), gyro.at(row), accel.has(row), accel.at(row), absent
        if before.present[row] != 0:
            before.feed(row)
        pipeline.imu(0, sample, emit)
        if mag.has(row):
            exponent = int32_at(aids.exponents, row)
            pipeline.measure(reading(MAGNETOMETER_AID, stamp_ns, mag.at(row), exponent, unstated))
        if odometry.has(row):
            variances = aids.odometry_variances.at(row)
            pipeline.measure(reading(ODOMETRY_AID, stamp_ns, odometry.at(row), 0, variances))
        if velocity.has(row):
            variances = aids.velocity_variances.at(row)
            pipeline.measure(reading(GNSS_AID, stamp_ns, velocity.at(row), 0, variances))
        if after.present[row] != 0:
            after.feed(row)


def int32_at(data: bytes, index: i64) -> i64:
    at = 4 * index
    a: i64 = data[at]
    b: i64 = data[at + 1]
    c: i64 = data[at + 2]
    d: i64 = data[at + 3]
    return a + (b << 8) + (c << 16) + ((d ^ 128) - 128) * (1 << 24)


def _int64(data: bytes, index: i64) -> i64:
    return (int32_at(data, 2 * index) & 0xFFFFFFFF) + int32_at(data, 2 * index + 1) * (1 << 32)
