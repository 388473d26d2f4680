"""Where the velocity aids sit, and how late and how true they read: states of the tilt filter."""

from typing import Final

from quat_attitude.core import vector
from quat_attitude.core.scalar import ONE
from quat_attitude.core.vector import Vec
from quat_attitude.core.word import i64
from quat_attitude.engine.checkpoint import Checkpoint
from quat_attitude.engine.estimation.kalman import Kalman
from quat_attitude.engine.estimation.model import (
    AIDED_STATES,
    ANTENNA_ARM,
    DELAYS,
    WHEEL_ARM,
    WHEELS,
)
from quat_attitude.engine.estimation.window import Window

_METRE: Final = 1 << 20

_LONGEST_ARM: Final[i64] = 16 * _METRE
_LONGEST_DELAY: Final[i64] = ONE * 8 // 10
_LARGEST_WHEEL_ERROR: Final[i64] = ONE * 4 // 10

# Standard deviations where nothing is known yet.
_UNKNOWN_ARM: Final[i64] = _METRE * 7 // 10
_UNKNOWN_DELAY: Final[i64] = ONE // 4
_UNKNOWN_SCALE: Final[i64] = ONE * 5 // 100
_UNKNOWN_SKEW: Final[i64] = ONE // 10

# For each root second: tyres warm up, loads shift, and a skid-steered base has no fixed pivot.
_WHEEL_DRIFT: Final[i64] = ONE // 5000
_ARM_DRIFT: Final[i64] = _METRE // 500
_DELAY_DRIFT: Final[i64] = ONE // 2000


class Installation:
    def __init__(self) -> None:
        self.opened = False  # until an aid comes, the filter saves itself these states
        self.wheels: Vec = (0, 0, 0)  # Q2.30: the scale's excess, and skew about the body's y and z
        self.wheel_arm: Vec = (0, 0, 0)  # Q20 m from the sensor, in its axes
        self.antenna_arm: Vec = (0, 0, 0)
        self.delays: Vec = (0, 0, 0)  # Q2.30 seconds beyond the stamps: odometry's, the receiver's

    def open(self, p: Kalman) -> None:
        if not self.opened:
            self.opened = True
            p.use(AIDED_STATES)
            p.reopen_block(ANTENNA_ARM, vector.uniform(_UNKNOWN_ARM))
            p.reopen_block(DELAYS, (_UNKNOWN_DELAY, _UNKNOWN_DELAY, 0))
            p.reopen_block(WHEELS, (_UNKNOWN_SCALE, _UNKNOWN_SKEW, _UNKNOWN_SKEW))
            p.reopen_block(WHEEL_ARM, vector.uniform(_UNKNOWN_ARM))

    def add_drift(self, p: Kalman, window: Window) -> None:
        wheels, arm = window.over(_WHEEL_DRIFT * _WHEEL_DRIFT), window.over(_ARM_DRIFT * _ARM_DRIFT)
        delay = window.over(_DELAY_DRIFT * _DELAY_DRIFT)
        p.widen_block(WHEELS, vector.uniform(wheels), 2 * _UNKNOWN_SKEW)
        p.widen_block(WHEEL_ARM, vector.uniform(arm), 2 * _UNKNOWN_ARM)
        p.widen_block(DELAYS, (delay, delay, 0), 2 * _UNKNOWN_DELAY)

    def take_correction(self, p: Kalman, posterior: Kalman) -> None:
        self.wheels = p.move(WHEELS, self.wheels, posterior, _LARGEST_WHEEL_ERROR)
        self.wheel_arm = p.move(WHEEL_ARM, self.wheel_arm, posterior, _LONGEST_ARM)
        self.antenna_arm = p.move(ANTENNA_ARM, self.antenna_arm, posterior, _LONGEST_ARM)
        self.delays = p.move(DELAYS, self.delays, posterior, _LONGEST_DELAY)

    def record(self, p: Kalman, checkpoint: Checkpoint) -> None:
        checkpoint.wheels, checkpoint.wheels_stddev = self.wheels, p.stddevs(WHEELS)
        checkpoint.wheel_arm, checkpoint.wheel_arm_stddev = self.wheel_arm, p.stddevs(WHEEL_ARM)
        checkpoint.antenna_arm = self.antenna_arm
        checkpoint.antenna_arm_stddev = p.stddevs(ANTENNA_ARM)
        checkpoint.aid_delays, checkpoint.aid_delays_stddev = self.delays, p.stddevs(DELAYS)

    def resume(self, p: Kalman, checkpoint: Checkpoint) -> None:
        self.open(p)
        self.wheels = vector.saturate(checkpoint.wheels, _LARGEST_WHEEL_ERROR)
        self.wheel_arm = vector.saturate(checkpoint.wheel_arm, _LONGEST_ARM)
        self.antenna_arm = vector.saturate(checkpoint.antenna_arm, _LONGEST_ARM)
        self.delays = vector.saturate(checkpoint.aid_delays, _LONGEST_DELAY)
        p.narrow_block(WHEELS, checkpoint.wheels_stddev)
        p.narrow_block(WHEEL_ARM, checkpoint.wheel_arm_stddev)
        p.narrow_block(ANTENNA_ARM, checkpoint.antenna_arm_stddev)
        p.narrow_block(DELAYS, checkpoint.aid_delays_stddev)
