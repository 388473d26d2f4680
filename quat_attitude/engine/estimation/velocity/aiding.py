"""Both velocity aids, as the estimator sees them."""

from quat_attitude.core import quaternion, vector
from quat_attitude.core.formats import q30_to_ns
from quat_attitude.core.quaternion import Quat
from quat_attitude.core.scalar import GRAVITY
from quat_attitude.core.word import i64
from quat_attitude.engine.estimation import model, standstill
from quat_attitude.engine.estimation.history import History, Moment
from quat_attitude.engine.estimation.tilt import TiltFilter
from quat_attitude.engine.estimation.velocity.kinematics import kinematics_at
from quat_attitude.engine.estimation.velocity.lock import FAILED
from quat_attitude.engine.estimation.velocity.odometer import Odometer
from quat_attitude.engine.estimation.velocity.receiver import UNKNOWN_YAW, Receiver
from quat_attitude.engine.estimation.window import Window
from quat_attitude.engine.status import Status


class Aiding:
    def __init__(self) -> None:
        self.odometer = Odometer()
        self.receiver = Receiver()

    def heard(self) -> bool:
        return self.odometer.readings.heard() or self.receiver.readings.heard()

    def in_use(self) -> bool:
        return self.odometer.lock.held() or self.receiver.lock.held()

    def unproven(self) -> i64:
        """Give the Q2.30 share of an aid's trial that is still to come: 0 if there is none."""
        return max(self.odometer.lock.unproven(), self.receiver.lock.unproven())

    def retrial(self) -> bool:
        """Tell whether an aid that has been wrong is being tried again."""
        return any(
            lock.suspect and lock.trial_ns > 0 for lock in (self.odometer.lock, self.receiver.lock)
        )

    def failed_trial(self) -> bool:
        return self.odometer.lock.state == FAILED or self.receiver.lock.state == FAILED

    def take_over(self, failed: "Aiding", errors: TiltFilter) -> None:
        """Keep what a failed trial has shown of the aids."""
        self.odometer, self.receiver.lock = failed.odometer, failed.receiver.lock
        if self.receiver.lock.state == FAILED:
            self.receiver.aligned = False
            errors.restart_yaw(UNKNOWN_YAW)
        failed.odometer, failed.receiver = Odometer(), Receiver()
        self.odometer.lock.trial_ns = self.receiver.lock.trial_ns = 0
        self.interrupt()

    def unseen_tilt(self) -> i64:
        """Give the tilt, in Q2.30, that a receiver shows us to lack although it is not in use."""
        if self.in_use() or not self.receiver.readings.heard():
            return 0
        return self.receiver.lock.agreement.least_tilt_apart() // 2

    def travel(self) -> i64:
        """Give what the aids say of a standstill. Either can rule it out."""
        return max(self.odometer.travel, self.receiver.travel)

    def measure(
        self, errors: TiltFilter, history: History, now: Moment, frame: Quat, reckoned: i64
    ) -> None:
        """Use a window's readings. `frame` turns the history's attitudes into the level frame."""
        odometer, receiver = self.odometer, self.receiver
        errors.installation.open(errors.kalman)
        odometry_delay, receiver_delay, _ = errors.installation.delays
        if odometer.readings.count > 0:
            time_ns = odometer.readings.time_ns() - q30_to_ns(odometry_delay)
            if (kinematics := kinematics_at(time_ns, history, now, frame)) is not None:
                odometer.update(errors, kinematics)
        if receiver.readings.count > 0:
            time_ns = receiver.readings.time_ns() - q30_to_ns(receiver_delay)
            if (kinematics := kinematics_at(time_ns, history, now, frame)) is not None:
                receiver.update(errors, kinematics, reckoned)

    def close(self, errors: TiltFilter, window: Window) -> None:
        odometer, receiver = self.odometer, self.receiver
        if self.in_use():
            model.add_accel_errors(errors.kalman, window, errors.motion.acceleration)
        odometer.readings.close(window)
        receiver.readings.close(window)
        if not odometer.readings.heard():
            odometer.travel = standstill.UNTOLD
            odometer.lock.interrupt()
        if not receiver.readings.heard():
            receiver.travel = standstill.UNTOLD
            receiver.lock.interrupt()

    def turn(self, change: Quat) -> None:
        """Follow a correction of tilt, which offsets the IMU's accelerations from now on."""
        offset = vector.flat(quaternion.rotate(change, (0, 0, GRAVITY)))
        self.odometer.lock.agreement.felt.shift(offset)
        self.receiver.lock.agreement.felt.shift(offset)

    def report(self, status: Status) -> None:
        self.odometer.lock.report(self.odometer.readings.heard(), status.odometry)
        self.receiver.lock.report(self.receiver.readings.heard(), status.velocity)

    def interrupt(self) -> None:
        """Let go, because the filter has started its velocity again."""
        self.odometer.lock.interrupt()
        self.receiver.lock.interrupt()
