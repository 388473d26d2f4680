"""Arguments that may come in more than one form: times, rotations and stated errors."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from quat_attitude.core.scalar import SECOND
from quat_attitude.floats import Array
from quat_attitude.wire.inputs import LATEST_NS


def nanoseconds(stamps: Any) -> Any:
    """Convert datetime64 or timedelta64 of any unit, and leave anything else as it is."""
    times = np.asarray(stamps)
    if (kind := times.dtype.kind) not in "Mm":
        return stamps
    seconds = times.astype(f"{kind}8[s]").astype(np.int64)
    if np.any(np.isnat(times) | (np.abs(seconds) >= LATEST_NS // SECOND)):
        raise ValueError("stamp_ns must be times within 136 years of 1970, and not NaT")
    return times.astype(f"{kind}8[ns]").astype(np.int64)[()]


def wxyz_of(values: Any) -> Any:
    """Convert a rotation, and leave anything else as it is."""
    return np.roll(values.as_quat(), 1, axis=-1) if hasattr(values, "as_quat") else values


def stated_variances(name: str, stddev: ArrayLike, count: int) -> Array:
    """Give a row of three for each sample, from one σ, one for each, or three. 0 is unstated."""
    given = np.asarray(stddev, float)
    if given.shape not in ((), (count,), (count, 3)):
        raise ValueError(f"{name} must have one value or three for each stamp, not {given.shape}")
    if np.any(given < 0):
        raise ValueError(f"{name} must not be negative; it is NaN where unknown")
    squares = np.nan_to_num(np.minimum(given, 1e4)) ** 2
    return np.broadcast_to(squares if given.ndim == 2 else squares[..., None], (count, 3))
