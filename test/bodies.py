"""The simulated bodies that play the scenarios.

They must give the same numbers everywhere, so they use only + - * /, the square root and a seeded
generator. `sum` is avoided too, since Python 3.12 changed how it rounds.
"""

import math
import random

from quat_attitude.journal import recompute
from quat_attitude.journal.portable import to_names
from quat_attitude.journal.records import Recall
from quat_attitude.settings import Settings
from quat_attitude.wire import inputs
from quat_attitude.wire.config import start

GRAVITY = 9.80665
FIELD = (0.0, 20e-6, -42e-6)
ZERO = (0.0, 0.0, 0.0)
NO_ORIENTATION = (0.0, 0.0, 0.0, 0.0)
NAN = (math.nan,) * 3
SECOND = 10**9


def product(a, b):
    aw, ax, ay, az = a
    bw, bx, by, bz = b
    return (
        aw * bw - ax * bx - ay * by - az * bz,
        aw * bx + ax * bw + ay * bz - az * by,
        aw * by - ax * bz + ay * bw + az * bx,
        aw * bz + ax * by - ay * bx + az * bw,
    )


def turn(vector):
    """Give about the rotation by a small vector."""
    x, y, z = (part / 2 for part in vector)
    size = math.sqrt(1 + x * x + y * y + z * z)
    return 1 / size, x / size, y / size, z / size


def rotated(q, v):
    w, x, y, z = q
    return product(product(q, (0.0, *v)), (w, -x, -y, -z))[1:]


def plus(a, b):
    return tuple(x + y for x, y in zip(a, b, strict=True))


def times(v, factor):
    return tuple(x * factor for x in v)


def wave(cycles):
    """Give something like the sine of so many turns, from two parabolas."""
    x = 2 * (cycles % 1) - 1
    return 4 * x * (abs(x) - 1)


def waving(t):
    return 1.1 * wave(0.31 * t + 0.25), 0.9 * wave(0.23 * t + 0.25), 1.3 * wave(0.11 * t)


def shaking(t):
    return 1.5 * wave(0.7 * t + 0.25), wave(0.9 * t + 0.25), wave(1.1 * t + 0.25)


class Body:
    """A rigid body with an IMU and a driver, whose traits a scenario may change as it goes."""

    def __init__(self, seed):
        self.random = random.Random(seed)
        self.entries = []
        self.q = (1.0, 0.0, 0.0, 0.0)
        self.to_body = (1.0, 0.0, 0.0, 0.0)  # q is the sensor's attitude; this undoes its mounting
        self.hz = 10
        self.arrival_ns = 5 * SECOND
        self.stamp_ns = 1_700_000_000 * SECOND
        self.bias = (0.004, -0.003, 0.005)
        self.noise = 1.0
        self.iron = None  # None: no magnetometer
        self.field = lambda reading: reading
        self.report = lambda gyro, accel: gyro + accel + NO_ORIENTATION
        self.stamp = lambda stamp_ns: stamp_ns

    def sensed(self, world):
        w, x, y, z = self.q
        return rotated((w, -x, -y, -z), world)

    def noisy(self, v, size):
        return tuple(x + size * self.noise * (2 * self.random.random() - 1) for x in v)

    def move(self, seconds, rate=ZERO, push=ZERO, each=None):
        """Turn and accelerate, in the body's axes: steadily, or by functions of time."""
        for i in range(round(seconds * self.hz)):
            spin, force = (f(i / self.hz) if callable(f) else f for f in (rate, push))
            self.q = product(self.q, turn(times(spin, 1 / self.hz)))
            self.wait(1 / self.hz)
            gyro = self.noisy(plus(spin, self.bias), 0.001)
            accel = self.noisy(plus(force, self.sensed((0.0, 0.0, GRAVITY))), 0.02)
            self.send(inputs.IMU, self.report(gyro, accel))
            if self.iron is not None:
                self.send(
                    inputs.MAG, self.field(self.noisy(plus(self.sensed(FIELD), self.iron), 3e-7))
                )
            if each:
                each()

    def wait(self, seconds):
        self.arrival_ns += round(seconds * SECOND)
        self.stamp_ns += round(seconds * SECOND)

    def send(self, kind, values=(), late_s=0.0):
        stamp_ns = self.stamp(self.stamp_ns - round(late_s * SECOND))
        self.entries.append((kind, self.arrival_ns, stamp_ns, tuple(values)))

    def aim(self, wxyz, rate=ZERO):
        self.send(inputs.SETPOINT, (*wxyz, inputs.IN_THE_WORLD, *rate))

    def refer(self, error=ZERO, variances=ZERO, late_s=0.0):
        wxyz = product(turn(error), product(self.q, self.to_body))
        self.send(inputs.REFERENCE, wxyz + variances, late_s)

    def restart(self, absence_s):
        """Recall what the run so far has learned."""
        settings = Settings()
        pipeline = start(settings)
        recompute.play(pipeline, settings, self.entries, lambda _: None)
        self.entries.append(Recall(to_names(pipeline.checkpoint()), absence_s * SECOND))

    def change(self, **settings):
        self.entries.append(settings)


class Vehicle:
    """Drives a body along its x, with odometry and a receiver whose faults may change."""

    def __init__(self, body, speed=0.0):
        body.hz, self.body, self.speed = 5, body, speed
        self.wheels = self.receiver = None  # else a function of the true reading
        self.variances = ZERO

    def drive(self, seconds, surge=0.0, turning=0.0):
        for _ in range(round(seconds * self.body.hz)):
            self.speed += surge / self.body.hz
            push = surge, self.speed * turning, 0.0
            self.body.move(1 / self.body.hz, (0.0, 0.0, turning), push, self.report)

    def weave(self, times):
        for _ in range(times):
            self.drive(1.6, 2.0, 0.2)
            self.drive(1.6, -2.0, -0.2)

    def report(self):
        if self.wheels:
            self.body.send(inputs.ODOMETRY, (self.wheels(self.speed), 0, 0, 0, *self.variances))
        if self.receiver:
            enu = rotated(product(turn((0.0, 0.0, 1.5)), self.body.q), (self.speed, 0.0, 0.0))
            self.body.send(inputs.VELOCITY, self.receiver(enu) + self.variances)
