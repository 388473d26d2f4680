"""Holds heading while the magnetometer shows that the body stands.

To the compass's filter, a drifting gyro under a constant reading looks like a body that turns in
no field but its own iron. Over days it would come to believe that. So it is paused, and its frame
is turned along with the body.
"""

from typing import Final

from quat_attitude.core import vector
from quat_attitude.core.scalar import RATE_ONE, SECOND
from quat_attitude.core.trig import atan2, wrap
from quat_attitude.core.vector import Mat, Vec
from quat_attitude.core.word import i64
from quat_attitude.engine.estimation.heading.readings import Readings
from quat_attitude.engine.estimation.window import Window

_SMOOTHING_NS: Final[i64] = 2 * SECOND
_PATIENCE_NS: Final[i64] = 60 * SECOND
_TURNING: Final[i64] = RATE_ONE // 30  # 2 °/s
_MOVED: Final = 70  # a change of the reading by one part in so many


class HeadingHold:
    def __init__(self) -> None:
        self.smooth: Vec = (0, 0, 0)  # the reading, in the sensor
        self.anchor: Vec = (0, 0, 0)
        self.still_ns: i64 = 0  # for how long it has stayed near that
        self.rotation: Mat = ((0, 0, 0), (0, 0, 0), (0, 0, 0))  # when the filter last ran
        self.slip: i64 = 0  # the binary angle from the filter's frame to the level frame
        self.last_turn: i64 = 0  # the part of it that the last window added

    def parked(self) -> bool:
        return self.still_ns >= _PATIENCE_NS

    def holds(self, window: Window, readings: Readings, heard: bool, strength: i64) -> bool:
        """Take a window, and tell whether the filter is to pause for it."""
        self.last_turn, was_parked = 0, self.parked()
        self.smooth = vector.blend(self.smooth, readings.in_sensor, window.weight(_SMOOTHING_NS))
        moved = _MOVED * vector.norm(vector.sub(self.smooth, self.anchor)) > strength
        if moved or readings.silent() or vector.norm(readings.rate) > _TURNING:
            self.anchor, self.still_ns = self.smooth, 0
        self.still_ns = min(self.still_ns + window.span_ns, _PATIENCE_NS)
        if not (was_parked and self.parked()):
            self.rotation = readings.rotation
            return False
        if heard:
            (x, y, _), (a, b, _) = readings.rotation, self.rotation
            cos, sin = vector.dot(x, a) + vector.dot(y, b), vector.dot(y, a) - vector.dot(x, b)
            self.last_turn = atan2(sin // 2, cos // 2)
            self.slip = wrap(self.slip + self.last_turn)
        return True
