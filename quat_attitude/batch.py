"""Many samples through the pipeline at once, without leaving compiled code."""

import math
import struct
from collections.abc import Iterable

from quat_attitude.events import Event
from quat_attitude.pipeline import Emit, Pipeline


class Tape:
    """Collects the stamp and the integer attitude of each accepted sample."""

    def __init__(self) -> None:
        self.stamps: list[int] = []
        self.wxyz: list[
            int
        ] = []  # two words for each stamp, each holding two int32: half the boxing

    def record(self, pipeline: Pipeline) -> None:
        w, x, y, z = pipeline.attitude
        self.stamps.append(pipeline.stamp_ns)
        self.wxyz.append((x << 32) + (w & 0xFFFFFFFF))
        self.wxyz.append((z << 32) + (y & 0xFFFFFFFF))

    def take(self) -> tuple[bytes, bytes]:
        """Empty the tape, and give its stamps as int64 and attitudes as int32, little-endian."""
        stamps = struct.pack(f"<{len(self.stamps)}q", *self.stamps)
        wxyz = struct.pack(f"<{len(self.wxyz)}q", *self.wxyz)
        self.stamps, self.wxyz = [], []
        return stamps, wxyz


def feed_events(pipeline: Pipeline, batch: Iterable[Event], emit: Emit) -> int:
    """Feed events, and give their number."""
    count = 0
    for event in batch:
        pipeline.feed(event, emit)
        count += 1
    return count


def feed_rows(
    pipeline: Pipeline,
    stamps: list[int],
    gyro: list[float],
    accel: list[float],
    mag: list[float],
    emit: Emit,
) -> None:
    """Feed rows of three floats, flattened. `mag` is empty, or NaN in rows that have none."""
    for row, stamp_ns in enumerate(stamps):
        i = 3 * row
        rates, force = (gyro[i], gyro[i + 1], gyro[i + 2]), (accel[i], accel[i + 1], accel[i + 2])
        pipeline.imu(0, stamp_ns, rates, force, (0.0, 0.0, 0.0, 0.0), emit)
        if len(mag) > 0 and not math.isnan(mag[i]):
            pipeline.mag(stamp_ns, (mag[i], mag[i + 1], mag[i + 2]))
