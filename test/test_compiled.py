"""The compiled build against the same source uncompiled, whose integers cannot overflow."""

import os
import subprocess
import sys

import numpy as np
import pytest
import vectors
from conftest import ROOT
from helpers import rms, tilt_deg, yaw_deg

from quat_attitude import estimate
from quat_attitude.simulation import from_angles, simulate

ROTATIONS = """
import hashlib, random
from quat_attitude import Quaternion as Q, Squad
r, out = random.Random(1), []
def some(n): return [r.choice((0.0, 1.0, -1.0, 1e-9, r.random(), -r.random())) for _ in range(n)]
for _ in range(1500):
    p, q, s = (Q.from_wxyz(v if any(v) else [1, 0, 0, 0]) for v in (some(4), some(4), some(4)))
    t, name = r.random(), r.choice(("ZYX", "xzx", "YXZ", "yzx"))
    out += [p * q, p.slerp(q, t), p.nlerp(q, t), Q.mean([p, q, s], [t, 1, 1e-9])]
    out += [p.gimbal_lock(name)]
    out += [Q.from_matrix(p.as_matrix()), Q.from_rotvec([x * 1e6 for x in some(3)]).q30]
    out += [p.as_euler16(name), p.apply_q16([2**31, -2**31, 2**31]), p.as_rotvec().tolist()]
    out += [Squad([0, t + 1e-6, 2], [p, q, s])(2 * r.random()).q30]
    out += [Q.from_two_vectors(p.as_matrix()[0], q.as_matrix()[0]).q30]
print(hashlib.sha256(repr(out).encode()).hexdigest())
"""


def python(*arguments, uncompiled):
    environment = {**os.environ, "PYTHONPATH": str(ROOT)} if uncompiled else os.environ
    command = [sys.executable, *map(str, arguments)]
    return subprocess.check_output(
        command, env=environment, cwd=ROOT / "test", text=True
    ).splitlines()


def test_uncompiled_gives_the_committed_digest():
    build, verdict = python(vectors.__file__, uncompiled=True)
    assert "(uncompiled" in build
    assert "is the committed digest" in verdict


@pytest.mark.parametrize("seeds", [range(first, first + 8) for first in range(0, 40, 8)], ids=str)
def test_extreme_input_sequences_give_the_same_bits(seeds):
    build, *digests = python(vectors.__file__, "--fuzz", *seeds, uncompiled=True)
    assert "(uncompiled" in build
    assert [vectors.fuzz_digest(seed) for seed in seeds] == digests


def test_the_rotation_library_gives_the_same_bits():
    assert python("-c", ROTATIONS, uncompiled=True) == python("-c", ROTATIONS, uncompiled=False)


@pytest.mark.long
@pytest.mark.parametrize("moving", [0, 1])
@pytest.mark.parametrize("mag", [False, True])
def test_a_day_neither_overflows_nor_diverges(moving, mag):
    def attitude(t):
        yaw, pitch, roll = moving * np.sin(np.outer([5, 11, 8], t) * np.pi / 30)
        return from_angles(2 * yaw, 0.7 * pitch, 0.9 * roll)

    def velocity(t):
        return moving * 0.4 * np.sin(np.outer(t, [17, 23, 29]) * np.pi / 30)

    minute = simulate(attitude, 60, 20, velocity)
    day = {
        name: np.tile(rows[:-1], (1440, 1)) for name, rows in vars(minute).items() if rows.ndim > 1
    }
    day = type(minute)(stamp_ns=np.arange(1440 * 1200) * 50_000_000, **day)
    day = day.with_noise(gyro_bias=(0.005, -0.004, 0.006))
    track = estimate(day.stamp_ns, day.gyro, day.accel, day.mag if mag else None)
    found, truth = track.wxyz[6000::97], day.truth[6000::97]
    assert tilt_deg(found, truth).max() < 1.5
    assert rms(tilt_deg(found, truth)[-500:]) < 0.4
    assert not mag or rms(yaw_deg(found, truth)[-500:]) < 3
    assert not track.findings
