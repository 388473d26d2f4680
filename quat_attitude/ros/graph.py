"""What the ROS graph offers the node: the type of a receiver's topic, and aids that go unused."""

from __future__ import annotations

from typing import Any

from quat_attitude import findings
from quat_attitude.core.scalar import SECOND
from quat_attitude.findings import Finding
from quat_attitude.wire import inputs, topics

_FIRST_SURVEY_NS = 2 * SECOND  # listing a large graph is slow, so each wait is twice the last
_LONGEST_WAIT_NS = 64 * SECOND


class Graph:
    def __init__(self, node: Any, now_ns: int) -> None:
        self._node = node
        self._velocity = node.resolve_topic_name(topics.VELOCITY)
        self._wait_ns = _FIRST_SURVEY_NS
        self._survey_ns = now_ns + self._wait_ns
        self._notes: list[Finding] = []

    def velocity_type(self, present: str) -> str:
        """Give the type to subscribe with. DDS allows a process only one for each topic."""
        offered = {
            each.topic_type for each in self._node.get_publishers_info_by_topic(self._velocity)
        }
        return next(
            (kind for kind in (present, *inputs.VELOCITY.decoders) if kind in offered), present
        )

    def unused_aids(self, now_ns: int) -> list[Finding]:
        if now_ns >= self._survey_ns:
            self._wait_ns = min(2 * self._wait_ns, _LONGEST_WAIT_NS)
            self._survey_ns = now_ns + self._wait_ns
            self._notes = self._survey()
        return self._notes

    def _survey(self) -> list[Finding]:
        node, notes = self._node, []
        types = {name: kinds[0] for name, kinds in node.get_topic_names_and_types()}
        for aid, argument in topics.LAUNCH_ARGUMENTS.items():
            offers = [each for each in topics.offers(types, aid) if node.count_publishers(each)]
            if offers and not node.count_publishers(node.resolve_topic_name(aid)):
                notes.append(findings.unused_aid(aid, offers, f"launch with {argument}:="))
        return notes
