"""A CSV file as a header and rows of cells, however it was saved."""

from __future__ import annotations

import csv
import io
import itertools
import math
import re
from collections.abc import Iterator, Mapping
from contextlib import ExitStack
from dataclasses import dataclass, replace
from pathlib import Path

from quat_attitude.offline.errors import InputError
from quat_attitude.offline.readers import csv_columns, csv_exports
from quat_attitude.offline.readers.csv_columns import (
    ACCEL,
    GYRO,
    MAG,
    ORIENTATION,
    VELOCITY,
    Column,
)
from quat_attitude.offline.readers.csv_exports import Export

Row = tuple[int, list[str]]  # line number and cells

_LONGEST_LINE = 1_000_000
_HEADER_WITHIN = 500  # lines, which together are no longer than the longest
_PREVIEW = 500  # rows from which the decimal mark and unstated units are told
_GROUPED = re.compile(r"\d{1,3}(,\d{3}){2,}(\.\d*)?")
_THOUSAND = re.compile(r"[-+]?[1-9]\d{0,2},\d{3}")
_HALF = re.compile(r"(\d[eE][-+]?|[,;\t][-+])$")
_WHOLE = (ACCEL, MAG, ORIENTATION, VELOCITY[:2])  # a file has all the columns of each, or none
_BLANKS = ("", "na", "n/a", "#n/a", "null", "none")


@dataclass(frozen=True)
class _Layout:
    skipped: int  # lines before the data
    delimiter: str
    header: list[str]
    columns: dict[str, Column]
    export: Export | None


class Table:
    def __init__(
        self, path: Path, stack: ExitStack, topic: str | None, given: Mapping[str, str]
    ) -> None:
        self._size, self._read, self._torn = path.stat().st_size, 0, False
        file = stack.enter_context(path.open("rb"))
        if log := csv_exports.describe_log(file.peek(8)):
            raise InputError(f"it is {log}")
        self._file = io.TextIOWrapper(file, encoding="utf-8-sig", errors="replace", newline="")
        self.cut_off_in = 0  # the line, once the end is reached
        lines = self._lines()
        top: list[str] = []
        while (
            len(top) < _HEADER_WITHIN and self._read < _LONGEST_LINE and (line := next(lines, ""))
        ):
            top.append(line)
        layout = _find_layout(top, topic, given)
        self.columns, self.export = layout.columns, layout.export
        self.preamble = "".join(top[: layout.skipped - bool(layout.header)])
        self._unneeded = (
            {*ORIENTATION, "q-", "stray"} - given.keys() if "gx" in self.columns else set()
        )
        self._remaining = self._rows(itertools.chain(top[layout.skipped :], lines), layout)
        self.preview = list(itertools.islice(self._remaining, _PREVIEW))
        self._take_units_row()
        self._skip_untimed()
        self._factors = {role: float(c.factor) for role, c in self.columns.items() if c.factor}
        used = [cells[each.index] for _, cells in self.preview for each in self.columns.values()]
        self._decimal_comma = not any("." in cell and ":" not in cell for cell in used)

    def rows(self) -> Iterator[Row]:
        return itertools.chain(self.preview, self._remaining)

    def progress(self) -> float:
        return self._read / self._size

    def text(self, row: Row, role: str) -> str:
        """Give a cell, with a point for a decimal mark."""
        text = row[1][self.columns[role].index].strip().replace("\u2212", "-")
        if "," not in text:
            return text
        if _GROUPED.fullmatch(text) and role in ("time", "arrival", "nanoseconds"):
            return text.replace(",", "")
        # Among numbers with decimal points, 1,234 could be either.
        ambiguous = _THOUSAND.fullmatch(text) and not self._decimal_comma
        return text if ambiguous else text.replace(",", ".")

    def values(self, row: Row, roles: tuple[str, ...], mark: str = "") -> tuple[float, ...]:
        """Give a quantity's numbers, or nothing if the row has none of them."""
        if roles[0] not in self.columns:
            return ()
        values, blanks = [], 0
        for role in (*roles, mark) if mark in self.columns else roles:
            text = self.text(row, role)
            blank = text.lower() in _BLANKS
            blanks += blank
            try:
                values.append(math.nan if blank else float(text) * self._factors.get(role, 1.0))
            except ValueError:
                if role in self._unneeded:
                    return ()
                raise self.bad_cell(row, role, "a plain number") from None
        if blanks == len(values):
            return ()
        absent = values[len(roles) :] == [-1]
        return (math.nan,) * len(roles) if absent else tuple(values[: len(roles)])

    def bad_cell(self, row: Row, role: str, wanted: str) -> InputError:
        column = self.columns[role]
        cell = row[1][column.index][:40]
        return InputError(f"line {row[0]}, column {column.title!r}: {cell!r} is not {wanted}")

    def _take_units_row(self) -> None:
        """Some loggers write the units in a second row of the header."""
        for _, cells in self.preview[:1]:
            units = {role: cells[each.index].strip(" -") for role, each in self.columns.items()}
            if not any(
                re.match(r"[+.,\u2212]?\d|nan|inf", unit.lower()) for unit in units.values()
            ):
                for role, each in self.columns.items():
                    if units[role] and not each.unit:
                        self.columns[role] = replace(each, unit=f"({units[role]})")
                del self.preview[0]

    def _skip_untimed(self) -> None:
        """A logger may write its first rows before it has a time."""
        if "time" in self.columns and "arrival" not in self.columns:
            timed = (
                self.text(row, "time").lower() not in (*_BLANKS, "nan") for row in self.preview
            )
            del self.preview[: next((number for number, has in enumerate(timed) if has), 0)]

    def _lines(self) -> Iterator[str]:
        for number, line in enumerate(iter(lambda: self._file.readline(_LONGEST_LINE), ""), 1):
            self._read += len(line)
            # A logger that loses power leaves half a number, or zeros, at the end.
            if line.endswith(("\n", "\r")):
                yield line
            elif len(line) == _LONGEST_LINE and not line.endswith("\0"):
                raise InputError(f"line {number} is longer than {_LONGEST_LINE:,} characters")
            elif line.endswith("\0") or _HALF.search(line[-3:]):
                self._torn = True
            else:
                yield line

    def _rows(self, lines: Iterator[str], layout: _Layout) -> Iterator[Row]:
        if layout.export and (chatter := layout.export.chatter):
            lines = ("" if re.match(chatter, line) else line for line in lines)
        reader = csv.reader(lines, delimiter=layout.delimiter, skipinitialspace=True, strict=True)
        header, whole = layout.header, max(each.index for each in self.columns.values()) + 1
        width = max(c.index for role, c in self.columns.items() if role not in self._unneeded) + 1
        short, line = 0, layout.skipped
        try:
            for cells in reader:
                line = layout.skipped + reader.line_num
                if not "".join(cells).strip() or cells[0].startswith("# ") or cells == header:
                    continue
                if short:
                    raise InputError(f"line {short} has too few columns")
                if header and "".join(cells[len(header) :]).strip():
                    raise InputError(f"line {line} has more columns than the header")
                if len(cells) < width:
                    short = line
                else:
                    yield line, cells + [""] * (whole - len(cells))
        except csv.Error as error:
            raise InputError(
                f"line {line + 1} is not CSV; is a quote left open? ({error})"
            ) from None
        if short or self._torn:
            self.cut_off_in = short or line + 1


def _find_layout(top: list[str], topic: str | None, given: Mapping[str, str]) -> _Layout:
    best: dict[str, Column] = {}
    for number, line in enumerate(top):
        above = "".join(top[:number])
        for delimiter, cells in _splits(line):
            export = csv_exports.find_export(cells, above)
            columns = csv_columns.find_columns(cells, topic, given, export, above)
            groups = [[role in columns for role in g] for g in (GYRO, *_WHOLE)]
            complete = all(all(group) or not any(group) for group in groups)
            if complete and (all(groups[0]) or all(groups[3])) and given.keys() <= columns.keys():
                used = [cells[each.index] for each in columns.values()]
                if (export and export.row) or csv_columns.is_data(used):
                    return _Layout(number, delimiter, [], columns, export)
                return _Layout(number + 1, delimiter, cells, columns, export)
            best = max(best, columns, key=len)
    if not "".join(top).strip():
        raise InputError("it is empty")
    if not best:
        raise InputError(
            "it is neither a bag nor a UTF-8 CSV file with IMU columns that can be told by name; "
            "for other names, give --column gx=TITLE and so on"
        )
    if unknown := [title for role, title in given.items() if role not in best]:
        raise InputError(f"it has no column {unknown[0]!r}")
    started = [g for g in _WHOLE if any(role in best for role in g)]
    missing = [r for r in itertools.chain(GYRO, *started) if r not in best]
    raise InputError(
        f"no column was found for {', '.join(missing)}; give --column {missing[0]}=TITLE"
    )


def _splits(line: str) -> Iterator[tuple[str, list[str]]]:
    """Give a line's cells by each delimiter that it could have."""
    spaced = not any(mark in line for mark in ",;\t")
    for delimiter in "" if "\0" in line else ",;\t|" + " " * spaced:
        try:
            reader = csv.reader([line.lstrip("# ")], delimiter=delimiter, skipinitialspace=True)
            yield delimiter, next(reader, [])
        except csv.Error:  # one enormous cell
            continue
