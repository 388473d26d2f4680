"""Both nodes on the same ROS 2 bags, in each world frame: do they agree at rest?

Each bag needs /imu/data_raw and /imu/mag, and must lie still for its first seconds.
"""

import argparse
import itertools
import subprocess
import time

import numpy as np
import rclpy
from node import OURS, madgwick_program
from scipy.spatial.transform import Rotation
from sensor_msgs.msg import Imu

CASES = list(itertools.product(("enu", "nwu", "ned"), ("true", "false")))
SHARED = ["publish_tf:=false", "yaw_offset:=0.3", "declination:=0.1", "remove_gravity_vector:=true"]


def mean_of(messages):
    """Give the orientation and acceleration over the last quarter of the messages."""
    last = messages[-len(messages) // 4 :]
    xyzw = [[getattr(m.orientation, part) for part in "xyzw"] for m in last]
    accel = [[getattr(m.linear_acceleration, part) for part in "xyz"] for m in last]
    return Rotation.from_quat(xyzw).mean(), np.mean(accel, axis=0)


def compare(bag, seconds, frame, use_mag):
    node, received, processes = rclpy.create_node("listener"), ([], []), []
    quiet = {
        "stdout": subprocess.DEVNULL,
        "stderr": subprocess.DEVNULL,
        "stdin": subprocess.DEVNULL,
    }
    for i, program in enumerate((OURS, [madgwick_program()])):
        node.create_subscription(Imu, f"out{i}", received[i].append, 5000)
        settings = [*SHARED, f"world_frame:={frame}", f"use_mag:={use_mag}"]
        options = [
            "--ros-args",
            "-r",
            f"imu/data:=out{i}",
            *(w for s in settings for w in ("-p", s)),
        ]
        processes.append(subprocess.Popen(program + options, cwd="/", **quiet))
    time.sleep(2)
    processes.append(subprocess.Popen(["ros2", "bag", "play", bag, "--delay", "1"], **quiet))
    while (
        not received[0]
        or received[0][-1].header.stamp.sec - received[0][0].header.stamp.sec < seconds
    ):
        rclpy.spin_once(node, timeout_sec=0.1)
    for process in processes:
        process.terminate()
        process.wait()
    node.destroy_node()
    (ours, our_accel), (theirs, their_accel) = map(mean_of, received)
    between = (ours * theirs.inv()).as_quat()
    x, y, z, w = between * np.sign(between[3])
    tilt, yaw = np.degrees(2 * np.arctan2([np.hypot(x, y), z], [np.hypot(w, z), w]))
    print(
        f"{bag} {frame} use_mag={use_mag}: tilt {tilt:.2f}°"
        + (f", yaw {yaw:.2f}°" if use_mag == "true" else "")
        + f", acceleration {np.linalg.norm(our_accel - their_accel):.3f} m/s² apart"
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("bags", nargs="+")
    parser.add_argument("--seconds", type=int, default=6, help="for which the bags lie still")
    args = parser.parse_args()
    rclpy.init()
    for bag, case in itertools.product(args.bags, CASES):
        compare(bag, args.seconds, *case)


if __name__ == "__main__":
    main()
