"""numpy's times and SciPy's rotations, where plain numbers are taken too."""

from __future__ import annotations

from typing import Any

import numpy as np

from quat_attitude.core.scalar import SECOND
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
