"""Whether the accelerometer shows gravity, and in which unit."""

from typing import Final

from quat_attitude.core import vector
from quat_attitude.core.scalar import GRAVITY, LIMIT, MILLISECOND, div
from quat_attitude.core.vector import Vec
from quat_attitude.core.word import i64
from quat_attitude.engine.config import ACCEL_AUTO, ACCEL_G, Config

_WINDOW: Final[i64] = 250 * MILLISECOND
_WINDOWS_TO_RECOGNISE: Final = 3
_WINDOWS_TO_TRUST: Final = 80
_WINDOWS_TO_MISS: Final = 8

# Squared sizes are compared, with 20 fraction bits.
_UNIT_SQUARED: Final = 1 << 20
_GRAVITY_SQUARED: Final[i64] = (GRAVITY * GRAVITY) >> 20


class GravityWatch:
    """Follows the size of the acceleration over quarter seconds."""

    def __init__(self, config: Config) -> None:
        self.in_g = config.accel_unit == ACCEL_G
        self.unit_known = config.accel_unit != ACCEL_AUTO
        self.present = False
        self.missing = False  # absent for so long that it is no fall
        self.first = True
        self.span_ns: i64 = 0
        self.count: i64 = 0
        self.near_one: i64 = 0
        self.total: i64 = 0
        self.windows_in_g: i64 = 0
        self.windows_with: i64 = 0
        self.without: i64 = 0
        self.total_vector: Vec = (0, 0, 0)
        self.been_faint = False  # no accelerometer in g reads next to nothing for long
        self.windows_present: i64 = 0
        self.mistaken = False  # the last reading showed that what was taken for gravity was not

    def resume(self, in_g: bool) -> None:
        """Take gravity, and its unit, as long established."""
        self.in_g, self.first, self.windows_present = in_g, False, _WINDOWS_TO_TRUST
        self.unit_known = self.present = True

    def guessing(self) -> bool:
        """Tell whether a first reading of about 1 is being taken for g, as yet unproven."""
        return self.in_g and not self.unit_known

    def watch(self, config: Config, raw: Vec, step_ns: i64) -> Vec:
        """Take a reading, zero if there is none, and give it in m/s²."""
        self.mistaken = False
        if not vector.is_zero(raw):
            self.total_vector = vector.add(self.total_vector, raw)
            self._note(_size(_from_g(raw) if self.in_g and self.unit_known else raw))
        self.span_ns += step_ns
        if self.span_ns >= _WINDOW:
            self._close_window(config)
        return _from_g(raw) if self.in_g else raw

    def _note(self, size: i64) -> None:
        near_one = not self.unit_known and _UNIT_SQUARED // 2 < size < _UNIT_SQUARED * 2
        if self.first:
            self.first = self.missing = False
            self.without = 0
            self.in_g = self.in_g or near_one
            self.present = near_one or _GRAVITY_SQUARED // 4 < size < _GRAVITY_SQUARED * 4
        self.count += 1
        self.near_one += 1 if near_one else 0
        self.total += min(size, 16 * _GRAVITY_SQUARED)

    def _about_one(self, size: i64) -> bool:
        """Tell whether the window was about 1 long: steadily so, or on average under vibration."""
        if self.count == 0 or self.unit_known or self.been_faint:
            return False
        mean = _size(vector.divided(self.total_vector, self.count))
        steady = (
            8 * _UNIT_SQUARED < 10 * size < 13 * _UNIT_SQUARED
            and 4 * self.near_one > 3 * self.count
        )
        return steady or 6 * _UNIT_SQUARED < 10 * mean < 15 * _UNIT_SQUARED

    def _close_window(self, config: Config) -> None:
        size: i64 = div(self.total, self.count) if self.count > 0 else 0
        about_one = self._about_one(size)
        self.been_faint = self.been_faint or (self.count > 0 and size < _UNIT_SQUARED // 16)
        self.windows_in_g = self.windows_in_g + 1 if about_one else 0
        self.windows_with = self.windows_with + 1 if size > _GRAVITY_SQUARED // 2 else 0
        self.windows_present += 1 if self.windows_with > 0 else 0
        if self.guessing() and not about_one and self.count > 0:
            self.in_g = self.present = False
            self.mistaken = True
        if size < (_GRAVITY_SQUARED // 16 if self.unit_known else _UNIT_SQUARED // 4):
            self.without += 8
        elif self.unit_known or self.windows_with > 0:
            self.without = 0
        else:
            self.without += 1  # this may yet prove to be g, so it counts for less

        if self.windows_in_g >= _WINDOWS_TO_RECOGNISE:
            self.in_g = self.unit_known = self.present = True
            self.windows_in_g = self.without = 0
        elif self.windows_with >= (_WINDOWS_TO_MISS if self.missing else 2):
            self.unit_known = self.present = True
            self.missing = False
        elif self.without >= 8 * _WINDOWS_TO_MISS:
            # What passed for gravity only briefly was a knock, or a vehicle pulling away at 1 m/s².
            doubtful = (
                self.in_g
                and config.accel_unit == ACCEL_AUTO
                and self.windows_present < _WINDOWS_TO_TRUST
            )
            if self.present and self.count > 0 and (doubtful or not self.unit_known):
                self.in_g = self.unit_known = False
                self.mistaken = True
            self.present, self.missing = False, True
            # After nothing but zeros, the next real reading is judged as the first one was.
            self.first = self.first or self.count == 0
        self.span_ns = self.count = self.near_one = self.total = 0
        self.total_vector = vector.zero()


def _size(accel: Vec) -> i64:
    return vector.square(vector.shifted(accel, 10))


def _from_g(raw: Vec) -> Vec:
    return vector.saturate(vector.shifted(vector.times(raw, GRAVITY), 20), LIMIT)
