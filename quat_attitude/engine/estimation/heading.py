"""Which frame the published yaw is in, and the slew to it.

The filter knows the angle from the level frame to each aid's own. Choosing between them changes no
estimate, so a source that is turned the wrong way cannot spoil another.
"""

from typing import Final

from quat_attitude.core.scalar import (
    ONE,
    RATE_ONE,
    SECOND,
    clamp,
    div,
    magnitude,
    mul,
    ratio,
    sqrt,
)
from quat_attitude.core.trig import QUARTER_TURN, TURN, from_radians, to_radians, wrap
from quat_attitude.core.word import i64
from quat_attitude.engine.aids.suite import Aids
from quat_attitude.engine.checkpoint import (
    ABSENT,
    COMPASS,
    ODOMETRY_AID,
    RECEIVER,
    RECKONED,
    REFERENCE,
    Checkpoint,
)
from quat_attitude.engine.config import Config
from quat_attitude.engine.estimation.filter import AttitudeFilter
from quat_attitude.engine.estimation.model import UNKNOWN_VARIANCE, allowing_for_drift

_SETTLING_NS: Final[i64] = SECOND
_LASTING_NS: Final[i64] = 2 * SECOND
_PER_RADIAN: Final[i64] = SECOND * RATE_ONE // ONE  # divides Q8.24 rad/s × ns to give Q2.30 radians
_NOTICEABLE: Final[i64] = TURN // 1000
_COMPASS_ERROR: Final[i64] = TURN // 12  # a receiver's axes are wrong by right angles, if at all


class Heading:
    """Angles are binary, and from the level frame."""

    def __init__(self, config: Config) -> None:
        offset = wrap(config.yaw_offset)
        self.source: i64 = RECKONED
        self.variance: i64 = UNKNOWN_VARIANCE if _requires_heading(config) else 0  # of the target
        self.conflict: i64 = 0  # the receiver's north less the compass's, if both cannot be right
        self.carried: i64 = 0  # from the filter's yaw to the target, less `yaw_offset`
        self.zeroed = False  # by the user, so no source sets the frame any more
        self.zero: i64 = 0  # the turn that this made
        self.target: i64 = offset
        self.shown: i64 = offset

    def aim(self, config: Config, ekf: AttitudeFilter, aids: Aids) -> None:
        """Follow a reference that has lasted; else north; else the filter's own yaw."""
        reference, mapped = aids.reference, self.source == REFERENCE
        angle = self._find_north(config, ekf, aids)
        confirmed = self.source != RECKONED and self.variance < ONE * ONE
        lasting = reference.gate.fusing() and reference.gate.state_ns >= _LASTING_NS
        if reference.aligned and (mapped or lasting or (reference.gate.heard() and not confirmed)):
            angle, self.source = reference.heading(ekf) - config.yaw_offset, REFERENCE
            self.variance = allowing_for_drift(reference.heading_variance)
            if reference.gate.agreement.contradicted:
                self.variance = UNKNOWN_VARIANCE
        if self.zeroed:
            self.variance = allowing_for_drift(ekf.yaw_variance)
        else:
            self.carried = wrap(angle - ekf.yaw)
        self.target = wrap(ekf.yaw + self.carried + config.yaw_offset)

    def slew(self, config: Config, age_ns: i64, step_ns: i64) -> None:
        left = wrap(self.target - self.shown)
        if age_ns > _SETTLING_NS:
            turn = div(config.heading_slew_rate * step_ns, _PER_RADIAN)
            left = clamp(left, from_radians(turn))
        self.shown = wrap(self.shown + left)

    def slewing(self) -> bool:
        return magnitude(wrap(self.target - self.shown)) > _NOTICEABLE

    def left(self) -> i64:
        """Give the part of a slew that is still to come, in Q2.30 radians."""
        return _radians(self.target - self.shown)

    def turn_by_hand(self, angle: i64) -> None:
        """Turn what is shown at once, and keep to that frame."""
        self.shown = wrap(self.shown + angle)
        change = self.shown - self.target
        self.carried, self.zero = wrap(self.carried + change), wrap(self.zero + change)
        self.target, self.variance, self.zeroed = self.shown, 0, True

    def record(self, config: Config, checkpoint: Checkpoint) -> None:
        checkpoint.heading_source, checkpoint.yaw_zeroed = self.source, self.zeroed
        checkpoint.heading_offset, checkpoint.heading_zero = self.shown, self.zero
        checkpoint.heading_to_go = wrap(self.target - self.shown)
        checkpoint.north, checkpoint.yaw_offset = config.north, config.yaw_offset
        checkpoint.declination = config.declination

    def resume(self, config: Config, checkpoint: Checkpoint) -> None:
        """Carry on with a filter whose yaw is 0. Changed settings act at once."""
        source = self.source = checkpoint.heading_source
        turn: i64 = 0 if source == REFERENCE else config.yaw_offset - checkpoint.yaw_offset
        turn += config.north - checkpoint.north if source in (COMPASS, RECEIVER) else 0
        turn += config.declination - checkpoint.declination if source == RECEIVER else 0
        self.shown, self.zero = wrap(checkpoint.heading_offset + turn), checkpoint.heading_zero
        self.target = wrap(self.shown + checkpoint.heading_to_go)
        self.zeroed = checkpoint.yaw_zeroed
        self.carried = wrap(self.target - config.yaw_offset)

    def _find_north(self, config: Config, ekf: AttitudeFilter, aids: Aids) -> i64:
        """Set the source and the variance, and give the angle. With no source, yaw carries on."""
        compass, receiver, angle = aids.magnetometer, aids.receiver, ekf.yaw + self.carried
        self.source, self.conflict = RECKONED, 0
        expected = receiver.expected or compass.gate.state != ABSENT or _requires_heading(config)
        self.variance = UNKNOWN_VARIANCE if expected else allowing_for_drift(ekf.yaw_variance)
        if compass.started and config.use_mag and not compass.gate.agreement.contradicted:
            self.source, self.variance = COMPASS, compass.variance
            angle = compass.north(ekf) + config.north
        elif compass.never_fitted() and not receiver.aligned:
            angle = ekf.yaw
        if not receiver.aligned or receiver.gate.agreement.contradicted:
            return angle
        true = receiver.heading(ekf) + config.north - QUARTER_TURN + config.declination
        variance = allowing_for_drift(receiver.heading_variance)
        if self.source == COMPASS:
            return self._combine(angle, true, variance, ekf.yaw + self.carried)
        self.source, self.variance = RECEIVER, variance
        return true

    def _combine(self, magnetic: i64, true: i64, variance: i64, present: i64) -> i64:
        """Weigh the two norths. Both carry the error of yaw, so the variance is only the lesser."""
        apart, ours, theirs = wrap(true - magnetic), self.variance >> 30, variance >> 30
        self.source = RECEIVER if variance < self.variance else COMPASS
        if _radians(apart) <= 3 * sqrt(self.variance + variance):
            self.variance = min(self.variance, variance)
            return magnetic + mul(apart, ratio(ours, ours + theirs))
        self.conflict = apart
        if magnitude(apart) < _COMPASS_ERROR:
            self.source, self.variance = RECEIVER, variance
            return true
        nearer = magnitude(wrap(true - present)) < magnitude(wrap(magnetic - present))
        half = to_radians(apart) // 2
        self.source, self.variance = RECEIVER if nearer else COMPASS, half * half
        return true if nearer else magnetic


def _requires_heading(config: Config) -> bool:
    return config.required & ~(1 << ODOMETRY_AID) != 0


def _radians(angle: i64) -> i64:
    """Give the size of a binary angle in Q2.30 radians, up to about the σ of an unknown one."""
    return min(magnitude(to_radians(wrap(angle))), ONE * 7 // 4)
