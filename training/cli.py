"""Train the noise model on the real engine. docs/noise-model.md says how."""

from __future__ import annotations

import argparse
import multiprocessing
import pickle
import sys
import time
from pathlib import Path

import numpy as np

from quat_attitude import build
from quat_attitude.wire import weights

from . import layers
from .simulator import ALLOWED, PLATFORMS
from .trainer import Plan, Trainer

_EVERY = 25  # steps between two reports


def parse() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="make train", description=__doc__)
    add = parser.add_argument
    add("out", type=Path, help="where to write the weights")
    add("--start", type=Path, default=weights.PATH, help="weights to start from: the shipped ones")
    add("--untrained", action="store_true", help="start from factors of 1 instead")
    add("--trials", type=Path, help="a folder of recorded trials; only allowed sets are used")
    add("--steps", type=int, default=2000)
    add("--batch", type=int, default=22, help="runs for each step")
    add("--rate", type=float, default=0.001, help="the largest learning rate")
    add("--seed", type=int, default=0)
    add("--without", default="", choices=sorted(PLATFORMS), metavar="PLATFORM", help="leave it out")
    add("--jobs", type=int, help="processes: one for each core")
    add("--state", type=Path, default=Path("build/training.pickle"), help="kept for resuming")
    return parser.parse_args()


def begin(args: argparse.Namespace) -> Trainer:
    """Resume a training with the same plan, if one was interrupted."""
    trials = [path for name in ALLOWED if args.trials for path in args.trials.glob(f"{name}_*.npz")]
    if args.trials and not trials:
        sys.exit(f"{args.trials} has no .npz file of these sets: {', '.join(ALLOWED)}.")
    start = b"" if args.untrained else args.start.read_bytes()
    paths = tuple(sorted(trials))
    plan = Plan(args.steps, args.batch, args.rate, args.seed, paths, start, args.without)
    if args.state.exists():
        trainer: Trainer = pickle.loads(args.state.read_bytes())
        if trainer.plan != plan:
            sys.exit(f"{args.state} holds another unfinished training. Delete it, or give --state.")
        print(f"Resuming after step {trainer.done}.")
        return trainer
    return Trainer(plan)


def replace(path: Path, data: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f"{path.name}.new")
    draft.write_bytes(data)
    draft.replace(path)


def main() -> None:
    args = parse()
    trainer, figures = begin(args), []
    steps, started, first = trainer.plan.steps, time.monotonic(), trainer.done
    print(f"Training {build.describe_build()}, with {len(trainer.plan.trials)} trials.")
    print("step   tilt    yaw   GNSS  field    map honesty  (lower is better)")
    with multiprocessing.Pool(args.jobs) as pool:
        while trainer.done < steps:
            figures.append(trainer.step(lambda learn, jobs: pool.map(learn, jobs, 1)))
            if trainer.done % _EVERY == 0 or trainer.done == steps:
                replace(args.state, pickle.dumps(trainer))
                means = np.ma.masked_invalid(np.vstack(figures)).mean(axis=0).filled(np.nan)
                pace = (time.monotonic() - started) / (trainer.done - first)
                row = "".join(f"{mean:7.3f}" for mean in means)
                print(f"{trainer.done:4}{row}   {pace * (steps - trainer.done) / 60:.0f} min left")
                figures.clear()
    replace(args.out, layers.to_bytes(trainer.layers))
    args.state.unlink(missing_ok=True)
    print(f"Wrote {args.out}.")


if __name__ == "__main__":
    main()
