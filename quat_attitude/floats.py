"""Rotations in floats, as rows of wxyz, for offline work and the simulator."""

from __future__ import annotations

import numpy as np
from numpy.typing import ArrayLike, NDArray

Array = NDArray[np.float64]

GRAVITY = 9.80665


def product(a: Array, b: Array) -> Array:
    """Give the Hamilton product of wxyz rows."""
    w = a[..., :1] * b[..., :1] - np.sum(a[..., 1:] * b[..., 1:], axis=-1, keepdims=True)
    xyz = a[..., :1] * b[..., 1:] + b[..., :1] * a[..., 1:] + np.cross(a[..., 1:], b[..., 1:])
    return np.concatenate([w, xyz], axis=-1)


def inverse(q: Array) -> Array:
    return np.concatenate([q[..., :1], -q[..., 1:]], axis=-1)


def turn(rotation_vector: ArrayLike) -> Array:
    """Give the wxyz rows for rotation vectors."""
    v = np.asarray(rotation_vector, float)
    angle = np.linalg.norm(v, axis=-1, keepdims=True)
    return np.concatenate([np.cos(angle / 2), v * np.sinc(angle / (2 * np.pi)) / 2], axis=-1)


def wrapped(angle: Array) -> Array:
    return (angle + np.pi) % (2 * np.pi) - np.pi


def in_body(q: Array, world_vector: ArrayLike) -> Array:
    v = np.broadcast_to(np.asarray(world_vector, float), q[..., 1:].shape)
    pure = np.concatenate([np.zeros_like(q[..., :1]), v], axis=-1)
    return product(product(inverse(q), pure), q)[..., 1:]
