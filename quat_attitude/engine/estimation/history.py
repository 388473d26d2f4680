"""The recent past, for measurements that come late."""

from typing import Final

from quat_attitude.core import quaternion, vector
from quat_attitude.core.interpolation import nlerp
from quat_attitude.core.quaternion import Quat
from quat_attitude.core.scalar import MILLISECOND, share
from quat_attitude.core.vector import Vec
from quat_attitude.core.word import i64

_SPACING_NS: Final[i64] = 25 * MILLISECOND
_MOMENTS: Final = 40
SPAN_NS: Final[i64] = (_MOMENTS - 1) * _SPACING_NS


class Moment:
    """What the IMU alone has integrated up to some time. No correction touches it."""

    def __init__(self, time_ns: i64, attitude: Quat, gained: Vec) -> None:
        self.time_ns = time_ns
        self.attitude = attitude  # the turn since the start
        self.gained = gained  # velocity since the start, in the level frame


class History:
    """Moments of the last second."""

    def __init__(self) -> None:
        self.moments = [Moment(0, quaternion.identity(), vector.zero()) for _ in range(_MOMENTS)]
        self.count: i64 = 0
        self.due_ns: i64 = 0

    def remember(self, moment: Moment) -> None:
        self.moments[self.count % _MOMENTS] = moment
        self.count += 1
        self.due_ns = moment.time_ns + _SPACING_NS

    def forget(self) -> None:
        self.count = self.due_ns = 0

    def at(self, time_ns: i64, now: Moment) -> Moment | None:
        """Give the moment at a past time, or None if that is too long ago."""
        later = now
        for back in range(min(self.count, _MOMENTS)):
            earlier = self.moments[(self.count - 1 - back) % _MOMENTS]
            if earlier.time_ns <= time_ns:
                fraction = share(time_ns - earlier.time_ns, later.time_ns - earlier.time_ns)
                attitude = nlerp(earlier.attitude, later.attitude, fraction)
                return Moment(
                    time_ns, attitude, vector.blend(earlier.gained, later.gained, fraction)
                )
            later = earlier
        return None
