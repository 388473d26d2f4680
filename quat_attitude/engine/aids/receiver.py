"""A satellite receiver's velocity, east, north and up."""

from quat_attitude.core.vector import Vec
from quat_attitude.core.word import i64
from quat_attitude.engine.aids.measurement import Measurement, lateness
from quat_attitude.engine.config import GYRO, INPUT, Config
from quat_attitude.engine.counts import Counts
from quat_attitude.engine.estimation.velocity.readings import UNMEASURED
from quat_attitude.engine.intake.clock import Clock
from quat_attitude.engine.run import Run


class ReceiverVelocity(Measurement):
    def __init__(self, stamp_ns: i64, velocity: Vec, variances: Vec) -> None:
        self.stamp_ns = stamp_ns
        self.velocity = velocity  # Q12.20 m/s
        self.variances = variances  # Q40; 0 where unstated, and huge where not measured

    def apply(self, config: Config, counts: Counts, clock: Clock, run: Run) -> None:
        counts.velocities += 1
        for estimator in run.estimators():
            estimator.heading.receiver_heard = run.source != INPUT and config.source != GYRO
        east, north, up = self.variances
        if max(east, north) >= UNMEASURED:
            counts.bad_velocities += 1
        elif run.fusing():
            # Drivers that know only speed and course leave the climb at zero.
            if up == 0 and self.velocity[2] == 0:
                up = UNMEASURED
            time_ns = run.estimator.age_ns - lateness(clock, self.stamp_ns)
            run.estimator.aiding.receiver.readings.add(time_ns, self.velocity, (east, north, up))
