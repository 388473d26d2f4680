"""Which frame the published yaw is in, and the slew to it.

The filter knows the angle from the level frame to each aid's own. Choosing between them changes no
estimate, so a source that is turned the wrong way cannot spoil another.
"""

from typing import Final

from quat_attitude.core.formats import angle_to_q24
from quat_attitude.core.q24 import SQUARE, UNIT
from quat_attitude.core.scalar import ONE, RATE_ONE, SECOND, clamp, div, magnitude, mul, ratio, sqrt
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
from quat_attitude.engine.status import Status

_LASTING: Final = 40  # windows, after which a conflict is reported
_SETTLING_NS: Final[i64] = SECOND
_FOUND: Final[i64] = SQUARE * 19 // 100  # the variance at which north is worth following: 25°
_PER_RADIAN: Final[i64] = SECOND * RATE_ONE // ONE  # divides Q8.24 rad/s × ns to give Q2.30 radians
_NOTICEABLE: Final[i64] = TURN // 1000
_COMPASS_ERROR: Final[i64] = TURN // 12  # the others' axes are wrong by right angles, if at all


class Heading:
    """Angles are binary, and from the level frame. Variances are Q48."""

    def __init__(self, config: Config) -> None:
        offset = wrap(config.yaw_offset)
        self.source: i64 = RECKONED
        self.variance: i64 = UNKNOWN if _requires_heading(config) else 0  # of the target
        self.north_found = False  # by the receiver
        self.angle: i64 = 0  # by that source, less `yaw_offset`
        self.present: i64 = 0  # the same, if yaw carried on as it is
        self.conflict: i64 = 0  # between two sources, if both cannot be right
        self.rivals: tuple[i64, i64] = (RECKONED, RECKONED)  # those two
        self.disputed: i64 = 0  # for how many windows
        self.map_placed = False
        self.map_turn: i64 = 0  # from the receiver's north, or 0 if it lay along that
        self.carried: i64 = 0  # from the filter's yaw to the target, less `yaw_offset`
        self.zeroed = False  # by the user, so no source sets the frame any more
        self.zero: i64 = 0  # the turn that this made
        self.target: i64 = offset
        self.shown: i64 = offset

    def aim(self, config: Config, ekf: AttitudeFilter, aids: Aids) -> None:
        """Follow a reference that has lasted; else north; else the filter's own yaw."""
        p, mapped = ekf.kalman, self.source == REFERENCE
        self.present, self.conflict = ekf.yaw + self.carried, 0
        self._find_north(config, ekf, aids)
        confirmed = self.source != RECKONED and self.variance < SQUARE // 4
        if p.is_open(MAP) and (mapped or aids.reference.lasted or not confirmed):
            east, variance = angle_of(p), ekf.variance(FROM_MAP)
            if config.reference_from_north:
                self._combine(REFERENCE, _true_north(config, east), variance)
            else:
                self._take(REFERENCE, -east - config.yaw_offset, variance)
                self._watch_map(wrap(_east(p) - east), variance + ekf.variance(FROM_GNSS))
        self.disputed = self.disputed + 1 if self.conflict else 0
        if self.zeroed:
            self.variance = ekf.variance(FROM_START)
        else:
            self.carried = wrap(self.angle - ekf.yaw)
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

    def report(self, status: Status) -> None:
        status.heading_source, status.north_known = self.source, self.north_found
        status.conflict = self.conflict if self.disputed > _LASTING else 0
        status.rivals = self.rivals

    def forget_frames(self) -> None:
        """Carry on from the present yaw, with a filter that knows no frame."""
        self.source, self.north_found, self.map_placed = RECKONED, False, False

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

    def _find_north(self, config: Config, ekf: AttitudeFilter, aids: Aids) -> None:
        """Take the compass and the receiver. With no source, yaw carries on."""
        p = ekf.kalman
        heard = max(aids.receiver.health.state, aids.magnetometer.health.state) != ABSENT
        variance = UNKNOWN if heard or _requires_heading(config) else ekf.variance(FROM_START)
        self._take(RECKONED, self.present, variance)
        if p.is_open(FIELD):
            angle = config.north - atan2(p.value(FIELD)[1], p.value(FIELD)[0])
            self._take(COMPASS, angle, ekf.variance(FROM_FIELD))
        variance = ekf.variance(FROM_GNSS)
        # What the filter is sure of is the best guess, even where the model still doubts the aid.
        found = min(variance, 10 * min(ekf.own[FROM_GNSS], UNKNOWN)) < _FOUND
        self.north_found = p.is_open(EAST) and (self.north_found or found)
        if self.north_found:
            self._combine(RECEIVER, _true_north(config, _east(p)), variance)

    def _take(self, source: i64, angle: i64, variance: i64) -> None:
        self.source, self.angle, self.variance = source, angle, variance

    def _combine(self, source: i64, angle: i64, variance: i64) -> None:
        """Weigh in another north. Both carry the error of yaw, so the surer one counts for most."""
        apart, ours, theirs = wrap(angle - self.angle), self.variance >> 19, variance >> 19
        if self.source == RECKONED:
            self._take(source, angle, variance)
        elif _radians(apart) <= 3 * sqrt(self.variance + variance):
            share = ratio(ours, ours + theirs + 1)
            ours, theirs = mul(share, share), mul(ONE - share, ONE - share)
            angle = self.angle + mul(apart, ratio(ours, ours + theirs))
            surer = source if variance < self.variance else self.source
            self._take(surer, angle, min(self.variance, variance))
        else:
            self.conflict, self.rivals = apart, (self.source, source)
            if self.source == COMPASS and magnitude(apart) < _COMPASS_ERROR:
                self._take(source, angle, variance)
            elif _radians(angle - self.present) < _radians(self.angle - self.present):
                self._take(source, angle, _covering(apart))
            else:
                self.variance = _covering(apart)

    def _watch_map(self, apart: i64, variance: i64) -> None:
        """Take a map's angle from the receiver's north. One that lay along north should stay so."""
        if not self.map_placed and variance < SQUARE // 1000:
            self.map_placed, self.map_turn = True, apart if _radians(apart) > UNIT // 10 else 0
        moved = wrap(apart - self.map_turn)
        if self.map_placed and _radians(moved) > 3 * sqrt(variance) + UNIT // 6:
            self.conflict, self.rivals = moved, (RECEIVER, REFERENCE)
            self.variance = self.variance if self.map_turn else _covering(moved)
            self.map_placed = self.map_turn == 0 or self.disputed < 6 * _LASTING
        elif self.map_turn != 0 and _radians(moved) < UNIT // 6:
            self.map_turn = wrap(self.map_turn + moved // 128)  # any other may drift


def _east(p: Kalman) -> i64:
    return atan2(p.value(EAST)[1], p.value(EAST)[0])


def _true_north(config: Config, east: i64) -> i64:
    return config.north - QUARTER_TURN - east + config.declination


def _covering(apart: i64) -> i64:
    """Give a variance that allows for either of two headings."""
    third = angle_to_q24(apart) // 3
    return third * third


def _requires_heading(config: Config) -> bool:
    return config.required & ~(1 << ODOMETRY_AID) != 0


def _radians(angle: i64) -> i64:
    """Give the size of a binary angle in Q24 radians, up to about the σ of an unknown one."""
    return min(magnitude(angle_to_q24(angle)), UNIT * 7 // 4)
