"""A CSV file's stamps: numbers in some unit, dates, times of day, or a count of samples."""

from __future__ import annotations

import itertools
import math
import re
import statistics
from collections.abc import Callable
from datetime import datetime, timezone
from decimal import Decimal
from functools import partial

from quat_attitude.core.scalar import SECOND
from quat_attitude.offline.errors import InputError
from quat_attitude.offline.readers import csv_columns
from quat_attitude.offline.readers.csv_columns import NANOSECONDS
from quat_attitude.offline.readers.csv_table import Row, Table
from quat_attitude.offline.readers.csv_titles import GYRO
from quat_attitude.wire.inputs import LATEST_NS

Stamper = Callable[[Row], int]

_PLAUSIBLE_STEP_NS = (118_000, 200_000_000)  # 8.5 kHz to 5 Hz
_ISO = re.compile(r"(\d{4}-\d\d-\d\d)[T ](\d\d:\d\d:\d\d)(\.\d+)? ?(?:Z|UTC|([-+]\d\d):?(\d\d)?)?")
_CLOCK = re.compile(r"(\d\d?):(\d\d):(\d\d)(?:[.:](\d+))?")
_HALF_A_DAY = 43_200  # a time of day may have 12 hours, with no AM or PM
_RATE = re.compile(r"(?:sampl(?:e|ing)|update).?(?:rate|frequency)\W*(\d+(?:[.,]\d+)?)\s*Hz", re.I)
_COUNTER_SIZES = (1 << 8, 1 << 16, 1 << 32)


def stamps(table: Table, unit: str | None, constant_dt: float) -> Stamper:
    """Give what stamps each row. It must see every row once, in order."""
    counter, time = table.columns.get("counter"), table.columns.get("time")
    if counter and time and time.index == counter.index and not unit:
        counter = time
    elif time and "nanoseconds" in table.columns:
        return partial(_split_time, table, NANOSECONDS[unit or "s"])
    elif time:
        return _time(table, "time", unit, constant_dt)
    stated = _RATE.search(table.preamble)
    hertz = float(stated[1].replace(",", ".")) if stated else 0.0
    if not (constant_dt or hertz):
        raise InputError(
            "it has no time column, and states no sample rate; give --column time=TITLE, or "
            "-p constant_dt:=SECONDS"
        )
    period_ns, rows = (constant_dt or 1 / hertz) * SECOND, itertools.count()
    counted = counter and (hertz or counter.named)
    count = _counter(table) if counted else lambda _: next(rows)
    return lambda row: _within_range(table, row, "counter", round(count(row) * period_ns))


def arrivals(table: Table, constant_dt: float) -> Stamper:
    return _time(table, "arrival", None, constant_dt) if "arrival" in table.columns else lambda _: 0


def _split_time(table: Table, tick: int, row: Row) -> int:
    time_ns = _number(table, row, "time") * tick + _number(table, row, "nanoseconds")
    return _within_range(table, row, "time", round(time_ns))


def _time(table: Table, role: str, unit: str | None, constant_dt: float) -> Stamper:
    rows = [row for row in table.preview if table.text(row, role)]
    rows = [row for row in rows if table.values(row, GYRO)] or rows
    rows = [next(same) for _, same in itertools.groupby(rows, lambda row: row[1])]
    clock = bool(rows and _CLOCK.fullmatch(table.text(rows[0], role)))
    number = _time_of_day if clock else _number
    times = [number(table, row, role) for row in rows]
    steps = [b - a for a, b in itertools.pairwise(times) if b > a]
    title, texts = table.columns[role].title, [table.text(row, role) for row in rows]
    advancing = len(steps) / (len(times) - 1) if times[1:] else 1.0
    rounded = advancing < 0.9 and any("e" in text.lower() for text in texts)
    if not constant_dt and (rounded or (advancing < 0.45 and "arrival" not in table.columns)):
        raise InputError(
            f"the stamps in {title!r} repeat, so they are too coarse or a spreadsheet has rounded "
            "them; export them in full, name the column of their fraction with --column "
            "nanoseconds=TITLE, or give -p constant_dt:=SECONDS"
        )
    if clock or (texts and _ISO.fullmatch(texts[0])):
        unit = "s"
    unit = unit or csv_columns.unit_of({"time": table.columns[role]}, ("time",))
    if not unit and advancing < 0.45:
        unit = "ns" if abs(times[0]) > 4e9 else "s"
    tick = NANOSECONDS[unit] if unit else _tick_from_steps(title, steps)
    period = _HALF_A_DAY if clock else table.export.wraps if table.export else 0
    last, wraps = Decimal(0), 0

    def stamp(row: Row) -> int:
        nonlocal last, wraps
        now = number(table, row, role)
        wraps += math.ceil((last - now) / period) if 0 < period < 2 * (last - now) else 0
        last = now
        return _within_range(table, row, role, round((now + wraps * period) * tick))

    return stamp


def _tick_from_steps(title: str, steps: list[Decimal]) -> int:
    if not steps:
        return 1
    step, (low, high) = statistics.median(steps), _PLAUSIBLE_STEP_NS
    ticks = [tick for tick in NANOSECONDS.values() if low <= step * tick <= high]
    if len(ticks) != 1:
        raise InputError(f"{title!r} steps by {step} of no stated unit; give --time-unit")
    return ticks[0]


def _counter(table: Table) -> Callable[[Row], int]:
    last, wraps = 0, 0

    def count(row: Row) -> int:
        nonlocal last, wraps
        now = int(_number(table, row, "counter"))
        size = next((size for size in _COUNTER_SIZES if last < size), 0)
        if now < last and now + size - last < size // 8:
            wraps += size
        last = now
        return now + wraps

    return count


def _number(table: Table, row: Row, role: str) -> Decimal:
    """Give a cell exactly, since a float would lose the nanoseconds of a date."""
    text = table.text(row, role)
    try:
        if iso := _ISO.fullmatch(text):
            zone = f"{iso[4] or '+00'}:{iso[5] or '00'}"
            moment = datetime.fromisoformat(f"{iso[1]}T{iso[2]}{zone}").astimezone(timezone.utc)
            return round(moment.timestamp()) + Decimal(iso[3] or 0)
        if abs(number := Decimal(text) * table.columns[role].factor) < LATEST_NS:
            return number
    except (ArithmeticError, ValueError):
        pass
    raise table.bad_cell(row, role, "a time, as a plain number or as 2025-03-04T10:00:00.010")


def _time_of_day(table: Table, row: Row, role: str) -> Decimal:
    if not (clock := _CLOCK.fullmatch(table.text(row, role))):
        raise table.bad_cell(row, role, "a time of day, as those before it are")
    return 3600 * int(clock[1]) + 60 * int(clock[2]) + Decimal(f"{clock[3]}.{clock[4] or 0}")


def _within_range(table: Table, row: Row, role: str, time_ns: int) -> int:
    if abs(time_ns) >= LATEST_NS:
        raise table.bad_cell(row, role, "a time in the column's unit")
    return time_ns
