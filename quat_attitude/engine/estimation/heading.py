"""Which frame the published yaw is in, and the slew to it.

The filter knows the angle from the level frame to each aid's own. Choosing between them changes no
estimate, so a source that is turned the wrong way cannot spoil another.
"""

from typing import Final

from quat_attitude.core.formats import q30_to_q24
from quat_attitude.core.q24 import SQUARE, UNIT
from quat_attitude.core.scalar import ONE, RATE_ONE, SECOND, clamp, div, magnitude, mul, ratio, sqrt
from quat_attitude.core.trig import QUARTER_TURN, TURN, atan2, from_radians, to_radians, wrap
from quat_attitude.core.word import i64
from quat_attitude.engine.aids.reference import angle_of
from quat_attitude.engine.aids.suite import Aids
from quat_attitude.engine.checkpoint import (
    ABSENT,
    COMPASS,
    EAST,
    FIELD,
    FROM_FIELD,
    FROM_GNSS,
    FROM_MAP,
    FROM_START,
    MAP,
    ODOMETRY_AID,
    RECEIVER,
    RECKONED,
    REFERENCE,
    Checkpoint,
)
from quat_attitude.engine.config import Config
from quat_attitude.engine.estimation.filter import UNKNOWN, AttitudeFilter

_SETTLING_NS: Final[i64] = SECOND
_FOUND: Final[i64] = SQUARE * 19 // 100  # the variance at which north is worth following: 25°
_PER_RADIAN: Final[i64] = SECOND * RATE_ONE // ONE  # divides Q8.24 rad/s × ns to give Q2.30 radians
_NOTICEABLE: Final[i64] = TURN // 1000
_COMPASS_ERROR: Final[i64] = TURN // 12  # a receiver's axes are wrong by right angles, if at all


class Heading:
    """Angles are binary, and from the level frame. Variances are Q48."""

    def __init__(self, config: Config) -> None:
        offset = wrap(config.yaw_offset)
        self.source: i64 = RECKONED
        self.variance: i64 = UNKNOWN if _requires_heading(config) else 0  # of the target
        self.north_found = False  # by the receiver
        self.conflict: i64 = 0  # the receiver's north less the compass's, if both cannot be right
        self.carried: i64 = 0  # from the filter's yaw to the target, less `yaw_offset`
        self.zeroed = False  # by the user, so no source sets the frame any more
        self.zero: i64 = 0  # the turn that this made
        self.target: i64 = offset
        self.shown: i64 = offset

    def aim(self, config: Config, ekf: AttitudeFilter, aids: Aids) -> None:
        """Follow a reference that has lasted; else north; else the filter's own yaw."""
        p, mapped = ekf.kalman, self.source == REFERENCE
        angle = self._find_north(config, ekf, aids)
        confirmed = self.source != RECKONED and self.variance < SQUARE // 4
        if p.is_open(MAP) and (mapped or aids.reference.lasted or not confirmed):
            angle, self.source = -angle_of(p) - config.yaw_offset, REFERENCE
            self.variance = ekf.variance(FROM_MAP)
        if self.zeroed:
            self.variance = ekf.variance(FROM_START)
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
        """Give the square of the part of a slew that is still to come."""
        left = _radians(self.target - self.shown)
        return left * left

    def forget_frames(self) -> None:
        """Carry on from the present yaw, with a filter that knows no frame."""
        self.source, self.north_found = RECKONED, False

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
        self.zeroed, self.north_found = checkpoint.yaw_zeroed, source == RECEIVER
        self.carried = wrap(self.target - config.yaw_offset)

    def _find_north(self, config: Config, ekf: AttitudeFilter, aids: Aids) -> i64:
        """Set the source and the variance, and give the angle. With no source, yaw carries on."""
        p, angle = ekf.kalman, ekf.yaw + self.carried
        self.source, self.conflict = RECKONED, 0
        heard = max(aids.receiver.health.state, aids.magnetometer.health.state) != ABSENT
        self.variance = UNKNOWN if heard or _requires_heading(config) else ekf.variance(FROM_START)
        if p.is_open(FIELD):
            self.source, self.variance = COMPASS, ekf.variance(FROM_FIELD)
            angle = config.north - atan2(p.value(FIELD)[1], p.value(FIELD)[0])
        variance = ekf.variance(FROM_GNSS)
        # What the filter is sure of is the best guess, even where the model still doubts the aid.
        found = min(variance, 10 * min(ekf.own[FROM_GNSS], UNKNOWN)) < _FOUND
        self.north_found = p.is_open(EAST) and (self.north_found or found)
        if not self.north_found:
            return angle
        east = atan2(p.value(EAST)[1], p.value(EAST)[0])
        true = config.north - QUARTER_TURN - east + config.declination
        if self.source == COMPASS:
            return self._combine(angle, true, variance, ekf.yaw + self.carried)
        self.source, self.variance = RECEIVER, variance
        return true

    def _combine(self, magnetic: i64, true: i64, variance: i64, present: i64) -> i64:
        """Weigh the two norths. Both carry the error of yaw, so the surer one counts for most."""
        apart, ours, theirs = wrap(true - magnetic), self.variance >> 19, variance >> 19
        self.source = RECEIVER if variance < self.variance else COMPASS
        if _radians(apart) <= 3 * sqrt(self.variance + variance):
            self.variance = min(self.variance, variance)
            share = ratio(ours, ours + theirs + 1)
            ours, theirs = mul(share, share), mul(ONE - share, ONE - share)
            return magnetic + mul(apart, ratio(ours, ours + theirs))
        self.conflict = apart
        if magnitude(apart) < _COMPASS_ERROR:
            self.source, self.variance = RECEIVER, variance
            return true
        nearer = magnitude(wrap(true - present)) < magnitude(wrap(magnetic - present))
        half = q30_to_q24(to_radians(apart)) // 3
        self.source, self.variance = RECEIVER if nearer else COMPASS, half * half
        return true if nearer else magnetic


def _requires_heading(config: Config) -> bool:
    return config.required & ~(1 << ODOMETRY_AID) != 0


def _radians(angle: i64) -> i64:
    """Give the size of a binary angle in Q24 radians, up to about the σ of an unknown one."""
    return min(magnitude(q30_to_q24(to_radians(wrap(angle)))), UNIT * 7 // 4)
