"""Accuracy, honesty and speed on trials with ground truth, beside VQF and Fusion.

DATA holds one .npz for each trial; docs/accuracy.md describes them and the scores.
"""

import argparse
import time
from pathlib import Path

import numpy as np
from filters import FILTERS, integration, vqf_offline
from matplotlib.figure import Figure
from scipy.spatial.transform import Rotation
from scoring import NEVER_TRAINED_ON, Estimate, cuts, load, part, score

from quat_attitude import estimate
from quat_attitude.build import describe_build

OURS, VQF = "quat_attitude", "VQF"
SETS = {
    "kitti": "KITTI",
    "comma": "comma",
    "husky": "Husky",
    "phantom": "Phantom",
    "plane": "plane",
    "snapir": "Snapir",
    "fleet": "fleet",
    "sim": "sim",
    "euroc": "EuRoC",
    "dido": "DIDO",
    "nano": "nano",
    "rtk": "walker",
    "foot": "foot",
    "chain": "chain",
    "phone": "phone",
    "broad": "BROAD",
    "tumvi": "TUM VI",
}


def by_set(names):
    groups = {label: [n for n in names if n.startswith(key)] for key, label in SETS.items()}
    return {label: group for label, group in groups.items() if group}


def mean(scores, names, metric):
    return np.mean([scores[name][metric] for name in names])


def print_table(titles, rows):
    print("\n| " + " | ".join(titles) + " |\n" + "|---" * len(titles) + "|")
    for row in rows:
        cells = (c if isinstance(c, str) else f"{c:.2f}" if c < 10 else f"{c:.0f}" for c in row)
        print("| " + " | ".join(cells) + " |")


def print_errors(title, results, metric, names):
    rows = [
        [label, *(mean(scores, group, metric) for scores in results.values())]
        for label, group in by_set(names).items()
    ]
    print_table([title, *results], rows)


def print_honesty(scores):
    rows = []
    for label, group in by_set(scores).items():
        worst = max(group, key=lambda name: scores[name]["tilt"])
        shares = [scores[name]["overconfident"] for name in group]
        ratio = np.median([scores[name]["stddev"] for name in group])
        worst = f"{scores[worst]['tilt']:.2f}, `{worst}`"
        rows.append([label, worst, f"{np.mean(shares):.1f}", f"{max(shares):.1f}", f"{ratio:.1f}"])
    print_table(["", "Worst tilt", "Overconfident, %", "In the worst trial", "σ over RMS"], rows)
    shares, ratios = (
        [each[key] for each in scores.values()] for key in ("overconfident", "stddev")
    )
    print(
        f"\nAll trials: {np.mean(shares):.1f}% overconfident; σ over RMS {np.median(ratios):.1f}."
    )
    unseen = by_set([name for name in scores if name.startswith(NEVER_TRAINED_ON)]).values()
    if shares := [mean(scores, group, "overconfident") for group in unseen]:
        print(f"Real sets that are never trained on: {np.mean(shares):.2f}% overconfident.")


def print_variants(trials, whole):
    """Score each trial from later starts, and the Huskies thinned out, beside VQF."""
    started = {f"{n} from {k}/8": cut for n, trial in trials.items() for k, cut in cuts(trial)}
    thinned = {
        f"{name} thinned": part(trial, slice(None, None, 10))
        for name, trial in trials.items()
        if name.startswith("husky")
    }
    ours, theirs = (
        whole[label] | six_axes(FILTERS[label], started | thinned) for label in (OURS, VQF)
    )
    rows = [
        [
            label,
            mean(ours, g, "tilt"),
            mean(theirs, g, "tilt"),
            f"{mean(ours, g, 'overconfident'):.1f}",
        ]
        for label, g in (by_set(started) | {"Husky at 10 Hz": list(thinned)}).items()
        if g
    ]
    print_table(["Tilt, started in motion", OURS, VQF, "Overconfident, %"], rows)
    worse = [n for n in ours if ours[n]["tilt"] > 1.2 * theirs[n]["tilt"] + 0.2]
    print(f"\nOver 1.2 times VQF's tilt plus 0.2°, in {len(worse)} of {len(ours)} runs:")
    for name in worse:
        print(f"- {name}: {ours[name]['tilt']:.2f} against {theirs[name]['tilt']:.2f}")


def print_good_gyros(trials):
    """Compare yaw with plain integration's, wherever that drifts by under 10°."""
    runs = [*trials.values(), *(c for t in trials.values() for k, c in cuts(t) if k in (2, 4))]
    runs = [(run, score(run, integration(run, None))["yaw"]) for run in runs]
    ours, plain = np.transpose(
        [(score(run, FILTERS[OURS](run, None))["yaw"], drift) for run, drift in runs if drift < 10]
    )
    worse = f"{100 * np.mean(ours > 2 * plain + 5):.1f}"
    titles = "Runs", "Yaw drift", "By plain integration", "Over twice that plus 5°, %"
    print_table(titles, [[str(len(ours)), ours.mean(), plain.mean(), worse]])


def cooled(trial, deg_s):
    """From 20 s on, let the bias approach so many °/s, with a time constant of two minutes."""
    t = (trial["stamp_ns"] - trial["stamp_ns"][0]) / 1e9
    gone = 1 - np.exp(-np.maximum(t - 20, 0) / 120)
    return trial | {"gyro": trial["gyro"] + np.outer(gone, np.radians(deg_s))}


def print_cooling(trials):
    trials = {name: cooled(trial, [1.5, -2, 1]) for name, trial in trials.items()}
    results = {label: six_axes(FILTERS[label], trials) for label in (OURS, VQF)}
    print_errors("Tilt, with a drifting bias", results, "tilt", trials)


def with_wheelspin(trial):
    """A third of the way in, add 2 m/s for 3 s. From 5 s later, leave out 20 s."""
    t = (trial["stamp_ns"] - trial["stamp_ns"][0]) / 1e9
    t -= t[-1] / 3
    speed = trial["speed"] + 2 * ((t > 0) & (t < 3))
    return trial | {"speed": np.where((t > 8) & (t < 28), np.nan, speed)}


def print_aided(trials, alone):
    """Score the trials that have odometry or a receiver's velocity."""

    def scores(trial):
        return score(trial, FILTERS[OURS](trial, None, aided=True), "world_velocity" in trial)

    def late(trial):
        return trial | {
            "scored": trial["scored"] & (trial["stamp_ns"] > trial["stamp_ns"][0] + 9e10)
        }

    def spun(trial):
        return scores(with_wheelspin(trial))["tilt"]

    def heading(trial):
        return scores(late(trial))["yaw"] if late(trial)["scored"].any() else "n/a"

    for aid, title, last, measure in (
        ("speed", "With odometry", "With wheelspin and a silence", spun),
        ("world_velocity", "With GNSS", "Heading after 90 s", heading),
    ):
        rows = []
        for label, group in by_set([name for name in trials if aid in trials[name]]).items():
            found = {name: scores(trials[name]) for name in group}
            started = [scores(cut)["tilt"] for name in group for _, cut in cuts(trials[name])]
            more = [measure(trials[name]) for name in group]
            tilts = mean(alone, group, "tilt"), mean(found, group, "tilt"), np.mean(started)
            overconfident = f"{mean(found, group, 'overconfident'):.1f}"
            rows.append([label, *tilts, overconfident, "n/a" if "n/a" in more else np.mean(more)])
        print_table(
            [title, "IMU alone", "Tilt", "Started in motion", "Overconfident, %", last], rows
        )


def calibrated(trial):
    """Give the settings that state a trial's hard iron, as its truth shows it."""
    rows = np.isfinite(trial["truth"][:, 0] + trial["mag"][:, 0])
    to_sensor = Rotation.from_quat(np.roll(trial["truth"][rows], -1, axis=1)).inv().as_matrix()
    model = np.concatenate([to_sensor, np.broadcast_to(np.eye(3), to_sensor.shape)], axis=2)
    iron = np.linalg.lstsq(model.reshape(-1, 6), trial["mag"][rows].ravel(), rcond=1e-3)[0][3:]
    return {f"mag_bias_{axis}": part for axis, part in zip("xyz", iron, strict=True)}


def plain_compass(trial, iron, wxyz):
    """Keep an estimate's tilt, and take heading from each reading alone."""
    attitude = Rotation.from_quat(np.roll(wxyz, -1, axis=1))
    x, y, _ = attitude.apply(trial["mag"] - iron).T
    turned = Rotation.from_rotvec(np.outer(np.arctan2(x, y), [0, 0, 1])) * attitude
    return Estimate(np.roll(turned.as_quat(), 1, axis=1))


def print_heading(trials, raw):
    rows = []
    for grade in ("good", "cheap"):
        group, ratios = [n for n in trials if n.startswith("fleet") and n.endswith(grade)], []
        for trial in map(trials.get, group):
            settings = calibrated(trial)
            found = FILTERS[OURS](trial, trial["mag"], **settings)
            plain = plain_compass(trial, list(settings.values()), found.wxyz)
            ours, theirs = (score(trial, each, from_north=True)["yaw"] for each in (found, plain))
            ratios.append((ours, ours / theirs))
        if group:
            yaws, (ours, ratios) = [raw[name]["yaw"] for name in group], np.transpose(ratios)
            overconfident = f"{mean(raw, group, 'overconfident'):.1f}"
            rows.append(
                [
                    f"fleet, {grade}",
                    np.mean(yaws),
                    np.median(yaws),
                    overconfident,
                    ours.mean(),
                    ratios.max(),
                ]
            )
    titles = (
        "Raw, mean",
        "Median",
        "Overconfident, %",
        "Hard iron stated",
        "Over a plain compass, at worst",
    )
    print_table(["Heading", *titles], rows)


def print_smoothed(trials, causal):
    def smoothed(trial, mag=None, aided=False):
        found = FILTERS[OURS](trial, mag, aided, smooth=True)
        return score(trial, found, mag is not None or (aided and "world_velocity" in trial))

    ours, theirs, rows = (
        {n: smoothed(t) for n, t in trials.items()},
        six_axes(vqf_offline, trials),
        [],
    )
    for label, group in (by_set(trials) | {"All": list(trials)}).items():
        aided = [
            smoothed(trials[n], aided=True)["tilt"]
            for n in group
            if {"speed", "world_velocity"} & set(trials[n])
        ]
        nine = [smoothed(trials[n], trials[n]["mag"])["total"] for n in group if "mag" in trials[n]]
        rows.append(
            [
                label,
                *(mean(each, group, "tilt") for each in (causal, ours, theirs)),
                f"{mean(ours, group, 'overconfident'):.1f}",
                *(np.mean(each) if len(each) == len(group) else "" for each in (aided, nine)),
            ]
        )
    print_table(
        [
            "Tilt",
            "Causal",
            "Smoothed",
            "VQF offline",
            "Overconfident, %",
            "With a velocity",
            "Total, nine axes",
        ],
        rows,
    )


def six_axes(run, trials):
    return {name: score(trial, run(trial, None)) for name, trial in trials.items()}


def nine_axes(run, trials):
    return {name: score(t, run(t, t["mag"]), from_north=True) for name, t in trials.items()}


def print_speed(trials):
    def ours(trial, mag):
        estimate(trial["stamp_ns"], trial["gyro"], trial["accel"], mag)

    rows = []
    for label, group in by_set(trials).items():
        best = [np.inf, np.inf]
        for i, run in [*enumerate((ours, FILTERS[VQF]))] * 3:
            began = time.process_time()
            for name in group:
                run(trials[name], trials[name].get("mag"))
            best[i] = min(best[i], time.process_time() - began)
        us = np.array(best) * 1e6 / sum(len(trials[name]["gyro"]) for name in group)
        rows.append([label, *us, us[0] / us[1]])
    print_table(["µs a sample", "`estimate()`", VQF, "Ratio"], rows)


def draw(results, path):
    figure = Figure(figsize=(13, 3.6), layout="constrained")
    axes, sets = figure.subplots(), by_set(results[OURS])
    colours = {OURS: "#0072b2", VQF: "#e69f00", "Fusion": "#999999"}
    for i, (name, colour) in enumerate(colours.items()):
        means = [mean(results[name], group, "tilt") for group in sets.values()]
        places = np.arange(len(sets)) + 0.28 * (i - 1)
        bars = axes.bar(places, means, 0.26, label=name, color=colour)
        axes.bar_label(bars, fmt=lambda v: f"{v:.2g}" if v < 10 else f"{v:.0f}", fontsize=6.5)
    axes.set(yscale="log", ylim=(0.05, 60), ylabel="degrees RMS")
    axes.set_title("Tilt error from the IMU alone, with default settings (lower is better)")
    axes.set_xticks(range(len(sets)), list(sets))
    axes.yaxis.set_major_formatter("{x:g}")
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(frameon=False, ncols=3, loc="upper right")
    figure.savefig(path, dpi=110)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, metavar="DATA")
    parser.add_argument("--plot", type=Path, metavar="OUT.png", help="draw the comparison")
    parser.add_argument("--quick", action="store_true", help="beside VQF only, and untimed")
    args = parser.parse_args()
    trials = {path.stem: load(path) for path in sorted(args.data.rglob("*.npz"))}
    if not trials:
        parser.error(f"{args.data} holds no .npz trials")
    if args.plot and args.quick:
        parser.error("--plot needs all the peers, so it does not go with --quick")
    print(describe_build())
    filters = {label: FILTERS[label] for label in ((OURS, VQF) if args.quick else FILTERS)}
    results = {label: six_axes(run, trials) for label, run in filters.items()}
    print_errors("Tilt", results, "tilt", trials)
    print_errors(
        "Yaw drift", results | {"Integration": six_axes(integration, trials)}, "yaw", trials
    )
    print_good_gyros(trials)
    print_cooling(trials)
    print_honesty(results[OURS])
    print_variants(trials, results)
    print_aided(trials, results[OURS])
    with_mag = {name: trial for name, trial in trials.items() if "mag" in trial}
    nine = {label: nine_axes(run, with_mag) for label, run in filters.items()}
    print_errors("Total, nine axes", nine, "total", with_mag)
    print_heading(with_mag, nine[OURS])
    print_smoothed(trials, results[OURS])
    if not args.quick:
        print_speed(trials)
    if args.plot:
        draw(results, args.plot)


if __name__ == "__main__":
    main()
