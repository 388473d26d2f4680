"""Odometry on simulated ground vehicles: healthy, badly installed, and failing."""

from dataclasses import replace

import numpy as np
import pytest
from helpers import learned, overconfident, rms, rows, run, still, tilt_deg, yaw_deg
from scipy.spatial.transform import Rotation
from vehicles import CALIBRATED, CHEAP, Vehicle, aided, bends, in_town, mounted

from quat_attitude import estimate
from quat_attitude.engine.checkpoint import FUSING, ODOMETRY_AID
from quat_attitude.simulation import ease
from quat_attitude.wire import inputs

CAR = Vehicle(120, in_town, bends, arm=(1.2, 0.3, 0.5))
DRIVE = CAR.motion.with_noise(3, CHEAP)
SCORED = CAR.t > 10


def tilt(out, motion=DRIVE, rows=SCORED):
    return rms(tilt_deg(out.wxyz, motion.truth)[rows])


def largest_step_deg(out, motion=DRIVE):
    return np.abs(np.diff(tilt_deg(out.wxyz, motion.truth)[SCORED])).max()


@pytest.fixture(scope="module")
def alone():
    return run(DRIVE)


@pytest.fixture(scope="module")
def healthy():
    return run(aided(DRIVE, CAR.odometry()))


def test_a_car_that_starts_in_a_corner(alone, healthy):
    assert tilt(healthy) < 0.35
    assert tilt(alone) > 2 * tilt(healthy)
    assert overconfident(healthy, DRIVE) == 0
    assert healthy.status.aids[ODOMETRY_AID].state == FUSING
    assert healthy.said == {}


def test_scale_lever_arm_and_delay_are_learned():
    out = run(aided(DRIVE, CAR.odometry(lambda t, speed: 1.06 * speed, late_s=0.2)))
    assert learned(out)["ahead"][0] == pytest.approx(1 / 1.06, abs=0.01)
    assert learned(out)["arm"][0] == pytest.approx(1.2, abs=0.25)
    assert learned(out)["delays"][0] == pytest.approx(0.2, abs=0.04)
    assert tilt(out, rows=CAR.t > 30) < 0.35


def test_a_mounting_that_is_askew_is_learned_and_the_stated_one_is_published():
    motion = mounted(DRIVE, Rotation.from_euler("ZY", [8, -6], degrees=True))
    out = run(aided(motion, CAR.odometry()))
    assert tilt(out, motion, CAR.t > 30) < 0.35
    assert np.degrees(learned(out)["ahead"][1:]) == pytest.approx([-8, -6], abs=1)


def test_odometry_is_in_the_body_however_the_imu_is_mounted(healthy):
    rpy = [np.pi, 0.3, 2.0]
    motion = mounted(DRIVE, Rotation.from_euler("xyz", rpy))
    out = run(aided(motion, CAR.odometry()), mounting_rpy=rpy)
    assert tilt(out) == pytest.approx(tilt(healthy), abs=0.05)


def shuttle(t):
    return 1.5 * ease(t, 3, 5) * np.sin(0.6 * t)


@pytest.mark.parametrize(
    ("crab", "variances"),
    [(0, (0, 0, 0)), (1.0, (0.1, 0.1, 0.1)), (0, (1e-5, 1e-5, 1e12)), (0, (0, 7, 14))],
    ids=["reversing", "holonomic", "as Gazebo states it", "as a steering controller states it"],
)
def test_small_bases(crab, variances):
    robot = Vehicle(60, shuttle, lambda t: 6 * ease(t, 8, 60), crab=crab, arm=(0.2, 0, 0.3))
    motion = robot.motion.with_noise(4, CHEAP)
    out = run(aided(motion, robot.odometry(variances=variances)))
    assert tilt(out, motion, robot.t > 10) < 0.25
    assert out.status.aids[ODOMETRY_AID].state == FUSING
    assert out.said == {}


def test_an_axis_with_a_huge_variance_is_not_measured():
    def junk_sideways(size):
        for row, arrival_ns, stamp_ns, v in CAR.odometry(variances=(0, 1e6, 0)):
            yield row, arrival_ns, stamp_ns, (v[0], size, *v[2:])

    one, other = (run(aided(DRIVE, junk_sideways(size))) for size in (0.0, 40.0))
    assert np.array_equal(one.wxyz, other.wxyz)
    assert one.status.aids[ODOMETRY_AID].state == FUSING


def during(t, start, end):
    return (t > start) & (t < end)


SPINS = {
    "a jump": lambda t: 3.0 * during(t, 40, 43),
    "a swell": lambda t: 2 * (ease(t, 40, 41.5) - ease(t, 41.5, 43)),
    "one wild message": lambda t: 90.0 * during(t, 39.99, 40.01),
}


@pytest.mark.parametrize("spin", SPINS.values(), ids=SPINS)
def test_wheelspin_and_twenty_seconds_of_silence_cost_little(spin, healthy):
    def fault(t, speed):
        return np.where(during(t, 55, 75), np.nan, speed + spin(t))

    out = run(aided(DRIVE, CAR.odometry(fault)))
    assert tilt(out) < tilt(healthy) + 0.3
    assert largest_step_deg(out) < 0.3
    assert out.status.aids[ODOMETRY_AID].state == FUSING


FAILURES = {
    "stuck at zero": (lambda t, v: v * (t < 40), "is it stuck"),
    "stuck at a speed": (lambda t, v: np.where(t < 40, v, v[800]), "is it stuck"),
    "stopped": (lambda t, v: np.where(t < 40, v, np.nan), "has stopped"),
    "three seconds behind": (lambda t, v: np.where(t < 40, v, np.roll(v, 60)), "odometry"),
}


@pytest.mark.parametrize(("fault", "words"), FAILURES.values(), ids=FAILURES)
def test_odometry_that_fails_leaves_the_imu_alone_without_a_step(fault, words, alone):
    out, later = run(aided(DRIVE, CAR.odometry(fault))), CAR.t > 40
    assert tilt(out, rows=later) < 1.2 * tilt(alone, rows=later) + 0.2
    assert largest_step_deg(out) < 0.3
    assert overconfident(out, DRIVE) < 0.03
    assert any(words in finding.text for finding in out.said.values())


WRONG = {
    "reversed": (0, -1, "runs backwards"),
    "in km/h": (0, 3.6, "is it in m/s"),
    "dead": (0, 0, "zero all along"),
    "a quarter turn": (90, 1, "° to the right"),
    "an eighth of a turn": (-45, 1, "° to the left"),
}


@pytest.mark.parametrize(("yaw", "gain", "words"), WRONG.values(), ids=WRONG)
def test_odometry_that_was_never_right_is_named_and_does_no_harm(yaw, gain, words):
    motion = mounted(DRIVE, Rotation.from_euler("z", yaw, degrees=True))
    out, later = run(aided(motion, CAR.odometry(lambda t, v: gain * v))), CAR.t > 30
    assert out.status.aids[ODOMETRY_AID].contradicted
    assert words in out.said["odometry" if gain else "zero twist"].text
    # The fault takes some seconds to show, so the IMU alone may start that late.
    alone = [tilt_deg(run(rows(motion, np.s_[k:])).wxyz, motion.truth[k:]) for k in (0, 500, 1500)]
    assert tilt(out, motion, later) < 1.2 * max(rms(each[-9000:]) for each in alone) + 0.2
    assert overconfident(out, motion) < 0.03


def wheels(motion, speed, turning=0.0):
    for stamp_ns in motion.stamp_ns[::5].tolist():
        forward = float(speed((stamp_ns - motion.stamp_ns[0]) / 1e9))
        yield inputs.ODOMETRY, stamp_ns, stamp_ns, (forward, 0.0, 0.0, turning, 0.0, 0.0, 0.0)


def test_a_robot_on_a_stand_whose_wheels_run():
    motion = still(60, rpy_deg=(3, -2, 0)).with_noise(5, CHEAP)
    out = run(aided(motion, wheels(motion, shuttle)))
    assert tilt_deg(out.wxyz, motion.truth)[200:].max() < 0.5
    assert "do the wheels grip" in out.said["odometry"].text


def test_wheels_at_zero_find_a_standstill_under_a_running_engine():
    motion = still(60).with_noise(5, CHEAP)
    motion = replace(
        motion, gyro=motion.gyro + np.random.default_rng(0).normal(0, 0.018, (6001, 3))
    )
    out = run(aided(motion, wheels(motion, lambda t: 0)))
    assert abs(yaw_deg(out.wxyz[-1], out.wxyz[1000])) < 3


@pytest.mark.parametrize("speed", [0.0, 0.5], ids=["on the spot", "on a wide arc"])
def test_moving_wheels_rule_out_a_standstill(speed):
    robot = Vehicle(60, lambda t: speed + 0 * t, lambda t: 0.012 * t, rocking=0)
    motion = robot.motion.with_noise(6, CALIBRATED / 4)
    out = run(aided(motion, wheels(motion, lambda t: speed, turning=0.012)))
    assert yaw_deg(out.wxyz[-1]) == pytest.approx(np.degrees(0.72), abs=4)
    assert overconfident(out, motion) == 0


def test_estimate_takes_a_speed(healthy):
    speed = np.full(len(CAR.t), np.nan)
    speed[::5] = [values[0] for *_, values in CAR.odometry()]
    track = estimate(DRIVE.stamp_ns, DRIVE.gyro, DRIVE.accel, speed=speed)
    assert np.array_equal(track.wxyz, healthy.wxyz)
    with pytest.raises(ValueError, match=r"speed must have shape \(12001, 3\)"):
        estimate(DRIVE.stamp_ns, DRIVE.gyro, DRIVE.accel, speed=DRIVE.truth)
