"""Several parameter files at launch, one of them a calibration."""

from dataclasses import replace

import numpy as np
from helpers import still
from launched import ros2
from rig import Rig, unique_namespace, xyz_of

from quat_attitude.wire import topics


def test_a_calibration_beside_the_robots_own_file_corrects_imu_data(tmp_path):
    own, calibration = tmp_path / "robot.yaml", tmp_path / "calibration.yaml"
    own.write_text(
        "/**:\n  ros__parameters:\n    fixed_frame: map\n    accel_bias: [9.0, 9.0, 9.0]\n"
    )
    calibration.write_text(
        "/**:\n  ros__parameters:\n    accel_bias: [0.5, 0.0, 1.0e-05]\n"
        "    gyro_matrix: [0.0, 1.0, 0.0, 1.0, 0.0, 0.0, 0.0, 0.0, -2.0]\n"
    )
    level, namespace = still(0.1), unique_namespace()
    motion = replace(level, gyro=level.gyro + [0.1, 0.2, 0.3], accel=level.accel + [0.5, 0, 0])
    arguments = f"params_file:={own},{calibration}", f"namespace:={namespace}"
    with ros2("launch", "quat_attitude", "attitude.launch.py", *arguments), Rig(namespace) as rig:
        attitude, imu = rig.listen(topics.ATTITUDE), rig.listen(topics.IMU)
        rig.connect(topics.RAW)
        rig.play(motion, imu)
        rig.wait(lambda: attitude)
    assert attitude[0].header.frame_id == "map"
    np.testing.assert_allclose(xyz_of(imu[0].angular_velocity), [0.2, 0.1, -0.6], atol=1e-5)
    np.testing.assert_allclose(xyz_of(imu[0].linear_acceleration), level.accel[0], atol=1e-4)
