"""The noise model's inputs: logarithms of magnitudes, which do not depend on the IMU's mounting.

docs/noise-model.md lists them. Each has a floor, in millionths of its SI unit: well below that,
the feature is nearly constant.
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

LONGEST_AGE: Final[i64] = 10_000 * UNIT  # seconds, at which an age saturates


class Features:
    """One window's features, in Q16, each from -1 to 4. Each method appends to them."""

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

    def decay(self, age: i64, seconds: i64, height: i64) -> None:
        """Add height / (1 + age / seconds), which has halved at an age of `seconds`."""
        self.add(div(height * seconds * UNIT * NEPER, seconds * UNIT + age))

    def power(self, square: i64, floor: i64) -> None:
        self.add(_log_ratio(square, micro(floor) * micro(floor)) - NEPER)

    def size(self, v: Vec, floor: i64) -> None:
        self.power(q24.square(v), floor)

    def optional(self, square: i64, floor: i64) -> None:
        """Add a magnitude that is usually absent. Zero gives a feature of zero."""
        self.add(_log_ratio(square, micro(floor) * micro(floor)) * 3 // 4)

    def parts(self, v: Vec, up: Vec, floor: i64) -> None:
        """Add the magnitudes of a vector's horizontal and vertical parts."""
        v = vector.saturate(v, 32 * UNIT)
        vertical = q24.dot(v, up)
        self.power(vector.square(v) - vertical * vertical, floor)
        self.power(vertical * vertical, floor)

    def normalised_residual(self, kf: Kalman, observation: Observation) -> None:
        """Add the sum of residual² / H P Hᵀ over the rows: the NIS, but without R."""
        total: i64 = 0
        for axis in range(3):
            square = q24.square(vector.along(0, vector.component(observation.residual, axis)))
            if square > 0:
                variance = kf.variance_of(observation.h, axis) + SQUARE // 100_000_000
                total += exp(log(square) - log(variance) + log(UNIT))
        self.add(_log_ratio(total, UNIT * 9 // 100) - NEPER)


class RunningMeans:
    """A vector's running means over about 1, 6 and 40 s, or since the start if that is less."""

    def __init__(self) -> None:
        self.age: i64 = 0
        self.last: Vec = (0, 0, 0)
        self.change: Vec = (0, 0, 0)  # `last`, less the value before it
        self.fast: Vec = (0, 0, 0)
        self.slow: Vec = (0, 0, 0)
        self.long_term: Vec = (0, 0, 0)

    def update(self, v: Vec, seconds: i64) -> None:
        age, seconds = self.age, max(1, min(seconds, 100 * UNIT))
        self.change = vector.sub(v, self.last) if age > 0 else vector.zero()
        self.fast = vector.blend(self.fast, v, ratio(seconds, seconds + min(age, UNIT)))
        self.slow = vector.blend(self.slow, v, ratio(seconds, seconds + min(age, 6 * UNIT)))
        self.long_term = vector.blend(self.long_term, v, ratio(seconds, seconds + age))
        self.last, self.age = v, min(age + seconds, 40 * UNIT)


class ImuMeans:
    """The running means behind the features of the IMU and of the filter."""

    def __init__(self) -> None:
        self.age: i64 = 0  # seconds
        self.gyro, self.accel = RunningMeans(), RunningMeans()  # in the sensor
        self.rate, self.acceleration = RunningMeans(), RunningMeans()  # in the level frame
        self.unmodelled_accel = RunningMeans()  # the acceleration less ω × cruise, in the sensor
        self.velocity_residual = RunningMeans()  # of the cruise constraint, in the level frame
        self.command = RunningMeans()
        self.mean_squares: Vec = (0, 0, 0)  # over 2 s: `velocity_residual`, tilt and yaw rates
        self.tilt_corrections: Vec = (0, 0, 0)  # leaky sums
        self.bias_corrections: Vec = (0, 0, 0)
        self.first_accel: Vec = (0, 0, 0)

    def drag(self, m: Motion) -> Vec:
        """Give the change of specific force since the start, normal to its mean direction."""
        accel, thrust = m.window.accel.mean(), q24.direction(self.accel.long_term, UNIT // 100)
        self.first_accel = self.first_accel if self.accel.age else vector.saturate(accel, FASTEST)
        change = vector.saturate(vector.sub(accel, self.first_accel), 8 * UNIT)
        return vector.sub(change, q24.scale(thrust, q24.dot(change, thrust)))

    def update(self, kf: Kalman, m: Motion, constraints: Constraints) -> None:
        first, seconds, residual = self.rate.age == 0, m.seconds, constraints.cruising.residual
        self.gyro.update(m.window.gyro.mean(), seconds)
        self.accel.update(vector.saturate(m.window.accel.mean(), FASTEST), seconds)
        self.rate.update(m.level_rate, seconds)
        self.acceleration.update(m.acceleration, seconds)
        centripetal = q24.cross(m.rate, kf.value(CRUISE))
        accel = vector.sub(q24.undo(m.rotation, m.acceleration), centripetal)
        self.unmodelled_accel.update(vector.saturate(accel, FASTEST), seconds)
        self.velocity_residual.update(residual, seconds)
        self.command.update(m.command, seconds)
        tilting, yawing = q24.square(vector.flat(m.level_rate)), m.level_rate[2] * m.level_rate[2]
        before: Vec = (self.mean_squares[0], tilting, yawing) if first else self.mean_squares
        weight = ratio(seconds, seconds + 2 * UNIT)
        self.mean_squares = vector.blend(before, (q24.square(residual), tilting, yawing), weight)

    def means(self) -> list[int]:
        """Give the running means as a flat list, for a checkpoint."""
        means = [mean for t in self._each() for mean in (t.last, t.fast, t.slow, t.long_term)]
        roots = [sqrt(power) for power in self.mean_squares]
        return roots + [part for mean in [self.first_accel, *means] for part in mean]

    def resume(self, means: list[int]) -> None:
        vectors = [(means[i], means[i + 1], means[i + 2]) for i in range(0, len(means), 3)]
        (x, y, z), self.first_accel, *rest = vectors
        self.mean_squares = _square(x), _square(y), _square(z)
        for i, trend in enumerate(self._each()):
            trend.last, trend.fast, trend.slow, trend.long_term = rest[4 * i : 4 * i + 4]
            trend.age = min(self.age, 40 * UNIT)

    def _each(self) -> list[RunningMeans]:
        return [
            self.gyro,
            self.accel,
            self.rate,
            self.acceleration,
            self.unmodelled_accel,
            self.velocity_residual,
        ]

    def note_corrections(self, kf: Kalman) -> None:
        tilt, bias = vector.flat(kf.blocks[ANGLE].correction), kf.blocks[BIAS].correction
        self.tilt_corrections = vector.add(q24.scale(self.tilt_corrections, micro(960_000)), tilt)
        self.bias_corrections = vector.add(q24.scale(self.bias_corrections, micro(980_000)), bias)

    def add_features(self, f: Features, kf: Kalman, m: Motion, constraints: Constraints) -> None:
        self._add_sensor_features(f, m)
        self._add_motion_features(f, m)
        f.normalised_residual(kf, constraints.cruising)
        f.normalised_residual(kf, constraints.zero_rate)
        self._add_filter_features(f, kf, m, constraints.drag)

    def _add_sensor_features(self, f: Features, m: Motion) -> None:
        window, up, gyro, accel = m.window, m.rotation[2], self.gyro, self.accel
        f.flag(True)
        f.add(min(log(UNIT + ns_to_q24(window.gap_ns)) - log(UNIT), 4 * NEPER))
        f.decay(self.age, 1, 2)
        f.decay(self.age, 10, 1)
        hz = min(div(window.gyro.count * UNIT * 1024, m.seconds), 1 << 30)
        f.add(_log_ratio(hz * hz, 900 << 20) - NEPER)
        f.power(window.gyro.variance(), 500)
        f.power(window.gyro.white(), 500)
        f.power(window.accel.variance(), 10_000)
        f.power(window.accel.white(), 10_000)
        f.parts(gyro.change, up, 200)
        f.parts(vector.sub(gyro.fast, gyro.slow), up, 100)
        f.parts(accel.change, up, 5000)
        f.size(vector.sub(accel.fast, accel.slow), 2000)
        f.parts(gyro.slow, up, 100)
        f.parts(gyro.long_term, up, 50)
        f.size(vector.sub(accel.slow, accel.long_term), 2000)

    def _add_motion_features(self, f: Features, m: Motion) -> None:
        rate, accel, unmodelled_accel = self.rate, self.accel, self.unmodelled_accel
        f.parts(rate.last, (0, 0, UNIT), 200)
        f.parts(rate.fast, (0, 0, UNIT), 100)
        f.parts(rate.slow, (0, 0, UNIT), 100)
        f.parts(rate.long_term, (0, 0, UNIT), 50)
        # The change of gravity that the gyro does not explain. The two means are 5 s apart.
        tilted = vector.times(q24.cross(q24.undo(m.rotation, rate.slow), accel.slow), 5)
        f.size(vector.add(vector.sub(accel.fast, accel.slow), tilted), 2000)
        f.size(self.acceleration.change, 5000)
        f.parts(self.acceleration.last, (0, 0, UNIT), 10_000)
        f.parts(self.acceleration.slow, (0, 0, UNIT), 5000)
        f.size(unmodelled_accel.last, 10_000)
        f.size(unmodelled_accel.fast, 10_000)
        f.size(unmodelled_accel.slow, 5000)
        f.size(unmodelled_accel.long_term, 2000)
        f.parts(self.velocity_residual.last, (0, 0, UNIT), 5000)
        f.size(self.velocity_residual.slow, 5000)

    def _add_filter_features(self, f: Features, kf: Kalman, m: Motion, drag: Vec) -> None:
        up = m.rotation[2]
        f.size(m.velocity, 30_000)
        f.size(kf.value(CRUISE), 30_000)
        f.parts(kf.value(BIAS), up, 50)
        f.power(total(vector.flat(kf.variances(ANGLE))), 500)
        vertical = kf.variance_of(along(BIAS, up), 0)
        f.power(total(kf.variances(BIAS)) - vertical, 30)
        f.power(vertical, 30)
        f.power(total(vector.flat(kf.variances(VELOCITY))), 20_000)
        f.size(self.tilt_corrections, 100)
        f.size(self.bias_corrections, 10)
        f.size(drag, 30_000)
        f.optional(_square(max(0, kf.value(MEDIUM)[2])), 200_000)
        f.power(kf.variances(MEDIUM)[2], 30_000)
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
