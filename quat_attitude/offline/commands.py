"""What each command does. Each gives the exit status."""

from __future__ import annotations

import dataclasses
import json
import re
import sys
import time
from argparse import Namespace
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from quat_attitude import params
from quat_attitude.offline import files
from quat_attitude.offline.checks.check import Criteria, check_all
from quat_attitude.offline.checks.fleet import Fleet
from quat_attitude.offline.checks.report import write_report
from quat_attitude.offline.checks.truth import Scores, TruthScore, describe_scores
from quat_attitude.offline.checks.verdict import worst_first, write_junit
from quat_attitude.offline.checks.verify import verify as verify_journal
from quat_attitude.offline.errors import InputError
from quat_attitude.offline.options import Options
from quat_attitude.offline.readers.storage import Bag
from quat_attitude.offline.replay import Replay, Sink, Summary, reading
from quat_attitude.offline.text import print_lines
from quat_attitude.offline.writers.bag import BagWriter
from quat_attitude.offline.writers.csv_file import CsvWriter
from quat_attitude.offline.writers.extract import extract as extract_inputs
from quat_attitude.offline.writers.flight import write_flight
from quat_attitude.offline.writers.mcap_file import McapFile
from quat_attitude.offline.writers.panels import panels
from quat_attitude.offline.writers.traces import Traces
from quat_attitude.settings import IGNORED, Settings
from quat_attitude.wire import topics

_PLOT_SPANS = 4000


def demo(args: Namespace) -> int:
    from quat_attitude.offline import demo as flights  # matplotlib is slow to import

    folder: Path = args.output
    folder.mkdir(parents=True, exist_ok=True)
    for name in ("flight.mcap", "attitude.csv", "replay.png", "loop.png"):
        files.refuse_to_replace(folder / name)
    with files.atomic_write(folder / "flight.mcap") as draft, ExitStack() as stack:
        write_flight(McapFile(draft, stack, files.SIGNATURE))
    summary, _ = _replay(
        folder / "flight.mcap", Options(), folder / "attitude.csv", folder / "replay.png"
    )
    print_lines(*_describe(folder / "flight.mcap", summary))
    with files.atomic_write(folder / "loop.png") as draft:
        ours, theirs = flights.draw_loop(draft)
    print_lines(
        f"Flying that loop, our controller is never more than {ours:.0f}° off the set-point; "
        f"one on Euler angles is up to {theirs:.0f}° off.",
        f"Wrote loop.png, replay.png, attitude.csv and flight.mcap in {folder}.",
    )
    return 0


def replay(args: Namespace) -> int:
    suffix = args.output.suffix.lower() if args.output else ""
    if args.output and suffix not in (".csv", ".mcap"):
        _check_new_bag(args.output, "a .csv file, an .mcap file or ")
    if args.q16 and suffix != ".csv":
        raise InputError("--q16 needs -o OUT.csv.")
    _check_plot(args.plot)
    summary, scores = _replay(
        args.recording, _options(args), args.output, args.plot, args.q16, args.smooth, args.truth
    )
    if args.json:
        print(json.dumps(summary.to_json() | ({"truth": scores} if scores else {})))
    else:
        print_lines(*_describe(args.recording, summary))
        if scores:
            print(describe_scores(scores))
    return 0


def check(args: Namespace) -> int:
    given = {each.name: getattr(args, each.name) for each in dataclasses.fields(Criteria)}
    criteria = Criteria(**{name: value for name, value in given.items() if value is not None})
    fleet = Fleet(args.recordings, criteria)
    for option, path, suffix in (("junit", args.junit, ".xml"), ("report", args.report, ".html")):
        if path and path.suffix.lower() != suffix:
            raise InputError(f"--{option} takes an {suffix} file, not {path}.")
        if path and path.parent.exists():
            files.refuse_to_replace(path)
    with _progress("Checking") as progress:
        options, plots = _options(args), bool(args.report)
        verdicts = check_all(fleet.recordings, options, criteria, args.jobs, progress, plots)
    verdicts += fleet.gone
    if args.json:
        print(json.dumps({"recordings": [each.to_json() for each in worst_first(verdicts)]}))
    else:
        print_lines(*(line for verdict in verdicts for line in verdict.lines()))
    for path, write in ((args.junit, write_junit), (args.report, write_report)):
        if path:
            path.parent.mkdir(parents=True, exist_ok=True)
            with files.atomic_write(path) as draft:
                write(verdicts, draft)
    return max(verdict.status() for verdict in verdicts)


def calibrate(args: Namespace) -> int:
    from quat_attitude.offline.calibration import fitting, report, samples  # scipy is slow too

    if args.output and args.output.suffix.lower() not in (".yaml", ".yml"):
        raise InputError(f"-o takes a .yaml file, not {args.output}.")
    _check_plot(args.plot)
    options = _options(args)
    if replacing := args.output and args.output.is_file() and args.output.stat().st_size:
        report.refuse_to_replace_other_settings(args.output)
    with reading(args.recording) as stack, _progress("Reading") as progress:
        run = Replay(args.recording, stack, options)
        taken = samples.collect(run.recording, run.settings, progress)
        outcome = fitting.calibrate(taken)
    print_lines(*report.describe(f"{args.recording} ({run.recording.description})", taken, outcome))
    if args.plot:
        from quat_attitude.offline.calibration.sheet import draw

        with files.atomic_write(args.plot, [args.recording]) as draft:
            draw(draft, args.recording.resolve().name, taken, outcome)
    if not outcome.better():
        print("Nothing was written, because no calibration is better than the present settings.")
        return 1
    values = report.parameters(run.settings, taken, outcome)
    if replacing:
        report.refuse_to_lose_corrections(args.output, values)
    text = report.parameter_file(values)
    if args.output:
        with files.atomic_write(args.output, [args.recording]) as draft:
            draft.write_text(text, encoding="utf-8")
    print_lines(*([f"Wrote {args.output}."] if args.output else ["", *text.splitlines()]))
    return 0


def verify(args: Namespace) -> int:
    with reading(args.bag) as stack, _progress("Verifying") as progress:
        identical, text = verify_journal(Bag(args.bag, stack), args.topic, progress)
    print_lines(text)
    return 0 if identical else 1


def extract(args: Namespace) -> int:
    _check_new_bag(args.output)
    with (
        files.atomic_write(args.output) as draft,
        reading(args.bag) as stack,
        _progress("Copying") as progress,
    ):
        text = extract_inputs(Bag(args.bag, stack), draft, stack, progress)
    print_lines(text)
    return 0


def _check_new_bag(path: Path, besides: str = "") -> None:
    takes = f"-o takes {besides}a new folder for a bag"
    if re.fullmatch(r"\.[a-z]\w*", path.suffix.lower()):  # but run_1.2 is a folder's name
        raise InputError(f"{takes}, not {path}.")
    if path.exists():
        raise InputError(f"{takes}, and {path} already exists. Choose another name, or remove it.")


def _check_plot(plot: Path | None) -> None:
    if plot and plot.suffix.lower() not in (".png", ".svg", ".pdf"):
        raise InputError(f"--plot takes a .png, .svg or .pdf file, not {plot}.")


def _remark(text: str) -> None:
    print_lines(text, file=sys.stderr)


def _options(args: Namespace) -> Options:
    defaults = params.read_files(args.params_file, args.node, _remark)
    overrides = params.parse_assignments(args.param)
    Settings().updated(defaults | overrides)
    if ignored := [name for name in IGNORED if name in defaults | overrides]:
        _remark(f"Ignoring imu_tools' {', '.join(ignored)}.")
    aids = {
        name: topic for name in topics.AIDS.values() if (topic := getattr(args, name)) is not None
    }
    return Options(args.topic, defaults, overrides, dict(args.column), args.time_unit, aids)


def _replay(
    path: Path,
    options: Options,
    output: Path | None,
    plot: Path | None,
    q16: bool = False,
    smooth: bool = False,
    wanted_truth: str | None = None,
) -> tuple[Summary, Scores | None]:
    sources = [path, Path(wanted_truth or path)]
    with ExitStack() as drafts:
        output_draft = drafts.enter_context(files.atomic_write(output, sources)) if output else None
        plot_draft = drafts.enter_context(files.atomic_write(plot, sources)) if plot else None
        with reading(path) as stack:
            run, knots, traces = Replay(path, stack, options), None, None
            truth = TruthScore(run, wanted_truth, 0.0) if wanted_truth else None
            sinks: list[Sink] = [truth] if truth else []
            if output_draft and output_draft.suffix.lower() == ".csv":
                sinks.append(CsvWriter(output_draft, stack, q16))
            elif output_draft:
                sinks.append(BagWriter(output_draft, stack, run.recording, run.settings))
            if plot_draft:
                sinks.append(traces := Traces(run.recording, truth, _PLOT_SPANS))
            if smooth:
                with _progress("Smoothing") as progress:
                    knots = run.smooth(progress)
            with _progress("Replaying") as progress:
                summary = run.run(sinks, progress, knots)
            scores = truth.scores() if truth else None
            if traces and plot_draft:
                from quat_attitude.offline.writers import sheet

                title = path.resolve().name + ", smoothed" * smooth
                title += f": {summary.accepted:,} of {summary.samples:,} samples"
                sheet.draw(plot_draft, title, panels(traces, summary), summary.seconds)
            return summary, scores


@contextmanager
def _progress(doing: str) -> Iterator[Callable[[float], None]]:
    """Show how far a long run has come, on a terminal only."""
    due = time.monotonic() + 1
    shown = False

    def show(share: float) -> None:
        nonlocal due, shown
        if sys.stderr.isatty() and time.monotonic() > due:
            due, shown = time.monotonic() + 0.2, True
            print(f"\r{doing}: {share:.0%}", end="", file=sys.stderr, flush=True)

    try:
        yield show
    finally:
        if shown:
            print("\r\x1b[K", end="", file=sys.stderr)


def _describe(path: Path, summary: Summary) -> list[str]:
    sentences = [f"- {text}" for text in summary.sentences()] or [
        "Nothing is wrong with the stream."
    ]
    return [
        f"{path} ({summary.input})",
        summary.describe(),
        *sentences,
        f"Digest: {summary.digest}",
    ]
