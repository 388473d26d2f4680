"""A Rauch-Tung-Striebel pass backwards over the engine's own filter.

With C = P Fᵀ (F P Fᵀ + Q)⁻¹, the error left in a step is C times that in the next, plus what the
next corrected. The steps wait in a temporary file, so memory hardly grows with the recording.
"""

from __future__ import annotations

import tempfile
from collections.abc import Callable
from contextlib import ExitStack

import numpy as np
from numpy.typing import NDArray

from quat_attitude.core.scalar import ONE
from quat_attitude.engine.hindsight import BLOCKS, COUPLINGS, STEP, Recorder
from quat_attitude.engine.pipeline import Pipeline
from quat_attitude.floats import Array, in_body, inverse, product, turn, wrapped
from quat_attitude.wire import edge

Steps = NDArray[np.void]

_STEP = np.dtype([(name, "<i8", (count,)) for name, count in STEP])
_CHUNK = 2048  # steps
_STATES = 3 * BLOCKS
_FRAME = _STATES - 3  # the angle from the filter's yaw to the published one
_UNITS = np.repeat([ONE, edge.PER_RAD_S, ONE, edge.PER_M_S, edge.PER_RAD_S], [2, 1, 9, 6, 3])
_UNKNOWN = 3.0  # rad², the largest variance
_LEAST = 0.006**2  # rad²: axes out of true, and timing


class Smoother:
    """Give `record` the results of a first run, and `flush` now and then."""

    def __init__(self, pipeline: Pipeline, stack: ExitStack) -> None:
        self._recorder = Recorder(pipeline)
        self._file = stack.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
        self.record = self._recorder.record

    def flush(self) -> None:
        self._file.write(self._recorder.take())

    def knots(self, progress: Callable[[float], None] = lambda _: None) -> bytes:
        """Run backwards, and give what a `Retoucher` takes."""
        count, backward, parts = self._file.tell() // _STEP.itemsize, _Backward(), []
        for first in reversed(range(0, count, _CHUNK)):
            self._file.seek(first * _STEP.itemsize)
            steps = np.frombuffer(self._file.read((_CHUNK + 1) * _STEP.itemsize), _STEP)
            if len(steps) <= _CHUNK:  # the last step is followed by none
                steps = np.concatenate([steps, steps[-1:]])
                steps["joined"][-1] = 0
            parts.append(backward.run(steps).tobytes())
            progress(1 - first / count)
        return b"".join(reversed(parts))


class _Backward:
    """Holds what the later steps have shown."""

    def __init__(self) -> None:
        self._error, self._covariance = np.zeros(_STATES), np.zeros((_STATES, _STATES))

    def run(self, steps: Steps) -> NDArray[np.int64]:
        """Give the knots of all steps but the last, which has been done already."""
        now, joined = steps[:-1], steps["joined"][1:, 0] != 0
        errors, covariances = self._smooth(steps, joined)
        variances = np.diagonal(covariances, axis1=1, axis2=2).clip(0)
        unmodelled, alone, causal_yaw = (now["published"] / edge.PER_VARIANCE).T
        # What the engine adds for errors that its model cannot see is only half seen now.
        tilt = np.minimum(variances[:, :2].max(axis=1), alone) * 2 + unmodelled / 2
        yaw = now["heading"].sum(axis=1) / edge.PER_RADIAN + errors[:, 2] + errors[:, _FRAME]
        # With no source at all, the frame stays unknown, and yaw is relative to the start.
        relative = np.minimum(2.5 * variances[:, 2], causal_yaw) + errors[:, _FRAME] ** 2
        absolute = 2.5 * (variances[:, 2] + variances[:, _FRAME] + 2 * covariances[:, 2, _FRAME])
        sourceless = (variances[:, _FRAME] > 0.99 * _UNKNOWN) & (causal_yaw < 0.99 * _UNKNOWN)
        yaw_variance = np.where(sourceless & (covariances[:, 2, _FRAME] == 0), relative, absolute)

        level = product(turn(errors[:, :3] * [1, 1, 0]), now["corrections"] / ONE)
        world = product(turn(np.outer(yaw, [0, 0, 1])), level)
        both = np.clip([tilt, yaw_variance], _LEAST, _UNKNOWN).T * edge.PER_VARIANCE
        bias = now["estimates"][:, :3] + errors[:, 3:6].clip(-0.5, 0.5) * ONE
        columns = np.rint(np.column_stack([world * ONE, both, bias])).astype("<i8")
        return np.column_stack([now["row"], now["joined"], columns])

    def _smooth(self, steps: Steps, joined: NDArray[np.bool_]) -> tuple[Array, Array]:
        p, f = _covariances(steps), _transitions(steps[1:])
        offsets, moved = steps["offsets"][:-1] / _UNITS, _corrections(steps)
        moved -= np.einsum("nij,nj->ni", f, offsets)
        across = f @ p[:-1]
        predicted, diagonal = across @ f.transpose(0, 2, 1), np.arange(_STATES)
        variances = predicted[:, diagonal, diagonal]
        variances[:, :_FRAME] += steps["noise"][1:] / _UNITS[:_FRAME] ** 2
        # After a gap or a surprise the engine reopens states. That shows as a wider σ, or a jump.
        variances = np.maximum(variances, p[1:, diagonal, diagonal])
        jumps = (moved + steps["offsets"][1:] / _UNITS) ** 2
        variances += np.where(jumps > 9 * variances, jumps, 0) + variances * 1e-9 + 1e-18
        predicted[:, diagonal, diagonal] = variances
        scale = variances[..., None] ** -0.5
        gains = scale * np.linalg.solve(
            scale * predicted * scale.transpose(0, 2, 1), scale * across
        )
        gains = gains.transpose(0, 2, 1) * joined[:, None, None]

        errors = offsets * joined[:, None] + np.einsum("nij,nj->ni", gains, moved)
        covariances = p[:-1] - gains @ across
        for k in reversed(range(len(errors))):
            gain = gains[k]
            errors[k] += gain @ self._error
            covariances[k] += gain @ self._covariance @ gain.T
            self._error, self._covariance = errors[k], covariances[k]
        return errors, covariances


def _covariances(steps: Steps) -> Array:
    tiles, p = (
        steps["covariance"].reshape(len(steps), -1, 3, 3),
        np.zeros((len(steps), _STATES, _STATES)),
    )
    for tile, (i, j) in enumerate(zip(*np.tril_indices(BLOCKS), strict=True)):
        p[:, 3 * j : 3 * j + 3, 3 * i : 3 * i + 3] = tiles[:, tile].transpose(0, 2, 1)
        p[:, 3 * i : 3 * i + 3, 3 * j : 3 * j + 3] = tiles[:, tile]
    return np.asarray(p / np.outer(_UNITS, _UNITS))


def _transitions(steps: Steps) -> Array:
    f = np.tile(np.eye(_STATES), (len(steps), 1, 1))
    weights = steps["couplings"].reshape(len(steps), -1, 3, 3) / ONE
    for index, (target, source) in enumerate(COUPLINGS):
        f[:, 3 * target : 3 * target + 3] += weights[:, index] @ f[:, 3 * source : 3 * source + 3]
    return np.asarray(f * _UNITS / _UNITS[:, None])


def _corrections(steps: Steps) -> Array:
    """Give by how much each step's estimates differ from those that the last one led to."""
    q, estimates = steps["corrections"] / ONE, steps["estimates"] / _UNITS[3:_FRAME]
    change = product(q[1:], inverse(q[:-1]))
    change *= np.where(change[:, :1] < 0, -1, 1)
    size = np.linalg.norm(change[:, 1:], axis=1, keepdims=True)
    angle = change[:, 1:] * 2 * np.arctan2(size, change[:, :1]) / np.maximum(size, 1e-30)
    angle[:, 2], frame = wrapped(np.diff(steps["heading"][:, :2], axis=0) / edge.PER_RADIAN).T
    expected = estimates[:-1].copy()
    expected[:, 9:12] = in_body(
        inverse(change), expected[:, 9:12] + steps["gain"][1:] / edge.PER_M_S
    )
    return np.column_stack([angle, estimates[1:] - expected, np.outer(frame, [1, 0, 0])])
