"""The recent past, for measurements that come late."""

from typing import Final

from quat_attitude.core.interpolation import nlerp
from quat_attitude.core.quaternion import Quat
from quat_attitude.core.scalar import MILLISECOND, ONE, share
from quat_attitude.core.word import i64

_SPACING_NS: Final[i64] = 25 * MILLISECOND
_MOMENTS: Final = 24


class Moment:
    def __init__(self) -> None:
        self.time_ns: i64 = 0
        self.attitude: Quat = (ONE, 0, 0, 0)


class History:
    """The gyro's own attitude over the last 0.6 s."""

    def __init__(self) -> None:
        self.moments = [Moment() for _ in range(_MOMENTS)]
        self.count: i64 = 0
        self.due_ns: i64 = 0

    def remember(self, time_ns: i64, attitude: Quat) -> None:
        moment = self.moments[self.count % _MOMENTS]
        moment.time_ns, moment.attitude = time_ns, attitude
        self.count += 1
        self.due_ns = time_ns + _SPACING_NS

    def forget(self) -> None:
        self.count = self.due_ns = 0

    def at(self, time_ns: i64, now_ns: i64, now: Quat) -> Quat | None:
        """Give the attitude at a past time, or None if that is too long ago."""
        later_ns, later = now_ns, now
        for back in range(min(self.count, _MOMENTS)):
            moment = self.moments[(self.count - 1 - back) % _MOMENTS]
            if moment.time_ns <= time_ns:
                fraction = share(time_ns - moment.time_ns, later_ns - moment.time_ns)
                return nlerp(moment.attitude, later, fraction)
            later_ns, later = moment.time_ns, moment.attitude
        return None
