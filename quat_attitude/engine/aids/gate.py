"""When an aid is believed: one life cycle, and one record of it, for all aids."""

from typing import Final

from quat_attitude.core import vector
from quat_attitude.core.scalar import MILLISECOND, SECOND, div, share
from quat_attitude.core.vector import Vec
from quat_attitude.core.word import i64
from quat_attitude.engine.aids.agreement import LONGEST_STEP_NS, Agreement
from quat_attitude.engine.aids.observation import Observation
from quat_attitude.engine.checkpoint import ABSENT, FUSING, REJECTED, SILENT, WAITING, AidRecord
from quat_attitude.engine.estimation.kalman import SIGMA, Kalman

# Verdicts on an observation.
IGNORE: Final = 0
FUSE: Final = 1
LET_GO: Final = 2  # the gate has just closed
ELIGIBLE: Final = 3  # it may open

_GATE: Final = 10  # χ²
_OUTLIERS: Final = 3  # in a row
_PROBATION_NS: Final[i64] = 2 * SECOND
_LASTING_NS: Final[i64] = 5 * SECOND
_LONGEST_NS: Final[i64] = 60 * SECOND
_SCATTER_NS: Final[i64] = 4 * SECOND
_OFFSET_NS: Final[i64] = 500 * MILLISECOND


class Gate:
    def __init__(self) -> None:
        self.state: i64 = ABSENT  # never SILENT, which `silent` derives from `quiet_ns`
        self.state_ns: i64 = 0  # for how long it has given readings in that state
        self.quiet_ns: i64 = 0  # since its last reading
        self.interval_ns: i64 = 0  # the longest of late
        self.time_ns: i64 = 0  # of its last observation
        self.step_ns: i64 = 0  # from the one before

        self.agreement = Agreement()
        self.test_ratio: i64 = 0  # Q20: the last innovation's χ² over the gate's
        self.outliers: i64 = 0  # in a row
        self.losses: i64 = 0
        self.fused_ns: i64 = 0  # before it was last rejected
        self.changes: i64 = 0  # of the readings, then
        self.frozen = False  # they have not changed since

        # Of the residuals that were fused.
        self.residual: Vec = (0, 0, 0)  # the last
        self.scatter: Vec = (0, 0, 0)  # Q40: the variance of their white part
        self.offset: Vec = (0, 0, 0)  # their recent mean

    def silent(self) -> bool:
        return self.quiet_ns > max(LONGEST_STEP_NS, 3 * self.interval_ns)

    def heard(self) -> bool:
        return self.state != ABSENT and not self.silent()

    def fusing(self) -> bool:
        return self.state == FUSING and not self.silent()

    def fits(self) -> bool:
        return self.test_ratio <= SIGMA

    def crept(self) -> bool:
        """Tell whether it was rejected for drawing away slowly, and not for a jump."""
        return self.state == REJECTED and self.agreement.settled()

    def hear(self) -> None:
        """Note a window with readings."""
        interval_ns = max(self.quiet_ns, self.interval_ns * 3 // 4)
        self.interval_ns, self.quiet_ns = min(interval_ns, _LONGEST_NS // 4), 0
        self.state = WAITING if self.state == ABSENT else self.state

    def wait(self, span_ns: i64) -> None:
        """Note a window without."""
        if self.state != ABSENT:
            self.quiet_ns = min(self.quiet_ns + span_ns, _LONGEST_NS)

    def open(self) -> None:
        self._enter(FUSING)
        self.residual = self.offset = vector.zero()

    def interrupt(self) -> None:
        """Go back to waiting, without counting a loss against the aid."""
        if self.state != ABSENT and not self.frozen:
            self._enter(WAITING)

    def judge(self, p: Kalman, seen: Observation, lost: bool, changes: i64) -> i64:
        """Give a verdict, given whether the aid needs a first guess, and its `Readings.changes`."""
        self.step_ns = max(0, min(seen.then.time_ns - self.time_ns, LONGEST_STEP_NS))
        self.time_ns = seen.then.time_ns
        self.state_ns = min(self.state_ns + self.step_ns, _LONGEST_NS)
        noise = vector.add(seen.variances, self.scatter)
        self.test_ratio = div(seen.chi_square(p, noise), _GATE)
        self.frozen = self.frozen and changes == self.changes
        if seen.stale:
            self.agreement.interrupt()
        else:
            self.agreement.follow(seen, self.step_ns)

        if self.state == FUSING and lost:
            self._enter(WAITING)
        if self.state == FUSING:
            return self._carry_on(seen, changes)
        if self.frozen or seen.stale:
            return IGNORE
        agreement = self.agreement
        turned = agreement.contradicted and agreement.coherent()  # a first guess may mend that
        cleared = self.state_ns >= _PROBATION_NS and (
            turned or agreement.agreed_ns >= _PROBATION_NS
        )
        return ELIGIBLE if self.state == WAITING or cleared else IGNORE

    def noise(self, seen: Observation) -> Vec:
        """Give the variances to fuse by. An error that lasts does not average out."""
        return vector.add(vector.add(seen.variances, self.scatter), vector.squares(self.offset))

    def record(self, record: AidRecord) -> None:
        record.state = SILENT if self.silent() else self.state
        record.test_ratio, record.losses = self.test_ratio, self.losses
        record.frozen = self.frozen and self.state_ns >= _PROBATION_NS
        record.lasting = self.state_ns >= _LASTING_NS
        self.agreement.record(record)

    def resume(self, record: AidRecord) -> None:
        """An aid that was fusing starts again from waiting. A rejected one stays rejected."""
        self.state = record.state if record.state in (ABSENT, REJECTED) else WAITING
        self.quiet_ns = _LONGEST_NS if record.state == SILENT else 0
        self.test_ratio, self.losses = record.test_ratio, record.losses
        self.agreement.resume(record)

    def _enter(self, state: i64) -> None:
        self.state, self.state_ns, self.outliers = state, 0, 0

    def _carry_on(self, seen: Observation, changes: i64) -> i64:
        self.outliers = 0 if self.fits() and not seen.stale else self.outliers + 1
        if self.outliers >= _OUTLIERS or self.agreement.contradicted:
            self.fused_ns = self.state_ns
            self._enter(REJECTED)
            self.losses, self.changes, self.frozen = self.losses + 1, changes, True
            return LET_GO
        if self.outliers > 0:
            return IGNORE
        # A difference has twice the variance of white noise.
        white = vector.halved(vector.squares(vector.sub(seen.residual, self.residual)))
        step_ns = min(self.step_ns, _OFFSET_NS // 2)  # a mean needs several readings, however slow
        self.scatter = vector.blend(self.scatter, white, share(step_ns, _SCATTER_NS))
        self.offset = vector.blend(self.offset, seen.residual, share(step_ns, _OFFSET_NS))
        self.residual = seen.residual
        return FUSE
