"""What all aids share: readings, the features that the noise model sees of them, and health."""

from quat_attitude.core import q24, vector
from quat_attitude.core.formats import ns_to_q24
from quat_attitude.core.q24 import UNIT
from quat_attitude.core.vector import Vec
from quat_attitude.core.word import i64
from quat_attitude.engine.aids.health import Health
from quat_attitude.engine.aids.readings import Readings
from quat_attitude.engine.checkpoint import BIAS
from quat_attitude.engine.config import Config
from quat_attitude.engine.counts import Counts
from quat_attitude.engine.estimation.constraints import Observation
from quat_attitude.engine.estimation.features import LONGEST, Features, Trend
from quat_attitude.engine.estimation.history import History
from quat_attitude.engine.estimation.kalman import Kalman, along
from quat_attitude.engine.estimation.model import Motion
from quat_attitude.engine.inputs import Reading
from quat_attitude.engine.noises import Noises


class Aid:
    """Its observation is linear in its own states, so it needs no first guess.

    A reading's nominal variance grows with its residual, which bounds the pull of an outlier.
    """

    def __init__(self, floor: i64) -> None:
        self.floor = floor  # of a residual's size as a feature
        self.readings = Readings()
        self.health = Health()
        self.observed = False  # ever
        self.quiet: i64 = 0  # seconds since then
        self.value: Vec = (0, 0, 0)  # the last observation's reading, as Q24
        self.values, self.residuals = Trend(), Trend()

    # Each aid has its own of these.

    def take(self, config: Config, counts: Counts, reading: Reading, history: History) -> None:
        """Count a reading, and keep it for the next correction if it is usable."""
        raise NotImplementedError

    def observe(self, config: Config, p: Kalman, m: Motion, history: History) -> Observation | None:
        """Open its states, set `value`, and compare the window's readings with the estimate."""
        raise NotImplementedError

    def show_states(self, f: Features, p: Kalman) -> None:
        """Add four features: its states' variance, two ways they are off, and what it states."""
        raise NotImplementedError

    def add_noise(self, p: Kalman, m: Motion, noises: Noises) -> None:
        """Let its states wander."""
        raise NotImplementedError

    def measure(self, config: Config, p: Kalman, seen: Observation, noises: Noises) -> None:
        """Correct the filter, and tell `health` what weight the readings got."""
        raise NotImplementedError

    # The rest is the same for all.

    def show(self, f: Features, p: Kalman, m: Motion, seen: Observation | None) -> None:
        """Add twelve features, which are zero for what has not been heard."""
        self.quiet = min(self.quiet + m.seconds + ns_to_q24(m.window.gap_ns), LONGEST)
        if seen is None:
            f.skip(7)
        else:
            self.values.follow(self.value, self.quiet)
            self.residuals.follow(seen.residual, self.quiet)
            f.flag(True)
            f.size(self.values.change, self.floor // 10)
            f.size(self.residuals.change, self.floor)
            f.size(seen.residual, self.floor)
            f.surprise(p, seen)
            f.size(self.residuals.slow, self.floor // 2)
            self.show_reading(f)
            self.quiet = 0
        if self.observed:
            f.fading(self.quiet, 2, 1)
            self.show_states(f, p)
        else:
            f.skip(5)

    def show_reading(self, f: Features) -> None:
        f.size(self.value, 3 * self.floor)


def blame_bias(p: Kalman, m: Motion, noises: Noises, noise: i64, error: i64) -> None:
    """A small error of heading that lasts may be the gyro's. A large one is more likely a jump."""
    error = q24.quotient(error, UNIT + 25 * q24.mul(error, error))
    square = 2 * q24.mul(error, error)
    p.add_noise(along(BIAS, m.rotation[2]), 0, noises.stddev(noise, m.over(square * square)), noise)


def outlier_variance(seen: Observation) -> i64:
    return q24.square(seen.residual) // 3


def measured(variances: Vec, unmeasured: i64) -> Vec:
    """Give 1 for each axis whose variance is under a limit, and 0 for the others."""
    x, y, z = variances
    return 1 if x < unmeasured else 0, 1 if y < unmeasured else 0, 1 if z < unmeasured else 0


def stated_variance(variances: Vec, unmeasured: i64) -> i64:
    """Give the largest on an axis that is measured."""
    return vector.largest(vector.masked(variances, measured(variances, unmeasured)))
