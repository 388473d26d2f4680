"""What each storage format gives of one file of a bag."""

from __future__ import annotations

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from pathlib import Path

Raw = tuple[str, int, bytes]  # topic, time of recording, message


@dataclass(frozen=True)
class Topic:
    name: str
    kind: str
    encoding: str


class Part:
    """It holds its file open only while it reads, as a bag may have thousands."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.counts: dict[Topic, int] = {}
        self.cut_short = False

    def messages(self, topics: Collection[str]) -> Iterator[Raw]:
        """Give these topics' messages in the order of their times of recording."""
        raise NotImplementedError

    def _count(self, topic: Topic, count: int) -> None:
        if count:
            self.counts[topic] = self.counts.get(topic, 0) + count
