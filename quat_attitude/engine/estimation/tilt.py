"""The tilt filter: it runs the model, takes its measurements, and keeps its estimates."""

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
from quat_attitude.core.scalar import ONE, div, magnitude, sqrt
from quat_attitude.core.vector import Mat, Vec
from quat_attitude.core.word import i64
from quat_attitude.engine.checkpoint import Checkpoint
from quat_attitude.engine.config import Config
from quat_attitude.engine.estimation import model, standstill
from quat_attitude.engine.estimation.bias_prior import UNKNOWN_BIAS, BiasPrior
from quat_attitude.engine.estimation.kalman import Term, state
from quat_attitude.engine.estimation.model import (
    ACCEL_BIAS,
    ANGLE,
    BIAS,
    CRUISE,
    SCALE,
    VELOCITY,
    YAW,
)
from quat_attitude.engine.estimation.motion import SPEED_LIMIT, SPEED_ONE, Motion
from quat_attitude.engine.estimation.rocking import Rocking
from quat_attitude.engine.estimation.standstill import Standstill
from quat_attitude.engine.estimation.steadiness import Steadiness
from quat_attitude.engine.estimation.velocity.installation import Installation
from quat_attitude.engine.estimation.window import Window

UNKNOWN_TILT: Final[i64] = ONE // 2
LEVELLED_TILT: Final[i64] = ONE // 4  # by one sample, which may be of a body that accelerates

_LARGEST_BIAS: Final[i64] = ONE // 2
_LARGEST_SCALE: Final[i64] = ONE // 16
_LARGEST_ACCEL_BIAS: Final[i64] = ONE
_LESSON_SECONDS: Final = 20  # over which a wrong tilt is blamed on bias

# Standard deviations.
_PARKED_SPEED: Final[i64] = SPEED_ONE // 20
_AID_OFFSET: Final[i64] = SPEED_ONE // 2
_NOTICEABLE_TILT: Final[i64] = ONE // 100
_BIAS_SHIFT: Final[i64] = ONE // 500  # on moving off: vibration, and creep while standing
_BIAS_MISTAKE: Final[i64] = ONE // 100  # after a tilt that went wrong by itself
_YAW_MISTAKE: Final[i64] = ONE // 10
_MEASURED_BIAS: Final[i64] = ONE // 200


class TiltFilter:
    """The attitude itself is the caller's: this hands out its corrections."""

    def __init__(self, config: Config, attitude: Quat) -> None:
        stated = config.gyro_bias_stddev
        self.kalman = model.start(config, stated if stated > 0 else UNKNOWN_BIAS)
        self.prior = BiasPrior(needed=stated == 0)
        self.bias: Vec = (0, 0, 0)
        self.scale: Vec = (0, 0, 0)
        self.accel_bias: Vec = (0, 0, 0)
        self.installation = Installation()
        self.motion = Motion()
        self.rocking = Rocking()
        self.steadiness = Steadiness()
        self.standstill = Standstill()
        self.bias_fresh = False  # it was measured at rest, and the body has not moved off since

        # As of the last correction, with the prior on the bias.
        self.tilt_variance: i64 = 0
        self.yaw_variance: i64 = 0  # Q48
        self.bias_covariance = self.kalman.block_covariance(BIAS)
        self.start_again(attitude)
        self.lose_tilt(attitude, LEVELLED_TILT)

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

    def lose_yaw(self, variance: i64) -> None:
        self.kalman.widen(YAW, q60_to_q48(variance), ONE)
        self.yaw_variance = min(self.yaw_variance + q60_to_q48(variance), ONE * ONE)

    def doubt_heading(self) -> None:
        """Allow for a yaw, and a bias about the vertical, that are worse than we thought."""
        self.lose_yaw(_YAW_MISTAKE * _YAW_MISTAKE)
        model.widen_bias(self.kalman, _BIAS_MISTAKE * _BIAS_MISTAKE)

    def doubt_sensors(self) -> None:
        """Allow for what a wrong tilt has taught the filter."""
        self.accel_bias = vector.zero()
        self.kalman.reopen_block(ACCEL_BIAS, vector.uniform(model.UNKNOWN_ACCEL_BIAS))
        model.widen_bias(self.kalman, _BIAS_MISTAKE * _BIAS_MISTAKE)

    def move_velocity(self, attitude: Quat, change: Vec) -> None:
        """Take an aid's word for the velocity, without a lesson for any other state."""
        p, rotation = self.kalman, quaternion.to_matrix(attitude)
        self.motion.move(rotation, change)
        # The cruise velocity grows as unsure along with it, which leaves the sway as it is.
        size = min(vector.norm(change) + _AID_OFFSET, SPEED_LIMIT)
        variances = vector.uniform(size * size)
        p.add_block(VELOCITY, CRUISE, matrix.product_wide(rotation, matrix.diagonal(variances)))
        p.add_block(CRUISE, CRUISE, matrix.diagonal(variances))
        p.widen_block(VELOCITY, variances, SPEED_LIMIT)
        p.widen_block(CRUISE, vector.zero(), SPEED_LIMIT)

    def doubt_tilt(self, stddev: i64) -> None:
        self.kalman.widen_block(ANGLE, (stddev * stddev, stddev * stddev, 0), ONE)

    def expect_tilt(self, error: i64) -> None:
        """Allow for an error that is beyond our σ, and for the bias that it has taught us."""
        excess = max(0, error - sqrt(self.tilt_variance) - _NOTICEABLE_TILT)
        self.doubt_tilt(excess)
        bias = div(excess, _LESSON_SECONDS)
        model.widen_bias(self.kalman, bias * bias)

    def forget_gyro(self) -> None:
        """Drop what has been learned of a gyro while it was at fault."""
        self.bias, self.scale = self.surest_bias(), vector.zero()
        self.kalman.reopen_block(
            BIAS, vector.uniform(_BIAS_MISTAKE if self.standstill.anchored else UNKNOWN_BIAS)
        )
        self.kalman.reopen_block(SCALE, vector.uniform(model.UNKNOWN_SCALE))
        self.doubt_sensors()

    def restart_yaw(self, stddev: i64) -> None:
        self.kalman.reopen(YAW, q30_to_q24(stddev))
        self.yaw_variance = self.kalman.variance(YAW)
        self.standstill.suspect_yaw = 0

    def predict(self, config: Config, window: Window) -> None:
        """Carry velocity and the covariance over a window."""
        motion = self.motion
        before = motion.velocity
        if window.accel_seconds > 0:
            self.rocking.follow(window)
            rate = vector.sub(window.mean_gyro(), vec_q30_to_q24(self.bias))
            motion.follow(window, rate, self.rocking.square())
            self.steadiness.follow(window)
        velocity = vector.halved(vector.add(before, motion.velocity))
        model.propagate(self.kalman, window, velocity)
        model.add_noise(self.kalman, config, window, velocity, motion.cruise_noise())
        model.add_bias_drift(self.kalman, config, window, self.standstill.turn_axis)
        if self.installation.opened:
            self.installation.add_drift(self.kalman, window)

    def measure(self, window: Window, attitude: Quat, travel: i64) -> None:
        """Take what holds of any vehicle, given what the aids say of a standstill."""
        self._measure_sway(window, quaternion.to_matrix(attitude))
        self._measure_rocking(window)
        self._measure_standstill(window, travel)

    def take_correction(self) -> Vec:
        """Apply the measurements to the other states, and give the attitude's, in radians."""
        p = self.kalman
        posterior = self.prior.posterior(p, BIAS, self.bias)
        angle = p.move(ANGLE, vector.zero(), posterior, 64 * ONE)
        self.bias = p.move(BIAS, self.bias, posterior, _LARGEST_BIAS)
        self.scale = p.move(SCALE, self.scale, posterior, _LARGEST_SCALE)
        self.accel_bias = p.move(ACCEL_BIAS, self.accel_bias, posterior, _LARGEST_ACCEL_BIAS)
        velocity = p.move(VELOCITY, vector.zero(), posterior, SPEED_LIMIT)
        cruise = p.move(CRUISE, vector.zero(), posterior, SPEED_LIMIT)
        self.motion.correct(tilt_by(angle), velocity, cruise)
        if self.installation.opened:
            self.installation.take_correction(p, posterior)
        x, y, self.yaw_variance = posterior.variances(ANGLE)
        self.tilt_variance, self.bias_covariance = max(x, y), posterior.block_covariance(BIAS)
        return angle[0], angle[1], q24_to_q30(angle[2])

    def adapt(self, window: Window, attitude: Quat) -> None:
        """Learn from what a window's correction has left."""
        rotation = quaternion.to_matrix(attitude)
        self.motion.follow_sway(window, rotation)
        self.prior.learn(window, self.bias, self.bias_covariance)
        if self.standstill.resting:
            self.motion.stop_climbing(rotation)

    def published_variances(self, aided: bool) -> tuple[i64, i64]:
        """Give those of tilt and of reckoned yaw, with what the covariance cannot know."""
        cornering = self.standstill.cornering()
        surging: i64 = 0 if aided else self.motion.confusable_tilt()
        suspect = min(div(magnitude(self.standstill.suspect_yaw), 2), ONE * 7 // 4)
        # A gyro that warms up drifts one way, which a random walk understates.
        yaw = q48_to_q60(min(div(5 * self.yaw_variance, 2), q60_to_q48(3 * ONE * ONE)))
        tilt = self.tilt_variance + cornering * cornering + surging * surging
        return tilt, yaw + suspect * suspect

    def surest_bias(self) -> Vec:
        """Give the bias of the last standstill, which no later fault has touched, or else ours."""
        return self.standstill.anchor if self.standstill.anchored else self.bias

    def drift_stddev(self, up: Vec) -> i64:
        """Give the σ of the bias about a vertical in the sensor."""
        variance = matrix.quadratic_form(self.bias_covariance, up)
        return sqrt(variance) + div(magnitude(vector.dot(self.standstill.doubt, up)), 2)

    def record(self, checkpoint: Checkpoint) -> None:
        p = self.prior.posterior(self.kalman, BIAS, self.bias)
        checkpoint.gyro_bias, checkpoint.gyro_bias_stddev = self.bias, p.stddevs(BIAS)
        checkpoint.gyro_scale, checkpoint.gyro_scale_stddev = self.scale, p.stddevs(SCALE)
        checkpoint.accel_bias, checkpoint.accel_bias_stddev = self.accel_bias, p.stddevs(ACCEL_BIAS)
        checkpoint.cruise, checkpoint.cruise_stddev = self.motion.cruise, p.stddevs(CRUISE)
        checkpoint.gyro_bias_doubt = self.standstill.doubt
        if self.installation.opened:
            self.installation.record(p, checkpoint)

    def resume(self, checkpoint: Checkpoint, attitude: Quat) -> None:
        self.bias = vector.saturate(checkpoint.gyro_bias, _LARGEST_BIAS)
        self.scale = vector.saturate(checkpoint.gyro_scale, _LARGEST_SCALE)
        self.accel_bias = vector.saturate(checkpoint.accel_bias, _LARGEST_ACCEL_BIAS)
        self.motion.cruise = vector.saturate(checkpoint.cruise, SPEED_LIMIT // 2)
        self.kalman.narrow_block(BIAS, checkpoint.gyro_bias_stddev)
        self.kalman.narrow_block(SCALE, checkpoint.gyro_scale_stddev)
        self.kalman.narrow_block(ACCEL_BIAS, checkpoint.accel_bias_stddev)
        self.kalman.narrow_block(CRUISE, checkpoint.cruise_stddev)
        if not vector.is_zero(checkpoint.aid_delays_stddev):
            self.installation.resume(self.kalman, checkpoint)
        self.lose_tilt(attitude, min(checkpoint.tilt_stddev, ONE))
        self.lose_yaw(2 * div(checkpoint.yaw_stddev * checkpoint.yaw_stddev, 5))
        self.steadiness.from_the_start = False
        if vector.largest(self.kalman.stddevs(BIAS)) < _MEASURED_BIAS:
            self.prior.needed = False
            doubt = vector.saturate(checkpoint.gyro_bias_doubt, _LARGEST_BIAS)
            self.standstill.resume(self.bias, doubt)
        self.take_correction()

    def _measure_sway(self, window: Window, rotation: Mat) -> None:
        """velocity − R · cruise = 0"""
        residual, noise = self.motion.residual(rotation), window.averaged(self.motion.sway_noise())
        for axis in range(3):
            h = [
                Term(VELOCITY, vector.along(axis, ONE)),
                Term(CRUISE, vector.times(matrix.row(rotation, axis), -1)),
            ]
            self.kalman.measure(h, vector.component(residual, axis), noise)

    def _measure_rocking(self, window: Window) -> None:
        """R ω = 0 about the level axes, in Q8.24. So the axis of a steady turn is the vertical."""
        x, y, _ = self.rocking.rate
        z = self.rocking.sure_turn()
        rotation, noise = window.mean_rotation(), window.averaged(self.rocking.noise)
        h = [Term(BIAS, vec_q30_to_q24(rotation[0])), Term(ANGLE, (0, -z, 0))]
        self.kalman.measure(h, x, noise)
        h = [Term(BIAS, vec_q30_to_q24(rotation[1])), Term(ANGLE, (z, 0, 0))]
        self.kalman.measure(h, y, noise)

    def _measure_standstill(self, window: Window, travel: i64) -> None:
        """ω = 0"""
        p, steady = self.kalman, self.steadiness
        bias = vector.saturate(vector.add(self.bias, p.correction(BIAS)), _LARGEST_BIAS)
        verdict = self.standstill.judge(window, steady, bias, p.variances(BIAS), travel)
        if verdict == standstill.MOVING:
            if self.bias_fresh and steady.steady_ns == 0:
                self.bias_fresh = False
                model.widen_bias(self.kalman, _BIAS_SHIFT * _BIAS_SHIFT)
            return
        self.bias_fresh, self.prior.needed = True, False
        if verdict >= standstill.DRIFTED:
            self.bias = steady.mean_rate
            p.reopen_block(BIAS, vector.uniform(sqrt(steady.noise())))
        else:
            self._measure_block(BIAS, vector.sub(steady.rate, self.bias), steady.noise())
        # A smooth cruise reads the same, so only a start at rest shows that speed is zero.
        if verdict == standstill.PARKED:
            self.motion.sway, noise = 0, _PARKED_SPEED * _PARKED_SPEED
            self._measure_block(VELOCITY, vector.times(self.motion.velocity, -1), noise)
            self._measure_block(CRUISE, vector.times(self.motion.cruise, -1), noise)

    def _measure_block(self, first: i64, residual: Vec, noise: i64) -> None:
        for axis in range(3):
            self.kalman.measure(state(first + axis), vector.component(residual, axis), noise)


def tilt_by(angles: Vec) -> Quat:
    """Build the rotation by the level part of a rotation vector."""
    return quaternion.exp(vector.halved(vector.flat(angles)))


def tilt_between(start: Quat, end: Quat) -> Vec:
    """Give the angles, of up to a radian, whose `tilt_by` gives one attitude the other's tilt."""
    up = quaternion.rotate(start, quaternion.to_matrix(end)[2])
    half = quaternion.log(quaternion.shortest_arc(up, (0, 0, ONE)))
    return vector.times(vector.saturate(half, ONE // 2), 2)
