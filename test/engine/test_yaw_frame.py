"""When `imu/heading` is published, and what counts as a reset of yaw."""

import numpy as np
import pytest
from helpers import carry_on, imu_events, merged, run, still, yaw_deg
from vehicles import RTK, aided, mower

from quat_attitude.floats import product, turn
from quat_attitude.settings import Settings
from quat_attitude.wire import inputs, topics
from quat_attitude.wire.cdr import CDR_DECODERS, IMU_TYPE
from quat_attitude.wire.config import start
from quat_attitude.wire.outputs import Outputs

ROBOT = mower(60, heading=np.radians(-135), hz=25)
MOTION = ROBOT.motion.with_noise()
DRIVE = aided(MOTION, ROBOT.odometry(hz=12), ROBOT.fixes(errors=RTK))


def at(seconds, row):
    time_ns = int(MOTION.stamp_ns[0] + seconds * 1e9)
    return [(row, time_ns, 0, ())]


def referred(step=0.0):
    """Give the events with a reference, whose frame turns by an angle after 30 s."""
    moved = product(turn(np.outer(ROBOT.t > 30, (0, 0, step))), MOTION.truth)
    rows = zip(MOTION.stamp_ns.tolist()[::5], moved[::5].tolist(), strict=True)
    return aided(MOTION, [(inputs.REFERENCE, ns, ns, (*q, 0.0, 0.0, 0.0)) for ns, q in rows])


def headings(events, **given):
    """Give the rows for which it is published, and its yaw errors and σ in degrees."""
    settings, found = Settings().updated(given), []
    builders = Outputs(settings).builders()

    def emit(result):
        if (message := builders[topics.HEADING](result)) is not None:
            assert message == builders[topics.IMU](result)
            stamp_ns, wxyz = CDR_DECODERS[1].orientation(IMU_TYPE, message)
            row = np.searchsorted(MOTION.stamp_ns, stamp_ns)
            (variance,) = CDR_DECODERS[1].read("96xd", message)[1]
            found.append((row, yaw_deg(wxyz, MOTION.truth[row]), np.degrees(variance**0.5)))

    inputs.feed_all(start(settings), events, emit)
    return np.reshape(found, (-1, 3)).T


@pytest.mark.parametrize("rate", [0.5, 0.08])
def test_it_is_silent_until_north_is_found_and_the_slew_is_over(rate):
    rows, errors, stddevs = headings(DRIVE, heading_slew_rate=rate)
    assert rows[0] / 25 > 3 + np.radians(130) / rate
    assert rows[-1] == len(MOTION.gyro) - 1
    assert np.abs(errors).max() < 5
    assert stddevs.max() < 10


def test_a_yaw_that_is_not_from_north_is_never_published():
    assert headings(imu_events(MOTION)).size == 0
    assert headings(referred()).size == 0
    assert headings(merged(DRIVE, at(50, inputs.ZERO_YAW)))[0].max() == 50 * 25


def test_two_antennas_give_it():
    rows, errors, _ = headings(referred(), reference_frame="north")
    assert len(rows) > 1000
    assert np.abs(errors).max() < 2


@pytest.mark.parametrize(
    ("events", "resets"),
    [
        (lambda: imu_events(MOTION), 0),
        (lambda: DRIVE, 1),
        (lambda: merged(DRIVE, at(1, inputs.ZERO_YAW)), 1),
        (lambda: merged(DRIVE, at(50, inputs.ZERO_YAW), at(55, inputs.ZERO_YAW)), 3),
        (lambda: merged(DRIVE, at(59.5, inputs.RESET)), 2),
        (referred, 1),
        (lambda: referred(step=1.0), 2),
        (lambda: imu_events(still(2), mag=True), 1),
    ],
    ids=["turns", "north", "zero first", "zeros", "reset", "map", "map moves", "compass"],
)
def test_each_new_zero_is_counted_once(events, resets):
    assert run(events()).status.yaw_resets == resets


def test_a_new_yaw_offset_applies_at_once_when_two_antennas_are_resumed():
    events = referred()
    checkpoint = run(events[:600], reference_frame="north").pipeline.checkpoint()
    pipeline = start(Settings().updated({"reference_frame": "north", "yaw_offset": 1.0}))
    pipeline.resume(checkpoint)
    out = carry_on(pipeline, events[600:])
    errors = yaw_deg(out.wxyz, MOTION.truth[-len(out.wxyz) :])
    assert errors == pytest.approx(np.degrees(1.0), abs=2)
