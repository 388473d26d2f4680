"""A journal as a recording: what the node did, or would have done with other settings."""

from __future__ import annotations

from collections.abc import Iterator

from quat_attitude import events, topics
from quat_attitude.config import Config
from quat_attitude.journal import recompute, state
from quat_attitude.journal.block import ALGORITHM_VERSION, Block, Change, Entry, JournalError
from quat_attitude.messages import JOURNAL_TYPE, decode_bytes
from quat_attitude.offline.errors import InputError
from quat_attitude.offline.recording import Recording
from quat_attitude.offline.storage import Bag
from quat_attitude.pipeline import Emit, Pipeline
from quat_attitude.settings import SPECS, SettingError, Settings

# The saved state has these built in, so it is of no use once they are changed.
_IN_THE_STATE = {
    "source",
    "use_mag",
    "gyro_unit",
    "accel_unit",
    "mounting_rpy",
    "base_frame",
    "initial_rpy",
    "world_frame",
}


def find_journal(bag: Bag, wanted: str | None) -> str | None:
    """Give the journal topic that is asked for, or the only one if none is."""
    if wanted:
        topic = topics.same(bag.types, wanted)
        return topic if topic and bag.types[topic] == JOURNAL_TYPE else None
    found = topics.named(bag.types, topics.JOURNAL)
    if len(found) > 1:
        raise InputError(f"it has several journals ({', '.join(found)}); choose one with --topic")
    return found[0] if found else None


class JournalRecording(Recording):
    def __init__(self, bag: Bag, topic: str, overrides: Change) -> None:
        super().__init__()
        self._bag, self._topic, self._overrides = bag, topic, overrides
        self._done = 0
        self.description = topic
        self.stated = self._kept(next(self._blocks()).settings)

    def play(self, pipeline: Pipeline, settings: Settings, emit: Emit) -> Iterator[float]:
        expected = None
        for block in self._blocks():
            try:
                if (block.run, block.number) != expected:
                    settings = self._start(pipeline, settings, block, first=expected is None)
                entries: list[Entry] = [
                    self._kept(each) if isinstance(each, dict) else each for each in block.entries()
                ]
                settings = recompute.play(pipeline, settings, entries, emit)
            except (JournalError, SettingError, ArithmeticError) as error:
                raise InputError(f"journal block {block.number} is unusable: {error}") from None
            expected = block.run, block.number + 1
            yield self._done / self._bag.counts[self._topic]

    def _start(self, pipeline: Pipeline, settings: Settings, block: Block, first: bool) -> Settings:
        """Take up a run at its first block, or after blocks that the recorder lost."""
        settings = settings.updated(self._kept(block.settings))
        pipeline.configure(Config(settings), False)
        if not first:
            self.notes.append(f"The journal does not run on into block {block.number}.")
        if block.algorithm != ALGORITHM_VERSION:
            reason = (
                f"it is from version {block.algorithm} of the algorithm, not {ALGORITHM_VERSION}"
            )
        elif changed := sorted(_IN_THE_STATE & self._overrides.keys()):
            reason = f"{', '.join(changed)} is overridden"
        else:
            if first or not self._overrides:
                recompute.recompute(block)  # refuses a state that no pipeline can be in
                state.restore(pipeline, block.state)
                if "setpoint_rpy" in self._overrides:
                    pipeline.configure(Config(settings), True)
            return settings
        if first:
            self.notes.append(f"The journal's inputs were replayed from a fresh start: {reason}.")
            for event in block.standing:
                if event[0] != events.MOUNTING or pipeline.config.mounting_from_tf:
                    pipeline.feed(event, lambda _: None)
        return settings

    def _kept(self, recorded: Change) -> Change:
        return {n: v for n, v in recorded.items() if n in SPECS and n not in self._overrides}

    def _blocks(self) -> Iterator[Block]:
        for position, (_, _, data) in enumerate(self._bag.messages([self._topic]), 1):
            self._done = position
            try:
                yield Block.from_bytes(decode_bytes(data))
            except JournalError as error:
                raise InputError(f"journal message {self._done} is unusable: {error}") from None
