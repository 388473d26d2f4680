"""What healthy robots do, none of which is worth a warning."""

from dataclasses import replace

import numpy as np
import pytest
from helpers import rows, run, warnings
from vehicles import CALIBRATED, Vehicle, bends, in_town

from quat_attitude import estimate
from quat_attitude.floats import GRAVITY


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
