"""The Kalman filter's tape as arrays, for a pass backwards over it."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from quat_attitude.core.q24 import UNIT
from quat_attitude.engine import kalman_tape as tape
from quat_attitude.engine.checkpoint import STATES
from quat_attitude.engine.smoothing import REPORT_ROWS, STEP_WORDS
from quat_attitude.floats import Array

STEP = np.dtype([(name, "<i8", (count,)) for name, count in STEP_WORDS])

_ENTRY = np.dtype([(name, "u1") for name in ("kind", "block", "noise", "row")] + [("v", "<i4", 3)])


class Windows:
    """The first axis of each array is the window. States are those of the blocks in `blocks`.

    A window's measurements are fused in turn, each normalised by its innovation's σ. Then
    its update is x += Uᵀ ν and P -= Uᵀ U, and W is the Jacobian -∂ν/∂x of the innovations ν.
    """

    def __init__(self, data: bytes) -> None:
        self._entries = entries = np.frombuffer(data, _ENTRY)
        ends = entries["kind"] == tape.END
        self._windows, self.count = np.cumsum(ends) - ends, int(ends.sum())
        self.blocks = np.unique(entries["block"]).astype(np.intp)  # that the tape mentions
        self._places = np.zeros(len(STATES), np.intp)
        self._places[self.blocks] = np.arange(len(self.blocks))
        size = 3 * len(self.blocks)

        jacobians, self.u = self._rows(tape.JACOBIAN), self._rows(tape.GAIN, like=tape.JACOBIAN)
        found, windows = self._select(tape.INNOVATION)
        stddevs, self.innovations = np.ones(jacobians.shape[:2]), np.zeros(jacobians.shape[:2])
        high, low, sigmas = found["v"].T
        stddevs[windows, found["row"]] = (high * 2.0**20 + low) / UNIT
        self.innovations[windows, found["row"]] = sigmas / 2.0**20
        jacobians /= stddevs[..., None]
        overlaps = jacobians @ self.u.transpose(0, 2, 1)
        self.noise_shares = 1 - np.diagonal(overlaps, axis1=1, axis2=2)  # R / S
        self.unmixing = _inverse_of_unit_lower(overlaps)  # from residuals to innovations
        self.w = self.unmixing @ jacobians

        transitions = self._transitions(size)
        self.wf = self.w @ transitions
        # From the error after one update to that after the next.
        self.closed_loop = transitions - self.u.transpose(0, 2, 1) @ self.wf

    def reports(self) -> Array:
        """Give the row of each published quantity."""
        return self._rows(tape.REPORT, REPORT_ROWS)

    def report_gains(self) -> Array:
        """Give P times each of those rows, over the quantity's σ."""
        return self._rows(tape.REPORT_GAIN, REPORT_ROWS)

    def process_noises(self) -> Array:
        """Give the columns of √Q that the noise model has scaled, as rows."""
        return self._rows(tape.NOISE)

    def scaled_by(self, kind: int) -> NDArray[np.intp]:
        """Give the model's output that sized each row of NOISE or INNOVATION; 0 for padding."""
        found, windows = self._select(kind)
        outputs = np.zeros((self.count, self._height(kind)), np.intp)
        outputs[windows, found["row"]] = found["noise"]
        return outputs

    def _select(self, kind: int) -> tuple[NDArray[np.void], NDArray[np.intp]]:
        chosen = np.flatnonzero(self._entries["kind"] == kind)
        return self._entries[chosen], self._windows[chosen]

    def _height(self, kind: int) -> int:
        return int(self._entries["row"][self._entries["kind"] == kind].max(initial=0)) + 1

    def _rows(self, kind: int, height: int = 0, like: int = 0) -> Array:
        found, windows = self._select(kind)
        rows = np.zeros((self.count, height or self._height(like or kind), len(self.blocks), 3))
        rows[windows, found["row"], self._places[found["block"]]] = found["v"] / UNIT
        return rows.reshape(self.count, -1, 3 * len(self.blocks))

    def _transitions(self, size: int) -> Array:
        found, windows = self._select(tape.COUPLING)
        f = np.zeros((self.count, size, size // 3, 3))
        targets = 3 * self._places[found["row"] // 3] + found["row"] % 3
        f[windows, targets, self._places[found["block"]]] = found["v"] / UNIT
        found, windows = self._select(tape.KEPT)
        kept = np.ones((self.count, size // 3, 3))
        np.multiply.at(kept, (windows, self._places[found["block"]]), found["v"] / UNIT)
        return np.asarray(kept.reshape(-1, size, 1) * (f.reshape(-1, size, size) + np.eye(size)))


def _inverse_of_unit_lower(m: Array) -> Array:
    """Invert matrices that have these entries below a diagonal of ones, by substitution."""
    inverse = np.tile(np.eye(m.shape[1]), (len(m), 1, 1))
    for i in range(1, m.shape[1]):
        inverse[:, i, :i] = -(m[:, i, None, :i] @ inverse[:, :i, :i])[:, 0]
    return inverse
