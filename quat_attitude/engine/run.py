"""One unbroken estimate, with the watches on the sensors that feed it."""

from quat_attitude.core import euler, quaternion, vector
from quat_attitude.core.formats import ns_to_q30, q24_to_q30
from quat_attitude.core.quaternion import Quat, conjugate, multiply
from quat_attitude.core.scalar import LIMIT, ONE, mul
from quat_attitude.core.vector import Vec
from quat_attitude.core.word import i64
from quat_attitude.engine.checkpoint import Checkpoint
from quat_attitude.engine.config import ACCEL_AUTO, ACCEL_G, FUSION, GYRO, INPUT, Config
from quat_attitude.engine.estimation.estimator import Estimator
from quat_attitude.engine.fallback import Fallback
from quat_attitude.engine.intake.gravity import GravityWatch
from quat_attitude.engine.intake.gyro import ClipWatch, RateWatch
from quat_attitude.engine.intake.source import SourceChoice
from quat_attitude.engine.status import Status


class Run:
    """All that a reset forgets."""

    def __init__(self, config: Config, mounting: Quat) -> None:
        start = config.to_world(config.initial) if config.has_initial else quaternion.identity()
        self.mounting = mounting
        self.start = multiply(start, mounting)
        self.estimator = Estimator(config, self.start)
        self.fallback = Fallback(config, self.start)
        self.gravity = GravityWatch(config)
        self.clipping = ClipWatch()
        self.rates = RateWatch(config)
        self.source: i64 = GYRO
        self.fused = False
        self.needs_levelling = not config.has_initial
        self.fresh = True  # it has given no attitude yet

    def estimators(self) -> list[Estimator]:
        """List those that must hear of everything but velocity."""
        return (
            [self.estimator, self.fallback.estimator] if self.fallback.awake else [self.estimator]
        )

    def body(self) -> Quat:
        """Give the body's attitude in the z-up world."""
        return multiply(self.estimator.attitude(), conjugate(self.mounting))

    def read_accel(self, config: Config, raw: Vec, step_ns: i64) -> Vec:
        """Give acceleration in m/s². If gravity proves a mistake, keep only the gyro's turn."""
        accel = self.gravity.watch(config, raw, step_ns)
        if self.gravity.mistaken:
            self.fused = self.fallback.awake = False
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
            missed = mul(min(vector.largest(gyro), LIMIT), ns_to_q30(step_ns))
            for estimator in self.estimators():
                estimator.miss_turn(min(ONE, q24_to_q30(missed)))
        return clipped

    def choose(self, config: Config, choice: SourceChoice, offered: bool) -> i64:
        """Give the source for a sample, which may or may not offer an orientation."""
        return choice.choose(config, self.gravity.present, self.fused, self.rates.absent, offered)

    def step(self, config: Config, source: i64, gyro: Vec, accel: Vec, step_ns: i64) -> None:
        """Integrate a sample, with its acceleration if that is gravity's and is wanted."""
        fusing = source == FUSION and self.gravity.present and not self.needs_levelling
        force = accel if fusing else vector.zero()
        gyro = vector.saturate(gyro, LIMIT)
        self.estimator.step(config, gyro, force, step_ns)
        if self.fallback.awake:
            self.fallback.estimator.step(config, gyro, force, step_ns)

    def correct(self, config: Config) -> None:
        if self.estimator.due():
            self.estimator.correct(config)
            self.estimator = self.fallback.correct(config, self.estimator)

    def interrupt(self, gap_ns: i64) -> None:
        for estimator in self.estimators():
            estimator.interrupt(gap_ns)

    def zero_yaw(self) -> None:
        yaw = euler.to_rpy(self.body())[2]
        for estimator in self.estimators():
            estimator.zero_yaw(yaw)

    def anchor(self, config: Config, source: i64, accel: Vec, driver: Quat) -> bool:
        """Take the driver's orientation, or level if that is due. Tell whether it levelled."""
        before = self.source
        self.source, self.fused = source, self.fused or source == FUSION
        if source == INPUT:
            if not quaternion.is_zero(driver):
                self.estimator.adopt(config, driver, before != INPUT)
            self.needs_levelling, self.fallback.awake = True, False
        elif self.needs_levelling and self.gravity.present and not vector.is_zero(accel):
            self.estimator.level(accel, self.mounting)
            self.needs_levelling = False
            return True
        return False

    def fusing(self) -> bool:
        """Tell whether we have an estimate of our own, held level by gravity."""
        return self.source == FUSION and not self.needs_levelling

    def self_sufficient(self) -> bool:
        """Tell whether rates and gravity are both there, so that no orientation is needed."""
        return self.source == FUSION and self.gravity.present and not self.rates.absent

    def usable(self) -> bool:
        return self.source == INPUT or not (self.rates.in_degrees or self.rates.absent)

    def trusted(self) -> bool:
        return self.usable() and self.estimator.trusted() and not self.gravity.guessing()

    def report(self, status: Status) -> None:
        status.started, status.source = not self.fresh, self.source
        status.gravity_present = self.gravity.present
        status.rates_in_degrees, status.rates_absent = self.rates.in_degrees, self.rates.absent
        self.estimator.report(status)

    def record(self, config: Config, checkpoint: Checkpoint) -> None:
        checkpoint.mounting, checkpoint.gyro_in_degrees = self.mounting, config.gyro_in_degrees
        checkpoint.gravity_present = self.gravity.present and self.gravity.unit_known
        checkpoint.accel_in_g = self.gravity.in_g
        checkpoint.started, checkpoint.source = not self.fresh, self.source
        checkpoint.trusted = self.trusted()
        self.estimator.record(config, checkpoint)

    def resume(self, config: Config, checkpoint: Checkpoint) -> None:
        """Carry on from a checkpoint. What was learned in other units is of no use."""
        if not checkpoint.started:
            return
        stated_in_g = config.accel_unit == ACCEL_G
        same_accel = config.accel_unit == ACCEL_AUTO or stated_in_g == checkpoint.accel_in_g
        if same_accel and checkpoint.gravity_present:
            self.gravity.resume(checkpoint.accel_in_g)
        same_gyro = config.gyro_in_degrees == checkpoint.gyro_in_degrees
        trusted = checkpoint.trusted and same_accel and same_gyro
        self.estimator.resume(config, checkpoint, trusted)
        self.source, self.fused = checkpoint.source, checkpoint.source == FUSION
        self.needs_levelling = not trusted or checkpoint.source == INPUT
        self.fresh = False
