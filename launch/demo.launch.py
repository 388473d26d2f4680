"""Play a simulated loop through 90° of pitch, with the attitude on /tf for RViz."""

from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory

from ament_index_python.packages import get_package_share_path
from launch.actions import DeclareLaunchArgument, OpaqueFunction

from launch import LaunchContext, LaunchDescription
from quat_attitude.offline.writers.flight import write_flight
from quat_attitude.offline.writers.sqlite_file import SqliteFile
from quat_attitude.ros import launching


def start(context: LaunchContext) -> list[object]:
    arguments = dict(context.launch_configurations)
    default = get_package_share_path("quat_attitude") / "config" / "demo.yaml"
    arguments["params_file"] = arguments["params_file"] or str(default)
    scratch = TemporaryDirectory()
    bag = Path(scratch.name) / "flight"
    with ExitStack() as stack:
        write_flight(SqliteFile(bag, stack))
    return launching.replay(arguments, bag, scratch)


def generate_launch_description() -> LaunchDescription:
    return LaunchDescription(
        [
            DeclareLaunchArgument("rate", default_value="1.0", description="Playback speed."),
            *launching.common_arguments(imu_topic="", use_sim_time="true"),
            OpaqueFunction(function=start),
        ]
    )
