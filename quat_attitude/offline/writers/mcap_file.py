"""One MCAP file of ROS 2 messages, with their definitions, as Foxglove and PlotJuggler need."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path

from mcap.writer import Writer
from rosbags.typesys import Stores, get_typestore


class McapFile:
    def __init__(self, path: Path, stack: ExitStack, signature: str) -> None:
        self._writer = Writer(stack.enter_context(path.open("wb")))
        self._writer.start(profile="ros2", library=signature)
        finish: Callable[[], None] = self._writer.finish
        stack.push(lambda failure, *_: None if failure else finish())
        self._types = get_typestore(Stores.ROS2_HUMBLE)
        self._channels: dict[str, int] = {}

    def write(self, topic: str, kind: str, time_ns: int, message: bytes) -> None:
        if topic not in self._channels:
            definition, _ = self._types.generate_msgdef(kind, ros_version=2)
            schema = self._writer.register_schema(kind, "ros2msg", definition.encode())
            self._channels[topic] = self._writer.register_channel(topic, "cdr", schema)
        self._writer.add_message(self._channels[topic], time_ns, message, time_ns)
