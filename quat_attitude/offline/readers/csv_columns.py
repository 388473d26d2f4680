"""Which column of a CSV file is which, and in what unit, from its header."""

from __future__ import annotations

import math
import re
from collections.abc import Mapping
from dataclasses import dataclass

from quat_attitude.offline.errors import InputError
from quat_attitude.settings import TESLA
from quat_attitude.wire import inputs, topics
from quat_attitude.wire.cdr import IMU_TYPE

GYRO, ACCEL, ORIENTATION = inputs.IMU.roles[:3], inputs.IMU.roles[3:6], inputs.IMU.roles[6:]
MAG, SPEED, VELOCITY = inputs.MAG.roles, inputs.ODOMETRY.roles, inputs.VELOCITY.roles
ROLES = ("time", *(role for row in inputs.TABLE for role in row.roles))

NANOSECONDS = {"s": 10**9, "ms": 10**6, "us": 10**3, "ns": 1}
METRES_A_SECOND = {"m/s": 1.0, "km/h": 1 / 3.6, "mph": 0.44704, "knots": 1852 / 3600}

_QUANTITIES = {
    "g": r"angular.?(?:velocity|rate|vel)|ang.?vel|gyroscope|gyro?|omega|w.rs.s|rate|[gw]",
    "a": r"linear.?(?:acceleration|acc)|accelerometer|acceleration|accel|accl?|a.rs.s|a",
    "m": r"magnetic.?field|magnetometer|magnetic|magn?|m",
    "q": r"orientation|quaternion|quat|q",
}
_TIME = r"(?P<stamp>header.stamp)|time.?stamp|stamp|time|t|seconds|millis|micros"
_BEFORE, _AFTER = r"(?P<prefix>.*?[^a-z0-9])??", r"(?P<unit>[^a-z0-9].*)?"

# Units as patterns, without spaces and punctuation. "?" is a µ, ° or ² that was not UTF-8.
_UNITS = {
    "t": {
        "s": "s|secs?|seconds?",
        "ms": "ms|msec|milli.*",
        "us": "[u?]s|usec|micro.*",
        "ns": "ns|nsec|nano.*",
    },
    "g": {
        "rad/s": "rad(ians)?(per)?(s|sec|second)?1?|rps",
        "deg/s": "(deg(rees)?|[?°])(per)?(s|sec|second)?1?|dps",
    },
    "a": {"m/s^2": "m(per|p)?s(2|s|[?])", "g": "g"},
    "v": {
        "m/s": "m(per|p)?s1?",
        "km/h": "km(per|p)?h1?|kph",
        "mph": "mph",
        "knots": "knots?|kts?|kn",
    },
    "m": {
        "T": "t|tesla",
        "mT": "mt",
        "gauss": "g|gauss",
        "uT": "[u?]t|microtesla",
        "mG": "mg|mgauss",
        "nT": "nt",
    },
}


@dataclass(frozen=True)
class Column:
    index: int
    title: str
    prefix: str = ""  # a topic's name, in an export of several
    unit: str = ""  # as written


def find_columns(
    header: list[str], topic: str | None, given: Mapping[str, str]
) -> dict[str, Column]:
    """Give the column for each role that this row names. `given` is the user's own choice.

    Besides ROLES there are "nanoseconds" (to add to "time"), "arrival", and "g-", "a-" and "q-"
    for the covariance entries in which -1 marks a quantity as absent.
    """
    found: dict[str, list[Column]] = {}
    for index, title in enumerate(header):
        if classified := _classify(title):
            role, prefix, unit = classified
            found.setdefault(role, []).append(Column(index, title.strip(), prefix, unit))
    sensors = {each.prefix: IMU_TYPE for each in found.get("gx") or found.get("ax", [])}
    prefix = next(iter(sensors), "")
    if len(sensors) > 1 and "gx" not in given:
        prefix = topics.choose_inputs(sensors, {topics.RAW: topic}, "--topic")[topics.RAW]

    columns = {}
    for role, candidates in found.items():
        own = [each for each in candidates if each.prefix == prefix]
        if role in (*MAG, *ACCEL, *SPEED, *VELOCITY, "time"):
            own = own or candidates
        if len(own) > 1 and role not in given and ("gx" in found or "gx" in given):
            titles = " and ".join(repr(each.title) for each in own[:2])
            raise InputError(f"both {titles} could be {role}; choose with --column {role}=TITLE")
        if own:
            columns[role] = own[0]
    if "stamp" in columns:
        if "time" in columns:
            columns["arrival"] = columns["time"]
        columns["time"] = columns.pop("stamp")
    for role, title in given.items():
        columns.pop(role, None)
        titles_here = [cell.strip() for cell in header]
        index = titles_here.index(title) if title in titles_here else -1
        if index < 0 and title.isdecimal():
            index = int(title) - 1
        if 0 <= index < len(header):
            bracketed = re.search(r"[(\[].*", header[index])
            columns[role] = Column(index, title, unit=bracketed[0] if bracketed else "")
    return columns


def unit_of(columns: Mapping[str, Column], roles: tuple[str, ...]) -> str | None:
    """Give the unit that the columns of one quantity state, if they state one."""
    units = {
        _unit("v" if role in SPEED else role[0], columns[role]) for role in roles if role in columns
    } - {None}
    if len(units) > 1:
        raise InputError(f"the columns for {', '.join(roles)} are in different units")
    return units.pop() if units else None


def guess_field_unit(strength: float) -> str:
    """Give the unit in which a reading comes closest to the Earth's field."""
    return min(TESLA, key=lambda unit: abs(math.log(strength * TESLA[unit] / 50e-6)))


def _classify(title: str) -> tuple[str, str, str] | None:
    name = title.strip().lstrip("#% ").lower()
    if match := re.fullmatch(rf"(?P<role>{'|'.join(SPEED + VELOCITY)})\s*(?P<unit>[(\[].*)?", name):
        # A speed in another unit is a motor's, or the like.
        unit = match["unit"] or ""
        return (match["role"], "", unit) if not unit or _known_unit("v", unit) else None
    for letter, words in _QUANTITIES.items():
        match = re.fullmatch(rf"{_BEFORE}(?:{words}).covariance\W*0(;0)?\W*", name)
        if match:
            return f"{letter}-", _prefix(match), ""
        axes = "[wxyz]" if letter == "q" else "[xyz]"
        for form in (
            rf"(?:{words})[^a-z0-9]*(?P<axis>{axes})",
            rf"(?P<axis>{axes})[_ ]?(?:{words})",
        ):
            match = re.fullmatch(_BEFORE + form + _AFTER, name)
            if match and not re.search(r"bias|cov|std|^b_", name):
                return letter + match["axis"], _prefix(match), match["unit"] or ""
    if match := re.fullmatch(rf"{_BEFORE}(?:header.)?stamp.(?P<part>nano|n)?secs?", name):
        return (
            "nanoseconds" if match["part"] else "stamp",
            _prefix(match),
            "" if match["part"] else "s",
        )
    if match := re.fullmatch(rf"{_BEFORE}(?:{_TIME}){_AFTER}", name):
        # `rostopic echo -p` writes nanoseconds and does not say so.
        rostopic = title.strip() == "%time" or name == "field.header.stamp"
        unit = (
            "ns" if rostopic else name if name in ("seconds", "millis", "micros") else match["unit"]
        )
        return "stamp" if match["stamp"] else "time", _prefix(match), unit or ""
    return None


def _prefix(match: re.Match[str]) -> str:
    return (match["prefix"] or "").rstrip("/._ ")


def _known_unit(letter: str, written: str) -> str | None:
    text = _plain(written)
    return next((unit for unit, form in _UNITS[letter].items() if re.fullmatch(form, text)), None)


def _plain(unit: str) -> str:
    return re.sub(r"[^a-z0-9?°]", "", unit.lower().translate(str.maketrans("µμ²\ufffd", "uu2?")))


def _unit(letter: str, column: Column) -> str | None:
    unit = _known_unit(letter, column.unit)
    if not unit and _plain(column.unit) and letter in "gav" and re.search(r"[(\[]", column.unit):
        known = " or ".join(_UNITS[letter])
        raise InputError(f"the unit of column {column.title!r} is not {known}; convert it")
    return unit
