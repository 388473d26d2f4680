"""`ros2 attitude`, without the packages that rosdep cannot install."""

import os
import shutil
import subprocess
import sys

import numpy as np
import pytest
from helpers import tumbling
from launched import write_bag
from rig import PATIENCE_S, imu_message
from stock import hiding

from quat_attitude import estimate
from quat_attitude.ros import bags
from quat_attitude.wire import topics

MOTION = tumbling(3).with_noise()


@pytest.fixture
def ros2(tmp_path):
    def run(*arguments, **variables):
        return subprocess.run(
            [sys.executable, shutil.which("ros2"), *map(str, arguments)],
            env=os.environ | hiding(tmp_path) | variables,
            cwd=tmp_path,
            capture_output=True,
            text=True,
            timeout=PATIENCE_S,
        )

    return run


@pytest.mark.parametrize(("output", "storage"), [("out", "sqlite3"), ("out.mcap", "mcap")])
def test_it_replays_a_bag_of_ros_to_one_that_ros_reads(tmp_path, ros2, output, storage):
    samples = zip(MOTION.stamp_ns, MOTION.gyro, MOTION.accel, strict=True)
    write_bag(tmp_path / "bag", [("/imu", topics.RAW, s[0], imu_message(*s)) for s in samples])
    done = ros2("attitude", "replay", "bag", "-o", output)
    assert done.returncode == 0, done.stderr
    track = estimate(MOTION.stamp_ns, MOTION.gyro, MOTION.accel)
    assert track.digest in done.stdout

    assert bags.recorded_topics(tmp_path / output)["/attitude"] == topics.TYPES[topics.ATTITUDE]
    reader = bags.rosbag2_py.SequentialReader()
    where = bags.rosbag2_py.StorageOptions(uri=str(tmp_path / output), storage_id=storage)
    reader.open(where, bags.rosbag2_py.ConverterOptions("", ""))
    read = []
    while reader.has_next():
        name, data, *_ = reader.read_next()
        read += [np.frombuffer(data[-32:])] * (name == "/attitude")
    assert np.array_equal(np.roll(read, 1, axis=1), track.wxyz)


def test_a_refusal_has_its_status_and_the_commands_name(ros2):
    done = ros2("attitude", "replay", "nothing")
    assert done.returncode == 2
    assert done.stderr == "ros2 attitude: nothing: there is no such file or folder.\n"
    assert "attitude  " in ros2("--help").stdout


@pytest.mark.parametrize(
    ("line", "completed"),
    [("att", "attitude"), ("attitude cal", "calibrate"), ("attitude replay --smo", "--smooth")],
)
def test_tab_completes(tmp_path, ros2, line, completed):
    line, file = f"ros2 {line}", tmp_path / "completions"
    shell = {"COMP_LINE": line, "COMP_POINT": str(len(line))}
    ros2(_ARGCOMPLETE="1", _ARGCOMPLETE_STDOUT_FILENAME=str(file), **shell)
    assert file.read_text().split() == [completed]
