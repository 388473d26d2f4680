"""A replay's results as a CSV file."""

from __future__ import annotations

import math
from contextlib import ExitStack
from pathlib import Path

from quat_attitude.core.formats import q30_to_q16
from quat_attitude.engine.result import Result
from quat_attitude.offline.replay import Sink
from quat_attitude.wire import edge, outputs

_COLUMNS = "stamp_ns,qw,qx,qy,qz,euler_x,euler_y,euler_z,gimbal_lock"


class CsvWriter(Sink):
    """Decimals that read back to the exact values; or Q16.16, with 16-bit binary angles."""

    def __init__(self, path: Path, stack: ExitStack, q16: bool) -> None:
        self._write = stack.enter_context(path.open("w", encoding="ascii", newline="")).write
        self._q16 = q16
        self._write(f"{_COLUMNS}\n" if q16 else f"{_COLUMNS},tilt_stddev,yaw_stddev\n")

    def record(self, result: Result) -> None:
        q, angles, lock = result.attitude, result.euler(), int(result.gimbal_warning)
        cells: list[object]
        if self._q16:
            cells = [*map(q30_to_q16, q), *map(edge.to_angle16, angles), lock]
        else:
            cells = [
                *edge.from_quat(q),
                *(f"{a:.9f}" for a in edge.from_vec(angles, edge.PER_RADIAN)),
            ]
            cells += [lock, *(f"{math.sqrt(each):.3g}" for each in outputs.variances(result))]
        self._write(f"{result.stamp_ns},{','.join(map(str, cells))}\n")
