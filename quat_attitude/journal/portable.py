"""A checkpoint under the names and in the SI units of docs/journal.md.

These names are a stored format. A reader ignores those that it does not know, and takes one that is
missing as unknown, so a later algorithm may add to them.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from quat_attitude.core.q24 import UNIT
from quat_attitude.core.trig import wrap
from quat_attitude.engine import checkpoint as names
from quat_attitude.engine.checkpoint import (
    COMPASS,
    GNSS,
    GYRO_ONLY,
    REFERENCE,
    STATES,
    Checkpoint,
)
from quat_attitude.engine.network import BOUND
from quat_attitude.journal import migration
from quat_attitude.settings import AIDS, Change
from quat_attitude.wire import edge
from quat_attitude.wire.config import SOURCES
from quat_attitude.wire.inputs import FASTEST_TARGET, LATEST_NS


class _Kind:
    """A flag, and the base of the other kinds. `read` raises ValueError or TypeError."""

    def write(self, value: Any) -> object:
        return value

    def read(self, stored: Any) -> object:
        if not isinstance(stored, bool):
            raise TypeError("it is not true or false")
        return stored


class _Integer(_Kind):
    def __init__(self, low: int, high: int) -> None:
        self._range = range(low, high + 1)

    def read(self, stored: Any) -> object:
        if not isinstance(stored, int) or stored not in self._range:
            raise ValueError("it is out of range")
        return stored


class _Choice(_Kind):
    def __init__(self, values: dict[str, Any]) -> None:
        self._values = values

    def write(self, value: Any) -> object:
        return next(name for name, each in self._values.items() if each == value)

    def read(self, stored: Any) -> object:
        if stored not in self._values:
            raise ValueError(f"it is none of {', '.join(self._values)}")
        return self._values[stored]


class _Amount(_Kind):
    def __init__(self, per_unit: float, limit: float, low: float | None = None) -> None:
        self._per_unit, self._low, self._high = per_unit, -limit if low is None else low, limit

    def write(self, value: Any) -> object:
        return value / self._per_unit

    def read(self, stored: Any) -> int:
        if not self._low <= stored <= self._high:
            raise ValueError("it is out of range")
        return edge.to_fixed(float(stored), self._per_unit)


class _Angle(_Amount):
    def write(self, value: Any) -> object:
        return super().write(wrap(value))


class _Vector(_Kind):
    def __init__(self, per_unit: float, limit: float, low: float | None = None) -> None:
        self._each = _Amount(per_unit, limit, low)

    def write(self, value: Any) -> object:
        return [self._each.write(part) for part in value]

    def read(self, stored: Any) -> object:
        x, y, z = map(self._each.read, stored)
        return x, y, z


class _List(_Vector):
    def read(self, stored: Any) -> object:
        return list(map(self._each.read, stored))


class _Rotation(_Kind):
    def write(self, value: Any) -> object:
        return list(edge.from_quat(value))

    def read(self, stored: Any) -> object:
        w, x, y, z = map(float, stored)
        if not edge.is_rotation((w, x, y, z)):
            raise ValueError("it is no rotation")
        return edge.to_quat((w, x, y, z))


_FLAG, _ROTATION, _ANGLE = _Kind(), _Rotation(), _Angle(edge.PER_RADIAN, 4)
_TIME = _Integer(-LATEST_NS, LATEST_NS)
_ANGLE_STDDEV = _Amount(edge.PER_UNIT, 1.9, 0)
_VALUES, _STDDEVS = _Vector(UNIT, 1e4), _Vector(UNIT, 1e4, 0)
_HEADING_SOURCES = {
    "none": GYRO_ONLY,
    "magnetometer": COMPASS,
    "reference": REFERENCE,
    "velocity": GNSS,
}

# For each stored name, the Checkpoint's attribute and its kind.
_NAMES: dict[str, tuple[str, _Kind]] = {
    "clock_started": ("clock_started", _FLAG),
    "stamp_ns": ("stamp_ns", _TIME),
    "arrival_ns": ("arrival_ns", _TIME),
    "period_ns": ("period_ns", _Integer(0, 10**9)),
    "timed_by_arrival": ("timed_by_arrival", _FLAG),
    "gyro_unit": ("gyro_in_degrees", _Choice({"rad/s": False, "deg/s": True})),
    "accel_unit": ("accel_in_g", _Choice({"m/s^2": False, "g": True})),
    "accel_per_g": ("accel_per_g", _Amount(edge.PER_M_S2, 2e5, 0)),
    "gravity_present": ("gravity_present", _FLAG),
    "mounted": ("mounted", _FLAG),
    "mounting_wxyz": ("mounting", _ROTATION),
    "started": ("started", _FLAG),
    "age_ns": ("age_ns", _Integer(0, LATEST_NS)),
    "source": ("source", _Choice(SOURCES)),
    "trusted": ("trusted", _FLAG),
    "at_rest": ("at_rest", _FLAG),
    "attitude_wxyz": ("attitude", _ROTATION),
    "tilt_stddev": ("tilt_stddev", _ANGLE_STDDEV),
    "yaw_stddev": ("yaw_stddev", _ANGLE_STDDEV),
    "heading_source": ("heading_source", _Choice(_HEADING_SOURCES)),
    "heading_offset": ("heading_offset", _ANGLE),
    "heading_to_go": ("heading_to_go", _ANGLE),
    "heading_zero": ("heading_zero", _ANGLE),
    "yaw_zeroed": ("yaw_zeroed", _FLAG),
    "north": ("north", _ANGLE),
    "yaw_offset": ("yaw_offset", _ANGLE),
    "declination": ("declination", _ANGLE),
    "noise_model": ("weights", _Integer(0, 2**32)),
    "noise_model_memory": ("memory", _List(2**16, BOUND)),
    "noise_model_means": ("means", _List(UNIT, 1000)),
    "mag_size": ("mag_size", _Amount(edge.PER_TESLA, 0.003, 0)),
    "mag_exponent": ("mag_exponent", _Integer(-200, 200)),
    "iron_proven": ("iron_proven", _FLAG),
    "mag_mounting_wxyz": ("mag_mounting", _ROTATION),
    "has_setpoint": ("has_setpoint", _FLAG),
    "setpoint_wxyz": ("setpoint", _ROTATION),
    "setpoint_rate": ("setpoint_rate", _Vector(edge.PER_RAD_S, FASTEST_TARGET)),
    "setpoint_expires": ("setpoint_expires", _FLAG),
    "setpoint_expired": ("setpoint_expired", _FLAG),
    "setpoint_arrival_ns": ("setpoint_arrival_ns", _TIME),
    "command_integral": ("integral", _Vector(edge.PER_RAD_S, 30)),
}


_AID_STATES = {name: state for state, name in enumerate(names.AID_STATES)}

# Likewise for an aid's record, whose stored names follow the aid's own and an underscore.
_RECORD: dict[str, tuple[str, _Kind]] = {
    "state": ("state", _Choice(_AID_STATES)),
    "test_ratio": ("test_ratio", _Amount(2**20, 1e4, 0)),
    "losses": ("losses", _Integer(0, LATEST_NS)),
    "frozen": ("frozen", _FLAG),
    "contradicted": ("contradicted", _FLAG),
}


def to_names(checkpoint: Checkpoint) -> Change:
    return {name: kind.write(getattr(part, own)) for name, part, own, kind in _fields(checkpoint)}


def from_names(stored: Change) -> Checkpoint:
    """Raise ValueError for a value that no checkpoint can have."""
    checkpoint = Checkpoint()
    try:
        stored = migration.upgraded(stored)
    except (ValueError, TypeError, ArithmeticError) as error:
        raise ValueError(f"a checkpoint of an earlier release: {error}") from None
    for name, part, own, kind in _fields(checkpoint):
        if name in stored:
            try:
                setattr(part, own, kind.read(stored[name]))
            except (ValueError, TypeError, OverflowError) as error:
                raise ValueError(f"{name}: {error}") from None
    return checkpoint


def _fields(checkpoint: Checkpoint) -> Iterator[tuple[str, object, str, _Kind]]:
    for name, (own, kind) in _NAMES.items():
        yield name, checkpoint, own, kind
    for state, estimate in zip(STATES, checkpoint.states, strict=True):
        yield state.name, estimate, "value", _VALUES
        yield f"{state.name}_stddev", estimate, "stddevs", _STDDEVS
    for index, aid in enumerate(AIDS):
        for name, (own, kind) in _RECORD.items():
            yield f"{aid}_{name}", checkpoint.aids[index], own, kind
