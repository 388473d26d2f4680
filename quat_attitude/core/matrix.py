"""3×3 matrices in any format, stored by rows."""

from quat_attitude.core import vector
from quat_attitude.core.vector import Mat, Vec
from quat_attitude.core.word import i64


def zero() -> Mat:
    return (0, 0, 0), (0, 0, 0), (0, 0, 0)


def diagonal(v: Vec) -> Mat:
    return (v[0], 0, 0), (0, v[1], 0), (0, 0, v[2])


def diagonal_of(m: Mat) -> Vec:
    return m[0][0], m[1][1], m[2][2]


def skew(v: Vec) -> Mat:
    """Give the matrix that takes w to v × w."""
    x, y, z = v
    return (0, -z, y), (z, 0, -x), (-y, x, 0)


def row(m: Mat, index: i64) -> Vec:
    return m[0] if index == 0 else m[1] if index == 1 else m[2]


def single(i: i64, j: i64, value: i64) -> Mat:
    """Build the matrix that has one non-zero entry."""
    return outer(vector.along(i, 1), vector.along(j, value))


def outer(a: Vec, b: Vec) -> Mat:
    """Give a bᵀ unrounded, with the fraction bits of both."""
    return vector.times(b, a[0]), vector.times(b, a[1]), vector.times(b, a[2])


def transpose(m: Mat) -> Mat:
    a, b, c = m
    return (a[0], b[0], c[0]), (a[1], b[1], c[1]), (a[2], b[2], c[2])


def symmetric(m: Mat) -> Mat:
    """Mirror the lower triangle."""
    a, b, c = m
    return (a[0], b[0], c[0]), (b[0], b[1], c[1]), c


def add(a: Mat, b: Mat) -> Mat:
    return vector.add(a[0], b[0]), vector.add(a[1], b[1]), vector.add(a[2], b[2])


def sub(a: Mat, b: Mat) -> Mat:
    return vector.sub(a[0], b[0]), vector.sub(a[1], b[1]), vector.sub(a[2], b[2])


def negate(m: Mat) -> Mat:
    return sub(zero(), m)


def divided(m: Mat, count: i64) -> Mat:
    """Divide by a plain positive integer."""
    return vector.divided(m[0], count), vector.divided(m[1], count), vector.divided(m[2], count)


def shifted(m: Mat, bits: i64) -> Mat:
    """Divide by 2**bits, for bits ≥ 1."""
    return vector.shifted(m[0], bits), vector.shifted(m[1], bits), vector.shifted(m[2], bits)


def blend(average: Mat, m: Mat, weight: i64) -> Mat:
    """Move a running average towards m by a Q2.30 share of the way."""
    a, b, c = average
    return (
        vector.blend(a, m[0], weight),
        vector.blend(b, m[1], weight),
        vector.blend(c, m[2], weight),
    )


def saturate(m: Mat, limit: i64) -> Mat:
    return vector.saturate(m[0], limit), vector.saturate(m[1], limit), vector.saturate(m[2], limit)


def accumulate(total: Mat, m: Mat, counts: Vec) -> Mat:
    """Add m to a total, each of its columns times its own plain integer."""
    x, y, z = counts
    a, b, c = total
    return (
        (a[0] + m[0][0] * x, a[1] + m[0][1] * y, a[2] + m[0][2] * z),
        (b[0] + m[1][0] * x, b[1] + m[1][1] * y, b[2] + m[1][2] * z),
        (c[0] + m[2][0] * x, c[1] + m[2][1] * y, c[2] + m[2][2] * z),
    )
