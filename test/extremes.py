"""Seeded runs of extreme settings and inputs, on which compiled and uncompiled code must agree."""

import math
import random

import bodies

from quat_attitude.settings import SPECS
from quat_attitude.wire import inputs

EXTREMES = (
    0.0,
    1e-300,
    1e-9,
    1.0,
    9.81,
    34.9,
    127.99,
    128.0,
    2047.9,
    9999.0,
    1e300,
    math.inf,
    math.nan,
)


def generate(seed):
    generator = random.Random(seed)
    if seed % 4 == 3:
        return {}, extreme_drive(generator)
    return extreme_settings(generator, live_only=False), extreme_entries(generator)


def extreme_settings(generator, live_only):
    values = {}
    for name, spec in SPECS.items():
        if generator.random() < 0.25 and (spec.live or not live_only):
            amounts = [spec.low, spec.high, generator.uniform(spec.low, spec.high)]
            if spec.choices:
                values[name] = generator.choice(spec.choices)
            elif spec.low < spec.high:
                chosen = generator.choices(amounts, k=spec.count)
                if spec.count == 9:  # a triangle, which can be inverted
                    chosen[3] = chosen[6] = chosen[7] = 0.0
                values[name] = chosen if spec.count > 1 else chosen[0]
    return values


def extreme_entries(generator):
    """Give spells in which each field is steady, noisy or extreme, between all other inputs."""

    def source(usual):
        size, mode = generator.choice(EXTREMES), generator.randrange(7)
        signs = [generator.choice((-1, 1)) for _ in usual]
        return (
            lambda: tuple(size * sign for sign in signs),
            lambda: tuple(size * generator.uniform(-1, 1) for _ in usual),
            lambda: tuple(generator.choice(EXTREMES) * sign for sign in signs),
            lambda: tuple(part * (1 + generator.uniform(-1, 1)) for part in usual),
            lambda: usual,
        )[min(mode, 4)]

    now = stamp = generator.choice((0, 10**18))
    aided = generator.random() < 0.6
    for _ in range(25):
        gyro, accel = source((0.01, 0.0, -0.02)), source((0.5, 0.0, 9.8))
        driver, field = source((0.0, 0.0, 0.0, 0.0)), source((0.0019, -0.0019, 0.0019))
        if generator.random() < 0.5:
            field = source((2e-5, 0.0, -4e-5))
        aim, reference = source((0.0, 1.0, 0.0, 0.0)), source((0.5, 0.5, 0.5, 0.5))
        aim_rate, variances = source((0.0, 69.0, -69.0)), source((1e-4, 1e-4, 1e-4))
        twist, enu = source((1.0, 0.0, 0.0, 0.0)), source((200.0, -100.0, 0.0))
        place, mounting = source((48.0, 179.99999, 500.0)), source((0.0, 0.0, 0.0, 0.0))
        speed_variances = source((0.0, 0.0, 0.0))
        step = generator.choice((0, 1, 10**5, 10**7, 10**8, 10**8, 5 * 10**8, 10**9, -(10**7)))
        for _ in range(generator.choice((3, 60))):
            now, stamp = now + abs(step), stamp + step
            yield inputs.IMU, now, stamp, gyro() + accel() + driver()
            yield inputs.MAG, now, stamp + generator.choice((0, 4 * 10**7)), field() + mounting()
            yield inputs.SETPOINT, now, 0, (*aim(), inputs.IN_THE_WORLD, *aim_rate())
            if aided:
                late = generator.choice((0, 0, 0, 7 * 10**8, -9 * 10**7))
                yield inputs.ODOMETRY, now, stamp - late, twist() + speed_variances() + mounting()
                if step != 10**8:
                    yield inputs.VELOCITY, now, stamp - late, enu() + speed_variances()
                near = tuple(part + generator.uniform(0, 1e-3) for part in place())
                yield inputs.FIX, now, stamp - late, (*near, 0.0) + speed_variances()
            if generator.random() < 0.02:
                late = generator.choice((0, 3 * 10**8, -5 * 10**8, 10**17))
                yield inputs.REFERENCE, now, stamp - late, reference() + variances()
        odd = generator.randrange(12)
        if odd < 3:
            yield (inputs.SILENCE, inputs.RESET, inputs.ZERO_YAW)[odd], 0, 0, ()
        elif odd == 3:
            yield inputs.MOUNTING, 0, 0, reference()
        elif odd == 4:
            yield extreme_settings(generator, live_only=True)
        elif odd == 5:
            stamp = generator.randrange(-4 * 10**18, 4 * 10**18)


def extreme_drive(generator):
    """Junk seldom gets an aid locked on, so these aids are right until they are very wrong."""
    body = bodies.Body(generator.random())
    car = bodies.Vehicle(body, generator.choice((0.0, 30.0, -240.0)))
    for _ in range(12):
        gain, other = (generator.choice((1, 1, 1, 1, -1, 0, 1.3, 50)) for _ in range(2))
        car.wheels = lambda speed, gain=gain: gain * speed
        car.receiver = lambda enu, other=other: bodies.times(enu, other)
        body.hz, size = generator.choice((2, 5, 10)), generator.choice((0.1, 1, 1, 10, 100))
        car.drive(3, size * generator.uniform(-2, 2), size * generator.uniform(-0.2, 0.2))
    return body.entries
