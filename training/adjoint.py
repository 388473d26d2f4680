"""Unwinds the Kalman filter's tape, from a loss's slopes in its reports to those in its noises.

It takes F, H and the features as fixed, so it needs nothing of the model but the tape. With
A = I - K H and a = Hᵀ S⁻¹ r, an update's x and P change by

    δx = A δx + A δP a - K δR S⁻¹ r        δP = A δP Aᵀ + K δR Kᵀ
"""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from quat_attitude.api.backward import Windows
from quat_attitude.engine.kalman_tape import INNOVATION, NOISE
from quat_attitude.engine.network import OUTPUTS
from quat_attitude.floats import Array


def unwind(
    windows: Windows, restarted: NDArray[np.bool_], by_value: Array, by_variance: Array
) -> Array:
    """Give the slope in the logarithm of each window's noises, by the model's outputs."""
    by_state, by_covariance = _slopes(windows, restarted, by_value, by_variance)
    innovations, by_output = windows.innovations[:, None], np.zeros((windows.count, OUTPUTS))
    each = np.arange(windows.count)[:, None]

    gains = windows.unmixing.transpose(0, 2, 1) @ windows.u
    pulls = (innovations @ windows.unmixing)[:, 0]
    slopes = _quadratic(by_covariance, gains) - _linear(by_state, gains) * pulls
    np.add.at(by_output, (each, windows.scaled_by(INNOVATION)), windows.noise_shares * slopes)

    noises = windows.process_noises()
    seen = noises @ windows.w.transpose(0, 2, 1)
    left = noises - seen @ windows.u
    slopes = _quadratic(by_covariance, left) + _linear(by_state, left) * np.sum(
        seen * innovations, 2
    )
    np.add.at(by_output, (each, windows.scaled_by(NOISE)), slopes)
    return by_output


def _slopes(
    windows: Windows, restarted: NDArray[np.bool_], by_value: Array, by_variance: Array
) -> tuple[Array, Array]:
    """Give the slopes in the state and in P just after each update, through all that follows."""
    rows = windows.reports()[:, : by_value.shape[1]]
    loops = windows.closed_loop
    loops[restarted] = 0
    by_state = (by_value[:, None] @ rows)[:, 0]
    carried = np.zeros_like(by_state)
    for k in range(windows.count - 1, 0, -1):
        carried[k] = by_state[k] @ loops[k]
        by_state[k - 1] += carried[k]

    by_covariance = (rows * by_variance[..., None]).transpose(0, 2, 1) @ rows
    by_covariance[:-1] += (carried[..., None] * (windows.innovations[:, None] @ windows.wf))[1:]
    by_covariance += by_covariance.transpose(0, 2, 1)
    by_covariance /= 2
    for k in range(windows.count - 1, 0, -1):
        by_covariance[k - 1] += loops[k].T @ by_covariance[k] @ loops[k]
    return by_state, by_covariance


def _linear(slope: Array, rows: Array) -> Array:
    return np.asarray((rows @ slope[..., None])[..., 0])


def _quadratic(slope: Array, rows: Array) -> Array:
    return np.asarray(np.einsum("nij,nij->ni", rows @ slope, rows))
