"""A Kalman filter's covariance in 64-bit integers, for up to 15 states.

Each state has a fixed unit in which its standard deviation fits 30 bits, so covariances fit 60.
States come in blocks of three: tuples compile to plain words, where lists would be boxed.
"""

from typing import Final

from quat_attitude.core.scalar import LIMIT, ONE, clamp, div, mul_wide, ratio, shift, sqrt
from quat_attitude.core.vector import Vec, add, along, component, is_zero, sub, times, zero
from quat_attitude.core.word import i64

State = tuple[Vec, Vec, Vec, Vec, Vec]

SIGMA: Final = 1 << 20  # one standard deviation of surprise, and 1 of χ²
_LEAST_NOISE: Final = 1 << 20


def nothing() -> State:
    return zero(), zero(), zero(), zero(), zero()


def entry(state: State, index: i64) -> i64:
    a, b, c, d, e = state
    block = a if index < 3 else b if index < 6 else c if index < 9 else d if index < 12 else e
    return component(block, index % 3)


def raised(state: State, index: i64, amount: i64) -> State:
    """Add to one entry."""
    a, b, c, d, e = state
    change = along(index % 3, amount)
    if index < 3:
        return add(a, change), b, c, d, e
    if index < 6:
        return a, add(b, change), c, d, e
    if index < 9:
        return a, b, add(c, change), d, e
    if index < 12:
        return a, b, c, add(d, change), e
    return a, b, c, d, add(e, change)


def dot_wide(block: Vec, factors: Vec) -> i64:
    """Give the dot product of a block of covariances and Q2.30 factors."""
    if is_zero(factors):
        return 0
    return (
        mul_wide(block[0], factors[0])
        + mul_wide(block[1], factors[1])
        + mul_wide(block[2], factors[2])
    )


class Row:
    def __init__(self, entries: State) -> None:
        self.entries = entries


class Transition:
    """How errors carry over one step."""

    def advance(self, error: State) -> State:
        raise NotImplementedError


class Covariance:
    """P, and the correction that measurements have called for since it was last taken."""

    def __init__(self, size: int) -> None:
        self.rows = [Row(nothing()) for _ in range(size)]
        self.correction = nothing()

    def at(self, i: i64, j: i64) -> i64:
        return entry(self.rows[i].entries, j)

    def variance(self, i: i64) -> i64:
        return self.at(i, i)

    def add(self, i: i64, j: i64, amount: i64) -> None:
        """Add to an entry and its mirror image."""
        self.rows[i].entries = raised(self.rows[i].entries, j, amount)
        if i != j:
            self.rows[j].entries = raised(self.rows[j].entries, i, amount)

    def widen(self, i: i64, variance: i64, largest_sigma: i64) -> None:
        """Add process noise to a state, and keep its standard deviation within a ceiling."""
        self.add(i, i, variance)
        if self.variance(i) > largest_sigma * largest_sigma:
            # Scaling the whole row and column keeps the matrix positive definite.
            factor = ratio(largest_sigma, sqrt(self.variance(i)))
            for j in range(len(self.rows)):
                old = self.at(i, j)
                new = mul_wide(old, factor)
                self.add(i, j, (mul_wide(new, factor) if i == j else new) - old)

    def reopen(self, i: i64, sigma: i64) -> None:
        """Forget all that is known about a state."""
        for j in range(len(self.rows)):
            self.add(i, j, -self.at(i, j))
        self.add(i, i, sigma * sigma)

    def propagate(self, transition: Transition, moving: list[int]) -> None:
        """Replace P by F P Fᵀ, where F changes only the states listed."""
        for row in self.rows:
            row.entries = transition.advance(row.entries)
        moved = [Row(transition.advance(self._column(i))) for i in moving]
        for index, i in enumerate(moving):
            self.rows[i] = moved[index]
        # Where two moved rows cross, rounding has left a last bit or two of asymmetry.
        for i in moving:
            for j in moving:
                if j < i:
                    row = self.rows[i]
                    row.entries = raised(row.entries, j, self.at(j, i) - self.at(i, j))

    def measure(self, i: i64, residual: i64, noise: i64) -> i64:
        """Take in a measurement of one state's error. Give its χ², in units of SIGMA."""
        variance = max(0, self.variance(i)) + max(noise, _LEAST_NOISE)
        return self._update(self.rows[i].entries, variance, residual - entry(self.correction, i))

    def measure_sum(self, factors: State, residual: i64, noise: i64) -> None:
        """Take in a measurement of a weighted sum of errors. The weights are Q2.30."""
        cross = nothing()
        for i in range(len(self.rows)):
            cross = raised(cross, i, _inner(self.rows[i].entries, factors))
        variance = max(0, _inner(cross, factors)) + max(noise, _LEAST_NOISE)
        self._update(cross, variance, residual - _inner(self.correction, factors))

    def take_correction(self) -> State:
        correction = self.correction
        self.correction = nothing()
        return correction

    def suppose_zero(self, first: i64, estimate: Vec, sigma: i64, bound: i64) -> Vec:
        """Give the first block's correction if three other states were zero to within sigma.

        It fades out as the χ² of that supposition passes `bound`. P itself is left alone.
        """
        trial = Covariance(0)
        trial.rows = [Row(row.entries) for row in self.rows[: first + 3]]
        misfit: i64 = 0
        for axis in range(3):
            misfit += trial.measure(first + axis, -component(estimate, axis), sigma * sigma)
        if misfit > 8 * bound * SIGMA:
            return zero()
        excess = div(misfit, bound)
        square = shift(excess * excess, 20)
        belief = ratio(SIGMA, SIGMA + shift(square * square, 20))
        return _part(trial.correction[0], belief)

    def _update(self, cross: State, variance: i64, innovation: i64) -> i64:
        """With u = P hᵀ / √S: P loses u uᵀ, and the correction gains u for each σ of surprise."""
        root = sqrt(variance)
        a, b, c, d, e = cross
        u = _over(a, root), _over(b, root), _over(c, root), _over(d, root), _over(e, root)
        for i in range(len(self.rows)):
            row = self.rows[i]
            row.entries = _less(row.entries, u, entry(u, i))
        surprise = clamp(div(clamp(innovation, 1 << 40) * SIGMA, root), 256 * SIGMA)
        share = surprise * (ONE // SIGMA)
        a, b, c, d, e = self.correction
        self.correction = (
            add(a, _many(u[0], share)),
            add(b, _many(u[1], share)),
            add(c, _many(u[2], share)),
            add(d, _many(u[3], share)),
            add(e, _many(u[4], share)),
        )
        return shift(surprise * surprise, 20)

    def _column(self, j: i64) -> State:
        return (
            self._three(0, j),
            self._three(3, j),
            self._three(6, j),
            self._three(9, j),
            self._three(12, j),
        )

    def _three(self, i: i64, j: i64) -> Vec:
        """Give three entries of a column, from row i down; 0 past the last row."""
        size: i64 = len(self.rows)
        none: i64 = 0
        return (
            self.at(i, j) if i < size else none,
            self.at(i + 1, j) if i + 1 < size else none,
            self.at(i + 2, j) if i + 2 < size else none,
        )


def _over(block: Vec, root: i64) -> Vec:
    x, y, z = block
    return clamp(div(x, root), LIMIT), clamp(div(y, root), LIMIT), clamp(div(z, root), LIMIT)


def _part(block: Vec, factor: i64) -> Vec:
    return mul_wide(block[0], factor), mul_wide(block[1], factor), mul_wide(block[2], factor)


def _many(block: Vec, factor: i64) -> Vec:
    """Multiply 31-bit values by a factor with 30 fraction bits that may be far above 1."""
    return mul_wide(factor, block[0]), mul_wide(factor, block[1]), mul_wide(factor, block[2])


def _less(state: State, u: State, count: i64) -> State:
    return (
        sub(state[0], times(u[0], count)),
        sub(state[1], times(u[1], count)),
        sub(state[2], times(u[2], count)),
        sub(state[3], times(u[3], count)),
        sub(state[4], times(u[4], count)),
    )


def _inner(state: State, factors: State) -> i64:
    return (
        dot_wide(state[0], factors[0])
        + dot_wide(state[1], factors[1])
        + dot_wide(state[2], factors[2])
        + dot_wide(state[3], factors[3])
        + dot_wide(state[4], factors[4])
    )
