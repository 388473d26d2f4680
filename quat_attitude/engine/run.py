"""One unbroken estimate, with the fault monitors of the IMU that feeds it."""

from quat_attitude.core import euler, quaternion, vector
from quat_attitude.core.formats import ns_to_q30
from quat_attitude.core.quaternion import Quat, conjugate, multiply
from quat_attitude.core.scalar import LIMIT, SECOND, mul, sqrt
from quat_attitude.core.trig import EIGHTH_TURN
from quat_attitude.core.vector import Vec
from quat_attitude.core.word import i64
from quat_attitude.engine.checkpoint import Checkpoint
from quat_attitude.engine.config import ACCEL_AUTO, ACCEL_G, FUSION, GYRO, INPUT, Config
from quat_attitude.engine.counts import Counts
from quat_attitude.engine.estimation.estimator import UNKNOWN_VARIANCE, Estimator
from quat_attitude.engine.inputs import Reading, Sample
from quat_attitude.engine.intake.clipping import AccelClipDetector, GyroClipDetector
from quat_attitude.engine.intake.gravity import GravityMonitor
from quat_attitude.engine.intake.gyro import (
    ABSENT,
    CONFIRMED,
    CONTRADICTED,
    DEGREES,
    UNTESTED,
    GyroMonitor,
)
from quat_attitude.engine.intake.source import SourceChoice
from quat_attitude.engine.intake.spikes import Spikes
from quat_attitude.engine.intake.stuck import StuckImu
from quat_attitude.engine.status import Status


class Run:
    """All the state that a reset clears."""

    def __init__(self, config: Config, mounting: Quat) -> None:
        start = config.to_world(config.initial) if config.has_initial else quaternion.identity()
        self.mounting = mounting
        self.start = multiply(start, mounting)
        self.estimator = Estimator(config, self.start)
        self.gravity = GravityMonitor(config)
        self.clipping = GyroClipDetector()
        self.accel_clipping = AccelClipDetector()
        self.rates = GyroMonitor()
        self.spikes = Spikes()
        self.stale_ns: i64 = 0  # for how long readings have been stuck
        self.last_step_ns: i64 = 0
        self.source: i64 = GYRO
        self.fused = False
        self.needs_levelling = not config.has_initial
        self.fresh = True  # it has given no attitude yet
        self.gyro: Vec = (0, 0, 0)  # of the last sample, checked and calibrated
        self.accel: Vec = (0, 0, 0)

    def body(self) -> Quat:
        """Give the body's attitude in the z-up world."""
        return multiply(self.estimator.attitude(), conjugate(self.mounting))

    def advance(
        self,
        config: Config,
        counts: Counts,
        choice: SourceChoice,
        stuck: StuckImu,
        sample: Sample,
        step_ns: i64,
    ) -> bool:
        """Take a sample through its steps, in order. Tell whether the estimate was levelled."""
        gyro, raw_accel, driver = sample[2], sample[4], sample[5]
        stuck.watch(gyro, raw_accel, step_ns)
        gyro, accel = self._check(config, counts, stuck, gyro, raw_accel, step_ns)
        self.gyro, self.accel = gyro, accel
        # One sample without an orientation does not switch the source away from the driver's.
        source = self.choose(config, choice, not quaternion.is_zero(driver) or self.source == INPUT)
        fusing = source == FUSION and self.gravity.present() and not self.needs_levelling
        force = accel if fusing else vector.zero()
        self.estimator.step(config, vector.saturate(gyro, LIMIT), force, step_ns)
        self.fresh = False
        return self._anchor(config, source, accel, driver)

    def measure(self, config: Config, counts: Counts, reading: Reading) -> None:
        """Hand a reading to its aid, unless `source` rules out corrections."""
        if not (self.fresh or self.source == INPUT or config.source == GYRO):
            self.estimator.measure(config, counts, reading, self.mounting)

    def correct(self, config: Config) -> None:
        """Run the slower corrections, once the sample's result is out."""
        if self.estimator.due():
            self.estimator.correct(config, self.mounting)

    def interrupt(self, config: Config, gap_ns: i64) -> None:
        self.rates.interrupt()
        self.estimator.interrupt(config, gap_ns)

    def zero_yaw(self) -> None:
        self.estimator.zero_yaw(euler.to_rpy(self.body())[2])

    def choose(self, config: Config, choice: SourceChoice, offered: bool) -> i64:
        """Give the source for a sample, which may or may not offer an orientation."""
        return choice.choose(
            config, self.gravity.present(), self.fused, self.rates.state == ABSENT, offered
        )

    def self_sufficient(self) -> bool:
        """Tell whether rates and gravity are both there, so that no orientation is needed."""
        return self.source == FUSION and self.gravity.present() and self.rates.state != ABSENT

    def usable(self) -> bool:
        return self.source == INPUT or self.rates.state not in (DEGREES, ABSENT)

    def trusted(self) -> bool:
        return self.usable() and self._valid() and not self.gravity.guessing()

    def variances(self) -> tuple[i64, i64]:
        """Give the variance of tilt about either level axis, and that of yaw."""
        if not (self.usable() and self._valid()):
            return UNKNOWN_VARIANCE, UNKNOWN_VARIANCE
        return self.estimator.variances

    def report(self, status: Status) -> None:
        rates = self.rates
        status.started, status.source = not self.fresh, self.source
        status.gravity_present = self.gravity.present()
        status.rates_in_degrees, status.rates_absent = rates.state == DEGREES, rates.state == ABSENT
        status.gyro_contradicted = rates.state == CONTRADICTED and self.source != INPUT
        if status.gyro_contradicted and (wiring := rates.likely_wiring()) is not None:
            status.gyro_wiring, status.gyro_scale = wiring.axes, wiring.scale()
        self.estimator.report(status)

    def record(self, config: Config, checkpoint: Checkpoint) -> None:
        checkpoint.mounting, checkpoint.gyro_in_degrees = self.mounting, config.gyro_in_degrees
        checkpoint.gravity_present = self.gravity.present() and self.gravity.unit_known
        checkpoint.accel_in_g, checkpoint.accel_per_g = self.gravity.in_g, self.gravity.per_g
        checkpoint.started, checkpoint.source = not self.fresh, self.source
        checkpoint.trusted = self.trusted()
        self.estimator.record(config, checkpoint)
        tilt, yaw = self.variances()
        checkpoint.tilt_stddev, checkpoint.yaw_stddev = sqrt(tilt), sqrt(yaw)

    def resume(self, config: Config, checkpoint: Checkpoint) -> None:
        """Carry on from a checkpoint. What was learned in other units is of no use."""
        if not checkpoint.started:
            return
        stated_in_g = config.accel_unit == ACCEL_G
        as_stated = stated_in_g == checkpoint.accel_in_g and checkpoint.accel_per_g == 0
        same_accel = config.accel_unit == ACCEL_AUTO or as_stated
        if same_accel and checkpoint.gravity_present:
            self.gravity.resume(checkpoint.accel_in_g, checkpoint.accel_per_g)
        same_gyro = config.gyro_in_degrees == checkpoint.gyro_in_degrees
        trusted = checkpoint.trusted and same_accel and same_gyro
        self.estimator.resume(config, checkpoint, trusted)
        self.source, self.fused = checkpoint.source, checkpoint.source == FUSION
        self.needs_levelling = not trusted or checkpoint.source == INPUT
        self.fresh = False

    def _check(
        self, config: Config, counts: Counts, stuck: StuckImu, gyro: Vec, raw: Vec, step_ns: i64
    ) -> tuple[Vec, Vec]:
        """Check a sample, and give the rates and the acceleration in m/s² to use for it."""
        self._time_stuck(config, stuck, step_ns)
        if stuck.frozen:
            return self.estimator.bias, vector.zero()
        accel = self.gravity.watch(config, raw, step_ns)
        if self.gravity.mistaken:
            self._unlevel(config)
        if self.accel_clipping.clips(stuck.accel, accel):
            counts.clipped_accel += 1
            self.estimator.note_clipped_force(step_ns)
        calibration, spikes = config.calibration, self.spikes
        checked = self.source != INPUT or self.rates.state == ABSENT
        if checked:
            counts.spikes += 1 if spikes.check(gyro, accel) else 0
            if not (vector.is_zero(spikes.late_rate) and vector.is_zero(spikes.late_accel)):
                rate = calibration.rate_change(spikes.late_rate)
                force = calibration.force_change(spikes.late_accel)
                self.estimator.add_late(rate, force, self.last_step_ns)
            gyro, accel, self.last_step_ns = spikes.gyro.value, spikes.accel.value, step_ns
            counts.clipped += 1 if self._check_clipping(config, stuck, gyro, step_ns) else 0
        if calibration.corrects_imu:
            gyro, accel = calibration.rates(gyro), calibration.force(accel)
        if checked:
            self._check_rates(
                config, stuck, gyro, vector.zero() if config.source == GYRO else accel, step_ns
            )
        return gyro, accel

    def _anchor(self, config: Config, source: i64, accel: Vec, driver: Quat) -> bool:
        """Take the driver's orientation, or level if that is due. Tell whether it levelled."""
        before = self.source
        self.source, self.fused = source, self.fused or source == FUSION
        if source == INPUT:
            if not quaternion.is_zero(driver):
                self.estimator.adopt(config, driver, before != INPUT)
            self.needs_levelling = True
        elif self.needs_levelling and self.gravity.present() and not vector.is_zero(accel):
            self.estimator.level(accel, self.mounting)
            self.needs_levelling = False
            return True
        return False

    def _valid(self) -> bool:
        contradicted = self.rates.state == CONTRADICTED and self.source != INPUT
        return self.estimator.levelled and not contradicted and self.stale_ns == 0

    def _time_stuck(self, config: Config, stuck: StuckImu, step_ns: i64) -> None:
        if stuck.frozen or stuck.channel >= 0:
            self.stale_ns += step_ns
        elif self.stale_ns > 0:
            self.interrupt(config, self.stale_ns + SECOND // 2)
            self.stale_ns = 0

    def _check_clipping(self, config: Config, stuck: StuckImu, gyro: Vec, step_ns: i64) -> bool:
        if not self.clipping.clips(config, gyro, stuck.gyro):
            return False
        missed = mul(min(vector.largest(gyro), LIMIT), ns_to_q30(step_ns))
        self.estimator.add_unmeasured_turn(config, missed, 0)
        channel = stuck.gyro.largest()
        if channel.repeats > 0:  # else they may only be in degrees
            self.rates.interrupt()
        return channel.has_moved()  # else it is stuck, and a wider range would not help

    def _check_rates(
        self, config: Config, stuck: StuckImu, gyro: Vec, accel: Vec, step_ns: i64
    ) -> None:
        before = self.rates.state
        if self.stale_ns > 0:
            self.rates.interrupt()
        self.rates.watch(gyro, accel, step_ns, stuck.gyro, self.estimator)
        if before == CONTRADICTED and self.rates.state in (CONFIRMED, UNTESTED):
            self.estimator.restart_after_gyro_fault(config)

    def _unlevel(self, config: Config) -> None:
        """Keep only the gyro's turn, because what was taken for gravity was not.

        If that leaves the body about as it is, it was gravity after all, and the body is falling.
        """
        old = self.estimator
        attitude = multiply(self.start, old.history.strapdown.attitude)
        self.needs_levelling = not config.has_initial
        apart = quaternion.swing(multiply(attitude, conjugate(old.attitude())))
        if self.gravity.began_as_g and apart < EIGHTH_TURN:
            self.needs_levelling = False
            return
        self.fused = False
        self.estimator = Estimator(config, attitude)
        self.estimator.history.now_ns = old.history.now_ns
        self.estimator.heading.resets = old.heading.resets + 1
