"""The attitude estimate: integrates every sample and corrects ten times a second.

The gyro carries the sensor's attitude in the level frame, whose z the filter keeps up. Corrections
of yaw add up outside it, so one of any size leaves tilt and velocity as they are.
"""

from typing import Final

from quat_attitude.core import euler, matrix, quaternion, vector
from quat_attitude.core.formats import ns_to_q30, q24_to_q30, vec_q30_to_q20, vec_q30_to_q24
from quat_attitude.core.quaternion import Quat, conjugate, multiply
from quat_attitude.core.scalar import LIMIT, ONE, RATE_ONE, SECOND, div, sqrt
from quat_attitude.core.trig import wrap
from quat_attitude.core.vector import Vec
from quat_attitude.core.word import i64
from quat_attitude.engine.aids import suite
from quat_attitude.engine.checkpoint import AIDS, MAGNETOMETER_AID, REFERENCE_AID, Checkpoint
from quat_attitude.engine.config import Config
from quat_attitude.engine.estimation.absence import Absence, kept_yaw_stddev
from quat_attitude.engine.estimation.constraints import measure_cruise, measure_standstill
from quat_attitude.engine.estimation.filter import UNKNOWN_TILT, AttitudeFilter, tilt_by
from quat_attitude.engine.estimation.gravity_test import GravityTest
from quat_attitude.engine.estimation.heading import Heading
from quat_attitude.engine.estimation.history import History, Moment
from quat_attitude.engine.estimation.model import ANGLE
from quat_attitude.engine.estimation.strapdown import Strapdown
from quat_attitude.engine.estimation.uncertainty import uncertainty
from quat_attitude.engine.estimation.window import PERIOD_NS, Window
from quat_attitude.engine.status import Status

_DRIVER_VARIANCE: Final[i64] = (ONE // 30) * (ONE // 30)
_LOST_TURN: Final[i64] = 3 * ONE  # the σ of a turn of which nothing is known


class Estimator:
    """Variances are in rad² with 60 fraction bits."""

    def __init__(self, config: Config, attitude: Quat) -> None:
        """Start from the sensor's attitude in the z-up world."""
        self.strapdown = Strapdown(attitude)
        self.window = Window()
        self.filter = AttitudeFilter(config, attitude, suite.states())
        self.gravity = GravityTest()
        self.aids = suite.Aids()
        self.heading = Heading(config)
        self.history = History()
        self.absence = Absence()
        self.gained: Vec = (0, 0, 0)  # velocity, in the windows that are closed
        self.corrections = attitude  # turns the gyro's own attitude into the strapdown's
        self.to_world: Quat = quaternion.about_axis(2, config.yaw_offset)  # from the level frame
        self.age_ns: i64 = 0
        self.levelled = config.has_initial
        self.rate: Vec = (0, 0, 0)  # corrected, in the sensor
        self.variances: tuple[i64, i64] = (0, 0)  # as `uncertainty` gives them
        self._publish()

    def attitude(self) -> Quat:
        """Give the sensor's attitude in the z-up world."""
        return multiply(self.to_world, self.strapdown.attitude)

    def gyro_attitude(self) -> Quat:
        """Give the turn since the start, as the gyro alone has it."""
        return quaternion.relative(self.corrections, self.strapdown.attitude)

    def step(self, config: Config, gyro: Vec, accel: Vec, step_ns: i64) -> None:
        """Integrate one sample. Acceleration is zero where it is not to be used."""
        ekf = self.filter
        rate = vector.sub(gyro, vec_q30_to_q24(ekf.bias))
        self.rate = vector.saturate(vector.sub(rate, vector.scale_each(rate, ekf.scale)), LIMIT)
        if step_ns == 0:
            self.window.start_from(gyro, accel)
            self.history.remember(self._now())
            return
        self.age_ns += step_ns
        self.strapdown.step(self.rate, step_ns)
        rotation = quaternion.to_matrix(self.strapdown.midway)
        step = self.window.add_turn(rotation, gyro, self.rate, step_ns)
        if not vector.is_zero(accel):
            force = vector.apply(rotation, vector.sub(accel, vec_q30_to_q20(ekf.accel_bias)))
            self.window.add_force(accel, force, step)
        if self.heading.shown != self.heading.target:
            self.heading.slew(config, self.age_ns, step_ns)
            self._publish()
        if self.age_ns >= self.history.due_ns:
            self.history.remember(self._now())

    def add_late(self, rate: Vec, accel: Vec, step_ns: i64) -> None:
        """Integrate a jump that was left out of the last step, and has proved real."""
        self.strapdown.interrupt()
        self.strapdown.step(vector.saturate(rate, LIMIT), step_ns)
        self.strapdown.interrupt()
        force = quaternion.rotate(self.strapdown.midway, vector.saturate(accel, LIMIT // 2))
        self.window.force = vector.accumulate(self.window.force, force, ns_to_q30(step_ns))

    def due(self) -> bool:
        return self.window.span_ns >= PERIOD_NS

    def correct(self, config: Config, mounting: Quat) -> None:
        """Run the filter, once a window's worth of samples is `due`."""
        window, ekf, aids = self.window, self.filter, self.aids
        self.window = window.following()
        self.gained = vector.add(self.gained, window.velocity_gain())
        aids.listen(config, window, ekf.standstill.resting)
        ekf.predict(config, window, aids.give_velocity())
        felt = window.accel_seconds > 0 and not self._levels_afresh(window)
        for index in range(AIDS):
            self._use_aid(config, index, window, mounting, felt or index == REFERENCE_AID)
        if felt:
            if not aids.give_velocity():
                measure_cruise(ekf, window, self.strapdown.attitude)
            measure_standstill(ekf, window, aids.travel(), aids.show_turns())
            ekf.settle_yaw(aids.hold_yaw())
            if self.absence.stddev > 0:
                self.absence.settle(ekf, aids.magnetometer, self.strapdown.attitude)
        self._apply_correction()
        if felt:
            ekf.adapt(window, self.strapdown.attitude, aids.give_velocity(), aids.hold_yaw())
        self.levelled = self.levelled or aids.reference.levels
        self.heading.aim(config, ekf, aids)
        self._publish()

    def level(self, accel: Vec, mounting: Quat) -> None:
        """Take gravity's direction from one sample."""
        up = quaternion.rotate(self.strapdown.attitude, vector.unit(accel))
        if self.age_ns <= SECOND:
            # As if the first sample had shown it, so that yaw starts from 0 all the same.
            first = multiply(self.corrections, conjugate(mounting))
            self._level_by(
                multiply(euler.level(quaternion.rotate(conjugate(first), up)), conjugate(first))
            )
        else:
            self._level_by(quaternion.shortest_arc(up, (0, 0, ONE)))
        self.gravity.restart()
        self.filter.tilt_drift, self.levelled = 0, True
        self._publish()

    def adopt(self, config: Config, attitude: Quat, takeover: bool) -> None:
        """Take the driver's word for the sensor's attitude."""
        change, ekf = multiply(attitude, conjugate(self.strapdown.attitude)), self.filter
        self._turn(change, vector.zero())
        self.strapdown.attitude = attitude
        if takeover:
            shown = wrap(self.heading.shown - quaternion.twist(change))
            self.aids, self.heading = suite.Aids(), Heading(config)
            ekf.drop_aids()
            if self.age_ns > SECOND:
                self.heading.shown = shown
        self.window = self.window.following()
        self.levelled = True
        ekf.tilt_variance = ekf.yaw_variance = self.heading.variance = _DRIVER_VARIANCE
        self._publish()

    def interrupt(self, config: Config, gap_ns: i64) -> None:
        """Allow for time in which the body may have turned unseen."""
        self.strapdown.interrupt()
        self.history.forget()
        pace = ONE // 2 + q24_to_q30(min(vector.norm(self.rate), 4 * RATE_ONE))
        self.miss_turn(config, div(pace * (min(gap_ns, 60 * SECOND) // 1000), 1_000_000))

    def miss_turn(self, config: Config, stddev: i64) -> None:
        """Allow for a turn that the gyro did not measure, of about `stddev` Q30 radians."""
        ekf, tilt = self.filter, min(stddev, UNKNOWN_TILT)
        tilt = min(UNKNOWN_TILT, sqrt(ekf.tilt_variance + tilt * tilt))
        ekf.lose_tilt(self.strapdown.attitude, tilt)
        ekf.lose_yaw(min(stddev, _LOST_TURN))
        ekf.tilt_drift = min(ekf.tilt_drift + stddev, ONE)
        self.window.forget_force()
        self.aids.interrupt()
        self.gravity.restart()
        self._refresh(config)

    def miss_force(self, step_ns: i64) -> None:
        """Allow for a sample whose acceleration was larger than it reads."""
        self.window.clipped_seconds += ns_to_q30(step_ns)
        self.aids.odometry.gate.agreement.interrupt()
        self.aids.receiver.gate.agreement.interrupt()

    def restart_after_gyro_fault(self, config: Config) -> None:
        """Start tilt again once a faulty gyro has come right. Yaw is lost."""
        self.filter.forget_gyro()
        self.gravity = GravityTest()
        self.miss_turn(config, _LOST_TURN)

    def zero_yaw(self, config: Config, yaw: i64) -> None:
        """Take away the body's present yaw. What was unsure about it passes to the aids' frames."""
        self.heading.turn_by_hand(-yaw)
        for index in range(AIDS):
            if (first := self.aids.get(index).first) > 0:
                self.filter.kalman.couple(first, ANGLE, matrix.single(0, 2, ONE))
        self.filter.restart_yaw()
        self.absence = Absence()
        self._publish()

    def report(self, status: Status) -> None:
        status.age_ns, status.levelled = self.age_ns, self.levelled
        status.at_rest = self.filter.standstill.resting
        status.heading_source, status.north_conflict = self.heading.source, self.heading.conflict
        self.aids.report(self.filter, status)

    def record(self, config: Config, checkpoint: Checkpoint) -> None:
        checkpoint.age_ns, checkpoint.attitude = self.age_ns, self.attitude()
        self.filter.record(checkpoint)
        self.heading.record(config, checkpoint)
        for index in range(AIDS):
            aid = self.aids.get(index)
            aid.gate.record(checkpoint.aids[index])
            if aid.first > 0:
                aid.record(config, self.filter, checkpoint)

    def resume(self, config: Config, checkpoint: Checkpoint, trusted: bool) -> None:
        """Start from a checkpoint. If it is not trusted, only its yaw is kept, as a guess."""
        to_level, ekf = quaternion.about_axis(2, -checkpoint.heading_offset), self.filter
        attitude = multiply(to_level, checkpoint.attitude)
        self.strapdown, self.corrections = Strapdown(attitude), attitude
        self.age_ns, self.levelled = checkpoint.age_ns, trusted
        self.heading.resume(config, checkpoint)
        if trusted:
            ekf.resume(checkpoint, attitude)
            for index in range(AIDS):
                aid = self.aids.get(index)
                aid.gate.resume(checkpoint.aids[index])
                aid.resume(config, ekf, checkpoint, attitude)
        else:
            ekf.start_again(attitude)
            ekf.lose_yaw(_LOST_TURN if self.age_ns > SECOND else 0)
        self._refresh(config)

    def recall(self, config: Config, before: Checkpoint, absence_ns: i64) -> bool:
        """Start from an earlier run's checkpoint, which this changes. Tell whether yaw is kept."""
        ekf, aids = self.filter, self.aids
        stddev: i64 = 0 if config.has_initial else kept_yaw_stddev(before, absence_ns)
        # A new level frame starts at the body's yaw.
        body = multiply(before.attitude, conjugate(before.mounting))
        turn = euler.to_rpy(body)[2] - before.heading_offset
        before.heading_offset = wrap(before.heading_offset + turn)
        ekf.recall(before)
        for index in range(AIDS):
            record = before.aids[index]
            record.heading = wrap(record.heading + turn)
            record.heading_stddev = record.heading_stddev if stddev > 0 else 0
            if index != MAGNETOMETER_AID:
                aids.get(index).resume(config, ekf, before, self.strapdown.attitude)
        aids.magnetometer.recall(config, ekf.kalman, before)
        aids.receiver.expected = False
        if stddev > 0:
            self.heading.resume(config, before)
            self.absence.begin(before, stddev)
            ekf.lose_yaw(_LOST_TURN)
        self._refresh(config)
        return stddev > 0

    def _use_aid(
        self, config: Config, index: i64, window: Window, mounting: Quat, usable: bool
    ) -> None:
        aid = self.aids.get(index)
        if aid.first > 0:
            aid.add_noise(self.filter.kalman, window)
        if aid.readings.count > 0 and usable:
            now, frame = self._now(), self.corrections
            then = self.history.kinematics(aid.time_ns(), aid.length_ms, now, frame, mounting)
            if then is not None and self.aids.update(config, self.filter, aid, then):
                self._apply_correction()  # a first guess is too large for the next to be linear in
        aid.readings.clear()

    def _levels_afresh(self, window: Window) -> bool:
        """Run the gravity test. An estimate that a velocity aid confirms is left as it is."""
        gravity, ekf = self.gravity, self.filter
        steady = vector.sub(ekf.steadiness.mean_accel, vec_q30_to_q20(ekf.accel_bias))
        force = quaternion.rotate(self.strapdown.attitude, steady)
        gravity.follow(window, ekf.steadiness, force, ekf.tilt_variance)
        if self.aids.give_velocity():
            return False
        up = gravity.true_up(window, ekf.steadiness, force, ekf.standstill.seen)
        if vector.is_zero(up):
            return False
        if not gravity.starting():
            ekf.doubt_sensors()
        self._level_by(quaternion.shortest_arc(up, (0, 0, ONE)))
        ekf.tilt_drift = ONE
        return True

    def _level_by(self, change: Quat) -> None:
        self._turn(change, vector.zero())
        self.filter.start_again(self.strapdown.attitude)
        self.window.forget_force()
        self.aids.interrupt()

    def _apply_correction(self) -> None:
        ekf = self.filter
        posterior = ekf.posterior()
        for index in range(AIDS):
            if (aid := self.aids.get(index)).first > 0:
                aid.take_correction(ekf.kalman, posterior)
        before = ekf.accel_bias
        change = tilt_by(ekf.take_correction(posterior))
        self._turn(change, vec_q30_to_q20(vector.sub(ekf.accel_bias, before)))

    def _refresh(self, config: Config) -> None:
        self._apply_correction()
        self.heading.aim(config, self.filter, self.aids)
        self._publish()

    def _publish(self) -> None:
        self.to_world = quaternion.about_axis(2, self.heading.shown)
        self.variances = uncertainty(
            self.filter, self.gravity, self.aids, self.heading, self.age_ns
        )

    def _now(self) -> Moment:
        gained = vector.add(self.gained, self.window.velocity_gain())
        return Moment(self.age_ns, self.gyro_attitude(), gained)

    def _turn(self, change: Quat, accel_bias: Vec) -> None:
        self.strapdown.attitude = quaternion.renormalize(multiply(change, self.strapdown.attitude))
        self.corrections = quaternion.renormalize(multiply(change, self.corrections))
        self.gravity.turn(change)
        self.aids.turn(change, quaternion.rotate(self.strapdown.attitude, accel_bias))
