"""Spells in which rates and acceleration hold steady, whatever their values."""

from typing import Final

from quat_attitude.core import vector
from quat_attitude.core.formats import vec_q24_to_q30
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
    sqrt,
)
from quat_attitude.core.vector import Vec
from quat_attitude.core.word import i64
from quat_attitude.engine.estimation.window import Window

# Rates here are in rad/s with 30 fraction bits, like the filter's bias.
_RATE_STEP: Final[i64] = ONE * 8 // 1000  # a step this large in the smoothed rate ends a spell
_RATE_LIMIT: Final[i64] = RATE_ONE // 2  # Q8.24
_LARGEST_BIAS: Final[i64] = ONE * 48 // 100  # just under that limit
_ACCEL_STEP: Final[i64] = ACCEL_ONE * 15 // 100
_HARDEST_SHAKE: Final[i64] = 4 * ACCEL_ONE
_SMOOTHING_NS: Final[i64] = 330 * MILLISECOND
_MEAN_NS: Final[i64] = 2 * SECOND
_LONGEST_NS: Final[i64] = 60 * SECOND
_STARTING_NS: Final[i64] = 500 * MILLISECOND

# A window's mean rate scatters by less than this on a parked robot, and by more on any road.
_NOISE_FLOOR: Final[i64] = ONE * 14 // 10_000  # 0.08 °/s
# A noisier gyro shows in a scatter that is white, where a suspension rocks slowly.
_NOISY_FLOOR: Final[i64] = ONE * 44 // 10_000  # 0.25 °/s
_QUIET_FLOOR: Final[i64] = ONE * 9 // 10_000  # 0.05 °/s
_FLICKER: Final[i64] = ONE // 10_000
_WHITE_NS: Final[i64] = 3 * SECOND
_CREEP: Final[i64] = GRAVITY * 3 // 1000  # m/s³: gravity moving by 0.17 °/s


class Steadiness:
    def __init__(self) -> None:
        self.steady_ns: i64 = 0
        self.age_ns: i64 = 0  # up to the end of the start
        self.from_the_start = True

        self.rate: Vec = (0, 0, 0)  # of the last window
        self.smooth_rate: Vec = (0, 0, 0)
        self.mean_rate: Vec = (0, 0, 0)
        self.scatter: i64 = 0  # the variance of a window's rate about that mean
        self.white: i64 = 0  # the part of that which does not last from one to the next
        self.excess: i64 = 0  # how far that is over what white noise would give, allowing 40%
        self.been_quiet = False  # so the gyro is not a noisy one

        self.accel: Vec = (0, 0, 0)  # of the last window
        self.smooth_accel: Vec = (0, 0, 0)
        self.mean_accel: Vec = (0, 0, 0)
        self.late_accel: Vec = (0, 0, 0)  # the mean, weighted by time into the spell
        self.shake: i64 = 0  # its usual change from one window to the next

    def follow(self, window: Window) -> None:
        last_rate = self.rate
        self.rate = vec_q24_to_q30(vector.saturate(window.mean_gyro(), _RATE_LIMIT))
        accel = window.mean_accel()
        if self.age_ns > 0:
            change = min(vector.norm(vector.sub(accel, self.accel)), _HARDEST_SHAKE)
            self.shake = approach(self.shake, change, window.weight(SECOND if self.shake else 0))
        self.accel, self.age_ns = accel, min(self.age_ns + window.span_ns, _STARTING_NS)
        weight = window.weight(_SMOOTHING_NS)
        self.smooth_rate = vector.blend(self.smooth_rate, self.rate, weight)
        self.smooth_accel = vector.blend(self.smooth_accel, accel, weight)
        # A running engine moves the smoothed acceleration too, by about a third of `shake`.
        accel_step = max(_ACCEL_STEP, self.shake)
        rate_moved = vector.square(vector.sub(self.smooth_rate, self.mean_rate))
        accel_moved = vector.norm(vector.sub(self.smooth_accel, self.mean_accel))
        if rate_moved > _RATE_STEP * _RATE_STEP or accel_moved > accel_step:
            self.restart()
        else:
            self._extend(window, last_rate)

    def restart(self) -> None:
        """Begin a new spell with the last window."""
        self.steady_ns = 0
        self.from_the_start = self.from_the_start and self.age_ns < _STARTING_NS
        self.smooth_rate = self.mean_rate = self.rate
        self.smooth_accel = self.mean_accel = self.late_accel = self.accel

    def still(self, window: Window, stopped: bool) -> bool:
        """Tell whether both sensors read as they would at a standstill, or on a slow turntable.

        If the wheels have `stopped`, the rates may scatter by any amount that is white noise.
        """
        if vector.largest(self.mean_rate) > _LARGEST_BIAS:
            return False
        quiet = self._quiet() or self._only_noisy() or (stopped and self.excess < 0)
        return quiet and self.steady_ns > 0 and self._one_g() and not self._creeping(window)

    def noise(self) -> i64:
        """Give the variance of the last window's rate as a measurement of bias."""
        return 2 * self.scatter + _NOISE_FLOOR * _NOISE_FLOOR

    def mean_noise(self, window: Window) -> i64:
        return mul_wide(self.noise(), window.weight(min(self.steady_ns, _MEAN_NS)))

    def _extend(self, window: Window, last_rate: Vec) -> None:
        span_ns = window.span_ns
        steady_ns = self.steady_ns = min(self.steady_ns + span_ns, _LONGEST_NS)
        # The mean's own noise adds to a deviation from it, by (n + 1) / n.
        deviation = div(vector.square(vector.sub(self.rate, self.mean_rate)), 3)
        variance = mul_wide(deviation, ONE - window.weight(steady_ns + 2 * span_ns))
        self.scatter = approach(self.scatter, variance, window.weight(min(steady_ns, SECOND)))
        # For white noise, a difference has twice the variance, on three axes.
        white = div(vector.square(vector.sub(self.rate, last_rate)), 6)
        self.white = approach(self.white, white, window.weight(min(steady_ns, SECOND)))
        weight = window.weight(min(steady_ns, 2 * _WHITE_NS))
        self.excess = approach(self.excess, variance - white - 2 * div(white, 5), weight)
        very_quiet = self.scatter < _QUIET_FLOOR * _QUIET_FLOOR
        self.been_quiet = self.been_quiet or (very_quiet and steady_ns >= _MEAN_NS)
        weight = window.weight(min(steady_ns, _MEAN_NS))
        self.mean_rate = vector.blend(self.mean_rate, self.rate, weight)
        weight = window.weight(steady_ns + span_ns)
        self.mean_accel = vector.blend(self.mean_accel, self.accel, weight)
        weight = window.weight(steady_ns // 2 + span_ns)
        self.late_accel = vector.blend(self.late_accel, self.accel, weight)

    def _quiet(self) -> bool:
        """Motion far under the floor still shows on a good gyro, because it is not white."""
        return self.scatter < min(_NOISE_FLOOR * _NOISE_FLOOR, 2 * self.white + _FLICKER * _FLICKER)

    def _only_noisy(self) -> bool:
        white = self.excess < 0 and self.steady_ns >= _WHITE_NS
        return white and self.scatter < _NOISY_FLOOR * _NOISY_FLOOR and not self.been_quiet

    def _one_g(self) -> bool:
        return magnitude(vector.norm(self.mean_accel) - GRAVITY) < GRAVITY // 25

    def _creeping(self, window: Window) -> bool:
        """Tell whether gravity's direction has a trend. The two means lie a sixth of it apart."""
        apart = vector.sub(self.late_accel, self.mean_accel)
        moved = 6 * vector.norm(vector.cross(apart, vector.unit(self.mean_accel)))
        elapsed_ms = self.steady_ns // MILLISECOND
        noise = sqrt(div(window.averaged(window.averaged(window.vibration)), elapsed_ms) * 1000)
        return moved > noise + div(_CREEP * elapsed_ms, 1000)
