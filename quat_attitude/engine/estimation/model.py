"""The filter's states, how they move, and their nominal process noise.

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
    """A window as the filter takes it, in the level frame. Vectors are means over it."""

    def __init__(self, p: Kalman, window: Window, frame: Quat) -> None:
        """`frame` turns the gyro's own attitude into the level frame."""
        self.window = window
        self.frame = to_level = q24.rotation(frame)
        self.seconds = seconds = q30_to_q24(window.seconds)
        self.accel_seconds = q30_to_q24(window.accel_seconds)
        mean = matrix.divided(matrix.shifted(window.rotation, 6), window.seconds)
        self.rotation = q24.product(to_level, mean)
        self.swept = q24.product(to_level, matrix.shifted(window.swept, 30))

        gyro = vector.sub(window.gyro.mean(), p.value(BIAS))
        rate = vector.sub(gyro, q24.apply(matrix.diagonal(gyro), p.value(SCALE)))
        self.rate = vector.saturate(rate, 16 * UNIT)  # in the sensor
        turn = q24.apply(self.swept, vector.uniform(UNIT))
        self.level_rate = vector.saturate(q24.per(turn, seconds), 16 * UNIT)
        self.command = q24.apply(self.rotation, vector.divided(window.command, window.seconds))

        # What the specific force lacks of the acceleration.
        self.pull = vector.sub(fall(UNIT), q24.apply(self.rotation, p.value(ACCEL_BIAS)))
        pull = q24.scale(self.pull, self.accel_seconds)
        self.gain = vector.add(self._level(vector.shifted(window.force, 26)), pull)  # of velocity
        self.acceleration = vector.saturate(q24.per(self.gain, seconds), FASTEST)
        travel = self._level(vector.times(vector.divided(window.travel, window.seconds), 16))
        velocity = vector.add(p.value(VELOCITY), vector.add(travel, vector.halved(pull)))
        self.velocity = vector.saturate(velocity, FASTEST)

    def over(self, density: i64) -> i64:
        """Multiply a variance per second by the window's length."""
        return q24.mul_wide(density, self.seconds)

    def still(self) -> bool:
        """Tell whether the corrected rate is within the gyro's noise, and 0.1 °/s, of zero."""
        noise = 20 * min(self.window.gyro.white() // self.window.gyro.count, SQUARE)
        return q24.square(self.level_rate) < noise + SQUARE // 250_000

    def _level(self, v: Vec) -> Vec:
        return q24.apply(self.frame, vector.saturate(v, FASTEST))


def fall(seconds: i64) -> Vec:
    """Give the velocity that gravity adds in so long."""
    return 0, 0, -q24.mul(16 * GRAVITY, seconds)


def open_block(p: Kalman, block: i64) -> None:
    """Start a block from what is known of any robot, unless it has been started."""
    if not p.is_open(block):
        p.open(block, STATES[block].value, STATES[block].stddevs)


def start(config: Config) -> Kalman:
    p = Kalman(len(STATES))
    for block in range(MEDIUM + 1):
        open_block(p, block)
    if config.gyro_bias_stddev > 0:
        p.open(BIAS, vector.zero(), vector.uniform(config.gyro_bias_stddev))
    p.open(SCALE, vector.zero(), vector.uniform(config.gyro_scale_stddev))
    p.open(ACCEL_BIAS, vector.zero(), vector.uniform(config.accel_bias_stddev))
    return p


def turned(p: Kalman, velocity: Vec) -> list[Term]:
    """Give how an error of turn about each level axis moves the states."""
    ways = [Term(ANGLE, q24.identity()), Term(VELOCITY, _swung(velocity))]
    if p.is_open(EAST):
        ways += [Term(EAST, _yawed(p.value(EAST))), Term(MEDIUM, _yawed(p.value(MEDIUM)))]
    if p.is_open(MAP):
        ways.append(Term(MAP, matrix.single(2, 0, -UNIT)))
    if p.is_open(FIELD):
        ways.append(Term(FIELD, _swung(p.value(FIELD))))
    return ways


def predict(p: Kalman, m: Motion) -> list[Term]:
    """Carry velocity and P over a window. Give `turned` for it.

    θ' = −R (δb + diag(ω) δs)        δv' = g × θ − R δa + v × θ'
    """
    velocity = p.blocks[VELOCITY]
    velocity.value = vector.saturate(vector.add(velocity.value, m.gain), FASTEST)
    p.couple(VELOCITY, ACCEL_BIAS, q24.scaled(m.rotation, -m.accel_seconds))
    p.couple(VELOCITY, ANGLE, matrix.skew(fall(m.accel_seconds)))
    # The tilt that a bias adds acts for half the window. The limits keep P within a word.
    lever = vector.add(m.velocity, fall(m.accel_seconds // 2))
    ways = turned(p, vector.saturate(lever, q24.quotient(50 * UNIT, m.seconds)))
    by_bias = q24.scaled(m.rotation, -m.seconds)
    # At a standstill the rate is only noise, which in F would pass for an error of scale.
    by_scale = matrix.zero() if m.still() else matrix.negate(matrix.saturate(m.swept, 2 * UNIT))
    for way in ways:
        into = matrix.transpose(way.slopes)
        p.couple(way.block, BIAS, q24.product(into, by_bias))
        p.couple(way.block, SCALE, matrix.saturate(q24.product(into, by_scale), 127 * UNIT))
    return ways


def add_noise(
    p: Kalman, config: Config, m: Motion, ways: list[Term], surge: Vec, noises: Noises
) -> None:
    """Add Q for the IMU's own states. `surge` is the acceleration that cruising leaves."""
    window, step = m.window, div(m.seconds, m.window.gyro.count)
    # The setting has a margin, which the noise model does without.
    turn = _square(config.gyro_noise) // 36 + q24.mul_wide(window.gyro.white(), step) // 10
    turn += (q24.square(window.gyro.mean()) + window.gyro.scatter()) // 500_000
    add_split(p, noises, ways, n.Q_TILT, m.over(turn))
    speed = _square(config.accel_noise) + q24.mul_wide(window.accel.white(), step)
    add_split(p, noises, states(VELOCITY), n.Q_VELOCITY, m.over(speed))
    drift = _square(config.gyro_bias_drift) * 3 // 10
    add_split(p, noises, [Term(BIAS, m.rotation)], n.Q_BIAS, m.over(drift))
    add_even(p, noises, ACCEL_BIAS, 3, n.Q_ACCEL_BIAS, m.over(SQUARE // 1_000_000))
    add_even(p, noises, ARM, 3, n.Q_ARM, m.over(SQUARE // 100_000))
    p.add_noise(states(MEDIUM), 2, noises.stddev(n.Q_DRAG, m.over(SQUARE // 1000)), n.Q_DRAG)

    # The cruise velocity changes on any axis, along the surge, and along itself.
    power, forward = q24.square(surge), q24.direction(p.value(CRUISE), UNIT // 5)
    add_even(p, noises, CRUISE, 3, n.Q_CRUISE, m.over(SQUARE // 3333 + power // 10))
    stddev = noises.stddev(n.Q_SURGE, m.over(SQUARE // 2))
    p.add_noise(along(CRUISE, surge), 0, stddev, n.Q_SURGE)
    stddev = noises.stddev(n.Q_SPEED, m.over(SQUARE // 1000 + power))
    p.add_noise(along(CRUISE, forward), 0, stddev, n.Q_SPEED)

    # An accelerometer that is absent or clips misses some velocity, whatever the model says.
    missed = sqrt(9 * UNIT * (m.seconds - m.accel_seconds))
    add_fixed(p, VELOCITY, 3, missed + q24.mul(30 * UNIT, q30_to_q24(window.clipped_seconds)))


def add_bias_trend(p: Kalman, m: Motion, corrections: Vec, noises: Noises) -> None:
    """Corrections that last may be those of a bias that drifts."""
    stddev = noises.stddev(n.Q_BIAS_TREND, m.over(SQUARE // 10_000))
    p.add_noise(along(BIAS, corrections), 0, stddev, n.Q_BIAS_TREND)


def add_first_bias(p: Kalman, m: Motion, noises: Noises) -> None:
    """Set the prior on the gyro's bias, where the user has not. Blind, it must be wide."""
    ways = [Term(BIAS, m.rotation)]
    up = SQUARE // 10_000_000 + _square(min(magnitude(m.level_rate[2]), UNIT)) // 60_000
    for axis in range(3):
        noise: i64 = n.Q_FIRST_BIAS + axis // 2
        stddev = noises.stddev(noise, SQUARE // 10_000 if axis < 2 else up)
        stddev = min(stddev, STATES[BIAS].largest_stddevs[0])  # `bound` would skew the axes
        p.add_noise(ways, axis, stddev if m.accel_seconds > 0 else micro(30_000), noise)


def add_split(p: Kalman, noises: Noises, ways: list[Term], noise: i64, nominal: i64) -> None:
    """Add noise along three rows. The model's next output is for the last, the vertical."""
    level = noises.stddev(noise, nominal)
    p.add_noise(ways, 0, level, noise)
    p.add_noise(ways, 1, level, noise)
    p.add_noise(ways, 2, noises.stddev(noise + 1, nominal), noise + 1)


def add_even(p: Kalman, noises: Noises, block: i64, axes: i64, noise: i64, nominal: i64) -> None:
    """Add the same noise to a block's first states."""
    add_along(p, noises, states(block), axes, noise, nominal)


def add_along(
    p: Kalman, noises: Noises, ways: list[Term], axes: i64, noise: i64, nominal: i64
) -> None:
    """Add the same noise along the first rows."""
    stddev = noises.stddev(noise, nominal)
    for axis in range(axes):
        p.add_noise(ways, axis, stddev, noise)


def velocity_ways(m: Motion, rows: Mat) -> list[Term]:
    """Give changes of velocity in the level frame, which the cruise velocity shares."""
    rows = matrix.saturate(rows, 127 * UNIT)
    return [Term(VELOCITY, rows), Term(CRUISE, q24.product(rows, m.rotation))]


def add_fixed(p: Kalman, block: i64, axes: i64, stddev: i64) -> None:
    """Add noise that the model has no say in, to a block's first states."""
    if stddev > 0 and p.is_open(block):
        for axis in range(axes):
            p.add_noise(states(block), axis, stddev, FIXED)


def miss_turn(p: Kalman, tilt: i64, yaw: i64, speed: i64) -> None:
    """Allow for a turn and a change of speed that the IMU did not measure, given their σ.

    Beyond a quarter of a radian a vector's turn is not linear, so it may then move either way.
    """
    ways, linear = turned(p, p.value(VELOCITY)), min(yaw, UNIT // 4)
    for axis in range(3):
        p.add_noise(ways, axis, tilt if axis < 2 else linear, FIXED)
    yaw = sqrt(yaw * yaw - linear * linear)
    p.add_noise([way for way in ways if way.block in (ANGLE, MAP)], 2, yaw, FIXED)
    for block in (VELOCITY, EAST, FIELD):
        add_fixed(p, block, 2, q24.mul(yaw, vector.norm(vector.flat(p.value(block)))))
    add_fixed(p, VELOCITY, 3, speed)
    add_fixed(p, CRUISE, 3, speed)
    bound(p)


def bound(p: Kalman) -> None:
    for block in range(p.size):
        if p.is_open(block):
            p.bound(block, STATES[block].largest_stddevs)


def _swung(w: Vec) -> Mat:
    """Give the rows w × x, w × y and w × z."""
    return matrix.transpose(matrix.skew(w))


def _yawed(w: Vec) -> Mat:
    """Give the last of those rows alone, for a vector that stays level."""
    return (0, 0, 0), (0, 0, 0), (w[1], -w[0], 0)


def _square(value: i64) -> i64:
    return value * value
