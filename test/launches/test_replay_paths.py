"""replay.launch.py takes the bags that the command line takes, and the same settings."""

import numpy as np
import pytest
from helpers import tumbling
from launched import ros2
from params_cases import save, section
from recordings import ROS1, Messages, write_bag
from rig import PATIENCE_S, Rig, unique_namespace, wxyz_of

from quat_attitude import estimate
from quat_attitude.floats import turn
from quat_attitude.wire import topics

MOTION = tumbling(3).with_noise()


def named_by(form, folder):
    if form == "ROS 1":
        return write_bag(folder / "run.bag", Messages(ROS1).imu(MOTION))
    compression = "FILE" if form == "a compressed file" else None
    bag = write_bag(folder / "run", Messages().imu(MOTION), plugin="MCAP", compression=compression)
    if form == "metadata.yaml":
        return bag / form
    (bag / "metadata.yaml").unlink()
    return next(bag.iterdir()) if compression else bag


def replayed(bag, params_file, rate):
    namespace = unique_namespace()
    arguments = f"bag:={bag}", f"namespace:={namespace}", f"params_file:={params_file}", rate
    with Rig(namespace) as rig:
        attitude = rig.listen(topics.ATTITUDE)
        with ros2("launch", "quat_attitude", "replay.launch.py", *arguments) as launch:
            rig.wait(lambda: launch.poll() is not None)
        rig.idle(1)
    assert launch.returncode == 0
    assert "[ERROR]" not in launch.log
    return wxyz_of(attitude)


@pytest.mark.parametrize("form", ["metadata.yaml", "no metadata", "a compressed file", "ROS 1"])
def test_the_node_gives_the_command_lines_bits(tmp_path, form):
    bag = named_by(form, tmp_path)
    # As in a dump from the robot: with this QoS, the node would lose messages.
    qos = {"qos_overrides./imu/data_raw.subscription.depth": 1, "lossless": False}
    (path,) = save(tmp_path, [section("/**", world_frame="ned", mounting_rpy="null", **qos)])
    attitude = replayed(bag, path, "rate:=50")
    expected = estimate(MOTION.stamp_ns, MOTION.gyro, MOTION.accel, world_frame="ned")
    assert np.array_equal(attitude, expected.wxyz)


def test_a_mounting_that_was_recorded_late_serves_from_the_first_sample(tmp_path, command):
    m = Messages()
    kind, late = "geometry_msgs/TransformStamped", MOTION.stamp_ns[100:101]
    ((topic, time_ns, link),) = m.oriented(
        late, [turn([0, 0.5, 0])], "/tf_static", kind, "imu_link", "base_link"
    )
    transforms = [(topic, time_ns, m.make("tf2_msgs/TFMessage", [link]))]
    bag = write_bag(tmp_path / "run", m.imu(MOTION), transforms)
    (path,) = save(tmp_path, [section("/**", base_frame="base_link")])
    command.summary(bag, "--params-file", path, "-o", tmp_path / "out.csv")
    attitude = replayed(bag, path, "rate:=5")
    expected = np.loadtxt(tmp_path / "out.csv", delimiter=",", skiprows=1)[:, 1:5]
    assert len(expected) == len(MOTION.gyro)
    assert np.array_equal(attitude, expected)


def test_what_is_no_bag_gets_the_command_lines_sentence(tmp_path):
    with ros2("launch", "quat_attitude", "replay.launch.py", f"bag:={tmp_path}") as launch:
        assert launch.wait(PATIENCE_S) != 0
    assert "the folder holds no ROS 2 bag" in launch.log
