"""An IMU on something that walks. `go` is 0 while it waits, and then 1."""

from __future__ import annotations

import numpy as np

from quat_attitude.floats import Array, turn

from .curves import Draw, xyz
from .motion import Motion, heading
from .rotations import about, compose, from_angles, to_world


def walker(draw: Draw, go: Array) -> Motion:
    """It is on a biped's trunk, or in a hand or a pocket, at a walk or a run."""
    effort, speed, yaw, phase = _gait(draw, go)
    vigour, held = draw.log_uniform(0.05, 0.6), turn(draw.vector(draw.pick(0.05, 1)))
    swing = effort * draw.log_uniform(0.02, 0.5) * xyz(0.3, 1, 0.4) * np.sin(phase + (0, 1, 2))
    swing += effort * draw.log_uniform(0.01, 0.2) * draw.wander(draw.log_uniform(0.3, 3), 3)
    trunk = about(2, yaw)
    attitude = compose(trunk, turn(swing))
    step = xyz(0.5, 0.4, 1) * np.sin(phase * (2, 1, 2) + (0, 0, 1.5))
    step += 0.2 * np.sin(4 * phase) + 0.2 * draw.wander(0.06, 3)
    velocity = to_world(trunk, xyz(speed) + effort * vigour * step)
    limb = to_world(attitude, xyz(z=-draw.uniform(0, 0.6)))
    return Motion(compose(attitude, held), velocity + draw.derivative(limb))


def foot(draw: Draw, go: Array) -> Motion:
    """It stands for a part of each stride, and swings in the rest."""
    effort, speed, yaw, phase = _gait(draw, go)
    share = draw.uniform(0.4, 0.7)
    progress = np.minimum(phase[:, 0] / (2 * np.pi) % 1 / share, 1)
    aloft, wave = np.sin(np.pi * progress) ** 2, np.sin(2 * np.pi * progress) * effort[:, 0]
    pace = 2 * aloft / share
    yaw = yaw[0] + draw.integral(draw.derivative(yaw) * pace)
    pitch = draw.uniform(0.2, 1.2) * wave * np.sqrt(aloft)
    wobble = draw.log_uniform(0.01, 0.1) * effort * (aloft[:, None] + 0.03) * draw.wander(0.08, 3)
    velocity = to_world(about(2, yaw), xyz(speed * pace, 0, draw.uniform(0.2, 0.8) * wave * aloft))
    attitude = compose(from_angles(yaw, pitch), turn(wobble))
    return Motion(compose(attitude, turn(draw.vector(0.3))), velocity)


def _gait(draw: Draw, go: Array) -> tuple[Array, Array, Array, Array]:
    """Give a column from 0 at rest to 1, the speed, the heading, and a column of stride phase."""
    resting = draw.pick(0, 0.25)
    effort = draw.smooth(go * draw.steps(5, 25, lambda: not draw.chance(resting)), 0.4)
    bends = draw.smooth(draw.steps(1.5, 8, lambda: draw.pick(0, draw.normal(0.7))), 0.4)
    cadence = draw.uniform(0.6, 1.5) * (1 + 0.04 * draw.wander(2))
    yaw = heading(draw, effort * (bends + draw.pick(0, draw.normal(0.3))))
    return effort[:, None], draw.uniform(0.4, 2) * effort, yaw, 2 * np.pi * draw.integral(cadence)
