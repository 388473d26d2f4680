import json
import random
import struct
import zlib
from dataclasses import replace

import numpy as np
import pytest
import scenarios
import vectors
from helpers import angle_deg

from quat_attitude.engine import state
from quat_attitude.engine.pipeline import ALGORITHM_VERSION
from quat_attitude.journal import block as blocks
from quat_attitude.journal import recompute, records
from quat_attitude.journal.block import Block, JournalError
from quat_attitude.journal.records import SensorFrame, Unknown
from quat_attitude.journal.writer import BlockWriter, pack_result
from quat_attitude.settings import SettingError, Settings, recorded
from quat_attitude.wire import edge, inputs
from quat_attitude.wire.config import start

STORED = {n: (vectors.DATA / f"journal_block_v{n}.bin").read_bytes() for n in (1, 2)}


def sealed(body):
    return body + struct.pack("<I", zlib.crc32(body))


def written_now():
    values, entries = scenarios.generate("hand_held_with_a_compass")
    settings = Settings().updated(values)
    pipeline = start(settings)
    recompute.play(pipeline, settings, entries[:400], lambda _: None)
    writer = BlockWriter(pipeline, settings, "imu", 1, 0)
    for event in entries[400:440]:
        writer.event(event)
        inputs.feed(pipeline, event, writer.result)
    return writer.close()


def resumed(block):
    settings, results = recorded(block.start.settings), []
    pipeline = start(settings)
    pipeline.resume(block.start.checkpoint)
    recompute.play(pipeline, settings, block.entries(), results.append)
    return results


@pytest.mark.parametrize("name", scenarios.SCENARIOS)
def test_the_saved_state_is_all_of_the_state(name):
    values, entries = scenarios.generate(name)
    settings, entries, whole, pieces = Settings().updated(values), entries[:3000], [], []
    recompute.play(start(settings), settings, entries, whole.append)
    words = start(settings).save()
    for first in range(0, len(entries), 37):
        pipeline = start(settings)
        pipeline.restore(words)
        settings = recompute.play(pipeline, settings, entries[first : first + 37], pieces.append)
        words = pipeline.save()
    assert list(map(pack_result, pieces)) == list(map(pack_result, whole))


def test_renaming_an_attribute_leaves_the_state_as_it_is():
    class Before:
        def __init__(self):
            self.a, self.b = 1, (2, 3)

    class After:
        def __init__(self):
            self.z, self.b = 1, (2, 3)

    assert state.save(Before()) == state.save(After()) == [1, 2, 3]


def test_a_block_of_format_1_is_read_whole():
    block = Block.from_bytes(STORED[1])
    entries = block.entries()
    kinds = [entry[0].record for entry in entries if isinstance(entry, tuple)]
    assert (block.algorithm, block.run, block.number) == (1, 77, 3)
    assert set(kinds) == set(range(1, 9))
    assert kinds.count(inputs.IMU.record) == block.outputs == len(resumed(block)) == 60
    assert {"kp": 6.0} in entries
    assert block.start.checkpoint.has_setpoint
    assert recorded(block.start.settings).setpoint_timeout == 0


def test_a_block_of_format_2_resumes_where_its_algorithm_was():
    block = Block.from_bytes(STORED[2])
    published = json.loads((vectors.DATA / "journal_block_v2.json").read_text())
    results = resumed(block)
    assert (block.algorithm, block.run, block.number) == (2, 78, 4)
    assert block.start.sensor_frame == "imu_link"
    assert SensorFrame("other_imu") in block.entries()
    assert {"kp": 6.0} in block.entries()
    assert angle_deg([edge.from_quat(r.attitude) for r in results], published["wxyz"]).max() < 1
    commands = [edge.from_vec(r.command, edge.PER_RAD_S) for r in results]
    np.testing.assert_allclose(commands, published["command"], atol=0.1)


def test_a_setting_that_this_release_lacks_does_not_stop_recomputing():
    block = Block.from_bytes(written_now())
    older = replace(
        block,
        start=replace(block.start, settings=block.start.settings | {"gone": 1}),
        records=records.pack_json(records.SETTINGS, {"gone": 2}) + block.records,
    )
    assert recompute.recompute(Block.from_bytes(older.to_bytes())).digest == block.digest


def test_later_kinds_of_record_and_later_values_are_stepped_over():
    block = Block.from_bytes(STORED[2])
    longer = records.pack(inputs.FIX.record, struct.pack("<qq8d", 5, 6, *range(1, 9)))
    entries = replace(block, records=records.pack(200, b"abc") + longer + block.records).entries()
    assert entries[:2] == [Unknown(200), (inputs.FIX, 5, 6, (1, 2, 3, 4, 5, 6, 7))]
    assert len(entries) == len(block.entries()) + 2


def test_each_input_has_a_kind_of_its_own():
    kinds = [row.record for row in inputs.TABLE]
    assert len(set(kinds)) == len(kinds)
    assert max(kinds) < records.SETTINGS


@pytest.mark.parametrize("version", STORED)
@pytest.mark.parametrize(
    ("corrupt", "reason"),
    [
        (lambda data: b"", "cut short"),
        (lambda data: b"x" * 200, "not a journal block"),
        (lambda data: data[:-9], "checksum"),
        (lambda data: data + bytes(blocks.LARGEST_BLOCK), "over the limit"),
        (lambda data: sealed(data[:4] + b"\3\0" + data[6:-4]), "format version 3.*upgrade"),
        (
            lambda data: sealed(data[:56] + struct.pack("<I", 2**20) + zlib.compress(bytes(10**7))),
            "too large",
        ),
        (lambda data: sealed(data[:-9]), "inputs are damaged"),
    ],
    ids=["empty", "foreign", "cut", "oversized", "newer", "inflating", "cut and resealed"],
)
def test_a_bad_block_is_refused_with_the_reason(version, corrupt, reason):
    with pytest.raises(JournalError, match=reason):
        Block.from_bytes(corrupt(STORED[version])).entries()


def mutated(data, generator):
    """Change some bytes, inside the compressed part too, and make the checksum fit."""
    size = struct.unpack_from("<I", data, 56)[0]
    parts = [data[:56], zlib.decompress(data[60 : 60 + size]), data[60 + size : -4]]
    index = generator.choice((0, 1, 1, 2))
    part = parts[index] = bytearray(parts[index])
    for _ in range(generator.choice((1, 1, 4, 40))):
        at = generator.randrange(len(part))
        digit = str(generator.randrange(10)).encode()
        new = generator.choice((generator.randbytes(1), digit, b"e99", b"\xff" * 8, bytes(8)))
        part[at : at + len(new) + generator.choice((0, 0, 0, 0, 1))] = new
    preamble = zlib.compress(parts[1])
    return sealed(bytes(parts[0]) + struct.pack("<I", len(preamble)) + preamble + bytes(parts[2]))


def fuzz(data, seed, count):
    generator, outcomes = random.Random(seed), set()
    for _ in range(count):
        try:
            block = Block.from_bytes(mutated(data, generator))
            resumed(block)
            if block.algorithm == ALGORITHM_VERSION:
                recompute.recompute(block)
            outcomes.add("played")
        except (JournalError, SettingError):
            outcomes.add("refused")
    return outcomes


@pytest.mark.parametrize("data", [*STORED.values(), written_now()], ids=["1", "2", "now"])
def test_fuzzed_blocks_are_played_or_refused_and_nothing_else(data):
    assert fuzz(data, 4, 300) == {"played", "refused"}
