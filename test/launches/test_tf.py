"""Transforms in and out. These need tf2_msgs, which only a whole ROS 2 has."""

import numpy as np
import pytest
from geometry_msgs.msg import TransformStamped
from helpers import angle_deg, rotation, rows, still, wxyz, yaw_deg
from launched import parked_with_a_turned_compass
from rclpy.serialization import deserialize_message
from rig import fill, imu_message, running, stamped, transforms, wxyz_of
from tf2_msgs.msg import TFMessage

from quat_attitude.floats import turn
from quat_attitude.wire import cdr, topics

STAMP = 1_700_000_000_123_456_789
FRAMES = ["f" * length for length in range(17)]
REST = still(1, 50, (10, 20, 0))


@pytest.mark.parametrize("reverse", [False, True])
def test_the_mounting_comes_from_tf_static_and_tf_goes_out(reverse):
    with running(base_frame="base_link", publish_tf=True, reverse_tf=reverse) as rig:
        attitude, imu, tf = map(rig.listen, (topics.ATTITUDE, topics.IMU, topics.TF))
        rig.connect(topics.RAW, topics.TF_STATIC)
        rig.send(topics.RAW, imu_message(1, REST.gyro[0], REST.accel[0]))
        status, _ = rig.status("does not join base_frame")
        assert "base_frame is 'base_link', and the IMU's frame is 'imu_link'" in status.message
        link = TransformStamped(
            header=stamped(topics.RAW, 0, "base_link").header, child_frame_id="imu_link"
        )
        mounting = turn([0, np.radians(20), 0]), turn([np.radians(5), 0, 0])
        fill(link.transform.rotation, "wxyz", wxyz(rotation(mounting[0]) * rotation(mounting[1])))
        rig.send(topics.TF_STATIC, TFMessage(transforms=[link]))
        rig.idle(1.5)
        rig.play(rows(REST, slice(10)), attitude)
        rig.wait(lambda: len(tf) == len(imu) == 10)
    body, sensor, sent = (
        wxyz_of(attitude)[-1],
        wxyz_of(imu, "orientation")[-1],
        tf[-1].transforms[0],
    )
    up = rotation(sensor).inv().apply([0, 0, 9.80665])
    np.testing.assert_allclose(up, REST.accel[0], atol=1e-3)
    assert (
        angle_deg(sensor, wxyz(rotation(body) * rotation(wxyz_of([link.transform], "rotation")[0])))
        < 1e-4
    )
    frames = sent.header.frame_id, sent.child_frame_id
    assert frames == (("base_link", "odom") if reverse else ("odom", "base_link"))
    expected = wxyz(rotation(body).inv()) if reverse else body
    assert angle_deg(wxyz_of([sent.transform], "rotation")[0], expected) < 1e-5


def test_a_transform_that_comes_a_moment_after_the_first_samples_is_no_error():
    with running(base_frame="base_link") as rig:
        attitude, lines = rig.listen(topics.ATTITUDE), rig.listen(topics.STATUS)
        rig.connect(topics.RAW, topics.TF_STATIC)
        rig.idle(0.3)
        rig.send(topics.RAW, imu_message(1, REST.gyro[0], REST.accel[0]))
        rig.wait(lambda: any("tf_static" in line.data for line in lines))
        assert lines[-1].data.startswith("WARN")
        rig.send(topics.TF_STATIC, transforms({"imu_link": (1.0, 0.0, 0.0, 0.0)}))
        rig.idle(0.3)
        assert lines[-1].data.startswith("WARN")
        rig.play(rows(REST, slice(10)), attitude)
        assert len(attitude) == 10


def test_transforms_with_every_pair_of_name_lengths():
    for parent in FRAMES:
        for child in FRAMES:
            expected = TransformStamped(
                header=stamped(topics.RAW, STAMP, parent).header, child_frame_id=child
            )
            fill(expected.transform.rotation, "xyzw", (1, 2, 3, 4))
            data = cdr.encode_transform(STAMP, parent, child, (1, 2, 3, 4))
            assert list(deserialize_message(data, TFMessage).transforms) == [expected]


def test_a_compass_on_its_own_mount_needs_no_base_frame():
    parked, mount, compass = parked_with_a_turned_compass()
    with running(input_timeout=60.0) as rig:
        attitude = rig.listen(topics.ATTITUDE)
        rig.connect(topics.RAW, topics.MAG, topics.TF_STATIC)
        rig.send(topics.TF_STATIC, transforms({"imu_link": (1, 0, 0, 0), "compass": wxyz(mount)}))
        rig.idle(0.5)
        rig.play(parked, attitude, aids=compass)
    assert abs(yaw_deg(wxyz_of(attitude)[-1], parked.truth[-1])) < 2
