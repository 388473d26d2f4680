"""Pre-integration of the IMU's samples between two corrections, in the strapdown frame."""

from typing import Final

from quat_attitude.core import matrix, vector
from quat_attitude.core.formats import ns_to_q30, vec_q24_to_q20
from quat_attitude.core.scalar import MILLISECOND, div
from quat_attitude.core.vector import Mat, Vec, accumulate
from quat_attitude.core.word import i64

PERIOD_NS: Final[i64] = 198 * MILLISECOND  # just under 0.2 s, so that jitter costs no extra sample

_LARGEST_DEVIATION: Final = 1 << 28
_LARGEST_SUM: Final = 1 << 61


class Stats:
    """The mean and variance of one sensor's Q20 readings. Means are Q24, and variances Q48."""

    def __init__(self, last: Vec, change: Vec) -> None:
        self.last = last  # these two run on from one window into the next
        self.change = change
        self.origin = last
        self.count: i64 = 0
        self.total: Vec = (0, 0, 0)  # of the readings less the origin
        self.squares: i64 = 0
        self.diff2_squares: i64 = 0  # the sum of squared second differences

    def following(self) -> "Stats":
        return Stats(self.last, self.change)

    def add(self, value: Vec) -> None:
        change = vector.sub(value, self.last)
        deviation = vector.saturate(vector.sub(value, self.origin), _LARGEST_DEVIATION)
        diff2 = vector.saturate(vector.sub(change, self.change), _LARGEST_DEVIATION)
        self.last, self.change, self.count = value, change, self.count + 1
        self.total = vector.add(self.total, deviation)
        self.squares = min(self.squares + vector.square(deviation), _LARGEST_SUM)
        self.diff2_squares = min(self.diff2_squares + vector.square(diff2), _LARGEST_SUM)

    def mean(self) -> Vec:
        deviation = vector.divided(vector.times(self.total, 16), max(1, self.count))
        return vector.add(vector.times(self.origin, 16), deviation)

    def variance(self) -> i64:
        """Give the variance, summed over the axes."""
        count = max(1, self.count)
        return _to_q48(div(self.squares, count) - vector.square(vector.divided(self.total, count)))

    def white(self) -> i64:
        """Give the white noise's variance per axis: a sixth of that of a second difference."""
        return _to_q48(div(self.diff2_squares, 18 * max(1, self.count)))


class Window:
    """Integrals over time. They are not rounded, so each has 30 extra fraction bits from dt."""

    def __init__(self, gyro: Stats, accel: Stats) -> None:
        self.gyro, self.accel = gyro, accel
        self.gap_ns: i64 = 0  # the gap in the samples just before this window
        self.span_ns: i64 = 0
        self.seconds: i64 = 0  # the same, Q2.30
        self.accel_seconds: i64 = 0  # the part of it with a usable accelerometer
        self.clipped_seconds: i64 = 0  # and that in which it clipped
        self.rotation: Mat = ((0, 0, 0), (0, 0, 0), (0, 0, 0))  # ∫ R
        self.delta_angles: Mat = ((0, 0, 0), (0, 0, 0), (0, 0, 0))  # ∫ R diag(rate)
        self.delta_v: Vec = (0, 0, 0)  # ∫ R accel
        self.delta_p: Vec = (0, 0, 0)  # ∫∫ R accel
        self.command: Vec = (0, 0, 0)  # ∫ rate command, in the sensor

    def following(self) -> "Window":
        return Window(self.gyro.following(), self.accel.following())

    def add_turn(self, rotation: Mat, gyro: Vec, rate: Vec, step_ns: i64) -> i64:
        """Add a step with the attitude at its middle. Give its length as Q2.30 seconds."""
        step = ns_to_q30(step_ns)
        self.span_ns += step_ns
        self.seconds += step
        self.gyro.add(vec_q24_to_q20(gyro))
        self.rotation = matrix.accumulate(self.rotation, rotation, (step, step, step))
        self.delta_angles = matrix.accumulate(self.delta_angles, rotation, vector.scale(rate, step))
        return step

    def add_force(self, accel: Vec, force: Vec, step: i64) -> None:
        """Add the specific force: `accel` in the sensor, and `force` in the strapdown frame."""
        before, self.delta_v = self.delta_v, accumulate(self.delta_v, force, step)
        midway = vector.shifted(vector.add(before, self.delta_v), 31)
        self.delta_p = accumulate(self.delta_p, midway, step)
        self.accel.add(accel)
        self.accel_seconds += step


def first_window(gyro: Vec, accel: Vec) -> Window:
    """Start from the first sample of a stream, or the first after a gap."""
    return Window(Stats(vec_q24_to_q20(gyro), vector.zero()), Stats(accel, vector.zero()))


def _to_q48(square: i64) -> i64:
    return min(max(0, square), 1 << 52) << 8
