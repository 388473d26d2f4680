"""Six-axis accuracy on simulated motion."""

from dataclasses import replace

import numpy as np
import pytest
from helpers import driving, ramp, rms, rotation, rows, run, still, tilt_deg, tumbling, yaw_deg

from quat_attitude import estimate

BIAS = np.radians([0.3, -0.25, 0.3])


def test_hand_held_motion_is_accurate_and_its_covariance_honest():
    motion = tumbling(90).with_noise(gyro_bias=BIAS)
    motion = replace(motion, gyro=motion.gyro * [1.004, 0.997, 1.002], accel=motion.accel + 0.04)
    out = run(motion)
    assert rms(tilt_deg(out.wxyz, motion.truth)) < 0.4
    assert rms(yaw_deg(out.wxyz, motion.truth)) < 1.5
    errors = np.degrees((rotation(out.wxyz) * rotation(motion.truth).inv()).as_rotvec())
    assert np.all(np.mean(np.abs(errors) < 3 * out.sigma_deg[:, [0, 0, 1]], axis=0) > 0.95)
    assert out.sigma_deg[300:, 0].mean() < 0.8
    assert not out.said


@pytest.mark.parametrize("bias_deg", [5, 10])
@pytest.mark.parametrize("start", [3, -5], ids=["from rest", "moving from the first sample"])
def test_a_large_bias_is_learned(bias_deg, start):
    bias = np.array([1, -1, 0.9]) * bias_deg
    motion = tumbling(60, start=start).with_noise(gyro_bias=np.radians(bias))
    out = run(motion)
    assert rms(tilt_deg(out.wxyz, motion.truth)[3000:]) < 0.7
    np.testing.assert_allclose(out.bias_deg[-1], bias, atol=0.15)
    assert not out.said


def test_vibration_and_knocks_leave_tilt_alone():
    motion = still(40, 400, (5, -10, 0)).with_noise(gyro_bias=BIAS)
    t = np.arange(len(motion.gyro)) / 400
    accel = motion.accel + (t > 5)[:, None] * 6 * np.sin(np.outer(t, [230, 310, 270]))
    accel[4000::1500] += [120, -80, 60]
    assert tilt_deg(run(replace(motion, accel=accel)).wxyz, motion.truth)[400:].max() < 1


@pytest.mark.parametrize("rough", [0, 1])
def test_a_car_accelerates_corners_and_brakes(rough):
    def speed(t):
        return 2 * ramp(t, 10, 17.5) - 3 * ramp(t, 70, 75)

    motion = driving(90, speed, lambda t: 0.2 * ramp(t, 30, 50)).with_noise(gyro_bias=BIAS)
    shake = np.random.default_rng(3).normal(size=(2, 9001, 3)) * rough
    shake *= (speed(np.arange(9001) / 100) > 0)[:, None]
    out = run(
        replace(motion, gyro=motion.gyro + 0.02 * shake[0], accel=motion.accel + 0.3 * shake[1])
    )
    assert rms(tilt_deg(out.wxyz, motion.truth)) < 1
    assert rms(yaw_deg(out.wxyz, motion.truth)) < 1.5


def test_a_turn_the_gyro_never_saw_is_not_trusted_for_ever():
    motion = still(40).with_noise()
    gyro = motion.gyro.copy()
    gyro[500:550, 0] += np.radians(24)
    assert tilt_deg(run(replace(motion, gyro=gyro)).wxyz, motion.truth)[1300:].max() < 1


@pytest.mark.parametrize("moving", [False, True])
def test_an_hour_does_not_diverge(moving):
    """test_compiled.py runs a whole day."""
    motion = tumbling(3600, 10) if moving else still(3600, 10)
    motion = motion.with_noise(gyro_bias=BIAS)
    track = estimate(motion.stamp_ns, motion.gyro, motion.accel)
    end = rows(motion, slice(-1000, None))
    assert rms(tilt_deg(track.wxyz[-1000:], end.truth)) < 0.6


@pytest.mark.parametrize(("hz", "shake"), [(100, 1), (100, 2), (400, 3)])
def test_starting_with_the_engine_running_invents_no_yaw(hz, shake):
    for seed in range(4):
        motion = still(30, hz, (20, 10, 0)).with_noise(seed)
        noise = np.random.default_rng(seed + 9).normal(size=motion.accel.shape) * shake
        out = run(replace(motion, accel=motion.accel + noise))
        assert abs(yaw_deg(out.wxyz[-1], out.wxyz[3 * hz])) < 2
        assert tilt_deg(out.wxyz[-1], motion.truth[-1]) < 2
