"""The attitude estimate: integrates every sample and corrects ten times a second.

The gyro carries the sensor's attitude in the level frame, whose z the tilt filter keeps up and
whose yaw nothing ever corrects. Heading is an offset outside it, so it cannot disturb tilt.
"""

from typing import Final

from quat_attitude.core import euler, quaternion, vector
from quat_attitude.core.formats import ns_to_q30, q24_to_q30, vec_q30_to_q20, vec_q30_to_q24
from quat_attitude.core.quaternion import Quat, conjugate, multiply
from quat_attitude.core.scalar import (
    LIMIT,
    MILLISECOND,
    ONE,
    RATE_ONE,
    SECOND,
    div,
    magnitude,
    mul,
    sqrt,
)
from quat_attitude.core.trig import from_radians, wrap
from quat_attitude.core.vector import Vec
from quat_attitude.core.word import i64
from quat_attitude.engine.checkpoint import COMPASS, RECEIVER, Checkpoint
from quat_attitude.engine.config import Config
from quat_attitude.engine.estimation.easing import Easing
from quat_attitude.engine.estimation.heading.drift import Drift
from quat_attitude.engine.estimation.heading.offset import UNKNOWN_VARIANCE, Heading, from_enu
from quat_attitude.engine.estimation.history import History, Moment
from quat_attitude.engine.estimation.innovation import InnovationTest
from quat_attitude.engine.estimation.recovery import Recovery
from quat_attitude.engine.estimation.strapdown import PER_HALF_TURN, Strapdown
from quat_attitude.engine.estimation.tilt import (
    LEVELLED_TILT,
    UNKNOWN_TILT,
    TiltFilter,
    tilt_between,
    tilt_by,
)
from quat_attitude.engine.estimation.velocity.aiding import Aiding
from quat_attitude.engine.estimation.window import PERIOD_NS, Window
from quat_attitude.engine.status import MAG_DISTURBED, MAG_IN_USE, Status

_LATEST_NS: Final[i64] = 550 * MILLISECOND
_UNMODELLED: Final[i64] = ONE // 170  # 0.34°: axes out of true, and timing
_UNMODELLED_VARIANCE: Final[i64] = _UNMODELLED * _UNMODELLED
_DRIVER_VARIANCE: Final[i64] = (ONE // 30) * (ONE // 30)


class Estimator:
    """Variances are in rad² with 60 fraction bits."""

    def __init__(self, config: Config, attitude: Quat) -> None:
        """Start from the sensor's attitude in the z-up world."""
        self.strapdown = Strapdown(attitude)
        self.window = Window()
        self.filter = TiltFilter(config, attitude)
        self.recovery = Recovery()
        self.innovation = InnovationTest()
        self.heading = Heading(wrap(config.yaw_offset))
        self.aiding = Aiding()
        self.history = History()
        self.gained: Vec = (0, 0, 0)  # velocity, in the windows that are closed
        self.corrections = attitude  # turns the gyro's own attitude into the strapdown's
        self.to_world: Quat = quaternion.about_axis(2, config.yaw_offset)  # from the level frame
        self.easing = Easing()
        self.age_ns: i64 = 0
        self.levelled = config.has_initial
        self.rate: Vec = (0, 0, 0)  # corrected, in the sensor
        self.tilt_variance: i64 = self.filter.tilt_variance
        self.yaw_variance: i64 = 0
        self.doubt: i64 = 0  # what the innovation test adds to both

    def attitude(self) -> Quat:
        """Give the sensor's attitude in the z-up world."""
        return multiply(self.to_world, self.strapdown.attitude)

    def variances(self) -> tuple[i64, i64]:
        """Give the variance of tilt about either level axis, and that of yaw."""
        tilt = self.tilt_variance + _UNMODELLED_VARIANCE + self.easing.variance()
        # In the first second a heading source may still make yaw step.
        least = tilt if self.age_ns <= SECOND else _UNMODELLED_VARIANCE
        yaw, doubt = max(least, self.heading.variance(self.yaw_variance)), self.doubt
        return min(tilt + doubt, UNKNOWN_VARIANCE), min(yaw + doubt, UNKNOWN_VARIANCE)

    def step(self, config: Config, gyro: Vec, accel: Vec, step_ns: i64) -> None:
        """Integrate one sample. Acceleration is zero where it is not to be used."""
        errors = self.filter
        rate = vector.sub(gyro, vec_q30_to_q24(errors.bias))
        self.rate = vector.saturate(vector.sub(rate, vector.scale_each(rate, errors.scale)), LIMIT)
        if step_ns == 0:
            self.window.start_from(gyro, accel)
            self.history.remember(self._now())
            return
        self.age_ns += step_ns
        self.strapdown.step(self.rate, step_ns)
        rotation = quaternion.to_matrix(self.strapdown.midway)
        step = self.window.add_turn(rotation, gyro, self.rate, step_ns)
        if not vector.is_zero(accel):
            force = vector.apply(rotation, vector.sub(accel, vec_q30_to_q20(errors.accel_bias)))
            self.window.add_force(accel, force, step)
        if self.heading.shown != self.heading.target or not vector.is_zero(self.easing.tilt):
            self.easing.decay(step_ns)
            self.heading.slew(config, self.age_ns, step_ns)
            self._join_frames()
        if self.age_ns >= self.history.due_ns:
            self.history.remember(self._now())

    def make_up(self, rate: Vec, accel: Vec, step_ns: i64) -> None:
        """Add what was kept back from the last step."""
        self.strapdown.interrupt()
        self.strapdown.step(vector.saturate(rate, LIMIT), step_ns)
        self.strapdown.interrupt()
        force = quaternion.rotate(self.strapdown.midway, vector.saturate(accel, LIMIT // 2))
        self.window.force = vector.accumulate(self.window.force, force, ns_to_q30(step_ns))

    def due(self) -> bool:
        return self.window.span_ns >= PERIOD_NS

    def correct(self, config: Config) -> None:
        """Run the filters, once a window's worth of samples is `due`."""
        window, errors = self.window, self.filter
        self.window, self.easing.held = window.following(), False
        self.gained = vector.add(self.gained, window.velocity_gain())
        old_bias = errors.bias
        errors.predict(config, window)
        if window.accel_seconds > 0:
            self.innovation.follow(window, self.recovery.gravity, errors.tilt_variance)
        measured = window.accel_seconds > 0 and not self._recover(window)
        if measured:
            self._measure(window)
        self.aiding.close(errors, window)
        self.apply_correction()
        if measured:
            errors.adapt(window, self.strapdown.attitude)

        up = vector.divided(window.rotation[2], window.seconds)
        bias_step = vector.dot(vector.sub(errors.bias, old_bias), up)
        self.heading.update(config, window, Drift(window, errors.drift_stddev(up), bias_step))
        self.heading.choose(self.yaw_variance)
        self.heading.aim(config)

    def level(self, accel: Vec, mounting: Quat) -> None:
        """Take gravity's direction from one sample."""
        up = quaternion.rotate(self.strapdown.attitude, vector.unit(accel))
        if self.age_ns <= SECOND:
            # As if the first sample had shown it, so that yaw starts from 0 all the same.
            first = multiply(self.corrections, conjugate(mounting))
            self._turn(
                multiply(euler.level(quaternion.rotate(conjugate(first), up)), conjugate(first))
            )
            self._start_again()
        else:
            self._level_on(up)
        self.innovation.restart()
        self.filter.lose_tilt(self.strapdown.attitude, LEVELLED_TILT)
        self._publish_variances()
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
            self._join_frames()
        self.window = self.window.following()
        self.levelled = True
        self.tilt_variance = self.yaw_variance = _DRIVER_VARIANCE

    def interrupt(self, gap_ns: i64) -> None:
        """Allow for time in which the body may have turned unseen."""
        self.strapdown.interrupt()
        self.history.forget()
        pace = ONE // 2 + q24_to_q30(min(vector.norm(self.rate), 4 * RATE_ONE))
        self.miss_turn(min(ONE, mul(pace, ns_to_q30(gap_ns))))

    def miss_turn(self, stddev: i64) -> None:
        """Allow for a turn that the gyro did not measure, of about `stddev` Q2.30 radians."""
        variance, errors = stddev * stddev, self.filter
        tilt = min(UNKNOWN_TILT, sqrt(errors.tilt_variance + variance))
        errors.lose_tilt(self.strapdown.attitude, tilt)
        errors.lose_yaw(variance)
        self.heading.lose_yaw(variance)
        self.window.forget_force()
        self.aiding.interrupt()
        self.recovery.shake()
        self.innovation.restart()
        self._publish_variances()

    def acquit_gyro(self) -> None:
        """Start tilt again once a faulty gyro has come right. Yaw is lost."""
        self.filter.forget_gyro()
        self.innovation = InnovationTest()
        self.miss_turn(ONE)

    def zero_yaw(self, yaw: i64) -> None:
        """Take away the body's present yaw."""
        self.heading.turn_by_hand(-yaw)
        if not self.aiding.receiver.aligned:
            self.yaw_variance = 0
            self.filter.restart_yaw(0)
        self._join_frames()

    def show(self, attitude: Quat, held: bool) -> None:
        """Show this attitude: `held` until the next correction, or only to ease off from."""
        own = self.strapdown.attitude
        self.easing.tilt, self.easing.held = tilt_between(own, attitude), held
        eased = multiply(tilt_by(self.easing.tilt), own)
        self.heading.shown = wrap(quaternion.twist(multiply(attitude, conjugate(eased))))
        if held:
            self.heading.target = self.heading.shown
        self._join_frames()

    def attitude_before(self, late_ns: i64) -> Quat | None:
        """Give the sensor's attitude in the level frame a moment ago, or None if too long ago."""
        now = self._now()
        if -_LATEST_NS < late_ns <= 0:
            ahead = vector.divided(vector.times(self.rate, -late_ns), PER_HALF_TURN)
            return multiply(self.corrections, multiply(now.attitude, quaternion.exp(ahead)))
        then = self.history.at(self.age_ns - late_ns, now) if 0 < late_ns <= _LATEST_NS else None
        return None if then is None else multiply(self.corrections, then.attitude)

    def apply_correction(self) -> None:
        """Apply what has just been measured."""
        angle = self.filter.take_correction()
        self._turn(tilt_by(angle))
        self._reckon(angle[2])
        self._publish_variances()

    def report(self, status: Status) -> None:
        status.age_ns, status.levelled = self.age_ns, self.levelled
        status.at_rest = self.filter.standstill.resting
        self.aiding.report(status)
        status.wheel_scale = self.filter.installation.wheels[0]
        status.heading_source, status.north_known = self.heading.source, self.heading.north_known
        compass = self.heading.compass
        status.magnetometer_unfit = compass.consistency.unfit
        if compass.consistency.sound():
            status.iron, status.iron_stddev = compass.iron, compass.iron_stddev()
            status.field_strength = compass.strength()
            status.mag_exponent = compass.readings.exponent
        if self.heading.source == COMPASS and not compass.readings.silent():
            status.magnetometer = MAG_DISTURBED if compass.disturbed() else MAG_IN_USE

    def record(self, config: Config, checkpoint: Checkpoint) -> None:
        checkpoint.age_ns, checkpoint.attitude = self.age_ns, self.attitude()
        self.filter.record(checkpoint)
        self.heading.record(config, checkpoint)

    def resume(self, config: Config, checkpoint: Checkpoint, trusted: bool) -> None:
        """Start from a checkpoint. If it is not trusted, only its yaw is kept, as a guess."""
        attitude = multiply(
            quaternion.about_axis(2, -checkpoint.heading_offset), checkpoint.attitude
        )
        self.strapdown, self.corrections = Strapdown(attitude), attitude
        self.age_ns, self.levelled = checkpoint.age_ns, trusted
        self.heading.resume(config, checkpoint, attitude, trusted)
        self._join_frames()
        if trusted:
            self.filter.resume(checkpoint, attitude)
            if checkpoint.heading_source == RECEIVER:
                stddev = min(checkpoint.yaw_stddev, ONE)
                self.aiding.receiver.align(self.filter, wrap(-from_enu(config)), stddev)
                self.heading.receiver_heard = True
                self.heading.hear_receiver(self.aiding.receiver)
                self.heading.choose(0)
        else:
            self.filter.start_again(attitude)
            self.filter.lose_yaw(UNKNOWN_VARIANCE if self.age_ns > SECOND else 0)
        self._publish_variances()

    def _measure(self, window: Window) -> None:
        aiding, errors = self.aiding, self.filter
        if aiding.heard():
            now, reckoned = self._now(), self.heading.reckoned
            aiding.measure(errors, self.history, now, self.corrections, reckoned)
            self.heading.hear_receiver(aiding.receiver)
        errors.measure(window, self.strapdown.attitude, aiding.travel())
        if not aiding.receiver.aligned:
            self._regain(errors.standstill.regained_yaw)

    def _now(self) -> Moment:
        gained = vector.add(self.gained, self.window.velocity_gain())
        return Moment(self.age_ns, self.gyro_attitude(), gained)

    def _recover(self, window: Window) -> bool:
        """Level afresh if the tilt is too wrong for a linear filter. Tell whether it was."""
        errors = self.filter
        steady = vector.sub(errors.steadiness.mean_accel, vec_q30_to_q20(errors.accel_bias))
        force = quaternion.rotate(self.strapdown.attitude, steady)
        up = self.recovery.true_up(window, errors.steadiness, force)
        if vector.is_zero(up):
            return False
        if self.recovery.unexplained():
            errors.doubt_sensors()
        self._level_on(up)
        return True

    def _regain(self, yaw: i64) -> None:
        """Give back yaw that a wrong bias has cost. It may have cost tilt too."""
        if yaw != 0:
            self._reckon(yaw)
            roughly = min(div(magnitude(yaw), 20), ONE)
            self.filter.lose_yaw(roughly * roughly)
            self.recovery.shake()

    def _level_on(self, up: Vec) -> None:
        self._turn(quaternion.shortest_arc(up, (0, 0, ONE)))
        self._start_again()

    def _start_again(self) -> None:
        self.filter.start_again(self.strapdown.attitude)
        self.window.forget_force()
        self.aiding.interrupt()
        self._publish_variances()

    def _publish_variances(self) -> None:
        tilt, self.yaw_variance = self.filter.published_variances(self.aiding.in_use())
        unseen = self.aiding.unseen_tilt()
        self.tilt_variance = tilt + unseen * unseen
        # An aid that agrees accounts for the acceleration.
        self.doubt = 0 if self.aiding.in_use() else self.innovation.variance

    def _reckon(self, yaw: i64) -> None:
        """Add a correction of yaw, in Q30 radians, to the heading that needs no source."""
        self.heading.reckoned = wrap(self.heading.reckoned + from_radians(yaw))

    def _turn(self, change: Quat) -> None:
        self.strapdown.attitude = quaternion.renormalize(multiply(change, self.strapdown.attitude))
        self.corrections = quaternion.renormalize(multiply(change, self.corrections))
        self.recovery.turn(change)
        self.innovation.turn(change)
        if self.aiding.heard():
            self.aiding.turn(change)

    def gyro_attitude(self) -> Quat:
        """Give the turn since the start, as the gyro alone has it."""
        return quaternion.relative(self.corrections, self.strapdown.attitude)

    def _join_frames(self) -> None:
        self.to_world = quaternion.about_axis(2, self.heading.shown)
        if not vector.is_zero(self.easing.tilt):
            self.to_world = multiply(self.to_world, tilt_by(self.easing.tilt))
