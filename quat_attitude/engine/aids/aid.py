"""What all aids share: their first states, and the way from readings to an update."""

from typing import Final

from quat_attitude.core import matrix
from quat_attitude.core.formats import q24_to_q30, q30_to_ns, q30_to_q24, q48_to_q60, q60_to_q48
from quat_attitude.core.quaternion import Quat
from quat_attitude.core.scalar import ONE, clamp, sqrt
from quat_attitude.core.trig import from_radians, to_radians, wrap
from quat_attitude.core.word import i64
from quat_attitude.engine.aids.gate import ELIGIBLE, FUSE, LET_GO, Gate
from quat_attitude.engine.aids.observation import Observation
from quat_attitude.engine.aids.readings import Readings
from quat_attitude.engine.checkpoint import AidRecord, Checkpoint
from quat_attitude.engine.config import Config
from quat_attitude.engine.counts import Counts
from quat_attitude.engine.estimation.filter import AttitudeFilter
from quat_attitude.engine.estimation.history import INSTANT_MS, Kinematics
from quat_attitude.engine.estimation.kalman import Kalman, Term
from quat_attitude.engine.estimation.model import ANGLE, UNKNOWN_VARIANCE
from quat_attitude.engine.estimation.window import Window
from quat_attitude.engine.inputs import Reading

LOST_HEADING: Final[i64] = (ONE * 8 // 10) * (ONE * 8 // 10)  # too much for a linear filter

_UNKNOWN_FRAME: Final[i64] = 4 << 24
_LONGEST_DELAY: Final[i64] = ONE * 8 // 10


class Aid:
    """An aid's first block of states holds the angle of its frame, and its delay.

    That angle is from the frame of the filter's yaw. So every aid with a heading measures yaw, and
    none has to agree with another about where yaw is 0.
    """

    def __init__(self) -> None:
        self.readings = Readings()
        self.gate = Gate()
        self.first: i64 = 0  # of its states; 0 until it has any
        self.angle: i64 = 0  # binary
        self.delay: i64 = 0  # Q2.30 seconds beyond the stamps
        self.heading_variance: i64 = UNKNOWN_VARIANCE  # of yaw plus that angle
        self.length_ms: i64 = INSTANT_MS  # between the two moments whose mean a reading is

    # Each aid has its own of these.

    def take(self, config: Config, counts: Counts, reading: Reading, now_ns: i64) -> None:
        """Count a reading, and keep it for the next correction if it is usable."""
        raise NotImplementedError

    def open(self, config: Config, p: Kalman) -> None:
        """Add its states to the filter."""
        raise NotImplementedError

    def observe(self, config: Config, ekf: AttitudeFilter, then: Kinematics) -> Observation:
        raise NotImplementedError

    def start(self, ekf: AttitudeFilter, seen: Observation) -> bool:
        """Make the filter ready for its readings, if it may be used. Tell whether it may."""
        raise NotImplementedError

    # An aid may add to these.

    def add_noise(self, p: Kalman, window: Window) -> None:
        """Let its states wander."""

    def lost(self) -> bool:
        """Tell whether it needs a first guess."""
        return self.heading_variance > LOST_HEADING

    def align(self, ekf: AttitudeFilter, seen: Observation) -> bool:
        """Make a first guess, if one is needed and can be made. Tell whether it did."""
        return False

    def fuse(self, ekf: AttitudeFilter, seen: Observation) -> None:
        seen.measure(ekf.kalman, self.gate.noise(seen))

    def let_go(self, ekf: AttitudeFilter, seen: Observation) -> None:
        """Allow for what the filter learned from it before the gate closed."""

    def take_correction(self, p: Kalman, posterior: Kalman) -> None:
        angle, delay, _ = p.move(self.first, (0, self.delay, 0), posterior, 64 * ONE)
        self.angle = wrap(self.angle + from_radians(q24_to_q30(angle)))
        self.delay = clamp(delay, _LONGEST_DELAY)
        variance = posterior.variance_of(self.heading_row())
        self.heading_variance = q48_to_q60(min(variance, q60_to_q48(UNKNOWN_VARIANCE)))

    def record(self, config: Config, ekf: AttitudeFilter, checkpoint: Checkpoint) -> None:
        """Note its own states."""

    def resume(
        self, config: Config, ekf: AttitudeFilter, checkpoint: Checkpoint, attitude: Quat
    ) -> None:
        """Take its own states up again, given the sensor's attitude in the level frame."""

    # The rest is the same for all.

    def time_ns(self) -> i64:
        """Give the time that the window's readings are of."""
        return self.readings.time_ns() - q30_to_ns(self.delay)

    def update(self, config: Config, ekf: AttitudeFilter, then: Kinematics) -> bool:
        """Pass the window's readings through the gate. Tell whether there was a first guess."""
        if self.first == 0:
            self.open(config, ekf.kalman)
        seen = self.observe(config, ekf, then)
        verdict = self.gate.judge(ekf.kalman, seen, self.lost(), self.readings.stuck.changes)
        if verdict == FUSE:
            self.fuse(ekf, seen)
        elif verdict == LET_GO:
            self.let_go(ekf, seen)
        elif verdict == ELIGIBLE and self.align(ekf, seen):
            self.gate.interrupt()
            return True
        elif verdict == ELIGIBLE and not self.gate.agreement.contradicted and self.start(ekf, seen):
            self.gate.open()
        return False

    def heading(self, ekf: AttitudeFilter) -> i64:
        """Give the binary angle from the level frame to its own."""
        return wrap(ekf.yaw + self.angle)

    def heading_row(self) -> list[Term]:
        return [Term(ANGLE, (0, 0, ONE)), Term(self.first, (ONE, 0, 0))]

    def guess_heading(self, p: Kalman, error: i64, variance: i64) -> None:
        """Take a binary angle of any size. It goes to yaw or to our frame, whichever is unknown."""
        p.measure(self.heading_row(), q30_to_q24(to_radians(error)), q60_to_q48(variance))

    def forget_frame(self, p: Kalman) -> None:
        p.reopen(self.first, _UNKNOWN_FRAME)
        self.heading_variance = UNKNOWN_VARIANCE

    def pin_frame(self, p: Kalman, stddev: i64) -> None:
        """Take `heading` as right to within a Q2.30 σ, however unsure yaw is."""
        p.reopen(self.first, q30_to_q24(stddev))
        p.couple(self.first, ANGLE, matrix.single(0, 2, -ONE))
        self.heading_variance = stddev * stddev

    def record_frame(self, ekf: AttitudeFilter, record: AidRecord) -> None:
        if not self.lost():
            record.heading = self.heading(ekf)
            record.heading_stddev = max(1, sqrt(self.heading_variance))

    def resume_frame(self, config: Config, ekf: AttitudeFilter, record: AidRecord) -> None:
        if record.heading_stddev > 0:
            if self.first == 0:
                self.open(config, ekf.kalman)
            self.angle = wrap(record.heading - ekf.yaw)
            self.pin_frame(ekf.kalman, record.heading_stddev)
