"""The bytes that we pack and unpack ourselves, against rclpy's own."""

import numpy as np
import pytest
from rclpy.serialization import deserialize_message, serialize_message
from rig import fill, imu_message, stamp_of, stamped, xyz_of
from rosgraph_msgs.msg import Clock

from quat_attitude.ros.ports import message_class
from quat_attitude.wire import cdr, inputs, topics
from quat_attitude.wire.cdr import CDR_DECODERS, Encoder

STAMP = 1_700_000_000_123_456_789
FRAMES = ["f" * length for length in range(70)] + ["é", "軸/imu"]
VALUES = [0.5 + i for i in range(37)]


def read(topic, data):
    return deserialize_message(data, message_class(topic))


def test_what_we_write_is_what_rclpy_reads():
    for frame in FRAMES:
        expected = {
            topic: stamped(topic, STAMP, frame)
            for topic in (topics.ATTITUDE, topics.EULER, topics.COMMAND, topics.IMU)
        }
        fill(expected[topics.ATTITUDE].quaternion, "xyzw", VALUES[:4])
        fill(expected[topics.EULER].vector, "xyz", VALUES[:3])
        fill(expected[topics.COMMAND].twist.linear, "xyz", VALUES[:3])
        fill(expected[topics.COMMAND].twist.angular, "xyz", VALUES[3:6])
        imu = expected[topics.IMU]
        fill(imu.orientation, "xyzw", VALUES[:4])
        fill(imu.angular_velocity, "xyz", VALUES[13:16])
        fill(imu.linear_acceleration, "xyz", VALUES[25:28])
        imu.orientation_covariance = VALUES[4:13]
        imu.angular_velocity_covariance = VALUES[16:25]
        imu.linear_acceleration_covariance = VALUES[28:]
        for (topic, message), count in zip(expected.items(), (4, 3, 6, 37), strict=True):
            assert read(topic, Encoder(frame, count)(STAMP, VALUES[:count])) == message


@pytest.mark.parametrize("length", range(6))
def test_messages_without_a_header(length):
    payload = bytes(range(length))
    array = read(topics.JOURNAL, cdr.encode_bytes(payload))
    assert bytes(array.data) == cdr.decode_bytes(serialize_message(array)) == payload
    assert read(topics.GIMBAL_LOCK, cdr.encode_bool(length > 2)).data == (length > 2)
    assert (
        cdr.clock_ns(serialize_message(Clock(clock=stamped(topics.RAW, STAMP).header.stamp)))
        == STAMP
    )


def test_what_rclpy_writes_is_what_we_read():
    def decoded(row, message, kind=None):
        data = serialize_message(message)
        stamp_ns, values = row.decoders[kind or topics.TYPES[row.topic]](
            CDR_DECODERS[data[1] & 1], data
        )
        assert stamp_ns == stamp_of(message)
        assert CDR_DECODERS[1].frame(data) == message.header.frame_id
        return values

    for frame in FRAMES:
        imu = imu_message(STAMP, (1, 2, 3), (4, 5, 6), frame)
        fill(imu.orientation, "wxyz", (7, 8, 9, 10))
        imu.angular_velocity_covariance, imu.linear_acceleration_covariance = (
            VALUES[:9],
            VALUES[9:18],
        )
        assert decoded(inputs.IMU, imu) == tuple(range(1, 11))
        assert CDR_DECODERS[1].imu_covariances(serialize_message(imu)) == tuple(VALUES[:18])
        mag, aim, pose = (
            stamped(t, STAMP, frame) for t in (topics.MAG, topics.SETPOINT, inputs.REFERENCE.topic)
        )
        fill(mag.magnetic_field, "xyz", (1, 2, 3))
        fill(aim.quaternion, "wxyz", (1, 2, 3, 4))
        fill(pose.pose.pose.orientation, "wxyz", (1, 2, 3, 4))
        pose.pose.covariance = np.diag(np.arange(2.0, 8)).ravel()
        assert decoded(inputs.MAG, mag) == xyz_of(mag.magnetic_field)
        assert decoded(inputs.SETPOINT, aim) == (1, 2, 3, 4)
        bare_pose, moving = (
            stamped(topics.SETPOINT, STAMP, frame, kind)
            for kind in (cdr.BARE_POSE_TYPE, cdr.ODOMETRY_TYPE)
        )
        bare_pose.pose = moving.pose.pose = pose.pose.pose
        moving.child_frame_id = frame[1:] + "target"
        fill(moving.twist.twist.angular, "xyz", (6, 7, 8))
        assert decoded(inputs.SETPOINT, bare_pose, cdr.BARE_POSE_TYPE) == (1, 2, 3, 4)
        assert decoded(inputs.SETPOINT, moving, cdr.ODOMETRY_TYPE) == (1, 2, 3, 4, 6, 7, 8)
        assert decoded(inputs.REFERENCE, pose) == (1, 2, 3, 4, 5, 6, 7)

        odometry, velocity = (stamped(t, STAMP, frame) for t in (topics.ODOMETRY, topics.VELOCITY))
        bare = stamped(topics.VELOCITY, STAMP, frame, cdr.TWIST_TYPE)
        odometry.child_frame_id = frame[1:] + "base"
        for twist in (odometry.twist.twist, velocity.twist.twist, bare.twist):
            fill(twist.linear, "xyz", (1, 2, 3))
            fill(twist.angular, "xyz", (8, 9, 4))
        odometry.twist.covariance = velocity.twist.covariance = np.diag(np.arange(5.0, 11)).ravel()
        assert decoded(inputs.ODOMETRY, odometry) == (1, 2, 3, 4, 5, 6, 7)
        assert decoded(inputs.VELOCITY, velocity) == (1, 2, 3, 5, 6, 7)
        assert decoded(inputs.VELOCITY, bare, cdr.TWIST_TYPE) == (1, 2, 3, 0, 0, 0)
        assert (
            CDR_DECODERS[1].child_frame(serialize_message(odometry))
            == frame[1:].lstrip("/") + "base"
        )

        fix = stamped(topics.FIX, STAMP, frame)
        fix.status.status, fix.status.service = -1, 15
        fill(fix, ("latitude", "longitude", "altitude"), (1, 2, 3))
        fix.position_covariance = [float(i) for i in range(4, 13)]
        assert decoded(inputs.FIX, fix) == (1, 2, 3, -1, 0, 0, 0)
        fix.position_covariance_type = fix.COVARIANCE_TYPE_APPROXIMATED
        assert decoded(inputs.FIX, fix) == (1, 2, 3, -1, 4, 8, 12)


def test_diagnostics_and_text():
    for text in FRAMES:
        assert read(topics.STATUS, cdr.encode_text(text)).data == text
        statuses = [
            ("a", 2, text, {text: 0.5, "n": 12}),
            (text, 1, "", {}),
            ("c", 0, "OK", {"x": 1}),
        ]
        message = read(topics.DIAGNOSTICS, cdr.encode_diagnostics(STAMP, "node", statuses))
        assert stamp_of(message) == STAMP
        assert [
            (s.name, ord(s.level), s.message, {v.key: float(v.value) for v in s.values})
            for s in message.status
        ] == [(f"node: {title}", *rest) for title, *rest in statuses]
