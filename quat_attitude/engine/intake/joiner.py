"""Joins rates and accelerations that come in separate messages."""

from typing import Final

from quat_attitude.core import vector
from quat_attitude.core.vector import Vec
from quat_attitude.core.word import i64

_MOST_APART: Final = 50  # messages of one kind in a row, before the other is taken to have stopped
_ALTERNATIONS: Final = 3  # fewer may be a fall, with a gyro that reads zero


class SampleJoiner:
    """A part that is missing is zero. The rates' message stands for the whole sample."""

    def __init__(self) -> None:
        self.alternations: i64 = 0
        self.had_accel = False  # the last message, and how many in a row have been like it
        self.streak: i64 = 0
        self.accel: Vec = (0, 0, 0)  # the mean of the latest accelerations
        self.dropped: i64 = 0  # for lack of rates, before it showed that they were parts

    def withholds(self, gyro: Vec, accel: Vec) -> bool:
        """Take a message, and tell whether it is only an acceleration, for the next rates."""
        has_accel = not vector.is_zero(accel)
        if has_accel != self.had_accel and self.streak > 0:
            self.alternations, self.streak = min(self.alternations + 1, _ALTERNATIONS), 0
        self.had_accel, self.streak = has_accel, min(self.streak + 1, _MOST_APART)
        if self.streak == _MOST_APART or (has_accel and not vector.is_zero(gyro)):
            self.alternations = self.dropped = 0
        elif has_accel:
            change = vector.divided(vector.sub(accel, self.accel), self.streak)
            self.accel = vector.add(self.accel, change)
        return has_accel and self.split()

    def split(self) -> bool:
        return self.alternations == _ALTERNATIONS
