"""What is wrong with a stream, in sentences that say what to do about it."""

from quat_attitude.findings.finding import ERROR, LEVELS, NOTE, WARNING, Finding
from quat_attitude.findings.hints import unused_aids
from quat_attitude.findings.stream import (
    UnusableStreamError,
    control,
    find,
    raise_if_unusable,
)

__all__ = [
    "ERROR",
    "LEVELS",
    "NOTE",
    "WARNING",
    "Finding",
    "UnusableStreamError",
    "control",
    "find",
    "raise_if_unusable",
    "unused_aids",
]
