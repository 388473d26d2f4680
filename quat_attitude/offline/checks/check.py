"""The CI gate: recordings against baselines, ground truth and limits."""

from __future__ import annotations

import os
from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from xml.etree import ElementTree

from quat_attitude.offline import files
from quat_attitude.offline.checks import baseline
from quat_attitude.offline.checks.truth import TruthScore
from quat_attitude.offline.checks.workers import Death, in_processes
from quat_attitude.offline.errors import InputError, describe_os_error
from quat_attitude.offline.replay import Options, Replay, Summary, reading
from quat_attitude.settings import SettingError
from quat_attitude.timeline import distrusted, lacking

DEFAULT_MAX_TILT_DEG = 2.0


@dataclass(frozen=True)
class Criteria:
    """What a recording must meet. None leaves a limit out."""

    baseline: Path | None = None  # a .json file or a folder; None looks beside the recording
    update: bool = False
    tolerance_deg: float | None = None
    truth: str | None = None
    max_tilt_deg: float | None = None
    max_yaw_deg: float | None = None
    settle: float = 0.0
    max_dropped: int | None = None
    max_gaps: int | None = None
    max_gimbal_warnings: int | None = None

    def baseline_for(self, recording: Path) -> Path:
        whole = recording.parent if recording.name == "metadata.yaml" else recording
        whole = Path(os.path.abspath(whole))
        if self.baseline and self.baseline.suffix == ".json":
            return self.baseline
        return (self.baseline or whole.parent) / f"{whole.name}.baseline.json"


@dataclass
class Verdict:
    recording: Path
    passed: list[str] = field(default_factory=list)
    failed: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)  # about the file, such as that it was cut off
    error: str = ""  # why it could not be checked at all

    def add(self, ok: bool, text: str) -> None:
        (self.passed if ok else self.failed).append(text)

    def status(self) -> int:
        return 2 if self.error else 1 if self.failed else 0

    def __str__(self) -> str:
        if self.error:
            return f"ERROR {self.error}"
        word = "FAIL" if self.failed else "ok"
        return f"{word} {self.recording}: {'; '.join((self.failed or self.passed) + self.notes)}"


def check_all(
    recordings: Sequence[Path],
    options: Options,
    criteria: Criteria,
    jobs: int | None,
    progress: Callable[[float], None] = lambda _: None,
) -> list[Verdict]:
    if criteria.truth is None and (criteria.max_tilt_deg, criteria.max_yaw_deg) != (None, None):
        raise InputError("A limit on tilt or yaw needs a truth topic (--truth).")
    if len({criteria.baseline_for(each) for each in recordings}) < len(recordings):
        raise InputError(
            "Two recordings would share a baseline. Give --baseline a folder, and the recordings "
            "different names."
        )
    check = partial(_check, options, criteria)
    workers = min(len(recordings), jobs or os.cpu_count() or 1)
    verdicts: dict[int, Verdict] = {}

    def show(share: float) -> None:
        progress((len(verdicts) + share) / len(recordings))

    if workers == 1:
        for number, each in enumerate(recordings):
            verdicts[number] = check(each, show)
    else:
        with closing(in_processes(check, recordings, workers)) as outcomes:
            for number, outcome in outcomes:
                path = recordings[number]
                if isinstance(outcome, Death):
                    outcome = Verdict(path, error=f"{path}: {outcome}")
                verdicts[number] = outcome
                show(0)
    return [verdicts[number] for number in sorted(verdicts)]


def _check(
    options: Options,
    criteria: Criteria,
    path: Path,
    progress: Callable[[float], None] = lambda _: None,
) -> Verdict:
    verdict, seconds = Verdict(path), baseline.Seconds()
    try:
        with reading(path) as stack:
            replay = Replay(path, stack, options)
            truth = TruthScore(replay, criteria.truth, criteria.settle) if criteria.truth else None
            summary = replay.run([seconds, truth] if truth else [seconds], progress)
            _check_limits(verdict, summary, criteria)
            if truth:
                _check_truth(verdict, truth, criteria)
            _check_baseline(verdict, seconds.baseline(replay.settings), summary, criteria)
            verdict.notes = replay.recording.notes
    except InputError as error:
        verdict.error = str(error)
    except SettingError as error:
        verdict.error = f"{path}: {error}"
    except OSError as error:
        verdict.error = f"{path}: {describe_os_error(error)}"
    return verdict


def _check_limits(verdict: Verdict, summary: Summary, criteria: Criteria) -> None:
    for episode in distrusted(summary.episodes):
        verdict.add(False, f"distrusted {episode.when()}: {episode.finding.text}")
    for episode in lacking(summary.episodes):
        verdict.add(False, f"{episode.when()}: {episode.finding.text}")
    for name, count, limit in (
        ("dropped samples", sum(summary.dropped.values()), criteria.max_dropped),
        ("gaps", summary.gaps, criteria.max_gaps),
        ("gimbal warnings", summary.gimbal_warnings, criteria.max_gimbal_warnings),
    ):
        if limit is not None:
            verdict.add(count <= limit, f"{name}: {count} (limit {limit})")


def _check_truth(verdict: Verdict, truth: TruthScore, criteria: Criteria) -> None:
    if not truth.compared:
        verdict.add(
            False, f"nothing to compare: no valid {criteria.truth} is stamped within the run"
        )
        return
    max_tilt = DEFAULT_MAX_TILT_DEG if criteria.max_tilt_deg is None else criteria.max_tilt_deg
    limits = {"tilt error": max_tilt, "yaw drift": criteria.max_yaw_deg}
    for (name, limit), value in zip(limits.items(), truth.rms_deg(), strict=True):
        if limit is not None:
            verdict.add(value <= limit, f"{name}: {value:.3g}° RMS (limit {limit:g}°)")


def _check_baseline(
    verdict: Verdict, found: baseline.Baseline, summary: Summary, criteria: Criteria
) -> None:
    path = criteria.baseline_for(verdict.recording)
    if criteria.update:
        if verdict.failed:
            verdict.add(False, "so the baseline was not written")
            return
        if path.exists() and baseline.FORMAT.encode() not in path.read_bytes():
            raise InputError(f"{path} is not a baseline, so it was left alone")
        path.parent.mkdir(parents=True, exist_ok=True)
        with files.whole(path) as draft:
            draft.write_text(baseline.to_text(found, summary.digest), encoding="ascii")
        verdict.add(True, f"wrote {path}")
    elif path.exists():
        _compare(verdict, baseline.read(path), found, criteria.tolerance_deg)
    elif (
        criteria.baseline
        or criteria.tolerance_deg is not None
        or not (verdict.passed or verdict.failed)
    ):
        verdict.add(False, f"nothing to compare: there is no {path} (write it with --update)")
    else:
        verdict.add(True, "no baseline compared")


def _compare(
    verdict: Verdict,
    stored: baseline.Baseline,
    found: baseline.Baseline,
    tolerance_deg: float | None,
) -> None:
    if difference := baseline.first_difference(stored, found, tolerance_deg):
        verdict.failed += [difference, *baseline.causes(stored, found)]
        return
    how = "bit for bit" if tolerance_deg is None else f"within {tolerance_deg:g}°"
    verdict.add(True, f"matches the baseline {how}")
    if not stored.has_control and any(second.control for second in found.seconds):
        verdict.add(True, "it holds no error or command, so write it again with --update")


def write_junit(verdicts: Sequence[Verdict], path: Path) -> None:
    statuses = [verdict.status() for verdict in verdicts]
    totals = {"tests": len(statuses), "failures": statuses.count(1), "errors": statuses.count(2)}
    suite = ElementTree.Element(
        "testsuite", {k: str(n) for k, n in totals.items()}, name="quat-attitude"
    )
    for verdict in verdicts:
        name = files.printable(str(verdict.recording))
        case = ElementTree.SubElement(suite, "testcase", classname="check", name=name)
        if verdict.status():
            tag = "error" if verdict.error else "failure"
            ElementTree.SubElement(case, tag, message=files.printable(str(verdict)))
    ElementTree.ElementTree(suite).write(path, encoding="utf-8", xml_declaration=True)
