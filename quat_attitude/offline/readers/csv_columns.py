"""Which column of a CSV file is which, and in what unit, from its header."""

from __future__ import annotations

import math
import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from decimal import Decimal

from quat_attitude.offline.errors import InputError
from quat_attitude.offline.readers.csv_exports import Export, bare
from quat_attitude.settings import TESLA
from quat_attitude.wire import inputs, topics
from quat_attitude.wire.cdr import IMU_TYPE

GYRO, ACCEL, ORIENTATION = inputs.IMU.roles[:3], inputs.IMU.roles[3:6], inputs.IMU.roles[6:]
MAG, SPEED, VELOCITY = inputs.MAG.roles, inputs.ODOMETRY.roles, inputs.VELOCITY.roles
ROLES = ("time", "nanoseconds", "counter", *(role for row in inputs.TABLE for role in row.roles))

NANOSECONDS = {"s": 10**9, "ms": 10**6, "us": 10**3, "ns": 1}
METRES_A_SECOND = {"m/s": 1.0, "km/h": 1 / 3.6, "mph": 0.44704, "knots": 1852 / 3600}

_QUANTITIES = {
    "g": r"angular.?(?:velocity|rate|vel)|ang.?vel|gyroscope|gyro?|omega|w.rs.s|rate|[gw]",
    "a": r"linear.?(?:acceleration|acc)|accelerometer|acceleration|accel|accl?|a.rs.s|a",
    "m": r"magnetic.?field|magnetometer|magnetic|magn?|m",
    "q": r"orientation|quaternion|quat|q",
}
_TIME = r"(?P<stamp>header.stamp)|time.?stamp|stamp|date.?time|time|t|seconds|millis|micros"
_COUNTER = r"(packet|sample|frame)?.?(count(er)?|index|number)|sample|seq(uence)?"
_LONGEST_TITLE = 300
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
    named: bool = False  # by the user
    factor: Decimal | None = None  # that turns its numbers into that unit


def find_columns(
    header: list[str],
    topic: str | None,
    given: Mapping[str, str],
    export: Export | None,
    above: str,
) -> dict[str, Column]:
    """Give the column for each role that this row names. `given` is the user's own choice.

    Besides ROLES there are "arrival", "instance" (which of several IMUs), "stray" (a part of a
    magnetometer), and "g-", "a-" and "q-" for the covariance entries in which -1 marks a quantity
    as absent.
    """
    known = _exported(header, export, above) if export else {}
    columns = ({} if export and export.units else _guess(header, topic, {*given, *known})) | known
    for role, title in given.items():
        index, found = _index(header, title), columns.pop(role, None)
        if not 0 <= index < len(header):
            continue
        if found and found.index == index:
            columns[role] = replace(found, named=True)
            continue
        if role in ("time", "counter") and "nanoseconds" not in given:
            columns.pop("nanoseconds", None)
        title = title if is_data(header) else header[index].strip()
        columns[role] = Column(index, title, unit=_written_unit(role, header[index]), named=True)
    if "counter" in given and "time" not in given:
        columns.pop("time", None)
    if (
        "time" in columns
        and "counter" in columns
        and columns["time"].index != columns["counter"].index
    ):
        del columns["counter"]
    for group in (ORIENTATION, MAG):  # a part of one is of no use, and need not stop the rest
        if "gx" in columns and set(group) - columns.keys() and given.keys().isdisjoint(group):
            parts = [columns.pop(role) for role in group if role in columns]
            columns |= {"stray": parts[0]} if parts and group == MAG else {}
    return columns


def _exported(header: list[str], export: Export, above: str) -> dict[str, Column]:
    titles, columns = [bare(cell) for cell in header], {}
    for role, title in {**export.columns, **export.optional}.items():
        if export.row or bare(title) in titles:
            index = int(title) - 1 if export.row else titles.index(bare(title))
            unit, factor = export.units.get(role) or export.units.get(role[0], ("", 1))
            if written := "".join(header[index].partition("(")[1:]):
                unit, factor = written, 1
            scale = factor(above) if callable(factor) else Decimal(str(factor))
            unit = unit or export.time_unit * (role == "time")
            columns[role] = Column(index, title, unit=unit, factor=None if scale == 1 else scale)
    columns.pop("clock", None)
    return columns


def is_data(cells: list[str]) -> bool:
    """Tell a row of numbers from a header, even from one whose titles are 0, 1, 2."""
    texts = [cell.strip() for cell in cells]
    numeric = all(
        re.fullmatch(r"([-+]?[.,]?\d[-+.,:\deEtTZ ]*|nan|-?inf)?", text) for text in texts
    )
    titles = all(text.isdecimal() and len(text) < 3 for text in texts)
    return numeric and not (titles and len(set(texts)) == len(texts))


def in_unknown_units(columns: Mapping[str, Column]) -> list[str]:
    return [each.title for role, each in columns.items() if _has_unknown_unit(role, each)]


def unit_of(columns: Mapping[str, Column], roles: tuple[str, ...]) -> str | None:
    """Give the unit that the columns of one quantity state, if they state one."""
    units = {_unit(role, columns[role]) for role in roles if role in columns} - {None}
    if len(units) > 1:
        raise InputError(f"the columns for {', '.join(roles)} are in different units")
    return units.pop() if units else None


def guess_field_unit(strength: float) -> str:
    """Give the unit in which a reading comes closest to the Earth's field."""
    return min(TESLA, key=lambda unit: abs(math.log(strength * TESLA[unit] / 50e-6)))


def _guess(header: list[str], topic: str | None, settled: set[str]) -> dict[str, Column]:
    found: dict[str, list[Column]] = {}
    for index, title in enumerate(header):
        if classified := _classify(title):
            role, prefix, unit = classified
            found.setdefault(role, []).append(Column(index, title.strip(), prefix, unit))
    sensors = {each.prefix: IMU_TYPE for each in found.get("gx") or found.get("ax", [])}
    prefix = next(iter(sensors), "")
    if len(sensors) > 1 and "gx" not in settled:
        prefix = topics.choose_inputs(sensors, {topics.RAW: topic}, "--topic")[topics.RAW]

    columns = {}
    for role, candidates in found.items():
        own = [each for each in candidates if each.prefix == prefix]
        if role in (*MAG, *ACCEL, *SPEED, *VELOCITY, "time", "counter"):
            own = own or candidates
        matters = role not in (*settled, "counter") and ("gx" in found or "gx" in settled)
        if len(own) > 1 and role in (*ORIENTATION, "q-") and "gx" in found:
            continue  # with rates, no orientation is needed
        if len(own) > 1 and matters:
            titles = " and ".join(repr(each.title) for each in own[:2])
            raise InputError(f"both {titles} could be {role}; choose with --column {role}=TITLE")
        if own:
            columns[role] = own[0]
    if "stamp" in columns:
        if "time" in columns:
            columns["arrival"] = columns["time"]
        columns["time"] = columns.pop("stamp")
    return columns


def _index(header: list[str], title: str) -> int:
    """Find a column by its title, or else by its number from 1. Give -1 if there is none."""
    titles, title = [cell.strip() for cell in header], title.strip()
    if title.isdecimal() and (
        title not in titles or is_data([t for t in titles if t[:1].isdigit()])
    ):
        return int(title) - 1
    if title not in titles:
        titles, title = [each.lower() for each in titles], title.lstrip("# ").lower()
    return titles.index(title) if title in titles else -1


def _written_unit(role: str, title: str) -> str:
    """Give the unit in the title of a column that the user named. `[0]` is an index."""
    if (classified := _classify(title)) and classified[0][0] in (role[0], "s"):
        return classified[2]
    bracketed = re.search(r"[(\[].*", re.sub(r"[(\[]\d+[)\]]", "", title))
    return bracketed[0] if bracketed else ""


def _classify(title: str) -> tuple[str, str, str] | None:
    name = title.strip().lstrip("#% ").lower()
    if len(name) > _LONGEST_TITLE or not re.search("[a-df-z]", name):
        return None
    if re.fullmatch(_COUNTER, name):
        return "counter", "", ""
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


def _letter(role: str) -> str:
    return "v" if role in SPEED else role[0]


def _has_unknown_unit(role: str, column: Column) -> bool:
    stated = role in (*GYRO, *ACCEL, *SPEED, *VELOCITY) and re.search(r"[(\[]", column.unit)
    return bool(stated and _plain(column.unit) and not _known_unit(_letter(role), column.unit))


def _unit(role: str, column: Column) -> str | None:
    if _has_unknown_unit(role, column) and not column.named:
        raise InputError(
            f"the unit of column {column.title!r} is not {' or '.join(_UNITS[_letter(role)])}; "
            f"convert it, or name it with --column {role}=TITLE to take its numbers as they are"
        )
    return _known_unit(_letter(role), column.unit)
