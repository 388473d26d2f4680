"""What the samples between two corrections add up to, in the frame of the gyro's own attitude."""

from typing import Final

from quat_attitude.core import matrix, vector
from quat_attitude.core.formats import ns_to_q30, vec_q24_to_q20
from quat_attitude.core.scalar import MILLISECOND, div
from quat_attitude.core.vector import Mat, Vec, accumulate
from quat_attitude.core.word import i64

PERIOD_NS: Final[i64] = 198 * MILLISECOND  # just under 0.2 s, so that jitter costs no extra sample

_LARGEST_DEVIATION: Final = 1 << 28
_LARGEST_SUM: Final = 1 << 61


class Spread:
    """The mean and the scatter of one sensor's Q20 readings. Its results are Q24, or squares."""

    def __init__(self, last: Vec, change: Vec) -> None:
        self.last = last  # these two run on from one window into the next
        self.change = change
        self.origin = last
        self.count: i64 = 0
        self.total: Vec = (0, 0, 0)  # of the readings less the origin
        self.squares: i64 = 0
        self.bends: i64 = 0  # the squares of their second differences

    def following(self) -> "Spread":
        return Spread(self.last, self.change)

    def add(self, value: Vec) -> None:
        change = vector.sub(value, self.last)
        deviation = vector.saturate(vector.sub(value, self.origin), _LARGEST_DEVIATION)
        bend = vector.saturate(vector.sub(change, self.change), _LARGEST_DEVIATION)
        self.last, self.change, self.count = value, change, self.count + 1
        self.total = vector.add(self.total, deviation)
        self.squares = min(self.squares + vector.square(deviation), _LARGEST_SUM)
        self.bends = min(self.bends + vector.square(bend), _LARGEST_SUM)

    def mean(self) -> Vec:
        deviation = vector.divided(vector.times(self.total, 16), max(1, self.count))
        return vector.add(vector.times(self.origin, 16), deviation)

    def scatter(self) -> i64:
        """Give the variance, summed over the axes."""
        count = max(1, self.count)
        return _widened(div(self.squares, count) - vector.square(vector.divided(self.total, count)))

    def white(self) -> i64:
        """Give the white noise's variance on one axis. A second difference has six times it."""
        return _widened(div(self.bends, 18 * max(1, self.count)))


class Window:
    """Integrals over time. They are left unrounded, with the 30 fraction bits of the step."""

    def __init__(self, gyro: Spread, accel: Spread) -> None:
        self.gyro, self.accel = gyro, accel
        self.gap_ns: i64 = 0  # just before it
        self.span_ns: i64 = 0
        self.seconds: i64 = 0  # the same, Q2.30
        self.accel_seconds: i64 = 0  # the part of it with a usable accelerometer
        self.clipped_seconds: i64 = 0  # and that in which it clipped
        self.rotation: Mat = ((0, 0, 0), (0, 0, 0), (0, 0, 0))  # ∫ R
        self.swept: Mat = ((0, 0, 0), (0, 0, 0), (0, 0, 0))  # ∫ R diag(rate)
        self.force: Vec = (0, 0, 0)  # ∫ R accel
        self.travel: Vec = (0, 0, 0)  # ∫∫ R accel
        self.command: Vec = (0, 0, 0)  # ∫ of the controller's, in the sensor

    def following(self) -> "Window":
        return Window(self.gyro.following(), self.accel.following())

    def add_turn(self, rotation: Mat, gyro: Vec, rate: Vec, step_ns: i64) -> i64:
        """Add a step with the attitude at its middle. Give its length as Q2.30 seconds."""
        step = ns_to_q30(step_ns)
        self.span_ns += step_ns
        self.seconds += step
        self.gyro.add(vec_q24_to_q20(gyro))
        self.rotation = matrix.accumulate(self.rotation, rotation, (step, step, step))
        self.swept = matrix.accumulate(self.swept, rotation, vector.scale(rate, step))
        return step

    def add_force(self, accel: Vec, force: Vec, step: i64) -> None:
        """Add the acceleration as it was measured, and as the attitude turns it."""
        before, self.force = self.force, accumulate(self.force, force, step)
        midway = vector.shifted(vector.add(before, self.force), 31)
        self.travel = accumulate(self.travel, midway, step)
        self.accel.add(accel)
        self.accel_seconds += step


def first_window(gyro: Vec, accel: Vec) -> Window:
    """Start from a sample that no step leads to."""
    return Window(Spread(vec_q24_to_q20(gyro), vector.zero()), Spread(accel, vector.zero()))


def _widened(square: i64) -> i64:
    return min(max(0, square), 1 << 52) << 8
