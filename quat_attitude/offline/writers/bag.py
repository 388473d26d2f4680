"""A replay's results as a bag of the node's output topics."""

from __future__ import annotations

import os
import sqlite3
import tempfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from rosbags.interfaces import Connection
from rosbags.rosbag2 import StoragePlugin, Writer
from rosbags.typesys import Stores, get_typestore

from quat_attitude.core.scalar import SECOND
from quat_attitude.engine.result import Result
from quat_attitude.engine.status import Status
from quat_attitude.findings.health import Monitor
from quat_attitude.offline.files import RESULTS
from quat_attitude.offline.readers.recording import Recording
from quat_attitude.offline.replay import Sink
from quat_attitude.offline.writers.mcap_file import McapFile
from quat_attitude.params import NODE
from quat_attitude.settings import Settings
from quat_attitude.wire import outputs, topics
from quat_attitude.wire.cdr import encode_bool, encode_diagnostics, encode_text


@contextmanager
def _reporting_failure(path: Path) -> Iterator[None]:
    """SQLite has its own errors for a full disk."""
    try:
        yield
    except sqlite3.Error as error:
        raise OSError(None, f"it could not be written ({error})", path.name) from None


class BagFile:
    """A ROS 2 bag being written, in a version that every supported distro plays."""

    def __init__(self, path: Path, stack: ExitStack) -> None:
        # rosbags hands SQLite the path as a URI, in which a user's # or ? would name another file.
        link = Path(stack.enter_context(tempfile.TemporaryDirectory()), "link")
        link.symlink_to(stack.enter_context(tempfile.TemporaryDirectory(dir=path.parent.resolve())))
        writer = Writer(link / "attitude", version=8, storage_plugin=StoragePlugin.SQLITE3)
        stack.push(lambda failure, *_: None if failure else os.rename(link / "attitude", path))
        stack.enter_context(_reporting_failure(path))
        self._writer = stack.enter_context(writer)
        self._types = get_typestore(Stores.ROS2_HUMBLE)
        self._connections: dict[str, Connection] = {}

    def write(self, topic: str, kind: str, time_ns: int, message: bytes) -> None:
        if topic not in self._connections:
            connection = self._writer.add_connection(topic, kind, typestore=self._types)
            self._connections[topic] = connection
        self._writer.write(self._connections[topic], time_ns, message)


class BagWriter(Sink):
    """A folder has the estimate alone, and one MCAP file the diagnostics too."""

    def __init__(
        self, path: Path, stack: ExitStack, recording: Recording, settings: Settings
    ) -> None:
        single = path.suffix.lower() == ".mcap"
        self._bag = McapFile(path, stack, RESULTS) if single else BagFile(path, stack)
        self._monitor, self._due_ns = Monitor(0) if single else None, 0
        self._recording = recording
        self._outputs = outputs.Outputs(settings)
        self._builders = self._outputs.builders()
        self._warning: bool | None = None
        self._start_ns: int | None = None
        self._timeout: tuple[int, int] | None = None  # as a time in the bag, and as a stamp

    def begin(self, status: Callable[[], Status]) -> None:
        self._status = status

    def note(self, status: Status) -> None:
        if self._monitor:
            level = self._monitor.level()
            self._monitor.follow(status, [], status.counts.elapsed_ns)
            self._due_ns = self._due_ns if level == self._monitor.level() else 0

    def record(self, result: Result) -> None:
        if self._start_ns is None:
            self._start_ns = max(0, int(result.stamp_ns))
        time_ns = self._start_ns + result.elapsed_ns
        if self._recording.last_imu:
            self._outputs.follow(*self._recording.last_imu)
        self._outputs.set_sensor_frame(self._recording.sensor_frame)
        if self._timeout and (self._timeout[0] < time_ns or not result.has_setpoint):
            zero_ns, stamp_ns = min(self._timeout, (time_ns, result.stamp_ns))
            self._write(topics.COMMAND, zero_ns, self._outputs.zero_command(stamp_ns))
        wait_ns = result.timeout_ns
        timeout = time_ns + wait_ns, result.stamp_ns + wait_ns
        self._timeout = timeout if result.has_setpoint else None

        for topic, build in self._builders.items():
            if (message := build(result)) is not None:
                self._write(topic, time_ns, message)
        if result.gimbal_warning != self._warning:
            self._warning = result.gimbal_warning
            self._write(topics.GIMBAL_LOCK, time_ns, encode_bool(self._warning))
        if self._monitor and result.elapsed_ns >= self._due_ns:
            self._due_ns, status = result.elapsed_ns + SECOND, self._status()
            self._monitor.follow(status, [], result.elapsed_ns)
            name = f"{self._recording.namespace}/{NODE}".lstrip("/")
            message = encode_diagnostics(result.stamp_ns, name, self._monitor.reports(status))
            self._write(topics.DIAGNOSTICS, time_ns, message)
            self._write(topics.STATUS, time_ns, encode_text(self._monitor.line(status)))

    def _write(self, topic: str, time_ns: int, message: bytes) -> None:
        name = topic if topic.startswith("/") else f"{self._recording.namespace}/{topic}"
        self._bag.write(name, topics.TYPES[topic], time_ns, message)
