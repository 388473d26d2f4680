"""Many samples through the pipeline at once, without leaving compiled code.

They come as packed little-endian integers: compiled code reads bytes directly, where a list would
cost an object for each number.
"""

import struct
from collections.abc import Callable
from typing import Final

from quat_attitude.core import quaternion, vector
from quat_attitude.core.scalar import MILLISECOND
from quat_attitude.core.vector import Vec
from quat_attitude.core.word import i64
from quat_attitude.engine.aids.magnetometer import MagneticField
from quat_attitude.engine.aids.odometry import Odometry
from quat_attitude.engine.aids.receiver import ReceiverVelocity
from quat_attitude.engine.pipeline import Emit, Pipeline
from quat_attitude.engine.result import Result
from quat_attitude.engine.status import Status

_LOOK_NS: Final[i64] = 200 * MILLISECOND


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
        return _int32(words, i), _int32(words, i + 1), _int32(words, i + 2)


class Aids:
    """The columns of a table besides the IMU's own."""

    def __init__(
        self,
        mag: Vectors,
        exponents: bytes,
        odometry: Vectors,
        velocity: Vectors,
        variances: Vectors,
    ) -> None:
        self.mag = mag
        self.exponents = exponents  # of the fields, as int32
        self.odometry = odometry
        self.velocity = velocity
        self.variances = variances  # of the velocity


def feed_rows(
    pipeline: Pipeline, stamps: bytes, gyro: Vectors, accel: Vectors, aids: Aids, emit: Emit
) -> None:
    """Feed a sample for each int64 stamp, and after it what the row has of each aid."""
    absent, mag, odometry, velocity = quaternion.zero(), aids.mag, aids.odometry, aids.velocity
    rows: i64 = len(stamps) // 8
    for row in range(rows):
        stamp_ns = _int64(stamps, row)
        sample = stamp_ns, gyro.has(row), gyro.at(row), accel.has(row), accel.at(row), absent
        pipeline.imu(0, sample, emit)
        if mag.has(row):
            pipeline.measure(MagneticField(stamp_ns, (mag.at(row), _int32(aids.exponents, row))))
        if odometry.has(row):
            pipeline.measure(Odometry(stamp_ns, odometry.at(row), vector.zero(), False))
        if velocity.has(row):
            pipeline.measure(ReceiverVelocity(stamp_ns, velocity.at(row), aids.variances.at(row)))


class Tape:
    """Collects the stamp and the integer attitude of each result, and tells of each new status."""

    def __init__(self, pipeline: Pipeline, tell: Callable[[Status], None]) -> None:
        self._pipeline, self._tell = pipeline, tell
        self._signature: list[int] = []
        self._due_ns: i64 = 0
        self._trusted = False
        self._stamps: list[int] = []
        self._wxyz: list[int] = []  # two words for each stamp, each of two int32: half the objects

    def record(self, result: Result) -> None:
        w, x, y, z = result.attitude
        self._stamps.append(result.stamp_ns)
        self._wxyz.append((x << 32) + (w & 0xFFFFFFFF))
        self._wxyz.append((z << 32) + (y & 0xFFFFFFFF))
        if result.elapsed_ns >= self._due_ns or result.trusted != self._trusted:
            self._due_ns, self._trusted = result.elapsed_ns + _LOOK_NS, result.trusted
            status = self._pipeline.status()
            if (signature := status.signature()) != self._signature:
                self._signature = signature
                self._tell(status)

    def take(self) -> tuple[bytes, bytes]:
        """Empty the tape, and give its stamps as int64 and its attitudes as int32."""
        stamps, wxyz = self._stamps, self._wxyz
        self._stamps, self._wxyz = [], []
        return struct.pack(f"<{len(stamps)}q", *stamps), struct.pack(f"<{len(wxyz)}q", *wxyz)


def _int32(data: bytes, index: i64) -> i64:
    at = 4 * index
    a: i64 = data[at]
    b: i64 = data[at + 1]
    c: i64 = data[at + 2]
    d: i64 = data[at + 3]
    return a + (b << 8) + (c << 16) + ((d ^ 128) - 128) * (1 << 24)


def _int64(data: bytes, index: i64) -> i64:
    return (_int32(data, 2 * index) & 0xFFFFFFFF) + _int32(data, 2 * index + 1) * (1 << 32)
