"""The one place where intake, estimation and control are put together.

A pure state machine: events go in, and nothing else affects what comes out.
"""

from collections.abc import Callable
from typing import Final

from quat_attitude import events
from quat_attitude.config import FUSION, GYRO, INPUT, Config
from quat_attitude.control.controller import Controller
from quat_attitude.control.monitor import GimbalMonitor
from quat_attitude.core import edge, euler, quaternion, vector
from quat_attitude.core.edge import Floats3, Floats4
from quat_attitude.core.quaternion import Quat, conjugate, multiply
from quat_attitude.core.scalar import LIMIT, MILLISECOND, ONE, SECOND
from quat_attitude.core.vector import Vec
from quat_attitude.core.word import i64
from quat_attitude.counts import Counts
from quat_attitude.estimation import reference
from quat_attitude.events import Event
from quat_attitude.intake import clock
from quat_attitude.intake.clock import Clock
from quat_attitude.intake.source import SourceChoice
from quat_attitude.run import Run

# Called with the pipeline for each accepted sample, before the slower corrections run.
Emit = Callable[["Pipeline"], None]

# Stamp; rates, not yet saturated; acceleration and the driver's orientation, zero if unusable.
Sample = tuple[i64, Vec, Vec, Quat]

_ABSURD: Final = 1e4  # no rate or acceleration is this large, in any of the units we take
_ABSURD_TESLA: Final = 0.002
_LEAST_TIMEOUT_NS: Final = 100 * MILLISECOND


class Pipeline:
    """After each accepted sample, the attributes below describe it."""

    def __init__(self, config: Config) -> None:
        self.config = config
        self.counts = Counts()
        self.clock = Clock()
        self.choice = SourceChoice()
        self.held: Sample = (0, (0, 0, 0), (0, 0, 0), (0, 0, 0, 0))
        self.mounting = config.mounting
        self.mounted = not config.mounting_from_tf
        self.run = Run(config, config.mounting)
        self.monitor = GimbalMonitor()
        self.controller = _controller(config)

        self.stamp_ns: i64 = 0
        self.arrival_ns: i64 = 0
        self.attitude: Quat = (ONE, 0, 0, 0)  # of the body, in `world_frame`
        self.accel: Vec = (0, 0, 0)  # in the sensor; zero if unusable
        self.fresh = True  # no attitude has been given since the last reset

    def feed(self, event: Event, emit: Emit) -> None:
        kind, arrival_ns, stamp_ns, v = event
        if kind == events.IMU:
            gyro, accel = (v[0], v[1], v[2]), (v[3], v[4], v[5])
            self.imu(arrival_ns, stamp_ns, gyro, accel, (v[6], v[7], v[8], v[9]), emit)
        elif kind == events.MAG:
            self.mag(stamp_ns, (v[0], v[1], v[2]))
        elif kind == events.SETPOINT:
            self._setpoint(arrival_ns, (v[0], v[1], v[2], v[3]))
        elif kind == events.REFERENCE:
            self._reference(stamp_ns, (v[0], v[1], v[2], v[3]), (v[4], v[5], v[6]))
        elif kind == events.MOUNTING:
            self._mount((v[0], v[1], v[2], v[3]))
        elif kind == events.SILENCE:
            if self.clock.holding:
                self._act(self.clock.release(self.config), self.held, emit)
            self.controller.halt()
        elif kind == events.RESET:
            self.controller.drop_setpoint()
            self._restart()
        elif kind == events.ZERO_YAW:
            self.controller.drop_setpoint()
            self.run.estimator.zero_yaw(euler.to_rpy(self._body())[2])
            self.monitor.continuous = False

    def configure(self, config: Config, new_setpoint: bool) -> None:
        """Change the settings that are marked live."""
        self.config = config
        self.monitor.continuous = False
        if new_setpoint and config.has_setpoint:
            self.controller.aim(config.setpoint, 0, False)
        elif new_setpoint and not self.controller.expires:
            self.controller.drop_setpoint()

    def imu(
        self,
        arrival_ns: i64,
        stamp_ns: i64,
        gyro: Floats3,
        accel: Floats3,
        orientation: Floats4,
        emit: Emit,
    ) -> None:
        config, counts, run = self.config, self.counts, self.run
        counts.samples += 1
        if not self.mounted:
            counts.no_mounting += 1
            return
        has_rates, offered = edge.within(gyro, _ABSURD), edge.is_rotation(orientation)
        # Normalising is slow, and an orientation is of no use while we have our own.
        own = has_rates and run.source == FUSION and run.gravity.present and not run.rates.absent
        driver: Quat = edge.to_rotation(orientation) if offered and not own else (0, 0, 0, 0)
        self.choice.note(arrival_ns, stamp_ns, has_rates, driver)
        if config.source == INPUT and not offered:
            counts.no_orientation += 1
            return
        if not has_rates and run.choose(config, self.choice, offered) != INPUT:
            counts.non_finite += 1
            return
        has_accel = edge.within(accel, _ABSURD)
        counts.bad_accel += 0 if has_accel else 1
        sample = (
            stamp_ns,
            edge.to_wide_vec(gyro, config.per_gyro_unit) if has_rates else vector.zero(),
            edge.to_vec(accel, edge.PER_M_S2) if has_accel else vector.zero(),
            driver,
        )
        if self.clock.holding:
            self._act(self.clock.resolve(config, stamp_ns), self.held, emit)
        self._act(self.clock.judge(config, arrival_ns, stamp_ns), sample, emit)

    def mag(self, stamp_ns: i64, tesla: Floats3) -> None:
        config, estimator = self.config, self.run.estimator
        if not config.use_mag:
            return
        self.counts.mags += 1
        field = (
            edge.to_vec(tesla, edge.PER_TESLA)
            if edge.within(tesla, _ABSURD_TESLA)
            else vector.zero()
        )
        if vector.is_zero(field):
            self.counts.bad_mags += 1
        elif self.run.fusing() and estimator.age_ns > 0 and not self.clock.holding:
            field = vector.saturate(vector.sub(field, config.mag_bias), LIMIT)
            estimator.add_mag(field, stamp_ns - self.stamp_ns)

    def usable(self) -> bool:
        """Tell whether the attitude can be believed at all."""
        rates = self.run.rates
        return self.run.source == INPUT or not (rates.in_degrees or rates.absent)

    def sensor_attitude(self) -> Quat:
        return multiply(self.attitude, self.mounting)

    def body_rate(self) -> Vec:
        return quaternion.rotate(self.mounting, self.run.estimator.rate)

    def input_timeout_ns(self) -> i64:
        if self.config.input_timeout_ns > 0:
            return self.config.input_timeout_ns
        return max(_LEAST_TIMEOUT_NS, 5 * self.clock.period_ns)

    def _body(self) -> Quat:
        """Give the body's attitude in the z-up world."""
        return multiply(self.run.estimator.attitude(), conjugate(self.mounting))

    def _act(self, verdict: i64, sample: Sample, emit: Emit) -> None:
        """Do with a sample what the clock says."""
        counts = self.counts
        if verdict == clock.STEP:
            self._advance(sample, emit)
        elif verdict == clock.HOLD:
            self.held = sample
        elif verdict == clock.REPEATED:
            counts.repeated_stamp += 1
        elif verdict == clock.OUT_OF_ORDER:
            counts.backward_stamp += 1
        elif verdict == clock.WILD:
            counts.wild_stamp += 1
        else:
            self._skip_time(verdict == clock.REWIND)
            self._advance(sample, emit)

    def _skip_time(self, backwards: bool) -> None:
        counts, gap_ns = self.counts, self.clock.gap_ns
        counts.elapsed_ns += min(gap_ns, 10 * SECOND)
        if backwards:
            counts.time_jumps += 1
        else:
            counts.gaps += 1
            counts.longest_gap_ns = max(counts.longest_gap_ns, gap_ns)
        self.controller.halt()
        self.monitor.continuous = False
        if backwards and self.config.restart_on_time_jump:
            self._restart()
        else:
            self.run.estimator.interrupt(gap_ns)

    def _advance(self, sample: Sample, emit: Emit) -> None:
        config, counts, run, step_ns = self.config, self.counts, self.run, self.clock.step_ns
        stamp_ns, gyro, raw_accel, driver = sample
        if self.fresh:
            step_ns = 0
        self.accel = run.feel(config, raw_accel, step_ns)
        counts.clipped += 1 if run.check_rates(config, gyro, self.accel, step_ns) else 0
        # One sample without an orientation does not take the driver's turn away.
        offered = quaternion.inner(driver, driver) > 0 or run.source == INPUT
        source = run.choose(config, self.choice, offered)
        run.step(config, source, gyro, self.accel, step_ns)
        if run.anchor(config, source, self.accel, driver, self.mounting):
            self.monitor.continuous = False
        if self.clock.dropout:
            counts.dropouts += 1
            run.estimator.interrupt(step_ns // 2)

        body = config.to_world(self._body())
        self.attitude = (
            quaternion.canonical(body) if self.fresh else quaternion.nearest(body, self.attitude)
        )
        self.stamp_ns, self.arrival_ns, self.fresh = stamp_ns, self.clock.arrival_ns, False
        warned = self.monitor.warning
        self.monitor.update(config, self.attitude)
        counts.gimbal_warnings += 1 if self.monitor.warning and not warned else 0
        counts.timed_by_arrival += 1 if self.clock.by_arrival else 0
        counts.accepted += 1
        counts.elapsed_ns += step_ns
        if self.controller.has_setpoint:
            self._control(step_ns)
        emit(self)
        run.estimator.correct(config)

    def _control(self, step_ns: i64) -> None:
        controller = self.controller
        controller.measure(self.attitude)
        trusted = self.run.estimator.trusted() and self.usable() and not self.run.gravity.guessing()
        if trusted and not controller.expired(self.config, self.arrival_ns):
            controller.steer(self.config, self.attitude, self.body_rate(), step_ns)
        else:
            controller.halt()

    def _setpoint(self, arrival_ns: i64, wxyz: Floats4) -> None:
        if edge.is_rotation(wxyz):
            self.controller.aim(edge.to_rotation(wxyz), arrival_ns, True)
        else:
            self.counts.bad_setpoints += 1

    def _reference(self, stamp_ns: i64, wxyz: Floats4, variances: Floats3) -> None:
        counts = self.counts
        counts.references += 1
        x, y, z = variances
        if not (edge.is_rotation(wxyz) and x >= 0.0 and y >= 0.0 and z >= 0.0):
            counts.bad_references += 1
            return
        if self.fresh or self.run.source == INPUT or self.config.source == GYRO:
            return
        default = self.config.reference_stddev
        used = (_variance(x, 0), _variance(y, 0), _variance(z, default * default))
        late_ns = self.stamp_ns - stamp_ns if stamp_ns != 0 and not self.clock.by_arrival else 0
        attitude = multiply(edge.to_rotation(wxyz), self.mounting)
        verdict = self.run.estimator.add_reference(self.config, attitude, used, late_ns)
        counts.untimely_references += 1 if verdict == reference.UNTIMELY else 0
        counts.outlying_references += 1 if verdict == reference.OUTLIER else 0
        counts.realignments += 1 if verdict == reference.REALIGNED else 0

    def _mount(self, wxyz: Floats4) -> None:
        if edge.is_rotation(wxyz):
            self.mounting, self.mounted = edge.to_rotation(wxyz), True
            if self.fresh:
                self.run = Run(self.config, self.mounting)
            else:
                self._restart()

    def _restart(self) -> None:
        self.counts.resets += 1
        self.run = Run(self.config, self.mounting)
        self.monitor = GimbalMonitor()
        self.controller.halt()
        self.fresh = True


def _controller(config: Config) -> Controller:
    controller = Controller()
    if config.has_setpoint:
        controller.aim(config.setpoint, 0, False)
    return controller


def _variance(value: float, unstated: i64) -> i64:
    """Convert a reference's variance. One of 1 rad² or more says nothing, and gives 0."""
    if value == 0.0:
        return unstated
    return max(1, edge.to_fixed(value, edge.PER_VARIANCE)) if value < 1.0 else 0
