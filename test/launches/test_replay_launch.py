"""replay.launch.py with real `ros2 bag play`."""

import tempfile
import unittest
from pathlib import Path

import launch_testing
import launch_testing.markers
import numpy as np
import pytest
from helpers import angle_deg, rotation, wxyz
from launch.actions import ExecuteProcess
from launch_testing.actions import ReadyToTest
from launched import write_bag
from rig import Rig, fill, imu_message, stamped, unique_namespace, wxyz_of

from launch import LaunchDescription
from quat_attitude import estimate
from quat_attitude.floats import turn
from quat_attitude.simulation import demo_flight
from quat_attitude.wire import topics

FLIGHT, TARGET = demo_flight(), turn([0.1, 0.2, -0.3])


def recorded(namespace):
    for i, stamp_ns in enumerate(FLIGHT.stamp_ns):
        yield (
            "/driver/imu",
            topics.RAW,
            stamp_ns,
            imu_message(stamp_ns, FLIGHT.gyro[i], FLIGHT.accel[i]),
        )
        if i % 10 == 0:
            setpoint = stamped(topics.SETPOINT, stamp_ns, "odom")
            fill(setpoint.quaternion, "wxyz", TARGET)
            yield "/attitude/setpoint", topics.SETPOINT, stamp_ns + 1, setpoint
            # An old run's output, which must not be played.
            yield f"{namespace}/attitude", topics.ATTITUDE, stamp_ns + 2, setpoint


@pytest.mark.launch_test
@launch_testing.markers.keep_alive
def generate_test_description():
    namespace, scratch = unique_namespace(), tempfile.TemporaryDirectory()
    bag = write_bag(Path(scratch.name, "bag"), recorded(namespace))
    rig = Rig(namespace)
    received = [rig.listen(topic) for topic in (topics.ATTITUDE, topics.ERROR, topics.GIMBAL_LOCK)]
    # In a process of its own, since the launch file shuts down whatever includes it.
    command = ["ros2", "launch", "quat_attitude", "replay.launch.py", f"bag:={bag}", "rate:=4"]
    # The filter sees the command, and so when each set-point came. Without a gain there is none.
    parameters = Path(scratch.name, "no_gain.yaml")
    parameters.write_text("/**:\n  ros__parameters:\n    kp: 0.0\n")
    command += [f"namespace:={namespace}", f"params_file:={parameters}"]
    replay = ExecuteProcess(cmd=command, name="replay")
    return LaunchDescription([replay, ReadyToTest()]), {
        "rig": rig,
        "received": received,
        "scratch": scratch,
    }


class TestReplay(unittest.TestCase):
    def test_the_flight_comes_out(self, rig, received, proc_info):
        attitude, error, lock = received
        with rig:
            rig.wait(lambda: len(attitude) >= len(FLIGHT.gyro) and len(lock) >= 5)
            rig.wait(lambda: error[-1].header.stamp == attitude[-1].header.stamp)
        found = wxyz_of(attitude)
        assert np.array_equal(found, estimate(FLIGHT.stamp_ns, FLIGHT.gyro, FLIGHT.accel).wxyz)
        assert angle_deg(found, FLIGHT.truth).max() < 1
        expected = wxyz(rotation(TARGET).inv() * rotation(FLIGHT.truth[-1000:]))
        assert angle_deg(wxyz_of(error[-1000:]), expected).max() < 1
        assert [m.data for m in lock] == [False, True, False, True, False]
        proc_info.assertWaitForShutdown("replay", timeout=60)


@launch_testing.post_shutdown_test()
class TestExit(unittest.TestCase):
    def test_both_processes_exit_cleanly(self, proc_info, proc_output, scratch):
        scratch.cleanup()
        log = b"".join(event.text for event in proc_output)
        assert log.count(b"process has finished cleanly") == 2
        launch_testing.asserts.assertExitCodes(proc_info)
