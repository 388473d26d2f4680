"""Whether the accelerometer shows gravity, and in which unit."""

from typing import Final

from quat_attitude.core import vector
from quat_attitude.core.scalar import ACCEL_ONE, GRAVITY, LIMIT, MILLISECOND, div
from quat_attitude.core.vector import Vec
from quat_attitude.core.word import i64
from quat_attitude.engine.config import ACCEL_AUTO, ACCEL_G, Config

# States.
_NO_READINGS: Final = 0  # there has been no reading, or none for a while
_SEARCHING: Final = 1  # the first reading was not like gravity
_MISSING: Final = 2  # gravity has been absent for longer than a fall lasts
_PRESUMED: Final = 3  # the first reading was like gravity, in m/s² or in g
_PRESENT: Final = 4

# Classes of a quarter second's readings, by their size; and how many in a row confirm a class.
_EMPTY: Final = 0
_FAINT: Final = 1
_ABOUT_ONE: Final = 2
_BETWEEN: Final = 3
_FULL: Final = 4
_HUGE: Final = 5  # as in milli-g, or counts
_WINDOW_NS: Final[i64] = 250 * MILLISECOND
_TO_FIND: Final = 2
_TO_RECOGNISE_G: Final = 3
_TO_MISS: Final = 8
_TO_GIVE_UP: Final = 64
_TO_TRUST_G: Final = 80

_FEWEST: Final = 6  # readings that can show a steady direction
_ABSURD: Final[i64] = 10_000 * ACCEL_ONE

# Squared sizes are compared, with 20 fraction bits.
_ONE: Final = 1 << 20
_GRAVITY: Final[i64] = (GRAVITY * GRAVITY) >> 20
_HUGE_SIZE: Final[i64] = 64 * _GRAVITY


class GravityMonitor:
    def __init__(self, config: Config) -> None:
        self.state: i64 = _NO_READINGS
        self.in_g = config.accel_unit == ACCEL_G
        self.per_g: i64 = 0  # what gravity reads, in a unit that is far smaller than m/s²
        self.unit_known = config.accel_unit != ACCEL_AUTO
        self.began_as_g = False  # if not, a faint interval means that the driver removes gravity
        self.been_faint = False
        self.mistaken = False  # the last reading showed that what was taken for gravity was not
        self.kind: i64 = _EMPTY
        self.streak: i64 = 0  # of windows in that class
        self.windows_present: i64 = 0

        # Sums over a window.
        self.span_ns: i64 = 0
        self.count: i64 = 0
        self.total: Vec = (0, 0, 0)
        self.total_size: i64 = 0

    def present(self) -> bool:
        return self.state >= _PRESUMED

    def missing(self) -> bool:
        return self.state == _MISSING

    def guessing(self) -> bool:
        """Tell whether a first reading of about 1 is being taken for g, as yet unproven."""
        return self.in_g and not self.unit_known

    def absurd(self, raw: Vec) -> bool:
        return self.unit_known and self.per_g == 0 and vector.largest(raw) >= _ABSURD

    def resume(self, in_g: bool, per_g: i64) -> None:
        """Take gravity, and its unit, as long established."""
        self.state, self.in_g, self.per_g, self.unit_known = _PRESENT, in_g, per_g, True
        self.windows_present = _TO_TRUST_G

    def watch(self, config: Config, raw: Vec, step_ns: i64) -> Vec:
        """Take a reading, zero if there is none, and give it in m/s²."""
        self.mistaken = False
        if not vector.is_zero(raw):
            size = _size(self._converted(raw) if self.unit_known else raw)
            near_one = not self.unit_known and _ONE // 2 < size < 2 * _ONE
            if self.state == _NO_READINGS or (self.state == _MISSING and self.kind == _EMPTY):
                self.in_g, self.kind, self.streak = self.in_g or near_one, _BETWEEN, 0
                self.state = (
                    _PRESUMED if near_one or _GRAVITY // 4 < size < 4 * _GRAVITY else _SEARCHING
                )
            self.count, self.total = self.count + 1, vector.add(self.total, raw)
            self.total_size += min(size, 16 * _GRAVITY)
        self.span_ns += step_ns
        if self.guessing() and (self.count == _FEWEST or self.span_ns >= _WINDOW_NS):
            steady = self._classify() == _ABOUT_ONE and self._steady_share() > 9 * _ONE // 10
            self.began_as_g = self.began_as_g or steady
        if self.span_ns >= _WINDOW_NS:
            kind = self._classify()
            self.kind, self.streak = kind, self.streak + 1 if kind == self.kind else 1
            self._measure_unit()
            self._change_state(config)
            self.span_ns, self.count, self.total, self.total_size = 0, 0, vector.zero(), 0
        huge = not self.unit_known and _size(raw) > _HUGE_SIZE
        return vector.zero() if huge else self._converted(raw)

    def _converted(self, raw: Vec) -> Vec:
        if self.per_g > 0:
            raw = vector.divided(vector.times(raw, GRAVITY), self.per_g)
        elif self.in_g:
            raw = vector.shifted(vector.times(raw, GRAVITY), 20)
        return vector.saturate(raw, LIMIT)

    def _measure_unit(self) -> None:
        """Take a size that is steadily huge for gravity's, and refine it for some seconds."""
        found = self.kind == _HUGE and self.streak >= _TO_RECOGNISE_G
        refining = self.per_g > 0 and self.kind == _FULL and self.windows_present < _TO_TRUST_G
        if found or refining:
            size = vector.norm(vector.divided(self.total, self.count))
            self.windows_present = 0 if found else self.windows_present
            self.per_g += div(size - self.per_g, self.windows_present + 1)
            self.state, self.in_g, self.unit_known = _PRESENT, False, True

    def _classify(self) -> i64:
        if self.count == 0:
            return _EMPTY
        size = div(self.total_size, self.count)
        mean = _size(vector.divided(self.total, self.count))
        self.been_faint = self.been_faint or size < 6 * _ONE // 10
        if size < (_GRAVITY // 16 if self.unit_known else _ONE // 4):
            return _FAINT
        could_be_g = not self.unit_known and (self.began_as_g or not self.been_faint)
        if not self.unit_known and mean > _HUGE_SIZE:
            return _HUGE
        # Gravity has a steady direction. Without it, shaking alone may come to about 1.
        if could_be_g and 7 * _ONE < 10 * mean < 15 * _ONE and self._steady_share() > _ONE // 2:
            return _ABOUT_ONE
        return _FULL if size > _GRAVITY // 2 else _BETWEEN

    def _steady_share(self) -> i64:
        """Give the share of the readings' mean square that their mean accounts for."""
        mean = _size(vector.divided(self.total, self.count))
        return div(min(mean, 16 * _GRAVITY) * _ONE, div(self.total_size, self.count) + 1)

    def _change_state(self, config: Config) -> None:
        kind, streak = self.kind, self.streak
        self.windows_present += 1 if kind == _FULL else 0
        if self.guessing() and kind not in (_ABOUT_ONE, _EMPTY):
            self.state, self.in_g, self.mistaken = _SEARCHING, False, True
        elif kind == _ABOUT_ONE and streak >= (_TO_RECOGNISE_G if self.began_as_g else _TO_MISS):
            self.state, self.in_g, self.unit_known = _PRESENT, True, True
        elif kind == _FULL and streak >= (_TO_MISS if self.state == _MISSING else _TO_FIND):
            self.state, self.unit_known = _PRESENT, True
        elif streak >= _TO_MISS and kind <= _FAINT or streak >= _TO_GIVE_UP and not self.unit_known:
            # What passed for gravity only briefly was a knock, or a vehicle pulling away at 1 m/s².
            brief = (
                self.in_g and config.accel_unit == ACCEL_AUTO and self.windows_present < _TO_TRUST_G
            )
            if self.present() and kind != _EMPTY and (brief or not self.unit_known):
                self.in_g, self.unit_known, self.mistaken = False, False, True
            self.state = _MISSING


def _size(accel: Vec) -> i64:
    return vector.square(vector.shifted(accel, 10))
