"""What odometry and a receiver share: each gives the velocity of some point of the body.

    reading = A (v + R (ω × arm)),  a delay ago

A turns the level frame into the aid's axes. Values are in m/s.
"""

from typing import Final

from quat_attitude.core import matrix, quaternion, vector
from quat_attitude.core.formats import q30_to_q20, vec_q24_to_q30
from quat_attitude.core.quaternion import Quat
from quat_attitude.core.scalar import ACCEL_ONE, GRAVITY, ONE, RATE_ONE, mul, sqrt
from quat_attitude.core.vector import Mat, Vec
from quat_attitude.core.word import i64
from quat_attitude.engine.aids.agreement import SLOW_SECONDS
from quat_attitude.engine.aids.aid import Aid
from quat_attitude.engine.aids.observation import Observation
from quat_attitude.engine.config import Config
from quat_attitude.engine.estimation.filter import AttitudeFilter, as_tilt
from quat_attitude.engine.estimation.history import Kinematics
from quat_attitude.engine.estimation.kalman import Kalman
from quat_attitude.engine.estimation.model import ACCEL_BIAS, ANGLE, VELOCITY
from quat_attitude.engine.estimation.motion import SPEED_LIMIT, SPEED_ONE
from quat_attitude.engine.estimation.standstill import UNTOLD
from quat_attitude.engine.estimation.window import Window

UNMEASURED: Final[i64] = 100 * SPEED_ONE * SPEED_ONE  # a variance from here up says nothing
ARM: Final = 3  # where the lever arm's states start, among the aid's

_METRE: Final = 1 << 20
_LONGEST_ARM: Final[i64] = 16 * _METRE
_RATE_LIMIT: Final[i64] = 4 * RATE_ONE

# Standard deviations at the start, and random walks for each root second.
_UNKNOWN_ARM: Final[i64] = _METRE * 7 // 10
_UNKNOWN_DELAY: Final[i64] = ONE // 4
_ARM_DRIFT: Final[i64] = _METRE // 500  # a skid-steered base has no fixed pivot
_DELAY_DRIFT: Final[i64] = ONE // 2000

_NOTICEABLE: Final[i64] = ACCEL_ONE // 25
_HARDEST_SLIP: Final[i64] = 2 * ACCEL_ONE


class VelocityAid(Aid):
    def __init__(self) -> None:
        super().__init__()
        self.arm: Vec = (0, 0, 0)  # Q20 m from the sensor, in its axes
        self.other_fusing = False  # the other velocity aid
        self.travel: i64 = UNTOLD  # what it says of a standstill

        # Of the last observation.
        self.axes: Mat = matrix.zero()  # A
        self.own: Vec = (0, 0, 0)  # the sensor's velocity as we had it, in the aid's axes
        self.gained: Vec = (0, 0, 0)  # as in Kinematics
        self.claimed: Vec = (0, 0, 0)  # the sensor's velocity by the reading

    def add(self, time_ns: i64, velocity: Vec, variances: Vec) -> None:
        """Take a reading. One that measures other axes than those before it replaces them."""
        if not vector.equal(measured(variances), measured(self.readings.variances)):
            self.readings.clear()
        self.readings.add(time_ns, velocity, variances)

    def open_with(self, p: Kalman, states: i64) -> None:
        self.first = p.append(states)
        p.reopen(self.first + 1, _UNKNOWN_DELAY)
        p.reopen_block(self.first + ARM, vector.uniform(_UNKNOWN_ARM))

    def add_noise(self, p: Kalman, window: Window) -> None:
        p.widen(self.first + 1, window.over(_DELAY_DRIFT * _DELAY_DRIFT), 2 * _UNKNOWN_DELAY)
        arm = window.over(_ARM_DRIFT * _ARM_DRIFT)
        p.widen_block(self.first + ARM, vector.uniform(arm), 2 * _UNKNOWN_ARM)

    def compare(
        self, ekf: AttitudeFilter, then: Kinematics, to_aid: Quat, reading: Vec, variances: Vec
    ) -> Observation:
        """Give the observation, but for what depends on the aid's axes and delay."""
        axes = self.axes = quaternion.to_matrix(to_aid)
        from_sensor = quaternion.to_matrix(quaternion.multiply(to_aid, then.attitude))
        velocity = vector.sub(ekf.motion.velocity, then.gained_since)
        own = vector.apply(axes, vector.saturate(velocity, SPEED_LIMIT))
        self.own = vector.saturate(own, SPEED_LIMIT)
        swing = vector.apply(from_sensor, vector.cross(rate_of(then), self.arm))
        residual = vector.sub(vector.sub(reading, swing), own)
        seen = Observation(then, residual, variances, measured(variances))
        seen.depend_on(VELOCITY, axes)
        # A tilt has been adding to the velocity since, and so has the bias that it may cancel.
        fall = matrix.skew((0, 0, mul(GRAVITY, then.age)))
        seen.depend_on(ANGLE, matrix.product_wide(axes, fall))
        since = matrix.diagonal(vector.uniform(q30_to_q20(then.age)))
        seen.depend_on(ACCEL_BIAS, matrix.product_wide(from_sensor, since))
        seen.depend_on(self.first + ARM, matrix.times_skew(from_sensor, rate_of(then)))
        seen.felt, self.gained = vector.sub(then.gained, self.gained), then.gained
        seen.noticeable, seen.abrupt = _NOTICEABLE + _own_error(ekf, then.attitude), _HARDEST_SLIP
        if self.gate.fusing():  # accelerometer bias explains some difference until it is learned
            offset = q30_to_q20(vector.largest(vector.flat(ekf.kalman.stddevs(ACCEL_BIAS))))
            seen.excusable = 10 * offset
        return seen

    def start(self, ekf: AttitudeFilter, seen: Observation) -> bool:
        """Move our velocity to the aid's, unless the other velocity aid is in use.

        An offset then never pulls on tilt. If the two are drawing apart, tilt is what is wrong.
        """
        believed = self.gate.agreement.believed()
        if self.other_fusing or not believed:
            return believed and self.gate.fits()
        ekf.expect_tilt(as_tilt(self.gate.agreement.drift()))
        jump = vector.apply_transposed(self.axes, seen.residual)
        ekf.move_velocity(seen.then.attitude, jump)
        return True

    def let_go(self, ekf: AttitudeFilter, seen: Observation) -> None:
        if self.discredited():
            ekf.unlearn(seen.then.attitude, self.gate.fused_ns)

    def discredited(self) -> bool:
        """Tell whether it may have been wrong all along, and so all that was learned from it."""
        agreement = self.gate.agreement
        return self.gate.crept() and (agreement.suspect or not agreement.confirmed())

    def take_correction(self, p: Kalman, posterior: Kalman) -> None:
        super().take_correction(p, posterior)
        self.arm = p.move(self.first + ARM, self.arm, posterior, _LONGEST_ARM)

    def resume_installation(
        self, config: Config, p: Kalman, arm: Vec, arm_stddev: Vec, delay: i64, delay_stddev: i64
    ) -> None:
        if delay_stddev > 0:
            self.open(config, p)
            self.arm, self.delay = vector.saturate(arm, _LONGEST_ARM), delay
            p.narrow_block(self.first + ARM, arm_stddev)
            p.narrow_block(self.first, (0, delay_stddev, 0))


def rate_of(then: Kinematics) -> Vec:
    """Give the sensor's rate as Q2.30, up to 4."""
    return vec_q24_to_q30(vector.saturate(then.rate, _RATE_LIMIT))


def variance_of(stated: i64, default_stddev: i64, least_stddev: i64) -> i64:
    """Give the variance to use for an axis, of which the driver may state none."""
    if stated > 0:
        return max(stated, least_stddev * least_stddev)
    return default_stddev * default_stddev


def measured(variances: Vec) -> Vec:
    """Give 1 for each axis that is measured, and 0 for the others."""
    x, y, z = variances
    return 1 if x < UNMEASURED else 0, 1 if y < UNMEASURED else 0, 1 if z < UNMEASURED else 0


def _own_error(ekf: AttitudeFilter, attitude: Quat) -> i64:
    """Give 2σ of the acceleration that our own errors could make: gyro bias, and a large tilt."""
    x, y, _ = quaternion.to_matrix(attitude)
    bias = ekf.bias_covariance
    tipping = sqrt(max(matrix.quadratic_form(bias, x), matrix.quadratic_form(bias, y)))
    return 2 * mul(GRAVITY, SLOW_SECONDS * tipping + ekf.tilt_variance // ONE)
