"""Which build of the package is running."""

import platform

from quat_attitude.engine import pipeline

VERSION = "0.1.0"
COMPILED = not pipeline.__file__.endswith(".py")


def describe_build() -> str:
    kind = "compiled" if COMPILED else "uncompiled"
    host = f"Python {platform.python_version()}, {platform.machine()}"
    return f"quat_attitude {VERSION} ({kind}; {host})"
