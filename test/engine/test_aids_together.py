"""Where aids meet: each other, a gap, the user's zero, and an estimate that has gone wrong."""

from dataclasses import replace

import numpy as np
import pytest
from helpers import carry_on, imu_events, merged, rms, rotation, rows, run, tilt_deg, wxyz, yaw_deg
from scipy.spatial.transform import Rotation
from vehicles import CALIBRATED, CHEAP, Vehicle, aided, bends, in_town

from quat_attitude.engine.checkpoint import (
    FUSING,
    GNSS_AID,
    MAGNETOMETER_AID,
    ODOMETRY_AID,
    REFERENCE_AID,
)
from quat_attitude.floats import GRAVITY
from quat_attitude.journal import portable
from quat_attitude.settings import Settings
from quat_attitude.simulation import ease, from_angles, simulate
from quat_attitude.wire import inputs
from quat_attitude.wire.config import start

CAR = Vehicle(120, lambda t: in_town(t) * ease(t, 4, 10), lambda t: 2 + bends(t - 14), hz=50)
DRIVE, T = CAR.motion.with_noise(2, CHEAP), CAR.t
VOUCHED = {"mag_bias_stddev": [1e-6] * 3}


def compass(motion=DRIVE, sent=slice(None)):
    sent = zip(motion.stamp_ns[sent].tolist(), motion.mag[sent].tolist(), strict=True)
    return [(inputs.MAG, ns, ns, tuple(field)) for ns, field in sent]


def reference(motion=DRIVE, sent=slice(0, None, 10), turn=0.0, variances=(0.0, 0.0, 0.0)):
    turned = wxyz(Rotation.from_euler("z", turn) * rotation(motion.truth[sent]))
    sent = zip(motion.stamp_ns[sent].tolist(), turned.tolist(), strict=True)
    return [(inputs.REFERENCE, ns, ns, (*q, *variances)) for ns, q in sent]


def receiver(**fault):
    return list(CAR.receiver(late_s=0, **fault))


def zero_at(row):
    return inputs.ZERO_YAW, int(DRIVE.stamp_ns[row]), 0, ()


def off(out, motion=DRIVE):
    return np.abs(yaw_deg(out.wxyz, motion.truth))


def covered(out, motion=DRIVE):
    """Tell whether σ covers the error of heading, after the first second."""
    return np.all((off(out, motion) < np.maximum(5, 3 * out.sigma_deg[:, 1]))[50:])


def states(out, *aids):
    return [out.status.aids[aid].state for aid in aids]


@pytest.mark.parametrize(("speed", "crab"), [(0.3, 0), (-0.4, 0), (0.5, 1.2)])
def test_a_slow_robot_has_north_from_its_direction_of_travel(speed, crab):
    mower = Vehicle(40, lambda t: speed * ease(t, 3, 5), lambda t: 2.2 + 0 * t, crab=crab)
    motion = mower.motion.with_noise(1, CHEAP)
    out = run(aided(motion, mower.odometry(variances=(0.005,) * 3), mower.receiver()))
    assert off(out, motion)[3300:].max() < 6
    assert covered(out, motion)


def test_healthy_sources_are_all_used_and_together_are_as_good_as_the_best():
    sources = compass(), receiver(), reference()
    alone = [rms(off(run(aided(DRIVE, each), **VOUCHED))[T > 40]) for each in sources]
    out = run(aided(DRIVE, *sources), **VOUCHED)
    assert states(out, MAGNETOMETER_AID, GNSS_AID, REFERENCE_AID) == [FUSING] * 3
    assert rms(off(out)[T > 40]) < min(alone) + 0.1
    assert out.said == {}


@pytest.mark.parametrize("source", [compass, receiver, reference])
def test_each_source_teaches_the_bias_about_the_vertical(source):
    under_way = T > 12
    events = [event for event in aided(DRIVE, source()) if event[1] >= DRIVE.stamp_ns[under_way][0]]
    assert run(events).bias_deg[-1, 2] == pytest.approx(np.degrees(CHEAP[2]), abs=0.1)


def test_two_norths_are_both_covered_and_named_with_their_angle():
    north_west_up = receiver(axes=lambda t, enu: enu[:, [1, 0, 2]] * [1, -1, 1])
    out = run(aided(DRIVE, compass(), north_west_up), **VOUCHED)
    assert off(out)[T > 40].max() < 5
    assert out.sigma_deg[T > 40, 1].min() > 30
    assert any(f"north by {angle}°" in out.said["heading_conflict"].text for angle in range(88, 93))


def stepping(before, after):
    return reference(sent=slice(0, 2500, 10), turn=before) + reference(
        sent=slice(2500, None, 10), turn=after
    )


def test_a_reference_from_north_that_steps_beside_a_receiver_is_named_and_not_followed():
    out = run(aided(DRIVE, receiver(), stepping(0, 1)), reference_frame="north")
    assert off(out)[T > 2].max() < 3
    assert out.sigma_deg[T > 60, 1].min() > 57 / 3
    assert (
        "receiver and the reference disagree about north by 57°"
        in out.said["heading_conflict"].text
    )


def test_a_map_along_north_that_steps_is_followed_and_named_and_both_are_covered():
    out = run(aided(DRIVE, receiver(), stepping(0, 1)))
    assert off(out)[-1] == pytest.approx(57.3, abs=2)
    assert covered(out)
    assert "turned by 57°" in out.said["heading_conflict"].text


def test_any_other_map_that_steps_is_followed_and_named_for_a_while():
    out = run(aided(DRIVE, receiver(), stepping(0.5, 1.5)))
    assert off(out)[-1] == pytest.approx(85.9, abs=2)
    assert out.sigma_deg[T > 70, 1].max() < 5
    text = out.episodes["heading_conflict"].finding.text
    assert any(f"turned by {angle}°" in text for angle in range(55, 60))
    assert "heading_conflict" not in out.said


@pytest.mark.parametrize("world", ["enu", "nwu", "ned"])
def test_a_reference_from_north_gives_the_heading_that_a_receiver_does(world):
    settings = {"world_frame": world, "yaw_offset": 0.3, "declination": 0.2}
    found, expected, both = (
        run(aided(DRIVE, *aids), reference_frame="north", **settings)
        for aids in ([reference()], [receiver()], [reference(), receiver()])
    )
    assert abs(yaw_deg(found.wxyz[-1], expected.wxyz[-1])) < 1.5
    assert both.episodes == {}


def test_a_reference_in_optical_axes_is_named_and_not_used():
    optical = rotation(DRIVE.truth) * rotation([0.5, -0.5, 0.5, -0.5])
    out = run(aided(DRIVE, reference(replace(DRIVE, truth=wxyz(optical)))))
    assert np.array_equal(out.wxyz, run(DRIVE).wxyz)
    assert not out.from_north.any()
    assert "frozen reference" not in out.episodes
    assert "tilt is 90° from gravity's" in out.said["tilted reference"].text


@pytest.mark.parametrize("lost", [False, True], ids=["stuck", "the identity"])
def test_a_reference_that_fails_for_a_while_costs_nothing_and_is_then_used_again(lost):
    truth = DRIVE.truth.copy()
    truth[1800:4000] = (1, 0, 0, 0) if lost else truth[1800]
    out = run(aided(DRIVE, receiver(), reference(replace(DRIVE, truth=truth))))
    assert off(out)[T > 20].max() < 3
    assert np.median(out.sigma_deg[(T > 45) & (T < 80), 1]) < 10
    assert [key for key, each in out.episodes.items() if each.finding.level] == ["frozen reference"]
    assert states(out, REFERENCE_AID) == [FUSING]


@pytest.mark.parametrize("gain", [1.7, -1])
def test_wrong_wheels_cost_a_healthy_receiver_neither_north_nor_its_name(gain):
    out = run(aided(DRIVE, CAR.odometry(lambda t, speed: gain * speed, hz=25), receiver()))
    assert off(out)[T > 40].max() < 3
    assert covered(out)
    assert [key for key, episode in out.episodes.items() if episode.finding.level] == ["odometry"]


def test_a_healthy_receiver_overrules_an_estimate_that_has_gone_wrong():
    missed = np.outer((T > 50) & (T <= 51), [0.15, 0, 0])
    out = run(aided(replace(DRIVE, gyro=DRIVE.gyro + missed), receiver()))
    assert tilt_deg(out.wxyz, DRIVE.truth)[T > 65].max() < 1.3
    assert states(out, GNSS_AID) == [FUSING]
    assert "velocity" not in out.episodes


def test_a_receiver_finds_north_again_on_a_vehicle_that_never_stops_turning():
    car = Vehicle(100, lambda t: 8 * ease(t, 3, 8), lambda t: 2 * np.sin(0.2 * t) * ease(t, 3, 8))
    motion = car.motion.with_noise(1, CALIBRATED)
    missed = np.outer((car.t > 40) & (car.t <= 41), [0, 0, 1.5])
    out = run(aided(replace(motion, gyro=motion.gyro + missed), car.receiver()))
    assert off(out, motion)[-1000:].max() < 5


@pytest.mark.parametrize(
    ("name", "aid"),
    [
        ("magnetometer", MAGNETOMETER_AID),
        ("odometry", ODOMETRY_AID),
        ("GNSS receiver", GNSS_AID),
        ("reference", REFERENCE_AID),
    ],
)
def test_an_aid_that_stops_is_named_and_the_rest_carry_on_without_a_step(name, aid):
    streams = [list(CAR.odometry(hz=25)), receiver(), reference(), compass()]
    streams[aid] = [event for event in streams[aid] if event[1] < DRIVE.stamp_ns[3000]]
    out = run(aided(DRIVE, *streams), **VOUCHED)
    assert list(out.said) == [f"no {name}"]
    assert off(out)[T > 40].max() < 2
    assert np.abs(np.diff(off(out)))[T[1:] > 40].max() < 0.3


def test_a_frozen_compass_is_named_and_not_taken_for_iron():
    out = run(aided(DRIVE, compass(replace(DRIVE, mag=DRIVE.mag[:1] + 0 * DRIVE.mag))))
    assert list(out.said) == ["frozen magnetometer"]
    assert "hard_iron" not in out.episodes
    assert covered(out)


def test_a_localiser_that_is_quiet_while_parked_has_not_stopped():
    parked = Vehicle(30, lambda t: 0 * t, lambda t: 1 + 0 * t).motion.with_noise(1, CALIBRATED)
    assert run(aided(parked, reference(parked, slice(0, 300, 20)))).said == {}


def test_a_slow_reference_has_not_stopped():
    assert run(aided(DRIVE, reference(sent=slice(0, None, 250)))).episodes == {}


def test_one_stray_reference_does_not_turn_a_confirmed_heading():
    out = run(aided(DRIVE, compass(), reference(sent=[2000], turn=2.0)), **VOUCHED)
    assert off(out)[T > 2].max() < 3


def test_after_a_reference_stops_the_compass_holds_yaw_in_its_frame():
    drifting = replace(DRIVE, gyro=DRIVE.gyro + np.outer(ease(T, 40, 60), [0, 0, 0.005]))
    out = run(aided(drifting, compass(), reference(sent=slice(0, 1500, 10), turn=1.0)), **VOUCHED)
    assert yaw_deg(out.wxyz[-1], DRIVE.truth[-1]) == pytest.approx(np.degrees(1.0), abs=2)


def test_without_gravity_a_reference_gives_all_three_axes_and_the_controller_works():
    orbit = simulate(lambda t: from_angles(2 + 0.01 * t, -0.8 + 0.01 * t, 2.8 - 0.02 * t), 30, 50)
    orbit = replace(orbit, accel=0 * orbit.accel).with_noise(1, CHEAP)
    tracker = reference(orbit, variances=(1e-6,) * 3)
    out = run(aided(orbit, tracker), setpoint_rpy=[0, 0, 0])
    assert (
        np.degrees((rotation(out.wxyz) * rotation(orbit.truth).inv()).magnitude())[500:].max() < 0.3
    )
    assert np.linalg.norm(out.command[500:], axis=1).min() > 0.5


@pytest.mark.parametrize("source", [compass, receiver, reference])
def test_after_a_gap_with_a_turn_in_it_heading_comes_back_and_no_sensor_is_blamed(source):
    motion = rows(DRIVE, (T < 62) | (T > 76))
    out = run(merged(imu_events(motion), source()), **VOUCHED)
    assert off(out, motion)[-500:].max() < 5
    assert covered(out, motion)
    assert list(out.episodes) == ["gaps"]


def test_a_reading_from_before_a_gap_is_not_held_against_the_attitude_after_it():
    motion, zero = rows(DRIVE, (T < 62.05) | (T > 76)), zero_at(2500)
    out = run(merged(imu_events(motion), reference(sent=slice(1, None)), [zero]))
    error = yaw_deg(out.wxyz, motion.truth)
    assert error[-1] == pytest.approx(error[2501], abs=2)


@pytest.mark.parametrize("source", [compass, receiver, reference])
def test_a_zero_that_is_set_before_north_is_known_is_kept(source):
    late = [event for event in source() if event[1] > DRIVE.stamp_ns[200]]
    out = run(aided(DRIVE, late, [zero_at(100)]), **VOUCHED)
    assert np.abs(yaw_deg(out.wxyz, DRIVE.truth)[101:] + np.degrees(2)).max() < 3


def test_a_checkpoint_keeps_what_is_known_against_an_aid():
    events = aided(DRIVE, CAR.odometry(lambda t, speed: -speed, hz=25))
    stored = portable.to_names(run(events[:5000]).pipeline.checkpoint())
    resumed = start(Settings())
    resumed.resume(portable.from_names(stored))
    assert "runs backwards" in carry_on(resumed, events[5000:5050]).said["odometry"].text


def test_a_reversed_climb_is_named_and_north_is_found_all_the_same():
    def velocity(t):
        return ease(t, 3, 6)[:, None] * np.sin(np.outer(t, [0.3, 0.21, 0.4])) * [4, 3, 2]

    drone = simulate(lambda t: from_angles(1 + 0 * t, 0 * t, 0 * t), 80, 50, velocity)
    drone, enu = drone.with_noise(1, CHEAP), velocity(np.arange(0, 80, 0.2)) * [1, 1, -1]
    sent = zip(drone.stamp_ns[:-1:10].tolist(), enu.tolist(), strict=True)
    out = run(aided(drone, [(inputs.VELOCITY, ns, ns, (*v, 0.0, 0.0, 0.0)) for ns, v in sent]))
    assert "climb_reversed" in out.said
    assert off(out, drone)[-1000:].max() < 3


def squares(t):
    return sum(1.6 * ease(t, at, at + 4) for at in range(10, 110, 15))


def test_a_late_compass_on_the_level_is_given_no_advice_about_its_vertical_axis():
    rover = Vehicle(120, lambda t: ease(t, 4, 6), squares, rocking=0.1, hz=50)
    motion = rover.motion.with_noise(1, CALIBRATED)
    late = motion.mag[np.maximum(0, np.arange(len(T)) - 3)] + [15e-6, -10e-6, 0]
    advice = run(aided(motion, compass(replace(motion, mag=late)))).said["hard_iron"].text
    assert "mag_bias_x: 1.5" in advice or "mag_bias_x: 1.4" in advice
    assert "mag_bias_z" not in advice


def test_advice_for_the_level_axes_leaves_the_third_unknown_so_a_slope_is_not_overconfident():
    def attitude(t):
        slope = Rotation.from_rotvec(np.outer(0.2 * ease(t, 8, 12), [0, -1, 0]))
        return wxyz(slope * Rotation.from_rotvec(np.outer(0.5 + squares(t - 10), [0, 0, 1])))

    motion = simulate(attitude, 120, 50).with_noise(1, CALIBRATED)
    motion = replace(motion, mag=motion.mag + [15e-6, -10e-6, 33e-6])
    out = run(aided(motion, compass(motion)), mag_bias_x=15e-6, mag_bias_y=-10e-6)
    assert covered(out, motion)


def test_a_calibrated_compass_that_starts_on_steel_is_right_soon_after_leaving_it():
    plate = rotation(DRIVE.truth).inv().apply([15e-6, -5e-6, 8e-6]) * (1 - ease(T, 5, 7))[:, None]
    out = run(aided(DRIVE, compass(replace(DRIVE, mag=DRIVE.mag + plate))), **VOUCHED)
    assert off(out)[T > 50].max() < 5


@pytest.mark.parametrize("speed", [60, 240])
def test_an_aeroplane_that_banks_slowly_gets_no_false_vertical(speed):
    def heading(t):
        return 1 + 25 * 0.6 * GRAVITY / speed * (1 - np.cos(np.maximum(t - 60, 0) / 25))

    plane = Vehicle(200, lambda t: speed * ease(t, 5, 55), heading, banks=True, hz=50)
    motion = plane.motion.with_noise(1, CALIBRATED)
    out = run(aided(motion, plane.receiver()))
    assert tilt_deg(out.wxyz, motion.truth).max() < 1
    assert out.said == {}
