"""An error-state Kalman filter in 64-bit integers. States and slopes are Q24, covariances Q48.

States are stored in blocks of three: compiled, a tuple is plain words, where a list would box each
of them. A block costs nothing until it is opened.
"""

from typing import Final

from quat_attitude.core import matrix, q24, vector
from quat_attitude.core.q24 import SQUARE, UNIT
from quat_attitude.core.scalar import clamp, div, excess_bits, power_of_two, rescale, sqrt
from quat_attitude.core.vector import Mat, Vec
from quat_attitude.core.word import i64
from quat_attitude.engine import kalman_tape as kinds
from quat_attitude.engine.kalman_tape import KalmanTape

FIXED: Final = 255  # in place of the noise model's output, for a noise that it does not scale

_SIGMA: Final = 1 << 20  # an innovation of one standard deviation
_LARGEST_NOISE: Final[i64] = 16 * UNIT  # on a state, at one time
_LARGEST_CORRECTION: Final[i64] = 256 * UNIT


class Block:
    """Three states."""

    def __init__(self) -> None:
        self.open = False
        self.value: Vec = (0, 0, 0)
        self.correction: Vec = (0, 0, 0)  # the mean of the error, until the caller applies it
        self.gain: Vec = (0, 0, 0)  # working space for a measurement


class Tile:
    """The covariances of one block of states with another."""

    def __init__(self, m: Mat) -> None:
        self.m = m


class Term:
    """What one block contributes to three rows, as of H."""

    def __init__(self, block: i64, slopes: Mat) -> None:
        self.block = block
        self.slopes = slopes
        self.row: Vec = (0, 0, 0)  # working space: one of them, scaled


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
        """Forget the covariance of the states that are 1 in `axes`."""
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

    def couple(self, target: i64, source: i64, weights: Mat) -> None:
        """Propagate by F = I + one block: x[target] += weights · x[source], for weights under 128.

        A whole transition is a few of these in a row, of which none feeds a later one.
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

    def add_noise(self, ways: list[Term], axis: i64, stddev: i64, noise: i64) -> None:
        """Add process noise that moves the states along one row. `noise` says what sized it."""
        stddev = min(stddev, _LARGEST_NOISE)
        for term in ways:
            way = q24.scale(matrix.row(term.slopes, axis), stddev)
            term.row = vector.saturate(way, _LARGEST_NOISE)
        for term in ways:
            for other in ways:
                if other.block <= term.block:
                    tile = self._stored(term.block, other.block)
                    tile.m = matrix.add(tile.m, matrix.outer(term.row, other.row))
        if self.tape.on and noise != FIXED:
            for term in ways:
                self.tape.add(kinds.NOISE, term.block, noise, self.tape.noises, term.row)
            self.tape.noises += 1

    def bound(self, block: i64, largest: Vec) -> None:
        """Keep a block's σ under a ceiling, and its variance above what rounding could take."""
        self._add_variances(block, (4, 4, 4))
        x, y, z = self.variances(block)
        a, b, c = largest
        if x > a * a or y > b * b or z > c * c:
            self._scale(block, (_shrinkage(x, a), _shrinkage(y, b), _shrinkage(z, c)))

    def measure(self, h: list[Term], axis: i64, residual: i64, stddev: i64, noise: i64) -> None:
        """Take in one row of residual = H x + noise of this σ. `noise` says what sized it.

        With S = H P Hᵀ + R and u = P Hᵀ / √S, P loses u uᵀ, and the correction gains u for each
        standard deviation of the innovation.
        """
        blocks, bits = self.blocks, _pick_row(h, axis)
        variance = self._load_gains(h)
        residual = rescale(residual, bits)
        for term in h:
            residual -= q24.dot(blocks[term.block].correction, term.row)
        # Any smaller, and rounding could take more from P than P has.
        total = _hypot(variance, max(rescale(stddev, bits), 64)) + 4
        sigmas = clamp(div(clamp(residual, 1 << 40) * _SIGMA, total), 256 * _SIGMA)
        for i in range(self.size):
            block = blocks[i]
            u = block.gain = vector.saturate(vector.divided(block.gain, total), 64 * UNIT)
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
            self._record(kinds.SLOPE, h, row)
            self.tape.add(kinds.INNOVATION, 0, noise, row, (total >> 20, total & 0xFFFFF, sigmas))
            self.tape.measurements += 1

    def record_report(self, h: list[Term], axis: i64, row: i64) -> None:
        """Put the row of something that is published on the tape."""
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
    """Set the terms' rows, halved until no slope is over 4. Give how often they were halved."""
    largest: i64 = 0
    for term in h:
        term.row = matrix.row(term.slopes, axis)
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


def along(block: i64, way: Vec) -> list[Term]:
    """Give the one row, number 0, that picks a block's states along a vector."""
    return [Term(block, (way, (0, 0, 0), (0, 0, 0)))]


def column(axis: i64, slopes: Vec) -> Mat:
    """Give the slopes of three rows that depend on one state of a block."""
    return matrix.outer(slopes, vector.along(axis, 1))
