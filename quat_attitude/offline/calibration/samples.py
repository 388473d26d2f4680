"""A recording as arrays, after the engine's intake and any calibration that is already set."""

from __future__ import annotations

from array import array
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.spatial.transform import Rotation

from quat_attitude.core import vector
from quat_attitude.core.scalar import SECOND
from quat_attitude.engine.result import Result
from quat_attitude.floats import Array
from quat_attitude.offline.calibration.correction import Correction
from quat_attitude.offline.errors import InputError
from quat_attitude.offline.readers.recording import Recording
from quat_attitude.settings import Settings
from quat_attitude.wire import edge, inputs
from quat_attitude.wire.config import mag_matrix_rotates, start

LONGEST_S = 900
_SHORTEST_S = 3
_STEP_NS = 8_000_000  # faster samples are averaged up to this
_SAME_CLOCK_NS = 50_000_000


@dataclass(frozen=True)
class Samples:
    """Each row of the IMU is the mean over the step that ends at its time, in seconds."""

    time: Array
    step: Array  # 0 after a gap, and while there is no acceleration
    gyro: Array
    accel: Array
    mag_time: Array
    mag: Array  # with `mag_delay` and `mag_correction` applied
    mag_correction: Correction  # from the settings, and its frame's rotation into the IMU's
    accel_in_g: bool
    shortened: bool  # only the first LONGEST_S were taken


class _Collector:
    def __init__(self) -> None:
        self.imu, self.mag = array("d"), array("d")
        self.latest: Result | None = None
        self.mag_mounting: inputs.Values = ()
        self._sums, self._span_ns = [0] * 6, 0

    def take_imu(self, result: Result) -> None:
        self.latest, step_ns = result, int(result.step_ns)
        time_ns, values = int(result.elapsed_ns), [int(v) for v in (*result.gyro, *result.accel)]
        if step_ns == 0 or vector.is_zero(result.accel):
            self.imu.extend((time_ns, 0, *values))
            self._sums, self._span_ns = [0] * 6, 0
            return
        self._sums = [total + v * step_ns for total, v in zip(self._sums, values, strict=True)]
        self._span_ns += step_ns
        if self._span_ns >= _STEP_NS:
            means = (total / self._span_ns for total in self._sums)
            self.imu.extend((time_ns, self._span_ns, *means))
            self._sums, self._span_ns = [0] * 6, 0

    def take_mag(self, stamp_ns: int, field: inputs.Values) -> None:
        x, y, z = field[:3]
        self.mag_mounting = field[3:]
        if self.latest and not vector.is_zero(edge.to_scaled((x, y, z))[0]):
            ahead_ns = stamp_ns - int(self.latest.stamp_ns)
            time_ns = int(self.latest.elapsed_ns) + (
                ahead_ns if abs(ahead_ns) < _SAME_CLOCK_NS else 0
            )
            if not self.mag or time_ns - self.mag[-4] >= _STEP_NS:
                self.mag.extend((time_ns, x, y, z))


def collect(recording: Recording, settings: Settings, progress: Callable[[float], None]) -> Samples:
    # The mounting plays no part, so it need not be found.
    plain = settings.updated({"base_frame": "", "source": "auto", "restart_on_time_jump": False})
    pipeline, collector, shortened = start(plain), _Collector(), False
    for count, event in enumerate(recording.events(plain)):
        kind, _, stamp_ns, values = event
        if kind is inputs.IMU:
            inputs.feed(
                pipeline, (kind, event[1], stamp_ns, (*values[:6], 0, 0, 0, 0)), collector.take_imu
            )
        elif kind is inputs.MAG and settings.use_mag:
            collector.take_mag(stamp_ns, values)
        if count % 4096 == 0:
            progress(recording.progress())
        if shortened := bool(collector.latest and collector.latest.elapsed_ns > LONGEST_S * SECOND):
            break
    imu, mag = np.reshape(collector.imu, (-1, 8)), np.reshape(collector.mag, (-1, 4))
    step, gyro = imu[:, 1] / SECOND, imu[:, 2:5] / edge.PER_RAD_S
    if step.sum() < _SHORTEST_S or not pipeline.status().gravity_present:
        raise InputError(
            f"it has under {_SHORTEST_S} s of samples with rates and gravity. Record two minutes "
            "of raw rates and acceleration; replay says what is wrong with this stream"
        )
    correction = Correction.of_mag(settings)
    if any(collector.mag_mounting) and not mag_matrix_rotates(settings):
        turn = Rotation.from_quat(np.roll(collector.mag_mounting, -1)).as_matrix()
        correction = Correction(turn).after(correction)
    return Samples(
        time=imu[:, 0] / SECOND,
        step=step,
        gyro=gyro,
        accel=imu[:, 5:] / edge.PER_M_S2,
        mag_time=mag[:, 0] / SECOND - settings.mag_delay,
        mag=correction(mag[:, 1:]),
        mag_correction=correction,
        accel_in_g=pipeline.status().latest.accel_in_g,
        shortened=shortened,
    )
