"""The attitude estimate: integrates every sample and corrects ten times a second.

The gyro carries the sensor's attitude in the level frame, whose z the tilt filter keeps up and
whose yaw nothing ever corrects. Heading is an offset outside it, so it cannot disturb tilt.
"""

from typing import Final

from quat_attitude.config import Config
from quat_attitude.core import euler, quaternion, vector
from quat_attitude.core.quaternion import Quat, conjugate, multiply
from quat_attitude.core.scalar import (
    GRAVITY,
    LIMIT,
    MILLISECOND,
    ONE,
    RATE_ONE,
    SECOND,
    div,
    hypot,
    magnitude,
    mul,
    share,
    sqrt,
)
from quat_attitude.core.trig import from_radians, wrap
from quat_attitude.core.vector import Vec
from quat_attitude.core.word import i64
from quat_attitude.estimation import reference
from quat_attitude.estimation.drift import Drift
from quat_attitude.estimation.heading import UNKNOWN_VARIANCE, Heading
from quat_attitude.estimation.reference import History
from quat_attitude.estimation.strapdown import PER_HALF_TURN, Strapdown
from quat_attitude.estimation.tilt import ANGLE, UNKNOWN_TILT, TiltFilter
from quat_attitude.estimation.window import PERIOD_NS, Window

_VIOLENT_SPIN: Final = 16 << 16  # (4 rad/s)²: any gyro may have clipped unseen
_SHAKEN_NS: Final = 5 * SECOND
_DISCORD_NS: Final = 15 * SECOND
_CALM_NS: Final = 400 * MILLISECOND
_OFF_LEVEL: Final = ONE // 30  # 2°
_SAME_CLOCK_NS: Final = 50 * MILLISECOND  # a stamp further from the IMU's is on another clock
_LATEST_NS: Final = 550 * MILLISECOND
_UNMODELLED_VARIANCE: Final = (ONE // 170) * (ONE // 170)  # 0.34°: axes out of true, and timing
_DRIVER_VARIANCE: Final = (ONE // 30) * (ONE // 30)


class Estimator:
    """Variances are in rad² with 60 fraction bits."""

    def __init__(self, config: Config, attitude: Quat) -> None:
        """Start from the sensor's attitude in the z-up world."""
        self.strapdown = Strapdown(attitude)
        self.window = Window()
        self.filter = TiltFilter()
        self.heading = Heading(wrap(config.yaw_offset))
        self.history = History()
        self.corrections = attitude  # turns the gyro's own attitude into the strapdown's
        self.hoped_tilt: Quat = (ONE, 0, 0, 0)
        self.lead: Quat = quaternion.about_axis(2, config.yaw_offset)  # from level frame to world
        self.age_ns: i64 = 0
        self.shaken_ns: i64 = 0
        self.discord_ns: i64 = 0  # rises each time gravity overrules the gyro, and runs down
        self.levelled = config.has_initial
        self.rate: Vec = (0, 0, 0)  # corrected, in the sensor
        self.tilt_variance: i64 = UNKNOWN_TILT * UNKNOWN_TILT
        self.yaw_variance: i64 = 0

    def attitude(self) -> Quat:
        """Give the sensor's attitude in the z-up world."""
        return multiply(self.lead, self.strapdown.attitude)

    def discordant(self) -> bool:
        """Tell whether gravity keeps overruling the gyro, as when their axes do not match."""
        return self.discord_ns > 2 * _DISCORD_NS

    def trusted(self) -> bool:
        return self.levelled and not self.discordant()

    def variances(self) -> tuple[i64, i64]:
        """Give the variance of tilt about either level axis, and that of yaw."""
        if not self.trusted():
            return UNKNOWN_VARIANCE, UNKNOWN_VARIANCE
        tilt = self.tilt_variance + _UNMODELLED_VARIANCE
        # In the first second a heading source may still make yaw step.
        least = tilt if self.age_ns <= SECOND else _UNMODELLED_VARIANCE
        return tilt, max(least, self.heading.variance(self.yaw_variance))

    def step(self, config: Config, gyro: Vec, accel: Vec, step_ns: i64) -> None:
        """Integrate one sample. Acceleration is zero where it is not to be used."""
        errors = self.filter
        rate = vector.sub(gyro, vector.divided(errors.bias, ONE // RATE_ONE))
        self.rate = vector.saturate(vector.sub(rate, vector.scale_each(rate, errors.scale)), LIMIT)
        if step_ns == 0:
            self.history.remember(self.age_ns, self.gyro_attitude())
            return
        self.age_ns += step_ns
        self.strapdown.step(self.rate, step_ns)
        rotation = quaternion.to_matrix(self.strapdown.midway)
        step = self.window.add_turn(rotation, gyro, self.rate, step_ns)
        if not vector.is_zero(accel):
            force = vector.apply(rotation, vector.sub(accel, vector.shifted(errors.offset, 10)))
            self.window.add_force(accel, force, step)
        if self.heading.shown != self.heading.target:
            self.heading.slew(config, self.age_ns, step_ns)
            self._lead()
        if self.age_ns >= self.history.due_ns:
            self.history.remember(self.age_ns, self.gyro_attitude())

    def correct(self, config: Config) -> None:
        """Run the filters, if a window's worth of samples has come."""
        window, errors = self.window, self.filter
        if window.span_ns < PERIOD_NS:
            return
        self.window = Window()
        old_bias = errors.bias
        errors.predict(config, window)
        felt = window.felt_seconds > 0
        regained: i64 = 0
        if felt and not self._recover(window):
            regained = errors.measure(window)
        angle = errors.take_correction()
        self._turn(_tilt(angle))
        hope = errors.if_calibrated() if felt else vector.zero()
        self.hoped_tilt = _tilt(hope)

        heading = self.heading
        heading.reckoned = wrap(heading.reckoned + from_radians(angle[2] + regained))
        heading.hoped = from_radians(hope[2])
        bias_step = vector.dot(vector.sub(errors.bias, old_bias), errors.up)
        heading.update(config, window, Drift(window, errors.drift_sigma(), bias_step))
        heading.aim(config)
        self._lead()
        self.tilt_variance, self.yaw_variance = errors.tilt_variance(), errors.yaw_variance()

    def level(self, accel: Vec, mounting: Quat) -> None:
        """Take gravity's direction from one sample."""
        up = quaternion.rotate(self.strapdown.attitude, vector.unit(accel))
        if self.age_ns <= SECOND:
            # As if the first sample had shown it, so that yaw starts from 0 all the same.
            first = multiply(self.corrections, conjugate(mounting))
            self._turn(
                multiply(euler.level(quaternion.rotate(conjugate(first), up)), conjugate(first))
            )
            self._lose_tilt(UNKNOWN_TILT)
        else:
            self._level_on(up)
        self.levelled = True

    def adopt(self, config: Config, attitude: Quat, takeover: bool) -> None:
        """Take the driver's word for the sensor's attitude."""
        change = multiply(attitude, conjugate(self.strapdown.attitude))
        self._turn(change)
        self.strapdown.attitude = attitude
        if takeover:
            shown = wrap(self.heading.shown - quaternion.twist(change))
            self.heading = Heading(wrap(config.yaw_offset))
            if self.age_ns > SECOND:
                self.heading.shown = shown
            self.hoped_tilt = quaternion.identity()
            self._lead()
        self.window = Window()
        self.levelled = True
        self.tilt_variance = self.yaw_variance = _DRIVER_VARIANCE

    def interrupt(self, gap_ns: i64) -> None:
        """Allow for time in which the body may have turned unseen."""
        self.strapdown.interrupt()
        self.history.forget()
        pace = ONE // 2 + min(vector.norm(self.rate), 4 * RATE_ONE) * (ONE // RATE_ONE)
        self.miss_turn(min(ONE, mul(pace, share(gap_ns, SECOND))))

    def miss_turn(self, sigma: i64) -> None:
        """Allow for a turn that the gyro did not measure, of about sigma Q2.30 radians."""
        variance = sigma * sigma
        self._lose_tilt(min(UNKNOWN_TILT, sqrt(self.filter.tilt_variance() + variance)))
        self.filter.lose_yaw(variance)
        self.heading.lose_yaw(variance)
        self.yaw_variance = self.filter.yaw_variance()
        self.shaken_ns = _SHAKEN_NS

    def zero_yaw(self, yaw: i64) -> None:
        """Take away the body's present yaw."""
        self.heading.turn_by_hand(-yaw)
        self.heading.reckoned = wrap(self.heading.reckoned + self.heading.hoped)
        self.heading.hoped = self.yaw_variance = 0
        self.filter.restart_yaw()
        self._lead()

    def add_mag(self, field: Vec, lead_ns: i64) -> None:
        """Take a reading stamped `lead_ns` after the last sample."""
        if not self.heading.reference.started:
            lead: i64 = div(lead_ns * ONE, SECOND) if magnitude(lead_ns) < _SAME_CLOCK_NS else 0
            rotation = quaternion.to_matrix(self.strapdown.attitude)
            self.heading.compass.add(field, rotation, self.rate, lead)

    def add_reference(self, config: Config, attitude: Quat, variances: Vec, late_ns: i64) -> i64:
        """Take the sensor's attitude as it was `late_ns` ago. A variance of 0 means unused."""
        now = self.gyro_attitude()
        then: Quat | None = None
        if 0 < late_ns <= _LATEST_NS:
            then = self.history.at(self.age_ns - late_ns, self.age_ns, now)
        elif -_LATEST_NS < late_ns <= 0:
            ahead = vector.divided(vector.times(self.rate, -late_ns), PER_HALF_TURN)
            then = multiply(now, quaternion.exp(ahead))
        if then is None:
            return reference.UNTIMELY
        difference = multiply(attitude, conjugate(multiply(self.corrections, then)))
        verdict: i64 = reference.USED
        if variances[2] > 0:
            sigma = self.filter.drift_sigma()
            verdict = self.heading.reference.measure(difference, variances[2], self.age_ns, sigma)
            self.heading.aim(config)
        if verdict != reference.OUTLIER and min(variances[0], variances[1]) > 0:
            self._measure_tilt(difference, max(variances[0], variances[1]))
        return verdict

    def _measure_tilt(self, difference: Quat, variance: i64) -> None:
        x, y, z = quaternion.to_matrix(difference)[2]  # the reference's up, in the level frame
        p = self.filter.covariance
        if z > 0 and hypot(x, y) < reference.GATE * sqrt(self.filter.tilt_variance() + variance):
            p.measure(ANGLE, y, variance)
            p.measure(ANGLE + 1, -x, variance)
            angle = self.filter.take_correction()
            self._turn(_tilt(angle))
            self.heading.reckoned = wrap(self.heading.reckoned + from_radians(angle[2]))

    def _recover(self, window: Window) -> bool:
        """Level afresh if the tilt is too wrong for a linear filter. Tell whether it was."""
        steady, motion = self.filter.steadiness, self.filter.motion
        violent = window.mean_spin() > _VIOLENT_SPIN
        self.shaken_ns = _SHAKEN_NS if violent else max(0, self.shaken_ns - window.span_ns)
        self.discord_ns = max(0, self.discord_ns - window.span_ns)
        if not vector.is_zero(up := motion.true_up()):
            self._level_on(up)
            if self.shaken_ns == 0 and motion.age_ns > 3 * SECOND:
                self.discord_ns = min(self.discord_ns + _DISCORD_NS, 4 * _DISCORD_NS)
            # Starting the mean again from one window would swing with every shake.
            motion.restart()
            self.filter.motion = motion
            return True
        if self.shaken_ns > 0 and steady.steady_ns >= _CALM_NS and steady.quiet() and not violent:
            self.shaken_ns = 0
            up = vector.unit(window.force)
            unaccelerated = magnitude(vector.norm(steady.mean_accel) - GRAVITY) < GRAVITY // 25
            if unaccelerated and hypot(up[0], up[1]) > _OFF_LEVEL:
                self._level_on(up)
                return True
        return False

    def _level_on(self, up: Vec) -> None:
        self._turn(quaternion.shortest_arc(up, (0, 0, ONE)))
        self._lose_tilt(UNKNOWN_TILT)

    def _lose_tilt(self, sigma: i64) -> None:
        self.filter.lose_tilt(sigma)
        self.filter.steadiness.steady_ns = 0
        self.window.force = vector.zero()
        self.window.accel = vector.zero()
        self.window.felt_seconds = 0
        self.tilt_variance = sigma * sigma

    def _turn(self, change: Quat) -> None:
        self.strapdown.attitude = quaternion.renormalize(multiply(change, self.strapdown.attitude))
        self.corrections = quaternion.renormalize(multiply(change, self.corrections))

    def gyro_attitude(self) -> Quat:
        """Give the turn since the start, as the gyro alone has it."""
        return quaternion.relative(self.corrections, self.strapdown.attitude)

    def _lead(self) -> None:
        self.lead = multiply(quaternion.about_axis(2, self.heading.shown), self.hoped_tilt)


def _tilt(angles: Vec) -> Quat:
    """Build the rotation by the level part of a rotation vector."""
    return quaternion.exp(vector.shifted((angles[0], angles[1], 0), 1))
