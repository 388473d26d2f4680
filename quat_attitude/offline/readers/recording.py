"""What replay needs of any kind of recording."""

from __future__ import annotations

import itertools
from collections.abc import Iterator

from quat_attitude.engine.pipeline import Emit, Pipeline
from quat_attitude.settings import Change, Settings
from quat_attitude.wire import inputs
from quat_attitude.wire.cdr import Decoder
from quat_attitude.wire.inputs import Event

_CHUNK = 4096


class Recording:
    def __init__(self) -> None:
        self.description = ""  # what is being read, for the summary
        self.notes: list[str] = []  # findings about the file itself
        self.stated: Change = {}  # settings that the file states, such as units
        self.last_imu: tuple[Decoder, bytes] | None = None  # for its covariances
        self.sensor_frame = ""

    def play(self, pipeline: Pipeline, settings: Settings, emit: Emit) -> Iterator[float]:
        """Feed the pipeline, pausing now and then to give the share that is done."""
        stream = self.events(settings)
        while inputs.feed_all(pipeline, itertools.islice(stream, _CHUNK), emit):
            yield self.progress()
        pipeline.fall_silent(emit)

    def events(self, settings: Settings) -> Iterator[Event]:
        raise NotImplementedError

    def progress(self) -> float:
        raise NotImplementedError
