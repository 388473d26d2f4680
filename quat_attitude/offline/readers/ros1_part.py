"""A ROS 1 bag. Importing this needs the rosbags package."""

from __future__ import annotations

from collections.abc import Collection, Iterator
from contextlib import ExitStack, closing
from pathlib import Path

from rosbags import rosbag1
from rosbags.serde import SerdeError
from rosbags.typesys import Stores, get_typestore

from quat_attitude.offline.errors import InputError
from quat_attitude.offline.readers.part import Part, Raw, Topic


class Ros1Part(Part):
    def __init__(self, path: Path, stack: ExitStack) -> None:
        super().__init__(path)
        try:
            self._reader = rosbag1.Reader(path)
            self._reader.open()
        except Exception as error:  # the library raises many kinds on damaged data
            reason = str(error).rstrip(".")
            raise InputError(
                f"{reason}; if the recording was cut off, run `rosbag reindex`"
            ) from None
        stack.enter_context(closing(self._reader))
        for each in self._reader.connections:
            self._count(Topic(each.topic, each.msgtype, "ros1"), each.msgcount)

    def messages(self, topics: Collection[str]) -> Iterator[Raw]:
        connections = [each for each in self._reader.connections if each.topic in topics]
        for connection, time_ns, data in self._reader.messages(connections):
            yield connection.topic, time_ns, data


def as_cdr(messages: Iterator[Raw], kinds: dict[str, str]) -> Iterator[Raw]:
    """Convert ROS 1's messages to ROS 2's, given each topic's type."""
    types = get_typestore(Stores.ROS2_HUMBLE)
    for topic, time_ns, data in messages:
        try:
            yield topic, time_ns, bytes(types.ros1_to_cdr(data, kinds[topic]))
        except SerdeError:
            raise InputError(f"a message on {topic} is damaged") from None
