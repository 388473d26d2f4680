"""attitude.launch.py following a swing, whose rate comes with the set-point in an Odometry."""

import tempfile
import unittest
from pathlib import Path

import launch_testing
import numpy as np
import pytest
from helpers import angle_deg, rms
from launched import description
from rig import Rig, stamped, unique_namespace
from rosgraph_msgs.msg import Clock

from quat_attitude.floats import turn
from quat_attitude.simulation import RigidBody
from quat_attitude.wire import cdr, topics

FOLDER = tempfile.TemporaryDirectory()
SIZE = np.radians(20)


@pytest.mark.launch_test
def generate_test_description():
    namespace, path = unique_namespace(), Path(FOLDER.name, "gimbal.yaml")
    path.write_text("/**:\n  ros__parameters:\n    max_rate: 3.0\n    input_timeout: 30.0\n")
    arguments = {"namespace": namespace, "params_file": str(path), "use_sim_time": "true"}
    return description("attitude", **arguments), {"namespace": namespace}


class TestTracking(unittest.TestCase):
    def test_it_follows_within_two_degrees(self, namespace):
        body, errors = RigidBody(hz=50, lag_s=0.06), []
        with Rig(namespace) as rig:
            command = rig.listen(topics.COMMAND)
            clock = rig.node.create_publisher(Clock, "/clock", 10)
            rig.connect(topics.RAW, topics.SETPOINT, kinds={topics.SETPOINT: cdr.ODOMETRY_TYPE})
            for t in np.arange(300) / 50:
                stamp_ns, gyro, accel = body.sense()
                target = turn([0, SIZE * np.sin(np.pi * t), 0])
                clock.publish(Clock(clock=stamped(topics.RAW, stamp_ns).header.stamp))
                rig.idle(0.001)
                rig.aim(target, rate=(0, SIZE * np.pi * np.cos(np.pi * t), 0))
                rig.idle(0.001)
                errors.append(angle_deg(body.attitude, target))
                body.step(rig.steer((stamp_ns, gyro, accel), command))
        assert rms(errors[100:]) < 2


@launch_testing.post_shutdown_test()
class TestExit(unittest.TestCase):
    def test_it_exits_cleanly(self, proc_info):
        launch_testing.asserts.assertExitCodes(proc_info)
