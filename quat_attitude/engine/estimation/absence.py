"""Whether yaw is still valid after an outage, such as a restart of the node.

The body is assumed not to have turned if it is at rest before and after the outage, and its tilt is
the same.
"""

from typing import Final

from quat_attitude.core import quaternion, vector
from quat_attitude.core.quaternion import Quat
from quat_attitude.core.scalar import MILLISECOND, ONE, div, hypot
from quat_attitude.core.trig import TURN
from quat_attitude.core.vector import Vec
from quat_attitude.core.word import i64
from quat_attitude.engine.checkpoint import Checkpoint

_UNOBSERVED_RATE: Final[i64] = ONE // 120  # σ of the body's mean rate in an outage: 0.5 °/s


def kept_yaw_stddev(before: Checkpoint, absence_ns: i64) -> i64:
    """Give the Q2.30 σ of yaw after the outage, or 0 if yaw is not worth keeping."""
    drift = div(_UNOBSERVED_RATE * min(absence_ns // MILLISECOND, 100_000), 1000)
    stddev = hypot(before.yaw_stddev, drift)
    return stddev if before.at_rest and stddev < ONE // 2 else 0


def has_stayed(up_before: Vec, attitude: Quat, turn: Quat) -> bool:
    """Tell whether tilt changed by under 3°, and the body has turned under 3° since the outage."""
    tilted = vector.norm(vector.sub(quaternion.to_matrix(attitude)[2], up_before))
    return tilted < ONE // 20 and quaternion.half_angle(turn) < TURN // 240
