"""The gimbal-lock warning."""

from quat_attitude.core.euler import Plane, planes
from quat_attitude.core.gimbal import closest_approach
from quat_attitude.core.quaternion import Quat
from quat_attitude.engine.config import Config


class GimbalMonitor:
    """Warns near the singularity, or after a pass by it between two samples, with hysteresis."""

    def __init__(self) -> None:
        self.warning = False
        self.continuous = False  # whether the last attitude led to the next by a known path
        self.total: Plane = (0, 0)
        self.difference: Plane = (0, 0)

    def update(self, config: Config, attitude: Quat) -> None:
        total, difference = planes(config.sequence, attitude)
        if not self.continuous:
            self.total, self.difference = total, difference
        closest = min(
            closest_approach(self.total, total), closest_approach(self.difference, difference)
        )
        limit = config.gimbal_clear_above if self.warning else config.gimbal_raise_below
        self.warning = closest < limit
        self.total, self.difference, self.continuous = total, difference, True
