"""Pseudo-measurements: steady body velocity (cruise), zero rate, zero velocity and zero gyro bias.

All four are fused in every window. There is no standstill detector: at rest, the noise model gives
the zero-rate and zero-velocity updates small variances.
"""

from quat_attitude.core import matrix, q24, vector
from quat_attitude.core.q24 import SQUARE, UNIT
from quat_attitude.core.vector import Mat, Vec
from quat_attitude.core.word import i64
from quat_attitude.engine import noises as n
from quat_attitude.engine.checkpoint import ANGLE, ARM, BIAS, CRUISE, MEDIUM, VELOCITY
from quat_attitude.engine.estimation.kalman import Kalman, Term, column
from quat_attitude.engine.estimation.model import Motion, gravity_delta_v
from quat_attitude.engine.noises import Noises


class Observation:
    """Up to three scalar measurements: residual = H δx + noise."""

    def __init__(self, residual: Vec, h: list[Term], used: Vec = (1, 1, 1)) -> None:
        self.residual = vector.masked(residual, used)
        self.h = h
        self.used = used  # 1 for each row that is measured, and 0 for the others

    def fuse(self, kf: Kalman, axis: i64, stddev: i64, noise: i64) -> None:
        if vector.component(self.used, axis) != 0:
            kf.fuse(self.h, axis, vector.component(self.residual, axis), stddev, noise)

    def fuse_split(self, kf: Kalman, level: i64, vertical: i64, noise: i64) -> None:
        """Fuse x and y with σ `level`, and z with σ `vertical`, whose noise is `noise` + 1."""
        self.fuse(kf, 0, level, noise)
        self.fuse(kf, 1, level, noise)
        self.fuse(kf, 2, vertical, noise + 1)


def level_rows() -> Mat:
    return (UNIT, 0, 0), (0, UNIT, 0), (0, 0, 0)


def velocity_jacobian(axes: Mat, age: i64, by_angle: Mat) -> list[Term]:
    """Give H for the velocity along `axes`, `age` seconds ago. `by_angle` is added to ∂/∂θ."""
    by_tilt = q24.product(axes, matrix.skew(gravity_delta_v(-age)))
    return [Term(VELOCITY, axes), Term(ANGLE, matrix.add(by_tilt, by_angle))]


def cruising(kf: Kalman, m: Motion, drag: Vec) -> Observation:
    """v = R (cruise + ω × arm − τ drag). A multirotor's drag is proportional to its airspeed."""
    body = vector.add(kf.value(CRUISE), q24.cross(m.rate, kf.value(ARM)))
    body = vector.sub(body, q24.scale(drag, kf.value(MEDIUM)[2]))
    minus_r = matrix.negate(m.rotation)
    h = velocity_jacobian(q24.identity(), m.seconds // 2, matrix.zero())
    h.append(Term(MEDIUM, column(2, q24.apply(m.rotation, drag))))
    h += [Term(CRUISE, minus_r), Term(ARM, q24.product(minus_r, matrix.skew(m.rate)))]
    return Observation(vector.sub(q24.apply(m.rotation, body), m.velocity), h)


def zero_rate(m: Motion) -> Observation:
    """R ω = 0: the zero angular rate update (ZARU)."""
    by_angle = matrix.skew((0, 0, -m.level_rate[2]))
    h = [Term(BIAS, matrix.negate(m.rotation)), Term(ANGLE, by_angle)]
    return Observation(vector.times(m.level_rate, -1), h)


def zero_velocity(m: Motion) -> Observation:
    """v = 0: the zero velocity update (ZUPT)."""
    x, y, _ = m.velocity
    h = velocity_jacobian(q24.identity(), m.seconds // 2, ((0, 0, 0), (0, 0, 0), (y, -x, 0)))
    return Observation(vector.times(m.velocity, -1), h)


def zero_bias(kf: Kalman, m: Motion) -> Observation:
    """R b = 0. Through the covariance, this also undoes yaw drift from a wrong bias estimate."""
    bias = q24.apply(m.rotation, kf.value(BIAS))
    return Observation(vector.times(bias, -1), [Term(BIAS, m.rotation)])


class Constraints:
    """One window's four constraints. Their nominal variances grow with their recent residuals."""

    def __init__(self, kf: Kalman, m: Motion, drag: Vec) -> None:
        self.drag = drag
        self.cruising = cruising(kf, m, drag)
        self.zero_rate = zero_rate(m)

    def fuse(
        self, kf: Kalman, m: Motion, mean_squares: Vec, known_turn: Vec, age: i64, noises: Noises
    ) -> None:
        """`mean_squares` are recent mean squares: of the cruise residual, tilt rate and yaw rate.

        `known_turn` is a rate that the command or odometry reports, so it is not taken for bias.
        """
        cruise, tilting, yawing = mean_squares
        unbiased = zero_bias(kf, m)
        bias = q24.square(vector.flat(unbiased.residual)) + SQUARE // 10_000_000_000
        bias += kf.variance_of(unbiased.h, 0) + kf.variance_of(unbiased.h, 1)
        white = m.window.gyro.white() // m.window.gyro.count + SQUARE // 100_000_000
        x, y, z = vector.times(known_turn, 100)
        speed = q24.square(vector.shifted(m.velocity, 3))  # a 64th of the square

        cruise += SQUARE // 10
        level, up = noises.stddev(n.R_CRUISE, cruise), noises.stddev(n.R_CRUISE_UP, cruise)
        self.cruising.fuse_split(kf, level, up, n.R_CRUISE)
        level = noises.stddev(n.R_TILT_RATE, white + tilting + q24.square((x, y, 0)), 30)
        up = noises.stddev(n.R_YAW_RATE, white + tilting + yawing + q24.square((0, 0, z)), 300)
        self.zero_rate.fuse_split(kf, level, up, n.R_TILT_RATE)
        level = noises.stddev(n.R_ZUPT, SQUARE // 64 + speed, 6400)
        up = noises.stddev(n.R_ZUPT_UP, SQUARE * 10 // 64 + speed, 64)
        zero_velocity(m).fuse_split(kf, level, up, n.R_ZUPT)
        level = noises.stddev(n.R_NO_BIAS, bias, 10_000)
        # A prior, not new evidence: R grows as age², so that the total information is finite.
        seconds = age // UNIT
        up = noises.stddev(n.R_NO_BIAS_UP, bias, 1000 + seconds * seconds // 3)
        unbiased.fuse_split(kf, level, up, n.R_NO_BIAS)
