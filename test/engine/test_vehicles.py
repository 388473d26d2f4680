"""Simulated vehicles, with the IMU alone, most of them under way when the estimate starts."""

from dataclasses import replace

import numpy as np
import pytest
from helpers import overconfident, ramp, rms, rotation, rows, run, tilt_deg, wxyz, yaw_deg
from scipy.spatial.transform import Rotation
from vehicles import CALIBRATED, CHEAP, Vehicle, bends, cruising, in_town

from quat_attitude.simulation import ease


def vehicle(*arguments, **more):
    return Vehicle(*arguments, **more).motion


VEHICLES = {
    "a car in town, from mid-corner": vehicle(120, in_town, bends),
    "a motorway": vehicle(120, lambda t: 28 + 2 * np.sin(0.1 * t), lambda t: np.sin(0.04 * t)),
    "a helical ramp": vehicle(120, cruising(4), lambda t: 0.3 * ramp(t, -9, 70)),
    "an aeroplane": vehicle(120, cruising(25), lambda t: 3 * np.sin(0.06 * t + 1), banks=True),
    "a rover": vehicle(120, cruising(1), lambda t: 2 * np.sin(0.2 * t), rocking=0.1),
}


def test_an_aeroplane_that_starts_in_a_bank_converges():
    """How soon depends much on where in its weave it starts."""
    tilts = []
    for seed, phase in enumerate(np.arange(1, 4.1, 0.39)):
        flight = vehicle(120, cruising(25), lambda t, p=phase: 3 * np.sin(0.06 * t + p), banks=True)
        flight = flight.with_noise(seed, CALIBRATED)
        out = run(flight)
        tilts.append(rms(tilt_deg(out.wxyz, flight.truth)[3000:]))
        assert overconfident(out, flight) < 0.03
        assert not out.said
    assert np.mean(tilts) < 2


@pytest.mark.parametrize("name", [name for name in VEHICLES if name != "an aeroplane"])
def test_a_vehicle_under_way_converges_and_its_turns_are_not_learned_as_bias(name):
    motion = VEHICLES[name].with_noise(gyro_bias=CALIBRATED)
    out = run(motion)
    assert rms(tilt_deg(out.wxyz, motion.truth)[3000:]) < 2
    assert np.abs(out.bias_deg[4000:] - np.degrees(CALIBRATED)).max() < 0.6
    assert abs(yaw_deg(out.wxyz, motion.truth)[-1] - yaw_deg(out.wxyz, motion.truth)[1000]) < 10
    assert overconfident(out, motion) < 0.03
    assert not out.said


@pytest.mark.parametrize("name", VEHICLES)
def test_with_an_uncalibrated_gyro_it_converges_later_and_says_so(name):
    motion = VEHICLES[name].with_noise(gyro_bias=CHEAP)
    out = run(motion)
    assert rms(tilt_deg(out.wxyz, motion.truth)[-3000:]) < 3
    assert overconfident(out, motion) < 0.1


def test_it_needs_no_forward_axis():
    motion = VEHICLES["a car in town, from mid-corner"].with_noise(gyro_bias=CALIBRATED)
    askew = Rotation.from_rotvec([1.0, -2.0, 0.5])
    sensed = {name: askew.inv().apply(getattr(motion, name)) for name in ("gyro", "accel")}
    out, straight = run(replace(motion, **sensed)), run(motion)
    turned = wxyz(rotation(out.wxyz) * askew.inv())
    ours, theirs = (rms(tilt_deg(each, motion.truth)[1000:]) for each in (turned, straight.wxyz))
    assert ours < theirs + 0.3


@pytest.mark.parametrize("rocking", [0, 0.006])
def test_a_start_in_mid_corner_or_mid_acceleration_shows_in_the_stddev(rocking):
    corner = vehicle(40, cruising(12), lambda t: 0.15 * ramp(t, -9, 15), rocking=rocking)
    pulling_away = vehicle(40, lambda t: 1.5 * ramp(t, -5, 4), lambda t: 0 * t, rocking=rocking)
    for motion in (corner, pulling_away):
        motion = motion.with_noise(gyro_bias=CALIBRATED)
        assert overconfident(run(motion), motion) < 0.33


def test_a_gyro_that_warms_up_on_a_robot_that_never_stops_shows_in_the_stddev():
    motion = vehicle(
        600, lambda t: ease(t, 5, 7), lambda t: ease(t, 5, 9) * np.sin(0.05 * t), hz=20
    )
    warming = 0.4 * (1 - np.exp(-np.arange(len(motion.gyro)) / (20 * 300)))
    motion = motion.with_noise(gyro_bias=CHEAP + np.radians(np.outer(warming, [1, -1, 1])))
    out = run(motion)
    assert np.abs(yaw_deg(out.wxyz, motion.truth)).max() > 30
    assert overconfident(out, motion) < 0.03


def test_vibration_that_aliases_into_the_gyro_raises_the_stddev():
    motion = vehicle(90, lambda t: ease(t, 5, 7), lambda t: 2 * np.sin(0.2 * ramp(t, 5, 99)))
    moving = (np.arange(9001) > 500)[:, None]
    shake = 0.05 * moving * np.diff(np.random.default_rng(0).normal(size=(9002, 3)), axis=0)
    motion = replace(motion, gyro=motion.gyro + shake).with_noise(gyro_bias=CALIBRATED)
    thinned = rows(motion, slice(None, None, 10))
    fast, slow = run(motion), run(thinned)
    assert slow.sigma_deg[200:, 0].mean() > 1.3 * fast.sigma_deg[2000:, 0].mean()
    assert rms(tilt_deg(slow.wxyz, thinned.truth)) < 2.3
    assert overconfident(slow, thinned) < 0.03
