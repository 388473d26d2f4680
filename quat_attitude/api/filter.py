"""Attitude a sample at a time, for a node or a simulator of your own."""

from __future__ import annotations

import math
import operator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from quat_attitude import findings
from quat_attitude.api.arguments import nanoseconds, stated_variances, wxyz_of
from quat_attitude.engine.counts import Counts
from quat_attitude.engine.pipeline import ALGORITHM_VERSION
from quat_attitude.engine.result import Result
from quat_attitude.floats import Array
from quat_attitude.journal import portable
from quat_attitude.settings import Settings, recorded
from quat_attitude.wire import edge, inputs, outputs
from quat_attitude.wire.config import start
from quat_attitude.wire.inputs import Values


@dataclass(frozen=True, eq=False)
class Row:
    """One row of a `Track`."""

    stamp_ns: int
    wxyz: Array
    euler: Array
    rate: Array
    gyro_bias: Array
    tilt_stddev: float
    yaw_stddev: float
    trusted: bool
    gimbal_lock: bool
    from_north: bool
    command: Array
    error: Array


class Filter:
    """The pipeline of `estimate`, with the same settings and the same bits."""

    def __init__(self, **settings: object) -> None:
        self._settings = Settings().updated(settings)
        self._pipeline = start(self._settings)

    def __getstate__(self) -> dict[str, Any]:
        """Copies and pickles go by this. Another release resumes from the checkpoint."""
        pipeline = self._pipeline
        return {
            "algorithm": ALGORITHM_VERSION,
            "settings": dict(vars(self._settings)),
            "state": pipeline.save(),
            "checkpoint": portable.to_names(pipeline.checkpoint()),
            "counts": _counts(pipeline.status().counts),
        }

    def __setstate__(self, stored: dict[str, Any]) -> None:
        self._settings = recorded(stored["settings"])
        self._pipeline = start(self._settings)
        if stored["algorithm"] == ALGORITHM_VERSION:
            self._pipeline.restore(stored["state"])
        else:
            self._pipeline.resume(portable.from_names(stored["checkpoint"]))
        counts = self._pipeline.status().counts
        for name in _counts(counts):
            setattr(counts, name, stored["counts"].get(name, 0))

    def update(
        self,
        stamp_ns: int | np.datetime64,
        gyro: ArrayLike,
        accel: ArrayLike,
        mag: ArrayLike | None = None,
        speed: ArrayLike | None = None,
        world_velocity: ArrayLike | None = None,
        reference: ArrayLike | None = None,
        setpoint: ArrayLike | None = None,
        setpoint_rate: ArrayLike | None = None,
        fix: ArrayLike | None = None,
        fix_stddev: ArrayLike | None = None,
        velocity_stddev: ArrayLike | None = None,
    ) -> Row | None:
        """Take one row of what `estimate` takes.

        Gives None if the sample is dropped, or held until the next shows that its stamp is right.
        """
        stamp_ns, results = operator.index(nanoseconds(stamp_ns)), list[Result]()
        if abs(stamp_ns) >= inputs.LATEST_NS:
            raise ValueError("stamp_ns must be nanoseconds, within 136 years of 0")
        imu = _values("gyro", gyro, 3) + _values("accel", accel, 3)
        target = _given("setpoint", setpoint, 4)
        if target and setpoint_rate is not None:
            target += (inputs.IN_THE_WORLD, *_values("setpoint_rate", setpoint_rate, 3))
        if velocity := _given("world_velocity", world_velocity, 3):
            velocity += _stated("velocity_stddev", velocity_stddev)
        if place := _given("fix", fix, 3):
            place += (0.0, *_stated("fix_stddev", fix_stddev))
        aids = {
            "mag": _given("mag", mag, 3),
            "speed": _given("speed", speed, 1 if np.size(np.asarray(speed)) == 1 else 3),
            "world_velocity": velocity,
            "fix": place,
            "reference": _given("reference", reference, 4),
        }
        rows = [(inputs.SETPOINT, target), (inputs.IMU, imu)]
        rows += [(aid, aids[aid.array]) for aid in inputs.AIDS]
        events = [(row, 0, stamp_ns, v + (0.0,) * (row.count - len(v))) for row, v in rows if v]
        inputs.feed_all(self._pipeline, events, results.append)
        return _row(results[-1]) if results and results[-1].stamp_ns == stamp_ns else None

    def reset(self) -> None:
        """Start afresh, and drop the set-point."""
        self._pipeline.reset()

    def zero_yaw(self) -> None:
        """Make the present heading yaw 0, and drop the set-point."""
        self._pipeline.zero_yaw()

    @property
    def findings(self) -> list[str]:
        """What is wrong with the stream, in sentences."""
        return [finding.text for finding in findings.find(self._pipeline.status())]


def _counts(counts: Counts) -> dict[str, int]:
    values = {name: getattr(counts, name) for name in dir(counts) if not name.startswith("_")}
    return {name: value for name, value in values.items() if isinstance(value, int)}


def _values(name: str, values: ArrayLike, count: int) -> Values:
    numbers = np.asarray(wxyz_of(values), float)
    if numbers.size != count:
        raise ValueError(f"{name} must have {count} values, not {numbers.size}")
    return tuple(numbers.ravel().tolist())


def _given(name: str, values: ArrayLike | None, count: int) -> Values:
    numbers = () if values is None else _values(name, values, count)
    return () if not numbers or math.isnan(numbers[0]) else numbers


def _stated(name: str, stddev: ArrayLike | None) -> Values:
    if stddev is None:
        return ()
    return tuple(stated_variances(name, np.squeeze(stddev)[None], 1)[0].tolist())


def _row(r: Result) -> Row:
    tilt, yaw = outputs.variances(r)
    controlled = 1.0 if r.has_setpoint else math.nan
    return Row(
        stamp_ns=r.stamp_ns,
        wxyz=np.array(edge.from_quat(r.attitude)),
        euler=np.array(edge.from_vec(r.euler(), edge.PER_RADIAN)),
        rate=np.array(edge.from_vec(r.body_rate(), edge.PER_RAD_S)),
        gyro_bias=np.array(edge.from_vec(r.gyro_bias, edge.PER_UNIT)),
        tilt_stddev=math.sqrt(tilt),
        yaw_stddev=math.sqrt(yaw),
        trusted=r.trusted,
        gimbal_lock=r.gimbal_warning,
        from_north=r.from_north,
        command=np.array(edge.from_vec(r.command, edge.PER_RAD_S)) * controlled,
        error=np.array(edge.from_quat(r.error)) * controlled,
    )
