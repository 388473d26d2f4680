"""A magnetometer's reading, which goes to the compass."""

from typing import Final

from quat_attitude.core import quaternion, vector
from quat_attitude.core.scalar import LIMIT, MILLISECOND, SECOND, magnitude, ratio
from quat_attitude.core.vector import Vec
from quat_attitude.core.word import i64
from quat_attitude.engine.aids.measurement import Measurement
from quat_attitude.engine.config import Config
from quat_attitude.engine.counts import Counts
from quat_attitude.engine.intake.clock import Clock
from quat_attitude.engine.run import Run

_SAME_CLOCK_NS: Final[i64] = 50 * MILLISECOND  # a stamp further from the IMU's is on another clock


class MagneticField(Measurement):
    def __init__(self, stamp_ns: i64, field: Vec) -> None:
        self.stamp_ns = stamp_ns
        self.field = field  # Q12.20 µT in the sensor; zero if unusable

    def apply(self, config: Config, counts: Counts, clock: Clock, run: Run) -> None:
        if not config.use_mag:
            return
        counts.mags += 1
        estimator = run.estimator
        wanted = run.fusing() and estimator.age_ns > 0 and not estimator.heading.reference.started
        if vector.is_zero(self.field):
            counts.bad_mags += 1
        elif wanted and not clock.holding:
            ahead_ns = self.stamp_ns - clock.stamp_ns
            for estimator in run.estimators():
                estimator.heading.compass.add(
                    vector.saturate(vector.sub(self.field, config.mag_bias), LIMIT),
                    quaternion.to_matrix(estimator.strapdown.attitude),
                    estimator.rate,
                    ratio(ahead_ns, SECOND) if magnitude(ahead_ns) < _SAME_CLOCK_NS else 0,
                )
