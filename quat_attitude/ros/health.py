"""The node's diagnostics, status line and log."""

from __future__ import annotations

from typing import Any

from quat_attitude import findings
from quat_attitude.core.scalar import SECOND
from quat_attitude.engine.status import Status
from quat_attitude.findings import ERROR, NOTE, WARNING, Finding
from quat_attitude.findings.health import Monitor
from quat_attitude.ros import ports
from quat_attitude.wire import cdr, topics

_LOG_AGAIN_NS = 30 * SECOND


class Health:
    """Publishes once a second, and at once when a level changes. Times are on the steady clock."""

    def __init__(self, node: Any, now_ns: int) -> None:
        self._node = node
        self._diagnostics, self._status = (
            node.create_publisher(ports.message_class(topic), topic, qos)
            for topic, qos in ((topics.DIAGNOSTICS, 10), (topics.STATUS, ports.latched(1)))
        )
        self._name = node.get_fully_qualified_name().lstrip("/")
        self._monitor = Monitor(now_ns)
        self._levels: tuple[int, bool, int] | None = None
        self._line = ""
        self._due_ns = now_ns
        self._logged_ns: dict[str, int] = {}

    def update(self, status: Status, more: list[Finding], now_ns: int, stamp_ns: int) -> None:
        monitor, control = self._monitor, findings.control(status)
        monitor.follow(status, more, now_ns)
        for finding in monitor.current + [control] * (control.level > NOTE):
            self._log(finding, now_ns)
        levels = monitor.level(), status.latest.gimbal_warning, status.control
        if now_ns >= self._due_ns:
            self._due_ns = now_ns + SECOND
        elif levels == self._levels:
            return
        self._levels = levels
        if (line := monitor.line(status)) != self._line:
            self._line = line
            self._status.publish(cdr.encode_text(line))
        if self._diagnostics.get_subscription_count():
            reports = monitor.reports(status)
            self._diagnostics.publish(cdr.encode_diagnostics(stamp_ns, self._name, reports))

    def publish_stopped(self) -> Any:
        """Replace the line that subscribers hold. Give its publisher, to wait for."""
        self._status.publish(cdr.encode_text("ERROR | The node has stopped"))
        return self._status

    def _log(self, finding: Finding, now_ns: int) -> None:
        key = f"{finding.key} {finding.level}"
        last_ns = self._logged_ns.get(key)
        if last_ns is not None and (finding.level == NOTE or now_ns - last_ns < _LOG_AGAIN_NS):
            return
        self._logged_ns[key] = now_ns
        # rclpy ties a severity to each calling line.
        if finding.level == ERROR:
            self._node.get_logger().error(finding.text)
        elif finding.level == WARNING:
            self._node.get_logger().warning(finding.text)
        else:
            self._node.get_logger().info(finding.text)
