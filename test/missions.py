"""Random missions: any vehicle, any of its sensors, and what may happen on an ordinary day."""

from dataclasses import dataclass, replace

import numpy as np
from helpers import carry_on, imu_events, merged, rms, rotation, rows, tilt_deg, wxyz, yaw_deg
from scipy.interpolate import CubicSpline
from scipy.spatial.transform import Rotation

from quat_attitude.floats import GRAVITY
from quat_attitude.journal import portable
from quat_attitude.settings import Settings
from quat_attitude.simulation import START_NS, Motion, ease, from_angles, simulate
from quat_attitude.wire import inputs
from quat_attitude.wire.config import start

SECONDS, HZ = 120, 50
T = np.arange(-1, SECONDS + 1, 0.05)  # the knots of every curve
SETTLING_S = 10  # after the start or a reset, which is not scored
RESUME = "resume"  # from a checkpoint, as a journal stores it


def orders(random, draw, seconds, easing):
    """Give a curve that eases to a newly drawn value after each random interval."""
    values, at = np.multiply.outer(np.ones_like(T), draw()), 0
    while (at := at + random.uniform(*seconds)) < SECONDS:
        values += np.multiply.outer(ease(T, at, at + easing), draw() - values[-1])
    return values


def ripple(random, period_s):
    """Give an uneven wave whose RMS is about 1."""
    rates = 2 * np.pi / period_s * random.uniform(0.6, 1.6, 4)
    return np.sin(np.outer(T, rates) + random.uniform(0, 7, 4)).sum(axis=1) / np.sqrt(2)


def integral(values):
    return CubicSpline(T, values).antiderivative()(T)


def ahead(yaw, pitch, speed):
    level = np.cos(pitch) * speed
    return np.c_[level * np.cos(yaw), level * np.sin(yaw), -np.sin(pitch) * speed]


# Each gives yaw, pitch and roll, the velocity, and the wheels' speed if it has wheels.


def on_wheels(random, speed, turning, hill_m, roughness):
    yaw = random.uniform(-3, 3) + integral(turning)
    slope = random.uniform(0, 0.08) * np.sin(integral(speed) / hill_m + random.uniform(0, 7))
    shake = roughness * np.tanh(2 * np.hypot(speed, turning))
    angles = yaw, slope + shake * ripple(random, 0.8), shake * ripple(random, 0.7)
    return angles, ahead(yaw, slope, speed), speed


def rover(random, going):
    top = random.uniform(0.3, 2)

    def order():
        turn = random.normal(0, 0.4)
        return random.choice([[0, 0], [0, turn], [-top / 2, 0], *[[top, 0], [top, turn / 2]] * 2])

    speed, turning = going * orders(random, order, (4, 14), 1.5).T
    return on_wheels(random, speed, turning, 5, random.uniform(0.001, 0.008))


def car(random, going):
    top = random.uniform(8, 22)
    speed = orders(random, lambda: top * random.choice([0, 0.5, 1, 1]), (15, 35), 10)
    speed *= np.maximum(going[0], ease(T, 15, 25))
    pull = orders(random, lambda: random.choice([0, 1]) * random.normal(0, 1.5), (5, 14), 3)
    return on_wheels(random, speed, pull * speed / (speed**2 + 25), 70, 0.003)


def boat(random, going):
    sea = random.uniform(0.02, 0.1)
    speed = going * orders(random, lambda: random.uniform(1, 5), (20, 50), 10)
    turning = orders(random, lambda: random.choice([0, 1]) * random.normal(0, 0.08), (8, 20), 5)
    yaw = random.uniform(-3, 3) + integral(going * turning)
    swell = 3 * sea * np.c_[ripple(random, 7), ripple(random, 7), ripple(random, 6)]
    angles = yaw, sea / 2 * ripple(random, 4), sea * ripple(random, 5)
    return angles, ahead(yaw, 0 * T, speed) + swell, None


def multirotor(random, going):
    top = random.uniform(1, 5)
    velocity = orders(random, lambda: top * random.normal(0, [1, 1, 0.2]), (6, 14), 5)
    velocity += 0.05 * np.c_[ripple(random, 3), ripple(random, 3), ripple(random, 3)]
    velocity *= going[:, None]
    turning = orders(random, lambda: random.choice([0, 0, 1]) * random.normal(0, 0.4), (4, 12), 1)
    yaw = random.uniform(-3, 3) + integral(going * turning)
    thrust = CubicSpline(T, velocity)(T, 1) + 0.25 * velocity + [0, 0, GRAVITY]
    x, y, z = Rotation.from_rotvec(np.outer(yaw, [0, 0, -1])).apply(thrust).T
    return (yaw, np.arctan2(x, z), -np.arctan2(y, np.hypot(x, z))), velocity, None


def aeroplane(random, going):
    speed = random.uniform(15, 50) * np.maximum(going[0], ease(T, 15, 35))
    aloft = np.maximum(going[0], ease(T, 33, 38))
    bank = orders(random, lambda: random.choice([0, 1]) * random.uniform(-0.5, 0.5), (8, 25), 4)
    bank = aloft * (bank + 0.015 * ripple(random, 3))
    pitch = aloft * orders(random, lambda: random.normal(0, 0.05), (10, 30), 6)
    yaw = random.uniform(-3, 3) - integral(GRAVITY * np.tan(bank) / np.maximum(speed, 1))
    wind = np.outer(aloft, random.normal(0, [2, 2, 0]))
    return (yaw, pitch, bank), ahead(yaw, pitch, speed) + wind, None


@dataclass
class Mission:
    words: list[str]
    motion: Motion
    aids: dict[str, list]  # the events of each
    acts: list  # of the user, as events
    map_yaw: float  # the turn of the reference's frame, in degrees
    faults: list  # each is an aid's name and a function, or "IMU" and None


def generate(seed):
    random = np.random.default_rng([seed, 3])
    vehicle = random.choice([rover, rover, car, boat, multirotor, aeroplane])
    parked, cheap = random.random() < 0.7, random.random() < 0.5
    angles, velocity, speed = vehicle(random, ease(T, 15, 19) if parked else np.ones_like(T))
    angles, velocity = CubicSpline(T, np.transpose(angles)), CubicSpline(T, velocity)
    motion = simulate(lambda t: from_angles(*angles(t).T), SECONDS, HZ, velocity)
    motion = with_errors(random, motion, 1 if cheap else 0.1)
    if cools := cheap and seed % 4 == 0:
        motion = cooling(np.random.default_rng([seed, 4]), motion)
    t, map_yaw = seconds(motion.stamp_ns), random.choice([0, random.uniform(-180, 180)])

    turned = np.radians(map_yaw) + random.normal(0, 0.01, len(t))
    mapped = Rotation.from_rotvec(np.outer(turned, [0, 0, 1])) * rotation(motion.truth)
    readings = {
        "magnetometer": motion.mag,
        "receiver": velocity(t - 0.1) + random.normal(0, 0.07, motion.mag.shape),
        "reference": wxyz(mapped),
    }
    if speed is not None:
        gain = random.normal(1, 0.02) + random.normal(0, 0.01, len(t))
        twist = np.c_[CubicSpline(T, speed)(t) * gain, 0 * t, 0 * t, angles(t, 1)[:, 0]]
        readings["odometry"] = np.round(twist, 3)
    readings = {aid: each for aid, each in readings.items() if random.random() < AIDS[aid].share}

    words = [vehicle.__name__, "parked" if parked else "under way", "cheap" if cheap else "good"]
    words.append(" + ".join(readings) or "alone")
    words += ["cooling"] * cools
    kept, acts, faults = np.ones(len(t), bool), [], []
    for _ in range(random.choice([0, 1, 1, 2])):
        since, aid = t - random.uniform(20, 60), random.choice([*readings, *readings, "IMU"])
        if aid == "IMU":
            kept &= ~during(since, random.choice([1, 5, 20]))
            words.append(f"a gap at {-since[0]:.0f} s")
            faults.append((aid, None))
        else:
            fault = random.choice([stops, pauses, starts_late, *AIDS[aid].faults])
            readings[aid] = fault(random, since, readings[aid].copy(), motion)
            words.append(f"{aid} {fault.__name__.replace('_', ' ')} at {-since[0]:.0f} s")
            faults.append((aid, fault))
    for name, kind in (("reset", inputs.RESET), ("zero_yaw", inputs.ZERO_YAW), (RESUME, RESUME)):
        if random.random() < 0.25:
            at = random.uniform(2, 65)
            acts.append((kind, START_NS + round(at * 1e9), 0, ()))
            words.append(f"{name} at {at:.0f} s")
    aids = {aid: AIDS[aid].events(random, motion, each) for aid, each in readings.items()}
    return Mission(words, rows(motion, kept), aids, acts, map_yaw, faults)


def with_errors(random, motion, grade):
    """Add noise, and at a grade of 1 the errors of a cheap, uncalibrated IMU that warms up."""
    bias, warming, gyro_gain, offset, accel_gain, iron = grade * random.normal(size=(6, 3))
    warmth = 1 - np.exp(-seconds(motion.stamp_ns) / 200)
    motion = motion.with_noise(random.integers(2**32), 0.02 * bias)
    return replace(
        motion,
        gyro=motion.gyro * (1 + 0.008 * gyro_gain) + 0.003 * np.outer(warmth, warming),
        accel=motion.accel * (1 + 0.008 * accel_gain) + 0.1 * offset,
        mag=motion.mag + 10e-6 * grade * iron,
    )


def cooling(random, motion):
    """As from a warm shed into frost."""
    gone = 1 - np.exp(-np.maximum(seconds(motion.stamp_ns) - 20, 0) / 120)
    gyro, accel = (
        np.outer(gone, random.normal(0, 0.015, 3)),
        np.outer(gone, random.normal(0, 0.1, 3)),
    )
    return replace(motion, gyro=motion.gyro + gyro, accel=motion.accel + accel)


def seconds(stamp_ns):
    return (stamp_ns - START_NS) / 1e9


def during(since, length):
    return (since >= 0) & (since < length)


# Faults. Each changes the readings, given the time since it began. What is NaN is not sent.


def stops(random, since, readings, motion):
    return np.where(since[:, None] < 0, readings, np.nan)


def pauses(random, since, readings, motion):
    return np.where(during(since, 20)[:, None], np.nan, readings)


def starts_late(random, since, readings, motion):
    return np.where(since[:, None] < 0, np.nan, readings)


def freezes(random, since, readings, motion):
    return np.where(since[:, None] < 0, readings, readings[np.argmax(since > 0)])


def slips(random, since, readings, motion):
    return readings + np.outer(during(since, 3), [random.uniform(0.5, 2), 0, 0, 0])


def is_miswired(random, since, readings, motion):
    return readings * random.choice([-1, 2, 3.6])


def echoes(random, since, readings, motion):
    return readings + np.outer(during(since, 5), random.normal(0, 1, 3))


def reads_zero(random, since, readings, motion):
    return readings * ~during(since, 15)[:, None]


def passes_steel(random, since, readings, motion):
    bent = np.outer(ease(since, 0, 4) - ease(since, 5, 9), random.normal(0, 12e-6, 3))
    return readings + rotation(motion.truth).inv().apply(bent)


def gains_iron(random, since, readings, motion):
    return readings + np.outer(since > 0, random.normal(0, 5e-6, 3))


def jumps(random, since, readings, motion):
    wrong = during(since, 1.2) & np.isfinite(readings[:, 0])
    turn = Rotation.from_rotvec([0, 0, random.uniform(0.5, 3)])
    readings[wrong] = [wxyz(turn * rotation(each)) for each in readings[wrong]] or np.nan
    return readings


@dataclass
class Aid:
    kind: inputs.Input
    share: float  # of the missions that have one
    rates: list[int]
    faults: list
    variances: int  # how many its events have, all unstated

    def events(self, random, motion, readings):
        every = slice(None, None, HZ // random.choice(self.rates))
        sent = zip(motion.stamp_ns[every].tolist(), readings[every].tolist(), strict=True)
        rest = (0.0,) * self.variances
        return [(self.kind, ns, ns, (*each, *rest)) for ns, each in sent if np.isfinite(each[0])]


AIDS = {
    "magnetometer": Aid(inputs.MAG, 0.55, [10, 50], [passes_steel, gains_iron, freezes], 0),
    "odometry": Aid(inputs.ODOMETRY, 0.6, [10, 25], [slips, is_miswired, freezes], 3),
    "receiver": Aid(inputs.VELOCITY, 0.55, [1, 5, 10], [echoes, reads_zero], 3),
    "reference": Aid(inputs.REFERENCE, 0.3, [1, 10], [jumps], 3),
}


@dataclass
class Errors:
    """Degrees, for each scored row."""

    tilt: np.ndarray
    yaw: np.ndarray
    sigmas: np.ndarray
    from_north: np.ndarray
    findings: list  # at any time

    def overconfident_s(self):
        wrong_tilt = self.tilt > np.maximum(2, 3.5 * self.sigmas[:, 0])
        return np.sum(wrong_tilt | (self.yaw > np.maximum(5, 3 * self.sigmas[:, 1]))) / HZ

    def heading(self):
        """Give the RMS over the last half minute, or NaN if it has no source for some of that."""
        return rms(self.yaw[-30 * HZ :]) if self.from_north[-30 * HZ :].all() else np.nan


def fly(mission, without=""):
    """Play a mission, with all its aids or but one."""
    aids = [events for aid, events in mission.aids.items() if aid != without]
    events = merged(imu_events(mission.motion), *aids, mission.acts)
    cut = next((i for i, event in enumerate(events) if event[0] is RESUME), len(events))
    parts = [carry_on(start(Settings()), events[:cut])]
    if events[cut:]:
        pipeline = start(Settings())
        pipeline.resume(portable.from_names(portable.to_names(parts[0].pipeline.checkpoint())))
        parts.append(carry_on(pipeline, events[cut + 1 :]))
    stamp_ns, found, sigmas, from_north = (
        np.concatenate([getattr(part, name) for part in parts])
        for name in ("stamp_ns", "wxyz", "sigma_deg", "from_north")
    )
    truth = mission.motion.truth[np.searchsorted(mission.motion.stamp_ns, stamp_ns)]
    error, scored = yaw_deg(found, truth), seconds(stamp_ns) > SETTLING_S

    # Yaw is from north or in the map; or from where it was set, if it is zeroed or has no source.
    mapped = "reference" in mission.aids and without != "reference"
    frames = [error, error - mapped * mission.map_yaw]
    set_at, zeroed = np.full(len(error), error[0]), np.zeros(len(error), bool)
    for kind, at_ns, _, _ in merged(mission.acts):
        if kind is not RESUME:
            row = np.searchsorted(stamp_ns, at_ns, "right")
            zeroed[row:] = zeroes = kind is inputs.ZERO_YAW
            set_at[row:] = -rotation(truth[row - zeroes]).as_euler("ZYX", degrees=True)[0]
            scored[row : row + SETTLING_S * HZ * (not zeroes)] = False
    north, in_map, drift = (np.abs((each + 180) % 360 - 180) for each in (*frames, error - set_at))
    north = np.minimum(north, in_map)
    yaw = np.select([zeroed, from_north], [drift, north], np.minimum(north, drift))
    columns = (each[scored] for each in (tilt_deg(found, truth), yaw, sigmas, from_north))
    return Errors(*columns, [each.finding for part in parts for each in part.episodes.values()])


def named(mission, errors):
    """Tell, for each fault that lasts, whether a warning or advice on iron names its aid."""
    said = " ".join(each.text for each in errors.findings if each.level or each.key == "hard_iron")
    lasting = stops, freezes, is_miswired, gains_iron
    return [aid in said for aid, fault in mission.faults if fault in lasting]


def judge(mission):
    """Give the errors, and what went wrong, as docs/accuracy.md defines it."""
    errors = fly(mission)
    failures = ["is overconfident"] * bool(errors.overconfident_s() > 2)
    last_ns = START_NS + (SECONDS - 30) * 10**9
    sources = (events for aid, events in mission.aids.items() if aid != "odometry")
    received = any(event[1] > last_ns for events in sources for event in events[-1:])
    failures += ["is lost"] * (received and not errors.heading() < 10)
    for aid in mission.aids:
        other = fly(mission, without=aid)
        worse_heading = other.heading() >= 0 and not errors.heading() < 1.5 * other.heading() + 2
        if worse_heading or rms(errors.tilt) > 1.5 * rms(other.tilt) + 0.3:
            failures.append(f"is hurt by the {aid}")
    return errors, failures
