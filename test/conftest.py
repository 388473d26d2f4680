"""Decides which tiers can run here, and makes sure which build is being tested.

QUAT_ATTITUDE_REQUIRE lists what must be there, such as "compiled,offline,node,launches".
"""

import filecmp
import importlib.util
import os
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parent.parent

# `colcon test` runs in the source folder, which would hide the installed, compiled package.
_elsewhere = [entry for entry in sys.path if Path(entry).resolve() != ROOT]
if importlib.machinery.PathFinder.find_spec("quat_attitude", _elsewhere):
    sys.path[:] = _elsewhere

import quat_attitude  # noqa: E402
from quat_attitude import build  # noqa: E402

sys.path.append(str(ROOT))  # for `training`, which is not installed

# Keep the tests' ROS traffic away from any robot, from other test runs, and from other workers.
_domain = int(os.environ.get("ROS_DOMAIN_ID", 30 + os.getpid() % 40))
os.environ["ROS_DOMAIN_ID"] = str(_domain + int(os.environ.get("PYTEST_XDIST_WORKER", "gw0")[2:]))
if os.environ.get("ROS_DISTRO") == "humble":
    os.environ.setdefault("ROS_LOCALHOST_ONLY", "1")
os.environ.setdefault("ROS_AUTOMATIC_DISCOVERY_RANGE", "LOCALHOST")


def _has(*modules):
    return all(importlib.util.find_spec(name) for name in modules)


def _in_a_workspace(package="quat_attitude"):
    prefixes = os.environ.get("AMENT_PREFIX_PATH", "").split(os.pathsep)
    return any(Path(prefix, "share", package, "launch").is_dir() for prefix in prefixes)


# For each optional part: whether it is here, what it needs, and the tests that need it.
PARTS = {
    "compiled": (build.COMPILED, "a compiled build", ["test_compiled.py"]),
    "offline": (
        _has("rosbags", "mcap", "matplotlib", "scipy"),
        "rosbags, mcap, matplotlib and scipy",
        [
            "offline",
            "training",
            *(
                f"launches/test_{name}.py"
                for name in (
                    "verify_run",
                    "odometry_run",
                    "mower_run",
                    "replay_paths",
                    "two_robots",
                )
            ),
        ],
    ),
    "node": (_has("rclpy"), "rclpy", ["node"]),
    "launches": (
        _has("launch_testing") and _in_a_workspace(),
        "ROS 2, with this package built by colcon",
        ["launches"],
    ),
    "localization": (
        _in_a_workspace("robot_localization"),
        "robot_localization",
        ["launches/test_localization.py", "launches/test_outdoor_run.py"],
    ),
}
collect_ignore = [path for here, _, paths in PARTS.values() if not here for path in paths]


def pytest_configure(config):
    for name in filter(None, os.environ.get("QUAT_ATTITUDE_REQUIRE", "").split(",")):
        if not PARTS[name][0]:
            raise pytest.UsageError(f"The {name} tests are required, and need {PARTS[name][1]}.")
    installed, source = Path(quat_attitude.__file__).parent, ROOT / "quat_attitude"
    for path in [*source.rglob("*.py"), *source.glob("*.bin")]:
        copy = installed / path.relative_to(source)
        if not copy.exists() or not filecmp.cmp(path, copy, shallow=False):
            raise pytest.UsageError(f"{copy} is not the same as {path}: build again.")


def pytest_sessionfinish(session):
    skipped = session.config.pluginmanager.get_plugin("terminalreporter").stats.get("skipped")
    if skipped:
        session.exitstatus = pytest.ExitCode.TESTS_FAILED


def pytest_terminal_summary(terminalreporter):
    passed = [report.nodeid for report in terminalreporter.stats.get("passed", [])]
    node, launches = (sum(f"{name}/" in test for test in passed) for name in ("node", "launches"))
    write = terminalreporter.write_line
    write(f"Tested {build.describe_build()} at {Path(quat_attitude.__file__).parent}")
    write(f"Tier 1, no ROS: {len(passed) - node - launches or 'none'} ran")
    write(f"Tier 2, the node on rclpy: {node or 'none'} ran")
    write(f"Tier 3, launch files: {launches or 'none'} ran")
    for name, (here, needs, _) in PARTS.items():
        if not here:
            write(f"NOT RUN: the {name} tests, which need {needs}")


@pytest.fixture
def command(capsys):
    """The command line, run in this process."""
    from recordings import Command

    return Command(capsys)
