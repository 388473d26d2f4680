"""outdoor.launch.py with the real robot_localization, on a robot that starts facing south-west."""

import time
from collections import defaultdict
from contextlib import ExitStack

import numpy as np
import yaml
from geometry_msgs.msg import Point
from launched import ros2
from nav_msgs.msg import Odometry
from rig import Rig, aid_message, imu_message, transforms, unique_namespace
from robot_localization.srv import FromLL, ToLL
from vehicles import RTK, Vehicle, geodetic

from quat_attitude.floats import wrapped
from quat_attitude.simulation import ease
from quat_attitude.wire import topics

SOUTH_WEST, ORIGIN = np.radians(-135), (48.1, 11.5)
ROBOT = Vehicle(30, lambda t: ease(t, 3, 5), lambda t: SOUTH_WEST + ease(t, 18, 23), hz=50)
MOTION = ROBOT.motion.with_noise(gyro_bias=(0.004, -0.003, 0.005))
NAMES = {topics.ODOMETRY: "wheels", topics.FIX: "fix", topics.TF_STATIC: "tf_static"}


def drive(rig):
    """Play the drive in real time, as robot_localization needs."""
    late_ns, aids = time.time_ns() - MOTION.stamp_ns[0], defaultdict(list)
    for row, _, stamp_ns, values in *ROBOT.odometry(hz=25), *ROBOT.fixes(5, RTK, ORIGIN):
        message = aid_message((row, 0, stamp_ns + late_ns, values), frame="base_link")
        if row.topic == topics.FIX:
            message.position_covariance = np.eye(3).ravel() * 0.03**2
            message.position_covariance_type = message.COVARIANCE_TYPE_KNOWN
        else:
            message.child_frame_id, message.twist.covariance = "base_link", np.eye(6).ravel() / 1000
        aids[stamp_ns].append((row.topic, message))
    for stamp_ns, gyro, accel in zip(MOTION.stamp_ns, MOTION.gyro, MOTION.accel, strict=True):
        rig.wait(lambda due_ns=stamp_ns + late_ns: time.time_ns() >= due_ns)
        rig.send(topics.RAW, imu_message(stamp_ns + late_ns, gyro, accel))
        for topic, message in aids[stamp_ns]:
            rig.send(topic, message)


def map_error_deg(rig, node, facing):
    """Give the angle from the map's x, by a navsat_transform_node, to where it truly points."""
    here, ahead = (
        rig.call(ToLL, "toLL", ToLL.Request(map_point=Point(x=x)), node).ll_point
        for x in (0.0, 100.0)
    )
    east = (ahead.longitude - here.longitude) * np.cos(np.radians(ORIGIN[0]))
    return np.degrees(wrapped(np.arctan2(ahead.latitude - here.latitude, east) - facing))


def test_the_map_is_true_and_a_waypoint_lies_where_it_should(tmp_path):
    namespace, fused = unique_namespace(), []
    settings = {"state_file": str(tmp_path / "state.json"), "input_timeout": 60.0}
    (tmp_path / "robot.yaml").write_text(yaml.safe_dump({"/**": {"ros__parameters": settings}}))
    arguments = [f"namespace:={namespace}", f"params_file:={tmp_path}/robot.yaml"]
    arguments += ["odometry_topic:=wheels", "fix_topic:=fix"]
    arguments += ["tf_topic:=tf", "tf_static_topic:=tf_static"]
    with Rig(namespace) as rig, ExitStack() as running:
        running.enter_context(ros2("launch", "quat_attitude", "outdoor.launch.py", *arguments))
        # Two more take north from an Imu topic, for a map whose x is the way the robot first faced.
        for name, topic in ("heading", topics.HEADING), ("data", topics.IMU):
            remaps = {"__ns": f"{namespace}/{name}", "/tf_static": f"{namespace}/tf_static"}
            remaps |= {"imu": f"{namespace}/{topic}", "gps/fix": f"{namespace}/fix"}
            remaps |= {"odometry/filtered": f"{namespace}/odometry/local"}
            options = [word for pair in remaps.items() for word in ("-r", ":=".join(pair))]
            program = "run", "robot_localization", "navsat_transform_node", "--ros-args"
            running.enter_context(ros2(*program, *options))
        rig.node.create_subscription(Odometry, "odometry/global", fused.append, 10)
        rig.connect(topics.RAW, *NAMES, names=NAMES)
        rig.wait(lambda: rig.publishers[topics.FIX].get_subscription_count() == 4)
        rig.send(topics.TF_STATIC, transforms({"imu_link": (1, 0, 0, 0)}))
        rig.idle(2)
        drive(rig)
        pose = fused[-1].pose.pose

        assert abs(map_error_deg(rig, namespace, 0)) < 5
        assert abs(map_error_deg(rig, "heading", SOUTH_WEST)) < 5
        assert abs(map_error_deg(rig, "data", SOUTH_WEST)) > 120
        yaw = 2 * np.arctan2(pose.orientation.z, pose.orientation.w)
        assert abs(np.degrees(wrapped(yaw - SOUTH_WEST - 1))) < 5

        request, travelled = FromLL.Request(), ROBOT.velocity(ROBOT.t).sum(axis=0) / ROBOT.hz
        goal = request.ll_point
        goal.latitude, goal.longitude, _ = geodetic((travelled + (10, 20, 0))[None], ORIGIN)[0]
        found = rig.call(FromLL, "fromLL", request, namespace).map_point
        assert np.hypot(found.x - pose.position.x - 10, found.y - pose.position.y - 20) < 1
