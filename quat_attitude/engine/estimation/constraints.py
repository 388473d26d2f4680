"""What may hold of any body: that it cruises, does not turn, does not move, or has no gyro bias.

All four are measured in every window. A standstill is a window in which the noise model gives
them small variances.
"""

from quat_attitude.core import matrix, q24, vector
from quat_attitude.core.q24 import SQUARE, UNIT
from quat_attitude.core.vector import Mat, Vec
from quat_attitude.core.word import i64
from quat_attitude.engine import noises as n
from quat_attitude.engine.checkpoint import ANGLE, ARM, BIAS, CRUISE, MEDIUM, VELOCITY
from quat_attitude.engine.estimation.kalman import Kalman, Term, column
from quat_attitude.engine.estimation.model import Motion, fall
from quat_attitude.engine.noises import Noises


class Observation:
    """Three rows of residual = H x."""

    def __init__(self, residual: Vec, h: list[Term], used: Vec = (1, 1, 1)) -> None:
        self.residual = vector.masked(residual, used)
        self.h = h
        self.used = used  # 1 for each row that is measured, and 0 for the others

    def measure(self, p: Kalman, axis: i64, stddev: i64, noise: i64) -> None:
        if vector.component(self.used, axis) != 0:
            p.measure(self.h, axis, vector.component(self.residual, axis), stddev, noise)

    def measure_split(self, p: Kalman, level: i64, vertical: i64, noise: i64) -> None:
        """Measure with these σ. The model's next output after `noise` sized the vertical one."""
        self.measure(p, 0, level, noise)
        self.measure(p, 1, level, noise)
        self.measure(p, 2, vertical, noise + 1)


def level_rows() -> Mat:
    return (UNIT, 0, 0), (0, UNIT, 0), (0, 0, 0)


def velocity_rows(axes: Mat, age: i64, by_angle: Mat) -> list[Term]:
    """Give H for the velocity along some axes a while ago. A tilt has been adding to it since."""
    since = q24.product(axes, matrix.skew(fall(-age)))
    return [Term(VELOCITY, axes), Term(ANGLE, matrix.add(since, by_angle))]


def cruising(p: Kalman, m: Motion, drag: Vec) -> Observation:
    """v = R (cruise + ω × arm − τ drag). A multirotor feels its velocity, as its rotors' drag."""
    own = vector.add(p.value(CRUISE), q24.cross(m.rate, p.value(ARM)))
    own, back = vector.sub(own, q24.scale(drag, p.value(MEDIUM)[2])), matrix.negate(m.rotation)
    h = velocity_rows(q24.identity(), m.seconds // 2, matrix.zero())
    h.append(Term(MEDIUM, column(2, q24.apply(m.rotation, drag))))
    h += [Term(CRUISE, back), Term(ARM, q24.product(back, matrix.skew(m.rate)))]
    return Observation(vector.sub(q24.apply(m.rotation, own), m.velocity), h)


def not_turning(m: Motion) -> Observation:
    """R ω = 0"""
    by_angle = matrix.skew((0, 0, -m.level_rate[2]))
    h = [Term(BIAS, matrix.negate(m.rotation)), Term(ANGLE, by_angle)]
    return Observation(vector.times(m.level_rate, -1), h)


def not_moving(m: Motion) -> Observation:
    """v = 0"""
    x, y, _ = m.velocity
    h = velocity_rows(q24.identity(), m.seconds // 2, ((0, 0, 0), (0, 0, 0), (y, -x, 0)))
    return Observation(vector.times(m.velocity, -1), h)


def calibrated(p: Kalman, m: Motion) -> Observation:
    """R b = 0. If a gyro turns out to have no bias, this takes back the yaw that one has cost."""
    bias = q24.apply(m.rotation, p.value(BIAS))
    return Observation(vector.times(bias, -1), [Term(BIAS, m.rotation)])


class Constraints:
    """A window's four observations. Their nominal noises grow with how far off they have been."""

    def __init__(self, p: Kalman, m: Motion, drag: Vec) -> None:
        self.drag = drag
        self.cruising = cruising(p, m, drag)
        self.not_turning = not_turning(m)

    def measure(
        self, p: Kalman, m: Motion, powers: Vec, told: Vec, age: i64, noises: Noises
    ) -> None:
        """`powers` are the recent mean squares of the sway, the tilt rate and the yaw rate.

        `told` is a turn that is known to be under way, and so is not to be learned as bias.
        """
        sway, tilting, yawing = powers
        unbiased = calibrated(p, m)
        bias = q24.square(vector.flat(unbiased.residual)) + SQUARE // 10_000_000_000
        bias += p.variance_of(unbiased.h, 0) + p.variance_of(unbiased.h, 1)
        white = m.window.gyro.white() // m.window.gyro.count + SQUARE // 100_000_000
        x, y, z = vector.times(told, 100)
        speed = q24.square(vector.shifted(m.velocity, 3))  # a 64th of the square

        sway += SQUARE // 10
        level, up = noises.stddev(n.R_SWAY, sway), noises.stddev(n.R_HEAVE, sway)
        self.cruising.measure_split(p, level, up, n.R_SWAY)
        level = noises.stddev(n.R_TILT_RATE, white + tilting + q24.square((x, y, 0)), 30)
        up = noises.stddev(n.R_YAW_RATE, white + tilting + yawing + q24.square((0, 0, z)), 300)
        self.not_turning.measure_split(p, level, up, n.R_TILT_RATE)
        level = noises.stddev(n.R_SPEED, SQUARE // 64 + speed, 6400)
        up = noises.stddev(n.R_CLIMB, SQUARE * 10 // 64 + speed, 64)
        not_moving(m).measure_split(p, level, up, n.R_SPEED)
        level = noises.stddev(n.R_NO_BIAS, bias, 10_000)
        # This is one belief, not fresh evidence in each window, so its weight has a finite sum.
        seconds = age // UNIT
        up = noises.stddev(n.R_NO_BIAS_UP, bias, 1000 + seconds * seconds // 3)
        unbiased.measure_split(p, level, up, n.R_NO_BIAS)
