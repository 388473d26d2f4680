"""The magnetometer and the reference."""

import re

import numpy as np
import pytest
from helpers import (
    angle_deg,
    driving,
    imu_events,
    merged,
    ramp,
    rms,
    rotation,
    run,
    still,
    tilt_deg,
    tumbling,
    wxyz,
    yaw_deg,
)
from scipy.spatial.transform import Rotation

from quat_attitude.simulation import in_body
from quat_attitude.wire import inputs

SECOND = 10**9
MOTION = tumbling(40, yaw=2.0).with_noise(gyro_bias=(0.005, -0.004, 0.006))
SIX_AXES = run(MOTION)
TIME = np.arange(4001) / 100


def mags(values=MOTION.mag, keep=slice(None), off_ns=0):
    pairs = zip(MOTION.stamp_ns[keep].tolist(), values[keep].tolist(), strict=True)
    return [(inputs.MAG, stamp, stamp + off_ns, tuple(field)) for stamp, field in pairs]


def references(truth=MOTION.truth, keep=slice(0, None, 10), late_s=0.0, variances=(0, 0, 1e-4)):
    pairs = zip(MOTION.stamp_ns[keep].tolist(), truth[keep].tolist(), strict=True)
    return [
        (inputs.REFERENCE, stamp + int(late_s * SECOND), stamp, (*q, *map(float, variances)))
        for stamp, q in pairs
    ]


def turned(degrees):
    return wxyz(
        Rotation.from_rotvec(np.outer(np.radians(degrees + 0 * TIME), [0, 0, 1]))
        * rotation(MOTION.truth)
    )


def fused(*streams, **settings):
    out = run(merged(imu_events(MOTION), *streams), **settings)
    out.yaw_error = yaw_deg(out.wxyz, MOTION.truth)
    return out


@pytest.mark.parametrize(
    "stream",
    [
        mags(),
        mags(keep=slice(None, None, 23)),
        mags(np.where(np.arange(4001)[:, None] % 2, np.nan, MOTION.mag)),
        mags(off_ns=12 * SECOND),
        mags(MOTION.mag[np.r_[0, 0, 0:3999]]),
    ],
    ids=["plain", "slow", "half NaN", "12 s off", "delayed 20 ms"],
)
def test_the_magnetometer_gives_heading_and_never_touches_tilt_or_timing(stream):
    out = fused(stream)
    assert rms(out.yaw_error[100:]) < 1.5
    assert np.array_equal(out.stamp_ns, MOTION.stamp_ns)
    assert tilt_deg(out.wxyz, SIX_AXES.wxyz).max() < 1e-5
    assert "hard_iron" not in out.said


def test_use_mag_false_ignores_it():
    assert np.array_equal(fused(mags(), use_mag=False).wxyz, SIX_AXES.wxyz)


def test_a_late_magnetometer_is_slewed_to_and_the_variance_covers_the_wait():
    out = fused(mags(keep=slice(1000, None)))
    assert np.abs(np.diff(out.yaw_error)).max() < 0.35
    assert abs(out.yaw_error[-1]) < 1.5
    assert np.all(np.abs(out.yaw_error[1020:]) < 3 * out.sigma_deg[1020:, 1])


@pytest.mark.parametrize("attached", [False, True], ids=["passing a magnet", "carrying one"])
def test_a_disturbance_is_rejected(attached):
    extra = np.array([30e-6, -25e-6, 10e-6])
    during = ((TIME > 15) & (attached | (TIME < 22)))[:, None]
    out = fused(mags(MOTION.mag + during * (extra if attached else in_body(MOTION.truth, extra))))
    assert np.abs(out.yaw_error[100:]).max() < 3


def test_an_uncalibrated_magnetometer_is_never_overconfident_and_its_offset_is_reported():
    iron = np.array([-12e-6, -15e-6, 8e-6])
    out = fused(mags(MOTION.mag + iron))
    assert np.all(out.sigma_deg[20:300, 1] > 15)
    assert np.mean(np.abs(out.yaw_error[20:]) < 3 * out.sigma_deg[20:, 1]) > 0.97
    assert abs(out.yaw_error[-1]) < 3
    said = {
        n: float(v) for n, v in re.findall(r"(mag_bias_.): (\S+e-\d+)", out.said["hard_iron"].text)
    }
    np.testing.assert_allclose(list(said.values()), iron, atol=1.5e-6)
    assert rms(fused(mags(MOTION.mag + iron), **said).yaw_error[100:]) < 3


def test_a_heading_source_sees_through_a_turn_from_the_first_sample():
    motion = driving(90, lambda t: 0 * t, lambda t: np.radians(3) * ramp(t, -9, 999)).with_noise()
    out = run(imu_events(motion, mag=True))
    assert np.abs(yaw_deg(out.wxyz, motion.truth)[-2000:]).max() < 5


@pytest.mark.parametrize("late_s", [0, 0.12, 0.5])
@pytest.mark.parametrize(
    "variances", [(0, 0, 0), (0, 0, 1e-4), (1e-4, 1e-4, 1e-4), (1e6, 1e6, 1e-4)]
)
def test_a_reference_gives_heading_even_when_late(late_s, variances):
    out = fused(references(late_s=late_s, variances=variances))
    assert rms(out.yaw_error[100:]) < 0.3
    assert rms(tilt_deg(out.wxyz, MOTION.truth)) < 0.3
    assert not out.said


def test_a_reference_may_have_any_sign_and_length():
    scaled = MOTION.truth * np.where(np.arange(4001) % 20, 2.0, -1.0)[:, None]
    assert np.array_equal(fused(references(scaled)).wxyz, fused(references()).wxyz)


def test_a_reference_is_weighted_by_its_covariance():
    noisy = turned(np.random.default_rng(0).normal(size=4001) * 5)
    trusted, doubted = (fused(references(noisy, variances=(0, 0, v))) for v in (1e-3, 1e-2))
    assert rms(doubted.yaw_error[1000:]) < 1
    assert doubted.sigma_deg[-1, 1] > trusted.sigma_deg[-1, 1]


def test_a_planar_reference_does_not_flatten_a_ramp():
    motion = still(10, rpy_deg=(0, -10, 0)).with_noise()
    flat = (np.cos(0.5), 0.0, 0.0, np.sin(0.5), 0.0, 0.0, 0.0)
    stream = [(inputs.REFERENCE, stamp, stamp, flat) for stamp in motion.stamp_ns[::10].tolist()]
    angles = rotation(run(merged(imu_events(motion), stream)).wxyz[-1]).as_euler("ZYX")
    np.testing.assert_allclose(angles, [1, np.radians(-10), 0], atol=0.005)


def test_outliers_are_rejected_and_lasting_disagreement_realigns():
    out = fused(references(turned(np.where(np.arange(4001) % 130 == 50, 70, 0))))
    assert np.abs(out.yaw_error[100:]).max() < 0.5
    out = fused(references(turned(np.where(TIME > 20, 60, 0))))
    assert abs(out.yaw_error[2150]) < 0.5
    assert out.yaw_error[2600] == pytest.approx(60, abs=0.5)
    assert np.abs(np.diff(out.yaw_error[100:])).max() < 0.35
    assert out.counts.realignments == 1


def test_a_reference_owns_heading_over_the_magnetometer_even_after_it_stops():
    out = fused(mags(), references(turned(40), keep=slice(500, 2000, 10)))
    assert out.yaw_error[-1] == pytest.approx(40, abs=1)


def test_unusable_references_change_nothing_and_are_reported():
    zero, stale = references(0 * MOTION.truth), references(late_s=0.8)
    out = fused(zero, stale[:-10], references(variances=(0, 0, np.nan)))
    assert np.array_equal(out.wxyz, SIX_AXES.wxyz)
    assert out.said.keys() == {"bad_references", "untimely_references"}


@pytest.mark.parametrize("frame", ["enu", "ned"])
@pytest.mark.parametrize("mag", [False, True])
def test_zero_yaw_makes_the_present_heading_zero_and_it_stays_so(mag, frame):
    motion = still(20, rpy_deg=(10, 20, 70)).with_noise()
    zeroing = [(inputs.ZERO_YAW, int(motion.stamp_ns[500]), 0, ())]
    out = run(merged(imu_events(motion, mag=mag), zeroing), yaw_offset=1.0, world_frame=frame)
    yaw = rotation(out.wxyz).as_euler("ZYX", degrees=True)[:, 0]
    assert abs(yaw[500]) > 10
    assert np.abs(yaw[501:]).max() < 0.5


def test_a_reset_is_a_fresh_start():
    stream = list(imu_events(MOTION, mag=True))
    out = run([*stream[:2000], (inputs.RESET, 0, 0, ()), *stream[2000:]])
    assert np.array_equal(out.wxyz[1000:], run(stream[2000:]).wxyz)
    assert angle_deg(out.wxyz[999], MOTION.truth[999]) < 3


def test_a_magnetometer_with_other_axes_is_reported():
    out = fused(mags(MOTION.mag[:, [1, 0, 2]] * [1, 1, -1]))
    assert "unfit_mag" in out.said
    assert out.sigma_deg[-1, 1] > 60
