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
from quat_attitude.engine.checkpoint import RECEIVER, RECKONED
from quat_attitude.engine.hindsight import BLOCKS, COUPLINGS, STEP, Recorder
from quat_attitude.engine.pipeline import Pipeline
from quat_attitude.floats import Array, in_body, inverse, product, turn, wrapped
from quat_attitude.wire import edge

Steps = NDArray[np.void]

_STEP = np.dtype([(name, "<i8", (count,)) for name, count in STEP])
_CHUNK = 2048  # steps
_STATES = 3 * BLOCKS
_UNITS = np.repeat([ONE, edge.PER_RAD_S, ONE, edge.PER_M_S], [2, 1, 9, 6])  # of the states
_UNKNOWN = 3.0  # rad², the largest variance
_LEAST = 0.006**2  # rad²: axes out of true, and timing
_LEAST_DRIFT = 3e-4  # rad/s
_TURN_DRIFT = 0.003  # for each rad/s
_LEAST_JUMP = 0.005  # rad
_NORTH_MEMORY_S = 10.0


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
        self._north, self._north_stddev = 0.0, np.inf
        self._reckoned = 0.0

    def run(self, steps: Steps) -> NDArray[np.int64]:
        """Give the knots of all steps but the last, which has been done already."""
        now, joined = steps[:-1], steps["joined"][1:, 0] != 0
        errors, covariances = self._smooth(steps, joined)
        variances = np.diagonal(covariances, axis1=1, axis2=2).clip(0)
        published, alone = (now["published"][:, :2] / edge.PER_VARIANCE).T
        # What the engine adds for errors that its model cannot see is only half seen now.
        tilt = np.minimum(variances[:, :2].max(axis=1), alone) * 2 + (published - alone) / 2
        yaw, yaw_variance = self._heading(now, joined, errors[:, 2], variances)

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
        variances = predicted[:, diagonal, diagonal] + steps["noise"][1:] / _UNITS**2
        # After a gap or a surprise the engine reopens states. That shows as a wider σ, or a leap.
        variances = np.maximum(variances, p[1:, diagonal, diagonal])
        leaps = (moved + steps["offsets"][1:] / _UNITS) ** 2
        variances += np.where(leaps > 9 * variances, leaps, 0) + variances * 1e-9 + 1e-18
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

    def _heading(
        self, steps: Steps, joined: NDArray[np.bool_], error: Array, variances: Array
    ) -> tuple[Array, Array]:
        """Carry north backwards along the smoothed gyro, for as long as that is the surer."""
        source, variance = steps["heading"][:, 0], steps["heading"][:, 4] / edge.PER_VARIANCE
        reckoned, target, zero = (steps["heading"][:, 1:4] / edge.PER_RADIAN).T
        # A receiver's yaw is the filter's own, and so is smoothed along with it.
        own = (source == RECKONED) | (source == RECEIVER)
        north = target - zero - reckoned - np.where(own, 0, error)
        variance = np.where(own, np.minimum(variance, 2.5 * variances[:, 2] + _LEAST), variance)
        variance = variance.clip(_LEAST)
        bias = np.minimum(np.sqrt(variances[:, 3:6].max(axis=1)), steps["published"][:, 2] / ONE)
        rate = bias + _LEAST_DRIFT + _TURN_DRIFT * np.sqrt(steps["spin"][:, 0] / 2**16)
        seconds = steps["seconds"][:, 0] / ONE
        drifts, shares = (rate * seconds).tolist(), (seconds / _NORTH_MEMORY_S).tolist()
        # The level frame never jumps. Where reckoning does, as when north is found, north makes up.
        reckoned = reckoned + error
        jumps = wrapped(np.diff(reckoned, append=self._reckoned))
        jumps[abs(jumps) < _LEAST_JUMP + 3 * seconds * steps["published"][:, 2] / ONE] = 0
        self._reckoned = reckoned[0]
        for k in reversed(range(len(north))):
            self._north += jumps[k]
            stddev = self._north_stddev + drifts[k] if joined[k] else np.inf
            if source[k] == RECKONED and np.isfinite(stddev):
                north[k], variance[k] = self._north, stddev**2
            elif np.isfinite(stddev):
                gain = variance[k] / (variance[k] + stddev**2 - self._north_stddev**2)
                # A field's local bends last for a while only, so equal guesses are averaged.
                gain *= 1 - shares[k] * min(1, stddev**2 / variance[k])
                north[k] += gain * wrapped(self._north - north[k])
                variance[k] = min(variance[k], stddev**2)
            known = source[k] != RECKONED or np.isfinite(stddev)
            self._north, self._north_stddev = north[k], np.sqrt(variance[k]) if known else np.inf
        return north + reckoned + zero, variance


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
    q, estimates = steps["corrections"] / ONE, steps["estimates"] / _UNITS[3:]
    change = product(q[1:], inverse(q[:-1]))
    change *= np.where(change[:, :1] < 0, -1, 1)
    size = np.linalg.norm(change[:, 1:], axis=1, keepdims=True)
    angle = change[:, 1:] * 2 * np.arctan2(size, change[:, :1]) / np.maximum(size, 1e-30)
    turned = np.diff(steps["heading"][:, 1]) / edge.PER_RADIAN
    angle[:, 2] = wrapped(turned)
    expected = estimates[:-1].copy()
    expected[:, 9:12] = in_body(
        inverse(change), expected[:, 9:12] + steps["gain"][1:] / edge.PER_M_S
    )
    return np.column_stack([angle, estimates[1:] - expected])
