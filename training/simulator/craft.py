"""Platforms that float, fly, point or are carried. `go` is 0 while one waits, and then 1."""

from __future__ import annotations

import numpy as np

from quat_attitude.floats import GRAVITY, Array, turn
from quat_attitude.simulation import ease

from .curves import Draw, xyz
from .motion import UP, Motion, heading, pivoted
from .rotations import about, along_thrust, compose, from_angles, to_body, to_world


def boat(draw: Draw, go: Array) -> Motion:
    """The waves move it even while it is moored."""
    sea, top = draw.uniform(0.02, 0.15), draw.uniform(1, 6)

    def waves(period: float) -> Array:
        periods = period * draw.rng.uniform(0.7, 1.4, (4, 1))
        cycles = draw.t / periods + draw.rng.random((4, 1))
        return np.asarray(sea * np.sin(2 * np.pi * cycles).sum(axis=0) / np.sqrt(2))

    speed = draw.smooth(go * draw.steps(20, 60, lambda: top * draw.pick(0.3, 1, 1)), 3)
    rudder = draw.steps(8, 25, lambda: draw.pick(0, draw.normal(0.1)))
    course = heading(draw, draw.smooth(go * rudder, 2))
    attitude = from_angles(course + 0.1 * waves(7), 0.4 * waves(4), waves(5))
    orbit = draw.pick(3, 3, draw.uniform(0, 3)) * xyz(waves(7), waves(7), waves(6))
    offset = orbit + to_world(attitude, xyz(z=draw.uniform(0, 2)))
    return Motion(attitude, to_world(about(2, course), xyz(speed)) + draw.derivative(offset))


def boat_in_a_current(draw: Draw, go: Array) -> Motion:
    """Its log measures the speed through the water."""
    body = boat(draw, go)
    body.odometry = draw.smooth(to_body(body.attitude, body.velocity)[:, :1], 2)
    body.velocity += (draw.vector(0.5) + draw.pick(0, 0.15) * draw.wander(30, 3)) * (1, 1, 0)
    return body


def multirotor(draw: Draw, go: Array) -> Motion:
    top, airborne = draw.uniform(1.5, 8), draw.smooth(go, 1)[:, None]
    wanted = draw.steps(4, 15, lambda: draw.chance(2 / 3) * top * draw.vector((0.7, 0.7, 0.1)))
    velocity = draw.smooth(go[:, None] * wanted, 1 + top / 8) + 0.08 * airborne * draw.jitter(
        0.6, 3
    )
    yaw_rate = draw.smooth(go * draw.steps(3, 12, lambda: draw.pick(0, 0, draw.normal(0.4))), 0.5)
    wind = draw.vector(2) + draw.pick(0, draw.log_uniform(0.1, 1)) * draw.jitter(2, 3)
    return _flown(draw, airborne, velocity, wind * (1, 1, 0), yaw_rate)


def indoor_drone(draw: Draw, go: Array) -> Motion:
    """It stays near one place, in anything from a hover to a race."""
    airborne, seconds = draw.smooth(go, 1), draw.log_uniform(0.5, 4)
    position = draw.log_uniform(0.075, 1.5) * seconds**2 * draw.wander(seconds, 3) * (1, 1, 0.3)
    gusts = draw.log_uniform(0.01, 0.08) * draw.jitter(0.3, 3)
    velocity = airborne[:, None] * (draw.derivative(position) + gusts)
    yaw_rate = draw.log_uniform(0.01, 0.6) * draw.wander(draw.log_uniform(0.5, 5))[:, 0]
    return _flown(draw, airborne[:, None], velocity, xyz(), airborne * yaw_rate)


def orbiting_drone(draw: Draw, go: Array) -> Motion:
    """It flies circles or figures of eight, and keeps its heading or turns with them."""
    airborne, pace = draw.smooth(go, 1)[:, None], draw.pick(-1, 1) * draw.log_uniform(0.2, 1.3)
    phase = pace * draw.t[:, None] * (1, draw.pick(1, 1, 2), 1) + draw.uniform(0, 7) + (0, 1.6, 0)
    velocity = draw.log_uniform(0.4, 4) * min(1, 0.6 / abs(pace)) * np.sin(phase) * (1, 1, 0.1)
    velocity += draw.log_uniform(0.01, 0.1) * draw.jitter(0.3, 3)
    yaw_rate = draw.pick(0, pace, draw.normal(0.3)) + 0.05 * draw.jitter(0.5)
    return _flown(draw, airborne, airborne * velocity, xyz(), (airborne * yaw_rate)[:, 0])


def aeroplane(draw: Draw, go: Array) -> Motion:
    bank = draw.smooth(draw.steps(8, 30, lambda: draw.pick(0, draw.uniform(-0.6, 0.6))), 1)
    bank = draw.pick(bank, bank, draw.uniform(0.1, 0.4) * draw.wander(draw.uniform(6, 20))[:, 0])
    return _fixed_wing(draw, go, draw.uniform(15, 35) * draw.smooth(go, 3), bank)


def jet(draw: Draw, go: Array) -> Motion:
    """Up to 250 m/s. It banks so slowly that the specific force looks like gravity."""
    top = draw.uniform(40, 250)
    run_up = 1 if go[0] else ease(draw.integral(go), 0, top / draw.uniform(2, 4))
    weave = np.sin(draw.t / draw.uniform(8, 40) + draw.uniform(0, 2 * np.pi))
    turns = draw.smooth(draw.steps(20, 60, lambda: draw.pick(-1, 0, 1)), draw.uniform(2, 8))
    bank = draw.uniform(0.1, 0.6) * draw.pick(weave, turns) * run_up**2
    return _fixed_wing(draw, go, top * run_up * go, bank)


def hand_held(draw: Draw, go: Array) -> Motion:
    """It is waved or tumbled through any attitude, and perhaps put down now and then."""
    resting = draw.pick(0, 0.3)
    held = draw.smooth(go * draw.steps(5, 30, lambda: not draw.chance(resting)), 0.4)[:, None]
    seconds = draw.log_uniform(0.2, 1.5)
    swing = draw.log_uniform(0.2, 2.5) * seconds * draw.wander(seconds, 3) * (1.5, 0.7, 1)
    angles = held * (swing + 0.003 * draw.jitter(0.05, 3))
    yaw, pitch, roll = angles.T
    if draw.chance(0.3):
        roll = roll + draw.integral(held * draw.wander(3))[:, 0]
    body = pivoted(draw, from_angles(yaw + draw.uniform(-np.pi, np.pi), pitch, roll))
    body.velocity += draw.derivative(held * draw.log_uniform(0.01, 0.3) * draw.wander(0.5, 3))
    return body


def waved(draw: Draw, go: Array) -> Motion:
    """Steady swings about every axis and along each, as on a motion rig."""
    moving = draw.smooth(go, 0.5)[:, None]

    def swings(slowest: float, fastest: float) -> Array:
        paces, phases = draw.rng.uniform(slowest, fastest, 3), draw.rng.uniform(0, 2 * np.pi, 3)
        return np.asarray(
            moving * draw.rng.uniform(0.4, 1, 3) * np.sin(draw.t[:, None] * paces + phases)
        )

    yaw, pitch, roll = (draw.log_uniform(0.3, 1.2) * swings(0.3, 1.5) * (2, 0.8, 1)).T
    attitude = from_angles(yaw + draw.uniform(-np.pi, np.pi), pitch, roll)
    return Motion(attitude, draw.pick(0, draw.log_uniform(0.1, 0.8)) * swings(0.9, 3.2))


def hoisted(draw: Draw, go: Array) -> Motion:
    """A gantry's load: it moves along every axis, and never turns."""
    attitude = from_angles(draw.uniform(-np.pi, np.pi) + 0 * go, 0 * go, 0 * go)
    velocity = draw.log_uniform(0.5, 3) * draw.wander(draw.log_uniform(2, 6), 3)
    return Motion(attitude, draw.smooth(draw.smooth(go, 1)[:, None] * velocity, 0.7))


def pointer(draw: Draw, go: Array) -> Motion:
    """An antenna or a gimbal, at rates from a crawl to a slew."""
    top = draw.log_uniform(0.001, 0.5)
    wanted = draw.steps(5, 120, lambda: draw.vector(top) * (draw.rng.random(3) < (0.5, 0.5, 0.15)))
    yaw_rate, pitch_rate, roll_rate = draw.smooth(go[:, None] * wanted, draw.log_uniform(0.1, 1)).T
    pitch = draw.normal(0.2) + draw.integral(pitch_rate)
    return pivoted(draw, from_angles(heading(draw, yaw_rate), pitch, draw.integral(roll_rate)))


def slow_turn(draw: Draw, go: Array) -> Motion:
    """0.08 to 25 °/s about the vertical."""
    rate = np.radians(draw.log_uniform(0.08, draw.pick(1, 25)))
    return _constant_rate(draw, go, xyz(z=draw.pick(-1, 1) * rate))


def turn_and_stop(draw: Draw, go: Array) -> Motion:
    """Only when it stops does a turn from the first sample show for what it was."""
    return slow_turn(draw, go * (draw.t < draw.onset()))


def gliding(draw: Draw, go: Array) -> Motion:
    """It rocks gently all the time, as under water, and its turns are slow and steady."""
    rate = np.radians(draw.log_uniform(0.1, 3))
    yaw_rate = draw.smooth(draw.steps(3, 90, lambda: rate * draw.pick(-1, 0, 1, 1)), 1)
    seconds = draw.log_uniform(0.5, 3)
    pitch, roll = draw.log_uniform(8e-4, 0.01) * seconds * draw.wander(seconds, 2).T
    attitude = from_angles(heading(draw, yaw_rate), pitch, roll)
    return Motion(attitude, to_world(attitude, xyz(draw.pick(0, 1, 2) + 0 * go)))


def slow_pitch(draw: Draw, go: Array) -> Motion:
    """0.05 to 2 °/s."""
    rate = draw.pick(-1, 1) * np.radians(draw.log_uniform(0.05, draw.pick(0.4, 2)))
    return _constant_rate(draw, go, xyz(y=rate))


def holding(draw: Draw, go: Array) -> Motion:
    """A controller holds the gyro's reading at zero, so the body turns at minus its bias."""
    bias = draw.vector(np.radians(draw.log_uniform(0.02, 0.2)))
    bias[2] = draw.pick(-1, 1) * np.radians(draw.log_uniform(0.1, 4))
    rate = -bias * draw.pick((0, 0, 1), (1, 1, 1))  # gravity may have shown the bias of x and y
    body = _constant_rate(draw, (draw.t > draw.uniform(2, 10)).astype(float), rate)
    body.gyro_bias = bias
    return body


def spacecraft(draw: Draw, go: Array) -> Motion:
    attitude = compose(turn(draw.vector(1.5)), pointer(draw, go).attitude)
    return Motion(attitude, np.zeros((draw.count, 3)), weightless=True)


def _flown(draw: Draw, airborne: Array, velocity: Array, wind: Array, yaw_rate: Array) -> Motion:
    """Tilt a multirotor's thrust against its drag. A real one wobbles about that."""
    drag = draw.log_uniform(0.15, 0.5) * (velocity - airborne * wind)
    attitude = along_thrust(draw.derivative(velocity) + UP + drag, heading(draw, yaw_rate))
    wobble = draw.pick(0, 1, 1) * draw.log_uniform(0.001, 0.012) * airborne
    wobble = wobble * (draw.jitter(draw.log_uniform(0.05, 0.3), 3) + 0.5 * draw.jitter(3, 3))
    return Motion(compose(attitude, turn(wobble)), velocity)


def _fixed_wing(draw: Draw, go: Array, airspeed: Array, bank: Array) -> Motion:
    """Fly coordinated turns in a steady wind, after 12 s on the runway."""
    airborne = go if go[0] else draw.smooth(draw.integral(go) > 12, 2)
    gusts = draw.pick(1, 1, 0.1)
    bank = airborne * (bank + 0.02 * gusts * draw.jitter(0.5)[:, 0])
    climb = draw.smooth(draw.steps(10, 40, lambda: draw.normal(0.06)), 2)
    climb = (
        (climb + 0.005 * gusts * draw.jitter(0.5)[:, 0]) * airborne * min(1, 35 / airspeed.max())
    )
    yaw = heading(draw, -GRAVITY * np.tan(bank) / np.maximum(airspeed, 5))
    wind = airborne[:, None] * draw.vector((2, 2, 0))
    velocity = to_world(from_angles(yaw, -climb), xyz(airspeed)) + wind
    return Motion(from_angles(yaw, -climb - 0.04 * airborne, bank), velocity)


def _constant_rate(draw: Draw, go: Array, rate: Array) -> Motion:
    elapsed = draw.integral(draw.smooth(go, draw.log_uniform(0.03, 1)))
    start = about(2, draw.uniform(-np.pi, np.pi))
    return pivoted(draw, compose(start, turn(np.outer(elapsed, rate))))
