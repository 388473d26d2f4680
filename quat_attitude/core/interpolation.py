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
    matrix = [[0] * 4 for _ in range(4)]
    for q, weight in zip(rotations, weights):  # noqa: B905 (older mypyc cannot compile `strict`)
        parts = [q[0], q[1], q[2], q[3]]
        for i in range(4):
            for j in range(4):
                matrix[i][j] += mul_wide(weight, mul(parts[i], parts[j]))
    for _ in range(32):
        unit = div(sum(matrix[i][i] for i in range(4)), ONE)
        rows = [
            (div(r[0], unit), div(r[1], unit), div(r[2], unit), div(r[3], unit)) for r in matrix
        ]
        matrix = [[_raw_inner(a, b) for b in rows] for a in rows]
    diagonal = [matrix[i][i] for i in range(4)]
    row = matrix[diagonal.index(max(diagonal))]
    return quaternion.canonical(quaternion.normalize((row[0], row[1], row[2], row[3])))


def _raw_inner(a: Quat, b: Quat) -> int:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2] + a[3] * b[3]
