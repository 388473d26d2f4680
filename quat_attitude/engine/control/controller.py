"""From an attitude and a set-point to an error and a rate command."""

from typing import Final

from quat_attitude.core import quaternion, vector
from quat_attitude.core.formats import ns_to_q30
from quat_attitude.core.quaternion import Quat
from quat_attitude.core.scalar import (
    LIMIT,
    ONE,
    RATE_ONE,
    SECOND,
    clamp,
    div,
    hypot,
    magnitude,
    mul,
    mul_wide,
    ratio,
)
from quat_attitude.core.trig import atan2
from quat_attitude.core.vector import Vec
from quat_attitude.core.word import i64
from quat_attitude.engine.checkpoint import Checkpoint
from quat_attitude.engine.config import GAIN_BITS, Config
from quat_attitude.engine.control.setpoint import Setpoint, moved
from quat_attitude.engine.status import NO_SAMPLES, STEERING, UNSURE_YAW

_HYSTERESIS: Final[i64] = ONE // 16  # a way round is kept until it is 7° longer than half a turn
_HALF_ANGLE_TO_RATE: Final[i64] = ONE // RATE_ONE // 2  # from Q2.30 half-angles to Q8.24 angles
_INTEGRAL_BITS: Final = 16  # extra fraction bits, for small errors over short steps


class Controller:
    """PID on the vector part of the error quaternion. Rates are Q8.24, in the body frame."""

    def __init__(self) -> None:
        self.setpoint = Setpoint()
        self.state: i64 = NO_SAMPLES  # why the command is what it is
        self.error: Quat = (ONE, 0, 0, 0)
        self.command: Vec = (0, 0, 0)
        self.target: Quat = (ONE, 0, 0, 0)  # on its way to the set-point
        self.pace: i64 = 0  # at which it closes in, before any limit; 0 until worked out
        self.remaining: Quat = (ONE, 0, 0, 0)  # from body to target; its sign is the way round
        self.integral: Vec = (0, 0, 0)

    def drop_setpoint(self) -> None:
        self.setpoint = Setpoint()
        self.halt(NO_SAMPLES)

    def halt(self, reason: i64) -> None:
        """Command zero, and clear the integral."""
        self.state = reason
        self.command = self.integral = vector.zero()

    def measure(self, attitude: Quat) -> None:
        self.error = quaternion.canonical(quaternion.relative(self.setpoint.attitude, attitude))

    def steer(
        self, config: Config, attitude: Quat, rate: Vec, step_ns: i64, with_yaw: bool
    ) -> None:
        if self.state not in (STEERING, UNSURE_YAW):
            self.target, self.remaining, self.pace = attitude, quaternion.identity(), LIMIT
        elif self.setpoint.just_changed():
            self.pace = 0
        self.state = STEERING if with_yaw else UNSURE_YAW
        target_rate = self._advance_target(config, step_ns)
        remaining = quaternion.nearest(quaternion.relative(attitude, self.target), self.remaining)
        self.remaining = quaternion.negate(remaining) if remaining[0] < -_HYSTERESIS else remaining
        error = _tilt_first(self.remaining, config.yaw_weight if with_yaw else 0)

        feed_forward = quaternion.rotate(self.remaining, target_rate)
        damping = _gain(vector.sub(feed_forward, rate), config.kd)
        wanted = vector.add(vector.add(feed_forward, _gain(error, config.kp)), damping)
        wanted = vector.add(wanted, vector.shifted(self.integral, _INTEGRAL_BITS))
        if not with_yaw:
            up = quaternion.to_matrix(attitude)[2]
            wanted = vector.sub(wanted, _along(wanted, up))
        self.command = _limit(config, wanted)
        if config.ki == 0:
            self.integral = vector.zero()
        elif vector.equal(self.command, wanted):
            self._integrate(config, error, step_ns)

    def record(self, checkpoint: Checkpoint) -> None:
        self.setpoint.record(checkpoint)
        checkpoint.integral = vector.shifted(self.integral, _INTEGRAL_BITS)

    def resume(self, config: Config, checkpoint: Checkpoint) -> None:
        self.drop_setpoint()
        self.setpoint.resume(config, checkpoint)
        self.integral = vector.times(checkpoint.integral, 1 << _INTEGRAL_BITS)

    def _integrate(self, config: Config, error: Vec, step_ns: i64) -> None:
        growth = vector.saturate(_gain(error, config.ki), 128 * RATE_ONE)
        growth = vector.shifted(vector.times(growth, ns_to_q30(step_ns)), 30 - _INTEGRAL_BITS)
        # Half the limit on each axis leaves the proportional term room to undo it.
        limit = config.max_rate << (_INTEGRAL_BITS - 1)
        if config.max_yaw_rate > 0:
            limit = min(limit, config.max_yaw_rate << (_INTEGRAL_BITS - 1))
        self.integral = vector.saturate(vector.add(self.integral, growth), limit)

    def _advance_target(self, config: Config, step_ns: i64) -> Vec:
        """Move the target towards the set-point, and give its rate in its own frame."""
        setpoint, limit = self.setpoint, min(config.setpoint_slew_rate, config.max_rate)
        if limit == 0:
            self.target = setpoint.attitude
            return setpoint.rate
        # The target moves along with the set-point, and the slew closes the rest.
        along = quaternion.rotate(
            quaternion.relative(self.target, setpoint.attitude), setpoint.rate
        )
        if step_ns == 0:
            return along
        self.target = moved(self.target, along, step_ns)
        left = quaternion.log(quaternion.relative(self.target, setpoint.attitude))
        distance = vector.norm(left) * (SECOND // _HALF_ANGLE_TO_RATE)  # as rate × nanoseconds
        if self.pace == 0:
            # A stream's change is spread out until after the next is due, in case that is late.
            stream = setpoint.interval_ns > 0
            self.pace = div(2 * distance, 3 * setpoint.interval_ns) + 1 if stream else LIMIT
        speed = min(min(limit, self.pace), div(distance, step_ns))
        slew = vector.scale(vector.unit(left), speed)
        self.target = moved(self.target, slew, step_ns)
        return vector.add(along, slew)


def _tilt_first(remaining: Quat, yaw_weight: i64) -> Vec:
    """Give the error in Q8.24 radians, along a path that has all the tilt and part of the yaw."""
    # Upside down, yaw has no meaning, so the weight fades to 1 between 120° and 150° of tilt.
    upright = hypot(remaining[0], remaining[3])
    fade = min(ONE, max(0, 2 * ONE - 4 * upright))
    weight = yaw_weight + mul(ONE - yaw_weight, fade)
    yaw_removed = mul(atan2(remaining[3], remaining[0]), weight - ONE)
    _, x, y, z = quaternion.multiply(remaining, quaternion.about((0, 0, ONE), yaw_removed))
    # Dividing by the weight keeps the gain on small yaw errors at kp.
    z = clamp(ratio(z, weight), 2 * ONE) if weight > ONE >> 10 else 0
    return vector.divided((x, y, z), _HALF_ANGLE_TO_RATE)


def _along(v: Vec, direction: Vec) -> Vec:
    size, (x, y, z) = vector.dot_wide(v, direction), direction
    return mul_wide(size, x), mul_wide(size, y), mul_wide(size, z)


def _gain(v: Vec, gain: i64) -> Vec:
    return vector.shifted(vector.times(v, gain), GAIN_BITS)


def _limit(config: Config, command: Vec) -> Vec:
    """Shorten the command to its limits, keeping its direction."""
    # One last bit less on each axis, so that rounding cannot carry it over.
    if vector.norm(command) >= config.max_rate:
        command = vector.scale(vector.unit(command), max(0, config.max_rate - 2))
    if 0 < config.max_yaw_rate < magnitude(command[2]):
        command = vector.scale(command, ratio(config.max_yaw_rate - 1, magnitude(command[2])))
    return command
