"""The commands with only what rosdep installs, and our own writers against other readers."""

import os
import subprocess
import sys
from contextlib import ExitStack

import numpy as np
import pytest
from conftest import ROOT
from helpers import tumbling
from mcap.reader import make_reader
from mcap.stream_reader import StreamReader
from mcap.writer import CompressionType, Writer
from recordings import ROS1, ROS2, Messages, write_bag
from rosbags.highlevel import AnyReader
from rosbags.typesys import Stores, get_types_from_msg, get_typestore
from sensors import cheap
from stock import hiding
from test_calibrate import by_hand
from test_csv import text as csv_text
from test_verify import BLOCKS, bag_of

from quat_attitude import estimate
from quat_attitude.offline.writers.definitions import definition
from quat_attitude.offline.writers.mcap_file import McapFile
from quat_attitude.wire import inputs, topics
from quat_attitude.wire.cdr import IMU_TYPE, JOURNAL_TYPE, encode_imu

M = Messages()
MOTION = tumbling(4).with_noise()
DIGEST = estimate(MOTION.stamp_ns, MOTION.gyro, MOTION.accel).digest


@pytest.fixture
def stock(tmp_path):
    def run(*arguments, status=0):
        command = [sys.executable, "-m", "quat_attitude", *map(str, arguments)]
        environment = os.environ | hiding(tmp_path)
        done = subprocess.run(
            command, env=environment, cwd=tmp_path, capture_output=True, text=True
        )
        assert done.returncode == status, done.stderr
        return done.stdout + done.stderr

    return run


@pytest.mark.parametrize(("plugin", "output"), [("MCAP", "out"), ("SQLITE3", "out.mcap")])
def test_a_bag_with_static_transforms_replays_to_a_bag(tmp_path, stock, plugin, output):
    mounting = M.transforms(MOTION.stamp_ns[0], {"imu_link": (1, 0, 0, 0)})
    bag = write_bag(tmp_path / "bag", M.imu(MOTION), mounting, plugin=plugin)
    assert DIGEST in stock("replay", bag, "-p", "base_frame:=base_link", "-o", output)
    with AnyReader([tmp_path / output]) as reader:  # by the definitions in the bag alone
        chosen = [each for each in reader.connections if each.topic == "/attitude"]
        read = [reader.deserialize(data, c.msgtype) for c, _, data in reader.messages(chosen)]
    expected = estimate(MOTION.stamp_ns, MOTION.gyro, MOTION.accel).wxyz
    assert np.array_equal([[getattr(m.quaternion, a) for a in "wxyz"] for m in read], expected)


def test_a_fleet_is_checked_and_a_csv_file_written(tmp_path, stock):
    (tmp_path / "fleet").mkdir()
    (tmp_path / "fleet/a.csv").write_text(csv_text())
    write_bag(tmp_path / "fleet/b", M.imu(MOTION), plugin="MCAP")
    stock("check", "fleet", "--update", "--jobs", 2)
    assert stock("check", "fleet", "--jobs", 2, "--report", "report.html").count("bit for bit") == 2
    stock("replay", "fleet/a.csv", "-o", "out.csv")
    assert np.loadtxt(tmp_path / "out.csv", delimiter=",", skiprows=1).shape == (501, 20)


def test_calibrate_extract_and_verify(tmp_path, stock):
    motion = cheap(by_hand(60))
    write_bag(tmp_path / "bag", M.imu(motion), M.mag(motion))
    assert "Copied /imu/data_raw, /imu/mag" in stock("extract", "bag", "-o", "small")
    assert "Wrote" in stock("calibrate", "small", "-o", "calibration.yaml")
    assert "identical" in stock("verify", bag_of(tmp_path / "journal", BLOCKS))


def write_compressed(path, compression):
    with path.open("wb") as file:
        writer = Writer(file, compression=compression)
        writer.start()
        channel = writer.register_channel("/imu", "cdr", writer.register_schema(IMU_TYPE, "", b""))
        writer.add_message(channel, 1, encode_imu(1, "", (0, 0, 0), (0, 0, 9.8)), 1)
        writer.finish()


@pytest.mark.parametrize(
    ("name", "write", "package"),
    [
        ("a.mcap", lambda path: write_compressed(path, CompressionType.ZSTD), "python3-zstandard"),
        ("a.mcap", lambda path: write_compressed(path, CompressionType.LZ4), "python3-lz4"),
        ("a", lambda p: write_bag(p, M.imu(MOTION), compression="FILE"), "python3-zstandard"),
        ("a", lambda p: write_bag(p, M.imu(MOTION), compression="MESSAGE"), "python3-zstandard"),
        ("a.bag", lambda path: write_bag(path, Messages(ROS1).imu(MOTION)), "rosbags"),
    ],
)
def test_a_file_that_needs_a_package_names_the_command(tmp_path, stock, name, write, package):
    write(tmp_path / name)
    (line,) = stock("replay", name, status=2).splitlines()
    command = line.split("`")[1]
    assert command.endswith(package)
    assert command in (ROOT / "docs/install.md").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    "kind",
    sorted({*inputs.TYPES, *topics.TYPES.values(), "rosgraph_msgs/msg/Clock"} - {JOURNAL_TYPE}),
)
def test_a_definition_has_the_hash_of_the_real_type(kind):
    ours = get_typestore(Stores.EMPTY)
    ours.register(get_types_from_msg(definition(kind), kind))
    assert ours.hash_rihs01(kind) == ROS2.hash_rihs01(kind)


def test_an_mcap_file_of_several_chunks_has_true_indexes(tmp_path):
    message = encode_imu(1, "imu_link", (0, 0, 0), (0, 0, 9.8))
    written = [(f"/imu{i % 3}", 1000 + i, message) for i in range(8000)]
    with ExitStack() as stack:
        bag = McapFile(tmp_path / "a.mcap", stack, "a test")
        for topic, time_ns, data in written:
            bag.write(topic, IMU_TYPE, time_ns, data)
    with (tmp_path / "a.mcap").open("rb") as file:
        reader = make_reader(file, validate_crcs=True)
        summary = reader.get_summary()
        assert (summary.statistics.message_count, len(summary.chunk_indexes)) == (8000, 3)
        read = reader.iter_messages(["/imu1"])
        assert [(c.topic, m.log_time, m.data) for _, c, m in read] == written[1::3]
        file.seek(0)
        records = list(StreamReader(file, emit_chunks=True).records)
    chunk, index = records[1:3]
    assert all(chunk.data[at + 15 : at + 23] == t.to_bytes(8, "little") for t, at in index.records)
