"""What the launch files share."""

from __future__ import annotations

import os
import posixpath
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import rclpy
import yaml
from launch.actions import (
    DeclareLaunchArgument,
    EmitEvent,
    ExecuteProcess,
    LogInfo,
    OpaqueFunction,
    RegisterEventHandler,
)
from launch.event_handlers import OnProcessExit, OnProcessIO, OnShutdown
from launch.events import Shutdown
from launch_ros.actions import Node

from quat_attitude import findings, params
from quat_attitude.ros import bags, ports
from quat_attitude.settings import Settings, differences
from quat_attitude.wire import topics

# A subscriber that misses the node's first announcements gets the next one three seconds later.
_DELAY_S = "4"
_PLAYER_HISTORY = 5000  # covers the time that matching takes
_TF_ARGUMENTS = {topics.TF: "tf_topic", topics.TF_STATIC: "tf_static_topic"}


def common_arguments(imu_topic: str, use_sim_time: str, **aid_topics: str) -> list[Any]:
    return [
        DeclareLaunchArgument("imu_topic", default_value=imu_topic, description="The Imu topic."),
        *(
            DeclareLaunchArgument(
                name,
                default_value=aid_topics.get(name, ""),
                description=f"The topic to read as {topic}.",
            )
            for topic, name in topics.LAUNCH_ARGUMENTS.items()
        ),
        *(
            DeclareLaunchArgument(
                name,
                default_value="",
                description=f"The topic to use as {topic}. {topic[1:]} is the namespace's own.",
            )
            for topic, name in _TF_ARGUMENTS.items()
        ),
        DeclareLaunchArgument(
            "params_file",
            default_value="",
            description="YAML files of settings, separated by commas.",
        ),
        DeclareLaunchArgument("namespace", default_value="", description="The node's namespace."),
        DeclareLaunchArgument(
            "use_sim_time", default_value=use_sim_time, description="Follow /clock: true or false."
        ),
    ]


def _given_inputs(arguments: dict[str, str]) -> dict[str, str]:
    """Give the topic that the user has named for each input, where they have."""
    names = {topics.RAW: "imu_topic", **topics.LAUNCH_ARGUMENTS}
    return {topic: arguments[name] for topic, name in names.items() if arguments[name]}


def live(arguments: dict[str, str], *defaults: Path) -> list[Any]:
    """Give the actions that run the node on a live IMU. ROS itself reads the parameter files."""
    files, overrides = _params_files(arguments), _overrides(arguments)
    node = _resolved(arguments, params.NODE)
    remarks = [
        LogInfo(msg=f"{path}: {text}")
        for path in files
        if (text := params.describe_unreached(params.read_sections(path), node))
    ]
    parameters = [*map(str, (*defaults, *files)), *([overrides] if overrides else [])]
    return [*remarks, *_attitude_node(arguments, _given_inputs(arguments), parameters)]


def outdoors(arguments: dict[str, str], defaults: Path) -> list[Any]:
    """Give the actions that run the node, and robot_localization's three behind it."""
    if not (file := Path(arguments["localization_file"]).expanduser()).is_file():
        raise ValueError(f"localization_file: there is no file {file}")
    shared = _transform_remappings(arguments) | _moved_output(arguments, arguments["imu_topic"])
    shared |= {"wheel/odom": arguments["odometry_topic"], "gps/fix": arguments["fix_topic"]}
    overrides = _overrides(arguments)
    nodes = [
        Node(
            package="robot_localization",
            executable=program,
            name=name,
            namespace=arguments["namespace"] or None,
            parameters=[str(file), *([overrides] if overrides else [])],
            remappings=[*shared.items(), ("imu", topics.HEADING), ("odometry/filtered", odometry)],
            output="screen",
        )
        for name, program, odometry in (
            ("ekf_odom", "ekf_node", "odometry/local"),
            ("ekf_map", "ekf_node", "odometry/global"),
            ("navsat_transform", "navsat_transform_node", "odometry/global"),
        )
    ]
    return [*live(arguments, defaults), *nodes]


def _transform_remappings(arguments: dict[str, str]) -> dict[str, str]:
    return {topic: arguments[name] for topic, name in _TF_ARGUMENTS.items() if arguments[name]}


def _moved_output(arguments: dict[str, str], imu: str | None) -> dict[str, str]:
    """Remap our imu/data if that is the driver's topic."""
    taken = imu in (topics.IMU, _resolved(arguments, topics.IMU))
    return {topics.IMU: topics.IMU_MOVED} if taken else {}


def _params_files(arguments: dict[str, str]) -> list[Path]:
    given = arguments["params_file"]
    names = [given] if Path(given).expanduser().is_file() else filter(None, given.split(","))
    paths = [Path(name.strip()).expanduser() for name in names]
    for path in paths:
        if not path.is_file():
            raise ValueError(f"params_file: there is no file {path}")
    return paths


def _overrides(arguments: dict[str, str]) -> dict[str, object]:
    given = arguments["use_sim_time"]
    return {"use_sim_time": yaml.safe_load(given) in (True, 1)} if given else {}


def _resolved(arguments: dict[str, str], name: str) -> str:
    """Give a name as the node sees it. A group that includes us may have pushed a namespace."""
    return posixpath.join("/", arguments.get("ros_namespace", ""), arguments["namespace"], name)


def _replay_settings(arguments: dict[str, str], path: Path, log: Callable[[str], None]) -> str:
    """Write the settings that the command line would take. A robot's QoS would lose messages."""
    node = _resolved(arguments, params.NODE) if arguments["namespace"] else None
    values = params.read_files(_params_files(arguments), node, log, "namespace:=")
    playback = {"lossless": True, "state_file": ""}
    settings = Settings().updated(values | _overrides(arguments) | playback)
    changed = {n: params.to_ros(v) for n, v in differences(Settings(), settings).items()}
    path.write_text(yaml.safe_dump({"/**": {"ros__parameters": changed}}))
    return str(path)


def _attitude_node(
    arguments: dict[str, str], inputs: dict[str, str], parameters: list[Any]
) -> list[Any]:
    """Give the actions that run the node on these input topics, with the node last."""
    moved = _moved_output(arguments, inputs.get(topics.RAW))
    remappings = _transform_remappings(arguments) | inputs | moved
    actions = [
        LogInfo(msg=f"The input is {old}, so ours is on {new}.") for old, new in moved.items()
    ]
    node = Node(
        package="quat_attitude",
        executable="attitude_node",
        name=params.NODE,
        namespace=arguments["namespace"] or None,
        parameters=parameters,
        remappings=list(remappings.items()),
        output="screen",
        sigterm_timeout="60",  # a replay may leave it a long queue to finish
    )
    return [*actions, node]


def _recorded_transforms(
    arguments: dict[str, str], recorded: dict[str, str], imu: str
) -> list[str]:
    """List the bag's topics of static transforms for this IMU. The user may name a live one."""
    if not (given := arguments[_TF_ARGUMENTS[topics.TF_STATIC]]):
        return topics.choose_transforms(recorded, imu)
    topic = _resolved(arguments, given)
    return [topic] if recorded.get(topic) == topics.TYPES[topics.TF_STATIC] else []


def _publish_until_shutdown(topic: str, transforms: list[Any]) -> Any:
    """A recorder often gets /tf_static after the first samples, which the node would then drop."""
    context, kind = rclpy.Context(), ports.message_class(topics.TF_STATIC)
    rclpy.init(args=[], context=context)
    node = rclpy.create_node(f"replay_transforms_{os.getpid()}", context=context)
    node.create_publisher(kind, topic, ports.latched(1)).publish(kind(transforms=transforms))
    return OnShutdown(on_shutdown=lambda *_: node.context.try_shutdown())


def replay(
    arguments: dict[str, str], bag: Path, scratch: tempfile.TemporaryDirectory[str]
) -> list[Any]:
    """Give the actions that play a bag's inputs through the node, and stop when it ends."""
    plain, remark = bags.playable(bag, Path(scratch.name))
    recorded, remarks = bags.recorded_topics(plain), [remark] * bool(remark)
    settings = _replay_settings(arguments, Path(scratch.name, "settings.yaml"), remarks.append)
    try:
        inputs = topics.choose_inputs(recorded, _given_inputs(arguments), "imu_topic:=")
    except topics.TopicError as error:
        raise ValueError(f"Cannot replay {bag}: {error}.") from None
    static = _recorded_transforms(arguments, recorded, inputs[topics.RAW])
    # They keep their recorded name, so that two robots can be replayed at once.
    transforms = {topics.TF_STATIC: static[-1]} if static else {}
    *actions, node = _attitude_node(arguments, inputs | transforms, [settings])
    free = {topic: kind for topic, kind in recorded.items() if topic not in inputs.values()}
    remarks += [hint.text for hint in findings.unused_aids(free, inputs, "give {}_topic:=")]
    actions += [LogInfo(msg=text) for text in remarks]

    # With history on both sides, nothing played before the two have matched is lost.
    played = list(dict.fromkeys(inputs.values()))
    profile = {"history": "keep_last", "depth": _PLAYER_HISTORY, "reliability": "reliable"}
    qos = Path(scratch.name) / "qos.yaml"
    qos.write_text(
        yaml.safe_dump({t: {**profile, "durability": "transient_local"} for t in played})
    )
    command = ["ros2", "bag", "play", str(plain), "--rate", arguments["rate"], "--delay", _DELAY_S]
    command += ["--qos-profile-overrides-path", str(qos), "--wait-for-all-acked", "60000"]
    command += ["--disable-keyboard-controls", "--topics", *played]
    command += ["/clock"] if "/clock" in recorded else ["--clock", "100"]
    player = ExecuteProcess(cmd=command, name="player", output="screen")
    waiting = [player]

    def play_when_ready(event: Any) -> Any:
        return waiting.pop() if waiting and b"is listening" in event.text else None

    def stop(event: Any, context: Any) -> Any:
        if event.returncode != 0 and not context.is_shutdown:
            raise RuntimeError(f"{event.process_name} failed, so the replay is not complete")
        return None if context.is_shutdown else EmitEvent(event=Shutdown(reason="the bag ended"))

    handlers = [
        OnProcessIO(target_action=node, on_stdout=play_when_ready, on_stderr=play_when_ready),
        OnProcessExit(target_action=player, on_exit=stop),
        OnProcessExit(target_action=node, on_exit=stop),
        OnShutdown(on_shutdown=[OpaqueFunction(function=lambda _: scratch.cleanup())]),
    ]
    if static:
        handlers.append(_publish_until_shutdown(static[-1], bags.static_transforms(plain, static)))
    return [*actions, *map(RegisterEventHandler, handlers), node]
