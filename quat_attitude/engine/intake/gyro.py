"""Checks the gyro's rates against the rotation of gravity in the sensor."""

from typing import Final

from quat_attitude.core import q24, vector
from quat_attitude.core.scalar import (
    MILLISECOND,
    RATE_ONE,
    SECOND,
    magnitude,
    share,
    sqrt,
)
from quat_attitude.core.vector import Vec
from quat_attitude.core.word import i64
from quat_attitude.engine.estimation.estimator import Estimator
from quat_attitude.engine.estimation.watchdog import Watchdog
from quat_attitude.engine.intake.stuck import StuckDetector
from quat_attitude.engine.intake.wiring import PERIOD_NS, UNIT, GyroFit, Means, Regression, Wiring

UNTESTED: Final = 0
CONFIRMED: Final = 1  # gravity has confirmed the rates, so a later crash cannot pass for degrees
CONTRADICTED: Final = 2  # until it confirms them again
DEGREES: Final = 3  # until a reset
ABSENT: Final = 4  # exactly zero while gravity turns, and until they are not

_PATIENCE_NS: Final[i64] = 1500 * MILLISECOND
_LONGEST_FAULT_NS: Final[i64] = 60 * SECOND  # that the regression remembers
_NOTICEABLE: Final[i64] = UNIT * 25 // 1000  # rad/s, like the next three
_BRISK: Final[i64] = UNIT * 8 // 100
_TOO_FAST: Final[i64] = UNIT * 6 // 10
_TOO_FAST_SPIN: Final[i64] = 6 * UNIT
_QUIET: Final[i64] = RATE_ONE // 100  # from one sample to the next
_TURN_PER_STRETCH: Final[i64] = 3  # rad/s for each g
_LARGE_TILT_RESIDUAL: Final[i64] = q24.UNIT // 5
_SMALL_TILT_RESIDUAL: Final[i64] = q24.UNIT // 20
_PROOF_TURN: Final[i64] = 3 * UNIT  # radians


class GyroMonitor:
    def __init__(self) -> None:
        self.state: i64 = UNTESTED
        self.next_state: i64 = UNTESTED  # what the evidence has pointed to, and for how long
        self.next_ns: i64 = 0
        self.been_quiet = False
        self.calm_turn: i64 = 0  # the gyro's, since a residual was last large
        self.fit = GyroFit()
        self.fault = Regression()  # over the time that the rates have been contradicted
        self.fault_ns: i64 = 0

        self.means = Means()
        self.broken = False  # in this window, the gyro has missed a turn
        self.jitter: i64 = 0  # the sum of its changes
        self.last_gyro: Vec = (0, 0, 0)

    def interrupt(self) -> None:
        self.broken = True

    def likely_wiring(self) -> Wiring | None:
        """Give the wiring that explains the present fault, if one does."""
        best = self.fault.best()
        return best if self.fault_ns > 0 and self.fault.explains(best) else None

    def watch(
        self, gyro: Vec, accel: Vec, step_ns: i64, stuck: StuckDetector, estimator: Estimator
    ) -> None:
        """Take rates that are not yet saturated, and acceleration in m/s² or zero."""
        if self.state == ABSENT and not vector.is_zero(gyro):
            self.state = UNTESTED
        self.jitter += vector.largest(vector.sub(gyro, self.last_gyro))
        self.last_gyro, means = gyro, self.means
        means.add(gyro, accel, step_ns)
        if not means.full():
            return
        self.been_quiet = self.been_quiet or 0 < self.jitter < means.count * _QUIET
        means.accel = vector.zero() if self.broken else means.accel
        if self.fit.follow(means, estimator.resting_bias):
            # A filter that weights gravity highly hides a wrong gyro. The regression does not.
            calm = estimator.watchdog.tilt_residual < _SMALL_TILT_RESIDUAL
            calm = calm and sqrt(self.fit.recent.residual) < 3 * _BRISK
            turn = vector.norm(self.fit.rate) * means.span_ns // SECOND
            self.calm_turn = min(self.calm_turn + turn, _PROOF_TURN) if calm else 0
            zero = stuck.reads(vector.zero()) and stuck.still_ns() >= means.span_ns
            self._move_towards(
                self._evidence(estimator.watchdog, zero), estimator.watchdog.alarmed()
            )
        self.means, self.broken, self.jitter = Means(), False, 0

    def _evidence(self, gravity: Watchdog, zero: bool) -> i64:
        """Give the state that the last few seconds point to. The rates may have been all zero."""
        recent = self.fit.recent
        gravity_turn, residual = sqrt(recent.gravity_turn), sqrt(recent.residual)
        gyro_turn = sqrt(recent.uncorrected().square)
        # Acceleration turns the specific force too, but it also changes its size.
        apparent = _TURN_PER_STRETCH * self.fit.stretch
        surely_gravity = gravity_turn > max(_BRISK, 5 * apparent)
        tumbling = gravity_turn > max(3 * _BRISK, 2 * apparent)
        if (
            zero
            and 2 * gyro_turn <= gravity_turn
            and (surely_gravity or tumbling or gravity.tilt_residual > _LARGE_TILT_RESIDUAL)
        ):
            return ABSENT
        if self.state != CONFIRMED and self._like_degrees(gravity_turn, gyro_turn - 5 * apparent):
            return DEGREES
        confirmed = gyro_turn > max(_BRISK, 2 * residual)
        if self.state == CONTRADICTED and self.likely_wiring() is not None:
            refuted = recent.error_of(self.fault) > 3 * residual + _NOTICEABLE
            return CONFIRMED if confirmed and refuted else CONTRADICTED
        if gravity.alarmed() or (residual > apparent and _miswired(recent, surely_gravity)):
            return CONTRADICTED
        if self.state == CONTRADICTED:
            return UNTESTED if self.calm_turn == _PROOF_TURN else CONTRADICTED
        return CONFIRMED if confirmed else self.state

    def _like_degrees(self, gravity_turn: i64, gyro_turn: i64) -> bool:
        """Rates in deg/s read as fast turns, of which gravity shows a 57th or nothing.

        A drone's flip or a turntable also hides its turn from gravity. But a gyro in rad/s is
        quiet at times, and the noise of one in deg/s never is.
        """
        fit, uncorrected = self.fit, self.fit.recent.uncorrected()
        if gyro_turn < 10 * gravity_turn or gravity_turn == 0:
            return False
        a_57th = UNIT // 100 < uncorrected.scale() < UNIT // 35 and fit.recent.explains(uncorrected)
        too_fast = gyro_turn > _TOO_FAST or vector.norm(fit.rate) > _TOO_FAST_SPIN
        if magnitude(fit.size - UNIT) > UNIT // 8:  # a banked aircraft, or a hard swing
            too_fast = gyro_turn > 30 * _TOO_FAST
        noisy = self.jitter > 0 and not self.been_quiet
        return (a_57th and gyro_turn > _TOO_FAST // 2) or (noisy and too_fast)

    def _move_towards(self, state: i64, alarmed: bool) -> None:
        self.next_ns = self.next_ns + self.means.span_ns if state == self.next_state else 0
        self.next_state = state
        patience_ns = _PATIENCE_NS if state in (CONTRADICTED, ABSENT) else 2 * _PATIENCE_NS
        if self.next_ns >= patience_ns and self.state != DEGREES:
            self.state = state
        elif alarmed and self.state in (UNTESTED, CONFIRMED):
            self.state = CONTRADICTED
        if self.state != CONTRADICTED:
            self.fault_ns = 0
        elif self.fault_ns == 0 or self.fit.recent.residual > self.fault.residual // 4:
            self.fault_ns = min(self.fault_ns + PERIOD_NS, _LONGEST_FAULT_NS)
            self.fault.absorb(self.fit.recent, share(PERIOD_NS, self.fault_ns))


def _miswired(recent: Regression, surely_gravity: bool) -> bool:
    """Tell whether another wiring fits far better, at a scale that no vehicle would mimic.

    On a suspension the force turns far more than the body does, and under thrust far less.
    """
    best = recent.best()
    scale = magnitude(best.scale())
    plausible = (scale < 5 * UNIT or surely_gravity) and (best.partial() or 5 * scale > UNIT)
    unexplained = sqrt(min(recent.residual, recent.gravity_turn))
    return plausible and unexplained > 3 * sqrt(recent.residual_of(best)) + _NOTICEABLE
