"""Inspects the ROS graph for incompatible publishers, and for aids that go unused."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Any

from rclpy.qos import QoSCompatibility, qos_check_compatible

from quat_attitude import findings
from quat_attitude.core.scalar import SECOND
from quat_attitude.findings import ERROR, WARNING, Finding
from quat_attitude.ros.remapping import InputTopic
from quat_attitude.wire import inputs, topics

_FIRST_SURVEY_NS = 2 * SECOND  # listing a large graph is slow, so each wait is twice the last
_LONGEST_WAIT_NS = 64 * SECOND
_STRICT_QOS = {"reliability": "reliable", "durability": "transient_local"}


class Graph:
    def __init__(self, node: Any, now_ns: int) -> None:
        self._node = node
        self._wait_ns = _FIRST_SURVEY_NS
        self._survey_ns = now_ns + self._wait_ns
        self._notes: list[Finding] = []
        self._compare_ns = now_ns
        self._mismatches: list[Finding] = []

    def offered_type(self, topic: InputTopic, present: str) -> str:
        """Give the type to subscribe with. DDS allows a process only one for each topic."""
        offered = {each.topic_type for each in self._publishers(topic.name)}
        return next((kind for kind in (present, *topic.types()) if kind in offered), present)

    def publisher_ids(self, topic: str) -> list[str]:
        return [bytes(each.endpoint_gid).hex() for each in self._publishers(topic)]

    def is_published(self, topic: str) -> bool:
        return bool(self._publishers(topic))

    def mismatches(self, subscriptions: Mapping[str, Any], now_ns: int) -> list[Finding]:
        """No executor serves our subscriptions, so rclpy's own warning about QoS never runs."""
        if now_ns >= self._compare_ns:
            self._compare_ns = now_ns + SECOND
            self._mismatches = [
                Finding(f"mismatch {topic}", ERROR if topic == topics.RAW else WARNING, text)
                for topic, subscription in subscriptions.items()
                for text in sorted(set(self._incompatibilities(topic, subscription)))
            ]
        return self._mismatches

    def unused_aids(self, use_mag: bool, now_ns: int) -> list[Finding]:
        if now_ns >= self._survey_ns:
            self._wait_ns = min(2 * self._wait_ns, _LONGEST_WAIT_NS)
            self._survey_ns = now_ns + self._wait_ns
            self._notes = self._survey(use_mag)
        return self._notes

    def _publishers(self, topic: str) -> Any:
        """Take our own name for a topic. rclpy remaps it, and would remap a resolved one again."""
        return self._node.get_publishers_info_by_topic(topic)

    def _incompatibilities(self, topic: str, subscription: Any) -> Iterator[str]:
        name, ours = subscription.topic_name, subscription.qos_profile
        for publisher in self._publishers(topic):
            theirs = publisher.qos_profile
            if not topics.accepts(topic, publisher.topic_type):
                yield (
                    f"{name} is published as {publisher.topic_type}, and we need "
                    f"{topics.TYPES[topic]}."
                )
            elif qos_check_compatible(theirs, ours)[0] == QoSCompatibility.ERROR:
                for policy, strict in _STRICT_QOS.items():
                    wanted, offered = (getattr(q, policy).name.lower() for q in (ours, theirs))
                    if wanted == strict != offered:
                        yield (
                            f"Incompatible QoS on {name}: its publisher's {policy} is {offered}, "
                            f"and we ask for {wanted}, so nothing arrives. Set "
                            f"qos_overrides.{name}.subscription.{policy} to {offered}."
                        )

    def _survey(self, use_mag: bool) -> list[Finding]:
        node, resolve = self._node, self._node.resolve_topic_name
        used = [aid for aid in topics.LAUNCH_ARGUMENTS if node.count_publishers(resolve(aid))]
        ours = set(map(resolve, inputs.BY_TOPIC))
        types = {
            name: kinds[0]
            for name, kinds in node.get_topic_names_and_types()
            if name not in ours and kinds[0] in inputs.TYPES and node.count_publishers(name)
        }
        used += [] if use_mag else [topics.MAG]
        return list(findings.unused_aids(types, used, "launch with {}_topic:="))
