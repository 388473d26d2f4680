"""One topic as two of the node's inputs."""

import numpy as np
import pytest
from helpers import rotation, still, yaw_deg
from rig import NodeProcess, fill, imu_message, running, stamped, unique_namespace, wxyz_of

from quat_attitude.wire import cdr, topics

PARKED = still(6, 25, (0, 0, 40)).with_noise()


def shared(*names):
    return [f"{name}:=shared" for name in names]


def play(rig, kind, row=topics.REFERENCE):
    """Send the true heading with each sample, and give the attitudes and the aids' states."""
    attitude, aids = rig.listen(topics.ATTITUDE), {}
    rig.connect(topics.RAW, row, names={row: "shared"}, kinds={row: kind})
    for stamp_ns, wxyz in zip(PARKED.stamp_ns, PARKED.truth, strict=True):
        message = stamped(row, stamp_ns, "odom", kind)
        if hasattr(message, "pose"):
            fill(getattr(message.pose, "pose", message.pose).orientation, "wxyz", wxyz)
        aids[stamp_ns] = [(row, message)]
    rig.play(PARKED, attitude, aids=aids, each=lambda: rig.idle(0.005))
    rig.status()
    states = {each.name.partition(": ")[2]: each.message for each in rig.diagnostics[-1]}
    return wxyz_of(attitude), states


def test_odometry_is_the_reference_too():
    with running(shared(topics.ODOMETRY, topics.REFERENCE), input_timeout=60.0) as rig:
        attitude, states = play(rig, cdr.ODOMETRY_TYPE)
    assert abs(yaw_deg(attitude[-1], PARKED.truth[-1])) < 1
    assert states["reference"].startswith("Fusing")
    assert not states["odometry"].startswith("Absent")


def test_two_inputs_change_type_together():
    with running(shared(topics.ODOMETRY, topics.VELOCITY), input_timeout=60.0) as rig:
        _, states = play(rig, cdr.TWIST_TYPE, row=topics.ODOMETRY)
    assert not states["odometry"].startswith("Absent")
    assert not states["receiver"].startswith("Absent")


def test_a_type_that_fits_only_one_serves_it_and_the_other_is_named():
    with running(shared(topics.ODOMETRY, topics.REFERENCE), input_timeout=60.0) as rig:
        attitude, states = play(rig, cdr.BARE_POSE_TYPE)
    assert abs(yaw_deg(attitude[-1], PARKED.truth[-1])) < 1
    assert f"is published as {cdr.BARE_POSE_TYPE}, and we need nav_msgs" in states["attitude"]


def test_the_imus_own_orientation_is_the_reference():
    with running(shared(topics.RAW, topics.REFERENCE), input_timeout=60.0) as rig:
        attitude = rig.listen(topics.ATTITUDE)
        rig.connect(topics.RAW, names={topics.RAW: "shared"})
        turned = (rotation(PARKED.truth[0]) * rotation(PARKED.truth[0])).as_quat()
        for i, stamp_ns in enumerate(PARKED.stamp_ns):
            message = imu_message(stamp_ns, PARKED.gyro[i], PARKED.accel[i])
            fill(message.orientation, "xyzw", turned)
            rig.send(topics.RAW, message)
            rig.wait(lambda i=i: len(attitude) > i)
        assert rig.status()[1]["heading_source"] == 2
    assert np.isclose(yaw_deg(wxyz_of(attitude)[-1]), 80, atol=1)


@pytest.mark.parametrize(
    ("ours", "topic", "text"),
    [
        (topics.ODOMETRY, topics.COMMAND, "its own output"),
        (topics.VELOCITY, topics.EULER, "its own output"),
        (topics.SETPOINT, topics.ERROR, "its own output"),
        (topics.MAG, topics.TF_STATIC, "holds the static transforms"),
    ],
)
def test_an_input_on_one_of_the_nodes_other_topics_is_refused(ours, topic, text):
    status, log = NodeProcess(unique_namespace(), {}, [f"{ours}:={topic}"]).finish()
    assert status == 2
    assert text in log
