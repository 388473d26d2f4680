"""Recomputes a journal, block by block, and compares it with the node's digest of its outputs."""

from __future__ import annotations

from collections.abc import Callable, Iterator

from quat_attitude.engine.pipeline import ALGORITHM_VERSION
from quat_attitude.journal.block import Block, DamagedBlockError, JournalError
from quat_attitude.journal.recompute import Recomputed, recompute
from quat_attitude.journal.records import Unknown
from quat_attitude.offline.errors import InputError
from quat_attitude.offline.readers.journal import find_journal
from quat_attitude.offline.readers.storage import Bag
from quat_attitude.settings import SettingError
from quat_attitude.wire import topics
from quat_attitude.wire.cdr import QUATERNION_TYPE, decode_bytes

_UNUSABLE = (JournalError, SettingError)


def verify(bag: Bag, wanted: str | None, progress: Callable[[float], None]) -> tuple[bool, str]:
    """Tell whether every block recomputes to the same outputs, and say so in a sentence."""
    topic = find_journal(bag, wanted)
    if topic is None:
        raise InputError(f"it has no journal; record the node's {topics.JOURNAL} topic")
    blocks = outputs = breaks = 0
    expected = (0, -1)
    end_state: list[int] = []
    for blocks, data in enumerate(_payloads(bag, topic), 1):
        try:
            block = Block.from_bytes(data)
            if block.algorithm != ALGORITHM_VERSION:
                raise InputError(
                    f"its journal is from version {block.algorithm} of the algorithm, and this is "
                    f"version {ALGORITHM_VERSION}; verify it with that release, or replay it here"
                )
            if any(isinstance(entry, Unknown) for entry in block.entries()):
                raise JournalError("it has inputs from a later release; upgrade quat_attitude")
            result = recompute(block)
        except DamagedBlockError:
            return False, _describe_damage(bag, topic, data, blocks)
        except _UNUSABLE as error:
            raise InputError(f"journal message {blocks} is unusable: {error}") from None
        name = f"Block {block.number} (journal message {blocks})"
        if (result.digest, len(result.attitudes)) != (block.digest, block.outputs):
            return (
                False,
                f"{name} differs from what the node computed.{_locate(bag, topic, result)}",
            )
        if (block.run, block.number) != expected:
            breaks += blocks > 1
        elif block.start.state != end_state:
            return False, f"{name} differs: it does not start where the block before it ends."
        expected, end_state = (block.run, block.number + 1), result.end_state
        outputs += block.outputs
        progress(blocks / bag.counts[topic])
    if outputs == 0:
        return False, f"Nothing to compare: the journal's {blocks} blocks hold no outputs."
    text = f"All outputs are identical: {outputs:,} samples in {blocks:,} blocks."
    if breaks:
        text += f" Breaks in the journal, where blocks were lost or the node restarted: {breaks}."
    return True, text + (" The bag was cut off after them." if bag.cut_short else "")


def _payloads(bag: Bag, topic: str) -> Iterator[bytes]:
    return (decode_bytes(data) for _, _, data in bag.messages([topic]))


def _describe_damage(bag: Bag, topic: str, data: bytes, position: int) -> str:
    try:
        block = Block.from_bytes(data, checked=False)
        name = f"Block {block.number} (journal message {position})"
        where = _locate(bag, topic, recompute(block))
    except _UNUSABLE:
        name, where = f"The block in journal message {position}", ""
    return f"{name} differs: it is damaged, and its checksum does not match.{where}"


def _locate(bag: Bag, journal: str, result: Recomputed) -> str:
    """Name the first sample whose recorded `attitude` is not the recomputed one."""
    topic = journal.removesuffix("/journal")
    if bag.types.get(topic) != QUATERNION_TYPE:
        return ""
    recorded: dict[int, set[tuple[float, ...]]] = {stamp: set() for stamp, _ in result.attitudes}
    for stamp_ns, wxyz in bag.decoded(topic, lambda d, data: d.orientation(QUATERNION_TYPE, data)):
        recorded.get(stamp_ns, set()).add(wxyz)
    for index, (stamp_ns, wxyz) in enumerate(result.attitudes):
        if recorded[stamp_ns] and wxyz not in recorded[stamp_ns]:
            return f" The first attitude to differ is its sample {index}, stamped {stamp_ns}."
    return f" What the bag has of {topic} in that block is the same."
