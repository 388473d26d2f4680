"""Run the node and robot_localization on an outdoor robot, as docs/outdoors.md describes."""

from ament_index_python.packages import get_package_share_path
from launch.actions import DeclareLaunchArgument, OpaqueFunction

from launch import LaunchContext, LaunchDescription
from quat_attitude.ros import launching
from quat_attitude.wire import topics

CONFIG = get_package_share_path("quat_attitude") / "config"


def start(context: LaunchContext) -> list[object]:
    return launching.outdoors(context.launch_configurations, CONFIG / "outdoor.yaml")


def generate_launch_description() -> LaunchDescription:
    arguments = launching.common_arguments(
        imu_topic=topics.RAW, use_sim_time="", odometry_topic="wheel/odom", fix_topic="gps/fix"
    )
    localization = DeclareLaunchArgument(
        "localization_file",
        default_value=str(CONFIG / "outdoor_localization.yaml"),
        description="robot_localization's parameters.",
    )
    return LaunchDescription([*arguments, localization, OpaqueFunction(function=start)])
