"""A replay's results as a bag of the node's output topics."""

from __future__ import annotations

import os
import sqlite3
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from rosbags.interfaces import Connection
from rosbags.rosbag2 import StoragePlugin, Writer
from rosbags.typesys import Stores, get_typestore

from quat_attitude.engine.result import Result
from quat_attitude.offline.readers.recording import Recording
from quat_attitude.offline.replay import Sink
from quat_attitude.settings import Settings
from quat_attitude.wire import outputs, topics
from quat_attitude.wire.cdr import encode_bool


@contextmanager
def _reporting_failure(path: Path) -> Iterator[None]:
    """SQLite has its own errors for a full disk."""
    try:
        yield
    except sqlite3.Error as error:
        raise OSError(None, f"it could not be written ({error})", path.name) from None


class BagFile:
    """A ROS 2 bag being written, in a version that every supported distro plays."""

    def __init__(
        self,
        path: Path,
        stack: ExitStack,
        plugin: StoragePlugin = StoragePlugin.SQLITE3,
        namespace: str = "",
    ) -> None:
        self._namespace = namespace
        # rosbags hands SQLite the path as a URI, in which a user's # or ? would name another file.
        link = Path(stack.enter_context(tempfile.TemporaryDirectory()), "link")
        link.symlink_to(stack.enter_context(tempfile.TemporaryDirectory(dir=path.parent.resolve())))
        writer = Writer(link / "attitude", version=8, storage_plugin=plugin)
        stack.push(lambda failure, *_: None if failure else os.rename(link / "attitude", path))
        stack.enter_context(_reporting_failure(path))
        self._writer = stack.enter_context(writer)
        self._types = get_typestore(Stores.ROS2_HUMBLE)
        self._connections: dict[str, Connection] = {}

    def write(self, topic: str, time_ns: int, message: bytes, kind: str = "") -> None:
        """Write to one of the node's topics, or to another of this `kind`."""
        if topic not in self._connections:
            self._connections[topic] = self._writer.add_connection(
                topic if topic.startswith("/") else f"{self._namespace}/{topic}",
                kind or topics.TYPES[topic],
                typestore=self._types,
            )
        self._writer.write(self._connections[topic], time_ns, message)


class BagWriter(Sink):
    def __init__(
        self, path: Path, stack: ExitStack, recording: Recording, settings: Settings
    ) -> None:
        self._bag = BagFile(path, stack, namespace=recording.namespace)
        self._recording = recording
        self._outputs = outputs.Outputs(settings)
        self._builders = self._outputs.builders()
        self._warning: bool | None = None
        self._start_ns: int | None = None
        self._timeout: tuple[int, int] | None = None  # as a time in the bag, and as a stamp

    def record(self, result: Result) -> None:
        if self._start_ns is None:
            self._start_ns = max(0, int(result.stamp_ns))
        time_ns = self._start_ns + result.elapsed_ns
        if self._recording.last_imu:
            self._outputs.follow(*self._recording.last_imu)
        self._outputs.set_sensor_frame(self._recording.sensor_frame)
        if self._timeout and (self._timeout[0] < time_ns or not result.has_setpoint):
            zero_ns, stamp_ns = min(self._timeout, (time_ns, result.stamp_ns))
            self._bag.write(topics.COMMAND, zero_ns, self._outputs.zero_command(stamp_ns))
        wait_ns = result.timeout_ns
        timeout = time_ns + wait_ns, result.stamp_ns + wait_ns
        self._timeout = timeout if result.has_setpoint else None

        for topic, build in self._builders.items():
            if (message := build(result)) is not None:
                self._bag.write(topic, time_ns, message)
        if result.gimbal_warning != self._warning:
            self._warning = result.gimbal_warning
            self._bag.write(topics.GIMBAL_LOCK, time_ns, encode_bool(self._warning))
