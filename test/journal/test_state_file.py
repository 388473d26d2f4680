import json
import random
from dataclasses import replace

import numpy as np
import pytest
from conftest import ROOT
from helpers import run, still

from quat_attitude.engine.checkpoint import BIAS
from quat_attitude.journal import portable
from quat_attitude.journal.state_file import State, StateFileError
from quat_attitude.settings import Settings

CHECKPOINT = run(still(3).with_noise(gyro_bias=(0.01, 0.02, -0.01))).pipeline.checkpoint()
STATE = State(CHECKPOINT, Settings().updated({"gyro_bias": [0.1, 0, 0]}), "imu", 10**18, 10**12)


def later(wall_s, steady_s, stamp_s, **changes):
    now = replace(STATE, wall_ns=10**18 + wall_s * 10**9, steady_ns=10**12 + steady_s * 10**9)
    return STATE.absence_ns(replace(now, **changes), CHECKPOINT.stamp_ns + stamp_s * 10**9) / 1e9


def test_it_reads_back():
    read = State.from_bytes(STATE.to_bytes())
    assert (read.settings, read.sensor_frame, read.wall_ns) == (STATE.settings, "imu", 10**18)
    assert read.checkpoint.states[BIAS].value == CHECKPOINT.states[BIAS].value
    assert read.checkpoint.at_rest


def test_version_1_still_opens():
    read = State.from_bytes((ROOT / "test/data/state_1.json").read_bytes())
    names = portable.to_names(read.checkpoint)
    assert np.allclose(names["gyro_bias"], [0.02, -0.014, 0.017], atol=0.002)
    assert names["iron_proven"]
    assert read.sensor_frame == "imu_link"


def test_any_damage_is_noticed():
    data, generator = STATE.to_bytes(), random.Random(0)
    for _ in range(300):
        at = generator.randrange(len(data) - 1)
        flipped = data[:at] + bytes([data[at] ^ 1 << generator.randrange(8)]) + data[at + 1 :]
        for damaged in (data[:at], flipped):
            try:
                read = State.from_bytes(damaged)
            except StateFileError:
                continue
            assert read.to_bytes() == State.from_bytes(data).to_bytes()  # a digit past a float's


@pytest.mark.parametrize("data", [b"", bytes(99), b"[]", b"a: 1", b"[" * 10**5, b'{"format": 1}'])
def test_other_files_are_refused(data):
    with pytest.raises(StateFileError):
        State.from_bytes(data)


def test_a_state_is_read_up_to_its_limit():
    data = STATE.to_bytes().ljust(1 << 20)
    assert State.from_bytes(data).sensor_frame == "imu"
    with pytest.raises(StateFileError, match="over 1 MiB"):
        State.from_bytes(data + b" ")


def test_a_later_version_is_named():
    with pytest.raises(StateFileError, match="version 2"):
        State.from_bytes(json.dumps(json.loads(STATE.to_bytes()) | {"version": 2}).encode())


def test_the_absence_is_the_longest_that_any_clock_shows():
    assert later(3, 3, 3) == 3
    assert later(3, 3, 500) == later(500, 3, 3) == 500
    for clocks in ((20, -900, 20), (-5, 3, 3), (3, 3, -2)):  # a reboot, NTP, a driver's own epoch
        assert later(*clocks) > 1e6


def test_another_sensor_mounting_or_calibration_is_refused():
    turned = run(still(1), mounting_rpy=[0, 0, 0.1]).pipeline.checkpoint()
    for change, text in (
        ({"sensor_frame": "other"}, "'imu', not 'other'"),
        ({"checkpoint": turned}, "mounting"),
        ({"settings": Settings()}, r"calibration has changed \(gyro_bias\)"),
    ):
        with pytest.raises(StateFileError, match=text):
            later(1, 1, 1, **change)
    assert later(1, 1, 1, settings=STATE.settings.updated({"kp": 1, "yaw_offset": 1})) == 1
