"""Attitude from arrays."""

from __future__ import annotations

import hashlib
from collections.abc import Iterator, Mapping
from contextlib import ExitStack
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from quat_attitude import findings
from quat_attitude.api.arguments import nanoseconds, stated_variances, wxyz_of
from quat_attitude.api.smoother import Smoother
from quat_attitude.engine.packing import PackedResults, ResultPacker
from quat_attitude.engine.pipeline import Emit, Pipeline
from quat_attitude.engine.smoothing import SmoothedResults
from quat_attitude.floats import Array
from quat_attitude.settings import Settings
from quat_attitude.timeline import Episode, Timeline
from quat_attitude.wire import arrays, inputs
from quat_attitude.wire.columns import Columns
from quat_attitude.wire.config import start

_CHUNK = 4096  # rows; few enough that what is made of them stays in the cache
_WIDTHS = {"reference": (4,), "setpoint": (4,)}


class Track(Columns):
    """The body's attitude and all that goes with it, one row for each accepted sample."""

    def __init__(
        self,
        chunks: list[PackedResults],
        dropped: dict[str, int],
        sentences: list[str],
        episodes: list[Episode],
    ) -> None:
        super().__init__(chunks)
        digest = hashlib.sha256()
        for chunk in chunks:
            digest.update(chunk.attitudes)
        self.digest = digest.hexdigest()  # of the attitudes as little-endian Q2.30 int32
        self.dropped = dropped
        self.findings = sentences
        self.episodes = [episode.to_json() for episode in episodes]  # as in `replay --json`

    def as_rotation(self) -> Any:
        """Give the attitudes as one `scipy.spatial.transform.Rotation`."""
        from scipy.spatial.transform import Rotation

        return Rotation.from_quat(np.roll(self.wxyz, -1, axis=1))


def estimate(
    stamp_ns: ArrayLike,
    gyro: ArrayLike,
    accel: ArrayLike,
    mag: ArrayLike | None = None,
    speed: ArrayLike | None = None,
    world_velocity: ArrayLike | None = None,
    smooth: bool = False,
    *,
    reference: ArrayLike | None = None,
    fix: ArrayLike | None = None,
    setpoint: ArrayLike | None = None,
    setpoint_rate: ArrayLike | None = None,
    fix_stddev: ArrayLike | None = None,
    velocity_stddev: ArrayLike | None = None,
    **settings: object,
) -> Track:
    """Estimate attitude exactly as the node would or, with `smooth`, using the future too.

    Takes N stamps, as integers or datetime64, and N×3 arrays in rad/s, m/s² and any unit of field.
    `speed` is N, along the body's x, or N×3 in the body, and `world_velocity` is N×3, ENU; both are
    in m/s. `fix` is N×3: latitude and longitude in degrees, and altitude. `reference` and
    `setpoint` are N×4, wxyz, or SciPy rotations, and `setpoint_rate` is N×3, in rad/s about the
    set-point's own axes. `fix_stddev` and `velocity_stddev` are the GNSS receiver's own σ, in m and
    m/s: one number, N, or N×3. The optional arrays are NaN where absent.
    Raises ValueError for a wrong shape or setting, or a stream that gives no usable attitude.
    """
    stamps, chosen = _stamps(stamp_ns), Settings().updated(settings)
    given = {"gyro": gyro, "accel": accel, "mag": mag, "speed": speed}
    given |= {"world_velocity": world_velocity, "reference": reference, "setpoint": setpoint}
    given |= {"setpoint_rate": setpoint_rate, "fix": fix}
    if setpoint is None and setpoint_rate is not None:
        raise ValueError("setpoint_rate needs a setpoint")
    if fix is None and fix_stddev is not None:
        raise ValueError("fix_stddev needs a fix")
    if world_velocity is None and velocity_stddev is not None:
        raise ValueError("velocity_stddev needs a world_velocity")
    table = {
        n: _rows(n, v, len(stamps))
        for n, v in given.items()
        if v is not None or n in ("gyro", "accel")
    }
    if fix_stddev is not None:
        stated = stated_variances("fix_stddev", fix_stddev, len(stamps))
        table["fix"] = np.column_stack([table["fix"], np.zeros(len(stamps)), stated])
    if velocity_stddev is not None:
        stated = stated_variances("velocity_stddev", velocity_stddev, len(stamps))
        table["world_velocity"] = np.hstack([table["world_velocity"], stated])
    pipeline, timeline = start(chosen), Timeline()
    packer = ResultPacker(pipeline, timeline.note)
    emit = packer.record
    if smooth:
        emit = SmoothedResults(pipeline, _knots(start(chosen), stamps, table), emit).record
    chunks = [packer.drain() for _ in _play(pipeline, stamps, table, emit)]
    timeline.note(status := pipeline.status())
    episodes = timeline.episodes()
    return Track(chunks, status.counts.dropped(), [e.finding.text for e in episodes], episodes)


def _knots(pipeline: Pipeline, stamps: NDArray[np.int64], table: Mapping[str, Array]) -> bytes:
    with ExitStack() as stack:
        smoother = Smoother(pipeline, stack)
        for _ in _play(pipeline, stamps, table, smoother.record):
            smoother.flush()
        return smoother.knots()


def _play(
    pipeline: Pipeline, stamps: NDArray[np.int64], table: Mapping[str, Array], emit: Emit
) -> Iterator[None]:
    """Feed the rows, pausing after each few thousand."""
    for first in range(0, len(stamps) + 1, _CHUNK):
        rows = slice(first, first + _CHUNK)
        part = {name: values[rows] for name, values in table.items()}
        arrays.feed(pipeline, stamps[rows], part["gyro"], part["accel"], part, emit)
        if finished := rows.stop > len(stamps):
            pipeline.note_silence(emit)
        findings.raise_if_unusable(pipeline.status(), finished)
        yield


def _stamps(values: ArrayLike) -> NDArray[np.int64]:
    stamps = np.asarray(nanoseconds(values))
    if stamps.ndim != 1 or stamps.dtype.kind not in "iuf":
        raise ValueError(f"stamp_ns must be a row of integers, not {stamps.dtype} {stamps.shape}")
    if not np.all((stamps > -inputs.LATEST_NS) & (stamps < inputs.LATEST_NS)):
        raise ValueError("stamp_ns must be finite nanoseconds, within 136 years of 0")
    if stamps.dtype.kind == "f" and len(stamps) > 1 and 0 < np.median(np.diff(stamps)) < 1000:
        raise ValueError("stamp_ns must be in nanoseconds; these steps are under a microsecond")
    return (np.rint(stamps) if stamps.dtype.kind == "f" else stamps).astype(np.int64, copy=False)


def _rows(name: str, values: ArrayLike | None, count: int) -> NDArray[np.float64]:
    rows = np.asarray(wxyz_of(values), dtype=np.float64)
    if rows.shape == (4,) and hasattr(values, "as_quat"):
        return np.tile(rows, (count, 1))
    if name == "speed" and rows.shape == (count,):
        return rows[:, None]
    shape = count, *_WIDTHS.get(name, (3,))
    if rows.shape != shape:
        raise ValueError(f"{name} must have shape {shape} to match stamp_ns, not {rows.shape}")
    return rows
