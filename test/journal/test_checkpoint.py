"""Resuming from a checkpoint, against the run that was never interrupted."""

import json
from dataclasses import replace

import numpy as np
import pytest
from helpers import angle_deg, carry_on, imu_events, merged, run, still, tilt_deg, tumbling, yaw_deg

from quat_attitude.engine import state
from quat_attitude.engine.checkpoint import Checkpoint
from quat_attitude.floats import GRAVITY
from quat_attitude.journal import portable
from quat_attitude.settings import Settings
from quat_attitude.wire import inputs
from quat_attitude.wire.config import start

MOTION = tumbling(40, yaw=2.0).with_noise(gyro_bias=(0.03, -0.02, 0.04))
CUT_NS = int(MOTION.stamp_ns[2500])
IRON = replace(MOTION, mag=MOTION.mag + [-12e-6, -15e-6, 8e-6])
STATED_IRON = {"mag_bias_x": -12e-6, "mag_bias_y": -15e-6, "mag_bias_z": 8e-6}
REFERENCES = [
    (inputs.REFERENCE, stamp, stamp, (*q, 0.0, 0.0, 1e-4))
    for stamp, q in zip(MOTION.stamp_ns[::10].tolist(), MOTION.truth[::10].tolist(), strict=True)
]
ZEROING = [(inputs.ZERO_YAW, int(MOTION.stamp_ns[900]), 0, ())]
MOUNTING = [(inputs.MOUNTING, 0, 0, (0.5, 0.5, -0.5, 0.5))]


def resumed(stream, settings, **overrides):
    """Give the rest of a stream as the first pipeline has it, and as one that resumed has it."""
    stream = list(stream)
    before, after = [e for e in stream if e[1] < CUT_NS], [e for e in stream if e[1] >= CUT_NS]
    first, second = (start(Settings().updated(settings | more)) for more in ({}, overrides))
    inputs.feed_all(first, before, lambda _: None)
    stored = json.dumps(portable.to_names(first.checkpoint()))
    second.resume(portable.from_names(json.loads(stored)))
    return carry_on(first, after), carry_on(second, after)


@pytest.mark.parametrize(
    ("stream", "settings"),
    [
        (imu_events(MOTION), {"world_frame": "ned", "yaw_offset": 1, "mounting_rpy": [1, 2, 3]}),
        (merged(imu_events(IRON, mag=True), ZEROING), {"declination": 0.2, **STATED_IRON}),
        (merged(imu_events(MOTION), REFERENCES, ZEROING), {}),
        (merged(imu_events(MOTION), MOUNTING), {"base_frame": "base"}),
        (imu_events(replace(MOTION, accel=MOTION.accel / GRAVITY)), {"setpoint_rpy": [0, 0, 1]}),
        (imu_events(MOTION, orientation=MOTION.truth), {"source": "input", "yaw_offset": 1}),
        (imu_events(MOTION), {"source": "gyro"}),
        (imu_events(replace(MOTION, stamp_ns=0 * MOTION.stamp_ns), arrival=MOTION.stamp_ns), {}),
    ],
    ids=["ned", "compass", "reference", "tf", "in g", "input", "gyro", "no stamps"],
)
def test_it_carries_on_in_mid_motion(stream, settings):
    whole, rest = resumed(stream, settings)
    assert angle_deg(rest.wxyz[0], whole.wxyz[0]) < 0.01
    assert angle_deg(rest.wxyz, whole.wxyz).max() < 1.2
    assert np.abs(rest.bias_deg - whole.bias_deg).max() < 0.1
    assert np.abs(rest.command - whole.command).max() < 0.05
    np.testing.assert_allclose(rest.sigma_deg[0], whole.sigma_deg[0], rtol=0.25)
    assert np.all(rest.sigma_deg > whole.sigma_deg / 3)


@pytest.mark.parametrize(
    "overrides",
    [
        {"world_frame": "nwu"},
        {"world_frame": "ned", "declination": 0.3},
        {"mounting_rpy": [0.3, 0.2, 1.0]},
        STATED_IRON,
    ],
)
def test_an_override_gives_what_a_whole_run_with_it_gives(overrides):
    stream = list(imu_events(IRON, mag=True))
    _, rest = resumed(stream, {}, **overrides)
    assert angle_deg(rest.wxyz, run(stream, **overrides).wxyz[2500:]).max() < 1.5


def test_what_was_learned_in_the_wrong_unit_is_dropped():
    stream = imu_events(replace(MOTION, gyro=np.degrees(MOTION.gyro)))
    whole, rest = resumed(stream, {}, gyro_unit="deg/s")
    assert not whole.usable.any()
    assert tilt_deg(rest.wxyz, MOTION.truth[2500:])[-100:].max() < 2
    assert np.all(rest.sigma_deg[:, 1] > 45)


def test_a_dropped_setpoint_stays_dropped():
    stream = merged(imu_events(still(30, rpy_deg=(0, 0, 0))), ZEROING)
    _, rest = resumed(stream, {"setpoint_rpy": [0, 0, 1]})
    assert not rest.has_setpoint.any()
    assert abs(yaw_deg(rest.wxyz[-1])) < 0.01


def test_every_part_of_a_checkpoint_is_stored():
    checkpoint = Checkpoint()
    state.restore(checkpoint, [1] * len(state.save(checkpoint)))
    checkpoint.attitude = checkpoint.mounting = checkpoint.setpoint = (2**29,) * 4
    checkpoint.mag_mounting = checkpoint.mounting
    for record in checkpoint.aids:
        record.lasting = record.blank = False  # only a status has these
    assert state.save(portable.from_names(portable.to_names(checkpoint))) == state.save(checkpoint)


def test_later_names_are_ignored_and_missing_ones_unknown():
    assert state.save(portable.from_names({"later": [1, 2]})) == state.save(Checkpoint())
