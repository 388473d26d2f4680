"""Serialised ROS messages in and out, without message objects, which cost more than the filter."""

from __future__ import annotations

import struct
from collections.abc import Callable, Iterable, Mapping, Sequence

IMU_TYPE = "sensor_msgs/msg/Imu"
MAG_TYPE = "sensor_msgs/msg/MagneticField"
QUATERNION_TYPE = "geometry_msgs/msg/QuaternionStamped"
POSE_TYPE = "geometry_msgs/msg/PoseWithCovarianceStamped"
BARE_POSE_TYPE = "geometry_msgs/msg/PoseStamped"
ODOMETRY_TYPE = "nav_msgs/msg/Odometry"
TWIST_TYPE = "geometry_msgs/msg/TwistStamped"
TWIST_COVARIANCE_TYPE = "geometry_msgs/msg/TwistWithCovarianceStamped"
VECTOR_TYPE = "geometry_msgs/msg/Vector3Stamped"
FIX_TYPE = "sensor_msgs/msg/NavSatFix"
JOURNAL_TYPE = "std_msgs/msg/UInt8MultiArray"

Serialised = bytes | memoryview
Stamped = tuple[int, tuple[float, ...]]  # a stamp in nanoseconds, and numbers
Transform = tuple[str, str, tuple[float, float, float, float]]  # parent, child and wxyz

WITH_CHILD_FRAME = (ODOMETRY_TYPE, "geometry_msgs/msg/TransformStamped")
ORIENTED = (
    IMU_TYPE,
    QUATERNION_TYPE,
    POSE_TYPE,
    BARE_POSE_TYPE,
    *WITH_CHILD_FRAME,
)

_CDR = b"\x00\x01\x00\x00"  # the encapsulation header: plain CDR, little-endian


class Decoder:
    """Reads stamped messages in one byte order of CDR, or in ROS 1's format.

    Both start with four bytes that we skip (encapsulation, or the sequence number), the stamp
    and the frame's name. Only CDR pads to eight bytes before the numbers.
    """

    def __init__(self, order: str = "<", ros1: bool = False) -> None:
        self._order, self._ros1 = order, ros1
        self._header = struct.Struct(f"{order}4x{'I' if ros1 else 'i'}II").unpack_from
        self._length = struct.Struct(f"{order}I").unpack_from
        self._layouts: dict[str, Callable[[Serialised, int], tuple[float, ...]]] = {}

    def read(self, layout: str, data: Serialised, child_frame: bool = False) -> Stamped:
        """Give the stamp, and the numbers that a `struct` layout picks from after the names."""
        seconds, nanoseconds, length = self._header(data)
        start = 16 + length
        if child_frame:
            start += 0 if self._ros1 else -start % 4
            start += 4 + self._length(data, start)[0]
        start += 0 if self._ros1 else (4 - start) % 8
        if (unpack := self._layouts.get(layout)) is None:
            unpack = self._layouts[layout] = struct.Struct(self._order + layout).unpack_from
        return seconds * 1_000_000_000 + nanoseconds, unpack(data, start)

    def frame(self, data: Serialised) -> str:
        """Give the frame's name, without the slash that tf2 refuses."""
        return _name(data[16 : self.frame_end(data)])

    def child_frame(self, data: Serialised) -> str:
        start = self.frame_end(data)
        start += 4 + (0 if self._ros1 else -start % 4)
        return _name(data[start : start + self._length(data, start - 4)[0]])

    def frame_end(self, data: Serialised) -> int:
        end: int = 16 + self._header(data)[2]
        return end

    def orientation(self, kind: str, data: Serialised) -> Stamped:
        """Give the stamp and the wxyz of a message of one of the ORIENTED types."""
        layout = "4d" if kind in (IMU_TYPE, QUATERNION_TYPE) else "24x4d"
        stamp_ns, (x, y, z, w) = self.read(layout, data, kind in WITH_CHILD_FRAME)
        return stamp_ns, (w, x, y, z)

    def fix(self, data: Serialised) -> Stamped:
        """Give a NavSatFix's latitude, longitude, altitude and status, and its variances."""
        seconds, nanoseconds, length = self._header(data)
        start = 16 + length + 1
        start += 2 if self._ros1 else start % 2 + 2  # past the services in use
        start += 0 if self._ros1 else (4 - start) % 8
        *numbers, kind = struct.unpack_from(f"{self._order}4d24xd24xdB", data, start)
        variances = numbers[3:] if kind else (0.0, 0.0, 0.0)  # COVARIANCE_TYPE_UNKNOWN
        (status,) = struct.unpack_from("b", data, 16 + length)
        return seconds * 1_000_000_000 + nanoseconds, (*numbers[:3], float(status), *variances)

    def transforms(self, data: Serialised) -> list[Transform]:
        """Read a tf2_msgs/TFMessage, without its translations."""
        at, found = 4 if self._ros1 else 8, []
        for _ in range(self._length(data, at - 4)[0]):
            at, names = at + (12 if self._ros1 else 8), []  # past the stamp
            for _ in range(2):
                start = at + 4 + (0 if self._ros1 else -at % 4)
                at = start + self._length(data, start - 4)[0]
                names.append(_name(data[start:at]))
            at += 56 + (0 if self._ros1 else (4 - at) % 8)
            x, y, z, w = struct.unpack_from(f"{self._order}4d", data, at - 32)
            found.append((names[0], names[1], (w, x, y, z)))
        return found

    def imu_covariances(self, data: Serialised) -> tuple[float, ...]:
        """Give the nine entries for the rates, then the nine for the acceleration."""
        return self.read("128x9d24x9d", data)[1]


def _name(text: Serialised) -> str:
    return bytes(text).rstrip(b"\0").lstrip(b"/").decode(errors="replace")


# Indexed by a message's second byte, so that any other encoding raises IndexError.
CDR_DECODERS = (Decoder(">"), Decoder("<"))
ROS1_DECODER = Decoder(ros1=True)


def other_encoding(data: bytes) -> str:
    """Name a message's encoding, from its encapsulation header, unless it is plain CDR."""
    number = int.from_bytes(data[:2], "big")
    if number < len(CDR_DECODERS):
        return ""
    if number in (2, 3):
        return "CDR with a parameter list"
    xcdr2 = 0x06 <= number <= 0x0B or 0x10 <= number <= 0x15  # the standard has had both ranges
    return "XCDR2" if xcdr2 else f"an unknown way (0x{number:04x}), or is damaged"


def unreadable(encoding: str) -> str:
    return f"is encoded in {encoding}; only plain CDR, as ROS 2 writes by default, can be read"


def clock_ns(data: bytes) -> int:
    """Read a rosgraph_msgs/Clock."""
    seconds, nanoseconds = struct.unpack_from("<iI" if data[1] & 1 else ">iI", data, 4)
    return int(seconds * 1_000_000_000 + nanoseconds)


def _stamp(stamp_ns: int) -> tuple[int, int]:
    return stamp_ns // 1_000_000_000 & 0xFFFFFFFF, stamp_ns % 1_000_000_000


def _string(text: str) -> bytes:
    encoded = text.encode() + b"\0"
    return struct.pack("<I", len(encoded)) + encoded


def _padded(data: bytes, size: int, offset: int) -> bytes:
    """Pad data that starts at `offset` in a message's body, to end on a multiple of `size`."""
    return data + bytes(-(offset + len(data)) % size)


class Encoder:
    """Writes a message that is a header in a fixed frame, then `count` float64."""

    def __init__(self, frame: str, count: int) -> None:
        self._frame = _padded(_string(frame), 8, 8)
        self._pack = struct.Struct(f"<4sII{len(self._frame)}s{count}d").pack

    def __call__(self, stamp_ns: int, values: Sequence[float]) -> bytes:
        seconds, nanoseconds = _stamp(stamp_ns)
        return self._pack(_CDR, seconds, nanoseconds, self._frame, *values)


def encode_transform(stamp_ns: int, parent: str, child: str, xyzw: Sequence[float]) -> bytes:
    """Write a tf2_msgs/TFMessage that holds one pure rotation."""
    names = _padded(_padded(_string(parent), 4, 12) + _string(child), 8, 12)
    stamp = struct.pack("<II", *_stamp(stamp_ns))
    return _CDR + struct.pack("<I", 1) + stamp + names + struct.pack("<24x4d", *xyzw)


def encode_bool(value: bool) -> bytes:
    return _CDR + struct.pack("<?3x", value)


def encode_text(text: str) -> bytes:
    """Write a std_msgs/String."""
    return _CDR + _padded(_string(text), 4, 0)


def encode_diagnostics(
    stamp_ns: int, hardware: str, statuses: Sequence[tuple[str, int, str, Mapping[str, float]]]
) -> bytes:
    """Write a diagnostic_msgs/DiagnosticArray, from each status's title, level, text and values."""
    body = bytearray(struct.pack("<II", *_stamp(stamp_ns)))

    def add(*parts: str | int) -> None:
        for part in parts:
            body.extend(bytes(-len(body) % 4))
            body.extend(_string(part) if isinstance(part, str) else struct.pack("<I", part))

    add("", len(statuses))
    for title, level, text, values in statuses:
        body.append(level)
        add(f"{hardware}: {title}", text, hardware, len(values))
        for key, value in values.items():
            add(key, f"{value:.10g}")
    return _CDR + _padded(bytes(body), 4, 0)


def encode_bytes(payload: bytes) -> bytes:
    """Write a std_msgs/UInt8MultiArray with no layout."""
    return _CDR + struct.pack("<III", 0, 0, len(payload)) + payload


def decode_bytes(data: bytes) -> bytes:
    """Read what `encode_bytes` wrote, without any padding that the middleware added."""
    return bytes(data[16 : 16 + int.from_bytes(data[12:16], "little")])


def encode_imu(stamp_ns: int, frame: str, gyro: Iterable[float], accel: Iterable[float]) -> bytes:
    """Write a sensor_msgs/Imu as a driver with no orientation does."""
    unknown = [0.0] * 9
    values = [0.0, 0.0, 0.0, 1.0, -1.0, *unknown[1:], *gyro, *unknown, *accel, *unknown]
    return Encoder(frame, len(values))(stamp_ns, values)
