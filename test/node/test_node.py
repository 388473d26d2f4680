"""The node as a process, on real rclpy."""

import signal
from dataclasses import replace

import numpy as np
import pytest
from helpers import angle_deg, rotation, rows, still, tumbling, wxyz, yaw_deg
from rcl_interfaces.srv import DescribeParameters
from rig import (
    STAMPING_NODE,
    NodeProcess,
    aid_message,
    imu_message,
    running,
    stamp_of,
    stamped,
    unique_namespace,
    wxyz_of,
    xyz_of,
)
from rosgraph_msgs.msg import Clock
from vehicles import Vehicle

from quat_attitude import estimate
from quat_attitude.floats import turn
from quat_attitude.journal.block import Block
from quat_attitude.journal.recompute import recompute
from quat_attitude.ros.ports import message_class
from quat_attitude.settings import SPECS
from quat_attitude.simulation import ease, loop, simulate
from quat_attitude.wire import cdr, topics

FLIGHT = simulate(loop, 7, 50).with_noise(gyro_bias=(0.004, 0, 0))
TRACK = estimate(FLIGHT.stamp_ns, FLIGHT.gyro, FLIGHT.accel, setpoint_rpy=[0, 0, 0.5])
REST = still(3, 50, (10, 20, 0))


def test_every_output_follows_the_sample_that_made_it():
    settings = {
        "setpoint_rpy": [0.0, 0.0, 0.5],
        "input_timeout": 60.0,  # on a slow machine a zero command would change the attitude
        "publish_debug_topics": True,
        "gain": 0.1,
        "zeta": 0.0,
    }
    with running(**settings) as rig:
        names = (topics.ATTITUDE, topics.IMU, topics.EULER, topics.ERROR, topics.RPY)
        attitude, imu, euler, error, rpy = received = [rig.listen(name) for name in names]
        lock = rig.listen(topics.GIMBAL_LOCK)
        rig.connect(topics.RAW)
        rig.play(FLIGHT, attitude, frame="/imu_link")
        rig.wait(lambda: all(len(each) == len(attitude) for each in received) and len(lock) == 3)
        _, values = rig.status()
        assert rig.node.count_publishers("/tf") == 0

    assert np.array_equal(wxyz_of(attitude), TRACK.wxyz)
    assert np.array_equal(wxyz_of(imu, "orientation"), TRACK.wxyz)
    for messages, frame in zip(
        received, ("odom", "imu_link", "odom", "imu_link", "imu_link"), strict=True
    ):
        assert [stamp_of(m) for m in messages] == FLIGHT.stamp_ns.tolist()
        assert {m.header.frame_id for m in messages} == {frame}
    angles = rotation(TRACK.wxyz[150]).as_euler("xyz")
    np.testing.assert_allclose(
        [xyz_of(each[150].vector) for each in (euler, rpy)], [angles] * 2, atol=1e-6
    )
    expected = wxyz(rotation(turn([0, 0, 0.5])).inv() * rotation(TRACK.wxyz))
    assert angle_deg(wxyz_of(error), expected).max() < 1e-5
    assert [m.data for m in lock] == [False, True, False]
    assert abs(np.mean([m.angular_velocity.x for m in imu[60:100]])) < 0.002
    assert all(0 < m.orientation_covariance[8] <= 3 for m in imu)
    assert values["gyro_bias_x"] == pytest.approx(0.004, abs=0.001)
    pitch = rotation(TRACK.wxyz[-1]).as_euler("xyz")[1]
    assert values["determinant"] == pytest.approx(-np.cos(pitch), abs=1e-6)
    assert values["accepted"] == len(attitude)
    assert rig.log.count("gain, zeta") == 1


def test_best_effort_peers_connect_and_two_namespaces_keep_apart():
    with running(stop=signal.SIGTERM) as one, running() as two:
        received = one.listen(topics.ATTITUDE, best_effort=True), two.listen(topics.ATTITUDE)
        one.connect(topics.RAW, best_effort=True)
        two.connect(topics.RAW)
        one.play(rows(REST, slice(20)), received[0])
        two.play(rows(FLIGHT, slice(30)), received[1])
    assert [len(each) for each in received] == [20, 30]
    assert angle_deg(wxyz_of(received[0]), REST.truth[0]).max() < 0.01


def test_parameters_are_described_and_bad_values_refused():
    overrides = {"qos_overrides./raw.subscription.reliability": "reliable", "gimbal_margin_deg": 5}
    with running(remaps=["imu/data_raw:=/raw"], kpp=1.0, **overrides) as rig:
        names = [name for name in SPECS if name != "use_sim_time"]
        reply = rig.call(
            DescribeParameters, "describe_parameters", DescribeParameters.Request(names=names)
        )
        assert all(each.description for each in reply.descriptors)
        assert reply.descriptors[names.index("kp")].floating_point_range[0].to_value == 50
        assert rig.set_parameter("kp", 2).successful
        for name, value, reason in (
            ("kp", -1.0, "from 0 to 50"),
            ("kp", "fast", "kp must be a number from 0 to 50"),
            ("euler_sequence", "ZZZ", "not an Euler sequence"),
            ("world_frame", "ned", "read"),
        ):
            result = rig.set_parameter(name, value)
            assert not result.successful
            assert reason in result.reason
        (subscription,) = rig.node.get_subscriptions_info_by_topic("/raw")
        assert subscription.qos_profile.reliability.name == "RELIABLE"
    assert "Did you mean 'kp'" in rig.log


@pytest.mark.parametrize(
    ("parameters", "remaps", "reason"),
    [
        ({"max_dt": 7.0}, [], "max_dt must be a number from 0.001 to 1 s"),
        ({}, ["imu/data_raw:=imu/data"], "its own output"),
    ],
)
def test_a_bad_start_is_refused_with_a_sentence(parameters, remaps, reason):
    status, log = NodeProcess(unique_namespace(), parameters, remaps).finish()
    assert status == 2
    assert reason in log
    assert "Traceback" not in log


def test_silence_is_reported_stops_the_command_and_ends_by_itself():
    with running(setpoint_rpy=[0.0, 0.0, 0.0]) as rig:
        rig.node.create_publisher(type(imu_message(0, (0, 0, 0), (0, 0, 0))), "driver/imu", 1)
        attitude, command = rig.listen(topics.ATTITUDE), rig.listen(topics.COMMAND)
        rig.connect(topics.RAW)
        status, _ = rig.status(f"{rig.namespace}/driver/imu")
        assert status.level == b"\2"
        assert f"{rig.namespace}/imu/data_raw have not come" in status.message
        for part in (slice(50), slice(50, 100)):
            command.clear()
            rig.play(rows(REST, part), attitude)
            rig.status("have stopped")
            rig.wait(lambda: xyz_of(command[-1].twist.angular) == (0, 0, 0))
            assert min(m.twist.angular.y for m in command) < -0.5

        # A slow machine delays some samples, and the warning about that lasts for seconds.
        rig.diagnostics.clear()
        sample = rows(REST, [0])

        def send_next():
            stamp_ns = sample.stamp_ns + len(attitude) * 20_000_000
            rig.play(replace(sample, stamp_ns=stamp_ns), attitude)

        rig.wait(lambda: any(each[0].level == b"\0" for each in rig.diagnostics), send_next)


def test_services_live_settings_and_the_journal():
    with running(setpoint_timeout=0, initial_rpy=[0.0, 0.0, 1.0], input_timeout=60.0) as rig:
        level = still(4, 50)
        attitude, command, journal = map(
            rig.listen, (topics.ATTITUDE, topics.COMMAND, topics.JOURNAL)
        )
        rig.connect(topics.RAW, topics.SETPOINT)

        def carry_on():
            rig.idle(0.5)
            command.clear()
            rig.play(rows(level, slice(len(attitude), len(attitude) + 20)), attitude)
            rig.idle(0.5)
            return yaw_deg(wxyz_of(attitude)[-1]), max(
                [m.twist.angular.z for m in command], default=0
            )

        assert carry_on() == pytest.approx((57.3, 0), abs=0.01)
        rig.aim(turn([0, 0, 1.1]))
        assert carry_on() == pytest.approx((57.3, 0.4), abs=0.01)
        assert rig.set_parameter("kp", 8.0).successful
        assert carry_on() == pytest.approx((57.3, 0.8), abs=0.01)
        rig.trigger("zero_yaw")
        assert carry_on() == pytest.approx((0, 0), abs=0.01)
        rig.trigger("reset")
        assert carry_on() == pytest.approx((57.3, 0), abs=0.01)
        rig.wait(lambda: sum(Block.from_bytes(bytes(m.data)).outputs for m in journal) == 100)
    blocks = [Block.from_bytes(bytes(m.data)) for m in journal]
    results = [recompute(block) for block in blocks]
    assert [result.digest for result in results] == [block.digest for block in blocks]
    assert np.array_equal([q for result in results for _, q in result.attitudes], wxyz_of(attitude))


@pytest.mark.parametrize(("kind", "rate"), [(cdr.BARE_POSE_TYPE, 0), (cdr.ODOMETRY_TYPE, 0.02)])
def test_a_setpoint_may_be_a_pose_or_have_a_rate_and_is_journalled(kind, rate):
    with running(setpoint_timeout=60.0, input_timeout=60.0) as rig:
        attitude, command, journal = map(
            rig.listen, (topics.ATTITUDE, topics.COMMAND, topics.JOURNAL)
        )
        rig.connect(topics.RAW, topics.SETPOINT, kinds={topics.SETPOINT: kind})
        rig.aim(turn([0, 0, 0.05]), rate=(0, 0, rate))
        rig.idle(0.5)
        rig.play(rows(still(1, 50), slice(50)), attitude)
        rig.wait(lambda: sum(Block.from_bytes(bytes(m.data)).outputs for m in journal) == 50)
    turning = [m.twist.angular.z for m in command if m.twist.angular.z]
    assert turning[0] >= 4 * 0.05 + rate - 1e-3
    assert turning[-1] - turning[0] == pytest.approx(4 * rate * 0.98, abs=2e-3)
    blocks = [Block.from_bytes(bytes(m.data)) for m in journal]
    assert [recompute(block).digest for block in blocks] == [block.digest for block in blocks]


def test_simulated_time_and_a_looping_bag():
    timeouts = {"setpoint_timeout": 2.5, "input_timeout": 60.0}
    with running(use_sim_time=True, program=STAMPING_NODE, **timeouts) as rig:
        attitude, command = rig.listen(topics.ATTITUDE), rig.listen(topics.COMMAND)
        clock = rig.node.create_publisher(Clock, "/clock", 10)
        rig.connect(topics.RAW, topics.SETPOINT)
        lap = rows(FLIGHT, slice(150))
        for _ in range(2):
            rig.play(lap, attitude)

        # The set-point ages by /clock, however long the wall clock takes.
        for seconds, index, commanding in ((5.0, 150, True), (7.0, 151, True), (7.6, 152, False)):
            clock.publish(Clock(clock=stamped(topics.RAW, seconds * 1e9).header.stamp))
            rig.idle(1.3)
            if index == 150:
                rig.aim(turn([1, 0, 0]))
                rig.idle(1.3)
            rig.play(rows(FLIGHT, [index]), attitude)
            rig.wait(lambda index=index: FLIGHT.stamp_ns[index] in map(stamp_of, command))
            made = next(m for m in command if stamp_of(m) == FLIGHT.stamp_ns[index])
            assert (made.twist.angular.x > 0) == commanding
    assert np.array_equal(wxyz_of(attitude[:150]), wxyz_of(attitude[150:300]))


def test_rates_in_degrees_are_an_error_with_no_usable_orientation_and_no_command():
    motion = tumbling(10, 50, start=-5).with_noise()
    with running(setpoint_rpy=[0.0, 0.0, 0.0], program=STAMPING_NODE) as rig:
        imu, attitude, command = map(rig.listen, (topics.IMU, topics.ATTITUDE, topics.COMMAND))
        rig.connect(topics.RAW)
        rig.play(replace(motion, gyro=np.degrees(motion.gyro)), imu)
        assert rig.status("gyro_unit")[0].level == b"\2"
    unusable = {stamp_of(m) for m in imu if m.orientation_covariance[0] == -1}
    assert len(unusable) > 100
    assert not unusable & {stamp_of(m) for m in attitude}
    assert {xyz_of(m.twist.angular) for m in command if stamp_of(m) in unusable} == {(0, 0, 0)}


@pytest.mark.parametrize("kind", [cdr.TWIST_COVARIANCE_TYPE, cdr.TWIST_TYPE])
def test_a_receiver_of_either_type_gives_north_and_unused_odometry_is_pointed_out(kind):
    car = Vehicle(14, lambda t: 8 * ease(t, 2, 7), lambda t: 1 + 0 * t, hz=25)
    aids = {event[2]: [(topics.VELOCITY, aid_message(event, kind))] for event in car.receiver()}
    with running() as rig:
        rig.node.create_publisher(message_class(topics.ODOMETRY), "odom", 1)
        rig.node.create_publisher(message_class(topics.COMMAND), "cmd_vel", 1)
        attitude = rig.listen(topics.ATTITUDE)
        rig.connect(topics.RAW, topics.VELOCITY, best_effort=True, kinds={topics.VELOCITY: kind})
        rig.play(car.motion.with_noise(), attitude, aids=aids)
        status, values = rig.status(f"launch with odometry_topic:={rig.namespace}/odom")
    assert yaw_deg(wxyz_of(attitude)[-1]) == pytest.approx(57.3, abs=3)
    assert (values["velocity_state"], values["heading_source"], values["odometry_state"]) == (
        1,
        3,
        0,
    )
    assert "cmd_vel" not in status.message
