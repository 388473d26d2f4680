"""Runs a recording through the pipeline, in constant memory."""

from __future__ import annotations

import hashlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

from quat_attitude import findings
from quat_attitude.api.smoother import Smoother
from quat_attitude.core.scalar import SECOND
from quat_attitude.engine.packing import ResultPacker
from quat_attitude.engine.pipeline import Emit
from quat_attitude.engine.result import Result
from quat_attitude.engine.smoothing import SmoothedResults
from quat_attitude.engine.status import Status
from quat_attitude.findings import LEVELS, NOTE
from quat_attitude.offline.errors import InputError
from quat_attitude.offline.options import Options
from quat_attitude.offline.readers import csv_folder, storage
from quat_attitude.offline.readers.bag import BagRecording
from quat_attitude.offline.readers.csv_file import CsvRecording
from quat_attitude.offline.readers.journal import JournalRecording, find_journal
from quat_attitude.offline.readers.recording import Recording
from quat_attitude.settings import Settings
from quat_attitude.timeline import Episode, Timeline
from quat_attitude.wire import topics
from quat_attitude.wire.cdr import IMU_TYPE
from quat_attitude.wire.columns import Columns
from quat_attitude.wire.config import start


@dataclass(frozen=True)
class Summary:
    input: str
    samples: int
    accepted: int
    seconds: float
    dropped: dict[str, int]
    gaps: int
    resets: int
    gimbal_warnings: int
    findings: list[str]
    digest: str
    episodes: list[Episode]  # the findings about the stream, with their times
    cut_off: bool

    def describe(self) -> str:
        return (
            f"{self.accepted:,} of {self.samples:,} samples used, over {self.seconds:.1f} s. "
            f"Gimbal warnings: {self.gimbal_warnings}. Resets: {self.resets}."
        )

    def sentences(self) -> list[str]:
        """Give the findings, with their levels and times."""
        timed = [
            f"{LEVELS[each.finding.level].capitalize()}: " * (each.finding.level > NOTE)
            + f"{each.finding.text} ({each.when().capitalize()}.)"
            for each in self.episodes
        ]
        return timed + self.findings[: len(self.findings) - len(timed)]

    def to_json(self) -> dict[str, object]:
        return vars(self) | {"episodes": [episode.to_json() for episode in self.episodes]}


class Sink:
    """Something that follows a replay: a sample at a time, or in columns, which is faster."""

    def begin(self, status: Callable[[], Status]) -> None:
        """Take what gives the status at any time."""

    def note(self, status: Status) -> None:
        """Take the status, whenever a finding or an aid's state may have changed."""

    def record(self, result: Result) -> None:
        """Take the result of an accepted sample."""

    def flush(self, columns: Columns, latest: Result) -> None:
        """Take the results since the last call. It comes every few thousand, and at the end."""


@contextmanager
def reading(path: Path) -> Iterator[ExitStack]:
    """Hold a recording's resources, and name it in whatever goes wrong with it."""
    try:
        if not path.exists():
            raise InputError("there is no such file or folder")
        with ExitStack() as stack:
            yield stack
    except (InputError, topics.TopicError, findings.UnusableStreamError) as error:
        raise InputError(f"{path}: {str(error).rstrip('.')}.") from None


class Replay:
    """One recording, opened inside `reading`."""

    def __init__(self, path: Path, stack: ExitStack, options: Options) -> None:
        self.bag: storage.Bag | None = None
        if storage.is_bag(path) and not csv_folder.is_export(path):
            self.bag = storage.Bag(path, stack)
        self._path, self._stack, self._options = path, stack, options
        self.recording = self._open()
        values = options.defaults | self.recording.stated | options.overrides
        self.settings = Settings().updated(values)

    def smooth(self, progress: Callable[[float], None] = lambda _: None) -> bytes:
        """Run through once and back again, and give the knots that `run` takes."""
        pipeline = start(self.settings)
        with ExitStack() as stack:
            smoother = Smoother(pipeline, stack)
            for share in self._open().play(pipeline, self.settings, smoother.record):
                findings.raise_if_unusable(pipeline.status(), False)
                smoother.flush()
                progress(0.8 * share)
            smoother.flush()
            return smoother.knots(lambda share: progress(0.8 + 0.2 * share))

    def run(
        self,
        sinks: Sequence[Sink] = (),
        progress: Callable[[float], None] = lambda _: None,
        knots: bytes | None = None,
    ) -> Summary:
        pipeline, timeline, digest = start(self.settings), Timeline(), hashlib.sha256()

        def note(status: Status) -> None:
            timeline.note(status)
            for sink in sinks:
                sink.note(status)

        packer = ResultPacker(pipeline, note)
        for sink in sinks:
            sink.begin(pipeline.status)
        recorders = [sink.record for sink in sinks if type(sink).record is not Sink.record]

        def to_all(result: Result) -> None:
            packer.record(result)
            for record in recorders:
                record(result)

        def flush(finished: bool) -> None:
            status, chunk = pipeline.status(), packer.drain()
            findings.raise_if_unusable(status, finished)
            digest.update(chunk.attitudes)
            columns = Columns([chunk])
            for sink in sinks if len(columns) else ():
                sink.flush(columns, status.latest)

        emit: Emit = to_all if recorders else packer.record
        if knots is not None:
            emit = SmoothedResults(pipeline, knots, emit).record
        for share in self.recording.play(pipeline, self.settings, emit):
            flush(finished=False)
            progress(share)
        flush(finished=True)
        status = pipeline.status()
        counts = status.counts
        if counts.accepted == 0:
            raise InputError("it holds no IMU samples")
        timeline.note(status)
        episodes = timeline.episodes()
        return Summary(
            input=self.recording.description,
            samples=counts.samples,
            accepted=counts.accepted,
            seconds=int(counts.elapsed_ns) / SECOND,
            dropped=counts.dropped(),
            gaps=counts.gaps,
            resets=counts.resets,
            gimbal_warnings=counts.gimbal_warnings,
            findings=self.recording.notes + [each.finding.text for each in episodes],
            digest=digest.hexdigest(),
            episodes=episodes,
            cut_off=self.recording.was_cut_off,
        )

    def _open(self) -> Recording:
        options, bag = self._options, self.bag
        aids = {ours: options.aids.get(name) for ours, name in topics.AIDS.items()}
        named, topic = any(aids.values()), next(iter(options.topics), None)
        apart = len(options.topics) > 1
        raw = apart or (named and bag is not None and not topic and IMU_TYPE in bag.types.values())
        if bag and (raw or not (journal := find_journal(bag, topic))):
            return BagRecording(bag, options.topics, aids)
        if apart:
            raise InputError("only a bag takes --topic twice; in a CSV file, give --column")
        if named:
            raise InputError(
                "an aid's topic can be named only beside a bag's Imu topic. A journal holds what "
                "the node used; in a CSV file, give --column speed=TITLE or ve=TITLE"
            )
        if bag and journal:
            overrides = options.defaults | options.overrides
            return JournalRecording(bag, journal, overrides, chosen=bool(topic))
        if self._path.is_dir():
            return csv_folder.FolderRecording(self._path, self._stack)
        return CsvRecording(self._path, self._stack, topic, options.columns, options.time_unit)
