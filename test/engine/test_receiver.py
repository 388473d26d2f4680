"""A satellite receiver's velocity on simulated vehicles, for tilt and for true heading."""

from dataclasses import replace

import numpy as np
import pytest
from helpers import carry_on, merged, rms, rotation, run, still, tilt_deg, wxyz, yaw_deg
from scipy.spatial.transform import Rotation
from vehicles import CHEAP, Vehicle, aided, bends, in_town

from quat_attitude import estimate
from quat_attitude.engine.checkpoint import COMPASS, GNSS, REFERENCE
from quat_attitude.settings import Settings
from quat_attitude.simulation import ease
from quat_attitude.wire import inputs
from quat_attitude.wire.config import start


def aeroplane(yaw=2.5):
    def heading(t):
        return yaw + 2 * ease(t, 30, 50) - 3 * ease(t, 60, 90) + ease(t, 100, 115)

    return Vehicle(120, lambda t: 35 * ease(t, 8, 26), heading, banks=True)


PLANE = aeroplane()
FLIGHT = PLANE.motion.with_noise(1, CHEAP)


def errors(out, motion=FLIGHT, after=30):
    """Give the RMS of tilt and of heading."""
    rows = slice(100 * after, None)
    return rms(tilt_deg(out.wxyz, motion.truth)[rows]), rms(yaw_deg(out.wxyz, motion.truth)[rows])


def misled(out, motion=FLIGHT):
    """Give the share of rows, after the first second, whose heading is wrong beyond its σ."""
    wrong = np.abs(yaw_deg(out.wxyz, motion.truth)) > np.maximum(5, 3 * out.sigma_deg[:, 1])
    return np.mean(wrong[100:])


@pytest.mark.parametrize("yaw", [0, 1.2, np.pi, -2.0])
def test_true_heading_from_any_start_is_unknown_until_it_accelerates_and_is_then_slewed_to(yaw):
    plane = aeroplane(yaw)
    motion = plane.motion.with_noise(1, CHEAP)
    out = run(aided(motion, plane.receiver()))
    tilt, heading = errors(out, motion)
    assert tilt < 0.4
    assert heading < 2
    assert out.sigma_deg[100:800, 1].min() > 90
    assert misled(out, motion) == 0
    step = np.diff(np.unwrap(yaw_deg(out.wxyz, motion.truth), period=360))
    assert np.abs(step[101:]).max() < np.degrees(0.5 * 0.01) + 0.05
    assert out.status.heading_source == GNSS
    assert out.said == {}


@pytest.mark.parametrize(
    "receiver",
    [
        {"hz": 1, "late_s": 0.5},
        {"hz": 20, "late_s": 0.5},
        {"late_s": 0.3, "clock_ns": 18 * 10**9},
        {"axes": lambda t, enu: enu * [1, 1, 0]},
        {"axes": lambda t, enu: np.where((t % 30 < 8)[:, None], np.nan, enu)},
        {"axes": lambda t, enu: enu * ((t < 55) | (t > 70))[:, None]},
    ],
    ids=["1 Hz", "20 Hz", "its own clock", "no climb", "NaN at times", "zeros without a fix"],
)
def test_receivers_as_they_come(receiver):
    out = run(aided(FLIGHT, PLANE.receiver(**receiver)))
    tilt, heading = errors(out, after=40)
    assert tilt < 0.6
    assert heading < 2
    assert misled(out) == 0


def test_a_car_that_starts_under_way_with_both_aids():
    car = Vehicle(120, in_town, lambda t: 2 + bends(t), arm=(1.2, 0.3, 0.5))
    motion = car.motion.with_noise(3, CHEAP)
    tilt, heading = errors(run(aided(motion, car.odometry(), car.receiver())), motion)
    assert tilt < 0.35
    assert heading < 2


def test_a_parked_receiver_never_claims_north():
    parked = Vehicle(120, lambda t: 0 * t, lambda t: 1 + 0 * t)
    out = run(aided(parked.motion.with_noise(1, CHEAP), parked.receiver()))
    assert out.sigma_deg[100:, 1].min() > 90
    assert "once the vehicle has accelerated" in out.said["waiting_for_north"].text


def test_a_velocity_that_is_north_east_down_is_named():
    out = run(aided(FLIGHT, PLANE.receiver(axes=lambda t, enu: enu[:, [1, 0, 2]] * [1, 1, -1])))
    assert errors(out)[0] < 1.2 * errors(run(FLIGHT))[0] + 0.2
    assert out.sigma_deg[4000:, 1].min() > 90
    assert "east, north and up" in out.episodes["velocity"].finding.text


@pytest.mark.parametrize(("world", "turn"), [("nwu", (0, 0, -90)), ("ned", (180, 0, 90))])
def test_world_frames_and_yaw_offset_apply_but_declination_does_not(world, turn):
    out = run(aided(FLIGHT, PLANE.receiver()), world_frame=world, yaw_offset=0.3, declination=0.2)
    to_world = Rotation.from_euler("z", 0.3) * Rotation.from_euler("xyz", turn, degrees=True)
    error = rotation(out.wxyz[-1]) * (to_world * rotation(FLIGHT.truth[-1])).inv()
    assert np.degrees(error.magnitude()) < 2


def test_the_compass_steers_until_the_receiver_is_surer_and_a_reference_beats_both():
    magnetic = rotation(FLIGHT.truth).inv() * Rotation.from_euler("z", 0.2) * rotation(FLIGHT.truth)
    motion = replace(FLIGHT, mag=magnetic.apply(FLIGHT.mag))
    events = aided(motion, PLANE.receiver(), mag=True)
    parked = run(events[:1500])
    assert parked.status.heading_source == COMPASS
    flown = carry_on(parked.pipeline, events[1500:])
    assert flown.status.heading_source == GNSS
    assert abs(yaw_deg(flown.wxyz[-1], motion.truth[-1])) < 2

    turned = wxyz(Rotation.from_euler("z", 1.0) * rotation(FLIGHT.truth))
    references = [
        (inputs.REFERENCE, stamp_ns, stamp_ns, (*q, 0.0, 0.0, 0.0))
        for stamp_ns, q in zip(FLIGHT.stamp_ns[::50].tolist(), turned[::50].tolist(), strict=True)
    ]
    out = run(merged(events, references))
    assert out.status.heading_source == REFERENCE
    assert abs(yaw_deg(out.wxyz[-1], turned[-1])) < 2


def test_zero_yaw_stays_on_top_of_the_receiver():
    stamp_ns = int(FLIGHT.stamp_ns[5500])
    out = run(aided(FLIGHT, PLANE.receiver(), [(inputs.ZERO_YAW, stamp_ns, 0, ())]))
    assert yaw_deg(out.wxyz[5501]) == pytest.approx(0, abs=0.1)
    assert np.ptp(np.unwrap(yaw_deg(out.wxyz, FLIGHT.truth)[5600:], period=360)) < 4


def test_a_checkpoint_keeps_north():
    events = aided(FLIGHT, PLANE.receiver())
    resumed = start(Settings().updated({"declination": 0.3}))
    resumed.resume(run(events[:5600]).pipeline.checkpoint())
    out = carry_on(resumed, events[5600:])
    assert np.abs(yaw_deg(out.wxyz, FLIGHT.truth[-len(out.wxyz) :])).max() < 3
    assert out.sigma_deg[:, 1].max() < 10


def test_estimate_takes_a_world_velocity():
    velocity, motion = np.full((12001, 3), np.nan), FLIGHT
    events = list(PLANE.receiver(late_s=0))
    velocity[::20] = [values[:3] for *_, values in events]
    track = estimate(motion.stamp_ns, motion.gyro, motion.accel, world_velocity=velocity)
    assert np.array_equal(track.wxyz, run(aided(motion, events)).wxyz)
    rest = still(1)
    absent = np.full((101, 3), np.nan)
    assert estimate(rest.stamp_ns, rest.gyro, rest.accel, world_velocity=absent).findings == []
