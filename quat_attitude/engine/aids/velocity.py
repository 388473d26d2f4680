"""What odometry and GNSS share: each gives a velocity, of which it may leave out some axes."""

from typing import Final

from quat_attitude.core import vector
from quat_attitude.core.formats import vec_q20_to_q24
from quat_attitude.core.q24 import UNIT
from quat_attitude.core.scalar import sqrt
from quat_attitude.core.vector import Vec
from quat_attitude.core.word import i64
from quat_attitude.engine.aids.aid import Aid, measured, stated_variance
from quat_attitude.engine.estimation.constraints import Observation
from quat_attitude.engine.estimation.features import Features

UNMEASURED: Final[i64] = 100 << 40  # Q40: an axis with this variance or more is ignored


class VelocityAid(Aid):
    def add(self, time_ns: i64, velocity: Vec, variances: Vec) -> None:
        """Add a reading. If it measures different axes, drop the window's earlier readings."""
        if not vector.equal(measured(variances, UNMEASURED), self.axes()):
            self.readings.clear()
        self.readings.add(time_ns, velocity, variances)

    def axes(self) -> Vec:
        return measured(self.readings.variances, UNMEASURED)

    def mean(self) -> Vec:
        return vector.masked(vec_q20_to_q24(self.readings.mean()), self.axes())

    def add_stated_variance(self, f: Features) -> None:
        f.optional(stated_variance(self.readings.variances, UNMEASURED) << 8, 10_000)

    def check_outlier(self, observation: Observation, stddev: i64, margin: i64) -> None:
        """Pass the residual to `health`, with a threshold of 0.3 m/s + 2 stated σ + `margin`."""
        stated = sqrt(stated_variance(self.readings.variances, UNMEASURED) << 8)
        tolerated = UNIT * 3 // 10 + margin
        self.health.check_outlier(
            vector.norm(vector.flat(observation.residual)), stddev, tolerated + 2 * stated
        )


def stated_or(usual: i64, stated: i64) -> i64:
    """Give the driver's Q40 variance as Q48, or `usual` if 0. Drivers understate, hence a floor."""
    return max(usual // 4, min(stated, UNMEASURED) << 8) if stated > 0 else usual
