"""A live run, recorded from its middle by `ros2 bag record`, recomputed bit for bit."""

import sqlite3
import struct

import numpy as np
from helpers import rows, tumbling
from launched import ros2
from recordings import read_bag
from rig import PATIENCE_S, Rig, stamp_of, unique_namespace, wxyz_of

from quat_attitude.floats import turn
from quat_attitude.journal.block import Block
from quat_attitude.wire import topics
from quat_attitude.wire.cdr import decode_bytes

MOTION = tumbling(12, start=1).with_noise(gyro_bias=(0.005, 0, 0))
LOSSY = rows(MOTION, np.random.default_rng(0).uniform(size=1201) > 0.1)


def test_a_run_recorded_from_its_middle_verifies_until_a_bit_flips(tmp_path, command):
    namespace, bag = unique_namespace(), tmp_path / "bag"
    recorded = [f"{namespace}/{topic}" for topic in (topics.JOURNAL, topics.ATTITUDE)]
    with (
        Rig(namespace) as rig,
        ros2("launch", "quat_attitude", "attitude.launch.py", f"namespace:={namespace}"),
    ):
        attitude = rig.listen(topics.ATTITUDE)
        rig.connect(topics.RAW, topics.MAG, topics.SETPOINT)

        def play(start, end):
            aim = turn([start / 1000, 0, 0])
            rig.play(rows(LOSSY, slice(start, end)), attitude, mag=True, each=lambda: rig.aim(aim))
            rig.idle(1.2)

        play(0, 200)
        with ros2("bag", "record", "-s", "sqlite3", "-o", bag, *recorded):
            rig.wait(lambda: [rig.node.count_subscribers(topic) for topic in recorded] == [1, 2])
            rig.idle(1)
            play(200, 400)
            assert rig.set_parameter("kp", 9.0).successful
            play(400, 600)
            rig.trigger("reset")
            play(600, 900)
            rig.idle(3.5)

    status, text = command("verify", bag)
    assert status == 0
    assert "identical: 700 samples" in text
    summary = command.summary(bag, "-o", tmp_path / "out.csv")
    assert summary["resets"] == 1
    replayed = np.loadtxt(tmp_path / "out.csv", delimiter=",", skiprows=1)[:, 1:5]
    assert np.array_equal(replayed, wxyz_of(attitude[200:]))

    needle = struct.pack("<d", LOSSY.gyro[500, 1])
    database = sqlite3.connect(next(bag.glob("*.db3")), isolation_level=None)
    key, data = database.execute(
        "SELECT id, data FROM messages WHERE instr(data, ?)", [needle]
    ).fetchone()
    flipped = bytearray(data)
    flipped[data.index(needle) + 6] ^= 1
    database.execute("UPDATE messages SET data = ? WHERE id = ?", [flipped, key])
    database.close()
    status, text = command("verify", bag)
    assert status == 1
    assert text.startswith(f"Block {Block.from_bytes(decode_bytes(data)).number} ")
    # The recorder may have lost the very attitude that the flipped sample made.
    stamps = map(stamp_of, read_bag(bag)[recorded[1]])
    assert f"stamped {min(s for s in stamps if s >= LOSSY.stamp_ns[500])}" in text


def test_ros2_bag_play_accepts_the_bag_that_replay_writes(tmp_path, command):
    assert command("demo", "-o", tmp_path)[0] == 0
    command.summary(tmp_path / "flight.mcap", "-o", tmp_path / "out")
    namespace = unique_namespace()
    with Rig(namespace) as rig:
        received = rig.listen(topics.ATTITUDE)
        options = "--rate", 6, "--delay", 4, "--remap", f"/attitude:={namespace}/attitude"
        with ros2(
            "bag", "play", tmp_path / "out", "--disable-keyboard-controls", *options
        ) as player:
            rig.wait(lambda: len(received) > 100)
            assert player.wait(PATIENCE_S) == 0
    expected = np.loadtxt(tmp_path / "attitude.csv", delimiter=",", skiprows=1)[:, 1:5]
    assert set(map(tuple, wxyz_of(received))) <= set(map(tuple, expected))
