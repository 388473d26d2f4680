"""Settings as the integers that the pipeline works with, derived once."""

from typing import Final

from quat_attitude.core import edge, quaternion
from quat_attitude.core.edge import PER_RAD_S, PER_RADIAN, PER_SECOND, PER_UNIT, to_fixed
from quat_attitude.core.euler import Sequence, from_rpy
from quat_attitude.core.quaternion import Quat
from quat_attitude.core.scalar import ONE, shift
from quat_attitude.core.trig import QUARTER_TURN, sin_cos
from quat_attitude.core.vector import Vec
from quat_attitude.core.word import i64
from quat_attitude.settings import Settings

AUTO: Final = 0
FUSION: Final = 1
GYRO: Final = 2
INPUT: Final = 3
SOURCES: Final = ("auto", "fusion", "gyro", "input")

ACCEL_AUTO: Final = 0
ACCEL_G: Final = 2
_ACCEL_UNITS: Final = ("auto", "m/s^2", "g")

GAIN_BITS: Final = 20
_PER_GAIN: Final = 1048576.0
_GIMBAL_HYSTERESIS_DEG: Final = 2.0


class Config:
    """Never changed once built. An optional amount that is unset is 0 here."""

    def __init__(self, settings: Settings) -> None:
        s = settings
        self.source: i64 = SOURCES.index(s.source)
        self.per_gyro_unit = edge.PER_DEG_S if s.gyro_unit == "deg/s" else PER_RAD_S
        self.accel_unit: i64 = _ACCEL_UNITS.index(s.accel_unit)
        self.gyro_range = to_fixed(s.gyro_range, PER_RAD_S)
        self.mounting = _rotation(s.mounting_rpy)
        self.mounting_from_tf = s.base_frame != "" and s.mounting_rpy is None
        self.has_initial = s.initial_rpy is not None
        self.initial = _rotation(s.initial_rpy)

        self.constant_step_ns = to_fixed(s.constant_dt, PER_SECOND)
        self.max_step_ns = to_fixed(s.max_dt, PER_SECOND)
        restart = s.restart_on_time_jump
        self.restart_on_time_jump = s.use_sim_time if restart is None else restart
        self.input_timeout_ns = _optional(s.input_timeout, PER_SECOND)

        # Noise densities and angles in radians, with 30 fraction bits.
        self.gyro_noise = to_fixed(s.gyro_noise, PER_UNIT)
        self.gyro_bias_drift = to_fixed(s.gyro_bias_drift, PER_UNIT)
        self.accel_noise = to_fixed(s.accel_noise, PER_UNIT)
        self.reference_stddev = to_fixed(s.reference_stddev, PER_UNIT)
        self.heading_slew_rate = to_fixed(s.heading_slew_rate, PER_RAD_S)
        self.use_mag = s.use_mag
        self.mag_bias: Vec = edge.to_vec((s.mag_bias_x, s.mag_bias_y, s.mag_bias_z), edge.PER_TESLA)
        self.mag_bias_stated = any((s.mag_bias_x, s.mag_bias_y, s.mag_bias_z))

        # Inside, z is always up and x is yaw 0. NED is that world turned half round about x.
        self.z_down = s.world_frame == "ned"
        self.north: i64 = QUARTER_TURN if s.world_frame == "enu" else 0
        offset = to_fixed(s.yaw_offset, PER_RADIAN) - to_fixed(s.declination, PER_RADIAN)
        self.yaw_offset = -offset if s.world_frame == "ned" else offset

        self.sequence = Sequence(s.euler_sequence)
        margin = to_fixed(s.gimbal_margin_deg, edge.PER_DEGREE)
        hysteresis = to_fixed(_GIMBAL_HYSTERESIS_DEG, edge.PER_DEGREE)
        self.gimbal_raise_below = _half_sine_squared(margin)
        self.gimbal_clear_above = _half_sine_squared(margin + hysteresis)

        self.has_setpoint = s.setpoint_rpy is not None
        self.setpoint = quaternion.canonical(_rotation(s.setpoint_rpy))
        self.setpoint_timeout_ns = to_fixed(s.setpoint_timeout, PER_SECOND)
        self.setpoint_slew_rate = _optional(s.setpoint_slew_rate, PER_RAD_S)
        self.kp = to_fixed(s.kp, _PER_GAIN)
        self.ki = to_fixed(s.ki, _PER_GAIN)
        self.kd = to_fixed(s.kd, _PER_GAIN)
        self.yaw_weight = to_fixed(s.yaw_weight, PER_UNIT)
        self.max_rate = to_fixed(s.max_rate, PER_RAD_S)
        self.max_yaw_rate = _optional(s.max_yaw_rate, PER_RAD_S)

    def to_world(self, q: Quat) -> Quat:
        """Turn an attitude in the z-up world into one in `world_frame`, or back."""
        return quaternion.multiply((0, ONE, 0, 0), q) if self.z_down else q


def _optional(value: float | None, per_unit: float) -> i64:
    return 0 if value is None else to_fixed(value, per_unit)


def _rotation(rpy: edge.Floats3 | None) -> Quat:
    if rpy is None:
        return quaternion.identity()
    roll, pitch, yaw = rpy
    return from_rpy(
        (to_fixed(roll, PER_RADIAN), to_fixed(pitch, PER_RADIAN), to_fixed(yaw, PER_RADIAN))
    )


def _half_sine_squared(angle: i64) -> i64:
    sine = sin_cos(shift(angle, 1))[0]
    return sine * sine
