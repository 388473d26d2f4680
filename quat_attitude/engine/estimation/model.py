"""The error-state Kalman filter that keeps tilt level and learns the sensors' errors.

Its one standing measurement is that horizontal velocity stays near zero. A wrong tilt leaks
gravity into that velocity without end, while real accelerations average out.
"""

from typing import Final

from quat_attitude.core import matrix, vector
from quat_attitude.core.formats import (
    mat_q54_to_q30,
    mat_q60_to_q30,
    q24_to_q30,
    q30_to_q24,
    q48_to_q60,
    q60_to_q48,
    vec_q30_to_q24,
    vec_q50_to_q24,
)
from quat_attitude.core.matrix import combine_wide
from quat_attitude.core.scalar import (
    MILLISECOND,
    ONE,
    SECOND,
    div,
    excess_bits,
    magnitude,
    mul,
    mul_wide,
    sqrt,
)
from quat_attitude.core.vector import Mat, Vec
from quat_attitude.core.word import i64
from quat_attitude.engine.checkpoint import Checkpoint
from quat_attitude.engine.config import Config
from quat_attitude.engine.estimation import rest
from quat_attitude.engine.estimation.kalman import (
    Kalman,
    Tile,
    Transition,
    rows,
    state,
)
from quat_attitude.engine.estimation.motion import FORCE_LIMIT, SPEED_LIMIT, SPEED_ONE, Motion
from quat_attitude.engine.estimation.rest import Rest, Steadiness
from quat_attitude.engine.estimation.window import Window

# Where each block of states starts. All are SI with 30 fraction bits, but velocity has 24,
# and so has yaw, whose σ must be free to grow past a turn while bias about the vertical is unknown.
ANGLE: Final = 0  # about the level frame's axes
YAW: Final = 2
BIAS: Final = 3
SCALE: Final = 6
OFFSET: Final = 9  # the accelerometer's bias
VELOCITY: Final = 12  # x and y only

# Standard deviations of a consumer-grade IMU that nothing is known about yet.
UNKNOWN_TILT: Final[i64] = ONE // 2
_UNKNOWN_BIAS: Final[i64] = ONE * 8 // 100  # 4.6 °/s
_UNKNOWN_SCALE: Final[i64] = ONE // 200
_UNKNOWN_OFFSET: Final[i64] = ONE // 25
_UNKNOWN_VELOCITY: Final[i64] = SPEED_ONE // 20

_LARGEST_BIAS: Final[i64] = ONE // 4
_LARGEST_SCALE: Final[i64] = ONE // 16
_LARGEST_OFFSET: Final[i64] = ONE
_LARGEST_YAW_VARIANCE: Final = 3 << 48  # Q48: 3 rad²

# Random walks, for each root second.
_TURN_ERROR: Final[i64] = ONE * 17 // 10_000  # of angle, for each rad/s: misalignment and timing
_SCALE_DRIFT: Final[i64] = ONE // 100_000
_OFFSET_DRIFT: Final[i64] = ONE // 5_000
_TILT_ESCAPE: Final[i64] = ONE // 16  # of tilt, as a share of a push that has lasted too long

_CRUISE_SHARE: Final[i64] = ONE // 40  # of cruise², forgotten each second

_CALIBRATED_BIAS: Final[i64] = (
    ONE // 500
)  # what is left of it once a driver has calibrated the gyro


class _ErrorGrowth(Transition):
    """Gyro errors turn the attitude; tilt and accelerometer errors add velocity."""

    def __init__(self, rotation: Mat, swept: Mat, upward_gain: i64) -> None:
        self.rotation = rotation  # ∫ R dt
        self.swept = swept  # ∫ R diag(rate) dt
        self.upward_gain = upward_gain  # the upward velocity that the specific force gave

    def changes(self, first: i64) -> bool:
        return not BIAS <= first < VELOCITY

    def change(self, first: i64, column: list[Tile]) -> Mat:
        r, s = self.rotation, self.swept
        if first == ANGLE:
            bias, scale = rows(column, BIAS), rows(column, SCALE)
            x = vector.add(combine_wide(r[0], bias), combine_wide(s[0], scale))
            y = vector.add(combine_wide(r[1], bias), combine_wide(s[1], scale))
            z = vector.add(combine_wide(r[2], bias), combine_wide(s[2], scale))
            return matrix.sub(matrix.zero(), (x, y, vec_q30_to_q24(z)))
        angle, offset = rows(column, ANGLE), rows(column, OFFSET)
        x = vector.scale_wide(angle[1], self.upward_gain)
        y = vector.scale_wide(angle[0], -self.upward_gain)
        return (
            vector.sub(x, vec_q30_to_q24(combine_wide(r[0], offset))),
            vector.sub(y, vec_q30_to_q24(combine_wide(r[1], offset))),
            vector.zero(),
        )


class TiltFilter:
    """Fourteen states. The attitude itself is the caller's: this hands out its corrections."""

    def __init__(self) -> None:
        self.kalman = _starting_covariance()
        self.bias: Vec = (0, 0, 0)
        self.scale: Vec = (0, 0, 0)
        self.offset: Vec = (0, 0, 0)
        self.motion = Motion()
        self.steadiness = Steadiness()
        self.rest = Rest()
        self.resting = False
        self.up: Vec = (0, 0, ONE)  # in the sensor, averaged over the last window
        self.upward_ns: Vec = (0, 0, 0)  # ∫ up dt since yaw was 0: how bias has turned into yaw

    def lose_tilt(self, sigma: i64) -> None:
        """Start tilt and velocity again, keeping what is known of the sensors."""
        for axis in range(2):
            self.kalman.reopen(ANGLE + axis, sigma)
            self.kalman.reopen(VELOCITY + axis, _UNKNOWN_VELOCITY)
        self.motion = Motion()

    def lose_yaw(self, variance: i64) -> None:
        self.kalman.widen(YAW, q60_to_q48(variance), ONE)

    def restart_yaw(self) -> None:
        self.kalman.reopen(YAW, 0)
        self.upward_ns = vector.zero()

    def predict(self, config: Config, window: Window) -> None:
        rotation = mat_q60_to_q30(window.rotation)
        swept = mat_q54_to_q30(window.swept)
        gain = vector.saturate(vec_q50_to_q24(window.force), SPEED_LIMIT)
        self.up = vector.divided(window.rotation[2], window.seconds)
        self.upward_ns = vector.saturate(
            vector.add(self.upward_ns, vector.scale(self.up, window.span_ns)), 3600 * SECOND
        )
        if window.accel_seconds > 0:
            force = vector.saturate(vector.divided(window.force, window.accel_seconds), FORCE_LIMIT)
            turn = vec_q30_to_q24((_sum(swept[0]), _sum(swept[1]), _sum(swept[2])))
            rate = vector.divided(vector.times(turn, 1000), div(window.span_ns, MILLISECOND))
            self.motion.follow(window, force, gain, rate)
        self.kalman.propagate(_ErrorGrowth(rotation, matrix.saturate(swept, 4 * ONE), gain[2]))
        self._add_noise(config, window)

    def measure(self, window: Window) -> i64:
        """Take in the window's measurements. Give yaw that a wrong bias turns out to have cost."""
        motion = self.motion
        noise = window.averaged(motion.speed_noise())
        self.kalman.measure(state(VELOCITY), -motion.velocity[0], noise)
        self.kalman.measure(state(VELOCITY + 1), -motion.velocity[1], noise)

        p, steady = self.kalman, self.steadiness
        steady.follow(window)
        variances = (p.variance(BIAS), p.variance(BIAS + 1), p.variance(BIAS + 2))
        verdict = self.rest.judge(window, steady, self.bias, variances)
        self.resting = verdict != rest.MOVING
        if verdict == rest.RESTING:
            for axis in range(3):
                residual = vector.component(vector.sub(steady.rate, self.bias), axis)
                p.measure(state(BIAS + axis), residual, steady.noise())
        elif self.resting:
            change = vector.sub(steady.mean_rate, self.bias)
            self.bias = steady.mean_rate
            for axis in range(3):
                p.reopen(BIAS + axis, sqrt(steady.noise()))
            if verdict == rest.WAS_TURNING:
                return -self._yaw_from(change)
        return 0

    def take_correction(self) -> Vec:
        """Apply the measurements to the sensors' errors, and give the attitude's, in radians."""
        p = self.kalman
        angle = _in_radians(p.take(ANGLE))
        self.bias = vector.saturate(vector.add(self.bias, p.take(BIAS)), _LARGEST_BIAS)
        self.scale = vector.saturate(vector.add(self.scale, p.take(SCALE)), _LARGEST_SCALE)
        self.offset = vector.saturate(vector.add(self.offset, p.take(OFFSET)), _LARGEST_OFFSET)
        self.motion.correct(vector.saturate(angle, ONE), p.take(VELOCITY))
        return angle

    def if_calibrated(self) -> Vec:
        """Give the angles by which the attitude is off if the gyro has no bias after all.

        Walking in circles looks like bias for minutes, so that is believed until disproved.
        """
        # The narrower the data has made the bias, the more of a coincidence a value near 0 is.
        # The χ² that outweighs it is twice the log of that narrowing: 1.4 for each bit.
        bits: i64 = 0
        for axis in range(3):
            known = self.kalman.variance(BIAS + axis) + _CALIBRATED_BIAS * _CALIBRATED_BIAS
            bits += max(0, excess_bits(_UNKNOWN_BIAS * _UNKNOWN_BIAS) - excess_bits(known))
        bound = 1 + div(7 * bits, 5)
        return _in_radians(self.kalman.suppose_zero(BIAS, self.bias, _CALIBRATED_BIAS, bound))

    def tilt_variance(self) -> i64:
        return max(self.kalman.variance(ANGLE), self.kalman.variance(ANGLE + 1))

    def yaw_variance(self) -> i64:
        """Give the variance of dead-reckoned yaw, allowing for a provisional bias."""
        doubt = self.rest.doubt(vector.dot(self.bias, self.up))
        yaw = min(ONE * 7 // 4, magnitude(self._yaw_from(vector.scale(self.up, doubt))))
        return q48_to_q60(min(self.kalman.variance(YAW), _LARGEST_YAW_VARIANCE)) + yaw * yaw

    def drift_stddev(self) -> i64:
        """Give the σ of the bias about the vertical."""
        variance = self.kalman.variance_along(BIAS, self.up)
        return sqrt(variance) + self.rest.doubt(vector.dot(self.bias, self.up))

    def record(self, checkpoint: Checkpoint) -> None:
        p = self.kalman
        checkpoint.gyro_bias, checkpoint.gyro_bias_stddev = self.bias, p.stddevs(BIAS)
        checkpoint.gyro_scale, checkpoint.gyro_scale_stddev = self.scale, p.stddevs(SCALE)
        checkpoint.accel_bias, checkpoint.accel_bias_stddev = self.offset, p.stddevs(OFFSET)

    def resume(self, checkpoint: Checkpoint) -> None:
        self.bias = vector.saturate(checkpoint.gyro_bias, _LARGEST_BIAS)
        self.scale = vector.saturate(checkpoint.gyro_scale, _LARGEST_SCALE)
        self.offset = vector.saturate(checkpoint.accel_bias, _LARGEST_OFFSET)
        self._narrow(BIAS, checkpoint.gyro_bias_stddev)
        self._narrow(SCALE, checkpoint.gyro_scale_stddev)
        self._narrow(OFFSET, checkpoint.accel_bias_stddev)
        self.lose_tilt(min(checkpoint.tilt_stddev, ONE))
        known = vector.largest(self.kalman.stddevs(BIAS)) < _CALIBRATED_BIAS
        self.rest.seen = self.rest.confirmed = known

    def _narrow(self, first: i64, stddevs: Vec) -> None:
        """Take a checkpoint's word for a where it knows more than we do."""
        for axis in range(3):
            stddev = vector.component(stddevs, axis)
            if 0 < stddev * stddev < self.kalman.variance(first + axis):
                self.kalman.reopen(first + axis, stddev)

    def _yaw_from(self, bias: Vec) -> i64:
        """Give the yaw that a bias has added since yaw was 0."""
        x, y, z = vector.divided(self.upward_ns, MILLISECOND)
        return div(bias[0] * x + bias[1] * y + bias[2] * z, 1000)

    def _add_noise(self, config: Config, window: Window) -> None:
        p = self.kalman
        turning = window.over(config.gyro_noise * config.gyro_noise)
        turning += window.turn_variance(_TURN_ERROR)
        escape = mul(self.motion.unexplained_tilt(), _TILT_ESCAPE)
        # A velocity that lasts is a vehicle's: let it go, rather than blame it on tilt.
        accel_noise = q30_to_q24(config.accel_noise)
        cruising = mul_wide(vector.square(self.motion.cruise), _CRUISE_SHARE)
        # White noise makes velocity wander. A difference has twice its variance, on three axes.
        wander = window.over(accel_noise * accel_noise + cruising) + div(window.vibration, 6)
        for axis in range(2):
            p.widen(ANGLE + axis, turning + window.over(escape * escape), ONE)
            p.widen(VELOCITY + axis, wander, SPEED_LIMIT)
        self.lose_yaw(turning)
        drift = config.gyro_bias_drift
        for axis in range(3):
            p.widen(BIAS + axis, window.over(drift * drift), ONE // 8)
            p.widen(SCALE + axis, window.over(_SCALE_DRIFT * _SCALE_DRIFT), 2 * _UNKNOWN_SCALE)
            p.widen(OFFSET + axis, window.over(_OFFSET_DRIFT * _OFFSET_DRIFT), 2 * _UNKNOWN_OFFSET)


def _starting_covariance() -> Kalman:
    p = Kalman(VELOCITY + 2)
    for axis in range(3):
        p.reopen(BIAS + axis, _UNKNOWN_BIAS)
        p.reopen(SCALE + axis, _UNKNOWN_SCALE)
        p.reopen(OFFSET + axis, _UNKNOWN_OFFSET)
    for axis in range(2):
        p.reopen(ANGLE + axis, UNKNOWN_TILT)
        p.reopen(VELOCITY + axis, _UNKNOWN_VELOCITY)
    return p


def _in_radians(angles: Vec) -> Vec:
    """Give the angle states with 30 fraction bits each."""
    x, y, yaw = vector.saturate(angles, 4 * ONE)
    return x, y, q24_to_q30(yaw)


def _sum(v: Vec) -> i64:
    return v[0] + v[1] + v[2]
