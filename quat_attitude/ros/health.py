"""The node's diagnostics and log."""

from __future__ import annotations

import math
from typing import Any

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue

from quat_attitude import findings
from quat_attitude.core import gimbal
from quat_attitude.core.scalar import SECOND
from quat_attitude.engine.checkpoint import (
    ABSENT,
    FUSING,
    MAGNETOMETER_AID,
    ODOMETRY_AID,
    RECEIVER_AID,
    SILENT,
    AidRecord,
)
from quat_attitude.engine.status import Status
from quat_attitude.findings import ERROR, NOTE, WARNING, Finding
from quat_attitude.wire import edge, outputs

_RECENT_NS = 5 * SECOND  # how long something that happened colours the status
_LOG_AGAIN_NS = 30 * SECOND


class Health:
    """Publishes once a second, and at once when a level changes. Times are on the steady clock."""

    def __init__(self, node: Any, now_ns: int) -> None:
        self._node = node
        self._publisher = node.create_publisher(DiagnosticArray, "/diagnostics", 10)
        self._name = node.get_fully_qualified_name().lstrip("/")
        self._levels: tuple[int, bool, int] | None = None
        self._due_ns = now_ns
        self._counted = (now_ns, 0)
        self._rate_hz = 0.0
        self._rose: dict[str, tuple[int, int]] = {}  # for each counter, its value and since when
        self._logged_ns: dict[str, int] = {}

    def update(self, status: Status, more: list[Finding], now_ns: int, stamp_ns: int) -> None:
        control = findings.control(status)
        found = [each for each in findings.find(status) + more if each != control]
        current = sorted(
            (each for each in found if self._is_current(each, now_ns)), key=lambda f: -f.level
        )
        for finding in current + [control] * (control.level > NOTE):
            self._log(finding, now_ns)
        levels = (
            current[0].level if current else NOTE,
            status.latest.gimbal_warning,
            status.control,
        )
        if now_ns >= self._due_ns:
            self._due_ns = now_ns + SECOND
            self._measure_rate(status, now_ns)
        elif levels == self._levels:
            return
        self._levels = levels
        if self._publisher.get_subscription_count():
            statuses = [self._stream(status, current), self._gimbal(status)]
            values = {"control_state": status.control}
            statuses.append(self._status("control", control.level, control.text, values))
            message = DiagnosticArray(status=statuses)
            message.header.stamp.sec, message.header.stamp.nanosec = divmod(stamp_ns, SECOND)
            self._publisher.publish(message)

    def _is_current(self, finding: Finding, now_ns: int) -> bool:
        if finding.count and self._rose.get(finding.key, (0, 0))[0] != finding.count:
            self._rose[finding.key] = finding.count, now_ns
        return not finding.count or now_ns - self._rose[finding.key][1] < _RECENT_NS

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

    def _measure_rate(self, status: Status, now_ns: int) -> None:
        then_ns, accepted = self._counted
        self._counted = now_ns, int(status.counts.accepted)
        self._rate_hz = (self._counted[1] - accepted) * SECOND / max(1, now_ns - then_ns)

    def _stream(self, status: Status, current: list[Finding]) -> Any:
        counts = status.counts
        bias = edge.from_vec(status.latest.gyro_bias, edge.PER_UNIT)
        odometry, receiver = status.aids[ODOMETRY_AID], status.aids[RECEIVER_AID]
        tilt, yaw = outputs.variances(status.latest)
        values = {
            "rate_hz": self._rate_hz,
            "samples": counts.samples,
            "accepted": counts.accepted,
            **{f"dropped_{reason}": count for reason, count in counts.dropped().items()},
            "gaps": counts.gaps,
            "clipped": counts.clipped,
            "spikes": counts.spikes,
            "resets": counts.resets,
            **{f"gyro_bias_{axis}": value for axis, value in zip("xyz", bias, strict=True)},
            "tilt_stddev": math.sqrt(tilt),
            "yaw_stddev": math.sqrt(yaw),
            "at_rest": int(status.at_rest),
            "magnetometer_state": _magnetometer_state(status),
            "odometry_state": _velocity_state(odometry),
            "odometry_losses": odometry.losses,
            "wheel_scale": 1 + int(status.wheel_scale) / edge.PER_UNIT,
            "velocity_state": _velocity_state(receiver),
            "velocity_losses": receiver.losses,
            "heading_source": status.heading_source,
        }
        text = " ".join(finding.text for finding in current) or "OK"
        return self._status("attitude", current[0].level if current else NOTE, text, values)

    def _gimbal(self, status: Status) -> Any:
        sequence, q = status.latest.config.sequence, status.latest.attitude
        values = {
            "gimbal_margin_deg": int(gimbal.margin(sequence, q)) / edge.PER_DEGREE,
            "determinant": int(gimbal.determinant(sequence, q)) / edge.PER_UNIT,
            "axes_angle_deg": int(gimbal.axes_angle(sequence, q)) / edge.PER_DEGREE,
            "warnings": status.counts.gimbal_warnings,
        }
        if status.latest.gimbal_warning:
            text = "Near gimbal lock: use the quaternion, or another euler_sequence."
            return self._status("gimbal lock", WARNING, text, values)
        return self._status("gimbal lock", NOTE, "OK", values)

    def _status(self, title: str, level: int, text: str, values: dict[str, Any]) -> Any:
        return DiagnosticStatus(
            level=bytes([level]),
            name=f"{self._name}: {title}",
            message=text,
            hardware_id=self._name,
            values=[KeyValue(key=key, value=f"{value:.10g}") for key, value in values.items()],
        )


def _velocity_state(record: AidRecord) -> int:
    """Give the number that docs/node.md lists."""
    if record.state in (ABSENT, SILENT):
        return 0
    return 1 if record.state == FUSING else 3 if record.contradicted or record.frozen else 2


def _magnetometer_state(status: Status) -> int:
    record = status.aids[MAGNETOMETER_AID]
    if _velocity_state(record) in (0, 3):
        return 0
    return 1 if record.state == FUSING and not status.field_disturbed else 2
