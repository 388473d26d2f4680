"""Readings that stand still, although the sensor's own noise kept them moving until then."""

from typing import Final

from quat_attitude.core import vector
from quat_attitude.core.scalar import ACCEL_ONE, MILLISECOND, ONE, RATE_ONE, magnitude
from quat_attitude.core.vector import Vec
from quat_attitude.core.word import i64

_FROZEN_NS: Final[i64] = 100 * MILLISECOND
_STUCK_NS: Final[i64] = 500 * MILLISECOND
_NOISY: Final[i64] = ONE // 5  # white noise reverses its curvature in three samples of four
_SIMULATED: Final = 32  # changes in a row that are smaller than any sensor's noise


class Channel:
    def __init__(self, least_noise: i64) -> None:
        self.least_noise = least_noise
        self.value: i64 = 0
        self.change: i64 = 0
        self.bend: i64 = 0  # the second difference
        self.resolution: i64 = ONE
        self.roughness: i64 = 0  # the Q2.30 share of recent changes that were plainly noise
        self.smooth: i64 = 0  # how many in a row were too small to be
        self.still_ns: i64 = 0  # for how long it has stood still
        self.usual_ns: i64 = 0  # and usually does

    def follow(self, value: i64, step_ns: i64) -> None:
        self.still_ns += step_ns
        if value == self.value:
            return
        change = value - self.value
        bend, self.resolution = change - self.change, min(self.resolution, magnitude(change))
        plain = magnitude(bend) > self.least_noise + 2 * self.resolution
        rough = plain and (bend < 0) != (self.bend < 0)
        self.roughness += ((ONE if rough else 0) - self.roughness) >> 6
        if self.smooth < _SIMULATED:
            self.smooth = self.smooth + 1 if magnitude(change) < self.least_noise else 0
        self.usual_ns += (min(self.still_ns, _STUCK_NS) - self.usual_ns) >> 5
        self.value, self.change, self.bend, self.still_ns = value, change, bend, 0

    def stuck(self, least_ns: i64) -> bool:
        return self.still_ns > max(least_ns, 4 * self.usual_ns) and self.roughness > _NOISY


class StuckWatch:
    """A physics engine's contacts chatter like noise, but at other times it has none."""

    def __init__(self) -> None:
        rate, force = RATE_ONE // 10_000, ACCEL_ONE // 5000
        self.channels = [Channel(least) for least in (rate, rate, rate, force, force, force)]
        self.frozen = False  # the whole sample
        self.channel: i64 = -1  # else a stuck one: the gyro's x, y, z, then the accelerometer's

    def watch(self, gyro: Vec, accel: Vec, step_ns: i64) -> None:
        still, dead, simulated, self.channel = True, False, False, -1
        for index in range(6):
            channel = self.channels[index]
            channel.follow(vector.component(gyro if index < 3 else accel, index % 3), step_ns)
            still = still and channel.still_ns > _FROZEN_NS
            dead = dead or channel.stuck(_FROZEN_NS)
            simulated = simulated or (index >= 3 and channel.smooth == _SIMULATED)
            # A dead band, and a missing part, read zero.
            if channel.value != 0 and channel.stuck(_STUCK_NS):
                self.channel = index
        self.frozen = still and dead and not simulated
        self.channel = -1 if simulated else self.channel
