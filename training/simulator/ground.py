"""Platforms on wheels and legs. `go` is 0 while a platform waits at the start, and then 1."""

from __future__ import annotations

import numpy as np

from quat_attitude.floats import GRAVITY, Array, turn
from quat_attitude.simulation import ease

from .curves import Draw, norm, weighted, xyz
from .motion import Motion, driven, terrain
from .rotations import about, compose, from_angles, to_body, to_world


def rover(draw: Draw, go: Array) -> Motion:
    top = draw.uniform(0.3, 2)

    def manoeuvre() -> tuple[float, float]:
        spin, bend = (0.0, draw.normal(0.6)), (top, draw.normal(0.3))
        return weighted(draw.rng, {(0, 0): 3, spin: 3, (-0.4 * top, 0): 1, (top, 0): 6, bend: 7})

    speed, yaw_rate = draw.steps(3, 15, manoeuvre).T * go
    speed, yaw_rate = draw.smooth(speed, 0.4), draw.smooth(yaw_rate, 0.3)
    slope = terrain(draw, speed, 6, draw.pick(0, 0.12))
    rocking = draw.pick(0.001, 0.01) * draw.jitter(0.1, 2)
    return driven(draw, speed, yaw_rate, slope, rocking, xyz(0.2, 0, 0.3))


def car(draw: Draw, go: Array) -> Motion:
    top = draw.uniform(8, 25)
    speed = draw.smooth(go * draw.steps(12, 40, lambda: top * draw.pick(0, 0.5, 1, 1)), top / 6)
    lateral = draw.smooth(draw.steps(4, 15, lambda: draw.pick(0, draw.normal(1.5))), 1)
    yaw_rate = lateral * speed / (speed**2 + 30)
    rocking = 0.003 * draw.jitter(0.2, 2) + 0.005 * _suspension_load(draw, speed, yaw_rate)
    return driven(draw, speed, yaw_rate, terrain(draw, speed, 80, 0.05), rocking, xyz(1.2, 0, 0.4))


def town_car(draw: Draw, go: Array) -> Motion:
    """It never quite holds its speed or its line."""
    top = draw.log_uniform(4, 25)
    wanted = draw.steps(5, 25, lambda: draw.chance(0.8) * draw.uniform(0.4, 1) * top)
    speed = draw.smooth(go * wanted, 0.7 + top / 8) * (1 + 0.03 * draw.jitter(1.5)[:, 0])
    lateral = draw.smooth(draw.steps(3, 12, lambda: draw.normal(draw.pick(0.15, 1.5))), 0.8)
    curvature = draw.log_uniform(1e-4, 3e-3) * draw.jitter(draw.log_uniform(2, 20))[:, 0]
    yaw_rate = speed * (lateral / (speed**2 + 20) + curvature)
    rocking = draw.log_uniform(0.001, 0.006) * draw.jitter(0.15, 2)
    rocking += draw.log_uniform(0.002, 0.009) * _suspension_load(draw, speed, yaw_rate)
    slope = terrain(draw, speed, draw.log_uniform(20, 100), draw.log_uniform(0.005, 0.08))
    return driven(draw, speed, yaw_rate, slope, rocking, draw.vector((1, 0.3, 0.5)))


def motorway(draw: Draw, go: Array) -> Motion:
    return smooth_road(draw, go, slowest=15)


def smooth_road(draw: Draw, go: Array, slowest: float = 0.5) -> Motion:
    """Its speed and its bends change slowly or not at all, and it hardly rocks. It may bank."""
    top, lateral = draw.log_uniform(slowest, 35), draw.log_uniform(0.2, 3)
    moving = draw.smooth(go, 0.5 + top / 8)
    swell = draw.pick(0, 0.07, 0.3) * draw.wander(draw.log_uniform(2, 12))[:, 0]
    speed = top * moving * np.maximum(1 + swell, 0.1)
    bends = draw.smooth(draw.steps(8, 70, lambda: draw.pick(-1, 0, 1)), draw.uniform(0.3, 3))
    bends = draw.pick(bends, draw.wander(draw.log_uniform(4, 25))[:, 0])
    yaw_rate = moving * bends * lateral / (top + 4)
    rocking = draw.log_uniform(3e-4, 0.015) * draw.jitter(draw.log_uniform(0.1, 0.3), 2)
    banks = top > 12 and draw.chance(0.4)
    rocking[:, 1] -= banks * np.arctan(speed * yaw_rate / GRAVITY)
    body = driven(draw, speed, yaw_rate, 0 * speed, rocking, draw.pick(0, 1) * draw.vector(0.7))
    return Motion(body.attitude, body.velocity) if banks else body


def off_road(draw: Draw, go: Array) -> Motion:
    """Stones and ruts pitch it, jolt it and knock it off its line."""
    body, size = draw.pick(rover, rover, mower, town_car)(draw, go), draw.log_uniform(0.1, 1)
    rough = draw.smooth(draw.steps(0.3, draw.pick(2, 20), lambda: draw.log_uniform(0.1, 1)), 0.1)
    rough = size * rough[:, None] * np.minimum(norm(body.velocity), 1)
    lurch = 0.1 * draw.wander(draw.log_uniform(0.3, 1.5), 3) + 0.02 * draw.wander(0.05, 3)
    attitude = compose(body.attitude, turn(rough * lurch * (1, 1, 0.3)))
    jolts = to_world(attitude, 0.2 * rough * draw.wander(0.03, 3) * (0.5, 0.5, 1))
    swung = draw.derivative(to_world(attitude, (0, 0, 0.3)) - to_world(body.attitude, (0, 0, 0.3)))
    return Motion(attitude, body.velocity + jolts + swung, body.odometry)


def quadruped(draw: Draw, go: Array) -> Motion:
    def stride() -> tuple[float, float]:
        return (draw.uniform(0.3, 1.2), draw.normal(0.3)) if draw.chance(0.75) else (0, 0)

    speed, yaw_rate = draw.smooth(go[:, None] * draw.steps(3, 12, stride), 0.3).T
    phase = 2 * np.pi * draw.uniform(1.8, 3) * draw.t
    sway, bounce = np.sin(phase), np.sin(2 * phase)
    gait = np.column_stack([0.015 * bounce, 0.025 * sway])
    body = driven(draw, speed, yaw_rate, terrain(draw, speed, 4, 0.15), gait, xyz(0.05, 0, 0.05))
    walking = np.minimum(2 * (np.abs(speed) + np.abs(yaw_rate)), 1)[:, None]
    body.velocity += to_world(
        body.attitude, walking * xyz(bounce, sway, 3 * np.cos(2 * phase)) / 20
    )
    legs = to_body(body.attitude, body.velocity) + 0.04 * walking * draw.wander(0.1, 3)
    body.odometry = legs[:, : draw.pick(1, 1, 1, 3)]
    return body


def steady(draw: Draw, go: Array) -> Motion:
    """Long intervals of rest, cruise or a constant turn, which an IMU can hardly tell apart."""
    top, rate = draw.chance(2 / 3) * draw.log_uniform(0.1, 4), draw.log_uniform(0.003, 0.4)

    def leg() -> tuple[float, float]:
        return top * draw.chance(0.75), draw.pick(0, draw.normal(rate)) if top else 0

    speed, yaw_rate = draw.smooth(go[:, None] * draw.steps(30, 200, leg), 1).T
    weave = draw.log_uniform(3e-4, 0.02) * draw.jitter(draw.log_uniform(1, 20))[:, 0]
    return _small_robot(draw, speed, yaw_rate + weave * (speed > 0.02))


def mower(draw: Draw, go: Array) -> Motion:
    """Lanes joined by U-turns, perhaps after backing off a dock."""
    lane, bend = draw.uniform(10, 45), draw.uniform(4, 10)
    elapsed = draw.integral(go)
    lap, along = np.divmod(elapsed, lane + bend)
    turning = along > lane
    speed = draw.uniform(0.2, 0.8) * go * np.where(turning, draw.pick(0, 0.5, 1), 1)
    speed[elapsed < draw.pick(0, draw.uniform(3, 10))] *= -0.6
    yaw_rate = turning * np.where(lap % 2, -np.pi, np.pi) / bend
    return _small_robot(draw, draw.smooth(speed, 0.5), draw.smooth(yaw_rate, 0.6))


def holonomic(draw: Draw, go: Array) -> Motion:
    """It drives in any direction, or crabs at a constant angle. Its odometry has three axes."""
    top, crab, crabbing = draw.uniform(0.2, 1.5), draw.normal(0.6), draw.chance(0.4)

    def manoeuvre() -> Array:
        course = crab if crabbing else draw.pick(0, np.pi / 2, draw.uniform(-np.pi, np.pi))
        speed = top * draw.pick(0, 0.5, 1, 1)
        return xyz(speed * np.cos(course), speed * np.sin(course), draw.pick(0, draw.normal(0.4)))

    forward, left, yaw_rate = draw.smooth(go[:, None] * draw.steps(3, 15, manoeuvre), 0.4).T
    body = _small_robot(draw, forward, yaw_rate)
    body.velocity += to_world(body.attitude, xyz(y=left))
    body.odometry = xyz(forward, left)
    return body


def circling(draw: Draw, go: Array) -> Motion:
    moving = draw.smooth(go, 1)
    yaw_rate = draw.pick(-1, 1) * draw.log_uniform(0.02, 0.4)
    return _small_robot(draw, draw.log_uniform(0.2, 3) * moving, yaw_rate * moving)


def patrol(draw: Draw, go: Array) -> Motion:
    """Straight legs, with a stop and a turn on the spot between them."""
    leg, pause = draw.uniform(8, 40), draw.uniform(7, 20)
    stopped_for = draw.integral(go) % (leg + pause) - leg
    speed = draw.uniform(0.3, 2) * go * (stopped_for < 0)
    yaw_rate = draw.pick(-1, 1, 2) * np.pi / 8 * (np.abs(stopped_for - 4) < 2)
    return _small_robot(draw, draw.smooth(speed, 0.4), draw.smooth(yaw_rate, 0.4))


def hillside(draw: Draw, go: Array) -> Motion:
    """It patrols from level ground onto an even slope."""
    body, start = patrol(draw, go), draw.onset() / 2
    lean = draw.uniform(0.05, 0.3) * ease(draw.t, start, start + draw.uniform(2, 8))
    slope = about(draw.pick(0, 1), lean)
    return Motion(compose(slope, body.attitude), to_world(slope, body.velocity), body.odometry)


def parked(draw: Draw, go: Array) -> Motion:
    attitude = from_angles(draw.uniform(-np.pi, np.pi), draw.normal(0.05), draw.normal(0.05))
    still = np.zeros((draw.count, 3))
    return Motion(np.tile(attitude, (draw.count, 1)), still, still[:, :1])


def on_a_stand(draw: Draw, go: Array) -> Motion:
    """Its wheels turn in the air."""
    body = parked(draw, go)
    body.odometry = draw.pick(rover, circling)(draw, go).odometry
    return body


def _small_robot(draw: Draw, speed: Array, yaw_rate: Array) -> Motion:
    slope = terrain(draw, speed, 20, draw.pick(0, 0.05))
    rocking = np.hstack([draw.jitter(draw.log_uniform(0.1, 2)) for _ in range(2)])
    rocking *= draw.log_uniform(2e-4, 0.02)
    return driven(draw, speed, yaw_rate, slope, rocking, draw.vector(0.3))


def _suspension_load(draw: Draw, speed: Array, yaw_rate: Array) -> Array:
    """Give the accelerations that pitch and roll a sprung body."""
    return np.column_stack([-draw.derivative(speed), speed * yaw_rate])
