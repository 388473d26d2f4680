"""Odometry and a receiver's velocity, from bags and CSV files."""

import numpy as np
import pytest
from recordings import ROS1, ROS2, Messages, write_bag
from vehicles import Vehicle

from quat_attitude import estimate
from quat_attitude.simulation import ease

CAR = Vehicle(16, lambda t: 8 * ease(t, 2, 7), lambda t: 1 + ease(t, 8, 14), hz=50)
DRIVE = CAR.motion.with_noise()
ODOMETRY, GNSS = list(CAR.odometry(hz=10)), list(CAR.receiver(late_s=0))
SPEED, ENU = np.full(801, np.nan), np.full((801, 3), np.nan)
SPEED[::5], ENU[::10] = [v[0] for *_, v in ODOMETRY], [v[:3] for *_, v in GNSS]


def digest(**aids):
    return estimate(DRIVE.stamp_ns, DRIVE.gyro, DRIVE.accel, **aids).digest


def bag(path, odometry="/odom", velocity="/gps/vel", kind="TwistStamped"):
    messages = Messages(ROS1 if path.suffix else ROS2)
    return write_bag(
        path,
        messages.imu(DRIVE),
        messages.twists(ODOMETRY, odometry, "nav_msgs/Odometry"),
        messages.twists(ODOMETRY, "/odometry/filtered", "nav_msgs/Odometry"),
        messages.twists(ODOMETRY, "/cmd_vel", "geometry_msgs/TwistStamped"),
        messages.twists(GNSS, velocity, f"geometry_msgs/{kind}"),
    )


@pytest.mark.parametrize("name", ["ros2", "ros1.bag"])
@pytest.mark.parametrize("kind", ["TwistStamped", "TwistWithCovarianceStamped", "Vector3Stamped"])
def test_named_topics_give_the_bits_of_estimate(tmp_path, command, name, kind):
    path = bag(tmp_path / name, kind=kind)
    summary = command.summary(path, "--odometry", "odom", "--velocity", "/gps/vel")
    assert summary["digest"] == digest(speed=SPEED, world_velocity=ENU) != digest(speed=SPEED)
    assert summary["findings"] == []


def test_our_own_names_are_taken_unasked_and_common_ones_only_pointed_out(tmp_path, command):
    ours = bag(tmp_path / "ours", "/attitude/odometry", "/attitude/velocity")
    assert command.summary(ours)["digest"] == digest(speed=SPEED, world_velocity=ENU)
    summary = command.summary(bag(tmp_path / "theirs"))
    assert summary["digest"] == digest()
    odometry, velocity = summary["findings"]
    assert "--odometry /odom " in odometry
    assert "--velocity /gps/vel " in velocity
    assert "filtered" not in odometry
    assert "cmd_vel" not in velocity


def test_check_takes_them_too(tmp_path, command):
    path = bag(tmp_path / "run")
    assert command("check", path, "--odometry", "/odom", "--update")[0] == 0
    assert command("check", path, "--odometry", "/odom")[0] == command("check", path)[0] == 0
    status, text = command("check", path, "--odometry", "")
    assert status == 1
    assert "odometry was /odom and is unset" in text


def test_a_wrong_topic_is_refused_with_those_that_fit(tmp_path, command):
    path = bag(tmp_path / "run")
    text = command.refusal("replay", path, "--reference", "/cmd_vel")
    assert "topic /cmd_vel, only /imu/data_raw, /odom, /odometry/filtered" in text


def write_csv(path, titles, *columns):
    lines = [f"time_ns,gx,gy,gz,ax,ay,az,{titles}"]
    for stamp_ns, row in zip(
        DRIVE.stamp_ns, np.c_[(DRIVE.gyro, DRIVE.accel, *columns)].tolist(), strict=True
    ):
        lines.append(f"{stamp_ns}," + ",".join(map(repr, row)).replace("nan", ""))
    path.write_text("\n".join(lines))
    return path


def test_csv_columns(tmp_path, command):
    both = write_csv(tmp_path / "both.csv", "speed,ve,vn,vu", SPEED, ENU)
    assert command.summary(both)["digest"] == digest(speed=SPEED, world_velocity=ENU)
    level = write_csv(tmp_path / "level.csv", "VE (m/s),VN (m/s)", ENU[:, :2])
    assert command.summary(level)["digest"] == digest(world_velocity=ENU * [1, 1, np.nan])
    named = write_csv(tmp_path / "named.csv", "wheel [km/h]", SPEED * 3.6)
    assert command.summary(named)["digest"] == digest()
    assert command.summary(named, "--column", "speed=wheel [km/h]")["digest"] == digest(speed=SPEED)


def test_csv_refusals(tmp_path, command):
    rpm = write_csv(tmp_path / "rpm.csv", "speed (rpm)", SPEED)
    assert "(rpm) is not one we know" in command.summary(rpm, "--column=speed=8")["findings"][0]
    assert command.summary(rpm)["digest"] == digest()
    east = write_csv(tmp_path / "east.csv", "ve", ENU[:, 0])
    assert "no column was found for vn" in command.refusal("replay", east)
    good = write_csv(tmp_path / "good.csv", "speed", SPEED)
    assert "--column speed=TITLE" in command.refusal("replay", good, "--odometry", "/odom")
