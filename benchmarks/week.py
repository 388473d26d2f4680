"""A simulated week of standing, circling and patrolling, at 10 Hz. It takes some minutes."""

import argparse
from multiprocessing import Pool

import numpy as np
from scoring import Estimate, errors, is_overconfident, rms

from quat_attitude import estimate
from quat_attitude.floats import product, turn
from quat_attitude.simulation import ease, from_angles, simulate

HZ, DAY = 10, 86_400


def parked(t):
    return 0 * t, 1 + 0 * t


def circling(t):
    return ease(t, 10, 13), 0.2 * np.logaddexp(0, t - 12)


def patrolling(t):
    """Straight legs, with a stop and a quarter turn between them."""
    laps, since = np.divmod(t, 40)
    return ease(since, 5, 7) - ease(since, 28, 30), np.pi / 2 * (laps + ease(since, 32, 38))


ROBOTS = {
    "parked; wheels, fixes and a calibrated compass": (parked, ("speed", "fix", "mag")),
    "circling; a reference": (circling, ("reference",)),
    "patrolling; wheels and fixes": (patrolling, ("speed", "fix")),
}


def record(drive, days):
    """Give the motion and all aids. The sensors' biases follow the day's warmth."""

    def velocity(t):
        speed, yaw = drive(t)
        return speed[:, None] * np.c_[np.cos(yaw), np.sin(yaw), 0 * t]

    motion = simulate(lambda t: from_angles(drive(t)[1], 0 * t, 0 * t), days * DAY, HZ, velocity)
    motion, random = motion.with_noise(1, (0.004, -0.003, 0.005)), np.random.default_rng(2)
    t = np.arange(len(motion.stamp_ns)) / HZ
    warmth = np.sin(2 * np.pi * t / DAY)
    motion.gyro[:] += np.outer(warmth, (0.002, 0.003, -0.002))
    motion.accel[:] += np.outer(warmth, (0.01, -0.01, 0.02))
    place = (np.cumsum(velocity(t), axis=0) / HZ + random.normal(0, 0.1, (len(t), 3)))[:, [1, 0, 2]]
    each_second = np.where(np.arange(len(t)) % HZ, np.nan, 1)[:, None]
    wobble = turn(np.outer(random.normal(0, 0.01, len(t)), (0, 0, 1)))
    return motion, {
        "speed": drive(t)[0] * random.normal(1.01, 0.01, len(t)),
        "fix": ((48, 11, 500) + place / (111_195, 74_625, 1)) * each_second,
        "mag": motion.mag,
        "reference": product(wobble, motion.truth) * each_second,
    }


def examine(name, days):
    drive, names = ROBOTS[name]
    motion, aids = record(drive, days)
    given = {aid: aids[aid] for aid in names}
    track = estimate(
        motion.stamp_ns, motion.gyro, motion.accel, **given, mag_bias_stddev=[1e-6] * 3
    )
    rows = np.arange(len(track.wxyz)) > 120 * HZ
    x, y, z, w = errors({"truth": motion.truth, "scored": rows}, Estimate(track.wxyz))
    tilt, yaw = np.degrees([2 * np.arcsin(np.hypot(x, y)), 2 * np.arctan(z / w)])
    stddev = np.c_[track.tilt_stddev, track.yaw_stddev][rows]
    ends = slice(len(tilt) // 7), slice(-len(tilt) // 7, None)
    figures = [rms(each[end]) for each in (tilt, yaw) for end in ends]
    figures += [
        np.degrees(np.median(stddev[ends[1], 1])),
        100 * is_overconfident(tilt, yaw, stddev).mean(),
    ]
    warnings = [each["finding"] for each in track.episodes if each["level"] != "note"]
    return [name, *(f"{each:.2f}" for each in figures), " ".join(warnings) or "none"]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--days", type=float, default=7)
    days = parser.parse_args().days
    print("| Robot | Tilt, day 1 | day 7 | Yaw, day 1 | day 7 | σ | Overconfident, % | Warnings |")
    print("|---" * 8 + "|")
    with Pool() as pool:
        for row in pool.starmap(examine, [(name, days) for name in ROBOTS]):
            print(f"| {' | '.join(row)} |")


if __name__ == "__main__":
    main()
