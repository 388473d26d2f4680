"""The four aids together."""

from quat_attitude.core import q24, vector
from quat_attitude.core.q24 import UNIT
from quat_attitude.core.quaternion import Quat
from quat_attitude.core.word import i64
from quat_attitude.engine.aids.aid import Aid
from quat_attitude.engine.aids.gnss import Gnss
from quat_attitude.engine.aids.magnetometer import Magnetometer
from quat_attitude.engine.aids.odometry import Odometry
from quat_attitude.engine.aids.reference import Reference
from quat_attitude.engine.checkpoint import (
    AIDS,
    FIELD,
    GNSS_AID,
    IRON,
    MAGNETOMETER_AID,
    ODOMETRY_AID,
    REFERENCE_AID,
    AidRecord,
)
from quat_attitude.engine.config import Config
from quat_attitude.engine.estimation.constraints import Observation
from quat_attitude.engine.estimation.features import Features
from quat_attitude.engine.estimation.history import History
from quat_attitude.engine.estimation.kalman import Kalman
from quat_attitude.engine.estimation.model import Motion
from quat_attitude.engine.noises import Noises

Observations = list[Observation | None]  # one window's, by aid


class Aids:
    def __init__(self) -> None:
        self.odometry = Odometry()
        self.gnss = Gnss()
        self.reference = Reference()
        self.magnetometer = Magnetometer()

    def get(self, index: i64) -> Aid:
        if index == MAGNETOMETER_AID:
            return self.magnetometer
        if index == ODOMETRY_AID:
            return self.odometry
        return self.gnss if index == GNSS_AID else self.reference

    def mount(self, sensor: Quat) -> None:
        self.odometry.sensor_mounting = self.reference.sensor_mounting = sensor

    def show_motion(self) -> bool:
        """Tell whether a velocity aid that is in use rules out a standstill."""
        fast = vector.norm(vector.flat(self.gnss.value)) > UNIT
        return self.odometry.moving() or (fast and self.gnss.health.in_use())

    def update_health(self, config: Config, kf: Kalman, m: Motion, at_rest: bool) -> None:
        """Note which aids gave readings. A localiser may pause at rest without being silent."""
        if not config.use_mag and self.magnetometer.size > 0:
            self.magnetometer = Magnetometer()
            kf.close(FIELD)
            kf.close(IRON)
        for index in range(AIDS):
            aid, span_ns = self.get(index), m.window.span_ns
            if index >= REFERENCE_AID:
                aid.health.note_rotation(q24.scale(m.level_rate, m.seconds))
            if aid.readings.count > 0:
                aid.health.note_reading(span_ns, aid.readings.stuck.changes)
            elif not (at_rest and index == REFERENCE_AID):
                aid.health.wait(span_ns)

    def observe(self, config: Config, kf: Kalman, m: Motion, imu: History) -> Observations:
        """Give each aid's observation. Without an accelerometer, only a reference is used."""
        observations: Observations = []
        for index in range(AIDS):
            aid = self.get(index)
            usable = aid.readings.count > 0 and (m.accel_seconds > 0 or index == REFERENCE_AID)
            observations.append(aid.observe(config, kf, m, imu) if usable else None)
            aid.observed = aid.observed or observations[index] is not None
        self.clear()
        return observations

    def add_features(self, f: Features, kf: Kalman, m: Motion, observations: Observations) -> None:
        for index in range(AIDS):
            self.get(index).add_features(f, kf, m, observations[index])
        if observations[GNSS_AID] is None:
            f.skip(5)
        else:
            self.gnss.add_extra_features(f, kf, m)
        self.magnetometer.add_extra_features(f)

    def add_noise(self, kf: Kalman, m: Motion, noises: Noises) -> None:
        for index in range(AIDS):
            if (aid := self.get(index)).observed:
                aid.add_noise(kf, m, noises)

    def fuse(self, config: Config, kf: Kalman, observations: Observations, noises: Noises) -> None:
        for index in range(AIDS):
            if (observation := observations[index]) is not None:
                self.get(index).fuse(config, kf, observation, noises)

    def clear(self) -> None:
        for index in range(AIDS):
            self.get(index).readings.clear()

    def record(self, kf: Kalman, records: list[AidRecord]) -> None:
        for index in range(AIDS):
            self.get(index).health.record(records[index])
        wheels = records[ODOMETRY_AID]
        wheels.contradicted = wheels.contradicted or self.odometry.miscalibrated(kf)
        wheels.frozen = wheels.frozen or (wheels.contradicted and self.odometry.repeats())
