"""Simulated vehicles, and the odometry and receivers on them."""

from dataclasses import replace

import numpy as np
from helpers import imu_events, merged, rotation, wxyz
from scipy.integrate import cumulative_trapezoid
from scipy.signal import lfilter

from quat_attitude.floats import GRAVITY
from quat_attitude.simulation import ease, from_angles, simulate
from quat_attitude.wire import inputs

CALIBRATED, CHEAP = np.radians([0.03, -0.05, 0.04]), np.radians([1.2, -0.8, 1.0])

# The errors of a receiver's fixes, in metres: white noise, and the σ of a slow wander.
RTK, PLAIN, NOISY, WANDER_S = (0.015, 0.0), (0.05, 1.0), (0.3, 1.0), 100


def geodetic(enu, origin):
    """Give latitude, longitude and height on WGS 84, by way of Earth-centred axes."""
    radius, squared, (lat, lon) = 6378137.0, 6.69437999014e-3, np.radians(origin)
    up = np.array([np.cos(lat) * np.cos(lon), np.cos(lat) * np.sin(lon), np.sin(lat)])
    east = np.array([-np.sin(lon), np.cos(lon), 0])
    start = up * [1, 1, 1 - squared] * radius / np.sqrt(1 - squared * np.sin(lat) ** 2)
    x, y, z = (start + enu @ [east, np.cross(up, east), up]).T
    lat = np.arctan2(z, np.hypot(x, y) * (1 - squared))
    return np.c_[np.degrees(lat), np.degrees(np.arctan2(y, x)), 500 + enu[:, 2]]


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

    def fixes(self, hz=5, errors=PLAIN, origin=(48.1, 11.5), seed=0, offset=lambda t: 0):
        """Give events that arrive 0.1 s late. `offset` adds metres east, north and up."""
        (white, wander), (stamps, t) = errors, self._instants(hz)
        random, kept = np.random.default_rng(seed), np.exp(-1 / (hz * WANDER_S))
        enu = cumulative_trapezoid(self.velocity(self.t), self.t, axis=0, initial=0)
        steps = random.normal(0, wander * np.sqrt(1 - kept**2), (len(t), 3))
        error = random.normal(0, white, steps.shape) + lfilter([1], [1, -kept], steps, axis=0)
        places = geodetic(enu[:: self.hz // hz] + error * [1, 1, 2] + offset(t), origin)
        for stamp_ns, place in zip(stamps, places.tolist(), strict=True):
            yield inputs.FIX, stamp_ns + 10**8, stamp_ns, (*place, 0.0, 0.0, 0.0, 0.0)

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


def mower(seconds, start=3.0, heading=1.0, hz=50, stop=(1e9, 2e9)):
    """It sets off at 0.5 m/s, and turns round at the end of each lane of 15 m."""

    def speed(t):
        return 0.5 * (
            ease(t, start, start + 1)
            - ease(t, stop[0] - 1, stop[0])
            + ease(t, stop[1], stop[1] + 1)
        )

    def lanes(t):
        t = t - np.clip(t - stop[0], 0, stop[1] - stop[0])
        turns = (ease(t, at, at + 6) * (-1) ** i for i, at in enumerate(range(30, seconds, 36)))
        return heading + np.pi * sum(turns, 0 * t)

    return Vehicle(seconds, speed, lanes, rocking=0.05, hz=hz)
