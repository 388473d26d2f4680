"""An error-state Kalman filter in 64-bit integers, for any number of states.

Each state has a fixed unit in which its standard deviation fits 30 bits, so covariances fit 60.
States are numbered from 0, and stored in blocks of three: compiled, a tuple is plain words, where
a list would box each of them.
"""

from typing import Final

from quat_attitude.core import matrix, vector
from quat_attitude.core.formats import q20_to_q30, q40_to_q20
from quat_attitude.core.scalar import LIMIT, ONE, clamp, div, mul_wide, ratio, sqrt
from quat_attitude.core.vector import Mat, Vec, along, component
from quat_attitude.core.word import i64

SIGMA: Final = 1 << 20  # Q20: an innovation of one standard deviation, and a χ² of 1
_LEAST_NOISE: Final = 1 << 20
_LARGEST_INNOVATION: Final = 1 << 40
_MOST_SIGMAS: Final[i64] = 256 * SIGMA


class Block:
    """Three states."""

    def __init__(self) -> None:
        self.correction: Vec = (0, 0, 0)  # what measurements have called for since it was taken
        self.gain: Vec = (0, 0, 0)  # working space for a measurement


class Tile:
    """The covariances of one block of states with another."""

    def __init__(self, m: Mat) -> None:
        self.m = m


class Term:
    """Part of a row of H: the Q2.30 weights of the block that starts at state `first`."""

    def __init__(self, first: i64, weights: Vec) -> None:
        self.block: i64 = first // 3
        self.weights = weights


def state(index: i64) -> list[Term]:
    """Give the H that measures one state."""
    return [Term(index, along(index % 3, ONE))]


class Transition:
    """F, given as F − I for the blocks of states that it changes."""

    def changes(self, first: i64) -> bool:
        raise NotImplementedError

    def change(self, first: i64, column: list[Tile]) -> Mat:
        """Give the rows of (F − I) X that start at state `first`, for three columns of any X."""
        raise NotImplementedError


def rows(column: list[Tile], first: i64) -> Mat:
    return column[first // 3].m


class Kalman:
    """P, and the corrections to an estimate that is the caller's."""

    def __init__(self, states: int) -> None:
        self.size: i64 = (states + 2) // 3
        self.blocks = [Block() for _ in range(self.size)]
        tiles = self.size * (self.size + 1) // 2
        self.tiles = [Tile(matrix.zero()) for _ in range(tiles)]  # the lower triangle, by rows

    def covariance(self, i: i64, j: i64) -> i64:
        return component(matrix.row(self._tile(i // 3, j // 3), i % 3), j % 3)

    def variance(self, i: i64) -> i64:
        return self.covariance(i, i)

    def stddevs(self, first: i64) -> Vec:
        """Give the standard deviations of a block."""
        x, y, z = self._tile(first // 3, first // 3)
        return sqrt(x[0]), sqrt(y[1]), sqrt(z[2])

    def variance_along(self, first: i64, direction: Vec) -> i64:
        """Give the variance of a block's component along a unit vector."""
        tile = self._tile(first // 3, first // 3)
        return vector.dot_wide(matrix.combine_wide(direction, tile), direction)

    def add(self, i: i64, j: i64, amount: i64) -> None:
        """Add to an entry of P and its mirror image."""
        i, j = max(i, j), min(i, j)
        tile = self._stored(i // 3, j // 3)
        tile.m = matrix.add(tile.m, matrix.single(i % 3, j % 3, amount))
        if i != j and i // 3 == j // 3:
            tile.m = matrix.symmetric(tile.m)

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

    def propagate(self, transition: Transition) -> None:
        """Replace P by F P Fᵀ."""
        size = self.size
        column = [Tile(matrix.zero()) for _ in range(size)]
        moved: list[list[Tile]] = [[] for _ in range(size)]  # the columns of P Fᵀ that change
        for j in range(size):
            for i in range(size):
                column[i].m = self._tile(i, j)
            for i in range(size):
                if transition.changes(3 * i):
                    tile = matrix.add(column[i].m, transition.change(3 * i, column))
                    moved[i].append(Tile(matrix.transpose(tile)))
        for j in range(size):
            for i in range(size if transition.changes(3 * j) else 0):
                tile = moved[j][i].m
                if not transition.changes(3 * i):
                    self._set(i, j, tile)
                elif i >= j:
                    self._set(i, j, matrix.add(tile, transition.change(3 * i, moved[j])))

    def measure(self, h: list[Term], residual: i64, noise: i64) -> i64:
        """Take in residual = H x + noise of this variance. Give its χ², in units of SIGMA.

        With S = H P Hᵀ + R and u = P Hᵀ / √S, P loses u uᵀ, and the correction gains u for each
        standard deviation of the innovation.
        """
        blocks = self.blocks
        for i in range(self.size):
            blocks[i].gain = self._cross_covariance(i, h)
        variance: i64 = 0
        for term in h:
            variance += vector.dot_wide(blocks[term.block].gain, term.weights)
            residual -= vector.dot_wide(blocks[term.block].correction, term.weights)
        stddev = sqrt(max(0, variance) + max(noise, _LEAST_NOISE))
        sigmas = clamp(div(clamp(residual, _LARGEST_INNOVATION) * SIGMA, stddev), _MOST_SIGMAS)
        for i in range(self.size):
            block = blocks[i]
            u = block.gain = vector.saturate(vector.divided(block.gain, stddev), LIMIT)
            block.correction = vector.add(block.correction, _times_sigmas(u, sigmas))
            for j in range(i + 1):
                tile = self._stored(i, j)
                tile.m = matrix.sub(tile.m, matrix.outer(u, blocks[j].gain))
        return q40_to_q20(sigmas * sigmas)

    def take(self, first: i64) -> Vec:
        """Give a block's correction, which the caller must apply to its estimate."""
        block = self.blocks[first // 3]
        correction, block.correction = block.correction, vector.zero()
        return correction

    def suppose_zero(self, first: i64, estimate: Vec, stddev: i64, bound: i64) -> Vec:
        """Give the first block's correction if another block were zero to within stddev.

        It is weighted by 1 / (1 + (χ² / bound)⁴), for the χ² of that supposition. P is left alone.
        """
        trial = Kalman(first + 3)
        for i in range(len(trial.tiles)):
            trial.tiles[i].m = self.tiles[i].m
        chi2: i64 = 0
        for axis in range(3):
            chi2 += trial.measure(state(first + axis), -component(estimate, axis), stddev * stddev)
        if chi2 > 8 * bound * SIGMA:
            return vector.zero()
        excess = div(chi2, bound)
        squared = q40_to_q20(excess * excess)
        return vector.scale_wide(trial.take(0), ratio(SIGMA, SIGMA + q40_to_q20(squared * squared)))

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

    def _cross_covariance(self, i: i64, h: list[Term]) -> Vec:
        """Give block i of P Hᵀ."""
        total = vector.zero()
        for term in h:
            total = vector.add(total, matrix.combine_wide(term.weights, self._tile(term.block, i)))
        return total

    def _scale(self, i: i64, factor: i64) -> None:
        """Scale a state's row and column, which keeps P positive definite."""
        for j in range(3 * self.size):
            old = self.covariance(i, j)
            new = mul_wide(old, factor)
            self.add(i, j, (mul_wide(new, factor) if i == j else new) - old)


def _times_sigmas(gain: Vec, sigmas: i64) -> Vec:
    count = q20_to_q30(sigmas)
    return mul_wide(count, gain[0]), mul_wide(count, gain[1]), mul_wide(count, gain[2])
