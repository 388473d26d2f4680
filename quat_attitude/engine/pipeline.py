"""The one place where intake, estimation and control are put together.

A pure state machine: nothing but the calls below affects what comes out.
"""

from collections.abc import Callable
from typing import Final

from quat_attitude.core import quaternion, vector
from quat_attitude.core.formats import vec_q24_to_q30
from quat_attitude.core.quaternion import Quat
from quat_attitude.core.scalar import MILLISECOND, ONE, SECOND, magnitude
from quat_attitude.core.vector import Vec
from quat_attitude.core.word import i64
from quat_attitude.engine import state
from quat_attitude.engine.checkpoint import GYRO_ONLY, REFERENCE, Checkpoint
from quat_attitude.engine.config import INPUT, Config
from quat_attitude.engine.control.controller import Controller
from quat_attitude.engine.control.monitor import GimbalMonitor
from quat_attitude.engine.counts import Counts
from quat_attitude.engine.inputs import Reading, Sample
from quat_attitude.engine.intake import clock
from quat_attitude.engine.intake.clock import Clock
from quat_attitude.engine.intake.joiner import SampleJoiner
from quat_attitude.engine.intake.source import SourceChoice
from quat_attitude.engine.intake.stuck import StuckImu
from quat_attitude.engine.result import Result
from quat_attitude.engine.run import Run
from quat_attitude.engine.status import (
    BEHIND,
    EXPIRED,
    NO_SAMPLES,
    NO_SETPOINT,
    UNSURE_TILT,
    UNTRUSTED,
    Status,
)

# Raise this with any change to an output bit or to the layout of the state.
ALGORITHM_VERSION: Final = 14

# Called for each accepted sample, before the slower corrections run.
Emit = Callable[[Result], None]

_LEAST_TIMEOUT_NS: Final[i64] = 100 * MILLISECOND
_LONGEST_LAG_NS: Final[i64] = 3600 * SECOND
_MAX_TILT_STDDEV: Final[i64] = ONE * 349 // 1000  # 20°; beyond it nothing is commanded


class Pipeline:
    """Arrival times are on any steady clock, and 0 throughout where they are not known."""

    def __init__(self, config: Config) -> None:
        self.config = config
        self._counts = Counts()
        self._clock = Clock()
        self._choice = SourceChoice()
        self._joiner = SampleJoiner()
        self._stuck = StuckImu()
        self._last_stamp_ns: i64 = 0
        self._last_arrival_ns: i64 = 0  # when the last message first came
        self._lag_ns: i64 = 0  # how long the next sample has waited
        self._held: Sample = (0, False, (0, 0, 0), False, (0, 0, 0), (0, 0, 0, 0))
        self._mounted = not config.mounting_from_tf
        self._run = Run(config, config.mounting)
        self._monitor = GimbalMonitor()
        self._controller = Controller()
        self._attitude: Quat = (ONE, 0, 0, 0)  # the last that was given
        self.configure(config, new_setpoint=True)

    def imu(self, arrival_ns: i64, sample: Sample, emit: Emit) -> None:
        config, counts, run, joiner = self.config, self._counts, self._run, self._joiner
        stamp_ns, has_rates, gyro, has_accel, accel, orientation = sample
        lag_ns, self._lag_ns = self._lag_ns, 0
        if run.gravity.absurd(accel):
            has_accel, accel = False, vector.zero()
        if joiner.withholds(gyro, accel):
            return
        if joiner.split():
            has_accel, accel = True, joiner.accel
            counts.uncount_non_finite(joiner.dropped)
            joiner.dropped = 0
        counts.samples += 1
        if not self._mounted:
            counts.no_mounting += 1
            return
        offered = not quaternion.is_zero(orientation)
        # Normalising is slow, and an orientation is of no use while we have our own.
        wanted = offered and not (has_rates and run.self_sufficient())
        driver = quaternion.to_rotation(orientation) if wanted else quaternion.zero()
        self._choice.note(arrival_ns, stamp_ns, has_rates, driver)
        if config.source == INPUT and not offered:
            counts.no_orientation += 1
            return
        if not has_rates and run.choose(config, self._choice, offered) != INPUT:
            counts.non_finite += 1
            joiner.dropped += 1 if has_accel and not joiner.split() else 0
            return
        counts.bad_accel += 0 if has_accel else 1
        sample = stamp_ns, has_rates, gyro, has_accel, accel, driver
        if self._drops_repeat(arrival_ns, sample):
            return
        if self._clock.holding:
            held_ns = lag_ns + magnitude(arrival_ns - self._clock.last_arrival_ns)
            self._act(self._clock.resolve(config, stamp_ns), self._held, held_ns, emit)
        self._act(self._clock.judge(config, arrival_ns, stamp_ns), sample, lag_ns, emit)

    def lag(self, age_ns: i64) -> None:
        """Note how long the next sample has waited in a queue."""
        self._lag_ns = min(age_ns, _LONGEST_LAG_NS)
        self._counts.backlog += 1 if age_ns > self._timeout_ns() else 0

    def skip_other_imu(self) -> None:
        self._counts.samples += 1
        self._counts.other_imu += 1

    def change_imu(self) -> None:
        """Start afresh on another sensor, with its own clock and mounting."""
        self._counts.new_imus += 1
        self._clock, self._joiner, self._choice = Clock(), SampleJoiner(), SourceChoice()
        self._stuck = StuckImu()
        self._mounted = not self.config.mounting_from_tf
        self.reset()

    def measure(self, reading: Reading) -> None:
        """Take an aid's reading. Drop it while a sample is held, since the attitude is unknown."""
        if not self._clock.holding:
            timed = reading.stamp_ns != 0 and not self._clock.by_arrival
            reading.late_ns = self._clock.stamp_ns - reading.stamp_ns if timed else 0
            self._run.measure(self.config, self._counts, reading)

    def take_setpoint(
        self,
        arrival_ns: i64,
        stamp_ns: i64,
        setpoint: Quat,
        rate: Vec,
        in_body: bool,
        elsewhere: bool,
    ) -> None:
        """Take a set-point of any length, whose frame may be the body's or an unknown one."""
        if quaternion.is_zero(setpoint):
            self._counts.bad_setpoints += 1
        elif in_body:
            self._counts.body_setpoints += 1
        else:
            self._counts.foreign_setpoints += 1 if elsewhere else 0
            ahead_ns = self._clock.ahead(self.config, stamp_ns) if arrival_ns == 0 else 0
            attitude = quaternion.to_rotation(setpoint)
            self._controller.setpoint.take(self.config, attitude, rate, arrival_ns, ahead_ns)

    def mount(self, mounting: Quat) -> None:
        """Take the sensor's orientation in the body, of any length. Zero is ignored."""
        if not quaternion.is_zero(mounting):
            self._mounted = True
            if self._run.fresh:
                self._run = Run(self.config, quaternion.to_rotation(mounting))
            else:
                self._run.mounting = quaternion.to_rotation(mounting)
                self._monitor.continuous = False

    def note_silence(self, emit: Emit) -> None:
        """Note that the input has stopped, or the recording has ended."""
        if self._clock.holding:
            self._act(self._clock.release(self.config), self._held, _LONGEST_LAG_NS, emit)
        self._controller.halt(NO_SAMPLES)

    def reset(self) -> None:
        self._counts.resets += 1
        self._counts.yaw_resets += self._run.estimator.heading.resets + 1
        self._run = Run(self.config, self._run.mounting)
        self._monitor = GimbalMonitor()
        self._controller.drop_setpoint()

    def zero_yaw(self) -> None:
        self._controller.drop_setpoint()
        self._run.zero_yaw()
        self._monitor.continuous = False

    def configure(self, config: Config, new_setpoint: bool) -> None:
        """Change the settings that are marked live."""
        self.config = config
        self._monitor.continuous = False
        if new_setpoint and config.has_setpoint:
            self._controller.setpoint.hold(config)
        elif new_setpoint and not self._controller.setpoint.expires:
            self._controller.drop_setpoint()

    def run(self) -> Run:
        """Give the present estimate, for the engine's own `smoothing`."""
        return self._run

    def status(self) -> Status:
        status = Status(self._counts, self._result())
        status.mounted, status.split_samples = self._mounted, self._joiner.split()
        status.control = self._controller.state if status.latest.has_setpoint else NO_SETPOINT
        status.frozen, status.stuck_channel = self._stuck.frozen, self._stuck.channel
        self._run.report(status)
        status.rates_absent = status.rates_absent or self._choice.rates_lost
        return status

    def checkpoint(self) -> Checkpoint:
        checkpoint = Checkpoint()
        checkpoint.mounted = self._mounted
        self._clock.record(checkpoint)
        self._run.record(self.config, checkpoint)
        self._controller.record(checkpoint)
        return checkpoint

    def resume(self, checkpoint: Checkpoint) -> None:
        """Carry on from a checkpoint, whichever algorithm and settings made it."""
        config = self.config
        from_tf = config.mounting_from_tf
        self._mounted = checkpoint.mounted or not from_tf
        self._clock = Clock()
        self._clock.resume(checkpoint)
        self._run = Run(config, checkpoint.mounting if from_tf else config.mounting)
        self._run.resume(config, checkpoint)
        self._monitor = GimbalMonitor()
        self._controller.resume(config, checkpoint)
        self._attitude = config.to_world(self._run.body())

    def recall(self, before: Checkpoint, absence_ns: i64) -> bool:
        """Warm-start from an earlier run's checkpoint. Tell whether yaw's zero is kept."""
        self._run = Run(self.config, self._run.mounting)
        return self._run.estimator.recall(self.config, before, absence_ns)

    def save(self) -> list[int]:
        """Give the whole state, for this version of the algorithm only."""
        return state.save(self)

    def restore(self, words: list[int]) -> None:
        """Take what `save` gave. Raise ValueError if it has another length."""
        state.restore(self, words)

    def _drops_repeat(self, arrival_ns: i64, sample: Sample) -> bool:
        """Drop the last message if it comes again. With zero stamps, it may be a new one."""
        stamp_ns, stuck = sample[0], self._stuck
        same = stuck.gyro.reads(sample[2]) and stuck.accel.reads(sample[4])
        if not (same and stamp_ns == self._last_stamp_ns != 0):
            self._last_stamp_ns, self._last_arrival_ns = stamp_ns, arrival_ns
            return False
        if arrival_ns - self._last_arrival_ns > self._timeout_ns():
            self._counts.repeated_message += 1
            return True
        self._counts.repeated_stamp += 1 if self.config.constant_step_ns == 0 else 0
        return self.config.constant_step_ns == 0

    def _timeout_ns(self) -> i64:
        usual_ns = max(_LEAST_TIMEOUT_NS, 5 * self._clock.period_ns)
        return self.config.input_timeout_ns if self.config.input_timeout_ns > 0 else usual_ns

    def _act(self, verdict: i64, sample: Sample, lag_ns: i64, emit: Emit) -> None:
        """Integrate, hold or drop a sample, by the clock's verdict."""
        counts = self._counts
        if verdict == clock.STEP:
            self._advance(sample, 0, lag_ns, emit)
        elif verdict == clock.HOLD:
            self._held = sample
        elif verdict == clock.REPEATED:
            counts.repeated_stamp += 1
        elif verdict == clock.OUT_OF_ORDER:
            counts.backward_stamp += 1
        elif verdict == clock.OUTLIER:
            counts.wild_stamp += 1
        else:
            self._skip_time(verdict == clock.REWIND)
            self._advance(sample, self._clock.gap_ns, lag_ns, emit)

    def _skip_time(self, backwards: bool) -> None:
        counts, gap_ns = self._counts, self._clock.gap_ns
        counts.elapsed_ns += min(gap_ns, 10 * SECOND)
        if backwards:
            counts.time_jumps += 1
        else:
            counts.gaps += 1
            counts.longest_gap_ns = max(counts.longest_gap_ns, gap_ns)
        self._controller.halt(NO_SAMPLES)
        self._controller.setpoint.skip(self._clock.arrival_ns, gap_ns)
        self._monitor.continuous = False
        if backwards and self.config.restart_on_time_jump:
            self.reset()
        else:
            self._run.interrupt(self.config, gap_ns)

    def _advance(self, sample: Sample, gap_ns: i64, lag_ns: i64, emit: Emit) -> None:
        config, counts, run, monitor = self.config, self._counts, self._run, self._monitor
        first = run.fresh
        step_ns: i64 = 0 if first else self._clock.step_ns
        if run.advance(config, counts, self._choice, self._stuck, sample, step_ns):
            monitor.continuous = False
        if self._clock.dropout:
            counts.dropouts += 1
            run.interrupt(config, step_ns // 2)

        body = config.to_world(run.body())
        self._attitude = (
            quaternion.canonical(body) if first else quaternion.nearest(body, self._attitude)
        )
        warned = monitor.warning
        monitor.update(config, self._attitude)
        counts.gimbal_warnings += 1 if monitor.warning and not warned else 0
        counts.timed_by_arrival += 1 if self._clock.by_arrival else 0
        counts.accepted += 1
        counts.elapsed_ns += step_ns
        counts.stepped_ns += step_ns
        if self._controller.setpoint.present:
            self._control(step_ns, gap_ns, lag_ns)
        emit(self._result())
        run.correct(config)

    def _control(self, step_ns: i64, gap_ns: i64, lag_ns: i64) -> None:
        config, controller, run = self.config, self._controller, self._run
        arrival_ns, (tilt, yaw) = self._clock.arrival_ns, run.variances()
        controller.setpoint.follow(config, arrival_ns, lag_ns, step_ns, gap_ns)
        controller.measure(self._attitude)
        if lag_ns > self._timeout_ns():
            controller.halt(BEHIND)
        elif not run.trusted():
            controller.halt(UNTRUSTED)
        elif controller.setpoint.expired:
            controller.halt(EXPIRED)
        elif tilt > _MAX_TILT_STDDEV * _MAX_TILT_STDDEV:
            controller.halt(UNSURE_TILT)
        else:
            body_rate = quaternion.rotate(run.mounting, run.estimator.rate)
            limit = min(config.max_yaw_stddev, 2 * ONE)
            controller.steer(config, self._attitude, body_rate, step_ns, yaw <= limit * limit)
            in_sensor = quaternion.rotate(quaternion.conjugate(run.mounting), controller.command)
            run.estimator.note_command(in_sensor, step_ns)

    def _result(self) -> Result:
        config, counts, run, controller = self.config, self._counts, self._run, self._controller
        result = Result(config, self._clock.stamp_ns, self._attitude, run.mounting)
        result.usable, result.trusted = run.usable(), run.trusted()
        result.tilt_variance, result.yaw_variance = run.variances()
        heading = run.estimator.heading
        result.from_north, result.slewing = heading.source != GYRO_ONLY, heading.slewing()
        result.from_reference = heading.source == REFERENCE
        result.absolute_yaw = heading.absolute(config)
        result.gimbal_warning = self._monitor.warning
        result.rate, result.gyro_bias = run.estimator.rate, vec_q24_to_q30(run.estimator.bias)
        result.gyro, result.accel = run.gyro, run.accel
        result.accel_in_g, result.gravity_missing = run.gravity.in_g, run.gravity.missing()
        result.accel_per_g = run.gravity.per_g
        result.has_setpoint = controller.setpoint.present
        result.error, result.command = controller.error, controller.command
        result.elapsed_ns = counts.elapsed_ns
        result.step_ns, result.period_ns = self._clock.step_ns, self._clock.period_ns
        result.timeout_ns = self._timeout_ns()
        return result
