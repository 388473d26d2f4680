"""Results as arrays of floats. Each is unpacked when it is first asked for."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from quat_attitude.core.euler import Sequence as EulerSequence
from quat_attitude.engine import tape
from quat_attitude.engine.tape import Take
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

    def __init__(self, takes: Sequence[Take]) -> None:
        self.takes = takes

    def __len__(self) -> int:
        return sum(len(take.stamps) for take in self.takes) // 8

    @cached_property
    def stamp_ns(self) -> NDArray[np.int64]:
        return self._joined(lambda take: np.frombuffer(take.stamps, "<i8"), (), np.int64)

    @cached_property
    def wxyz(self) -> Array:
        """The body's attitude in `world_frame`."""
        return self._joined(lambda take: _words(take.attitudes, 4) / edge.PER_UNIT, (4,))

    @cached_property
    def euler(self) -> Array:
        """The angles of `euler_sequence`, as on `attitude/euler`."""
        return self._joined(lambda take: _euler(take) / edge.PER_RADIAN, (3,))

    @cached_property
    def rate(self) -> Array:
        """Corrected, in the body."""
        return self._joined(lambda take: _words(take.rates, 4)[:, :3] / edge.PER_RAD_S, (3,))

    @cached_property
    def gyro_bias(self) -> Array:
        """What the filter has learned, in the sensor's axes."""
        return self._slow(lambda slow: slow[:, 4:] / edge.PER_UNIT, (3,))

    @cached_property
    def tilt_stddev(self) -> Array:
        return self._slow(lambda slow: np.sqrt(slow[:, 2] / edge.PER_VARIANCE), ())

    @cached_property
    def yaw_stddev(self) -> Array:
        return self._slow(lambda slow: np.sqrt(slow[:, 3] / edge.PER_VARIANCE), ())

    @cached_property
    def trusted(self) -> NDArray[np.bool_]:
        return self._slow(lambda slow: slow[:, 1] & tape.TRUSTED, (), bool)

    @cached_property
    def gimbal_lock(self) -> NDArray[np.bool_]:
        return self._slow(lambda slow: slow[:, 1] & tape.GIMBAL_WARNING, (), bool)

    @cached_property
    def from_north(self) -> NDArray[np.bool_]:
        """Whether yaw has a heading source. Otherwise it counts from the start."""
        return self._slow(lambda slow: slow[:, 1] & tape.FROM_NORTH, (), bool)

    def flags(self) -> NDArray[np.int64]:
        """Give each row's, as `engine.tape` names them."""
        return self._slow(lambda slow: slow[:, 1], (), np.int64)

    @cached_property
    def command(self) -> Array:
        """Body rates; NaN without a set-point."""
        return self._joined(lambda take: _control(take)[:, :3] / edge.PER_RAD_S, (3,))

    @cached_property
    def error(self) -> Array:
        """From the set-point to the attitude, as wxyz; NaN without one."""
        return self._joined(lambda take: _control(take)[:, 3:] / edge.PER_UNIT, (4,))

    def columns(self) -> dict[str, NDArray[Any]]:
        """Give the columns of `replay -o OUT.csv`, by their titles, as pandas takes them."""
        first = self.stamp_ns, *self.wxyz.T, *self.euler.T, self.gimbal_lock
        more = self.tilt_stddev, self.yaw_stddev, *self.gyro_bias.T, *self.rate.T, *self.command.T
        return dict(zip(TITLES, first + more, strict=True))

    def _joined(
        self, unpack: Callable[[Take], Any], shape: tuple[int, ...], kind: type = float
    ) -> NDArray[Any]:
        values: NDArray[Any] = np.empty((len(self), *shape), kind)
        first = 0
        for take in self.takes:
            count = len(take.stamps) // 8
            values[first : first + count] = unpack(take)
            first += count
        return values

    def _slow(
        self, unpack: Callable[[Any], Any], shape: tuple[int, ...], kind: type = float
    ) -> NDArray[Any]:
        def held(take: Take) -> Any:
            slow = np.frombuffer(take.slow, "<i8").reshape(-1, 7)
            return np.repeat(unpack(slow), np.diff(slow[:, 0], append=len(take.stamps) // 8), 0)

        return self._joined(held, shape, kind)


def _words(data: bytes, width: int) -> NDArray[np.int32]:
    return np.frombuffer(data, "<i4").reshape(-1, width)


def _euler(take: Take) -> NDArray[np.int32]:
    ends = [row for row, _ in take.sequences[1:]] + [len(take.stamps) // 8]
    parts = (
        tape.euler_angles(EulerSequence(name), take.attitudes[16 * first : 16 * end])
        for (first, name), end in zip(take.sequences, ends, strict=False)
    )
    return _words(b"".join(parts), 4)[:, :3]


def _control(take: Take) -> Array:
    words, values = _words(take.control, 8), np.full((len(take.stamps) // 8, 7), np.nan)
    values[words[:, 0]] = words[:, 1:]
    return values
