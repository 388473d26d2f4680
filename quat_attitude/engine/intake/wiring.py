"""A regression of how gravity turns in the sensor on how the gyro says that it should.

    f' = f × (M ω)

Both sides are smoothed alike. A few seconds of motion cannot fix the nine entries of M, so it is
chosen from the mistakes that drivers make: any order and signs of the axes with one scale, or a
scale on one axis. Rates are Q16 rad/s, and the force is Q16 g.
"""

from typing import Final

from quat_attitude.core import matrix, vector
from quat_attitude.core.formats import (
    q20_to_q16,
    times_q16,
    vec_q20_to_q16,
    vec_q24_to_q16,
)
from quat_attitude.core.scalar import (
    GRAVITY,
    MILLISECOND,
    SECOND,
    approach,
    clamp,
    div,
    excess_bits,
    magnitude,
    rescale,
    share,
    sqrt,
)
from quat_attitude.core.vector import Mat, Vec
from quat_attitude.core.word import i64

UNIT: Final = 1 << 16
PERIOD_NS: Final[i64] = 98 * MILLISECOND  # with more, fast shaking passes for rates in deg/s

_SMOOTHING_NS: Final[i64] = 500 * MILLISECOND
_MEMORY_NS: Final[i64] = 3 * SECOND
_MOST_SAMPLES: Final = 1000
_GRAVITY: Final[i64] = q20_to_q16(GRAVITY)
_STRONGEST: Final[i64] = 8 * GRAVITY
_FASTEST_TURN: Final[i64] = 16 * UNIT
_LARGEST_MOMENT: Final[i64] = 1024 * UNIT
_LARGEST_SCALE: Final[i64] = 128 * UNIT


class Wiring:
    """One shape for M, and the means that fit its scale."""

    def __init__(self, axes: Vec) -> None:
        self.axes = axes  # for x, y and z: the gyro's axis that gives it, from 1, signed; or 0
        self.square: i64 = 0  # Q32: of the turn that it predicts
        self.product: i64 = 0  # of that with the turn to be explained

    def partial(self) -> bool:
        """Tell whether it is a change to one axis, on top of the rates as they are."""
        return self.axes[0] * self.axes[1] == 0

    def scale(self) -> i64:
        bits = max(0, excess_bits(self.square))
        product = clamp(rescale(self.product, bits), 1 << 40)
        return clamp(div(product * UNIT, rescale(self.square, bits) + 1), _LARGEST_SCALE)


class Regression:
    """Mean squares are Q32."""

    def __init__(self) -> None:
        orders = [(1, 2, 3), (1, 3, 2), (2, 1, 3), (2, 3, 1), (3, 1, 2), (3, 2, 1)]
        whole = [(x, i * y, j * z) for x, y, z in orders for i in (1, -1) for j in (1, -1)]
        self.wirings = [Wiring(axes) for axes in [(1, 0, 0), (0, 2, 0), (0, 0, 3), *whole]]
        self.gravity_turn: i64 = 0  # of gravity's turn
        self.residual: i64 = 0  # of what the rates, as they are, leave of it

    def uncorrected(self) -> Wiring:
        return self.wirings[3]

    def best(self) -> Wiring:
        """Give the wiring that leaves least. One that changes more axes must do clearly better."""
        best = self.wirings[0]
        least = self.residual_of(best)
        for wiring in self.wirings:
            if (left := self.residual_of(wiring)) < least - least // 8:
                best, least = wiring, left
        return best

    def residual_of(self, wiring: Wiring) -> i64:
        before: i64 = self.residual if wiring.partial() else self.gravity_turn
        least = min(before, self.gravity_turn) // 256
        return max(least, before - times_q16(wiring.product, wiring.scale()))

    def explains(self, wiring: Wiring) -> bool:
        """Tell whether a wiring does twice as well as the rates, and as no rates at all."""
        return 2 * self.residual_of(wiring) < min(self.residual, self.gravity_turn)

    def error_of(self, earlier: "Regression") -> i64:
        """Give about the turn that is now left by what fitted best before, at its earlier scale."""
        fitted = earlier.best()
        now = self.wirings[earlier.wirings.index(fitted)]
        off = sqrt(now.square) * magnitude(now.scale() - fitted.scale()) // UNIT
        return max(sqrt(self.residual_of(now)), off)

    def absorb(self, other: "Regression", weight: i64) -> None:
        self.gravity_turn = approach(self.gravity_turn, other.gravity_turn, weight)
        self.residual = approach(self.residual, other.residual, weight)
        for ours, theirs in zip(self.wirings, other.wirings, strict=True):
            ours.square = approach(ours.square, theirs.square, weight)
            ours.product = approach(ours.product, theirs.product, weight)


class Means:
    """Sums over a window of samples. Unlike the estimator's, they go on while the gyro clips."""

    def __init__(self) -> None:
        self.span_ns: i64 = 0
        self.count: i64 = 0
        self.gyro: Vec = (0, 0, 0)
        self.accel: Vec = (0, 0, 0)
        self.products: Mat = ((0, 0, 0), (0, 0, 0), (0, 0, 0))  # gyro accelᵀ

    def add(self, gyro: Vec, accel: Vec, step_ns: i64) -> None:
        """Take rates of up to 10,000 rad/s, and acceleration in m/s²."""
        rate, force = vec_q24_to_q16(gyro), vec_q20_to_q16(vector.saturate(accel, _STRONGEST))
        self.span_ns, self.count = self.span_ns + step_ns, self.count + 1
        self.gyro, self.accel = vector.add(self.gyro, rate), vector.add(self.accel, force)
        self.products = matrix.add(self.products, matrix.outer(rate, force))

    def full(self) -> bool:
        return self.span_ns >= PERIOD_NS or self.count >= _MOST_SAMPLES

    def force(self) -> Vec:
        return vector.divided(vector.times(self.accel, UNIT), self.count * _GRAVITY)

    def moments(self, bias: Vec) -> Mat:
        """Give the mean of ω fᵀ."""
        biased = matrix.divided(self.products, self.count * _GRAVITY)
        moments = matrix.sub(biased, matrix.divided(matrix.outer(bias, self.force()), UNIT))
        return matrix.saturate(moments, _LARGEST_MOMENT)


class GyroFit:
    def __init__(self) -> None:
        self.recent = Regression()
        self.rate: Vec = (0, 0, 0)  # of the last window
        self.force: Vec = (0, 0, 0)  # likewise; zero if it is of no use
        self.last_moments: Mat = matrix.zero()
        self.size: i64 = UNIT  # the force's mean size, and its mean deviation from that
        self.stretch: i64 = 0
        self.turn_once: Vec = (0, 0, 0)  # f', smoothed
        self.turn: Vec = (0, 0, 0)
        self.moments_once: Mat = matrix.zero()  # ω fᵀ, smoothed
        self.moments: Mat = matrix.zero()

    def follow(self, means: Means, bias: Vec) -> bool:
        """Take a window, and tell whether gravity showed in it and in the last."""
        before, force, span_ns = self.force, means.force(), max(means.span_ns, PERIOD_NS)
        bias = vec_q24_to_q16(bias)
        rate = vector.sub(vector.divided(means.gyro, means.count), bias)
        earlier, self.last_moments = self.last_moments, means.moments(bias)
        size = vector.norm(force)
        self.rate, self.force = rate, force if size > UNIT // 4 else vector.zero()
        if vector.is_zero(before) or vector.is_zero(self.force):
            self.size = size
            return False
        weight, memory = share(span_ns, _SMOOTHING_NS), share(span_ns, _MEMORY_NS)
        self.size = approach(self.size, size, memory)
        self.stretch = approach(self.stretch, magnitude(size - self.size), memory)

        turn = vector.divided(vector.times(vector.sub(force, before), SECOND), span_ns)
        self.turn_once = vector.blend(self.turn_once, vector.saturate(turn, _FASTEST_TURN), weight)
        self.turn = vector.blend(self.turn, self.turn_once, weight)
        moments = matrix.divided(matrix.add(earlier, self.last_moments), 2)
        self.moments_once = matrix.blend(self.moments_once, moments, weight)
        self.moments = matrix.blend(self.moments, self.moments_once, weight)
        self._regress(memory)
        return True

    def _regress(self, memory: i64) -> None:
        recent, residual = self.recent, vector.sub(self.turn, self._predict((1, 2, 3)))
        recent.gravity_turn = approach(recent.gravity_turn, vector.square(self.turn), memory)
        recent.residual = approach(recent.residual, vector.square(residual), memory)
        for wiring in recent.wirings:
            x, y = self._predict(wiring.axes), residual if wiring.partial() else self.turn
            product = x[0] * y[0] + x[1] * y[1] + x[2] * y[2]
            wiring.square = approach(wiring.square, vector.square(x), memory)
            wiring.product = approach(wiring.product, product, memory)

    def _predict(self, axes: Vec) -> Vec:
        p, q, r = self._moment(axes[0]), self._moment(axes[1]), self._moment(axes[2])
        return r[1] - q[2], p[2] - r[0], q[0] - p[1]

    def _moment(self, axis: i64) -> Vec:
        if axis < 0:
            return vector.times(matrix.row(self.moments, -axis - 1), -1)
        return matrix.row(self.moments, axis - 1) if axis > 0 else vector.zero()
