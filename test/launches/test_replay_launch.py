"""replay.launch.py with real `ros2 bag play`."""

import tempfile
import unittest
from pathlib import Path

import launch_testing
import launch_testing.markers
import numpy as np
import pytest
from helpers import angle_deg, rotation, wxyz
from launched import description, write_bag
from rig import Rig, fill, imu_message, stamped, unique_namespace, wxyz_of

from quat_attitude import estimate, topics
from quat_attitude.simulation import demo_flight, turn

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
            setpoint = stamped(topics.SETPOINT, stamp_ns)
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
    heard = [rig.listen(topic) for topic in (topics.ATTITUDE, topics.ERROR, topics.GIMBAL_LOCK)]
    launch = description("replay", bag=bag, rate="4", namespace=namespace)
    return launch, {"rig": rig, "heard": heard, "scratch": scratch}


class TestReplay(unittest.TestCase):
    def test_the_flight_comes_out(self, rig, heard, proc_info):
        attitude, error, lock = heard
        with rig:
            rig.wait(lambda: len(attitude) >= len(FLIGHT.gyro) and len(lock) >= 5)
            rig.wait(lambda: error[-1].header.stamp == attitude[-1].header.stamp)
        found = wxyz_of(attitude)
        assert np.array_equal(found, estimate(FLIGHT.stamp_ns, FLIGHT.gyro, FLIGHT.accel).wxyz)
        assert angle_deg(found, FLIGHT.truth).max() < 1
        expected = wxyz(rotation(TARGET).inv() * rotation(FLIGHT.truth[-1000:]))
        assert angle_deg(wxyz_of(error[-1000:]), expected).max() < 1
        assert [m.data for m in lock] == [False, True, False, True, False]
        proc_info.assertWaitForShutdown("player", timeout=60)


@launch_testing.post_shutdown_test()
class TestExit(unittest.TestCase):
    def test_both_processes_exit_cleanly(self, proc_info, scratch):
        scratch.cleanup()
        assert len(proc_info.processes()) == 2
        launch_testing.asserts.assertExitCodes(proc_info)
