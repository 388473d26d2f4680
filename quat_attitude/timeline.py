"""When each finding began and how long it held, over a whole recording."""

from __future__ import annotations

from dataclasses import dataclass

from quat_attitude import findings
from quat_attitude.core.scalar import SECOND
from quat_attitude.engine.status import Status
from quat_attitude.findings import ERROR, LEVELS, NOTE, WARNING, Finding
from quat_attitude.findings.aids import REQUIRED

_APART_S = 1.0  # intervals that lie closer are one
_MOST_INTERVALS = 100  # for each finding; the last takes in all that follow


@dataclass
class Episode:
    """Times are seconds from the first sample."""

    finding: Finding
    intervals: list[list[float]]  # each from, and until
    holding: bool = False

    def seconds(self) -> float:
        return sum(end - start for start, end in self.intervals)

    def when(self) -> str:
        start, seconds, count = self.intervals[0][0], self.seconds(), len(self.intervals)
        if count > 1:
            total = f", for {seconds:.1f} s in all" if seconds >= 0.05 else ""
            return f"{count} times from {start:.1f} s to {self.intervals[-1][1]:.1f} s{total}"
        return (
            f"from {start:.1f} s, for {seconds:.1f} s" if seconds >= 0.05 else f"at {start:.1f} s"
        )

    def to_json(self) -> dict[str, object]:
        return {
            "finding": self.finding.text,
            "level": LEVELS[self.finding.level],
            "began": self.intervals[0][0],
            "seconds": self.seconds(),
            "spells": self.intervals,
        }


class Timeline:
    def __init__(self) -> None:
        self._episodes: dict[tuple[str, int], Episode] = {}

    def note(self, status: Status) -> None:
        """Take the status whenever it has changed, and at the end."""
        now = int(status.counts.elapsed_ns) / SECOND
        found = {(each.key, each.level): each for each in findings.find(status)}
        if status.counts.non_finite == 0:  # the one count that can fall
            self._episodes.pop(("non_finite", WARNING), None)
        for key, episode in self._episodes.items():
            if episode.holding:
                episode.intervals[-1][1], episode.holding = now, key in found
        for key, finding in found.items():
            if finding.count and (earlier := self._episodes.pop((finding.key, NOTE), None)):
                self._episodes[key] = earlier  # an incident that recurs may become a warning
            episode = self._episodes.setdefault(key, Episode(finding, [[now, now]]))
            if finding.count == 0 or finding.count > episode.finding.count:
                intervals = episode.intervals
                if now - intervals[-1][1] > _APART_S and len(intervals) < _MOST_INTERVALS:
                    intervals.append([now, now])
                intervals[-1][1] = now
            episode.finding, episode.holding = finding, finding.count == 0

    def episodes(self) -> list[Episode]:
        """List them, the most serious first. A note on a state that has passed is left out."""
        kept = [
            each
            for each in self._episodes.values()
            if each.holding or each.finding.count or each.finding.level > NOTE
        ]
        return sorted(kept, key=lambda each: -each.finding.level)


def distrusted(episodes: list[Episode]) -> list[Episode]:
    return [e for e in episodes if e.finding.level == ERROR and e not in missing_aids(episodes)]


def missing_aids(episodes: list[Episode]) -> list[Episode]:
    """List those of a required aid. In a short run, one may never have become an error."""
    return [each for each in episodes if each.finding.key.startswith(REQUIRED)]
