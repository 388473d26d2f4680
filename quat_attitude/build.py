"""Which build of the package is running."""

import platform

from quat_attitude.engine import pipeline

VERSION = "0.3.0"
MISSING_PACKAGE = "This needs the Python package"
COMPILED = not pipeline.__file__.endswith(".py")


def describe_build() -> str:
    kind = "compiled" if COMPILED else "uncompiled"
    host = f"Python {platform.python_version()}, {platform.machine()}"
    return f"quat_attitude {VERSION} ({kind}; {host})"


def describe_missing(error: ModuleNotFoundError) -> list[str]:
    """Say how to get what rosdep has not. Ubuntu 24.04 refuses a bare `pip install`."""
    return [
        f"{MISSING_PACKAGE} {error.name}. In your workspace, run:",
        "  python3 -m venv --system-site-packages ~/ros_venv",
        "  ~/ros_venv/bin/pip install rosbags mcap zstandard lz4 orjson matplotlib scipy",
        "  ~/ros_venv/bin/python -m colcon build --packages-select quat_attitude",
    ]
