"""Play a bag's inputs through the node, losing nothing, and exit when it ends."""

from pathlib import Path
from tempfile import TemporaryDirectory

from launch.actions import DeclareLaunchArgument, OpaqueFunction

from launch import LaunchContext, LaunchDescription
from quat_attitude.ros import launching


def start(context: LaunchContext) -> list[object]:
    arguments = context.launch_configurations
    return launching.replay(arguments, Path(arguments["bag"]).expanduser(), TemporaryDirectory())


def generate_launch_description() -> LaunchDescription:
    return LaunchDescription(
        [
            DeclareLaunchArgument(
                "bag", description="A bag: a folder, its metadata.yaml or a file."
            ),
            DeclareLaunchArgument("rate", default_value="1.0", description="Playback speed."),
            *launching.common_arguments(imu_topic="", use_sim_time="true"),
            OpaqueFunction(function=start),
        ]
    )
