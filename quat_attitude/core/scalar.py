"""Fixed-point scalars. Every rounding is to nearest, with ties away from zero."""

from typing import Final

from quat_attitude.core.word import i64

ONE: Final = 1 << 30  # Q2.30: quaternions, matrices, unit vectors, ratios, small angles in radians
RATE_ONE: Final = 1 << 24  # Q8.24: 1 rad/s
ACCEL_ONE: Final = 1 << 20  # Q12.20: 1 m/s²
FIELD_ONE: Final = 1 << 20  # Q12.20: 1 µT
LIMIT: Final = (1 << 31) - 1  # where every 32-bit format saturates

SECOND: Final = 1_000_000_000  # time is in nanoseconds
MILLISECOND: Final = 1_000_000

GRAVITY: Final = 10_283_018  # 9.80665 m/s²


def power_of_two(bits: i64) -> i64:
    one: i64 = 1  # mypyc 1.9 would shift a bare literal as a 32-bit C int
    return one << bits


def shift(value: i64, bits: i64) -> i64:
    """Divide by 2**bits, for bits ≥ 1 and |value| < 2**63 - 2**bits."""
    return (value + power_of_two(bits - 1) + (value >> 63)) >> bits


def narrow(product: i64) -> i64:
    """Bring a sum of products with Q2.30 factors back to the other factors' format."""
    return (product + (1 << 29) + (product >> 63)) >> 30


def mul(value: i64, factor: i64) -> i64:
    """Multiply any format by a Q2.30 factor. The raw product must fit a word."""
    return narrow(value * factor)


def mul_wide(value: i64, factor: i64) -> i64:
    """Multiply a value of up to 62 bits by a Q2.30 factor below 8. The result must fit a word."""
    return (value >> 30) * factor + narrow((value & (ONE - 1)) * factor)


def div(numerator: i64, denominator: i64) -> i64:
    """Divide by a positive denominator."""
    if numerator < 0:
        return -(((denominator >> 1) - numerator) // denominator)
    return (numerator + (denominator >> 1)) // denominator


def ratio(numerator: i64, denominator: i64) -> i64:
    """Give a quotient as Q2.30, for |numerator| < 2**32 and a positive denominator."""
    return div(numerator * ONE, denominator)


def sqrt(value: i64) -> i64:
    """Take the square root, which halves the fraction bits. A negative value gives 0."""
    if value <= 0:
        return 0
    # Newton's method, from a power of two above the root, falls until it reaches the floor.
    root = power_of_two((excess_bits(value) + 31) >> 1)
    while (lower := (root + value // root) >> 1) < root:
        root = lower
    return root + 1 if value - root * root > root else root


def hypot(a: i64, b: i64) -> i64:
    """Give the length of (a, b), each below 2**31."""
    return sqrt(a * a + b * b)


def magnitude(value: i64) -> i64:
    """Give the absolute value, without the boxing that `abs` costs when compiled."""
    return -value if value < 0 else value


def clamp(value: i64, limit: i64) -> i64:
    """Saturate to ±limit."""
    if value > limit:
        return limit
    return -limit if value < -limit else value


def excess_bits(value: i64) -> i64:
    """Count the bits by which a non-negative value exceeds 30; negative if it has fewer."""
    # `bit_length` would box the word. This search has no branch for the processor to mispredict.
    bits: i64 = 0
    step: i64 = 32
    while step > 0:
        bits += step & (-(value >> bits + step) >> 63)
        step >>= 1
    return bits + (value >> bits) - 30


def rescale(value: i64, bits: i64) -> i64:
    """Divide by 2**bits, for bits of either sign."""
    return shift(value, bits) if bits > 0 else value * power_of_two(-bits)


def approach(average: i64, value: i64, weight: i64) -> i64:
    """Move a running average towards a value by a Q2.30 share of the way."""
    return average + mul_wide(value - average, weight)


def share(step_ns: i64, span_ns: i64) -> i64:
    """Give step / span as Q2.30, at most 1, for steps of up to 4 s."""
    if step_ns >= span_ns:
        return ONE
    return ratio(step_ns, span_ns)
