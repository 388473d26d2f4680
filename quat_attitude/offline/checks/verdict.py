"""What `check` has found of one recording, as lines, JSON and JUnit."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from xml.etree import ElementTree

from quat_attitude.offline.checks.truth import Scores
from quat_attitude.offline.replay import Summary
from quat_attitude.offline.text import printable

RESULTS = ("ok", "FAIL", "ERROR")  # by status


@dataclass
class Verdict:
    recording: Path
    passed: list[str] = field(default_factory=list)
    failed: list[str] = field(default_factory=list)
    error: str = ""  # why it could not be checked at all
    summary: Summary | None = None
    truth: Scores | None = None
    baseline: Scores | None = None  # how far the run is from the one that was stored
    plot: str = ""  # as SVG, for a report

    def add(self, ok: bool, text: str) -> None:
        (self.passed if ok else self.failed).append(text)

    def status(self) -> int:
        return 2 if self.error else 1 if self.failed else 0

    def severity(self) -> tuple[float, ...]:
        """Give what sorts the worst recording last."""
        episodes = self.summary.episodes if self.summary else []
        level = max((each.finding.level for each in episodes), default=0)
        moved = (self.baseline or {}).get("worst_deg", 0), (self.truth or {}).get("tilt_rms_deg", 0)
        lasted = sum(each.seconds() for each in episodes if each.finding.level)
        return self.status(), level, max(moved), lasted

    def lines(self) -> list[str]:
        if self.error:
            return [f"ERROR {self.error}"]
        checks = "; ".join(text.removesuffix(".") for text in self.failed or self.passed)
        head = f"{RESULTS[self.status()]} {self.recording}: {checks}"
        return [
            head,
            *(f"  - {text}" for text in (self.summary.sentences() if self.summary else ())),
        ]

    def __str__(self) -> str:
        return "\n".join(map(printable, self.lines()))

    def to_json(self) -> dict[str, object]:
        result = {"recording": str(self.recording), "result": RESULTS[self.status()].lower()}
        names = "passed", "failed", "error", "truth", "baseline"
        own = result | {name: getattr(self, name) for name in names}
        return own | (self.summary.to_json() if self.summary else {})


def worst_first(verdicts: Sequence[Verdict]) -> list[Verdict]:
    return sorted(verdicts, key=Verdict.severity, reverse=True)


def write_junit(verdicts: Sequence[Verdict], path: Path) -> None:
    statuses = [verdict.status() for verdict in verdicts]
    totals = {"tests": len(statuses), "failures": statuses.count(1), "errors": statuses.count(2)}
    suite = ElementTree.Element(
        "testsuite", {k: str(n) for k, n in totals.items()}, name="quat-attitude"
    )
    for verdict in verdicts:
        name = printable(str(verdict.recording))
        case = ElementTree.SubElement(suite, "testcase", classname="check", name=name)
        head, *sentences = map(printable, verdict.lines())
        if verdict.status():
            ElementTree.SubElement(case, "error" if verdict.error else "failure", message=head)
        if sentences:
            ElementTree.SubElement(case, "system-out").text = "\n".join(sentences)
    ElementTree.ElementTree(suite).write(path, encoding="utf-8", xml_declaration=True)
