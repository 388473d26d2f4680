"""Runs a block's inputs through the engine again."""

from __future__ import annotations

import hashlib
import struct
from collections.abc import Iterable
from dataclasses import dataclass, field

from quat_attitude.engine.pipeline import Emit, Pipeline
from quat_attitude.engine.result import Result
from quat_attitude.journal.block import Block, JournalError
from quat_attitude.journal.records import Entry, Recall
from quat_attitude.journal.writer import pack_result
from quat_attitude.settings import Settings, known, recorded
from quat_attitude.wire import edge, inputs
from quat_attitude.wire.config import apply_change, start


def play(pipeline: Pipeline, settings: Settings, entries: Iterable[Entry], emit: Emit) -> Settings:
    """Feed inputs and setting changes in order, and give the settings that result."""
    for entry in entries:
        if isinstance(entry, tuple):
            inputs.feed(pipeline, entry, emit)
        elif isinstance(entry, dict):
            settings = apply_change(pipeline, settings, known(entry))
        elif isinstance(entry, Recall):
            pipeline.recall(entry.checkpoint(), entry.absence_ns)
    return settings


@dataclass
class Recomputed:
    digest: bytes = b""
    attitudes: list[tuple[int, edge.Floats4]] = field(default_factory=list)
    end_state: list[int] = field(default_factory=list)


def recompute(block: Block) -> Recomputed:
    """Run a block of this version of the algorithm from its own state."""
    settings, entries = recorded(block.start.settings), block.entries()
    pipeline, digest, found = start(settings), hashlib.sha256(), Recomputed()
    try:
        pipeline.restore(block.start.state)
    except ValueError as error:
        raise JournalError(str(error)) from None

    def emit(result: Result) -> None:
        digest.update(pack_result(result))
        found.attitudes.append((result.stamp_ns, edge.from_quat(result.attitude)))

    try:
        play(pipeline, settings, entries, emit)
    except (struct.error, ArithmeticError, IndexError):
        raise JournalError("its state is not one that the engine can be in") from None
    found.digest, found.end_state = digest.digest(), pipeline.save()
    return found
