"""How far to trust "the body is not tilting": the mean rate about level axes is zero.

The gyro cannot vouch for that, since its bias looks like a slow tilt. So other signs count too: a
specific force that moves in the body, and a rate of turn that changes, as when an aircraft banks.
Rates are Q8.24 rad/s.
"""

from typing import Final

from quat_attitude.core import vector
from quat_attitude.core.formats import vec_q24_to_q30
from quat_attitude.core.scalar import (
    GRAVITY,
    MILLISECOND,
    ONE,
    RATE_ONE,
    SECOND,
    approach,
    div,
    magnitude,
    mul,
    mul_wide,
    roll_off,
)
from quat_attitude.core.vector import Vec
from quat_attitude.core.word import i64
from quat_attitude.engine.estimation.window import Window

# Each time turns a squared rate into a noise density.
_LEAST_NOISE: Final[i64] = RATE_ONE // 500  # for each root second
_TILTING_TIME: Final[i64] = ONE // 2  # Q2.30 seconds
_LEANING_SECONDS: Final = 16
_STARTING_TIME: Final[i64] = ONE * 15 // 100
_BANKING_SECONDS_CUBED: Final = 40

_LEANING_NS: Final[i64] = 1200 * MILLISECOND
_BANKING_NS: Final[i64] = 2 * SECOND
_AGREEMENT_NS: Final[i64] = 4 * SECOND
_STARTING_NS: Final[i64] = 1500 * MILLISECOND  # until a turn can be told from the start of a swing
_SURE_TURN: Final[i64] = RATE_ONE // 200
_STEADY_LEANING: Final[i64] = RATE_ONE // 80

_RATE_LIMIT: Final[i64] = 8 * RATE_ONE
_HARDEST_PULL: Final[i64] = 8 * RATE_ONE  # g
_MOST_NOISE: Final[i64] = 100 * RATE_ONE * RATE_ONE


class Trend:
    """The slope of a vector over time, from the lag between smoothing it once and twice."""

    def __init__(self) -> None:
        self.once: Vec = (0, 0, 0)
        self.twice: Vec = (0, 0, 0)

    def follow(self, window: Window, value: Vec, span_ns: i64) -> Vec:
        """Give the change for each second."""
        weight = window.weight(span_ns)
        self.once = vector.blend(self.once, value, weight)
        self.twice = vector.blend(self.twice, self.once, weight)
        lag = vector.sub(self.once, self.twice)
        return vector.divided(vector.times(lag, 1000), div(span_ns, MILLISECOND))


class TiltRate:
    def __init__(self) -> None:
        self.age_ns: i64 = 0
        self.rate: Vec = (0, 0, 0)  # of the last window, about the level frame's axes
        self.force_trend = Trend()
        self.turn_trend = Trend()
        self.leaning: Vec = (0, 0, 0)  # likewise, as the specific force turns in the body
        self.banking: i64 = 0  # the change of the rate about the vertical, each second
        self.agreement: i64 = 0  # Q48: the mean product of that rate and the accelerometer's
        self.noise: i64 = 0  # Q48 rad²/s

    def follow(self, window: Window) -> None:
        age_ns = self.age_ns = min(self.age_ns + window.span_ns, _AGREEMENT_NS)
        self.rate = vector.saturate(window.mean_level_rate(), _RATE_LIMIT)
        jerk = self.force_trend.follow(window, window.mean_accel(), min(age_ns, _LEANING_NS))
        in_g = vector.saturate(_in_g(self.force_trend.once), _HARDEST_PULL)
        across = vector.cross(vector.saturate(_in_g(jerk), _RATE_LIMIT), vec_q24_to_q30(in_g))
        leaning = vector.apply(window.mean_rotation(), vector.saturate(across, _RATE_LIMIT))
        self.leaning = leaning
        product = leaning[0] * self.rate[0] + leaning[1] * self.rate[1]
        self.agreement = approach(self.agreement, product, window.weight(age_ns))
        banking = self.turn_trend.follow(window, self.rate, min(age_ns, _BANKING_NS))[2]
        self.banking = banking

        noise = _LEAST_NOISE * _LEAST_NOISE + mul_wide(self.square(), _TILTING_TIME)
        noise += vector.square(leaning) * _LEANING_SECONDS
        noise += max(0, self.agreement)  # times one second
        noise += min(banking * banking, RATE_ONE * RATE_ONE) * _BANKING_SECONDS_CUBED
        if age_ns < _STARTING_NS:
            noise += mul_wide(self.rate[2] * self.rate[2], _STARTING_TIME)
        self.noise = min(noise, _MOST_NOISE)

    def square(self) -> i64:
        """Give the squared rate about level axes."""
        return vector.square(vector.flat(self.rate))

    def sure_turn(self) -> i64:
        """Give the rate about the vertical, as far as it is surely that of a steady turn.

        In one, the specific force holds still in the body. About a slanting axis it does not.
        """
        turn: i64 = self.rate[2] if self.age_ns >= _STARTING_NS else 0
        real = ONE - roll_off(magnitude(turn), _SURE_TURN)
        return mul(mul(turn, real), roll_off(vector.norm(self.leaning), _STEADY_LEANING))


def _in_g(accel: Vec) -> Vec:
    """Convert from Q12.20 m/s² to Q24 in units of g."""
    return vector.divided(vector.times(accel, RATE_ONE), GRAVITY)
