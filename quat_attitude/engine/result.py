"""What the engine gives for each accepted sample."""

from quat_attitude.core import euler, quaternion
from quat_attitude.core.quaternion import Quat
from quat_attitude.core.scalar import ONE
from quat_attitude.core.vector import Vec
from quat_attitude.core.word import i64
from quat_attitude.engine.config import Config


class Result:
    """The caller may keep it: the engine does not change it again."""

    def __init__(self, config: Config, stamp_ns: i64, attitude: Quat, mounting: Quat) -> None:
        self.config = config
        self.stamp_ns = stamp_ns
        self.attitude = attitude  # of the body, in `world_frame`
        self.mounting = mounting  # of the sensor, in the body
        self.usable = False  # whether there is an attitude to publish
        self.trusted = False  # whether it is good enough for control
        self.tilt_variance: i64 = 0  # Q4.60 rad², about either level axis
        self.yaw_variance: i64 = 0
        self.from_north = False  # yaw has a heading source
        self.from_reference = False  # which is a reference, in a frame of its own
        self.absolute_yaw = False  # yaw is from north: not from a map, or a user's zero
        self.slewing = False  # a correction of heading is still on its way
        self.gimbal_warning = False

        # In the sensor's axes.
        self.rate: Vec = (0, 0, 0)  # Q8.24 rad/s, corrected
        self.gyro: Vec = (0, 0, 0)  # the same before what the filter has learned, and unsaturated
        self.gyro_bias: Vec = (0, 0, 0)  # Q2.30 rad/s
        self.accel: Vec = (0, 0, 0)  # Q12.20 m/s²; zero if unusable
        self.accel_in_g = False  # as the driver sent it
        self.accel_per_g: i64 = 0  # Q20: what gravity reads in its unit, if that is far smaller
        self.gravity_missing = False

        self.has_setpoint = False
        self.error: Quat = (ONE, 0, 0, 0)
        self.command: Vec = (0, 0, 0)  # Q8.24 rad/s, in the body

        self.elapsed_ns: i64 = 0  # as in Counts
        self.step_ns: i64 = 0
        self.period_ns: i64 = 0  # the usual step; 0 until one has been seen
        self.timeout_ns: i64 = 0  # after this long without another sample, the input has stopped

    def sensor_attitude(self) -> Quat:
        return quaternion.multiply(self.attitude, self.mounting)

    def body_rate(self) -> Vec:
        return quaternion.rotate(self.mounting, self.rate)

    def euler(self) -> Vec:
        """Give the binary angles of `euler_sequence`, in the order of `euler.by_axis`."""
        sequence = self.config.sequence
        return euler.by_axis(sequence, euler.to_euler(sequence, self.attitude))
