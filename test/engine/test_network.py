"""The noise model's integers, against the same network in floats."""

import math

import numpy as np
import pytest

from quat_attitude.core.logarithm import NEPER, exp, log
from quat_attitude.engine import network
from quat_attitude.wire import weights


def test_logarithms_and_their_inverse_over_the_whole_range():
    for value in np.unique(np.geomspace(1, 2.0**62, 3000).astype(np.int64)).tolist():
        assert log(value) == pytest.approx(math.log(value) * NEPER, abs=2)
    for power in range(-2 * NEPER, 42 * NEPER, 997):
        assert exp(power) == pytest.approx(math.exp(power / NEPER), rel=3e-6, abs=1)
    assert log(0) == 0
    assert exp(10**9) == exp(42 * NEPER)


def test_the_shipped_weights_give_what_floats_give():
    stored = np.frombuffer(weights.PATH.read_bytes(), "<i2") / 2**12
    parts = np.split(stored, np.cumsum([rows * columns for rows, columns in network.SHAPES])[:-1])
    first, gating, last = map(np.reshape, parts, network.SHAPES)
    generator, activations, memory = np.random.default_rng(0), network.Activations(), np.zeros(33)
    for _ in range(40):
        features = generator.uniform(-1, 1, 117) * np.repeat(generator.random(13) < 0.7, 9)
        network.from_list(np.rint(features * NEPER).astype(int).tolist(), activations.features)
        weights.shipped().run(activations)

        hidden = np.r_[1, np.maximum(first @ np.r_[memory, features], 0)[1:]]
        gates = gating @ hidden
        candidates, openings = np.split(gates / (1 + np.abs(gates)), 2)
        memory += (candidates - memory) * (1 + openings) / 2 ** (1 + np.arange(33) % 8)
        sums = 4 * last @ np.r_[features, hidden, memory]
        found = np.divide(network.to_list(activations.outputs), NEPER)
        np.testing.assert_allclose(found, 14 * sums / (14 + np.abs(sums)), atol=0.01)
