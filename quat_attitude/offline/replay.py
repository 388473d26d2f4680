"""Runs a recording through the pipeline, in constant memory."""

from __future__ import annotations

import hashlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from quat_attitude import findings
from quat_attitude.core.scalar import SECOND
from quat_attitude.engine.batch import Tape
from quat_attitude.engine.result import Result
from quat_attitude.offline.errors import InputError
from quat_attitude.offline.readers import storage
from quat_attitude.offline.readers.bag import BagRecording
from quat_attitude.offline.readers.csv_file import CsvRecording
from quat_attitude.offline.readers.journal import JournalRecording, find_journal
from quat_attitude.offline.readers.recording import Recording
from quat_attitude.settings import Change, Settings
from quat_attitude.timeline import Episode, Timeline
from quat_attitude.wire import topics
from quat_attitude.wire.config import start


@dataclass(frozen=True)
class Options:
    """How to read a recording. Settings that it states itself beat `defaults`, not `overrides`."""

    topic: str | None = None
    defaults: Change = field(default_factory=dict)
    overrides: Change = field(default_factory=dict)
    columns: Mapping[str, str] = field(default_factory=dict)
    time_unit: str | None = None
    odometry: str | None = None
    velocity: str | None = None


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

    def to_json(self) -> dict[str, object]:
        return vars(self) | {"episodes": [episode.to_json() for episode in self.episodes]}


class Sink:
    """Something that follows a replay."""

    def record(self, result: Result) -> None:
        """Take the result of an accepted sample."""
        raise NotImplementedError

    def flush(self) -> None:
        """Deal with what has been recorded: called every few thousand samples, and at the end."""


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


def is_bag(path: Path) -> bool:
    ros2 = path.is_dir() or path.name == "metadata.yaml" or path.suffix in storage.ROS2_SUFFIXES
    return ros2 or storage.is_ros1(path)


class Replay:
    """One recording, opened inside `reading`."""

    def __init__(self, path: Path, stack: ExitStack, options: Options) -> None:
        self.bag = storage.Bag(path, stack) if is_bag(path) else None
        self.recording: Recording
        aids = {topics.ODOMETRY: options.odometry, topics.VELOCITY: options.velocity}
        if self.bag is None:
            self.recording = CsvRecording(
                path, stack, options.topic, options.columns, options.time_unit
            )
        elif (options.topic or not topics.named(self.bag.types, topics.RAW)) and (
            journal := find_journal(self.bag, options.topic)
        ):
            self.recording = JournalRecording(
                self.bag, journal, options.defaults | options.overrides
            )
        else:
            self.recording = BagRecording(self.bag, {topics.RAW: options.topic, **aids})
        if any(aids.values()) and not isinstance(self.recording, BagRecording):
            raise InputError(
                "--odometry and --velocity name topics beside a bag's Imu topic. A journal holds "
                "what the node used; in a CSV file, give --column speed=TITLE or ve=TITLE"
            )
        values = options.defaults | self.recording.stated | options.overrides
        self.settings = Settings().updated(values)

    def run(
        self, sinks: Sequence[Sink] = (), progress: Callable[[float], None] = lambda _: None
    ) -> Summary:
        pipeline, timeline, digest = start(self.settings), Timeline(), hashlib.sha256()
        tape = Tape(pipeline, timeline.note)
        takers = [tape.record, *(sink.record for sink in sinks)]

        def emit(result: Result) -> None:
            for take in takers:
                take(result)

        def flush(finished: bool) -> None:
            findings.raise_if_unusable(pipeline.status(), finished)
            digest.update(tape.take()[1])
            for sink in sinks:
                sink.flush()

        for share in self.recording.play(pipeline, self.settings, emit if sinks else tape.record):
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
        )
