"""Telling the gyro's bias from a slow turn."""

from dataclasses import replace

import numpy as np
import pytest
from helpers import driving, overconfident, ramp, rms, run, still, tilt_deg, yaw_deg

from quat_attitude import estimate
from quat_attitude.simulation import ease, from_angles, simulate

BIAS = np.radians([0.3, -0.25, 0.3])


def turntable(seconds, heading_deg, hz=50, bias=BIAS):
    motion = driving(seconds, lambda t: 0 * t, lambda t: np.radians(heading_deg(t)), hz)
    return motion.with_noise(gyro_bias=bias)


def with_bias(motion, bias_deg):
    """Add a bias that is a function of time."""
    t = (motion.stamp_ns - motion.stamp_ns[0])[:, None] / 1e9
    return replace(motion, gyro=motion.gyro + np.radians(bias_deg(t)))


@pytest.mark.parametrize("deg_s", [1, -1, 5, 40])
@pytest.mark.parametrize("speed", [0, 1])
def test_a_steady_turn_after_a_standstill_is_not_learned_as_bias(deg_s, speed):
    motion = driving(
        120, lambda t: speed * ease(t, 5, 7), lambda t: np.radians(deg_s) * ramp(t, 5, 999), hz=50
    ).with_noise(gyro_bias=BIAS)
    out = run(motion)
    assert abs(out.bias_deg[-1, 2] - 0.3) < 0.03
    assert rms(tilt_deg(out.wxyz, motion.truth)) < 1


@pytest.mark.parametrize("deg_s", [0.5, -0.5, 0.7])
@pytest.mark.parametrize("ease_s", [0.01, 5])
def test_a_slow_turn_is_followed_for_ten_minutes(deg_s, ease_s):
    def heading(t):
        return deg_s * (ramp(t, 10, 10 + ease_s) ** 2 / (2 * ease_s) + ramp(t, 10 + ease_s, 999))

    motion = turntable(610, heading, hz=20)
    out = run(motion)
    assert np.abs(yaw_deg(out.wxyz, motion.truth)).max() < 0.1 * abs(deg_s) * 600
    assert tilt_deg(out.wxyz, motion.truth)[200:].max() < 0.3
    assert overconfident(out, motion) == 0


def test_a_slow_turn_is_not_absorbed_in_hours_even_with_knocks():
    motion = turntable(4 * 3600, lambda t: 0.6 * ramp(t, 10, 1e9), hz=10)
    motion.accel[3000::3000] += [3, 0, 0]
    motion.accel[3001::3000] -= [3, 0, 0]
    track = estimate(motion.stamp_ns, motion.gyro, motion.accel)
    turned = np.unwrap(yaw_deg(track.wxyz[-6001:]), period=360)
    assert turned[-1] - turned[0] == pytest.approx(360, rel=0.1)
    assert tilt_deg(track.wxyz, motion.truth)[-6001:].max() < 0.3


@pytest.mark.parametrize("deg_s", [0.1, -0.2, 0.35, 0.42])
def test_a_slower_turn_is_covered(deg_s):
    motion = turntable(300, lambda t: deg_s * ramp(t, 10, 999), hz=20)
    assert overconfident(run(motion), motion) == 0


@pytest.mark.parametrize("deg_s", [1, -3, 8])
def test_a_turn_from_the_first_sample_passes_for_bias_but_shows_once_it_stops(deg_s):
    motion = turntable(50, lambda t: deg_s * ramp(t, -9, 20), hz=100)
    out = run(motion)
    error = yaw_deg(out.wxyz, motion.truth)
    error = (error - error[0] + 180) % 360 - 180
    assert np.all(np.abs(error[3500:]) < 3 * out.sigma_deg[3500:, 1] + 1)
    assert np.abs(np.diff(np.unwrap(error[100:], period=360))).max() < 0.5


def test_a_gyro_that_is_stated_to_be_calibrated_follows_a_turn_from_the_first_sample():
    motion = turntable(60, lambda t: 3 * t, bias=(0, 0, 0))
    out = run(motion, gyro_bias_stddev=0.001)
    assert np.abs(yaw_deg(out.wxyz, motion.truth)).max() < 1
    assert out.sigma_deg[-1, 1] < 10


@pytest.mark.parametrize("bias_deg", [(0.1, 0.05, 0.5), (1, -2, 3), (15, -2, 3), (-20, 20, 20)])
def test_parked_with_a_bias_yaw_holds_and_its_stddev_stays_small(bias_deg):
    motion = still(240, 20).with_noise(gyro_bias=np.radians(bias_deg))
    out = run(motion)
    yaw = yaw_deg(out.wxyz, motion.truth)[100:]
    assert abs(yaw[0]) < 5
    assert np.ptp(yaw) < 1
    assert tilt_deg(out.wxyz, motion.truth)[200:].max() < 0.3
    assert np.median(out.sigma_deg[:, 1]) < 3
    assert out.sigma_deg[100:, 1].max() < 11


@pytest.mark.parametrize("rpy_deg", [(0, 0, 0), (0, -70, 0), (35, 20, 0), (110, 45, 0)])
def test_a_large_bias_is_learned_in_seconds_however_the_imu_is_mounted(rpy_deg):
    motion, bias_deg = still(5, 100, rpy_deg), np.array([-0.1, 1.2, 4.4])
    out = run(motion.with_noise(gyro_bias=np.radians(bias_deg)))
    np.testing.assert_allclose(out.bias_deg[-1], bias_deg, atol=0.1)


@pytest.mark.parametrize(("hz", "noise"), [(10, 0.002), (100, 0.004), (100, 0.01)])
def test_a_noisy_gyro_has_standstills_too(hz, noise):
    motion = still(300, hz).with_noise(gyro_bias=BIAS)
    gyro = motion.gyro + np.random.default_rng(5).normal(size=motion.gyro.shape) * noise
    out = run(replace(motion, gyro=gyro))
    assert np.abs(yaw_deg(out.wxyz, motion.truth)).max() < 4
    assert out.sigma_deg[-1, 1] < 10


@pytest.mark.parametrize(("deg_s", "share"), [(2, 0.01), (9, 0.3), (20, 0.4)])
def test_a_bias_about_the_vertical_alone_passes_for_a_turn_and_raises_the_stddev(deg_s, share):
    motion = still(60, 50).with_noise(gyro_bias=np.radians([0, 0, deg_s]))
    assert overconfident(run(motion), motion) < share


@pytest.mark.parametrize("step", [(2, 1, 1), (-0.3, 0.25, -0.3)])
def test_a_bias_that_changes_is_learned_again(step):
    motion = with_bias(still(90).with_noise(gyro_bias=BIAS), lambda t: (t > 20) * np.array(step))
    out = run(motion)
    np.testing.assert_allclose(out.bias_deg[-1], np.degrees(BIAS) + step, atol=0.05)
    assert tilt_deg(out.wxyz[-1], motion.truth[-1]) < 0.5
    assert overconfident(out, motion) < 0.03


@pytest.mark.parametrize("bias", [(0.5, -0.5, 1), (0.1, 0.1, 0.8), (2, 1, -3)])
def test_a_chip_that_removes_its_own_bias(bias):
    motion = with_bias(still(120, 50).with_noise(), lambda t: (t < 8) * np.array(bias))
    out = run(motion)
    assert np.abs(out.bias_deg[-1]).max() < 0.05
    assert overconfident(out, motion) < 0.03


@pytest.mark.parametrize(
    ("axes", "seconds"), [((1, -1, 1), 40), ((1, -1, 1), 200), ((0, 0, 1), 200)]
)
def test_a_gyro_that_warms_up_while_parked(axes, seconds):
    motion = still(400, 20).with_noise(gyro_bias=BIAS)
    motion = with_bias(motion, lambda t: 0.5 * (1 - np.exp(-t / seconds)) * np.array(axes))
    out = run(motion)
    assert overconfident(out, motion) == 0
    assert np.abs(yaw_deg(out.wxyz, motion.truth)).max() < 10
    assert not all(axes) or out.sigma_deg[-1, 1] < 6


def test_a_slow_smooth_tilt_is_no_standstill():
    motion = simulate(lambda t: from_angles(0 * t, 0.02 * t, 0 * t), 40, 100)
    motion = motion.with_noise(gyro_bias=BIAS)
    out = run(motion)
    assert tilt_deg(out.wxyz, motion.truth)[2000:].max() < 3
    assert overconfident(out, motion) < 0.03


def test_a_fast_turntable_with_the_sensor_askew_is_no_standstill():
    motion = simulate(lambda t: from_angles(2 * ramp(t, 5, 999), 0.3 + 0 * t, 0 * t), 30, 100)
    out = run(motion.with_noise(gyro_bias=BIAS))
    assert np.abs(out.bias_deg[500:] - np.degrees(BIAS)).max() < 0.3
    assert tilt_deg(out.wxyz, motion.truth)[500:].max() < 1
