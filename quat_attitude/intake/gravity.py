"""Whether the accelerometer shows gravity, and in which unit."""

from typing import Final

from quat_attitude.config import ACCEL_AUTO, ACCEL_G, Config
from quat_attitude.core import vector
from quat_attitude.core.scalar import ACCEL_ONE, GRAVITY, LIMIT, MILLISECOND, div
from quat_attitude.core.vector import Vec
from quat_attitude.core.word import i64

_WINDOW: Final = 250 * MILLISECOND
_WINDOWS_TO_RECOGNISE: Final = 3
_WINDOWS_TO_MISS: Final = 8

# Squared sizes are compared, with 20 fraction bits.
_UNIT_SQUARED: Final = 1 << 20
_GRAVITY_SQUARED: Final = (GRAVITY * GRAVITY) >> 20


class GravityWatch:
    """Follows the size of the acceleration over quarter seconds."""

    def __init__(self, config: Config) -> None:
        self.in_g = config.accel_unit == ACCEL_G
        self.unit_known = config.accel_unit != ACCEL_AUTO
        self.present = False
        self.missing = False  # absent for so long that it is no fall
        self.may_be_g = False  # the last sample was about 1 long, and the unit is still open
        self.first = True
        self.span_ns: i64 = 0
        self.count: i64 = 0
        self.near_one: i64 = 0
        self.total: i64 = 0
        self.windows_in_g: i64 = 0
        self.windows_with: i64 = 0
        self.windows_without: i64 = 0

    def watch(self, raw: Vec, step_ns: i64) -> Vec:
        """Take a reading, zero if there is none, and give it in m/s²."""
        accel = raw
        if self.in_g:
            accel = vector.saturate(vector.shifted(vector.times(raw, GRAVITY), 20), LIMIT)
        if not vector.is_zero(accel):
            size = vector.square(vector.shifted(accel, 10))
            if self.first:
                self.first = False
                self.present = _GRAVITY_SQUARED // 4 < size < _GRAVITY_SQUARED * 4
                self.missing = False
                self.windows_without = 0
            self.may_be_g = not self.unit_known and _UNIT_SQUARED // 2 < size < _UNIT_SQUARED * 2
            self.count += 1
            self.near_one += 1 if self.may_be_g else 0
            self.total += min(size, 16 * _GRAVITY_SQUARED)
        self.span_ns += step_ns
        if self.span_ns >= _WINDOW:
            self._close_window()
        return accel

    def _close_window(self) -> None:
        size: i64 = div(self.total, self.count) if self.count > 0 else 0
        steady_one = 4 * self.near_one > 3 * self.count and 10 * size > 8 * _UNIT_SQUARED
        steady_one = steady_one and 10 * size < 13 * _UNIT_SQUARED
        self.windows_in_g = self.windows_in_g + 1 if steady_one and not self.missing else 0
        self.windows_with = self.windows_with + 1 if size > _GRAVITY_SQUARED // 2 else 0
        faint = _GRAVITY_SQUARED // 16 if self.unit_known else ACCEL_ONE // 4
        if self.windows_with > 0:
            self.windows_without = 0
        elif size < faint or not self.unit_known:
            # Sizes near 1 may yet prove to be g, so they take longer to count as no gravity.
            self.windows_without += 8 if size < faint else 1

        if self.windows_in_g >= _WINDOWS_TO_RECOGNISE:
            self.in_g = self.unit_known = self.present = True
            self.windows_in_g = self.windows_without = 0
        elif self.windows_with >= (_WINDOWS_TO_MISS if self.missing else 2):
            self.unit_known = self.present = True
            self.missing = False
        elif self.windows_without >= 8 * _WINDOWS_TO_MISS:
            self.present = False
            self.missing = True
            # After nothing but zeros, the next real reading is judged as the first one was.
            self.first = self.first or self.count == 0
        self.span_ns = self.count = self.near_one = self.total = 0
