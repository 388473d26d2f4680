"""The node's publishers and subscriptions, with their QoS."""

from __future__ import annotations

import importlib
from typing import Any

from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.qos import DurabilityPolicy, QoSPolicyKind, QoSProfile, ReliabilityPolicy
from rclpy.qos_overriding_options import QoSOverridingOptions

from quat_attitude.settings import Settings
from quat_attitude.wire import topics

LOSSLESS_DEPTH = 100_000
_LIVE_DEPTH = 1000
_OVERRIDABLE = QoSOverridingOptions(
    [
        QoSPolicyKind.HISTORY,
        QoSPolicyKind.DEPTH,
        QoSPolicyKind.RELIABILITY,
        QoSPolicyKind.DURABILITY,
    ]
)


class Unexecuted(ReentrantCallbackGroup):  # type: ignore[misc]
    """A callback group that executors leave alone."""

    def can_execute(self, entity: Any) -> bool:
        return False


def message_class(topic: str, kind: str = "") -> Any:
    """Give the class of a topic's usual type, or of another that it takes."""
    package, _, name = (kind or topics.TYPES[topic]).split("/")
    return getattr(importlib.import_module(f"{package}.msg"), name)


def latched(depth: int) -> Any:
    return QoSProfile(depth=depth, durability=DurabilityPolicy.TRANSIENT_LOCAL)


def publisher(node: Any, settings: Settings, topic: str) -> Any:
    """Create a reliable publisher, which best-effort subscribers can read too."""
    qos = QoSProfile(depth=LOSSLESS_DEPTH if settings.lossless else _LIVE_DEPTH)
    if topic == topics.GIMBAL_LOCK:
        qos = latched(1)
    kind = message_class(topic)
    return node.create_publisher(kind, topic, qos, qos_overriding_options=_OVERRIDABLE)


def subscription(node: Any, settings: Settings, topic: str, kind: str = "") -> Any:
    """Create a subscription for the raw reader: best-effort, so that any publisher connects."""
    qos = QoSProfile(depth=_LIVE_DEPTH, reliability=ReliabilityPolicy.BEST_EFFORT)
    if topic in (topics.TF_STATIC, topics.OWN_TF_STATIC):
        qos = latched(100)
    elif settings.lossless:
        qos = latched(LOSSLESS_DEPTH)
    return node.create_subscription(
        message_class(topic, kind),
        topic,
        lambda _: None,
        qos,
        callback_group=Unexecuted(),
        qos_overriding_options=_OVERRIDABLE,
        raw=True,
    )


def take_over_clock(node: Any) -> list[Any]:
    """Take /clock from rclpy's time source, which would cost more than all the rest."""
    found = [each for each in node.subscriptions if each.msg_type.__name__ == "Clock"]
    for each in found:
        each.callback_group = Unexecuted()
    return found
