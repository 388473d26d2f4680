"""A receiver that gives only fixes, and a restart from a state file, on simulated robots."""

import sys
from pathlib import Path

import numpy as np

sys.path.insert(0, str(Path(__file__).parent.parent / "test"))
from helpers import carry_on, restarted, rms, rows, run, tilt_deg, yaw_deg
from missions import with_errors
from vehicles import NOISY, PLAIN, RTK, Vehicle, aided, bends, in_town, mower

SEEDS = range(12)
RECEIVERS = {"RTK, 1.5 cm": RTK, "1 m of wander, 5 cm white": PLAIN, "the same, 30 cm white": NOISY}


def sensed(vehicle, seed, grade=1):
    return with_errors(np.random.default_rng(seed), vehicle.motion, grade)


def print_fixes():
    print("| Fixes at 5 Hz | Mower's heading at 45 s | Car's tilt | Over that with its velocity |")
    print("|---|---|---|---|")
    car = Vehicle(120, in_town, bends, arm=(1.0, 0, 0.4), hz=50)

    def tilt(seed, receiver):
        motion = sensed(car, seed, 1 if seed % 2 else 0.1)
        return rms(tilt_deg(run(aided(motion, receiver)).wxyz, motion.truth)[1000:])

    def heading(seed, errors):
        robot = mower(45, heading=seed)
        motion = sensed(robot, seed, 1 if seed % 2 else 0.1)
        out = run(aided(motion, robot.odometry(hz=25), robot.fixes(errors=errors, seed=seed)))
        return yaw_deg(out.wxyz[-1], motion.truth[-1])

    by_velocity = np.mean([tilt(seed, car.receiver()) for seed in SEEDS])
    for name, errors in RECEIVERS.items():
        north = rms([heading(seed, errors) for seed in SEEDS])
        ours = np.mean([tilt(seed, car.fixes(errors=errors, seed=seed)) for seed in SEEDS])
        print(f"| {name} | {north:.2f} | {ours:.2f} | {ours / by_velocity:.2f} |")


def restart_errors(seed, absence_s, parks):
    """Give tilt and heading, 5 to 10 s after a restart: without one, from its state, and afresh."""
    robot = mower(260, heading=seed, stop=(235, 262) if parks else (1e9, 2e9))
    motion = sensed(robot, seed)
    events = aided(motion, robot.odometry(hz=25), robot.fixes(seed=seed), mag=True)
    cut_ns = motion.stamp_ns[250 * 50]
    before = run([e for e in events if e[1] < cut_ns - 2 * 10**9]).pipeline
    after = [e for e in events if e[1] >= cut_ns]
    truth = rows(motion, slice(-250, None)).truth
    outs = run(events), carry_on(restarted(before, absence_s), after), run(after)
    return [[rms(f(out.wxyz[-250:], truth)) for f in (tilt_deg, yaw_deg)] for out in outs]


def print_restarts():
    print(
        "| Restart | Settled: tilt | heading | Recalled: tilt | heading | Afresh: tilt | heading |"
    )
    print("|---|---|---|---|---|---|---|")
    for name, absence_s, parks in (
        ("parked, after 2 s", 2, True),
        ("parked, after a night", 40_000, True),
        ("under way", 2, False),
    ):
        errors = np.mean([restart_errors(seed, absence_s, parks) for seed in SEEDS], axis=0)
        print(f"| {name} | {' | '.join(f'{each:.2f}' for each in errors.ravel())} |")


if __name__ == "__main__":
    print_fixes()
    print()
    print_restarts()
