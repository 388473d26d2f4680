"""A receiver that gives only positions."""

import numpy as np
import pytest
from helpers import angle_deg, rms, run, tilt_deg, warnings, yaw_deg
from missions import with_errors
from vehicles import CALIBRATED, CHEAP, PLAIN, RTK, Vehicle, aided, bends, in_town, mower

from quat_attitude import Filter, estimate

MOWER, CAR = mower(45), Vehicle(60, in_town, bends, arm=(1.0, 0, 0.4), hz=50)
MOWING, DRIVE = MOWER.motion.with_noise(1, CHEAP), CAR.motion.with_noise(gyro_bias=CALIBRATED)


def mow(fixes, motion=MOWING):
    return run(aided(motion, MOWER.odometry(hz=25), fixes))


def with_status(fixes, status, when=lambda t: True):
    for kind, arrival_ns, stamp_ns, values in fixes:
        changed = when((stamp_ns - MOWING.stamp_ns[0]) / 1e9)
        yield kind, arrival_ns, stamp_ns, (*values[:3], status if changed else 0.0, *values[4:])


@pytest.mark.parametrize("hz", [1, 5, 10])
def test_a_mower_finds_north(hz):
    out = mow(MOWER.fixes(hz, PLAIN))
    assert abs(yaw_deg(out.wxyz[-1], MOWING.truth[-1])) < min(4.5, 1.5 * out.sigma_deg[-1, 1])
    assert warnings(out) == []


ORIGINS = (0, 0), (-33.9, 151.2), (-16.8, 179.9995), (84, -180), (51, 0)


@pytest.mark.parametrize("origin", ORIGINS)
def test_the_way_between_fixes_is_on_the_ellipsoid(origin):
    car = Vehicle(10, lambda t: 10 + 0 * t, lambda t: 0.9 + 0 * t, hz=50)
    out = run(aided(car.motion, car.fixes(errors=(0, 0), origin=origin)))
    measured = np.array(out.pipeline.run().estimator.aids.gnss.fixes.velocity) / 2**20
    assert measured == pytest.approx(car.velocity(car.t)[0], abs=0.005)


@pytest.mark.parametrize("origin", ORIGINS)
def test_a_car_is_level_and_has_north_anywhere_on_earth(origin):
    out = run(aided(DRIVE, CAR.fixes(errors=RTK, origin=origin)))
    by_velocity = run(aided(DRIVE, CAR.receiver()))
    ours, theirs = (rms(tilt_deg(each.wxyz, DRIVE.truth)[1500:]) for each in (out, by_velocity))
    assert ours < 2 * theirs
    assert rms(yaw_deg(out.wxyz, DRIVE.truth)[1500:]) < 2
    assert out.episodes == {}


@pytest.mark.parametrize("metres", [1, 5, 300, 3e4])
def test_jumps_do_no_harm(metres):
    def offset(t):
        return (
            np.outer((t > 1.5) * 1.0 + (t > 22) - ((t > 39) & (t < 39.5)), [0.6, -0.8, 0.3])
            * metres
        )

    healthy, out = mow(MOWER.fixes(errors=RTK)), mow(MOWER.fixes(errors=RTK, offset=offset))
    assert angle_deg(out.wxyz, healthy.wxyz)[1000:].max() < 4
    assert angle_deg(out.wxyz[-1], healthy.wxyz[-1]) < 1.5
    assert angle_deg(out.wxyz[:150], healthy.wxyz[:150]).max() < 0.2
    assert warnings(out) == []


def test_without_a_fix_the_position_is_not_used_and_that_is_said():
    def wild(t):
        return np.outer(np.maximum(t - 20, 0) ** 1.5, [0.3, 0, 0])

    healthy, corrupted = (
        mow(with_status(MOWER.fixes(offset=offset), -1.0, lambda t: t >= 20))
        for offset in (lambda t: 0, wild)
    )
    assert np.array_equal(corrupted.wxyz, healthy.wxyz)
    assert warnings(corrupted) == ["no fix"]
    never = mow(with_status(MOWER.fixes(), -1.0))
    assert never.sigma_deg[-1, 1] > 90
    assert warnings(never) == ["no fix"]


def test_a_status_that_was_never_set_is_a_fix_unless_it_is_all_zeros():
    assert np.array_equal(mow(with_status(MOWER.fixes(), -2.0)).wxyz, mow(MOWER.fixes()).wxyz)
    zeros = [(*event[:3], (0.0, 0.0, 0.0, -2.0, 0.0, 0.0, 0.0)) for event in MOWER.fixes()]
    assert warnings(mow(zeros)) == ["no fix"]


@pytest.mark.parametrize("new_stamps", [False, True])
def test_a_fix_that_is_sent_again_counts_once(new_stamps):
    once = list(CAR.fixes(1, RTK))
    again = [
        (kind, arrival_ns + i * 10**8, stamp_ns + i * 10**8 * new_stamps, values)
        for kind, arrival_ns, stamp_ns, values in once
        for i in range(10)
    ]
    assert np.array_equal(run(aided(DRIVE, again)).wxyz, run(aided(DRIVE, once)).wxyz)


def test_a_receivers_own_clock_and_a_missing_altitude_do_no_harm():
    fixes = [
        (k, at, ns + 18 * 10**9, (*v[:2], np.nan, *v[3:])) for k, at, ns, v in CAR.fixes(5, RTK)
    ]
    out = run(aided(DRIVE, fixes))
    assert rms(angle_deg(out.wxyz, DRIVE.truth)[1500:]) < 2
    assert out.episodes == {}


def test_its_velocity_is_preferred_for_as_long_as_it_comes():
    velocity = list(CAR.receiver())
    both, alone = (run(aided(DRIVE, velocity, each)) for each in (CAR.fixes(), []))
    assert np.array_equal(both.wxyz, alone.wxyz)
    out = run(aided(DRIVE, velocity[:150], CAR.fixes(errors=RTK)))
    assert warnings(out) == []
    assert rms(tilt_deg(out.wxyz, DRIVE.truth)[1500:]) < 0.3


@pytest.mark.parametrize("bias", [(0.3, 0.1, 0), (-0.2, -0.25, 0)])
def test_a_cheap_accelerometers_first_turn_is_not_blamed_on_the_aids(bias):
    motion = MOWER.motion.with_noise(2)
    motion.accel[:] += bias
    for receiver in (MOWER.fixes(errors=RTK), MOWER.receiver()):
        out = mow(receiver, motion)
        assert warnings(out) == []
        assert abs(yaw_deg(out.wxyz[-1], motion.truth[-1])) < 3


@pytest.mark.parametrize("seed", [3, 7, 9])
def test_their_noise_is_no_evidence_against_them_in_ten_minutes(seed):
    robot = mower(600, heading=seed, hz=25)
    motion, fix = (
        with_errors(np.random.default_rng(seed), robot.motion, 1),
        np.full((15001, 3), np.nan),
    )
    fix[::5] = [values[:3] for *_, values in robot.fixes(seed=seed)]
    track = estimate(
        motion.stamp_ns, motion.gyro, motion.accel, speed=robot.speed(robot.t), fix=fix
    )
    assert [each["finding"] for each in track.episodes if each["level"] != "note"] == []
    assert rms(yaw_deg(track.wxyz, motion.truth)[1500:]) < 4


def test_arrays_give_the_bits_of_events():
    count = len(MOWING.stamp_ns)
    fixes = [(kind, ns, ns, values) for kind, _, ns, values in MOWER.fixes()]
    wheels = [(k, at, ns, (v[0], 0.01, np.nan, *v[3:])) for k, at, ns, v in MOWER.odometry(hz=25)]
    fix, speed = np.full((2, count, 3), np.nan)
    fix[::10], speed[::2] = ([event[3][:3] for event in each] for each in (fixes, wheels))
    track = estimate(MOWING.stamp_ns, MOWING.gyro, MOWING.accel, speed=speed, fix=fix)
    assert np.array_equal(track.wxyz, run(aided(MOWING, wheels, fixes)).wxyz)
    assert track.from_north[-1]
    imu, rows = Filter(), zip(MOWING.stamp_ns, MOWING.gyro, MOWING.accel, speed, fix, strict=True)
    found = [imu.update(ns, g, a, speed=v, fix=place).wxyz for ns, g, a, v, place in rows]
    assert np.array_equal(found, track.wxyz)


def test_jumps_cost_less_where_the_receiver_states_them():
    def floating(t):
        return t // 6 % 2

    def errors(seed, stated):
        leaps = np.random.default_rng(seed).normal(0, 0.25, (9, 3))

        def offset(t):
            return floating(t)[:, None] * leaps[(t // 6).astype(int)]

        fix = np.full(MOWING.gyro.shape, np.nan)
        fix[::10] = [values[:3] for *_, values in MOWER.fixes(errors=RTK, seed=seed, offset=offset)]
        aids = {"fix": fix, "fix_stddev": stated, "speed": MOWER.speed(MOWER.t)}
        track = estimate(MOWING.stamp_ns, MOWING.gyro, MOWING.accel, **aids)
        return yaw_deg(track.wxyz, MOWING.truth)[750:]

    true = np.where(floating(MOWER.t), 0.3, 0.02)
    told, untold = (rms([errors(seed, each) for seed in range(6)]) for each in (true, None))
    assert told < 0.8 * untold


def test_a_fix_that_states_no_error_has_that_of_its_status():
    stated = [(*event[:3], (*event[3][:4], 0.2**2, 0.2**2, 0.2**2)) for event in MOWER.fixes()]
    augmented = mow(with_status(MOWER.fixes(), 2.0)).wxyz
    assert np.array_equal(augmented, mow(stated).wxyz)
    assert not np.array_equal(augmented, mow(MOWER.fixes()).wxyz)


@pytest.mark.parametrize("aid", ["fix", "world_velocity"])
def test_stated_errors_give_the_bits_of_a_messages_variances(aid):
    name, events = {
        "fix": ("fix_stddev", list(CAR.fixes())),
        "world_velocity": ("velocity_stddev", list(CAR.receiver())),
    }[aid]
    values, stddev = np.full((2, *DRIVE.gyro.shape), np.nan)
    values[::10] = [event[3][:3] for event in events]
    stddev[::20] = np.random.default_rng(0).choice([1e-9, 0.07, 0.3, 2, np.inf], (151, 3))
    variances = np.nan_to_num(stddev[::10] ** 2, posinf=1e8).tolist()
    sent = zip(events, variances, strict=True)
    stated = [(kind, ns, ns, (*v[:-3], *each)) for (kind, _, ns, v), each in sent]
    track = estimate(DRIVE.stamp_ns, DRIVE.gyro, DRIVE.accel, **{aid: values, name: stddev})
    assert np.array_equal(track.wxyz, run(aided(DRIVE, stated)).wxyz)
    assert track.digest != estimate(DRIVE.stamp_ns, DRIVE.gyro, DRIVE.accel, **{aid: values}).digest
    imu, rows = Filter(), zip(DRIVE.stamp_ns, DRIVE.gyro, DRIVE.accel, values, stddev, strict=True)
    found = [imu.update(ns, g, a, **{aid: v, name: each}).wxyz for ns, g, a, v, each in rows]
    assert np.array_equal(found, track.wxyz)


def test_a_stated_error_is_one_number_or_one_for_each_row_and_is_checked():
    motion, fix = (DRIVE.stamp_ns, DRIVE.gyro, DRIVE.accel), np.full(DRIVE.gyro.shape, np.nan)
    fix[::10] = [values[:3] for *_, values in CAR.fixes()]
    forms = 2, np.full(len(fix), 2), np.full(fix.shape, 2)
    assert len({estimate(*motion, fix=fix, fix_stddev=each).digest for each in forms}) == 1
    for given, message in (
        ({"fix": fix, "fix_stddev": -1}, "must not be negative"),
        ({"fix": fix, "fix_stddev": [1, 2]}, "one value or three for each stamp"),
        ({"fix_stddev": 1}, "needs a fix"),
        ({"fix": fix, "velocity_stddev": 1}, "needs a world_velocity"),
    ):
        with pytest.raises(ValueError, match=message):
            estimate(*motion, **given)
