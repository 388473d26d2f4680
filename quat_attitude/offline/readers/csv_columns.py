"""Which column of a CSV file is which, and in what unit, from its header."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from decimal import Decimal

from quat_attitude.offline.errors import InputError
from quat_attitude.offline.readers import csv_titles
from quat_attitude.offline.readers.csv_exports import Export
from quat_attitude.offline.readers.csv_titles import FIX, GYRO, MAG, ORIENTATION, UNITS, bare, plain
from quat_attitude.wire import inputs, topics
from quat_attitude.wire.cdr import IMU_TYPE

ROLES = ("time", "nanoseconds", "counter", *(role for row in inputs.TABLE for role in row.roles))

NANOSECONDS = {"s": 10**9, "ms": 10**6, "us": 10**3, "ns": 1}
METRES_A_SECOND = {"m/s": 1.0, "km/h": 1 / 3.6, "mph": 0.44704, "knots": 1852 / 3600}
WORD = re.compile(r"\W*[^\W\d]")  # how a title starts, and a number does not

_OF_ONE_TOPIC = (*GYRO, *ORIENTATION, "g-", "a-", "q-")


@dataclass(frozen=True)
class Column:
    index: int
    title: str
    topic: str = ""  # in an export of several
    unit: str = ""  # as written
    named: bool = False  # by the user
    factor: Decimal = Decimal(1)  # that turns its numbers into that unit


def find_columns(
    header: list[str],
    topic: str | None,
    given: Mapping[str, str],
    export: Export | None,
    above: str,
    is_zero: Callable[[Column], bool] = lambda _: False,
) -> dict[str, Column]:
    """Give the column for each role that this row names. `given` is the user's own choice.

    Besides ROLES there are "arrival", "instance" (which of several IMUs), and "g-", "a-" and "q-"
    for the covariance entries in which -1 marks a quantity as absent.
    """
    settled = {*given, *(export.columns if export else ())}
    columns = _listed(header, topic, settled, is_zero)
    if export:
        more = {r: t for r, t in export.optional.items() if not t or _index(header, t) >= 0}
        _assign(columns, header, {**export.columns, **more}, named=False)
        columns = {role: _in_units_of(export, above, role, each) for role, each in columns.items()}
    _assign(columns, header, given, named=True)
    if "counter" in given and "time" not in given:
        columns.pop("time", None)
    for group in (ORIENTATION, MAG):  # a part of one is of no use, and need not stop the rest
        if "gx" in columns and set(group) - columns.keys() and given.keys().isdisjoint(group):
            columns = {role: each for role, each in columns.items() if role not in group}
    if set(FIX[:2]) - columns.keys() and given.keys().isdisjoint(FIX):
        columns = {role: each for role, each in columns.items() if role not in FIX}
    return columns


def _assign(
    columns: dict[str, Column], header: list[str], titles: Mapping[str, str], named: bool
) -> None:
    """Give roles to the columns with these titles. A column keeps what is known of its unit."""
    found = {each.index: each for each in columns.values()}
    for role, title in titles.items():
        index, replaced = _index(header, title), columns.pop(role, None)
        if not 0 <= index < len(header):
            continue
        if role == "time" and replaced and replaced.index != index and "nanoseconds" not in titles:
            columns.pop("nanoseconds", None)
        title = header[index].strip() if WORD.match(header[index]) else title
        column = Column(index, title, unit=csv_titles.written_unit(role, title))
        columns[role] = replace(found.get(index, column), named=named)


def _in_units_of(export: Export, above: str, role: str, column: Column) -> Column:
    unit, factor = export.units.get(role) or export.units.get(role[0], ("", 1))
    if column.unit or role == "arrival":
        return column
    scale = factor(above) if callable(factor) else Decimal(str(factor))
    return replace(column, unit=unit, factor=scale)


def is_data(cells: list[str]) -> bool:
    """Tell a row of numbers from a header, even from one whose titles are 0, 1, 2."""
    texts = [cell.strip() for cell in cells]
    numeric = all(
        re.fullmatch(r"([-+]?[.,]?\d[-+.,:\deEtTZ ]*|nan|-?inf)?", text) for text in texts
    )
    titles = all(text.isdecimal() and len(text) < 3 for text in texts)
    return numeric and not (titles and len(set(texts)) == len(texts))


def has_unknown_unit(role: str, column: Column) -> bool:
    """The unit of a time or a field, for which the table has "", can be told from the numbers."""
    needed = UNITS.get(role) and "" not in UNITS[role].values()
    return bool(needed) and not csv_titles.is_unit(role, column.unit)


def unit_of(columns: Mapping[str, Column], roles: tuple[str, ...]) -> str | None:
    """Give the unit that the columns of one quantity state, if they state one."""
    found = {role: columns[role] for role in roles if role in columns}
    for role, each in found.items():
        if has_unknown_unit(role, each) and not each.named:
            known = " or ".join(dict.fromkeys(UNITS[role].values()))
            raise InputError(
                f"the unit of column {each.title!r} is not {known}; convert it, or name it with "
                f"--column {role}=TITLE to take its numbers as they are"
            )
    units = {UNITS[role].get(plain(each.unit), "") for role, each in found.items()} - {""}
    if len(units) > 1:
        raise InputError(f"the columns for {', '.join(roles)} are in different units")
    return units.pop() if units else None


def _listed(
    header: list[str], wanted: str | None, settled: set[str], is_zero: Callable[[Column], bool]
) -> dict[str, Column]:
    """Give one IMU's columns, of those whose titles are in the table."""
    found: dict[str, list[Column]] = {}
    for index, title in enumerate(header):
        if any(map(str.isalpha, title)) and (entry := csv_titles.look_up(title)):
            found.setdefault(entry[0], []).append(Column(index, title.strip(), *entry[1:]))
    imus = {each.topic: IMU_TYPE for each in found.get("gx") or found.get("ax", [])}
    topic = next(iter(imus), "")
    if len(imus) > 1 and "gx" not in settled:
        topic = topics.choose_inputs(imus, {topics.RAW: wanted}, "--topic")[topics.RAW]

    whole, seconds, parts = (found.pop(role, []) for role in ("stamp", "seconds", "nanoseconds"))
    stamps = _stamps(topic, whole, seconds, parts)
    found.setdefault("time", [] if stamps else [replace(each, unit="s") for each in seconds])
    columns: dict[str, Column] = {}
    for role, candidates in found.items():
        own = [each for each in candidates if each.topic == topic]
        if topic and role not in _OF_ONE_TOPIC:
            own = own or [each for each in candidates if each.topic not in imus]
        matters = role not in (*settled, "counter") and ("gx" in found or "gx" in settled)
        if len(own) > 1 and role in (*ORIENTATION, "q-") and "gx" in found:
            continue  # with rates, no orientation is needed
        if len(own) > 1 and role == "altitude":
            continue  # one may be a barometer's, and a fix does without
        if len(own) > 1 and matters:
            titles = " and ".join(repr(each.title) for each in own[:2])
            raise InputError(f"both {titles} could be {role}; choose with --column {role}=TITLE")
        if own:
            columns[role] = own[0]
    # A driver that wraps an Imu in its own message may fill in the outer stamp only.
    stamp = min(stamps, key=lambda each: all(map(is_zero, each.values())), default={})
    if stamp and "stamp" in stamp["time"].title.lower() and "time" in columns:
        columns["arrival"] = columns["time"]
    return columns | stamp


def _stamps(
    topic: str, whole: list[Column], seconds: list[Column], nanoseconds: list[Column]
) -> list[dict[str, Column]]:
    """List the stamps of a topic's message and of the messages around it, the innermost first."""

    def stem(column: Column) -> str:
        return re.sub(r"(n|nano)?sec(ond)?s?$", "", bare(column.title))

    parts = {stem(each): each for each in nanoseconds}
    stamps = [{"time": s, "nanoseconds": parts[stem(s)]} for s in seconds if stem(s) in parts]
    stamps += [{"time": each} for each in whole]
    around = {"", topic, *(topic[: match.start()] for match in re.finditer("[./]", topic))}
    stamps = [each for each in stamps if each["time"].topic in around]
    return sorted(stamps, key=lambda each: -len(each["time"].topic))


def _index(header: list[str], title: str) -> int:
    """Find a column by its title, or else by its number from 1. Give -1 if there is none."""
    titles, title = [cell.strip() for cell in header], title.strip()
    if title.isdecimal() and (
        title not in titles or is_data([t for t in titles if t[:1].isdigit()])
    ):
        return int(title) - 1
    alike = (i for i, each in enumerate(titles) if plain(title) in {plain(each), bare(each)} - {""})
    return titles.index(title) if title and title in titles else next(alike, -1)
