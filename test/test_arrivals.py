"""A message's age, on made-up clocks. The sender's runs seven seconds behind ours."""

from types import SimpleNamespace

import pytest

from quat_attitude.ros import arrivals

MS = 10**6
BEHIND = 7000 * MS


class Node:
    def __init__(self, monkeypatch):
        self.ns = 10**15
        clocks = SimpleNamespace(monotonic_ns=lambda: self.ns, time_ns=lambda: self.ns)
        monkeypatch.setattr(arrivals, "time", clocks)
        self.arrivals = arrivals.Arrivals(self.ns)

    def stall(self, ms):
        self.ns += ms * MS
        self.arrivals.now()

    def idle(self, ms):
        for _ in range(ms // 100):
            self.stall(100)

    def age_ms(self, sent_ns):
        info = {"source_timestamp": sent_ns - BEHIND, "received_timestamp": self.ns}
        return self.arrivals.age("topic", info) // MS


@pytest.fixture
def node(monkeypatch):
    return Node(monkeypatch)


@pytest.mark.parametrize("second_stall", [0, 200])
@pytest.mark.parametrize("resent_after", [0, 3000, 6000])
def test_a_message_sent_during_a_pause_is_old_however_late_it_is_resent(
    node, resent_after, second_stall
):
    assert node.age_ms(node.ns) == 0
    sent_ns = node.ns + 200 * MS
    node.stall(2000)
    node.idle(resent_after)
    node.stall(second_stall)
    assert node.age_ms(sent_ns) == 1800 + resent_after + second_stall
    assert node.age_ms(node.ns) == 0


def test_a_slow_start_does_not_age_the_messages_of_a_sender_with_another_clock(node):
    node.stall(1000)
    assert node.age_ms(node.ns) == 0
