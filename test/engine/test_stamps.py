"""Streams whose clocks misbehave."""

from dataclasses import replace

import numpy as np
import pytest
from helpers import angle_deg, imu_events, rms, rows, run, still, tilt_deg, tumbling, yaw_deg

from quat_attitude.simulation import ease, from_angles, simulate

SECOND = 10**9
MOTION = tumbling(12).with_noise(gyro_bias=(0.005, -0.004, 0.006))
CLEAN = run(MOTION)
TURNING = simulate(lambda t: from_angles(t, 0 * t, 0 * t), 2, 400)


def restamped(motion, stamps, arrival_known=True, **settings):
    arrival = motion.stamp_ns if arrival_known else 0 * motion.stamp_ns
    return run(imu_events(replace(motion, stamp_ns=stamps), arrival=arrival), **settings)


@pytest.mark.parametrize("stamp", [0, 5 * SECOND])
def test_frozen_stamps_give_way_to_arrival_time(stamp):
    out = restamped(MOTION, 0 * MOTION.stamp_ns + stamp)
    assert out.counts.accepted >= len(MOTION.gyro) - 2
    assert angle_deg(out.wxyz[-1], CLEAN.wxyz[-1]) < 0.1
    assert "constant_dt" in out.said["timed_by_arrival"].text


@pytest.mark.parametrize("resolution", ["frozen later", "whole seconds"])
def test_stamps_that_stop_for_a_while_lose_no_turn(resolution):
    stamps = MOTION.stamp_ns // SECOND * SECOND
    if resolution == "frozen later":
        stamps = np.where((np.arange(1201) // 200) == 3, MOTION.stamp_ns[600], MOTION.stamp_ns)
    out = restamped(MOTION, stamps)
    assert angle_deg(out.wxyz[-1], CLEAN.wxyz[-1]) < 1
    assert out.counts.gaps == out.counts.resets == 0


def test_constant_dt_overrides_any_stamps():
    stamps = np.random.default_rng(0).integers(0, 10**18, len(MOTION.gyro))
    assert np.array_equal(restamped(MOTION, stamps, constant_dt=0.01).wxyz, CLEAN.wxyz)


@pytest.mark.parametrize(("back_ns", "reason"), [(0, "repeated_stamp"), (10**6, "backward_stamp")])
def test_a_repeated_or_late_stamp_costs_that_sample_and_no_turn(back_ns, reason):
    stamps = TURNING.stamp_ns.copy()
    stamps[2:-1:3] = stamps[1:-2:3] - back_ns
    out = restamped(TURNING, stamps, source="gyro")
    assert out.counts.dropped()[reason] == out.counts.total_dropped() == 266
    assert out.counts.resets == 0
    assert angle_deg(out.wxyz[-1], TURNING.truth[-1]) < 1e-3
    assert reason in out.said


@pytest.mark.parametrize("settings", [{"use_sim_time": True}, {"restart_on_time_jump": True}])
def test_the_second_lap_of_a_looping_bag_equals_the_first(settings):
    out = run([*imu_events(MOTION, mag=True)] * 2, **settings)
    first, second = np.split(out.wxyz, 2)
    assert np.array_equal(first, second)
    assert (out.counts.resets, out.counts.total_dropped()) == (1, 0)


@pytest.mark.parametrize("arrival_known", [True, False])
@pytest.mark.parametrize("jump_s", [-100, -0.3, 10**8])
def test_a_clock_correction_keeps_yaw_and_bias(jump_s, arrival_known):
    stamps = MOTION.stamp_ns + (np.arange(1201) >= 700) * int(jump_s * SECOND)
    out = restamped(MOTION, stamps, arrival_known)
    assert (out.counts.resets, out.counts.total_dropped()) == (0, 0)
    assert abs(yaw_deg(out.wxyz[-1], CLEAN.wxyz[-1])) < 2
    assert tilt_deg(out.wxyz[-1], MOTION.truth[-1]) < 2
    np.testing.assert_allclose(out.bias_deg[-1], CLEAN.bias_deg[-1], atol=0.05)
    assert out.said.keys() == {"gaps" if jump_s > 0 else "time_jumps"}


@pytest.mark.parametrize("moved_deg", [5, 40, 170])
def test_tilt_recovers_quickly_from_a_dropout(moved_deg):
    def attitude(t):
        return from_angles(ease(t, 2, 3), 0 * t, np.radians(moved_deg) * ease(t, 5, 6))

    motion = rows(simulate(attitude, 9, 100).with_noise(), np.r_[0:500, 600:901])
    out = run(motion)
    assert out.counts.gaps == 1
    assert np.all(out.sigma_deg[500] > 10 * out.sigma_deg[499])
    assert tilt_deg(out.wxyz[600:], motion.truth[600:]).max() < 1
    assert moved_deg > 90 or angle_deg(out.wxyz[-1], motion.truth[-1]) < 1


@pytest.mark.parametrize("arrival_known", [True, False])
@pytest.mark.parametrize("off_s", [-1.7e9, -3, 0.2, 3, 1e9])
def test_one_wild_stamp_costs_one_sample(off_s, arrival_known):
    stamps = MOTION.stamp_ns.copy()
    stamps[700] += int(off_s * SECOND)
    out = restamped(MOTION, stamps, arrival_known, use_sim_time=True)
    assert np.array_equal(out.stamp_ns, np.delete(MOTION.stamp_ns, 700))
    assert (out.counts.wild_stamp, out.counts.resets, out.counts.gaps) == (1, 0, 0)
    assert angle_deg(out.wxyz[-1], CLEAN.wxyz[-1]) < 0.05


@pytest.mark.parametrize("start_ns", [0, 37 * SECOND, 1_600_000_000 * SECOND])
def test_the_epoch_of_the_stamps_does_not_matter(start_ns):
    out = restamped(MOTION, MOTION.stamp_ns - MOTION.stamp_ns[0] + start_ns)
    assert np.array_equal(out.wxyz, CLEAN.wxyz)
    assert not out.said


@pytest.mark.parametrize("hz", [10, 30, 1000, 8000])
def test_any_rate_works_with_the_same_settings(hz):
    motion = tumbling(8, hz).with_noise(gyro_bias=(0.005, -0.004, 0.006))
    jitter = np.random.default_rng(1).uniform(-1, 1, len(motion.gyro)) * min(0.3 / hz, 0.002)
    out = restamped(motion, motion.stamp_ns + (jitter * SECOND).astype(int))
    assert rms(tilt_deg(out.wxyz, motion.truth)[hz:]) < 1
    assert not out.said


def test_samples_stamped_in_bursts_are_all_used():
    motion = tumbling(10, 400).with_noise()
    index = np.arange(len(motion.gyro))
    stamps = motion.stamp_ns[0] + index // 8 * 20_000_000 + index % 8 * 20_000
    out = restamped(motion, stamps, arrival_known=False)
    assert rms(tilt_deg(out.wxyz, motion.truth)) < 1.5
    assert not out.said


def test_a_stream_slower_than_max_dt_says_so():
    out = run(rows(still(10), slice(None, None, 100)))
    assert "max_dt" in out.said["gaps"].text


def test_a_dropout_under_max_dt_is_bridged_with_more_uncertainty():
    motion = rows(MOTION, np.r_[0:700, 745:1201])
    out = run(motion)
    assert out.said.keys() == {"dropouts"}
    assert np.all(tilt_deg(out.wxyz, motion.truth) < 3 * out.sigma_deg[:, 0])


@pytest.mark.parametrize("index", [0, 1])
def test_a_wild_stamp_at_the_very_start_costs_no_more(index):
    stamps = TURNING.stamp_ns.copy()
    stamps[index] += 400_000_000
    assert restamped(TURNING, stamps, arrival_known=False).counts.total_dropped() <= 1
