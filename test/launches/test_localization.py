"""robot_localization's ekf_node behind our node, as docs/bringup.md sets it up."""

import re
import signal
import time

import numpy as np
from conftest import ROOT
from launched import ros2
from nav_msgs.msg import Odometry
from rig import NodeProcess, Rig, imu_message, stamped, unique_namespace

from quat_attitude.wire import topics

MANUAL = (ROOT / "docs" / "bringup.md").read_text(encoding="utf-8")
SETTINGS = re.search(r"(?s)yaml\nekf_filter_node:(.*?)```", MANUAL)[1]
WITH_YAW = SETTINGS.replace("true,  true,  false,", "true,  true,  true,")


def turn_across_a_restart(tmp_path, settings, **parameters):
    """Turn by 1.5 rad, and restart our node. Give how far the fused yaw moves after that."""
    namespace, fused, random = unique_namespace(), [], np.random.default_rng(0)
    (tmp_path / "ekf.yaml").write_text(f"/**:{settings}")
    ekf = "run", "robot_localization", "ekf_node", "--ros-args", "-r", f"__ns:={namespace}"

    def receive(message):
        q = message.pose.pose.orientation
        fused.append(2 * np.arctan2(q.z, q.w))

    def drive(seconds, rate=0.0):
        for _ in range(round(seconds * 50)):
            gyro = random.normal([0.004, -0.003, 0.005 + rate], 0.001)
            accel, now_ns = random.normal([0, 0, 9.81], 0.02), time.time_ns()
            rig.send(topics.RAW, imu_message(now_ns, gyro, accel, "base_link"))
            wheels = stamped(topics.ODOMETRY, now_ns, "odom")
            wheels.child_frame_id, wheels.twist.covariance = "base_link", np.eye(6).ravel() / 1000
            rig.send(topics.ODOMETRY, wheels)
            rig.idle(0.015)

    with Rig(namespace) as rig, ros2(*ekf, "--params-file", tmp_path / "ekf.yaml"):
        rig.node.create_subscription(Odometry, "odometry/filtered", receive, 100)
        outputs, settled = rig.listen(topics.IMU), None
        for turn_s in (3, 0):
            node = NodeProcess(namespace, parameters)
            try:
                rig.connect(topics.RAW, topics.ODOMETRY, names={topics.ODOMETRY: "wheel/odom"})
                received = len(outputs)
                drive(2)
                drive(turn_s, 0.5)
                drive(2)
            finally:
                assert node.finish(signal.SIGINT)[0] == 0
            assert len(outputs) > received + 150
            settled = settled or len(fused)
    assert abs(fused[settled - 1]) > 1
    return np.abs(np.array(fused[settled:]) - fused[settled - 1]).max()


def test_restarting_our_node_leaves_the_fused_yaw_where_it_was(tmp_path):
    assert turn_across_a_restart(tmp_path, SETTINGS) < np.radians(2)


def test_it_would_snap_to_zero_if_a_relative_yaw_were_fused(tmp_path):
    assert WITH_YAW != SETTINGS
    assert turn_across_a_restart(tmp_path, WITH_YAW) > 1
