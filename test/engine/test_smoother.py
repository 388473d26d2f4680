"""`estimate(smooth=True)` against simulated truth, and against the causal estimate."""

from dataclasses import replace

import numpy as np
import pytest
from helpers import angle_deg, corrupted, ramp, rms, rows, still, tilt_deg, tumbling, yaw_deg
from vehicles import CHEAP, Vehicle, bends, in_town

from quat_attitude import estimate
from quat_attitude.simulation import ease

BIAS = (0.02, -0.015, 0.01)
MOVING = tumbling(40, start=-5, yaw=2.0).with_noise(gyro_bias=BIAS)


def both(motion, *more, **named):
    return [
        estimate(motion.stamp_ns, motion.gyro, motion.accel, *more, smooth=smooth, **named)
        for smooth in (False, True)
    ]


def velocity_of(car):
    velocity = np.full((len(car.motion.gyro), 3), np.nan)
    for _, _, stamp_ns, values in car.receiver():
        velocity[np.searchsorted(car.motion.stamp_ns, stamp_ns)] = values[:3]
    return velocity


def test_the_first_seconds_are_as_good_as_the_rest_and_sigma_says_so():
    causal, smooth = both(MOVING)
    assert np.array_equal(smooth.stamp_ns, causal.stamp_ns)
    assert tilt_deg(causal.wxyz, MOVING.truth)[:300].max() > 2
    assert tilt_deg(smooth.wxyz, MOVING.truth).max() < 0.4
    assert smooth.tilt_stddev.max() < 0.05
    np.testing.assert_allclose(smooth.gyro_bias[0], BIAS, atol=0.002)
    assert np.sum(smooth.wxyz[1:] * smooth.wxyz[:-1], axis=1).min() > 0.99


def test_a_car_with_an_uncalibrated_gyro_gains_most():
    motion = Vehicle(120, in_town, bends).motion.with_noise(gyro_bias=CHEAP)
    causal, smooth = (rms(tilt_deg(each.wxyz, motion.truth)) for each in both(motion))
    assert smooth < causal / 2


@pytest.mark.parametrize("frame", ["enu", "ned"])
def test_north_is_carried_back_to_before_the_iron_was_learned(frame):
    motion = tumbling(60, start=10, yaw=2.0).with_noise(gyro_bias=BIAS)
    causal, smooth = both(motion, motion.mag + [20e-6, -25e-6, 10e-6], world_frame=frame)
    assert angle_deg(causal.wxyz[500], causal.wxyz[999]) < 5
    assert angle_deg(smooth.wxyz[-1], causal.wxyz[-1]) < 0.5
    if frame == "enu":
        assert abs(yaw_deg(causal.wxyz[500], motion.truth[500])) > 10
        assert np.abs(yaw_deg(smooth.wxyz, motion.truth)).max() < 2
        assert np.degrees(smooth.yaw_stddev).max() < 10


def test_a_receivers_north_is_carried_back_to_the_standstill():
    car = Vehicle(40, lambda t: 8 * ease(t, 8, 13), lambda t: 1 + 0.1 * ramp(t, 15, 30))
    motion, velocity = car.motion.with_noise(), velocity_of(car)
    causal, smooth = both(motion, world_velocity=velocity)
    assert abs(yaw_deg(causal.wxyz[0], motion.truth[0])) > 50
    assert np.abs(yaw_deg(smooth.wxyz, motion.truth)).max() < 2


def test_a_receiver_that_takes_over_from_the_compass_corrects_the_start_too():
    car = Vehicle(40, in_town, bends)
    motion, velocity = car.motion.with_noise(gyro_bias=CHEAP), velocity_of(car)
    speed = in_town((motion.stamp_ns - motion.stamp_ns[0]) / 1e9)
    smooth = both(motion, motion.mag, speed, velocity)[1]
    assert np.abs(yaw_deg(smooth.wxyz, motion.truth)).max() < 2


def test_nothing_leaks_across_a_gap():
    first, second = (still(10, rpy_deg=rpy).with_noise() for rpy in ((0, 0, 0), (25, -10, 0)))
    second = replace(second, stamp_ns=second.stamp_ns + 13 * 10**9)
    motion = replace(
        first, **{n: np.concatenate([v, vars(second)[n]]) for n, v in vars(first).items()}
    )
    smooth = both(motion)[1]
    errors = tilt_deg(smooth.wxyz, motion.truth)
    assert errors[np.r_[:1001, 1060:2002]].max() < 0.3
    assert np.all(errors < np.maximum(2, 3.5 * np.degrees(smooth.tilt_stddev)))


def test_nothing_leaks_across_a_restart():
    lap = rows(MOVING, slice(1500))
    twice = rows(MOVING, np.r_[:1500, :1500])
    alone, smooth = both(lap)[1], both(twice, restart_on_time_jump=True)[1]
    assert angle_deg(smooth.wxyz[:1500], alone.wxyz).max() < 0.01
    assert angle_deg(smooth.wxyz[1500:], alone.wxyz).max() < 0.01


def test_what_was_distrusted_stays_so():
    frozen = corrupted(MOVING, "gyro", slice(2000, 2300), MOVING.gyro[2000])
    causal, smooth = both(corrupted(frozen, "accel", slice(2000, 2300), MOVING.accel[2000]))
    assert np.array_equal(smooth.trusted, causal.trusted)
    assert smooth.tilt_stddev[~smooth.trusted].min() > 1.5
    assert tilt_deg(smooth.wxyz, MOVING.truth)[np.r_[:1950, 2350:4001]].max() < 1


def test_a_run_longer_than_the_backward_passs_chunks_has_no_seams():
    motion = tumbling(450, hz=20).with_noise(gyro_bias=BIAS)
    assert tilt_deg(both(motion)[1].wxyz, motion.truth).max() < 0.5


@pytest.mark.parametrize("count", [1, 5, 12])
def test_a_few_samples_are_given_back(count):
    causal, smooth = both(rows(still(1).with_noise(), slice(count)))
    assert angle_deg(smooth.wxyz, causal.wxyz).max() < 1
