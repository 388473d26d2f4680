"""How the filter is doing now: as diagnostics, and as one line for a person."""

from __future__ import annotations

import math
from typing import Any, NamedTuple

from quat_attitude.core import gimbal
from quat_attitude.core.q24 import UNIT
from quat_attitude.core.scalar import SECOND
from quat_attitude.engine.checkpoint import (
    ABSENT,
    AID_STATES,
    FUSING,
    GNSS_AID,
    MAGNETOMETER_AID,
    ODOMETRY_AID,
    REFERENCE_AID,
    SILENT,
    AidRecord,
)
from quat_attitude.engine.status import NO_SETPOINT, STEERING, UNSURE_YAW, Status
from quat_attitude.findings import aids, stream
from quat_attitude.findings.finding import NOTE, WARNING, Finding
from quat_attitude.settings import AIDS
from quat_attitude.wire import edge, outputs

_RECENT_NS = 5 * SECOND  # how long a past event stays in the status
_UNKNOWN_DEG = 90
_SHORT_NAMES = {
    MAGNETOMETER_AID: "compass",
    ODOMETRY_AID: "odometry",
    GNSS_AID: "receiver",
    REFERENCE_AID: "reference",
}
_MEANINGS = (
    "Absent: no message has come.",
    "Waiting: it is publishing, but the robot must move before it gives a heading.",
    "Fusing: it is in use.",
    "Rejected: it is given little weight until it agrees with the IMU again.",
    "Silent: nothing usable is coming.",
)
_CONTROL = {NO_SETPOINT: "no set-point", STEERING: "steering", UNSURE_YAW: "steering tilt alone"}


class Report(NamedTuple):
    """One diagnostic status."""

    title: str
    level: int
    text: str
    values: dict[str, Any]  # numbers


class Monitor:
    """Follows the status. Its times are on any steady clock."""

    def __init__(self, now_ns: int) -> None:
        self.current: list[Finding] = []  # the most serious first
        self._counted = (now_ns, 0)
        self._rate_hz = 0.0
        self._rose: dict[str, tuple[int, int]] = {}  # for each counter, its value and since when

    def follow(self, status: Status, more: list[Finding], now_ns: int) -> None:
        """`more` are the caller's own findings, which replace the stream's of the same key."""
        replaced = {each.key for each in (stream.control(status), *more)}
        found = [each for each in stream.find(status) if each.key not in replaced] + more
        current = (each for each in found if self._is_current(each, now_ns))
        self.current = sorted(current, key=lambda each: -each.level)
        before_ns, accepted = self._counted
        if now_ns - before_ns >= SECOND:
            self._counted = now_ns, int(status.counts.accepted)
            self._rate_hz = (self._counted[1] - accepted) * SECOND / (now_ns - before_ns)

    def level(self) -> int:
        return self.current[0].level if self.current else NOTE

    def reports(self, status: Status) -> list[Report]:
        control = stream.control(status)
        text = " ".join(finding.text for finding in self.current) or "OK"
        return [
            Report("attitude", self.level(), text, {"rate_hz": self._rate_hz} | _values(status)),
            _gimbal(status),
            Report("control", control.level, control.text, {"control_state": status.control}),
            *(self._aid(status, aid) for aid in _SHORT_NAMES),
        ]

    def line(self, status: Status) -> str:
        """`ros2 topic echo` shows 128 characters, so with a fault the absent aids give way."""
        level, states = self.level(), {aid: status.aids[aid].state for aid in _SHORT_NAMES}
        level = max(level, stream.control(status).level)
        sources = [aid for aid, state in states.items() if state == FUSING and aid != ODOMETRY_AID]
        tilt, yaw = (_plus_minus(each) for each in outputs.variances(status.latest))
        origin = f" from {', '.join(map(_SHORT_NAMES.__getitem__, sources))}" if sources else ""
        parts = [("OK", "WARN", "ERROR")[level], f"tilt {tilt}"]
        parts.append(f"heading {yaw}{origin or ' by gyro' * (yaw != 'unknown')}")
        parts += [
            f"{_SHORT_NAMES[aid]} {AID_STATES[state]}"
            for aid, state in states.items()
            if aid not in sources and (state != ABSENT or level == NOTE)
        ]
        parts.append(_CONTROL.get(status.control, "command zero"))
        if level > NOTE:
            cause = self.current[0] if self.level() == level else stream.control(status)
            parts.append(cause.text.partition(". ")[0].rstrip("."))
        return " | ".join(parts)

    def _is_current(self, finding: Finding, now_ns: int) -> bool:
        if finding.count and self._rose.get(finding.key, (0, 0))[0] != finding.count:
            self._rose[finding.key] = finding.count, now_ns
        return not finding.count or now_ns - self._rose[finding.key][1] < _RECENT_NS

    def _aid(self, status: Status, aid: int) -> Report:
        record, fault = status.aids[aid], aids.fault_of(status, aid)
        own = [f for f in self.current if f == fault or f.key == f"{aids.REQUIRED} {AIDS[aid]}"]
        text = " ".join([_MEANINGS[record.state], *(finding.text for finding in own)])
        values = {"test_ratio": int(record.test_ratio) / 2**20, "losses": record.losses}
        return Report(AIDS[aid], own[0].level if own else NOTE, text, values)


def _plus_minus(variance: float) -> str:
    degrees = math.degrees(math.sqrt(variance))
    return "unknown" if degrees > _UNKNOWN_DEG else f"±{degrees:.{int(degrees < 0.95)}f}°"


def _values(status: Status) -> dict[str, Any]:
    counts = status.counts
    bias = edge.from_vec(status.latest.gyro_bias, edge.PER_UNIT)
    odometry, gnss = status.aids[ODOMETRY_AID], status.aids[GNSS_AID]
    tilt, yaw = outputs.variances(status.latest)
    return {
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
        "wheel_scale": 1 / max(0.01, math.hypot(*status.ahead) / UNIT),
        "velocity_state": _velocity_state(gnss),
        "velocity_losses": gnss.losses,
        "heading_source": status.heading_source,
        "yaw_resets": status.yaw_resets,
    }


def _gimbal(status: Status) -> Report:
    sequence, q = status.latest.config.sequence, status.latest.attitude
    values = {
        "gimbal_margin_deg": int(gimbal.margin(sequence, q)) / edge.PER_DEGREE,
        "determinant": int(gimbal.determinant(sequence, q)) / edge.PER_UNIT,
        "axes_angle_deg": int(gimbal.axes_angle(sequence, q)) / edge.PER_DEGREE,
        "warnings": status.counts.gimbal_warnings,
    }
    if status.latest.gimbal_warning:
        text = "Near gimbal lock: use the quaternion, or another euler_sequence."
        return Report("gimbal lock", WARNING, text, values)
    return Report("gimbal lock", NOTE, "OK", values)


def _velocity_state(record: AidRecord) -> int:
    """Give the number that docs/node.md lists."""
    if record.state in (ABSENT, SILENT):
        return 0
    return 3 if record.contradicted or record.frozen else 1 if record.state == FUSING else 2


def _magnetometer_state(status: Status) -> int:
    record = status.aids[MAGNETOMETER_AID]
    if _velocity_state(record) in (0, 3):
        return 0
    return 1 if record.state == FUSING and not status.field_disturbed else 2
