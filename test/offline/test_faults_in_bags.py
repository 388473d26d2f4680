"""Faults that only a message's frame shows, and how findings are told: with their times."""

from dataclasses import replace

import numpy as np
import pytest
from helpers import corrupted, rotation, rows, still, tumbling
from matplotlib.image import imread
from recordings import Messages, read_bag, write_bag

from quat_attitude import estimate
from quat_attitude.floats import turn

MOTION = tumbling(12).with_noise()
M = Messages()


def digest_of(motion):
    return estimate(motion.stamp_ns, motion.gyro, motion.accel).digest


def pitched(motion, pitch):
    to_sensor = rotation(turn([0, pitch, 0])).inv()
    gyro, accel = to_sensor.apply(motion.gyro), to_sensor.apply(motion.accel)
    return replace(motion, stamp_ns=motion.stamp_ns + 10**6, gyro=gyro, accel=accel)


def test_a_second_imu_on_the_topic_is_left_out(tmp_path, command):
    both = M.imu(MOTION, frame="front"), M.imu(pitched(MOTION, 0.5), frame="rear")
    summary = command.summary(write_bag(tmp_path / "bag", *both))
    assert summary["digest"] == digest_of(MOTION)
    assert summary["dropped"]["other_imu"] == 1201
    assert "second IMU" in summary["findings"][0]


def test_when_the_first_imu_stops_the_second_takes_over_with_its_own_mounting(tmp_path, command):
    level, links = still(4).with_noise(), []
    for frame, pitch in (("front", 0), ("rear", 0.5)):
        kind = "geometry_msgs/TransformStamped"
        links += [m for _, _, m in M.oriented([0], [turn([0, pitch, 0])], "", kind, frame, "base")]
    tf = [("/tf_static", level.stamp_ns[0], M.make("tf2_msgs/TFMessage", links))]
    both = M.imu(rows(level, slice(100)), frame="front"), M.imu(pitched(level, 0.5), frame="rear")
    bag = write_bag(tmp_path / "bag", *both, tf)
    summary = command.summary(bag, "-p", "base_frame:=base", "-o", tmp_path / "out")
    found = read_bag(tmp_path / "out")
    assert summary["resets"] == 1
    assert found["/imu/data"][-1].header.frame_id == "rear"
    assert max(abs(m.quaternion.y) for m in found["/attitude"]) < 0.01


def test_the_two_halves_of_an_imu_may_have_different_frames(tmp_path, command):
    rates = M.imu(replace(MOTION, accel=0 * MOTION.accel), frame="gyro", marks=(-1, 0, -1))
    early = replace(MOTION, stamp_ns=MOTION.stamp_ns - 10**6, gyro=0 * MOTION.gyro)
    bag = write_bag(tmp_path / "bag", rates, M.imu(early, frame="accel", marks=(-1, -1, 0)))
    summary = command.summary(bag, "-o", tmp_path / "out")
    last = read_bag(tmp_path / "out")["/imu/data"][-1]
    expected = estimate(MOTION.stamp_ns, MOTION.gyro, MOTION.accel).wxyz[-1]
    assert last.header.frame_id == "gyro"
    assert last.orientation.x == pytest.approx(expected[1], abs=2e-3)
    assert summary["dropped"]["other_imu"] == 0


@pytest.mark.parametrize(
    ("frame", "words"),
    [("base_link", "refused"), ("imu_link", "refused"), ("map", "another frame")],
)
def test_a_setpoints_frame_is_checked(tmp_path, command, frame, words):
    kind = "geometry_msgs/QuaternionStamped"
    aims = M.oriented(MOTION.stamp_ns[:1], [turn([1, 0, 0])], "/attitude/setpoint", kind, "", frame)
    summary = command.summary(
        write_bag(tmp_path / "bag", M.imu(MOTION), aims), "-o", tmp_path / "o"
    )
    assert words in summary["findings"][0]
    assert ("/attitude/rate_command" in read_bag(tmp_path / "o")) == (frame == "map")


def test_a_fault_that_passes_is_told_with_its_time_and_fails_a_check(tmp_path, command):
    frozen = corrupted(MOTION, "gyro", slice(500, 800), MOTION.gyro[500])
    frozen = corrupted(frozen, "accel", slice(500, 800), MOTION.accel[500])
    bag, plot = write_bag(tmp_path / "bag", M.imu(frozen)), tmp_path / "sheet.png"
    summary = command.summary(bag, "--plot", plot)
    (episode,) = summary["episodes"]
    assert summary["findings"] == [episode["finding"]]
    assert episode["level"] == "error"
    assert (episode["began"], episode["seconds"]) == pytest.approx((5.1, 2.9), abs=0.03)
    assert "(From 5.1 s, for 2.9 s.)" in command("replay", bag)[1]

    red, green, blue = np.moveaxis(imread(plot)[..., :3], -1, 0)
    shaded = ((red > 0.95) & (abs(green - 0.905) < 0.02) & (abs(blue - 0.85) < 0.02)).mean(axis=0)
    assert np.mean(shaded > 0.3) == pytest.approx(0.22, abs=0.04)

    status, text = command("check", bag, "--max-gaps", 5)
    assert status == 1
    assert "distrusted from 5.1 s, for 2.9 s" in text
