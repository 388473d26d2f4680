"""The error-state Kalman filter that keeps tilt level and learns the sensors' errors.

Its one standing measurement is that horizontal velocity stays near zero. A wrong tilt leaks
gravity into that velocity without end, while real accelerations average out.
"""

from typing import Final

from quat_attitude.config import Config
from quat_attitude.core import vector
from quat_attitude.core.scalar import (
    MILLISECOND,
    ONE,
    SECOND,
    div,
    excess_bits,
    magnitude,
    mul,
    mul_wide,
    shift,
    sqrt,
)
from quat_attitude.core.vector import Mat, Vec
from quat_attitude.core.word import i64
from quat_attitude.estimation import rest
from quat_attitude.estimation.covariance import Covariance, State, Transition, dot_wide
from quat_attitude.estimation.motion import FORCE_LIMIT, SPEED_LIMIT, SPEED_ONE, Motion
from quat_attitude.estimation.rest import Rest, Steadiness
from quat_attitude.estimation.window import Window

# Where each block of states starts. All are SI with 30 fraction bits, but velocity has 24,
# and so has yaw, whose σ must be free to grow past a turn while bias about the vertical is unknown.
ANGLE: Final = 0  # about the level frame's axes
YAW: Final = 2
BIAS: Final = 3
SCALE: Final = 6
OFFSET: Final = 9  # the accelerometer's bias
VELOCITY: Final = 12  # x and y only

# Standard deviations of a consumer-grade IMU that nothing is known about yet.
UNKNOWN_TILT: Final = ONE // 2
_UNKNOWN_BIAS: Final = ONE * 8 // 100  # 4.6 °/s
_UNKNOWN_SCALE: Final = ONE // 200
_UNKNOWN_OFFSET: Final = ONE // 25
_UNKNOWN_VELOCITY: Final = SPEED_ONE // 20

# Random walks, for each root second.
_TURN_ERROR: Final = ONE * 17 // 10_000  # of angle, for each rad/s: misalignment and timing
_SCALE_DRIFT: Final = ONE // 100_000
_OFFSET_DRIFT: Final = ONE // 5_000
_TILT_ESCAPE: Final = ONE // 16  # of tilt, as a share of a push that has lasted too long

_CRUISE_SHARE: Final = ONE // 40  # of cruise², forgotten each second

_CALIBRATED_BIAS: Final = ONE // 500  # what is left of it once a driver has calibrated the gyro


class _ErrorGrowth(Transition):
    """Gyro errors turn the attitude; tilt and accelerometer errors add velocity."""

    def __init__(self, rotation: Mat, swept: Mat, lift: i64) -> None:
        self.rotation = rotation  # ∫ R dt
        self.swept = swept  # ∫ R diag(rate) dt
        self.lift = lift  # the upward velocity that the force gave

    def advance(self, error: State) -> State:
        angle, bias, scale, offset, velocity = error
        r, s = self.rotation, self.swept
        turned = (
            dot_wide(bias, r[0]) + dot_wide(scale, s[0]),
            dot_wide(bias, r[1]) + dot_wide(scale, s[1]),
            shift(dot_wide(bias, r[2]) + dot_wide(scale, s[2]), 6),
        )
        gained: Vec = (
            mul_wide(angle[1], self.lift) - shift(dot_wide(offset, r[0]), 6),
            -mul_wide(angle[0], self.lift) - shift(dot_wide(offset, r[1]), 6),
            0,
        )
        return vector.sub(angle, turned), bias, scale, offset, vector.add(velocity, gained)


class TiltFilter:
    """Fourteen states. The attitude itself is the caller's: this hands out its corrections."""

    def __init__(self) -> None:
        self.covariance = _starting_covariance()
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
            self.covariance.reopen(ANGLE + axis, sigma)
            self.covariance.reopen(VELOCITY + axis, _UNKNOWN_VELOCITY)
        self.motion = Motion()

    def lose_yaw(self, variance: i64) -> None:
        self.covariance.widen(YAW, shift(variance, 12), ONE)

    def restart_yaw(self) -> None:
        self.covariance.reopen(YAW, 0)
        self.upward_ns = vector.zero()

    def predict(self, config: Config, window: Window) -> None:
        rotation = vector.divided_rows(window.rotation, ONE)
        swept = vector.divided_rows(window.swept, 1 << 24)
        gain = vector.saturate(vector.shifted(window.force, 26), SPEED_LIMIT)
        self.up = vector.divided(window.rotation[2], window.seconds)
        self.upward_ns = vector.saturate(
            vector.add(self.upward_ns, vector.scale(self.up, window.span_ns)), 3600 * SECOND
        )
        if window.felt_seconds > 0:
            force = vector.saturate(vector.divided(window.force, window.felt_seconds), FORCE_LIMIT)
            turn = vector.shifted((_sum(swept[0]), _sum(swept[1]), _sum(swept[2])), 6)
            rate = vector.divided(vector.times(turn, 1000), div(window.span_ns, MILLISECOND))
            self.motion.follow(window, force, gain, rate)
        limited = (
            vector.saturate(swept[0], 4 * ONE),
            vector.saturate(swept[1], 4 * ONE),
            vector.saturate(swept[2], 4 * ONE),
        )
        growth = _ErrorGrowth(rotation, limited, gain[2])
        self.covariance.propagate(growth, [ANGLE, ANGLE + 1, YAW, VELOCITY, VELOCITY + 1])
        self._add_noise(config, window)

    def measure(self, window: Window) -> i64:
        """Take in the window's measurements. Give yaw that a wrong bias turns out to have cost."""
        motion = self.motion
        noise = window.averaged(motion.speed_noise())
        self.covariance.measure(VELOCITY, -motion.velocity[0], noise)
        self.covariance.measure(VELOCITY + 1, -motion.velocity[1], noise)

        p, steady = self.covariance, self.steadiness
        steady.follow(window)
        variances = (p.variance(BIAS), p.variance(BIAS + 1), p.variance(BIAS + 2))
        verdict = self.rest.judge(window, steady, self.bias, variances)
        self.resting = verdict != rest.MOVING
        if verdict == rest.RESTING:
            for axis in range(3):
                residual = vector.component(vector.sub(steady.rate, self.bias), axis)
                p.measure(BIAS + axis, residual, steady.noise())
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
        angle, bias, scale, offset, velocity = self.covariance.take_correction()
        angle = _in_radians(angle)
        self.bias = vector.saturate(vector.add(self.bias, bias), ONE // 4)
        self.scale = vector.saturate(vector.add(self.scale, scale), ONE // 16)
        self.offset = vector.saturate(vector.add(self.offset, offset), ONE)
        self.motion.correct(vector.saturate(angle, ONE), velocity)
        return angle

    def if_calibrated(self) -> Vec:
        """Give the angles by which the attitude is off if the gyro has no bias after all.

        Walking in circles looks like bias for minutes, so that is believed until disproved.
        """
        # The narrower the data has made the bias, the more of a coincidence a value near 0 is.
        # The χ² that outweighs it is twice the log of that narrowing: 1.4 for each bit.
        bits: i64 = 0
        for axis in range(3):
            known = self.covariance.variance(BIAS + axis) + _CALIBRATED_BIAS * _CALIBRATED_BIAS
            bits += max(0, excess_bits(_UNKNOWN_BIAS * _UNKNOWN_BIAS) - excess_bits(known))
        bound = 1 + div(7 * bits, 5)
        return _in_radians(self.covariance.suppose_zero(BIAS, self.bias, _CALIBRATED_BIAS, bound))

    def tilt_variance(self) -> i64:
        return max(self.covariance.variance(ANGLE), self.covariance.variance(ANGLE + 1))

    def yaw_variance(self) -> i64:
        """Give the variance of dead-reckoned yaw, allowing for a provisional bias."""
        doubt = self.rest.doubt(vector.dot(self.bias, self.up))
        yaw = min(ONE * 7 // 4, magnitude(self._yaw_from(vector.scale(self.up, doubt))))
        return min(self.covariance.variance(YAW), 3 << 48) * (1 << 12) + yaw * yaw

    def drift_sigma(self) -> i64:
        """Give the σ of the bias about the vertical."""
        variance: i64 = 0
        for axis in range(3):
            row = dot_wide(self.covariance.rows[BIAS + axis].entries[1], self.up)
            variance += mul_wide(row, vector.component(self.up, axis))
        return sqrt(variance) + self.rest.doubt(vector.dot(self.bias, self.up))

    def _yaw_from(self, bias: Vec) -> i64:
        """Give the yaw that a bias has added since yaw was 0."""
        x, y, z = vector.divided(self.upward_ns, MILLISECOND)
        return div(bias[0] * x + bias[1] * y + bias[2] * z, 1000)

    def _add_noise(self, config: Config, window: Window) -> None:
        p = self.covariance
        turning = window.over(config.gyro_noise * config.gyro_noise)
        turning += window.turn_variance(_TURN_ERROR)
        escape = mul(self.motion.unexplained_tilt(), _TILT_ESCAPE)
        # A velocity that lasts is a vehicle's: let it go, rather than blame it on tilt.
        accel_noise = shift(config.accel_noise, 6)
        cruising = mul_wide(vector.square(self.motion.cruise), _CRUISE_SHARE)
        # White noise makes velocity wander. A difference has twice its variance, on three axes.
        wander = window.over(accel_noise * accel_noise + cruising) + div(window.rattle, 6)
        for axis in range(2):
            p.widen(ANGLE + axis, turning + window.over(escape * escape), ONE)
            p.widen(VELOCITY + axis, wander, SPEED_LIMIT)
        self.lose_yaw(turning)
        drift = config.gyro_bias_drift
        for axis in range(3):
            p.widen(BIAS + axis, window.over(drift * drift), ONE // 8)
            p.widen(SCALE + axis, window.over(_SCALE_DRIFT * _SCALE_DRIFT), 2 * _UNKNOWN_SCALE)
            p.widen(OFFSET + axis, window.over(_OFFSET_DRIFT * _OFFSET_DRIFT), 2 * _UNKNOWN_OFFSET)


def _starting_covariance() -> Covariance:
    p = Covariance(VELOCITY + 2)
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
    return x, y, yaw * 64


def _sum(v: Vec) -> i64:
    return v[0] + v[1] + v[2]
