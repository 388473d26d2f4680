"""robot_localization's ekf_node behind our node, as docs/bringup.md sets them up, on a trial.

Needs a sourced ROS 2 workspace with both. The trial must have `speed`; it is played in real time.
"""

import argparse
import os
import re
import signal
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np
import rclpy
from nav_msgs.msg import Odometry
from scoring import Estimate, load, part, score
from sensor_msgs.msg import Imu

from quat_attitude.wire.cdr import encode_imu

WHEELS = "wheel/odom"
MANUAL = Path(__file__).parent.parent / "docs" / "bringup.md"


def odometry(stamp_ns, speed):
    """Give a message with the covariance that a Husky states."""
    message = Odometry(child_frame_id="base_link")
    message.header.frame_id = "odom"
    message.header.stamp.sec, message.header.stamp.nanosec = divmod(stamp_ns, 10**9)
    message.twist.twist.linear.x = speed
    message.twist.covariance = np.diag([0.001] * 5 + [0.01]).ravel()
    return message


def play(trial):
    """Give the trial's stamps as they were sent, and the stamp and wxyz of each answer."""
    node, received = rclpy.create_node("driver"), []

    def receive(message):
        stamp, q = message.header.stamp, message.pose.pose.orientation
        received.append((stamp.sec * 10**9 + stamp.nanosec, (q.w, q.x, q.y, q.z)))

    imu, wheels = (
        node.create_publisher(Imu, "imu/data_raw", 100),
        node.create_publisher(Odometry, WHEELS, 100),
    )
    node.create_subscription(Odometry, "odometry/filtered", receive, 100)
    while wheels.get_subscription_count() < 2 or not imu.get_subscription_count():
        time.sleep(0.1)
    time.sleep(3)
    stamps = trial["stamp_ns"] - trial["stamp_ns"][0] + time.time_ns()
    for i, stamp_ns in enumerate(stamps.tolist()):
        while (wait_ns := stamp_ns - time.time_ns()) > 0:
            rclpy.spin_once(node, timeout_sec=wait_ns / 1e9)
        imu.publish(encode_imu(stamp_ns, "base_link", trial["gyro"][i], trial["accel"][i]))
        if i % 2 == 0 and np.isfinite(trial["speed"][i]):
            wheels.publish(odometry(stamp_ns, trial["speed"][i]))
    return stamps, received


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("trial", type=Path, metavar="TRIAL.npz")
    trial = load(parser.parse_args().trial)
    rclpy.init()
    with tempfile.NamedTemporaryFile("w", suffix=".yaml") as settings:
        settings.write(re.search(r"(?s)yaml\n(ekf_filter_node:.*?)```", MANUAL.read_text())[1])
        settings.flush()
        commands = (
            f"ros2 launch quat_attitude attitude.launch.py odometry_topic:={WHEELS}",
            f"ros2 run robot_localization ekf_node --ros-args --params-file {settings.name}",
        )
        processes = [subprocess.Popen(c.split(), start_new_session=True, cwd="/") for c in commands]
        try:
            stamps, received = play(trial)
        finally:
            for process in processes:
                os.killpg(process.pid, signal.SIGINT)
                process.wait()
    times, wxyz = map(np.array, zip(*received, strict=True))
    rows = np.searchsorted(stamps, times).clip(0, len(stamps) - 1)
    scores = score(part(trial, rows), Estimate(wxyz))
    print(f"{len(rows)} poses: tilt {scores['tilt']:.2f}°, yaw drift {scores['yaw']:.2f}° RMS")


if __name__ == "__main__":
    main()
