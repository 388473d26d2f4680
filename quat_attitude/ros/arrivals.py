"""How long a message waited before the node took it."""

from __future__ import annotations

from quat_attitude.core.scalar import MILLISECOND

_CHECK_NS = 100 * MILLISECOND
_CHECKS_REMEMBERED = 80  # longer than a reliable sender takes to resend: 3 s in Fast DDS


class Arrivals:
    """Measures a message's age from its source timestamp.

    The time of reception is no use: Cyclone DDS gives that of the take, and any DDS is paused along
    with the node. The sender's clock may differ from ours by any amount, so a message's age is
    how much its delay exceeds the recent minimum. That is forgotten only while the node keeps up,
    so a backlog never becomes the new normal.
    """

    def __init__(self, now_ns: int) -> None:
        self.due_ns = now_ns  # from then on, look whether the queues are empty
        self._checks = 0
        self._recent, self._earlier = _Span(), _Span()

    def caught_up(self, now_ns: int) -> None:
        """Note that no message is waiting. `now_ns` is on the steady clock."""
        if now_ns >= self.due_ns:
            self._checks += 1
            if self._checks % _CHECKS_REMEMBERED == 0:
                self._recent, self._earlier = _Span(), self._recent
            self._recent.behind_ns = max(self._recent.behind_ns, now_ns - self.due_ns)
            self.due_ns = now_ns + _CHECK_NS

    def age(self, topic: str, delay_ns: int, now_ns: int) -> int:
        """Take a message's delay: our wall clock, less the sender's when it sent it."""
        recent, earlier = self._recent.least_ns, self._earlier.least_ns
        if topic not in recent:
            # With nothing to compare, trust the sender's clock as far as we have been behind.
            behind_ns = max(self._recent.behind_ns, self._earlier.behind_ns, now_ns - self.due_ns)
            recent[topic] = delay_ns if topic in earlier else max(0, delay_ns - behind_ns)
        least_ns = recent[topic] = min(recent[topic], delay_ns)
        return delay_ns - min(least_ns, earlier.get(topic, least_ns))


class _Span:
    def __init__(self) -> None:
        self.least_ns: dict[str, int] = {}  # each topic's delay
        self.behind_ns = 0  # the longest that the node took to catch up
