"""The body's velocity in its own axes, as wheels or a log give it."""

from typing import Final

from quat_attitude.core import matrix, quaternion, vector
from quat_attitude.core.quaternion import Quat, conjugate, multiply
from quat_attitude.core.scalar import ONE, mul
from quat_attitude.core.vector import Vec
from quat_attitude.core.word import i64
from quat_attitude.engine.aids.agreement import COHERENT, Agreement
from quat_attitude.engine.aids.observation import Observation
from quat_attitude.engine.aids.readings import taken_at
from quat_attitude.engine.aids.velocity import ARM, UNMEASURED, VelocityAid, rate_of, variance_of
from quat_attitude.engine.checkpoint import Checkpoint
from quat_attitude.engine.config import Config
from quat_attitude.engine.counts import Counts
from quat_attitude.engine.estimation.filter import AttitudeFilter
from quat_attitude.engine.estimation.history import Kinematics
from quat_attitude.engine.estimation.kalman import Kalman
from quat_attitude.engine.estimation.motion import SPEED_LIMIT, SPEED_ONE
from quat_attitude.engine.estimation.standstill import STOPPED, TRAVELLING, UNTOLD
from quat_attitude.engine.estimation.window import Window
from quat_attitude.engine.inputs import Reading

STATES: Final = 9
_WHEELS: Final = 6  # where those of scale and skew start

# Standard deviations. Drivers state far less than wheels slip, so there is a floor.
_FORWARD_NOISE: Final[i64] = SPEED_ONE * 7 // 100
_SIDEWAYS_NOISE: Final[i64] = SPEED_ONE * 15 // 100
_SLIP: Final[i64] = ONE // 100  # of the speed
_UNKNOWN_SCALE: Final[i64] = ONE * 5 // 100
_UNKNOWN_SKEW: Final[i64] = ONE // 10
_WHEEL_DRIFT: Final[i64] = ONE // 5000  # for each root second: tyres warm up, and loads shift

_CREEPING: Final[i64] = SPEED_ONE // 200  # any slower is a stop


class Odometry(VelocityAid):
    def __init__(self) -> None:
        super().__init__()
        self.wheels: Vec = (0, 0, 0)  # Q2.30: the scale's excess, and skew about the body's y and z
        self.turning = False  # by the last reading, as on the spot
        self.steady: Vec = (0, 0, 0)  # the reading, through a dead band that hides its noise
        self.mounting: Quat = (ONE, 0, 0, 0)  # as in a Reading

        # Only to name the fault: how well it would fit if it were in the world's axes.
        self.as_world = Agreement()
        self.last: Vec = (0, 0, 0)

    def take(self, config: Config, counts: Counts, reading: Reading, now_ns: i64) -> None:
        if min(reading.variances[0], reading.variances[1]) >= UNMEASURED:
            counts.bad_odometries += 1
        else:
            self.turning, self.mounting = reading.values[3] != 0, reading.mounting
            self.add(taken_at(now_ns, reading.late_ns), reading.vector(), reading.variances)

    def open(self, config: Config, p: Kalman) -> None:
        self.open_with(p, STATES)
        p.reopen_block(self.first + _WHEELS, (_UNKNOWN_SCALE, _UNKNOWN_SKEW, _UNKNOWN_SKEW))

    def add_noise(self, p: Kalman, window: Window) -> None:
        super().add_noise(p, window)
        variance = window.over(_WHEEL_DRIFT * _WHEEL_DRIFT)
        p.widen_block(self.first + _WHEELS, vector.uniform(variance), 2 * _UNKNOWN_SKEW)

    def lost(self) -> bool:
        return False

    def in_the_worlds_axes(self) -> bool:
        fits = self.as_world.evidence_ns > 0 and self.as_world.correlation() > COHERENT
        return fits and self.gate.agreement.correlation() < COHERENT

    def observe(self, config: Config, ekf: AttitudeFilter, then: Kinematics) -> Observation:
        mean, (scale, pitch, yaw) = self.readings.mean(), self.wheels
        skewed = multiply(quaternion.exp(vector.halved((0, pitch, yaw))), then.mounting)
        to_wheels = quaternion.relative(self.mounting, skewed)
        reading = vector.saturate(vector.sub(mean, vector.scale(mean, scale)), SPEED_LIMIT)
        speed, (x, y, z) = vector.norm(reading), self.readings.variances
        slip = mul(speed, _SLIP)
        variances = (
            variance_of(x, _FORWARD_NOISE, _FORWARD_NOISE) + slip * slip,
            variance_of(y, _SIDEWAYS_NOISE, _FORWARD_NOISE) + slip * slip,
            variance_of(z, _SIDEWAYS_NOISE, _FORWARD_NOISE) + slip * slip,
        )
        to_aid = multiply(to_wheels, conjugate(then.attitude))
        seen = self.compare(ekf, then, to_aid, reading, variances)

        # Noise in a row of H would pass for a change of speed, and teach a false scale.
        play = 2 * (_FORWARD_NOISE + slip)
        self.steady = vector.sub(reading, vector.saturate(vector.sub(reading, self.steady), play))
        x, y, z = quaternion.rotate(self.mounting, self.steady)
        from_body = quaternion.to_matrix(conjugate(self.mounting))
        by_wheels = matrix.product_wide(from_body, ((x, z, -y), (y, 0, x), (z, -x, 0)))
        seen.depend_on(self.first + _WHEELS, by_wheels)
        turn = vector.cross(quaternion.rotate(to_wheels, rate_of(then)), self.own)
        surge = vector.sub(vector.apply(self.axes, then.acceleration), turn)
        seen.depend_on(self.first, matrix.outer(vector.saturate(surge, SPEED_LIMIT), (0, -1, 0)))

        # As it was stated, so that learning the scale and skew does not pass for acceleration.
        stated = quaternion.rotate(quaternion.relative(then.mounting, self.mounting), mean)
        swing = vector.cross(rate_of(then), self.arm)
        claimed = quaternion.rotate(then.attitude, vector.sub(stated, swing))
        seen.claimed, self.claimed = vector.sub(claimed, self.claimed), claimed
        self._judge_travel(ekf, speed)
        self._try_as_world(seen, mean)
        return seen

    def start(self, ekf: AttitudeFilter, seen: Observation) -> bool:
        """A driver that has died reads zero too, so that alone is nothing to start from."""
        moving = vector.norm(self.readings.mean()) >= _CREEPING
        return (moving or ekf.standstill.resting) and super().start(ekf, seen)

    def take_correction(self, p: Kalman, posterior: Kalman) -> None:
        super().take_correction(p, posterior)
        self.wheels = p.move(self.first + _WHEELS, self.wheels, posterior, 4 * _UNKNOWN_SKEW)

    def record(self, config: Config, ekf: AttitudeFilter, checkpoint: Checkpoint) -> None:
        p = ekf.kalman
        checkpoint.wheels, checkpoint.wheels_stddev = self.wheels, p.stddevs(self.first + _WHEELS)
        checkpoint.wheel_arm, checkpoint.wheel_arm_stddev = self.arm, p.stddevs(self.first + ARM)
        checkpoint.aid_delays = self.delay, checkpoint.aid_delays[1], 0
        checkpoint.aid_delays_stddev = p.stddevs(self.first)[1], checkpoint.aid_delays_stddev[1], 0

    def resume(
        self, config: Config, ekf: AttitudeFilter, checkpoint: Checkpoint, attitude: Quat
    ) -> None:
        p, arm, arm_stddev = ekf.kalman, checkpoint.wheel_arm, checkpoint.wheel_arm_stddev
        delay, delay_stddev = checkpoint.aid_delays[0], checkpoint.aid_delays_stddev[0]
        self.resume_installation(config, p, arm, arm_stddev, delay, delay_stddev)
        if self.first > 0:
            self.wheels = checkpoint.wheels
            p.narrow_block(self.first + _WHEELS, checkpoint.wheels_stddev)

    def _try_as_world(self, seen: Observation, mean: Vec) -> None:
        if self.gate.fusing():
            self.as_world.interrupt()
        else:
            claimed, seen.claimed = seen.claimed, vector.sub(mean, self.last)
            self.as_world.follow(seen, self.gate.step_ns)
            seen.claimed = claimed
        self.last = mean

    def _judge_travel(self, ekf: AttitudeFilter, speed: i64) -> None:
        stopped = speed < _CREEPING and not self.turning
        if stopped and ekf.standstill.resting:
            self.gate.frozen = False  # at a standstill, a reading that never changes is right
        if self.gate.frozen or self.gate.agreement.contradicted:
            self.travel = UNTOLD
        elif self.turning or speed > 4 * _CREEPING:
            self.travel = TRAVELLING
        else:
            self.travel = STOPPED if stopped else UNTOLD
