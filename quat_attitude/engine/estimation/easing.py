"""A tilt between the estimate and what is shown, so that a change of estimate makes no step."""

from typing import Final

from quat_attitude.core import vector
from quat_attitude.core.scalar import ONE, SECOND, share
from quat_attitude.core.vector import Vec
from quat_attitude.core.word import i64

_DECAY_NS: Final[i64] = SECOND
_NEGLIGIBLE: Final[i64] = ONE // 100_000


class Easing:
    def __init__(self) -> None:
        self.tilt: Vec = (0, 0, 0)  # about the level axes, in Q2.30 radians
        self.held = False  # what is shown is the better estimate, so the tilt does not die away

    def decay(self, step_ns: i64) -> None:
        if not self.held:
            self.tilt = vector.blend(self.tilt, vector.zero(), share(step_ns, _DECAY_NS))
            if vector.largest(self.tilt) < _NEGLIGIBLE:
                self.tilt = vector.zero()

    def variance(self) -> i64:
        return 0 if self.held else vector.square(self.tilt)
