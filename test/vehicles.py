"""Simulated vehicles, and the odometry and receivers on them."""

from dataclasses import replace

import numpy as np
from helpers import imu_events, merged, rotation, wxyz

from quat_attitude.floats import GRAVITY
from quat_attitude.simulation import ease, from_angles, simulate
from quat_attitude.wire import inputs

CALIBRATED, CHEAP = np.radians([0.03, -0.05, 0.04]), np.radians([1.2, -0.8, 1.0])


class Vehicle:
    """It moves along its x, and rocks by some rad/s. An aircraft banks into its turns."""

    def __init__(
        self, seconds, speed, heading, banks=False, rocking=0.006, arm=(0, 0, 0), crab=0, hz=100
    ):
        """The IMU sits at `arm` from the axle. A holonomic base moves `crab` radians off its x."""
        self.speed, self.heading, self.banks, self.rocking = speed, heading, banks, rocking
        self.crab, self.hz = crab, hz

        def at_the_imu(t):
            before, after = (rotation(self.attitude(t + dt)).apply(arm) for dt in (-1e-3, 1e-3))
            return self.velocity(t) + (after - before) / 2e-3

        self.motion = simulate(self.attitude, seconds, hz, at_the_imu)
        self.t = (self.motion.stamp_ns - self.motion.stamp_ns[0]) / 1e9

    def attitude(self, t):
        frequencies, phases = np.random.default_rng(7).uniform(2, 12, (2, 2, 5))
        size = self.rocking * np.clip(self.speed(t), 0, 1)
        pitch, roll = (
            size * np.sum(np.sin(np.outer(t, f) + p) / f, axis=1)
            for f, p in zip(frequencies, phases, strict=True)
        )
        turning = (self.heading(t + 0.01) - self.heading(t - 0.01)) / 0.02
        bank = self.banks * np.arctan(self.speed(t) * turning / GRAVITY)
        return from_angles(self.heading(t), pitch, roll - bank)

    def velocity(self, t):
        course = self.heading(t) + self.crab
        return self.speed(t)[:, None] * np.c_[np.cos(course), np.sin(course), 0 * t]

    def odometry(self, fault=lambda t, speed: speed, variances=(0, 0, 0), late_s=0, hz=20):
        """Give events. A speed that `fault` makes NaN is not sent."""
        stamps, t = self._instants(hz)
        speed = self.speed(t - late_s) * (1 + 0.003 * np.random.default_rng(1).normal(size=len(t)))
        for stamp_ns, each in zip(stamps, fault(t, speed).tolist(), strict=True):
            if np.isfinite(each):
                twist = each * np.cos(self.crab), each * np.sin(self.crab), 0.0, 0.0
                yield inputs.ODOMETRY, stamp_ns, stamp_ns, (*twist, *map(float, variances))

    def receiver(self, hz=5, late_s=0.1, clock_ns=0, axes=lambda t, enu: enu):
        """Give events that arrive late, stamped with their true time plus `clock_ns`."""
        stamps, t = self._instants(hz)
        enu = self.velocity(t) + 0.05 * np.random.default_rng(2).normal(size=(len(t), 3))
        for stamp_ns, each in zip(stamps, axes(t, enu).tolist(), strict=True):
            arrival_ns = stamp_ns + round(late_s * 1e9)
            yield inputs.VELOCITY, arrival_ns, stamp_ns + clock_ns, (*each, 0.0, 0.0, 0.0)

    def _instants(self, hz):
        every = slice(None, None, self.hz // hz)
        return self.motion.stamp_ns[every].tolist(), self.t[every]


def mounted(motion, mounting):
    """Give the motion of a sensor that has this orientation in the body."""
    readings = {
        name: mounting.inv().apply(getattr(motion, name)) for name in ("gyro", "accel", "mag")
    }
    return replace(motion, truth=wxyz(rotation(motion.truth) * mounting), **readings)


def aided(motion, *aids, mag=False):
    return merged(imu_events(motion, mag), *aids)


def in_town(t):
    return 9 + 4 * np.sin(0.21 * t) + 2 * np.sin(0.5 * t + 1)


def bends(t):
    return 1.5 * (ease(t, -4, 5) - ease(t, 25, 33) + ease(t, 50, 60) + ease(t, 85, 93))


def cruising(speed):
    return lambda t: speed + 0 * t
