"""What replay needs of any kind of recording."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterator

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
        self.was_cut_off = False
        self.stated: Change = {}  # settings that the file states, such as units
        self.last_imu: tuple[Decoder, bytes] | None = None  # for its covariances
        self.sensor_frame = ""
        self.namespace = ""  # of the input, without a slash at the end
        self.watch: Callable[[Event | Change], None] | None = None  # sees each input first

    def play(self, pipeline: Pipeline, settings: Settings, emit: Emit) -> Iterator[float]:
        """Feed the pipeline, pausing now and then to give the share that is done."""
        stream = self.events(settings)
        stream = map(self._watched, stream) if self.watch else stream
        while inputs.feed_all(pipeline, itertools.islice(stream, _CHUNK), emit):
            yield self.progress()
        pipeline.note_silence(emit)

    def events(self, settings: Settings) -> Iterator[Event]:
        raise NotImplementedError

    def progress(self) -> float:
        raise NotImplementedError

    def cut_off(self, *texts: str) -> None:
        """Add notes about a truncated recording, if there are any."""
        self.notes += texts
        self.was_cut_off = self.was_cut_off or bool(texts)

    def _watched(self, event: Event) -> Event:
        if self.watch:
            self.watch(event)
        return event
