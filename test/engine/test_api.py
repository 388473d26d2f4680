"""`Track` against SciPy and the simulator, and `Filter` against `estimate`."""

import dataclasses
import pickle

import numpy as np
import pytest
from helpers import angle_deg, rms, rotation, tumbling, wxyz, yaw_deg
from vehicles import Vehicle, bends, in_town

from quat_attitude import Filter, estimate
from quat_attitude.api.filter import Row
from quat_attitude.floats import turn

BIAS = (0.005, -0.004, 0.006)
CLEAN = tumbling(50, yaw=1.0)
MOTION = CLEAN.with_noise(gyro_bias=BIAS)
COLUMNS = [field.name for field in dataclasses.fields(Row)]


def every(step, values):
    return np.where((np.arange(len(values)) % step == 0)[:, None], values, np.nan)


def test_a_track_has_rates_bias_angles_and_sigma():
    track = estimate(MOTION.stamp_ns, MOTION.gyro, MOTION.accel, euler_sequence="ZXY")
    assert {len(getattr(track, name)) for name in COLUMNS} == {5001}
    assert rms(track.rate[300:] - CLEAN.gyro[300:]) < 0.003
    np.testing.assert_allclose(track.gyro_bias[290], BIAS, atol=5e-4)
    np.testing.assert_allclose(
        track.euler, track.as_rotation().as_euler("ZXY")[:, [1, 2, 0]], atol=1e-6
    )
    assert track.trusted.all()
    assert track.tilt_stddev[0] > 0.2 > 0.02 > track.tilt_stddev[-1]
    assert np.isnan(track.command).all()


def test_a_track_can_come_back_from_another_process():
    track = estimate(MOTION.stamp_ns, MOTION.gyro, MOTION.accel)
    copy = pickle.loads(pickle.dumps(track))
    assert np.array_equal(copy.euler, track.euler)
    assert copy.digest == track.digest


def test_rates_are_in_the_body():
    track = estimate(MOTION.stamp_ns, MOTION.gyro, MOTION.accel, mounting_rpy=[np.pi, 0, 0])
    assert rms(track.rate[300:] - CLEAN.gyro[300:] * [1, -1, -1]) < 0.003


def test_estimate_takes_a_reference_and_setpoints_that_expire():
    aims = every(10, np.tile(turn([0.2, 0, 1]), (5001, 1)))
    aims[4000:] = np.nan
    reference = every(20, MOTION.truth)
    track = estimate(MOTION.stamp_ns, MOTION.gyro, MOTION.accel, reference=reference, setpoint=aims)
    assert np.abs(yaw_deg(track.wxyz, MOTION.truth)[100:]).max() < 0.5
    assert angle_deg(track.error, wxyz(rotation(aims[0]).inv() * track.as_rotation())).max() < 1e-5
    assert np.flatnonzero(track.command.any(axis=1)).max() == pytest.approx(4040, abs=1)


def test_a_filter_gives_the_same_bits_a_sample_at_a_time():
    car = Vehicle(30, in_town, bends)
    motion, count = car.motion.with_noise(), len(car.motion.gyro)
    more = {"mag": every(3, motion.mag), "setpoint": every(10, motion.truth[::-1])}
    more["speed"], more["world_velocity"] = np.full(count, np.nan), np.full((count, 3), np.nan)
    for name, events, width in (
        ("speed", car.odometry(), 1),
        ("world_velocity", car.receiver(), 3),
    ):
        for _, _, stamp_ns, values in events:
            more[name][np.searchsorted(motion.stamp_ns, stamp_ns)] = np.squeeze(values[:width])
    more["reference"] = np.where(np.arange(count)[:, None] > count - 200, motion.truth, np.nan)
    stamps = motion.stamp_ns.copy()
    stamps[700] = stamps[699]
    track, one = estimate(stamps, motion.gyro, motion.accel, **more, kp=2), Filter(kp=2)
    found = [
        one.update(stamps[i], motion.gyro[i], motion.accel[i], **{n: v[i] for n, v in more.items()})
        for i in range(count)
    ]
    assert found.pop(700) is None
    for name in COLUMNS:
        np.testing.assert_array_equal([getattr(row, name) for row in found], getattr(track, name))
    assert one.findings == track.findings[-1:]


def test_a_filter_can_be_reset_and_refuses_what_is_misshapen():
    one = Filter()
    for i in range(100):
        turned = one.update(10**7 * i, (0, 0, 1), (0, 0, 9.81))
    assert turned.euler[2] == pytest.approx(0.99, abs=0.01)
    one.zero_yaw()
    assert one.update(10**9, (0, 0, 1), (0, 0, 9.81)).euler[2] == pytest.approx(0.01, abs=1e-3)
    one.reset()
    assert one.update(10**9 + 10**7, (0, 0, 1), (0, 0, 9.81)).euler[2] == 0
    with pytest.raises(ValueError, match="gyro must have 3 values"):
        one.update(0, (0, 0), (0, 0, 9.81))
    with pytest.raises(TypeError):
        one.update(0.5, (0, 0, 0), (0, 0, 9.81))
