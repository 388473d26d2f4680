"""The attitude estimate: integrates every sample, and corrects five times a second.

Strapdown integration gives the sensor's attitude in the strapdown frame, which drifts. The filter
rotates that into the level frame, whose z is up, and the heading yaws that into the world.
"""

from typing import Final

from quat_attitude.core import euler, q24, quaternion, vector
from quat_attitude.core.formats import ns_to_q24, ns_to_q30, q30_to_q24, vec_q24_to_q30
from quat_attitude.core.q24 import SQUARE, UNIT
from quat_attitude.core.quaternion import Quat, conjugate, multiply
from quat_attitude.core.scalar import LIMIT, ONE, SECOND, sqrt
from quat_attitude.core.trig import wrap
from quat_attitude.core.vector import Vec
from quat_attitude.core.word import i64
from quat_attitude.engine.aids.suite import Aids
from quat_attitude.engine.checkpoint import (
    AHEAD,
    ANGLE,
    BIAS,
    FROM_FIELD,
    FUSING,
    GNSS_AID,
    MAGNETOMETER_AID,
    ODOMETRY_AID,
    SCALE,
    STATES,
    TILT,
    WAITING,
    Checkpoint,
)
from quat_attitude.engine.config import Config
from quat_attitude.engine.counts import Counts
from quat_attitude.engine.estimation import absence, carry_over
from quat_attitude.engine.estimation.filter import UNKNOWN, AttitudeFilter
from quat_attitude.engine.estimation.heading import Heading
from quat_attitude.engine.estimation.history import History
from quat_attitude.engine.estimation.model import Motion
from quat_attitude.engine.estimation.watchdog import Watchdog
from quat_attitude.engine.estimation.window import PERIOD_NS, first_window
from quat_attitude.engine.inputs import Reading
from quat_attitude.engine.status import Status

UNKNOWN_VARIANCE: Final[i64] = UNKNOWN << 12  # as published, in Q4.60

_LOST_TURN: Final[i64] = UNIT * 7 // 4  # rad: the σ of an unknown rotation
_LOST_TILT: Final[i64] = UNIT * 3 // 10  # rad: the largest tilt σ that linearisation allows
_LEAST_VARIANCE: Final[i64] = SQUARE // 170 // 170  # (0.34°)², for misalignment and timing


class Estimator:
    def __init__(self, config: Config, attitude: Quat) -> None:
        """Start from the sensor's attitude in the z-up world."""
        self.history = History()
        self.window = first_window(vector.zero(), vector.zero())
        self.filter = AttitudeFilter(config, attitude)
        self.watchdog = Watchdog()
        self.aids = Aids()
        self.heading = Heading(config)
        self.levelled = config.has_initial
        self.coarse_tilt = False  # tilt is from one sample, so level again on the next window
        self.up_before: Vec = (0, 0, 0)  # a checkpoint's up in the sensor, until yaw is confirmed
        self.resting_bias: Vec = (0, 0, 0)  # the estimate at the last standstill, before any fault

        # As of the last correction.
        self.bias: Vec = (0, 0, 0)
        self.scale: Vec = (0, 0, 0)  # Q2.30
        self.to_world: Quat = attitude  # from the strapdown frame
        self.variances: tuple[i64, i64] = (0, 0)  # Q4.60: of tilt about either axis, and of yaw
        self.rate: Vec = (0, 0, 0)  # of the last sample, corrected, in the sensor
        self._publish()

    def attitude(self) -> Quat:
        """Give the sensor's attitude in the z-up world."""
        return multiply(self.to_world, self.history.strapdown.attitude)

    def step(self, config: Config, gyro: Vec, accel: Vec, step_ns: i64) -> None:
        """Integrate one sample. Acceleration is zero where it is not to be used."""
        history, rate = self.history, vector.sub(gyro, self.bias)
        self.rate = vector.saturate(vector.sub(rate, vector.scale_each(rate, self.scale)), LIMIT)
        if step_ns == 0:
            gap_ns, self.window = self.window.gap_ns, first_window(gyro, accel)
            self.window.gap_ns = gap_ns
        else:
            history.now_ns += step_ns
            history.strapdown.step(self.rate, step_ns)
            rotation = quaternion.to_matrix(history.strapdown.midway)
            step = self.window.add_turn(rotation, gyro, self.rate, step_ns)
            if not vector.is_zero(accel):
                self.window.add_force(accel, vector.apply(rotation, accel), step)
            if self.heading.published != self.heading.target:
                self.heading.slew(config, history.now_ns, step_ns)
                self._publish()
        if history.now_ns >= history.due_ns:
            history.remember(self.window.delta_v)

    def add_late(self, rate: Vec, accel: Vec, step_ns: i64) -> None:
        """Integrate a suspected spike that was left out of the last step, and has proved real."""
        strapdown = self.history.strapdown
        strapdown.interrupt()
        strapdown.step(vector.saturate(rate, LIMIT), step_ns)
        strapdown.interrupt()
        force = quaternion.rotate(strapdown.midway, vector.saturate(accel, LIMIT // 2))
        self.window.delta_v = vector.accumulate(self.window.delta_v, force, ns_to_q30(step_ns))

    def note_command(self, command: Vec, step_ns: i64) -> None:
        """Accumulate the controller's rate command, in the sensor's axes."""
        self.window.command = vector.accumulate(self.window.command, command, ns_to_q30(step_ns))

    def measure(self, config: Config, counts: Counts, reading: Reading, mounting: Quat) -> None:
        self.aids.mount(mounting)
        self.aids.get(reading.aid).take(config, counts, reading, self.history)

    def due(self) -> bool:
        return self.window.span_ns >= PERIOD_NS

    def correct(self, config: Config, mounting: Quat) -> None:
        """Run the filter, once a window's worth of samples is `due`."""
        window, ekf, aids, history = self.window, self.filter, self.aids, self.history
        self.window = window.following()
        history.delta_v = vector.add(history.delta_v, vector.shifted(window.delta_v, 30))
        m = self._level_if_lost(Motion(ekf.kalman, window, ekf.to_level), mounting)
        aids.update_health(config, ekf.kalman, m, ekf.at_rest())
        ekf.run(config, m, aids, history)
        if window.accel_seconds < window.seconds:
            history.forget()
        self.resting_bias = ekf.kalman.value(BIAS) if ekf.at_rest() else self.resting_bias
        if not vector.is_zero(self.up_before) and history.now_ns > SECOND:
            self._check_recalled_yaw()
        self._refresh(config)

    def level(self, accel: Vec, mounting: Quat) -> None:
        """Initialise tilt from one accelerometer sample."""
        attitude = multiply(self.filter.to_level, self.history.strapdown.attitude)
        self._level(
            quaternion.rotate(attitude, vector.unit(accel)), mounting, STATES[ANGLE].stddevs[0]
        )
        self.window.accel = first_window(vector.zero(), accel).accel
        self.coarse_tilt = True
        self._publish()

    def adopt(self, config: Config, attitude: Quat, takeover: bool) -> None:
        """Use the driver's orientation as the estimate. `takeover` marks the first such sample."""
        if takeover:
            turned = quaternion.twist(multiply(self.attitude(), conjugate(attitude)))
            self._start_filter_again(config)
            resets, self.heading = self.heading.resets, Heading(config)
            self.heading.resets = resets + 1 if self.history.now_ns > 0 else resets
            if self.history.now_ns > SECOND:
                self.heading.published = wrap(turned)
        self.filter.to_level, self.history.strapdown.attitude = attitude, quaternion.identity()
        self._interrupt_window()
        self.levelled = True
        self._publish()
        driver, slew = (ONE // 30) * (ONE // 30), self.heading.slew_variance()
        self.variances = driver, min(driver + (slew << 12), UNKNOWN_VARIANCE)

    def interrupt(self, config: Config, gap_ns: i64) -> None:
        """Add process noise for a gap in the samples."""
        self.history.strapdown.interrupt()
        gap = min(ns_to_q24(gap_ns), 30 * UNIT)
        rate_stddev = UNIT * 2 // 5 + min(vector.norm(self.rate), 4 * UNIT)
        self.add_unmeasured_turn(config, q24.mul(rate_stddev, gap), 2 * sqrt(gap * UNIT))
        self.window.gap_ns = gap_ns

    def add_unmeasured_turn(self, config: Config, turn: i64, speed: i64) -> None:
        """Add process noise for a rotation and a change of speed that the IMU missed: Q24 σ."""
        discarded = vector.norm(vector.shifted(self.window.delta_v, 26))
        tilt = min(turn // 2, _LOST_TILT)
        self.filter.add_unmeasured_turn(tilt, min(turn, _LOST_TURN), speed + discarded // 4)
        self._interrupt_window()
        self.watchdog.restart()
        self._refresh(config)

    def note_clipped_force(self, step_ns: i64) -> None:
        """Note a clipped accelerometer sample, for which the window gets more process noise."""
        self.window.clipped_seconds += ns_to_q30(step_ns)

    def restart_after_gyro_fault(self, config: Config) -> None:
        """Reset the filter, keeping only the bias from the last standstill. Yaw is lost."""
        bias = self.resting_bias
        self._start_filter_again(config)
        self.filter.kalman.blocks[BIAS].value, self.coarse_tilt = bias, True
        self.add_unmeasured_turn(config, _LOST_TURN, 0)

    def zero_yaw(self, yaw: i64) -> None:
        """Subtract the body's present yaw, and reset yaw's variance to zero."""
        self.heading.set_zero(-yaw)
        self.filter.kalman.reset(ANGLE, (0, 0, 1), vector.zero())
        self.filter.update_variances()
        self.up_before = vector.zero()
        self._publish()

    def report(self, status: Status) -> None:
        ekf, aids, heading, kf = self.filter, self.aids, self.heading, self.filter.kalman
        status.age_ns, status.levelled = self.history.now_ns, self.levelled
        status.at_rest, status.reference_tilt = ekf.at_rest(), aids.reference.frame_tilt
        heading.report(status)
        aids.record(kf, status.aids)
        status.aids[ODOMETRY_AID].blank = aids.odometry.readings.stuck.changes == 0
        status.aids[ODOMETRY_AID].blank &= vector.is_zero(aids.odometry.value)
        status.ahead = kf.value(AHEAD) if kf.is_open(AHEAD) else status.ahead
        gnss = status.aids[GNSS_AID]
        aids.gnss.report(kf, gnss, status.age_ns, ekf.at_rest())
        if gnss.state == FUSING and not heading.north_found:
            gnss.state = WAITING
        status.climb_reversed = aids.gnss.climb_reversed(kf)
        reference = aids.reference
        status.tilt_from_reference = (
            reference.without_gravity and self.levelled and reference.health.active()
        )
        status.field_disturbed = aids.magnetometer.health.test_ratio > UNIT // 2
        if self._iron_proven() and not status.aids[MAGNETOMETER_AID].contradicted:
            aids.magnetometer.report(kf, status)

    def record(self, config: Config, checkpoint: Checkpoint) -> None:
        checkpoint.age_ns, checkpoint.attitude = self.history.now_ns, self.attitude()
        carry_over.record(config, self.filter, self.aids, checkpoint)
        checkpoint.iron_proven = self.aids.magnetometer.iron_known or self._iron_proven()
        self.heading.record(config, checkpoint)

    def resume(self, config: Config, checkpoint: Checkpoint, trusted: bool) -> None:
        """Start from a checkpoint. If it is not trusted, only its yaw is kept, as a guess."""
        to_level, ekf = quaternion.about_axis(2, -checkpoint.heading_offset), self.filter
        ekf.to_level = multiply(to_level, checkpoint.attitude)
        self.history.now_ns, self.levelled = checkpoint.age_ns, trusted
        self.heading.resume(config, checkpoint)
        if trusted:
            carry_over.resume(config, ekf, self.aids, checkpoint)
            self.watchdog.settle()
        elif checkpoint.age_ns > SECOND:
            ekf.add_unmeasured_turn(0, _LOST_TURN, 0)
        ekf.update_variances()
        self._refresh(config)

    def recall(self, config: Config, before: Checkpoint, absence_ns: i64) -> bool:
        """Warm-start from an earlier run, modifying `before`. Tell whether its yaw is kept."""
        ekf = self.filter
        stddev: i64 = 0 if config.has_initial else absence.kept_yaw_stddev(before, absence_ns)
        carry_over.recall(config, ekf, self.aids, before)
        if stddev > 0:
            # A new level frame starts at the body's yaw.
            body = multiply(before.attitude, conjugate(before.mounting))
            turn = wrap(euler.to_rpy(body)[2] - before.heading_offset)
            before.heading_offset = wrap(before.heading_offset + turn)
            carry_over.recall_frames(ekf.kalman, before, turn)
            ekf.add_unmeasured_turn(0, q30_to_q24(stddev), 0)
            self.heading.resume(config, before)
            self.up_before = quaternion.to_matrix(before.attitude)[2]
        ekf.update_variances()
        self._refresh(config)
        return stddev > 0

    def _level_if_lost(self, m: Motion, mounting: Quat) -> Motion:
        """Level again if the tilt error is too large to linearise. Give `m` in the new frame."""
        reference, watchdog, up = self.aids.reference, self.watchdog, vector.zero()
        if m.accel_seconds > 0:
            reference.without_gravity = False
            if self.coarse_tilt:
                up = q24.apply(m.to_level, vector.unit(m.window.delta_v))
            else:
                variance = self.filter.kalman_variances[TILT]
                watchdog.update(m, variance, self.filter.correction)
                up = (
                    vector.unit(watchdog.filtered_once)
                    if watchdog.needs_levelling(variance)
                    else up
                )
        elif not self.levelled and reference.readings.count > 0 and reference.axes()[0] != 0:
            (_, _, x), (_, _, y), (_, _, z) = reference.to_level(m)
            up = vector.unit((x, y, z))
        if vector.is_zero(up):
            return m
        self._level(up, mounting, _LOST_TILT)
        return Motion(self.filter.kalman, m.window, self.filter.to_level)

    def _level(self, up: Vec, mounting: Quat, stddev: i64) -> None:
        """Rotate the level frame so that `up`, a vector in it, becomes its z axis."""
        change = quaternion.shortest_arc(up, (0, 0, ONE))
        if self.history.now_ns <= SECOND:
            # In the first second, level so that the body's yaw still starts from 0.
            back = conjugate(multiply(self.filter.to_level, conjugate(mounting)))
            change = multiply(euler.level(quaternion.rotate(back, up)), back)
        self.filter.rotate(change)
        self.filter.reset_motion(stddev)
        self.watchdog.level()
        self.levelled, self.coarse_tilt = True, False

    def _check_recalled_yaw(self) -> None:
        turn, waiting = self.history.strapdown.attitude, self.history.now_ns < 5 * SECOND
        stayed = absence.has_stayed(self.up_before, self.attitude(), turn)
        if not (stayed and waiting):
            self.filter.add_unmeasured_turn(0, _LOST_TURN, 0)
        if self.filter.at_rest() or not (stayed and waiting):
            self.up_before = vector.zero()

    def _start_filter_again(self, config: Config) -> None:
        yaw = self.filter.yaw
        self.filter, self.aids = AttitudeFilter(config, self.filter.to_level), Aids()
        self.filter.yaw, self.watchdog = yaw, Watchdog()
        self.heading.forget_frames()

    def _interrupt_window(self) -> None:
        self.window = self.window.following()
        self.history.forget()
        self.aids.clear()

    def _iron_proven(self) -> bool:
        """Tell whether hard iron has been observed, as it must be if north's σ is under 5°."""
        return self.filter.variance(FROM_FIELD) < SQUARE // 130

    def _refresh(self, config: Config) -> None:
        kf = self.filter.kalman
        self.bias, self.scale = kf.value(BIAS), vec_q24_to_q30(kf.value(SCALE))
        self.heading.update_target(config, self.filter, self.aids)
        self._publish()

    def _publish(self) -> None:
        """Real errors are heavy-tailed, so σ is inflated: by 1.3 for tilt and 1.6 for yaw."""
        heading, ekf = self.heading, self.filter
        self.to_world = multiply(quaternion.about_axis(2, heading.published), ekf.to_level)
        tilt = ekf.variance(TILT) * 169 // 100 + _LEAST_VARIANCE
        yaw = heading.variance * 256 // 100 + _LEAST_VARIANCE + heading.slew_variance()
        # In the first second a heading source may still make yaw step.
        yaw = max(yaw, tilt) if self.history.now_ns <= SECOND else yaw
        yaw = yaw if vector.is_zero(self.up_before) else UNKNOWN
        residual = self.watchdog.variance
        self.variances = min(tilt + residual, UNKNOWN) << 12, min(yaw + residual, UNKNOWN) << 12
