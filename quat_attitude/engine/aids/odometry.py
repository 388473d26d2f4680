"""The body's velocity in its own axes, as a robot's odometry gives it."""

from quat_attitude.core.vector import Vec
from quat_attitude.core.word import i64
from quat_attitude.engine.aids.measurement import Measurement, lateness
from quat_attitude.engine.config import Config
from quat_attitude.engine.counts import Counts
from quat_attitude.engine.estimation.velocity.readings import measures_level_speed
from quat_attitude.engine.intake.clock import Clock
from quat_attitude.engine.run import Run


class Odometry(Measurement):
    def __init__(self, stamp_ns: i64, velocity: Vec, variances: Vec, turning: bool) -> None:
        self.stamp_ns = stamp_ns
        self.velocity = velocity  # Q12.20 m/s
        self.variances = variances  # Q40; 0 where unstated, and huge where not measured
        self.turning = turning  # whether it reports a turn, as on the spot

    def apply(self, config: Config, counts: Counts, clock: Clock, run: Run) -> None:
        counts.odometries += 1
        if not measures_level_speed(self.variances):
            counts.bad_odometries += 1
        elif run.fusing():
            odometer = run.estimator.aiding.odometer
            odometer.mounting, odometer.turning = run.mounting, self.turning
            time_ns = run.estimator.age_ns - lateness(clock, self.stamp_ns)
            odometer.readings.add(time_ns, self.velocity, self.variances)
