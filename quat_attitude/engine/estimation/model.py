"""The process model: the initial states, their propagation, and the nominal process noise.

docs/estimator.md has the equations. Errors are right-invariant: for a vector w of the level frame,
δw' = w × θ'. So yaw appears in no row of H, and F hardly depends on a speed that is not yet known.
"""

from typing import Final

from quat_attitude.core import matrix, q24, vector
from quat_attitude.core.formats import q30_to_q24
from quat_attitude.core.q24 import SQUARE, UNIT, micro
from quat_attitude.core.quaternion import Quat
from quat_attitude.core.scalar import GRAVITY, div, magnitude, sqrt
from quat_attitude.core.vector import Mat, Vec
from quat_attitude.core.word import i64
from quat_attitude.engine import noises as n
from quat_attitude.engine.checkpoint import (
    ACCEL_BIAS,
    ANGLE,
    ARM,
    BIAS,
    CRUISE,
    EAST,
    FIELD,
    MAP,
    MEDIUM,
    SCALE,
    STATES,
    VELOCITY,
)
from quat_attitude.engine.config import Config
from quat_attitude.engine.estimation.kalman import FIXED, Kalman, Term, along, states
from quat_attitude.engine.estimation.window import Window
from quat_attitude.engine.noises import Noises

FASTEST: Final[i64] = 250 * UNIT  # m/s, or m/s², on an axis


class Motion:
    """One window's mean motion, less the estimated sensor errors, in the level frame."""

    def __init__(self, kf: Kalman, window: Window, to_level: Quat) -> None:
        """`to_level` rotates the strapdown frame into the level frame."""
        self.window = window
        self.to_level = q24.rotation(to_level)
        self.seconds = seconds = q30_to_q24(window.seconds)
        self.accel_seconds = q30_to_q24(window.accel_seconds)
        mean = matrix.divided(matrix.shifted(window.rotation, 6), window.seconds)
        self.rotation = q24.product(self.to_level, mean)
        self.delta_angles = q24.product(self.to_level, matrix.shifted(window.delta_angles, 30))

        gyro = vector.sub(window.gyro.mean(), kf.value(BIAS))
        rate = vector.sub(gyro, q24.apply(matrix.diagonal(gyro), kf.value(SCALE)))
        self.rate = vector.saturate(rate, 16 * UNIT)  # in the sensor
        turn = q24.apply(self.delta_angles, vector.uniform(UNIT))
        self.level_rate = vector.saturate(q24.per(turn, seconds), 16 * UNIT)
        self.command = q24.apply(self.rotation, vector.divided(window.command, window.seconds))

        # Acceleration = specific force + offset, where the offset is gravity less the bias.
        bias = q24.apply(self.rotation, kf.value(ACCEL_BIAS))
        self.offset = vector.sub(gravity_delta_v(UNIT), bias)
        offset = q24.scale(self.offset, self.accel_seconds)
        self.velocity_change = vector.add(self._level(vector.shifted(window.delta_v, 26)), offset)
        self.acceleration = vector.saturate(q24.per(self.velocity_change, seconds), FASTEST)
        mean_change = self._level(vector.times(vector.divided(window.delta_p, window.seconds), 16))
        velocity = vector.add(kf.value(VELOCITY), vector.add(mean_change, vector.halved(offset)))
        self.velocity = vector.saturate(velocity, FASTEST)

    def times_dt(self, density: i64) -> i64:
        """Multiply a noise density, or any amount per second, by the window's length."""
        return q24.mul_wide(density, self.seconds)

    def still(self) -> bool:
        """Tell whether the corrected rate is zero, to within the gyro's noise plus 0.1 °/s."""
        noise = 20 * min(self.window.gyro.white() // self.window.gyro.count, SQUARE)
        return q24.square(self.level_rate) < noise + SQUARE // 250_000

    def _level(self, v: Vec) -> Vec:
        return q24.apply(self.to_level, vector.saturate(v, FASTEST))


def gravity_delta_v(seconds: i64) -> Vec:
    """Give the velocity that gravity adds in so long."""
    return 0, 0, -q24.mul(16 * GRAVITY, seconds)


def open_block(kf: Kalman, block: i64) -> None:
    """Open a block with its default prior, unless it is already open."""
    if not kf.is_open(block):
        kf.open(block, STATES[block].value, STATES[block].stddevs)


def start(config: Config) -> Kalman:
    kf = Kalman(len(STATES))
    for block in range(MEDIUM + 1):
        open_block(kf, block)
    if config.gyro_bias_stddev > 0:
        kf.open(BIAS, vector.zero(), vector.uniform(config.gyro_bias_stddev))
    kf.open(SCALE, vector.zero(), vector.uniform(config.gyro_scale_stddev))
    kf.open(ACCEL_BIAS, vector.zero(), vector.uniform(config.accel_bias_stddev))
    return kf


def attitude_directions(kf: Kalman, velocity: Vec) -> list[Term]:
    """Give how an attitude error about each axis of the level frame moves the error states."""
    directions = [Term(ANGLE, q24.identity()), Term(VELOCITY, _cross_rows(velocity))]
    if kf.is_open(EAST):
        directions += [Term(EAST, _yawed(kf.value(EAST))), Term(MEDIUM, _yawed(kf.value(MEDIUM)))]
    if kf.is_open(MAP):
        directions.append(Term(MAP, matrix.single(2, 0, -UNIT)))
    if kf.is_open(FIELD):
        directions.append(Term(FIELD, _cross_rows(kf.value(FIELD))))
    return directions


def predict(kf: Kalman, m: Motion) -> list[Term]:
    """Propagate velocity and P over a window. Give the `attitude_directions` that it used.

    θ' = −R (δb + diag(ω) δs)        δv' = g × θ − R δa + v × θ'
    """
    velocity = kf.blocks[VELOCITY]
    velocity.value = vector.saturate(vector.add(velocity.value, m.velocity_change), FASTEST)
    kf.propagate(VELOCITY, ACCEL_BIAS, q24.scaled(m.rotation, -m.accel_seconds))
    kf.propagate(VELOCITY, ANGLE, matrix.skew(gravity_delta_v(m.accel_seconds)))
    # Tilt from gyro bias acts for half the window, on average. The limits prevent overflow.
    lever = vector.add(m.velocity, gravity_delta_v(m.accel_seconds // 2))
    directions = attitude_directions(kf, vector.saturate(lever, q24.quotient(50 * UNIT, m.seconds)))
    by_bias = q24.scaled(m.rotation, -m.seconds)
    # At rest the rate is only noise, which in F would make scale seem observable.
    by_scale = (
        matrix.zero() if m.still() else matrix.negate(matrix.saturate(m.delta_angles, 2 * UNIT))
    )
    for direction in directions:
        g = matrix.transpose(direction.jacobian)
        kf.propagate(direction.block, BIAS, q24.product(g, by_bias))
        kf.propagate(direction.block, SCALE, matrix.saturate(q24.product(g, by_scale), 127 * UNIT))
    return directions


def add_noise(
    kf: Kalman,
    config: Config,
    m: Motion,
    directions: list[Term],
    unmodelled_accel: Vec,
    noises: Noises,
) -> None:
    """Add Q for the states that need no aid."""
    window, step = m.window, div(m.seconds, m.window.gyro.count)
    # The setting is conservative, so the nominal σ is a sixth of it.
    turn = _square(config.gyro_noise) // 36 + q24.mul_wide(window.gyro.white(), step) // 10
    turn += (q24.square(window.gyro.mean()) + window.gyro.variance()) // 500_000
    add_split(kf, noises, directions, n.Q_TILT, m.times_dt(turn))
    speed = _square(config.accel_noise) + q24.mul_wide(window.accel.white(), step)
    add_split(kf, noises, states(VELOCITY), n.Q_VELOCITY, m.times_dt(speed))
    drift = _square(config.gyro_bias_drift) * 3 // 10
    add_split(kf, noises, [Term(BIAS, m.rotation)], n.Q_BIAS, m.times_dt(drift))
    add_equal(kf, noises, ACCEL_BIAS, 3, n.Q_ACCEL_BIAS, m.times_dt(SQUARE // 1_000_000))
    add_equal(kf, noises, ARM, 3, n.Q_ARM, m.times_dt(SQUARE // 100_000))
    kf.add_noise(states(MEDIUM), 2, noises.stddev(n.Q_DRAG, m.times_dt(SQUARE // 1000)), n.Q_DRAG)

    # The cruise velocity has noise on all axes, along the unmodelled acceleration and forwards.
    power, forward = q24.square(unmodelled_accel), q24.direction(kf.value(CRUISE), UNIT // 5)
    add_equal(kf, noises, CRUISE, 3, n.Q_CRUISE, m.times_dt(SQUARE // 3333 + power // 10))
    stddev = noises.stddev(n.Q_CRUISE_ACCEL, m.times_dt(SQUARE // 2))
    kf.add_noise(along(CRUISE, unmodelled_accel), 0, stddev, n.Q_CRUISE_ACCEL)
    stddev = noises.stddev(n.Q_SPEED, m.times_dt(SQUARE // 1000 + power))
    kf.add_noise(along(CRUISE, forward), 0, stddev, n.Q_SPEED)

    # A missing or clipped accelerometer adds velocity noise, which the model cannot scale.
    missed = sqrt(9 * UNIT * (m.seconds - m.accel_seconds))
    add_fixed(kf, VELOCITY, 3, missed + q24.mul(30 * UNIT, q30_to_q24(window.clipped_seconds)))


def add_bias_trend(kf: Kalman, m: Motion, corrections: Vec, noises: Noises) -> None:
    """Add bias noise along its recent corrections: if they persist, the bias may be drifting."""
    stddev = noises.stddev(n.Q_BIAS_TREND, m.times_dt(SQUARE // 10_000))
    kf.add_noise(along(BIAS, corrections), 0, stddev, n.Q_BIAS_TREND)


def add_bias_prior(kf: Kalman, m: Motion, noises: Noises) -> None:
    """Set the gyro bias's prior, if the user has not. With no accelerometer it is fixed."""
    directions = [Term(BIAS, m.rotation)]
    up = SQUARE // 10_000_000 + _square(min(magnitude(m.level_rate[2]), UNIT)) // 60_000
    for axis in range(3):
        noise: i64 = n.Q_BIAS_PRIOR + axis // 2
        stddev = noises.stddev(noise, SQUARE // 10_000 if axis < 2 else up)
        stddev = min(stddev, STATES[BIAS].largest_stddevs[0])  # `bound` would skew the axes
        kf.add_noise(directions, axis, stddev if m.accel_seconds > 0 else micro(30_000), noise)


def add_split(kf: Kalman, noises: Noises, directions: list[Term], noise: i64, nominal: i64) -> None:
    """Add noise along three rows: `noise` scales the first two, and `noise` + 1 the vertical."""
    level = noises.stddev(noise, nominal)
    kf.add_noise(directions, 0, level, noise)
    kf.add_noise(directions, 1, level, noise)
    kf.add_noise(directions, 2, noises.stddev(noise + 1, nominal), noise + 1)


def add_equal(kf: Kalman, noises: Noises, block: i64, axes: i64, noise: i64, nominal: i64) -> None:
    """Add the same noise to the first `axes` states of a block."""
    add_along(kf, noises, states(block), axes, noise, nominal)


def add_along(
    kf: Kalman, noises: Noises, directions: list[Term], axes: i64, noise: i64, nominal: i64
) -> None:
    """Add the same noise along the first `axes` rows."""
    stddev = noises.stddev(noise, nominal)
    for axis in range(axes):
        kf.add_noise(directions, axis, stddev, noise)


def velocity_directions(m: Motion, rows: Mat) -> list[Term]:
    """Give noise directions that move velocity along `rows`, and the cruise velocity with it."""
    rows = matrix.saturate(rows, 127 * UNIT)
    return [Term(VELOCITY, rows), Term(CRUISE, q24.product(rows, m.rotation))]


def add_fixed(kf: Kalman, block: i64, axes: i64, stddev: i64) -> None:
    """Add noise that the model does not scale, to the first `axes` states of a block."""
    if stddev > 0 and kf.is_open(block):
        for axis in range(axes):
            kf.add_noise(states(block), axis, stddev, FIXED)


def add_unmeasured_turn(kf: Kalman, tilt: i64, yaw: i64, speed: i64) -> None:
    """Add process noise for a rotation and a change of speed that the IMU missed, given their σ.

    Yaw beyond 0.25 rad is too large to linearise, so the excess is added without correlations.
    """
    directions, linear = attitude_directions(kf, kf.value(VELOCITY)), min(yaw, UNIT // 4)
    for axis in range(3):
        kf.add_noise(directions, axis, tilt if axis < 2 else linear, FIXED)
    yaw = sqrt(yaw * yaw - linear * linear)
    kf.add_noise([term for term in directions if term.block in (ANGLE, MAP)], 2, yaw, FIXED)
    for block in (VELOCITY, EAST, FIELD):
        add_fixed(kf, block, 2, q24.mul(yaw, vector.norm(vector.flat(kf.value(block)))))
    add_fixed(kf, VELOCITY, 3, speed)
    add_fixed(kf, CRUISE, 3, speed)
    bound(kf)


def bound(kf: Kalman) -> None:
    for block in range(kf.size):
        if kf.is_open(block):
            kf.bound(block, STATES[block].largest_stddevs)


def _cross_rows(w: Vec) -> Mat:
    """Give the rows w × x, w × y and w × z."""
    return matrix.transpose(matrix.skew(w))


def _yawed(w: Vec) -> Mat:
    """Give only the row w × z, for a vector that stays horizontal."""
    return (0, 0, 0), (0, 0, 0), (w[1], -w[0], 0)


def _square(value: i64) -> i64:
    return value * value
