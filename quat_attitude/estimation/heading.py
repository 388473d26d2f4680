"""The yaw offset between the level frame and the published world."""

from typing import Final

from quat_attitude.config import Config
from quat_attitude.core.scalar import ONE, RATE_ONE, SECOND, clamp, div, magnitude
from quat_attitude.core.trig import from_radians, to_radians, wrap
from quat_attitude.core.word import i64
from quat_attitude.estimation.compass import Compass
from quat_attitude.estimation.drift import Drift
from quat_attitude.estimation.reference import ReferenceHeading
from quat_attitude.estimation.window import Window

UNKNOWN_VARIANCE: Final = 3 << 60  # about π²/3, that of an angle of which nothing is known
_SETTLING_NS: Final = SECOND


class Heading:
    """Takes its target from the best source there is, and slews to it. Angles are binary."""

    def __init__(self, offset: i64) -> None:
        self.compass = Compass()
        self.reference = ReferenceHeading()
        self.reckoned: i64 = 0  # the tilt filter's corrections to yaw, added up
        self.hoped: i64 = 0  # and what a calibrated gyro would add
        self.zero: i64 = 0  # the user's
        self.target: i64 = offset
        self.shown: i64 = offset

    def update(self, config: Config, window: Window, drift: Drift) -> None:
        if self.reference.started:
            self.reference.predict(drift)
        else:
            self.compass.update(window, drift, config.mag_bias_stated)

    def lose_yaw(self, variance: i64) -> None:
        self.compass.lose_yaw(variance)
        self.reference.lose_yaw(variance)

    def aim(self, config: Config) -> None:
        if self.reference.started:
            target = self.reference.offset
        elif self.compass.started:
            target = config.north - self.compass.bearing + config.yaw_offset
        else:
            target = self.reckoned + self.hoped + config.yaw_offset
        self.target = wrap(target + self.zero)

    def slew(self, config: Config, age_ns: i64, step_ns: i64) -> None:
        left = wrap(self.target - self.shown)
        if age_ns > _SETTLING_NS:
            turn = div(config.heading_slew_rate * step_ns, SECOND // (ONE // RATE_ONE))
            left = clamp(left, from_radians(turn))
        self.shown = wrap(self.shown + left)

    def turn_by_hand(self, angle: i64) -> None:
        """Turn what is shown at once, and make that the target."""
        self.shown = wrap(self.shown + angle)
        self.zero = wrap(self.zero + self.shown - self.target)
        self.target = self.shown

    def variance(self, reckoned_variance: i64) -> i64:
        """Give the variance of what is shown, with the part of a slew that is still to come."""
        variance = reckoned_variance
        if self.reference.started:
            variance = self.reference.variance()
        elif self.compass.started:
            variance = self.compass.variance
        left = min(magnitude(to_radians(wrap(self.target - self.shown))), ONE * 7 // 4)
        return min(min(variance, UNKNOWN_VARIANCE) + left * left, UNKNOWN_VARIANCE)
