"""What every aid has in common."""

from typing import Final

from quat_attitude.core.scalar import MILLISECOND
from quat_attitude.core.word import i64
from quat_attitude.engine.config import Config
from quat_attitude.engine.counts import Counts
from quat_attitude.engine.intake.clock import Clock
from quat_attitude.engine.run import Run

# A stamp further than these from the IMU's is on another clock, such as a receiver's own.
_LATEST_NS: Final[i64] = 750 * MILLISECOND
_EARLIEST_NS: Final[i64] = 100 * MILLISECOND


class Measurement:
    """One reading, as integers, that knows how to enter the estimate."""

    def apply(self, config: Config, counts: Counts, clock: Clock, run: Run) -> None:
        raise NotImplementedError


def lateness(clock: Clock, stamp_ns: i64) -> i64:
    """Give how long before the last sample a reading was taken, or 0 if its stamp cannot tell."""
    late_ns = clock.stamp_ns - stamp_ns
    return late_ns if -_EARLIEST_NS < late_ns < _LATEST_NS and not clock.by_arrival else 0
