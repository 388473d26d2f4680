"""A CSV file as a header and rows of cells, however it was saved."""

from __future__ import annotations

import csv
import io
import itertools
import math
import re
from collections.abc import Iterator, Mapping
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

from quat_attitude.offline.errors import InputError
from quat_attitude.offline.readers import csv_exports
from quat_attitude.offline.readers.csv_columns import WORD, Column, find_columns, is_data
from quat_attitude.offline.readers.csv_titles import ACCEL, FIX, GYRO, MAG, ORIENTATION, VELOCITY

Row = tuple[int, list[str]]  # line number and cells

_LONGEST_LINE = 1_000_000
_HEADER_WITHIN = 500  # lines, which together are no longer than the longest
_PREVIEW = 500  # rows from which the decimal mark and unstated units are told
_MOST_LISTED = 40  # titles in a message
_GROUPED = re.compile(r"\d{1,3}(,\d{3}){2,}(\.\d*)?")
_THOUSAND = re.compile(r"[-+]?[1-9]\d{0,2},\d{3}")
_HALF = re.compile(r"(\d[eE][-+]?|[,;\t][-+])$")
_WHOLE = (GYRO, ACCEL, MAG, ORIENTATION, VELOCITY[:2], FIX[:2])
_BLANKS = ("", "na", "n/a", "#n/a", "null", "none")


class Table:
    def __init__(
        self, path: Path, stack: ExitStack, topic: str | None, given: Mapping[str, str]
    ) -> None:
        self._size, self._read, self._torn = path.stat().st_size, 0, False
        file = stack.enter_context(path.open("rb"))
        if log := csv_exports.describe_log(file.peek(8)):
            raise InputError(f"it is {log}")
        self._file = io.TextIOWrapper(file, encoding="utf-8-sig", errors="replace")
        self.cut_off_in = 0  # the line, once the end is reached
        lines = self._lines()
        top: list[str] = []
        while (
            len(top) < _HEADER_WITHIN and self._read < _LONGEST_LINE and (line := next(lines, ""))
        ):
            top.append(line)
        self.columns: dict[str, Column]
        skipped, delimiter, header = self._find_header(top, topic, given)
        self._unneeded = (
            {*ORIENTATION, "q-", *FIX} - given.keys() if "gx" in self.columns else set()
        )
        lines = itertools.chain(top[skipped:], lines)
        self._remaining = self._rows(lines, skipped, delimiter, header)
        self.preview = list(itertools.islice(self._remaining, _PREVIEW))
        if header:  # again, now that the rows show which stamps are zero
            self.columns = find_columns(
                header, topic, given, self.export, self.preamble, self._is_zero
            )
        taken = {each.index for each in self.columns.values()}
        self.unused = [title for index, title in enumerate(header) if title and index not in taken]
        self._take_units_row()
        self._skip_untimed()
        self._factors = {role: float(c.factor) for role, c in self.columns.items()}
        used = [cells[each.index] for _, cells in self.preview for each in self.columns.values()]
        points = any("." in cell and ":" not in cell for cell in used)
        commas = any("," in cell and not _THOUSAND.fullmatch(cell.strip()) for cell in used)
        self._decimal_comma = commas and not points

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
        # 1,234 could be either, unless other numbers show that a comma is the decimal mark.
        ambiguous = _THOUSAND.fullmatch(text) and not self._decimal_comma
        return text if ambiguous else text.replace(",", ".")

    def is_blank(self, row: Row, role: str) -> bool:
        return self.text(row, role).lower() in (*_BLANKS, "nan")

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
                values.append(math.nan if blank else float(text) * self._factors[role])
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

    def _is_zero(self, column: Column) -> bool:
        texts = {cells[column.index].strip() for _, cells in self.preview} - {""}
        return bool(texts) and not any(re.search("[1-9]", text) for text in texts)

    def _take_units_row(self) -> None:
        """Some loggers write the units in a second row of the header."""
        for _, cells in self.preview[:1]:
            units = {role: cells[each.index].strip(" -") for role, each in self.columns.items()}
            if not any(
                re.match(r"[+.,\u2212]?\d|nan|inf", unit.lower()) for unit in units.values()
            ):
                for role, each in self.columns.items():
                    if units[role] and not each.unit:
                        self.columns[role] = replace(each, unit=units[role])
                del self.preview[0]

    def _skip_untimed(self) -> None:
        """A logger may write its first rows before it has a time."""
        if "time" in self.columns and "arrival" not in self.columns:
            timed = (not self.is_blank(row, "time") for row in self.preview)
            del self.preview[: next((number for number, has in enumerate(timed) if has), 0)]

    def _lines(self) -> Iterator[str]:
        for number, line in enumerate(iter(lambda: self._file.readline(_LONGEST_LINE), ""), 1):
            self._read += len(line)
            # A logger that loses power leaves half a number, or zeros, at the end.
            if line.endswith("\n"):
                yield line
            elif len(line) == _LONGEST_LINE and not line.endswith("\0"):
                raise InputError(f"line {number} is longer than {_LONGEST_LINE:,} characters")
            elif line.endswith("\0") or _HALF.search(line[-3:]):
                self._torn = True
            else:
                yield line

    def _rows(
        self, lines: Iterator[str], skipped: int, delimiter: str, header: list[str]
    ) -> Iterator[Row]:
        if self.export and (chatter := self.export.chatter):
            lines = ("" if re.match(chatter, line) else line for line in lines)
        reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True)
        whole = max(len(header), *(each.index + 1 for each in self.columns.values()))
        width = max(c.index for role, c in self.columns.items() if role not in self._unneeded) + 1
        short, line = 0, skipped
        try:
            for cells in reader:
                line = skipped + reader.line_num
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

    def _find_header(
        self, top: list[str], topic: str | None, given: Mapping[str, str]
    ) -> tuple[int, str, list[str]]:
        """Find the columns. Give the count of lines before the data, the delimiter and titles."""
        best: dict[str, Column] = {}
        titles: list[str] = []  # of the line that is most like a header
        for number, line in enumerate(top):
            self.preamble = "".join(top[:number])
            for delimiter, cells in _splits(line):
                self.export = export = csv_exports.find_export(cells, self.preamble)
                self.columns = columns = find_columns(cells, topic, given, export, self.preamble)
                if not _missing(columns) and given.keys() <= columns.keys():
                    used = [cells[each.index] for each in columns.values()]
                    untitled = (export and export.row) or is_data(used)
                    return (number, delimiter, []) if untitled else (number + 1, delimiter, cells)
                words = [cell for cell in cells if cell.isprintable() and WORD.match(cell)]
                if (len(columns), len(words)) > (len(best), len(titles)):
                    best, titles = columns, words
        if not "".join(top).strip():
            raise InputError("it is empty")
        if not best and len(titles) < len(GYRO):
            raise InputError(
                "it is neither a bag nor a UTF-8 CSV file with a header; for one without, give "
                "--column gx=NUMBER and so on"
            )
        if unknown := [title for role, title in given.items() if role not in best]:
            raise InputError(f"it has no column {unknown[0]!r} among {list_titles(titles)}")
        missing = _missing(best)
        raise InputError(
            f"no column was found for {', '.join(missing)} among {list_titles(titles)}; give "
            f"--column {missing[0]}=TITLE"
        )


def _missing(columns: Mapping[str, Column]) -> list[str]:
    """A file needs a gyro or an orientation, and all the columns of any quantity that it has."""
    needed = [group for group in _WHOLE if not columns.keys().isdisjoint(group)]
    needed = needed if ORIENTATION in needed or GYRO in needed else [GYRO, *needed]
    return [role for group in needed for role in group if role not in columns]


def list_titles(titles: list[str]) -> str:
    more = f" and {len(titles) - _MOST_LISTED:,} more" if titles[_MOST_LISTED:] else ""
    return ", ".join(repr(title.strip()[:60]) for title in titles[:_MOST_LISTED]) + more


def _splits(line: str) -> Iterator[tuple[str, list[str]]]:
    """Give a line's cells by each delimiter that it could have."""
    spaced = not any(mark in line for mark in ",;\t")
    for delimiter in "" if "\0" in line else ",;\t|" + " " * spaced:
        try:
            reader = csv.reader([line.lstrip("# ")], delimiter=delimiter, skipinitialspace=True)
            yield delimiter, next(reader, [])
        except csv.Error:  # one enormous cell
            continue
