"""The one filter: it runs the model, and keeps the estimates and the doubt about them."""

from typing import Final

from quat_attitude.core import matrix, quaternion, vector
from quat_attitude.core.formats import (
    q24_to_q30,
    q30_to_q24,
    q48_to_q60,
    q60_to_q48,
    vec_q30_to_q24,
)
from quat_attitude.core.quaternion import Quat
from quat_attitude.core.scalar import (
    GRAVITY,
    ONE,
    SECOND,
    div,
    magnitude,
    mul,
    mul_wide,
    ratio,
    sqrt,
)
from quat_attitude.core.trig import from_radians, wrap
from quat_attitude.core.vector import Mat, Vec
from quat_attitude.core.word import i64
from quat_attitude.engine.checkpoint import Checkpoint
from quat_attitude.engine.config import Config
from quat_attitude.engine.estimation import model
from quat_attitude.engine.estimation.bias_prior import UNKNOWN_BIAS, BiasPrior
from quat_attitude.engine.estimation.drift import Drift
from quat_attitude.engine.estimation.kalman import Kalman, Tally
from quat_attitude.engine.estimation.model import (
    ACCEL_BIAS,
    ANGLE,
    BIAS,
    CRUISE,
    SCALE,
    UNKNOWN_VARIANCE,
    VELOCITY,
    YAW,
)
from quat_attitude.engine.estimation.motion import SPEED_LIMIT, SPEED_ONE, Motion
from quat_attitude.engine.estimation.standstill import Standstill
from quat_attitude.engine.estimation.steadiness import Steadiness
from quat_attitude.engine.estimation.tilt_rate import TiltRate
from quat_attitude.engine.estimation.window import Window

UNKNOWN_TILT: Final[i64] = ONE // 2
LARGEST_BIAS: Final[i64] = ONE // 2

_LARGEST_SCALE: Final[i64] = ONE // 16
_LARGEST_ACCEL_BIAS: Final[i64] = ONE
_TILT_SECONDS: Final = 20  # a tilt error over this time is the bias that would explain it
_HEADING_SECONDS: Final = 10  # likewise, for a lasting error of heading

# Standard deviations.
_AID_OFFSET: Final[i64] = SPEED_ONE // 2
_NOTICEABLE_TILT: Final[i64] = ONE // 100
_ENTANGLED_TILT: Final[i64] = ONE // 20
_BIAS_MISTAKE: Final[i64] = ONE // 100  # after a tilt that went wrong by itself
_MEASURED_BIAS: Final[i64] = ONE // 200
_RESTARTED_BIAS: Final[i64] = ONE // 1000  # what a power cycle changes, at the least
_RESTARTED_ACCEL_BIAS: Final[i64] = ONE // 100


class AttitudeFilter:
    """The attitude itself is the caller's: this hands out its corrections."""

    def __init__(self, config: Config, attitude: Quat, aid_states: i64) -> None:
        stated = self.stated_bias = config.gyro_bias_stddev
        self.kalman = model.start(config, stated if stated > 0 else UNKNOWN_BIAS, aid_states)
        self.prior = BiasPrior(needed=stated == 0)
        self.bias: Vec = (0, 0, 0)
        self.scale: Vec = (0, 0, 0)
        self.accel_bias: Vec = (0, 0, 0)
        self.yaw: i64 = 0  # its corrections, added up, as a binary angle
        self.drift = Drift()
        self.motion = Motion()
        self.tilt_rate = TiltRate()
        self.steadiness = Steadiness()
        self.standstill = Standstill()
        self.bias_fresh = False  # it was measured at rest, and the body has not moved off since
        self.weightless = True  # it has had no acceleration yet
        self.tilt_drift: i64 = 0  # Q2.30: how far the gyro may have strayed since levelling

        # As of the last correction, with the prior on the bias.
        self.tilt_variance: i64 = 0
        self.yaw_variance: i64 = 0
        self.bias_covariance = self.kalman.block_covariance(BIAS)
        self.start_again(attitude)

    def start_again(self, attitude: Quat) -> None:
        """Forget tilt and motion, and keep what is known of the sensors."""
        self.motion = Motion()
        self.kalman.reopen_block(CRUISE, vector.uniform(model.UNKNOWN_CRUISE))
        self.lose_tilt(attitude, UNKNOWN_TILT)

    def lose_tilt(self, attitude: Quat, stddev: i64) -> None:
        """Make tilt this unsure, and take velocity from the cruise velocity again."""
        p, rotation = self.kalman, quaternion.to_matrix(attitude)
        for axis in range(2):
            p.reopen(ANGLE + axis, stddev)
        p.reopen_block(VELOCITY, vector.uniform(model.UNKNOWN_SWAY))
        p.couple(VELOCITY, CRUISE, rotation)
        self.motion.velocity = vector.apply(rotation, self.motion.cruise)
        self.steadiness.restart()
        self.tilt_variance = stddev * stddev

    def lose_yaw(self, stddev: i64) -> None:
        coarse = q30_to_q24(stddev)
        self.kalman.widen(YAW, coarse * coarse, ONE)

    def restart_yaw(self) -> None:
        self.kalman.reopen(YAW, 0)
        self.yaw_variance = self.standstill.suspect_yaw = 0

    def drop_aids(self) -> None:
        for index in range(model.STATES, 3 * self.kalman.size):
            self.kalman.reopen(index, 0)
        self.kalman.use(model.STATES)
        self.yaw = 0

    def doubt_bias(self, stddev: i64) -> None:
        model.widen_bias(self.kalman, stddev * stddev)

    def doubt_drift(self, attitude: Quat, variance: i64) -> None:
        """Allow for more bias about the vertical."""
        up = quaternion.to_matrix(attitude)[2]
        model.add_bias_along(self.kalman, up, variance)
        self.doubt_bias(0)

    def allow_for_heading_error(self, attitude: Quat, square: i64, step_ns: i64) -> None:
        """Take the square of a heading's lasting error, which a wrong bias would explain."""
        if square > 0 and not self.standstill.resting:
            self.doubt_drift(attitude, mul_wide(square, ratio(step_ns, _HEADING_SECONDS * SECOND)))

    def doubt_sensors(self) -> None:
        """Allow for the biases that were learned from a wrong tilt."""
        self.accel_bias = vector.zero()
        self.kalman.reopen_block(ACCEL_BIAS, vector.uniform(model.UNKNOWN_ACCEL_BIAS))
        self.doubt_bias(_BIAS_MISTAKE)

    def move_velocity(self, attitude: Quat, change: Vec) -> None:
        """Take an aid's word for the velocity, and correct no other state."""
        rotation = quaternion.to_matrix(attitude)
        self.motion.move(rotation, change)
        self._doubt_velocity(rotation, vector.norm(change))

    def expect_tilt(self, error: i64) -> None:
        """Allow for a tilt error beyond our σ, and for the bias that was learned from it."""
        excess = max(0, error - sqrt(self.tilt_variance) - _NOTICEABLE_TILT)
        self.kalman.widen_block(ANGLE, (excess * excess, excess * excess, 0), ONE)
        self.tilt_drift = min(self.tilt_drift + excess, ONE)
        self.doubt_bias(div(excess, _TILT_SECONDS))

    def forget_gyro(self) -> None:
        """Drop what has been learned of a gyro while it was at fault."""
        self.bias, self.scale = self.surest_bias(), vector.zero()
        self.kalman.reopen_block(
            BIAS, vector.uniform(_BIAS_MISTAKE if self.standstill.anchored else UNKNOWN_BIAS)
        )
        self.kalman.reopen_block(SCALE, vector.uniform(model.UNKNOWN_SCALE))
        self.doubt_sensors()

    def unlearn(self, attitude: Quat, duration_ns: i64) -> None:
        """Doubt all that was learned from a wrong velocity since the last standstill."""
        learned = vector.norm(vector.sub(self.bias, self.standstill.anchor))
        speed = vector.norm(self.motion.velocity)
        self.lose_yaw(min(learned * div(duration_ns, SECOND), ONE))
        # At speed, a wrong bias and a wrong tilt explain each other, and the filter keeps both.
        if as_tilt(mul(speed, learned)) > _ENTANGLED_TILT:
            self.prior, self.bias = BiasPrior(not self.standstill.anchored), self.standstill.anchor
            self.forget_gyro()
            self.start_again(attitude)
            self.tilt_drift = ONE
        else:
            self.doubt_bias(learned)
            self.expect_tilt(as_tilt(vector.norm(self.motion.lasting_surge)))
            self._doubt_velocity(quaternion.to_matrix(attitude), 2 * speed)

    def predict(self, config: Config, window: Window, aided: bool) -> None:
        """Carry velocity and the covariance over a window."""
        motion, p = self.motion, self.kalman
        before = motion.velocity
        if window.accel_seconds > 0:
            self.weightless = False
            self.tilt_rate.follow(window)
            self.drift.watch(window, self.tilt_rate, vector.norm(motion.cruise))
            # A car that coasts over a hill strays too, which is likelier than a good gyro's drift.
            straying = self.drift.strays(window.mean_rotation(), self.bias_covariance)
            straying = straying and not self.prior.calibrated()
            self.drift.learn(window, p.tally, straying, config.gyro_bias_drift)
            rate = vector.sub(window.mean_gyro(), vec_q30_to_q24(self.bias))
            motion.follow(window, rate, self.tilt_rate.square())
            self.steadiness.follow(window)
        p.tally = Tally(BIAS)
        velocity = vector.halved(vector.add(before, motion.velocity))
        model.propagate(p, window, velocity)
        self.add_noise(p, config, window, velocity, aided)
        if self.tilt_drift < ONE:
            self.tilt_drift += window.over(
                sqrt(vector.largest(matrix.diagonal_of(self.bias_covariance)))
            )

    def add_noise(
        self, p: Kalman, config: Config, window: Window, velocity: Vec, aided: bool
    ) -> None:
        """Add Q, given the window's mean velocity."""
        model.add_noise(p, config, window, velocity, self.motion.cruise_noise())
        turn_axis, unobserved = self.standstill.turn_axis, self.prior.unobserved()
        model.add_bias_drift(p, config, window, self.drift.excess, turn_axis, unobserved)
        if aided:
            model.add_accel_errors(p, window, self.motion.acceleration)

    def settle_yaw(self, held: bool) -> None:
        """Give back the yaw that a false standstill has cost, unless an aid has `held` it."""
        lost = self.standstill.regained_yaw
        if held:
            self.standstill.suspect_yaw = 0
        elif lost != 0:
            self.yaw = wrap(self.yaw + from_radians(lost))
            self.lose_yaw(min(div(magnitude(lost), 20), ONE))

    def posterior(self) -> Kalman:
        """Give the filter with the prior on the bias, which is what the estimates go by."""
        return self.prior.posterior(self.kalman, BIAS, self.bias)

    def take_correction(self, posterior: Kalman) -> Vec:
        """Apply the measurements to the other states, and give the attitude's, in radians."""
        p = self.kalman
        angle = p.move(ANGLE, vector.zero(), posterior, 64 * ONE)
        self.yaw = wrap(self.yaw + from_radians(q24_to_q30(angle[2])))
        self.bias = p.move(BIAS, self.bias, posterior, LARGEST_BIAS)
        self.scale = p.move(SCALE, self.scale, posterior, _LARGEST_SCALE)
        self.accel_bias = p.move(ACCEL_BIAS, self.accel_bias, posterior, _LARGEST_ACCEL_BIAS)
        velocity = p.move(VELOCITY, vector.zero(), posterior, SPEED_LIMIT)
        cruise = p.move(CRUISE, vector.zero(), posterior, SPEED_LIMIT)
        self.motion.correct(tilt_by(angle), velocity, cruise)
        x, y, yaw = posterior.variances(ANGLE)
        self.tilt_variance, self.bias_covariance = max(x, y), posterior.block_covariance(BIAS)
        self.yaw_variance = q48_to_q60(min(yaw, q60_to_q48(UNKNOWN_VARIANCE)))
        return angle

    def adapt(self, window: Window, attitude: Quat, aided: bool, headed: bool) -> None:
        """Learn from what a correction has left, with or without a velocity and a heading."""
        rotation, motion = quaternion.to_matrix(attitude), self.motion
        if aided:  # so that the cruise model can take over at any time
            motion.cruise = vector.saturate(
                vector.apply_transposed(rotation, motion.velocity), SPEED_LIMIT
            )
        motion.follow_sway(window, rotation)
        self.prior.learn(window, self.bias, self.bias_covariance, headed)
        if headed and self.prior.needed:
            self.prior.allow(self.kalman, BIAS, self.bias)

    def surest_bias(self) -> Vec:
        """Give the bias of the last standstill, which no later fault has touched, or else ours."""
        return self.standstill.anchor if self.standstill.anchored else self.bias

    def record(self, checkpoint: Checkpoint) -> None:
        p = self.posterior()
        checkpoint.gyro_bias, checkpoint.gyro_bias_stddev = self.bias, p.stddevs(BIAS)
        checkpoint.gyro_scale, checkpoint.gyro_scale_stddev = self.scale, p.stddevs(SCALE)
        checkpoint.accel_bias, checkpoint.accel_bias_stddev = self.accel_bias, p.stddevs(ACCEL_BIAS)
        checkpoint.cruise, checkpoint.cruise_stddev = self.motion.cruise, p.stddevs(CRUISE)
        checkpoint.gyro_bias_doubt, checkpoint.at_rest = (
            self.standstill.doubt,
            self.standstill.resting,
        )

    def resume(self, checkpoint: Checkpoint, attitude: Quat) -> None:
        self._take_sensors(checkpoint)
        self.motion.cruise = vector.saturate(checkpoint.cruise, SPEED_LIMIT // 2)
        self.kalman.narrow_block(CRUISE, checkpoint.cruise_stddev)
        # These are as published, with the margins of `uncertainty`.
        self.tilt_drift = min(checkpoint.tilt_stddev, ONE)
        self.lose_tilt(attitude, div(3 * self.tilt_drift, 4))
        self.lose_yaw(div(5 * checkpoint.yaw_stddev, 8))
        self.steadiness.from_the_start = False
        if self._bias_measured():
            self.prior.needed = False
            doubt = vector.saturate(checkpoint.gyro_bias_doubt, LARGEST_BIAS)
            self.standstill.resume(self.bias, doubt)

    def recall(self, before: Checkpoint) -> None:
        """Start from an earlier run's sensor errors. A power cycle moves a large bias the most."""
        self._take_sensors(before)
        self.prior.needed = self.prior.needed and not self._bias_measured()
        self.doubt_bias(_RESTARTED_BIAS + vector.norm(self.bias) // 4)
        self.doubt_bias(vector.norm(vector.saturate(before.gyro_bias_doubt, LARGEST_BIAS)))
        shift = _RESTARTED_ACCEL_BIAS + vector.norm(self.accel_bias) // 10
        self.kalman.widen_block(ACCEL_BIAS, vector.uniform(shift * shift), ONE)

    def _take_sensors(self, checkpoint: Checkpoint) -> None:
        self.bias = vector.saturate(checkpoint.gyro_bias, LARGEST_BIAS)
        self.scale = vector.saturate(checkpoint.gyro_scale, _LARGEST_SCALE)
        self.accel_bias = vector.saturate(checkpoint.accel_bias, _LARGEST_ACCEL_BIAS)
        self.kalman.narrow_block(BIAS, checkpoint.gyro_bias_stddev)
        self.kalman.narrow_block(SCALE, checkpoint.gyro_scale_stddev)
        self.kalman.narrow_block(ACCEL_BIAS, checkpoint.accel_bias_stddev)

    def _bias_measured(self) -> bool:
        return vector.largest(self.kalman.stddevs(BIAS)) < _MEASURED_BIAS

    def _doubt_velocity(self, rotation: Mat, stddev: i64) -> None:
        """The cruise velocity grows as unsure along with it, which leaves the sway as it is."""
        p, size = self.kalman, min(stddev + _AID_OFFSET, SPEED_LIMIT)
        variances = vector.uniform(size * size)
        p.add_block(VELOCITY, CRUISE, matrix.product_wide(rotation, matrix.diagonal(variances)))
        p.add_block(CRUISE, CRUISE, matrix.diagonal(variances))
        p.widen_block(VELOCITY, variances, SPEED_LIMIT)
        p.widen_block(CRUISE, vector.zero(), SPEED_LIMIT)


def as_tilt(acceleration: i64) -> i64:
    """Give the Q2.30 tilt that would look like a level acceleration."""
    return ratio(min(acceleration, GRAVITY // 2), GRAVITY)


def tilt_by(angles: Vec) -> Quat:
    """Build the rotation by the level part of a rotation vector."""
    return quaternion.exp(vector.halved(vector.flat(angles)))
