"""What healthy robots do, none of which is worth a warning."""

from dataclasses import replace

import numpy as np
import pytest
from helpers import learned, overconfident, rms, rows, run, tilt_deg, warnings, wxyz, yaw_deg
from scipy.signal import lfilter
from scipy.spatial.transform import Rotation
from vehicles import CALIBRATED, CHEAP, Vehicle, aided, bends, in_town

from quat_attitude import estimate
from quat_attitude.floats import GRAVITY
from quat_attitude.simulation import ease, simulate


def check_north(out, motion, after_s, degrees):
    off = np.abs(yaw_deg(out.wxyz, motion.truth))
    assert rms(off[50 * after_s :]) < degrees
    assert np.median(out.sigma_deg[50 * after_s :, 1]) < 5 * degrees
    assert np.mean(off > np.maximum(5, 3 * out.sigma_deg[:, 1])) < 0.02
    assert warnings(out) == []


def squares(t):
    return 1 + sum(1.6 * ease(t, at, at + 8) for at in range(25, 200, 35))


def test_a_multirotor_learns_its_drag_and_has_its_tilt_from_the_imu_alone():
    def velocity(t, order=0):
        paces = np.array([0.5, 1.0, 0.3])
        waves = np.sin(np.outer(t, paces) + order * np.pi / 2) * paces**order
        return waves * [2, 1.5, 0.1]

    def attitude(t):
        x, y, z = (velocity(t, 1) + velocity(t) / 3 + [0, 0, GRAVITY]).T
        angles = np.c_[np.arctan2(x, z), -np.arctan2(y, np.hypot(x, z))]
        return wxyz(Rotation.from_euler("YX", angles))

    flight = simulate(attitude, 60, 100, velocity).with_noise(1, CHEAP)
    out = run(flight)
    assert learned(out)["medium"][2] == pytest.approx(3, abs=0.6)
    assert rms(tilt_deg(out.wxyz, flight.truth)[2000:]) < 0.6
    assert overconfident(out, flight) == 0


def test_a_boat_in_a_current_finds_north_from_its_log_and_a_receiver():
    boat = Vehicle(200, lambda t: 1.5 * ease(t, 5, 11), squares, rocking=0.1, hz=50)
    motion = boat.motion.with_noise(1, CALIBRATED)
    drifting = boat.receiver(axes=lambda t, enu: enu + [0.5, -0.4, 0])
    check_north(run(aided(motion, boat.odometry(hz=25), drifting)), motion, 80, 5)


def as_a_phone(t, enu):
    late = enu[np.maximum(0, np.arange(len(t)) - 4)]
    return (late[0] + lfilter([0.3], [1, -0.7], late - late[0], axis=0)) * [1, 1, 0]


def test_a_phones_late_and_smoothed_velocity_gives_north():
    car = Vehicle(120, in_town, bends, rocking=0.03, hz=50)
    motion = car.motion.with_noise(1, CHEAP)
    out = run(aided(motion, car.receiver(axes=as_a_phone)))
    check_north(out, motion, 40, 5)
    assert learned(out)["delays"][1] == pytest.approx(1.25, abs=0.25)


def test_a_north_that_was_learned_backwards_is_forgotten():
    car = Vehicle(120, in_town, bends, rocking=0.03, hz=50)
    motion = car.motion.with_noise(1, CALIBRATED)
    backwards = car.receiver(axes=lambda t, enu: enu * np.where(t < 20, -1, 1)[:, None])
    assert rms(yaw_deg(run(aided(motion, backwards)).wxyz, motion.truth)[3000:]) < 5


def test_a_compass_that_starts_late_has_its_iron_learned():
    boat = Vehicle(200, lambda t: 1.5 * ease(t, 5, 11), squares, rocking=0.1, hz=50)
    motion = boat.motion.with_noise(1, CHEAP)
    mag = np.where(boat.t[:, None] < 50, np.nan, motion.mag + [12e-6, -9e-6, 5e-6])
    track = estimate(motion.stamp_ns, motion.gyro, motion.accel, mag)
    off = np.abs(yaw_deg(track.wxyz, motion.truth))
    assert rms(off[-2000:]) < 2
    assert np.mean((off > np.maximum(5, 3 * np.degrees(track.yaw_stddev)))[2500:]) < 0.02


def test_multipath_does_not_cost_a_slow_robot_its_north():
    def echoing(t, enu):
        return enu + lfilter([0.1], [1, -0.93], np.random.default_rng(3).normal(size=enu.shape), 0)

    def stop_and_go(t):
        return ease(t % 35, 3, 5) - ease(t % 35, 22, 24)

    rover = Vehicle(200, stop_and_go, squares, rocking=0.05, hz=50)
    motion = rover.motion.with_noise(1, CALIBRATED)
    check_north(run(aided(motion, rover.receiver(axes=echoing))), motion, 80, 10)


@pytest.mark.parametrize(("samples", "warned"), [(26, []), (50, ["gaps"])])
def test_a_gap_that_is_barely_one_is_only_a_note(samples, warned):
    drive = Vehicle(20, in_town, bends, hz=50).motion.with_noise(1, CALIBRATED)
    out = run(rows(drive, np.r_[:500, 500 + samples : 1001]))
    assert "gaps" in out.episodes
    assert warnings(out) == warned


@pytest.mark.parametrize(("jolts", "warned"), [(5, []), (20, ["clipped_accel"])])
def test_a_few_jolts_that_clip_are_only_a_note(jolts, warned):
    drive = Vehicle(20, in_town, bends, hz=50).motion.with_noise(1, CALIBRATED)
    accel = drive.accel.copy()
    accel[300::20][:jolts, 2] = 2 * GRAVITY
    out = run(replace(drive, accel=accel))
    assert "clipped_accel" in out.episodes
    assert len(estimate(drive.stamp_ns, drive.gyro, accel).episodes) == len(out.episodes)
    assert warnings(out) == warned
