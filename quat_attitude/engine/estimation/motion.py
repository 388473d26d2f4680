"""The body's velocity, and how closely it is keeping to the model of a cruising vehicle.

velocity = R · cruise + sway. Speeds are Q12.20 m/s, like accelerations.
"""

from typing import Final

from quat_attitude.core import quaternion, vector
from quat_attitude.core.formats import vec_q24_to_q30
from quat_attitude.core.quaternion import Quat
from quat_attitude.core.scalar import (
    ACCEL_ONE,
    GRAVITY,
    MILLISECOND,
    ONE,
    RATE_ONE,
    SECOND,
    approach,
    mul_wide,
    ratio,
    roll_off,
)
from quat_attitude.core.vector import Mat, Vec
from quat_attitude.core.word import i64
from quat_attitude.engine.estimation.window import Window

SPEED_ONE: Final = 1 << 20
SPEED_LIMIT: Final[i64] = 256 * SPEED_ONE

_ACCELERATION_LIMIT: Final[i64] = 256 * ACCEL_ONE
_RATE_LIMIT: Final[i64] = 8 * RATE_ONE

# How fast the cruise velocity may change.
_SURGE_NS: Final[i64] = SECOND
_LASTING_NS: Final[i64] = 3 * SECOND
_LARGEST_SURGE: Final[i64] = ACCEL_ONE * 12 // 10
_SURGE_SECONDS: Final = 7  # twice how long a surge lasts
_TILTING: Final[i64] = RATE_ONE * 32 // 1000  # tilting this fast halves the belief in it
_TUMBLING: Final[i64] = RATE_ONE // 10
_MOST_TILTING: Final[i64] = RATE_ONE * RATE_ONE // 4
_LEAST_SURGE_SHARE: Final[i64] = ONE // 250
_CRUISE_DRIFT: Final[i64] = SPEED_ONE * 17 // 1000  # for each root second

# How far velocity strays from it. It lasts about a second, so its mean square is its density.
_STARTING_SWAY: Final[i64] = SPEED_ONE * 35 // 10
_LEAST_SWAY: Final[i64] = SPEED_ONE * 14 // 100
_MOST_SWAY: Final[i64] = 64 * SPEED_ONE
_SWAY_RISE_NS: Final[i64] = 4500 * MILLISECOND
_SWAY_FALL_NS: Final[i64] = 2 * SECOND
_SWAY_PER_ACCELERATION: Final[i64] = ONE * 7 // 1000  # Q2.30 s³
_HARDEST_SHAKE: Final[i64] = 20 * ACCEL_ONE


class Motion:
    def __init__(self) -> None:
        self.velocity: Vec = (0, 0, 0)  # in the level frame
        self.cruise: Vec = (0, 0, 0)  # in the sensor
        self.sway: i64 = _STARTING_SWAY * _STARTING_SWAY  # its mean square
        self.surge: Vec = (0, 0, 0)  # the acceleration that turning does not explain, smoothed
        self.lasting_surge: Vec = (0, 0, 0)  # the same, over longer and without a limit
        self.acceleration: Vec = (0, 0, 0)  # of the last window, in the level frame
        self.tilting: i64 = 0  # Q48: its squared rate about level axes

    def follow(self, window: Window, sensor_rate: Vec, tilting: i64) -> None:
        """Integrate a window that has accelerations, given its squared rate about level axes."""
        acceleration = vector.sub(window.mean_force(), (0, 0, GRAVITY))
        self.acceleration = vector.saturate(acceleration, _ACCELERATION_LIMIT)
        gain = vector.scale(self.acceleration, window.accel_seconds)
        self.velocity = vector.saturate(vector.add(self.velocity, gain), SPEED_LIMIT)

        # surge = Rᵀ a − ω × cruise
        turning = vec_q24_to_q30(vector.saturate(sensor_rate, _RATE_LIMIT))
        felt = vector.apply_transposed(window.mean_rotation(), self.acceleration)
        surge = vector.sub(felt, vector.cross(turning, self.cruise))
        self.tilting = min(tilting, _MOST_TILTING)
        cruising = vector.scale(surge, roll_off(self.tilting, _TUMBLING * _TUMBLING))
        self.lasting_surge = vector.blend(self.lasting_surge, cruising, window.weight(_LASTING_NS))
        self.surge = vector.blend(self.surge, surge, window.weight(_SURGE_NS))
        if vector.norm(self.surge) > _LARGEST_SURGE:
            self.surge = vector.scale(vector.unit(self.surge), _LARGEST_SURGE)

    def residual(self, rotation: Mat) -> Vec:
        """Give R · cruise − velocity."""
        return vector.sub(vector.apply(rotation, self.cruise), self.velocity)

    def correct(self, tilt: Quat, velocity: Vec, cruise: Vec) -> None:
        turned = quaternion.rotate(tilt, self.velocity)
        self.velocity = vector.saturate(vector.add(turned, velocity), SPEED_LIMIT)
        self.cruise = vector.saturate(vector.add(self.cruise, cruise), SPEED_LIMIT)

    def move(self, rotation: Mat, change: Vec) -> None:
        """Add to both velocities alike."""
        self.correct(quaternion.identity(), change, vector.apply_transposed(rotation, change))

    def follow_sway(self, window: Window, rotation: Mat) -> None:
        """Take what the corrections have left. It rises slowly, as a wrong tilt looks the same."""
        sway = vector.square(vector.saturate(self.residual(rotation), _MOST_SWAY))
        span_ns = _SWAY_RISE_NS if sway > self.sway else _SWAY_FALL_NS
        self.sway = approach(self.sway, sway, window.weight(span_ns))

    def confusable_tilt(self) -> i64:
        """Give a quarter of the tilt, in Q2.30, that would look like the lasting surge."""
        return ratio(min(vector.norm(self.lasting_surge), GRAVITY), 4 * GRAVITY)

    def cruise_noise(self) -> i64:
        """Give the density of the cruise velocity's process noise, in Q40 m²/s³.

        A force that moves while the body tilts is gravity, not a change of speed.
        """
        cruising = roll_off(self.tilting, _TILTING * _TILTING) + _LEAST_SURGE_SHARE
        density = mul_wide(vector.square(self.surge), cruising)
        return _CRUISE_DRIFT * _CRUISE_DRIFT + density * _SURGE_SECONDS

    def sway_noise(self) -> i64:
        """Give the noise density of "there is no sway", in Q40 m²/s."""
        shake = min(vector.square(self.acceleration), _HARDEST_SHAKE * _HARDEST_SHAKE)
        expected = self.sway + mul_wide(shake, _SWAY_PER_ACCELERATION)
        return _LEAST_SWAY * _LEAST_SWAY + expected
