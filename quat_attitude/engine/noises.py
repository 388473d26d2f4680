"""The noise model's outputs: which noise each one scales."""

from typing import Final

from quat_attitude.core import vector
from quat_attitude.core.logarithm import exp, log
from quat_attitude.core.word import i64
from quat_attitude.engine.network import Units

# Process noises, the two on the gyro's bias at the start among them.
Q_TILT: Final = 0
Q_YAW: Final = 1
Q_BIAS: Final = 2
Q_BIAS_UP: Final = 3
Q_ACCEL_BIAS: Final = 4
Q_VELOCITY: Final = 5
Q_CLIMB: Final = 6
Q_CRUISE: Final = 7
Q_SURGE: Final = 8
Q_SPEED: Final = 9
Q_ARM: Final = 10
Q_DRAG: Final = 11
Q_FIRST_BIAS: Final = 12
Q_FIRST_BIAS_UP: Final = 13
Q_WHEEL_SCALE: Final = 14
Q_WHEEL_SKEW: Final = 15
Q_EAST: Final = 16
Q_DRIFT: Final = 17
Q_DELAY: Final = 18
Q_MAP: Final = 19
Q_FIELD: Final = 20
Q_IRON: Final = 21

# Measurement noises.
R_SWAY: Final = 22
R_HEAVE: Final = 23
R_TILT_RATE: Final = 24
R_YAW_RATE: Final = 25
R_SPEED: Final = 26
R_CLIMB: Final = 27
R_NO_BIAS: Final = 28
R_NO_BIAS_UP: Final = 29
R_ALONG: Final = 30
R_ACROSS: Final = 31
R_GNSS: Final = 32
R_GNSS_UP: Final = 33
R_EAST: Final = 34
R_NO_DRIFT: Final = 35
R_MAP: Final = 36
R_MAP_TILT: Final = 37
R_FIELD: Final = 38

# Process noises whose nominal size is that of a lasting residual, or of lasting corrections.
Q_BIAS_BY_MAP: Final = 39
Q_BIAS_BY_FIELD: Final = 40
Q_MAP_MOVES: Final = 41
Q_IRON_MOVES: Final = 42
Q_BIAS_TREND: Final = 43

# Process noises that leave an aid's residual as it is, and so only forget what was learned.
Q_FORGET_EAST: Final = 44
Q_FORGET_IRON: Final = 45
Q_FORGET_AHEAD: Final = 46


class Noises:
    def __init__(self, outputs: list[Units]) -> None:
        self.outputs = outputs

    def output(self, noise: i64) -> i64:
        """Give the logarithm of the factor on a variance."""
        return vector.component(self.outputs[noise // 3].values, noise % 3)

    def stddev(self, noise: i64, nominal: i64, times: i64 = 1) -> i64:
        """Give a noise's σ. Its nominal variance may be in two factors, to reach beyond a word."""
        return exp((log(nominal) + log(times) + self.output(noise)) >> 1)
