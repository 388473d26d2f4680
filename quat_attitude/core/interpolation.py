"""Blending of unit quaternions. Fractions are Q2.30, from 0 to 1."""

from quat_attitude.core import quaternion, vector
from quat_attitude.core.quaternion import Quat, exp, log, multiply, nearest, relative
from quat_attitude.core.scalar import ONE, div, mul, mul_wide
from quat_attitude.core.trig import atan2
from quat_attitude.core.word import i64


def nlerp(start: Quat, end: Quat, fraction: i64) -> Quat:
    """Blend along the chord of the shortest path: cheap, and slightly uneven in speed."""
    end = nearest(end, start)
    if fraction == 0 or fraction == ONE:
        return end if fraction else start
    a, b = ONE - fraction, fraction
    return quaternion.normalize(
        (
            start[0] * a + end[0] * b,
            start[1] * a + end[1] * b,
            start[2] * a + end[2] * b,
            start[3] * a + end[3] * b,
        )
    )


def slerp(start: Quat, end: Quat, fraction: i64) -> Quat:
    """Blend along the shortest path at constant speed."""
    return _arc(start, nearest(end, start), fraction)


def _arc(start: Quat, end: Quat, fraction: i64) -> Quat:
    """Follow the great circle to `end` with the sign it has, even if that is the long way."""
    if fraction == 0 or fraction == ONE:
        return end if fraction else start
    between = relative(start, end)
    axis = quaternion.vector_part(between)
    half_angle = atan2(vector.norm(axis), between[0])
    return multiply(start, quaternion.about(vector.unit(axis), mul(half_angle, fraction)))


def squad(start: Quat, leaving: Quat, arriving: Quat, end: Quat, fraction: i64) -> Quat:
    """Blend two key frames through their control points."""
    if fraction == 0 or fraction == ONE:
        return end if fraction else start
    bulge = 2 * mul(fraction, ONE - fraction)
    return _arc(_arc(start, end, fraction), _arc(leaving, arriving, fraction), bulge)


def squad_controls(before: Quat, key: Quat, after: Quat, share_before: i64) -> tuple[Quat, Quat]:
    """Give a key frame's arriving and leaving control points, which share one angular velocity.

    `share_before` is the earlier segment's part of the two segments' time. The velocity is the
    turn across both over that time, which stays bounded however uneven the segments are.
    """
    incoming, outgoing = log(relative(before, key)), log(relative(key, after))
    total = vector.add(incoming, outgoing)
    arriving = vector.sub(incoming, vector.scale(total, share_before))
    leaving = vector.sub(vector.scale(total, ONE - share_before), outgoing)
    return (
        multiply(key, exp(vector.shifted(arriving, 1))),
        multiply(key, exp(vector.shifted(leaving, 1))),
    )


def mean(rotations: list[Quat], weights: list[int]) -> Quat:
    """Give the rotation closest to all, whatever their signs. Weights add up to at most 2**60.

    It is the leading eigenvector of Σ w q qᵀ, found by squaring that matrix until one
    direction is left.
    """
    a = b = c = d = quaternion.zero()  # its rows
    for index in range(len(rotations)):
        w, x, y, z = rotations[index]
        weight: i64 = weights[index]
        a = (
            a[0] + _term(weight, w, w),
            a[1] + _term(weight, w, x),
            a[2] + _term(weight, w, y),
            a[3] + _term(weight, w, z),
        )
        b = a[1], b[1] + _term(weight, x, x), b[2] + _term(weight, x, y), b[3] + _term(weight, x, z)
        c = a[2], b[2], c[2] + _term(weight, y, y), c[3] + _term(weight, y, z)
        d = a[3], b[3], c[3], d[3] + _term(weight, z, z)
    for _ in range(32):
        unit = div(a[0] + b[1] + c[2] + d[3], ONE)
        m = _divided(a, unit), _divided(b, unit), _divided(c, unit), _divided(d, unit)
        a, b, c, d = _times(m, m[0]), _times(m, m[1]), _times(m, m[2]), _times(m, m[3])
    diagonal = [a[0], b[1], c[2], d[3]]
    row = [a, b, c, d][diagonal.index(max(diagonal))]
    return quaternion.canonical(quaternion.normalize(row))


def _term(weight: i64, a: i64, b: i64) -> i64:
    return mul_wide(weight, mul(a, b))


def _divided(q: Quat, unit: i64) -> Quat:
    return div(q[0], unit), div(q[1], unit), div(q[2], unit), div(q[3], unit)


def _times(m: tuple[Quat, Quat, Quat, Quat], q: Quat) -> Quat:
    return _raw_inner(q, m[0]), _raw_inner(q, m[1]), _raw_inner(q, m[2]), _raw_inner(q, m[3])


def _raw_inner(a: Quat, b: Quat) -> i64:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2] + a[3] * b[3]
