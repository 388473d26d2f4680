"""A modified Bryson-Frazier pass backwards over the tape of the engine's own filter.

It carries the adjoint λ and the information Λ of later innovations. A window's error is then P λ,
and its covariance P - P Λ P. The tape is kept in a temporary file, so memory use hardly grows.
"""

from __future__ import annotations

import tempfile
from collections.abc import Callable
from contextlib import ExitStack

import numpy as np
from numpy.typing import NDArray

from quat_attitude.api.backward import STEP, Windows
from quat_attitude.core.scalar import ONE
from quat_attitude.engine.checkpoint import FROM_START, STATES
from quat_attitude.engine.pipeline import Pipeline
from quat_attitude.engine.smoothing import Recorder
from quat_attitude.floats import Array, product, turn
from quat_attitude.wire import edge

Steps = NDArray[np.void]

_STATES = 3 * len(STATES)
_CHUNK = 1 << 21  # bytes of tape
_UNKNOWN = 3.0  # rad², the largest variance
_LEAST = 0.006**2  # rad²: for misalignment and timing
_LINEAR = 0.05**2  # rad²: below this variance, a heading error is small enough to linearise


class Smoother:
    """Give `record` the results of a first run, and `flush` now and then."""

    def __init__(self, pipeline: Pipeline, stack: ExitStack) -> None:
        self._recorder = Recorder(pipeline, False)
        self._file = stack.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
        self._sizes: list[tuple[int, int]] = []  # of each chunk's steps and tape
        self.record = self._recorder.record

    def flush(self) -> None:
        if self._recorder.size() >= _CHUNK:
            self._store()

    def knots(self, progress: Callable[[float], None] = lambda _: None) -> bytes:
        """Run backwards, and give what a `SmoothedResults` takes."""
        self._store()
        backward, parts = _Backward(), []
        start = whole = self._file.tell()
        for steps, tape in reversed(self._sizes):
            start = self._file.seek(start - steps - tape)
            chunk = np.frombuffer(self._file.read(steps), STEP), self._file.read(tape)
            parts.append(backward.run(*chunk).tobytes())
            progress(1 - start / whole)
        return b"".join(reversed(parts))

    def _store(self) -> None:
        steps, tape = self._recorder.take()
        if steps:
            self._sizes.append((self._file.write(steps), self._file.write(tape)))


class _Backward:
    """Holds λ and Λ from one chunk of the tape to the one before."""

    def __init__(self) -> None:
        self._adjoint, self._information = np.zeros(_STATES), np.zeros((_STATES, _STATES))
        self._frame: _Frame | None = None

    def run(self, steps: Steps, tape: bytes) -> NDArray[np.int64]:
        """Give the knots of the windows that were trusted."""
        joined = steps["joined"][:, 0] != 0
        errors, variances, shares = self._smooth(Windows(tape), joined)
        tilt, causal = (steps["published"] / edge.PER_VARIANCE).T
        share = shares[:, :2].mean(axis=1)
        tilt = tilt * share + np.minimum(tilt, 2 * _LEAST) * (1 - share)

        # Choose each window's yaw zero: its own, or a later window's of far lower variance.
        yaw = steps["yaw"][:, 0] / edge.PER_RADIAN + errors[:, FROM_START + 1]
        sources, own = steps["source"][:, 0], (np.arange(len(steps)), steps["source"][:, 0] + 1)
        heading = steps["heading"][:, 0] / edge.PER_RADIAN + errors[own]
        smoothed, drifts = causal * shares[own], variances[:, FROM_START + 1]
        for k in reversed(range(len(steps))):
            frame = _Frame(sources[k], heading[k] - yaw[k], causal[k], smoothed[k], drifts[k])
            if (later := self._frame) and not steps["zeroed"][k, 0] and later.beats(frame):
                frame, heading[k] = later, yaw[k] + later.angle
                smoothed[k] = later.smoothed + 2.5 * abs(later.drift - drifts[k])
            elif later and later.source == frame.source:
                frame.causal = min(frame.causal, later.causal)
            self._frame = frame if joined[k] and not steps["zeroed"][k, 0] else None

        level = product(turn(errors[:, :3] * [1, 1, 0]), steps["frame"] / ONE)
        world = product(turn(np.outer(heading, [0, 0, 1])), level)
        both = np.clip([tilt, smoothed + _LEAST], _LEAST, _UNKNOWN).T * edge.PER_VARIANCE
        bias = (steps["bias"] / edge.PER_RAD_S + errors[:, -3:]).clip(-0.5, 0.5) * ONE
        columns = np.rint(np.column_stack([world * ONE, both, bias])).astype("<i8")
        knots = np.column_stack([steps["row"], steps["joined"], columns])
        return np.asarray(knots[steps["trusted"][:, 0] != 0])

    def _smooth(self, windows: Windows, joined: NDArray[np.bool_]) -> tuple[Array, Array, Array]:
        """Give each published quantity's error, variance, and smoothed/filtered variance ratio."""
        states = (3 * windows.blocks[:, None] + np.arange(3)).ravel()
        adjoint, information = self._adjoint[states], self._information[np.ix_(states, states)]
        adjoints, informations = (
            np.empty(windows.closed_loop.shape[:2]),
            np.empty_like(windows.closed_loop),
        )
        for k in reversed(range(windows.count)):
            adjoints[k], informations[k] = adjoint, information
            loop, wf = windows.closed_loop[k] * joined[k], windows.wf[k] * joined[k]
            adjoint = adjoint @ loop + windows.innovations[k] @ wf
            information = loop.T @ information @ loop + wf.T @ wf
        self._adjoint[states], self._information[np.ix_(states, states)] = adjoint, information

        gains = windows.report_gains()
        stddevs = np.sum(windows.reports() * gains, axis=2)
        shares = (1 - np.sum(gains @ informations * gains, axis=2)).clip(0, 1)
        return stddevs * np.einsum("nij,nj->ni", gains, adjoints), stddevs**2 * shares, shares


class _Frame:
    """One window's estimate of where yaw 0 lies."""

    def __init__(
        self, source: int, angle: float, causal: float, smoothed: float, drift: float
    ) -> None:
        self.source = source
        self.angle = angle  # from the start's frame
        self.causal = _UNKNOWN if source == FROM_START else causal  # its variances
        self.smoothed = smoothed
        self.drift = drift  # the smoothed variance of yaw from the start

    def beats(self, earlier: _Frame) -> bool:
        if self.source != earlier.source:
            return self.causal < earlier.causal
        return max(4 * self.causal, _LINEAR) < earlier.causal
