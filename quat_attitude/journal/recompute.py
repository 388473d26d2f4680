"""Runs a block's inputs through a pipeline again."""

from __future__ import annotations

import hashlib
import struct
from collections.abc import Iterable
from dataclasses import dataclass, field

from quat_attitude.config import Config
from quat_attitude.core import edge
from quat_attitude.journal import state
from quat_attitude.journal.block import Block, Change, Entry, JournalError
from quat_attitude.journal.writer import pack_output
from quat_attitude.pipeline import Emit, Pipeline
from quat_attitude.settings import Settings


def apply_change(pipeline: Pipeline, settings: Settings, change: Change) -> Settings:
    """Change live settings, as the node does, and give the new set."""
    changed = settings.updated(change)
    pipeline.configure(Config(changed), "setpoint_rpy" in change)
    return changed


def play(pipeline: Pipeline, settings: Settings, entries: Iterable[Entry], emit: Emit) -> Settings:
    """Feed inputs and setting changes in order, and give the settings that result."""
    for entry in entries:
        if isinstance(entry, dict):
            settings = apply_change(pipeline, settings, entry)
        else:
            pipeline.feed(entry, emit)
    return settings


@dataclass
class Recomputed:
    digest: bytes = b""
    attitudes: list[tuple[int, edge.Floats4]] = field(default_factory=list)
    end_state: list[int] = field(default_factory=list)


def recompute(block: Block) -> Recomputed:
    """Run a block of this version of the algorithm from its own state."""
    settings = Settings().updated(block.settings)
    pipeline, digest, result = Pipeline(Config(settings)), hashlib.sha256(), Recomputed()
    state.restore(pipeline, block.state)

    def emit(p: Pipeline) -> None:
        digest.update(pack_output(p))
        result.attitudes.append((p.stamp_ns, edge.from_quat(p.attitude)))

    try:
        play(pipeline, settings, block.entries(), emit)
    except (struct.error, ArithmeticError):
        raise JournalError("its state is not one that a pipeline can be in") from None
    result.digest, result.end_state = digest.digest(), state.save(pipeline)
    return result
