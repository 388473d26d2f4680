"""Standstills, at which the gyro reads its own bias, and steady turns, which look the same.

Only a turn about the vertical leaves gravity where it is. A bias changes on all axes alike. So a
change of rate that is mostly about the vertical is a turn, or is at least in doubt.
"""

from typing import Final

from quat_attitude.core import vector
from quat_attitude.core.scalar import (
    MILLISECOND,
    ONE,
    SECOND,
    clamp,
    div,
    magnitude,
    mul_wide,
    ratio,
)
from quat_attitude.core.vector import Vec
from quat_attitude.core.word import i64
from quat_attitude.engine.estimation.steadiness import Steadiness
from quat_attitude.engine.estimation.window import Window

MOVING: Final = 0
RESTING: Final = 1  # the rate is the bias
PARKED: Final = 2  # likewise, and it has been so from the start
DRIFTED: Final = 3  # the rate is the bias, which has crept away from the one that we had
CHANGED: Final = 4  # likewise, but in a step
WAS_TURNING: Final = 5  # likewise, because the one that we had was a turn
MISTAKEN: Final = 6  # the spell from the start was no standstill after all

# What the velocity aids say. The larger overrules.
UNTOLD: Final = 0
STOPPED: Final = 1
TRAVELLING: Final = 2

# Rates about the vertical, in Q2.30 rad/s.
_DEGREE: Final = 18_740_330
_NEVER_BIAS: Final[i64] = 11 * _DEGREE
_ORDINARY_BIAS: Final[i64] = _DEGREE * 95 // 100
_SLOWEST_TURN: Final[i64] = _DEGREE * 4 // 10
_SAME_RATE: Final[i64] = _DEGREE // 5
_NOTICEABLE: Final[i64] = _DEGREE * 6 // 100

# How long a spell must last to be believed.
_PARKED_NS: Final[i64] = 800 * MILLISECOND
_FAMILIAR_NS: Final[i64] = 1200 * MILLISECOND
_SURPRISING_NS: Final[i64] = 2 * SECOND
_SUSPECT_NS: Final[i64] = 4 * SECOND
_DRIFTED_NS: Final[i64] = 10 * SECOND
_SEPARATE_NS: Final[i64] = 3 * SECOND  # between two standstills
_CORNERING_NS: Final[i64] = 5 * SECOND  # until a tilt from a corner has been found out

_MOST_SUSPECT_YAW: Final[i64] = 1000 * ONE


class Standstill:
    def __init__(self) -> None:
        self.seen = False
        self.resting = False
        self.wheels_stopped = False  # at some time
        self.away_ns: i64 = 0  # since the last one, up to a minute
        self.anchored = False
        self.anchor: Vec = (0, 0, 0)  # the last bias that was beyond doubt
        self.doubt: Vec = (0, 0, 0)  # the part of the bias that may be a turn
        self.suspect_yaw: i64 = 0  # what that has taken from yaw, in Q30 radians
        self.regained_yaw: i64 = 0  # what the last window gave back
        self.turning = False
        self.turn: Vec = (0, 0, 0)  # the reading in a steady turn that is being followed
        self.turn_axis: Vec = (0, 0, 0)  # zero unless the last window was of that turn

    def judge(
        self,
        window: Window,
        steady: Steadiness,
        bias: Vec,
        variances: Vec,
        travel: i64,
        watched: bool,
    ) -> i64:
        """Give a verdict on a window, given the bias and its variances so far.

        While an aid has yaw `watched`, a rate that may be a turn or a bias is left for it to tell.
        """
        self.wheels_stopped = self.wheels_stopped or travel == STOPPED
        if (
            travel == TRAVELLING
            and self.resting
            and steady.from_the_start
            and not self.wheels_stopped
        ):
            return MISTAKEN
        verdict: i64 = MOVING
        up = self.turn_axis = vector.zero()
        possible = travel != TRAVELLING and steady.steady_ns >= _PARKED_NS
        if possible and steady.still(window, travel == STOPPED):
            up = vector.unit(steady.mean_accel)
            verdict = self._judge_spell(window, steady, up, bias, variances, travel, watched)
            if self.turning:
                self.turn_axis = up
        self.resting = verdict != MOVING
        self.regained_yaw = 0
        if verdict == WAS_TURNING:
            self.regained_yaw = self._regain(steady.mean_rate)
        elif verdict == CHANGED:
            change = vector.dot(vector.sub(bias, steady.mean_rate), up)
            self.regained_yaw = turned(change, min(steady.steady_ns, self.away_ns))
        if self.resting:
            tracked = verdict == RESTING and self.away_ns == 0
            self._rest(steady, up, bias if tracked else steady.mean_rate)
        else:
            self.away_ns = min(self.away_ns + window.span_ns, 60 * SECOND)
        yaw = self.suspect_yaw + vector.dot(self.doubt, window.rotation_integral()[2])
        self.suspect_yaw = clamp(yaw, _MOST_SUSPECT_YAW)
        return verdict

    def resume(self, bias: Vec, doubt: Vec) -> None:
        """Carry on from a bias that a standstill has measured."""
        self.seen, self.anchored, self.away_ns = True, vector.is_zero(doubt), _SEPARATE_NS
        self.anchor, self.doubt = vector.sub(bias, doubt), doubt

    def cornering(self) -> i64:
        """Give the tilt that the first spell has caused, if it was a turn at about 10 m/s."""
        recent = self.seen and not self.anchored and self.away_ns < _CORNERING_NS
        return vector.norm(self.doubt) if recent else 0

    def _regain(self, reading: Vec) -> i64:
        """Give the share of the suspect yaw that a true reading of the bias shows to be real."""
        size, yaw = vector.norm(self.doubt), self.suspect_yaw
        true_bias = vector.dot(vector.sub(reading, self.anchor), vector.unit(self.doubt))
        self.suspect_yaw = 0
        return mul_wide(yaw, ratio(clamp(size - true_bias, 2 * size), max(1, size)))

    def _judge_spell(
        self,
        window: Window,
        steady: Steadiness,
        up: Vec,
        bias: Vec,
        variances: Vec,
        travel: i64,
        watched: bool,
    ) -> i64:
        reading = steady.mean_rate
        change = vector.sub(reading, bias)
        like_a_turn = _vertical(change, up, _SLOWEST_TURN)
        # However unsure the bias grows with time, a turn that goes on stays a turn.
        unchanged = vector.largest(vector.sub(reading, self.turn)) < _SAME_RATE
        if self.turning and like_a_turn and unchanged:
            self.turn = reading
            return MOVING
        self.turning = False
        if _within(change, variances, steady.mean_noise(window)):
            untold = watched and vector.largest(variances) > _SAME_RATE * _SAME_RATE
            return self._judge_agreement(steady, up, bias, travel, untold)
        if steady.steady_ns < _SURPRISING_NS:
            return MOVING

        size = vector.norm(change)
        nearer_anchor = vector.norm(vector.sub(reading, self.anchor)) < size
        if nearer_anchor and _vertical(vector.sub(bias, self.anchor), up, _SLOWEST_TURN):
            return WAS_TURNING
        zeroed = 5 * vector.norm(reading) < size  # as by a chip that removes its own bias
        if zeroed or (size > _SAME_RATE and not _vertical(change, up, 0)):
            return CHANGED
        if like_a_turn:
            self.turning, self.turn = True, reading
            return MOVING
        lasted = min(steady.steady_ns, self.away_ns) > _DRIFTED_NS
        return DRIFTED if lasted and not watched else MOVING

    def _judge_agreement(
        self, steady: Steadiness, up: Vec, bias: Vec, travel: i64, untold: bool
    ) -> i64:
        """Judge a reading that could be the bias, if only because little is known of that."""
        reading = steady.mean_rate
        level = vector.norm(vector.cross(reading, up))
        if not steady.from_the_start:
            level = min(level, vector.norm(vector.cross(bias, up)))
        unknown = not (self.anchored or travel == STOPPED)
        unlikely = unknown and magnitude(vector.dot(reading, up)) > _most_bias(level, steady)
        if unlikely or _vertical(reading, up, _NEVER_BIAS):
            if vector.is_zero(self.doubt):
                self.suspect_yaw += turned(vector.dot(reading, up), steady.steady_ns)
            self.doubt = _part_along(reading, up)
            return MOVING
        suspect = _vertical(vector.sub(reading, self.anchor), up, _ORDINARY_BIAS)
        if suspect and untold:
            return MOVING
        if steady.from_the_start:
            return RESTING if suspect else PARKED
        carrying_on = self.seen and self.away_ns < steady.steady_ns
        needed_ns = _SUSPECT_NS if suspect else _FAMILIAR_NS if self.seen else _SURPRISING_NS
        return RESTING if carrying_on or steady.steady_ns >= needed_ns else MOVING

    def _rest(self, steady: Steadiness, up: Vec, bias: Vec) -> None:
        repeated = self.seen and self.away_ns > max(_SEPARATE_NS, steady.steady_ns)
        if repeated or not (self.anchored or _vertical(bias, up, _ORDINARY_BIAS)):
            self.anchored, self.anchor, self.suspect_yaw = True, bias, 0
        change = vector.sub(bias, self.anchor)
        in_doubt = _vertical(change, up, _NOTICEABLE if self.anchored else _ORDINARY_BIAS)
        self.doubt = _part_along(change, up) if in_doubt else vector.zero()
        if not self.seen:  # the first bias is applied to the whole of its spell
            self.suspect_yaw = turned(vector.dot(self.doubt, up), steady.steady_ns)
        self.seen, self.away_ns = True, 0


def _vertical(rate: Vec, up: Vec, least: i64) -> bool:
    """Tell whether a rate is mostly about the vertical, and there more than `least`."""
    vertical = magnitude(vector.dot(rate, up))
    return vertical > least and 2 * vertical > 5 * vector.norm(vector.cross(rate, up))


def _most_bias(level: i64, steady: Steadiness) -> i64:
    """Give the largest likely bias about the vertical. A small one about level axes is calibrated.

    Few vehicles can turn for seconds without rocking, so a long spell is believed more readily.
    """
    calibrated = _DEGREE * (35 if steady.steady_ns < _SEPARATE_NS else 12) // 100
    size = div(min(level, 4 * _DEGREE) << 12, calibrated)
    return max(_SAME_RATE, 5 * level // 2 + (size * size * _DEGREE >> 24))


def turned(rate: i64, duration_ns: i64) -> i64:
    return div(rate * (duration_ns // MILLISECOND), 1000)


def _part_along(rate: Vec, up: Vec) -> Vec:
    return vector.scale(up, vector.dot(rate, up))


def _within(error: Vec, variances: Vec, noise: i64) -> bool:
    """Tell whether each axis is within 3σ."""
    x, y, z = vector.divided(error, 3)
    a, b, c = variances
    return x * x < a + noise and y * y < b + noise and z * z < c + noise
