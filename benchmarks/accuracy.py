"""Accuracy and speed on trials with ground truth, beside VQF and Fusion.

DATA holds one .npz for each trial; docs/accuracy.md describes them and the scores.
"""

import argparse
import time
from pathlib import Path

import imufusion
import numpy as np
import vqf
from matplotlib.figure import Figure
from scipy.spatial.transform import Rotation

from quat_attitude import estimate
from quat_attitude.build import describe_build
from quat_attitude.settings import Settings
from quat_attitude.simulation import product, turn
from quat_attitude.wire import arrays
from quat_attitude.wire.config import start

SETS = {"BROAD": "broad", "EuRoC": "euroc", "TUM VI": "tumvi"}
HELD_OUT = ("broad_04", "broad_10", "broad_15", "broad_24", "broad_30", "broad_35")
HELD_OUT += ("euroc_V1_01", "tumvi_room1")


def load(path):
    with np.load(path) as file:
        trial = {name: file[name] for name in file}
    for name in {"gyro", "accel", "mag", "truth"} & set(trial):
        trial[name] = np.ascontiguousarray(trial[name], dtype=float)
    trial["scored"] &= np.isfinite(trial["truth"][:, 0])
    return trial


def period(trial):
    return np.median(np.diff(trial["stamp_ns"])) / 1e9


def ours(trial, mag):
    return estimate(trial["stamp_ns"], trial["gyro"], trial["accel"], mag).wxyz


def with_vqf(**parameters):
    def run(trial, mag):
        peer = vqf.VQF(period(trial), **parameters)
        out = peer.updateBatch(trial["gyro"], trial["accel"], mag)
        return out["quat6D" if mag is None else "quat9D"]

    return run


def fusion(trial, mag):
    """Run x-io Fusion with the settings of its advanced example."""
    rate = 1 / period(trial)
    ahrs, bias = imufusion.Ahrs(), imufusion.Bias()
    ahrs.set_settings(
        imufusion.AhrsSettings(
            sample_rate=rate,
            convention=imufusion.CONVENTION_NWU,
            gain=0.5,
            gyroscope_range=2000,
            acceleration_rejection=10,
            magnetic_rejection=10,
            rejection_timeout=5,
        )
    )
    bias.set_settings(imufusion.BiasSettings(sample_rate=rate))
    gyro, accel = np.degrees(trial["gyro"]), trial["accel"] / 9.80665
    out = np.empty((len(gyro), 4))
    for i, reading in enumerate(gyro):
        if mag is None:
            ahrs.update_no_magnetometer(bias.update(reading), accel[i])
        else:
            ahrs.update(bias.update(reading), accel[i], mag[i] * 1e6)
        out[i] = ahrs.get_quaternion()
    return product(turn([0, 0, np.pi / 2]), out)  # from NWU to ENU


FILTERS = {
    "quat_attitude": ours,
    "VQF": with_vqf(),
    "VQF, bias limit 10 °/s": with_vqf(biasClip=10.0, biasSigmaInit=5.0),
    "Fusion": fusion,
}


def rotations(wxyz):
    return Rotation.from_quat(wxyz[:, [1, 2, 3, 0]])


def rms_deg(angles):
    return np.degrees(np.sqrt(np.mean(np.square(angles))))


def score(trial, wxyz):
    """Give tilt, yaw drift and total error."""
    rows = trial["scored"]
    x, y, z, w = (rotations(wxyz[rows]) * rotations(trial["truth"][rows]).inv()).as_quat().T
    yaw = np.unwrap(2 * np.arctan2(z, w))
    tilt = 2 * np.arctan2(np.hypot(x, y), np.hypot(w, z))
    return rms_deg(tilt), rms_deg(yaw - yaw[0]), rms_deg(2 * np.arccos(np.minimum(1, abs(w))))


def cuts(trial):
    """Start at each of the first six eighths of the scored rows, and leave 10 s unscored."""
    scored = np.flatnonzero(trial["scored"])
    for eighth in range(1, 7):
        cut = {name: rows[scored[len(scored) * eighth // 8] :] for name, rows in trial.items()}
        cut["scored"] = cut["scored"] & (cut["stamp_ns"] > cut["stamp_ns"][0] + 10**10)
        yield cut


def slowed(trial):
    """Average down to about 50 Hz."""
    n = round(0.02 / period(trial))
    end = len(trial["gyro"]) // n * n
    slow = {name: rows[n - 1 : end : n] for name, rows in trial.items()}
    for name in {"gyro", "accel", "mag"} & set(trial):
        slow[name] = trial[name][:end].reshape(-1, n, 3).mean(axis=1)
    return slow


def measure(run, trial):
    tilt, yaw, _ = score(trial, run(trial, None))
    slow = slowed(trial)
    return {
        "tilt": tilt,
        "yaw drift": yaw,
        "total, nine axes": score(trial, run(trial, trial["mag"]))[2] if "mag" in trial else np.nan,
        "tilt, started in motion": np.mean([score(cut, run(cut, None))[0] for cut in cuts(trial)]),
        "tilt at 50 Hz": score(slow, run(slow, None))[0],
    }


def tilt_errors_and_sigmas(trial):
    """Give our error about the world's x and y, and the σ published for it, on the scored rows."""
    rows = []

    def record(result):
        rows.append((*result.attitude, result.tilt_variance))

    arrays.feed(start(Settings()), trial["stamp_ns"], trial["gyro"], trial["accel"], None, record)
    table = np.array(rows, dtype=float)[trial["scored"]]
    true_up = rotations(trial["truth"][trial["scored"]]).inv().apply([0, 0, 1])
    return rotations(table[:, :4]).apply(true_up)[:, :2], np.sqrt(table[:, 4]) / 2**30


def set_means(scores, metric, names):
    groups = [[n for n in names if n.startswith(prefix)] for prefix in SETS.values()]
    return [np.mean([scores[n][metric] for n in group] or np.nan) for group in groups]


def print_row(label, cells):
    print(f"| {label} | " + " | ".join(cells) + " |")


def listed(values):
    return ", ".join(f"{v:.2f}" if v < 10 else f"{v:.0f}" for v in values if np.isfinite(v))


def print_table(results, names):
    print_row("degrees RMS: " + ", ".join(SETS), results)
    print("|---" * (len(results) + 1) + "|")
    metrics = list(results["quat_attitude"][names[0]])
    for metric in metrics:
        print_row(metric, [listed(set_means(r, metric, names)) for r in results.values()])
    held_out = [name for name in names if name.startswith(HELD_OUT)]
    for metric in metrics[:3]:
        cells = [listed(set_means(r, metric, held_out)) for r in results.values()]
        print_row(f"held out: {metric}", cells)
    for name in names:
        if name.startswith("sim"):
            cells = [listed([r[name]["tilt"], r[name]["yaw drift"]]) for r in results.values()]
            print_row(f"`{name}`: tilt, yaw drift", cells)
    print(f"\nHeld out of tuning: {', '.join(held_out)}. All other trials were used in tuning.\n")


def print_consistency(trials):
    for label, prefix in SETS.items():
        parts = [tilt_errors_and_sigmas(t) for n, t in trials.items() if n.startswith(prefix)]
        if parts:
            errors, sigmas = (np.concatenate(column) for column in zip(*parts, strict=True))
            inside = 100 * np.mean(abs(errors) < 3 * sigmas[:, None], axis=0)
            ratio = sigmas.mean() / np.sqrt(np.mean(errors**2, axis=0))
            print(f"{label}: within 3σ (x, y) {inside.round(1)} %; mean σ / RMS {ratio.round(2)}")


def print_speed(trials):
    timed = [trial for trial in trials.values() if "mag" in trial]
    samples = sum(len(trial["gyro"]) for trial in timed)
    best = {}
    for name in ("quat_attitude", "VQF") * 3 if timed else ():
        began = time.perf_counter()
        for trial in timed:
            FILTERS[name](trial, trial["mag"])
        best[name] = min(best.get(name, np.inf), (time.perf_counter() - began) / samples * 1e6)
    if best:
        us, theirs = best.values()
        print(f"estimate(): {us:.2f} µs a sample, {us / theirs:.1f} × VQF's {theirs:.2f}")


def draw(results, names, path):
    figure = Figure(figsize=(10, 3.2), layout="constrained")
    panels = figure.subplots(1, 3, width_ratios=[3, 3, 1.3])
    colours = ["#0072b2", "#e69f00", "#f0d58c", "#999999"]
    for axes, metric in zip(panels, ("tilt", "yaw drift", "total, nine axes"), strict=True):
        for i, (name, scores) in enumerate(results.items()):
            means = np.array(set_means(scores, metric, names))
            shown = np.flatnonzero(np.isfinite(means))
            bars = axes.bar(
                shown + 0.22 * (i - 1.5), means[shown], 0.21, label=name, color=colours[i]
            )
            axes.bar_label(bars, fmt=lambda v: f"{v:.2g}" if v < 10 else f"{v:.0f}", fontsize=7)
        axes.set(title=metric.capitalize(), yscale="log", ylim=(0.3, 300))
        axes.set_xticks(shown, np.array(list(SETS))[shown])
        axes.yaxis.set_major_formatter("{x:g}")
        axes.spines[["top", "right"]].set_visible(False)
    panels[0].set_ylabel("RMS error in degrees (lower is better)")
    panels[0].legend(frameon=False, fontsize=8, ncols=2, loc="upper left")
    figure.savefig(path, dpi=110)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, metavar="DATA")
    parser.add_argument("--plot", type=Path, metavar="OUT.png", help="draw the comparison")
    parser.add_argument("--no-peers", action="store_true", help="score quat_attitude alone")
    args = parser.parse_args()
    trials = {path.stem: load(path) for path in sorted(args.data.rglob("*.npz"))}
    if not trials:
        parser.error(f"{args.data} holds no .npz trials")
    print(describe_build(), "\n")
    filters = {"quat_attitude": ours} if args.no_peers else FILTERS
    results = {
        label: {name: measure(run, trial) for name, trial in trials.items()}
        for label, run in filters.items()
    }
    print_table(results, list(trials))
    print_consistency(trials)
    print_speed(trials)
    if args.plot:
        draw(results, list(trials), args.plot)


if __name__ == "__main__":
    main()
