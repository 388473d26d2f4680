"""A CSV file's rows as events."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping
from contextlib import ExitStack
from pathlib import Path

from quat_attitude.offline.errors import InputError
from quat_attitude.offline.readers import csv_columns, csv_time, csv_titles
from quat_attitude.offline.readers.csv_table import Row, Table, list_titles
from quat_attitude.offline.readers.csv_titles import (
    ACCEL,
    FIX,
    GYRO,
    MAG,
    ORIENTATION,
)
from quat_attitude.offline.readers.recording import Recording
from quat_attitude.settings import TESLA, Settings
from quat_attitude.wire import inputs
from quat_attitude.wire.inputs import Event

_EARTH_TESLA = 50e-6
_NOT_DEGREES = "A latitude or longitude is not in decimal degrees, so such fixes are not used."
_FOOT = 0.3048


class CsvRecording(Recording):
    def __init__(
        self,
        path: Path,
        stack: ExitStack,
        topic: str | None = None,
        given: Mapping[str, str] | None = None,
        time_unit: str | None = None,
    ) -> None:
        super().__init__()
        self._table = table = Table(path, stack, topic, given or {})
        self._time_unit, columns = time_unit, table.columns
        for setting, roles in (("gyro_unit", GYRO), ("accel_unit", ACCEL)):
            if unit := csv_columns.unit_of(columns, roles):
                self.stated[setting] = unit
        if titles := [c.title for r, c in columns.items() if csv_columns.has_unknown_unit(r, c)]:
            self.notes.append(
                f"The unit of {', '.join(titles)} is not one we know, so the numbers are taken as "
                "they are: in gyro_unit, accel_unit, m/s, degrees or metres."
            )
        stray = [each for each in table.unused if (csv_titles.look_up(each) or "-")[0] in MAG]
        lacking = [role for role in GYRO + ACCEL + MAG * bool(stray) if role not in columns]
        if lacking and table.unused and not table.export:
            self.notes.append(
                f"{list_titles(table.unused)} {'are' if table.unused[1:] else 'is'} not used. For "
                f"{', '.join(lacking)}, give --column {lacking[0]}=TITLE and so on."
            )
        aids = [aid.description for aid in inputs.AIDS if columns.keys() & aid.roles]
        origin = f" of {table.export.name}" if table.export else ""
        self.description = f"CSV{origin}" + f", with {' and '.join(aids)}" * bool(aids)

    def progress(self) -> float:
        return self._table.progress()

    def events(self, settings: Settings) -> Iterator[Event]:
        table, columns = self._table, self._table.columns
        if not table.preview:
            raise InputError("it has a header but no rows")
        stamp = csv_time.stamps(table, self._time_unit, settings.constant_dt)
        arrival = csv_time.arrivals(table, settings.constant_dt)
        factor = None  # from the file's unit of field to mag_unit, or else to tesla
        speeds = [
            (aid, roles, csv_columns.METRES_A_SECOND[csv_columns.unit_of(columns, roles) or "m/s"])
            for aid in (inputs.ODOMETRY, inputs.VELOCITY)
            if (roles := tuple(role for role in aid.roles if role in columns))
        ]
        height = _FOOT if csv_columns.unit_of(columns, FIX[2:]) == "ft" else 1.0
        for row in filter(self._is_first_imus, table.rows()):
            imu = table.values(row, GYRO, "g-"), table.values(row, ACCEL, "a-")
            orientation, field = table.values(row, ORIENTATION, "q-"), table.values(row, MAG)
            sampled, arrival_ns = any(imu) or bool(orientation), arrival(row)
            stamped = sampled or "time" not in columns or table.text(row, "time")
            stamp_ns = stamp(row) if stamped else arrival_ns
            if sampled:
                gyro, accel = (part or (math.nan,) * 3 for part in imu)
                yield inputs.IMU, arrival_ns, stamp_ns, gyro + accel + (orientation or (0.0,) * 4)
            if field and 1e-30 < math.hypot(*field) < 1e30:
                factor = factor or self._tesla(math.hypot(*field)) / TESLA.get(settings.mag_unit, 1)
                yield inputs.MAG, arrival_ns, stamp_ns, tuple(part * factor for part in field)
            for aid, roles, unit in speeds:
                values = tuple(part * unit for part in table.values(row, roles))
                if values and not math.isnan(values[0]):
                    yield aid, arrival_ns, stamp_ns, values + (0.0,) * (aid.count - len(values))
            if FIX[0] in columns and (fix := self._fix(row, height)):
                yield inputs.FIX, arrival_ns, stamp_ns, (*fix, inputs.NO_STATUS, 0.0, 0.0, 0.0)
        if table.cut_off_in:
            self.cut_off(f"The file was cut off in line {table.cut_off_in}, which is left out.")

    def _fix(self, row: Row, height: float) -> tuple[float, ...]:
        """Give a row's fix, if it has one. `height` is the altitude's unit, in metres."""
        table = self._table
        if table.is_blank(row, FIX[0]):
            return ()
        latitude, longitude = table.values(row, FIX[:2]) or (math.inf, math.inf)
        if abs(latitude) > 90 or abs(longitude) > 360:
            self.notes += [_NOT_DEGREES] * (_NOT_DEGREES not in self.notes)
            return ()
        (altitude,) = table.values(row, FIX[2:]) or (math.nan,)
        return latitude, longitude, altitude * height

    def _is_first_imus(self, row: Row) -> bool:
        """An autopilot logs all its IMUs in one table."""
        table = self._table
        if "instance" not in table.columns:
            return True
        return table.text(row, "instance") == table.text(table.preview[0], "instance")

    def _tesla(self, strength: float) -> float:
        unit = csv_columns.unit_of(self._table.columns, MAG)
        if unit is None:
            unit = min(TESLA, key=lambda unit: abs(math.log(strength * TESLA[unit] / _EARTH_TESLA)))
            if unit != "T":
                self.notes.append(f"The magnetometer states no unit; its size suggests {unit}.")
        return TESLA[unit]
