"""`source: gyro` against closed forms."""

import numpy as np
import pytest
from helpers import angle_deg, run, still, tilt_deg, yaw_deg

from quat_attitude import estimate
from quat_attitude.floats import turn
from quat_attitude.simulation import simulate


@pytest.mark.parametrize("axis", [(0, 0, 1), (0.48, -0.6, 0.64)])
@pytest.mark.parametrize("deg_s", [0.1, 35])
def test_ten_minutes_of_constant_rate(deg_s, axis):
    count, rate = 600_001, np.radians(deg_s) * np.array(axis)
    gyro, accel = np.tile(rate, (count, 1)), np.tile([0, 0, 9.81], (count, 1))
    track = estimate(np.arange(count) * 10**6, gyro, accel, source="gyro")
    assert angle_deg(track.wxyz[-1], turn(rate * 600)) < 0.01
    assert np.all(np.sum(track.wxyz[1:] * track.wxyz[:-1], axis=1) > 0.99)


def test_ten_seconds_of_coning():
    def cone(t):
        return turn(np.radians(10) * np.c_[np.cos(4 * np.pi * t), np.sin(4 * np.pi * t), 0 * t])

    motion = simulate(cone, 10, 200)
    start = [np.radians(10), 0, 0]
    track = estimate(motion.stamp_ns, motion.gyro, motion.accel, source="gyro", initial_rpy=start)
    assert angle_deg(track.wxyz, motion.truth).max() < 0.001


def test_uneven_and_very_large_steps_follow_the_stamps():
    stamps = np.cumsum(np.random.default_rng(1).integers(10**5, 4 * 10**8, 200))
    rate = np.array([20.0, -9.0, 14.0])
    gyro, accel = np.tile(rate, (200, 1)), np.tile([0, 0, 9.81], (200, 1))
    track = estimate(stamps, gyro, accel, source="gyro")
    assert angle_deg(track.wxyz, turn(np.outer((stamps - stamps[0]) / 1e9, rate))).max() < 0.001


@pytest.mark.parametrize("rpy", [(180, 0, 0), (90, 0, 0), (0, 90, 0), (-35, -50, 0)])
def test_the_first_sample_levels_with_yaw_zero(rpy):
    motion = still(0.1, rpy_deg=rpy)
    assert angle_deg(run(motion, source="gyro").wxyz, motion.truth).max() < 1e-3


def test_initial_rpy_replaces_levelling():
    motion = still(1, rpy_deg=(20, 0, 0))
    out = run(motion, source="gyro", initial_rpy=[0, 0, 1.0])
    assert tilt_deg(out.wxyz[-1], motion.truth[-1]) == pytest.approx(20, abs=1e-3)
    assert yaw_deg(out.wxyz[-1]) == pytest.approx(np.degrees(1), abs=1e-3)


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        ({"gyro": np.zeros((5, 3))}, "gyro must have shape"),
        ({"stamp_ns": np.arange(101) * 0.01}, "nanoseconds"),
        ({"stamp_ns": np.zeros(101, int)}, "constant_dt"),
        ({"gyro": np.full((101, 3), np.nan)}, "no angular rates"),
        ({"sorce": "gyro"}, "Did you mean 'source'"),
        ({"max_dt": -1}, "max_dt must be a number from"),
        ({"mounting_rpy": [0, 90, 0]}, "three numbers from -6.3 to 6.3 rad"),
        ({"use_mag": "no"}, "true or false"),
        ({"euler_sequence": "ZZY"}, "not an Euler sequence"),
    ],
)
def test_estimate_says_what_is_wrong(change, reason):
    motion = still(1)
    arguments = {"stamp_ns": motion.stamp_ns, "gyro": motion.gyro, "accel": motion.accel}
    with pytest.raises(ValueError, match=reason):
        estimate(**arguments | change)
