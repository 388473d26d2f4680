"""The filter's own states, and how their errors grow. docs/estimator.md has the equations.

Errors of attitude and velocity are right-invariant, so that F and H hardly depend on a speed that
is not yet known.
"""

from typing import Final

from quat_attitude.core import matrix, vector
from quat_attitude.core.formats import (
    mat_q30_to_q20,
    mat_q60_to_q30,
    q30_to_q20,
    q48_to_q60,
    q60_to_q48,
    vec_q30_to_q24,
)
from quat_attitude.core.scalar import GRAVITY, ONE, div, mul, mul_wide
from quat_attitude.core.vector import Mat, Vec
from quat_attitude.core.word import i64
from quat_attitude.engine.config import Config
from quat_attitude.engine.estimation.kalman import Confinement, Kalman, Term
from quat_attitude.engine.estimation.motion import SPEED_LIMIT, SPEED_ONE
from quat_attitude.engine.estimation.window import Window

# Where each block of states starts. Speeds are Q20, and the rest SI with 30 fraction bits. Yaw has
# 24, since its σ must be free to grow past a turn while bias about the vertical is unknown.
ANGLE: Final = 0  # about the level frame's axes
YAW: Final = 2
BIAS: Final = 3
SCALE: Final = 6
ACCEL_BIAS: Final = 9
VELOCITY: Final = 12
CRUISE: Final = 15
STATES: Final = 18  # an aid adds its own once it is heard

# F is I plus these blocks, applied in turn: into the first state from the second.
COUPLINGS: Final = [
    (VELOCITY, ANGLE),
    (VELOCITY, ACCEL_BIAS),
    (VELOCITY, BIAS),
    (ANGLE, BIAS),
    (ANGLE, SCALE),
]

UNKNOWN_VARIANCE: Final[i64] = 3 << 60  # about π²/3, that of an angle of which nothing is known

# Standard deviations where nothing is known yet.
UNKNOWN_SCALE: Final[i64] = ONE // 200
UNKNOWN_ACCEL_BIAS: Final[i64] = ONE * 75 // 1000
UNKNOWN_SWAY: Final[i64] = 12 * SPEED_ONE
UNKNOWN_CRUISE: Final[i64] = 30 * SPEED_ONE

_MOST_BIAS_STDDEV: Final[i64] = ONE // 4

# Random walks, for each root second.
_TURN_ERROR: Final[i64] = ONE * 13 // 10_000  # of angle, for each rad/s: misalignment and timing
_YAW_TURN_ERROR: Final[i64] = ONE // 200  # more of it for yaw, where gravity takes none away
_SCALE_DRIFT: Final[i64] = ONE // 100_000
_ACCEL_BIAS_DRIFT: Final[i64] = ONE // 1000
_ACCEL_PER_GYRO: Final = 10  # of their biases' variances, in SI: one temperature moves both
_RESTING_ERROR: Final[i64] = SPEED_ONE // 50  # of velocity
_GAIN_ERROR: Final[i64] = ONE // 100  # likewise, for each m/s²
_UNFELT_DRIFT: Final[i64] = 3 * SPEED_ONE  # of velocity, without an accelerometer
_CLIPPED_ERROR: Final[i64] = 3 * GRAVITY  # what a clipped sample may lack, always the same way


def start(config: Config, bias_stddev: i64, more_states: i64) -> Kalman:
    """Give the filter with what is known of the sensors before the first sample."""
    p = Kalman(STATES + more_states)
    p.use(STATES)
    p.reopen_block(BIAS, vector.uniform(bias_stddev))
    p.reopen_block(SCALE, vector.uniform(config.gyro_scale_stddev))
    p.reopen_block(ACCEL_BIAS, vector.uniform(config.accel_bias_stddev))
    return p


def propagate(p: Kalman, window: Window, velocity: Vec) -> None:
    for (target, source), weights in zip(COUPLINGS, transition(window, velocity), strict=True):
        p.couple(target, source, weights)


def transition(window: Window, velocity: Vec) -> list[Mat]:
    """Give F as a block for each of the COUPLINGS, given the window's mean velocity.

    θ' = −R (δb + diag(ω) δs)        δv' = g × θ − R δa + v × θ'
    """
    fall: Vec = (0, 0, -mul(GRAVITY, window.accel_seconds))
    turned = matrix.negate(window.rotation_integral())
    # The tilt that a bias adds acts for half the window.
    lever = matrix.skew(vector.add(velocity, vector.halved(fall)))
    return [
        matrix.skew(fall),
        mat_q30_to_q20(turned),
        matrix.product_wide(lever, turned),
        _into_angles(turned),
        _into_angles(matrix.negate(window.swept_integral())),
    ]


def add_noise(p: Kalman, config: Config, window: Window, velocity: Vec, cruise_noise: i64) -> None:
    """Add Q but for the biases, given the window's mean velocity and the cruise's density."""
    angle = window.over(config.gyro_noise * config.gyro_noise)
    angle += window.turn_variance(_TURN_ERROR)
    # A second difference has six times the variance of white noise, on three axes.
    angle += div(q48_to_q60(window.aliasing), 18)
    # As in F, what turns the attitude turns the velocity.
    lever = matrix.skew(velocity)
    across = matrix.product_wide(lever, matrix.diagonal(vector.uniform(angle)))
    p.add_block(ANGLE, VELOCITY, _into_angles(matrix.transpose(across)))
    p.add_block(VELOCITY, VELOCITY, matrix.product_wide(lever, matrix.transpose(across)))
    yaw = angle + window.turn_variance(_YAW_TURN_ERROR)
    p.widen_block(ANGLE, (angle, angle, q60_to_q48(yaw)), ONE)

    # White noise makes velocity wander. A difference has twice its variance, on three axes.
    accel_noise = q30_to_q20(config.accel_noise)
    speed = window.over(accel_noise * accel_noise) + div(window.vibration, 6)
    speed += mul_wide(_UNFELT_DRIFT * _UNFELT_DRIFT, window.seconds - window.accel_seconds)
    clipped = mul(_CLIPPED_ERROR, min(window.clipped_seconds, ONE))
    p.widen_block(VELOCITY, vector.uniform(speed + clipped * clipped), SPEED_LIMIT)
    p.widen_block(CRUISE, vector.uniform(window.over(cruise_noise)), SPEED_LIMIT)

    scale = window.over(_SCALE_DRIFT * _SCALE_DRIFT)
    p.widen_block(SCALE, vector.uniform(scale), 2 * UNKNOWN_SCALE)


def add_accel_errors(p: Kalman, window: Window, acceleration: Vec) -> None:
    """Add what the accelerometer's gains and axes get wrong. Without an aid, sway hides it."""
    error = _RESTING_ERROR + mul(min(vector.norm(acceleration), 4 * GRAVITY), _GAIN_ERROR)
    p.widen_block(VELOCITY, vector.uniform(window.over(error * error)), SPEED_LIMIT)


def add_bias_drift(
    p: Kalman, config: Config, window: Window, excess: i64, turn_axis: Vec, unobserved: Vec
) -> None:
    """Let both sensors' biases wander, with the `excess` that the gyro's has shown.

    A turn that reads steadily shows that the bias about its axis is steady too. About an
    `unobserved` axis, the excess would free the past bias from the prior, and so move yaw.
    """
    accel_bias = window.over(_ACCEL_BIAS_DRIFT * _ACCEL_BIAS_DRIFT + _ACCEL_PER_GYRO * excess)
    p.widen_block(ACCEL_BIAS, vector.uniform(accel_bias), 2 * UNKNOWN_ACCEL_BIAS)
    variance = window.over(config.gyro_bias_drift * config.gyro_bias_drift + excess)
    if vector.is_zero(turn_axis):
        widen_bias(p, variance)
        add_bias_along(p, unobserved, -window.over(excess))
    else:
        add_bias_along(p, turn_axis, -variance)
        widen_bias(p, variance)


def add_bias_along(p: Kalman, direction: Vec, variance: i64) -> None:
    along = mat_q60_to_q30(matrix.outer(direction, direction))
    p.add_block(BIAS, BIAS, matrix.product_wide(along, matrix.diagonal(vector.uniform(variance))))


def widen_bias(p: Kalman, variance: i64) -> None:
    p.widen_block(BIAS, vector.uniform(variance), _MOST_BIAS_STDDEV)


def heading_only(up: Vec) -> Confinement:
    """Confine a correction to yaw, the gyro's errors about `up` in the sensor, and the aids."""
    return Confinement(STATES, [Term(ANGLE, (0, 0, ONE)), Term(BIAS, up), Term(SCALE, up)])


def allowing_for_drift(yaw_variance: i64) -> i64:
    """A gyro that warms up drifts one way, which a random walk understates."""
    return min(5 * (yaw_variance // 2), UNKNOWN_VARIANCE)


def _into_angles(m: Mat) -> Mat:
    """Give rows for the three angles, of which yaw has fewer fraction bits."""
    return m[0], m[1], vec_q30_to_q24(m[2])
