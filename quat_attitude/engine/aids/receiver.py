"""A satellite receiver's velocity, east, north and up, or its fixes. Its frame gives true north."""

from typing import Final

from quat_attitude.core import matrix, quaternion, vector
from quat_attitude.core.formats import q60_to_q48, vec_q24_to_q30
from quat_attitude.core.quaternion import Quat
from quat_attitude.core.scalar import (
    ACCEL_ONE,
    MILLISECOND,
    ONE,
    SECOND,
    approach,
    div,
    magnitude,
    share,
)
from quat_attitude.core.trig import atan2, to_radians
from quat_attitude.core.vector import Vec
from quat_attitude.core.word import i64
from quat_attitude.engine.aids.agreement import LONGEST_STEP_NS
from quat_attitude.engine.aids.fixes import Fixes
from quat_attitude.engine.aids.observation import Observation
from quat_attitude.engine.aids.readings import taken_at
from quat_attitude.engine.aids.velocity import ARM, UNMEASURED, VelocityAid, variance_of
from quat_attitude.engine.checkpoint import (
    ABSENT,
    RECEIVER_AID,
    SILENT,
    WAITING,
    AidRecord,
    Checkpoint,
)
from quat_attitude.engine.config import Config
from quat_attitude.engine.counts import Counts
from quat_attitude.engine.estimation.filter import AttitudeFilter
from quat_attitude.engine.estimation.history import INSTANT_MS, Kinematics
from quat_attitude.engine.estimation.kalman import Kalman
from quat_attitude.engine.estimation.model import ANGLE, VELOCITY
from quat_attitude.engine.estimation.motion import SPEED_LIMIT, SPEED_ONE
from quat_attitude.engine.estimation.standstill import TRAVELLING, UNTOLD
from quat_attitude.engine.inputs import GIVES_FIX, GIVES_VELOCITY, NO_COURSE, Reading

STATES: Final = 6

# Standard deviations.
_LEVEL_NOISE: Final[i64] = SPEED_ONE * 10 // 100
_VERTICAL_NOISE: Final[i64] = SPEED_ONE * 20 // 100
_LEAST_NOISE: Final[i64] = SPEED_ONE * 5 // 100
_WORST_FIXES: Final[i64] = SPEED_ONE * 7 // 10
_FIRST_GUESS: Final[i64] = ONE * 45 // 100
_YAW_MISTAKE: Final[i64] = ONE // 10
_BIAS_MISTAKE: Final[i64] = ONE * 3 // 1000

_DRIFT_SECONDS: Final = 20  # over which a north that went wrong is blamed on bias
_COURSE_NS: Final[i64] = 10 * SECOND  # over which the direction of travel is gathered
_PREFERRED_NS: Final[i64] = 1500 * MILLISECOND  # for which a velocity outranks fixes
_SURELY_MOVING: Final[i64] = SPEED_ONE
_CLIMBING: Final[i64] = ACCEL_ONE // 10


class Receiver(VelocityAid):
    def __init__(self) -> None:
        super().__init__()
        self.aligned = False  # it has had a first guess at north
        self.expected = False  # it has spoken, if only to say that it has no fix
        self.fixes = Fixes()
        self.derived = False  # its readings are from those
        self.velocity_ns: i64 = -SECOND * 60  # when it last gave a velocity
        self.blank_ns: i64 = -SECOND * 60  # and a message of no use
        self.courseless = False  # which was NaN
        self.fast: i64 = 0  # readings in a row that show travel
        self.course: Vec = (0, 0, 0)  # Q40 sums, with a ours and b its velocity: a · b, a × b, a²

    def take(self, config: Config, counts: Counts, reading: Reading, now_ns: i64) -> None:
        self.expected, kind, (east, north, _) = True, reading.values[3], reading.variances
        time_ns, fixes = taken_at(now_ns, reading.late_ns), self.fixes
        if kind == GIVES_FIX:
            new = fixes.take(reading.stamp_ns or now_ns, reading.vector())
            if new and now_ns - self.velocity_ns > _PREFERRED_NS:
                self._add(time_ns - fixes.age_ns(), fixes.velocity, reading.variances, True)
        elif kind == GIVES_VELOCITY and max(east, north) < UNMEASURED:
            self.velocity_ns = now_ns
            self._add(time_ns, reading.vector(), reading.variances, False)
        else:
            counts.bad_velocities += 1 if kind == GIVES_VELOCITY else 0
            self.blank_ns, self.courseless = now_ns, kind == NO_COURSE
        if self.gate.state == ABSENT:
            self.gate.hear()

    def open(self, config: Config, p: Kalman) -> None:
        self.open_with(p, STATES)
        self.forget_frame(p)

    def climb_reversed(self) -> bool:
        return not self.derived and self.gate.agreement.vertical < -_CLIMBING * _CLIMBING

    def observe(self, config: Config, ekf: AttitudeFilter, then: Kinematics) -> Observation:
        reading, (x, y, z) = self.readings.mean(), self.readings.variances
        z = max(z, UNMEASURED - 1) if self.climb_reversed() else z
        usual = _LEAST_NOISE if self.derived else _LEVEL_NOISE
        variances = (
            variance_of(x, usual, _LEAST_NOISE),
            variance_of(y, usual, _LEAST_NOISE),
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
        self.fast = self.fast + 1 if vector.norm(vector.flat(reading)) > _SURELY_MOVING else 0
        self.travel = TRAVELLING if self.fast > (2 if self.derived else 0) else UNTOLD
        if self.derived:
            self._allow_for_noise(seen)
        self._follow_course()
        # Some drivers give zeros for as long as they have no fix.
        seen.stale = vector.is_zero(reading) and not self.gate.fusing()
        return seen

    def align(self, ekf: AttitudeFilter, seen: Observation) -> bool:
        """Take north from the accelerations or, with odometry, from the direction of travel."""
        agreement = self.gate.agreement
        if self.lost() and self.other_fusing and not agreement.contradicted and self._travels(seen):
            error = atan2(self.course[1], self.course[0])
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
        self.aligned, self.course = True, vector.zero()
        return True

    def start(self, ekf: AttitudeFilter, seen: Observation) -> bool:
        return not self.lost() and super().start(ekf, seen)

    def fuse(self, ekf: AttitudeFilter, seen: Observation) -> None:
        p = ekf.kalman
        before = p.correction(VELOCITY)
        super().fuse(ekf, seen)
        # H depends on our velocity, so a correction of it would look like a manoeuvre and make
        # heading seem observable. Move the covariance to the corrected velocity.
        x, y, _ = vector.saturate(vector.sub(p.correction(VELOCITY), before), SPEED_LIMIT // 8)
        turned = vec_q24_to_q30((y, -x, 0))
        p.couple(VELOCITY, ANGLE, matrix.outer(turned, (0, 0, 1)))
        p.couple(VELOCITY, self.first, matrix.outer(turned, (1, 0, 0)))

    def let_go(self, ekf: AttitudeFilter, seen: Observation) -> None:
        """A receiver does not slip, so a residual that grew slowly points to our yaw or bias."""
        super().let_go(ekf, seen)
        if self.gate.crept() and not self.other_fusing:
            ekf.kalman.widen(self.first, q60_to_q48(_YAW_MISTAKE * _YAW_MISTAKE), 2 * ONE)
            ekf.doubt_bias(_BIAS_MISTAKE)

    def report(self, ekf: AttitudeFilter, record: AidRecord, now_ns: i64) -> None:
        """Add to the gate's record. Without a course, a receiver that is parked only waits."""
        record.blank = record.state == SILENT and now_ns - self.blank_ns < LONGEST_STEP_NS
        parked = ekf.standstill.resting or vector.norm(ekf.motion.cruise) < 2 * _SURELY_MOVING
        if record.blank and self.courseless and parked:
            record.state, record.blank = WAITING, False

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

    def _add(self, time_ns: i64, velocity: Vec, variances: Vec, derived: bool) -> None:
        if derived != self.derived:
            self.readings.clear()
        # Two moments this far apart have about the mean and the spread of the spells' weights.
        spread_ms = min(self.fixes.length_ns, SECOND) * 7 // (10 * MILLISECOND)
        self.derived, self.length_ms = derived, max(INSTANT_MS, spread_ms if derived else 0)
        # Drivers that know only speed and course leave the climb at zero.
        east, north, up = variances
        self.add(time_ns, velocity, (east, north, UNMEASURED if up == 0 == velocity[2] else up))

    def _allow_for_noise(self, seen: Observation) -> None:
        """A fix's covariance is mostly of errors that last, so the noise has to be learned."""
        seen.stated = _WORST_FIXES * _WORST_FIXES
        if not self.gate.fusing():
            jitter = min(self.gate.agreement.jitter, seen.stated)
            self.gate.scatter = jitter, jitter, 4 * jitter

    def _follow_course(self) -> None:
        if not (self.lost() and self.other_fusing):
            self.course = vector.zero()
            return
        x, y, _ = vector.saturate(self.own, SPEED_LIMIT // 8)
        east, north, _ = vector.saturate(self.claimed, SPEED_LIMIT // 8)
        weight = max(share(self.gate.step_ns, _COURSE_NS), ONE // 64)
        along, across, energy = self.course
        self.course = (
            approach(along, 0, weight) + x * east + y * north,
            approach(across, 0, weight) + x * north - y * east,
            approach(energy, 0, weight) + x * x + y * y,
        )

    def _travels(self, seen: Observation) -> bool:
        """Tell whether both aids give the same speed, and enough of it to show a direction."""
        energy, noise = self.course[2], seen.variances[0] + self.gate.scatter[0]
        misfit = magnitude(vector.norm(vector.flat(self.course)) - energy)
        return energy // 5 > noise and 3 * misfit < energy  # then σ is under _FIRST_GUESS
