"""`Quaternion`: the integer core for people who write their own controllers and tests."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from quat_attitude.core import euler, gimbal, interpolation, quaternion, vector
from quat_attitude.core.quaternion import Quat
from quat_attitude.core.scalar import LIMIT, ONE, shift, sqrt
from quat_attitude.core.vector import Vec
from quat_attitude.floats import Array
from quat_attitude.wire import arrays, edge
from quat_attitude.wire.edge import PER_DEGREE, PER_RADIAN, PER_UNIT

_IDENTITY = np.eye(4)
_MATRIX_TOLERANCE = 2e-3  # lets a matrix be typed with three decimals


@dataclass(frozen=True)
class GimbalLock:
    """How close an orientation is to the singularity of an Euler sequence."""

    margin: float  # of the middle angle
    determinant: float  # of the matrix from Euler rates to angular velocity
    axes_angle: float  # between the first and third axes
    determinant_q16: int


@dataclass(frozen=True, repr=False)
class Quaternion:
    """An immutable rotation, held as a unit quaternion in Q2.30. Build one with a `from_` method.

    `==` compares the integers, so q and -q differ; `angle_to` compares rotations.
    """

    q30: Quat

    def __post_init__(self) -> None:
        parts = self.q30 if isinstance(self.q30, tuple) else ()
        whole = len(parts) == 4 and all(type(part) is int for part in parts)
        if not whole or abs(sum(int(part) ** 2 for part in parts) - ONE * ONE) > ONE << 8:
            raise ValueError("Quaternion() takes a unit Q2.30 tuple; for floats use from_wxyz")

    @classmethod
    def of_unit(cls, q30: Quat) -> Quaternion:
        """For the core's own results: checking one would cost more than most operations do."""
        made = object.__new__(cls)
        made.__dict__["q30"] = q30
        return made

    @classmethod
    def identity(cls) -> Quaternion:
        return cls.of_unit(quaternion.identity())

    @classmethod
    def from_wxyz(cls, *wxyz: ArrayLike) -> Quaternion:
        """Take four numbers, or one sequence of them, of any length but zero."""
        return cls.of_unit(_normalised(*_floats(_spread(wxyz), (4,), "a quaternion")))

    @classmethod
    def from_xyzw(cls, *xyzw: ArrayLike) -> Quaternion:
        x, y, z, w = _floats(_spread(xyzw), (4,), "a quaternion")
        return cls.of_unit(_normalised(w, x, y, z))

    @classmethod
    def from_quat(cls, quat: ArrayLike, *, scalar_first: bool = False) -> Quaternion:
        return cls.from_wxyz(quat) if scalar_first else cls.from_xyzw(quat)

    @classmethod
    def from_axis_angle(cls, axis: ArrayLike, angle: float, degrees: bool = False) -> Quaternion:
        half = _angles(np.asarray(angle, float) / 2, (), degrees)[0]
        return cls.of_unit(quaternion.about(_direction(axis, "an axis"), half))

    @classmethod
    def from_rotvec(cls, rotvec: ArrayLike, degrees: bool = False) -> Quaternion:
        unit = math.pi / 180 if degrees else 1.0
        x, y, z = (each * unit for each in _floats(rotvec, (3,), "a rotation vector", 1e6))
        return cls.of_unit(quaternion.exp(edge.to_wide_vec((x, y, z), PER_UNIT / 2)))

    @classmethod
    def from_euler(cls, seq: str, angles: ArrayLike, degrees: bool = False) -> Quaternion:
        """Take one to three axes and their angles. Upper case is intrinsic, lower extrinsic."""
        binary = _angles(np.atleast_1d(np.asarray(angles, float)), (len(seq),), degrees)
        axes = "XYZ" if seq.isupper() else "xyz"
        while 0 < len(seq) < 3:
            seq += axes[1] if seq[-1] == axes[0] else axes[0]
        a, b, c = [*binary, 0, 0, 0][:3]
        return cls.of_unit(euler.from_euler(euler.Sequence(seq), (a, b, c)))

    @classmethod
    def from_matrix(cls, matrix: ArrayLike) -> Quaternion:
        """Take a 3×3 rotation, or a 4×4 rigid transform, whose translation is ignored."""
        m = np.asarray(matrix, float)
        _floats(m, (4, 4) if m.shape == (4, 4) else (3, 3), "a matrix")
        if len(m) == 4 and np.abs(m[3] - [0, 0, 0, 1]).max() > _MATRIX_TOLERANCE:
            raise ValueError("a 4×4 matrix must have the last row 0, 0, 0, 1")
        m = m[:3, :3]
        if np.abs(m).max() > 2 or np.abs(m @ m.T - np.eye(3)).max() > _MATRIX_TOLERANCE:
            raise ValueError("the matrix is not a rotation: its rows are not orthonormal")
        if np.linalg.det(m) < 0:
            raise ValueError("the matrix is not a rotation: it is a reflection")
        a, b, c = (edge.to_vec((x, y, z), PER_UNIT) for x, y, z in m.tolist())
        return cls.of_unit(quaternion.from_matrix((a, b, c)))

    @classmethod
    def from_two_vectors(cls, start: ArrayLike, end: ArrayLike) -> Quaternion:
        """Give the shortest arc that turns one direction into another, opposite ones too."""
        return cls.of_unit(
            quaternion.shortest_arc(_direction(start, "start"), _direction(end, "end"))
        )

    @classmethod
    def from_q16(cls, *wxyz: ArrayLike) -> Quaternion:
        """Take w, x, y, z as Q16.16 integers."""
        return cls.of_unit(_normalised(*_integers(_spread(wxyz), 4, "Q16.16")))

    @classmethod
    def from_euler16(cls, seq: str, angles: ArrayLike) -> Quaternion:
        """Take three 16-bit binary angles, 65536 to the turn, signed or not."""
        a, b, c = ((angle & 0xFFFF) << 16 for angle in _integers(angles, 3, "binary angles"))
        return cls.of_unit(euler.from_euler(euler.Sequence(seq), (a, b, c)))

    @classmethod
    def from_int16(cls, *wxyz: ArrayLike) -> Quaternion:
        """Take w, x, y, z as Q2.14 integers."""
        return cls.of_unit(_normalised(*_integers(_spread(wxyz), 4, "16-bit values")))

    @classmethod
    def mean(cls, rotations: Iterable[Quaternion], weights: ArrayLike | None = None) -> Quaternion:
        """Give the weighted mean rotation, whatever the signs of the quaternions."""
        parts = [each.q30 for each in rotations]
        if not parts:
            raise ValueError("a mean needs rotations")
        per_weight = float((1 << 59) // len(parts))
        if weights is None:
            return cls.of_unit(
                interpolation.mean(parts, [edge.to_fixed(1.0, per_weight)] * len(parts))
            )
        shares = np.asarray(weights, float)
        if shares.shape != (len(parts),):
            raise ValueError(f"the weights must have shape {(len(parts),)}, not {shares.shape}")
        if not (shares.min() >= 0 and 0 < shares.max() < math.inf):
            raise ValueError("the weights must be finite, and not negative or all zero")
        fixed = arrays.rounded(shares / shares.max() * (per_weight * 2.0))
        return cls.of_unit(interpolation.mean(parts, fixed.tolist()))

    @property
    def wxyz(self) -> Array:
        return np.array(edge.from_quat(self.q30))

    @property
    def xyzw(self) -> Array:
        w, x, y, z = edge.from_quat(self.q30)
        return np.array((x, y, z, w))

    def as_quat(self, canonical: bool = False, *, scalar_first: bool = False) -> Array:
        q = Quaternion.of_unit(quaternion.canonical(self.q30)) if canonical else self
        return q.wxyz if scalar_first else q.xyzw

    def as_axis_angle(self, degrees: bool = False) -> tuple[Array, float]:
        """Give a unit axis (x, for no rotation) and an angle of up to half a turn."""
        axis = vector.unit(quaternion.vector_part(quaternion.canonical(self.q30)))
        axis = (ONE, 0, 0) if vector.is_zero(axis) else axis
        return np.array(edge.from_vec(axis, PER_UNIT)), self.magnitude(degrees)

    def as_rotvec(self, degrees: bool = False) -> Array:
        axis, angle = self.as_axis_angle(degrees)
        return axis * angle

    def as_euler(self, seq: str, degrees: bool = False) -> Array:
        """Give three angles. At the singularity the third is 0."""
        return np.array(edge.from_vec(euler.to_euler(euler.Sequence(seq), self.q30), _per(degrees)))

    def as_matrix(self) -> Array:
        return np.array([edge.from_vec(row, PER_UNIT) for row in quaternion.to_matrix(self.q30)])

    def as_matrix4(self) -> Array:
        matrix = _IDENTITY.copy()
        matrix[:3, :3] = self.as_matrix()
        return matrix

    def as_q16(self) -> tuple[int, ...]:
        return tuple(int(shift(part, 14)) for part in self.q30)

    def as_euler16(self, seq: str) -> tuple[int, ...]:
        """Give three signed 16-bit binary angles."""
        return tuple(int(edge.to_angle16(a)) for a in euler.to_euler(euler.Sequence(seq), self.q30))

    def as_int16(self) -> tuple[int, ...]:
        """Give w, x, y, z as Q2.14, which fits 16 bits with 1 and -1 exact."""
        return tuple(int(shift(part, 16)) for part in self.q30)

    def __mul__(self, other: Quaternion) -> Quaternion:
        """Give the rotation `other`, then this one."""
        if not isinstance(other, Quaternion):
            return NotImplemented
        return Quaternion.of_unit(quaternion.renormalize(quaternion.multiply(self.q30, other.q30)))

    def __neg__(self) -> Quaternion:
        return Quaternion.of_unit(quaternion.negate(self.q30))

    def __repr__(self) -> str:
        return f"Quaternion.from_wxyz({self.wxyz.round(10).tolist()})"

    def conjugate(self) -> Quaternion:
        return Quaternion.of_unit(quaternion.conjugate(self.q30))

    def inv(self) -> Quaternion:
        """Give the inverse, which for a unit quaternion is the conjugate."""
        return self.conjugate()

    def norm(self) -> float:
        """Give the length, which is 1 but for rounding."""
        return int(sqrt(sum(part * part for part in self.q30))) / PER_UNIT

    def dot(self, other: Quaternion) -> float:
        return int(quaternion.inner(self.q30, other.q30)) / PER_UNIT

    def magnitude(self, degrees: bool = False) -> float:
        """Give the angle of the rotation, the short way round."""
        return 2 * int(quaternion.half_angle(self.q30)) / _per(degrees)

    def angle_to(self, other: Quaternion, degrees: bool = False) -> float:
        return (self.inv() * other).magnitude(degrees)

    def apply(self, vectors: ArrayLike, inverse: bool = False) -> Array:
        """Rotate one vector or N×3 of them, each to 30 significant bits."""
        values = np.asarray(vectors, float)
        if values.shape[-1:] != (3,):
            raise ValueError(f"vectors must have shape (3,) or (N, 3), not {values.shape}")
        matrix = quaternion.to_matrix(quaternion.conjugate(self.q30) if inverse else self.q30)
        return arrays.rotated(matrix, values.reshape(-1, 3)).reshape(values.shape)

    def apply_q16(self, xyz: ArrayLike) -> tuple[int, ...]:
        """Rotate a vector of Q16.16 integers, saturating at 32 bits."""
        x, y, z = _integers(xyz, 3, "Q16.16")
        return tuple(map(int, vector.saturate(quaternion.rotate(self.q30, (x, y, z)), LIMIT)))

    def slerp(self, other: Quaternion, t: float) -> Quaternion:
        """Go a share t of the shortest way to `other`, at constant speed."""
        return Quaternion.of_unit(
            quaternion.renormalize(interpolation.slerp(self.q30, other.q30, _share(t)))
        )

    def nlerp(self, other: Quaternion, t: float) -> Quaternion:
        """Go the same way as `slerp`, slightly faster in the middle."""
        return Quaternion.of_unit(interpolation.nlerp(self.q30, other.q30, _share(t)))

    def gimbal_lock(self, seq: str = "ZYX", degrees: bool = False) -> GimbalLock:
        sequence = euler.Sequence(seq)
        determinant = gimbal.determinant(sequence, self.q30)
        return GimbalLock(
            margin=int(gimbal.margin(sequence, self.q30)) / _per(degrees),
            determinant=int(determinant) / PER_UNIT,
            axes_angle=int(gimbal.axes_angle(sequence, self.q30)) / _per(degrees),
            determinant_q16=int(shift(determinant, 14)),
        )


def _per(degrees: bool) -> float:
    return PER_DEGREE if degrees else PER_RADIAN


def _spread(arguments: tuple[ArrayLike, ...]) -> ArrayLike:
    return arguments[0] if len(arguments) == 1 else np.asarray(arguments)


def _floats(
    values: ArrayLike, shape: tuple[int, ...], what: str, limit: float = math.inf
) -> list[float]:
    """Give a few checked numbers, flat. On so few, numpy's functions are slower than Python's."""
    array = np.asarray(values, float)
    if array.shape != shape:
        raise ValueError(f"{what} must have shape {shape}, not {array.shape}")
    flat: list[float] = array.ravel().tolist()
    if not all(map(math.isfinite, flat)):
        raise ValueError(f"{what} must be finite, not NaN or infinity")
    if limit < math.inf and max(map(abs, flat), default=0) > limit:
        raise ValueError(f"{what} must lie within ±{limit:g}")
    return flat


def _integers(values: ArrayLike, count: int, what: str) -> list[int]:
    numbers = _floats(values, (count,), what, 2**31)
    if not all(map(float.is_integer, numbers)):
        raise ValueError(f"{what} must be integers")
    return list(map(int, numbers))


def _scaled(values: Sequence[float], what: str) -> list[float]:
    size = max(map(abs, values))
    if size == 0:
        raise ValueError(f"{what} must not be zero: it would have no direction")
    return [each / size for each in values]


def _normalised(*wxyz: float) -> Quat:
    w, x, y, z = _scaled(wxyz, "a quaternion")
    return edge.to_quat((w, x, y, z))


def _direction(values: ArrayLike, what: str) -> Vec:
    x, y, z = _scaled(_floats(values, (3,), what), what)
    return vector.unit(edge.to_vec((x, y, z), PER_UNIT))


def _angles(values: ArrayLike, shape: tuple[int, ...], degrees: bool) -> list[int]:
    per_unit = _per(degrees)
    return [edge.to_fixed(each, per_unit) for each in _floats(values, shape, "angles", 1e6)]


def _share(t: float) -> int:
    if not 0 <= t <= 1:
        raise ValueError(f"t must be from 0 to 1, not {t}")
    return int(edge.to_fixed(float(t), PER_UNIT))
