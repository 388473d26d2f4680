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
from quat_attitude.engine.estimation.features import LONGEST_AGE, Features, RunningMeans
from quat_attitude.engine.estimation.history import History
from quat_attitude.engine.estimation.kalman import Kalman, along
from quat_attitude.engine.estimation.model import Motion
from quat_attitude.engine.inputs import Reading
from quat_attitude.engine.noises import Noises


class Aid:
    """An aid's measurement is linear in its own states, so they need no initial guess.

    A reading's nominal variance grows with its residual, which bounds the influence of an outlier.
    """

    def __init__(self, floor: i64) -> None:
        self.floor = floor  # of its residual's features; see features.py
        self.readings = Readings()
        self.health = Health()
        self.observed = False  # it has given at least one observation
        self.quiet: i64 = 0  # seconds since the last one
        self.value: Vec = (0, 0, 0)  # the last observation's reading, as Q24
        self.values, self.residuals = RunningMeans(), RunningMeans()

    # Each aid overrides these.

    def take(self, config: Config, counts: Counts, reading: Reading, imu: History) -> None:
        """Keep a reading for the next correction, or count it as unusable."""
        raise NotImplementedError

    def observe(self, config: Config, kf: Kalman, m: Motion, imu: History) -> Observation | None:
        """Open its states, set `value`, and compare the window's readings with the estimate."""
        raise NotImplementedError

    def add_state_features(self, f: Features, kf: Kalman) -> None:
        """Add four features: its states' variance, two error measures, and its stated accuracy."""
        raise NotImplementedError

    def add_noise(self, kf: Kalman, m: Motion, noises: Noises) -> None:
        """Add its states' process noise."""
        raise NotImplementedError

    def fuse(self, config: Config, kf: Kalman, observation: Observation, noises: Noises) -> None:
        """Update the filter, and give `health` the residual and the σ that was used."""
        raise NotImplementedError

    # The rest is the same for all.

    def add_features(
        self, f: Features, kf: Kalman, m: Motion, observation: Observation | None
    ) -> None:
        """Add twelve features. Those that need a reading are zero without one."""
        self.quiet = min(self.quiet + m.seconds + ns_to_q24(m.window.gap_ns), LONGEST_AGE)
        if observation is None:
            f.skip(7)
        else:
            self.values.update(self.value, self.quiet)
            self.residuals.update(observation.residual, self.quiet)
            f.flag(True)
            f.size(self.values.change, self.floor // 10)
            f.size(self.residuals.change, self.floor)
            f.size(observation.residual, self.floor)
            f.normalised_residual(kf, observation)
            f.size(self.residuals.slow, self.floor // 2)
            self.add_reading_feature(f)
            self.quiet = 0
        if self.observed:
            f.decay(self.quiet, 2, 1)
            self.add_state_features(f, kf)
        else:
            f.skip(5)

    def add_reading_feature(self, f: Features) -> None:
        f.size(self.value, 3 * self.floor)


def add_heading_bias_noise(kf: Kalman, m: Motion, noises: Noises, noise: i64, error: i64) -> None:
    """Add vertical gyro bias noise for a small heading residual. A large one is likely a jump."""
    error = q24.quotient(error, UNIT + 25 * q24.mul(error, error))
    square = 2 * q24.mul(error, error)
    stddev = noises.stddev(noise, m.times_dt(square * square))
    kf.add_noise(along(BIAS, m.rotation[2]), 0, stddev, noise)


def outlier_variance(observation: Observation) -> i64:
    return q24.square(observation.residual) // 3


def measured(variances: Vec, unmeasured: i64) -> Vec:
    """Give 1 for each axis whose variance is under a limit, and 0 for the others."""
    x, y, z = variances
    return 1 if x < unmeasured else 0, 1 if y < unmeasured else 0, 1 if z < unmeasured else 0


def stated_variance(variances: Vec, unmeasured: i64) -> i64:
    """Give the largest variance among the axes that are measured."""
    return vector.largest(vector.masked(variances, measured(variances, unmeasured)))
