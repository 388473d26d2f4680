"""Whole arrays in fixed point: samples into the pipeline, and vectors through a rotation."""

from __future__ import annotations

import math
import struct
from collections.abc import Mapping

import numpy as np
from numpy.typing import NDArray

from quat_attitude.core.vector import Mat
from quat_attitude.engine.pipeline import Emit, Pipeline
from quat_attitude.wire import edge, inputs
from quat_attitude.wire.batch import Column, feed_rows

Rows = NDArray[np.float64]

_CACHED_ROWS = 8192  # at a time, so that each pass over them stays in the cache


def feed(
    pipeline: Pipeline,
    stamp_ns: NDArray[np.int64],
    gyro: Rows,
    accel: Rows,
    aids: Mapping[str, Rows],
    emit: Emit,
) -> None:
    """Feed a sample for each stamp. `aids` has any of `estimate`'s optional arrays, by name."""
    setpoint = aids.get("setpoint")
    if setpoint is not None and "setpoint_rate" in aids:
        setpoint = np.hstack([_padded(setpoint, 5), aids["setpoint_rate"]])
    before = [] if setpoint is None else [_column(inputs.SETPOINT, setpoint)]
    after = [_column(aid, aids[aid.array]) for aid in inputs.AIDS if aid.array in aids]
    imu = np.hstack([gyro, accel]).ravel().tolist()
    feed_rows(pipeline, stamp_ns.tolist(), imu, before, after, emit)


def rotated(matrix: Mat, rows: Rows) -> Rows:
    """Give what `vector.apply` does, with each row scaled by a power of two to fill Q2.30."""
    turned, factors = np.empty(rows.shape), np.array(matrix)
    for start in range(0, len(rows), _CACHED_ROWS):
        columns = rows[start : start + _CACHED_ROWS].T.copy()
        sizes = np.maximum.reduce(np.abs(columns))
        if not sizes.max() < math.inf:
            raise ValueError("vectors must be finite, not NaN or infinity")
        halves = np.ldexp(0.5, np.frexp(sizes)[1])  # of each row's power of two
        products = np.einsum("ij,jn->in", factors, rounded(columns / halves * edge.PER_UNIT))
        words = (products + (1 << 29) + (products >> 63)) >> 30
        np.multiply(words * (2 / edge.PER_UNIT), halves, out=turned[start : start + _CACHED_ROWS].T)
    return turned


def _column(source: inputs.Input, rows: Rows) -> Column:
    """A row that starts with NaN is absent."""
    present = ~np.isnan(rows[:, 0])
    packed = _padded(rows[present], source.count).tobytes()
    return Column(source, present.tobytes(), struct.iter_unpack(f"{source.count}d", packed))


def _padded(rows: Rows, width: int) -> Rows:
    return np.pad(rows, ((0, 0), (0, width - rows.shape[1])))


def rounded(twice: Rows) -> NDArray[np.int64]:
    """Halve and round, as `edge.to_fixed` does."""
    doubled = twice.astype("<i8")
    words: NDArray[np.int64] = (doubled + 1 + (doubled >> 63)) >> 1
    return words
