"""How the sensor moved around the time that a velocity reading is of."""

from typing import Final

from quat_attitude.core import quaternion, vector
from quat_attitude.core.formats import signed_ns_to_q30, vec_q30_to_q24
from quat_attitude.core.interpolation import nlerp
from quat_attitude.core.quaternion import Quat
from quat_attitude.core.scalar import MILLISECOND, ONE
from quat_attitude.core.vector import Vec
from quat_attitude.core.word import i64
from quat_attitude.engine.estimation.history import SPAN_NS, History, Moment
from quat_attitude.engine.estimation.motion import SPEED_LIMIT

_PER_SECOND: Final = 10
_LENGTH_NS: Final[i64] = 1000 // _PER_SECOND * MILLISECOND


class Kinematics:
    """Means over a tenth of a second, moved on to a time near its middle."""

    def __init__(self, time_ns: i64, start: Moment, end: Moment, now: Moment, frame: Quat) -> None:
        """`frame` turns the attitudes of moments into the level frame."""
        half_turn = quaternion.log(quaternion.relative(start.attitude, end.attitude))
        change = vector.saturate(vector.sub(end.gained, start.gained), SPEED_LIMIT // _PER_SECOND)
        ahead = signed_ns_to_q30(time_ns - (start.time_ns + end.time_ns) // 2)
        middle = quaternion.multiply(frame, nlerp(start.attitude, end.attitude, ONE // 2))
        onward = quaternion.exp(vector.scale_wide(half_turn, ahead * _PER_SECOND))

        self.time_ns = time_ns
        self.age: i64 = signed_ns_to_q30(now.time_ns - time_ns)  # Q2.30 seconds
        self.attitude = quaternion.multiply(middle, onward)  # of the sensor, in the level frame
        self.rate: Vec = vec_q30_to_q24(vector.times(half_turn, 2 * _PER_SECOND))  # in the sensor
        self.acceleration: Vec = vector.times(change, _PER_SECOND)  # in the level frame
        gained = vector.halved(vector.add(start.gained, end.gained))
        self.gained: Vec = vector.add(gained, vector.scale(self.acceleration, ahead))
        self.gained_since: Vec = vector.saturate(vector.sub(now.gained, self.gained), SPEED_LIMIT)


def kinematics_at(time_ns: i64, history: History, now: Moment, frame: Quat) -> Kinematics | None:
    """Look up the motion near a time, or give None if the history does not reach it."""
    earliest_ns = now.time_ns - SPAN_NS + _LENGTH_NS
    time_ns = max(earliest_ns, min(time_ns, now.time_ns + _LENGTH_NS))
    end_ns = min(now.time_ns, time_ns + _LENGTH_NS // 2)
    start, end = history.at(end_ns - _LENGTH_NS, now), history.at(end_ns, now)
    if start is None or end is None:
        return None
    return Kinematics(time_ns, start, end, now, frame)
