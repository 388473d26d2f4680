"""A satellite receiver's velocity, east, north and up. Its frame gives true north."""

from typing import Final

from quat_attitude.core import matrix, quaternion, vector
from quat_attitude.core.formats import q60_to_q48, vec_q24_to_q30
from quat_attitude.core.quaternion import Quat
from quat_attitude.core.scalar import ACCEL_ONE, ONE, div, magnitude, mul
from quat_attitude.core.trig import atan2, to_radians, wrap
from quat_attitude.core.word import i64
from quat_attitude.engine.aids.observation import Observation
from quat_attitude.engine.aids.velocity import ARM, UNMEASURED, VelocityAid, variance_of
from quat_attitude.engine.checkpoint import RECEIVER_AID, Checkpoint
from quat_attitude.engine.config import Config
from quat_attitude.engine.counts import Counts
from quat_attitude.engine.estimation.filter import AttitudeFilter
from quat_attitude.engine.estimation.history import Kinematics
from quat_attitude.engine.estimation.kalman import Kalman
from quat_attitude.engine.estimation.model import ANGLE, VELOCITY
from quat_attitude.engine.estimation.motion import SPEED_LIMIT, SPEED_ONE
from quat_attitude.engine.estimation.standstill import TRAVELLING, UNTOLD
from quat_attitude.engine.inputs import Reading

STATES: Final = 6

# Standard deviations.
_LEVEL_NOISE: Final[i64] = SPEED_ONE * 10 // 100
_VERTICAL_NOISE: Final[i64] = SPEED_ONE * 20 // 100
_LEAST_NOISE: Final[i64] = SPEED_ONE * 5 // 100
_FIRST_GUESS: Final[i64] = ONE * 45 // 100
_YAW_MISTAKE: Final[i64] = ONE // 10
_BIAS_MISTAKE: Final[i64] = ONE * 3 // 1000

_DRIFT_SECONDS: Final = 20  # over which a north that went wrong is blamed on bias
_SURELY_MOVING: Final[i64] = SPEED_ONE
_CLIMBING: Final[i64] = ACCEL_ONE // 10


class Receiver(VelocityAid):
    def __init__(self) -> None:
        super().__init__()
        self.aligned = False  # it has had a first guess at north
        self.expected = False  # it has spoken, if only to say that it has no fix

    def take(self, config: Config, counts: Counts, reading: Reading, now_ns: i64) -> None:
        self.expected, (east, north, up) = True, reading.variances
        if max(east, north) >= UNMEASURED:
            counts.bad_velocities += 1
        else:
            # Drivers that know only speed and course leave the climb at zero.
            up = UNMEASURED if up == 0 and reading.values[2] == 0 else up
            self.add(reading, (east, north, up), now_ns)

    def open(self, config: Config, p: Kalman) -> None:
        self.open_with(p, STATES)
        self.forget_frame(p)

    def climb_reversed(self) -> bool:
        return self.gate.agreement.vertical < -_CLIMBING * _CLIMBING

    def observe(self, config: Config, ekf: AttitudeFilter, then: Kinematics) -> Observation:
        reading, (x, y, z) = self.readings.mean(), self.readings.variances
        z = max(z, UNMEASURED - 1) if self.climb_reversed() else z
        variances = (
            variance_of(x, _LEVEL_NOISE, _LEAST_NOISE),
            variance_of(y, _LEVEL_NOISE, _LEAST_NOISE),
            variance_of(z, _VERTICAL_NOISE, _LEAST_NOISE),
        )
        to_enu = quaternion.about_axis(2, self.heading(ekf))
        seen = self.compare(ekf, then, to_enu, reading, variances)
        by_angle = matrix.product_wide(matrix.transpose(self.axes), matrix.skew(self.own))
        acceleration = vector.apply(self.axes, then.acceleration)
        seen.depend_on_frame(self.first, matrix.transpose(by_angle), vector.times(acceleration, -1))

        claimed = vector.add(self.own, seen.residual)
        change = vector.masked(vector.sub(claimed, self.claimed), seen.used)
        seen.claimed, self.claimed = vector.apply_transposed(self.axes, change), claimed
        self.travel = TRAVELLING if vector.norm(vector.flat(reading)) > _SURELY_MOVING else UNTOLD
        # Some drivers give zeros for as long as they have no fix.
        seen.stale = vector.is_zero(reading) and not self.gate.fusing()
        return seen

    def align(self, ekf: AttitudeFilter, seen: Observation) -> bool:
        """Take north from the accelerations or, with odometry, from the direction of travel."""
        agreement, own, claimed = self.gate.agreement, self.own, self.claimed
        if self.lost() and self.seconded and not agreement.contradicted and self._travels(seen):
            error = wrap(atan2(claimed[1], claimed[0]) - atan2(own[1], own[0]))
        elif agreement.coherent() and (self.lost() or not agreement.confirmed()):
            error = -agreement.angle()
            if not self.lost():
                self.forget_frame(ekf.kalman)
                drift = div(to_radians(error), _DRIFT_SECONDS)
                ekf.doubt_drift(seen.then.attitude, drift * drift)
        else:
            return False
        self.guess_heading(ekf.kalman, error, _FIRST_GUESS * _FIRST_GUESS)
        agreement.turn(-error)
        self.aligned = True
        return True

    def start(self, ekf: AttitudeFilter, seen: Observation) -> bool:
        return not self.lost() and super().start(ekf, seen)

    def fuse(self, ekf: AttitudeFilter, seen: Observation) -> None:
        p = ekf.kalman
        before = p.correction(VELOCITY)
        super().fuse(ekf, seen)
        # H has our velocity in it, so correcting that would pass for a manoeuvre, and show north.
        x, y, _ = vector.saturate(vector.sub(p.correction(VELOCITY), before), SPEED_LIMIT // 8)
        turned = vec_q24_to_q30((y, -x, 0))
        p.couple(VELOCITY, ANGLE, matrix.outer(turned, (0, 0, 1)))
        p.couple(VELOCITY, self.first, matrix.outer(turned, (1, 0, 0)))

    def let_go(self, ekf: AttitudeFilter, seen: Observation) -> None:
        """A receiver does not slip, so a residual that crept up is likely our own doing."""
        super().let_go(ekf, seen)
        if self.gate.crept() and not self.seconded:
            ekf.kalman.widen(self.first, q60_to_q48(_YAW_MISTAKE * _YAW_MISTAKE), 2 * ONE)
            ekf.doubt_bias(_BIAS_MISTAKE)

    def record(self, config: Config, ekf: AttitudeFilter, checkpoint: Checkpoint) -> None:
        p = ekf.kalman
        checkpoint.antenna_arm = self.arm
        checkpoint.antenna_arm_stddev = p.stddevs(self.first + ARM)
        checkpoint.aid_delays = checkpoint.aid_delays[0], self.delay, 0
        checkpoint.aid_delays_stddev = checkpoint.aid_delays_stddev[0], p.stddevs(self.first)[1], 0
        self.record_frame(ekf, checkpoint.aids[RECEIVER_AID])

    def resume(
        self, config: Config, ekf: AttitudeFilter, checkpoint: Checkpoint, attitude: Quat
    ) -> None:
        p, arm, arm_stddev = ekf.kalman, checkpoint.antenna_arm, checkpoint.antenna_arm_stddev
        delay, delay_stddev = checkpoint.aid_delays[1], checkpoint.aid_delays_stddev[1]
        self.resume_installation(config, p, arm, arm_stddev, delay, delay_stddev)
        self.resume_frame(config, ekf, checkpoint.aids[RECEIVER_AID])
        self.aligned, self.expected = not self.lost(), self.first > 0

    def _travels(self, seen: Observation) -> bool:
        """Tell whether both aids give the same speed, and enough of it to show a direction."""
        speed = vector.norm(vector.flat(self.own))
        misfit = magnitude(vector.norm(vector.flat(self.claimed)) - speed)
        spread = mul(speed, _FIRST_GUESS)
        return spread * spread > seen.stated and 3 * misfit < speed
