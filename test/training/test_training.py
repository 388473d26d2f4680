"""The trainer, on the real engine."""

import pickle

import numpy as np
import pytest

from quat_attitude.wire import weights
from training import layers
from training.gradient import draw_run, gradient
from training.simulator import simulated
from training.trainer import Plan, Trainer


def short_run(seed):
    run = simulated(seed)
    return run.rows(run.stamp_ns < run.stamp_ns[0] + 25 * 10**9)


RUNS = [short_run(seed) for seed in range(6)]
UNTRAINED = layers.untrained(np.random.default_rng(0))


def total(of, runs=RUNS):
    return sum(gradient(layers.to_bytes(of), run)[0].total() for run in runs)


@pytest.mark.parametrize("layer", range(3))
def test_the_adjoint_agrees_with_finite_differences(layer):
    """It takes F, H and the features as fixed, so it is right only to within a share."""
    start = [
        UNTRAINED[0],
        UNTRAINED[1],
        np.random.default_rng(1).normal(0, 0.01, UNTRAINED[2].shape),
    ]
    slope = sum(gradient(layers.to_bytes(start), run)[1][layer] for run in RUNS)
    step = np.rint(slope / np.abs(slope).max() * 20) / 2**12
    up, down = (
        [w + sign * step if i == layer else w for i, w in enumerate(start)] for sign in (1, -1)
    )
    assert total(up) - total(down) == pytest.approx(2 * np.sum(slope * step), rel=0.3)


def on_our_runs(_, jobs):
    found = [gradient(jobs[0][0], run) for run in RUNS]
    return [(np.r_[loss.accuracy, loss.honesty], slopes) for loss, slopes in found]


def test_a_few_steps_lower_the_loss():
    trainer = Trainer(Plan(20, 1, 0.03, 0, ()))
    for _ in range(8):
        trainer.step(on_our_runs)
    assert total(trainer.layers) < 0.95 * total(UNTRAINED)


def test_a_training_that_is_resumed_gives_the_same_weights():
    whole = Trainer(Plan(10, 1, 0.01, 3, (), weights.PATH.read_bytes()))
    assert layers.to_bytes(whole.layers) == weights.PATH.read_bytes()
    whole.step(map)
    resumed = pickle.loads(pickle.dumps(whole))
    for trainer in (whole, resumed):
        trainer.step(map)
    assert layers.to_bytes(resumed.layers) == layers.to_bytes(whole.layers)
    assert layers.to_bytes(whole.layers) != weights.PATH.read_bytes()


def test_a_platform_can_be_left_out():
    def platforms(without):
        return {draw_run([seed], (), without).words[0] for seed in range(100)}

    assert "rover" in platforms("")
    assert "rover" not in platforms("rover")
