"""The recent past, for measurements that come late."""

from typing import Final

from quat_attitude.core import quaternion, vector
from quat_attitude.core.formats import signed_ns_to_q30, vec_q30_to_q24
from quat_attitude.core.interpolation import nlerp
from quat_attitude.core.quaternion import Quat, multiply
from quat_attitude.core.scalar import MILLISECOND, ONE, SECOND, share
from quat_attitude.core.vector import Vec
from quat_attitude.core.word import i64
from quat_attitude.engine.estimation.motion import SPEED_LIMIT
from quat_attitude.engine.estimation.strapdown import PER_HALF_TURN

_SPACING_NS: Final[i64] = 25 * MILLISECOND
_MOMENTS: Final = 72
_REACH_NS: Final[i64] = (_MOMENTS - 1) * _SPACING_NS

INSTANT_MS: Final = 100  # over which rates are taken, for a reading that is of one moment


class Moment:
    """What the IMU alone has integrated up to some time. No correction touches it."""

    def __init__(self, time_ns: i64, attitude: Quat, gained: Vec) -> None:
        self.time_ns = time_ns
        self.attitude = attitude  # the turn since the start
        self.gained = gained  # velocity since the start, in the level frame


class Kinematics:
    """How the sensor was moving at the time that a reading is of."""

    def __init__(
        self, time_ns: i64, length_ms: i64, start: Moment, end: Moment, now: Moment, mounting: Quat
    ) -> None:
        half_turn = quaternion.log(quaternion.relative(start.attitude, end.attitude))
        change = vector.saturate(vector.sub(end.gained, start.gained), SPEED_LIMIT // 10)
        rate = vector.divided(vector.times(half_turn, 2000), length_ms)
        ahead = signed_ns_to_q30(time_ns - (start.time_ns + end.time_ns) // 2)
        self.time_ns = time_ns
        self.age: i64 = signed_ns_to_q30(now.time_ns - time_ns)  # Q2.30 seconds
        self.gyro_attitude: Quat = (ONE, 0, 0, 0)  # as in Moment
        self.attitude: Quat = (ONE, 0, 0, 0)  # in the level frame
        self.mounting = mounting
        self.rate: Vec = vec_q30_to_q24(rate)  # in the sensor
        self.acceleration: Vec = vector.divided(vector.times(change, 1000), length_ms)  # level
        gained = vector.halved(vector.add(start.gained, end.gained))
        self.gained: Vec = vector.add(gained, vector.scale(self.acceleration, ahead))
        self.gained_since: Vec = vector.saturate(vector.sub(now.gained, self.gained), SPEED_LIMIT)


class History:
    """Moments of the last two seconds, nearly."""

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

    def kinematics(
        self, time_ns: i64, length_ms: i64, now: Moment, frame: Quat, mounting: Quat
    ) -> Kinematics | None:
        """Look up the motion near a time, or give None if the history does not reach it.

        `frame` turns the attitudes of moments into the level frame.
        """
        half_ns = length_ms * (MILLISECOND // 2)
        time_ns = max(now.time_ns - _REACH_NS + half_ns, min(time_ns, now.time_ns + SECOND))
        end_ns = min(now.time_ns, time_ns + half_ns)
        then, end = self._at(min(time_ns, now.time_ns), now), self._at(end_ns, now)
        if then is None or end is None:
            return None
        start = self._at(end_ns - 2 * half_ns, now)
        found = Kinematics(time_ns, length_ms, then if start is None else start, end, now, mounting)
        ahead = vector.divided(vector.times(found.rate, time_ns - then.time_ns), PER_HALF_TURN)
        found.gyro_attitude = multiply(then.attitude, quaternion.exp(ahead))
        found.attitude = multiply(frame, found.gyro_attitude)
        return found

    def _at(self, time_ns: i64, now: Moment) -> Moment | None:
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
