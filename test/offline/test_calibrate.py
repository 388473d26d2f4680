"""`calibrate` on simulated sensors whose errors are known, judged on another motion."""

import shutil
from dataclasses import replace

import numpy as np
import pytest
import vectors
import yaml
from helpers import driving, ramp, rms, rotation, rows, still, tilt_deg, tumbling, wxyz, yaw_deg
from matplotlib.image import imread
from recordings import Messages, read_bag, write_bag
from scipy.spatial.transform import Rotation, Slerp
from sensors import cheap

from quat_attitude import estimate
from quat_attitude.floats import GRAVITY
from quat_attitude.simulation import ease, from_angles, simulate

M = Messages()


def by_hand(seconds=120, seed=0, hz=100):
    """Turns of 2.5 s between random attitudes, with a hand's sway and pauses of 1.5 s."""
    keys = Rotation.from_quat(np.random.default_rng(seed).normal(size=(seconds // 4 + 3, 4)))
    path = Slerp(np.arange(len(keys)) - 1, keys)

    def attitude(t):
        q = wxyz(path(t // 4 + ease(t % 4, 1.5, 4)))
        return q * np.sign(np.sum(q * wxyz(path(np.round(t * hz) / hz // 4)), axis=1))[:, None]

    def velocity(t):
        phase = np.clip(t % 4 - 1.5, 0, 2.5) / 2.5
        return (
            0.2
            * (np.sin(2 * np.pi * phase) * np.sin(np.pi * phase))[:, None]
            * np.cos(np.outer(t // 4, [1, 2, 3]))
        )

    return simulate(attitude, seconds, hz, velocity)


def bag_of(path, motion):
    return write_bag(path, M.imu(motion), M.mag(motion))


def calibrated(command, tmp_path, motion, *more):
    out = tmp_path / "calibration.yaml"
    status, text = command("calibrate", bag_of(tmp_path / "bag", motion), "-o", out, *more)
    assert status == 0, text
    return yaml.safe_load(out.read_text())["/**"]["ros__parameters"], text


def errors(motion, settings):
    track = estimate(motion.stamp_ns, motion.gyro, motion.accel, motion.mag, **settings)
    return [rms(each(track.wxyz, motion.truth)[200:]) for each in (tilt_deg, yaw_deg)]


HAND, OTHER = by_hand(), tumbling(40, yaw=2.0)
CIRCLES = driving(60, lambda t: ease(t, 5, 7), lambda t: 1 + 0.25 * ramp(t, 7, 99))


@pytest.mark.parametrize(
    ("faults", "expected"),
    [
        ({}, {"mag_unit": "T"}),
        (
            {"gyro_axes": [[0, -1, 0], [0, 0, 0.5], [2, 0, 0]], "mag_unit": 1e4},
            {"mag_unit": "gauss"},
        ),
        (
            {"gyro_axes": np.degrees(np.diag([1, 1, -1])), "mag_axes": np.diag([1, -1, -1])},
            {"gyro_unit": "deg/s"},
        ),
    ],
    ids=["cheap", "miswired, in gauss", "reversed, in deg/s"],
)
def test_two_minutes_by_hand_correct_a_cheap_miswired_sensor(tmp_path, command, faults, expected):
    settings, text = calibrated(command, tmp_path, cheap(HAND, **faults))
    tilt, yaw = errors(cheap(OTHER, 2, **faults), settings)
    assert tilt < 0.2
    assert yaw < 1
    assert expected.items() <= settings.items()
    np.testing.assert_allclose(settings["accel_bias"], [0.5, -0.4, 0.5], atol=0.01)
    assert settings["mag_delay"] == pytest.approx(0.02, abs=0.002)
    assert "right-handed" in text
    assert "Not fitted" not in text
    assert float(text.split("rad/s/√Hz, ")[1].split()[0]) == pytest.approx(3e-3, rel=0.2)


def test_the_file_serves_replay_beside_another_and_imu_data_is_corrected(tmp_path, command):
    calibrated(command, tmp_path, cheap(HAND), "--plot", tmp_path / "fit.png")
    assert imread(tmp_path / "fit.png").std() > 0.05
    own = tmp_path / "robot.yaml"
    own.write_text("quat_attitude:\n  ros__parameters:\n    fixed_frame: map\n")
    files = "--params-file", own, "--params-file", tmp_path / "calibration.yaml"
    summary = command.summary(
        bag_of(tmp_path / "other", cheap(OTHER, 2)), *files, "-o", tmp_path / "out"
    )
    found = read_bag(tmp_path / "out")
    assert summary["findings"] == []
    assert found["/attitude"][0].header.frame_id == "map"
    for name, truth, noise in (
        ("angular_velocity", OTHER.gyro, 0.003),
        ("linear_acceleration", OTHER.accel, 0.04),
    ):
        values = [[getattr(getattr(m, name), axis) for axis in "xyz"] for m in found["/imu/data"]]
        assert rms(values - truth) < noise
    assert "more than a calibration" in command.refusal("calibrate", tmp_path / "bag", "-o", own)


def test_a_robot_that_drives_circles_gets_what_that_shows_and_nothing_else(tmp_path, command):
    settings, text = calibrated(command, tmp_path, cheap(CIRCLES, mag_axes=np.eye(3), late=0))
    assert not {"accel_bias", "accel_scale", "accel_bias_stddev"} & settings.keys()
    np.testing.assert_allclose(settings["gyro_bias"], [0.02, -0.03, 0.015], atol=5e-4)
    np.testing.assert_allclose(
        np.diag(np.reshape(settings["gyro_matrix"], (3, 3))), [1, 1, 1 / 1.02], atol=0.003
    )
    assert settings["mag_bias_stddev"][2] > 10 * settings["mag_bias_stddev"][0]
    assert "six sides" in text
    weaving = driving(40, lambda t: 0 * t, lambda t: 2 + 0.5 * np.sin(ramp(t, 3, 99) / 3))
    weaving = cheap(weaving, 2, mag_axes=np.eye(3), late=0)
    assert errors(weaving, settings)[1] < 0.2 * errors(weaving, {})[1]


@pytest.fixture
def first(tmp_path):
    """An earlier calibration by hand, in the place where `calibrated` writes."""
    path = shutil.copy(vectors.DATA / "calibration_0_2_0.yaml", tmp_path / "calibration.yaml")
    return yaml.safe_load(path.read_text())["/**"]["ros__parameters"]


def test_a_circle_builds_on_an_earlier_calibration(tmp_path, command, first):
    (tmp_path / "robot").mkdir()

    def mounted(motion):
        motion = cheap(motion, 2)
        return replace(motion, mag=motion.mag + [10e-6, 12e-6, 0])

    earlier = "--params-file", tmp_path / "calibration.yaml"
    settings, _ = calibrated(command, tmp_path / "robot", mounted(CIRCLES), *earlier)
    assert settings["accel_bias"] == first["accel_bias"]
    parked = mounted(still(10, rpy_deg=(0, 0, 40)))
    assert errors(parked, settings)[1] < 1 < errors(parked, first)[1]


def test_a_calibration_is_not_replaced_by_one_that_shows_less(tmp_path, command, first):
    out, circles = tmp_path / "calibration.yaml", bag_of(tmp_path / "circles", cheap(CIRCLES, 2))
    status, text = command("calibrate", circles, "-o", out)
    assert status == 2
    assert f"add --params-file {out}" in text
    assert yaml.safe_load(out.read_text())["/**"]["ros__parameters"] == first
    assert command("calibrate", bag_of(tmp_path / "bag", cheap(HAND)), "-o", out)[0] == 0


@pytest.mark.parametrize(
    ("motion", "words"),
    [
        (cheap(rows(CIRCLES, slice(1700)), mag_axes=np.eye(3)), "a whole circle"),
        (cheap(CIRCLES), "which has the wrong axes"),
        (cheap(still(20)), "a whole circle"),
    ],
    ids=["a third of a circle", "mirrored on the level", "at rest"],
)
def test_iron_that_the_data_does_not_show_is_not_fitted(tmp_path, command, motion, words):
    settings, text = calibrated(command, tmp_path, motion)
    assert settings.keys() == {"gyro_bias", "gyro_bias_stddev"}
    assert words in text


def test_turns_about_one_axis_leave_the_others_alone(tmp_path, command):
    def attitude(t):
        roll = np.pi / 2 * (t // 4 + ease(t % 4, 2, 4))
        return np.c_[np.cos(roll / 2), np.sin(roll / 2), 0 * t, 0 * t]

    settings, text = calibrated(command, tmp_path, cheap(simulate(attitude, 60, 100)))
    assert settings["accel_bias"][0] == 0
    assert settings["accel_scale"][0] == 1
    assert not any(name.startswith("mag_") for name in settings)
    assert "along x is not determined" in text
    assert "about y, z is not fully determined" in text


def test_a_steady_turn_is_not_taken_for_a_pause(tmp_path, command):
    motion = cheap(rows(CIRCLES, slice(1000, None)), mag_axes=np.eye(3))
    settings, text = calibrated(command, tmp_path, motion)
    assert "gyro_bias" not in settings
    assert "no pause" in text


def test_slow_smooth_motion_is_not_taken_for_a_pause(tmp_path, command):
    def attitude(t):
        return from_angles(0.3 * np.sin(0.4 * t), 0.2 * np.sin(0.3 * t + 1), 0.2 * np.sin(0.5 * t))

    bag = write_bag(tmp_path / "bag", M.imu(simulate(attitude, 10, 100).with_noise()))
    status, text = command("calibrate", bag)
    assert status == 1
    assert "no pause" in text


def test_a_sensor_that_is_right_already_gets_no_file(tmp_path, command):
    out = tmp_path / "calibration.yaml"
    status, text = command("calibrate", bag_of(tmp_path / "bag", HAND.with_noise()), "-o", out)
    assert status == 1
    assert "Nothing was written" in text
    assert not out.exists()


def test_a_csv_in_g_calibrates_too(tmp_path, command):
    motion, path = cheap(HAND), tmp_path / "hand.csv"
    table = np.c_[
        np.arange(len(HAND.gyro)) / 100, motion.gyro, motion.accel / GRAVITY, motion.mag * 1e6
    ]
    np.savetxt(path, table, "%.6f", ",", header="t,gx,gy,gz,ax,ay,az,mx,my,mz")
    assert command("calibrate", path, "-o", tmp_path / "c.yaml")[0] == 0
    command.summary(path, "--params-file", tmp_path / "c.yaml", "-o", tmp_path / "out.csv")
    found = np.loadtxt(tmp_path / "out.csv", delimiter=",", skiprows=1)[200:, 1:5]
    assert np.degrees(rms((rotation(found) * rotation(HAND.truth[200:]).inv()).magnitude())) < 1


@pytest.mark.parametrize("motion", [rows(HAND, slice(100)), replace(HAND, accel=0 * HAND.accel)])
def test_too_little_is_refused(tmp_path, command, motion):
    assert "two minutes" in command.refusal("calibrate", bag_of(tmp_path / "bag", motion))
