"""What the engine is given, as integers. docs/conventions.md lists the formats."""

from quat_attitude.core.quaternion import Quat
from quat_attitude.core.vector import Vec
from quat_attitude.core.word import i64

# One message from the IMU. It is a tuple because, compiled, that costs no allocation.
Sample = tuple[
    i64,  # stamp_ns
    bool,  # whether it has rates
    Vec,  # the rates, not yet saturated; zero if it has none
    bool,  # whether it has an acceleration
    Vec,  # the acceleration, in the driver's unit; zero if it has none
    Quat,  # the driver's orientation, of any length; zero if it has none
]
