"""`calibrate` on real trials: whether it harms the others, and whether it recovers a distortion.

DATA is as for accuracy.py. Only its BROAD trials are used, which all come from one sensor.
"""

import argparse
import contextlib
import io
import tempfile
from multiprocessing import Pool
from pathlib import Path

import numpy as np
from scoring import load, ours, score

from quat_attitude import cli
from quat_attitude.params import read_files

SOURCES = ("broad_01", "broad_02", "broad_04", "broad_07", "broad_21", "broad_28")


def distorted(trial):
    """2% gains, 0.5 m/s² offsets, 6% soft iron, 50 µT hard iron, and two sensors miswired."""
    soft = [[1.06, 0.03, -0.02], [0.03, 0.94, 0.04], [-0.02, 0.04, 1.0]]
    return trial | {
        "gyro": (trial["gyro"] * [1.02, 0.98, 1.02])[:, [1, 0, 2]] + [0.02, -0.03, 0.015],
        "accel": trial["accel"] * [1.02, 0.98, 1.02] + [0.5, -0.4, 0.5],
        "mag": (trial["mag"] @ soft)[:, [1, 0, 2]] * [1, 1, -1] + [30e-6, -35e-6, 20e-6],
    }


def calibrate(trial):
    with tempfile.TemporaryDirectory() as folder:
        recording, output = Path(folder, "trial.csv"), Path(folder, "calibration.yaml")
        seconds = (trial["stamp_ns"] - trial["stamp_ns"][0]) / 1e9
        table = np.c_[seconds, trial["gyro"], trial["accel"], trial["mag"] * 1e6]
        np.savetxt(
            recording, table, "%.6f", ",", header="t,gx,gy,gz,ax,ay,az,mx (uT),my (uT),mz (uT)"
        )
        with contextlib.redirect_stdout(io.StringIO()) as said, contextlib.redirect_stderr(said):
            status = cli.main(["calibrate", str(recording), "-o", str(output)])
        return read_files([output]) if status == 0 else {}, said.getvalue()


def means(trials, settings):
    scores = [score(t, ours(t, t["mag"], **settings), from_north=True) for t in trials]
    return " | ".join(f"{np.mean([each[key] for each in scores]):.2f}" for key in ("tilt", "total"))


def row(source, paths, verbose):
    trial, others = load(source), [load(path) for path in paths if path != source]
    (plain, said), (correcting, more) = calibrate(trial), calibrate(distorted(trial))
    if verbose:
        print(said, plain, more, correcting, sep="\n")
    cells = means(others, {}), means(others, plain), means(map(distorted, others), correcting)
    return f"| {source.stem} | " + " | ".join(cells) + " |"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, metavar="DATA")
    parser.add_argument("--verbose", action="store_true", help="print each calibration")
    args = parser.parse_args()
    paths = sorted(args.data.rglob("broad_*.npz"))
    jobs = [(path, paths, args.verbose) for path in paths if path.stem.startswith(SOURCES)]
    with Pool() as pool:
        rows = pool.starmap(row, jobs)
    print("| Calibrated on | Tilt | Total | Calibrated | | Distorted, then calibrated | |")
    print("|---" * 7 + "|", *rows, sep="\n")


if __name__ == "__main__":
    main()
