"""A replay's results as a CSV file."""

from __future__ import annotations

from contextlib import ExitStack
from pathlib import Path
from typing import Any

import numpy as np

from quat_attitude.engine.result import Result
from quat_attitude.floats import Array
from quat_attitude.offline.replay import Sink
from quat_attitude.wire.columns import TITLES, Columns

_Q16_ROW = b",".join([b"%d"] * 9) + b"\n"
_ROW = b",".join([b"%d", *[b"%r"] * 4, *[b"%.9f"] * 3, b"%d,%b", *[b"%.7f"] * 3, b"%b"]) + b"\n"


class CsvWriter(Sink):
    """Decimals that read back to the exact attitude; or Q16.16, with 16-bit binary angles."""

    def __init__(self, path: Path, stack: ExitStack, q16: bool) -> None:
        self._write = stack.enter_context(path.open("wb")).write
        self._q16 = q16
        self._write(",".join(TITLES[: 9 if q16 else None]).encode() + b"\n")

    def flush(self, columns: Columns, latest: Result) -> None:
        c, more = columns, []
        if self._q16:
            angles = (_whole(c.euler * (32768 / np.pi)) + 32768) % 65536 - 32768
            attitude = [*_whole(c.wxyz * 65536).T, *angles.T]
        else:
            attitude = [*c.wxyz.T, *c.euler.T]
            learned = np.column_stack([c.tilt_stddev, c.yaw_stddev, c.gyro_bias])
            more = [_printed(learned), *c.rate.T, _printed(c.command)]
        table = [each.tolist() for each in (c.stamp_ns, *attitude, c.gimbal_lock, *more)]
        row = _Q16_ROW if self._q16 else _ROW
        self._write(b"".join(map(row.__mod__, zip(*table, strict=True))))


def _printed(rows: Array) -> Any:
    """Print rows that seldom change. Each is printed only when it does."""
    bits, changed = np.ascontiguousarray(rows).view(np.int64), np.ones(len(rows), bool)
    changed[1:] = (bits[1:] != bits[:-1]).any(axis=1)
    pattern = b",".join([b"%.7f"] * rows.shape[1])
    texts = np.array([pattern % tuple(row) for row in rows[changed].tolist()], object)
    return texts[np.cumsum(changed) - 1]


def _whole(values: Array) -> Any:
    """Round half away from zero, as the engine does."""
    return np.trunc(values + np.copysign(0.5, values)).astype(np.int64)
