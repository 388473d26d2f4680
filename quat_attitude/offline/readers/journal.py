"""A journal as a recording: what the node did, or would have done with other settings."""

from __future__ import annotations

from collections.abc import Iterator

from quat_attitude.engine.checkpoint import COMPASS, GYRO_ONLY, MAGNETOMETER_AID, AidRecord
from quat_attitude.engine.pipeline import ALGORITHM_VERSION, Emit, Pipeline
from quat_attitude.journal import recompute
from quat_attitude.journal.block import Block, JournalError
from quat_attitude.journal.records import Recall, SensorFrame, Unknown
from quat_attitude.offline.errors import InputError
from quat_attitude.offline.readers.recording import Recording
from quat_attitude.offline.readers.storage import Bag
from quat_attitude.settings import (
    CALIBRATION,
    IMU_CALIBRATION,
    MAG_CALIBRATION,
    Change,
    SettingError,
    Settings,
    differences,
    recorded,
)
from quat_attitude.wire import topics
from quat_attitude.wire.cdr import IMU_TYPE, JOURNAL_TYPE, Decoder, decode_bytes
from quat_attitude.wire.config import to_config
from quat_attitude.wire.inputs import Event

# The saved state has these built in, so with other values it is the checkpoint that serves.
_IN_THE_STATE = {
    *CALIBRATION,
    "gyro_scale_stddev",
    "accel_bias_stddev",
    "source",
    "use_mag",
    "gyro_bias_stddev",
    "mounting_rpy",
    "base_frame",
    "initial_rpy",
    "world_frame",
    "yaw_offset",
    "declination",
}


def find_journal(bag: Bag, wanted: str | None) -> str | None:
    """Give the journal topic that is asked for, or the only one if none is."""
    if wanted:
        topic = topics.find(bag.types, wanted)
        return topic if topic and bag.types[topic] == JOURNAL_TYPE else None
    found = topics.named(bag.types, topics.JOURNAL)
    if len(found) > 1:
        raise InputError(f"it has several journals ({', '.join(found)}); choose one with --topic")
    return found[0] if found else None


class JournalRecording(Recording):
    def __init__(self, bag: Bag, topic: str, overrides: Change, chosen: bool) -> None:
        super().__init__()
        self._bag, self._topic = bag, topic
        self._done = 0
        self.description, self.namespace = topic, topics.namespace_of(topic)
        imus = [
            each
            for each in topics.named(bag.types, topics.RAW)
            if each.startswith(f"{self.namespace}/")
        ]
        imus = imus or [each for each, kind in bag.types.items() if kind == IMU_TYPE]
        if imus and not chosen:
            self.notes.append(
                "This is the node's journal, so it is the run as it happened. To start afresh from "
                f"the IMU's messages, give --topic {imus[0]}."
            )
        # Release 0.1.0 did not record the frame, but the IMU's messages have it.
        self._frame = next(bag.decoded(imus[0], Decoder.frame)) if imus else ""
        theirs = recorded(next(self._blocks()).start.settings)
        self._overrides = differences(theirs, theirs.updated(overrides))
        self.stated = self._kept(vars(theirs))

    def play(self, pipeline: Pipeline, settings: Settings, emit: Emit) -> Iterator[float]:
        expected, first_ns = None, None
        for block in self._blocks():
            try:
                if (block.run, block.number) != expected:
                    if expected:
                        self._note(f"The journal does not run on into block {block.number}.")
                    settings = self._resume(pipeline, block)
                settings = self._play(pipeline, settings, block, emit)
            except (JournalError, SettingError, ArithmeticError) as error:
                raise InputError(f"journal block {block.number} is unusable: {error}") from None
            expected = block.run, block.number + 1
            first_ns = first_ns or block.start.checkpoint.stamp_ns
            yield self.progress()
        self.cut_off(*self._bag.describe_cut_off(first_ns or 0, pipeline.status().latest.stamp_ns))

    def events(self, settings: Settings) -> Iterator[Event]:
        """Give the inputs alone, without the state that they began from."""
        for block in self._blocks():
            try:
                yield from (entry for entry in block.entries() if isinstance(entry, tuple))
            except JournalError as error:
                raise InputError(f"journal block {block.number} is unusable: {error}") from None

    def progress(self) -> float:
        return self._done / self._bag.counts[self._topic]

    def _resume(self, pipeline: Pipeline, block: Block) -> Settings:
        """Resume a run at its first block, or after blocks that the recorder lost."""
        theirs = recorded(block.start.settings)
        settings = theirs.updated(self._overrides)
        changed = differences(theirs, settings).keys()
        pipeline.configure(to_config(settings), False)
        self.sensor_frame = block.start.sensor_frame or self._frame
        if reason := _why_not_exact(block, sorted(changed & _IN_THE_STATE)):
            self._note(f"The journal was resumed from its checkpoint, not bit for bit: {reason}.")
            checkpoint = block.start.checkpoint
            # What the filter learned was on top of another calibration.
            checkpoint.trusted = checkpoint.trusted and not changed & set(IMU_CALIBRATION)
            if changed & set(MAG_CALIBRATION):
                checkpoint.aids[MAGNETOMETER_AID], checkpoint.mag_size = AidRecord(), 0
                if checkpoint.heading_source == COMPASS:
                    checkpoint.heading_source = GYRO_ONLY
            pipeline.resume(checkpoint)
        else:
            recompute.recompute(block)  # refuses a state that the engine cannot be in
            pipeline.restore(block.start.state)
        if "setpoint_rpy" in changed:
            pipeline.configure(pipeline.config, True)
        return settings

    def _play(self, pipeline: Pipeline, settings: Settings, block: Block, emit: Emit) -> Settings:
        for entry in block.entries():
            if isinstance(entry, SensorFrame):
                self.sensor_frame = entry.name
            elif isinstance(entry, Recall):
                if self._overrides.keys().isdisjoint(CALIBRATION):
                    recompute.play(pipeline, settings, [entry], emit)
            elif isinstance(entry, Unknown):
                self._note(
                    f"The journal's records of kind {entry.kind} are from a later release, "
                    "and were skipped. Upgrade quat_attitude to use them."
                )
            else:
                kept = self._kept(entry) if isinstance(entry, dict) else entry
                if self.watch:
                    self.watch(kept)
                settings = recompute.play(pipeline, settings, [kept], emit)
        return settings

    def _kept(self, stored: Change) -> Change:
        return {name: value for name, value in stored.items() if name not in self._overrides}

    def _note(self, text: str) -> None:
        if text not in self.notes:
            self.notes.append(text)

    def _blocks(self) -> Iterator[Block]:
        for position, (_, _, data) in enumerate(self._bag.messages([self._topic]), 1):
            self._done = position
            try:
                yield Block.from_bytes(decode_bytes(data))
            except JournalError as error:
                raise InputError(f"journal message {self._done} is unusable: {error}") from None


def _why_not_exact(block: Block, overridden: list[str]) -> str:
    if block.algorithm != ALGORITHM_VERSION:
        return f"it is from version {block.algorithm} of the algorithm, not {ALGORITHM_VERSION}"
    verb = "are" if overridden[1:] else "is"
    return f"{', '.join(overridden)} {verb} overridden" if overridden else ""
