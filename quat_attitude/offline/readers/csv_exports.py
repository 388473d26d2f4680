"""What known programs write: their own titles and unstated units, and logs to convert."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from decimal import Decimal

from quat_attitude.offline.errors import InputError
from quat_attitude.offline.readers.csv_titles import bare

Factor = float | Callable[[str], Decimal]  # or a function of the lines above the header


@dataclass(frozen=True)
class Export:
    name: str
    columns: Mapping[str, str]  # those that it is known by: for a role, a title or a number from 1
    # For a role, or its first letter: the unit where a title states none, and what turns the
    # numbers into that.
    units: Mapping[str, tuple[str, Factor]] = field(default_factory=dict)
    row: str = ""  # without a header, the pattern of a row, with commas between its cells
    chatter: str = ""  # the pattern of lines that the program prints among the rows
    above: str = ""  # the pattern that the lines above the header match from their start
    optional: Mapping[str, str] = field(default_factory=dict)  # more columns; "" leaves one out
    wraps: int = 0  # the count at which its clock goes back to 0


def _axes(letter: str, titles: str) -> dict[str, str]:
    return {letter + axis: title for axis, title in zip("xyzw", titles.split(), strict=False)}


def _stated(above: str, name: str, default: str = "1") -> Decimal:
    """Give the scale that a line above the header states."""
    line = re.search(rf"^\W*{name}\W(.*)", above, re.MULTILINE)
    text = line[1].strip(' ",;\t').replace(",", ".") if line else default
    if not re.fullmatch(r"\d*\.?\d+([eE][-+]?\d\d?)?", text) or not Decimal(text):
        raise InputError(f"its {name} of {text[:40]!r} is not a positive number")
    return Decimal(text)


def _blackbox_rate(above: str) -> Decimal:
    """Its gyroScale gives radians for each microsecond."""
    tenths = re.search(r"^\W*blackbox_high_resolution\W+1", above, re.MULTILINE)
    return _stated(above, "gyroScale") * 10 ** (5 if tenths else 6)


_BLACKBOX = _axes("g", "gyroADC[0] gyroADC[1] gyroADC[2]")
_BLACKBOX |= _axes("a", "accSmooth[0] accSmooth[1] accSmooth[2]")
_MICROSECONDS = {"t": ("us", 1)}

EXPORTS = (
    Export(
        "PX4's sensor_combined, with z down",
        {"time": "timestamp"}
        | _axes("g", "gyro_rad[0] gyro_rad[1] gyro_rad[2]")
        | _axes("a", "accelerometer_m_s2[0] accelerometer_m_s2[1] accelerometer_m_s2[2]"),
        _MICROSECONDS,
    ),
    Export(
        "ArduPilot's IMU, with z down",
        {"time": "TimeUS", "gx": "GyrX"},
        _MICROSECONDS,
        optional={"instance": "I"},
    ),
    Export(
        "ros2 topic echo",
        {"time": "1", "nanoseconds": "2", "q-": "8", "g-": "20", "a-": "32"}
        | _axes("q", "4 5 6 7")
        | _axes("g", "17 18 19")
        | _axes("a", "29 30 31"),
        row=r"[\d.]+,[\d.]+,(?![-+.\de]+,)[^,]*(,[^,]*){36},[^,]+,?",
        chatter=r"A message was lost|\ttotal count",
    ),
    Export(
        "Betaflight's Blackbox Explorer",
        _BLACKBOX,
        _MICROSECONDS
        | {"g": ("rad/s", _blackbox_rate), "a": ("g", lambda above: 1 / _stated(above, "acc_1G"))},
        above=r"(?ms).*^\W*gyroScale\W",
    ),
    Export(
        "Betaflight's blackbox_decode",
        _BLACKBOX,
        _MICROSECONDS | {"g": ("deg/s", 1), "a": ("g", 1 / 2048)},
    ),
    Export(
        "Gyroflow",
        {"gx": "gx"},
        {
            "t": ("s", lambda above: _stated(above, "tscale", "0.001")),
            "g": ("rad/s", lambda above: _stated(above, "gscale")),
            "a": ("g", lambda above: _stated(above, "ascale")),
            "m": ("gauss", lambda above: _stated(above, "mscale")),
        },
        above=r"(?ms).*^\W*(GYROFLOW|CAMERA) IMU LOG",
    ),
    Export(
        "Movella DOT",
        {"time": "SampleTimeFine", "gx": "Gyr_X"},
        _MICROSECONDS | {"g": ("deg/s", 1), "a": ("m/s^2", 1), "m": ("gauss", 1)},
        above=r"(?ms)(?!.*^\W*//)",  # MT Manager has the same titles, in other units
        wraps=1 << 32,
    ),
    Export(
        "OpenLog Artemis",
        {"time": "rtcTime", "gx": "gX", "ax": "aX"},
        # The ICM-20948's magnetometer has its y and z the other way round.
        {"g": ("deg/s", 1), "a": ("g", 0.001), "m": ("uT", -1), "mx": ("uT", 1)},
        optional={"time": "micros"},
        wraps=1 << 32,
    ),
    Export(
        "Physics Toolbox",
        _axes("a", "gFx gFy gFz"),  # its ax is without gravity
        {"t": ("s", 1), "g": ("rad/s", 1), "a": ("g", 1), "m": ("uT", 1)},
        optional=_axes("m", "Bx By Bz") | {"speed": ""},  # a speed from GNSS is not along x
    ),
)

# By their first bytes.
_LOGS = {
    b"ULog\x01\x12\x35": (
        "a PX4 ULog. Convert it with `ulog2csv -m sensor_combined FILE`, from the package pyulog, "
        "and replay the CSV file"
    ),
    b"\xa3\x95\x80": (
        "an ArduPilot log. Convert it with `mavlogdump.py --format csv --types IMU FILE > "
        "imu.csv`, from the package pymavlink, and replay imu.csv"
    ),
}


def find_export(cells: list[str], above: str) -> Export | None:
    """Give the export that has this header or, if it has none, this row."""
    titles = {bare(cell) for cell in cells}
    for export in EXPORTS:
        if export.row:
            row = ",".join(cell.strip().lower().replace(",", ".") for cell in cells)
            if re.fullmatch(export.row, row):
                return export
        elif set(map(bare, export.columns.values())) <= titles and re.match(export.above, above):
            return export
    return None


def describe_log(start: bytes) -> str:
    """Say what a binary log is and how to convert it, or nothing if it is not one."""
    return next((text for magic, text in _LOGS.items() if start.startswith(magic)), "")
