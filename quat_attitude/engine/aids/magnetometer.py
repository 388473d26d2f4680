"""A magnetometer's reading, which goes to the compass."""

from typing import Final

from quat_attitude.core import quaternion, vector
from quat_attitude.core.scalar import MILLISECOND, SECOND, magnitude, ratio
from quat_attitude.core.word import i64
from quat_attitude.engine.aids.measurement import Measurement
from quat_attitude.engine.calibration import Scaled
from quat_attitude.engine.config import Config
from quat_attitude.engine.counts import Counts
from quat_attitude.engine.intake.clock import Clock
from quat_attitude.engine.run import Run

_SAME_CLOCK_NS: Final[i64] = 50 * MILLISECOND  # a stamp further from the IMU's is on another clock


class MagneticField(Measurement):
    def __init__(self, stamp_ns: i64, field: Scaled) -> None:
        self.stamp_ns = stamp_ns
        self.field = field  # in the sensor; zero if unusable

    def apply(self, config: Config, counts: Counts, clock: Clock, run: Run) -> None:
        if not config.use_mag:
            return
        counts.mags += 1
        estimator, calibration = run.estimator, config.calibration
        wanted = run.fusing() and estimator.age_ns > 0 and not estimator.heading.reference.started
        if vector.is_zero(self.field[0]):
            counts.bad_mags += 1
        elif wanted and not clock.holding:
            field, usable = calibration.field(self.field), True
            ahead_ns = self.stamp_ns - clock.stamp_ns
            ahead: i64 = ratio(ahead_ns, SECOND) if magnitude(ahead_ns) < _SAME_CLOCK_NS else 0
            for estimator in run.estimators():
                reading = estimator.heading.fit_field(field, calibration.earth_field)
                usable, compass = not vector.is_zero(reading), estimator.heading.compass
                if usable:
                    rotation = quaternion.to_matrix(estimator.strapdown.attitude)
                    lead = ahead - calibration.mag_delay
                    compass.readings.add(reading, compass.iron, rotation, estimator.rate, lead)
            counts.bad_mags += 0 if usable else 1
