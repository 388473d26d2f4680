"""An error-state Kalman filter in 64-bit integers, for any number of states.

Each state has a fixed unit in which its standard deviation fits 30 bits, so covariances fit 60.
States are numbered from 0, and stored in blocks of three: compiled, a tuple is plain words, where
a list would box each of them.
"""

from typing import Final

from quat_attitude.core import matrix, vector
from quat_attitude.core.formats import q20_to_q30, q40_to_q20
from quat_attitude.core.scalar import LIMIT, ONE, clamp, div, mul_wide, ratio, sqrt
from quat_attitude.core.vector import Mat, Vec, along, component, dot_wide
from quat_attitude.core.word import i64

SIGMA: Final = 1 << 20  # Q20: an innovation of one standard deviation, and a χ² of 1
_LEAST_NOISE: Final = 1 << 20
_LARGEST_INNOVATION: Final = 1 << 40
_MOST_CORRECTION: Final = 1 << 36
_MOST_SIGMAS: Final[i64] = 256 * SIGMA


class Block:
    """Three states."""

    def __init__(self) -> None:
        self.correction: Vec = (0, 0, 0)  # the mean of the error, until the caller takes it
        self.gain: Vec = (0, 0, 0)  # working space for a measurement
        self.withheld: Vec = (0, 0, 0)  # the part of that which is not applied

    def offset(self, change: Vec) -> None:
        self.correction = vector.saturate(vector.add(self.correction, change), _MOST_CORRECTION)


class Tile:
    """The covariances of one block of states with another."""

    def __init__(self, m: Mat) -> None:
        self.m = m


class Term:
    """Part of a row of H: the Q2.30 weights of the block that starts at state `first`."""

    def __init__(self, first: i64, weights: Vec) -> None:
        self.block: i64 = first // 3
        self.weights = weights


class Tally:
    """The sum of one block's corrections, and of the variance that they have removed."""

    def __init__(self, first: i64) -> None:
        self.block: i64 = first // 3
        self.correction: Vec = (0, 0, 0)
        self.variance: i64 = 0

    def add(self, gain: Vec, change: Vec) -> None:
        self.correction = vector.saturate(vector.add(self.correction, change), ONE)
        self.variance = min(self.variance + vector.square(vector.saturate(gain, ONE)), ONE * ONE)


class Confinement:
    """The states that a measurement may correct. The uncertainty of the rest is only considered.

    They are those from `first` on, and each term's block along that term's unit vector.
    """

    def __init__(self, first: i64, directions: list[Term]) -> None:
        self.first: i64 = first // 3
        self.directions = directions

    def withheld(self, block: i64, gain: Vec) -> Vec:
        if block >= self.first:
            return vector.zero()
        for term in self.directions:
            if term.block == block:
                return vector.sub(gain, vector.scale(term.weights, vector.dot(gain, term.weights)))
        return gain


def state(index: i64) -> list[Term]:
    """Give the H that measures one state."""
    return [Term(index, along(index % 3, ONE))]


class Kalman:
    """P, and the corrections to an estimate that is the caller's."""

    def __init__(self, states: int) -> None:
        self.size: i64 = (states + 2) // 3
        self.blocks = [Block() for _ in range(self.size)]
        tiles = self.size * (self.size + 1) // 2
        self.tiles = [Tile(matrix.zero()) for _ in range(tiles)]  # the lower triangle, by rows
        self.tally = Tally(0)

    def use(self, states: i64) -> None:
        """Work on the first so many states only. The rest cost nothing until they are used."""
        self.size = (states + 2) // 3

    def append(self, states: i64) -> i64:
        """Use so many more states, and give the first of them."""
        first = 3 * self.size
        self.use(first + states)
        return first

    def covariance(self, i: i64, j: i64) -> i64:
        return component(matrix.row(self._tile(i // 3, j // 3), i % 3), j % 3)

    def variance(self, i: i64) -> i64:
        return self.covariance(i, i)

    def block_covariance(self, first: i64) -> Mat:
        return self._stored(first // 3, first // 3).m

    def cross_covariance(self, first: i64, second: i64) -> Mat:
        return self._tile(first // 3, second // 3)

    def variance_of(self, h: list[Term]) -> i64:
        """Give H P Hᵀ."""
        variance: i64 = 0
        for term in h:
            variance += vector.dot_wide(self._times_h(term.block, h), term.weights)
        return max(0, variance)

    def variances(self, first: i64) -> Vec:
        return matrix.diagonal_of(self.block_covariance(first))

    def stddevs(self, first: i64) -> Vec:
        x, y, z = self.variances(first)
        return sqrt(x), sqrt(y), sqrt(z)

    def add(self, i: i64, j: i64, amount: i64) -> None:
        """Add to an entry of P and its mirror image."""
        i, j = max(i, j), min(i, j)
        tile = self._stored(i // 3, j // 3)
        tile.m = matrix.add(tile.m, matrix.single(i % 3, j % 3, amount))
        if i != j and i // 3 == j // 3:
            tile.m = matrix.symmetric(tile.m)

    def add_block(self, first: i64, second: i64, m: Mat) -> None:
        """Add to the covariances of one block with another."""
        self._set(first // 3, second // 3, matrix.add(self._tile(first // 3, second // 3), m))

    def widen_block(self, first: i64, variances: Vec, largest_stddev: i64) -> None:
        """Do what `widen` does, for three states."""
        self.add_block(first, first, matrix.diagonal(variances))
        if vector.largest(self.variances(first)) > largest_stddev * largest_stddev:
            for axis in range(3):
                self.widen(first + axis, 0, largest_stddev)

    def widen(self, i: i64, variance: i64, largest_stddev: i64) -> None:
        """Add process noise to a state, and keep its standard deviation within a ceiling."""
        self.add(i, i, variance)
        if self.variance(i) > largest_stddev * largest_stddev:
            self._scale(i, ratio(largest_stddev, sqrt(self.variance(i))))

    def reopen(self, i: i64, stddev: i64) -> None:
        """Forget all that is known about a state."""
        self._scale(i, 0)
        self.add(i, i, stddev * stddev)

    def reopen_block(self, first: i64, stddevs: Vec) -> None:
        for axis in range(3):
            self.reopen(first + axis, component(stddevs, axis))

    def narrow_block(self, first: i64, stddevs: Vec) -> None:
        """Take another's word for the states of a block, where it knows more than we do."""
        for axis in range(3):
            stddev = component(stddevs, axis)
            if 0 < stddev * stddev < self.variance(first + axis):
                self.reopen(first + axis, stddev)

    def couple(self, target: i64, source: i64, weights: Mat) -> None:
        """Propagate by F = I + one block: x[target] += weights · x[source], in Q2.30 up to 2.

        A whole transition is a few of these in a row.
        """
        t, s = target // 3, source // 3
        own = self._tile(t, t)
        across = matrix.add(self._tile(t, s), matrix.product_wide(weights, self._tile(s, s)))
        own = matrix.add(own, matrix.product_wide(weights, self._tile(s, t)))
        for j in range(self.size):
            if j != t and j != s:
                change = matrix.product_wide(weights, self._tile(s, j))
                self._set(t, j, matrix.add(self._tile(t, j), change))
        self._set(t, s, across)
        moved = matrix.product_wide(weights, matrix.transpose(across))
        self._set(t, t, matrix.add(matrix.transpose(own), moved))
        x, y, z = weights
        error = self.blocks[s].correction
        self.offset(target, (dot_wide(error, x), dot_wide(error, y), dot_wide(error, z)))

    def measure(
        self, h: list[Term], residual: i64, noise: i64, only: Confinement | None = None
    ) -> i64:
        """Take in residual = H x + noise of this variance. Give its χ², in units of SIGMA.

        With S = H P Hᵀ + R and u = P Hᵀ / √S, P loses u uᵀ, and the correction gains u for each
        standard deviation of the innovation. If a part w of u is withheld, P gets w wᵀ back.
        """
        blocks, tally = self.blocks, self.tally
        for i in range(self.size):
            blocks[i].gain = self._times_h(i, h)
        sigmas, stddev = self._innovation(h, residual, noise)
        for i in range(self.size):
            block = blocks[i]
            u = block.gain = vector.saturate(vector.divided(block.gain, stddev), LIMIT)
            w = block.withheld = vector.zero() if only is None else only.withheld(i, u)
            change = _times_sigmas(vector.sub(u, w), sigmas)
            block.offset(change)
            if i == tally.block:
                tally.add(vector.sub(u, w), change)
            for j in range(i + 1):
                tile, other = self._stored(i, j), blocks[j]
                m = matrix.sub(tile.m, matrix.outer(u, other.gain))
                tile.m = m if vector.is_zero(w) else matrix.add(m, matrix.outer(w, other.withheld))
        return q40_to_q20(sigmas * sigmas)

    def chi_square(self, h: list[Term], residual: i64, noise: i64) -> i64:
        """Give what `measure` would, and change nothing."""
        for term in h:
            self.blocks[term.block].gain = self._times_h(term.block, h)
        sigmas, _ = self._innovation(h, residual, noise)
        return q40_to_q20(sigmas * sigmas)

    def correction(self, first: i64) -> Vec:
        return self.blocks[first // 3].correction

    def offset(self, first: i64, change: Vec) -> None:
        """Add to a block's correction."""
        self.blocks[first // 3].offset(change)

    def move(self, first: i64, estimate: Vec, posterior: "Kalman", limit: i64) -> Vec:
        """Correct an estimate by a posterior. This filter keeps what its own differs by."""
        correction = posterior.correction(first)
        self.offset(first, vector.times(correction, -1))
        return vector.saturate(vector.add(estimate, correction), limit)

    def copy(self) -> "Kalman":
        """Give a copy of the states in use."""
        copy = Kalman(3 * self.size)
        for i in range(len(copy.tiles)):
            copy.tiles[i].m = self.tiles[i].m
        for i in range(copy.size):
            copy.blocks[i].correction = self.blocks[i].correction
        return copy

    def marginal(self, first: i64, second: i64) -> "Kalman":
        """Give a filter of two of the blocks, without their corrections."""
        pair = Kalman(6)
        pair.add_block(0, 0, self.block_covariance(first))
        pair.add_block(3, 0, self.cross_covariance(second, first))
        pair.add_block(3, 3, self.block_covariance(second))
        return pair

    def _innovation(self, h: list[Term], residual: i64, noise: i64) -> tuple[i64, i64]:
        """Give it in standard deviations, and its standard deviation. The gains must hold P Hᵀ."""
        variance: i64 = 0
        for term in h:
            variance += vector.dot_wide(self.blocks[term.block].gain, term.weights)
            residual -= vector.dot_wide(self.blocks[term.block].correction, term.weights)
        # Rounded down, it would take more from P than P has, when the noise is far the smaller.
        stddev = sqrt(max(0, variance) + max(noise, _LEAST_NOISE)) + 2
        sigmas = clamp(div(clamp(residual, _LARGEST_INNOVATION) * SIGMA, stddev), _MOST_SIGMAS)
        return sigmas, stddev

    def _stored(self, i: i64, j: i64) -> Tile:
        """Give the tile of blocks i ≥ j."""
        return self.tiles[(i * (i + 1) >> 1) + j]

    def _tile(self, i: i64, j: i64) -> Mat:
        return self._stored(i, j).m if i >= j else matrix.transpose(self._stored(j, i).m)

    def _set(self, i: i64, j: i64, m: Mat) -> None:
        if i < j:
            self._stored(j, i).m = matrix.transpose(m)
        else:
            self._stored(i, j).m = matrix.symmetric(m) if i == j else m

    def _times_h(self, i: i64, h: list[Term]) -> Vec:
        """Give block i of P Hᵀ."""
        total = vector.zero()
        for term in h:
            total = vector.add(total, matrix.combine_wide(term.weights, self._tile(term.block, i)))
        return total

    def _scale(self, i: i64, factor: i64) -> None:
        """Scale a state's correction, row and column, which keeps P positive definite."""
        old = component(self.correction(i), i % 3)
        self.offset(i, along(i % 3, mul_wide(old, factor) - old))
        for j in range(3 * self.size):
            old = self.covariance(i, j)
            new = mul_wide(old, factor)
            self.add(i, j, (mul_wide(new, factor) if i == j else new) - old)


def _times_sigmas(gain: Vec, sigmas: i64) -> Vec:
    count = q20_to_q30(sigmas)
    return mul_wide(count, gain[0]), mul_wide(count, gain[1]), mul_wide(count, gain[2])
