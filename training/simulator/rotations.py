"""Rotations as rows of wxyz, by components: on long runs, several times quicker than `floats`."""

from __future__ import annotations

import numpy as np
from numpy.typing import ArrayLike

from quat_attitude.floats import Array, inverse

from .curves import norm


def compose(a: Array, b: Array) -> Array:
    (aw, ax, ay, az), (bw, bx, by, bz) = a.T, b.T
    w = aw * bw - ax * bx - ay * by - az * bz
    x = aw * bx + ax * bw + ay * bz - az * by
    y = aw * by - ax * bz + ay * bw + az * bx
    z = aw * bz + ax * by - ay * bx + az * bw
    return np.array([w, x, y, z]).T


def to_world(q: Array, vector: ArrayLike) -> Array:
    (w, x, y, z), (a, b, c) = q.T, np.asarray(vector, float).T
    i, j, k = 2 * (y * c - z * b), 2 * (z * a - x * c), 2 * (x * b - y * a)
    return np.array(
        [a + w * i + y * k - z * j, b + w * j + z * i - x * k, c + w * k + x * j - y * i]
    ).T


def to_body(q: Array, vector: ArrayLike) -> Array:
    return to_world(inverse(q), vector)


def about(axis: int, angle: ArrayLike) -> Array:
    half = np.asarray(angle, float) / 2
    q = np.zeros((4, *half.shape))
    q[0], q[1 + axis] = np.cos(half), np.sin(half)
    return q.T


def from_angles(yaw: ArrayLike, pitch: ArrayLike, roll: ArrayLike = 0.0) -> Array:
    return compose(compose(about(2, yaw), about(1, pitch)), about(0, roll))


def yaw_of(q: Array) -> Array:
    east, north, _ = to_world(q, (1, 0, 0)).T
    return np.asarray(np.arctan2(north, east))


def along_thrust(thrust: Array, yaw: Array) -> Array:
    """Give the attitude whose z axis points along the thrust."""
    x, y, z = (thrust / norm(thrust)).T
    tilt = np.array([1 + z, -y, x, 0 * z]).T
    return compose(tilt / norm(tilt), about(2, yaw))


def previous(rows: Array) -> Array:
    """Give the row before each; before the first, by extrapolation."""
    return np.vstack([2 * rows[0] - rows[1], rows[:-1]])


def body_rates(q: Array, hz: float) -> Array:
    """Give the mean rate over the period that ends at each row."""
    step = compose(inverse(previous(q)), q)
    sine = np.maximum(norm(step[:, 1:]), 1e-30)
    return step[:, 1:] * (2 * hz * np.arctan2(sine, step[:, :1]) / sine)
