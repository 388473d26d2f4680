"""Score the estimator on everything, so that a lesson's cost shows beside its gain.

docs/accuracy.md defines the scores, and says what the folders hold.
"""

import argparse
import json
import sys
from collections import defaultdict
from multiprocessing import Pool
from pathlib import Path

import numpy as np
from scoring import NEVER_TRAINED_ON, is_overconfident, load, ours, rms, score

from quat_attitude import estimate
from quat_attitude.wire import edge, weights

ROOT = Path(__file__).parent.parent
sys.path += [str(ROOT / "test"), str(ROOT)]  # last, or the source would hide the compiled package
import missions  # noqa: E402

from training import loss, rollout  # noqa: E402
from training.simulator import simulated  # noqa: E402
from training.simulator.rotations import yaw_of  # noqa: E402

# Each scorer gives (table, row, {column: value}). Those of one table and row are averaged.


def trial(path):
    data, name = load(path), path.stem.split("_")[0]
    table = "Real, never trained on" if name in NEVER_TRAINED_ON else "Trained on, or simulated"
    variants = {"alone": (None, False)}
    if {"speed", "world_velocity"} & set(data):
        variants["with a velocity"] = None, True
    if "mag" in data:
        variants["with a compass"] = data["mag"], False
    for label, (mag, aided) in variants.items():
        north = mag is not None or (aided and "world_velocity" in data)
        causal, smoothed = (
            score(data, ours(data, mag, aided, smooth=smooth), north) for smooth in (False, True)
        )
        scores = {
            "Tilt": causal["tilt"],
            "Yaw": causal["yaw"],
            "Overconfident, %": causal["overconfident"],
        }
        scores |= {"Smoothed tilt": smoothed["tilt"], "Smoothed yaw": smoothed["yaw"]}
        yield table, f"{name}, {label}", scores


def robot(path):
    """Judge heading by the course, with each aid and with all."""
    with np.load(path) as file:
        data = dict(file)
    aids = [aid for aid in ("fix", "world_velocity", "mag", "speed") if aid in data]
    for given in dict.fromkeys([*zip(aids), tuple(aids)]):
        track = estimate(
            data["stamp_ns"], data["gyro"], data["accel"], **{a: data[a] for a in given}
        )
        course = data["course"][np.searchsorted(data["stamp_ns"], track.stamp_ns)]
        off = np.abs((np.degrees(yaw_of(track.wxyz)) - course + 180) % 360 - 180)
        stddev, moving = np.degrees(track.yaw_stddev), np.isfinite(course)
        scores = {
            "North, %": 100 * np.mean(track.from_north[moving]),
            "Off course, %": 100 * np.mean((track.from_north & (off > 15 + 3 * stddev))[moving]),
            "Median σ": np.median(stddev[moving]),
            "Warnings": sum(each["level"] != "note" for each in track.episodes),
        }
        yield "Robots without truth", f"{path.stem}, {' + '.join(given)}", scores


def mission(seed):
    drawn = missions.generate(seed)
    errors, faults = missions.judge(drawn)
    scores = {"Tilt": rms(errors.tilt), "Heading": errors.heading()}
    scores["σ over RMS"] = np.median(errors.sigmas[:, 0]) / scores["Tilt"]
    if faults:
        row = f"{seed} {' and '.join(faults)}: {', '.join(drawn.words)}"
        yield "Missions that go wrong", row, scores | {"Overconfident, s": errors.overconfident_s()}
    for title, word in (
        ("Overconfident, %", "is overconfident"),
        ("Lost, %", "lost"),
        ("Hurt, %", "hurt"),
    ):
        scores[title] = 100 * any(word in fault for fault in faults)
    if not drawn.faults:
        scores["Healthy but warned, %"] = 100 * any(each.level for each in errors.findings)
    yield "Missions", "all", scores
    for named in missions.named(drawn, errors):
        yield "Missions", "all", {"Fault named, %": 100 * named}


def simulation(seed):
    """Score a run of the training's simulator. Training draws its own seeds from 2⁶² of them."""
    run = simulated(seed)
    if "long" in run.words or not (played := rollout.play(run, weights.shipped())):
        return
    scored = run.stamp_ns[played.rows] > run.stamp_ns[0] + 10**10
    if not scored.any():
        return
    steps, errors = played.steps[scored], np.degrees(loss.errors(run, played))[scored]
    tilt, yaw = np.hypot(*errors.T[:2]), errors[np.arange(len(steps)), steps["source"][:, 0] + 1]
    wrong = is_overconfident(tilt, yaw, np.sqrt(steps["published"] / edge.PER_VARIANCE))
    scores = {
        "Tilt": rms(tilt),
        "Overconfident, %": 100 * np.mean(wrong & (steps["trusted"].T != 0)),
    }
    faults = [word.removeprefix("fault: ") for word in run.words if word.startswith("fault")]
    for fault in faults:
        yield "Simulated faults", fault, scores
    if not faults:
        yield "Simulated platforms", run.words[0], scores


def work(job):
    scorer, argument = job
    return list(scorer(argument))


def tabulate(results):
    values = defaultdict(list)
    for table, row, scores in results:
        for column, value in scores.items():
            values[table, row, column].append(value)
    tables = defaultdict(lambda: defaultdict(dict))
    for (table, row, column), each in values.items():
        tables[table][row][column] = float(np.nanmean(each)) if np.isfinite(each).any() else np.nan
    return tables


def show(title, rows, before):
    """Print a table, with any earlier figures in brackets."""
    columns = list(dict.fromkeys(column for row in rows.values() for column in row))
    print(f"\n| {title} | {' | '.join(columns)} |\n" + "|---" * (len(columns) + 1) + "|")
    for name, row in sorted(rows.items()):
        old = {column: f" ({value:.2f})" for column, value in before.get(name, {}).items()}
        cells = (f"{row[c]:.2f}{old.get(c, '')}" if c in row else "" for c in columns)
        print(f"| {name} | {' | '.join(cells)} |")
    for column in ("Tilt", "Yaw"):
        both = [name for name in rows if column in rows[name] and column in before.get(name, {})]
        if ratios := [rows[name][column] / before[name][column] for name in both]:
            mean = np.exp(np.log(ratios).mean())
            print(f"\n{column} over the earlier, as a geometric mean: {mean:.2f}")


def use_weights(path):
    weights.PATH = path


def main():
    parser = argparse.ArgumentParser(prog="make score", description=__doc__)
    add = parser.add_argument
    add("--trials", type=Path, metavar="FOLDER", help="recordings with ground truth")
    add("--robots", type=Path, metavar="FOLDER", help="recordings with a course, and no truth")
    add("--missions", type=int, default=300, metavar="COUNT")
    add("--simulations", type=int, default=2000, metavar="COUNT")
    add("--weights", type=Path, default=weights.PATH, metavar="FILE", help="the installed ones")
    add("--save", type=Path, metavar="FILE.json", help="keep the figures")
    add("--against", type=Path, metavar="FILE.json", help="show figures that were kept beside them")
    args, jobs = parser.parse_args(), []
    for scorer, folder in (trial, args.trials), (robot, args.robots):
        paths = sorted(folder.glob("*.npz")) if folder else []
        if folder and not paths:
            parser.error(f"{folder} holds no .npz files")
        jobs += [(scorer, path) for path in paths]
    jobs += [(mission, seed) for seed in range(args.missions)]
    jobs += [(simulation, seed) for seed in range(args.simulations)]
    before = json.loads(args.against.read_text()) if args.against else {}
    with Pool(initializer=use_weights, initargs=[args.weights]) as pool:
        tables = tabulate(row for rows in pool.map(work, jobs, 1) for row in rows)
    for title, rows in tables.items():
        show(title, rows, before.get(title, {}))
    if args.save:
        args.save.write_text(json.dumps(tables, indent=1))


if __name__ == "__main__":
    main()
