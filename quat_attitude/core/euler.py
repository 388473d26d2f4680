"""Euler angles in all 24 conventions, by one formula.

Write the quaternion in the sequence's own axes as two plane vectors. The angle of one is half
the sum of the outer angles, the angle of the other is half their difference, and the ratio of
their lengths gives the middle angle. Gimbal lock is one of the two vanishing.
The method is that of Bernardes and Viollet (2022).
"""

from typing import Final

from quat_attitude.core.quaternion import Quat, about_axis, identity, multiply, vector_part
from quat_attitude.core.scalar import hypot, mul
from quat_attitude.core.trig import QUARTER_TURN, atan2, wrap
from quat_attitude.core.vector import Vec, add, along, component
from quat_attitude.core.word import i64

Plane = tuple[i64, i64]

_SQRT_HALF: Final = 759_250_125  # Q2.30
_VANISHED: Final = 64  # a plane vector this short, 1.2e-7 rad from the singularity, is rounding


class Sequence:
    """An order of axes, spelled as in SciPy: upper case intrinsic, lower case extrinsic."""

    def __init__(self, name: str) -> None:
        axes = ["xyz".find(letter) for letter in name.lower()]
        one_case = name in (name.upper(), name.lower())
        if len(axes) != 3 or -1 in axes or axes[1] in (axes[0], axes[2]) or not one_case:
            raise ValueError(
                f"{name!r} is not an Euler sequence: give three of X, Y, Z (intrinsic) or of "
                "x, y, z (extrinsic), with no axis twice in a row"
            )
        self.name = name
        self.intrinsic = name == name.upper()
        self.first: i64 = axes[0]
        self.second: i64 = axes[1]
        self.third: i64 = axes[2]
        self.proper = axes[0] == axes[2]
        # The axis whose rotation acts on a vector first, and its handedness with the second.
        self.inner: i64 = axes[2] if name == name.upper() else axes[0]
        self.parity: i64 = 1 if (axes[1] - self.inner) % 3 == 1 else -1


def from_euler(sequence: Sequence, angles: Vec) -> Quat:
    """Build a rotation from binary angles in the sequence's order."""
    q = identity()
    for index in range(3):
        axis = component((sequence.first, sequence.second, sequence.third), index)
        turn = about_axis(axis, component(angles, index))
        q = multiply(q, turn) if sequence.intrinsic else multiply(turn, q)
    return q


def planes(sequence: Sequence, q: Quat) -> tuple[Plane, Plane]:
    """Give the sum and difference vectors. Both are linear in q; their squares add up to 1."""
    v = vector_part(q)
    w, i, j = q[0], component(v, sequence.inner), component(v, sequence.second)
    k = component(v, 3 - sequence.inner - sequence.second) * sequence.parity
    if sequence.proper:
        return (w, i), (j, k)
    return (
        (mul(w - j, _SQRT_HALF), mul(i + k, _SQRT_HALF)),
        (mul(j + w, _SQRT_HALF), mul(k - i, _SQRT_HALF)),
    )


def to_euler(sequence: Sequence, q: Quat) -> Vec:
    """Give binary angles in the sequence's order. At the singularity the third is 0."""
    total, difference = planes(sequence, q)
    total_length, difference_length = hypot(total[0], total[1]), hypot(difference[0], difference[1])
    half_sum, half_difference = atan2(total[1], total[0]), atan2(difference[1], difference[0])
    free: i64 = 1 if sequence.intrinsic else -1  # the sign that leaves the third angle 0
    if difference_length <= _VANISHED:
        half_difference = free * half_sum
    elif total_length <= _VANISHED:
        half_sum = free * half_difference
    inner, outer = half_sum - half_difference, half_sum + half_difference
    middle = 2 * atan2(difference_length, total_length)
    if not sequence.proper:
        middle -= QUARTER_TURN
        outer *= sequence.parity
    if sequence.intrinsic:
        return wrap(outer), middle, wrap(inner)
    return wrap(inner), middle, wrap(outer)


def by_axis(sequence: Sequence, angles: Vec) -> Vec:
    """Reorder angles as those about x, y and z. ZXZ and its kind keep their order."""
    if sequence.proper:
        return angles
    first, second = along(sequence.first, angles[0]), along(sequence.second, angles[1])
    return add(add(first, second), along(sequence.third, angles[2]))


def from_rpy(rpy: Vec) -> Quat:
    """Build a rotation from roll, pitch and yaw, as in URDF."""
    return from_euler(Sequence("xyz"), rpy)


def to_rpy(q: Quat) -> Vec:
    """Give roll, pitch and yaw. At the singularity roll is 0."""
    yaw, pitch, roll = to_euler(Sequence("ZYX"), q)
    return roll, pitch, yaw


def level(up: Vec) -> Quat:
    """Build the attitude with yaw 0 of a body that sees the world's up along a unit vector."""
    return from_rpy((atan2(up[1], up[2]), atan2(-up[0], hypot(up[1], up[2])), 0))
