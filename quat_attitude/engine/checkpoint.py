"""The filter's state layout, and the checkpoint: an estimate that any release can resume from."""

from typing import Final

from quat_attitude.core import vector
from quat_attitude.core.q24 import UNIT, micro
from quat_attitude.core.quaternion import Quat
from quat_attitude.core.scalar import ONE
from quat_attitude.core.vector import Vec
from quat_attitude.core.word import i64
from quat_attitude.engine.config import GYRO

# Heading sources.
GYRO_ONLY: Final = 0
COMPASS: Final = 1
REFERENCE: Final = 2
GNSS: Final = 3

# Reports, the angles with a published σ: tilt, and yaw from the start, true north, magnetic north
# and a reference's map.
TILT: Final = 0
FROM_START: Final = 1
FROM_GNSS: Final = 2
FROM_FIELD: Final = 3
FROM_MAP: Final = 4
REPORTS: Final = 5
UNMODELLED: Final = (1745, 5236, 8727, 34_907, 5236)  # µrad: nominal σ of unmodelled errors

# The aids, in the order in which a window's readings are used.
ODOMETRY_AID: Final = 0
GNSS_AID: Final = 1
REFERENCE_AID: Final = 2
MAGNETOMETER_AID: Final = 3
AIDS: Final = 4

# An aid's health.
ABSENT: Final = 0
WAITING: Final = 1  # for the vehicle to move
FUSING: Final = 2
REJECTED: Final = 3
SILENT: Final = 4
AID_STATES: Final = ("absent", "waiting", "fusing", "rejected", "silent")


# The filter's blocks of three states, as in STATES. From DELAYS on, each is added with its aid.
ANGLE: Final = 0  # the attitude's error, about the level frame's axes
BIAS: Final = 1
SCALE: Final = 2  # the gyro's scale factor error
ACCEL_BIAS: Final = 3
VELOCITY: Final = 4  # in the level frame
CRUISE: Final = 5  # the slowly varying part of the velocity, in the sensor's axes
ARM: Final = 6  # the lever arm to the sensor from the point that CRUISE and odometry refer to
MEDIUM: Final = 7  # x, y: the drift of a current or wind; z: the time constant of rotor drag
DELAYS: Final = 8  # latencies beyond the stamps: of odometry, GNSS and the magnetometer
AHEAD: Final = 9  # odometry's scale and alignment: the velocity for a reading of (1, 0, 0)
EAST: Final = 10  # x, y: east in the level frame, 0 until known; z: the scale of GNSS climb
ANTENNA: Final = 11  # the GNSS antenna's lever arm, from the sensor
MAP: Final = 12  # x: the yaw of a reference's frame in the level frame
FIELD: Final = 13  # the Earth's magnetic field in the level frame, in units of `mag_size`
IRON: Final = 14  # hard iron, in the magnetometer's axes and the same unit


class State:
    """A block's stored name, its initial value and σ, and the limits on both."""

    def __init__(self, name: str, value: Vec, stddevs: Vec, limit: i64, largest: Vec) -> None:
        self.name = name
        self.value = value
        self.stddevs: Vec = (
            micro(1000 * stddevs[0]),
            micro(1000 * stddevs[1]),
            micro(1000 * stddevs[2]),
        )
        self.limit = micro(1000 * limit)
        self.largest_stddevs: Vec = vector.times(largest, micro(1000))


# Values are Q24; σ and limits are in 0.001 SI units. Settings give the IMU errors' σ.
STATES: Final = [
    State("angle", (0, 0, 0), (190, 190, 0), 0, (1000, 1000, 8000)),
    State("gyro_bias", (0, 0, 0), (0, 0, 0), 500, (200, 200, 200)),
    State("gyro_scale", (0, 0, 0), (0, 0, 0), 100, (50, 50, 50)),
    State("accel_bias", (0, 0, 0), (0, 0, 0), 1900, (1000, 1000, 1000)),
    State("velocity", (0, 0, 0), (15_000, 15_000, 15_000), 250_000, (30_000, 30_000, 30_000)),
    State("cruise", (0, 0, 0), (15_000, 15_000, 15_000), 250_000, (30_000, 30_000, 30_000)),
    State("arm", (0, 0, 0), (500, 500, 500), 16_000, (2000, 2000, 2000)),
    State("medium", (0, 0, 0), (20, 20, 1), 20_000, (10_000, 10_000, 4000)),
    State("delays", (0, 0, 0), (100, 300, 20), 1900, (1000, 1000, 1000)),
    State("ahead", (UNIT, 0, 0), (100, 100, 100), 8000, (2000, 2000, 2000)),
    State("east", (0, 0, UNIT), (700, 700, 1000), 4000, (2000, 2000, 2000)),
    State("antenna_arm", (0, 0, 0), (300, 300, 300), 16_000, (2000, 2000, 2000)),
    State("map", (0, 0, 0), (10_000, 0, 0), 16_000, (10_000, 1, 1)),
    State("earth_field", (0, 0, 0), (1000, 1000, 1000), 16_000, (2000, 2000, 2000)),
    State("hard_iron", (0, 0, 0), (30, 30, 30), 16_000, (2000, 2000, 2000)),
]


class Estimate:
    """One block's value and σ, in Q24. A σ of 0 means unknown."""

    def __init__(self) -> None:
        self.value: Vec = (0, 0, 0)
        self.stddevs: Vec = (0, 0, 0)

    def known(self) -> bool:
        return not vector.is_zero(self.stddevs)


class AidRecord:
    """How an aid is doing, for findings and diagnostics."""

    def __init__(self) -> None:
        self.state: i64 = ABSENT
        self.test_ratio: i64 = 0  # Q20: (last residual / outlier threshold)²
        self.losses: i64 = 0  # how often it has been rejected
        self.frozen = False  # its readings do not change, though they should
        self.contradicted = False  # it has long disagreed with the IMU

        # These two are set only in a Status, and are not stored.
        self.lasting = False  # it has been in that state for some seconds
        self.blank = False  # its messages arrive, but hold no usable data

    def signature(self) -> list[int]:
        return [self.state, self.losses, self.frozen, self.contradicted, self.lasting, self.blank]


class Checkpoint:
    """Any version of the engine can resume from one. A new one means a fresh start."""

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
        self.heading_source: i64 = GYRO_ONLY
        self.heading_offset: i64 = 0  # the part of the attitude's yaw that the gyro did not turn
        self.heading_to_go: i64 = 0  # what is left of a slew
        self.heading_zero: i64 = 0  # the user's, from zero_yaw
        self.yaw_zeroed = False
        self.north: i64 = 0  # as in Config
        self.yaw_offset: i64 = 0
        self.declination: i64 = 0

        # The filter. Its level frame is the z-up world less the heading offset.
        self.states = [Estimate() for _ in STATES]
        self.memory: list[int] = []  # the noise model's, and then its last outputs, in Q16
        self.means: list[int] = []  # those behind its features, in Q24
        self.weights: i64 = 0  # the checksum of those that they are for
        self.aids = [AidRecord() for _ in range(AIDS)]

        # The magnetometer. Its hard iron is the whole offset, with any that the user has stated.
        self.mag_size: i64 = 0  # of the states' unit: Q12.20 µT, as if the driver gave tesla
        self.mag_exponent: i64 = 0  # the power of two that multiplies that
        self.iron_proven = False  # by turning, or by a calibration
        self.mag_mounting: Quat = (ONE, 0, 0, 0)  # in the sensor

        # Control.
        self.has_setpoint = False
        self.setpoint: Quat = (ONE, 0, 0, 0)
        self.setpoint_rate: Vec = (0, 0, 0)  # Q8.24 rad/s, in its own axes
        self.setpoint_expires = False
        self.setpoint_expired = False
        self.setpoint_arrival_ns: i64 = 0
        self.integral: Vec = (0, 0, 0)  # Q8.24 rad/s
