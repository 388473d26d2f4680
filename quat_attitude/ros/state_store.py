"""Saves and loads the filter's state in `state_file`. No failure here stops the node."""

from __future__ import annotations

import os
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from quat_attitude.core.scalar import SECOND
from quat_attitude.engine.pipeline import Pipeline
from quat_attitude.engine.status import Status
from quat_attitude.findings import WARNING, Finding
from quat_attitude.journal.portable import to_names
from quat_attitude.journal.records import Recall
from quat_attitude.journal.state_file import LARGEST, SetpointSenders, State, StateFileError
from quat_attitude.ros.graph import Graph
from quat_attitude.ros.setpoint_gate import SetpointGate
from quat_attitude.ros.state_owner import own_path
from quat_attitude.settings import Settings
from quat_attitude.wire import topics

_EVERY_NS = 10 * SECOND


class StateStore:
    def __init__(self, name: str, node: Any, pipeline: Pipeline, graph: Graph) -> None:
        shared, self._logger = Path(os.path.realpath(os.path.expanduser(name))), node.get_logger()
        self._path = own_path(shared, node.get_fully_qualified_name(), node.context.get_domain_id())
        if self._path != shared:
            self._logger.info(f"{shared} is another node's, so this one uses {self._path}.")
        self._pipeline = pipeline
        self._writer = ThreadPoolExecutor(1)
        self._writing = self._writer.submit(lambda: None)
        self._problems: dict[str, Finding] = {}
        self._writable = True
        self._accepted, self._times = 0, (0, 0)  # the last count of samples, and when it was seen
        self._saved_ns, self._saved_at_rest = 0, False
        self._outdated = False
        self.restarted = os.path.isfile(self._path)  # whether or not the file can be used
        self._stored = self._read()
        senders = self._stored.senders if self._stored else SetpointSenders()
        self.gate = SetpointGate(senders, pipeline, lambda: graph.publisher_ids(topics.SETPOINT))

    def findings(self) -> list[Finding]:
        return [*self._problems.values(), *self.gate.findings()]

    def save_soon(self) -> None:
        """Note a change that a crash must not lose."""
        self._outdated = True

    def recall(self, settings: Settings, sensor_frame: str, stamp_ns: int) -> Recall | None:
        """Give what to start from, just before the first sample."""
        if (stored := self._stored) is None:
            return None
        now = State(self._pipeline.checkpoint(), settings, sensor_frame, *_clocks())
        try:
            recall = Recall(to_names(stored.checkpoint), stored.absence_ns(now, stamp_ns))
        except StateFileError as error:
            self._set_aside(str(error))
            return None
        self._saved_at_rest = stored.checkpoint.at_rest
        self._logger.info(f"Starting from what was learned in {self._path}.")
        return recall

    def update(self, status: Status, settings: Settings, frame: str, last: bool = False) -> None:
        """Save now and then; and at once on moving off, so that a crash leaves no stale yaw."""
        if status.counts.accepted != self._accepted:
            self._accepted, self._times = status.counts.accepted, _clocks()
        if self.gate.follow():
            self.save_soon()
        moved_off = self._saved_at_rest and not status.at_rest and status.age_ns > _EVERY_NS // 3
        due = min(self._times[1] - self._saved_ns, int(status.age_ns)) >= _EVERY_NS
        wanted = last or ((due or moved_off or self._outdated) and self._writing.done())
        if wanted and self._writable and status.started and status.latest.trusted:
            self._saved_ns, self._saved_at_rest = self._times[1], status.at_rest
            self._outdated, checkpoint = False, self._pipeline.checkpoint()
            state = State(checkpoint, settings, frame, *self._times, self.gate.senders())
            self._writing = self._writer.submit(self._write, state)
        if last:
            self._writer.shutdown()

    def _read(self) -> State | None:
        try:
            if self._path.exists() and not self._path.is_file():
                raise OSError("it is not a plain file")
            with self._path.open("rb") as file:
                return State.from_bytes(file.read(LARGEST + 1))
        except FileNotFoundError:
            self._logger.info(f"There is no {self._path} yet, so this is a fresh start.")
        except StateFileError as error:
            self._set_aside(str(error))
        except OSError as error:
            self._give_up(error)
        return None

    def _set_aside(self, reason: str) -> None:
        aside = self._path.with_name(f"{self._path.name}.{time.time_ns()}.unused")
        try:
            self._path.rename(aside)
        except OSError as error:
            self._give_up(error)
        else:
            text = f"state_file is not used, because {reason}. It was set aside as {aside}."
            self._problems["read"] = Finding("state_file", WARNING, text, 1)

    def _give_up(self, error: OSError) -> None:
        self._writable = False
        text = f"state_file {self._path} cannot be used, and is left alone: {_reason(error)}."
        self._problems["read"] = Finding("state_file", WARNING, text)

    def _write(self, state: State) -> None:
        draft = self._path.with_name(f".{self._path.name}.new")
        try:
            self._path.parent.mkdir(parents=True, exist_ok=True)
            with draft.open("wb") as file:
                file.write(state.to_bytes())
                file.flush()
                os.fsync(file.fileno())
            draft.replace(self._path)
            self._problems.pop("write", None)
        except OSError as error:
            text = f"state_file {self._path} could not be written: {_reason(error)}."
            self._problems["write"] = Finding("unsaved", WARNING, text)


def _clocks() -> tuple[int, int]:
    return time.time_ns(), time.monotonic_ns()


def _reason(error: OSError) -> str:
    return error.strerror or str(error)
