"""The index of each of the noise model's outputs, named for the noise that it scales."""

from typing import Final

from quat_attitude.core import vector
from quat_attitude.core.logarithm import exp, log
from quat_attitude.core.word import i64
from quat_attitude.engine.network import Units

# Process noises, and the gyro bias's prior. X_UP is the vertical part of X.
Q_TILT: Final = 0
Q_YAW: Final = 1
Q_BIAS: Final = 2
Q_BIAS_UP: Final = 3
Q_ACCEL_BIAS: Final = 4
Q_VELOCITY: Final = 5
Q_VELOCITY_UP: Final = 6
Q_CRUISE: Final = 7
Q_CRUISE_ACCEL: Final = 8  # of the cruise velocity, along the unmodelled acceleration
Q_SPEED: Final = 9  # of the cruise velocity, along itself
Q_ARM: Final = 10
Q_DRAG: Final = 11  # of τ, the time constant of rotor drag
Q_BIAS_PRIOR: Final = 12
Q_BIAS_PRIOR_UP: Final = 13
Q_WHEEL_SCALE: Final = 14
Q_WHEEL_SKEW: Final = 15  # of odometry's misalignment
Q_EAST: Final = 16
Q_DRIFT: Final = 17  # of the current or wind in MEDIUM
Q_DELAY: Final = 18  # of the GNSS delay
Q_MAP: Final = 19
Q_FIELD: Final = 20
Q_IRON: Final = 21

# Measurement noises.
R_CRUISE: Final = 22
R_CRUISE_UP: Final = 23
R_TILT_RATE: Final = 24  # this and the next: the zero-rate update
R_YAW_RATE: Final = 25
R_ZUPT: Final = 26
R_ZUPT_UP: Final = 27
R_NO_BIAS: Final = 28
R_NO_BIAS_UP: Final = 29
R_ODOMETRY_X: Final = 30
R_ODOMETRY_YZ: Final = 31
R_GNSS: Final = 32
R_GNSS_UP: Final = 33
R_EAST: Final = 34  # of |east| = 1
R_NO_DRIFT: Final = 35  # of drift = 0
R_MAP: Final = 36  # of a reference's yaw
R_MAP_TILT: Final = 37
R_FIELD: Final = 38

# Process noises whose nominal size grows with a persistent residual, or persistent corrections.
Q_BIAS_BY_MAP: Final = 39
Q_BIAS_BY_FIELD: Final = 40
Q_MAP_STEP: Final = 41
Q_IRON_STEP: Final = 42
Q_BIAS_TREND: Final = 43

# Process noises in the null space of an aid's H, so that a wrong state can be learned again.
Q_RESET_EAST: Final = 44
Q_RESET_IRON: Final = 45
Q_RESET_AHEAD: Final = 46


class Noises:
    def __init__(self, outputs: list[Units]) -> None:
        self.outputs = outputs

    def output(self, noise: i64) -> i64:
        """Give the logarithm of the factor on a variance."""
        return vector.component(self.outputs[noise // 3].values, noise % 3)

    def stddev(self, noise: i64, nominal: i64, times: i64 = 1) -> i64:
        """Give the scaled σ. The nominal variance is `nominal` × `times`, even beyond 64 bits."""
        return exp((log(nominal) + log(times) + self.output(noise)) >> 1)
