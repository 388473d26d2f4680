"""The titles and units that a CSV column may have. `make docs` prints them in the manual."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import dataclass, field

from quat_attitude.wire import inputs

GYRO, ACCEL, ORIENTATION = inputs.IMU.roles[:3], inputs.IMU.roles[3:6], inputs.IMU.roles[6:]
MAG, SPEED, VELOCITY = inputs.MAG.roles, inputs.ODOMETRY.roles, inputs.VELOCITY.roles
FIX = inputs.FIX.roles


@dataclass(frozen=True)
class Quantity:
    name: str
    roles: tuple[str, ...]
    titles: str  # `{}` is an axis, `*/` a topic if there is one, and `(ms)` an implied unit
    units: Mapping[str, str] = field(default_factory=dict)  # spellings; under "" of no known size


_TIMES = {"s": "s sec secs seconds", "ms": "ms msec milliseconds", "us": "us µs usec microseconds"}
_TIMES |= {"ns": "ns nsec nanoseconds", "": "UTC unix epoch hh:mm:ss"}
_RATES = {"rad/s": "rad/s rad/sec rad·s^-1 radians/s radps rad_per_s"}
_RATES |= {"deg/s": "deg/s deg/sec °/s °/sec degrees/s dps deg_per_s"}
_FORCES = {"m/s^2": "m/s^2 m/s² m/s/s mps2 m_per_s2", "g": "g"}
_FIELDS = {"T": "T tesla", "mT": "mT", "uT": "uT µT microtesla", "nT": "nT", "gauss": "G gauss"}
_FIELDS |= {"mG": "mG mgauss", "": "a.u. raw LSB counts"}
_SPEEDS = {"m/s": "m/s m·s^-1 mps", "km/h": "km/h kph", "mph": "mph", "knots": "knots kn kt kts"}
_DEGREES = {"deg": "deg ° degrees"}
_HEIGHTS = {"m": "m metres meters", "ft": "ft feet"}
_SPLIT_STAMP = "{0}sec {0}secs {0}seconds */stamp.{0}sec */stamp.{0}secs */header.stamp.{0}sec"
_SPLIT_STAMP += " */header.stamp.{0}secs"

TABLE = (
    Quantity("Time", ("time",), "time t timestamp stamp datetime", _TIMES),
    Quantity("Time", ("time",), "millis(ms) micros(us) %time(ns)", _TIMES),
    Quantity("A message's stamp", ("stamp",), "*/header.stamp field.header.stamp(ns)", _TIMES),
    Quantity("A stamp's seconds", ("seconds",), _SPLIT_STAMP.format(""), {"s": "s"}),
    Quantity("Its nanoseconds", ("nanoseconds",), _SPLIT_STAMP.format("nano"), {"ns": "ns"}),
    Quantity("Its nanoseconds", ("nanoseconds",), _SPLIT_STAMP.format("n"), {"ns": "ns"}),
    Quantity(
        "Sample counter",
        ("counter",),
        "counter count index seq sequence sample sample_counter packet_counter packet_number",
    ),
    Quantity(
        "Gyro",
        GYRO,
        "g{} gyr_{} gyro_{} gyroscope_{} {}gyro w{} omega_{} rate_{} ang_vel_{} angular_rate_{} "
        "w_RS_S_{} */angular_velocity.{}",
        _RATES,
    ),
    Quantity(
        "Accelerometer",
        ACCEL,
        "a{} acc_{} accl_{} accel_{} accelerometer_{} {}acc {}accel a_RS_S_{} */acceleration.{} "
        "*/linear_acceleration.{}",
        _FORCES,
    ),
    Quantity(
        "Magnetometer", MAG, "m{} mag_{} magn_{} magnetometer_{} {}mag */magnetic_field.{}", _FIELDS
    ),
    Quantity("Orientation", ORIENTATION, "q{} quat_{} quaternion_{} */orientation.{}"),
    Quantity("Odometry along x", SPEED, "speed", _SPEEDS),
    Quantity("GNSS velocity: east, north, up", VELOCITY, "v{}", _SPEEDS),
    Quantity("GNSS fix: latitude", FIX[:1], "*/latitude lat gps_latitude gps_lat", _DEGREES),
    Quantity("Its longitude", FIX[1:2], "*/longitude lon lng long gps_longitude gps_lon", _DEGREES),
    Quantity("Its altitude", FIX[2:], "*/altitude alt gps_altitude gps_alt", _HEIGHTS),
    Quantity("No gyro, if -1", ("g-",), "*/angular_velocity_covariance[0]"),
    Quantity("No accelerometer, if -1", ("a-",), "*/linear_acceleration_covariance[0]"),
    Quantity("No orientation, if -1", ("q-",), "*/orientation_covariance[0]"),
)

# A µ, ° or ² that was not saved as UTF-8 arrives as U+FFFD.
_SIGNS = str.maketrans("µμ°²\ufffd", "?????")
_BRACKET = re.compile(r"[(\[](?![\d;]+[)\]])")  # `[0]` is an index, and no unit


def plain(text: str) -> str:
    """Give a name or a unit without its case, spaces and punctuation. `[0;0]` is `[0]`."""
    return re.sub(r"^% |;0\]|[^\w%?]|_", "", text.lower().translate(_SIGNS))


def split_unit(title: str) -> tuple[str, str]:
    """Give a title's name, and its unit if that is in brackets."""
    bracket = _BRACKET.search(title)
    return (title[: bracket.start()], title[bracket.start() :]) if bracket else (title, "")


def bare(title: str) -> str:
    return plain(split_unit(title)[0])


# By whether a topic comes first, and the plain name: the role and any implied unit.
_NAMES = {
    (nested, plain(name.format(role[1:]))): (role, unit)
    for row in TABLE
    for name, unit in map(split_unit, row.titles.split())
    for nested in {False, name.startswith("*/")}
    for role in row.roles
}
UNITS = {
    role: {plain(each): unit for unit, spellings in row.units.items() for each in spellings.split()}
    for row in TABLE
    for role in row.roles
}


def look_up(title: str) -> tuple[str, str, str] | None:
    """Give the role, the topic and the unit as written, if the title is in the table."""
    stem, bracketed = split_unit(title.strip())
    for name, unit in [(stem, bracketed)] if bracketed else [(stem, ""), *_cuts(stem, r"[\s_/]")]:
        for topic, rest in ("", name), *_cuts(name, "[./]"):
            role, implied = _NAMES.get((bool(topic), plain(rest)), ("", ""))
            # An IMU's column in another unit is found, so that the unit can be refused.
            if role and (is_unit(role, unit) or (bracketed and role in GYRO + ACCEL)):
                return role, topic, unit or implied
    return None


def is_unit(role: str, written: str) -> bool:
    """Tell whether this is a unit that the role may have, or none at all."""
    return plain(written) in ("", *UNITS.get(role, ()))


def written_unit(role: str, title: str) -> str:
    """Give the unit in any title that the user has named for a role."""
    endings = (unit for _, unit in _cuts(title, r"[\s_/]") if is_unit(role, unit))
    return split_unit(title)[1] or next(endings, "")


def _cuts(text: str, separators: str) -> list[tuple[str, str]]:
    """Split at each of the last separators. No name or unit in the table needs more of them."""
    starts = [match.start() for match in re.finditer(separators, text)]
    return [(text[:start], text[start:]) for start in starts[-3:]]
