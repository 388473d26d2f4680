"""What real drivers send, the aids that are required, and the line that sums them up."""

import re

import numpy as np
import pytest
from helpers import rotation, run, still, tilt_deg, yaw_deg
from vehicles import CALIBRATED, Vehicle, aided, mower

from quat_attitude import estimate
from quat_attitude.findings import ERROR, WARNING
from quat_attitude.findings.health import Monitor
from quat_attitude.settings import SettingError, Settings
from quat_attitude.simulation import ease
from quat_attitude.wire import inputs

CAR = Vehicle(
    70, lambda t: 8 * (ease(t, 8, 13) - ease(t, 40, 45)), lambda t: ease(t, 14, 22), hz=50
)
DRIVE = CAR.motion.with_noise(gyro_bias=CALIBRATED)
WALKER = Vehicle(
    50, lambda t: ease(t, 3, 5) * (1 + 0.5 * np.sin(t)), lambda t: t * ease(t, 4, 6) / 4, hz=50
)
WALK = WALKER.motion.with_noise(gyro_bias=CALIBRATED)


def levels(out):
    return {key: each.finding.level for key, each in out.episodes.items() if each.finding.level}


def line(out):
    monitor = Monitor(0)
    monitor.follow(out.status, [], 0)
    return monitor.line(out.status)


def test_a_velocity_that_is_nan_while_parked_is_no_fault():
    def nmea(t, enu):
        return np.where(CAR.speed(t)[:, None] < 0.5, np.nan, enu * [1, 1, 0])

    out = run(aided(DRIVE, CAR.receiver(axes=nmea)), required_inputs=["receiver"])
    assert levels(out) == {}
    assert "bad_velocities" not in out.said
    assert abs(yaw_deg(out.wxyz[-1], DRIVE.truth[-1])) < 3


def test_one_that_is_nan_under_way_is():
    def tunnel(t, enu):
        return np.where(t[:, None] > 25, np.nan, enu)

    assert levels(run(aided(DRIVE, CAR.receiver(axes=tunnel)))) == {"no fix": 1}


def test_variances_that_were_rotated_into_the_negative_count_as_unstated():
    rotated, unstated = (
        run(aided(DRIVE, CAR.odometry(variances=v, hz=10))) for v in ((-4e-4, -1e-4, 0), (0, 0, 0))
    )
    assert np.array_equal(rotated.wxyz, unstated.wxyz)
    assert rotated.episodes == {}


def test_a_heading_whose_roll_and_pitch_are_marked_absent_is_used():
    level = still(5, rpy_deg=(0, 8, 0)).with_noise()
    values = (np.cos(0.5), 0.0, 0.0, np.sin(0.5), -1.0, -1.0, 1e-4)
    out = run(
        aided(level, [(inputs.REFERENCE, ns, ns, values) for ns in level.stamp_ns[::20].tolist()])
    )
    assert yaw_deg(out.wxyz[-1]) == pytest.approx(57.3, abs=0.5)
    assert tilt_deg(out.wxyz[-1], level.truth[-1]) < 0.2


def test_a_twist_that_is_always_zero_is_named():
    out = run(aided(WALK, WALKER.odometry(lambda t, speed: 0 * speed, hz=10)))
    assert "zero all along" in out.said["zero twist"].text
    assert "frozen odometry" not in out.said


@pytest.mark.parametrize("origin_deg", [0, 70])
def test_a_twist_in_the_worlds_axes_is_named(origin_deg):
    turn = rotation([np.cos(np.radians(origin_deg) / 2), 0, 0, np.sin(np.radians(origin_deg) / 2)])
    twists = [
        (inputs.ODOMETRY, ns, ns, (*turn.apply(v[:3]).tolist(), 0.25, 0.0, 0.0, 0.0))
        for _, _, ns, v in WALKER.receiver(hz=10)
    ]
    out = run(aided(WALK, twists))
    assert "in the body's axes, not the world's" in out.said["odometry"].text
    assert out.said["odometry"].level == WARNING


def test_a_log_in_its_own_axes_is_not_taken_for_that_or_blamed_on_the_imu():
    twists = [(k, at, ns, (0.0, v[0], *v[2:])) for k, at, ns, v in WALKER.odometry(hz=10)]
    text = run(aided(WALK, twists)).said["odometry"].text
    assert re.search("about (8[5-9]|9[0-5])° to the", text)
    assert "set base_frame" in text
    assert "mounting_rpy" not in text


def test_a_required_aid_is_an_error_while_it_is_not_in_use():
    required = {"required_inputs": ["odometry", "receiver"]}
    wheels, receiver = list(CAR.odometry(hz=10)), list(CAR.receiver())
    assert levels(run(aided(DRIVE, wheels, receiver), **required)) == {}
    absent = run(aided(DRIVE, wheels), **required)
    assert levels(absent) == {"required receiver": ERROR}
    assert absent.episodes["required receiver"].intervals[0][0] == pytest.approx(3, abs=0.3)
    stopped = run(aided(DRIVE, wheels[:200], receiver), **required)
    assert stopped.episodes["required odometry"].intervals[0][0] == pytest.approx(22.5, abs=0.4)
    backwards = run(aided(DRIVE, CAR.odometry(lambda t, v: -v, hz=10), receiver), **required)
    assert levels(backwards)["required odometry"] == ERROR


def test_with_a_required_heading_source_yaw_is_never_claimed_before_it():
    parked = still(2).with_noise()
    arguments = parked.stamp_ns, parked.gyro, parked.accel
    assert estimate(*arguments, required_inputs=["odometry"]).yaw_stddev[-1] < 0.02
    assert estimate(*arguments, required_inputs="receiver").yaw_stddev.min() > 1.5
    with pytest.raises(SettingError, match="a list of odometry, receiver"):
        Settings().updated({"required_inputs": ["gps"]})


def test_the_status_line():
    robot = mower(110)
    motion = robot.motion.with_noise(gyro_bias=CALIBRATED)
    wheels = list(robot.odometry(hz=25))
    assert re.fullmatch(
        r"OK \| tilt ±0\.[34]° \| heading ±(0\.[4-9]|[12])° from compass, receiver"
        r" \| odometry fusing \| reference absent \| no set-point",
        line(run(aided(motion, wheels, robot.receiver(), mag=True))),
    )
    alone = line(run(still(5).with_noise()))
    assert alone.endswith(
        "| compass absent | odometry absent | receiver absent | reference absent | no set-point"
    )
    assert len(alone) <= 128
    stopped = line(run(aided(motion, wheels[:100]), required_inputs=["odometry"]))
    assert stopped.startswith("ERROR | ")
    assert stopped.endswith(
        "| odometry silent | no set-point | The odometry is required, and is silent"
    )
