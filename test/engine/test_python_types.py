"""numpy's times, SciPy's rotations, and a `Filter` that is copied."""

import copy
import pickle

import numpy as np
import pytest
from conftest import ROOT
from helpers import angle_deg, rotation, rows, tumbling

from quat_attitude import Filter, estimate

MOTION = rows(tumbling(6).with_noise(gyro_bias=(0.01, 0, 0.02)), np.r_[:100, 200:601])
SAMPLES = list(zip(MOTION.stamp_ns, MOTION.gyro, MOTION.accel, strict=True))
TRACK = estimate(MOTION.stamp_ns, MOTION.gyro, MOTION.accel, world_frame="nwu")


@pytest.mark.parametrize("unit", ["ns", "us", "ms"])
def test_stamps_as_datetime64(unit):
    stamps = MOTION.stamp_ns.astype("datetime64[ns]").astype(f"datetime64[{unit}]")
    assert estimate(stamps, MOTION.gyro, MOTION.accel, world_frame="nwu").digest == TRACK.digest
    assert Filter().update(stamps[0], *SAMPLES[0][1:]).stamp_ns == MOTION.stamp_ns[0]
    for wrong in ("NaT", "2200-01-01"):
        stamps[3] = wrong
        with pytest.raises(ValueError, match="within 136 years"):
            estimate(stamps, MOTION.gyro, MOTION.accel)


def test_rotations_as_a_reference_and_a_setpoint():
    arguments, turns = (MOTION.stamp_ns, MOTION.gyro, MOTION.accel), rotation(MOTION.truth)
    plain = estimate(*arguments, reference=MOTION.truth, setpoint=MOTION.truth[[300] * 501])
    track = estimate(*arguments, reference=turns, setpoint=turns[300])
    assert np.allclose(track.wxyz, plain.wxyz, atol=1e-6)
    assert np.allclose(track.error, plain.error, atol=1e-6)
    assert np.allclose(Filter().update(*SAMPLES[0], setpoint=turns[300]).error, plain.error[0])


def test_a_track_has_its_findings_with_their_times():
    (gap,) = TRACK.episodes
    assert (gap["level"], gap["finding"]) == ("warning", TRACK.findings[0])
    assert gap["began"] == pytest.approx(2, abs=0.2)


def halfway():
    imu = Filter(world_frame="nwu")
    for sample in SAMPLES[:250]:
        imu.update(*sample)
    return imu


@pytest.mark.parametrize(
    "clone", [copy.copy, copy.deepcopy, lambda f: pickle.loads(pickle.dumps(f))]
)
def test_a_copy_carries_on_with_the_same_bits(clone):
    imu = halfway()
    for each in (clone(imu), imu):
        assert np.array_equal([each.update(*s).wxyz for s in SAMPLES[250:]], TRACK.wxyz[250:])
        assert each.findings == TRACK.findings


def test_a_pickle_of_another_release_resumes_from_its_checkpoint():
    stored = pickle.loads((ROOT / "test/data/filter_0_3_0.pickle").read_bytes())
    other = Filter.__new__(Filter)
    other.__setstate__(halfway().__getstate__() | {"algorithm": 0, "state": []})
    for imu in (stored, other):
        assert angle_deg([imu.update(*s).wxyz for s in SAMPLES[250:]], TRACK.wxyz[250:]).max() < 2.5
        assert imu.findings == TRACK.findings
