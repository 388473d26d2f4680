"""attitude.launch.py steering a simulated body, whose driver publishes on imu/data."""

import unittest

import launch_testing
import pytest
from helpers import angle_deg
from launched import description
from rig import Rig, unique_namespace

from quat_attitude.floats import turn
from quat_attitude.simulation import RigidBody
from quat_attitude.wire import topics


@pytest.mark.launch_test
def generate_test_description():
    namespace = unique_namespace()
    return description("attitude", imu_topic="imu/data", namespace=namespace), {
        "namespace": namespace
    }


class TestLoop(unittest.TestCase):
    def test_it_turns_the_body_over(self, namespace, proc_output):
        body, target = RigidBody(turn([0, -0.6, 0]), hz=50), turn([1.8, 1.9, 0.8])
        with Rig(namespace) as rig:
            command, moved = rig.listen(topics.COMMAND), rig.listen(topics.IMU, topics.IMU_MOVED)
            rig.connect(topics.RAW, topics.SETPOINT, names={topics.RAW: "imu/data"})
            rig.aim(target)
            rig.wait(lambda: command)
            for step in range(350):
                rig.aim(target * (-1) ** (step // 3))
                body.step(rig.steer(body.sense(), command))
            rig.wait(lambda: len(moved) == 350)
        assert angle_deg(body.attitude, target) < 3


@launch_testing.post_shutdown_test()
class TestExit(unittest.TestCase):
    def test_it_exits_cleanly(self, proc_info):
        launch_testing.asserts.assertExitCodes(proc_info)
