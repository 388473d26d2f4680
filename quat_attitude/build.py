"""Which build of the package is running."""

import platform
from pathlib import Path

from quat_attitude.engine import pipeline

VERSION = "0.4.0"
MISSING_PACKAGE = "which needs the Python package"
COMPILED = not pipeline.__file__.endswith(".py")

_ADVICE = Path(__file__).with_name("uncompiled.txt")  # left by a build that could not compile
_FROM_SOURCE = (
    "Uncompiled, it gives the same results, but takes more CPU. It runs from its source folder. To "
    "compile it, run this in the workspace: rm -r build/quat_attitude install/quat_attitude && "
    "colcon build --packages-select quat_attitude"
)


def describe_build() -> str:
    kind = "compiled" if COMPILED else "uncompiled"
    host = f"Python {platform.python_version()}, {platform.machine()}"
    return f"quat_attitude {VERSION} ({kind}; {host})"


def advice() -> list[str]:
    """Say what an uncompiled build loses, and how to get a compiled one."""
    if COMPILED:
        return []
    return [_ADVICE.read_text(encoding="utf-8") if _ADVICE.exists() else _FROM_SOURCE]
