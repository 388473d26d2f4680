"""A replay's results as a bag of the node's output topics."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path

from quat_attitude.core.scalar import SECOND
from quat_attitude.engine.result import Result
from quat_attitude.engine.status import Status
from quat_attitude.findings.health import Monitor
from quat_attitude.offline.files import RESULTS
from quat_attitude.offline.readers.recording import Recording
from quat_attitude.offline.replay import Sink
from quat_attitude.offline.writers.mcap_file import McapFile
from quat_attitude.offline.writers.sqlite_file import SqliteFile
from quat_attitude.params import NODE
from quat_attitude.settings import Settings
from quat_attitude.wire import outputs, topics
from quat_attitude.wire.cdr import encode_bool, encode_diagnostics, encode_text


class BagWriter(Sink):
    """A folder has the estimate alone, and one MCAP file the diagnostics too."""

    def __init__(
        self, path: Path, stack: ExitStack, recording: Recording, settings: Settings
    ) -> None:
        single = path.suffix.lower() == ".mcap"
        self._bag = McapFile(path, stack, RESULTS) if single else SqliteFile(path, stack)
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
