"""Run the node on a live IMU."""

from launch.actions import OpaqueFunction

from launch import LaunchContext, LaunchDescription
from quat_attitude.ros import launching
from quat_attitude.wire import topics


def start(context: LaunchContext) -> list[object]:
    return launching.live(context.launch_configurations)


def generate_launch_description() -> LaunchDescription:
    arguments = launching.common_arguments(imu_topic=topics.RAW, use_sim_time="")
    return LaunchDescription([*arguments, OpaqueFunction(function=start)])
