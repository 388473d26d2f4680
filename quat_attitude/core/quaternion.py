"""Q2.30 quaternions in the order w, x, y, z, with the Hamilton product."""

from quat_attitude.core import vector
from quat_attitude.core.scalar import (
    ONE,
    excess_bits,
    hypot,
    magnitude,
    mul,
    narrow,
    ratio,
    rescale,
    shift,
    sqrt,
)
from quat_attitude.core.trig import atan2, from_radians, sin_cos, sinc_cos, to_radians
from quat_attitude.core.vector import Mat, Vec
from quat_attitude.core.word import i64

Quat = tuple[i64, i64, i64, i64]


def identity() -> Quat:
    return ONE, 0, 0, 0


def zero() -> Quat:
    """Give what stands for a rotation that is absent."""
    return 0, 0, 0, 0


def is_zero(q: Quat) -> bool:
    return q[0] == 0 and q[1] == 0 and q[2] == 0 and q[3] == 0


def equal(a: Quat, b: Quat) -> bool:
    return a[0] == b[0] and a[1] == b[1] and a[2] == b[2] and a[3] == b[3]


def conjugate(q: Quat) -> Quat:
    return q[0], -q[1], -q[2], -q[3]


def negate(q: Quat) -> Quat:
    return -q[0], -q[1], -q[2], -q[3]


def vector_part(q: Quat) -> Vec:
    return q[1], q[2], q[3]


def inner(a: Quat, b: Quat) -> i64:
    """Give the four-dimensional dot product."""
    return narrow(a[0] * b[0] + a[1] * b[1] + a[2] * b[2] + a[3] * b[3])


def multiply(a: Quat, b: Quat) -> Quat:
    """Give a ⊗ b: the rotation b, then a. Norms must be below 2."""
    aw, ax, ay, az = a
    bw, bx, by, bz = b
    return (
        narrow(aw * bw - ax * bx - ay * by - az * bz),
        narrow(aw * bx + ax * bw + ay * bz - az * by),
        narrow(aw * by - ax * bz + ay * bw + az * bx),
        narrow(aw * bz + ax * by - ay * bx + az * bw),
    )


def relative(start: Quat, end: Quat) -> Quat:
    """Give conj(start) ⊗ end: the rotation between them, in start's own frame."""
    return multiply(conjugate(start), end)


def canonical(q: Quat) -> Quat:
    """Choose between q and -q: the one whose first non-zero component is positive."""
    leading = q[0] if q[0] != 0 else q[1] if q[1] != 0 else q[2] if q[2] != 0 else q[3]
    return negate(q) if leading < 0 else q


def nearest(q: Quat, to: Quat) -> Quat:
    """Choose between q and -q: the one closer to `to`."""
    return negate(q) if inner(q, to) < 0 else q


def normalize(q: Quat) -> Quat:
    """Scale a quaternion of any size to unit length. Zero gives the identity."""
    size = max(magnitude(q[0]), vector.largest(vector_part(q)))
    if size == 0:
        return identity()
    bits = excess_bits(size)
    w, x, y, z = rescale(q[0], bits), rescale(q[1], bits), rescale(q[2], bits), rescale(q[3], bits)
    length = sqrt(w * w + x * x + y * y + z * z)
    return ratio(w, length), ratio(x, length), ratio(y, length), ratio(z, length)


def to_rotation(q: Quat) -> Quat:
    """Normalise, with the same result for q and -q."""
    return canonical(normalize(q))


def renormalize(q: Quat) -> Quat:
    """Pull a nearly unit quaternion back to unit length, by one Newton step."""
    excess = inner(q, q) - ONE
    # Rounding turns the quaternion a little each time, so leave the last bits of the norm alone.
    if magnitude(excess) < 8:
        return q
    factor = ONE - shift(excess, 1)
    return mul(q[0], factor), mul(q[1], factor), mul(q[2], factor), mul(q[3], factor)


def about(axis: Vec, half_angle: i64) -> Quat:
    """Build the rotation about a unit axis by twice a binary angle."""
    sin, cos = sin_cos(half_angle)
    return cos, mul(axis[0], sin), mul(axis[1], sin), mul(axis[2], sin)


def about_axis(axis: i64, angle: i64) -> Quat:
    """Build the rotation about x, y or z (0, 1 or 2) by a binary angle."""
    return about(vector.along(axis, ONE), shift(angle, 1))


def exp(half: Vec) -> Quat:
    """Build a rotation from half its rotation vector, in radians with 30 fraction bits."""
    if vector.largest(half) > ONE // 4:
        return about(vector.unit(half), from_radians(vector.norm(half)))
    sinc, cos = sinc_cos(vector.dot(half, half))
    return cos, narrow(half[0] * sinc), narrow(half[1] * sinc), narrow(half[2] * sinc)


def half_angle(q: Quat) -> i64:
    """Give half the angle of the rotation, the short way round, accurate when it is tiny."""
    return atan2(vector.norm(vector_part(q)), magnitude(q[0]))


def log(q: Quat) -> Vec:
    """Give half the rotation vector, the short way round: the inverse of `exp`."""
    return vector.scale(vector.unit(vector_part(canonical(q))), to_radians(half_angle(q)))


def to_matrix(q: Quat) -> Mat:
    """Give the matrix of a unit quaternion. Its last row is the world's up in the body."""
    w, x, y, z = q
    ww, xx, yy, zz = w * w, x * x, y * y, z * z
    return (
        (narrow(ww + xx - yy - zz), narrow(2 * (x * y - w * z)), narrow(2 * (x * z + w * y))),
        (narrow(2 * (x * y + w * z)), narrow(ww - xx + yy - zz), narrow(2 * (y * z - w * x))),
        (narrow(2 * (x * z - w * y)), narrow(2 * (y * z + w * x)), narrow(ww - xx - yy + zz)),
    )


def from_matrix(m: Mat) -> Quat:
    """Give the unit quaternion nearest to an almost orthonormal matrix."""
    (xx, xy, xz), (yx, yy, yz), (zx, zy, zz) = m
    # These are the rows of 4 q qᵀ. The one with the largest diagonal loses the least to rounding.
    a: Quat = (ONE + xx + yy + zz, zy - yz, xz - zx, yx - xy)
    b: Quat = (zy - yz, ONE + xx - yy - zz, xy + yx, xz + zx)
    c: Quat = (xz - zx, xy + yx, ONE - xx + yy - zz, yz + zy)
    d: Quat = (yx - xy, xz + zx, yz + zy, ONE - xx - yy + zz)
    largest = max(max(a[0], b[1]), max(c[2], d[3]))
    q = normalize(a if a[0] == largest else b if b[1] == largest else c if c[2] == largest else d)
    return canonical(normalize((inner(a, q), inner(b, q), inner(c, q), inner(d, q))))


def rotate(q: Quat, v: Vec) -> Vec:
    """Rotate a vector of any format, with |v| < 2**32."""
    return vector.apply(to_matrix(q), v)


def shortest_arc(start: Vec, end: Vec) -> Quat:
    """Build the smallest rotation that takes one unit vector to another, opposite ones too."""
    total, difference = vector.add(start, end), vector.sub(end, start)
    # Unrounded, because near a half-turn the axis is a small difference of large products.
    axis = vector.unit(
        (
            start[1] * end[2] - start[2] * end[1],
            start[2] * end[0] - start[0] * end[2],
            start[0] * end[1] - start[1] * end[0],
        )
    )
    if vector.is_zero(axis):
        spare: i64 = 0 if magnitude(start[0]) < ONE // 2 else 1
        axis = vector.unit(vector.cross(start, vector.along(spare, ONE)))
    return about(axis, atan2(vector.norm(difference), vector.norm(total)))


def twist(q: Quat) -> i64:
    """Give the angle that q turns about z, whatever it tilts."""
    return 2 * atan2(q[3], q[0])


def swing(q: Quat) -> i64:
    """Give the angle by which q tilts z, whatever it turns about it."""
    return 2 * atan2(hypot(q[1], q[2]), hypot(q[0], q[3]))
