"""Faulty streams, played from bags through the real node, and the launch files' own behaviour."""

from dataclasses import replace

import numpy as np
import pytest
from helpers import imu_events, rows, run, tilt_deg, tumbling
from launched import ros2, write_bag
from rig import PATIENCE_S, Rig, imu_message, unique_namespace, wxyz_of

from quat_attitude.floats import GRAVITY, in_body
from quat_attitude.simulation import demo_flight
from quat_attitude.wire import topics

MOTION = tumbling(16, 50, start=2).with_noise(gyro_bias=(0.005, -0.004, 0.006))
SECOND = 10**9


def everything_at_once():
    """Boot-relative jittered stamps, in g, with one of each passing fault."""
    stamps = MOTION.stamp_ns - MOTION.stamp_ns[0] + np.random.default_rng(0).integers(0, 10**6, 801)
    stamps[100], stamps[120] = stamps[99], stamps[119] - 1000
    stamps[150] += 1000 * SECOND
    stamps[300:] += 10**8 * SECOND
    stamps[400:] -= 50 * SECOND
    gyro, accel = MOTION.gyro.copy(), MOTION.accel / GRAVITY
    gyro[200], accel[210], accel[:10], accel[250:260] = np.nan, 1e300, 0, 0
    return replace(MOTION, stamp_ns=stamps, gyro=gyro, accel=accel)


CASES = {
    "passing faults": (
        everything_at_once(),
        [
            "repeating a stamp",
            "in the past",
            "far from",
            "gap",
            "clock correction",
            "NaN",
            "is in g",
        ],
    ),
    "zero stamps": (replace(MOTION, stamp_ns=0 * MOTION.stamp_ns), ["timed by arrival"]),
    "no gravity": (
        replace(MOTION, accel=MOTION.accel - in_body(MOTION.truth, (0, 0, GRAVITY))),
        ["no gravity"],
    ),
    "degrees": (replace(MOTION, gyro=np.degrees(MOTION.gyro)), ["gyro_unit"]),
}


def launched(name, topic, count, *arguments):
    """Run a launch file to its own end, and give the topic's messages and the log."""
    namespace = unique_namespace()
    with Rig(namespace) as rig:
        received = rig.listen(topic)
        with ros2(
            "launch", "quat_attitude", f"{name}.launch.py", f"namespace:={namespace}", *arguments
        ) as launch:
            rig.wait(lambda: launch.poll() is not None)
        rig.wait(lambda: len(received) >= count)
    assert launch.returncode == 0
    assert "Traceback" not in launch.log
    assert "process has died" not in launch.log
    return received, launch.log


@pytest.mark.parametrize("case", CASES)
def test_the_node_handles_faults_as_the_pipeline_does_and_says_so(tmp_path, case):
    motion, phrases = CASES[case]
    by_arrival = case == "zero stamps"
    if by_arrival:
        motion = rows(motion, slice(400))
    samples = zip(MOTION.stamp_ns, motion.stamp_ns, motion.gyro, motion.accel, strict=False)
    bag = write_bag(
        tmp_path / "bag", [("/imu", topics.RAW, t, imu_message(*rest)) for t, *rest in samples]
    )
    (tmp_path / "node.yaml").write_text("/**: {ros__parameters: {restart_on_time_jump: false}}")
    expected = run(imu_events(motion, arrival=MOTION.stamp_ns))
    arguments = (
        f"bag:={bag}",
        f"params_file:={tmp_path}/node.yaml",
        f"rate:={1 if by_arrival else 8}",
    )
    imu, log = launched("replay", topics.IMU, 200 if by_arrival else len(expected.wxyz), *arguments)
    found = wxyz_of(imu, "orientation")
    if by_arrival:
        assert tilt_deg(found[-1], motion.truth[-1]) < 5
    else:
        assert np.array_equal(found, expected.wxyz)
    if case == "passing faults":
        assert tilt_deg(found[-1], MOTION.truth[-1]) < 2
    assert [phrase for phrase in phrases if phrase not in log] == []


def test_the_demo_turns_the_frame_that_rviz_shows():
    tf, _ = launched("demo", topics.TF, 1201, "rate:=6")
    transforms = [message.transforms[0] for message in tf]
    assert {(t.header.frame_id, t.child_frame_id) for t in transforms} == {("odom", "imu_link")}
    found = wxyz_of([t.transform for t in transforms], "rotation")
    assert tilt_deg(found, demo_flight().truth).max() < 1


def test_a_missing_bag_fails_the_launch(tmp_path):
    with ros2("launch", "quat_attitude", "replay.launch.py", f"bag:={tmp_path}/none") as launch:
        assert launch.wait(PATIENCE_S) != 0
    assert "there is no such file or folder" in launch.log
