"""How often the tests' random missions go wrong, over many more seeds than CI runs."""

import argparse
import sys
from multiprocessing import Pool
from pathlib import Path

import numpy as np

sys.path.insert(0, str(Path(__file__).parent.parent / "test"))
from helpers import rms
from missions import generate, judge


def examine(seed):
    mission = generate(seed)
    errors, faults = judge(mission)
    tilt, heading = rms(errors.tilt), errors.heading()
    if faults:
        figures = f"tilt {tilt:.1f}°, heading {heading:.1f}°, {errors.misleading_s():.0f} s misled"
        print(f"{seed} {' and '.join(faults)} ({figures}): {', '.join(mission.words)}", flush=True)
    shares = (100 * any(word in each for each in faults) for word in ("misleads", "lost", "hurt"))
    return *shares, tilt, heading, np.median(errors.sigmas[:, 0]) / tilt


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("first", type=int, nargs="?", default=0, help="seed")
    parser.add_argument("last", type=int, nargs="?", default=299)
    args = parser.parse_args()
    with Pool() as pool:
        *means, caution = np.transpose(pool.map(examine, range(args.first, args.last + 1), 1))
    print("\n| Mislead, % | Lost, % | Hurt, % | Tilt | Heading | σ over RMS |\n" + "|---" * 6 + "|")
    figures = *np.nanmean(means, axis=1), np.median(caution)
    print("| " + " | ".join(f"{each:.2f}" for each in figures) + " |")


if __name__ == "__main__":
    main()
