"""The noise model's weights in floats, and the slopes of a loss in them."""

from __future__ import annotations

import numpy as np

from quat_attitude.core.logarithm import NEPER
from quat_attitude.engine.network import BOUND, FEATURES, HIDDEN, MEMORY, SHAPES, WEIGHT_BITS
from quat_attitude.floats import Array

from .rollout import Steps

Layers = list[Array]

_PACES = 0.5 ** (np.arange(MEMORY) % 8)


def untrained(rng: np.random.Generator) -> Layers:
    """Give weights under which every factor is 1."""
    hidden, gates, outputs = (rng.normal(0, shape[1] ** -0.5, shape) for shape in SHAPES)
    return [hidden, gates, 0 * outputs]


def from_bytes(data: bytes) -> Layers:
    ends = np.cumsum([rows * columns for rows, columns in SHAPES])[:-1]
    parts = np.split(np.frombuffer(data, "<i2") / 2**WEIGHT_BITS, ends)
    return [part.reshape(shape) for part, shape in zip(parts, SHAPES, strict=True)]


def to_bytes(layers: Layers) -> bytes:
    weights = np.rint(np.concatenate([layer.ravel() for layer in layers]) * 2**WEIGHT_BITS)
    return bytes(weights.clip(-(2**15), 2**15 - 1).astype("<i2").tobytes())


def backpropagate(layers: Layers, steps: Steps, by_output: Array) -> Layers:
    """Give the slopes in the weights. The activations are worked out again from the engine's."""
    modelled = steps["modelled"][:, 0] != 0
    steps, by_output = steps[modelled], by_output[modelled]
    first, gating, last = (layer.astype("f4") for layer in layers)
    features, after, outputs = (
        steps[name].astype("f4") / NEPER for name in ("features", "memory", "outputs")
    )
    before = np.roll(after, 1, axis=0) * (steps["restarted"] == 0).astype("f4")
    inputs = np.hstack([before, features])
    hidden = np.maximum(inputs @ first.T, 0)
    active = (hidden > 0).astype("f4")
    hidden[:, 0], active[:, 0] = 1, 0
    gates = hidden @ gating.T
    gates /= 1 + np.abs(gates)
    candidates, openings = gates[:, :MEMORY], gates[:, MEMORY:]
    shares = (_PACES * (1 + openings) / 2).astype("f4")
    moves = np.hstack([shares, _PACES / 2 * (candidates - before)]) * (1 - np.abs(gates)) ** 2
    moves, kept = moves.astype("f4").reshape(-1, 2, MEMORY), 1 - shares

    by_sum = (4 * by_output * (1 - np.abs(outputs) / BOUND) ** 2).astype("f4")
    by_hidden, by_memory = np.hsplit(by_sum @ last[:, FEATURES:], [HIDDEN])
    by_gates, recurrent = np.zeros_like(gates), np.ascontiguousarray(first[:, :MEMORY])
    carried = np.zeros(MEMORY, "f4")
    for k in reversed(range(len(steps))):
        carried = carried + by_memory[k]
        by_gates[k] = (moves[k] * carried).ravel()
        by_hidden[k] = (by_hidden[k] + by_gates[k] @ gating) * active[k]
        carried = carried * kept[k] + by_hidden[k] @ recurrent
    return [
        by_hidden.T @ inputs,
        by_gates.T @ hidden,
        by_sum.T @ np.hstack([features, hidden, after]),
    ]
