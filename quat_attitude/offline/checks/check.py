"""The CI gate: recordings against baselines, ground truth and limits."""

from __future__ import annotations

import os
from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from quat_attitude.findings import LEVELS
from quat_attitude.offline import files
from quat_attitude.offline.checks import baseline
from quat_attitude.offline.checks.baseline import Baseline
from quat_attitude.offline.checks.truth import TruthScore
from quat_attitude.offline.checks.verdict import Verdict
from quat_attitude.offline.checks.workers import WorkerDied, in_processes
from quat_attitude.offline.errors import InputError, describe_os_error
from quat_attitude.offline.options import Options
from quat_attitude.offline.replay import Replay, Summary, reading
from quat_attitude.offline.writers.panels import panels
from quat_attitude.offline.writers.svg import svg
from quat_attitude.offline.writers.traces import Traces
from quat_attitude.settings import SettingError
from quat_attitude.timeline import distrusted, missing_aids

DEFAULT_MAX_TILT_DEG = 2.0

_PLOT_SPANS = 1000


@dataclass(frozen=True)
class Criteria:
    """What a recording must meet. None leaves a limit out."""

    baseline: Path | None = None  # a .json file or a folder; None looks beside the recording
    update: bool = False
    tolerance_deg: float | None = None
    truth: str | None = None
    max_tilt_deg: float | None = None
    max_yaw_deg: float | None = None
    min_truth_percent: float = 80.0
    settle: float = 0.0
    max_dropped: int | None = None
    max_gaps: int | None = None
    max_gimbal_warnings: int | None = None
    fail_on: str | None = None  # the least level of a finding that fails

    def baseline_for(self, recording: Path) -> Path:
        whole = recording.parent if recording.name == "metadata.yaml" else recording
        whole = Path(os.path.abspath(whole))
        if self.baseline and self.baseline.suffix == ".json":
            return self.baseline
        return (self.baseline or whole.parent) / f"{whole.name}{baseline.SUFFIX}"


def check_all(
    recordings: Sequence[Path],
    options: Options,
    criteria: Criteria,
    jobs: int | None,
    progress: Callable[[float], None] = lambda _: None,
    plots: bool = False,
) -> list[Verdict]:
    if criteria.truth is None and (criteria.max_tilt_deg, criteria.max_yaw_deg) != (None, None):
        raise InputError("A limit on tilt or yaw needs a truth topic (--truth).")
    if len({criteria.baseline_for(each) for each in recordings}) < len(recordings):
        raise InputError(
            "Two recordings would share a baseline. Give --baseline a folder, and the recordings "
            "different names."
        )
    check = partial(_check, options, criteria, plots)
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
                if isinstance(outcome, WorkerDied):
                    outcome = Verdict(path, error=f"{path}: {outcome}")
                verdicts[number] = outcome
                show(0)
    return [verdicts[number] for number in sorted(verdicts)]


def _check(
    options: Options,
    criteria: Criteria,
    plot: bool,
    path: Path,
    progress: Callable[[float], None] = lambda _: None,
) -> Verdict:
    verdict, seconds = Verdict(path), baseline.Seconds()
    try:
        with reading(path) as stack:
            stored = _stored(criteria.baseline_for(path), criteria.update)
            options = options.or_else(stored.options) if stored else options
            replay = Replay(path, stack, options)
            truth = TruthScore(replay, criteria.truth, criteria.settle) if criteria.truth else None
            traces = Traces(replay.recording, truth, _PLOT_SPANS) if plot else None
            sinks = [sink for sink in (seconds, truth, traces) if sink]
            summary = verdict.summary = replay.run(sinks, progress)
            found = seconds.baseline(replay.settings, options, summary.digest)
            verdict.baseline = baseline.movement(stored, found) if stored else None
            _check_limits(verdict, summary, criteria)
            if truth:
                _check_truth(verdict, truth, criteria)
            if criteria.update:
                _update(verdict, found, criteria)
            else:
                _check_baseline(verdict, stored, found, criteria)
                if summary.cut_off and not (stored and baseline.same_length(stored, found)):
                    verdict.add(False, "it was cut off, and no baseline is of this part of it")
            if traces:
                moved = baseline.angles_between(stored, found) if stored else None
                verdict.plot = svg(panels(traces, summary, moved), summary.seconds)
    except InputError as error:
        verdict.error = str(error)
    except SettingError as error:
        verdict.error = f"{path}: {error}"
    except OSError as error:
        verdict.error = f"{path}: {describe_os_error(error)}"
    return verdict


def _stored(path: Path, updating: bool) -> Baseline | None:
    """One that is about to be replaced may be damaged."""
    try:
        return baseline.read(path) if path.exists() else None
    except baseline.DamagedBaselineError:
        if updating:
            return None
        raise


def _check_limits(verdict: Verdict, summary: Summary, criteria: Criteria) -> None:
    for episode in distrusted(summary.episodes):
        verdict.add(False, f"distrusted {episode.when()}: {episode.finding.text}")
    for episode in missing_aids(summary.episodes):
        verdict.add(False, f"{episode.when()}: {episode.finding.text}")
    if criteria.fail_on:
        level = LEVELS.index(criteria.fail_on)
        count = sum(episode.finding.level >= level for episode in summary.episodes)
        verdict.add(count == 0, f"{criteria.fail_on}s: {count or 'none'}")
    for name, count, limit in (
        ("dropped samples", sum(summary.dropped.values()), criteria.max_dropped),
        ("gaps", summary.gaps, criteria.max_gaps),
        ("gimbal warnings", summary.gimbal_warnings, criteria.max_gimbal_warnings),
    ):
        if limit is not None:
            verdict.add(count <= limit, f"{name}: {count} (limit {limit})")


def _check_truth(verdict: Verdict, truth: TruthScore, criteria: Criteria) -> None:
    if not truth.compared:
        where = "the run" + " after --settle" * (criteria.settle > 0)
        verdict.add(False, f"nothing to compare: no valid {criteria.truth} is stamped in {where}")
        return
    scores = verdict.truth = truth.scores()
    max_tilt = DEFAULT_MAX_TILT_DEG if criteria.max_tilt_deg is None else criteria.max_tilt_deg
    for name, value, limit in (
        ("tilt error", scores["tilt_rms_deg"], max_tilt),
        ("yaw drift", scores["yaw_drift_rms_deg"], criteria.max_yaw_deg),
    ):
        if limit is not None:
            verdict.add(value <= limit, f"{name}: {value:.3g}° RMS (limit {limit:g}°)")
    share, least = scores["compared_percent"], criteria.min_truth_percent
    verdict.add(share >= least, f"the truth covers {share:.0f}% of the run (at least {least:g}%)")


def _update(verdict: Verdict, found: Baseline, criteria: Criteria) -> None:
    path = criteria.baseline_for(verdict.recording)
    if verdict.failed:
        verdict.add(False, "so the baseline was not written")
        return
    text = baseline.to_text(found)
    if len(text) > baseline.LARGEST:
        raise InputError(f"its baseline would be over {baseline.LARGEST >> 20} MiB; split it")
    path.parent.mkdir(parents=True, exist_ok=True)
    with files.atomic_write(path) as draft:
        draft.write_text(text, encoding="ascii")
    verdict.add(True, f"wrote {path}")
    if verdict.baseline:
        verdict.add(True, baseline.describe_movement(verdict.baseline))


def _check_baseline(
    verdict: Verdict, stored: Baseline | None, found: Baseline, criteria: Criteria
) -> None:
    tolerance_deg = criteria.tolerance_deg
    if stored is None:
        if criteria.baseline or tolerance_deg is not None or not (verdict.passed or verdict.failed):
            path = criteria.baseline_for(verdict.recording)
            verdict.add(False, f"nothing to compare: there is no {path} (write it with --update)")
        else:
            verdict.add(True, "no baseline compared")
    elif difference := baseline.first_difference(stored, found, tolerance_deg):
        moved = baseline.describe_movement(baseline.movement(stored, found))
        verdict.failed += [difference, moved, *baseline.causes(stored, found)]
    else:
        how = "bit for bit" if tolerance_deg is None else f"within {tolerance_deg:g}°"
        verdict.add(True, f"matches the baseline {how}")
        if not stored.has_control and any(second.control for second in found.seconds):
            verdict.add(True, "it holds no error or command, so write it again with --update")
