"""The `quat-attitude` command's arguments and exit status. `offline.commands` does the work."""

from __future__ import annotations

import argparse
import io
import math
import sys
from collections.abc import Sequence
from pathlib import Path

from quat_attitude.build import describe_build
from quat_attitude.offline.errors import InputError, describe_os_error
from quat_attitude.offline.readers.csv_columns import NANOSECONDS, ROLES
from quat_attitude.offline.signals import Stopped, stopping_on_signals
from quat_attitude.offline.text import print_lines
from quat_attitude.settings import SettingError
from quat_attitude.wire import inputs, topics

_ROSDEP = "rosdep install --from-paths src --ignore-src -y"


def main(arguments: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(prog="quat-attitude")
    add_arguments(parser)
    return run(parser.parse_args(arguments), parser.prog)


def run(args: argparse.Namespace, program: str) -> int:
    """Give 0 when done, 1 when a check failed, and 2 when the work could not be done."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # for a terminal that is not UTF-8
    try:
        with stopping_on_signals():
            from quat_attitude.offline import commands  # help and completion need not wait for it

            status: int = getattr(commands, args.command)(args)
            return status
    except ModuleNotFoundError as error:
        text = f"The Python package {error.name} is missing. Run `{_ROSDEP}` in your workspace."
    except (InputError, SettingError, Stopped) as error:
        text = str(error)
    except OSError as error:
        text = describe_os_error(error)
    print_lines(f"{program}: {text}", file=sys.stderr)
    return 2


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Make a parser ours. `ros2 attitude` brings one of its own."""
    parser.description = "Attitude from IMU recordings, exactly as the node computes it."
    parser.epilog = "Exit status: 0 done, 1 a check failed, 2 the work could not be done."
    parser.add_argument("--version", action="version", version=describe_build())
    commands = parser.add_subparsers(dest="command", required=True)

    add = commands.add_parser("demo", help="replay and draw a simulated loop").add_argument
    add("-o", "--output", type=Path, default=Path("quat_attitude_demo"), metavar="FOLDER")

    replay = commands.add_parser("replay", help="compute attitude from a bag or a CSV file")
    add = replay.add_argument
    add("recording", type=Path)
    add("-o", "--output", type=Path, metavar="OUT", help="a .csv or .mcap file, or a new folder")
    add("--q16", action="store_true", help="write the CSV as Q16.16 and 16-bit angles")
    add("--plot", type=Path, metavar="OUT.png", help="draw the run on one sheet")
    add("--smooth", action="store_true", help="use the future too; not bit for bit")
    add("--truth", metavar="TOPIC|TRACK.csv", help="compare with a topic, or an earlier replay")
    add("--json", action="store_true", help="print the summary as JSON")
    _add_reading_options(replay)

    check = commands.add_parser("check", help="gate CI on recordings")
    add = check.add_argument
    add("recordings", type=Path, nargs="+", metavar="recording", help="or a folder of them")
    add("--baseline", type=Path, metavar="FOLDER|FILE.json", help="default: beside each recording")
    add("--update", action="store_true", help="write the baselines")
    add("--tolerance-deg", type=_amount, metavar="DEG", help="default: bit for bit")
    add("--truth", metavar="TOPIC|TRACK.csv", help="the true orientation")
    add("--max-tilt-deg", type=_amount, metavar="DEG", help="RMS against the truth; default: 2")
    add("--max-yaw-deg", type=_amount, metavar="DEG", help="RMS drift against the truth")
    add("--min-truth-percent", type=_amount, metavar="N", help="of the run; default: 80")
    add("--settle", type=_amount, metavar="S", help="seconds the truth does not score")
    for name in ("dropped", "gaps", "gimbal-warnings"):
        add(f"--max-{name}", type=_count, metavar="N")
    add("--fail-on", choices=["warning", "error"], help="findings; this needs no baseline")
    add("--json", action="store_true", help="print the verdicts as JSON")
    add("--report", type=Path, metavar="OUT.html", help="write a page with findings and plots")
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

    add = commands.add_parser(
        "extract", help="copy a bag's inputs to a plain ROS 2 bag"
    ).add_argument
    add("bag", type=Path)
    add("-o", "--output", type=Path, required=True, metavar="OUT_BAG", help="a new folder")


def _add_reading_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("reading a recording").add_argument
    add(
        "--topic",
        action="append",
        default=[],
        help="the Imu topic or the journal; twice, for rates and acceleration",
    )
    for topic, option in topics.AIDS.items():
        add(f"--{option}", metavar="TOPIC", help=inputs.BY_TOPIC[topic].description)
    add(
        "--params-file",
        type=Path,
        action="append",
        default=[],
        metavar="NODE.yaml",
        help="the node's own settings; may be repeated",
    )
    add("--node", metavar="NAME", help="whose settings to take from them; default: the only node's")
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
