"""What the noise model sees: logarithms of sizes, none of which depends on the IMU's mounting.

docs/noise-model.md lists them. A size has a floor, in millionths of its SI unit, under which it
makes little difference.
"""

from typing import Final

from quat_attitude.core import q24, vector
from quat_attitude.core.formats import ns_to_q24
from quat_attitude.core.logarithm import NEPER, exp, log
from quat_attitude.core.q24 import SQUARE, UNIT, micro
from quat_attitude.core.scalar import div, ratio, shift, sqrt
from quat_attitude.core.vector import Vec
from quat_attitude.core.word import i64
from quat_attitude.engine.checkpoint import ANGLE, BIAS, CRUISE, MEDIUM, VELOCITY
from quat_attitude.engine.estimation.constraints import Constraints, Observation
from quat_attitude.engine.estimation.kalman import Kalman, along
from quat_attitude.engine.estimation.model import FASTEST, Motion
from quat_attitude.engine.network import Units

LONGEST: Final[i64] = 10_000 * UNIT  # seconds, that an age counts up to


class Features:
    """One window's, in Q16. Each lies between -1 and 4."""

    def __init__(self, units: list[Units]) -> None:
        self.units = units
        self.count: i64 = 0
        self.last: Vec = (0, 0, 0)

    def add(self, value: i64) -> None:
        self.last, self.count = (self.last[1], self.last[2], value), self.count + 1
        if self.count % 3 == 0:
            self.units[self.count // 3 - 1].values = self.last

    def skip(self, count: i64) -> None:
        for _ in range(count):
            self.add(0)

    def flag(self, value: bool) -> None:
        self.add(NEPER if value else 0)

    def fading(self, age: i64, seconds: i64, height: i64) -> None:
        """Add what falls from `height` to half of that in so many seconds."""
        self.add(div(height * seconds * UNIT * NEPER, seconds * UNIT + age))

    def power(self, square: i64, floor: i64) -> None:
        self.add(_log_ratio(square, micro(floor) * micro(floor)) - NEPER)

    def size(self, v: Vec, floor: i64) -> None:
        self.power(q24.square(v), floor)

    def optional(self, square: i64, floor: i64) -> None:
        """Add a size that is usually absent, and then gives zero."""
        self.add(_log_ratio(square, micro(floor) * micro(floor)) * 3 // 4)

    def parts(self, v: Vec, up: Vec, floor: i64) -> None:
        """Add the sizes of a vector's level and vertical parts."""
        v = vector.saturate(v, 32 * UNIT)
        vertical = q24.dot(v, up)
        self.power(vector.square(v) - vertical * vertical, floor)
        self.power(vertical * vertical, floor)

    def surprise(self, p: Kalman, seen: Observation) -> None:
        """Add the size of a residual over the σ that the filter's own errors would give it."""
        total: i64 = 0
        for axis in range(3):
            square = q24.square(vector.along(0, vector.component(seen.residual, axis)))
            if square > 0:
                variance = p.variance_of(seen.h, axis) + SQUARE // 100_000_000
                total += exp(log(square) - log(variance) + log(UNIT))
        self.add(_log_ratio(total, UNIT * 9 // 100) - NEPER)


class Trend:
    """A vector's means over about 1, 6 and 40 s, or over all the time that there has been."""

    def __init__(self) -> None:
        self.age: i64 = 0
        self.last: Vec = (0, 0, 0)
        self.change: Vec = (0, 0, 0)  # from the one before
        self.fast: Vec = (0, 0, 0)
        self.slow: Vec = (0, 0, 0)
        self.lasting: Vec = (0, 0, 0)

    def follow(self, v: Vec, seconds: i64) -> None:
        age, seconds = self.age, max(1, min(seconds, 100 * UNIT))
        self.change = vector.sub(v, self.last) if age > 0 else vector.zero()
        self.fast = vector.blend(self.fast, v, ratio(seconds, seconds + min(age, UNIT)))
        self.slow = vector.blend(self.slow, v, ratio(seconds, seconds + min(age, 6 * UNIT)))
        self.lasting = vector.blend(self.lasting, v, ratio(seconds, seconds + age))
        self.last, self.age = v, min(age + seconds, 40 * UNIT)


class ImuTrends:
    """What the features of the IMU and of the filter remember."""

    def __init__(self) -> None:
        self.age: i64 = 0  # seconds
        self.gyro, self.accel = Trend(), Trend()  # in the sensor
        self.rate, self.acceleration = Trend(), Trend()  # in the level frame
        self.surge = Trend()  # the acceleration that cruising does not explain, in the sensor
        self.sway = Trend()  # likewise, the velocity, in the level frame
        self.command = Trend()
        self.powers: Vec = (0, 0, 0)  # mean squares over 2 s: sway, tilt rate and yaw rate
        self.tilt_corrections: Vec = (0, 0, 0)  # fading sums
        self.bias_corrections: Vec = (0, 0, 0)
        self.first_accel: Vec = (0, 0, 0)

    def drag(self, m: Motion) -> Vec:
        """Give the specific force across its usual direction, less what that was at first."""
        accel, thrust = m.window.accel.mean(), q24.direction(self.accel.lasting, UNIT // 100)
        self.first_accel = self.first_accel if self.accel.age else vector.saturate(accel, FASTEST)
        change = vector.saturate(vector.sub(accel, self.first_accel), 8 * UNIT)
        return vector.sub(change, q24.scale(thrust, q24.dot(change, thrust)))

    def follow(self, p: Kalman, m: Motion, constraints: Constraints) -> None:
        first, seconds, sway = self.rate.age == 0, m.seconds, constraints.cruising.residual
        self.gyro.follow(m.window.gyro.mean(), seconds)
        self.accel.follow(vector.saturate(m.window.accel.mean(), FASTEST), seconds)
        self.rate.follow(m.level_rate, seconds)
        self.acceleration.follow(m.acceleration, seconds)
        surge = vector.sub(q24.undo(m.rotation, m.acceleration), q24.cross(m.rate, p.value(CRUISE)))
        self.surge.follow(vector.saturate(surge, FASTEST), seconds)
        self.sway.follow(sway, seconds)
        self.command.follow(m.command, seconds)
        tilting, yawing = q24.square(vector.flat(m.level_rate)), m.level_rate[2] * m.level_rate[2]
        powers: Vec = (self.powers[0], tilting, yawing) if first else self.powers
        weight = ratio(seconds, seconds + 2 * UNIT)
        self.powers = vector.blend(powers, (q24.square(sway), tilting, yawing), weight)

    def means(self) -> list[int]:
        """Give what another filter needs to carry on from here."""
        means = [mean for t in self._each() for mean in (t.last, t.fast, t.slow, t.lasting)]
        roots = [sqrt(power) for power in self.powers]
        return roots + [part for mean in [self.first_accel, *means] for part in mean]

    def resume(self, means: list[int]) -> None:
        vectors = [(means[i], means[i + 1], means[i + 2]) for i in range(0, len(means), 3)]
        (x, y, z), self.first_accel, *rest = vectors
        self.powers = _square(x), _square(y), _square(z)
        for i, trend in enumerate(self._each()):
            trend.last, trend.fast, trend.slow, trend.lasting = rest[4 * i : 4 * i + 4]
            trend.age = min(self.age, 40 * UNIT)

    def _each(self) -> list[Trend]:
        return [self.gyro, self.accel, self.rate, self.acceleration, self.surge, self.sway]

    def note_corrections(self, p: Kalman) -> None:
        tilt, bias = vector.flat(p.blocks[ANGLE].correction), p.blocks[BIAS].correction
        self.tilt_corrections = vector.add(q24.scale(self.tilt_corrections, micro(960_000)), tilt)
        self.bias_corrections = vector.add(q24.scale(self.bias_corrections, micro(980_000)), bias)

    def show(self, f: Features, p: Kalman, m: Motion, constraints: Constraints) -> None:
        self._show_sensors(f, m)
        self._show_motion(f, m)
        f.surprise(p, constraints.cruising)
        f.surprise(p, constraints.not_turning)
        self._show_filter(f, p, m, constraints.drag)

    def _show_sensors(self, f: Features, m: Motion) -> None:
        window, up, gyro, accel = m.window, m.rotation[2], self.gyro, self.accel
        f.flag(True)
        f.add(min(log(UNIT + ns_to_q24(window.gap_ns)) - log(UNIT), 4 * NEPER))
        f.fading(self.age, 1, 2)
        f.fading(self.age, 10, 1)
        hz = min(div(window.gyro.count * UNIT * 1024, m.seconds), 1 << 30)
        f.add(_log_ratio(hz * hz, 900 << 20) - NEPER)
        f.power(window.gyro.scatter(), 500)
        f.power(window.gyro.white(), 500)
        f.power(window.accel.scatter(), 10_000)
        f.power(window.accel.white(), 10_000)
        f.parts(gyro.change, up, 200)
        f.parts(vector.sub(gyro.fast, gyro.slow), up, 100)
        f.parts(accel.change, up, 5000)
        f.size(vector.sub(accel.fast, accel.slow), 2000)
        f.parts(gyro.slow, up, 100)
        f.parts(gyro.lasting, up, 50)
        f.size(vector.sub(accel.slow, accel.lasting), 2000)

    def _show_motion(self, f: Features, m: Motion) -> None:
        rate, accel, surge = self.rate, self.accel, self.surge
        f.parts(rate.last, (0, 0, UNIT), 200)
        f.parts(rate.fast, (0, 0, UNIT), 100)
        f.parts(rate.slow, (0, 0, UNIT), 100)
        f.parts(rate.lasting, (0, 0, UNIT), 50)
        # Does the accelerometer bear out the tilting that the gyro reads? Its means are 5 s apart.
        tilted = vector.times(q24.cross(q24.undo(m.rotation, rate.slow), accel.slow), 5)
        f.size(vector.add(vector.sub(accel.fast, accel.slow), tilted), 2000)
        f.size(self.acceleration.change, 5000)
        f.parts(self.acceleration.last, (0, 0, UNIT), 10_000)
        f.parts(self.acceleration.slow, (0, 0, UNIT), 5000)
        f.size(surge.last, 10_000)
        f.size(surge.fast, 10_000)
        f.size(surge.slow, 5000)
        f.size(surge.lasting, 2000)
        f.parts(self.sway.last, (0, 0, UNIT), 5000)
        f.size(self.sway.slow, 5000)

    def _show_filter(self, f: Features, p: Kalman, m: Motion, drag: Vec) -> None:
        up = m.rotation[2]
        f.size(m.velocity, 30_000)
        f.size(p.value(CRUISE), 30_000)
        f.parts(p.value(BIAS), up, 50)
        f.power(total(vector.flat(p.variances(ANGLE))), 500)
        vertical = p.variance_of(along(BIAS, up), 0)
        f.power(total(p.variances(BIAS)) - vertical, 30)
        f.power(vertical, 30)
        f.power(total(vector.flat(p.variances(VELOCITY))), 20_000)
        f.size(self.tilt_corrections, 100)
        f.size(self.bias_corrections, 10)
        f.size(drag, 30_000)
        f.optional(_square(max(0, p.value(MEDIUM)[2])), 200_000)
        f.power(p.variances(MEDIUM)[2], 30_000)
        x, y, z = self.command.fast
        f.optional(q24.square((x, y, 0)), 100)
        f.optional(q24.square((0, 0, z)), 100)
        f.optional(
            q24.square(vector.sub(self.command.fast, self.rate.fast)) if x or y or z else 0, 100
        )


def total(v: Vec) -> i64:
    return v[0] + v[1] + v[2]


def _square(value: i64) -> i64:
    return q24.square((value, 0, 0))


def _log_ratio(square: i64, floor: i64) -> i64:
    """Give ln(1 + square / floor) / 4, up to 5."""
    return min(shift(log(max(0, square) + floor) - log(floor), 2), 5 * NEPER) if square > 0 else 0
