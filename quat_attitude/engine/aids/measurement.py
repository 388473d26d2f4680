"""What every aid has in common."""

from quat_attitude.engine.config import Config
from quat_attitude.engine.counts import Counts
from quat_attitude.engine.intake.clock import Clock
from quat_attitude.engine.run import Run


class Measurement:
    """One reading, as integers, that knows how to enter the estimate."""

    def apply(self, config: Config, counts: Counts, clock: Clock, run: Run) -> None:
        raise NotImplementedError
