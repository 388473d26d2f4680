"""Adam in the eigenvectors of each layer's gradients: SOAP, after Vyas et al., 2024.

The features are much alike, which slows plain Adam.
"""

from __future__ import annotations

import numpy as np

from quat_attitude.floats import Array

_MEMORY = 0.99
_MOMENTUM = 0.9
_REFRESH = 20  # steps between two eigendecompositions


class Soap:
    def __init__(self, rows: int, columns: int) -> None:
        self.count = 0
        self.mean, self.square = np.zeros((2, rows, columns))
        self.left, self.right = np.zeros((rows, rows)), np.zeros((columns, columns))
        self.u, self.v = np.eye(rows), np.eye(columns)

    def direction(self, gradient: Array) -> Array:
        """Take a gradient, and give the way uphill, with entries of about 1."""
        self.left = _MEMORY * self.left + gradient @ gradient.T
        self.right = _MEMORY * self.right + gradient.T @ gradient
        if self.count < _REFRESH or self.count % _REFRESH == 0:
            u, v = np.linalg.eigh(self.left)[1], np.linalg.eigh(self.right)[1]
            self.square = (u.T @ self.u) ** 2 @ self.square @ (self.v.T @ v) ** 2
            self.u, self.v = u, v
        self.count += 1
        self.mean = _MOMENTUM * self.mean + (1 - _MOMENTUM) * gradient
        self.square = _MEMORY * self.square + (1 - _MEMORY) * (self.u.T @ gradient @ self.v) ** 2
        spread = np.sqrt(self.square / (1 - _MEMORY**self.count) + 1e-12)
        return np.asarray(self.u @ (self.u.T @ self.mean @ self.v / spread) @ self.v.T)
