"""What the node's topics have become, once ROS has applied the namespace and the remappings."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass

from quat_attitude.settings import SettingError
from quat_attitude.wire import inputs, topics
from quat_attitude.wire.inputs import Input

Resolve = Callable[[str], str]


@dataclass(frozen=True)
class InputTopic:
    """The inputs that read one topic.

    They share a subscription, because Fast DDS allows a process only one type for each topic.
    """

    rows: tuple[Input, ...]

    @property
    def name(self) -> str:
        """Our own name for it, before remapping."""
        return self.rows[0].topic

    def readers(self, kind: str) -> list[Input]:
        return [row for row in self.rows if kind in row.decoders]

    def types(self) -> list[str]:
        """List the types that it may have, those that serve the most inputs first."""
        kinds = dict.fromkeys(kind for row in self.rows for kind in row.decoders)
        return sorted(kinds, key=lambda kind: -len(self.readers(kind)))


def input_topics(resolve: Resolve) -> list[InputTopic]:
    """Group the inputs by their topic, with the IMU first."""
    groups: dict[str, list[Input]] = {}
    for name, row in inputs.BY_TOPIC.items():
        groups.setdefault(resolve(name), []).append(row)
    return [InputTopic(tuple(rows)) for rows in groups.values()]


def transform_topics(resolve: Resolve) -> list[str]:
    """List where static transforms are read. A remapped /tf_static is the only place."""
    both = resolve(topics.TF_STATIC) == topics.TF_STATIC != resolve(topics.OWN_TF_STATIC)
    return [topics.TF_STATIC, topics.OWN_TF_STATIC] if both else [topics.TF_STATIC]


def refuse_clashes(resolve: Resolve, outputs: Iterable[str]) -> None:
    """Raise SettingError if an input is one of these outputs, or is the static transforms."""
    static = transform_topics(resolve)
    read = {resolve(name): name for name in inputs.BY_TOPIC}
    for name in static:
        if theirs := read.get(resolve(name)):
            raise SettingError(
                f"{theirs} resolves to {resolve(name)}, which holds the static transforms. "
                f"Remap it to another name."
            )
    read |= {resolve(name): name for name in static}
    for ours in outputs:
        if theirs := read.get(resolve(ours)):
            raise SettingError(
                f"{ours} and {theirs} both resolve to {resolve(ours)}, so the node would read "
                f"its own output. Remap one of them to another name."
            )
