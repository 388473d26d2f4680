"""Three-vectors in any format, and their products with a matrix."""

from quat_attitude.core.scalar import (
    approach,
    clamp,
    div,
    excess_bits,
    magnitude,
    mul_wide,
    narrow,
    ratio,
    rescale,
    shift,
    sqrt,
)
from quat_attitude.core.word import i64

Vec = tuple[i64, i64, i64]
Mat = tuple[Vec, Vec, Vec]  # by rows


def zero() -> Vec:
    return 0, 0, 0


def uniform(value: i64) -> Vec:
    return value, value, value


def flat(v: Vec) -> Vec:
    """Leave out z."""
    return v[0], v[1], 0


def equal(a: Vec, b: Vec) -> bool:
    return a[0] == b[0] and a[1] == b[1] and a[2] == b[2]


def is_zero(v: Vec) -> bool:
    return v[0] == 0 and v[1] == 0 and v[2] == 0


def add(a: Vec, b: Vec) -> Vec:
    return a[0] + b[0], a[1] + b[1], a[2] + b[2]


def sub(a: Vec, b: Vec) -> Vec:
    return a[0] - b[0], a[1] - b[1], a[2] - b[2]


def times(v: Vec, count: i64) -> Vec:
    """Multiply by a plain integer."""
    return v[0] * count, v[1] * count, v[2] * count


def accumulate(total: Vec, v: Vec, count: i64) -> Vec:
    """Add a plain multiple of v to a total."""
    return total[0] + v[0] * count, total[1] + v[1] * count, total[2] + v[2] * count


def divided(v: Vec, count: i64) -> Vec:
    """Divide by a plain positive integer."""
    return div(v[0], count), div(v[1], count), div(v[2], count)


def shifted(v: Vec, bits: i64) -> Vec:
    """Divide by 2**bits, for bits ≥ 1."""
    return shift(v[0], bits), shift(v[1], bits), shift(v[2], bits)


def scale(v: Vec, factor: i64) -> Vec:
    """Multiply by a Q2.30 factor."""
    return narrow(v[0] * factor), narrow(v[1] * factor), narrow(v[2] * factor)


def halved(v: Vec) -> Vec:
    return shifted(v, 1)


def scale_each(v: Vec, factors: Vec) -> Vec:
    """Multiply each component by its own Q2.30 factor."""
    return narrow(v[0] * factors[0]), narrow(v[1] * factors[1]), narrow(v[2] * factors[2])


def masked(v: Vec, mask: Vec) -> Vec:
    """Keep the components where the mask is 1, and not those where it is 0."""
    return v[0] * mask[0], v[1] * mask[1], v[2] * mask[2]


def saturate(v: Vec, limit: i64) -> Vec:
    """Clamp each component to ±limit."""
    return clamp(v[0], limit), clamp(v[1], limit), clamp(v[2], limit)


def blend(average: Vec, v: Vec, weight: i64) -> Vec:
    """Move a running average towards v by a Q2.30 share of the way."""
    return (
        approach(average[0], v[0], weight),
        approach(average[1], v[1], weight),
        approach(average[2], v[2], weight),
    )


def component(v: Vec, axis: i64) -> i64:
    return v[0] if axis == 0 else v[1] if axis == 1 else v[2]


def along(axis: i64, value: i64) -> Vec:
    """Build the vector that has one non-zero component."""
    nothing: i64 = 0
    return (
        value if axis == 0 else nothing,
        value if axis == 1 else nothing,
        value if axis == 2 else nothing,
    )


def largest(v: Vec) -> i64:
    """Give the largest absolute component."""
    return max(magnitude(v[0]), max(magnitude(v[1]), magnitude(v[2])))


def dot(a: Vec, b: Vec) -> i64:
    """Give a · b in a's format, for b in Q2.30 and |a| |b| < 2**63."""
    return narrow(a[0] * b[0] + a[1] * b[1] + a[2] * b[2])


def dot_wide(a: Vec, b: Vec) -> i64:
    """Give a · b in a's format, for a of up to 62 bits and b in Q2.30, below 8."""
    return mul_wide(a[0], b[0]) + mul_wide(a[1], b[1]) + mul_wide(a[2], b[2])


def cross(a: Vec, b: Vec) -> Vec:
    """Give a × b where either is Q2.30, in the other's format, for |a| |b| < 2**63."""
    return (
        narrow(a[1] * b[2] - a[2] * b[1]),
        narrow(a[2] * b[0] - a[0] * b[2]),
        narrow(a[0] * b[1] - a[1] * b[0]),
    )


def square(v: Vec) -> i64:
    """Give |v|² with twice the fraction bits, for |v| < 2**31."""
    return v[0] * v[0] + v[1] * v[1] + v[2] * v[2]


def squares(v: Vec) -> Vec:
    """Square each component, which doubles the fraction bits."""
    return v[0] * v[0], v[1] * v[1], v[2] * v[2]


def norm(v: Vec) -> i64:
    """Give the length of a vector of any size, to 30 significant bits."""
    bits = excess_bits(largest(v))
    return sqrt(square(shifted(v, bits))) << bits if bits > 0 else sqrt(square(v))


def unit(v: Vec) -> Vec:
    """Give the direction of a vector of any size as Q2.30. Zero gives zero."""
    if is_zero(v):
        return v
    bits = excess_bits(largest(v))
    x, y, z = rescale(v[0], bits), rescale(v[1], bits), rescale(v[2], bits)
    length = sqrt(square((x, y, z)))
    return ratio(x, length), ratio(y, length), ratio(z, length)


def apply(m: Mat, v: Vec) -> Vec:
    """Give m v in v's format, for |v| < 2**32 and rows of up to unit length."""
    return dot(v, m[0]), dot(v, m[1]), dot(v, m[2])
