"""Chooses the frame that yaw is published in, and slews to it.

The filter estimates the angle from the level frame to each aid's frame. The choice changes no
state, so a misaligned source cannot corrupt another.
"""

from typing import Final

from quat_attitude.core.formats import angle_to_q24
from quat_attitude.core.q24 import SQUARE, UNIT
from quat_attitude.core.scalar import ONE, RATE_ONE, SECOND, clamp, div, magnitude
from quat_attitude.core.trig import QUARTER_TURN, TURN, atan2, from_radians, wrap
from quat_attitude.core.word import i64
from quat_attitude.engine.aids.reference import map_angle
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
    GNSS,
    GYRO_ONLY,
    MAP,
    ODOMETRY_AID,
    REFERENCE,
    Checkpoint,
)
from quat_attitude.engine.config import Config
from quat_attitude.engine.estimation.filter import UNKNOWN, AttitudeFilter
from quat_attitude.engine.estimation.kalman import Kalman
from quat_attitude.engine.estimation.sources import CONFLICT_WINDOWS, Choice, MapMonitor
from quat_attitude.engine.status import Status

_SETTLING_NS: Final[i64] = SECOND
_NORTH_VARIANCE: Final[i64] = SQUARE * 19 // 100  # (25°)²: below it, GNSS north is used
_PER_RADIAN: Final[i64] = SECOND * RATE_ONE // ONE  # divides Q8.24 rad/s × ns to give Q2.30 radians
_SLEW_TOLERANCE: Final[i64] = TURN // 1000
_RESET_ANGLE: Final[i64] = TURN // 36  # a larger correction is reported as a yaw reset


class Heading:
    """Angles are binary (2³² to the turn), and from the level frame. Variances are Q48."""

    def __init__(self, config: Config) -> None:
        offset = wrap(config.yaw_offset)
        self.source: i64 = GYRO_ONLY
        self.variance: i64 = UNKNOWN if _requires_heading(config) else 0  # of the target
        self.north_found = False  # by GNSS
        self.conflict: i64 = 0  # these two are as in the last Choice
        self.conflicting: tuple[i64, i64] = (GYRO_ONLY, GYRO_ONLY)
        self.conflict_windows: i64 = 0  # for how long the conflict has lasted
        self.resets: i64 = 0  # the count of yaw resets
        self.resetting = False  # the slew after the last reset is under way
        self.map_monitor = MapMonitor()
        self.frame_offset: i64 = 0  # from the filter's yaw to the target, less `yaw_offset`
        self.zeroed = False  # by the user, so no source sets the frame any more
        self.zero: i64 = 0  # the angle that zeroing added
        self.target: i64 = offset
        self.published: i64 = offset

    def update_target(self, config: Config, ekf: AttitudeFilter, aids: Aids) -> None:
        """Follow an established reference; else north; else the filter's own yaw."""
        kf, choice = ekf.kalman, self._choose_north(config, ekf, aids)
        has_north = choice.source != GYRO_ONLY and choice.variance < SQUARE // 4
        if kf.is_open(MAP) and (
            self.source == REFERENCE or aids.reference.established or not has_north
        ):
            angle, variance = map_angle(kf), ekf.variance(FROM_MAP)
            if config.reference_from_north:
                choice.combine(REFERENCE, _true_north(config, angle), variance)
            else:
                choice.take(REFERENCE, -angle - config.yaw_offset, variance)
                if self.north_found:
                    variance += ekf.variance(FROM_GNSS)
                    delta = wrap(_east(kf) - angle)
                    self.map_monitor.check(choice, delta, variance, self.conflict_windows)
        before = _frame(config, self.source)
        self.source, self.variance = choice.source, choice.variance
        self.conflict, self.conflicting = choice.conflict, choice.conflicting
        self.conflict_windows = self.conflict_windows + 1 if self.conflict else 0
        if self.zeroed:
            self.variance = ekf.variance(FROM_START)
        else:
            self.frame_offset = wrap(choice.angle - ekf.yaw)
        self.resetting = self.resetting and self.slewing()
        self.target = wrap(ekf.yaw + self.frame_offset + config.yaw_offset)
        new_frame = not self.zeroed and _frame(config, self.source) not in (before, GYRO_ONLY)
        far = magnitude(wrap(self.target - self.published)) > _RESET_ANGLE
        if new_frame or (far and not self.resetting):
            self.resets, self.resetting = self.resets + 1, True

    def slew(self, config: Config, age_ns: i64, step_ns: i64) -> None:
        left = wrap(self.target - self.published)
        if age_ns > _SETTLING_NS:
            turn = div(config.heading_slew_rate * step_ns, _PER_RADIAN)
            left = clamp(left, from_radians(turn))
        self.published = wrap(self.published + left)

    def absolute(self, config: Config) -> bool:
        return not self.zeroed and _frame(config, self.source) == COMPASS

    def slewing(self) -> bool:
        return magnitude(wrap(self.target - self.published)) > _SLEW_TOLERANCE

    def slew_variance(self) -> i64:
        """Give the square of the angle that is left to slew, in Q48 rad²."""
        left = min(magnitude(angle_to_q24(self.target - self.published)), UNIT * 7 // 4)
        return left * left

    def report(self, status: Status) -> None:
        status.heading_source, status.north_known = self.source, self.north_found
        status.conflict = self.conflict if self.conflict_windows > CONFLICT_WINDOWS else 0
        status.conflicting = self.conflicting
        status.yaw_resets = status.counts.yaw_resets + self.resets

    def forget_frames(self) -> None:
        """Keep the present yaw after a reset of the filter, which loses the aids' frames."""
        self.source, self.north_found, self.map_monitor = GYRO_ONLY, False, MapMonitor()

    def set_zero(self, angle: i64) -> None:
        """Add an angle to the published yaw without a slew, and stay in that frame."""
        self.published = wrap(self.published + angle)
        change = self.published - self.target
        self.frame_offset, self.zero = wrap(self.frame_offset + change), wrap(self.zero + change)
        self.target, self.variance, self.zeroed = self.published, 0, True
        self.resets += 1

    def record(self, config: Config, checkpoint: Checkpoint) -> None:
        checkpoint.heading_source, checkpoint.yaw_zeroed = self.source, self.zeroed
        checkpoint.heading_offset, checkpoint.heading_zero = self.published, self.zero
        checkpoint.heading_to_go = wrap(self.target - self.published)
        checkpoint.north, checkpoint.yaw_offset = config.north, config.yaw_offset
        checkpoint.declination = config.declination

    def resume(self, config: Config, checkpoint: Checkpoint) -> None:
        """Resume with a filter whose yaw is 0. Changed settings apply without a slew."""
        source = self.source = checkpoint.heading_source
        frame = _frame(config, source)
        turn: i64 = 0 if frame == REFERENCE else config.yaw_offset - checkpoint.yaw_offset
        turn += config.north - checkpoint.north if frame == COMPASS else 0
        turn += config.declination - checkpoint.declination if frame == COMPASS != source else 0
        self.published, self.zero = wrap(checkpoint.heading_offset + turn), checkpoint.heading_zero
        self.target = wrap(self.published + checkpoint.heading_to_go)
        self.zeroed, self.north_found = checkpoint.yaw_zeroed, source == GNSS
        self.frame_offset = wrap(self.target - config.yaw_offset)

    def _choose_north(self, config: Config, ekf: AttitudeFilter, aids: Aids) -> Choice:
        """Combine the magnetometer's north and GNSS's. With neither, the gyro carries yaw."""
        kf = ekf.kalman
        active = max(aids.gnss.health.state, aids.magnetometer.health.state) != ABSENT
        variance = UNKNOWN if active or _requires_heading(config) else ekf.variance(FROM_START)
        choice = Choice(ekf.yaw + self.frame_offset, variance)
        if kf.is_open(FIELD):
            angle = config.north - atan2(kf.value(FIELD)[1], kf.value(FIELD)[0])
            choice.take(COMPASS, angle, ekf.variance(FROM_FIELD))
        variance = ekf.variance(FROM_GNSS)
        # A small variance in P is enough, even while the noise model inflates it.
        found = min(variance, 10 * min(ekf.kalman_variances[FROM_GNSS], UNKNOWN)) < _NORTH_VARIANCE
        self.north_found = kf.is_open(EAST) and (self.north_found or found)
        if self.north_found:
            choice.combine(GNSS, _true_north(config, _east(kf)), variance)
        return choice


def _frame(config: Config, source: i64) -> i64:
    """Give the frame of a source. All sources of north share one, COMPASS."""
    north = source == GNSS or (source == REFERENCE and config.reference_from_north)
    return COMPASS if north else source


def _east(kf: Kalman) -> i64:
    return atan2(kf.value(EAST)[1], kf.value(EAST)[0])


def _true_north(config: Config, east: i64) -> i64:
    return config.north - QUARTER_TURN - east + config.declination


def _requires_heading(config: Config) -> bool:
    return config.required & ~(1 << ODOMETRY_AID) != 0
