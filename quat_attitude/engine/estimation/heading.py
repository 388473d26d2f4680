"""Which frame the published yaw is in, and the slew to it.

The filter knows the angle from the level frame to each aid's own. Choosing between them changes no
estimate, so a source that is turned the wrong way cannot spoil another.
"""

from typing import Final

from quat_attitude.core.formats import angle_to_q24
from quat_attitude.core.q24 import SQUARE, UNIT
from quat_attitude.core.scalar import ONE, RATE_ONE, SECOND, clamp, div, magnitude
from quat_attitude.core.trig import QUARTER_TURN, TURN, atan2, from_radians, wrap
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
from quat_attitude.engine.estimation.kalman import Kalman
from quat_attitude.engine.estimation.sources import LASTING, Choice, MapWatch
from quat_attitude.engine.status import Status

_SETTLING_NS: Final[i64] = SECOND
_FOUND: Final[i64] = SQUARE * 19 // 100  # the variance at which north is worth following: 25°
_PER_RADIAN: Final[i64] = SECOND * RATE_ONE // ONE  # divides Q8.24 rad/s × ns to give Q2.30 radians
_NOTICEABLE: Final[i64] = TURN // 1000
_NEW_ZERO: Final[i64] = TURN // 36  # a correction of this size is reported as a reset


class Heading:
    """Angles are binary, and from the level frame. Variances are Q48."""

    def __init__(self, config: Config) -> None:
        offset = wrap(config.yaw_offset)
        self.source: i64 = RECKONED
        self.variance: i64 = UNKNOWN if _requires_heading(config) else 0  # of the target
        self.north_found = False  # by the receiver
        self.conflict: i64 = 0  # these two are as in the last Choice
        self.rivals: tuple[i64, i64] = (RECKONED, RECKONED)
        self.disputed: i64 = 0  # for how many windows
        self.resets: i64 = 0  # of yaw's zero
        self.resetting = False  # the slew to the last one is under way
        self.map_watch = MapWatch()
        self.carried: i64 = 0  # from the filter's yaw to the target, less `yaw_offset`
        self.zeroed = False  # by the user, so no source sets the frame any more
        self.zero: i64 = 0  # the turn that this made
        self.target: i64 = offset
        self.shown: i64 = offset

    def aim(self, config: Config, ekf: AttitudeFilter, aids: Aids) -> None:
        """Follow a reference that has lasted; else north; else the filter's own yaw."""
        p, choice = ekf.kalman, self._north(config, ekf, aids)
        confirmed = choice.source != RECKONED and choice.variance < SQUARE // 4
        if p.is_open(MAP) and (self.source == REFERENCE or aids.reference.lasted or not confirmed):
            east, variance = angle_of(p), ekf.variance(FROM_MAP)
            if config.reference_from_north:
                choice.combine(REFERENCE, _true_north(config, east), variance)
            else:
                choice.take(REFERENCE, -east - config.yaw_offset, variance)
                if self.north_found:
                    variance += ekf.variance(FROM_GNSS)
                    self.map_watch.check(choice, wrap(_east(p) - east), variance, self.disputed)
        before = _frame(config, self.source)
        self.source, self.variance = choice.source, choice.variance
        self.conflict, self.rivals = choice.conflict, choice.rivals
        self.disputed = self.disputed + 1 if self.conflict else 0
        if self.zeroed:
            self.variance = ekf.variance(FROM_START)
        else:
            self.carried = wrap(choice.angle - ekf.yaw)
        self.resetting = self.resetting and self.slewing()
        self.target = wrap(ekf.yaw + self.carried + config.yaw_offset)
        new_frame = not self.zeroed and _frame(config, self.source) not in (before, RECKONED)
        far = magnitude(wrap(self.target - self.shown)) > _NEW_ZERO
        if new_frame or (far and not self.resetting):
            self.resets, self.resetting = self.resets + 1, True

    def slew(self, config: Config, age_ns: i64, step_ns: i64) -> None:
        left = wrap(self.target - self.shown)
        if age_ns > _SETTLING_NS:
            turn = div(config.heading_slew_rate * step_ns, _PER_RADIAN)
            left = clamp(left, from_radians(turn))
        self.shown = wrap(self.shown + left)

    def absolute(self, config: Config) -> bool:
        return not self.zeroed and _frame(config, self.source) == COMPASS

    def slewing(self) -> bool:
        return magnitude(wrap(self.target - self.shown)) > _NOTICEABLE

    def left(self) -> i64:
        """Give the square of the part of a slew that is still to come."""
        left = min(magnitude(angle_to_q24(self.target - self.shown)), UNIT * 7 // 4)
        return left * left

    def report(self, status: Status) -> None:
        status.heading_source, status.north_known = self.source, self.north_found
        status.conflict = self.conflict if self.disputed > LASTING else 0
        status.rivals, status.yaw_resets = self.rivals, status.counts.yaw_resets + self.resets

    def forget_frames(self) -> None:
        """Carry on from the present yaw, with a filter that knows no frame."""
        self.source, self.north_found, self.map_watch = RECKONED, False, MapWatch()

    def turn_by_hand(self, angle: i64) -> None:
        """Turn what is shown at once, and keep to that frame."""
        self.shown = wrap(self.shown + angle)
        change = self.shown - self.target
        self.carried, self.zero = wrap(self.carried + change), wrap(self.zero + change)
        self.target, self.variance, self.zeroed = self.shown, 0, True
        self.resets += 1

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

    def _north(self, config: Config, ekf: AttitudeFilter, aids: Aids) -> Choice:
        """Take the compass and the receiver. With no source, yaw carries on."""
        p = ekf.kalman
        heard = max(aids.receiver.health.state, aids.magnetometer.health.state) != ABSENT
        variance = UNKNOWN if heard or _requires_heading(config) else ekf.variance(FROM_START)
        choice = Choice(ekf.yaw + self.carried, variance)
        if p.is_open(FIELD):
            angle = config.north - atan2(p.value(FIELD)[1], p.value(FIELD)[0])
            choice.take(COMPASS, angle, ekf.variance(FROM_FIELD))
        variance = ekf.variance(FROM_GNSS)
        # What the filter is sure of is the best guess, even where the model still doubts the aid.
        found = min(variance, 10 * min(ekf.own[FROM_GNSS], UNKNOWN)) < _FOUND
        self.north_found = p.is_open(EAST) and (self.north_found or found)
        if self.north_found:
            choice.combine(RECEIVER, _true_north(config, _east(p)), variance)
        return choice


def _frame(config: Config, source: i64) -> i64:
    """Give COMPASS for any source of north."""
    north = source == RECEIVER or (source == REFERENCE and config.reference_from_north)
    return COMPASS if north else source


def _east(p: Kalman) -> i64:
    return atan2(p.value(EAST)[1], p.value(EAST)[0])


def _true_north(config: Config, east: i64) -> i64:
    return config.north - QUARTER_TURN - east + config.declination


def _requires_heading(config: Config) -> bool:
    return config.required & ~(1 << ODOMETRY_AID) != 0
