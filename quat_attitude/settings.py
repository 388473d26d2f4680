"""Each setting, declared once. ROS parameters, options and docs/parameters.md follow from it."""

from __future__ import annotations

import difflib
import math
import numbers
import reprlib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, fields, replace
from typing import Any

from quat_attitude.core.euler import Sequence

Triple = tuple[float, float, float]
Matrix = tuple[float, ...]  # 3×3, by rows
Change = dict[str, object]  # settings, by name

# Parameters of imu_tools' two filters that mean nothing here. They are accepted and named.
IGNORED = (
    *("gain", "zeta", "stateless", "time_jump_threshold"),
    *("gain_acc", "gain_mag", "bias_alpha", "do_bias_estimation", "do_adaptive_gain"),
)

UNSET = "unset"  # stands for None where ROS has no way to say it

AIDS = ("odometry", "receiver", "reference", "magnetometer")  # in the engine's order

TESLA = {"T": 1.0, "mT": 1e-3, "gauss": 1e-4, "uT": 1e-6, "mG": 1e-7, "nT": 1e-9}


class SettingError(ValueError):
    """A setting's name or value is wrong."""


@dataclass(frozen=True)
class Spec:
    """What a setting takes. Its default's type is its type; None is an optional number."""

    help: str
    unit: str = ""
    low: float = 0.0
    high: float = 0.0
    choices: tuple[str, ...] = ()
    count: int = 1  # of its numbers; 0 for any number of its choices
    live: bool = False  # may change while the node runs

    def describe_range(self) -> str:
        if self.choices:
            return ("one of " if self.count == 1 else "a list of ") + ", ".join(self.choices)
        if self.low == self.high:
            return ""
        amount = {1: "a number", 3: "three numbers", 9: "nine numbers"}[self.count]
        return f"{amount} from {self.low:g} to {self.high:g} {self.unit}".strip()


def _setting(default: Any, text: str, unit: str = "", *bounds: float, **more: Any) -> Any:
    low, high = bounds or (0.0, 0.0)
    return field(default=default, metadata={"spec": Spec(text, unit, low, high, **more)})


def _angles(text: str, live: bool = False) -> Any:
    return _setting(None, text, "rad", -6.3, 6.3, count=3, live=live)


def _mag_bias(axis: str) -> Any:
    text = f"Hard-iron offset, subtracted from the magnetometer's {axis}, in the driver's unit."
    return _setting(0.0, text, "", -1e12, 1e12, live=True)


def _matrix(text: str) -> Any:
    return _setting(None, f"{text} By rows.", "", -64.0, 64.0, count=9)


@dataclass(frozen=True)
class Settings:
    """A checked set of settings. Build one with `updated`."""

    source: str = _setting(
        "auto",
        "Where attitude comes from. auto: fusion if the IMU has rates and gravity, else the "
        "driver's orientation (input), else the rates alone (gyro).",
        choices=("auto", "fusion", "gyro", "input"),
    )
    use_mag: bool = _setting(True, "Take heading from imu/mag when it arrives.", live=True)
    required_inputs: tuple[str, ...] | None = _setting(
        None,
        "Aids without which the node reports ERROR and check fails. If one can give a heading, "
        "yaw counts as unknown until there is one.",
        choices=AIDS,
        count=0,
    )
    state_file: str = _setting(
        "", "A file in which the node keeps what it has learned, across a restart."
    )
    gyro_unit: str = _setting("rad/s", "Unit of the driver's rates.", choices=("rad/s", "deg/s"))
    accel_unit: str = _setting(
        "auto", "Unit of the driver's acceleration.", choices=("auto", "m/s^2", "g")
    )
    mag_unit: str = _setting(
        "auto",
        "Unit of the driver's magnetic field. auto: any; its size is taken from the first reading.",
        choices=("auto", *TESLA),
    )
    mounting_rpy: Triple | None = _angles(
        "The sensor's roll, pitch and yaw in the body, as in URDF."
    )
    base_frame: str = _setting(
        "", "The body's frame. Without mounting_rpy, the mounting is looked up in /tf_static."
    )
    initial_rpy: Triple | None = _angles("Initial body attitude. Unset: tilt from gravity, yaw 0.")

    constant_dt: float = _setting(
        0.0, "If positive, the time step, whatever the stamps say.", "s", 0.0, 1.0
    )
    max_dt: float = _setting(0.5, "A longer step is a gap and is not integrated.", "s", 0.001, 1.0)
    restart_on_time_jump: bool | None = _setting(
        None, "Start afresh when time jumps back. Unset: as use_sim_time."
    )
    use_sim_time: bool = _setting(False, "ROS's own parameter: judge arrival by /clock.")
    input_timeout: float | None = _setting(
        None,
        "Silence after which the command is zero. Unset: 0.1 s or five periods, if longer.",
        "s",
        0.001,
        60.0,
        live=True,
    )

    gyro_noise: float = _setting(
        0.0012,
        "Nominal gyro noise density, with margin. Raise it to trust gravity sooner, lower it to "
        "trust the gyro longer.",
        "rad/s/√Hz",
        0.00001,
        0.05,
    )
    gyro_bias_stddev: float | None = _setting(
        None,
        "Prior σ of the gyro's bias: about 0.002 if the driver calibrates it, 0.03 if not. Unset: "
        "the noise model chooses it.",
        "rad/s",
        0.00001,
        0.2,
    )
    gyro_bias_drift: float = _setting(
        0.0001,
        "Nominal random walk of the gyro's bias. The noise model scales it.",
        "rad/s/√s",
        0.000001,
        0.005,
    )
    gyro_range: float = _setting(
        34.0,
        "Rates from here up count as clipped. Set it just under the gyro's full scale.",
        "rad/s",
        0.5,
        127.0,
    )
    accel_noise: float = _setting(
        0.01,
        "Nominal accelerometer noise density. Raise it for a smoother, slower tilt correction.",
        "m/s²/√Hz",
        0.0001,
        1.0,
    )
    reference_stddev: float = _setting(
        0.035,
        "σ of yaw for a reference that states none. Lower it to follow more closely.",
        "rad",
        0.0001,
        1.0,
    )
    reference_frame: str = _setting(
        "map",
        "map: the reference's yaw 0 is its own, and may move. north: it is east, as from two "
        "antennas, and is weighed against the other sources of north.",
        choices=("map", "north"),
    )
    heading_slew_rate: float = _setting(
        0.5,
        "Top speed of a heading correction. Lower it if corrections disturb a controller.",
        "rad/s",
        0.001,
        10.0,
        live=True,
    )

    gyro_bias: Triple | None = _setting(
        None, "Subtracted from the rates, in the driver's axes.", "rad/s", -2.0, 2.0, count=3
    )
    gyro_matrix: Matrix | None = _matrix(
        "Turns the rates, less gyro_bias, into true rates in the accelerometer's axes."
    )
    gyro_scale_stddev: float = _setting(
        0.005, "Prior σ of the gyro's scale factor error, as a fraction.", "", 0.00001, 0.05
    )
    accel_bias: Triple | None = _setting(
        None, "Subtracted from the acceleration.", "m/s²", -20.0, 20.0, count=3
    )
    accel_scale: Triple | None = _setting(
        None, "Multiplies the acceleration, less accel_bias.", "", 0.25, 4.0, count=3
    )
    accel_bias_stddev: float = _setting(
        0.075, "Prior σ of the accelerometer's remaining bias.", "m/s²", 0.0001, 0.5
    )
    mag_bias_x: float = _mag_bias("x")
    mag_bias_y: float = _mag_bias("y")
    mag_bias_z: float = _mag_bias("z")
    mag_matrix: Matrix | None = _matrix(
        "Undoes soft iron, and turns the field, less mag_bias_*, into the accelerometer's axes."
    )
    mag_bias_stddev: Triple | None = _setting(
        None,
        "Prior σ of the remaining hard iron, in the accelerometer's axes and the driver's unit. "
        "Unset: 5% of the field, and a third along the vertical, if mag_bias_* is set; else the "
        "noise model chooses it.",
        "",
        0.0,
        1e12,
        count=3,
    )
    mag_delay: float = _setting(
        0.0, "By how much the magnetometer's readings lag their stamps.", "s", -0.25, 0.25
    )

    world_frame: str = _setting("enu", "The world's axes.", choices=("enu", "ned", "nwu"))
    yaw_offset: float = _setting(0.0, "Added to yaw, except in a map's frame.", "rad", -6.3, 6.3)
    declination: float = _setting(
        0.0,
        "Magnetic declination. Subtracted from yaw, unless a reference or GNSS sets it.",
        "rad",
        -6.3,
        6.3,
    )
    fixed_frame: str = _setting("odom", "Name of the world frame.")
    publish_tf: bool = _setting(False, "Publish fixed_frame → the body's frame on /tf.")
    reverse_tf: bool = _setting(False, "With publish_tf, publish the inverse transform.")
    remove_gravity_vector: bool = _setting(False, "Take gravity out of imu/data's acceleration.")
    orientation_stddev: float = _setting(
        0.0, "If positive, published in place of the filter's own σ.", "rad", 0.0, 3.2, live=True
    )
    publish_debug_topics: bool = _setting(False, "Publish roll, pitch and yaw on imu/rpy/filtered.")
    lossless: bool = _setting(
        False, "Subscribe reliably, with history. For bag playback; replay.launch.py sets it."
    )
    euler_sequence: str = _setting(
        "ZYX",
        "For attitude/euler and the gimbal warning. Upper case intrinsic, lower case extrinsic.",
        live=True,
    )
    gimbal_margin_deg: float = _setting(
        10.0, "Warn this close to the Euler singularity.", "°", 0.0, 45.0, live=True
    )

    setpoint_rpy: Triple | None = _angles("A set-point that never times out.", live=True)
    setpoint_timeout: float = _setting(
        0.5,
        "Age at which a topic's set-point stops commanding. 0 holds its attitude.",
        "s",
        0.0,
        3600.0,
        live=True,
    )
    setpoint_slew_rate: float | None = _setting(
        None,
        "Approach a new set-point at this rate. Unset: at once.",
        "rad/s",
        0.001,
        30.0,
        live=True,
    )
    kp: float = _setting(
        4.0, "Rate commanded for each radian of error.", "1/s", 0.0, 50.0, live=True
    )
    ki: float = _setting(
        0.0, "Integral gain, against steady offsets.", "1/s²", 0.0, 50.0, live=True
    )
    kd: float = _setting(0.0, "Derivative gain, against overshoot.", "", 0.0, 2.0, live=True)
    yaw_weight: float = _setting(
        0.4,
        "Priority of yaw against tilt: 1 is equal, 0 leaves yaw alone.",
        "",
        0.0,
        1.0,
        live=True,
    )
    max_rate: float = _setting(1.0, "Limit on the command's length.", "rad/s", 0.0, 30.0, live=True)
    max_yaw_rate: float | None = _setting(
        None, "A further limit on the command about z.", "rad/s", 0.001, 30.0, live=True
    )
    max_yaw_stddev: float = _setting(
        0.5236,
        "No turn about the vertical is commanded while yaw's σ is larger. 2 rad means no limit.",
        "rad",
        0.001,
        3.2,
        live=True,
    )

    def updated(self, values: Mapping[str, object]) -> Settings:
        """Give a copy with these values, or raise a SettingError that says what is wrong."""
        checked: dict[str, Any] = {
            name: _check(name, value) for name, value in values.items() if name not in IGNORED
        }
        return replace(self, **checked)

    def mounting_from_tf(self) -> bool:
        return self.base_frame != "" and self.mounting_rpy is None


SPECS: dict[str, Spec] = {each.name: each.metadata["spec"] for each in fields(Settings)}
# What the filter learns of a sensor is on top of these.
IMU_CALIBRATION = ("gyro_bias", "gyro_matrix", "accel_bias", "accel_scale")
MAG_CALIBRATION = ("mag_unit", "mag_matrix", "mag_bias_stddev")
CALIBRATION = (
    *IMU_CALIBRATION,
    *MAG_CALIBRATION,
    *("gyro_unit", "accel_unit", "mag_bias_x", "mag_bias_y", "mag_bias_z", "mag_delay"),
)

_TYPES = {each.name: str(each.type) for each in fields(Settings)}


def known(stored: Change) -> Change:
    """Leave out the settings that another release stored and this one does not have."""
    return {name: value for name, value in stored.items() if name in SPECS}


def recorded(stored: Change) -> Settings:
    return Settings().updated(known(stored))


def differences(old: Settings, new: Settings) -> Change:
    return {name: value for name, value in vars(new).items() if value != getattr(old, name)}


def describe_unknown(name: str) -> str:
    close = difflib.get_close_matches(name, SPECS, n=1)
    return f"There is no setting {name!r}." + (f" Did you mean {close[0]!r}?" if close else "")


def is_text(name: str) -> bool:
    return _TYPES[name] == "str"


def _is_unset(value: object) -> bool:
    return value is None or (isinstance(value, str | list) and value in (UNSET, []))


def _check(name: str, value: object) -> object:
    if name not in SPECS:
        raise SettingError(describe_unknown(name))
    spec, kind = SPECS[name], _TYPES[name]
    if kind.endswith("None") and _is_unset(value):
        return None
    if kind.startswith("bool"):
        wanted = "true or false"
        if isinstance(value, bool):
            return value
    elif kind == "str":
        wanted = spec.describe_range() or "text"
        if isinstance(value, str) and (value in spec.choices or not spec.choices):
            return _check_sequence(value) if name == "euler_sequence" else value
    elif spec.count == 0:
        wanted, names = spec.describe_range(), [value] if isinstance(value, str) else value
        if isinstance(names, list | tuple) and all(each in spec.choices for each in names):
            return tuple(dict.fromkeys(names)) or None
    else:
        wanted = spec.describe_range()
        items = list(value) if spec.count > 1 and isinstance(value, Iterable) else [value]
        amounts = tuple(_amount(item) for item in items)
        if len(items) == spec.count and all(spec.low <= amount <= spec.high for amount in amounts):
            if spec.count == 9 and _is_singular(amounts):
                raise SettingError(f"{name} must be an invertible matrix, not {value!r}.")
            return amounts if spec.count > 1 else amounts[0]
    raise SettingError(f"{name} must be {wanted}, not {reprlib.repr(value)}.")


def _amount(value: object) -> float:
    if isinstance(value, bool) or not isinstance(value, numbers.Real):
        return math.nan
    try:
        return float(value)
    except OverflowError:
        return math.inf


def _is_singular(m: Matrix) -> bool:
    a, b, c, d, e, f, g, h, i = m
    return a * (e * i - f * h) + b * (f * g - d * i) + c * (d * h - e * g) == 0


def _check_sequence(name: str) -> str:
    try:
        Sequence(name)
    except ValueError as error:
        raise SettingError(f"euler_sequence: {error}.") from None
    return name
