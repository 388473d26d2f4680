"""`verify` and `replay` on journals."""

import struct
from dataclasses import replace

import numpy as np
import pytest
import vectors
from helpers import angle_deg, imu_events, merged, tumbling, yaw_deg
from recordings import Messages, attitudes_by_stamp, read_bag, write_bag

from quat_attitude.journal import recompute, records
from quat_attitude.journal.block import Block
from quat_attitude.journal.writer import BlockWriter
from quat_attitude.settings import Settings
from quat_attitude.wire import inputs
from quat_attitude.wire.config import start

M = Messages()
MOTION = tumbling(8).with_noise()


def record():
    """Give a run's blocks from its third second on, and its attitudes."""
    aim = [(inputs.SETPOINT, int(MOTION.stamp_ns[5]), 0, (1.0, 0.01, 0.0, 0.0))]
    stream = merged(imu_events(MOTION, mag=True), aim)
    settings = Settings().updated({"setpoint_timeout": 0})
    pipeline, blocks, attitudes = start(settings), [], []
    for number in range(8):
        writer = BlockWriter(pipeline, settings, "imu_link", 1, number)

        def emit(result, writer=writer):
            writer.result(result)
            attitudes.append(np.divide(result.attitude, 2**30))

        for event in stream[200 * number + (number > 0) : 200 * number + 201]:
            writer.event(event)
            recompute.play(pipeline, settings, [event], emit)
        blocks.append(writer.close())
    return blocks[2:], np.array(attitudes[200:])


BLOCKS, ATTITUDES = record()
RELEASE_0_1_0 = vectors.DATA / "journal_0_1_0"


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


def other_findings(summary):
    """The journal has a set-point before its magnetometer has found north, which is reported."""
    others = [each for each in summary["findings"] if not each.startswith("No turn about")]
    assert len(others) == len(summary["findings"]) - 1
    return others


def test_replay_gives_what_the_robot_did(tmp_path, command):
    summary, found = replayed(command, tmp_path, BLOCKS)
    assert np.array_equal(found, ATTITUDES)
    assert other_findings(summary) == []


def test_replay_answers_what_if(tmp_path, command):
    bag, commands = bag_of(tmp_path / "bag", BLOCKS), []
    for kp in (4, 2):
        command.summary(bag, "-p", f"kp:={kp}", "-p", "max_rate:=30", "-o", tmp_path / f"kp{kp}")
        commands.append(
            read_bag(tmp_path / f"kp{kp}")["/attitude/rate_command"][-1].twist.angular.x
        )
    assert commands[0] == pytest.approx(2 * commands[1], 1e-3)


def test_an_override_that_is_built_into_the_state_resumes_from_the_checkpoint(tmp_path, command):
    summary, found = replayed(command, tmp_path, BLOCKS, "-p", "use_mag:=false")
    assert "checkpoint, not bit for bit: use_mag is overridden" in summary["findings"][0]
    assert angle_deg(found, ATTITUDES).max() < 1


def test_an_override_equal_to_the_recorded_value_changes_nothing(tmp_path, command):
    same = ["use_mag:=true", "world_frame:=enu", "setpoint_timeout:=0", "setpoint_rpy:=[]"]
    summary, found = replayed(command, tmp_path, BLOCKS, *(f"-p{each}" for each in same))
    assert np.array_equal(found, ATTITUDES)
    assert other_findings(summary) == []


def test_another_algorithms_journal_resumes_and_cannot_be_verified(tmp_path, command):
    foreign = [
        replace(block, algorithm=99, start=replace(block.start, state=[1])).to_bytes()
        for block in map(Block.from_bytes, BLOCKS)
    ]
    summary, found = replayed(command, tmp_path, foreign)
    assert "version 99 of the algorithm" in summary["findings"][0]
    assert angle_deg(found, ATTITUDES).max() < 1
    assert "version 99 of the algorithm" in command.refusal("verify", tmp_path / "bag")


def test_a_later_releases_inputs_are_skipped_with_a_note(tmp_path, command):
    blocks = [Block.from_bytes(each) for each in BLOCKS]
    later = [replace(b, records=b.records + records.pack(200, b"x")).to_bytes() for b in blocks]
    summary, found = replayed(command, tmp_path, later)
    assert np.array_equal(found, ATTITUDES)
    assert ["kind 200" in each for each in other_findings(summary)] == [True]
    assert "upgrade" in command.refusal("verify", tmp_path / "bag")


def test_the_recorded_frame_is_in_what_replay_writes(tmp_path, command):
    command.summary(bag_of(tmp_path / "bag", BLOCKS), "-o", tmp_path / "out")
    assert {m.header.frame_id for m in read_bag(tmp_path / "out")["/imu/data"]} == {"imu_link"}


@pytest.mark.parametrize("overrides", [[], ["-p", "use_mag:=false"]])
def test_a_journal_of_release_0_1_0_replays_as_the_robot_ran(tmp_path, command, overrides):
    """That robot was holding a yaw of 90° when the recording began."""
    options = "--topic", "/attitude/journal", "-o", tmp_path / "out"
    command.summary(RELEASE_0_1_0, *options, *overrides)
    theirs, ours = (read_bag(bag) for bag in (RELEASE_0_1_0, tmp_path / "out"))
    theirs, found = (attitudes_by_stamp(each["/attitude"]) for each in (theirs, ours))
    shared = [stamp for stamp in found if stamp in theirs]
    assert len(shared) > 0.98 * len(found) > 600
    assert angle_deg([found[s] for s in shared], [theirs[s] for s in shared]).max() < 1
    assert yaw_deg(next(iter(found.values()))) == pytest.approx(90, abs=1)
    assert max(abs(m.twist.angular.z) for m in ours["/attitude/rate_command"]) < 0.1


def test_no_journal_and_a_newer_one_are_refused(tmp_path, command):
    assert "no journal" in command.refusal("verify", write_bag(tmp_path / "a", M.imu(MOTION)))
    newer = bag_of(tmp_path / "b", [BLOCKS[0][:4] + b"\3" + BLOCKS[0][5:]])
    for name in ("verify", "replay"):
        assert "format version 3" in command.refusal(name, newer)
