"""The gimbal warning, the error, and the rate command, open and closed loop."""

import random
from dataclasses import replace

import numpy as np
import pytest
from helpers import (
    NO_ORIENTATION,
    angle_deg,
    carry_on,
    imu_events,
    merged,
    rotation,
    run,
    still,
    tilt_deg,
    wxyz,
)
from scipy.spatial.transform import Rotation

from quat_attitude.floats import turn
from quat_attitude.settings import Settings
from quat_attitude.simulation import RigidBody, demo_flight, from_angles, simulate
from quat_attitude.wire import inputs
from quat_attitude.wire.config import apply_change, start

LEVEL = still(2)


def setpoints(motion, values, every=10):
    stamps = motion.stamp_ns[::every].tolist()
    quaternions = np.broadcast_to(np.array(values, float), (len(stamps), 4)).tolist()
    return [(inputs.SETPOINT, t, 0, tuple(q)) for t, q in zip(stamps, quaternions, strict=True)]


def aimed(target, motion=LEVEL, **settings):
    return run(merged(setpoints(motion, target), imu_events(motion)), **settings)


def fly(body, target, seconds, disturbance=(0, 0, 0), **settings):
    """Close the loop, with the set-point's sign flipping at random. Give the true attitudes."""
    rpy = rotation(body.attitude).as_euler("xyz")
    pipeline = start(Settings().updated({"initial_rpy": rpy, **settings}))
    signs, path = random.Random(0), []
    both = [tuple(float(sign * part) for part in target) for sign in (1, -1)]
    for _ in range(seconds * 50):
        stamp_ns, gyro, accel = body.sense()
        aim = inputs.SETPOINT, stamp_ns, 0, signs.choice(both)
        sample = inputs.IMU, stamp_ns, stamp_ns, gyro + accel + NO_ORIENTATION
        inputs.feed_all(pipeline, [aim, sample], path.append)
        command = path[-1].command
        body.step([part / 2**24 + push for part, push in zip(command, disturbance, strict=True)])
        path[-1] = body.attitude
    return np.array(path)


def test_the_warning_comes_and_goes_once_for_each_pass_and_attitude_stays_smooth():
    flight = demo_flight()
    out = run(flight)
    margin = 90 - np.abs(rotation(flight.truth).as_euler("ZYX", degrees=True)[:, 1])
    assert out.warning[margin < 9.5].all()
    assert not out.warning[margin > 12.5].any()
    assert out.counts.gimbal_warnings == 2
    assert np.abs(np.diff(out.wxyz, axis=0)).max() < 0.01


def test_hovering_at_the_margin_does_not_chatter():
    def hover(t):
        return from_angles(0 * t, np.radians(80 + 0.8 * np.sin(9 * t)), 0 * t)

    assert run(simulate(hover, 5, 100).with_noise()).counts.gimbal_warnings == 1


@pytest.mark.parametrize(("bank_deg", "warnings"), [(0, 1), (9, 1), (11, 0)])
def test_a_pass_between_two_samples_is_caught(bank_deg, warnings):
    start = Rotation.from_euler("XY", [bank_deg, 22], degrees=True)

    def flip(t):
        return wxyz(start * Rotation.from_rotvec(np.outer(t, [0, np.radians(450), 0])))

    out = run(simulate(flip, 0.4, 10), source="gyro", initial_rpy=start.as_euler("xyz"))
    assert np.abs(rotation(out.wxyz).as_euler("ZYX", degrees=True)[:, 1]).max() < 70
    assert out.counts.gimbal_warnings == warnings
    assert not out.warning[-1]


def test_the_monitor_follows_the_sequence():
    on_its_side = still(0.1, rpy_deg=(90, 0, 0))
    found = [run(on_its_side, euler_sequence=s).warning[-1] for s in ("ZYX", "ZXY", "ZXZ")]
    assert found == [False, True, False]
    assert run(LEVEL, euler_sequence="ZXZ").warning.all()


def test_the_error_is_from_the_setpoint_to_the_attitude_and_the_command_opposes_it():
    motion, target = still(1, rpy_deg=(20, -10, 0)), turn([0.3, -0.1, 0.05])
    out = aimed(-target, motion, yaw_weight=1)
    expected = wxyz(rotation(target).inv() * rotation(motion.truth[-1]))
    expected *= np.sign(expected[0])
    np.testing.assert_allclose(out.error[-1], expected, atol=1e-4)
    np.testing.assert_allclose(out.command[-1], -4 * 2 * expected[1:], atol=1e-3)


def test_there_is_no_setpoint_until_one_is_given():
    out = run(LEVEL)
    assert not out.has_setpoint.any()
    assert not out.command.any()


def test_limits_keep_the_direction():
    target = turn([0.5, -1, 0.8])
    free = aimed(target, max_rate=30).command[-1]
    limited, slow_yaw = aimed(target).command[-1], aimed(target, max_yaw_rate=0.1).command[-1]
    assert 0.999999 < np.linalg.norm(limited) <= 1
    assert 0.099999 < slow_yaw[2] <= 0.1
    for command in (limited, slow_yaw):
        np.testing.assert_allclose(np.cross(command, free), 0, atol=1e-5)


def test_the_command_is_zero_before_the_first_levelling():
    accel = LEVEL.accel * (np.arange(201) >= 50)[:, None]
    out = aimed(turn([0.3, 0, 0]), replace(LEVEL, accel=accel))
    assert not out.command[:50].any()
    assert np.all(out.command[50:, 0] > 0.9)


@pytest.mark.parametrize(("settings", "last"), [({}, 50), ({"setpoint_timeout": 0}, 200)])
def test_an_old_setpoint_stops_commanding_but_still_has_an_error(settings, last):
    out = run(merged(setpoints(LEVEL, turn([0.3, 0, 0]))[:1], imu_events(LEVEL)), **settings)
    assert np.flatnonzero(out.command[:, 0]).max() == last
    assert out.error[-1, 1] == pytest.approx(-np.sin(0.15), abs=1e-5)


def test_the_setting_never_times_out_but_silence_stops_the_command():
    out = run(LEVEL, setpoint_rpy=[0.3, 0, 0])
    assert out.command[-1, 0] > 0.9
    assert out.status.latest.command == (0, 0, 0)


@pytest.mark.parametrize(("hz", "seconds"), [(100, 0.1), (10, 0.5)])
def test_the_input_timeout_is_a_tenth_of_a_second_or_five_periods(hz, seconds):
    assert run(still(2, hz)).status.latest.timeout_ns == seconds * 10**9


@pytest.mark.parametrize("kind", [inputs.RESET, inputs.ZERO_YAW])
def test_reset_and_zero_yaw_drop_the_setpoint(kind):
    stream = merged(imu_events(LEVEL), [(kind, int(LEVEL.stamp_ns[100]), 0, ())])
    out = run(stream, setpoint_rpy=[0.3, 0, 0])
    assert out.has_setpoint[:101].all()
    assert not out.has_setpoint[101:].any()
    assert not out.command[101:].any()


def test_sign_and_length_of_a_setpoint_change_nothing_and_zero_is_refused():
    target = turn([0.1, 0.2, -0.1])
    odd = np.outer(np.resize([1, -1, 4, 0, -0.5, np.nan], 21), target)
    out, expected = aimed(odd), aimed(target)
    assert np.array_equal(out.command, expected.command)
    assert np.array_equal(out.error, expected.error)
    assert out.counts.bad_setpoints == 6


@pytest.mark.parametrize("axis", [(1, 0, 0), (0, 0, 1), (0.6, 0, 0.8), (0.6, 0.8, 0)])
def test_at_half_a_turn_noise_does_not_change_the_way_round(axis):
    noise = np.random.default_rng(1).normal(size=(201, 3)) * 0.02
    targets = turn(np.pi * np.array(axis) + noise)
    out = run(merged(setpoints(LEVEL, targets, every=1), imu_events(LEVEL)))
    assert np.all(out.command @ out.command[0] > 0.9)
    assert np.all(out.error[:, 0] >= 0)


def test_gains_change_live():
    out = aimed(turn([0.05, 0, 0]))
    apply_change(out.pipeline, Settings(), {"kp": 8})
    after = carry_on(out.pipeline, list(imu_events(still(2.01)))[-1:])
    assert after.command[0, 0] == pytest.approx(2 * out.command[-1, 0], 1e-3)


@pytest.mark.filterwarnings("ignore:Gimbal lock")
def test_it_converges_from_a_thousand_attitudes_and_every_half_turn_without_unwinding():
    generator = np.random.default_rng(5)
    axes = [np.array(a, float) - 1 for a in np.ndindex(3, 3, 3) if a != (1, 1, 1)]
    errors = [*generator.normal(size=(1000, 4)), *(np.r_[0, axis] for axis in axes)]
    for seed, error in enumerate(errors):
        target = Rotation.from_quat(generator.normal(size=4))
        body = RigidBody(wxyz(target * rotation(error)), hz=50, seed=seed)
        end = fly(body, wxyz(target), 6)[-1]
        assert tilt_deg(end, wxyz(target)) < 2
        # Yaw has no reference here, so its own drift remains.
        assert angle_deg(end, wxyz(target)) < 6
        assert body.turned < 1.3 * rotation(error).magnitude() + 0.4


def test_tilt_goes_ahead_of_yaw():
    target = wxyz(Rotation.from_euler("ZX", [150, 40], degrees=True))
    tilts = []
    for weight in (0, 0.4, 1):
        path = fly(RigidBody(hz=50), target, 6, yaw_weight=weight)
        z_now, z_wanted = rotation(path[50]).apply([0, 0, 1]), rotation(target).apply([0, 0, 1])
        tilts.append(np.degrees(np.arccos(z_now @ z_wanted)))
        assert (angle_deg(path[-1], target) < 3) == (weight > 0)
    assert tilts == sorted(tilts)


def test_the_integral_removes_an_offset_and_does_not_wind_up():
    target = turn([2.5, 0, 0])
    without, with_it = (fly(RigidBody(hz=50), target, 12, (0.2, 0, 0), ki=ki) for ki in (0, 4))
    assert rotation(without[-1]).as_euler("xyz")[0] - 2.5 == pytest.approx(0.2 / 4, abs=0.005)
    assert rotation(with_it[-1]).as_euler("xyz")[0] == pytest.approx(2.5, abs=0.005)
    assert np.degrees(rotation(with_it).as_rotvec()[:, 0].max() - 2.5) < 6


def test_the_derivative_term_damps_a_sluggish_body():
    def overshoot(kd):
        path = fly(RigidBody(hz=50, lag_s=0.4), turn([0.2, 0, 0]), 4, kd=kd)
        return rotation(path).as_rotvec()[:, 0].max() - 0.2

    assert overshoot(1.5) < overshoot(0) / 3


def test_a_slewed_setpoint_is_followed_at_its_rate_without_lag():
    path = fly(RigidBody(hz=50), turn([0, 1.2, 0]), 6, setpoint_slew_rate=0.3)
    pitch = rotation(path).as_rotvec()[:, 1]
    np.testing.assert_allclose(pitch[[99, 149, -1]], [0.6, 0.9, 1.2], atol=0.015)
