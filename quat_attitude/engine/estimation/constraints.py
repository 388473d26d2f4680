"""Measurements that need no aid: what holds of any vehicle under way, and at a standstill."""

from typing import Final

from quat_attitude.core import matrix, quaternion, vector
from quat_attitude.core.formats import vec_q30_to_q24
from quat_attitude.core.quaternion import Quat
from quat_attitude.core.scalar import ONE, sqrt
from quat_attitude.core.vector import Mat, Vec
from quat_attitude.core.word import i64
from quat_attitude.engine.estimation import standstill
from quat_attitude.engine.estimation.bias_prior import UNKNOWN_BIAS, BiasPrior
from quat_attitude.engine.estimation.filter import LARGEST_BIAS, AttitudeFilter
from quat_attitude.engine.estimation.kalman import Tally, Term, state
from quat_attitude.engine.estimation.model import ANGLE, BIAS, CRUISE, VELOCITY
from quat_attitude.engine.estimation.motion import SPEED_ONE
from quat_attitude.engine.estimation.standstill import Standstill
from quat_attitude.engine.estimation.window import Window

_PARKED_SPEED: Final[i64] = SPEED_ONE // 20  # its σ
_BIAS_SHIFT: Final[i64] = ONE // 500  # on moving off: vibration, and creep while standing


def measure_cruise(ekf: AttitudeFilter, window: Window, attitude: Quat) -> None:
    """Stand in for a velocity aid. These corrections are no evidence of drift, and not tallied."""
    tally, ekf.kalman.tally = ekf.kalman.tally, Tally(BIAS)
    _measure_sway(ekf, window, quaternion.to_matrix(attitude))
    _measure_tilt_rate(ekf, window)
    ekf.kalman.tally = tally


def _measure_sway(ekf: AttitudeFilter, window: Window, rotation: Mat) -> None:
    """velocity − R · cruise = 0"""
    residual, noise = ekf.motion.residual(rotation), window.averaged(ekf.motion.sway_noise())
    for axis in range(3):
        h = [
            Term(VELOCITY, vector.along(axis, ONE)),
            Term(CRUISE, vector.times(matrix.row(rotation, axis), -1)),
        ]
        ekf.kalman.measure(h, vector.component(residual, axis), noise)


def _measure_tilt_rate(ekf: AttitudeFilter, window: Window) -> None:
    """R ω = 0 about the level axes, in Q8.24. So the axis of a steady turn is the vertical."""
    x, y, _ = ekf.tilt_rate.rate
    z = ekf.tilt_rate.sure_turn()
    rotation, noise = window.mean_rotation(), window.averaged(ekf.tilt_rate.noise)
    h = [Term(BIAS, vec_q30_to_q24(ekf.prior.seen(rotation[0]))), Term(ANGLE, (0, -z, 0))]
    ekf.kalman.measure(h, x, noise)
    h = [Term(BIAS, vec_q30_to_q24(ekf.prior.seen(rotation[1]))), Term(ANGLE, (z, 0, 0))]
    ekf.kalman.measure(h, y, noise)


def measure_standstill(ekf: AttitudeFilter, window: Window, travel: i64, watched: bool) -> None:
    """ω = 0, given what the aids say of travel, and whether one would show a slow turn."""
    p, steady = ekf.kalman, ekf.steadiness
    bias = vector.saturate(vector.add(ekf.bias, p.correction(BIAS)), LARGEST_BIAS)
    verdict = ekf.standstill.judge(window, steady, bias, p.variances(BIAS), travel, watched)
    if verdict == standstill.MISTAKEN:
        _take_back_standstill(ekf, window.mean_rotation()[2])
        return
    if verdict == standstill.MOVING:
        if ekf.bias_fresh and steady.steady_ns == 0:
            ekf.bias_fresh = False
            ekf.doubt_bias(_BIAS_SHIFT)
        return
    ekf.bias_fresh, ekf.prior.needed = True, False
    if verdict >= standstill.DRIFTED:
        ekf.bias = steady.mean_rate
        p.reopen_block(BIAS, vector.uniform(sqrt(steady.noise())))
    else:
        _measure_block(ekf, BIAS, vector.sub(steady.rate, ekf.bias), steady.noise())
    # A smooth cruise reads the same, so only a start at rest shows that speed is zero.
    if verdict == standstill.PARKED:
        ekf.motion.sway, noise = 0, _PARKED_SPEED * _PARKED_SPEED
        _measure_block(ekf, VELOCITY, vector.times(ekf.motion.velocity, -1), noise)
        _measure_block(ekf, CRUISE, vector.times(ekf.motion.cruise, -1), noise)


def _take_back_standstill(ekf: AttitudeFilter, up: Vec) -> None:
    """Forget the bias, and give back the turn that it has hidden."""
    ekf.standstill = Standstill()
    turn = standstill.turned(vector.dot(ekf.bias, up), ekf.steadiness.steady_ns)
    ekf.standstill.regained_yaw, ekf.bias, ekf.bias_fresh = turn, vector.zero(), False
    ekf.prior = BiasPrior(needed=ekf.stated_bias == 0)
    ekf.kalman.reopen_block(BIAS, vector.uniform(ekf.stated_bias or UNKNOWN_BIAS))


def _measure_block(ekf: AttitudeFilter, first: i64, residual: Vec, noise: i64) -> None:
    for axis in range(3):
        ekf.kalman.measure(state(first + axis), vector.component(residual, axis), noise)
