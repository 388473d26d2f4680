"""A note, a warning or an error about a stream."""

from dataclasses import dataclass

NOTE, WARNING, ERROR = 0, 1, 2  # as in diagnostic_msgs
LEVELS = ("note", "warning", "error")


@dataclass(frozen=True)
class Finding:
    key: str
    level: int
    text: str
    count: int = 0  # for something that happened, how often; 0 for something that holds now
