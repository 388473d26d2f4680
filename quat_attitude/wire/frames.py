"""The sensor's mounting, from static transforms."""

from __future__ import annotations

from collections.abc import Iterable

from quat_attitude.core import quaternion
from quat_attitude.core.quaternion import Quat
from quat_attitude.wire import edge
from quat_attitude.wire.cdr import Transform


class StaticFrames:
    """The rotations of a tree of frames, composed in integers."""

    def __init__(self) -> None:
        self._parents: dict[str, tuple[str, Quat]] = {}
        self._preferred: set[str] = set()

    def add(self, transforms: Iterable[Transform], preferred: bool) -> None:
        """Preferred ones overrule the rest."""
        for parent, child, wxyz in transforms:
            overruled = child in self._preferred and not preferred
            if edge.is_rotation(wxyz) and not overruled:
                self._parents[child] = parent, edge.to_rotation(wxyz)
                if preferred:
                    self._preferred.add(child)

    def assume(self, body: str, sensor: str, mounting: Quat) -> None:
        """Take a sensor's mounting as stated, if the transforms do not have its frame."""
        self._parents.setdefault(sensor, (body, mounting))

    def mounting(self, body: str, sensor: str) -> edge.Floats4 | None:
        """Give the sensor's orientation in the body as wxyz, or None if nothing joins them."""
        from_body = self._ancestors(body)
        for frame, q in self._ancestors(sensor).items():
            if frame in from_body:
                return edge.from_quat(quaternion.relative(from_body[frame], q))
        return None

    def _ancestors(self, frame: str) -> dict[str, Quat]:
        """Give a frame's orientation in itself and in each frame above it."""
        found: dict[str, Quat] = {}
        q = quaternion.identity()
        while frame not in found:
            found[frame] = q
            frame, step = self._parents.get(frame, (frame, quaternion.identity()))
            q = quaternion.multiply(step, q)
        return found
