"""The noise model: a small recurrent network in integers. docs/noise-model.md describes it.

It takes a window's features, and gives the logarithm of a factor on each nominal noise. Weights
have 12 fraction bits, and activations 16. Both are held in threes, which compiled code reads as
plain words.
"""

from typing import Final

from quat_attitude.core import vector
from quat_attitude.core.logarithm import NEPER
from quat_attitude.core.scalar import div, magnitude, shift
from quat_attitude.core.vector import Mat, Vec
from quat_attitude.core.word import i64

FEATURES: Final = 117
HIDDEN: Final = 90
MEMORY: Final = 33
OUTPUTS: Final = 57
PUBLISHED: Final = 47  # from this output on, two for each report: on its own and omitted variance
WEIGHT_BITS: Final = 12
BOUND: Final = 14  # on every output

# Of each layer's weights, as stored: outputs by inputs.
SHAPES: Final = [
    (HIDDEN, MEMORY + FEATURES),
    (2 * MEMORY, HIDDEN),
    (OUTPUTS, FEATURES + HIDDEN + MEMORY),
]


class Units:
    """Three activations."""

    def __init__(self) -> None:
        self.values: Vec = (0, 0, 0)


class Weights:
    """Those from nine of a layer's inputs to three of its outputs."""

    def __init__(self, a: Mat, b: Mat, c: Mat) -> None:
        self.a, self.b, self.c = a, b, c


class Layer:
    def __init__(self, weights: list[int], rows: int, columns: int) -> None:
        def part(row: int, column: int) -> Vec:
            at = row * columns + column
            return (
                (weights[at], weights[at + 1], weights[at + 2]) if column < columns else (0, 0, 0)
            )

        def tile(row: int, column: int) -> Mat:
            return part(row, column), part(row + 1, column), part(row + 2, column)

        self.columns = [
            [Weights(tile(i, j), tile(i, j + 3), tile(i, j + 6)) for i in range(0, rows, 3)]
            for j in range(0, columns, 9)
        ]

    def apply(self, inputs: list[Units], outputs: list[Units]) -> None:
        """Multiply. Inputs that are zero, as an absent aid's are, cost nothing."""
        for units in outputs:
            units.values = 0, 0, 0
        for index in range(len(self.columns)):
            u, v, w = _at(inputs, 3 * index), _at(inputs, 3 * index + 1), _at(inputs, 3 * index + 2)
            if vector.is_zero(u) and vector.is_zero(v) and vector.is_zero(w):
                continue
            column = self.columns[index]
            for row in range(len(outputs)):
                weights, units = column[row], outputs[row]
                total = _add_product(_add_product(units.values, weights.a, u), weights.b, v)
                units.values = _add_product(total, weights.c, w)
        for units in outputs:
            units.values = vector.shifted(units.values, WEIGHT_BITS)


class Activations:
    """Those of one estimator. Only the memory carries anything from one window to the next."""

    def __init__(self) -> None:
        self.features, self.hidden = _units(FEATURES), _units(HIDDEN)
        self.gates, self.memory, self.outputs = _units(2 * MEMORY), _units(MEMORY), _units(OUTPUTS)

    def lasting(self) -> list[Units]:
        """Give the memory, and the outputs, which scale the published σ until the next window."""
        return self.memory + self.outputs


class Network:
    """Part of `Config`."""

    def __init__(self, weights: list[int], checksum: int) -> None:
        """Take the layers' weights one after another, each by rows."""
        self.checksum: i64 = checksum  # of those, since a memory means nothing to other weights
        self.layers: list[Layer] = []
        for rows, columns in SHAPES:
            self.layers.append(Layer(weights, rows, columns))
            weights = weights[rows * columns :]

    def run(self, a: Activations) -> None:
        """Work out the outputs from the features, and update the memory."""
        self.layers[0].apply(a.memory + a.features, a.hidden)
        for units in a.hidden:
            x, y, z = units.values
            units.values = max(x, 0), max(y, 0), max(z, 0)
        a.hidden[0].values = NEPER, a.hidden[0].values[1], a.hidden[0].values[2]  # a bias
        self.layers[1].apply(a.hidden, a.gates)
        for i in range(MEMORY // 3):
            x, y, z = a.memory[i].values
            u, v, w = a.gates[i].values
            p, q, r = a.gates[MEMORY // 3 + i].values
            cell: i64 = 3 * i
            x, y, z = _moved(cell, x, u, p), _moved(cell + 1, y, v, q), _moved(cell + 2, z, w, r)
            a.memory[i].values = x, y, z
        self.layers[2].apply(a.features + a.hidden + a.memory, a.outputs)
        for units in a.outputs:
            x, y, z = vector.times(units.values, 4)
            units.values = _squash(x, BOUND), _squash(y, BOUND), _squash(z, BOUND)


def to_list(units: list[Units]) -> list[int]:
    return [value for each in units for value in each.values]


def from_list(values: list[int], units: list[Units]) -> None:
    for i in range(len(units)):
        units[i].values = values[3 * i], values[3 * i + 1], values[3 * i + 2]


def _units(count: int) -> list[Units]:
    return [Units() for _ in range(count // 3)]


def _at(units: list[Units], index: i64) -> Vec:
    return units[index].values if index < len(units) else vector.zero()


def _add_product(total: Vec, m: Mat, v: Vec) -> Vec:
    return total[0] + _inner(m[0], v), total[1] + _inner(m[1], v), total[2] + _inner(m[2], v)


def _inner(a: Vec, b: Vec) -> i64:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


def _moved(cell: i64, value: i64, candidate: i64, gate: i64) -> i64:
    """A cell moves towards its candidate by at most 1/1, 1/2 ... 1/128 of the way."""
    return value + shift(
        (_squash(candidate, 1) - value) * (NEPER + _squash(gate, 1)), 17 + cell % 8
    )


def _squash(x: i64, bound: i64) -> i64:
    return div(x * bound * NEPER, bound * NEPER + magnitude(x))
