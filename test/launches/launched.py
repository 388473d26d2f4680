"""Launch files and bags for the launch tests."""

import os
import signal
import subprocess
import tempfile
from contextlib import contextmanager

import rosbag2_py
from ament_index_python.packages import get_package_share_path
from helpers import still
from launch.actions import IncludeLaunchDescription
from launch.launch_description_sources import PythonLaunchDescriptionSource
from launch_testing.actions import ReadyToTest
from rclpy.serialization import serialize_message
from rig import PATIENCE_S, aid_message
from scipy.spatial.transform import Rotation
from vehicles import mounted

from launch import LaunchDescription
from quat_attitude.wire import inputs, topics


def description(name, **arguments):
    path = get_package_share_path("quat_attitude") / "launch" / f"{name}.launch.py"
    source = PythonLaunchDescriptionSource(str(path))
    include = IncludeLaunchDescription(source, launch_arguments=arguments.items())
    return LaunchDescription([include, ReadyToTest()])


def write_bag(path, messages):
    """Take (recorded name, our name for such a topic, time, message)."""
    writer, known = rosbag2_py.SequentialWriter(), set()
    storage = rosbag2_py.StorageOptions(uri=str(path), storage_id="sqlite3")
    writer.open(storage, rosbag2_py.ConverterOptions("cdr", "cdr"))
    numbered = {"id": 0} if hasattr(rosbag2_py.TopicMetadata, "id") else {}  # not on Humble
    for name, topic, time_ns, message in sorted(messages, key=lambda each: each[2]):
        if name not in known:
            kind = {"type": topics.TYPES[topic], "serialization_format": "cdr"}
            writer.create_topic(rosbag2_py.TopicMetadata(name=name, **kind, **numbered))
            known.add(name)
        writer.write(name, serialize_message(message), int(time_ns))
    return str(path)


def parked_with_a_turned_compass():
    """Give the motion, the compass's mounting, and its messages by the samples' stamps."""
    parked, mount = still(6, 25, (0, 0, 40)).with_noise(), Rotation.from_euler("z", 2)
    compass = {
        ns: [(topics.MAG, aid_message((inputs.MAG, ns, ns, field), frame="compass"))]
        for ns, field in zip(parked.stamp_ns, mounted(parked, mount).mag, strict=True)
    }
    return parked, mount, compass


@contextmanager
def ros2(*arguments):
    """Run a ros2 command, and interrupt it at the end if it still runs. Then it has a `log`."""
    with tempfile.TemporaryFile("w+") as log:
        process = subprocess.Popen(
            ["ros2", *map(str, arguments)],
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
            start_new_session=True,
        )
        try:
            yield process
        finally:
            if process.poll() is None:
                os.killpg(process.pid, signal.SIGINT)
            process.wait(PATIENCE_S)
            log.seek(0)
            process.log = log.read()
            print(process.log)
