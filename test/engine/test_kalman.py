"""The integer Kalman filter and its tape, against the textbook's in floats."""

import numpy as np
import pytest

from quat_attitude.api.backward import Windows
from quat_attitude.engine.estimation.kalman import FIXED, Kalman, Term
from quat_attitude.engine.kalman_tape import KalmanTape

UNIT = 2**24


def fixed(values):
    return tuple(fixed(each) if np.ndim(each) else round(each * UNIT) for each in values)


def rows(h):
    return [Term(i, fixed(h[:, 3 * i : 3 * i + 3])) for i in range(h.shape[1] // 3)]


def covariance(kalman):
    blocks = range(kalman.size)
    return np.block([[np.array(kalman.covariance(i, j)) for j in blocks] for i in blocks]) / UNIT**2


def corrections(kalman):
    return np.ravel([block.correction for block in kalman.blocks]) / UNIT


def filled(blocks, generator):
    root, kalman = generator.normal(size=(3 * blocks, 3 * blocks)) * 0.2, Kalman(blocks)
    for block in range(blocks):
        kalman.open(block, (0, 0, 0), (0, 0, 0))
    for row in range(3 * blocks):
        kalman.add_noise(rows(root[row // 3 * 3 :][:3]), row % 3, UNIT, FIXED)
    return root.T @ root, kalman


@pytest.mark.parametrize("blocks", [1, 5, 14])
@pytest.mark.parametrize(("slope", "stddev"), [(1, 0.03), (200, 0.5), (1, 300), (0.01, 1e-4)])
def test_measurements_of_any_number_of_states(blocks, slope, stddev):
    generator = np.random.default_rng(blocks)
    (p, kalman), x = filled(blocks, generator), np.zeros(3 * blocks)
    h, residuals = generator.uniform(-slope, slope, (3, 3 * blocks)), generator.normal(size=3)
    for axis, (row, residual) in enumerate(zip(h, residuals * slope / 10, strict=True)):
        expected = min(row @ p @ row, 4096)
        assert kalman.variance_of(rows(h), axis) / UNIT**2 == pytest.approx(
            expected, rel=1e-3, abs=1e-8
        )
        kalman.fuse(rows(h), axis, round(residual * UNIT), round(stddev * UNIT), FIXED)
        variance, innovation = row @ p @ row + stddev**2, residual - row @ x
        x, p = x + p @ row * innovation / variance, p - np.outer(p @ row, p @ row) / variance
    tolerance = 2e-6 / min(slope, 1)
    np.testing.assert_allclose(covariance(kalman), p, atol=10 * tolerance)
    np.testing.assert_allclose(corrections(kalman), x, atol=10 * tolerance)


def test_no_noise_is_so_small_that_a_variance_turns_negative():
    generator = np.random.default_rng(0)
    _, kalman = filled(4, generator)
    for _ in range(100):
        kalman.fuse(rows(generator.uniform(-4, 4, (3, 12))), 0, 0, 0, FIXED)
        for block in range(4):
            kalman.bound(block, (UNIT,) * 3)
    assert np.linalg.eigvalsh(covariance(kalman)).min() > 0


@pytest.mark.parametrize(("target", "source"), [(0, 7), (7, 0), (3, 4)])
def test_a_coupling_carries_the_covariance(target, source):
    generator = np.random.default_rng(target)
    (p, kalman), f = filled(8, generator), np.eye(24)
    weights = generator.uniform(-10, 10, (3, 3))
    f[3 * target : 3 * target + 3, 3 * source : 3 * source + 3] = weights
    kalman.propagate(target, source, fixed(weights))
    np.testing.assert_allclose(covariance(kalman), f @ p @ f.T, atol=1e-4)


def test_a_ceiling_scales_a_state_and_keeps_its_correlations():
    p, kalman = filled(6, np.random.default_rng(0))
    kalman.bound(5, (8 * UNIT, UNIT // 100, 8 * UNIT))
    factors = np.r_[np.ones(16), 0.01 / np.sqrt(p[16, 16]), 1]
    np.testing.assert_allclose(covariance(kalman), p * np.outer(factors, factors), atol=1e-5)


def test_the_tape_gives_a_windows_update_as_one_matrix():
    generator = np.random.default_rng(2)
    (p, kalman), f = filled(3, generator), np.eye(9)
    kalman.tape, f[:3, 6:] = KalmanTape(True), generator.uniform(-1, 1, (3, 3))
    h, residuals = generator.uniform(-9, 9, (3, 9)), generator.normal(size=3)
    kalman.propagate(0, 2, fixed(f[:3, 6:]))
    for axis in range(3):
        kalman.fuse(rows(h), axis, round(residuals[axis] * UNIT), UNIT, 0)
    kalman.tape.end_window()

    taped, p = Windows(kalman.tape.closed), f @ p @ f.T
    inverse = np.linalg.inv(h @ p @ h.T + np.eye(3))
    np.testing.assert_allclose(taped.closed_loop[0], f - p @ h.T @ inverse @ h @ f, atol=1e-4)
    np.testing.assert_allclose(
        taped.innovations[0] @ taped.w[0], residuals @ inverse @ h, atol=1e-4
    )
