"""One run's loss, and its slopes in the weights."""

from __future__ import annotations

import functools
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from quat_attitude.engine.network import Network
from quat_attitude.wire.weights import to_network

from . import layers
from .adjoint import unwind
from .layers import Layers
from .loss import Loss, loss
from .rollout import TAPED_NS, play
from .simulator import ALLOWED, Run, altered, simulated
from .simulator.run import MIGRATED, OLD, RECALLED, RESUMED

_RECORDED = 0.16  # the share of runs, if there are trials


def draw_run(seed: Sequence[int], trials: Sequence[Path], without: str = "") -> Run:
    """Give an altered trial, or a simulation of any platform but one, perhaps with fewer aids."""
    rng = np.random.default_rng(seed)
    own = int(rng.integers(2**62))
    if trials and rng.random() < _RECORDED:
        copies = np.array([ALLOWED[path.stem.split("_")[0]].copies for path in trials])
        run = altered(trials[rng.choice(len(trials), p=copies / copies.sum())], own)
        run = run.rows(run.stamp_ns < run.stamp_ns[0] + TAPED_NS)
    else:
        while (run := simulated(own)).words[0] == without:
            own += 1
        share = rng.uniform(0.5, 1) ** 3 if "long" in run.words else 1
        run = run.rows(slice(int(share * len(run.stamp_ns))))
    if "lesson" in run.words:
        return run
    share = rng.choice([1, 1, 1, 0.5, 0])
    kept = [name for name in run.aids if name == "command" or rng.random() < share]
    run.aids = {name: run.aids[name] for name in kept}
    return run


def draw_handover(seed: Sequence[int]) -> str:
    kinds, shares = [RESUMED, MIGRATED, OLD, RECALLED, ""], [0.03, 0.03, 0.04, 0.03, 0.87]
    return str(np.random.default_rng([*seed, 1]).choice(kinds, p=shares))


def gradient(weights: bytes, run: Run, handover: str = "") -> tuple[Loss, Layers] | None:
    """Give None for a run that has nothing to teach."""
    network, floats = _parsed(weights)
    rollout = play(run, network, handover)
    if rollout is None or not rollout.steps["modelled"].any():
        return None
    found, restarted = loss(run, rollout), rollout.steps["restarted"][:, 0] != 0
    by_output = unwind(rollout.windows, restarted, found.by_value, found.by_variance)
    by_output += found.by_output
    by_output[0] *= rollout.whole or handover not in ("", RESUMED)  # else its memory is not known
    slopes = layers.backpropagate(floats, rollout.steps, by_output)
    return (found, slopes) if all(np.isfinite(each).all() for each in slopes) else None


@functools.lru_cache(1)
def _parsed(weights: bytes) -> tuple[Network, Layers]:
    return to_network(weights), layers.from_bytes(weights)
