import random
import struct
import zlib

import pytest
import scenarios
import vectors

from quat_attitude import events
from quat_attitude.config import Config
from quat_attitude.journal import block as blocks
from quat_attitude.journal import recompute, state
from quat_attitude.journal.block import Block, JournalError
from quat_attitude.journal.writer import pack_output
from quat_attitude.pipeline import Pipeline
from quat_attitude.settings import SettingError, Settings

VERSION_1 = (vectors.DATA / "journal_block_v1.bin").read_bytes()


def sealed(body):
    return body + struct.pack("<I", zlib.crc32(body))


@pytest.mark.parametrize("name", scenarios.SCENARIOS)
def test_the_saved_state_is_all_of_the_state(name):
    values, entries = scenarios.inputs(name)
    settings, entries, whole, pieces = Settings().updated(values), entries[:3000], [], []
    recompute.play(
        Pipeline(Config(settings)), settings, entries, lambda p: whole.append(pack_output(p))
    )
    words = state.save(Pipeline(Config(settings)))
    for start in range(0, len(entries), 37):
        pipeline = Pipeline(Config(settings))
        state.restore(pipeline, words)
        piece = entries[start : start + 37]
        settings = recompute.play(
            pipeline, settings, piece, lambda p: pieces.append(pack_output(p))
        )
        words = state.save(pipeline)
    assert pieces == whole


def test_a_block_of_version_1_is_read_whole():
    block = Block.from_bytes(VERSION_1)
    entries = block.entries()
    kinds = [entry[0] for entry in entries if not isinstance(entry, dict)]
    assert (block.algorithm, block.run, block.number) == (1, 77, 3)
    assert set(kinds) == set(events.VALUE_COUNTS)
    assert kinds.count(events.IMU) == block.outputs == 60
    assert {"kp": 6.0} in entries
    assert [event[0] for event in block.standing] == [events.SETPOINT]
    assert Settings().updated(block.settings).setpoint_timeout == 0
    if block.algorithm == blocks.ALGORITHM_VERSION:
        assert recompute.recompute(block).digest == block.digest


@pytest.mark.parametrize(
    ("data", "reason"),
    [
        (b"", "cut short"),
        (b"x" * 200, "not a journal block"),
        (VERSION_1[:-9], "checksum"),
        (VERSION_1 + bytes(blocks.LARGEST_BLOCK), "over the limit"),
        (sealed(VERSION_1[:4] + b"\2\0" + VERSION_1[6:-4]), "format version 2.*upgrade"),
        (
            sealed(VERSION_1[:56] + struct.pack("<I", 2**20) + zlib.compress(bytes(10**7))),
            "too large",
        ),
        (sealed(VERSION_1[:-9]), "inputs are damaged"),
    ],
    ids=["empty", "foreign", "cut", "oversized", "newer", "inflating", "cut and resealed"],
)
def test_a_bad_block_is_refused_with_the_reason(data, reason):
    with pytest.raises(JournalError, match=reason):
        Block.from_bytes(data).entries()


def mutated(generator):
    """Change some bytes, inside the compressed part too, and make the checksum fit."""
    size = struct.unpack_from("<I", VERSION_1, 56)[0]
    parts = [VERSION_1[:56], zlib.decompress(VERSION_1[60 : 60 + size]), VERSION_1[60 + size : -4]]
    index = generator.choice((0, 1, 1, 2))
    part = parts[index] = bytearray(parts[index])
    for _ in range(generator.choice((1, 1, 4, 40))):
        at = generator.randrange(len(part))
        new = generator.choice((generator.randbytes(1), b"\xff" * 8, bytes(8)))
        part[at : at + len(new) + generator.choice((0, 0, 0, 0, 1))] = new
    preamble = zlib.compress(parts[1])
    return sealed(bytes(parts[0]) + struct.pack("<I", len(preamble)) + preamble + bytes(parts[2]))


def test_fuzzed_blocks_are_recomputed_or_refused_and_nothing_else():
    generator, outcomes = random.Random(4), set()
    for _ in range(400):
        try:
            recompute.recompute(Block.from_bytes(mutated(generator)))
            outcomes.add("recomputed")
        except (JournalError, SettingError):
            outcomes.add("refused")
    assert outcomes == {"recomputed", "refused"}
