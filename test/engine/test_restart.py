"""Starting from what an earlier run has learned."""

from dataclasses import replace

import numpy as np
import pytest
from helpers import carry_on, learned, restarted, rms, rotation, run, still, tilt_deg, wxyz, yaw_deg
from missions import with_errors
from vehicles import RTK, aided, mower

from quat_attitude.simulation import ease, from_angles, simulate
from quat_attitude.wire import inputs

ROBOT = mower(150, stop=(120, 140))
MOWING = with_errors(np.random.default_rng(5), ROBOT.motion, 1)
WHEELS, FIXES = list(ROBOT.odometry(hz=25)), list(ROBOT.fixes(errors=RTK))


def between(events, start_s, end_s):
    return [e for e in events if start_s <= (e[1] - MOWING.stamp_ns[0]) / 1e9 < end_s]


def errors(out, end_s):
    """Give tilt and yaw over the last second."""
    truth = MOWING.truth[end_s * 50 - 50 : end_s * 50]
    return np.array([rms(f(out.wxyz[-50:], truth)) for f in (tilt_deg, yaw_deg)])


def restart(events, at_s, absence_s, later=None, seconds=5):
    before = run(between(events, 0, at_s - 2)).pipeline
    return carry_on(restarted(before, absence_s), between(later or events, at_s, at_s + seconds))


@pytest.mark.parametrize(("at_s", "absence_s"), [(130, 2), (130, 50_000), (115, 2)])
def test_a_cheap_imu_is_as_good_within_five_seconds(at_s, absence_s):
    events = aided(MOWING, WHEELS, FIXES, mag=True)
    settled = errors(run(between(events, 0, at_s + 5)), at_s + 5)
    afresh = errors(run(between(events, at_s, at_s + 5)), at_s + 5)
    out = restart(events, at_s, absence_s)
    assert np.all(errors(out, at_s + 5) < 1.5 * settled + [0.03, 0.3])
    assert np.all(errors(out, at_s + 5) < afresh / 4)
    assert out.sigma_deg[-1, 1] < 13


def test_a_bias_that_the_power_cycle_has_changed_is_learned_again():
    shifted = replace(MOWING, gyro=MOWING.gyro + np.radians([0.1, -0.1, 0.5]))
    out = restart(aided(MOWING, WHEELS), 125, 5000, aided(shifted), 14)
    assert abs(yaw_deg(out.wxyz[-1], out.wxyz[0])) < 0.5


def test_iron_that_has_changed_is_not_vouched_for():
    loaded = replace(MOWING, mag=MOWING.mag + [15e-6, 0, -15e-6])
    out = restart(aided(MOWING, WHEELS, mag=True), 130, 5000, aided(loaded, mag=True))
    assert out.sigma_deg[-1, 1] > errors(out, 135)[1] / 2


@pytest.mark.parametrize("aids", [[WHEELS], [WHEELS, FIXES]], ids=["relative", "north"])
def test_yaw_is_kept_over_a_short_absence_at_rest(aids):
    events = aided(MOWING, *aids)
    last = run(between(events, 0, 128))
    brief, longer = restart(events, 130, 2), restart(events, 130, 30)
    assert abs(yaw_deg(last.wxyz[-1])) > 90
    assert np.abs(yaw_deg(brief.wxyz, last.wxyz[-1])).max() < 0.5
    assert brief.sigma_deg[0, 1] > 90  # until it has seen that the robot still stands
    assert last.sigma_deg[-1, 1] < brief.sigma_deg[-1, 1] < longer.sigma_deg[-1, 1] < 45
    assert longer.sigma_deg[-1, 1] > 14
    assert brief.from_north[-1] == last.from_north[-1]


@pytest.mark.parametrize(("at_s", "absence_s"), [(130, 100), (115, 2)], ids=["long", "under way"])
def test_otherwise_it_starts_at_zero_as_without_a_state(at_s, absence_s):
    out = restart(aided(MOWING, WHEELS, FIXES, mag=True), at_s, absence_s, aided(MOWING), 2)
    assert abs(yaw_deg(out.wxyz[0])) < 0.5
    assert out.sigma_deg[-1, 1] < 5
    assert not out.from_north.any()


def parked_again(before, after, mag=False, aids=()):
    first = run(aided(before.with_noise(1), mag=mag), mag_bias_stddev=[1e-7] * 3).pipeline
    again = restarted(first, 3, mag_bias_stddev=[1e-7] * 3)
    return carry_on(again, aided(after.with_noise(2), aids, mag=mag))


def test_a_robot_that_is_moving_or_lies_otherwise_on_its_return_has_lost_its_yaw():
    turning = simulate(lambda t: from_angles(0.4 * ease(t, -1, 1), 0 * t, 0 * t), 6, 100)
    assert parked_again(still(5), still(6)).sigma_deg[-1, 1] < 5
    assert parked_again(still(5), turning).sigma_deg[-1, 1] > 90
    assert parked_again(still(5), still(6, rpy_deg=(5, 0, 0))).sigma_deg[-1, 1] > 90


def test_a_yaw_that_turns_out_to_be_lost_is_never_steered_by():
    first = run(still(5).with_noise(1)).pipeline
    turning = simulate(lambda t: from_angles(0.4 * ease(t, -1, 1), 0 * t, 0 * t), 6, 100)
    for motion, steers in ((still(6), True), (turning, False)):
        again = restarted(first, 3, setpoint_rpy=[0, 0, 1])
        out = carry_on(again, aided(motion.with_noise(2)))
        assert (np.abs(out.command[:, 2]).max() > 0.01) == steers


def test_a_heading_source_shows_that_it_was_turned_meanwhile():
    turned = still(6, rpy_deg=(0, 0, 100))
    out = parked_again(still(5), turned, mag=True)
    assert abs(yaw_deg(out.wxyz[-1], turned.truth[-1])) < 1.5
    truth = tuple(wxyz(rotation(turned.truth[0])).tolist())
    poses = [(inputs.REFERENCE, ns, ns, (*truth, 0, 0, 0)) for ns in turned.stamp_ns[::20].tolist()]
    out = parked_again(still(5), turned, aids=poses)
    assert abs(yaw_deg(out.wxyz[-1], turned.truth[-1])) < 1.5


def test_the_aids_installation_is_kept_even_through_a_run_without_them():
    first = run(
        between(aided(MOWING, ROBOT.odometry(lambda t, v: 1.1 * v, hz=25), FIXES, mag=True), 0, 100)
    )
    second = carry_on(restarted(first.pipeline, 5000), between(aided(MOWING), 125, 130))
    before, after = learned(first), learned(second)
    assert after["ahead"][0] == pytest.approx(1 / 1.1, abs=0.02)
    for name in ("ahead", "antenna_arm", "delays", "hard_iron"):
        assert np.allclose(after[name], before[name], atol=0.003)
    assert after["iron_proven"]
