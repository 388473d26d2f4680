"""Arms, lifts, cranes and trailers. `go` is 0 while one waits, and then 1."""

from __future__ import annotations

import numpy as np

from quat_attitude.floats import GRAVITY, Array, turn

from . import ground
from .curves import Draw, xyz
from .motion import UP, Motion, driven, heading, terrain
from .rotations import about, along_thrust, compose, from_angles, to_world


def arm(draw: Draw, go: Array) -> Motion:
    """The IMU is on one of six links, which move from pose to pose together. It may be a boom."""
    reach, seconds = draw.log_uniform(0.3, 5), draw.log_uniform(0.15, 1.5)
    seconds *= np.sqrt(max(reach, 1))
    ranges = np.array([1.5, 0.6, 0.8, 1.2, 0.9, 1.5]) * draw.log_uniform(0.2, 1)
    poses = draw.steps(3 * seconds, draw.pick(5, 30) * seconds, lambda: draw.rng.normal(0, ranges))
    joints = draw.smooth(go[:, None] * poses, seconds) + draw.rng.normal(0, 0.5, 6)
    attitude, position = about(2, draw.uniform(-np.pi, np.pi)), np.zeros((draw.count, 3))
    links = zip((2, 1, 1, 0, 1, 0), joints.T, (0.1, 0.4, 0.35, 0.05, 0.05, 0.05), strict=True)
    for axis, angle, length in list(links)[: draw.pick(2, 3, 6, 6)]:
        attitude = compose(attitude, about(axis, angle))
        position += to_world(attitude, xyz(reach * length))
    return Motion(attitude, draw.derivative(position))


def lift(draw: Draw, go: Array) -> Motion:
    """A robot stands in a lift, on a conveyor or in a train, and its wheels tell of none of it."""
    way, top = draw.pick(xyz(z=1), xyz(z=1), draw.direction() * (1, 1, 0.2)), draw.uniform(0.3, 3)
    speed = draw.smooth(go * draw.steps(4, 25, lambda: top * draw.pick(-1, 0, 0, 1)), 0.4 + top / 3)
    rattle = np.abs(speed)[:, None] / top * draw.jitter(0.08, 3)
    body = ground.parked(draw, go)
    attitude = compose(body.attitude, turn(draw.log_uniform(1e-4, 1e-3) * rattle))
    return Motion(attitude, np.outer(speed, way) + 0.005 * rattle, body.odometry)


def crane(draw: Draw, go: Array) -> Motion:
    """The IMU is on a slewing jib, or on the hook, which swings and twists below that."""
    top, radius = draw.log_uniform(0.02, 0.15), draw.log_uniform(2, 25)
    slew = draw.smooth(go * draw.steps(6, 30, lambda: top * draw.pick(-1, 0, 1)), 1.5)
    yaw, busy = heading(draw, slew), draw.smooth(go, 2)[:, None]
    tip = radius * to_world(about(2, yaw), xyz(1))
    if draw.chance(0.3):
        flex = busy * draw.log_uniform(5e-4, 0.005) * draw.wander(0.4, 2)
        return Motion(from_angles(yaw, flex[:, 0], flex[:, 1]), draw.derivative(tip))
    rope = draw.log_uniform(1.5, 25)
    phase = np.sqrt(GRAVITY / rope) * draw.t[:, None] + draw.rng.uniform(0, 2 * np.pi, 3)
    swing = busy * draw.log_uniform(0.005, 0.08) * draw.wander(10, 3) * np.sin(phase) * (1, 1, 0)
    hoist = draw.smooth(go * draw.steps(5, 25, lambda: draw.pick(0, draw.normal(0.4))), 1)
    velocity = draw.derivative(tip + rope * swing) + xyz(z=hoist)
    twist = draw.log_uniform(0.02, 0.7) * (busy * draw.wander(4))[:, 0]
    return Motion(along_thrust(draw.derivative(velocity) + UP, yaw + twist), velocity)


def trailer(draw: Draw, go: Array) -> Motion:
    """It is towed: it snakes, pitches on its hitch, and is jerked by that."""
    top = draw.log_uniform(1, 22)
    speed = draw.smooth(go * draw.steps(10, 40, lambda: top * draw.pick(0, 0.6, 1, 1)), 1 + top / 6)
    lateral = draw.smooth(draw.steps(4, 15, lambda: draw.pick(0, draw.normal(1))), 1.5)
    snaking = draw.log_uniform(0.005, 0.06) * draw.wander(6)[:, 0] * np.sin(4 * draw.t)
    yaw_rate = speed * (lateral / (speed**2 + 20) + snaking / top)
    speed *= 1 + draw.log_uniform(0.01, 0.08) / top * draw.wander(0.15)[:, 0]
    rocking = draw.log_uniform(0.003, 0.02) * draw.wander(0.12, 2)
    return driven(draw, speed, yaw_rate, terrain(draw, speed, 30, 0.06), rocking, draw.vector(1.5))
