"""A set-point from before a restart is not followed in a new yaw zero."""

import signal
from contextlib import contextmanager

import numpy as np
import pytest
from helpers import rows
from rcl_interfaces.srv import GetParameters
from rig import STAMPING_NODE, NodeProcess, Rig, stamp_of, unique_namespace, xyz_of

from quat_attitude.floats import turn
from quat_attitude.journal.block import Block
from quat_attitude.journal.recompute import recompute
from quat_attitude.journal.state_file import State
from quat_attitude.simulation import ease, from_angles, simulate
from quat_attitude.wire import topics

# The robot turns to a yaw of 1 rad and parks. Yaw is kept over 1 s away, but not over 100 s.
PARKED = simulate(lambda t: from_angles(ease(t, 2, 4), 0 * t, 0 * t), 130, 25).with_noise()
BEFORE, SOON, LATE, LATER = (0, 8), (9, 12), (110, 113), (114, 117)
HEADING = [0.0, 0.0, 1.2]


class Robot(Rig):
    """Its publishers run on while the node is restarted."""

    def __init__(self, path):
        super().__init__(unique_namespace())
        self.path = path
        self.attitude, self.command = self.listen(topics.ATTITUDE), self.listen(topics.COMMAND)
        self.renew_publishers(topics.RAW, topics.MAG, topics.SETPOINT)

    def renew_publishers(self, *names):
        for name in names:
            if name in self.publishers:
                self.node.destroy_publisher(self.publishers[name])
            self.advertise(name, name)

    @contextmanager
    def node_running(self, stop=signal.SIGINT, **settings):
        settings |= {"state_file": str(self.path), "input_timeout": 60.0}
        node = NodeProcess(self.namespace, settings, program=STAMPING_NODE)
        try:
            self.idle(0.3)
            self.connect()
            yield
        finally:
            status, self.log = node.finish(stop)
            print(self.log)
        assert status == (0 if stop == signal.SIGINT else -stop)
        assert "Traceback" not in self.log

    def turns(self, seconds, aiming=False, mag=False):
        """Give the commanded rate about the vertical for each sample, or 0 where there is none."""
        motion = rows(PARKED, slice(seconds[0] * 25, seconds[1] * 25))

        def each():
            if aiming:
                self.aim(turn(HEADING))
            self.idle(0.005)

        self.play(motion, self.attitude, mag=mag, each=each)
        self.idle(0.3)
        rates = {stamp_of(m): xyz_of(m.twist.angular)[2] for m in self.command}
        return np.array([rates.get(ns, 0.0) for ns in motion.stamp_ns])

    def setpoint_rpy(self):
        request = GetParameters.Request(names=["setpoint_rpy"])
        (value,) = self.call(GetParameters, "get_parameters", request).values
        return value.string_value or list(value.double_array_value)

    def saved(self):
        return State.from_bytes(self.path.read_bytes())


@pytest.fixture
def robot(tmp_path):
    with Robot(tmp_path / "state.json") as robot:
        yield robot


def closing_in(rates):
    """Tell whether the command is that for the last 0.2 rad, at the default gain."""
    return rates[-1] == pytest.approx(0.8, abs=0.1)


def test_the_parameter_is_followed_on_a_first_start_and_while_yaw_is_kept(robot):
    for seconds in (BEFORE, SOON):
        with robot.node_running(setpoint_rpy=HEADING):
            assert closing_in(robot.turns(seconds))


@pytest.mark.parametrize("cause", ["a long absence", "a damaged file", "another mounting"])
def test_the_parameter_is_dropped_when_yaw_is_not_kept(robot, cause):
    with robot.node_running(setpoint_rpy=HEADING):
        robot.turns(BEFORE)
    if cause == "a damaged file":
        robot.path.write_text("{")
    more = {"mounting_rpy": [0.0, 0.0, 0.5]} if cause == "another mounting" else {}
    with robot.node_running(setpoint_rpy=HEADING, **more):
        assert not robot.turns(LATE if cause == "a long absence" else SOON).any()
        robot.wait(lambda: robot.setpoint_rpy() == "unset")
        assert robot.set_parameter("setpoint_rpy", HEADING).successful
        assert robot.turns((113, 116) if cause == "a long absence" else (12, 15))[-1] > 0.5
    assert "setpoint_rpy was dropped" in robot.log


def test_the_journal_records_that_the_parameter_was_dropped(robot):
    with robot.node_running():
        robot.turns(BEFORE)
    journal = robot.listen(topics.JOURNAL)
    with robot.node_running(setpoint_rpy=HEADING):
        assert not robot.turns(LATE).any()
        robot.wait(lambda: sum(Block.from_bytes(bytes(m.data)).outputs for m in journal) == 75)
    blocks = [Block.from_bytes(bytes(m.data)) for m in journal]
    assert [recompute(block).digest for block in blocks] == [block.digest for block in blocks]


def test_a_parameter_that_is_set_after_the_restart_is_followed(robot):
    with robot.node_running():
        robot.turns(BEFORE)
    with robot.node_running(setpoint_rpy=HEADING):
        assert robot.set_parameter("setpoint_rpy", [0.0, 0.0, 0.2]).successful
        assert closing_in(robot.turns(LATE))


def test_a_publisher_that_runs_on_is_followed_while_yaw_is_kept(robot):
    for seconds in (BEFORE, SOON):
        with robot.node_running():
            assert closing_in(robot.turns(seconds, aiming=True))


@pytest.mark.parametrize("remedy", ["a pause", "zero_yaw", "a new publisher"])
def test_a_publisher_that_runs_on_is_ignored_in_a_new_zero(robot, remedy):
    with robot.node_running():
        robot.turns(BEFORE, aiming=True)
    with robot.node_running():
        assert not robot.turns((110, 118), aiming=True).any()
        robot.status("their publisher is from before the restart")
        if remedy == "zero_yaw":
            robot.trigger("zero_yaw")
        elif remedy == "a new publisher":
            robot.renew_publishers(topics.SETPOINT)
            robot.connect()
        else:
            robot.turns((118, 124))
        assert robot.turns((124, 126) if remedy == "a pause" else (118, 120), aiming=True)[-1] > 0.5


def test_it_stays_ignored_through_a_second_restart_that_keeps_the_new_zero(robot):
    with robot.node_running():
        robot.turns(BEFORE, aiming=True)
    for seconds in (LATE, LATER):
        with robot.node_running():
            assert not robot.turns(seconds, aiming=True).any()
        assert robot.saved().checkpoint.at_rest


def test_a_publisher_that_is_restarted_with_the_node_is_followed(robot):
    for seconds in (BEFORE, LATE):
        robot.renew_publishers(topics.SETPOINT)
        with robot.node_running():
            assert robot.turns(seconds, aiming=True)[-1] > 0.5


def test_a_publisher_that_runs_on_is_followed_once_north_is_found_again(robot):
    calibrated = {"mag_bias_stddev": [1e-6] * 3}  # else a parked robot's north is too unsure
    with robot.node_running(**calibrated):
        robot.turns(BEFORE, aiming=True, mag=True)
    with robot.node_running(**calibrated):
        assert not robot.turns((110, 111), aiming=True).any()
        rates = robot.turns((111, 125), aiming=True, mag=True)
    assert closing_in(rates)
    assert rates.max() < 0.95


def test_a_latched_setpoint_is_ignored_in_a_new_zero(robot):
    latched = f"qos_overrides.{robot.namespace}/{topics.SETPOINT}.subscription"
    settings = {f"{latched}.durability": "transient_local", f"{latched}.reliability": "reliable"}
    robot.aim(turn(HEADING))
    with robot.node_running(setpoint_timeout=0.0, **settings):
        assert closing_in(robot.turns(BEFORE))
    with robot.node_running(setpoint_timeout=0.0, **settings):
        assert not robot.turns((110, 118)).any()


def test_a_crash_loses_neither_a_new_publisher_nor_a_new_zero(robot):
    with robot.node_running(stop=signal.SIGKILL):
        robot.turns((0, 7))
        robot.turns((7, 8), aiming=True)
        robot.wait(robot.path.exists)
        assert robot.saved().senders.publishers
        robot.trigger("zero_yaw")
        robot.wait(lambda: robot.saved().checkpoint.yaw_zeroed)
