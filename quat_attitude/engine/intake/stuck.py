"""Detects a stuck value, in the IMU or in an aid.

A healthy sensor may repeat a value too: a simulator has no noise, and a quiet sensor's noise may be
smaller than its last digit. So a value is stuck only if noise or motion should have moved it.
"""

from typing import Final

from quat_attitude.core import vector
from quat_attitude.core.scalar import ACCEL_ONE, MILLISECOND, ONE, RATE_ONE, magnitude
from quat_attitude.core.vector import Vec
from quat_attitude.core.word import i64

_FROZEN_NS: Final[i64] = 100 * MILLISECOND
_STUCK_NS: Final[i64] = 500 * MILLISECOND
_NOISY: Final[i64] = ONE // 5  # white noise reverses its curvature in three samples of four
_CONCLUSIVE: Final = 32  # samples in a row
_QUIET_GYRO: Final[i64] = RATE_ONE * 15 // 10_000  # a larger step may hide a gyro's noise
_QUIET_ACCEL: Final = 1500  # likewise, as steps in the whole reading, whose unit may be any
_LARGEST_BIAS: Final[i64] = RATE_ONE // 5


class Channel:
    """One axis of a sensor. A change under `least_noise` is smaller than any real sensor's."""

    def __init__(self, least_noise: i64) -> None:
        self.least_noise = least_noise
        self.value: i64 = 0
        self.change: i64 = 0
        self.diff2: i64 = 0  # the second difference
        self.resolution: i64 = ONE  # the smallest change so far
        self.noise: i64 = 0  # the recent mean size of the second difference
        self.roughness: i64 = 0  # the Q2.30 share of recent changes that were plainly noise
        self.smooth: i64 = 0  # how many in a row were too small to be
        self.repeats: i64 = 0  # of the value
        self.still_ns: i64 = 0  # for how long it has stood still
        self.usual_ns: i64 = 0  # and usually does
        self.stuck = False  # until it moves

    def follow(self, value: i64, step_ns: i64) -> None:
        self.still_ns += step_ns
        self.noise -= self.noise >> 4
        if value == self.value:
            self.repeats += 1
            return
        change = value - self.value
        diff2, self.resolution = change - self.change, min(self.resolution, magnitude(change))
        plain = magnitude(diff2) > self.least_noise + 2 * self.resolution
        rough = plain and (diff2 < 0) != (self.diff2 < 0)
        self.noise += magnitude(diff2) >> 4
        self.roughness += ((ONE if rough else 0) - self.roughness) >> 6
        if self.smooth < _CONCLUSIVE:
            self.smooth = self.smooth + 1 if magnitude(change) < self.least_noise else 0
        self.usual_ns += (min(self.still_ns, _STUCK_NS) - self.usual_ns) >> 5
        self.value, self.change, self.diff2 = value, change, diff2
        self.still_ns, self.repeats, self.stuck = 0, 0, False

    def has_moved(self) -> bool:
        return self.change != 0

    def is_constant(self, least_ns: i64) -> bool:
        return self.still_ns > max(least_ns, 4 * self.usual_ns)

    def was_noisy(self) -> bool:
        return self.roughness > _NOISY

    def is_noisy(self) -> bool:
        """Tell whether its present noise spans several of its steps."""
        return self.was_noisy() and self.noise > self.least_noise + 3 * self.resolution


class StuckDetector:
    """The three axes of a sensor."""

    def __init__(self, least_noise: i64) -> None:
        self.x, self.y, self.z = Channel(least_noise), Channel(least_noise), Channel(least_noise)
        self.started = False
        self.moved = False  # at the last reading
        self.changes: i64 = 0  # how many readings have differed from the one before

    def axis(self, index: i64) -> Channel:
        return self.x if index == 0 else self.y if index == 1 else self.z

    def largest(self) -> Channel:
        level = self.x if magnitude(self.x.value) > magnitude(self.y.value) else self.y
        return level if magnitude(level.value) > magnitude(self.z.value) else self.z

    def follow(self, value: Vec, step_ns: i64) -> None:
        if not self.started:
            self.started, (self.x.value, self.y.value, self.z.value) = True, value
        self.moved = not self.reads(value)
        self.changes += 1 if self.moved else 0
        self.x.follow(value[0], step_ns)
        self.y.follow(value[1], step_ns)
        self.z.follow(value[2], step_ns)

    def reads(self, value: Vec) -> bool:
        return vector.equal(value, (self.x.value, self.y.value, self.z.value))

    def still_ns(self) -> i64:
        """Give for how long no axis has changed."""
        return min(self.x.still_ns, min(self.y.still_ns, self.z.still_ns))

    def longest_ns(self) -> i64:
        return max(self.x.still_ns, max(self.y.still_ns, self.z.still_ns))

    def is_noisy(self) -> bool:
        return self.x.is_noisy() or self.y.is_noisy() or self.z.is_noisy()


class StuckImu:
    """Checks each of the IMU's six axes against the others."""

    def __init__(self) -> None:
        self.gyro = StuckDetector(RATE_ONE // 10_000)
        self.accel = StuckDetector(ACCEL_ONE // 5000)
        self.frozen = False  # the whole sample
        self.channel: i64 = -1  # else a stuck one: the gyro's x, y, z, then the accelerometer's

    def still_ns(self) -> i64:
        return min(self.gyro.still_ns(), self.accel.still_ns())

    def watch(self, gyro: Vec, accel: Vec, step_ns: i64) -> None:
        self.gyro.follow(gyro, step_ns)
        self.accel.follow(accel, step_ns)
        self.frozen, self.channel = False, -1
        if max(self.gyro.longest_ns(), self.accel.longest_ns()) <= _FROZEN_NS:
            return
        # A physics engine's contacts chatter like noise, but at other times it has none.
        if max(self.accel.x.smooth, max(self.accel.y.smooth, self.accel.z.smooth)) == _CONCLUSIVE:
            return
        for index in range(6):
            sensor = self.gyro if index < 3 else self.accel
            channel = sensor.axis(index % 3)
            if not channel.is_constant(_FROZEN_NS):
                continue
            turning = index < 3 and magnitude(channel.value) > _LARGEST_BIAS
            quiet = _QUIET_GYRO if index < 3 else vector.largest(accel) // _QUIET_ACCEL
            dead = channel.was_noisy() and (turning or channel.resolution < quiet)
            self.frozen = self.frozen or (dead and self.still_ns() > _FROZEN_NS)
            # A dead band, and a missing part, read zero.
            if channel.value != 0 and channel.is_constant(_STUCK_NS):
                shaken = sensor.is_noisy() or (turning and self.accel.is_noisy())
                channel.stuck = channel.stuck or dead or (shaken and channel.repeats > _CONCLUSIVE)
                self.channel = index if channel.stuck else self.channel
