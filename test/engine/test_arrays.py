"""Arrays and single messages must give the same integers."""

import math

import numpy as np
import pytest
from extremes import EXTREMES
from helpers import imu_events, tumbling

from quat_attitude.journal.writer import pack_result
from quat_attitude.settings import Settings
from quat_attitude.wire import arrays, inputs
from quat_attitude.wire.config import start


@pytest.mark.parametrize("unit", ["rad/s", "deg/s"])
def test_ties_limits_and_junk_convert_alike(unit):
    motion, generator = tumbling(20).with_noise(), np.random.default_rng(0)
    edges = [1e4, math.nextafter(1e4, 0), 0.002, 0.0019999, 2.5 / 2**24, 0.5 / 2**20, *EXTREMES]
    for rows in (motion.gyro, motion.accel, motion.mag):
        odd = generator.random(rows.shape) < 0.03
        rows[odd] = generator.choice(edges, odd.sum()) * generator.choice((-1, 1), odd.sum())
    settings, one_by_one, at_once = Settings().updated({"gyro_unit": unit}), [], []
    events = [
        (row, 0, stamp_ns, values)
        for row, _, stamp_ns, values in imu_events(motion, mag=True)
        if not (row is inputs.MAG and math.isnan(values[0]))
    ]
    first, second = start(settings), start(settings)
    inputs.feed_all(first, events, one_by_one.append)
    arrays.feed(
        second, motion.stamp_ns, motion.gyro, motion.accel, {"mag": motion.mag}, at_once.append
    )
    assert len(at_once) > 1800
    assert list(map(pack_result, at_once)) == list(map(pack_result, one_by_one))
    assert first.save() == second.save()
    assert first.status().counts.bad_mags == second.status().counts.bad_mags > 0
