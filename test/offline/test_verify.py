"""`verify` and `replay` on journals."""

import struct
from dataclasses import replace

import numpy as np
import pytest
from helpers import angle_deg, imu_events, merged, tumbling
from recordings import Messages, read_bag, write_bag

from quat_attitude import events
from quat_attitude.config import Config
from quat_attitude.journal import recompute
from quat_attitude.journal.block import Block
from quat_attitude.journal.writer import BlockWriter
from quat_attitude.pipeline import Pipeline
from quat_attitude.settings import Settings

M = Messages()
MOTION = tumbling(8).with_noise()


def record():
    """Give a run's blocks from its third second on, and its attitudes."""
    aim = [(events.SETPOINT, int(MOTION.stamp_ns[5]), 0, (1.0, 0.01, 0.0, 0.0))]
    stream = merged(imu_events(MOTION, mag=True), aim)
    settings = Settings().updated({"setpoint_timeout": 0})
    pipeline, blocks, attitudes = Pipeline(Config(settings)), [], []
    for number in range(8):
        writer = BlockWriter(pipeline, settings, 1, number)

        def emit(p, writer=writer):
            writer.output(p)
            attitudes.append(np.divide(p.attitude, 2**30))

        for event in stream[200 * number + (number > 0) : 200 * number + 201]:
            writer.event(event)
            recompute.play(pipeline, settings, [event], emit)
        blocks.append(writer.close())
    return blocks[2:], np.array(attitudes[200:])


BLOCKS, ATTITUDES = record()


def bag_of(path, blocks):
    layout = M.make("std_msgs/MultiArrayLayout", [], 0)
    arrays = [
        M.make("std_msgs/UInt8MultiArray", layout, np.frombuffer(b, np.uint8)) for b in blocks
    ]
    journal = [
        ("/attitude/journal", MOTION.stamp_ns[-1] + i, each) for i, each in enumerate(arrays)
    ]
    kind = "geometry_msgs/QuaternionStamped"
    return write_bag(
        path, journal, M.oriented(MOTION.stamp_ns[200:800], ATTITUDES, "/attitude", kind)
    )


def replayed(command, tmp_path, blocks, *options):
    out = tmp_path / "out.csv"
    summary = command.summary(bag_of(tmp_path / "bag", blocks), "-o", out, *options)
    return summary, np.loadtxt(out, delimiter=",", skiprows=1)[:, 1:5]


def test_an_honest_journal_passes_even_with_a_block_lost(tmp_path, command):
    assert command("verify", bag_of(tmp_path / "a", BLOCKS)) == (
        0,
        "All outputs are identical: 600 samples in 6 blocks.\n",
    )
    status, text = command("verify", bag_of(tmp_path / "b", BLOCKS[:2] + BLOCKS[3:]))
    assert status == 0
    assert "Breaks in the journal" in text


@pytest.mark.parametrize("resealed", [False, True])
def test_one_flipped_input_bit_fails_at_its_block_and_sample(tmp_path, command, resealed):
    data = bytearray(BLOCKS[3])
    data[data.index(struct.pack("<d", MOTION.gyro[540, 0])) + 6] ^= 1
    if resealed:
        data = Block.from_bytes(bytes(data), checked=False).to_bytes()
    status, text = command(
        "verify", bag_of(tmp_path / "bag", [*BLOCKS[:3], bytes(data), *BLOCKS[4:]])
    )
    assert status == 1
    assert text.startswith("Block 5 ")
    assert f"sample 40, stamped {MOTION.stamp_ns[540]}" in text


def test_replay_gives_what_the_robot_did(tmp_path, command):
    summary, found = replayed(command, tmp_path, BLOCKS)
    assert np.array_equal(found, ATTITUDES)
    assert summary["findings"] == []


def test_replay_answers_what_if(tmp_path, command):
    bag, commands = bag_of(tmp_path / "bag", BLOCKS), []
    for kp in (4, 2):
        command.summary(bag, "-p", f"kp:={kp}", "-p", "max_rate:=30", "-o", tmp_path / f"kp{kp}")
        commands.append(
            read_bag(tmp_path / f"kp{kp}")["/attitude/rate_command"][-1].twist.angular.x
        )
    assert commands[0] == pytest.approx(2 * commands[1], 1e-5)
    assert "fresh start" in command.summary(bag, "-p", "use_mag:=false")["findings"][0]


def test_another_algorithms_journal_is_reported_and_its_inputs_replay(tmp_path, command):
    foreign = [replace(Block.from_bytes(b), algorithm=9, state=[1]).to_bytes() for b in BLOCKS]
    summary, found = replayed(command, tmp_path, foreign)
    assert "version 9 of the algorithm" in summary["findings"][0]
    assert angle_deg(found, ATTITUDES)[100:].max() < 2
    assert "version 9 of the algorithm" in command.refusal("verify", tmp_path / "bag")


def test_no_journal_and_a_newer_one_are_refused(tmp_path, command):
    assert "no journal" in command.refusal("verify", write_bag(tmp_path / "a", M.imu(MOTION)))
    newer = bag_of(tmp_path / "b", [BLOCKS[0][:4] + b"\2" + BLOCKS[0][5:]])
    for name in ("verify", "replay"):
        assert "format version 2" in command.refusal(name, newer)
