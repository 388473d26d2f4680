"""Situations that chance would put together too seldom for the model to learn them."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

from quat_attitude.floats import Array

from . import aid_faults, craft, ground, imu_faults
from .curves import Draw
from .motion import Motion
from .scene import Scene

Platform = Callable[[Draw, Array], Motion]


class Lesson(NamedTuple):
    """A short run with a plain IMU. The aid's fault is that of the last aid."""

    platforms: tuple[Platform, ...]
    aids: tuple[str, ...] = ()
    imu_fault: Callable[[Scene], None] | None = None
    aid_fault: aid_faults.Fault | None = None
    under_way: bool = False


_TURNING = ground.smooth_road, ground.circling, craft.slow_turn, craft.waved, ground.patrol
_VERTICAL = imu_faults.has_a_vertical_bias

# Each with its weight among all runs.
LESSONS = {
    # A steady rate about the vertical may be a turn or a bias.
    Lesson((ground.parked,), (), _VERTICAL): 7,
    Lesson((ground.parked,), ("speed",), _VERTICAL): 2,
    Lesson((craft.slow_turn, craft.turn_and_stop), under_way=True): 6,
    Lesson((craft.slow_turn,)): 2,
    Lesson((ground.parked,)): 3,
    # A sound heading wins over a gyro that changes.
    Lesson(_TURNING, ("reference",), _VERTICAL): 5,
    Lesson(_TURNING, ("mag",), _VERTICAL): 5,
    Lesson((ground.circling,), ("mag",), imu_faults.changes_its_scale): 2,
    Lesson(_TURNING, ("reference",), None, aid_faults.moves_its_map): 4,
    Lesson(_TURNING, ("mag",), None, aid_faults.has_other_axes): 3,
    # North, where there is little to find it by.
    Lesson((ground.mower,), ("speed", "fix")): 4,
    Lesson((ground.mower,), ("speed", "world_velocity")): 2,
    Lesson((ground.mower,), ("speed", "fix"), None, aid_faults.leaps): 3,
    Lesson((craft.multirotor,), ("world_velocity",), None, aid_faults.has_a_wrong_climb): 1,
    Lesson((ground.smooth_road,), under_way=True): 6,
}
