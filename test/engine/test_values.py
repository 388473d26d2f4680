"""Streams whose numbers, units or mounting are not what they should be."""

from dataclasses import replace

import numpy as np
import pytest
from helpers import (
    angle_deg,
    corrupted,
    driving,
    imu_events,
    ramp,
    rotation,
    rows,
    run,
    still,
    tilt_deg,
    tumbling,
    wxyz,
    yaw_deg,
)
from scipy.spatial.transform import Rotation

from quat_attitude import findings
from quat_attitude.floats import GRAVITY, in_body
from quat_attitude.simulation import ease, from_angles, simulate
from quat_attitude.wire import inputs

MOTION = tumbling(15).with_noise(gyro_bias=(0.005, -0.004, 0.006))
CLEAN = run(MOTION)
WEIGHTLESS = replace(MOTION, accel=MOTION.accel - in_body(MOTION.truth, (0, 0, GRAVITY)))
ABSENT = np.full_like(MOTION.gyro, np.nan)


@pytest.mark.parametrize("junk", [np.nan, np.inf, -1e300])
def test_a_bad_rate_leaves_no_trace(junk):
    out = run(corrupted(MOTION, "gyro", (700, 1), junk))
    assert np.array_equal(out.wxyz, run(rows(MOTION, np.arange(1501) != 700)).wxyz)
    assert out.counts.non_finite == 1


@pytest.mark.parametrize("junk", [np.nan, np.inf, -1e300])
@pytest.mark.parametrize("field", ["accel", "mag"])
def test_a_bad_acceleration_or_field_does_not_cost_the_step(field, junk):
    out = run(imu_events(corrupted(MOTION, field, (slice(700, 720), 0), junk), mag=True))
    assert angle_deg(out.wxyz, run(imu_events(MOTION, mag=True)).wxyz).max() < 0.6
    assert out.counts.bad_accel + out.counts.bad_mags == 20


@pytest.mark.parametrize("seconds", [0.3, 4])
def test_zero_acceleration_at_the_start_waits_for_gravity(seconds):
    motion, end = still(6, rpy_deg=(40, -25, 0)).with_noise(), int(seconds * 100)
    out = run(corrupted(motion, "accel", slice(end), 0))
    assert np.all(out.sigma_deg[:end] > 90)
    assert tilt_deg(out.wxyz[end:], motion.truth[end:]).max() < 1
    assert abs(yaw_deg(out.wxyz[end], out.wxyz[end - 1])) < 0.1 or seconds < 1
    assert not out.said


@pytest.mark.parametrize("seconds", [1, 4])
@pytest.mark.parametrize("noise", [0, 0.05])
def test_free_fall_is_flown_on_the_gyro(noise, seconds):
    fall = np.random.default_rng(0).normal(size=(100 * seconds, 3)) * noise
    out = run(corrupted(MOTION, "accel", slice(600, 600 + 100 * seconds), fall))
    assert tilt_deg(out.wxyz, MOTION.truth).max() < 2.3


@pytest.mark.parametrize("start", [3, -5])
def test_acceleration_in_g_is_recognised(start):
    motion = tumbling(15, start=start)
    out, expected = run(replace(motion, accel=motion.accel / GRAVITY)), run(motion)
    assert angle_deg(out.wxyz, expected.wxyz).max() < 0.01
    assert "accel_unit" in out.said["in_g"].text


def test_stated_units_give_the_same_attitude():
    motion = replace(MOTION, gyro=np.degrees(MOTION.gyro), accel=MOTION.accel / GRAVITY)
    out = run(motion, gyro_unit="deg/s", accel_unit="g")
    assert angle_deg(out.wxyz, CLEAN.wxyz).max() < 1e-3
    assert not out.said


def test_without_gravity_it_never_levels_on_noise():
    out = run(WEIGHTLESS)
    assert np.array_equal(out.wxyz, run(MOTION, source="gyro", initial_rpy=[0, 0, 0]).wxyz)
    assert out.said.keys() == {"no_gravity"}
    assert np.all(out.sigma_deg > 90)


def test_a_first_reading_of_one_without_gravity_is_soon_forgotten():
    out = run(corrupted(WEIGHTLESS, "accel", 0, (0.6, -0.8, 0)), setpoint_rpy=[0, 0, 1])
    assert angle_deg(out.wxyz[25:], run(WEIGHTLESS).wxyz[25:]).max() < 0.2
    assert not out.command.any()
    assert out.said.keys() == {"no_gravity"}


@pytest.mark.parametrize("offset", [0.3, 0.55, 0.7])
@pytest.mark.parametrize("start", [3, -1])
def test_what_driving_shakes_to_about_one_is_not_taken_for_g(start, offset):
    """The driver removes gravity, and leaves an offset."""
    motion = driving(20, lambda t: 0.5 * ease(t, start, start + 1), lambda t: 0 * t).with_noise()
    shake = np.random.default_rng(0).normal(size=(2001, 3)) * np.sqrt((1 - offset**2) / 3)
    shake[: max(0, 100 * start)] = 0
    out = run(replace(motion, accel=motion.accel + shake + [0.2, 0, offset - GRAVITY]))
    assert out.said.keys() == {"no_gravity"}
    assert not out.trusted.any()
    assert tilt_deg(out.wxyz, motion.truth)[100:].max() < 0.5


@pytest.mark.parametrize("start", [3, 0.5, -1])
def test_a_steady_push_of_one_is_not_taken_for_g(start):
    motion = driving(14, lambda t: ramp(t, start, 10), lambda t: 0 * t).with_noise()
    out = run(replace(motion, accel=motion.accel - [0, 0, GRAVITY]))
    # From the very first sample it looks just like g, until it stops.
    assert tilt_deg(out.wxyz, motion.truth)[0 if start > 0 else 1250 :].max() < 0.5
    assert out.said.keys() == {"no_gravity"}


@pytest.mark.parametrize(
    "motion",
    [
        WEIGHTLESS,
        replace(MOTION, gyro=ABSENT),
        replace(MOTION, gyro=ABSENT, accel=ABSENT),
        replace(MOTION, gyro=0 * MOTION.gyro, accel=0 * MOTION.accel),
    ],
    ids=["gravity removed", "no rates", "both marked absent", "both zero"],
)
def test_auto_falls_back_on_the_drivers_orientation(motion):
    driver = wxyz(Rotation.from_rotvec([0, 0, 1]) * rotation(MOTION.truth))
    out = run(imu_events(motion, orientation=driver))
    assert angle_deg(out.wxyz, driver).max() < 1e-5
    assert "input" in out.said


@pytest.mark.parametrize("gyro", [ABSENT, 0 * MOTION.gyro], ids=["marked absent", "zero"])
def test_acceleration_alone_is_an_error(gyro):
    assert run(replace(MOTION, gyro=gyro)).said["no_rates"].level == findings.ERROR


def test_a_noiseless_simulated_car_is_not_an_imu_without_rates():
    assert not run(driving(20, lambda t: 5 * ease(t, 3, 6), lambda t: 0 * t)).said


@pytest.mark.parametrize("driver", [(0, 0, 0, 0), (np.nan, 0, 0, 1), (0.5, 0.5, 0.5, -0.5)])
def test_the_drivers_orientation_is_ignored_when_we_have_our_own(driver):
    out = run(imu_events(MOTION, orientation=np.tile(np.array(driver, float), (1501, 1))))
    assert np.array_equal(out.wxyz, CLEAN.wxyz)


def test_source_input_follows_the_driver_and_drops_what_has_no_orientation():
    driver = MOTION.truth * np.where(np.arange(1501) % 2, -2.0, 1.0)[:, None]
    driver[5] = 0
    out = run(imu_events(MOTION, orientation=driver), source="input")
    np.testing.assert_allclose(out.wxyz, np.delete(MOTION.truth, 5, axis=0), atol=1e-8)
    assert out.counts.no_orientation == 1


@pytest.mark.parametrize("start", [3, -5])
def test_rates_in_degrees_are_an_error_and_stop_the_command(start):
    motion = tumbling(20, start=start).with_noise()
    out = run(replace(motion, gyro=np.degrees(motion.gyro)), setpoint_rpy=[0, 0, 1])
    assert "gyro_unit" in out.said["degrees"].text
    assert not out.usable[1200:].any()
    assert not out.command[1200:].any()


def test_degrees_show_on_a_ground_robot_too_but_a_fast_turntable_is_no_such_thing():
    robot = driving(20, lambda t: 0.5 * ease(t, 2, 4), lambda t: 0.3 * ramp(t, 5, 15)).with_noise()
    assert "degrees" in run(replace(robot, gyro=np.degrees(robot.gyro))).said
    for start in (-1, 2):
        table = driving(20, lambda t: 0 * t, lambda t, start=start: 17 * ramp(t, start, 99))
        assert not run(table).said
        assert not run(table.with_noise()).said


@pytest.mark.parametrize("rate", [41.0, 127.0, 900.0])
@pytest.mark.parametrize("samples", [3, 100])
def test_a_crash_is_flagged_as_clipping_and_tilt_recovers_in_two_seconds(rate, samples):
    motion = still(10, rpy_deg=(10, 5, 0)).with_noise(gyro_bias=(0.005, 0, 0))
    crash = np.random.default_rng(2).choice([-rate, rate], (samples, 3))
    out = run(corrupted(motion, "gyro", slice(500 - samples, 500), crash))
    assert out.said.keys() == {"clipped"}
    assert tilt_deg(out.wxyz[700:], motion.truth[700:]).max() < 1
    assert out.sigma_deg[-1, 1] > 10


@pytest.mark.parametrize("full_scale_deg", [250, 500, 1000])
def test_a_gyro_of_unknown_range_is_seen_to_clip(full_scale_deg):
    motion = simulate(
        lambda t: from_angles(0 * t, 0 * t, 3 * ease(t, 4, 4.2)), 10, 200
    ).with_noise()
    limit = np.radians(full_scale_deg)
    out = run(replace(motion, gyro=np.clip(motion.gyro, -limit, limit)))
    assert out.said.keys() == {"clipped"}
    assert tilt_deg(out.wxyz[1600:], motion.truth[1600:]).max() < 1
    assert not run(motion).said


@pytest.mark.parametrize("rpy_deg", [(180, 0, 0), (90, 0, 0), (-90, 0, -90), (10, 90, 30)])
@pytest.mark.parametrize("from_tf", [False, True])
def test_the_mounting_comes_before_angles_warnings_and_errors(rpy_deg, from_tf):
    mounting = Rotation.from_euler("xyz", rpy_deg, degrees=True)
    sensed = {name: mounting.inv().apply(getattr(MOTION, name)) for name in ("gyro", "accel")}
    stream = list(imu_events(replace(MOTION, **sensed)))
    if from_tf:
        mounted = (inputs.MOUNTING, 0, 0, tuple(wxyz(mounting).tolist()))
        out = run([stream[0], mounted, *stream], base_frame="base", setpoint_rpy=[0, 0, 0])
        assert out.counts.no_mounting == 1
    else:
        out = run(stream, mounting_rpy=np.radians(rpy_deg), setpoint_rpy=[0, 0, 0])
    assert angle_deg(out.wxyz[0], CLEAN.wxyz[0]) < 1e-3
    assert angle_deg(out.wxyz, run(MOTION, setpoint_rpy=[0, 0, 0]).wxyz).max() < 0.6
    assert angle_deg(out.error, out.wxyz).max() < 1e-5
    assert not out.warning.any()


@pytest.mark.parametrize(
    ("frame", "from_enu"),
    [
        ("enu", np.eye(3)),
        ("nwu", [[0, 1, 0], [-1, 0, 0], [0, 0, 1]]),
        ("ned", [[0, 1, 0], [1, 0, 0], [0, 0, -1]]),
    ],
)
def test_world_frames_and_yaw_offsets(frame, from_enu):
    motion = still(3, rpy_deg=(10, 20, 70))
    out = run(imu_events(motion, mag=True), world_frame=frame, yaw_offset=0.5, declination=0.2)
    world = Rotation.from_rotvec([0, 0, 0.3]) * Rotation.from_matrix(from_enu)
    assert angle_deg(out.wxyz[-1], wxyz(world * rotation(motion.truth[-1]))) < 0.1
    start = run(motion, world_frame=frame, initial_rpy=[0.1, 0.2, 0.3]).wxyz[0]
    assert angle_deg(start, wxyz(Rotation.from_euler("xyz", [0.1, 0.2, 0.3]))) < 1e-5


def test_g_is_recognised_under_vibration():
    shaken = MOTION.accel / GRAVITY + np.random.default_rng(0).normal(size=(1501, 3)) * 0.35
    assert "in_g" in run(replace(MOTION, accel=shaken)).said


def test_an_accelerometer_outage_does_not_hand_over_to_the_driver():
    motion = corrupted(MOTION, "accel", slice(600, 1100), 0)
    out = run(imu_events(motion, orientation=np.full((1501, 4), 0.5)))
    assert np.array_equal(out.wxyz, run(motion).wxyz)
