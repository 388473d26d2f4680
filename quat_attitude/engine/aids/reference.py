"""An orientation from outside, such as SLAM's or a star tracker's. It gives heading, and tilt.

Values are in 256ths of a radian, about the level frame's axes.
"""

from typing import Final

from quat_attitude.core import matrix, quaternion, vector
from quat_attitude.core.formats import q60_to_q48
from quat_attitude.core.quaternion import Quat, conjugate, multiply
from quat_attitude.core.scalar import MILLISECOND, ONE, SECOND, div, magnitude, shift, sqrt
from quat_attitude.core.trig import to_radians, wrap
from quat_attitude.core.vector import Vec
from quat_attitude.core.word import i64
from quat_attitude.engine.aids.aid import Aid
from quat_attitude.engine.aids.observation import Observation
from quat_attitude.engine.checkpoint import REFERENCE_AID, Checkpoint
from quat_attitude.engine.config import Config
from quat_attitude.engine.counts import Counts
from quat_attitude.engine.estimation.filter import AttitudeFilter
from quat_attitude.engine.estimation.history import Kinematics
from quat_attitude.engine.estimation.kalman import Kalman
from quat_attitude.engine.estimation.model import ANGLE
from quat_attitude.engine.estimation.window import Window
from quat_attitude.engine.inputs import Reading

STATES: Final = 3

_RADIAN: Final = 1 << 28
_MEANINGLESS: Final[i64] = ONE * ONE  # a variance of 1 rad² or more says nothing
_LATEST_NS: Final[i64] = 550 * MILLISECOND
_SLOWEST_NS: Final[i64] = 3 * SECOND  # how often it is taken to come, until it has come twice
_FRAME_DRIFT: Final[i64] = ONE // 1000  # rad for each root second: a map is not rigid
_NOTICEABLE: Final[i64] = _RADIAN // 50  # for each second
_LINEAR_TILT: Final[i64] = ONE // 5


class Reference(Aid):
    def __init__(self) -> None:
        super().__init__()
        self.attitude: Quat = (ONE, 0, 0, 0)  # of the body, by the last reading
        self.aligned = False  # it has had a first guess at its frame
        self.levels = False  # it has given tilt, for lack of gravity

        # Of the last observation.
        self.gyro_attitude: Quat = (ONE, 0, 0, 0)
        self.claimed: i64 = 0  # the binary angle from that frame to the reference's
        self.tilt: Vec = (0, 0, 0)  # Q30 radians, that would make ours the same

    def take(self, config: Config, counts: Counts, reading: Reading, now_ns: i64) -> None:
        if quaternion.is_zero(reading.values):
            counts.bad_references += 1
        elif magnitude(reading.late_ns) > _LATEST_NS:
            counts.untimely_references += 0 if self.gate.heard() else 1  # else the IMU has a gap
        else:
            own = quaternion.to_rotation(reading.values)
            self.attitude = multiply(own, conjugate(reading.mounting))
            time_ns = now_ns - reading.late_ns
            self.readings.clear()
            self.readings.add(time_ns, quaternion.vector_part(self.attitude), reading.variances)

    def open(self, config: Config, p: Kalman) -> None:
        self.first, self.gate.interval_ns = p.append(STATES), _SLOWEST_NS
        self.forget_frame(p)

    def add_noise(self, p: Kalman, window: Window) -> None:
        p.widen(self.first, q60_to_q48(window.over(_FRAME_DRIFT * _FRAME_DRIFT)), 2 * ONE)

    def lost(self) -> bool:
        return super().lost() and self.readings.variances[2] < _MEANINGLESS

    def observe(self, config: Config, ekf: AttitudeFilter, then: Kinematics) -> Observation:
        difference = multiply(multiply(self.attitude, then.mounting), conjugate(then.attitude))
        heading, up = wrap(quaternion.twist(difference)), quaternion.to_matrix(difference)[2]
        tilt = self.tilt = vector.times(quaternion.log(quaternion.shortest_arc(up, (0, 0, ONE))), 2)
        x, y, yaw = self.readings.variances
        default = config.reference_stddev * config.reference_stddev
        level, yaw = max(x, y) if min(x, y) > 0 else default, yaw if yaw > 0 else default

        # A planar localiser states no tilt, and must not flatten a ramp. Gravity outranks any.
        plausible = min(x, y) > 0 and vector.norm(tilt) < 4 * sqrt(ekf.tilt_variance + level)
        tilts: i64 = 1 if max(x, y) < _MEANINGLESS and (plausible or ekf.weightless) else 0
        residual = vector.shifted(
            (tilt[0], tilt[1], to_radians(wrap(heading - self.heading(ekf)))), 2
        )
        variances = vector.shifted((level, level, yaw), 4)
        turns: i64 = 1 if yaw < _MEANINGLESS else 0
        seen = Observation(then, residual, variances, (tilts, tilts, turns))
        seen.depend_on_frame(self.first, matrix.diagonal(vector.uniform(_RADIAN)), vector.zero())

        half = quaternion.log(quaternion.relative(self.gyro_attitude, then.gyro_attitude))
        turned = shift(quaternion.rotate(then.attitude, half)[2], 1)
        slipped = shift(to_radians(wrap(heading - self.claimed)), 2) * turns
        seen.felt, seen.claimed = (turned, 0, 0), (turned + slipped, 0, 0)
        seen.noticeable, seen.stated = _NOTICEABLE, variances[2]
        self.gyro_attitude, self.claimed = then.gyro_attitude, heading
        return seen

    def align(self, ekf: AttitudeFilter, seen: Observation) -> bool:
        """Take its word. If it has kept disagreeing, it has moved its frame, or our gyro drifts."""
        p, agreement = ekf.kalman, self.gate.agreement
        unknown = self.lost() or (ekf.weightless and seen.used[0] != 0 and not self.levels)
        if agreement.contradicted or (self.gate.fits() and not unknown):
            return False
        if ekf.weightless and seen.used[0]:
            ekf.lose_tilt(seen.then.attitude, _LINEAR_TILT)
            p.offset(ANGLE, self.tilt)
            self.levels = True
        if seen.used[2]:
            if not self.lost():
                self.forget_frame(p)
                ekf.doubt_drift(
                    seen.then.attitude, _square(4 * min(agreement.drift(), _RADIAN // 4))
                )
            error = wrap(self.claimed - self.heading(ekf))
            self.guess_heading(p, error, min(16 * seen.variances[2], _MEANINGLESS // 2))
            self.aligned = True
        return True

    def start(self, ekf: AttitudeFilter, seen: Observation) -> bool:
        return True

    def fuse(self, ekf: AttitudeFilter, seen: Observation) -> None:
        super().fuse(ekf, seen)
        lasting = _square(self.gate.offset[2]) - div(seen.variances[2] + self.gate.scatter[2], 2)
        ekf.allow_for_heading_error(
            seen.then.attitude, 16 * min(lasting, _square(_RADIAN)), self.gate.step_ns
        )

    def record(self, config: Config, ekf: AttitudeFilter, checkpoint: Checkpoint) -> None:
        self.record_frame(ekf, checkpoint.aids[REFERENCE_AID])

    def resume(
        self, config: Config, ekf: AttitudeFilter, checkpoint: Checkpoint, attitude: Quat
    ) -> None:
        self.resume_frame(config, ekf, checkpoint.aids[REFERENCE_AID])
        self.aligned = not self.lost()


def _square(value: i64) -> i64:
    return value * value
