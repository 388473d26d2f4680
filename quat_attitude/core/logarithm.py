"""Natural logarithms of integers, with 16 fraction bits, and their inverse."""

from typing import Final

from quat_attitude.core.scalar import ONE, excess_bits, mul, rescale
from quat_attitude.core.word import i64

NEPER: Final = 1 << 16  # the logarithm of e

_LOG_TWO: Final = 744_261_118  # Q2.30


def log(value: i64) -> i64:
    """Give ln(value), to two last bits. Anything under 1 gives 0."""
    if value <= 1:
        return 0
    bits = excess_bits(value)
    x = (value >> bits - 1 if bits > 0 else value << 1 - bits) - ONE
    # Hastings's polynomial for ln(1 + x): Abramowitz and Stegun, 4.1.43.
    series = -146_096_265 + (34_529_873 * x >> 30)
    series = -528_183_224 + ((310_821_178 + (series * x >> 30)) * x >> 30)
    series = (1_073_200_186 + (series * x >> 30)) * x >> 30
    return ((bits + 29) * _LOG_TWO + series + (1 << 13)) >> 14


def exp(power: i64) -> i64:
    """Give e to a power, to six digits or the nearest integer. It saturates at about 2**61."""
    if power < -NEPER:
        return 0
    fine = min(power, 42 * NEPER) * (1 << 14)
    bits = fine // _LOG_TWO
    rest = fine - bits * _LOG_TWO
    series = ONE + mul(rest, ONE + mul(rest, ONE + rest // 7) // 6) // 5
    series = ONE + mul(rest, ONE + mul(rest, series) // 4) // 3
    return rescale(ONE + mul(rest, ONE + mul(rest, series) // 2), 30 - bits)
