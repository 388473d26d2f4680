"""A phone app's export, which is a folder with a CSV file for each sensor."""

from __future__ import annotations

import csv
import heapq
import math
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

from quat_attitude.core.scalar import SECOND
from quat_attitude.offline.errors import InputError
from quat_attitude.offline.readers import csv_time
from quat_attitude.offline.readers.csv_table import Table
from quat_attitude.offline.readers.csv_titles import GYRO
from quat_attitude.offline.readers.recording import Recording
from quat_attitude.settings import TESLA, Settings
from quat_attitude.wire import inputs
from quat_attitude.wire.cdr import Stamped
from quat_attitude.wire.inputs import Event

_RATES, _FIELD = "Gyroscope.csv", "Magnetometer.csv"
_HELD_NS = SECOND // 4  # how far from a rate an acceleration may be


@dataclass(frozen=True)
class _App:
    name: str
    title: str  # that its header has
    columns: tuple[str, ...]  # the time, x, y and z
    time_unit: str
    accelerations: tuple[tuple[str, ...], ...]  # files that add up to the specific force


_APPS = (
    _App(
        "Sensor Logger",
        "seconds_elapsed",
        ("time", "x", "y", "z"),
        "ns",
        (("TotalAcceleration.csv",), ("Accelerometer.csv", "Gravity.csv")),
    ),
    _App("phyphox", "(s)", ("1", "2", "3", "4"), "s", (("Accelerometer.csv",),)),
)


def is_export(folder: Path) -> bool:
    return (folder / _RATES).is_file()


class FolderRecording(Recording):
    """Each rate is a sample, with the acceleration that is nearest in time."""

    def __init__(self, folder: Path, stack: ExitStack) -> None:
        super().__init__()
        with (folder / _RATES).open(encoding="utf-8-sig", errors="replace") as file:
            top = file.read(4096)
        app = next((each for each in _APPS if each.title in top), None)
        if app is None:
            raise InputError(f"its {_RATES} is not as phyphox or Sensor Logger writes it")
        present = {each.name for each in folder.iterdir() if each.is_file() and each.stat().st_size}
        forces = next((names for names in app.accelerations if present >= set(names)), None)
        if forces is None:
            wanted = ", or ".join(" and ".join(names) for names in app.accelerations)
            raise InputError(f"it has no acceleration with gravity; export {wanted}")
        self._app, self._forces, self._sign = app, forces, _sign(folder / "Metadata.csv")
        given, self._tables = dict(zip(("time", *GYRO), app.columns, strict=True)), {}
        for name in (_RATES, *forces, *({_FIELD} & present)):
            try:
                self._tables[name] = Table(folder / name, stack, None, given)
            except InputError as error:
                raise InputError(f"{name}: {error}") from None
        self.stated = {"gyro_unit": "rad/s", "accel_unit": "m/s^2"}
        self.description = f"CSV of {app.name}" + ", with a magnetometer" * (_FIELD in present)

    def progress(self) -> float:
        return self._tables[_RATES].progress()

    def events(self, settings: Settings) -> Iterator[Event]:
        factor = TESLA["uT"] / TESLA.get(settings.mag_unit, 1)
        fields = (
            (inputs.MAG, 0, stamp_ns, tuple(part * factor for part in values))
            for stamp_ns, values in (self._rows(_FIELD) if _FIELD in self._tables else ())
        )
        yield from heapq.merge(self._samples(), fields, key=lambda event: event[2])
        for name, table in self._tables.items():
            if table.cut_off_in:
                self.cut_off(f"{name} was cut off in line {table.cut_off_in}, which is left out.")

    def _samples(self) -> Iterator[Event]:
        parts = [_Nearest(self._rows(name)) for name in self._forces]
        for stamp_ns, gyro in self._rows(_RATES):
            axes = zip(*(part.at(stamp_ns) for part in parts), strict=True)
            accel = (self._sign * math.fsum(axis) for axis in axes)
            yield inputs.IMU, 0, stamp_ns, (*gyro, *accel, 0.0, 0.0, 0.0, 0.0)

    def _rows(self, name: str) -> Iterator[Stamped]:
        table = self._tables[name]
        try:
            stamp = csv_time.stamps(table, self._app.time_unit, 0.0)
            for row in table.rows():
                if (values := table.values(row, GYRO)) and all(map(math.isfinite, values)):
                    yield stamp(row), values
        except InputError as error:
            raise InputError(f"{name}: {error}") from None


class _Nearest:
    def __init__(self, rows: Iterator[Stamped]) -> None:
        self._rows = rows
        self._row, self._next = next(rows, None), next(rows, None)

    def at(self, stamp_ns: int) -> tuple[float, ...]:
        while self._row and self._next and self._row[0] + self._next[0] < 2 * stamp_ns:
            self._row, self._next = self._next, next(self._rows, None)
        near = self._row and abs(self._row[0] - stamp_ns) < _HELD_NS
        return self._row[1] if self._row and near else (math.nan,) * 3


def _sign(metadata: Path) -> float:
    """iOS gives the opposite of the specific force, unless Sensor Logger has standardised it."""
    if not metadata.is_file():
        return 1.0
    with metadata.open(encoding="utf-8-sig", errors="replace", newline="") as file:
        text = file.read(4096).lower()
    row = next(csv.DictReader(text.splitlines(), delimiter=max(",;\t", key=text.count)), {})
    return -1.0 if row.get("platform") == "ios" and row.get("standardisation") != "true" else 1.0
