"""An aid's health, from its residuals and the σ that they got. It gates no reading."""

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
        self.step_ns: i64 = 0  # between its last two readings
        self.interval_ns: i64 = 0  # the longest recent interval between readings
        self.unchanged_ns: i64 = 0  # for how long its readings have not changed
        self.changes: i64 = 0  # as in StuckWatch
        self.turned: Vec = (0, 0, 0)  # the body's rotation since they last changed
        self.frozen = False  # latched until they change

        self.test_ratio: i64 = 0  # Q24: the last residual over the outlier threshold
        self.share_1s: i64 = 0  # the Q24 share of outliers over about a second
        self.share_10s: i64 = 0  # and over ten seconds
        self.contradicted = False
        self.losses: i64 = 0

    def silent(self) -> bool:
        return self.quiet_ns > max(LONGEST_STEP_NS, 3 * self.interval_ns)

    def active(self) -> bool:
        return self.state != ABSENT and not self.silent()

    def in_use(self) -> bool:
        return self.state == FUSING and not (self.silent() or self.contradicted)

    def wait(self, span_ns: i64) -> None:
        if self.state != ABSENT:
            self.quiet_ns = min(self.quiet_ns + span_ns, _LONGEST_NS)

    def note_reading(self, span_ns: i64, changes: i64) -> None:
        """Note a window with readings in it."""
        self.step_ns = min(self.quiet_ns + span_ns, LONGEST_STEP_NS)
        if not self.silent():
            self.interval_ns = max(self.quiet_ns, self.interval_ns - self.interval_ns // 8)
        self.state, self.quiet_ns = FUSING if self.state == ABSENT else self.state, 0
        self.state_ns = min(self.state_ns + self.step_ns, _LONGEST_NS)
        unchanged = changes == self.changes
        self.unchanged_ns = min(self.unchanged_ns + self.step_ns, _LONGEST_NS) * unchanged
        self.changes = changes
        if self.unchanged_ns == 0:
            self.share_10s = 0 if self.frozen else self.share_10s  # forget the freeze
            self.turned, self.frozen = vector.zero(), False
        wrong = self.state == REJECTED and self.test_ratio > UNIT
        suspect = wrong or vector.largest(self.turned) > UNIT // 3
        self.frozen = self.frozen or (suspect and self.unchanged_ns > 2 * SECOND)

    def note_rotation(self, angle: Vec) -> None:
        """Note a rotation of the body, for an aid whose readings should change with it."""
        self.turned = vector.saturate(vector.add(self.turned, angle), UNIT)

    def check_outlier(self, residual: i64, stddev: i64, tolerated: i64) -> None:
        """Count a reading as an outlier if its residual and σ are both over `tolerated`."""
        self.test_ratio = min(q24.quotient(residual, tolerated), 64 * UNIT)
        self.count(min(residual, stddev) > tolerated)

    def count(self, rejected: bool) -> None:
        outlier: i64 = UNIT if rejected else 0
        self.share_1s = approach(self.share_1s, outlier, share(self.step_ns, self.step_ns + SECOND))
        self.share_10s = approach(self.share_10s, outlier, share(self.step_ns, 10 * SECOND))
        if self.state == FUSING and self.share_1s > UNIT // 2:
            self.state, self.state_ns, self.losses = REJECTED, 0, self.losses + 1
        elif self.state == REJECTED and self.share_1s < UNIT // 8:
            self.state, self.state_ns = FUSING, 0
        self.contradicted = self.share_10s > (UNIT // 8 if self.contradicted else UNIT // 2)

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
        self.share_1s = UNIT if record.state == REJECTED else 0
        self.share_10s = UNIT // 2 if record.contradicted else 0
