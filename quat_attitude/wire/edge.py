"""Conversion between floats and integers: one multiplication and one rounding each way.

IEEE 754 fixes the result of a lone multiplication or division, so it is the same everywhere.
Nothing here adds floats, which a compiler could fuse with the multiplication.
"""

import math
from typing import Final

from quat_attitude.core.quaternion import Quat, canonical, normalize
from quat_attitude.core.scalar import LIMIT, ONE, shift
from quat_attitude.core.vector import Vec, saturate
from quat_attitude.core.word import i64

Floats3 = tuple[float, float, float]
Floats4 = tuple[float, float, float, float]

# Multiply by these on the way in, and divide by them on the way out.
PER_UNIT: Final = 1073741824.0  # 2**30
PER_RADIAN: Final = 683565275.5764316  # 2**32 / 2π
PER_DEGREE: Final = 11930464.711111112  # 2**32 / 360
PER_GLOBE_DEGREE: Final = 3054198966.0444446  # 2**40 / 360
PER_RAD_S: Final = 16777216.0  # 2**24
PER_DEG_S: Final = 292817.658518273  # 2**24 π / 180
PER_M_S: Final = 1048576.0  # 2**20
PER_M2_S2: Final = 1099511627776.0  # 2**40
PER_METRE: Final = 1048576.0  # 2**20
PER_M_S2: Final = 1048576.0  # 2**20
PER_VARIANCE: Final = 1152921504606846976.0  # 2**60
PER_TESLA: Final = 1048576000000.0  # 2**20 × 1e6
PER_SECOND: Final = 1e9

FIELD_BITS: Final = 30
SMALLEST_FIELD: Final = 1e-20
LARGEST_FIELD: Final = 1e15

_LARGEST: Final = 2305843009213693952.0  # 2**61


def to_fixed(value: float, per_unit: float) -> i64:
    """Convert a float that is not NaN, saturating at ±2**60."""
    doubled = value * (per_unit * 2.0)
    if not -_LARGEST < doubled < _LARGEST:
        return 1 << 60 if doubled > 0.0 else -(1 << 60)
    return shift(int(doubled), 1)


def to_angle16(angle: i64) -> i64:
    """Round a binary angle to a signed 16-bit one, 65536 to the turn."""
    return ((shift(angle, 16) + 32768) & 65535) - 32768


def to_wide_vec(values: Floats3, per_unit: float) -> Vec:
    x, y, z = values
    return to_fixed(x, per_unit), to_fixed(y, per_unit), to_fixed(z, per_unit)


def to_vec(values: Floats3, per_unit: float) -> Vec:
    """Convert to a 32-bit format, saturating."""
    return saturate(to_wide_vec(values, per_unit), LIMIT)


def to_scaled(values: Floats3) -> tuple[Vec, i64]:
    """Convert a magnetic field of any size, as tesla. One that is NaN or absurd gives zero."""
    x, y, z = values
    size = max(abs(x), max(abs(y), abs(z)))
    if not (within(values, LARGEST_FIELD) and size > SMALLEST_FIELD):
        return (0, 0, 0), 0
    exponent: int = math.frexp(size * PER_TESLA)[1] - FIELD_BITS
    return to_wide_vec(values, math.ldexp(PER_TESLA, -exponent)), exponent


def within(values: Floats3, limit: float) -> bool:
    """Tell whether all three lie inside ±limit, which NaN does not."""
    x, y, z = values
    return -limit < x < limit and -limit < y < limit and -limit < z < limit


def is_rotation(wxyz: Floats4) -> bool:
    """Tell whether four floats have a direction: they are not zero, NaN or absurdly large."""
    w, x, y, z = wxyz
    return -1e9 < w < 1e9 and within((x, y, z), 1e9) and _size(wxyz) > 1e-9


def to_direction(wxyz: Floats4) -> Quat:
    """Convert a quaternion without normalising it. One that fails `is_rotation` gives zero."""
    if not is_rotation(wxyz):
        return 0, 0, 0, 0
    w, x, y, z = wxyz
    factor = ONE / _size(wxyz)
    return to_fixed(w, factor), to_fixed(x, factor), to_fixed(y, factor), to_fixed(z, factor)


def to_quat(wxyz: Floats4) -> Quat:
    """Convert and normalise floats that pass `is_rotation`, keeping their sign."""
    return normalize(to_direction(wxyz))


def to_rotation(wxyz: Floats4) -> Quat:
    """Convert like `to_quat`, with the same result for q and -q."""
    return canonical(to_quat(wxyz))


def to_variances(values: Floats3, per_unit: float) -> Vec:
    """Convert variances from 0 up, so that only 0 itself gives 0."""
    x, y, z = values
    return _to_variance(x, per_unit), _to_variance(y, per_unit), _to_variance(z, per_unit)


def from_vec(v: Vec, per_unit: float) -> Floats3:
    return float(v[0]) / per_unit, float(v[1]) / per_unit, float(v[2]) / per_unit


def from_quat(q: Quat) -> Floats4:
    """Convert exactly, in the order w, x, y, z."""
    x, y, z = from_vec((q[1], q[2], q[3]), PER_UNIT)
    return float(q[0]) / PER_UNIT, x, y, z


def _size(wxyz: Floats4) -> float:
    return max(max(abs(wxyz[0]), abs(wxyz[1])), max(abs(wxyz[2]), abs(wxyz[3])))


def _to_variance(value: float, per_unit: float) -> i64:
    return 0 if value == 0.0 else max(1, to_fixed(value, per_unit))
