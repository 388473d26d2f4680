"""Run the node on a live IMU."""

from launch.actions import OpaqueFunction

from launch import LaunchContext, LaunchDescription
from quat_attitude.ros import launching
from quat_attitude.wire import topics


def start(context: LaunchContext) -> list[object]:
    arguments = context.launch_configurations
    return launching.attitude_node(arguments, launching.given_inputs(arguments))


def generate_launch_description() -> LaunchDescription:
    arguments = launching.common_arguments(imu_topic=topics.RAW, use_sim_time="")
    return LaunchDescription([*arguments, OpaqueFunction(function=start)])
