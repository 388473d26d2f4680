"""One unbroken estimate, with the watches on the sensors that feed it."""

from quat_attitude.config import FUSION, GYRO, INPUT, Config
from quat_attitude.core import quaternion, vector
from quat_attitude.core.quaternion import Quat, multiply
from quat_attitude.core.scalar import LIMIT, ONE, RATE_ONE, SECOND, mul, share
from quat_attitude.core.vector import Vec
from quat_attitude.core.word import i64
from quat_attitude.estimation.estimator import Estimator
from quat_attitude.intake.gravity import GravityWatch
from quat_attitude.intake.gyro import ClipWatch, RateWatch
from quat_attitude.intake.source import SourceChoice


class Run:
    """All that a reset forgets."""

    def __init__(self, config: Config, mounting: Quat) -> None:
        start = config.to_world(config.initial) if config.has_initial else quaternion.identity()
        self.start = multiply(start, mounting)
        self.estimator = Estimator(config, self.start)
        self.gravity = GravityWatch(config)
        self.clipping = ClipWatch()
        self.rates = RateWatch(config)
        self.source: i64 = GYRO
        self.fused = False
        self.needs_levelling = not config.has_initial

    def feel(self, config: Config, raw: Vec, step_ns: i64) -> Vec:
        """Give acceleration in m/s². If gravity proves a mistake, keep only the gyro's turn."""
        accel = self.gravity.watch(config, raw, step_ns)
        if self.gravity.mistaken:
            self.fused = False
            turned, age_ns = self.estimator.gyro_attitude(), self.estimator.age_ns
            self.estimator = Estimator(config, multiply(self.start, turned))
            self.estimator.age_ns = age_ns
            self.needs_levelling = not config.has_initial
        return accel

    def check_rates(self, config: Config, gyro: Vec, accel: Vec, step_ns: i64) -> bool:
        """Look for faults in rates that are not yet saturated. Tell whether they clip."""
        if self.source == INPUT and not self.rates.absent:
            return False
        clipped = self.clipping.clips(config, gyro, step_ns)
        self.rates.watch(gyro, accel, step_ns, self.clipping.flat_samples > 0)
        if clipped:
            missed = mul(min(vector.largest(gyro), LIMIT), share(step_ns, SECOND))
            self.estimator.miss_turn(min(ONE, missed * (ONE // RATE_ONE)))
        return clipped

    def choose(self, config: Config, choice: SourceChoice, offered: bool) -> i64:
        """Give the source for a sample, which may or may not offer an orientation."""
        return choice.choose(config, self.gravity.present, self.fused, self.rates.absent, offered)

    def step(self, config: Config, source: i64, gyro: Vec, accel: Vec, step_ns: i64) -> None:
        """Integrate a sample, with its acceleration if that is gravity's and is wanted."""
        fusing = source == FUSION and self.gravity.present and not self.needs_levelling
        force = accel if fusing else vector.zero()
        self.estimator.step(config, vector.saturate(gyro, LIMIT), force, step_ns)

    def anchor(self, config: Config, source: i64, accel: Vec, driver: Quat, mounting: Quat) -> bool:
        """Take the driver's orientation, or level if that is due. Tell whether it levelled."""
        before = self.source
        self.source, self.fused = source, self.fused or source == FUSION
        if source == INPUT:
            if quaternion.inner(driver, driver) > 0:
                self.estimator.adopt(config, driver, before != INPUT)
            self.needs_levelling = True
        elif self.needs_levelling and self.gravity.present and not vector.is_zero(accel):
            self.estimator.level(accel, mounting)
            self.needs_levelling = False
            return True
        return False

    def fusing(self) -> bool:
        """Tell whether we have an estimate of our own, held level by gravity."""
        return self.source == FUSION and not self.needs_levelling
