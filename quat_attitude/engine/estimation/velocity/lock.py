"""When a velocity aid is believed, and how far."""

from typing import Final

from quat_attitude.core import vector
from quat_attitude.core.scalar import (
    MILLISECOND,
    ONE,
    SECOND,
    div,
    power_of_two,
    share,
)
from quat_attitude.core.vector import Vec
from quat_attitude.core.word import i64
from quat_attitude.engine.estimation.kalman import SIGMA
from quat_attitude.engine.estimation.motion import SPEED_ONE
from quat_attitude.engine.estimation.tilt import TiltFilter
from quat_attitude.engine.estimation.velocity.agreement import SAME_SIZE, Agreement
from quat_attitude.engine.estimation.velocity.observation import Observation
from quat_attitude.engine.estimation.velocity.readings import measured
from quat_attitude.engine.status import AID_CONTRADICTED, AID_IN_USE, AID_WAITING, AidStatus

FREE: Final = 0  # the aid is not used
READY: Final = 1  # it will be, once the estimate without it has been put by
HELD: Final = 2
FAILED: Final = 3  # it went wrong on trial, so the estimate that used it must go

_GATE: Final[i64] = 10 * SIGMA  # χ²
_OUTLIERS: Final[i64] = 3  # in a row
_PROBATION_NS: Final[i64] = 2 * SECOND
_FITTING: Final[i64] = 3 * SIGMA
_PROOF_NS: Final[i64] = 8 * SECOND
_FORGIVEN_NS: Final[i64] = 20 * SECOND
_WORST_RECORD: Final = 4

_SCATTER_NS: Final[i64] = 4 * SECOND
_OFFSET_NS: Final[i64] = 500 * MILLISECOND
_LARGEST_RESIDUAL: Final[i64] = 64 * SPEED_ONE

_SLIP_TILT: Final[i64] = ONE // 200  # σ of what a slip has done before it shows


class Lock:
    """Locking on moves our velocity to the aid's, so that an offset never pulls on tilt."""

    def __init__(self) -> None:
        self.state: i64 = FREE
        self.suspect = False  # it has been wrong, so its next trial is kept out of the output
        self.credible = False  # it has come through the first third of a trial
        self.losses: i64 = 0
        self.record_ns: i64 = 0  # of good service that it owes for its losses
        self.outliers: i64 = 0  # in a row
        self.probation_ns: i64 = 0  # of agreement that is still needed
        self.trial_ns: i64 = 0  # of confirming manoeuvres that are still needed
        self.agreement = Agreement()

        self.residual: Vec = (0, 0, 0)  # the last that was used
        self.scatter: Vec = (0, 0, 0)  # Q40: the variance of the residual's white part
        self.offset: Vec = (0, 0, 0)  # its recent mean

    def held(self) -> bool:
        return self.state == HELD

    def interrupt(self) -> None:
        """Let go through no fault of the aid's."""
        self.state = FREE
        self.agreement.interrupt()

    def follow(self, seen: Observation, change: Vec, feigned: i64) -> None:
        """Give `Agreement` an observation, and serve the probation."""
        x, y, _ = vector.masked(seen.variances, measured(seen.variances))
        self.agreement.follow(seen.kinematics, change, max(x, y), feigned)
        if self.probation_ns > 0:
            left_ns = max(0, self.probation_ns - self.agreement.step_ns)
            self.probation_ns = (
                left_ns if self.agreement.at_present else self._stretched(_PROBATION_NS)
            )

    def update(self, errors: TiltFilter, seen: Observation, fit_to_lock: bool) -> None:
        """Use an observation that `follow` has had, or lock on to it."""
        agreement = self.agreement
        self.suspect = self.suspect or agreement.contradicted
        believed = agreement.confirmed() or not self.suspect
        if agreement.contradicted and (self.state == HELD or self.trial_ns > 0):
            self._let_go(errors)
        elif self.state == HELD:
            self._measure(errors, seen)
        elif not (fit_to_lock and believed and self.probation_ns == 0):
            self.state = FREE
        elif self.state == READY:
            self.state, self.outliers = HELD, 0
            self.residual = self.offset = vector.zero()
            jump = vector.apply_transposed(seen.axes, seen.residual)
            errors.expect_tilt(agreement.tilt_apart())
            errors.move_velocity(seen.kinematics.attitude, jump)
        else:
            self.state = READY
            self.credible = self.credible and self.record_ns == 0 and not self.suspect
            self.trial_ns = self._stretched(_PROOF_NS // 4 if self.credible else _PROOF_NS)

    def unproven(self) -> i64:
        """Give the Q2.30 share of a trial that is still to come."""
        return share(self.trial_ns // 4, _PROOF_NS // 4)

    def report(self, heard: bool, status: AidStatus) -> None:
        agreement, status.losses = self.agreement, self.losses
        if heard:
            unused: i64 = AID_CONTRADICTED if agreement.contradicted else AID_WAITING
            status.state = AID_IN_USE if self.state == HELD else unused
        status.turned = agreement.angle() if agreement.coherent() else 0
        status.too_large = agreement.excess > SAME_SIZE
        status.too_small = agreement.excess < -SAME_SIZE

    def _measure(self, errors: TiltFilter, seen: Observation) -> None:
        agreement, step_ns = self.agreement, self.agreement.step_ns
        noise = vector.add(seen.variances, vector.times(self.scatter, 2))
        chi_square = seen.chi_square(errors.kalman, noise)
        if chi_square > _GATE:
            self.outliers += 1
            if self.outliers >= _OUTLIERS:
                self._let_go(errors)
            return
        self.outliers = 0
        self.record_ns = max(0, self.record_ns - step_ns)
        # A steady turn proves nothing: some tilt and bias make any speed fit it.
        manoeuvring = errors.rocking.manoeuvring() and agreement.at_present
        if self.trial_ns > 0 and manoeuvring and chi_square < _FITTING and agreement.confirmed():
            self.trial_ns = max(0, self.trial_ns - agreement.news_ns)
            self.credible = self.credible or self.trial_ns < self._stretched(_PROOF_NS) * 2 // 3
            self.suspect = self.suspect and not self.credible

        # A difference has twice the variance of white noise.
        residual = vector.saturate(seen.residual, _LARGEST_RESIDUAL)
        white = vector.halved(vector.squares(vector.sub(residual, self.residual)))
        self.scatter = vector.blend(self.scatter, white, share(step_ns, _SCATTER_NS))
        self.offset = vector.blend(self.offset, residual, share(step_ns, _OFFSET_NS))
        self.residual = residual
        lasting = vector.times(vector.squares(self.offset), 2)
        seen.measure(errors.kalman, vector.add(noise, lasting))

    def _stretched(self, span_ns: i64) -> i64:
        """Double a time for each loss that has not been forgiven."""
        return span_ns * power_of_two(div(self.record_ns, _FORGIVEN_NS))

    def _let_go(self, errors: TiltFilter) -> None:
        # A jump, as when wheels break loose, has had no time to teach us anything.
        crept = self.suspect or (self.agreement.settled() and not self.credible)
        failed = self.trial_ns > 0 and (crept or self.agreement.contradicted)
        self.state, self.probation_ns = FREE, self._stretched(_PROBATION_NS)
        self.suspect = self.suspect or failed or (self.agreement.settled() and self.record_ns > 0)
        if failed:
            self.state, self.trial_ns = FAILED, 0
        self.record_ns = min(self.record_ns + _FORGIVEN_NS, _WORST_RECORD * _FORGIVEN_NS)
        self.losses += 1
        errors.doubt_tilt(_SLIP_TILT)
