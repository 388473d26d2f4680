"""A message's age, on made-up clocks."""

import pytest

from quat_attitude.ros.arrivals import Arrivals

MS = 10**6


class Node:
    def __init__(self, offset_ms):
        self.ns = 10**15
        self.offset_ns = offset_ms * MS  # by which the sender's clock is behind ours
        self.arrivals = Arrivals(self.ns)
        self.arrivals.caught_up(self.ns)

    def stall(self, ms):
        self.ns += ms * MS

    def idle(self, ms):
        for _ in range(ms // 100):
            self.stall(100)
            self.arrivals.caught_up(self.ns)

    def age_ms(self, sent_ns):
        return self.arrivals.age("topic", self.ns - sent_ns + self.offset_ns, self.ns) // MS


@pytest.fixture(params=[0, 7000, -7000])
def node(request):
    node = Node(request.param)
    node.idle(1000)
    assert node.age_ms(node.ns) == 0
    return node


@pytest.mark.parametrize("second_stall", [0, 200])
@pytest.mark.parametrize("resent_after", [0, 3000, 6000])
def test_a_message_sent_during_a_pause_is_old_however_late_it_is_resent(
    node, resent_after, second_stall
):
    sent_ns = node.ns + 200 * MS
    node.stall(2000)
    node.idle(resent_after)
    node.stall(second_stall)
    assert node.age_ms(sent_ns) == 1800 + resent_after + second_stall
    assert node.age_ms(node.ns) == 0


def test_a_backlog_that_grows_without_a_stall_never_becomes_normal(node):
    start_ns = node.ns
    for i in range(1, 20_000):  # one comes every 5 ms, and takes 7
        node.stall(7)
        assert node.age_ms(start_ns + 5 * i * MS) == 2 * i


def test_a_senders_clock_that_is_set_back_ages_its_messages_for_a_while_only(node):
    node.offset_ns += 5000 * MS
    ages = []
    for _ in range(170):
        node.idle(100)
        ages.append(node.age_ms(node.ns))
    assert (ages[0], ages[-1]) == (5000, 0)


def test_a_topics_first_message_is_old_if_it_came_during_a_pause():
    node = Node(0)
    node.idle(1000)
    node.stall(2000)
    assert node.age_ms(node.ns - 1500 * MS) == 1500
