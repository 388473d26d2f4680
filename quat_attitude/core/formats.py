"""Changes of number format, one name for each pair. Qn has n fraction bits.

Dropping bits rounds to nearest. Adding bits is exact, and the result must fit a word.
"""

from quat_attitude.core import vector
from quat_attitude.core.scalar import SECOND, mul, share, shift
from quat_attitude.core.vector import Mat, Vec
from quat_attitude.core.word import i64


def ns_to_q30(duration_ns: i64) -> i64:
    """Give a duration in seconds, saturating at one."""
    return share(duration_ns, SECOND)


def signed_ns_to_q30(duration_ns: i64) -> i64:
    """Give a duration of either sign in seconds, saturating at one."""
    return ns_to_q30(duration_ns) if duration_ns > 0 else -ns_to_q30(-duration_ns)


def q30_to_ns(seconds: i64) -> i64:
    return mul(SECOND, seconds)


def q20_to_q16(value: i64) -> i64:
    return shift(value, 4)


def q20_to_q30(value: i64) -> i64:
    return value * (1 << 10)


def q24_to_q30(value: i64) -> i64:
    return value * (1 << 6)


def q30_to_q20(value: i64) -> i64:
    return shift(value, 10)


def q30_to_q24(value: i64) -> i64:
    return shift(value, 6)


def q32_to_q16(value: i64) -> i64:
    return shift(value, 16)


def q40_to_q20(value: i64) -> i64:
    return shift(value, 20)


def q40_to_q32(value: i64) -> i64:
    return shift(value, 8)


def q48_to_q60(value: i64) -> i64:
    return value * (1 << 12)


def q60_to_q48(value: i64) -> i64:
    return shift(value, 12)


def times_q16(value: i64, factor: i64) -> i64:
    """Multiply a wide value by a Q16 factor, at the cost of its last 16 bits."""
    return shift(value, 16) * factor


def vec_q20_to_q16(v: Vec) -> Vec:
    return vector.shifted(v, 4)


def vec_q24_to_q16(v: Vec) -> Vec:
    return vector.shifted(v, 8)


def vec_q24_to_q30(v: Vec) -> Vec:
    return vector.times(v, 1 << 6)


def vec_q30_to_q20(v: Vec) -> Vec:
    return vector.shifted(v, 10)


def vec_q30_to_q24(v: Vec) -> Vec:
    return vector.shifted(v, 6)


def vec_q50_to_q20(v: Vec) -> Vec:
    return vector.shifted(v, 30)


def mat_q20_to_q16(m: Mat) -> Mat:
    return vec_q20_to_q16(m[0]), vec_q20_to_q16(m[1]), vec_q20_to_q16(m[2])


def mat_q30_to_q20(m: Mat) -> Mat:
    return vec_q30_to_q20(m[0]), vec_q30_to_q20(m[1]), vec_q30_to_q20(m[2])


def mat_q54_to_q30(m: Mat) -> Mat:
    return vector.shifted(m[0], 24), vector.shifted(m[1], 24), vector.shifted(m[2], 24)


def mat_q60_to_q30(m: Mat) -> Mat:
    return vector.shifted(m[0], 30), vector.shifted(m[1], 30), vector.shifted(m[2], 30)
