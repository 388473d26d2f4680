"""Attitude from an IMU, in fixed point: the same bits on every machine."""

import importlib
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from quat_attitude.rotation import GimbalLock, Quaternion
    from quat_attitude.spline import Squad
    from quat_attitude.track import Track, estimate

__all__ = ["GimbalLock", "Quaternion", "Squad", "Track", "estimate"]

_HOMES = {
    "GimbalLock": "rotation",
    "Quaternion": "rotation",
    "Squad": "spline",
    "Track": "track",
    "estimate": "track",
}


def __getattr__(name: str) -> object:
    """Import on first use: these need numpy, and the pipeline needs only the standard library."""
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"{__name__}.{_HOMES[name]}"), name)
