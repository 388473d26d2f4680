"""What the engine is given, as integers. docs/conventions.md lists the formats."""

from typing import Final

from quat_attitude.core.quaternion import Quat
from quat_attitude.core.scalar import ONE
from quat_attitude.core.vector import Vec
from quat_attitude.core.word import i64

GLOBE: Final[i64] = 1 << 40  # a whole turn of latitude or longitude

# What a GNSS receiver gives.
GIVES_VELOCITY: Final = 0
NO_COURSE: Final = 1  # a velocity that is NaN, as some give while parked
GIVES_FIX: Final = 2
NO_FIX: Final = 3

# One message from the IMU. It is a tuple because, compiled, that costs no allocation.
Sample = tuple[
    i64,  # stamp_ns
    bool,  # whether it has rates
    Vec,  # the rates, not yet saturated; zero if it has none
    bool,  # whether it has an acceleration
    Vec,  # the acceleration, in the driver's unit and not yet saturated; zero if it has none
    Quat,  # the driver's orientation, of any length; zero if it has none
]


class Reading:
    """One message from an aid.

    | Aid          | Values                                          | Variances |
    | odometry     | velocity, Q12.20 m/s; 1 if it reports a turn    | Q40       |
    | GNSS         | velocity east, north and up; GIVES_VELOCITY     | Q40       |
    |              | latitude, longitude, Q20 m up; GIVES_FIX        | Q40 m²    |
    | reference    | the body's attitude, of any length              | Q4.60     |
    | magnetometer | a `Scaled` field: the vector, then the exponent | none      |

    A variance is 0 where unstated, and huge where that axis is not measured. A field or an attitude
    that is unusable is zero.
    """

    def __init__(self, aid: i64, stamp_ns: i64, values: Quat, variances: Vec) -> None:
        self.aid = aid
        self.stamp_ns = stamp_ns  # 0 means now
        self.late_ns: i64 = 0  # how long before the last sample that is; the pipeline fills it in
        self.values = values
        self.variances = variances
        self.mounting: Quat = (ONE, 0, 0, 0)  # its axes in the body; a magnetometer's in the sensor

    def vector(self) -> Vec:
        return self.values[0], self.values[1], self.values[2]


def reading(aid: i64, stamp_ns: i64, v: Vec, last: i64, variances: Vec) -> Reading:
    return Reading(aid, stamp_ns, (v[0], v[1], v[2], last), variances)
