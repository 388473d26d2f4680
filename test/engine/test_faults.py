"""Faulty IMUs, and healthy ones that only look faulty."""

from dataclasses import replace

import numpy as np
import pytest
from helpers import (
    angle_deg,
    corrupted,
    driving,
    imu_events,
    overconfident,
    ramp,
    rotation,
    rows,
    run,
    still,
    tilt_deg,
    tumbling,
    yaw_deg,
)

from quat_attitude import estimate, findings
from quat_attitude.floats import GRAVITY
from quat_attitude.simulation import demo_flight, ease, from_angles, simulate

BIAS = (0.004, -0.003, 0.005)
AIMED = {"setpoint_rpy": [0.5, 0, 0]}


def waved(seconds, size=1.0, hz=100, stop=1e9):
    """At rest for 3 s, then turned about every axis. At size 1 the tilt reaches 30°."""

    def attitude(t):
        k = ease(t, 3, 5) * (1 - ease(t, stop - 1, stop))
        tilt = k * size * 0.5
        return from_angles(k * np.sin(0.6 * t), tilt * np.sin(t + 1), tilt * np.sin(1.4 * t))

    return simulate(attitude, seconds, hz)


WAVED = waved(25).with_noise(gyro_bias=BIAS)
ROVER = driving(20, lambda t: 0.5 * ease(t, 2, 4), lambda t: 0.4 * ramp(t, 5, 17))
ROVER = ROVER.with_noise(gyro_bias=BIAS)


def assert_distrusted(out, rows):
    assert np.flatnonzero(out.trusted[rows]).size == 0
    assert np.all(out.sigma_deg[rows] > 90)
    assert not out.command[rows].any()


@pytest.mark.parametrize("size", [1, 0.4], ids=["brisk", "gentle"])
@pytest.mark.parametrize(
    ("matrix", "words"),
    [
        (np.eye(3) / 2, "rates are half of"),
        (np.eye(3) * 2, "rates are twice"),
        (np.eye(3) / 4, "rates are a quarter of"),
        (np.eye(3) / 57.3, "radians twice"),
        (np.diag([-1, 1, 1]), "x is reversed"),
        (np.diag([1, -1, 1]), "y is reversed"),
        (np.diag([1, 1, -1]), "z is reversed"),
        (np.diag([1, -1, -1]), "y and z are reversed"),
        (np.diag([0.5, 1, 1]), "x reads half of"),
        ([[0, 1, 0], [1, 0, 0], [0, 0, 1]], "are its y, x, z"),
        ([[0, -1, 0], [1, 0, 0], [0, 0, 1]], "are its y, -x, z"),
        ([[0, 1, 0], [0, 0, 1], [1, 0, 0]], "are its z, x, y"),
    ],
)
def test_a_miswired_gyro_is_distrusted_and_the_fault_is_named(matrix, words, size):
    motion = waved(25, size).with_noise(gyro_bias=BIAS)
    out = run(replace(motion, gyro=motion.gyro @ np.transpose(matrix)), **AIMED)
    assert words in out.said["gyro_contradicted"].text
    assert out.said["gyro_contradicted"].level == findings.ERROR
    shows = np.argmax(tilt_deg(out.wxyz, motion.truth) > 3)
    assert_distrusted(out, slice(shows + 500, None))
    assert out.command[:300].all(axis=0).any()


def test_rates_in_the_world_frame_are_distrusted():
    motion = tumbling(25).with_noise()
    out = run(replace(motion, gyro=rotation(motion.truth).apply(motion.gyro)), **AIMED)
    assert "world frame" in out.said["gyro_contradicted"].text
    assert_distrusted(out, slice(np.argmax(tilt_deg(out.wxyz, motion.truth) > 10) + 500, None))


def test_degrees_show_in_gentle_motion():
    motion = simulate(
        lambda t: from_angles(0 * t, 0.02 * np.sin(t) * ease(t, 3, 4), 0 * t), 15, 100
    )
    assert "degrees" in run(replace(motion.with_noise(), gyro=np.degrees(motion.gyro))).said


@pytest.mark.parametrize("hz", [3.5, 4.5])
def test_fast_shaking_is_no_fault_of_the_gyro(hz):
    motion = simulate(lambda t: from_angles(0 * t, 0 * t, np.sin(2 * np.pi * hz * t) / 2), 12, 200)
    assert run(motion.with_noise()).episodes == {}


def test_a_fault_too_small_to_name_raises_sigma_by_degrees():
    motion = tumbling(40).with_noise()
    outs = [run(replace(motion, gyro=motion.gyro * scale)) for scale in (1, 0.85, 0.7)]
    sigmas = [np.mean(out.sigma_deg[1000:, 0].clip(max=20)) for out in outs]
    assert sigmas[0] < 1 < sigmas[1] < sigmas[2]


def test_distrust_outlasts_the_motion_and_ends_only_when_the_gyro_is_shown_right():
    motion = waved(50, stop=15).with_noise(gyro_bias=BIAS)
    assert_distrusted(run(replace(motion, gyro=motion.gyro * [1, -1, 1])), slice(1000, None))

    motion = waved(60).with_noise(gyro_bias=BIAS)
    out = run(corrupted(motion, "gyro", slice(1500), motion.gyro[:1500] * [1, -1, 1]))
    assert not out.said
    ((began, ended),) = out.episodes["gyro_contradicted"].intervals
    assert 3 < began < 9
    assert 15 < ended < 40
    assert "y is reversed" in out.episodes["gyro_contradicted"].finding.text
    assert tilt_deg(out.wxyz, motion.truth)[4500:].max() < 1


def test_axes_that_have_not_turned_are_not_blamed():
    flight = demo_flight()
    track = estimate(flight.stamp_ns, flight.gyro * [1, -1, 1], flight.accel)
    assert "The gyro's y is reversed." in track.findings[0]


def test_turning_about_a_healthy_axis_does_not_clear_the_faulty_one():
    def attitude(t):
        pitch = 0.5 * np.sin(t) * ease(t, 3, 5) * (1 - ease(t, 14, 15))
        return from_angles(0 * t, pitch, 0.5 * np.sin(1.4 * t) * ease(t, 16, 17))

    motion = simulate(attitude, 60, 50).with_noise()
    assert_distrusted(run(replace(motion, gyro=motion.gyro * [1, -1, 1])), slice(500, None))


@pytest.mark.parametrize("motion", [WAVED, ROVER], ids=["waved", "rover"])
@pytest.mark.parametrize("zero", [False, True], ids=["repeats", "all zero"])
def test_a_frozen_imu_is_distrusted_and_its_rate_is_not_integrated(motion, zero):
    for field in ("gyro", "accel"):
        motion = corrupted(
            motion, field, slice(1000, 1500), getattr(motion, field)[1000] * (not zero)
        )
    out = run(motion, **AIMED)
    assert_distrusted(out, slice(1015, 1500))
    assert angle_deg(out.wxyz[1015], out.wxyz[1499]) < 1
    assert out.episodes["frozen"].seconds() == pytest.approx(4.9, abs=0.1)
    assert out.trusted[-1]
    assert tilt_deg(out.wxyz, motion.truth)[-1] < 1
    assert overconfident(out, motion) < 0.01


@pytest.mark.parametrize("field", ["gyro", "accel"])
@pytest.mark.parametrize("axis", range(3))
def test_a_stuck_axis_is_named(field, axis):
    out = run(corrupted(WAVED, field, (slice(800, None), axis), getattr(WAVED, field)[800, axis]))
    assert f"{'xyz'[axis]} axis is stuck" in out.said["stuck"].text
    assert field in out.said["stuck"].text
    assert_distrusted(out, slice(860, None))


@pytest.mark.parametrize("value", [0.003, -0.4, 21.5, 56.7])
@pytest.mark.parametrize("axes", [[2], [1, 2]])
def test_an_axis_that_is_stuck_from_the_first_sample_is_named(axes, value):
    out = run(corrupted(ROVER, "gyro", (slice(None), axes), value), **AIMED)
    assert out.episodes.keys() - {"unsure_tilt", "unsure_yaw"} == {"stuck"}
    assert_distrusted(out, slice(100, None))


def test_a_whole_gyro_that_is_stuck_from_the_first_sample_is_named():
    assert "stuck" in run(corrupted(ROVER, "gyro", slice(None), (0.3, -2, 1))).said


def parking(accel_step):
    """A quiet IMU whose firmware prints two decimals: it shakes while driving, and then parks."""
    motion = driving(20, lambda t: ease(t, 2, 3) - ease(t, 8, 9), lambda t: 0 * t)
    rough = np.where((np.arange(2001) > 200) & (np.arange(2001) < 900), 40, 1)[:, None]
    gyro, accel = np.random.default_rng(0).normal(size=(2, 2001, 3)) * rough
    gyro = motion.gyro + (0.021, -0.038, 0.009) + gyro * 7e-4
    accel = motion.accel + (0.1, -0.2, 0) + accel * 0.008
    return coarse(replace(motion, gyro=gyro, accel=accel), 0.01, accel_step)


def test_a_coarse_axis_that_sticks_while_the_others_shake_is_named():
    out = run(corrupted(parking(0.01), "gyro", (slice(500, None), 2), 0.02))
    assert "z axis is stuck" in out.said["stuck"].text
    assert not out.trusted[600:].any()


def coarse(motion, gyro_step, accel_step):
    gyro, accel = np.round(motion.gyro / gyro_step), np.round(motion.accel / accel_step)
    return replace(motion, gyro=gyro * gyro_step, accel=accel * accel_step)


def fourfold(motion):
    held = np.arange(len(motion.gyro)) // 4 * 4
    return replace(motion, gyro=motion.gyro[held], accel=motion.accel[held])


def chattering():
    """As from a physics engine: it settles smoothly, its contacts chatter, and then it sleeps."""
    motion = still(10, rpy_deg=(1, 2, 0))
    accel = motion.accel + 1e-3 * np.exp(-np.arange(1001) / 50)[:, None]
    accel[300:600] += np.random.default_rng(0).normal(size=(300, 3))
    return replace(motion, accel=accel)


HALTING = waved(25, stop=12)
SOUND = {
    "noiseless at rest": still(10),
    "noiseless, coming to rest": HALTING,
    "noiseless steady turn": driving(20, lambda t: 2 * ease(t, 1, 3), lambda t: ramp(t, 4, 99) / 2),
    "chattering contacts": chattering(),
    "dead band": replace(ROVER, gyro=np.where(abs(ROVER.gyro) < 0.02, 0, ROVER.gyro)),
    "each sample four times": fourfold(WAVED),
    "coarse steps": coarse(HALTING.with_noise(gyro_bias=BIAS), 0.01, 0.15),
    "two decimals, parked after a drive": parking(0.01),
    "the same, with two decimals of g": parking(0.098),
    "a flip": simulate(lambda t: from_angles(0 * t, 0 * t, 6.28 * ease(t, 4, 4.5)), 12, 200),
    "a large bias": still(15).with_noise(gyro_bias=np.radians([20, -15, 10])),
}


@pytest.mark.parametrize("name", SOUND)
def test_what_is_healthy_is_never_distrusted(name):
    out = run(SOUND[name])
    assert out.trusted.all()
    assert not out.episodes


@pytest.mark.parametrize("missing", [0, np.nan], ids=["zero", "marked absent"])
@pytest.mark.parametrize("every", [1, 4])
def test_rates_and_acceleration_in_separate_messages_are_joined(missing, every):
    whole, stream = waved(12, hz=400).with_noise(gyro_bias=BIAS), []
    nothing = (missing,) * 3
    for i, (kind, arrival_ns, stamp_ns, v) in enumerate(imu_events(whole)):
        if i % every == 0:
            stream.append((kind, arrival_ns - 9000, stamp_ns - 9000, nothing + v[3:]))
        stream.append((kind, arrival_ns, stamp_ns, v[:3] + nothing + v[6:]))
    out = run(stream)
    assert angle_deg(out.wxyz[-4000:], run(whole).wxyz[-4000:]).max() < 0.25
    assert np.array_equal(out.stamp_ns[-4000:], whole.stamp_ns[-4000:])
    assert "split_messages" in out.said
    assert "non_finite" not in out.episodes


@pytest.mark.parametrize("axis", range(3))
@pytest.mark.parametrize(("field", "size"), [("gyro", 8.7), ("gyro", -35), ("accel", -327.68)])
def test_a_lone_wild_sample_is_rejected_and_counted(field, size, axis):
    where = slice(450, None, 300), axis
    out = run(corrupted(WAVED, field, where, getattr(WAVED, field)[where] + size))
    assert angle_deg(out.wxyz, run(WAVED).wxyz).max() < 0.1
    assert out.counts.spikes == len(out.episodes["spikes"].intervals) == 7


@pytest.mark.parametrize("samples", [2, 3, 10])
def test_a_real_knock_is_kept(samples):
    motion = simulate(
        lambda t: from_angles(0.03 * ramp(t * 100, 400, 400 + samples), 0 * t, 0 * t), 6, 100
    )
    out = run(motion.with_noise())
    assert abs(yaw_deg(out.wxyz[-1], motion.truth[-1])) < 0.1
    assert out.counts.spikes == 0


@pytest.mark.parametrize(
    "restamp",
    [
        lambda s: s // 10**9 * 10**9 + s % 10**9 // 1000,
        lambda s: s // 1000,
        lambda s: s // 10**6,
        lambda s: (s - s[0] + 10**7) * 1000,
    ],
    ids=["µs in nanosec", "µs", "ms", "a thousand times too fast"],
)
def test_stamps_at_the_wrong_pace_give_way_to_arrival(restamp):
    out = run(imu_events(replace(WAVED, stamp_ns=restamp(WAVED.stamp_ns)), arrival=WAVED.stamp_ns))
    assert angle_deg(out.wxyz[-1], WAVED.truth[-1]) < 1
    assert "timed_by_arrival" in out.said


@pytest.mark.parametrize("unit_ns", [10**3, 10**6, 10**9])
def test_estimate_refuses_stamps_that_are_not_nanoseconds(unit_ns):
    with pytest.raises(ValueError, match="not in nanoseconds"):
        estimate(WAVED.stamp_ns // unit_ns, WAVED.gyro, WAVED.accel)


@pytest.mark.parametrize("arrivals", [True, False])
def test_a_stop_is_a_gap_with_constant_dt_too(arrivals):
    motion = rows(ROVER, np.r_[:800, 1100:2001])
    out = run(imu_events(motion, arrival=motion.stamp_ns * arrivals), constant_dt=0.01)
    assert out.counts.gaps == 1
    assert overconfident(out, motion) == 0


@pytest.mark.parametrize("start_s", [0.3, 1.5, 10])
def test_an_accelerometer_in_g_may_fall_freely_soon_after_the_start(start_s):
    motion = simulate(lambda t: from_angles(0.5 * ramp(t, 0.1, 99), 0 * t + 0.3, 0 * t), 25, 100)
    motion = motion.with_noise()
    fall = slice(round(100 * start_s), round(100 * start_s) + 300)
    weightless = np.random.default_rng(0).normal(size=(300, 3)) * 0.003
    out = run(corrupted(replace(motion, accel=motion.accel / GRAVITY), "accel", fall, weightless))
    assert angle_deg(out.wxyz[1:], out.wxyz[:-1])[fall.start :].max() < 2
    assert out.said.keys() == {"in_g"}
    assert out.trusted[-1]
    assert tilt_deg(out.wxyz[-1], motion.truth[-1]) < 2
