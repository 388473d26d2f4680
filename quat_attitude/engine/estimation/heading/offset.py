"""The yaw offset between the level frame and the published world."""

from typing import Final

from quat_attitude.core import vector
from quat_attitude.core.quaternion import Quat
from quat_attitude.core.scalar import ONE, RATE_ONE, SECOND, clamp, div, magnitude
from quat_attitude.core.trig import QUARTER_TURN, from_radians, to_radians, wrap
from quat_attitude.core.vector import Vec
from quat_attitude.core.word import i64
from quat_attitude.engine.calibration import Scaled
from quat_attitude.engine.checkpoint import COMPASS, RECEIVER, RECKONED, REFERENCE, Checkpoint
from quat_attitude.engine.config import Config
from quat_attitude.engine.estimation.heading.compass import Compass
from quat_attitude.engine.estimation.heading.drift import Drift
from quat_attitude.engine.estimation.heading.reference import ReferenceHeading
from quat_attitude.engine.estimation.velocity.receiver import Receiver
from quat_attitude.engine.estimation.window import Window

UNKNOWN_VARIANCE: Final[i64] = 3 << 60  # about π²/3, that of an angle of which nothing is known
_SETTLING_NS: Final[i64] = SECOND
_PER_RADIAN: Final[i64] = SECOND * RATE_ONE // ONE  # divides Q8.24 rad/s × ns to give Q2.30 radians


class Heading:
    """Takes its target from the best source there is, and slews to it. Angles are binary."""

    def __init__(self, offset: i64) -> None:
        self.compass = Compass()
        self.reference = ReferenceHeading()
        self.reckoned: i64 = 0  # the tilt filter's corrections to yaw, added up
        self.receiver_heard = False  # so yaw is expected from north, even before a fix
        self.north_known = False  # by the receiver
        self.to_enu: i64 = 0  # from the reckoned heading
        self.north: i64 = 0  # the offset by the compass, as last aimed at
        self.carried: i64 = 0  # onto the reckoned heading, by a compass that is no longer followed
        self.carried_variance: i64 = 0
        self.source: i64 = RECKONED
        self.zero: i64 = 0  # the user's
        self.target: i64 = offset
        self.shown: i64 = offset

    def update(self, config: Config, window: Window, drift: Drift) -> None:
        if self.reference.started:
            self.reference.predict(drift)
        elif config.use_mag:
            self.compass.update(window, drift, config.calibration)
        elif self.compass.started:
            self._let_compass_go()
            self.carried_variance = (
                0 if self.compass.consistency.never_fitted() else self.carried_variance
            )
            self.compass = Compass()

    def fit_field(self, reading: Scaled, typical: Scaled) -> Vec:
        """Give a reading in the compass's unit, or zero. If none fits for long, start again."""
        fitted = self.compass.readings.fit(reading, typical)
        if vector.is_zero(fitted) and self.compass.readings.silent():
            self._let_compass_go()
            self.compass = Compass()
        return fitted

    def lose_yaw(self, variance: i64) -> None:
        self.compass.lose_yaw(variance)
        self.reference.lose_yaw(variance)

    def hear_receiver(self, receiver: Receiver) -> None:
        self.north_known = receiver.knows_north()
        self.to_enu = receiver.offset if self.north_known else self.to_enu

    def choose(self, reckoned_variance: i64) -> None:
        """Follow a reference; else the receiver, unless the compass is twice as sure."""
        compass = self.compass
        margin: i64 = 4 if self.source == RECEIVER else 1
        outdone = not self.north_known or compass.variance < div(reckoned_variance, margin)
        if self.reference.started:
            self.source = REFERENCE
        elif compass.started and outdone and not compass.consistency.unfit:
            self.source = COMPASS
        elif self.north_known:
            self.source = RECEIVER
        elif compass.consistency.unfit:
            self._let_compass_go()

    def aim(self, config: Config) -> None:
        if self.source == REFERENCE:
            target = self.reference.offset
        elif self.source == COMPASS:
            self.north = wrap(config.north - self.compass.bearing)
            target = self.north + config.yaw_offset
        elif self.source == RECEIVER:
            target = self.reckoned + self.to_enu + from_enu(config) + config.yaw_offset
        else:
            target = self.reckoned + self.carried + config.yaw_offset
        self.target = wrap(target + self.zero)

    def slew(self, config: Config, age_ns: i64, step_ns: i64) -> None:
        left = wrap(self.target - self.shown)
        if age_ns > _SETTLING_NS:
            turn = div(config.heading_slew_rate * step_ns, _PER_RADIAN)
            left = clamp(left, from_radians(turn))
        self.shown = wrap(self.shown + left)

    def turn_by_hand(self, angle: i64) -> None:
        """Turn what is shown at once, and make that the target."""
        self.shown = wrap(self.shown + angle)
        self.zero = wrap(self.zero + self.shown - self.target)
        self.target, self.carried_variance = self.shown, 0

    def variance(self, reckoned_variance: i64) -> i64:
        """Give the variance of what is shown, with the part of a slew that is still to come."""
        left = min(magnitude(to_radians(wrap(self.target - self.shown))), ONE * 7 // 4)
        return min(self.target_variance(reckoned_variance) + left * left, UNKNOWN_VARIANCE)

    def target_variance(self, reckoned_variance: i64) -> i64:
        variance = min(reckoned_variance, UNKNOWN_VARIANCE) + self.carried_variance
        if self.source == REFERENCE:
            variance = self.reference.variance()
        elif self.source == COMPASS:
            variance = self.compass.variance
        elif self.receiver_heard and not self.north_known:
            variance = UNKNOWN_VARIANCE
        return min(variance, UNKNOWN_VARIANCE)

    def record(self, config: Config, checkpoint: Checkpoint) -> None:
        checkpoint.heading_source = self.source
        checkpoint.heading_offset, checkpoint.heading_zero = self.shown, self.zero
        checkpoint.heading_to_go = wrap(self.target - self.shown)
        checkpoint.north, checkpoint.yaw_offset = config.north, config.yaw_offset
        checkpoint.declination = config.declination
        self.compass.record(config.calibration, checkpoint)

    def resume(self, config: Config, checkpoint: Checkpoint, attitude: Quat, trusted: bool) -> None:
        """Carry on, given the attitude in the level frame. Changed settings act at once."""
        source = checkpoint.heading_source
        turn: i64 = 0 if source == REFERENCE else config.yaw_offset - checkpoint.yaw_offset
        turn += config.north - checkpoint.north if source in (COMPASS, RECEIVER) else 0
        turn += config.declination - checkpoint.declination if source == RECEIVER else 0
        self.shown, self.zero = wrap(checkpoint.heading_offset + turn), checkpoint.heading_zero
        self.target = wrap(self.shown + checkpoint.heading_to_go)
        self.reckoned = wrap(self.target - self.zero - config.yaw_offset)
        if trusted and source == REFERENCE:
            stddev = min(checkpoint.yaw_stddev, ONE)
            self.reference.align(wrap(self.target - self.zero), stddev * stddev, 0)
            self.source = REFERENCE
        elif trusted and source == COMPASS and config.use_mag:
            bearing = wrap(config.north - self.reckoned)
            self.compass.resume(config.calibration, checkpoint, attitude, bearing)
            self.source = COMPASS

    def _let_compass_go(self) -> None:
        """Go on by the gyro: from the compass's heading, unless that never deserved belief."""
        if self.source == COMPASS:
            self.source = RECKONED
            never = self.compass.consistency.never_fitted()
            self.carried = 0 if never else wrap(self.north - self.reckoned)
            self.carried_variance = min(self.compass.variance, UNKNOWN_VARIANCE)


def from_enu(config: Config) -> i64:
    """Give the turn from ENU to our world. True north needs no declination, so it is put back."""
    return config.north - QUARTER_TURN + config.declination
