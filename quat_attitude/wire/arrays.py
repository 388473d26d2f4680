"""The edge for whole arrays. It gives the integers that `inputs` gives one message at a time."""

from __future__ import annotations

import math
from collections.abc import Mapping

import numpy as np
from numpy.typing import NDArray

from quat_attitude.core.scalar import LIMIT
from quat_attitude.core.vector import Mat
from quat_attitude.engine.batch import Aids, Extras, Vectors, feed_rows
from quat_attitude.engine.pipeline import Emit, Pipeline
from quat_attitude.wire import edge, inputs
from quat_attitude.wire.inputs import ABSURD, ABSURD_ACCEL, ABSURD_SPEED, UNMEASURED, per_gyro_unit

Rows = NDArray[np.float64]  # N×3

_PACKED = inputs.MAG, inputs.ODOMETRY, inputs.VELOCITY  # any other aid is fed a row at a time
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
    rates, has_rates = _to_fixed(gyro, per_gyro_unit(pipeline.config), ABSURD)
    forces, has_forces = _to_fixed(accel, edge.PER_M_S2, ABSURD_ACCEL)
    fields = absent = Vectors(b"", False, bytes(len(stamp_ns)))
    odometry = velocity = absent, absent
    exponents = b""
    if (mag := aids.get("mag")) is not None:
        fields, exponents = _scaled(mag)
    if (speed := aids.get("speed")) is not None:
        odometry = _velocity(_padded(speed, 6))
    if (world_velocity := aids.get("world_velocity")) is not None:
        velocity = _velocity(_padded(world_velocity, 6))

    setpoint = aids.get("setpoint")
    if setpoint is not None and "setpoint_rate" in aids:
        setpoint = np.hstack([_padded(setpoint, 5), aids["setpoint_rate"]])

    def extras(given: Mapping[inputs.Input, Rows | None]) -> Extras:
        tables = {k: _padded(rows, k.count) for k, rows in given.items() if rows is not None}
        present = np.zeros(len(stamp_ns), bool)
        for rows in tables.values():
            present |= ~np.isnan(rows[:, 0])

        def feed_row(i: int) -> None:
            for kind, rows in tables.items():
                if not math.isnan(rows[i, 0]):
                    kind.feed(pipeline, 0, int(stamp_ns[i]), tuple(rows[i].tolist()), emit)

        return Extras(present.tobytes(), feed_row)

    feed_rows(
        pipeline,
        stamp_ns.astype("<i8").tobytes(),
        Vectors(rates.tobytes(), True, has_rates.tobytes()),
        Vectors(forces.tobytes(), True, has_forces.tobytes()),
        Aids(fields, exponents, *odometry, *velocity),
        extras({inputs.SETPOINT: setpoint}),
        extras({aid: aids.get(aid.array) for aid in inputs.AIDS if aid not in _PACKED}),
        emit,
    )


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


def _padded(rows: Rows, width: int) -> Rows:
    return np.pad(rows, ((0, 0), (0, width - rows.shape[1])))


def _scaled(rows: Rows) -> tuple[Vectors, bytes]:
    """Convert fields as `edge.to_scaled` does."""
    x, y, z = np.abs(rows).T
    size = np.maximum(x, np.maximum(y, z))
    usable = (size > edge.SMALLEST_FIELD) & (size < edge.LARGEST_FIELD)
    exponents = np.frexp(np.where(usable, size, 1.0) * edge.PER_TESLA)[1] - edge.FIELD_BITS
    scaled = np.where(usable[:, None], rows, 0.0) * np.ldexp(edge.PER_TESLA, -exponents)[:, None]
    return _narrow(rounded(scaled * 2.0), ~np.isnan(rows[:, 0])), exponents.astype("<i4").tobytes()


def _velocity(rows: Rows) -> tuple[Vectors, Vectors]:
    """Take velocities and their variances. A part that is absurd is not measured."""
    rows, stated = rows[:, :3], rows[:, 3:]
    measured = (np.abs(rows) < ABSURD_SPEED) & (stated < UNMEASURED)
    words, _ = _to_fixed(np.where(measured, rows, 0.0), edge.PER_M_S, ABSURD_SPEED)
    stated = np.where(measured, stated, UNMEASURED)
    variances = np.maximum(rounded(stated * (edge.PER_M2_S2 * 2.0)), stated > 0)
    return _narrow(words, ~np.isnan(rows[:, 0])), Vectors(variances.tobytes(), True, b"")


def _to_fixed(
    rows: Rows, per_unit: float, limit: float
) -> tuple[NDArray[np.int64], NDArray[np.bool_]]:
    """Convert as `edge.to_fixed` does, and tell which rows lie within ±limit. The rest are 0."""
    inside = np.abs(rows) < limit
    usable = inside[:, 0] & inside[:, 1] & inside[:, 2]
    if not usable.all():
        rows = np.where(usable[:, None], rows, 0.0)
    return rounded(rows * (per_unit * 2.0)), usable


def rounded(twice: Rows) -> NDArray[np.int64]:
    """Halve and round, as `edge.to_fixed` does."""
    doubled = twice.astype("<i8")
    words: NDArray[np.int64] = (doubled + 1 + (doubled >> 63)) >> 1
    return words


def _narrow(words: NDArray[np.int64], present: NDArray[np.bool_]) -> Vectors:
    return Vectors(words.clip(-LIMIT, LIMIT).astype("<i4").tobytes(), False, present.tobytes())
