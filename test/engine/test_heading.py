"""The magnetometer and the reference."""

import re
from dataclasses import replace

import numpy as np
import pytest
from helpers import (
    angle_deg,
    carry_on,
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

from quat_attitude.engine.checkpoint import MAGNETOMETER_AID
from quat_attitude.floats import in_body
from quat_attitude.settings import Settings
from quat_attitude.simulation import ease
from quat_attitude.wire import inputs
from quat_attitude.wire.config import apply_change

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
def test_the_magnetometer_gives_heading_and_costs_neither_tilt_nor_timing(stream):
    out = fused(stream)
    assert rms(out.yaw_error[100:]) < 1.5
    assert np.array_equal(out.stamp_ns, MOTION.stamp_ns)
    assert rms(tilt_deg(out.wxyz, MOTION.truth)) < rms(tilt_deg(SIX_AXES.wxyz, MOTION.truth)) + 0.01
    assert "hard_iron" not in out.said


@pytest.mark.parametrize("size", [3e-6, 30e-6])
def test_a_field_that_dips_and_swings_does_not_tilt_the_estimate(size):
    motion = still(30, rpy_deg=(20, -10, 40)).with_noise()
    swing = size * np.sin(np.outer(TIME[:3001], [0.3, 0.5, 0.7]))
    out = run(imu_events(replace(motion, mag=motion.mag + swing), mag=True))
    assert tilt_deg(out.wxyz, run(motion).wxyz)[200:].max() < 0.1
    assert size > 10e-6 or "mag_contradicted" not in out.episodes


def test_use_mag_false_ignores_it():
    assert np.array_equal(fused(mags(), use_mag=False).wxyz, SIX_AXES.wxyz)


def test_a_late_magnetometer_is_slewed_to_and_the_variance_covers_the_wait():
    out = fused(mags(keep=slice(1000, None)))
    assert np.abs(np.diff(out.yaw_error)).max() < 0.35
    assert abs(out.yaw_error[-1]) < 1.5
    assert np.all(np.abs(out.yaw_error[1021:]) < 3 * out.sigma_deg[1021:, 1])


@pytest.mark.parametrize("attached", [False, True], ids=["passing a magnet", "carrying one"])
def test_a_disturbance_is_rejected(attached):
    extra = np.array([30e-6, -25e-6, 10e-6])
    during = ((TIME > 15) & (attached | (TIME < 22)))[:, None]
    out = fused(mags(MOTION.mag + during * (extra if attached else in_body(MOTION.truth, extra))))
    assert np.abs(out.yaw_error[100:]).max() < 3


def test_an_uncalibrated_magnetometer_is_never_overconfident_and_its_offset_is_reported():
    iron = np.array([-12e-6, -15e-6, 8e-6])
    out = fused(mags(MOTION.mag + iron))
    assert np.all(out.sigma_deg[21:300, 1] > 15)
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
    assert abs(out.yaw_error[2050]) < 0.5
    assert out.yaw_error[2600] == pytest.approx(60, abs=0.5)
    assert np.abs(np.diff(out.yaw_error[100:])).max() < 0.35
    assert out.said["rejected reference"].count == 1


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


ROVER = driving(
    60, lambda t: 0 * t, lambda t: 1 + sum(np.pi / 2 * ease(t, s, s + 3) for s in range(5, 60, 10))
)
ROVER = ROVER.with_noise(gyro_bias=(0.005, -0.004, 0.006))


@pytest.mark.parametrize("motion", [MOTION, ROVER], ids=["hand-held", "rover"])
@pytest.mark.parametrize("axes", [np.diag([1, -1, -1]), [[0, 1, 0], [1, 0, 0], [0, 0, -1]]])
def test_a_magnetometer_with_other_axes_is_named_and_not_called_iron(motion, axes):
    out = run(imu_events(replace(motion, mag=motion.mag @ np.transpose(axes)), mag=True))
    assert out.episodes.keys() - {"rejected magnetometer"} == {"mag_contradicted"}
    assert "calibrate" in out.said["mag_contradicted"].text
    assert out.sigma_deg[-1, 1] > 40
    assert rms(tilt_deg(out.wxyz, run(motion).wxyz)) < 0.1


@pytest.mark.parametrize("scale", [1e4, 1e6, 1e7, 1e10, 1e-7, 1 / 0.15e-6])
@pytest.mark.parametrize("stated", [False, True])
def test_the_field_may_have_any_unit_and_mag_bias_has_the_same(scale, stated):
    iron = np.array([-12e-6, -15e-6, 8e-6])

    def heading(factor):
        bias = {
            f"mag_bias_{axis}": part * factor * stated
            for axis, part in zip("xyz", iron, strict=True)
        }
        return fused(mags((MOTION.mag + iron) * factor), **bias)

    out = heading(scale)
    assert np.abs(out.yaw_error - heading(1).yaw_error).max() < 0.05
    if not stated:
        advised = float(re.search(r"mag_bias_x: ([^,]+)", out.said["hard_iron"].text)[1])
        assert advised == pytest.approx(iron[0] * scale, rel=0.1)


@pytest.mark.parametrize("factor", [1e-9, 1e9])
def test_a_wild_first_reading_does_not_fix_the_unit(factor):
    field = MOTION.mag.copy()
    field[:3] *= factor
    assert rms(fused(mags(field)).yaw_error[1500:]) < 1.5


def test_a_stated_unit_skips_what_is_far_from_the_earths_field():
    assert np.abs(fused(mags(MOTION.mag * 1e4), mag_unit="gauss").yaw_error[100:]).max() < 2
    out = fused(mags(MOTION.mag * 1e4), mag_unit="T")
    assert np.array_equal(out.wxyz, SIX_AXES.wxyz)
    assert "mag_unit" in out.said["bad_mags"].text


def test_parked_for_hours_under_a_drifting_gyro_heading_holds():
    motion = still(3 * 3600, hz=2.5, rpy_deg=(3, -2, 70)).with_noise()
    wander = 0.002 * np.sin(np.arange(len(motion.gyro)) / 400)[:, None]
    out = run(imu_events(replace(motion, gyro=motion.gyro + wander), mag=True))
    assert np.abs(yaw_deg(out.wxyz, motion.truth)[50:]).max() < 2
    assert out.sigma_deg[-1, 1] > 15


def test_a_slow_turn_after_a_long_stay_is_followed():
    motion = driving(300, lambda t: 0 * t, lambda t: np.radians(0.3) * ramp(t, 150, 999), hz=10)
    out = run(imu_events(motion.with_noise(), mag=True))
    assert np.abs(yaw_deg(out.wxyz, motion.truth)[20:]).max() < 4


@pytest.mark.parametrize("fault", ["scale", "bias"])
def test_a_healthy_compass_wins_over_a_gyro_that_drifts_while_turning(fault):
    motion = driving(240, lambda t: 0 * t, lambda t: 0.3 * ramp(t, 5, 999), hz=20).with_noise()
    share = np.linspace(0, 1, len(motion.gyro))[:, None]
    gyro = (
        motion.gyro * (1 + 0.08 * share) if fault == "scale" else motion.gyro + share * [0, 0, 0.04]
    )
    out = run(imu_events(replace(motion, gyro=gyro), mag=True))
    assert rms(yaw_deg(out.wxyz, motion.truth)[200:]) < 1.5
    assert not out.said


@pytest.mark.parametrize("healthy", [True, False])
def test_switched_off_live_the_compass_is_disabled_with_its_warning(healthy):
    stream = merged(imu_events(MOTION), mags(MOTION.mag * ([1, 1, 1] if healthy else [1, -1, -1])))
    before = run(stream[:6000])
    assert ("mag_contradicted" in before.said) != healthy
    apply_change(before.pipeline, Settings(), {"use_mag": False})
    after = carry_on(before.pipeline, stream[6000:])
    assert not after.said
    assert after.status.heading_source == after.status.aids[MAGNETOMETER_AID].state == 0
    left_at = 0 if healthy else yaw_deg(before.wxyz[-1], MOTION.truth[2999])
    assert angle_deg(after.wxyz[-1], turned(left_at)[-1]) < 1.5
    assert after.sigma_deg[-1, 1] < 15
