"""The node's output messages, built from a result. Replay writes the same ones."""

from __future__ import annotations

import math
from collections.abc import Callable

from quat_attitude.core import euler, quaternion, vector
from quat_attitude.core.quaternion import Quat
from quat_attitude.core.scalar import GRAVITY, SECOND
from quat_attitude.engine.result import Result
from quat_attitude.settings import Settings
from quat_attitude.wire import edge, topics
from quat_attitude.wire.cdr import Decoder, Encoder, Serialised, encode_transform
from quat_attitude.wire.edge import PER_M_S2, PER_RAD_S, PER_RADIAN, Floats4
from quat_attitude.wire.inputs import per_gyro_unit

Build = Callable[[Result], bytes | None]  # None when there is nothing to say

_SAME_TIME_NS = SECOND // 20
_MAX_HEADING_VARIANCE = int(math.radians(10) ** 2 * edge.PER_VARIANCE)
_ZEROS = (0.0,) * 9
_UNMEASURED = (-1.0, *_ZEROS[1:])


def _xyzw(q: Quat) -> Floats4:
    w, x, y, z = edge.from_quat(q)
    return x, y, z, w


def _diagonal(xy: float, z: float) -> tuple[float, ...]:
    return xy, 0.0, 0.0, 0.0, xy, 0.0, 0.0, 0.0, z


def variances(r: Result) -> tuple[float, float]:
    """Give our estimate of the variance of tilt and of yaw, in rad²."""
    return int(r.tilt_variance) / edge.PER_VARIANCE, int(r.yaw_variance) / edge.PER_VARIANCE


class Outputs:
    """Holds what the messages need besides a result: frames and the driver's covariances."""

    def __init__(self, settings: Settings, clock: Callable[[], int] | None = None) -> None:
        """`clock` gives a live node's ROS time."""
        self._clock = clock
        self.settings = settings
        self.covariances: tuple[float, ...] = _ZEROS + _ZEROS
        self._world_quaternion = Encoder(settings.fixed_frame, 4)
        self._world_vector = Encoder(settings.fixed_frame, 3)
        self._name_frames("")

    def builders(self) -> dict[str, Build]:
        """Give the builder for each topic that follows every sample, the most urgent first."""
        chosen: dict[str, Build] = {
            topics.COMMAND: self._command,
            topics.IMU: self._imu,
            topics.HEADING: self._heading,
            topics.ATTITUDE: self._attitude,
            topics.ERROR: self._error,
            topics.EULER: self._euler,
        }
        if self.settings.publish_tf:
            chosen[topics.TF] = self._transform
        if self.settings.publish_debug_topics:
            chosen[topics.RPY] = self._rpy
        return chosen

    def follow(self, decoder: Decoder, imu_message: Serialised) -> None:
        """Take the covariances of the sample that is about to be fed."""
        self.covariances = decoder.imu_covariances(imu_message)

    def zero_command(self, stamp_ns: int) -> bytes:
        return self._body_twist(stamp_ns, _ZEROS[:6])

    def set_sensor_frame(self, frame: str) -> None:
        if frame != self.sensor_frame:
            self._name_frames(frame)

    def _name_frames(self, frame: str) -> None:
        self.sensor_frame = frame
        turned = any(self.settings.mounting_rpy or ())
        self.body_frame = self.settings.base_frame.lstrip("/") or ("base_link" if turned else frame)
        self._sensor_imu = Encoder(frame, 37)
        self._sensor_vector = Encoder(frame, 3)
        self._body_quaternion = Encoder(self.body_frame, 4)
        self._body_twist = Encoder(self.body_frame, 6)

    def _attitude(self, r: Result) -> bytes | None:
        return self._world_quaternion(r.stamp_ns, _xyzw(r.attitude)) if r.usable else None

    def _euler(self, r: Result) -> bytes | None:
        if not r.usable:
            return None
        return self._world_vector(r.stamp_ns, edge.from_vec(r.euler(), PER_RADIAN))

    def _rpy(self, r: Result) -> bytes | None:
        if not r.usable:
            return None
        angles = euler.to_rpy(r.sensor_attitude())
        return self._sensor_vector(r.stamp_ns, edge.from_vec(angles, PER_RADIAN))

    def _error(self, r: Result) -> bytes | None:
        if not (r.has_setpoint and r.usable):
            return None
        return self._body_quaternion(r.stamp_ns, _xyzw(r.error))

    def _command(self, r: Result) -> bytes | None:
        if not r.has_setpoint:
            return None
        rates = edge.from_vec(r.command, PER_RAD_S)
        return self._body_twist(self._command_stamp(r.stamp_ns), (0.0, 0.0, 0.0, *rates))

    def _command_stamp(self, sample_ns: int) -> int:
        """A controller ages a command by its own clock, which the IMU's need not agree with."""
        now_ns = self._clock() if self._clock else sample_ns
        return sample_ns if abs(now_ns - sample_ns) < _SAME_TIME_NS else now_ns

    def _transform(self, r: Result) -> bytes | None:
        if not r.usable:
            return None
        world, body = self.settings.fixed_frame, self.body_frame or "base_link"
        if self.settings.reverse_tf:
            return encode_transform(
                r.stamp_ns, body, world, _xyzw(quaternion.conjugate(r.attitude))
            )
        return encode_transform(r.stamp_ns, world, body, _xyzw(r.attitude))

    def _heading(self, r: Result) -> bytes | None:
        sure = r.trusted and not r.slewing and r.yaw_variance < _MAX_HEADING_VARIANCE
        return self._imu(r) if r.absolute_yaw and sure else None

    def _imu(self, r: Result) -> bytes:
        settings, q, accel = self.settings, r.sensor_attitude(), r.accel
        if not r.usable:
            of_orientation: tuple[float, ...] = _UNMEASURED
        elif settings.orientation_stddev > 0 and r.trusted:
            stated = settings.orientation_stddev * settings.orientation_stddev
            of_orientation = _diagonal(stated, stated)
        else:
            of_orientation = _diagonal(*variances(r))

        of_rate, of_accel = self.covariances[:9], self.covariances[9:]
        if of_rate[0] != -1.0:
            degrees = per_gyro_unit(r.config) / PER_RAD_S
            of_rate = _in_si(of_rate, degrees, settings.gyro_noise, r)
        if vector.is_zero(accel):
            of_accel = _UNMEASURED
        else:
            g = GRAVITY / PER_M_S2 if r.accel_in_g else 1.0
            g = GRAVITY / r.accel_per_g if r.accel_per_g else g
            of_accel = _in_si(of_accel, g, settings.accel_noise, r)
            if settings.remove_gravity_vector and not r.gravity_missing:
                up = quaternion.to_matrix(r.config.to_world(q))[2]
                accel = vector.sub(accel, vector.scale(up, GRAVITY))
        rate, force = edge.from_vec(r.rate, PER_RAD_S), edge.from_vec(accel, PER_M_S2)
        return self._sensor_imu(
            r.stamp_ns, _xyzw(q) + of_orientation + rate + of_rate + force + of_accel
        )


def _in_si(stated: tuple[float, ...], unit: float, density: float, r: Result) -> tuple[float, ...]:
    """Convert the driver's covariance, or make one from a noise density if it gave none."""
    if stated[0] > 0 and stated[4] > 0 and stated[8] > 0:
        return stated if unit == 1.0 else tuple(entry * unit * unit for entry in stated)
    variance = density * density * SECOND / (int(r.period_ns) or SECOND // 100)
    return _diagonal(variance, variance)
