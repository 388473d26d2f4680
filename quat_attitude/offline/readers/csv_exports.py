"""What known programs write: text whose columns cannot be told by name, and logs to convert."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import dataclass


@dataclass(frozen=True)
class Export:
    name: str
    columns: Mapping[str, str]  # for each role, a title or a number from 1
    time_unit: str
    row: str = ""  # without a header, the pattern of a row, with commas between its cells
    chatter: str = ""  # the pattern of lines that the program prints among the rows


def _axes(letter: str, titles: str) -> dict[str, str]:
    return {letter + axis: title for axis, title in zip("xyzw", titles.split(), strict=False)}


EXPORTS = (
    Export(
        "PX4's sensor_combined, with z down",
        {"time": "timestamp"}
        | _axes("g", "gyro_rad[0] gyro_rad[1] gyro_rad[2]")
        | _axes("a", "accelerometer_m_s2[0] accelerometer_m_s2[1] accelerometer_m_s2[2]"),
        "us",
    ),
    *(
        Export(
            "ArduPilot's IMU, with z down",
            {"time": "TimeUS"}
            | instance
            | _axes("g", "GyrX GyrY GyrZ")
            | _axes("a", "AccX AccY AccZ"),
            "us",
        )
        for instance in ({"instance": "I"}, {})
    ),
    Export(
        "ros2 topic echo",
        {"time": "1", "nanoseconds": "2", "q-": "8", "g-": "20", "a-": "32"}
        | _axes("q", "4 5 6 7")
        | _axes("g", "17 18 19")
        | _axes("a", "29 30 31"),
        "s",
        row=r"[\d.]+,[\d.]+,(?![-+.\de]+,)[^,]*(,[^,]*){36},[^,]+,?",
        chatter=r"A message was lost|\ttotal count",
    ),
    *(
        Export("", {"time": whole, "nanoseconds": part}, "s")
        for whole, part in (
            ("secs", "nsecs"),
            ("sec", "nsec"),
            ("sec", "nanosec"),
            ("seconds", "nanoseconds"),
        )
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


def find_export(cells: list[str]) -> Export | None:
    """Give the export that has this header or, if it has none, this row."""
    titles = [cell.strip().lower() for cell in cells]
    for export in EXPORTS:
        if export.row:
            if re.fullmatch(export.row, ",".join(t.replace(",", ".") for t in titles)):
                return export
        elif {title.lower() for title in export.columns.values()} <= set(titles):
            return export
    return None


def describe_log(start: bytes) -> str:
    """Say what a binary log is and how to convert it, or nothing if it is not one."""
    return next((text for magic, text in _LOGS.items() if start.startswith(magic)), "")
