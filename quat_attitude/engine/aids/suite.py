"""The four aids together, and what they say between them."""

from quat_attitude.core import quaternion, vector
from quat_attitude.core.quaternion import Quat
from quat_attitude.core.scalar import GRAVITY
from quat_attitude.core.vector import Vec
from quat_attitude.core.word import i64
from quat_attitude.engine.aids import magnetometer, odometry, receiver, reference
from quat_attitude.engine.aids.aid import Aid
from quat_attitude.engine.aids.gate import Gate
from quat_attitude.engine.checkpoint import AIDS, MAGNETOMETER_AID, ODOMETRY_AID, RECEIVER_AID
from quat_attitude.engine.config import Config
from quat_attitude.engine.estimation.filter import AttitudeFilter, as_tilt
from quat_attitude.engine.estimation.history import Kinematics
from quat_attitude.engine.estimation.standstill import UNTOLD
from quat_attitude.engine.estimation.window import Window
from quat_attitude.engine.status import Status


def states() -> i64:
    return odometry.STATES + receiver.STATES + reference.STATES + magnetometer.STATES


class Aids:
    def __init__(self) -> None:
        self.odometry = odometry.Odometry()
        self.receiver = receiver.Receiver()
        self.reference = reference.Reference()
        self.magnetometer = magnetometer.Magnetometer()

    def get(self, index: i64) -> Aid:
        if index == MAGNETOMETER_AID:
            return self.magnetometer
        if index == ODOMETRY_AID:
            return self.odometry
        return self.receiver if index == RECEIVER_AID else self.reference

    def give_velocity(self) -> bool:
        return self.odometry.gate.fusing() or self.receiver.gate.fusing()

    def show_turns(self) -> bool:
        """Tell whether one would show a slow turn on the spot, which a receiver does not."""
        referred = self.reference.aligned and self.reference.gate.fusing()
        return referred or self.magnetometer.gate.fusing()

    def hold_yaw(self) -> bool:
        return self.show_turns() or self.receiver.gate.fusing()

    def travel(self) -> i64:
        """Give what they say of a standstill. Either velocity can rule it out."""
        return max(self.odometry.travel, self.receiver.travel)

    def unseen_tilt(self) -> i64:
        """Give the tilt, in Q2.30, that a receiver shows us to lack although it is not in use."""
        if self.give_velocity() or not self.receiver.gate.heard():
            return 0
        return as_tilt(self.receiver.gate.agreement.least_drift()) // 2

    def listen(self, config: Config, window: Window, at_rest: bool) -> None:
        """Note which have spoken in a window. A localiser may well be quiet at a standstill."""
        for aid in (self.odometry, self.receiver):
            if aid.gate.silent():
                aid.gate.interrupt()
                aid.gate.agreement.interrupt()
                aid.travel = UNTOLD
        if not config.use_mag:
            self.magnetometer.gate = Gate()
        for index in range(AIDS):
            each = self.get(index)
            if each.readings.count > 0:
                each.gate.hear()
            elif not (at_rest and each is self.reference):
                each.gate.wait(window.span_ns)

    def update(self, config: Config, ekf: AttitudeFilter, aid: Aid, then: Kinematics) -> bool:
        """Use one's readings, and tell whether it made a first guess."""
        wheels, satellites = self.odometry, self.receiver
        wheels.other_fusing = satellites.gate.fusing()
        satellites.other_fusing = wheels.gate.fusing()
        guessed = aid.update(config, ekf, then)
        # North may have come from the wheels' direction of travel.
        misled = satellites.other_fusing and wheels.discredited() and satellites.aligned
        if misled and not satellites.gate.agreement.confirmed():
            satellites.forget_frame(ekf.kalman)
        return guessed

    def turn(self, change: Quat, bias: Vec) -> None:
        """Follow corrections of tilt and of bias, which offset the accelerations from now on."""
        if self.odometry.first > 0 or self.receiver.first > 0:
            offset = vector.flat(vector.sub(quaternion.rotate(change, (0, 0, GRAVITY)), bias))
            self.odometry.gate.agreement.felt.shift(offset)
            self.odometry.as_world.felt.shift(offset)
            self.receiver.gate.agreement.felt.shift(offset)

    def interrupt(self) -> None:
        """Take them up afresh, because the IMU has missed something."""
        for index in range(AIDS):
            aid = self.get(index)
            aid.readings.clear()
            aid.gate.interrupt()
            aid.gate.agreement.interrupt()
        self.receiver.gate.agreement.evidence_ns = 0  # it is about a heading that may have changed

    def report(self, ekf: AttitudeFilter, status: Status) -> None:
        for index in range(AIDS):
            self.get(index).gate.record(status.aids[index])
        self.receiver.report(ekf, status.aids[RECEIVER_AID], status.age_ns)
        wheels = self.odometry
        status.aids[ODOMETRY_AID].blank = wheels.readings.stuck.changes == 0
        status.odometry_in_world = wheels.in_the_worlds_axes()
        status.wheel_scale = self.odometry.wheels[0]
        status.north_known = self.receiver.aligned and not self.receiver.lost()
        status.climb_reversed = self.receiver.climb_reversed()
        status.tilt_from_reference = self.reference.levels and self.reference.gate.fusing()
        compass = self.magnetometer
        status.field_disturbed = compass.disturbed
        if compass.coverage.proven() and compass.gate.fusing():
            status.iron, status.iron_stddev = compass.iron, compass.iron_stddev(ekf.kalman)
            status.field_strength, status.mag_exponent = compass.strength(), compass.exponent
