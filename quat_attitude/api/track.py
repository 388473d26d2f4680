"""Attitude from arrays."""

from __future__ import annotations

import hashlib
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from quat_attitude import findings
from quat_attitude.core.scalar import ONE
from quat_attitude.engine.batch import Tape
from quat_attitude.settings import Settings
from quat_attitude.timeline import Timeline
from quat_attitude.wire import arrays, inputs
from quat_attitude.wire.config import start

_CHUNK = 4096  # rows; few enough that what is made of them stays in the cache


@dataclass(frozen=True, eq=False)
class Track:
    """The body's attitude, one row for each accepted sample."""

    stamp_ns: NDArray[np.int64]
    wxyz: NDArray[np.float64]
    digest: str  # SHA-256 of the attitudes as little-endian Q2.30 int32
    dropped: dict[str, int]
    findings: list[str]


def estimate(
    stamp_ns: ArrayLike,
    gyro: ArrayLike,
    accel: ArrayLike,
    mag: ArrayLike | None = None,
    speed: ArrayLike | None = None,
    world_velocity: ArrayLike | None = None,
    **settings: object,
) -> Track:
    """Estimate attitude exactly as the node would.

    Takes N integer stamps and N×3 arrays in rad/s, m/s² and tesla. `speed` is N, along the body's
    x, and `world_velocity` is N×3, ENU; both are in m/s. The optional arrays are NaN where absent.
    Raises ValueError for a wrong shape or setting, or a stream that gives no usable attitude.
    """
    stamps = _stamps(stamp_ns)
    rates, force = _rows("gyro", gyro, len(stamps)), _rows("accel", accel, len(stamps))
    aids = {
        name: _rows(name, values, len(stamps))
        for name, values in (("mag", mag), ("speed", speed), ("world_velocity", world_velocity))
        if values is not None
    }
    pipeline, timeline, kept = start(Settings().updated(settings)), Timeline(), []
    tape = Tape(pipeline, timeline.note)
    for first in range(0, len(stamps) + 1, _CHUNK):
        rows = slice(first, first + _CHUNK)
        part = {name: values[rows] for name, values in aids.items()}
        arrays.feed(pipeline, stamps[rows], rates[rows], force[rows], part, tape.record)
        if finished := rows.stop > len(stamps):
            pipeline.fall_silent(tape.record)
        kept.append(tape.take())
        status = pipeline.status()
        findings.raise_if_unusable(status, finished)
    timeline.note(status)
    kept_stamps, attitudes = (bytearray().join(parts) for parts in zip(*kept, strict=True))
    return Track(
        np.frombuffer(kept_stamps, "<i8"),
        np.frombuffer(attitudes, "<i4").reshape(-1, 4) / ONE,
        hashlib.sha256(attitudes).hexdigest(),
        status.counts.dropped(),
        [episode.finding.text for episode in timeline.episodes()],
    )


def _stamps(values: ArrayLike) -> NDArray[np.int64]:
    stamps = np.asarray(values)
    if stamps.ndim != 1 or stamps.dtype.kind not in "iuf":
        raise ValueError(f"stamp_ns must be a row of integers, not {stamps.dtype} {stamps.shape}")
    if not np.all((stamps > -inputs.LATEST_NS) & (stamps < inputs.LATEST_NS)):
        raise ValueError("stamp_ns must be finite nanoseconds, within 136 years of 0")
    if stamps.dtype.kind == "f" and len(stamps) > 1 and 0 < np.median(np.diff(stamps)) < 1000:
        raise ValueError("stamp_ns must be in nanoseconds; these steps are under a microsecond")
    return (np.rint(stamps) if stamps.dtype.kind == "f" else stamps).astype(np.int64)


def _rows(name: str, values: ArrayLike, count: int) -> NDArray[np.float64]:
    rows = np.asarray(values, dtype=np.float64)
    shape = (count,) if name == "speed" else (count, 3)
    if rows.shape != shape:
        raise ValueError(f"{name} must have shape {shape} to match stamp_ns, not {rows.shape}")
    return rows[:, None] if name == "speed" else rows
