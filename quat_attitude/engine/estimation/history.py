"""What the IMU alone has integrated, and its recent past, for readings that come late.

No correction touches it: it is all in the frame of the gyro's own attitude.
"""

from typing import Final

from quat_attitude.core import quaternion, vector
from quat_attitude.core.interpolation import nlerp
from quat_attitude.core.quaternion import Quat
from quat_attitude.core.scalar import MILLISECOND, share
from quat_attitude.core.vector import Vec
from quat_attitude.core.word import i64
from quat_attitude.engine.estimation.strapdown import PER_HALF_TURN, Strapdown

_SPACING_NS: Final[i64] = 40 * MILLISECOND
_MOMENTS: Final = 80


class Moment:
    def __init__(self, time_ns: i64, attitude: Quat, force: Vec) -> None:
        self.time_ns = time_ns
        self.attitude = attitude
        self.force = force  # Q20 m/s: the integral of the specific force


class History:
    """Moments of the last three seconds."""

    def __init__(self) -> None:
        self.strapdown = Strapdown(quaternion.identity())
        self.now_ns: i64 = 0  # the time that has been integrated
        self.force: Vec = (0, 0, 0)  # as in a Moment, up to the last window's end
        self.moments = [Moment(0, quaternion.identity(), vector.zero()) for _ in range(_MOMENTS)]
        self.count: i64 = 0
        self.due_ns: i64 = 0

    def remember(self, force_since: Vec) -> None:
        """Note the present, given the open window's Q50 integral of the force."""
        moment = self.moments[self.count % _MOMENTS]
        moment.time_ns, moment.attitude = self.now_ns, self.strapdown.attitude
        moment.force = vector.add(self.force, vector.shifted(force_since, 30))
        self.count += 1
        self.due_ns = self.now_ns + _SPACING_NS

    def forget(self) -> None:
        self.count = self.due_ns = 0

    def attitude_at(self, time_ns: i64) -> Quat:
        """Give the attitude at a time up to a second ahead, or zero if that is too long ago."""
        attitude, ahead_ns = self.strapdown.attitude, time_ns - self.now_ns
        if ahead_ns < 0:
            moment = self.at(time_ns)
            return quaternion.zero() if moment is None else moment.attitude
        if ahead_ns > 0:
            turn = vector.divided(vector.times(self.strapdown.last_rate, ahead_ns), PER_HALF_TURN)
            return quaternion.multiply(attitude, quaternion.exp(turn))
        return attitude

    def at(self, time_ns: i64) -> Moment | None:
        """Give a past moment, or None if it is too long ago. Its force holds at a window's end."""
        later = Moment(self.now_ns, self.strapdown.attitude, self.force)
        for back in range(min(self.count, _MOMENTS)):
            earlier = self.moments[(self.count - 1 - back) % _MOMENTS]
            if earlier.time_ns <= time_ns:
                fraction = share(time_ns - earlier.time_ns, later.time_ns - earlier.time_ns)
                attitude = nlerp(earlier.attitude, later.attitude, fraction)
                return Moment(time_ns, attitude, vector.blend(earlier.force, later.force, fraction))
            later = earlier
        return None
