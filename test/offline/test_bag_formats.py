"""MCAP files as the format's own library writes them, other encodings, and other layouts."""

import resource
import shutil
import struct
import tracemalloc
from dataclasses import replace

import numpy as np
import pytest
import zstandard
from helpers import angle_deg, rows, tumbling
from mcap.writer import CompressionType, IndexType, Writer
from recordings import ROS1, ROS2, Messages, read_bag, write_bag

from quat_attitude import estimate

MOTION = tumbling(8, yaw=1.0).with_noise()
DIGEST = estimate(MOTION.stamp_ns, MOTION.gyro, MOTION.accel, MOTION.mag).digest
M = Messages()
IMU, MAG = list(M.imu(MOTION)), list(M.mag(MOTION))
ORDERS = {
    "in time": sorted(IMU + MAG, key=lambda each: each[1]),
    "slightly out of order": [each for pair in zip(MAG, IMU, strict=True) for each in pair],
    "one topic after the other": MAG + IMU,
}
LAYOUTS = {
    "zstd": {},
    "lz4": {"compression": CompressionType.LZ4},
    "fastwrite": {"use_chunking": False},
    "no message index": {"index_types": IndexType.CHUNK},
    "no index": {"index_types": IndexType.NONE},
    "no statistics": {"use_statistics": False},
    "no summary": {"repeat_channels": False, "repeat_schemas": False},
}


def write_mcap(path, messages, serialise=ROS2.serialize_cdr, encoding="cdr", **layout):
    with path.open("wb") as file:
        writer, channels = Writer(file, chunk_size=20_000, **layout), {}
        writer.start(profile="ros1" if encoding == "ros1" else "ros2")
        for topic, time_ns, message in messages:
            kind = message.__msgtype__
            if topic not in channels:
                name = kind.replace("/msg", "") if encoding == "ros1" else kind
                schema = writer.register_schema(name, "ros2msg", b"")
                channels[topic] = writer.register_channel(topic, encoding, schema)
            data = bytes(serialise(message, kind))
            writer.add_message(channels[topic], int(time_ns), data, int(time_ns))
        writer.finish()
    return path


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("order", ORDERS)
def test_every_valid_mcap_gives_the_same_bits(tmp_path, command, layout, order):
    summary = command.summary(write_mcap(tmp_path / "a.mcap", ORDERS[order], **LAYOUTS[layout]))
    assert (summary["digest"], summary["findings"]) == (DIGEST, [])


@pytest.mark.parametrize("tail", [b"", bytes(5000)], ids=["cut", "zeros"])
@pytest.mark.parametrize("layout", ["zstd", "fastwrite"])
def test_a_cut_off_mcap_is_read_as_far_as_it_goes(tmp_path, command, layout, tail):
    path = write_mcap(tmp_path / "a.mcap", IMU, **LAYOUTS[layout])
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2] + tail)
    summary = command.summary(path)
    kept = rows(MOTION, slice(summary["samples"]))
    assert len(IMU) / 3 < summary["samples"] < len(IMU)
    assert summary["digest"] == estimate(kept.stamp_ns, kept.gyro, kept.accel).digest
    assert "was cut off" in summary["findings"][0]


def test_a_damaged_chunk_is_refused(tmp_path, command):
    path = write_mcap(tmp_path / "a.mcap", IMU, compression=CompressionType.NONE)
    data = bytearray(path.read_bytes())
    data[10_000] ^= 1
    path.write_bytes(data)
    assert "damaged" in command.refusal("replay", path)


def test_big_endian_cdr_is_read(tmp_path, command):
    def serialise(message, kind):
        return ROS2.serialize_cdr(message, kind, little_endian=False)

    path = write_mcap(tmp_path / "a.mcap", ORDERS["in time"], serialise)
    assert command.summary(path)["digest"] == DIGEST


@pytest.mark.parametrize(
    ("header", "name"), [(b"\0\7", "XCDR2"), (b"\0\x08", "XCDR2"), (b"\0\3", "parameter list")]
)
def test_another_kind_of_cdr_is_refused_by_name(tmp_path, command, header, name):
    path = write_mcap(tmp_path / "a.mcap", IMU, lambda *m: header + ROS2.serialize_cdr(*m)[2:])
    assert name in command.refusal("replay", path)


def test_ros1_in_mcap_is_refused_by_name(tmp_path, command):
    old = Messages(ROS1).imu(MOTION)
    path = write_mcap(tmp_path / "a.mcap", old, ROS1.serialize_ros1, "ros1")
    assert "ROS 1" in command.refusal("replay", path)


@pytest.mark.parametrize("plugin", ["SQLITE3", "MCAP"])
def test_a_bag_may_have_more_parts_than_we_may_open_files(tmp_path, command, plugin):
    (tmp_path / "whole").mkdir()
    for number in range(201):
        part = rows(MOTION, slice(4 * number, 4 * number + 4))
        bag = write_bag(tmp_path / str(number), M.imu(part), M.mag(part), plugin=plugin)
        (file,) = (each for each in bag.iterdir() if each.suffix != ".yaml")
        shutil.move(file, tmp_path / "whole" / f"run_{number}{file.suffix}")
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (128, hard))
    try:
        assert command.summary(tmp_path / "whole")["digest"] == DIGEST
    finally:
        resource.setrlimit(resource.RLIMIT_NOFILE, (soft, hard))


@pytest.mark.parametrize("order", [1, -1])
def test_rates_and_acceleration_on_two_topics_replay_together(tmp_path, command, order):
    motion, names = tumbling(20, 200).with_noise(), ["/cam/gyro/sample", "/cam/accel/sample"]
    zeros = np.zeros_like(motion.gyro)
    slower = rows(
        replace(motion, gyro=zeros, stamp_ns=motion.stamp_ns + 1_300_000), slice(0, None, 3)
    )
    bag = write_bag(
        tmp_path / "bag",
        M.imu(replace(motion, accel=zeros), names[0], "gyro_optical_frame"),
        M.imu(slower, names[1], "accel_optical_frame"),
        M.imu(motion, "/other/imu"),
    )
    assert "give it twice" in command.refusal("replay", bag)
    options = [f"--topic={name}" for name in names[::order]]
    assert command.summary(bag, *options, "-o", tmp_path / "a.csv")["accepted"] >= len(zeros)
    found = np.loadtxt(tmp_path / "a.csv", delimiter=",", skiprows=1, usecols=(1, 2, 3, 4))
    assert angle_deg(found[-3000:], motion.truth[-3000:]).max() < 1
    assert "twice only for" in command.refusal("replay", bag, options[0], "--topic=/other/imu")


def test_extract_keeps_the_inputs_as_they_were(tmp_path, command):
    old = Messages(ROS1)
    poses = old.oriented(MOTION.stamp_ns, MOTION.truth, "/pose", "geometry_msgs/TransformStamped")
    bag = write_bag(tmp_path / "old.bag", old.imu(MOTION), old.mag(MOTION), poses)
    assert command("extract", bag, "-o", tmp_path / "new")[0] == 0
    assert set(read_bag(tmp_path / "new")) == {"/imu/data_raw", "/imu/mag"}
    assert command.summary(tmp_path / "new")["digest"] == DIGEST
    assert "new folder" in command.refusal("extract", bag, "-o", tmp_path / "new")


@pytest.mark.parametrize("crc", [True, False])
def test_a_flipped_bit_in_the_summary_never_loses_samples(tmp_path, command, crc):
    path = write_mcap(tmp_path / "a.mcap", IMU[:250], enable_crcs=crc)
    data, whole = path.read_bytes(), command.summary(path)["digest"]
    (start,) = struct.unpack_from("<Q", data, len(data) - 28)
    for at in range(start, len(data) - 8, 3):
        path.write_bytes(data[:at] + bytes([data[at] ^ 1 << at % 8]) + data[at + 1 :])
        status, text = command("replay", path)
        assert whole in text or (status == 2 and not crc), at


@pytest.mark.parametrize("stated", [1 << 31, 1000])
def test_a_chunk_that_inflates_without_end_is_refused(tmp_path, command, stated):
    path = write_mcap(tmp_path / "a.mcap", IMU[:50])
    data, compressor = path.read_bytes(), zstandard.ZstdCompressor(level=1).compressobj()
    bomb = b"".join(compressor.compress(bytes(1 << 24)) for _ in range(20)) + compressor.flush()
    chunk = struct.pack("<3QII4sQ", 0, 1, stated, 0, 4, b"zstd", len(bomb)) + bomb
    start = 17 + struct.unpack_from("<Q", data, 9)[0]
    path.write_bytes(data[:start] + struct.pack("<BQ", 6, len(chunk)) + chunk)
    tracemalloc.start()
    text = command.refusal("replay", path)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert ("over the limit of 256 MiB" if stated > 1000 else "damaged") in text
    assert peak < 20e6
