"""A simulated car with odometry, through the launch files and the real node."""

import numpy as np
from helpers import rms, tilt_deg
from launched import ros2, write_bag
from rig import PATIENCE_S, Rig, aid_message, imu_message, unique_namespace, wxyz_of
from vehicles import CALIBRATED, Vehicle, bends, in_town

from quat_attitude import estimate
from quat_attitude.wire import cdr, topics

CAR = Vehicle(30, in_town, bends, arm=(1.0, 0, 0.4), hz=50)
DRIVE = CAR.motion.with_noise(gyro_bias=CALIBRATED)
ALONE = estimate(DRIVE.stamp_ns, DRIVE.gyro, DRIVE.accel)


def test_a_live_car_is_level_and_its_journal_verifies(tmp_path, command):
    namespace, bag = unique_namespace(), tmp_path / "bag"
    arguments = f"namespace:={namespace}", "odometry_topic:=wheels/odom"
    journal = f"{namespace}/{topics.JOURNAL}"
    aids = {event[2]: [(topics.ODOMETRY, aid_message(event))] for event in CAR.odometry(hz=25)}
    with (
        Rig(namespace) as rig,
        ros2("launch", "quat_attitude", "attitude.launch.py", *arguments),
        ros2("bag", "record", "-s", "sqlite3", "-o", bag, journal),
    ):
        attitude = rig.listen(topics.ATTITUDE)
        rig.connect(topics.RAW, topics.ODOMETRY, names={topics.ODOMETRY: "wheels/odom"})
        rig.wait(lambda: rig.node.count_subscribers(journal))
        rig.idle(1)
        rig.play(DRIVE, attitude, aids=aids, each=lambda: rig.idle(0.002))
        _, values = rig.status()
        rig.idle(3.5)

    error = rms(tilt_deg(wxyz_of(attitude), DRIVE.truth)[500:])
    assert error < 0.5
    assert error < rms(tilt_deg(ALONE.wxyz, DRIVE.truth)[500:]) / 2
    assert values["odometry_state"] == 1
    status, text = command("verify", bag)
    assert status == 0
    assert "identical: 1,501 samples" in text


def test_the_replay_launch_file_gives_the_bits_of_the_command_line(tmp_path, command):
    namespace = unique_namespace()
    wheels, receiver = f"{namespace}/odom", f"{namespace}/gps/vel"
    messages = [
        (f"{namespace}/imu", topics.RAW, stamp_ns, imu_message(stamp_ns, gyro, accel))
        for stamp_ns, gyro, accel in zip(DRIVE.stamp_ns, DRIVE.gyro, DRIVE.accel, strict=True)
    ]
    messages += [(wheels, topics.ODOMETRY, e[1] + 6e6, aid_message(e)) for e in CAR.odometry(hz=10)]
    messages += [
        (receiver, topics.COMMAND, event[1] + 12e6, aid_message(event, cdr.TWIST_TYPE))
        for event in CAR.receiver()
    ]
    bag = write_bag(tmp_path / "bag", messages)
    command.summary(bag, "--odometry", wheels, "--velocity", receiver, "-o", tmp_path / "out.csv")
    arguments = [f"namespace:={namespace}", f"bag:={bag}", "rate:=4"]
    arguments += [f"odometry_topic:={wheels}", f"velocity_topic:={receiver}"]
    with Rig(namespace) as rig:
        attitude = rig.listen(topics.ATTITUDE)
        with ros2("launch", "quat_attitude", "replay.launch.py", *arguments) as launch:
            rig.wait(lambda: len(attitude) == 1501)
            assert launch.wait(PATIENCE_S) == 0
    expected = np.loadtxt(tmp_path / "out.csv", delimiter=",", skiprows=1)[:, 1:5]
    assert np.array_equal(wxyz_of(attitude), expected)
    assert not np.array_equal(expected, ALONE.wxyz)
