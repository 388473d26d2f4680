"""Takes raw messages from a few subscriptions, at a fraction of the stock executor's cost.

This is the only module that uses rclpy's private API: its wait set, and its entities' handles.
"""

from __future__ import annotations

import heapq
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.impl.implementation_singleton import rclpy_implementation

Handler = Callable[[bytes], None]

_LONGEST_BURST = 2000


class Unexecuted(ReentrantCallbackGroup):  # type: ignore[misc]
    """A callback group that executors leave alone."""

    def can_execute(self, entity: Any) -> bool:
        return False


def raw_publish(publisher: Any) -> Callable[[bytes], None]:
    """Give a publisher's shortest path for serialised messages."""
    return publisher.handle.publish_raw  # type: ignore[no-any-return]


class RawReader:
    def __init__(self, node: Any, subscriptions: Sequence[tuple[Any, Handler]]) -> None:
        self._sources = [(each.handle, each.msg_type, handler) for each, handler in subscriptions]
        size = len(self._sources)
        self._wait_set = rclpy_implementation.WaitSet(size, 0, 0, 0, 0, 0, node.context.handle)

    def wait(self, timeout_ns: int) -> list[int]:
        """Wait for messages, and give the indices of the subscriptions that have some."""
        wait_set = self._wait_set
        wait_set.clear_entities()
        for handle, _, _ in self._sources:
            wait_set.add_subscription(handle)
        wait_set.wait(timeout_ns)
        return [i for i in range(len(self._sources)) if wait_set.is_ready("subscription", i)]

    def dispatch(self, ready: list[int]) -> None:
        """Hand messages to their handlers, in the order they were sent."""
        if len(ready) == 1:
            handle, kind, handler = self._sources[ready[0]]
            taken = handle.take_message(kind, True)
            if taken is not None:
                handler(taken[0])
            return
        for _, index, data in heapq.merge(*map(self._drain, ready)):
            self._sources[index][2](data)

    def close(self) -> None:
        self._wait_set.destroy_when_not_in_use()

    def _drain(self, index: int) -> Iterator[tuple[int, int, bytes]]:
        handle, kind, _ = self._sources[index]
        for _ in range(_LONGEST_BURST):
            taken = handle.take_message(kind, True)
            if taken is None:
                return
            yield taken[1]["source_timestamp"], index, taken[0]
