"""The node never moves a machine on old data. Bounds are in samples or in simulated time."""

import signal
import time
from dataclasses import replace
from functools import partial

import numpy as np
import pytest
from helpers import rows, still
from rig import SAMPLE_STAMPS, STAMPING_NODE, imu_message, running, stamp_of, stamped, xyz_of
from rosgraph_msgs.msg import Clock

from quat_attitude.floats import turn
from quat_attitude.wire import topics

REST = still(20, 100).with_noise()
ASKEW = turn([0.5, 0, 0])
NAMES = {topics.RAW: "paused_imu", topics.SETPOINT: "paused_setpoint"}
stamping = partial(running, program=STAMPING_NODE)


def send(rig, row):
    rig.send(topics.RAW, imu_message(REST.stamp_ns[row], REST.gyro[row], REST.accel[row]))


def moving(commands):
    """Give the rows of the samples that commanded a turn."""
    stamps = [stamp_of(m) for m in commands if any(xyz_of(m.twist.angular))]
    return np.searchsorted(REST.stamp_ns, stamps).tolist()


def tick(clock, time_ns):
    clock.publish(Clock(clock=stamped(topics.RAW, time_ns).header.stamp))


def test_after_a_pause_neither_the_backlog_nor_a_dead_setpoint_commands():
    # Best-effort messages to a stopped process may be lost, and would leave no backlog.
    reliable = {
        f"qos_overrides./{name}.subscription.reliability": "reliable" for name in NAMES.values()
    }
    with stamping(remaps=[f"{topic}:=/{name}" for topic, name in NAMES.items()], **reliable) as rig:
        attitude, command = rig.listen(topics.ATTITUDE), rig.listen(topics.COMMAND)
        rig.connect(*NAMES, names={topic: f"/{name}" for topic, name in NAMES.items()})
        rig.play(rows(REST, slice(100)), attitude, each=lambda: rig.aim(ASKEW))
        rig.process.send_signal(signal.SIGSTOP)
        try:
            rig.idle(0.2)
            for row in range(100, 160):
                send(rig, row)
                if row < 110:
                    rig.aim(ASKEW)
                rig.idle(0.01)
            rig.idle(1)
        finally:
            rig.process.send_signal(signal.SIGCONT)
        rig.wait(lambda: len(attitude) == 160)
        rig.play(rows(REST, slice(160, 200)), attitude)
        rig.wait(lambda: REST.stamp_ns[199] in map(stamp_of, command))
        assert 50 < max(moving(command)) < 100
        assert "too old to steer by" in rig.status("paused")[0].message

        rig.idle(2.5)
        rig.play(rows(REST, slice(200, 260)), attitude, each=lambda: rig.aim(ASKEW))
        rig.wait(lambda: max(moving(command)) > 200)


SLOW_NODE = f"""{SAMPLE_STAMPS}
import time
feed = inputs.IMU.feed
inputs.IMU.feed = lambda *arguments: feed(*arguments) or time.sleep(0.007)
main.main()
"""


def test_a_node_that_falls_behind_without_a_stall_stops_commanding():
    """It takes 7 ms for a sample, and they come every 5 ms, so sample i waits at least 2i ms."""
    name, motion = "slow_imu", still(4, 200).with_noise()
    reliable = {f"qos_overrides./{name}.subscription.reliability": "reliable"}
    with running(
        [f"{topics.RAW}:=/{name}"],
        program=("-c", SLOW_NODE),
        setpoint_rpy=[0.5, 0.0, 0.0],
        **reliable,
    ) as rig:
        command = rig.listen(topics.COMMAND)
        rig.connect(topics.RAW, names={topics.RAW: f"/{name}"})
        messages = list(map(imu_message, motion.stamp_ns, motion.gyro, motion.accel))
        sent, start = [], time.monotonic()
        for i, message in enumerate(messages):
            time.sleep(max(0, start + i * 0.005 - time.monotonic()))
            rig.send(topics.RAW, message)
            sent.append(time.monotonic() - start)
        rig.wait(lambda: motion.stamp_ns[-1] in map(stamp_of, command))
        assert any("the node is behind" in each[2].message for each in rig.diagnostics)
    waited = 0.007 * np.arange(len(sent)) - sent  # at least
    commanded = np.isin(motion.stamp_ns, [stamp_of(m) for m in command if m.twist.angular.x])
    assert commanded[0]
    assert waited[commanded].max() < 0.2 < waited.max()


def test_the_controllers_status_says_why_the_command_is_zero():
    with running(input_timeout=2.0) as rig:
        attitude = rig.listen(topics.ATTITUDE)
        rig.connect(topics.RAW, topics.SETPOINT)
        row = iter(range(len(REST.stamp_ns)))

        def says(text, aim):
            received = len(rig.diagnostics)
            while not any(text in each[2].message for each in rig.diagnostics[received:]):
                rig.play(rows(REST, [next(row)]), attitude, each=lambda: aim and rig.aim(ASKEW))
                rig.idle(0.01)
            return next(each[2] for each in rig.diagnostics[received:] if text in each[2].message)

        assert says("no set-point", False).level == b"\0"
        assert says("Steering", True).level == b"\0"
        assert rig.set_parameter("max_yaw_stddev", 0.001).successful
        assert says("over max_yaw_stddev", True).level == b"\1"
        assert says("older than setpoint_timeout", False).level == b"\1"
        assert rig.control("no usable IMU samples").name.endswith(": control")


def test_a_driver_that_hangs_gets_a_zero_and_nothing_more():
    with stamping(setpoint_rpy=[0.5, 0.0, 0.0]) as rig:
        attitude, command = rig.listen(topics.ATTITUDE), rig.listen(topics.COMMAND)
        rig.connect(topics.RAW)
        rig.play(rows(REST, slice(100)), attitude)
        rig.wait(
            lambda: any("hung" in each[0].message for each in rig.diagnostics),
            meanwhile=lambda: send(rig, 99),
        )
        rig.wait(lambda: not any(xyz_of(command[-1].twist.angular)))
        assert len(attitude) == 100
        assert moving(command).count(99) <= 1

        # Under fresh stamps, the zero comes within 0.15 s of them.
        gyro, accel = REST.gyro[99], REST.accel[99]
        for row in range(100, 200):
            rig.send(topics.RAW, imu_message(REST.stamp_ns[row], gyro, accel))
            rig.wait(lambda row=row: len(attitude) > row)
        assert rig.status("frozen")[0].level == b"\2"
        assert 50 < max(moving(command)) < 115


def test_a_setpoint_expires_when_the_clock_stops_and_the_imu_goes_on():
    with stamping(use_sim_time=True, input_timeout=60.0) as rig:
        attitude, command = rig.listen(topics.ATTITUDE), rig.listen(topics.COMMAND)
        clock = rig.node.create_publisher(Clock, "/clock", 10)
        rig.connect(topics.RAW, topics.SETPOINT)
        tick(clock, REST.stamp_ns[0])
        rig.idle(0.5)
        rig.aim(ASKEW)
        rig.idle(0.5)
        rig.play(rows(REST, slice(150)), attitude)
        rig.wait(lambda: REST.stamp_ns[149] in map(stamp_of, command))
    assert 20 < max(moving(command)) <= 51


def test_a_slow_simulation_has_no_false_time_outs():
    with stamping(use_sim_time=True, setpoint_rpy=[0.5, 0.0, 0.0]) as rig:
        attitude, command = rig.listen(topics.ATTITUDE), rig.listen(topics.COMMAND)
        clock = rig.node.create_publisher(Clock, "/clock", 10)
        rig.connect(topics.RAW)
        for row in range(20):  # at a twentieth of real time
            tick(clock, REST.stamp_ns[row])
            if row > 3:
                send(rig, row)
            rig.idle(0.2)
        rig.wait(lambda: len(attitude) == 16)
        last = max(i for i, m in enumerate(command) if any(xyz_of(m.twist.angular)))
        first = min(i for i, m in enumerate(command) if any(xyz_of(m.twist.angular)))
    assert last - first + 1 == len(moving(command)) == 16


def test_sighup_sends_a_zero_before_the_node_exits():
    with stamping(setpoint_rpy=[0.5, 0.0, 0.0], input_timeout=60.0) as rig:
        attitude, command = rig.listen(topics.ATTITUDE), rig.listen(topics.COMMAND)
        rig.connect(topics.RAW)
        rig.play(rows(REST, slice(50)), attitude)
        rig.wait(lambda: 49 in moving(command))
        received = len(command)
        rig.process.send_signal(signal.SIGHUP)
        rig.wait(lambda: rig.process.poll() is not None and len(command) > received)
    assert {xyz_of(m.twist.angular) for m in command[received:]} == {(0, 0, 0)}


def test_a_setpoint_in_the_sensors_frame_is_refused():
    with running() as rig:
        attitude, command = rig.listen(topics.ATTITUDE), rig.listen(topics.COMMAND)
        rig.connect(topics.RAW, topics.SETPOINT)
        rig.play(rows(REST, slice(10)), attitude)
        rig.play(rows(REST, slice(10, 50)), attitude, each=lambda: rig.aim(ASKEW, "imu_link"))
        rig.status("refused for being in the body's or the sensor's frame")
    assert not command


@pytest.mark.parametrize("off_s", [-3600, -2, 3600])
def test_a_command_is_stamped_by_our_clock_if_the_imus_is_off(off_s):
    """diff_drive_controller drops a command whose stamp is old, and never drops one from ahead."""
    with running(setpoint_rpy=[0.0, 0.0, 0.1], input_timeout=60.0) as rig:
        attitude, command = rig.listen(topics.ATTITUDE), rig.listen(topics.COMMAND)
        rig.connect(topics.RAW)
        before_ns, motion = time.time_ns(), rows(REST, slice(50))
        stamp_ns = motion.stamp_ns - motion.stamp_ns[0] + before_ns + off_s * 10**9
        rig.play(replace(motion, stamp_ns=stamp_ns), attitude)
        rig.idle(0.5)
        stamps = [stamp_of(m) for m in command if m.twist.angular.z > 0]
        assert len(stamps) > 20
        assert before_ns < min(stamps) < max(stamps) < time.time_ns()
        assert list(map(stamp_of, attitude)) == stamp_ns.tolist()
