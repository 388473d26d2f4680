"""The `quat-attitude` command's arguments and exit status. `offline.commands` does the work."""

from __future__ import annotations

import argparse
import math
import signal
import sys
from collections.abc import Sequence
from pathlib import Path

from quat_attitude.build import describe_build
from quat_attitude.offline.errors import InputError
from quat_attitude.offline.readers.csv_columns import NANOSECONDS, ROLES
from quat_attitude.settings import SettingError


def main(arguments: Sequence[str] | None = None) -> int:
    """Give 0 when done, 1 when a check failed, and 2 when the input or the call is unusable."""
    args = _parser().parse_args(arguments)
    try:
        # rosdep cannot install these, so a colcon build has the command without them.
        from quat_attitude.offline import commands

        status: int = getattr(commands, args.command)(args)
    except ModuleNotFoundError as error:
        return _refuse(
            f"This command needs {error.name}: pip install rosbags mcap matplotlib scipy orjson"
        )
    except (InputError, SettingError) as error:
        return _refuse(str(error))
    except OSError as error:
        return _refuse(f"{error.filename}: {error.strerror}." if error.filename else f"{error}.")
    except KeyboardInterrupt:
        return 128 + signal.SIGINT
    return status


def _refuse(text: str) -> int:
    print(f"quat-attitude: {text}", file=sys.stderr)
    return 2


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="quat-attitude",
        description="Attitude from IMU recordings, exactly as the node computes it.",
        epilog="Exit status: 0 done, 1 a check failed, 2 the input or the call is unusable.",
    )
    parser.add_argument("--version", action="version", version=describe_build())
    commands = parser.add_subparsers(dest="command", required=True)

    add = commands.add_parser("demo", help="replay and draw a simulated loop").add_argument
    add("-o", "--output", type=Path, default=Path("quat_attitude_demo"), metavar="FOLDER")

    replay = commands.add_parser("replay", help="compute attitude from a bag or a CSV file")
    add = replay.add_argument
    add("recording", type=Path)
    add("-o", "--output", type=Path, metavar="OUT.csv|OUT_BAG", help="a CSV file, or a new bag")
    add("--q16", action="store_true", help="write the CSV as Q16.16 and 16-bit angles")
    add("--plot", type=Path, metavar="OUT.png", help="draw the run on one sheet")
    add("--smooth", action="store_true", help="use the future too; not bit for bit")
    add("--truth", metavar="TOPIC|TRACK.csv", help="compare with a topic, or an earlier replay")
    add("--json", action="store_true", help="print the summary as JSON")
    _add_reading_options(replay)

    check = commands.add_parser("check", help="gate CI on recordings")
    add = check.add_argument
    add("recordings", type=Path, nargs="+", metavar="recording")
    add("--baseline", type=Path, metavar="FOLDER|FILE.json", help="default: beside each recording")
    add("--update", action="store_true", help="write the baselines")
    add("--tolerance-deg", type=_amount, metavar="DEG", help="default: bit for bit")
    add("--truth", metavar="TOPIC|TRACK.csv", help="the true orientation")
    add("--max-tilt-deg", type=_amount, metavar="DEG", help="RMS against the truth; default: 2")
    add("--max-yaw-deg", type=_amount, metavar="DEG", help="RMS drift against the truth")
    add("--settle", type=_amount, default=0.0, metavar="S", help="seconds the truth does not score")
    for name in ("dropped", "gaps", "gimbal-warnings"):
        add(f"--max-{name}", type=_count, metavar="N")
    add("--junit", type=Path, metavar="OUT.xml", help="write a JUnit report")
    add("-j", "--jobs", type=_count, metavar="N", help="default: one for each core")
    _add_reading_options(check)

    calibrate = commands.add_parser("calibrate", help="fit the sensors' errors to a recording")
    add = calibrate.add_argument
    add("recording", type=Path)
    add("-o", "--output", type=Path, metavar="OUT.yaml", help="a parameter file; else only print")
    add("--plot", type=Path, metavar="OUT.png", help="draw coverage and fit")
    _add_reading_options(calibrate)

    add = commands.add_parser(
        "verify", help="recompute a recorded journal bit for bit"
    ).add_argument
    add("bag", type=Path)
    add("--topic", help="the journal, if there are several")
    return parser


def _add_reading_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("reading a recording").add_argument
    add("--topic", help="the Imu topic or the journal")
    add("--odometry", metavar="TOPIC", help="an Odometry topic with the wheels' velocity")
    add("--velocity", metavar="TOPIC", help="a satellite receiver's velocity, ENU")
    add(
        "--params-file",
        type=Path,
        action="append",
        default=[],
        metavar="NODE.yaml",
        help="the node's own settings; may be repeated, and a later file wins",
    )
    add("-p", "--param", action="append", default=[], metavar="NAME:=VALUE", help="one setting")
    add(
        "--column",
        type=_column,
        action="append",
        default=[],
        metavar="ROLE=TITLE",
        help=f"a CSV column, by title or by number from 1; roles: {' '.join(ROLES)}",
    )
    add("--time-unit", choices=list(NANOSECONDS), help="of a CSV file's time column")


def _amount(text: str) -> float:
    if not 0 <= float(text) < math.inf:
        raise argparse.ArgumentTypeError(f"{text} is not a number from 0 up")
    return float(text)


def _count(text: str) -> int:
    if not text.isdecimal():
        raise argparse.ArgumentTypeError(f"{text} is not a whole number from 0 up")
    return int(text)


def _column(text: str) -> tuple[str, str]:
    role, _, title = text.partition("=")
    if role not in ROLES or not title:
        raise argparse.ArgumentTypeError(f"give ROLE=TITLE, with one of {', '.join(ROLES)}")
    return role, title
