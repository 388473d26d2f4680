"""Sensors that are far better or worse than the defaults say."""

from dataclasses import replace

import numpy as np
import pytest
from helpers import carry_on, imu_events, overconfident, rms, run, still, tilt_deg, yaw_deg
from vehicles import CALIBRATED, CHEAP, Vehicle, aided, bends, in_town

from quat_attitude import estimate
from quat_attitude.floats import GRAVITY
from quat_attitude.journal import portable
from quat_attitude.settings import Settings
from quat_attitude.simulation import ease, from_angles, simulate
from quat_attitude.wire.config import start

ROVER = Vehicle(240, lambda t: ease(t, 5, 7), lambda t: np.sin(0.1 * t) * ease(t, 5, 10), hz=50)


def cooled(gyro_deg, accel=(0, 0, 0)):
    motion, gone = ROVER.motion.with_noise(1, CALIBRATED), 1 - np.exp(-ROVER.t / 120)
    gone = np.maximum(gone - gone[1000], 0)
    drift = np.outer(gone, np.radians(gyro_deg))
    return replace(motion, gyro=motion.gyro + drift, accel=motion.accel + np.outer(gone, accel))


@pytest.mark.parametrize("gyro_deg", [(-1, 2, -1), (3, -2, 2)])
def test_a_bias_that_drifts_on_the_move_is_learned_and_not_blamed_on_the_wiring(gyro_deg):
    motion = cooled(gyro_deg)
    out = run(motion)
    assert rms(tilt_deg(out.wxyz, motion.truth)) < 2
    assert out.episodes == {}


def test_with_a_velocity_the_accelerometers_drift_is_learned_too():
    motion = cooled((-2, 4, -2), (0.5, 0.3, 1))
    out = run(aided(motion, ROVER.odometry(hz=25), ROVER.receiver()))
    assert rms(tilt_deg(out.wxyz, motion.truth)) < 1.5
    assert overconfident(out, motion) < 0.02


def after_a_step_in_the_bias(deg_s):
    """Give the errors of a car's yaw, by a reference at 1 Hz, and their σ."""
    car = Vehicle(200, lambda t: in_town(t) * ease(t, 5, 10), lambda t: bends(t - 12), hz=50)
    motion, reference = car.motion.with_noise(), np.full((len(car.t), 4), np.nan)
    reference[::50] = motion.truth[::50]
    gyro = motion.gyro + np.outer(ease(car.t, 60, 65), np.radians([0, 0, deg_s]))
    track = estimate(motion.stamp_ns, gyro, motion.accel, reference=reference)
    return yaw_deg(track.wxyz, motion.truth)[3000:], np.degrees(track.yaw_stddev[3000:])


def test_a_reference_carries_yaw_through_a_step_in_the_bias():
    assert rms(after_a_step_in_the_bias(1)[0]) < 1.2


def test_a_step_that_is_too_large_for_that_shows_in_the_stddev():
    errors, stddevs = after_a_step_in_the_bias(8)
    assert np.mean(np.abs(errors) > np.maximum(5, 3 * stddevs)) < 0.05


def test_uncertainty_about_drift_does_not_turn_the_yaw_of_a_calibrated_gyro():
    def robot(crab):
        def heading(t):
            return -1.5 * (ease(t, 140, 152) + ease(t, 180, 192) + ease(t, 228, 235))

        return Vehicle(245, lambda t: 1 - ease(t, 230, 235), heading, rocking=0.1, crab=crab, hz=50)

    # Its wheels are turned, so they teach a false bias about the vertical before they are rejected.
    motion = robot(np.pi / 2).motion.with_noise(1)
    out = run(aided(motion, robot(0).odometry(hz=10)))
    assert np.abs(yaw_deg(out.wxyz, motion.truth)).max() < 15


def gliding(deg_s, rocking):
    def attitude(t):
        return from_angles(np.radians(deg_s) * t, rocking * np.sin(t), rocking * np.cos(1.3 * t))

    return simulate(attitude, 90, 50)


@pytest.mark.parametrize("deg_s", [0.3, -0.7, 1.0, 4.0])
def test_a_calibrated_gyro_follows_a_smooth_turn_from_the_first_sample(deg_s):
    motion = gliding(deg_s, 0).with_noise(1, np.radians([0.02, -0.02, 0.01]))
    out = run(motion)
    assert np.abs(yaw_deg(out.wxyz, motion.truth)).max() < 3.5
    assert out.sigma_deg[-1, 1] > min(abs(deg_s) * 90 / 3, 90)  # it might be a bias, all the same


def test_a_rocking_that_only_a_good_gyro_shows_is_no_standstill():
    motion = gliding(0.18, 0.001)
    motion = replace(motion, gyro=motion.gyro + np.random.default_rng(1).normal(0, 1e-4, (4501, 3)))
    assert np.abs(yaw_deg(run(motion).wxyz, motion.truth)).max() < 2


def test_wheels_that_report_a_smooth_turn_keep_it_from_passing_for_bias():
    barge = Vehicle(60, lambda t: 1 + 0 * t, lambda t: 0.008 * t, rocking=0)
    motion = barge.motion.with_noise(1, np.radians([0.15, -0.1, 0.02]))
    turning = [(*event[:3], (*event[3][:3], 0.008, *event[3][4:])) for event in barge.odometry()]
    assert abs(yaw_deg(run(motion).wxyz[-1], motion.truth[-1])) > 20
    assert abs(yaw_deg(run(aided(motion, turning)).wxyz[-1], motion.truth[-1])) < 5


def test_wheels_at_rest_show_that_a_rate_about_the_vertical_alone_is_bias():
    parked = Vehicle(60, lambda t: 0 * t, lambda t: 0 * t)
    motion = parked.motion.with_noise(1, np.radians([0, 0, 0.8]))
    out = run(aided(motion, parked.odometry()))
    assert np.abs(yaw_deg(out.wxyz, motion.truth))[2000:].max() < 2
    assert overconfident(out, motion) == 0
    assert out.sigma_deg[-1, 1] < 3


CAR = Vehicle(60, lambda t: in_town(t) * ease(t, 3, 9), lambda t: bends(t - 12))
DRIVE = CAR.motion.with_noise(2, CHEAP)


@pytest.mark.parametrize("per_g", [256, 1000, 16384])
def test_acceleration_in_counts_is_scaled_to_gravity_and_that_is_said(per_g):
    events = list(imu_events(replace(DRIVE, accel=np.rint(DRIVE.accel * per_g / GRAVITY))))
    out, healthy = run(events[:4000]), run(DRIVE).wxyz
    assert tilt_deg(out.wxyz, healthy[:4000])[300:].max() < 1.5
    said = out.said["in_counts"].text.split()[3]
    assert int(said.replace(",", "")) == pytest.approx(per_g, rel=0.03)

    resumed = start(Settings())
    resumed.resume(portable.from_names(portable.to_names(out.pipeline.checkpoint())))
    assert tilt_deg(carry_on(resumed, events[4000:]).wxyz, healthy[4000:]).max() < 1


def test_a_hard_knock_at_the_start_is_not_a_unit():
    motion = still(5).with_noise()
    motion.accel[5:20] *= 30
    assert "in_counts" not in run(motion).episodes


def test_an_accelerometer_that_clips_is_named_and_no_aid_is_blamed():
    shaking = np.outer(((CAR.t > 20) & (CAR.t < 40)) * np.sin(195 * CAR.t), [4, 0, 18])
    motion = replace(DRIVE, accel=np.clip(DRIVE.accel + shaking, -19.6, 19.6))
    out = run(aided(motion, CAR.odometry(), CAR.receiver()))
    assert list(out.episodes) == ["clipped_accel"]
    assert tilt_deg(out.wxyz, motion.truth)[1000:].max() < 2
