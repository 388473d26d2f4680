"""What the launch files share."""

from __future__ import annotations

import tempfile
from pathlib import Path
from typing import Any

import rosbag2_py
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

from quat_attitude import findings, simulation
from quat_attitude.wire import topics
from quat_attitude.wire.cdr import IMU_TYPE, encode_imu

# A subscriber that misses the node's first announcements hears the next one three seconds later.
_DELAY_S = "4"
_PLAYER_HISTORY = 5000  # covers the time that matching takes


def common_arguments(imu_topic: str, use_sim_time: str) -> list[Any]:
    return [
        DeclareLaunchArgument("imu_topic", default_value=imu_topic, description="The Imu topic."),
        *(
            DeclareLaunchArgument(
                name, default_value="", description=f"The topic to read as {topic}."
            )
            for topic, name in topics.LAUNCH_ARGUMENTS.items()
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


def given_inputs(arguments: dict[str, str]) -> dict[str, str]:
    """Give the topic that the user has named for each input, where they have."""
    names = {topics.RAW: "imu_topic", **topics.LAUNCH_ARGUMENTS}
    return {topic: arguments[name] for topic, name in names.items() if arguments[name]}


def attitude_node(
    arguments: dict[str, str], inputs: dict[str, str], **overrides: object
) -> list[Any]:
    """Give the actions that run the node on these input topics, with the node last."""
    actions, remappings = [], dict(inputs)
    namespace = arguments["namespace"].strip("/")
    ours = f"/{namespace}/{topics.IMU}".replace("//", "/")
    if inputs.get(topics.RAW) in (topics.IMU, ours):
        remappings[topics.IMU] = topics.IMU_MOVED
        actions.append(LogInfo(msg=f"The input is {topics.IMU}, so ours is on {topics.IMU_MOVED}."))
    parameters: list[Any] = []
    given = arguments["params_file"]
    for name in [given] if Path(given).expanduser().is_file() else filter(None, given.split(",")):
        path = Path(name.strip()).expanduser()
        if not path.is_file():
            raise ValueError(f"params_file: there is no file {path}")
        parameters.append(str(path))
    if arguments["use_sim_time"]:
        overrides["use_sim_time"] = yaml.safe_load(arguments["use_sim_time"]) in (True, 1)
    node = Node(
        package="quat_attitude",
        executable="attitude_node",
        name="quat_attitude",
        namespace=arguments["namespace"] or None,
        parameters=[*parameters, overrides] if overrides else parameters,
        remappings=list(remappings.items()),
        output="screen",
        sigterm_timeout="60",  # a replay may leave it a long queue to finish
    )
    return [*actions, node]


def replay(
    arguments: dict[str, str], bag: Path, scratch: tempfile.TemporaryDirectory[str]
) -> list[Any]:
    """Give the actions that play a bag's inputs through the node, and stop when it ends."""
    recorded = _recorded_topics(bag)
    try:
        inputs = topics.choose_inputs(recorded, given_inputs(arguments), "imu_topic:=")
    except topics.TopicError as error:
        raise ValueError(f"Cannot replay {bag}: {error}.") from None
    *actions, node = attitude_node(arguments, inputs, lossless=True)
    for aid, argument in topics.LAUNCH_ARGUMENTS.items():
        if aid not in inputs and (offers := topics.offers(recorded, aid)):
            actions.append(LogInfo(msg=findings.unused_aid(aid, offers, f"give {argument}:=").text))

    # With history on both sides, nothing played before the two have matched is lost.
    played = [*inputs.values(), *topics.named(recorded, topics.TF_STATIC)]
    profile = {"history": "keep_last", "depth": _PLAYER_HISTORY, "reliability": "reliable"}
    qos = Path(scratch.name) / "qos.yaml"
    qos.write_text(
        yaml.safe_dump({t: {**profile, "durability": "transient_local"} for t in played})
    )
    command = ["ros2", "bag", "play", str(bag), "--rate", arguments["rate"], "--delay", _DELAY_S]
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
    return [*actions, *map(RegisterEventHandler, handlers), node]


def open_bag(path: Path) -> Any:
    """Start a bag, which is closed when the writer is dropped."""
    writer = rosbag2_py.SequentialWriter()
    writer.open(
        rosbag2_py.StorageOptions(uri=str(path), storage_id="sqlite3"),
        rosbag2_py.ConverterOptions("cdr", "cdr"),
    )
    return writer


def add_topic(writer: Any, name: str, kind: str) -> None:
    numbered = {"id": 0} if hasattr(rosbag2_py.TopicMetadata, "id") else {}  # not on Humble
    writer.create_topic(
        rosbag2_py.TopicMetadata(name=name, type=kind, serialization_format="cdr", **numbered)
    )


def write_demo_bag(path: Path) -> None:
    """Record the simulator's loop through 90° of pitch."""
    flight, topic, writer = simulation.demo_flight(), f"/{topics.RAW}", open_bag(path)
    add_topic(writer, topic, IMU_TYPE)
    for stamp_ns, gyro, accel in zip(
        flight.stamp_ns.tolist(), flight.gyro, flight.accel, strict=True
    ):
        writer.write(topic, encode_imu(stamp_ns, "imu_link", gyro, accel), stamp_ns)


def _recorded_topics(bag: Path) -> dict[str, str]:
    if not bag.exists():
        raise ValueError(f"Cannot replay {bag}: there is no such bag.")
    metadata = rosbag2_py.Info().read_metadata(str(bag), "")
    return {
        each.topic_metadata.name: each.topic_metadata.type
        for each in metadata.topics_with_message_count
        if each.message_count
    }
