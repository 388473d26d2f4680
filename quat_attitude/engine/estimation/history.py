"""The IMU's integrals and their recent history, for comparing with delayed readings.

All are in the strapdown frame, so the filter's attitude corrections do not change them.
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
_RING_SIZE: Final = 80


class Snapshot:
    def __init__(self, time_ns: i64, attitude: Quat, delta_v: Vec) -> None:
        self.time_ns = time_ns
        self.attitude = attitude
        self.delta_v = delta_v  # Q20 m/s: the integral of the specific force


class History:
    """A ring buffer of snapshots over the last three seconds."""

    def __init__(self) -> None:
        self.strapdown = Strapdown(quaternion.identity())
        self.now_ns: i64 = 0  # the time that has been integrated
        self.delta_v: Vec = (0, 0, 0)  # as in a Snapshot, up to the last window's end
        self.snapshots = [
            Snapshot(0, quaternion.identity(), vector.zero()) for _ in range(_RING_SIZE)
        ]
        self.count: i64 = 0
        self.due_ns: i64 = 0

    def remember(self, window_delta_v: Vec) -> None:
        """Store a snapshot, given the Q50 delta-velocity of the unfinished window."""
        snapshot = self.snapshots[self.count % _RING_SIZE]
        snapshot.time_ns, snapshot.attitude = self.now_ns, self.strapdown.attitude
        snapshot.delta_v = vector.add(self.delta_v, vector.shifted(window_delta_v, 30))
        self.count += 1
        self.due_ns = self.now_ns + _SPACING_NS

    def forget(self) -> None:
        self.count = self.due_ns = 0

    def attitude_at(self, time_ns: i64) -> Quat:
        """Give the attitude at a time, extrapolating up to 1 s. Give zero if it is too old."""
        attitude, ahead_ns = self.strapdown.attitude, time_ns - self.now_ns
        if ahead_ns < 0:
            snapshot = self.at(time_ns)
            return quaternion.zero() if snapshot is None else snapshot.attitude
        if ahead_ns > 0:
            turn = vector.divided(vector.times(self.strapdown.last_rate, ahead_ns), PER_HALF_TURN)
            return quaternion.multiply(attitude, quaternion.exp(turn))
        return attitude

    def at(self, time_ns: i64) -> Snapshot | None:
        """Interpolate, or give None if too old. `delta_v` is valid only between windows."""
        later = Snapshot(self.now_ns, self.strapdown.attitude, self.delta_v)
        for back in range(min(self.count, _RING_SIZE)):
            earlier = self.snapshots[(self.count - 1 - back) % _RING_SIZE]
            if earlier.time_ns <= time_ns:
                fraction = share(time_ns - earlier.time_ns, later.time_ns - earlier.time_ns)
                attitude = nlerp(earlier.attitude, later.attitude, fraction)
                delta_v = vector.blend(earlier.delta_v, later.delta_v, fraction)
                return Snapshot(time_ns, attitude, delta_v)
            later = earlier
        return None
