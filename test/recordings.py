"""Writes recordings with rosbags' own serialisers, and runs the command on them."""

import json

import numpy as np
from rosbags import rosbag1, rosbag2
from rosbags.typesys import Stores, get_types_from_msg, get_typestore

from quat_attitude import cli

ROS2, ROS1 = get_typestore(Stores.ROS2_HUMBLE), get_typestore(Stores.ROS1_NOETIC)
ROS1.register(
    get_types_from_msg("geometry_msgs/TransformStamped[] transforms", "tf2_msgs/msg/TFMessage")
)


class Messages:
    def __init__(self, store=ROS2):
        self.store = store

    def make(self, kind, *fields):
        return self.store.types[kind.replace("/", "/msg/")](*fields)

    def header(self, stamp_ns, frame):
        stamp = self.make("builtin_interfaces/Time", *divmod(int(stamp_ns), 10**9))
        return self.make("std_msgs/Header", *([0] if self.store is ROS1 else []), stamp, frame)

    def vector(self, xyz):
        return self.make("geometry_msgs/Vector3", *xyz)

    def quaternion(self, wxyz):
        return self.make("geometry_msgs/Quaternion", *wxyz[1:], wxyz[0])

    def imu(self, motion, topic="/imu/data_raw", frame="imu_link", marks=(-1, 0, 0)):
        of_q, of_gyro, of_accel = (np.r_[mark, np.zeros(8)] for mark in marks)
        for i, stamp_ns in enumerate(motion.stamp_ns):
            fields = self.quaternion(motion.truth[i]), of_q, self.vector(motion.gyro[i]), of_gyro
            fields += self.vector(motion.accel[i]), of_accel
            yield (
                topic,
                stamp_ns,
                self.make("sensor_msgs/Imu", self.header(stamp_ns, frame), *fields),
            )

    def mag(self, motion, topic="/imu/mag", mark=0):
        for stamp_ns, field in zip(motion.stamp_ns, motion.mag, strict=True):
            fields = self.header(stamp_ns, "mag"), self.vector(field), np.r_[mark, np.zeros(8)]
            yield topic, stamp_ns + 1, self.make("sensor_msgs/MagneticField", *fields)

    def twists(self, events, topic, kind, child="base_link"):
        """Give the messages for events of odometry or of a receiver."""
        zero = self.vector((0, 0, 0))
        origin = self.make("geometry_msgs/Point", 0, 0, 0), self.quaternion((1, 0, 0, 0))
        pose = self.make(
            "geometry_msgs/PoseWithCovariance",
            self.make("geometry_msgs/Pose", *origin),
            np.zeros(36),
        )
        for _, arrival_ns, stamp_ns, values in events:
            twist = self.make("geometry_msgs/Twist", self.vector(values[:3]), zero)
            unsure = self.make("geometry_msgs/TwistWithCovariance", twist, np.zeros(36))
            fields = {
                "geometry_msgs/TwistStamped": [twist],
                "geometry_msgs/TwistWithCovarianceStamped": [unsure],
                "nav_msgs/Odometry": [child, pose, unsure],
                "geometry_msgs/Vector3Stamped": [twist.linear],
            }[kind]
            yield topic, arrival_ns + 2, self.make(kind, self.header(stamp_ns, "odom"), *fields)

    def fixes(self, events, topic, frame="gps"):
        for _, arrival_ns, stamp_ns, values in events:
            status = self.make("sensor_msgs/NavSatStatus", int(values[3]), 15)
            fields = status, *values[:3], np.diag([1.0, 4, 9]).ravel(), 2
            header = self.header(stamp_ns, frame)
            yield topic, arrival_ns + 2, self.make("sensor_msgs/NavSatFix", header, *fields)

    def transforms(self, stamp_ns, turns):
        """Give /tf_static, from each frame's wxyz in base_link."""
        kind, stamps = "geometry_msgs/TransformStamped", [stamp_ns]
        each = [
            next(self.oriented(stamps, [q], "", kind, child, "base_link"))[2]
            for child, q in turns.items()
        ]
        yield "/tf_static", stamp_ns, self.make("tf2_msgs/TFMessage", each)

    def oriented(self, stamps, quaternions, topic, kind, child="base_link", frame="odom"):
        for stamp_ns, wxyz in zip(stamps, quaternions, strict=True):
            q, zero = self.quaternion(wxyz), self.vector((0, 0, 0))
            pose = self.make("geometry_msgs/Pose", self.make("geometry_msgs/Point", 1, 2, 3), q)
            unsure = self.make("geometry_msgs/PoseWithCovariance", pose, np.zeros(36))
            twist = self.make("geometry_msgs/Twist", zero, zero)
            twist = self.make("geometry_msgs/TwistWithCovariance", twist, np.zeros(36))
            fields = {
                "geometry_msgs/QuaternionStamped": [q],
                "geometry_msgs/PoseStamped": [pose],
                "geometry_msgs/PoseWithCovarianceStamped": [unsure],
                "geometry_msgs/TransformStamped": [
                    child,
                    self.make("geometry_msgs/Transform", zero, q),
                ],
                "nav_msgs/Odometry": [child, unsure, twist],
                "sensor_msgs/Imu": [q, np.zeros(9), *[zero, np.zeros(9)] * 2],
            }[kind]
            yield topic, stamp_ns + 2, self.make(kind, self.header(stamp_ns, frame), *fields)


def write_bag(path, *streams, plugin="SQLITE3", compression=None):
    ros1 = path.suffix == ".bag"
    if ros1:
        writer = rosbag1.Writer(path)
    else:
        writer = rosbag2.Writer(path, version=8, storage_plugin=rosbag2.StoragePlugin[plugin])
    if compression:
        writer.set_compression(rosbag2.CompressionMode[compression], rosbag2.CompressionFormat.ZSTD)
    store, connections = ROS1 if ros1 else ROS2, {}
    serialise = store.serialize_ros1 if ros1 else store.serialize_cdr
    with writer:
        for topic, time_ns, message in sorted((m for s in streams for m in s), key=lambda m: m[1]):
            kind = message.__msgtype__
            if topic not in connections:
                connections[topic] = writer.add_connection(topic, kind, typestore=store)
            writer.write(connections[topic], int(time_ns), serialise(message, kind))
    return path


def read_bag(path):
    found = {}
    with rosbag2.Reader(path) as reader:
        for connection, _, data in reader.messages():
            found.setdefault(connection.topic, []).append(
                ROS2.deserialize_cdr(data, connection.msgtype)
            )
    return found


def attitudes_by_stamp(messages):
    return {
        (m.header.stamp.sec, m.header.stamp.nanosec): [getattr(m.quaternion, a) for a in "wxyz"]
        for m in messages
    }


class Command:
    def __init__(self, capsys):
        self.capsys = capsys

    def __call__(self, *arguments):
        """Give the exit status and all that was printed."""
        status = cli.main([str(each) for each in arguments])
        return status, "".join(self.capsys.readouterr())

    def summary(self, *arguments):
        status = cli.main(["replay", "--json", *map(str, arguments)])
        out, err = self.capsys.readouterr()
        assert status == 0, err
        return json.loads(out)

    def refusal(self, *arguments):
        status, text = self(*arguments)
        assert status == 2, text
        assert text.count("\n") == 1
        return text
