"""Migrates a checkpoint of release 0.1.0, 0.2.0 or 0.3.0."""

from __future__ import annotations

import math
from typing import Any

Names = dict[str, Any]

_UNKNOWN = (0.0, 0.0, 0.0)


def upgraded(stored: Names) -> Names:
    """Raise ValueError, TypeError or ArithmeticError for a value that no release wrote."""
    if "angle_stddev" in stored or not stored.get("started"):
        return stored
    old = stored if "yaw_zeroed" in stored else stored | _frame_of_the_source(stored)
    # The published σ had margins.
    tilt, yaw = 0.75 * old.get("tilt_stddev", 0.0), 0.625 * old.get("yaw_stddev", 0.0)
    return old | {"angle_stddev": [tilt, tilt, yaw]} | _aids(old) | _frames(old) | _field(old)


def _frame_of_the_source(old: Names) -> Names:
    """Releases 0.1.0 and 0.2.0 knew only the frame of the source that heading followed."""
    zero, source = old.get("heading_zero", 0.0), old.get("heading_source")
    heading = old.get("heading_offset", 0.0) + old.get("heading_to_go", 0.0) - zero
    if source == "velocity":
        heading -= sum(old.get(name, 0.0) for name in ("north", "yaw_offset", "declination"))
        source, heading = "receiver", heading + math.pi / 2
    frame = {"state": "fusing", "heading": heading, "heading_stddev": old.get("yaw_stddev", 0.0)}
    new: Names = {"yaw_zeroed": zero != 0} | {
        f"{source}_{name}": each for name, each in frame.items()
    }
    if source == "magnetometer":  # their heading could lag the field, which now gives it
        x, y, z = old.get("field", _UNKNOWN)
        level, angle = (
            math.hypot(x, y),
            old.get("north", 0.0) + old.get("yaw_offset", 0.0) - heading,
        )
        new["field"] = [level * math.cos(angle), level * math.sin(angle), z]
    return new


def _aids(old: Names) -> Names:
    excess, pitch, yaw = old.get("wheels", _UNKNOWN)
    of_scale, of_pitch, of_yaw = old.get("wheels_stddev", _UNKNOWN)
    odometry, receiver, _ = old.get("aid_delays", _UNKNOWN)
    of_odometry, of_receiver, _ = old.get("aid_delays_stddev", _UNKNOWN)
    return {
        "ahead": [1 - excess, -yaw, pitch],
        "ahead_stddev": [of_scale, of_yaw, of_pitch],
        "arm": [-part for part in old.get("wheel_arm", _UNKNOWN)],
        "arm_stddev": old.get("wheel_arm_stddev", _UNKNOWN),
        "delays": [odometry, receiver, old.get("mag_delay", 0.0)],
        "delays_stddev": [of_odometry or 0.1, of_receiver or 0.3, 0.02],
    }


def _frames(old: Names) -> Names:
    """A heading was the turn from the level frame to the aid's."""
    heading, stddev = old.get("receiver_heading", 0.0), old.get("receiver_heading_stddev", 0.0)
    return {
        "east": [math.cos(heading), -math.sin(heading), 1.0],
        "east_stddev": [stddev, stddev, stddev],
        "map": [-math.remainder(old.get("reference_heading", 0.0), math.tau), 0.0, 0.0],
        "map_stddev": [old.get("reference_heading_stddev", 0.0), 0.0, 0.0],
    }


def _field(old: Names) -> Names:
    """These were in tesla, and are now over the field's size."""
    size = math.hypot(*old.get("field", _UNKNOWN))
    if size == 0 or not (old.get("magnetometer_heading_stddev") or old.get("iron_proven")):
        return {}
    new: Names = {"mag_size": size}
    for was, name in (("field", "earth_field"), ("iron", "hard_iron")):
        for ending in ("", "_stddev"):
            new[name + ending] = [part / size for part in old.get(was + ending, _UNKNOWN)]
    return new
