"""Takes raw messages from a few subscriptions, at a fraction of the stock executor's cost.

It uses rclpy's private API: its wait set, and its entities' handles.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, Final

from rclpy.impl.implementation_singleton import rclpy_implementation

Handler = Callable[[bytes, Any], None]  # takes a message, and what the middleware says of it

_LONGEST_BURST: Final = 200
_ADDED_LATER = 2  # subscriptions, at most


def raw_publish(publisher: Any) -> Callable[[bytes], None]:
    """Give a publisher's shortest path for serialised messages."""
    return publisher.handle.publish_raw  # type: ignore[no-any-return]


def subscription_counter(publisher: Any) -> Callable[[], int]:
    return publisher.handle.get_subscription_count  # type: ignore[no-any-return]


class RawReader:
    def __init__(
        self, node: Any, subscriptions: Sequence[tuple[Any, Handler]], strict: bool = False
    ) -> None:
        """`strict` spends latency on keeping order even between messages microseconds apart.

        Otherwise only the last subscription, and those in use, are waited on. Each costs time at
        every wait, so the rest are left to `poll`.
        """
        self._strict = strict
        self._heads: dict[int, tuple[int, int, Any]] = {}  # taken, and not yet handed on
        self._sources = [(each.handle, each.msg_type, handler) for each, handler in subscriptions]
        size = len(self._sources)
        self._active = list(range(0 if strict else size - 1, size))
        self._still_set = 0  # how many of those the last wait left in the set
        room = size + _ADDED_LATER
        self._wait_set = rclpy_implementation.WaitSet(room, 0, 0, 0, 0, 0, node.context.handle)

    def wait(self, timeout_ns: int) -> list[int]:
        """Wait for messages, and give the indices of the subscriptions that have some."""
        if self._heads:
            return list(self._heads)
        wait_set, active = self._wait_set, self._active
        # A wait leaves in the set what is ready, so a lone subscription seldom needs adding again.
        if len(active) > self._still_set:
            wait_set.clear_entities()
            for index in active:
                wait_set.add_subscription(self._sources[index][0])
        wait_set.wait(timeout_ns)
        ready = [each for i, each in enumerate(active) if wait_set.is_ready("subscription", i)]
        self._still_set = len(ready)
        return ready

    def poll(self) -> list[int]:
        """Look at the subscriptions that have had no message yet, and give those that now have."""
        idle = [index for index in range(len(self._sources)) if index not in self._active]
        self._take_heads(idle)
        woken = [index for index in idle if index in self._heads]
        self._active += woken
        return woken

    def dispatch(self, ready: list[int]) -> None:
        """Hand messages to their handlers, in the order they were sent."""
        if len(ready) == 1 and not (self._strict or self._heads):
            handle, kind, handler = self._sources[ready[0]]
            if (taken := handle.take_message(kind, True)) is not None:
                handler(taken[0], taken[1])
            return
        heads = self._heads
        for _ in range(_LONGEST_BURST):
            # Look again after each find: what was sent before it has arrived by now.
            while self._take_heads(self._active):
                pass
            if not heads:
                return
            _, index, taken = min(heads.values())
            del heads[index]
            self._sources[index][2](*taken)

    def add(self, subscription: Any, handler: Handler) -> None:
        """Read one more."""
        self._active += [len(self._sources)] * self._strict
        self._sources.append((subscription.handle, subscription.msg_type, handler))

    def replace(self, old: Any, subscribe: Callable[[], tuple[Any, Handler]]) -> None:
        """Read another subscription in place of one that `subscribe` first destroys."""
        index = [handle for handle, _, _ in self._sources].index(old.handle)
        self._wait_set.clear_entities()
        self._still_set = 0
        self._heads.pop(index, None)
        new, handler = subscribe()
        self._sources[index] = new.handle, new.msg_type, handler

    def close(self) -> None:
        self._wait_set.destroy_when_not_in_use()

    def _take_heads(self, indices: list[int]) -> bool:
        """Take a message from each of these that has none waiting. Tell whether any had."""
        heads, waiting = self._heads, len(self._heads)
        for index in indices:
            handle, kind, _ = self._sources[index]
            if index not in heads and (taken := handle.take_message(kind, True)) is not None:
                heads[index] = taken[1]["source_timestamp"], index, taken
        return len(heads) > waiting
