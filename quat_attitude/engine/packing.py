"""Results packed for numpy, without leaving compiled code.

A list costs an object for each item, so pairs of int32 share a word, and what seldom changes is
noted only when it does.
"""

from collections.abc import Callable
from typing import Final

from quat_attitude.core import euler, vector
from quat_attitude.core.euler import Sequence
from quat_attitude.core.scalar import LIMIT, MILLISECOND, ONE, clamp
from quat_attitude.core.word import i64
from quat_attitude.engine.kalman_tape import packed, pair
from quat_attitude.engine.pipeline import Pipeline
from quat_attitude.engine.result import Result
from quat_attitude.engine.status import Status

# Flags.
TRUSTED: Final = 1
GIMBAL_WARNING: Final = 2
FROM_NORTH: Final = 4
FROM_REFERENCE: Final = 8
SLEWING: Final = 16

_STATUS_PERIOD_NS: Final[i64] = 200 * MILLISECOND


class PackedResults:
    """A chunk of results, little-endian. Rows count from its first."""

    def __init__(self) -> None:
        self.stamps = b""  # int64
        self.attitudes = b""  # int32: w, x, y, z
        self.rates = b""  # int32: x, y, z in the body, and 0
        self.changes = b""  # int64, at each change: row, flags, variances of tilt and yaw, bias
        self.control = b""  # int32, while there is a set-point: row, command, error
        self.sequences: list[tuple[int, str]] = []  # by name, with the row from which each holds


class ResultPacker:
    """Collects results, and reports each change of status."""

    def __init__(self, pipeline: Pipeline, on_status: Callable[[Status], None]) -> None:
        self._pipeline, self._on_status = pipeline, on_status
        self._signature: list[int] = []
        self._due_ns: i64 = 0
        self._trusted = False
        self._last: Result | None = None  # that was added to the changes
        self._stamps: list[int] = []
        self._attitudes: list[int] = []
        self._rates: list[int] = []
        self._changes: list[int] = []
        self._control: list[int] = []
        self._sequences: list[tuple[int, str]] = []

    def record(self, result: Result) -> None:
        row: i64 = len(self._stamps)
        w, x, y, z = result.attitude
        self._stamps.append(result.stamp_ns)
        self._attitudes.append(pair(w, x))
        self._attitudes.append(pair(y, z))
        x, y, z = result.rate if result.mounting[0] == ONE else result.body_rate()
        self._rates.append(pair(clamp(x, LIMIT), clamp(y, LIMIT)))
        self._rates.append(pair(clamp(z, LIMIT), 0))
        if result.has_setpoint:
            (a, b, c), (w, x, y, z) = result.command, result.error
            self._control += [pair(row, a), pair(b, c), pair(w, x), pair(y, z)]
        last = self._last
        if last is None or last.config is not result.config:
            self._sequences.append((row, result.config.sequence.name))
        if last is None or last.config is not result.config or _differs(last, result):
            self._last = result
            self._changes += [row, _flags(result), result.tilt_variance, result.yaw_variance]
            self._changes += result.gyro_bias
        if result.elapsed_ns >= self._due_ns or result.trusted != self._trusted:
            self._due_ns, self._trusted = result.elapsed_ns + _STATUS_PERIOD_NS, result.trusted
            status = self._pipeline.status()
            if (signature := status.signature()) != self._signature:
                self._signature = signature
                self._on_status(status)

    def drain(self) -> PackedResults:
        """Give the results so far, and forget them."""
        chunk = PackedResults()
        chunk.stamps, chunk.attitudes = packed(self._stamps), packed(self._attitudes)
        chunk.rates, chunk.changes = packed(self._rates), packed(self._changes)
        chunk.control = packed(self._control)
        chunk.sequences, self._sequences, self._last = self._sequences, [], None
        return chunk


def euler_angles(sequence: Sequence, attitudes: bytes) -> bytes:
    """Give `Result.euler` for each packed attitude, as four int32 of which the last is 0."""
    words: list[int] = []
    rows: i64 = len(attitudes) // 16
    for row in range(rows):
        w, x = _int32_at(attitudes, 4 * row), _int32_at(attitudes, 4 * row + 1)
        y, z = _int32_at(attitudes, 4 * row + 2), _int32_at(attitudes, 4 * row + 3)
        a, b, c = euler.by_axis(sequence, euler.to_euler(sequence, (w, x, y, z)))
        words.append(pair(clamp(a, LIMIT), clamp(b, LIMIT)))
        words.append(pair(clamp(c, LIMIT), 0))
    return packed(words)


def _int32_at(data: bytes, index: i64) -> i64:
    at = 4 * index
    a: i64 = data[at]
    b: i64 = data[at + 1]
    c: i64 = data[at + 2]
    d: i64 = data[at + 3]
    return a + (b << 8) + (c << 16) + ((d ^ 128) - 128) * (1 << 24)


def _flags(result: Result) -> i64:
    flags: i64 = TRUSTED if result.trusted else 0
    flags += GIMBAL_WARNING if result.gimbal_warning else 0
    flags += (FROM_REFERENCE if result.from_reference else 0) + (SLEWING if result.slewing else 0)
    return flags + FROM_NORTH if result.from_north else flags


def _differs(a: Result, b: Result) -> bool:
    if a.tilt_variance != b.tilt_variance or a.yaw_variance != b.yaw_variance:
        return True
    return _flags(a) != _flags(b) or not vector.equal(a.gyro_bias, b.gyro_bias)
