"""Results as arrays of floats. Each is unpacked when it is first asked for."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from quat_attitude.core.euler import Sequence as EulerSequence
from quat_attitude.engine import packing
from quat_attitude.engine.packing import PackedResults
from quat_attitude.floats import Array
from quat_attitude.wire import edge

# Of the CSV file.
TITLES = (
    *("stamp_ns", "qw", "qx", "qy", "qz", "euler_x", "euler_y", "euler_z", "gimbal_lock"),
    *("tilt_stddev", "yaw_stddev"),
    *(f"{name}_{axis}" for name in ("gyro_bias", "rate", "command") for axis in "xyz"),
)


class Columns:
    """One row for each accepted sample, in SI units and radians."""

    def __init__(self, chunks: Sequence[PackedResults]) -> None:
        self.chunks = chunks

    def __len__(self) -> int:
        return sum(len(chunk.stamps) for chunk in self.chunks) // 8

    @cached_property
    def stamp_ns(self) -> NDArray[np.int64]:
        return self._joined(lambda chunk: np.frombuffer(chunk.stamps, "<i8"), (), np.int64)

    @cached_property
    def wxyz(self) -> Array:
        """The body's attitude in `world_frame`."""
        return self._joined(lambda chunk: _words(chunk.attitudes, 4) / edge.PER_UNIT, (4,))

    @cached_property
    def euler(self) -> Array:
        """The angles of `euler_sequence`, as on `attitude/euler`."""
        return self._joined(lambda chunk: _euler(chunk) / edge.PER_RADIAN, (3,))

    @cached_property
    def rate(self) -> Array:
        """Corrected, in the body."""
        return self._joined(lambda chunk: _words(chunk.rates, 4)[:, :3] / edge.PER_RAD_S, (3,))

    @cached_property
    def gyro_bias(self) -> Array:
        """What the filter has learned, in the sensor's axes."""
        return self._held(lambda changes: changes[:, 4:] / edge.PER_UNIT, (3,))

    @cached_property
    def tilt_stddev(self) -> Array:
        return self._held(lambda changes: np.sqrt(changes[:, 2] / edge.PER_VARIANCE), ())

    @cached_property
    def yaw_stddev(self) -> Array:
        return self._held(lambda changes: np.sqrt(changes[:, 3] / edge.PER_VARIANCE), ())

    @cached_property
    def trusted(self) -> NDArray[np.bool_]:
        return self._held(lambda changes: changes[:, 1] & packing.TRUSTED, (), bool)

    @cached_property
    def gimbal_lock(self) -> NDArray[np.bool_]:
        return self._held(lambda changes: changes[:, 1] & packing.GIMBAL_WARNING, (), bool)

    @cached_property
    def from_north(self) -> NDArray[np.bool_]:
        """Whether yaw has a heading source. Otherwise it counts from the start."""
        return self._held(lambda changes: changes[:, 1] & packing.FROM_NORTH, (), bool)

    def flags(self) -> NDArray[np.int64]:
        """Give each row's, as `engine.packing` names them."""
        return self._held(lambda changes: changes[:, 1], (), np.int64)

    @cached_property
    def command(self) -> Array:
        """Body rates; NaN without a set-point."""
        return self._joined(lambda chunk: _control(chunk)[:, :3] / edge.PER_RAD_S, (3,))

    @cached_property
    def error(self) -> Array:
        """From the set-point to the attitude, as wxyz; NaN without one."""
        return self._joined(lambda chunk: _control(chunk)[:, 3:] / edge.PER_UNIT, (4,))

    def columns(self) -> dict[str, NDArray[Any]]:
        """Give the columns of `replay -o OUT.csv`, by their titles, as pandas takes them."""
        first = self.stamp_ns, *self.wxyz.T, *self.euler.T, self.gimbal_lock
        more = self.tilt_stddev, self.yaw_stddev, *self.gyro_bias.T, *self.rate.T, *self.command.T
        return dict(zip(TITLES, first + more, strict=True))

    def _joined(
        self, unpack: Callable[[PackedResults], Any], shape: tuple[int, ...], kind: type = float
    ) -> NDArray[Any]:
        values: NDArray[Any] = np.empty((len(self), *shape), kind)
        first = 0
        for chunk in self.chunks:
            count = len(chunk.stamps) // 8
            values[first : first + count] = unpack(chunk)
            first += count
        return values

    def _held(
        self, unpack: Callable[[Any], Any], shape: tuple[int, ...], kind: type = float
    ) -> NDArray[Any]:
        def held(chunk: PackedResults) -> Any:
            changes = np.frombuffer(chunk.changes, "<i8").reshape(-1, 7)
            return np.repeat(
                unpack(changes), np.diff(changes[:, 0], append=len(chunk.stamps) // 8), 0
            )

        return self._joined(held, shape, kind)


def _words(data: bytes, width: int) -> NDArray[np.int32]:
    return np.frombuffer(data, "<i4").reshape(-1, width)


def _euler(chunk: PackedResults) -> NDArray[np.int32]:
    ends = [row for row, _ in chunk.sequences[1:]] + [len(chunk.stamps) // 8]
    parts = (
        packing.euler_angles(EulerSequence(name), chunk.attitudes[16 * first : 16 * end])
        for (first, name), end in zip(chunk.sequences, ends, strict=False)
    )
    return _words(b"".join(parts), 4)[:, :3]


def _control(chunk: PackedResults) -> Array:
    words, values = _words(chunk.control, 8), np.full((len(chunk.stamps) // 8, 7), np.nan)
    values[words[:, 0]] = words[:, 1:]
    return values
