"""Finding standstills, where the gyro reads its own bias, and telling them from steady turns."""

from typing import Final

from quat_attitude.core import vector
from quat_attitude.core.scalar import (
    ACCEL_ONE,
    GRAVITY,
    MILLISECOND,
    ONE,
    RATE_ONE,
    SECOND,
    approach,
    div,
    magnitude,
    mul_wide,
    share,
)
from quat_attitude.core.vector import Vec
from quat_attitude.core.word import i64
from quat_attitude.engine.estimation.window import Window

# Rates here are in rad/s with 30 fraction bits, like the filter's bias.
DEGREE_PER_SECOND: Final = 18_740_330
LARGEST_BIAS: Final[i64] = 11 * DEGREE_PER_SECOND

MOVING: Final = 0
RESTING: Final = 1  # the rate is the bias
RELEARN: Final = 2  # the rate is the bias, and the bias we had is wrong
WAS_TURNING: Final = 3  # likewise, and it has been wrong from the start

_RATE_STEP: Final[i64] = (
    ONE * 8 // 1000
)  # a step this large in the smoothed rate ends a steady spell
_ACCEL_STEP: Final[i64] = ACCEL_ONE * 15 // 100
_SMOOTHING_NS: Final[i64] = 330 * MILLISECOND
_VIBRATION_NS: Final[i64] = 670 * MILLISECOND
_MEAN_NS: Final[i64] = 2 * SECOND
_SETTLED_NS: Final[i64] = 1200 * MILLISECOND
_FIRST_SETTLED_NS: Final[i64] = 800 * MILLISECOND  # with no bias known, a short rest is worth a lot
_NOISE_FLOOR: Final[i64] = ONE * 135 // 100_000  # what a window's mean rate can be trusted to


class Steadiness:
    """How long rates and acceleration have been level, whatever their values."""

    def __init__(self) -> None:
        self.steady_ns: i64 = 0
        self.rate: Vec = (0, 0, 0)  # of the last window
        self.smooth_rate: Vec = (0, 0, 0)
        self.smooth_accel: Vec = (0, 0, 0)
        self.mean_rate: Vec = (0, 0, 0)
        self.mean_accel: Vec = (0, 0, 0)
        self.vibration: i64 = 0  # the variance of a window's mean rate
        self.accel: Vec = (0, 0, 0)  # of the last window
        self.shake: i64 = 0  # its usual change from one window to the next

    def follow(self, window: Window) -> None:
        gyro = vector.saturate(vector.divided(window.gyro, window.seconds), RATE_ONE // 2)
        rate = vector.times(gyro, ONE // RATE_ONE)
        accel = vector.divided(window.accel, window.accel_seconds)
        jitter = div(vector.square(vector.sub(rate, self.rate)), 6)
        self.rate = rate
        if not vector.is_zero(self.accel):
            change = min(vector.norm(vector.sub(accel, self.accel)), 4 * ACCEL_ONE)
            self.shake = approach(self.shake, change, window.weight(SECOND) if self.shake else ONE)
        self.accel = accel
        self.smooth_rate = vector.blend(self.smooth_rate, rate, window.weight(_SMOOTHING_NS))
        self.smooth_accel = vector.blend(self.smooth_accel, accel, window.weight(_SMOOTHING_NS))
        if (
            vector.norm(vector.sub(self.smooth_rate, self.mean_rate)) > _RATE_STEP
            or vector.norm(vector.sub(self.smooth_accel, self.mean_accel)) > self._accel_step()
        ):
            self.steady_ns = 0
            self.smooth_rate = self.mean_rate = rate
            self.smooth_accel = self.mean_accel = accel
            return
        self.steady_ns = min(self.steady_ns + window.span_ns, 60 * SECOND)
        weight = window.weight(min(self.steady_ns, _VIBRATION_NS))
        self.vibration = approach(self.vibration, jitter, weight)
        self.mean_rate = vector.blend(self.mean_rate, rate, self._mean_weight(window))
        self.mean_accel = vector.blend(self.mean_accel, accel, window.weight(self.steady_ns))

    def quiet(self) -> bool:
        return self.shake < 2 * _ACCEL_STEP

    def _accel_step(self) -> i64:
        """A running engine moves the smoothed acceleration too, by about a third of `shake`."""
        return max(_ACCEL_STEP, self.shake)

    def noise(self) -> i64:
        """Give the variance of the last window's rate as a measurement of bias."""
        return 2 * self.vibration + _NOISE_FLOOR * _NOISE_FLOOR

    def mean_noise(self, window: Window) -> i64:
        return mul_wide(self.noise(), self._mean_weight(window))

    def _mean_weight(self, window: Window) -> i64:
        return share(window.span_ns, min(self.steady_ns, _MEAN_NS))


class Rest:
    """Decides whether a steady spell is a standstill.

    The first one may be a steady turn, which no six-axis sensor can tell from bias. What it
    teaches is provisional until a later, separate spell agrees.
    """

    def __init__(self) -> None:
        self.seen = False
        self.confirmed = False
        self.away_ns: i64 = 0  # time since the last standstill, up to what separates two
        self.vibration: i64 = 0  # at that standstill

    def judge(self, window: Window, steady: Steadiness, bias: Vec, variances: Vec) -> i64:
        verdict: i64 = MOVING
        settled_ns: i64 = _SETTLED_NS if self.seen else _FIRST_SETTLED_NS
        if steady.steady_ns >= settled_ns and vector.largest(steady.mean_rate) < LARGEST_BIAS:
            # Before any standstill the bias's own variance is only a guess, so the gate is wide.
            sigmas: i64 = 3 if self.seen else 5
            if _within(
                vector.sub(steady.mean_rate, bias), variances, steady.mean_noise(window), sigmas
            ):
                if _within(vector.sub(steady.rate, bias), variances, steady.noise(), sigmas + 1):
                    verdict = RESTING
            else:
                verdict = self._judge_disagreement(steady, bias)
        if verdict == MOVING:
            self.away_ns = min(self.away_ns + window.span_ns, 3 * SECOND)
            return verdict
        if verdict == RESTING:
            self.confirmed = self.confirmed or (self.seen and self.away_ns >= 3 * SECOND)
        self.seen, self.away_ns, self.vibration = True, 0, steady.vibration
        return verdict

    def doubt(self, upward_bias: i64) -> i64:
        """Give a σ for the bias about the vertical that covers its having been a turn."""
        size = magnitude(upward_bias)
        provisional = self.seen and not self.confirmed
        return div(size, 2) if provisional and 2 * size > DEGREE_PER_SECOND else 0

    def _judge_disagreement(self, steady: Steadiness, bias: Vec) -> i64:
        up = vector.unit(steady.mean_accel)
        change = vector.sub(steady.mean_rate, bias)
        unaccelerated = magnitude(vector.norm(steady.mean_accel) - GRAVITY) < GRAVITY // 20
        if steady.steady_ns < 2 * SECOND or not unaccelerated:
            return MOVING
        # A real turn about a level axis would have moved gravity by now.
        level = vector.norm(vector.cross(up, change))
        if steady.steady_ns > 4 * SECOND and 2 * level > max(
            DEGREE_PER_SECOND, vector.norm(change)
        ):
            return RELEARN
        if self.seen and steady.vibration > 4 * self.vibration + _NOISE_FLOOR * _NOISE_FLOOR // 16:
            return MOVING  # it shakes more than the standstill did

        # Real biases are alike on all axes. One that is mostly about the vertical was a turn.
        old, new = magnitude(vector.dot(bias, up)), magnitude(vector.dot(steady.mean_rate, up))
        lopsided = 2 * old > max(DEGREE_PER_SECOND, 3 * vector.norm(vector.cross(up, bias)) // 2)
        if lopsided and 5 * new < 3 * old:
            if not self.confirmed:
                return WAS_TURNING
            if 4 * new < 3 * DEGREE_PER_SECOND:
                return RELEARN
        drifted = steady.steady_ns > 30 * SECOND and 4 * vector.norm(change) < 3 * DEGREE_PER_SECOND
        return RELEARN if drifted else MOVING


def _within(error: Vec, variances: Vec, noise: i64, sigmas: i64) -> bool:
    x, y, z = vector.divided(error, sigmas)
    return (
        x * x < variances[0] + noise
        and y * y < variances[1] + noise
        and z * z < variances[2] + noise
    )
