"""The errors that the command line reports as one sentence."""

from collections.abc import Iterator
from contextlib import contextmanager

from quat_attitude.build import MISSING_PACKAGE

# pip installs these with us, but rosdep cannot. Ubuntu 24.04 refuses a bare `pip install`.
_INSTALL = {
    "zstandard": "sudo apt install python3-zstandard",
    "lz4": "sudo apt install python3-lz4",
    "rosbags": "PIP_BREAK_SYSTEM_PACKAGES=1 pip install --user rosbags",
}


class InputError(ValueError):
    """A file or an argument cannot be used."""


def describe_os_error(error: OSError) -> str:
    return f"{error.filename or 'Could not finish'}: {error.strerror or error}."


@contextmanager
def needing(package: str, why: str) -> Iterator[None]:
    """Around an import that only some files need, say how to get the package if it is missing."""
    try:
        yield
    except ModuleNotFoundError:
        raise InputError(f"{why}, {MISSING_PACKAGE} {package}. Run `{_INSTALL[package]}`") from None
