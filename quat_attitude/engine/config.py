"""The settings as the engine takes them. `wire.config` derives these from the user's."""

from dataclasses import dataclass
from typing import Final

from quat_attitude.core import quaternion
from quat_attitude.core.euler import Sequence
from quat_attitude.core.quaternion import Quat
from quat_attitude.core.scalar import ONE
from quat_attitude.core.word import i64
from quat_attitude.engine.calibration import Calibration
from quat_attitude.engine.network import Network

# Sources of attitude.
AUTO: Final = 0
FUSION: Final = 1
GYRO: Final = 2
INPUT: Final = 3

# Units of acceleration.
ACCEL_AUTO: Final = 0
ACCEL_SI: Final = 1
ACCEL_G: Final = 2

GAIN_BITS: Final = 20


@dataclass
class Config:
    """Never changed once built. An optional amount that is unset is 0 here."""

    source: i64
    gyro_in_degrees: bool
    accel_unit: i64
    gyro_range: i64  # Q8.24 rad/s
    mounting: Quat
    mounting_from_tf: bool
    has_initial: bool
    initial: Quat

    constant_step_ns: i64
    max_step_ns: i64
    restart_on_time_jump: bool
    input_timeout_ns: i64

    network: Network
    gyro_noise: i64  # Q24, in the setting's unit; so are the next six
    gyro_bias_stddev: i64
    gyro_bias_drift: i64
    gyro_scale_stddev: i64
    accel_noise: i64
    accel_bias_stddev: i64
    reference_stddev: i64
    heading_slew_rate: i64  # Q8.24 rad/s
    use_mag: bool
    reference_from_north: bool
    required: i64  # a bit for each aid that must be in use, by its index
    calibration: Calibration

    # Inside, z is always up and x is yaw 0. NED is that world turned half round about x.
    z_down: bool
    north: i64  # binary angles
    yaw_offset: i64  # with the declination taken off
    declination: i64

    sequence: Sequence
    gimbal_raise_below: i64  # Q4.60: sin² of half the margin
    gimbal_clear_above: i64

    has_setpoint: bool
    setpoint: Quat
    setpoint_timeout_ns: i64
    setpoint_slew_rate: i64  # Q8.24 rad/s
    kp: i64  # with GAIN_BITS fraction bits
    ki: i64
    kd: i64
    yaw_weight: i64  # Q2.30
    max_rate: i64  # Q8.24 rad/s
    max_yaw_rate: i64
    max_yaw_stddev: i64  # Q2.30

    def to_world(self, q: Quat) -> Quat:
        """Turn an attitude in the z-up world into one in `world_frame`, or back."""
        return quaternion.multiply((0, ONE, 0, 0), q) if self.z_down else q
