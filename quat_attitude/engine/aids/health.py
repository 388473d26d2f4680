"""An aid's state, read off the weight that its readings got. It changes no weight."""

from typing import Final

from quat_attitude.core import q24, vector
from quat_attitude.core.q24 import UNIT
from quat_attitude.core.scalar import SECOND, approach, share
from quat_attitude.core.vector import Vec
from quat_attitude.core.word import i64
from quat_attitude.engine.aids.readings import LONGEST_STEP_NS
from quat_attitude.engine.checkpoint import ABSENT, FUSING, REJECTED, SILENT, AidRecord

_LASTING_NS: Final[i64] = 5 * SECOND
_LONGEST_NS: Final[i64] = 60 * SECOND


class Health:
    def __init__(self) -> None:
        self.state: i64 = ABSENT  # never SILENT, which `silent` derives from `quiet_ns`
        self.state_ns: i64 = 0  # for how long it has given readings in that state
        self.quiet_ns: i64 = 0  # since its last reading
        self.step_ns: i64 = 0  # from the one before
        self.interval_ns: i64 = 0  # the longest of late
        self.still_ns: i64 = 0  # for how long its readings have not changed
        self.changes: i64 = 0  # as in StuckWatch
        self.turned: Vec = (0, 0, 0)  # by the body, in that time
        self.frozen = False  # until they change

        self.test_ratio: i64 = 0  # Q24: the last residual's size, over that of an outlier
        self.recent: i64 = 0  # the Q24 share of outliers among the last few readings
        self.lasting: i64 = 0  # and over ten seconds
        self.contradicted = False
        self.losses: i64 = 0

    def silent(self) -> bool:
        return self.quiet_ns > max(LONGEST_STEP_NS, 3 * self.interval_ns)

    def heard(self) -> bool:
        return self.state != ABSENT and not self.silent()

    def in_use(self) -> bool:
        return self.state == FUSING and not (self.silent() or self.contradicted)

    def wait(self, span_ns: i64) -> None:
        if self.state != ABSENT:
            self.quiet_ns = min(self.quiet_ns + span_ns, _LONGEST_NS)

    def hear(self, span_ns: i64, changes: i64) -> None:
        """Note a window with readings in it."""
        self.step_ns = min(self.quiet_ns + span_ns, LONGEST_STEP_NS)
        if not self.silent():
            self.interval_ns = max(self.quiet_ns, self.interval_ns - self.interval_ns // 8)
        self.state, self.quiet_ns = FUSING if self.state == ABSENT else self.state, 0
        self.state_ns = min(self.state_ns + self.step_ns, _LONGEST_NS)
        self.still_ns = min(self.still_ns + self.step_ns, _LONGEST_NS) * (changes == self.changes)
        self.changes = changes
        if self.still_ns == 0:
            self.lasting = 0 if self.frozen else self.lasting  # that fault has been named
            self.turned, self.frozen = vector.zero(), False
        wrong = self.state == REJECTED and self.test_ratio > UNIT
        doubted = wrong or vector.largest(self.turned) > UNIT // 3
        self.frozen = self.frozen or (doubted and self.still_ns > 2 * SECOND)

    def turn(self, angle: Vec) -> None:
        """Note a turn of the body, for an aid whose readings should change with that."""
        self.turned = vector.saturate(vector.add(self.turned, angle), UNIT)

    def weigh(self, residual: i64, stddev: i64, tolerated: i64) -> None:
        """Take a residual's size, and the σ that it got. An outlier has both over `tolerated`."""
        self.test_ratio = min(q24.quotient(residual, tolerated), 64 * UNIT)
        self.count(min(residual, stddev) > tolerated)

    def count(self, rejected: bool) -> None:
        outlier: i64 = UNIT if rejected else 0
        self.recent = approach(self.recent, outlier, share(self.step_ns, self.step_ns + SECOND))
        self.lasting = approach(self.lasting, outlier, share(self.step_ns, 10 * SECOND))
        if self.state == FUSING and self.recent > UNIT // 2:
            self.state, self.state_ns, self.losses = REJECTED, 0, self.losses + 1
        elif self.state == REJECTED and self.recent < UNIT // 8:
            self.state, self.state_ns = FUSING, 0
        self.contradicted = self.lasting > (UNIT // 8 if self.contradicted else UNIT // 2)

    def record(self, record: AidRecord) -> None:
        record.state = SILENT if self.silent() else self.state
        record.test_ratio, record.losses = self.test_ratio * self.test_ratio >> 28, self.losses
        record.contradicted = self.contradicted
        record.frozen = self.frozen
        record.lasting = self.state_ns >= _LASTING_NS

    def resume(self, record: AidRecord) -> None:
        self.state = record.state if record.state in (ABSENT, REJECTED) else FUSING
        self.quiet_ns = _LONGEST_NS if record.state == SILENT else 0
        self.losses, self.contradicted = record.losses, record.contradicted
        self.recent = UNIT if record.state == REJECTED else 0
        self.lasting = UNIT // 2 if record.contradicted else 0
