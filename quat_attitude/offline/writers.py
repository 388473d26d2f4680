"""A replay's results as a CSV file, or as a bag of the node's output topics."""

from __future__ import annotations

import math
import os
import tempfile
from contextlib import ExitStack
from pathlib import Path

from rosbags.interfaces import Connection
from rosbags.rosbag2 import StoragePlugin, Writer
from rosbags.typesys import Stores, get_typestore

from quat_attitude import outputs, topics
from quat_attitude.core import edge, euler
from quat_attitude.core.scalar import shift
from quat_attitude.messages import encode_bool
from quat_attitude.offline.recording import Recording
from quat_attitude.offline.replay import Sink
from quat_attitude.pipeline import Pipeline
from quat_attitude.settings import Settings

_COLUMNS = "stamp_ns,qw,qx,qy,qz,euler_x,euler_y,euler_z,gimbal_lock"


class CsvWriter(Sink):
    """Decimals that read back to the exact values; or Q16.16, with 16-bit binary angles."""

    def __init__(self, path: Path, stack: ExitStack, q16: bool) -> None:
        self._write = stack.enter_context(path.open("w", encoding="ascii", newline="")).write
        self._q16 = q16
        self._write(f"{_COLUMNS}\n" if q16 else f"{_COLUMNS},tilt_stddev,yaw_stddev\n")

    def record(self, pipeline: Pipeline) -> None:
        sequence, q, lock = (
            pipeline.config.sequence,
            pipeline.attitude,
            int(pipeline.monitor.warning),
        )
        angles = euler.by_axis(sequence, euler.to_euler(sequence, q))
        cells: list[object]
        if self._q16:
            cells = [*(shift(part, 14) for part in q), *map(edge.to_angle16, angles), lock]
        else:
            cells = [
                *edge.from_quat(q),
                *(f"{a:.9f}" for a in edge.from_vec(angles, edge.PER_RADIAN)),
            ]
            cells += [lock, *(f"{math.sqrt(each):.3g}" for each in outputs.variances(pipeline))]
        self._write(f"{pipeline.stamp_ns},{','.join(map(str, cells))}\n")


class BagFile:
    """A ROS 2 bag being written, in a version that every supported distro plays."""

    def __init__(
        self, path: Path, stack: ExitStack, plugin: StoragePlugin = StoragePlugin.SQLITE3
    ) -> None:
        # rosbags hands SQLite the path as a URI, in which a user's # or ? would name another file.
        link = Path(stack.enter_context(tempfile.TemporaryDirectory()), "link")
        link.symlink_to(stack.enter_context(tempfile.TemporaryDirectory(dir=path.parent.resolve())))
        writer = Writer(link / "attitude", version=8, storage_plugin=plugin)
        stack.push(lambda failure, *_: None if failure else os.rename(link / "attitude", path))
        self._writer = stack.enter_context(writer)
        self._types = get_typestore(Stores.ROS2_HUMBLE)
        self._connections: dict[str, Connection] = {}

    def write(self, topic: str, time_ns: int, message: bytes) -> None:
        """Write to one of the node's topics."""
        if topic not in self._connections:
            self._connections[topic] = self._writer.add_connection(
                "/" + topic.lstrip("/"), topics.TYPES[topic], typestore=self._types
            )
        self._writer.write(self._connections[topic], time_ns, message)


class BagWriter(Sink):
    def __init__(
        self, path: Path, stack: ExitStack, recording: Recording, settings: Settings
    ) -> None:
        self._bag = BagFile(path, stack)
        self._recording = recording
        self._outputs = outputs.Outputs(settings)
        self._builders = self._outputs.builders()
        self._warning: bool | None = None
        self._start_ns: int | None = None
        self._timeout: tuple[int, int] | None = None  # as a time in the bag, and as a stamp

    def record(self, pipeline: Pipeline) -> None:
        if self._start_ns is None:
            self._start_ns = max(0, int(pipeline.stamp_ns))
        time_ns = self._start_ns + pipeline.counts.elapsed_ns
        if self._recording.last_imu:
            self._outputs.follow(*self._recording.last_imu)
        if self._timeout and self._timeout[0] < time_ns:
            zero = self._outputs.zero_command(self._timeout[1])
            self._bag.write(topics.COMMAND, self._timeout[0], zero)
        wait_ns = pipeline.input_timeout_ns()
        timeout = time_ns + wait_ns, pipeline.stamp_ns + wait_ns
        self._timeout = timeout if pipeline.controller.has_setpoint else None

        for topic, build in self._builders.items():
            if (message := build(pipeline)) is not None:
                self._bag.write(topic, time_ns, message)
        if pipeline.monitor.warning != self._warning:
            self._warning = pipeline.monitor.warning
            self._bag.write(topics.GIMBAL_LOCK, time_ns, encode_bool(self._warning))
