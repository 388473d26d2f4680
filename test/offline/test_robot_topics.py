"""The types, frames and names that robots' topics have, in bags."""

import re

import numpy as np
import pytest
from helpers import angle_deg, rotation, wxyz, yaw_deg
from recordings import ROS1, ROS2, Messages, write_bag
from scipy.spatial.transform import Rotation
from vehicles import RTK, Vehicle, mounted

from quat_attitude import estimate, params
from quat_attitude.findings import unused_aids
from quat_attitude.simulation import ease
from quat_attitude.wire import cdr, topics

CAR = Vehicle(16, lambda t: 8 * ease(t, 2, 7), lambda t: 1 + ease(t, 8, 14), hz=50)
DRIVE = CAR.motion.with_noise()
ODOMETRY = list(CAR.odometry(hz=10))
FIXES = [(kind, ns, ns, values) for kind, _, ns, values in CAR.fixes(errors=RTK)]
SPEED, FIX, POSE = np.full(801, np.nan), np.full((801, 3), np.nan), np.full((801, 4), np.nan)
SPEED[::5], FIX[::10] = [v[0] for *_, v in ODOMETRY], [v[:3] for *_, v in FIXES]
POSE[::10] = DRIVE.truth[::10]
TURNED = Rotation.from_euler("ZYX", [90, 0, 180], degrees=True)
M = Messages()


def expected(**aids):
    return estimate(DRIVE.stamp_ns, DRIVE.gyro, DRIVE.accel, **aids)


def replayed(command, tmp_path, bag, *arguments):
    summary = command.summary(bag, *arguments, "-o", tmp_path / "out.csv")
    return np.loadtxt(tmp_path / "out.csv", delimiter=",", skiprows=1)[:, 1:5], summary["findings"]


def poses(kind, topic="/heading", truth=DRIVE.truth, **frames):
    return M.oriented(DRIVE.stamp_ns[::10], truth[::10], topic, kind, **frames)


@pytest.mark.parametrize("name", ["ros2", "ros1.bag"])
@pytest.mark.parametrize("frame", ["", "g", "gp", "gps", "gnss", "gnss1", "gnss_1", "antenna"])
def test_fixes(tmp_path, command, name, frame):
    messages = Messages(ROS1 if "." in name else ROS2)
    bag = write_bag(tmp_path / name, messages.imu(DRIVE), messages.fixes(FIXES, "/gps/fix", frame))
    stated = expected(fix=FIX, fix_stddev=np.tile([1, 2, 3], (801, 1))).digest
    assert command.summary(bag, "--fix", "gps/fix")["digest"] == stated != expected(fix=FIX).digest
    assert "--fix /gps/fix " in command.summary(bag)["findings"][0]


@pytest.mark.parametrize(
    "kind", ["QuaternionStamped", "PoseStamped", "PoseWithCovarianceStamped", "Odometry", "Imu"]
)
def test_a_reference_of_any_type(tmp_path, command, kind):
    package = {"Odometry": "nav_msgs", "Imu": "sensor_msgs"}.get(kind, "geometry_msgs")
    bag = write_bag(tmp_path / "bag", M.imu(DRIVE, "/imu"), poses(f"{package}/{kind}"))
    digest = command.summary(bag, "--reference", "/heading")["digest"]
    assert digest == expected(reference=POSE).digest != expected().digest


def test_the_drivers_own_orientation_as_the_reference_is_the_sensors(tmp_path, command):
    sensor = mounted(DRIVE, TURNED)
    arguments = "--reference", "/imu/data", "-p", "mounting_rpy:=[3.14159265,0,1.57079633]"
    bag = write_bag(tmp_path / "bag", M.imu(sensor, "/imu/data", marks=(0, 0, 0)))
    found, said = replayed(command, tmp_path, bag, *arguments)
    assert angle_deg(found, DRIVE.truth)[400:].max() < 3
    assert said == []
    marked = write_bag(tmp_path / "marked", M.imu(sensor, "/imu/data"))
    assert "references were refused" in command.summary(marked, *arguments)["findings"][0]


@pytest.mark.parametrize("topic", ["/robot/attitude", "/robot/imu/data"])
def test_our_own_output_is_refused_as_a_reference(tmp_path, command, topic):
    ours = poses("geometry_msgs/QuaternionStamped", "/robot/attitude")
    bag = write_bag(tmp_path / "bag", M.imu(DRIVE), ours, M.imu(DRIVE, "/robot/imu/data"))
    assert "own output" in command.refusal("replay", bag, "--reference", topic)


@pytest.mark.parametrize("kind", ["TwistStamped", "TwistWithCovarianceStamped"])
def test_wheels_as_a_twist(tmp_path, command, kind):
    bag = write_bag(
        tmp_path / "bag", M.imu(DRIVE), M.twists(ODOMETRY, "/wheels", f"geometry_msgs/{kind}")
    )
    assert command.summary(bag, "--odometry", "/wheels")["digest"] == expected(speed=SPEED).digest


def test_extract_copies_them_and_check_requires_them(tmp_path, command):
    streams = (
        M.fixes(FIXES, "/fix"),
        M.twists(CAR.receiver(), "/vel", "geometry_msgs/Vector3Stamped"),
    )
    bag = write_bag(tmp_path / "bag", M.imu(DRIVE), *streams)
    assert command("extract", bag, "-o", tmp_path / "copy") == (
        0,
        "Copied /fix, /imu/data_raw, /vel.\n",
    )
    required = "check", tmp_path / "copy", "--max-gaps=0", "-p", "required_inputs:=[receiver]"
    assert command(*required, "--fix", "/fix")[0] == 0
    status, text = command(*required)
    assert status == 1
    assert "The receiver is required, and no message has come from it." in text
    assert "distrusted" not in text


def test_a_magnetometer_with_minus_one_in_its_covariance_is_used(tmp_path, command):
    bag = write_bag(tmp_path / "bag", M.imu(DRIVE), M.mag(DRIVE, mark=-1))
    assert command.summary(bag)["digest"] == expected(mag=DRIVE.mag).digest


def frames(**turns):
    return M.transforms(DRIVE.stamp_ns[0], {"imu_link": (1, 0, 0, 0)} | turns)


@pytest.mark.parametrize(
    "settings",
    [
        [],
        ["base_frame:=base_link"],
        ["mag_matrix:=[0,1,0,1,0,0,0,0,-1]"],
        ["mag_matrix:=[1.01,0,0,0,1,0,0,0,1]"],
    ],
    ids=["default", "base_frame", "a calibration that has the turn", "one that has not"],
)
def test_a_compass_on_its_own_mount(tmp_path, command, settings):
    streams = M.imu(DRIVE), M.mag(mounted(DRIVE, TURNED)), frames(mag=wxyz(TURNED))
    bag = write_bag(tmp_path / "bag", *streams)
    found, said = replayed(command, tmp_path, bag, *(f"-p{each}" for each in settings))
    assert angle_deg(found, expected(mag=DRIVE.mag).wxyz)[100:].max() < 0.5
    assert said == []


def test_a_log_and_a_heading_in_their_own_frames(tmp_path, command):
    twists = [(*e[:3], tuple(TURNED.inv().apply(e[3][:3]))) for e in ODOMETRY]
    bag = write_bag(
        tmp_path / "bag",
        M.imu(DRIVE),
        M.twists(twists, "/dvl", "nav_msgs/Odometry", child="dvl_link"),
        poses(
            "geometry_msgs/QuaternionStamped",
            truth=wxyz(rotation(DRIVE.truth) * TURNED),
            frame="gps",
        ),
        frames(dvl_link=wxyz(TURNED), gps=wxyz(TURNED)),
    )
    arguments = "--odometry", "/dvl", "--reference", "/heading"
    found, said = replayed(command, tmp_path, bag, *arguments, "-p", "base_frame:=base_link")
    assert angle_deg(found, expected(speed=SPEED, reference=POSE).wxyz).max() < 0.1
    assert said == []
    assert "mounting_rpy" not in " ".join(command.summary(bag, *arguments)["findings"])


def test_circles_calibrate_a_compass_on_its_own_mount(tmp_path, command):
    robot = Vehicle(
        60, lambda t: ease(t, 5, 6), lambda t: 0.3 * np.maximum(t - 5.5, 0) * ease(t, 5, 6), hz=50
    )
    circles = robot.motion.with_noise()
    compass = mounted(circles, TURNED)
    compass.mag[:] += [12e-6, -9e-6, 0]
    bag = write_bag(tmp_path / "bag", M.imu(circles), M.mag(compass), frames(mag=wxyz(TURNED)))
    assert command("calibrate", bag, "-o", tmp_path / "c.yaml")[0] == 0
    assert params.read_files([tmp_path / "c.yaml"])["mag_bias_x"] == pytest.approx(12e-6, rel=0.05)
    found, _ = replayed(command, tmp_path, bag, "--params-file", tmp_path / "c.yaml")
    assert np.abs(yaw_deg(found, circles.truth)[100:]).max() < 2


def test_hints_put_the_likeliest_topic_first_and_offer_no_command():
    odometries = [
        "/rtabmap/odom",
        "/odom",
        "/zed/odom",
        "/diff_drive_controller/odom",
        "/odometry/gps",
    ]
    twists = [
        "/gps_mast/attitude/rate_command",
        "/cmd_vel",
        "/prefix/twist",
        "/steering_controller/reference",
    ]
    types = dict.fromkeys(odometries, cdr.ODOMETRY_TYPE) | dict.fromkeys(twists, cdr.TWIST_TYPE)
    types |= dict.fromkeys(["/gps/filtered", "/gps/fix"], cdr.FIX_TYPE)

    def offered(types, used=()):
        return [re.search(" on (/.*), which", f.text)[1] for f in unused_aids(types, used, "--{} ")]

    wheels = "/diff_drive_controller/odom, /odom, /rtabmap/odom, /zed/odom"
    assert offered(types) == [wheels, "/gps/fix"]
    assert offered(types | {"/gps/vel": cdr.TWIST_TYPE}) == [wheels, "/gps/vel"]
    assert offered(types, [topics.ODOMETRY, topics.VELOCITY]) == []
