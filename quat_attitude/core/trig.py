"""Trigonometry on binary angles, 2**32 to the turn, accurate to three last bits."""

from typing import Final

from quat_attitude.core.scalar import ONE, div, excess_bits, magnitude, mul, ratio, rescale, shift
from quat_attitude.core.word import i64

TURN: Final = 1 << 32
HALF_TURN: Final = 1 << 31
QUARTER_TURN: Final = 1 << 30
EIGHTH_TURN: Final = 1 << 29

_HALF_PI: Final = 1_686_629_713  # Q2.30
_TWO_OVER_PI: Final = 2_734_261_102  # Q0.32
_TAN_SIXTEENTH_TURN: Final = 444_758_426  # Q2.30


def wrap(angle: i64) -> i64:
    """Wrap an angle into (-half a turn, half a turn]."""
    return HALF_TURN - ((HALF_TURN - angle) & (TURN - 1))


def to_radians(angle: i64) -> i64:
    """Convert an angle of up to a turn to radians with 30 fraction bits."""
    return mul(angle, _HALF_PI)


def from_radians(radians: i64) -> i64:
    """Convert radians with 30 fraction bits, below 2**30 rad, to an unwrapped angle."""
    return (radians >> 30) * (_TWO_OVER_PI >> 2) + shift(
        (radians & (ONE - 1)) * _TWO_OVER_PI + (radians >> 30) * (_TWO_OVER_PI & 3) * ONE, 32
    )


def sinc_cos(square: i64) -> tuple[i64, i64]:
    """Give sin(x)/x and cos(x) from x², all Q2.30, for |x| ≤ π/4. Taylor series, by Horner."""
    sinc: i64 = ONE
    cos: i64 = ONE
    order: i64 = 2 if square < ONE >> 14 else 4 if square < ONE >> 8 else 10
    while order > 0:
        sinc = ONE - div(square * sinc, order * (order + 1) * ONE)
        cos = ONE - div(square * cos, order * (order - 1) * ONE)
        order -= 2
    return sinc, cos


def sin_cos(angle: i64) -> tuple[i64, i64]:
    """Give the sine and cosine of any angle as Q2.30; exact at multiples of a quarter turn."""
    quadrant = shift(angle, 30)
    rest = to_radians(angle - quadrant * QUARTER_TURN)
    sinc, cos = sinc_cos(mul(rest, rest))
    sin = mul(rest, sinc)
    if quadrant & 1:
        sin, cos = cos, -sin
    return (-sin, -cos) if quadrant & 2 else (sin, cos)


def atan2(y: i64, x: i64) -> i64:
    """Give the angle of (x, y), which share any format. The origin gives 0."""
    small, large = magnitude(y), magnitude(x)
    steep = small > large
    if steep:
        small, large = large, small
    if large == 0:
        return 0
    bits = excess_bits(large) - 1
    small, large = rescale(small, bits), rescale(large, bits)
    if small > mul(large, _TAN_SIXTEENTH_TURN):
        angle = EIGHTH_TURN - _atan(ratio(large - small, large + small))
    else:
        angle = _atan(ratio(small, large))
    if steep:
        angle = QUARTER_TURN - angle
    if x < 0:
        angle = HALF_TURN - angle
    return -angle if y < 0 else angle


def _atan(tangent: i64) -> i64:
    """Sum the arctangent's series, for tangents up to that of a sixteenth of a turn."""
    square = mul(tangent, tangent)
    total: i64 = 0
    order: i64 = 21
    while order > 0:
        total = div(ONE, order) - mul(square, total)
        order -= 2
    return from_radians(mul(tangent, total))
