"""The steps of a training, and all that it needs to resume."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from quat_attitude.engine.network import SHAPES
from quat_attitude.floats import Array

from . import layers
from .gradient import draw_handover, draw_run, gradient
from .layers import Layers
from .optimiser import Soap

_WARM_UP = 40  # steps
_FULL_WEIGHT_NS = 50 * 10**9  # a shorter run counts for less
_DECAY = 0.1  # of the weights


@dataclass(frozen=True)
class Plan:
    steps: int
    batch: int
    rate: float
    seed: int
    trials: tuple[Path, ...]
    start: bytes = b""  # the weights; none for an untrained model
    without: str = ""  # a platform that is left out


Job = tuple[bytes, list[int], tuple[Path, ...], str]
Lesson = tuple[Array, Layers] | None  # a run's figures and its gradient
Map = Callable[[Callable[[Job], Lesson], list[Job]], Iterable[Lesson]]


def learn(job: Job) -> Lesson:
    weights, seed, trials, without = job
    run = draw_run(seed, trials, without)
    found = gradient(weights, run, run.handover or draw_handover(seed))
    if found is None:
        return None
    (loss, slopes), weight = found, min(1, np.ptp(run.stamp_ns) / _FULL_WEIGHT_NS)
    return np.r_[loss.accuracy, loss.honesty], [weight * each for each in slopes]


class Trainer:
    def __init__(self, plan: Plan) -> None:
        self.plan = plan
        fresh = layers.untrained(np.random.default_rng(plan.seed))
        self.layers = layers.from_bytes(plan.start) if plan.start else fresh
        self.done = 0
        self._optimisers = [Soap(*shape) for shape in SHAPES]
        self._usual_norm = 0.0

    def step(self, each: Map) -> Array:
        """Learn from one batch. Give each of its runs' accuracies, and its honesty."""
        plan, weights = self.plan, layers.to_bytes(self.layers)
        seeds = [[plan.seed, self.done, i] for i in range(plan.batch)]
        jobs = [(weights, seed, plan.trials, plan.without) for seed in seeds]
        lessons = [lesson for lesson in each(learn, jobs) if lesson]
        self.done += 1
        if lessons:
            self._descend([slopes for _, slopes in lessons])
        return np.array([figures for figures, _ in lessons]).reshape(-1, 6)

    def _descend(self, gradients: list[Layers]) -> None:
        """No run may outweigh the rest, so a large gradient is cut down."""
        norms = np.array([np.hypot.reduce([np.linalg.norm(g) for g in one]) for one in gradients])
        self._usual_norm += (np.median(norms) - self._usual_norm) / min(self.done, 20)
        shares = 1 / np.maximum(norms, 4 * self._usual_norm + 1e-12)
        left = 1 - self.done / self.plan.steps
        rate = self.plan.rate * min(self.done / _WARM_UP, 1, 1.4 * left + 0.01)
        for index, (layer, optimiser) in enumerate(zip(self.layers, self._optimisers, strict=True)):
            total = np.tensordot(shares, [one[index] for one in gradients], 1)
            layer -= rate * (optimiser.direction(total) + _DECAY * layer)
