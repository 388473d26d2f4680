"""The attitude node.

One thread reads the inputs and runs the pipeline. Another serves parameters and services with the
stock executor. A lock keeps them apart.
"""

from __future__ import annotations

import struct
import threading
from collections.abc import Callable
from time import monotonic_ns, time_ns
from typing import Any, Final

from rclpy.duration import Duration
from std_srvs.srv import Trigger

from quat_attitude import build
from quat_attitude.core.scalar import MILLISECOND, SECOND
from quat_attitude.engine.result import Result
from quat_attitude.engine.status import Status
from quat_attitude.findings import Finding
from quat_attitude.ros import ports, remapping
from quat_attitude.ros.arrivals import Arrivals
from quat_attitude.ros.graph import Graph
from quat_attitude.ros.health import Health
from quat_attitude.ros.journal import JournalPublisher
from quat_attitude.ros.parameters import SettingsNode
from quat_attitude.ros.remapping import InputTopic
from quat_attitude.ros.state_store import StateStore
from quat_attitude.ros.waitset import Handler, RawReader, raw_publish, subscription_counter
from quat_attitude.ros.watchdog import Watchdog
from quat_attitude.settings import UNSET, Change
from quat_attitude.wire import cdr, inputs, topics
from quat_attitude.wire.cdr import CDR_DECODERS, Decoder
from quat_attitude.wire.config import apply_change, start
from quat_attitude.wire.inputs import Event, Input
from quat_attitude.wire.messages import MessageReader
from quat_attitude.wire.outputs import Build, Outputs

_HOUSEKEEPING_NS: Final = 100 * MILLISECOND
_SUBSCRIBER_CHECK_NS: Final = 25 * MILLISECOND  # how soon a new subscriber is served
_POLL_NS: Final = 20 * MILLISECOND  # how soon an input's first message is read
_QUEUED_NS: Final = MILLISECOND
_DRAIN_NS: Final = 2 * SECOND
_DROPPED = "setpoint_rpy was dropped, because yaw has a new zero after the restart. Set it again."


class AttitudeNode:
    def __init__(self) -> None:
        self.node = SettingsNode()
        self._settings = self.node.at_start
        self._pipeline = start(self._settings)
        self._now_ns = monotonic_ns()
        self._subscriber_check_ns = self._housekeeping_ns = self._poll_ns = self._now_ns
        self._watchdog = Watchdog(self.node, self._now_ns, self._settings.lossless)
        clock = None if self._settings.lossless else self._watchdog.ros_time
        self._outputs = Outputs(self._settings, clock)
        self._lock = threading.Lock()
        self._messages = MessageReader(self._settings)
        self._commanding = False  # the last result had a set-point

        builders, resolve = self._outputs.builders(), self.node.resolve_topic_name
        published = *builders, topics.GIMBAL_LOCK, topics.JOURNAL
        remapping.refuse_clashes(resolve, (*published, topics.STATUS, topics.DIAGNOSTICS))
        self._input_topics = remapping.input_topics(resolve)
        self._transform_topics = remapping.transform_topics(resolve)
        self._publishers = {
            topic: ports.publisher(self.node, self._settings, topic) for topic in published
        }
        self._all_outputs = [
            ((builders[topic], raw_publish(publisher)), subscription_counter(publisher))
            for topic, publisher in self._publishers.items()
            if topic in builders
        ]
        self._subscribed: list[tuple[Build, Callable[[bytes], None]]] = []
        self._arrivals = Arrivals(self._now_ns)
        self._journal = JournalPublisher(self._publishers[topics.JOURNAL])
        self._health = Health(self.node, self._now_ns)
        self._graph = Graph(self.node, self._now_ns)
        path = self._settings.state_file
        self._store = StateStore(path, self.node, self._pipeline, self._graph) if path else None
        self._restore_pending = bool(path)
        self._launch_setpoint = self._settings.setpoint_rpy is not None  # and not set since
        self._types: dict[str, str] = {}  # with which each input topic is subscribed
        self._received: set[str] = set()  # since the last housekeeping
        self._subscriptions: dict[str, Any] = {}
        self._reader = RawReader(self.node, self._subscribe(), strict=self._settings.lossless)
        self.node.create_service(Trigger, "~/reset", self._service(inputs.RESET, "Started afresh"))
        self.node.create_service(Trigger, "~/zero_yaw", self._service(inputs.ZERO_YAW, "Yaw is 0"))
        self.node.watch(self._change)
        self._setpoint_lapse = self.node.create_guard_condition(self._clear_lapsed_setpoint)
        self._publish_gimbal_lock(False)
        listening = f"{build.describe_build()} is listening on {self._watchdog.topic}."
        self.node.get_logger().info(" ".join([listening, *build.advice()]))

    def run(self, stopping: Callable[[], bool]) -> None:
        """Serve the inputs until told to stop, then finish what has already come."""
        arrivals = self._arrivals
        arrivals.due_ns = monotonic_ns()  # the time spent on starting is no backlog
        while not stopping():
            due_ns = min(self._housekeeping_ns, self._watchdog.deadline_ns, arrivals.due_ns)
            if not self._serve(max(0, due_ns - self._now_ns)):
                arrivals.caught_up(self._now_ns)
        deadline_ns = monotonic_ns() + _DRAIN_NS
        while self._serve(0) and (self._settings.lossless or self._now_ns < deadline_ns):
            pass
        with self._lock:
            self._note_silence()
            self._journal.flush()
            for finding in self._save_state(self._pipeline.status(), last=True):
                if finding.count == 0:
                    self.node.get_logger().warning(finding.text)
        for publisher in [self._health.publish_stopped(), *self._publishers.values()]:
            publisher.wait_for_all_acked(Duration(seconds=10 if self._settings.lossless else 0.2))
        self._reader.close()

    def _serve(self, timeout_ns: int) -> bool:
        ready = self._reader.wait(timeout_ns)
        with self._lock:
            now_ns = self._now_ns = monotonic_ns()
            if now_ns >= self._poll_ns or not ready:
                self._poll_ns = now_ns + _POLL_NS
                ready += self._reader.poll()
            if ready:
                if now_ns - self._subscriber_check_ns > 2 * _SUBSCRIBER_CHECK_NS:
                    self._check_subscribers()
                self._reader.dispatch(ready)
                if now_ns - self._subscriber_check_ns > _SUBSCRIBER_CHECK_NS:
                    self._check_subscribers()
            if now_ns >= self._watchdog.deadline_ns and self._watchdog.times_out(now_ns):
                self._note_silence()
            if now_ns >= self._housekeeping_ns:
                self._do_housekeeping()
        return bool(ready)

    def _subscribe(self) -> list[tuple[Any, Handler]]:
        clocks = ports.take_over_clock(self.node)
        sources: list[tuple[Any, Handler]] = [(each, self._on_clock) for each in clocks]
        if self._settings.base_frame:
            sources += map(self._listen_to_transforms, self._transform_topics)
        imu_last = reversed(self._input_topics)
        return sources + [self._listen(topic, topic.types()[0]) for topic in imu_last]

    def _listen_to_transforms(self, topic: str) -> tuple[Any, Handler]:
        def handle(data: bytes, _: Any) -> None:
            try:
                transforms = CDR_DECODERS[data[1]].transforms(data)
            except (struct.error, IndexError):
                self._log_unreadable(topic, data)
                return
            for event in self._messages.read_transforms(transforms, topic == topics.OWN_TF_STATIC):
                self._feed(event)

        self._subscriptions[topic] = ports.subscription(self.node, self._settings, topic)
        return self._subscriptions[topic], handle

    def _find_transforms(self) -> None:
        """Without `base_frame`, they serve only to turn a magnetometer."""
        for topic in self._transform_topics:
            wanted = topic not in self._subscriptions
            if wanted and all(map(self._graph.is_published, (topics.MAG, topic))):
                self._reader.add(*self._listen_to_transforms(topic))

    def _listen(self, topic: InputTopic, kind: str) -> tuple[Any, Handler]:
        """Subscribe to a topic with one of its types, in place of any other."""
        name, readers = topic.name, topic.readers(kind)
        self._types[name] = kind

        def handle(data: bytes, info: Any) -> None:
            now_ns = self._now_ns = monotonic_ns()
            delay_ns = time_ns() - info["source_timestamp"]
            age_ns = self._arrivals.age(name, delay_ns, now_ns)
            age_ns = age_ns if age_ns > _QUEUED_NS and not self._settings.lossless else 0
            self._received.add(name)
            for row in readers:
                self._take(row, kind, data, age_ns)

        if name in self._subscriptions:
            self.node.destroy_subscription(self._subscriptions[name])
        subscription = ports.subscription(self.node, self._settings, name, kind)
        self._subscriptions |= {row.topic: subscription for row in topic.rows}
        return subscription, handle

    def _take(self, row: Input, kind: str, data: bytes, age_ns: int) -> None:
        if row is inputs.SETPOINT:
            if self._store and not self._store.gate.admits():
                return
            # /clock may have run on while it waited.
            arrival_ns = self._watchdog.arrival(self._now_ns) - age_ns
        else:
            arrival_ns = self._watchdog.arrival(self._now_ns - age_ns)
        try:
            decoder = CDR_DECODERS[data[1]]
            events = self._messages.read(row, kind, decoder, data, arrival_ns)
            if row is inputs.IMU:
                self._follow(decoder, data, age_ns)
        except (struct.error, IndexError):
            self._log_unreadable(row.topic, data)
            return
        for event in events:
            if self._restore_pending and event[0] is inputs.IMU:
                self._recall(event[2])
            self._feed(event)

    def _log_unreadable(self, topic: str, data: bytes) -> None:
        other = cdr.other_encoding(data)
        text = f"A message on {topic} {cdr.unreadable(other) if other else 'is damaged'}."
        self.node.get_logger().error(text, throttle_duration_sec=5)

    def _match_type(self, topic: InputTopic) -> None:
        kind = self._graph.offered_type(topic, self._types[topic.name])
        if kind != self._types[topic.name]:
            self._reader.replace(self._subscriptions[topic.name], lambda: self._listen(topic, kind))

    def _follow(self, decoder: Decoder, imu_message: bytes, age_ns: int) -> None:
        self._outputs.follow(decoder, imu_message)
        frame = self._messages.sensor_frame or ""
        if frame != self._outputs.sensor_frame:
            self._outputs.set_sensor_frame(frame)
            if self._journal.block:
                self._journal.block.sensor_frame(frame)
        if age_ns:
            self._feed((inputs.LAG, 0, age_ns, ()))

    def _recall(self, stamp_ns: int) -> None:
        """Start from the state file, as soon as the IMU's frame and mounting are known."""
        if self._store and self._messages.mounted():
            self._restore_pending, frame = False, self._outputs.sensor_frame
            yaw_kept = False
            if recall := self._store.recall(self._settings, frame, stamp_ns):
                if self._journal.block:
                    self._journal.block.recall(recall)
                yaw_kept = self._pipeline.recall(recall.checkpoint(), recall.absence_ns)
            self._store.gate.restart(yaw_kept)
            if self._store.restarted and self._launch_setpoint and not yaw_kept:
                self._drop_launch_setpoint()

    def _drop_launch_setpoint(self) -> None:
        """As a change of setting, the journal records it. A topic's set-point is not touched."""
        self._apply({"setpoint_rpy": None})
        self._command_zero()
        self.node.get_logger().warning(_DROPPED)

    def _save_state(self, status: Status, last: bool = False) -> list[Finding]:
        if not self._store:
            return []
        self._store.update(status, self._settings, self._outputs.sensor_frame, last)
        return self._store.findings()

    def _on_clock(self, data: bytes, _: Any) -> None:
        self._watchdog.tick(cdr.clock_ns(data), self._now_ns)

    def _feed(self, event: Event) -> None:
        if self._journal.block:
            self._journal.block.event(event)
        inputs.feed(self._pipeline, event, self._emit)

    def _emit(self, result: Result) -> None:
        for encode, publish in self._subscribed:
            message = encode(result)
            if message is not None:
                publish(message)
        if self._commanding and not result.has_setpoint:
            self._command_zero()
        self._commanding = result.has_setpoint
        if result.gimbal_warning != self._warning:
            self._publish_gimbal_lock(result.gimbal_warning)
        if self._journal.block:
            self._journal.block.result(result)
        self._watchdog.feed(self._now_ns, result.timeout_ns)

    def _publish_gimbal_lock(self, warning: bool) -> None:
        self._warning = warning
        self._publishers[topics.GIMBAL_LOCK].publish(cdr.encode_bool(warning))
        self._housekeeping_ns = self._now_ns

    def _check_subscribers(self) -> None:
        self._subscriber_check_ns = self._now_ns
        self._subscribed = [output for output, count in self._all_outputs if count()]
        self._update_journal()

    def _update_journal(self) -> None:
        self._journal.update(
            self._pipeline, self._settings, self._outputs.sensor_frame, self._now_ns
        )

    def _has_setpoint(self) -> bool:
        return self._pipeline.status().latest.has_setpoint

    def _do_housekeeping(self) -> None:
        self._housekeeping_ns = self._now_ns + _HOUSEKEEPING_NS
        self._update_journal()
        status = self._pipeline.status()
        if self._watchdog.silent and status.latest.has_setpoint:
            self._command_zero()
        if self._setpoint_has_lapsed():
            self._setpoint_lapse.trigger()
        frames = self._settings.base_frame, self._messages.sensor_frame
        silence = self._watchdog.finding(self._now_ns, status, frames)
        for topic in self._input_topics:
            if topic.name not in self._received and len(topic.types()) > 1:
                self._match_type(topic)
        self._received.clear()
        self._find_transforms()
        more = [
            *self._graph.mismatches(self._subscriptions, self._now_ns),
            *([silence] if silence else []),
            *self._save_state(status),
            *self._graph.unused_aids(self._settings.use_mag, self._now_ns),
        ]
        self._health.update(status, more, self._now_ns, self._watchdog.ros_time())

    def _setpoint_has_lapsed(self) -> bool:
        """Tell whether `setpoint_rpy` holds one that was dropped, or replaced by the topic's."""
        if self.node.get_parameter("setpoint_rpy").value == UNSET:
            return False
        now = self._pipeline.checkpoint()
        return now.setpoint_expires or not now.has_setpoint

    def _clear_lapsed_setpoint(self) -> None:
        """Loading a dump would revive it. This runs on the executor's thread, as all changes do."""
        with self._lock:
            lapsed = self._setpoint_has_lapsed()
        if lapsed:
            self.node.unset("setpoint_rpy")

    def _note_silence(self) -> None:
        self._feed((inputs.SILENCE, 0, 0, ()))
        if self._commanding or self._has_setpoint():
            self._command_zero()
        self._housekeeping_ns = self._now_ns

    def _command_zero(self) -> None:
        self._commanding = False
        message = self._outputs.zero_command(self._watchdog.ros_time())
        self._publishers[topics.COMMAND].publish(message)

    def _run_locked(self, action: Callable[[], None]) -> None:
        """Act from the executor's thread, and command zero if that drops the set-point."""
        with self._lock:
            controlling = self._has_setpoint()
            action()
            if controlling and not self._has_setpoint():
                self._command_zero()

    def _service(self, row: Input, done: str) -> Callable[[Any, Any], Any]:
        def move_zero() -> None:
            self._feed((row, 0, 0, ()))
            if self._store:
                self._store.gate.open()
                self._store.save_soon()

        def serve(request: Any, response: Any) -> Any:
            self._run_locked(move_zero)
            self._clear_lapsed_setpoint()
            response.success, response.message = True, f"{done}; any set-point was dropped."
            return response

        return serve

    def _change(self, change: Change) -> None:
        self._run_locked(lambda: self._apply(change))

    def _apply(self, change: Change) -> None:
        settings = apply_change(self._pipeline, self._settings, change)
        self._settings = self._outputs.settings = settings
        self._launch_setpoint = self._launch_setpoint and "setpoint_rpy" not in change
        if self._journal.block:
            self._journal.block.change({name: getattr(settings, name) for name in change})
