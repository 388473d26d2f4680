"""Gimbal lock as numbers, for any Euler sequence."""

from quat_attitude.core.euler import Plane, Sequence, planes
from quat_attitude.core.quaternion import Quat
from quat_attitude.core.scalar import div, hypot, mul
from quat_attitude.core.trig import HALF_TURN, atan2
from quat_attitude.core.word import i64


def _lengths(sequence: Sequence, q: Quat) -> tuple[i64, i64]:
    total, difference = planes(sequence, q)
    return hypot(total[0], total[1]), hypot(difference[0], difference[1])


def margin(sequence: Sequence, q: Quat) -> i64:
    """Give the binary angle by which the middle angle misses its nearer singularity."""
    a, b = _lengths(sequence, q)
    return 2 * atan2(min(a, b), max(a, b))


def determinant(sequence: Sequence, q: Quat) -> i64:
    """Give the Q2.30 determinant of the matrix from Euler rates, in order, to angular velocity."""
    a, b = _lengths(sequence, q)
    sign = 1 if sequence.proper else sequence.parity
    return (-sign if sequence.intrinsic else sign) * mul(2 * a, b)


def axes_angle(sequence: Sequence, q: Quat) -> i64:
    """Give the binary angle between the first and third axes. They lock at 0 and half a turn."""
    a, b = _lengths(sequence, q)
    angle = 2 * atan2(b, a)
    return angle if sequence.proper or sequence.parity > 0 else HALF_TURN - angle


def closest_approach(start: Plane, end: Plane) -> i64:
    """Give the least squared length of a plane vector on its straight way from start to end.

    For the vectors of `planes` that is sin² of half the smallest margin, with 60 fraction bits.
    """
    dx, dy = end[0] - start[0], end[1] - start[1]
    if start[0] * dx + start[1] * dy < 0 < end[0] * dx + end[1] * dy:
        distance = div(start[0] * end[1] - start[1] * end[0], hypot(dx, dy))
        return distance * distance
    return end[0] * end[0] + end[1] * end[1]
