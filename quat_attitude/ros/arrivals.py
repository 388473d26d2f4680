"""How long a message waited before the node took it."""

from __future__ import annotations

import time
from collections.abc import Mapping

from quat_attitude.core.scalar import MILLISECOND, SECOND

_STALL_NS = 150 * MILLISECOND  # the node looks up at least ten times a second
_CATCHING_UP_NS = 10 * SECOND  # a reliable sender resends on its heartbeat, every 3 s in Fast DDS


class Arrivals:
    """The middleware notes when it received a message, unless it was paused along with us.

    So after a stall the sender's time counts too. Its clock may differ from ours by any amount,
    which is why only a delay beyond the usual one does.
    """

    def __init__(self, now_ns: int) -> None:
        self._awake_ns = now_ns
        self._behind_since_ns = self._caught_up_ns = now_ns
        self._usual_delay_ns: dict[str, int] = {}

    def now(self) -> int:
        """Give the steady clock's time, and note any stall since the last call."""
        now_ns = time.monotonic_ns()
        if now_ns - self._awake_ns > _STALL_NS and self._usual_delay_ns:
            if not self._catching_up():
                self._behind_since_ns = self._awake_ns
            self._caught_up_ns = now_ns + _CATCHING_UP_NS
        self._awake_ns = now_ns
        return now_ns

    def age(self, topic: str, info: Mapping[str, int]) -> int:
        """Call `now` first."""
        wall_ns = time.time_ns()
        queued_ns = wall_ns - (info["received_timestamp"] or wall_ns)
        delay_ns = wall_ns - info["source_timestamp"]
        if not self._catching_up():
            self._usual_delay_ns[topic] = delay_ns - queued_ns
            return max(0, queued_ns)
        longest_ns = self._awake_ns - self._behind_since_ns
        return max(0, queued_ns, min(delay_ns - self._usual_delay_ns.get(topic, 0), longest_ns))

    def _catching_up(self) -> bool:
        return self._awake_ns < self._caught_up_ns
