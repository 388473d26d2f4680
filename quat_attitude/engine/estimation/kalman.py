"""An error-state Kalman filter in 64-bit integers. States and Jacobians are Q24, covariances Q48.

States are stored in blocks of three, since mypyc keeps a tuple's integers unboxed, but not a
list's. A block costs nothing until it is opened, which adds it to the state vector.
"""

from typing import Final

from quat_attitude.core import matrix, q24, vector
from quat_attitude.core.q24 import SQUARE, UNIT
from quat_attitude.core.scalar import clamp, div, excess_bits, power_of_two, rescale, sqrt
from quat_attitude.core.vector import Mat, Vec
from quat_attitude.core.word import i64
from quat_attitude.engine import kalman_tape as kinds
from quat_attitude.engine.kalman_tape import KalmanTape

FIXED: Final = 255  # the noise index of a noise that the noise model does not scale

_SIGMA: Final = 1 << 20  # an innovation of one standard deviation
_LARGEST_NOISE: Final[i64] = 16 * UNIT  # the σ that one call may add to a state
_LARGEST_CORRECTION: Final[i64] = 256 * UNIT


class Block:
    """Three states."""

    def __init__(self) -> None:
        self.open = False
        self.value: Vec = (0, 0, 0)
        self.correction: Vec = (0, 0, 0)  # the error state, until the caller applies it
        self.gain: Vec = (0, 0, 0)  # scratch: P Hᵀ, and then P Hᵀ / √S


class Tile:
    """The covariances of one block of states with another."""

    def __init__(self, m: Mat) -> None:
        self.m = m


class Term:
    """One block's 3×3 part of three rows: of H, or of the directions of a process noise."""

    def __init__(self, block: i64, jacobian: Mat) -> None:
        self.block = block
        self.jacobian = jacobian
        self.row: Vec = (0, 0, 0)  # scratch: the row in use, scaled


def states(block: i64) -> list[Term]:
    """Give the rows that pick the states of one block."""
    return [Term(block, q24.identity())]


class Kalman:
    """The estimate, P, and the corrections that the caller has yet to apply."""

    def __init__(self, blocks: int) -> None:
        self.size: i64 = 0  # no block from here on is open
        self.blocks = [Block() for _ in range(blocks)]
        tiles = blocks * (blocks + 1) // 2
        self.tiles = [Tile(matrix.zero()) for _ in range(tiles)]  # the lower triangle, by rows
        self.tape = KalmanTape(False)

    def value(self, block: i64) -> Vec:
        return self.blocks[block].value

    def is_open(self, block: i64) -> bool:
        return self.blocks[block].open

    def open(self, block: i64, value: Vec, stddevs: Vec) -> None:
        """Start a block afresh, with no correlation to any other."""
        self.size = max(self.size, block + 1)
        self.blocks[block].open, self.blocks[block].value = True, value
        self.reset(block, (1, 1, 1), stddevs)

    def close(self, block: i64) -> None:
        self.open(block, vector.zero(), vector.zero())
        self.blocks[block].open = False

    def reset(self, block: i64, axes: Vec, stddevs: Vec) -> None:
        """Reset the states that are 1 in `axes` to these σ, with no correlations."""
        self._scale(block, vector.sub(vector.uniform(UNIT), vector.times(axes, UNIT)))
        self._add_variances(block, vector.squares(vector.masked(stddevs, axes)))

    def covariance(self, i: i64, j: i64) -> Mat:
        return self._stored(i, j).m if i >= j else matrix.transpose(self._stored(j, i).m)

    def variances(self, block: i64) -> Vec:
        return matrix.diagonal_of(self._stored(block, block).m)

    def stddevs(self, block: i64) -> Vec:
        x, y, z = self.variances(block)
        return sqrt(x), sqrt(y), sqrt(z)

    def variance_of(self, h: list[Term], axis: i64) -> i64:
        """Give H P Hᵀ for one row, up to 4,096."""
        bits = _pick_row(h, axis)
        variance: i64 = 0
        for term in h:
            variance += q24.dot_wide(self._times_row(term.block, h), term.row)
        return min(max(0, variance), 4096 * SQUARE >> 2 * bits) << 2 * bits

    def propagate(self, target: i64, source: i64, weights: Mat) -> None:
        """Set P to F P Fᵀ, where F is δx[target] += weights · δx[source], with weights under 128.

        A whole transition is several such calls. No call's target may be a later call's source.
        """
        t, s = target, source
        own = matrix.add(self.covariance(t, t), q24.product_wide(weights, self.covariance(s, t)))
        for j in range(self.size):
            if j != t and self.blocks[j].open:
                self._add(t, j, q24.product_wide(weights, self.covariance(s, j)))
        moved = q24.product_wide(weights, self.covariance(s, t))
        self._stored(t, t).m = matrix.symmetric(matrix.add(matrix.transpose(own), moved))
        if self.tape.on:
            for axis in range(3):
                self.tape.add(kinds.COUPLING, s, 0, 3 * t + axis, matrix.row(weights, axis))

    def add_noise(self, directions: list[Term], axis: i64, stddev: i64, noise: i64) -> None:
        """Add stddev² g gᵀ to P, for g = row `axis`. `noise` is its index in noises.py."""
        stddev = min(stddev, _LARGEST_NOISE)
        for term in directions:
            direction = q24.scale(matrix.row(term.jacobian, axis), stddev)
            term.row = vector.saturate(direction, _LARGEST_NOISE)
        for term in directions:
            for other in directions:
                if other.block <= term.block:
                    tile = self._stored(term.block, other.block)
                    tile.m = matrix.add(tile.m, matrix.outer(term.row, other.row))
        if self.tape.on and noise != FIXED:
            for term in directions:
                self.tape.add(kinds.NOISE, term.block, noise, self.tape.noises, term.row)
            self.tape.noises += 1

    def bound(self, block: i64, largest: Vec) -> None:
        """Cap a block's σ, and add a tiny variance so that rounding cannot make P indefinite."""
        self._add_variances(block, (4, 4, 4))
        x, y, z = self.variances(block)
        a, b, c = largest
        if x > a * a or y > b * b or z > c * c:
            self._scale(block, (_shrinkage(x, a), _shrinkage(y, b), _shrinkage(z, c)))

    def fuse(self, h: list[Term], axis: i64, residual: i64, stddev: i64, noise: i64) -> None:
        """Do the scalar update for row `axis`, with R = stddev². `noise` is R's index in noises.py.

        With S = H P Hᵀ + R and u = P Hᵀ / √S: P -= u uᵀ, and correction += u · innovation / √S.
        """
        blocks, bits = self.blocks, _pick_row(h, axis)
        variance = self._load_gains(h)
        residual = rescale(residual, bits)
        for term in h:
            residual -= q24.dot(blocks[term.block].correction, term.row)
        # R has a floor, or rounding could make a variance negative.
        root_s = _hypot(variance, max(rescale(stddev, bits), 64)) + 4
        sigmas = clamp(div(clamp(residual, 1 << 40) * _SIGMA, root_s), 256 * _SIGMA)
        for i in range(self.size):
            block = blocks[i]
            u = block.gain = vector.saturate(vector.divided(block.gain, root_s), 64 * UNIT)
            if vector.is_zero(u):
                continue
            moved = vector.add(block.correction, vector.shifted(vector.times(u, sigmas), 20))
            block.correction = vector.saturate(moved, _LARGEST_CORRECTION)
            first = i * (i + 1) >> 1
            for j in range(i + 1):
                other = blocks[j].gain
                if not vector.is_zero(other):
                    tile = self.tiles[first + j]
                    tile.m = matrix.sub(tile.m, matrix.outer(u, other))
        if self.tape.on:
            row = self.tape.measurements
            self._record(kinds.JACOBIAN, h, row)
            self.tape.add(kinds.INNOVATION, 0, noise, row, (root_s >> 20, root_s & 0xFFFFF, sigmas))
            self.tape.measurements += 1

    def record_report(self, h: list[Term], axis: i64, row: i64) -> None:
        """Record the Jacobian of a published quantity on the tape, for the smoother."""
        bits = _pick_row(h, axis)
        stddev = sqrt(self._load_gains(h)) + 1
        for block in self.blocks:
            block.gain = vector.saturate(vector.divided(block.gain, stddev), 64 * UNIT)
        for term in h:
            term.row = vector.saturate(vector.times(term.row, power_of_two(bits)), 127 * UNIT)
        self._record(kinds.REPORT, h, row)

    def _record(self, kind: i64, h: list[Term], row: i64) -> None:
        for term in h:
            self.tape.add(kind, term.block, 0, row, term.row)
        for i in range(self.size):
            if not vector.is_zero(self.blocks[i].gain):
                self.tape.add(kind + 1, i, 0, row, self.blocks[i].gain)

    def _load_gains(self, h: list[Term]) -> i64:
        """Put P Hᵀ in the blocks' gains, and give H P Hᵀ."""
        for i in range(self.size):
            block = self.blocks[i]
            block.gain = self._times_row(i, h) if block.open else vector.zero()
        variance: i64 = 0
        for term in h:
            variance += q24.dot_wide(self.blocks[term.block].gain, term.row)
        return max(0, variance)

    def _times_row(self, i: i64, h: list[Term]) -> Vec:
        total = vector.zero()
        for term in h:
            if not vector.is_zero(term.row):
                total = vector.add(
                    total, q24.combine_wide(term.row, self.covariance(term.block, i))
                )
        return total

    def _stored(self, i: i64, j: i64) -> Tile:
        """Give the tile of blocks i ≥ j."""
        return self.tiles[(i * (i + 1) >> 1) + j]

    def _add(self, i: i64, j: i64, m: Mat) -> None:
        tile = self._stored(max(i, j), min(i, j))
        tile.m = matrix.add(tile.m, m if i >= j else matrix.transpose(m))

    def _add_variances(self, block: i64, variances: Vec) -> None:
        self._add(block, block, matrix.diagonal(variances))

    def _scale(self, block: i64, factors: Vec) -> None:
        """Scale a block's rows and columns, which keeps P positive definite."""
        weights = matrix.diagonal(factors)
        for j in range(self.size):
            old = self.covariance(block, j)
            new = q24.product_wide(weights, old)
            if j == block:
                new = matrix.symmetric(q24.product_wide(weights, matrix.transpose(new)))
            self._add(block, j, matrix.sub(new, old))
        if self.tape.on:
            self.tape.add(kinds.KEPT, block, 0, 0, factors)


def _pick_row(h: list[Term], axis: i64) -> i64:
    """Set each term's `row`, shifted right until no entry is over 4. Give the shift."""
    largest: i64 = 0
    for term in h:
        term.row = matrix.row(term.jacobian, axis)
        largest = max(largest, vector.largest(term.row))
    if largest <= 4 * UNIT:
        return 0
    bits = excess_bits(largest) + 4
    for term in h:
        term.row = vector.shifted(term.row, bits)
    return bits


def _hypot(variance: i64, stddev: i64) -> i64:
    """Give √(variance + stddev²), up to about 2**48."""
    if stddev < 1 << 29:
        return sqrt(variance + stddev * stddev)
    bits = min(excess_bits(stddev) + 1, 19)
    stddev = min(stddev >> bits, 1 << 29)
    return sqrt((variance >> 2 * bits) + stddev * stddev) << bits


def _shrinkage(variance: i64, largest: i64) -> i64:
    return q24.quotient(largest, sqrt(variance)) if variance > largest * largest else UNIT


def along(block: i64, direction: Vec) -> list[Term]:
    """Give terms whose row 0 projects a block's states onto a vector."""
    return [Term(block, (direction, (0, 0, 0), (0, 0, 0)))]


def column(axis: i64, values: Vec) -> Mat:
    """Give a 3×3 Jacobian that is zero except in column `axis`."""
    return matrix.outer(values, vector.along(axis, 1))
