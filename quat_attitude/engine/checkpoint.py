"""What an estimate amounts to, in terms that do not depend on the algorithm that made it."""

from typing import Final

from quat_attitude.core.quaternion import Quat
from quat_attitude.core.scalar import ONE
from quat_attitude.core.vector import Vec
from quat_attitude.core.word import i64
from quat_attitude.engine.config import GYRO

# What heading follows.
RECKONED: Final = 0
COMPASS: Final = 1
REFERENCE: Final = 2
RECEIVER: Final = 3

# The aids, in the order in which a window's readings are used.
ODOMETRY_AID: Final = 0
RECEIVER_AID: Final = 1
REFERENCE_AID: Final = 2
MAGNETOMETER_AID: Final = 3
AIDS: Final = 4

# An aid's life cycle.
ABSENT: Final = 0
WAITING: Final = 1  # for a first guess, or for the vehicle to move
FUSING: Final = 2
REJECTED: Final = 3
SILENT: Final = 4
AID_STATES: Final = ("absent", "waiting", "fusing", "rejected", "silent")


class AidRecord:
    """What the gate knows of an aid. Findings and diagnostics go by it too."""

    def __init__(self) -> None:
        self.state: i64 = ABSENT
        self.test_ratio: i64 = 0  # Q20: its last innovation's χ² over the gate's
        self.losses: i64 = 0  # how often it has been rejected
        self.frozen = False  # its readings have not changed for a while since
        self.contradicted = False  # its changes are not the IMU's
        self.evidence_ns: i64 = 0  # for that, and for these, as `Agreement` has them:
        self.agreement: Vec = (ONE, 0, 0)  # along, across and excess

        # In a status.
        self.lasting = False  # it has been in that state for some seconds
        self.blank = False  # its messages come, and say nothing

        # In a checkpoint: the turn from the z-up world, less the heading offset, to its own frame.
        self.heading: i64 = 0
        self.heading_stddev: i64 = 0  # 0 if it is not known

    def signature(self) -> list[int]:
        return [self.state, self.losses, self.frozen, self.contradicted, self.lasting, self.blank]


class Checkpoint:
    """Any version of the engine resumes from one. As built, it says that nothing has happened."""

    def __init__(self) -> None:
        # The stream.
        self.clock_started = False
        self.stamp_ns: i64 = 0  # of the last accepted sample
        self.arrival_ns: i64 = 0
        self.period_ns: i64 = 0
        self.timed_by_arrival = False
        self.gyro_in_degrees = False
        self.gravity_present = False  # and its unit known
        self.accel_in_g = False
        self.accel_per_g: i64 = 0  # as in Result
        self.mounted = False
        self.mounting: Quat = (ONE, 0, 0, 0)

        # The estimate. Standard deviations of angles are Q2.30 radians.
        self.started = False
        self.age_ns: i64 = 0
        self.source: i64 = GYRO
        self.trusted = False
        self.at_rest = False
        self.attitude: Quat = (ONE, 0, 0, 0)  # of the sensor, in the z-up world
        self.tilt_stddev: i64 = 0
        self.yaw_stddev: i64 = 0

        # Heading, in binary angles.
        self.heading_source: i64 = RECKONED
        self.heading_offset: i64 = 0  # the part of the attitude's yaw that the gyro did not turn
        self.heading_to_go: i64 = 0  # what is left of a slew
        self.heading_zero: i64 = 0  # the user's, from zero_yaw
        self.yaw_zeroed = False
        self.north: i64 = 0  # as in Config
        self.yaw_offset: i64 = 0
        self.declination: i64 = 0

        # The sensors' errors, as Q2.30 in SI units. A stddev of 0 means that nothing is known.
        self.gyro_bias: Vec = (0, 0, 0)
        self.gyro_bias_stddev: Vec = (0, 0, 0)
        self.gyro_bias_doubt: Vec = (0, 0, 0)  # the part of it that may have been a steady turn
        self.gyro_scale: Vec = (0, 0, 0)  # the share by which it reads too much
        self.gyro_scale_stddev: Vec = (0, 0, 0)
        self.accel_bias: Vec = (0, 0, 0)
        self.accel_bias_stddev: Vec = (0, 0, 0)

        # The steady part of the sensor's velocity, in its own axes, in Q12.20 m/s.
        self.cruise: Vec = (0, 0, 0)
        self.cruise_stddev: Vec = (0, 0, 0)

        self.aids = [AidRecord() for _ in range(AIDS)]

        # The velocity aids. Lever arms are from the sensor, in its axes, in Q20 metres.
        self.wheels: Vec = (0, 0, 0)  # Q2.30: the scale's excess, and skew about the body's y and z
        self.wheels_stddev: Vec = (0, 0, 0)
        self.wheel_arm: Vec = (0, 0, 0)
        self.wheel_arm_stddev: Vec = (0, 0, 0)
        self.antenna_arm: Vec = (0, 0, 0)
        self.antenna_arm_stddev: Vec = (0, 0, 0)
        self.aid_delays: Vec = (0, 0, 0)  # Q2.30 seconds: the odometry's, the receiver's, and 0
        self.aid_delays_stddev: Vec = (0, 0, 0)

        # The compass, in Q12.20 µT times two to the exponent, as if the driver gave tesla.
        self.mag_exponent: i64 = 0
        self.field: Vec = (0, 0, 0)  # the Earth's, in the z-up world less the heading offset
        self.field_stddev: Vec = (0, 0, 0)
        self.iron: Vec = (0, 0, 0)  # the whole offset, with any that the user has stated
        self.iron_stddev: Vec = (0, 0, 0)
        self.iron_proven = False  # by turning, or by a calibration
        self.mag_delay: i64 = 0  # Q2.30 seconds
        self.mag_mounting: Quat = (ONE, 0, 0, 0)  # in the sensor. The iron is in its own axes.

        # Control.
        self.has_setpoint = False
        self.setpoint: Quat = (ONE, 0, 0, 0)
        self.setpoint_rate: Vec = (0, 0, 0)  # Q8.24 rad/s, in its own axes
        self.setpoint_expires = False
        self.setpoint_expired = False
        self.setpoint_arrival_ns: i64 = 0
        self.integral: Vec = (0, 0, 0)  # Q8.24 rad/s
