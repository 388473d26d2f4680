"""Linear algebra in the filter's one format: SI units with 24 fraction bits.

A square, such as a variance, has 48. Unless a function says otherwise, its factors multiply to
less than 8,192.
"""

from typing import Final

from quat_attitude.core import matrix, quaternion, vector
from quat_attitude.core.quaternion import Quat
from quat_attitude.core.scalar import div, shift, sqrt
from quat_attitude.core.vector import Mat, Vec
from quat_attitude.core.word import i64

UNIT: Final = 1 << 24
SQUARE: Final = 1 << 48

_LOW: Final = (1 << 24) - 1
_HALF: Final = 1 << 23


def micro(count: i64) -> i64:
    """Give so many millionths."""
    return (count * UNIT + 500_000) // 1_000_000


def mul(a: i64, b: i64) -> i64:
    return shift(a * b, 24)


def mul_wide(value: i64, factor: i64) -> i64:
    """Multiply a value of up to 62 bits by a factor. The result must fit a word."""
    return (value >> 24) * factor + shift((value & _LOW) * factor, 24)


def scale(v: Vec, factor: i64) -> Vec:
    return mul(v[0], factor), mul(v[1], factor), mul(v[2], factor)


def per(v: Vec, divisor: i64) -> Vec:
    """Divide by a positive amount."""
    return vector.divided(vector.times(v, UNIT), divisor)


def dot(a: Vec, b: Vec) -> i64:
    return shift(a[0] * b[0] + a[1] * b[1] + a[2] * b[2], 24)


def dot_wide(a: Vec, b: Vec) -> i64:
    """Give a · b in a's format, for a of up to 62 bits."""
    return mul_wide(a[0], b[0]) + mul_wide(a[1], b[1]) + mul_wide(a[2], b[2])


def cross(a: Vec, b: Vec) -> Vec:
    x, y, z = a
    return vector.shifted((y * b[2] - z * b[1], z * b[0] - x * b[2], x * b[1] - y * b[0]), 24)


def square(v: Vec) -> i64:
    """Give |v|², with each component limited to 32."""
    return vector.square(vector.saturate(v, 32 * UNIT))


def direction(v: Vec, least: i64) -> Vec:
    """Give v's direction, which fades to zero for a length under `least`."""
    v = vector.saturate(v, 64 * UNIT)
    return per(v, sqrt(vector.square(v) + least * least))


def quotient(numerator: i64, denominator: i64) -> i64:
    """Divide an amount of up to 16,384 by a positive one."""
    return div(numerator * UNIT, denominator)


def identity() -> Mat:
    return (UNIT, 0, 0), (0, UNIT, 0), (0, 0, UNIT)


def rotation(q: Quat) -> Mat:
    return matrix.shifted(quaternion.to_matrix(q), 6)


def scaled(m: Mat, factor: i64) -> Mat:
    return scale(m[0], factor), scale(m[1], factor), scale(m[2], factor)


def apply(m: Mat, v: Vec) -> Vec:
    return dot(m[0], v), dot(m[1], v), dot(m[2], v)


def undo(m: Mat, v: Vec) -> Vec:
    """Give mᵀ v, which for a rotation turns the other way."""
    return apply(matrix.transpose(m), v)


def product(a: Mat, b: Mat) -> Mat:
    return undo(b, a[0]), undo(b, a[1]), undo(b, a[2])


def combine_wide(weights: Vec, m: Mat) -> Vec:
    """Give weightsᵀ m, for m of up to 62 bits. The result must fit a word.

    The filter spends its time here, so it is written out, and rounds ties upwards.
    """
    x, y, z = weights
    (a, b, c), (d, e, f), (g, h, i) = m
    return (
        ((a >> 24) * x + (d >> 24) * y + (g >> 24) * z)
        + (((a & _LOW) * x + (d & _LOW) * y + (g & _LOW) * z + _HALF) >> 24),
        ((b >> 24) * x + (e >> 24) * y + (h >> 24) * z)
        + (((b & _LOW) * x + (e & _LOW) * y + (h & _LOW) * z + _HALF) >> 24),
        ((c >> 24) * x + (f >> 24) * y + (i >> 24) * z)
        + (((c & _LOW) * x + (f & _LOW) * y + (i & _LOW) * z + _HALF) >> 24),
    )


def product_wide(weights: Mat, m: Mat) -> Mat:
    """Give weights · m, with the ranges of `combine_wide`."""
    return combine_wide(weights[0], m), combine_wide(weights[1], m), combine_wide(weights[2], m)
