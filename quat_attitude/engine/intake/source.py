"""Which source of attitude a stream can support."""

from quat_attitude.core import quaternion, vector
from quat_attitude.core.quaternion import Quat
from quat_attitude.core.scalar import SECOND, magnitude
from quat_attitude.core.word import i64
from quat_attitude.engine.config import AUTO, FUSION, GYRO, INPUT, Config


class SourceChoice:
    def __init__(self) -> None:
        self.had_rates = False
        self.rates_arrival_ns: i64 = 0
        self.rates_stamp_ns: i64 = 0
        self.rates_lost = True  # none yet, or none for a second
        self.orientation_filled = False

    def note(self, arrival_ns: i64, stamp_ns: i64, has_rates: bool, orientation: Quat) -> None:
        """Take what a sample offers. Its orientation is zero if it has none."""
        if has_rates:
            self.had_rates, self.rates_lost = True, False
            self.rates_arrival_ns, self.rates_stamp_ns = arrival_ns, stamp_ns
        elif self.had_rates:
            waited = magnitude(arrival_ns - self.rates_arrival_ns)
            self.rates_lost = max(waited, magnitude(stamp_ns - self.rates_stamp_ns)) > SECOND
        # A message's orientation starts out as the identity, so that alone shows nothing.
        if not vector.is_zero(quaternion.vector_part(orientation)):
            self.orientation_filled = True

    def choose(
        self, config: Config, gravity: bool, fused: bool, no_rates: bool, offered: bool
    ) -> i64:
        """Give the source to use. `offered` is whether the driver has a valid orientation."""
        if config.source != AUTO:
            return config.source
        # Once we have had an estimate of our own, the gyro carries it through a loss of gravity.
        never_level = not (gravity or fused) and self.orientation_filled
        if offered and (no_rates or self.rates_lost or never_level):
            return INPUT
        return FUSION if gravity else GYRO
