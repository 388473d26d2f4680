"""Records a run for the smoother's backward pass, and applies the result to a second run.

Both only observe the pipeline. They are no part of its state, and change none of its outputs.
"""

import struct
from typing import Final

from quat_attitude.core import quaternion, vector
from quat_attitude.core.formats import vec_q30_to_q24
from quat_attitude.core.interpolation import nlerp
from quat_attitude.core.quaternion import Quat
from quat_attitude.core.scalar import ONE, ratio
from quat_attitude.core.vector import Vec
from quat_attitude.core.word import i64
from quat_attitude.engine.checkpoint import (
    COMPASS,
    EAST,
    FIELD,
    FROM_FIELD,
    FROM_GNSS,
    FROM_MAP,
    FROM_START,
    GNSS,
    GYRO_ONLY,
    MAP,
    REPORTS,
)
from quat_attitude.engine.config import INPUT
from quat_attitude.engine.estimation.estimator import Estimator
from quat_attitude.engine.estimation.filter import AttitudeFilter
from quat_attitude.engine.kalman_tape import KalmanTape, packed
from quat_attitude.engine.network import FEATURES, MEMORY, OUTPUTS, to_list
from quat_attitude.engine.pipeline import Emit, Pipeline
from quat_attitude.engine.result import Result

REPORT_ROWS: Final = REPORTS + 4  # on the tape: two for tilt, the yaws, and three for the bias

# A step is these int64 words, for the state just after a correction.
STEP_WORDS: Final = (
    ("row", 1),  # of the sample that closed the window
    ("trusted", 1),
    ("joined", 1),  # whether it follows on from the last step, with no gap and no distrust
    ("frame", 4),  # from the gyro's own attitude to the level frame
    ("yaw", 1),  # binary angles from that: to the start's frame,
    ("heading", 1),  # and to the published one
    ("source", 1),  # the report that this is of
    ("zeroed", 1),
    ("published", 2),  # the variances of tilt and yaw
    ("bias", 3),
)

# For training, these follow.
MODEL_WORDS: Final = (
    ("restarted", 1),  # it is a new filter's first
    ("modelled", 1),  # the noise model saw it
    ("attitude", 4),  # the gyro's own
    ("east", 3),
    ("field", 3),
    ("map", 3),
    ("variances", REPORTS),  # the filter's own
    ("features", FEATURES),
    ("memory", MEMORY),
    ("outputs", OUTPUTS),
)

# A knot is these: row, joined, the world from the gyro's attitude (4), two variances, bias (3).
KNOT_WORDS: Final = 11


def _trusted_estimator(pipeline: Pipeline, result: Result) -> Estimator | None:
    run = pipeline.run()
    return run.estimator if run.source != INPUT and result.trusted else None


def _report_of(estimator: Estimator) -> i64:
    """Give the report whose frame yaw is published in."""
    source = estimator.heading.source
    if source == GYRO_ONLY or estimator.heading.zeroed:
        return FROM_START
    if source == COMPASS:
        return FROM_FIELD
    return FROM_GNSS if source == GNSS else FROM_MAP


class Recorder:
    """Collects a step and the Kalman filter's tape for each window."""

    def __init__(self, pipeline: Pipeline, training: bool) -> None:
        self._pipeline, self._training = pipeline, training
        self._tape = KalmanTape(True)
        self._words: list[int] = []
        self._windows: list[bytes] = []
        self._size: i64 = 0
        self._row: i64 = -1
        self._filter: AttitudeFilter | None = None
        self._attitude: Quat = (ONE, 0, 0, 0)  # the gyro's own, at the last sample
        self._restarted = True
        self._trusted = False
        self._joined = False

    def record(self, result: Result) -> None:
        """A window is corrected after its last result, so the next one finds it on the tape."""
        run = self._pipeline.run()
        estimator, trusted = run.estimator, _trusted_estimator(self._pipeline, result) is not None
        if estimator.filter is not self._filter:
            self._tape = estimator.filter.kalman.tape = KalmanTape(True)
            self._filter, self._restarted, self._joined = estimator.filter, True, False
        elif self._tape.closed:
            self._add(estimator)
            self._restarted, self._joined = False, True
        self._joined = self._joined and trusted and result.step_ns > 0
        self._attitude, self._trusted = estimator.history.strapdown.attitude, trusted
        self._row += 1

    def size(self) -> int:
        """Give the bytes of tape that it holds."""
        return self._size

    def take(self) -> tuple[bytes, bytes]:
        """Give the steps and the tape so far, and forget them."""
        windows, self._windows, self._size = self._windows, [], 0
        return packed(self._words), b"".join(windows)

    def _add(self, estimator: Estimator) -> None:
        ekf, heading, words = estimator.filter, estimator.heading, self._words
        self._windows.append(self._tape.closed)
        self._size += len(self._tape.closed)
        self._tape.closed = b""
        words += [self._row, int(self._trusted), int(self._joined), *ekf.to_level, ekf.yaw]
        words += [heading.target, _report_of(estimator), int(heading.zeroed)]
        words += [*estimator.variances, *estimator.bias]
        if self._training:
            words += [int(self._restarted), int(ekf.modelled), *self._attitude]
            for block in (EAST, FIELD, MAP):
                words += ekf.kalman.value(block)
            activations = ekf.activations
            words += ekf.kalman_variances + to_list(
                activations.features + activations.memory + activations.outputs
            )


class Knot:
    def __init__(self, words: tuple[int, ...]) -> None:
        self.row: i64 = words[0]
        self.joined = words[1] != 0
        self.world: Quat = words[2], words[3], words[4], words[5]
        self.tilt_variance: i64 = words[6]
        self.yaw_variance: i64 = words[7]
        self.bias: Vec = words[8], words[9], words[10]


class SmoothedResults:
    """Hands on the results of a second run, with the smoothed attitude, σ and bias."""

    def __init__(self, pipeline: Pipeline, knots: bytes, emit: Emit) -> None:
        self._pipeline, self._knots, self._emit = pipeline, knots, emit
        self._index: i64 = 0  # of the first knot that is not behind us
        self._row: i64 = 0
        self._before: Knot | None = None
        self._after = self._read()
        self._estimator: Estimator | None = None
        self._since: i64 = 0  # the row at which that took over, or the last gap ended
        self._attitude: Quat = (ONE, 0, 0, 0)

    def record(self, result: Result) -> None:
        estimator = _trusted_estimator(self._pipeline, result)
        if estimator is not self._estimator or result.step_ns == 0:
            self._estimator, self._since = estimator, self._row
        if self._after is not None and self._after.row < self._row:
            self._index += 1
            self._before, self._after = self._after, self._read()
        if estimator is not None:
            self._smooth(result, estimator)
        self._attitude = result.attitude = quaternion.nearest(result.attitude, self._attitude)
        self._row += 1
        self._emit(result)

    def _smooth(self, result: Result, estimator: Estimator) -> None:
        before, after = self._before, self._after
        if before is not None and before.row >= self._since:
            after = after if after is not None and after.joined else before
        elif after is not None and after.row - self._row <= _reach(result):
            before = after
        else:
            return
        span = after.row - before.row
        share: i64 = ratio(self._row - before.row, span) if span > 0 else 0
        world = nlerp(before.world, after.world, share)
        sensor = quaternion.multiply(world, estimator.history.strapdown.attitude)
        body = quaternion.multiply(sensor, quaternion.conjugate(result.mounting))
        result.attitude = result.config.to_world(quaternion.renormalize(body))
        # Where a turn was missed, the knots differ by that turn.
        jump = quaternion.vector_part(quaternion.relative(before.world, after.world))
        jump_variance = vector.square(jump)
        result.tilt_variance = max(before.tilt_variance, after.tilt_variance, jump_variance)
        result.yaw_variance = max(before.yaw_variance, after.yaw_variance, jump_variance)
        learned = vec_q30_to_q24(vector.sub(after.bias, result.gyro_bias))
        result.rate = vector.saturate(vector.sub(result.rate, learned), 2 * ONE - 1)
        result.gyro_bias = after.bias

    def _read(self) -> Knot | None:
        start = 8 * KNOT_WORDS * self._index
        if start >= len(self._knots):
            return None
        return Knot(struct.unpack_from(f"<{KNOT_WORDS}q", self._knots, start))


def _reach(result: Result) -> i64:
    """Give a number of rows that holds the first window."""
    return 2 + 500_000_000 // result.period_ns if result.period_ns > 0 else 2000
