"""Feeds the rows of a table to the pipeline, without leaving compiled code."""

from collections.abc import Iterator

from quat_attitude.core import quaternion
from quat_attitude.core.word import i64
from quat_attitude.engine.pipeline import Emit, Pipeline
from quat_attitude.wire.inputs import Input, Values, to_sample


class Column:
    """An optional input's part of a table."""

    def __init__(self, source: Input, present: bytes, values: Iterator[Values]) -> None:
        self.source = source
        self.present = present  # a byte for each row
        self.values = values  # of the rows in which it is present

    def feed(self, pipeline: Pipeline, row: i64, stamp_ns: int, emit: Emit) -> None:
        if self.present[row] != 0:
            self.source.feed(pipeline, 0, stamp_ns, next(self.values), emit)


def feed_rows(
    pipeline: Pipeline,
    stamps: list[int],
    imu: list[float],
    before: list[Column],
    after: list[Column],
    emit: Emit,
) -> None:
    """Feed a sample for each stamp, between the other columns. `imu` has six values a row."""
    rows: i64 = len(stamps)
    for row in range(rows):
        stamp_ns, i = stamps[row], 6 * row
        for column in before:
            column.feed(pipeline, row, stamp_ns, emit)
        gyro, accel = (imu[i], imu[i + 1], imu[i + 2]), (imu[i + 3], imu[i + 4], imu[i + 5])
        pipeline.imu(0, to_sample(pipeline.config, stamp_ns, gyro, accel, quaternion.zero()), emit)
        for column in after:
            column.feed(pipeline, row, stamp_ns, emit)
