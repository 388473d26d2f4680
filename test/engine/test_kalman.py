"""The integer Kalman filter against the textbook's, in floats."""

import numpy as np
import pytest

from quat_attitude.engine.estimation.kalman import SIGMA, Confinement, Kalman, Term

ONE = 2**30


def covariance(kalman, size):
    return np.array([[kalman.covariance(i, j) for j in range(size)] for i in range(size)]) / ONE**2


def filled(size, generator):
    root = generator.normal(size=(size, size)) * 0.05
    p, kalman = root @ root.T, Kalman(size)
    for i in range(size):
        for j in range(i + 1):
            kalman.add(i, j, round(p[i, j] * ONE**2))
    return p, kalman


def padded(values):
    return np.r_[values, np.zeros(-len(values) % 3)].reshape(-1, 3)


@pytest.mark.parametrize("size", [1, 2, 15, 16, 24, 31])
def test_measurements_of_any_number_of_states(size):
    generator = np.random.default_rng(size)
    (p, kalman), x = filled(size, generator), np.zeros(size)
    for _ in range(5):
        h, residual, noise = generator.uniform(-1, 1, size), generator.normal() * 0.1, 1e-3
        terms = [
            Term(3 * i, tuple(round(w * ONE) for w in weights))
            for i, weights in enumerate(padded(h))
        ]
        chi2 = kalman.measure(terms, round(residual * ONE), round(noise * ONE**2))
        variance, innovation = h @ p @ h + noise, residual - h @ x
        x, p = x + p @ h * innovation / variance, p - np.outer(p @ h, p @ h) / variance
        assert chi2 / SIGMA == pytest.approx(innovation**2 / variance, abs=1e-4)
    np.testing.assert_allclose(covariance(kalman, size), p, atol=1e-8)
    taken = [kalman.correction(first) for first in range(0, size, 3)]
    np.testing.assert_allclose(np.divide(taken, ONE), padded(x), atol=1e-6)


def test_a_confined_measurement_leaves_the_covariance_of_the_gain_that_it_applies():
    generator = np.random.default_rng(1)
    (p, kalman), h, along = filled(12, generator), generator.uniform(-1, 1, 12), (0.6, 0, 0.8)
    terms = [Term(3 * i, tuple(round(w * ONE) for w in row)) for i, row in enumerate(padded(h))]
    only = Confinement(9, [Term(3, tuple(round(part * ONE) for part in along))])
    kalman.measure(terms, ONE // 10, ONE**2 // 1000, only)

    allowed = np.diag([0.0] * 9 + [1.0] * 3)
    allowed[3:6, 3:6] = np.outer(along, along)
    gain = allowed @ p @ h / (h @ p @ h + 1e-3)
    kept = np.eye(12) - np.outer(gain, h)
    joseph = kept @ p @ kept.T + 1e-3 * np.outer(gain, gain)
    np.testing.assert_allclose(covariance(kalman, 12), joseph, atol=1e-8)
    corrections = [kalman.correction(first) for first in range(0, 12, 3)]
    np.testing.assert_allclose(np.divide(corrections, ONE), padded(gain / 10), atol=1e-6)


@pytest.mark.parametrize(("target", "source"), [(0, 21), (21, 0), (9, 12)])
def test_a_coupling_carries_the_covariance_and_the_correction(target, source):
    generator = np.random.default_rng(target)
    (p, kalman), f, x = filled(24, generator), np.eye(24), np.zeros(24)
    f[target : target + 3, source : source + 3] = weights = generator.uniform(-1, 1, (3, 3))
    x[source : source + 3] = 0.1, -0.2, 0.3
    kalman.offset(source, tuple(round(part * ONE) for part in x[source : source + 3]))
    kalman.couple(target, source, tuple(tuple(round(w * ONE) for w in row) for row in weights))
    np.testing.assert_allclose(covariance(kalman, 24), f @ p @ f.T, atol=1e-8)
    np.testing.assert_allclose(
        np.divide(kalman.correction(target), ONE), padded(f @ x)[target // 3], 1e-6
    )


def test_a_ceiling_scales_a_state_and_keeps_its_correlations():
    p, kalman = filled(17, np.random.default_rng(0))
    kalman.widen(16, 0, ONE // 100)
    factors = np.r_[np.ones(16), 0.01 / np.sqrt(p[16, 16])]
    np.testing.assert_allclose(covariance(kalman, 17), p * np.outer(factors, factors), atol=1e-8)


def test_a_state_past_the_last_is_an_error():
    with pytest.raises(IndexError):
        Kalman(15).add(15, 15, 1)
