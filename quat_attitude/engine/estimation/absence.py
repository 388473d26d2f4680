"""Whether yaw still holds after the estimator has been away, as over a restart of the node.

Nothing saw the body in between. It is taken not to have turned if it stands still on both sides, at
the same tilt.
"""

from typing import Final

from quat_attitude.core import quaternion, vector
from quat_attitude.core.quaternion import Quat
from quat_attitude.core.scalar import MILLISECOND, ONE, div, hypot
from quat_attitude.core.trig import TURN
from quat_attitude.core.vector import Vec
from quat_attitude.core.word import i64
from quat_attitude.engine.checkpoint import Checkpoint

_UNSEEN_RATE: Final[i64] = ONE // 120  # the σ of its mean rate while nothing saw it: 0.5 °/s


def kept_yaw_stddev(before: Checkpoint, absence_ns: i64) -> i64:
    """Give the Q2.30 σ of a yaw that is kept, or 0 if it is not worth keeping."""
    unseen = div(_UNSEEN_RATE * min(absence_ns // MILLISECOND, 100_000), 1000)
    stddev = hypot(before.yaw_stddev, unseen)
    return stddev if before.at_rest and stddev < ONE // 2 else 0


def has_stayed(up_before: Vec, attitude: Quat, turn: Quat) -> bool:
    """Tell whether tilt is within 3° of what it was, and the turn since the return under 3°."""
    tilted = vector.norm(vector.sub(quaternion.to_matrix(attitude)[2], up_before))
    return tilted < ONE // 20 and quaternion.half_angle(turn) < TURN // 240
