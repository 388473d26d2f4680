"""Parameter files and QoS, on real rclpy."""

import pytest
from helpers import rows, still
from params_cases import CASES, save, section
from rcl_interfaces.srv import GetParameters
from rclpy.parameter import parameter_value_to_python
from rig import NodeProcess, running, unique_namespace

from quat_attitude.wire import topics

REST = still(2, 50)


def values(rig, *names, node="quat_attitude"):
    request = GetParameters.Request(names=names)
    reply = rig.call(GetParameters, "get_parameters", request, node)
    return tuple(map(parameter_value_to_python, reply.values))


@pytest.mark.parametrize("case", CASES)
def test_ros_gives_the_node_what_the_command_line_takes(tmp_path, case):
    texts, node, expected = CASES[case]
    namespace, _, name = node.rpartition("/")
    files = save(tmp_path, texts)
    with running([f"__node:={name}"], files=files, namespace=namespace or "/") as rig:
        assert values(rig, "kp", "ki", node=name) == expected


def test_values_that_come_as_text_are_held_as_what_they_mean(tmp_path):
    dumped_by_0_1_0 = section("/**", mounting_rpy="null", max_yaw_rate="null", setpoint_rpy=[])
    with running(files=save(tmp_path, [dumped_by_0_1_0])) as rig:
        assert values(rig, "mounting_rpy", "max_yaw_rate", "setpoint_rpy") == ("unset",) * 3
        sent = {"mag_bias_x": "2e-05", "setpoint_rpy": "[0, 0.5, 1e-05]", "mounting_rpy": "None"}
        for name, text in sent.items():
            assert rig.set_parameter(name, text).successful
        assert values(rig, *sent) == (2e-5, [0, 0.5, 1e-5], "unset")
        assert "Did you mean 'kp'" in rig.set_parameter("kpp", 1.0).reason


@pytest.mark.parametrize(
    "text",
    [
        section("/**", mounting_rpy="[0, 0, 1.57]"),
        section("/**", use_sim_time="maybe"),
        section("/**", **{"qos_overrides./raw.subscription.reliability": "sometimes"}),
        "&a {b: *a}",
    ],
    ids=["whole numbers among decimals", "use_sim_time", "qos", "an alias"],
)
def test_a_file_that_ros_refuses_gets_no_traceback(tmp_path, text):
    files = save(tmp_path, [text])
    status, log = NodeProcess(unique_namespace(), {}, ["imu/data_raw:=/raw"], files).finish()
    assert status == 2
    assert "[FATAL]" in log
    assert "Traceback" not in log


@pytest.mark.parametrize(
    ("policy", "ours", "theirs"),
    [("reliability", "reliable", "best_effort"), ("durability", "transient_local", "volatile")],
)
def test_incompatible_qos_is_named(policy, ours, theirs):
    name = f"{unique_namespace()}/imu"
    override = f"qos_overrides.{name}.subscription.{policy}"
    with running([f"{topics.RAW}:={name}"], **{override: ours}) as rig:
        rig.advertise(topics.RAW, name, best_effort=True)
        status, _ = rig.status("Incompatible QoS")
    assert status.level == b"\2"
    assert f"Set {override} to {theirs}" in status.message
    assert "Incompatible QoS" in rig.log


def test_our_own_publisher_is_no_mismatch_when_the_input_is_imu_data():
    remaps = [f"{topics.RAW}:={topics.IMU}", f"{topics.IMU}:={topics.IMU_MOVED}"]
    with running(remaps, lossless=True) as rig:
        attitude = rig.listen(topics.ATTITUDE)
        rig.connect(topics.RAW, names={topics.RAW: topics.IMU})
        rig.play(REST, attitude)
    assert "Incompatible QoS" not in rig.log


@pytest.mark.parametrize("cause", ["reset", "zero_yaw", "a time jump", "the topic"])
def test_a_set_point_that_is_no_longer_followed_leaves_the_parameter(cause):
    """Or else loading a dump, with nothing changed in it, would start the machine turning."""
    with running(setpoint_rpy=[0.0, 0.0, 1.0], restart_on_time_jump=True) as rig:
        attitude = rig.listen(topics.ATTITUDE)
        rig.connect(topics.RAW, topics.SETPOINT)
        rig.play(REST, attitude)
        assert values(rig, "setpoint_rpy") == ([0, 0, 1],)
        if cause == "a time jump":
            rig.play(rows(REST, slice(5)), attitude)
        elif cause == "the topic":
            rig.aim((1, 0, 0, 0))
        else:
            rig.trigger(cause)
        rig.wait(lambda: values(rig, "setpoint_rpy") == ("unset",))


def test_a_magnetometer_on_another_topic_is_pointed_out():
    with running() as rig:
        rig.advertise(topics.MAG, "mavros/imu/mag")
        rig.status(f"launch with mag_topic:={rig.namespace}/mavros/imu/mag")
