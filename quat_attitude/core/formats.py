"""Changes of number format, one name for each pair. Qn has n fraction bits.

Dropping bits rounds to nearest. Adding bits is exact, and the result must fit a word.
"""

from quat_attitude.core import vector
from quat_attitude.core.scalar import SECOND, clamp, div, mul, share, shift
from quat_attitude.core.trig import to_radians, wrap
from quat_attitude.core.vector import Vec
from quat_attitude.core.word import i64


def ns_to_q30(duration_ns: i64) -> i64:
    """Give a duration in seconds, saturating at one."""
    return share(duration_ns, SECOND)


def q30_to_ns(seconds: i64) -> i64:
    return mul(SECOND, seconds)


def angle_to_q24(angle: i64) -> i64:
    """Give a binary angle in Q24 radians, from -π to π."""
    return q30_to_q24(to_radians(wrap(angle)))


def ns_to_q24(duration_ns: i64) -> i64:
    """Give a duration of either sign in seconds, saturating at 500."""
    return div(clamp(duration_ns, 500 * SECOND) * (1 << 24), SECOND)


def q24_to_ns(seconds: i64) -> i64:
    return shift(SECOND * seconds, 24)


def q20_to_q16(value: i64) -> i64:
    return shift(value, 4)


def q24_to_q30(value: i64) -> i64:
    return value * (1 << 6)


def q30_to_q24(value: i64) -> i64:
    return shift(value, 6)


def times_q16(value: i64, factor: i64) -> i64:
    """Multiply a wide value by a Q16 factor, at the cost of its last 16 bits."""
    return shift(value, 16) * factor


def vec_q20_to_q16(v: Vec) -> Vec:
    return vector.shifted(v, 4)


def vec_q24_to_q16(v: Vec) -> Vec:
    return vector.shifted(v, 8)


def vec_q24_to_q20(v: Vec) -> Vec:
    return vector.shifted(v, 4)


def vec_q20_to_q24(v: Vec) -> Vec:
    return vector.times(v, 1 << 4)


def vec_q24_to_q30(v: Vec) -> Vec:
    return vector.times(v, 1 << 6)


def vec_q30_to_q24(v: Vec) -> Vec:
    return vector.shifted(v, 6)
