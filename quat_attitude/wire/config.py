"""Converts the user's settings to the engine's integers."""

from __future__ import annotations

from quat_attitude.core import q24, quaternion
from quat_attitude.core.euler import Sequence, from_rpy
from quat_attitude.core.quaternion import Quat
from quat_attitude.core.scalar import shift
from quat_attitude.core.trig import QUARTER_TURN, sin_cos
from quat_attitude.core.vector import Mat
from quat_attitude.engine import config
from quat_attitude.engine.calibration import MATRIX_BITS, Calibration
from quat_attitude.engine.config import Config
from quat_attitude.engine.pipeline import Pipeline
from quat_attitude.settings import AIDS, TESLA, Change, Settings
from quat_attitude.wire import edge, weights
from quat_attitude.wire.edge import PER_RAD_S, PER_RADIAN, PER_SECOND, PER_UNIT, to_fixed

SOURCES = {"auto": config.AUTO, "fusion": config.FUSION, "gyro": config.GYRO, "input": config.INPUT}
_ACCEL_UNITS = {"auto": config.ACCEL_AUTO, "m/s^2": config.ACCEL_SI, "g": config.ACCEL_G}
_PER_Q24 = float(q24.UNIT)
_PER_GAIN = float(1 << config.GAIN_BITS)
_PER_ENTRY = float(1 << MATRIX_BITS)
_GIMBAL_HYSTERESIS_DEG = 2.0
_EARTH_TESLA = 45e-6
_ZERO = (0.0, 0.0, 0.0)
_IDENTITY = (1.0, 0.0, 0.0, 0.0, 1.0, 0.0, 0.0, 0.0, 1.0)


def start(settings: Settings) -> Pipeline:
    return Pipeline(to_config(settings))


def apply_change(pipeline: Pipeline, settings: Settings, change: Change) -> Settings:
    """Change live settings, and give the new set."""
    changed = settings.updated(change)
    pipeline.configure(to_config(changed), "setpoint_rpy" in change)
    return changed


def to_config(s: Settings) -> Config:
    upwards = -1 if s.world_frame == "ned" else 1
    declination = upwards * to_fixed(s.declination, PER_RADIAN)
    margin = to_fixed(s.gimbal_margin_deg, edge.PER_DEGREE)
    hysteresis = to_fixed(_GIMBAL_HYSTERESIS_DEG, edge.PER_DEGREE)
    restart = s.restart_on_time_jump
    return Config(
        source=SOURCES[s.source],
        gyro_in_degrees=s.gyro_unit == "deg/s",
        accel_unit=_ACCEL_UNITS[s.accel_unit],
        gyro_range=to_fixed(s.gyro_range, PER_RAD_S),
        mounting=to_rotation(s.mounting_rpy),
        mounting_from_tf=s.mounting_from_tf(),
        has_initial=s.initial_rpy is not None,
        initial=to_rotation(s.initial_rpy),
        constant_step_ns=to_fixed(s.constant_dt, PER_SECOND),
        max_step_ns=to_fixed(s.max_dt, PER_SECOND),
        restart_on_time_jump=s.use_sim_time if restart is None else restart,
        input_timeout_ns=to_fixed(s.input_timeout or 0.0, PER_SECOND),
        network=weights.shipped(),
        gyro_noise=to_fixed(s.gyro_noise, _PER_Q24),
        gyro_bias_stddev=to_fixed(s.gyro_bias_stddev or 0.0, _PER_Q24),
        gyro_bias_drift=to_fixed(s.gyro_bias_drift, _PER_Q24),
        gyro_scale_stddev=to_fixed(s.gyro_scale_stddev, _PER_Q24),
        accel_bias_stddev=to_fixed(s.accel_bias_stddev, _PER_Q24),
        accel_noise=to_fixed(s.accel_noise, _PER_Q24),
        reference_stddev=to_fixed(s.reference_stddev, _PER_Q24),
        heading_slew_rate=to_fixed(s.heading_slew_rate, PER_RAD_S),
        use_mag=s.use_mag,
        reference_from_north=s.reference_frame == "north",
        required=sum(1 << AIDS.index(name) for name in s.required_inputs or ()),
        calibration=_calibration(s),
        z_down=s.world_frame == "ned",
        north=QUARTER_TURN if s.world_frame == "enu" else 0,
        yaw_offset=upwards * to_fixed(s.yaw_offset, PER_RADIAN) - declination,
        declination=declination,
        sequence=Sequence(s.euler_sequence),
        gimbal_raise_below=_half_sine_squared(margin),
        gimbal_clear_above=_half_sine_squared(margin + hysteresis),
        has_setpoint=s.setpoint_rpy is not None,
        setpoint=quaternion.canonical(to_rotation(s.setpoint_rpy)),
        setpoint_timeout_ns=to_fixed(s.setpoint_timeout, PER_SECOND),
        setpoint_slew_rate=to_fixed(s.setpoint_slew_rate or 0.0, PER_RAD_S),
        kp=to_fixed(s.kp, _PER_GAIN),
        ki=to_fixed(s.ki, _PER_GAIN),
        kd=to_fixed(s.kd, _PER_GAIN),
        yaw_weight=to_fixed(s.yaw_weight, PER_UNIT),
        max_rate=to_fixed(s.max_rate, PER_RAD_S),
        max_yaw_rate=to_fixed(s.max_yaw_rate or 0.0, PER_RAD_S),
        max_yaw_stddev=to_fixed(s.max_yaw_stddev, PER_UNIT),
    )


def _calibration(s: Settings) -> Calibration:
    x, y, z = s.accel_scale or (1.0, 1.0, 1.0)
    earth = _EARTH_TESLA / TESLA[s.mag_unit] if s.mag_unit in TESLA else 0.0
    return Calibration(
        corrects_imu=any((s.gyro_bias, s.gyro_matrix, s.accel_bias, s.accel_scale)),
        gyro_bias=edge.to_wide_vec(s.gyro_bias or _ZERO, PER_RAD_S),
        gyro_matrix=_matrix(s.gyro_matrix or _IDENTITY),
        accel_bias=edge.to_vec(s.accel_bias or _ZERO, edge.PER_M_S2),
        accel_matrix=_matrix((x, 0.0, 0.0, 0.0, y, 0.0, 0.0, 0.0, z)),
        mag_bias=edge.to_scaled((s.mag_bias_x, s.mag_bias_y, s.mag_bias_z)),
        mag_bias_stddev=edge.to_scaled(s.mag_bias_stddev or _ZERO),
        mag_matrix=_matrix(s.mag_matrix or _IDENTITY),
        mag_shaped=s.mag_matrix not in (None, _IDENTITY),
        mag_turned=mag_matrix_rotates(s),
        mag_delay=to_fixed(s.mag_delay, PER_UNIT),
        earth_field=edge.to_scaled((earth, 0.0, 0.0)),
    )


def mag_matrix_rotates(s: Settings) -> bool:
    """Tell whether `mag_matrix` has a turn in it. Soft iron alone is symmetric and positive."""
    a, b, c, d, e, f, g, h, i = s.mag_matrix or _IDENTITY
    symmetric = max(abs(b - d), abs(c - g), abs(f - h)) < 0.01 * (a + e + i)
    return not (symmetric and min(a, a * e - b * d, a * i - c * g, e * i - f * h) > 0)


def _matrix(m: tuple[float, ...]) -> Mat:
    a, b, c = (edge.to_wide_vec((m[i], m[i + 1], m[i + 2]), _PER_ENTRY) for i in (0, 3, 6))
    return a, b, c


def to_rotation(rpy: edge.Floats3 | None) -> Quat:
    return quaternion.identity() if rpy is None else from_rpy(edge.to_wide_vec(rpy, PER_RADIAN))


def _half_sine_squared(angle: int) -> int:
    sine = int(sin_cos(shift(angle, 1))[0])
    return sine * sine
