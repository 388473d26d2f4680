"""Plays a run through the real engine, and keeps what a backward pass needs."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from quat_attitude.api.backward import Windows
from quat_attitude.engine.checkpoint import ARM, CRUISE, VELOCITY, Estimate
from quat_attitude.engine.network import Network
from quat_attitude.engine.pipeline import Emit, Pipeline
from quat_attitude.engine.smoothing import MODEL_WORDS, STEP_WORDS, Recorder
from quat_attitude.settings import Settings
from quat_attitude.wire import arrays
from quat_attitude.wire.config import to_config

from .simulator.run import OLD, RECALLED, RESUMED, Run

Steps = NDArray[np.void]

TAPED_NS = 240 * 10**9  # of a longer run, only the end is learned from


_STEP = np.dtype([(name, "<i8", (count,)) for name, count in STEP_WORDS + MODEL_WORDS])
# With these, the controller commands the rate that comes with its set-point.
_FEED_FORWARD = {"kp": 0.0, "max_rate": 30.0, "max_yaw_stddev": 3.0}


@dataclass
class Rollout:
    steps: Steps  # one for each window
    windows: Windows
    rows: NDArray[np.int64]  # of the run: each window's last
    whole: bool  # whether they are from the run's start
    taken_over: bool  # whether they are of a later filter than the run's first


def play(run: Run, network: Network, handover: str = "") -> Rollout | None:
    """Give None if the engine dropped samples, or had nothing to correct.

    With a `handover`, another pipeline takes over halfway, and only its part is kept.
    """
    settings = Settings().updated(run.settings | _FEED_FORWARD)
    pipeline = Pipeline(replace(to_config(settings), network=network))
    first = int(np.searchsorted(run.stamp_ns, run.stamp_ns[-1] - TAPED_NS))
    first = max(first, len(run.stamp_ns) // 2) if handover else first
    _feed(pipeline, run.rows(slice(first)), lambda _: None)
    before = pipeline.status().counts.accepted
    if handover:
        pipeline = _taken_over(pipeline, handover)
    recorder = Recorder(pipeline, True)
    _feed(pipeline, run.rows(slice(first, None)), recorder.record)
    words, tape = recorder.take()
    if not words or pipeline.status().counts.total_dropped():
        return None
    steps = np.frombuffer(words, _STEP)
    return Rollout(steps, Windows(tape), before + steps["row"][:, 0], first == 0, bool(handover))


def _taken_over(old: Pipeline, handover: str) -> Pipeline:
    checkpoint, new = old.checkpoint(), Pipeline(old.config)
    if handover == RECALLED:
        new.recall(checkpoint, 1000 * 10**9)
    else:
        checkpoint.weights *= handover == RESUMED
        for block in (VELOCITY, CRUISE, ARM) if handover == OLD else ():
            checkpoint.states[block] = Estimate()
        new.resume(checkpoint)
    return new


def _feed(pipeline: Pipeline, run: Run, emit: Emit) -> None:
    aids = dict(run.aids)
    if (command := aids.pop("command", None)) is not None:
        aids["setpoint"], aids["setpoint_rate"] = run.truth + 0 * command[:, :1], command
    arrays.feed(pipeline, run.stamp_ns, run.gyro.astype(float), run.accel.astype(float), aids, emit)
