"""The message types that each input takes, and where its numbers are in them.

A layout is a `struct` format for what follows the frames' names. Numbers that a type lacks are 0.
"""

import math
from collections.abc import Callable
from typing import Final

from quat_attitude.wire import cdr
from quat_attitude.wire.cdr import Decoder, Serialised, Stamped

Decode = Callable[[Decoder, Serialised], Stamped]

_VARIANCES: Final = "d48xd48xd"  # three along the diagonal of a 6×6 covariance


def _table(count: int, layouts: dict[str, str], quaternion: bool = False) -> dict[str, Decode]:
    """A layout that starts with a quaternion picks xyzw, and gives wxyz."""

    def decoding(layout: str, child_frame: bool) -> Decode:
        def decode(decoder: Decoder, data: Serialised) -> Stamped:
            stamp_ns, v = decoder.read(layout, data, child_frame)
            v = (v[3], v[0], v[1], v[2], *v[4:]) if quaternion else v
            return stamp_ns, v + (0.0,) * (count - len(v))

        return decode

    return {kind: decoding(each, kind in cdr.WITH_CHILD_FRAME) for kind, each in layouts.items()}


def _unless_marked(value: float, mark: float) -> float:
    """Honour the -1 with which an Imu's covariance says "not measured"."""
    return math.nan if mark == -1.0 else value


def _imu(decoder: Decoder, data: Serialised) -> Stamped:
    stamp_ns, numbers = decoder.read("5d64x4d64x4d64x", data)
    x, y, z, w, q_mark, gx, gy, gz, g_mark, ax, ay, az, a_mark = numbers
    w, gx, ax = _unless_marked(w, q_mark), _unless_marked(gx, g_mark), _unless_marked(ax, a_mark)
    return stamp_ns, (gx, gy, gz, ax, ay, az, w, x, y, z)


def _imu_orientation(decoder: Decoder, data: Serialised) -> Stamped:
    stamp_ns, (x, y, z, w, xx, yy, zz) = decoder.read("5d24xd24xd", data)
    return stamp_ns, (_unless_marked(w, xx), x, y, z, xx, yy, zz)


def _fix(decoder: Decoder, data: Serialised) -> Stamped:
    return decoder.fix(data)


# The usual type comes first.
IMU: Final[dict[str, Decode]] = {cdr.IMU_TYPE: _imu}
MAG: Final = _table(3, {cdr.MAG_TYPE: "3d"})
FIX: Final[dict[str, Decode]] = {cdr.FIX_TYPE: _fix}
SETPOINT: Final = _table(  # and then its rate
    4,
    {
        cdr.QUATERNION_TYPE: "4d",
        cdr.BARE_POSE_TYPE: "24x4d",
        cdr.ODOMETRY_TYPE: "24x4d312x3d",
    },
    quaternion=True,
)
REFERENCE: Final = _table(  # and then the variances about x, y and z
    7,
    {
        cdr.POSE_TYPE: f"24x4d168x{_VARIANCES}",
        cdr.BARE_POSE_TYPE: "24x4d",
        cdr.QUATERNION_TYPE: "4d",
        cdr.ODOMETRY_TYPE: f"24x4d168x{_VARIANCES}",
    },
    quaternion=True,
) | {cdr.IMU_TYPE: _imu_orientation}
ODOMETRY: Final = _table(  # the velocity, the rate about z, and the velocity's variances
    7,
    {
        cdr.ODOMETRY_TYPE: f"344x3d16xd{_VARIANCES}",
        cdr.TWIST_COVARIANCE_TYPE: f"3d16xd{_VARIANCES}",
        cdr.TWIST_TYPE: "3d16xd",
    },
)
VELOCITY: Final = _table(  # and then its variances
    6,
    {
        cdr.TWIST_COVARIANCE_TYPE: f"3d24x{_VARIANCES}",
        cdr.TWIST_TYPE: "3d",
        cdr.VECTOR_TYPE: "3d",
    },
)
