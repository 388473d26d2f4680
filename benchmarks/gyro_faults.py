"""Faults put into trials with ground truth, and false alarms on the trials as they are.

DATA is as for accuracy.py. A fault does harm if tilt goes 5° wrong. It is caught if an error is
reported, and at most 10% of the rows from five seconds later on are overconfident.
"""

import argparse
from multiprocessing import Pool
from pathlib import Path

import numpy as np
from filters import FILTERS
from scipy.spatial.transform import Rotation
from scoring import cuts, load, part, period, tilt_errors

from quat_attitude import estimate

SECONDS = 120


def in_the_world(trial):
    known = np.isfinite(trial["truth"][:, 0])
    last = np.maximum.accumulate(np.where(known, np.arange(len(known)), known.argmax()))
    return Rotation.from_quat(np.roll(trial["truth"][last], -1, axis=1)).apply(trial["gyro"])


def stuck(trial):
    gyro, start = trial["gyro"].copy(), len(trial["gyro"]) // 2
    gyro[start:, 1] = gyro[start, 1]
    return gyro


FAULTS = {
    "half": lambda t: t["gyro"] / 2,
    "double": lambda t: t["gyro"] * 2,
    "deg/s": lambda t: np.degrees(t["gyro"]),
    "a 57th": lambda t: np.radians(t["gyro"]),
    "x reversed": lambda t: t["gyro"] * [-1, 1, 1],
    "z reversed": lambda t: t["gyro"] * [1, 1, -1],
    "x, y swapped": lambda t: t["gyro"][:, [1, 0, 2]],
    "world frame": in_the_world,
    "y stuck": stuck,
}


def alarm(trial):
    """Give the sentence with which the estimate was distrusted or refused, if it was."""
    try:
        said = estimate(trial["stamp_ns"], trial["gyro"], trial["accel"]).findings
    except ValueError as error:
        return str(error)
    return next((text for text in said if "cannot be trusted" in text), "")


def outcome(trial):
    """Give the overconfident share in % and whether it was found, or None if it did no harm."""
    try:
        found = FILTERS["quat_attitude"](trial, None)
    except ValueError as refusal:
        return 0.0, str(refusal)
    tilt, stamps = tilt_errors(trial, found), trial["stamp_ns"][trial["scored"]]
    later = stamps > stamps[np.argmax(tilt > 5)] + 5 * 10**9
    if not (np.any(tilt > 5) and later.any()):
        return None
    wrong = tilt > np.maximum(2, 3.5 * np.degrees(found.stddev[trial["scored"], 0]))
    return 100 * np.mean(wrong[later]), alarm(trial)


def examine(path):
    """Give a trial's false alarms, whole and from later starts, and the outcome of each fault."""
    trial = load(path)
    healthy = {path.stem: trial} | {f"{path.stem} from {k}/8": cut for k, cut in cuts(trial)}
    first = max(0, np.argmax(trial["scored"]) - round(10 / period(trial)))
    short = part(trial, slice(first, first + round(SECONDS / period(trial))))
    outcomes = {
        fault: outcome(short | {"gyro": corrupt(short)}) for fault, corrupt in FAULTS.items()
    }
    return {name: alarm(run) for name, run in healthy.items()}, outcomes


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, metavar="DATA")
    parser.add_argument("--each", action="store_true", help="print every outcome")
    args = parser.parse_args()
    paths, alarms, sets = sorted(args.data.rglob("*.npz")), {}, {}
    with Pool() as pool:
        for path, (said, outcomes) in zip(paths, pool.imap(examine, paths), strict=True):
            alarms |= said
            for fault, result in outcomes.items():
                if result:
                    sets.setdefault(path.stem.split("_")[0], []).append((fault, *result))
                    if args.each:
                        print(f"{path.stem}, {fault}: {result[0]:.0f}% {result[1]}")
    false = [f"{name}: {text}" for name, text in alarms.items() if text]
    print(f"False alarms: {len(false)} in {len(alarms)} runs", *false, sep="\n")

    print("\n| Caught, of those that did harm | " + " | ".join(FAULTS) + " | Overconfident |")
    print("|---" * (len(FAULTS) + 2) + "|")
    for label, results in sets.items():
        caught = [
            [bool(said) and share <= 10 for kind, share, said in results if kind == fault]
            for fault in FAULTS
        ]
        cells = " | ".join(f"{sum(each)}/{len(each)}" for each in caught)
        print(f"| {label} | {cells} | {np.mean([share for _, share, _ in results]):.0f}% |")


if __name__ == "__main__":
    main()
