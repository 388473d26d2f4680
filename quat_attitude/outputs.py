"""The node's output messages, built from the pipeline's state. Replay writes the same ones."""

from __future__ import annotations

from collections.abc import Callable

from quat_attitude import topics
from quat_attitude.core import edge, euler, quaternion, vector
from quat_attitude.core.edge import PER_M_S2, PER_RAD_S, PER_RADIAN, Floats4
from quat_attitude.core.quaternion import Quat
from quat_attitude.core.scalar import GRAVITY, SECOND
from quat_attitude.messages import Decoder, Encoder, encode_transform
from quat_attitude.pipeline import Pipeline
from quat_attitude.settings import Settings

Build = Callable[[Pipeline], bytes | None]  # None when there is nothing to say

_ZEROS = (0.0,) * 9
_UNMEASURED = (-1.0, *_ZEROS[1:])


def _xyzw(q: Quat) -> Floats4:
    w, x, y, z = edge.from_quat(q)
    return x, y, z, w


def _diagonal(xy: float, z: float) -> tuple[float, ...]:
    return xy, 0.0, 0.0, 0.0, xy, 0.0, 0.0, 0.0, z


def variances(pipeline: Pipeline) -> tuple[float, float]:
    """Give our estimate of the variance of tilt and of yaw, in rad²."""
    tilt, yaw = pipeline.run.estimator.variances()
    return int(tilt) / edge.PER_VARIANCE, int(yaw) / edge.PER_VARIANCE


class Outputs:
    """Holds what the messages need besides the pipeline: frames and the driver's covariances."""

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.covariances: tuple[float, ...] = _ZEROS + _ZEROS
        self._world_quaternion = Encoder(settings.fixed_frame, 4)
        self._world_vector = Encoder(settings.fixed_frame, 3)
        self._set_sensor_frame("")

    def builders(self) -> dict[str, Build]:
        """Give the builder for each topic that follows every sample, the most urgent first."""
        chosen: dict[str, Build] = {
            topics.COMMAND: self._command,
            topics.IMU: self._imu,
            topics.ATTITUDE: self._attitude,
            topics.ERROR: self._error,
            topics.EULER: self._euler,
        }
        if self.settings.publish_tf:
            chosen[topics.TF] = self._transform
        if self.settings.publish_debug_topics:
            chosen[topics.RPY] = self._rpy
        return chosen

    def follow(self, decoder: Decoder, imu_message: bytes) -> None:
        """Take the frame and covariances of the sample that is about to be fed."""
        self.covariances = decoder.imu_covariances(imu_message)
        frame = decoder.frame(imu_message)
        if frame != self.sensor_frame:
            self._set_sensor_frame(frame)

    def zero_command(self, stamp_ns: int) -> bytes:
        return self._body_twist(stamp_ns, _ZEROS[:6])

    def _set_sensor_frame(self, frame: str) -> None:
        self.sensor_frame = frame
        turned = any(self.settings.mounting_rpy or ())
        self.body_frame = self.settings.base_frame.lstrip("/") or ("base_link" if turned else frame)
        self._sensor_imu = Encoder(frame, 37)
        self._sensor_vector = Encoder(frame, 3)
        self._body_quaternion = Encoder(self.body_frame, 4)
        self._body_twist = Encoder(self.body_frame, 6)

    def _attitude(self, p: Pipeline) -> bytes | None:
        return self._world_quaternion(p.stamp_ns, _xyzw(p.attitude)) if p.usable() else None

    def _euler(self, p: Pipeline) -> bytes | None:
        angles = euler.by_axis(p.config.sequence, euler.to_euler(p.config.sequence, p.attitude))
        values = edge.from_vec(angles, PER_RADIAN)
        return self._world_vector(p.stamp_ns, values) if p.usable() else None

    def _rpy(self, p: Pipeline) -> bytes | None:
        values = edge.from_vec(euler.to_rpy(p.sensor_attitude()), PER_RADIAN)
        return self._sensor_vector(p.stamp_ns, values) if p.usable() else None

    def _error(self, p: Pipeline) -> bytes | None:
        if not (p.controller.has_setpoint and p.usable()):
            return None
        return self._body_quaternion(p.stamp_ns, _xyzw(p.controller.error))

    def _command(self, p: Pipeline) -> bytes | None:
        if not p.controller.has_setpoint:
            return None
        rates = edge.from_vec(p.controller.command, PER_RAD_S)
        return self._body_twist(p.stamp_ns, (0.0, 0.0, 0.0, *rates))

    def _transform(self, p: Pipeline) -> bytes | None:
        if not p.usable():
            return None
        world, body = self.settings.fixed_frame, self.body_frame or "base_link"
        if self.settings.reverse_tf:
            return encode_transform(
                p.stamp_ns, body, world, _xyzw(quaternion.conjugate(p.attitude))
            )
        return encode_transform(p.stamp_ns, world, body, _xyzw(p.attitude))

    def _imu(self, p: Pipeline) -> bytes:
        settings, q, accel = self.settings, p.sensor_attitude(), p.accel
        if not p.usable():
            of_orientation: tuple[float, ...] = _UNMEASURED
        elif settings.orientation_stddev > 0 and p.run.estimator.trusted():
            stated = settings.orientation_stddev * settings.orientation_stddev
            of_orientation = _diagonal(stated, stated)
        else:
            of_orientation = _diagonal(*variances(p))

        of_rate, of_accel = self.covariances[:9], self.covariances[9:]
        if of_rate[0] != -1.0:
            degrees = p.config.per_gyro_unit / PER_RAD_S
            of_rate = _in_si(of_rate, degrees, settings.gyro_noise, p)
        if vector.is_zero(accel):
            of_accel = _UNMEASURED
        else:
            g = GRAVITY / PER_M_S2 if p.run.gravity.in_g else 1.0
            of_accel = _in_si(of_accel, g, settings.accel_noise, p)
            if settings.remove_gravity_vector and not p.run.gravity.missing:
                up = quaternion.to_matrix(p.config.to_world(q))[2]
                accel = vector.sub(accel, vector.scale(up, GRAVITY))
        rate, force = edge.from_vec(p.run.estimator.rate, PER_RAD_S), edge.from_vec(accel, PER_M_S2)
        return self._sensor_imu(
            p.stamp_ns, _xyzw(q) + of_orientation + rate + of_rate + force + of_accel
        )


def _in_si(
    stated: tuple[float, ...], unit: float, density: float, p: Pipeline
) -> tuple[float, ...]:
    """Convert the driver's covariance, or make one from a noise density if it gave none."""
    if stated[0] > 0 and stated[4] > 0 and stated[8] > 0:
        return stated if unit == 1.0 else tuple(entry * unit * unit for entry in stated)
    variance = density * density * SECOND / (int(p.clock.period_ns) or SECOND // 100)
    return _diagonal(variance, variance)
