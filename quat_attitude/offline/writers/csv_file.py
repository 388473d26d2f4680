"""A replay's results as a CSV file."""

from __future__ import annotations

from contextlib import ExitStack
from pathlib import Path
from typing import Any

import numpy as np
import orjson

from quat_attitude.engine.result import Result
from quat_attitude.floats import Array
from quat_attitude.offline.replay import Sink
from quat_attitude.wire.columns import TITLES, Columns


class CsvWriter(Sink):
    """Decimals that read back to the exact attitude; or Q16.16, with 16-bit binary angles."""

    def __init__(self, path: Path, stack: ExitStack, q16: bool) -> None:
        self._write = stack.enter_context(path.open("wb")).write
        self._q16 = q16
        self._write(",".join(TITLES[: 9 if q16 else None]).encode() + b"\n")

    def flush(self, columns: Columns, latest: Result) -> None:
        c, lock = columns, columns.gimbal_lock.astype(np.int64)[:, None]
        if self._q16:
            angles = (_whole(c.euler * (32768 / np.pi)) + 32768) % 65536 - 32768
            parts = [np.column_stack([c.stamp_ns, _whole(c.wxyz * 65536), angles, lock])]
        else:
            more = np.column_stack([c.tilt_stddev, c.yaw_stddev, c.gyro_bias, c.rate, c.command])
            parts = [
                c.stamp_ns[:, None],
                np.hstack([c.wxyz, c.euler.round(9)]),
                lock,
                more.round(7),
            ]
        rows = zip(*map(_lines, parts), strict=True)
        self._write(b"\n".join(map(b",".join, rows)) + b"\n")


def _lines(table: Any) -> list[bytes]:
    """Print rows of numbers. A JSON library does so ten times as fast as Python or numpy."""
    return (
        orjson.dumps(np.ascontiguousarray(table), option=orjson.OPT_SERIALIZE_NUMPY)[2:-2]
        .replace(b"null", b"nan")
        .split(b"],[")
    )


def _whole(values: Array) -> Any:
    """Round half away from zero, as the engine does."""
    return np.trunc(values + np.copysign(0.5, values)).astype(np.int64)
