"""Attitude from an IMU, in fixed point: the same bits on every machine."""

import importlib
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from quat_attitude.api.filter import Filter
    from quat_attitude.api.rotation import GimbalLock, Quaternion
    from quat_attitude.api.spline import Squad
    from quat_attitude.api.track import Track, estimate
    from quat_attitude.offline.library import replay

__all__ = ["Filter", "GimbalLock", "Quaternion", "Squad", "Track", "estimate", "replay"]

_HOMES = {
    "Filter": "api.filter",
    "GimbalLock": "api.rotation",
    "Quaternion": "api.rotation",
    "Squad": "api.spline",
    "Track": "api.track",
    "estimate": "api.track",
    "replay": "offline.library",
}


def __getattr__(name: str) -> object:
    """Import on first use: these need numpy, and the engine needs only the standard library."""
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"{__name__}.{_HOMES[name]}"), name)
