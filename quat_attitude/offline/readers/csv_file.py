"""A CSV file's rows as events."""

from __future__ import annotations

import csv
import itertools
import math
import re
import statistics
from collections.abc import Iterator, Mapping
from contextlib import ExitStack
from dataclasses import replace
from decimal import Decimal
from pathlib import Path

from quat_attitude.offline.errors import InputError
from quat_attitude.offline.readers import csv_columns
from quat_attitude.offline.readers.csv_columns import (
    ACCEL,
    GYRO,
    MAG,
    NANOSECONDS,
    ORIENTATION,
    SPEED,
    VELOCITY,
    Column,
)
from quat_attitude.offline.readers.recording import Recording
from quat_attitude.settings import TESLA, Settings
from quat_attitude.wire import inputs
from quat_attitude.wire.inputs import Event

Row = tuple[int, list[str]]  # line number and cells

_HEADER_WITHIN = 50  # lines
_PREVIEW = 500  # rows from which the decimal mark and unstated units are told
_PLAUSIBLE_STEP_NS = (118_000, 200_000_000)  # 8.5 kHz to 5 Hz
_GROUPED = re.compile(r"\d{1,3}(,\d{3}){2,}(\.\d*)?")
_THOUSAND = re.compile(r"[-+]?[1-9]\d{0,2},\d{3}")
_HALF = re.compile(r"(\d[eE][-+]?|[,;\t][-+])$")
_AIDS = {MAG[0]: "a magnetometer", SPEED[0]: "odometry", VELOCITY[0]: "a receiver's velocity"}
_WHOLE = (ACCEL, MAG, ORIENTATION, VELOCITY[:2])  # a file has all the columns of each, or none
_BLANKS = ("", "na", "n/a", "#n/a", "null", "none")


class CsvRecording(Recording):
    def __init__(
        self,
        path: Path,
        stack: ExitStack,
        topic: str | None,
        given: Mapping[str, str],
        time_unit: str | None,
    ) -> None:
        super().__init__()
        self._size = path.stat().st_size
        self._file = stack.enter_context(
            path.open(encoding="utf-8-sig", errors="replace", newline="")
        )
        self._time_unit = time_unit
        self._read = 0
        self._torn = False
        lines = self._lines()
        top = list(itertools.islice(lines, _HEADER_WITHIN))
        skipped, delimiter, self._header, self._columns = _find_header(top, topic, given)
        rows = self._rows(itertools.chain(top[skipped:], lines), delimiter, skipped)
        self._preview = list(itertools.islice(rows, _PREVIEW))
        self._remaining = rows
        self._take_units_row()
        used = [cells[each.index] for _, cells in self._preview for each in self._columns.values()]
        self._decimal_comma = not any("." in cell for cell in used)
        for setting, roles in (("gyro_unit", GYRO), ("accel_unit", ACCEL)):
            if unit := csv_columns.unit_of(self._columns, roles):
                self.stated[setting] = unit
        aids = [name for role, name in _AIDS.items() if role in self._columns]
        self.description = f"CSV, with {' and '.join(aids)}" if aids else "CSV"

    def progress(self) -> float:
        return self._read / self._size

    def events(self, settings: Settings) -> Iterator[Event]:
        if not self._preview:
            raise InputError("it has a header but no rows")
        timed = "time" in self._columns
        if not timed and not settings.constant_dt:
            raise InputError("it has no time column; give --column time=TITLE, or set constant_dt")
        tick = self._tick("time", settings) if timed else 0
        arrival_tick = self._tick("arrival", settings) if "arrival" in self._columns else 0
        factor = None  # from the file's unit of field to mag_unit, or else to tesla
        speeds = [
            (
                aid,
                roles,
                csv_columns.METRES_A_SECOND[csv_columns.unit_of(self._columns, roles) or "m/s"],
            )
            for aid in (inputs.ODOMETRY, inputs.VELOCITY)
            if (roles := tuple(role for role in aid.roles if role in self._columns))
        ]
        for index, row in enumerate(itertools.chain(self._preview, self._remaining)):
            imu = self._values(row, GYRO, "g-"), self._values(row, ACCEL, "a-")
            orientation, field = self._values(row, ORIENTATION, "q-"), self._values(row, MAG, "")
            arrival_ns = self._time(row, "arrival", arrival_tick) if arrival_tick else 0
            sampled = any(imu) or bool(orientation)
            if not timed:
                stamp_ns = round(index * settings.constant_dt * 1e9)
            elif sampled or row[1][self._columns["time"].index].strip():
                stamp_ns = self._time(row, "time", tick) + self._time(row, "nanoseconds", 1)
            else:
                stamp_ns = arrival_ns
            if sampled:
                gyro, accel = (part or (math.nan,) * 3 for part in imu)
                yield inputs.IMU, arrival_ns, stamp_ns, gyro + accel + (orientation or (0.0,) * 4)
            if field and 1e-30 < math.hypot(*field) < 1e30:
                factor = factor or self._tesla(math.hypot(*field)) / TESLA.get(settings.mag_unit, 1)
                yield inputs.MAG, arrival_ns, stamp_ns, tuple(part * factor for part in field)
            for aid, roles, unit in speeds:
                values = tuple(part * unit for part in self._values(row, roles, ""))
                if values and not math.isnan(values[0]):
                    yield aid, arrival_ns, stamp_ns, values + (0.0,) * (aid.count - len(values))

    def _take_units_row(self) -> None:
        """Some loggers write the units in a second row of the header."""
        for _, cells in self._preview[:1]:
            units = {role: cells[each.index].strip(" -") for role, each in self._columns.items()}
            if not any(
                re.match(r"[+.,\u2212]?\d|nan|inf", unit.lower()) for unit in units.values()
            ):
                for role, each in self._columns.items():
                    if units[role] and not each.unit:
                        self._columns[role] = replace(each, unit=f"({units[role]})")
                del self._preview[0]

    def _lines(self) -> Iterator[str]:
        while line := self._file.readline(1 << 20):
            self._read += len(line)
            # A logger that loses power leaves half a number, or zeros, at the end.
            whole = line.rstrip("\0")
            if not line.endswith(("\n", "\r")) and (whole != line or _HALF.search(line[-3:])):
                self._torn = True
            else:
                yield line

    def _rows(self, lines: Iterator[str], delimiter: str, skipped: int) -> Iterator[Row]:
        reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True)
        width = max(each.index for each in self._columns.values()) + 1
        short, line = 0, skipped
        try:
            for cells in reader:
                line = skipped + reader.line_num
                if not "".join(cells).strip() or cells[0].startswith("# ") or cells == self._header:
                    continue
                if short:
                    raise InputError(f"line {short} has too few columns")
                if self._header and "".join(cells[len(self._header) :]).strip():
                    raise InputError(f"line {line} has more columns than the header")
                if len(cells) < width:
                    short = line
                else:
                    yield line, cells
        except csv.Error as error:
            raise InputError(
                f"line {line + 1} is not CSV; is a quote left open? ({error})"
            ) from None
        if short or self._torn:
            self.notes.append(
                f"The file was cut off in line {short or line + 1}, which is left out."
            )

    def _text(self, row: Row, role: str) -> str:
        text = row[1][self._columns[role].index].strip().replace("\u2212", "-")
        if "," not in text:
            return text
        if _GROUPED.fullmatch(text) and role in ("time", "arrival"):
            return text.replace(",", "")
        # Among numbers with decimal points, 1,234 could be either.
        return (
            text
            if _THOUSAND.fullmatch(text) and not self._decimal_comma
            else text.replace(",", ".")
        )

    def _bad_cell(self, row: Row, role: str, wanted: str) -> InputError:
        column = self._columns[role]
        cell = row[1][column.index][:40]
        return InputError(f"line {row[0]}, column {column.title!r}: {cell!r} is not {wanted}")

    def _values(self, row: Row, roles: tuple[str, ...], mark: str) -> tuple[float, ...]:
        """Give a quantity's numbers, or nothing if the row has none of them."""
        if roles[0] not in self._columns:
            return ()
        values, blanks = [], 0
        for role in (*roles, mark) if mark in self._columns else roles:
            text = self._text(row, role)
            blank = text.lower() in _BLANKS
            blanks += blank
            try:
                values.append(math.nan if blank else float(text))
            except ValueError:
                raise self._bad_cell(row, role, "a plain number") from None
        if blanks == len(values):
            return ()
        return (
            (math.nan,) * len(roles)
            if values[len(roles) :] == [-1]
            else tuple(values[: len(roles)])
        )

    def _time(self, row: Row, role: str, tick: int) -> int:
        if role not in self._columns:
            return 0
        try:
            # A float would lose the nanoseconds of a date.
            time_ns = Decimal(self._text(row, role)) * tick
            if abs(time_ns) < inputs.LATEST_NS:
                return round(time_ns)
        except ArithmeticError:
            pass
        raise self._bad_cell(row, role, "a time, as a plain number in the column's unit")

    def _tick(self, role: str, settings: Settings) -> int:
        """Give the nanoseconds in one unit of a time column."""
        column = self._columns[role]
        rows = [row for row in self._preview if self._text(row, role)]
        rows = [row for row in rows if self._values(row, GYRO, "")] or rows
        times = [self._decimal(row, role) for row in rows]
        steps = [b - a for a, b in itertools.pairwise(times) if b > a]
        rounded = any("e" in self._text(row, role).lower() for row in rows)
        if rounded and 10 * len(steps) < 9 * (len(times) - 1) and not settings.constant_dt:
            raise InputError(
                f"the stamps in {column.title!r} have been rounded until they repeat, as a "
                "spreadsheet does; export them in full, or set constant_dt"
            )
        stated = self._time_unit if role == "time" else None
        unit = stated or csv_columns.unit_of({"time": column}, ("time",))
        if unit or not steps:
            return NANOSECONDS[unit or ("ns" if times and abs(times[0]) > 4e9 else "s")]
        step, (low, high) = statistics.median(steps), _PLAUSIBLE_STEP_NS
        ticks = [tick for tick in NANOSECONDS.values() if low <= step * tick <= high]
        if len(ticks) != 1:
            raise InputError(
                f"{column.title!r} steps by {step} of no stated unit; give --time-unit"
            )
        return ticks[0]

    def _decimal(self, row: Row, role: str) -> Decimal:
        self._time(row, role, 1)
        return Decimal(self._text(row, role))

    def _tesla(self, strength: float) -> float:
        unit = csv_columns.unit_of(self._columns, MAG)
        if unit is None:
            unit = csv_columns.guess_field_unit(strength)
            if unit != "T":
                self.notes.append(f"The magnetometer states no unit; its size suggests {unit}.")
        return TESLA[unit]


def _find_header(
    top: list[str], topic: str | None, given: Mapping[str, str]
) -> tuple[int, str, list[str], dict[str, Column]]:
    """Give the number of lines before the data, the delimiter, the header and its columns."""
    best: dict[str, Column] = {}
    for number, line in enumerate(top):
        for delimiter in ",;\t| ":
            if "\0" in line or (delimiter == " " and any(mark in line for mark in ",;\t")):
                continue
            text = line.lstrip("# ")[:100_000]
            cells = next(csv.reader([text], delimiter=delimiter, skipinitialspace=True), [])
            columns = csv_columns.find_columns(cells, topic, given)
            groups = [[role in columns for role in g] for g in (GYRO, *_WHOLE)]
            complete = all(all(group) or not any(group) for group in groups)
            if complete and (all(groups[0]) or all(groups[3])) and given.keys() <= columns.keys():
                numeric = all(
                    set(cells[c.index]) <= set("0123456789+-.,eE \r\n") for c in columns.values()
                )
                if numeric:  # columns given by number, in a file with no header
                    return number, delimiter, [], columns
                return number + 1, delimiter, cells, columns
            best = max(best, columns, key=len)
    if not "".join(top).strip():
        raise InputError("it is empty")
    if not best:
        raise InputError(
            "it is neither a bag nor a UTF-8 CSV file with IMU columns that can be told by name; "
            "for other names, give --column gx=TITLE and so on"
        )
    started = [g for g in _WHOLE if any(role in best for role in g)]
    missing = [r for r in dict.fromkeys(itertools.chain(GYRO, *started, given)) if r not in best]
    raise InputError(
        f"no column was found for {', '.join(missing)}; give --column {missing[0]}=TITLE"
    )
