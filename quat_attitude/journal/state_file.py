"""What the node has learned, as the text that it keeps across a restart."""

from __future__ import annotations

import json
import zlib
from dataclasses import dataclass

from quat_attitude.core import quaternion
from quat_attitude.core.scalar import ONE
from quat_attitude.engine.checkpoint import Checkpoint
from quat_attitude.journal import portable
from quat_attitude.settings import CALIBRATION, Change, Settings, differences, recorded
from quat_attitude.wire.inputs import LATEST_NS

FORMAT = "quat_attitude state"
VERSION = 1
LARGEST = 1 << 20

_SAME_MOUNTING = ONE - ONE // 100_000  # the cosine of half of 0.5°


class StateFileError(ValueError):
    """A state is not one to start from. The text says why."""


@dataclass(frozen=True)
class SetpointSenders:
    """The GIDs of those who published set-points, and what their yaw was measured from."""

    publishers: tuple[str, ...] = ()
    yaw_zero: str = ""


@dataclass(frozen=True)
class State:
    """The times are those of its last sample."""

    checkpoint: Checkpoint
    settings: Settings
    sensor_frame: str
    wall_ns: int
    steady_ns: int
    senders: SetpointSenders = SetpointSenders()

    def to_bytes(self) -> bytes:
        body = {
            "sensor_frame": self.sensor_frame,
            "wall_ns": self.wall_ns,
            "steady_ns": self.steady_ns,
            "settings": {name: getattr(self.settings, name) for name in CALIBRATION},
            "checkpoint": portable.to_names(self.checkpoint),
            "setpoint_publishers": self.senders.publishers,
            "setpoint_yaw_zero": self.senders.yaw_zero,
        }
        whole = {"format": FORMAT, "version": VERSION, "crc32": _checksum(body), "state": body}
        return json.dumps(whole).encode() + b"\n"

    @classmethod
    def from_bytes(cls, data: bytes) -> State:
        if len(data) > LARGEST:
            raise StateFileError(f"it is over {LARGEST >> 20} MiB, the limit for a state file")
        try:
            whole = json.loads(data)
            if whole["format"] == FORMAT and whole["version"] <= VERSION:
                body = whole["state"]
                if _checksum(body) != whole["crc32"]:
                    raise ValueError("its checksum does not match")
                return cls(
                    portable.from_names(body["checkpoint"]),
                    recorded(dict(body["settings"])),
                    str(body["sensor_frame"]),
                    int(body["wall_ns"]),
                    int(body["steady_ns"]),
                    SetpointSenders(
                        tuple(map(str, body.get("setpoint_publishers", ()))),
                        str(body.get("setpoint_yaw_zero", "")),
                    ),
                )
            other = f"it is {whole['format']!r} version {whole['version']!r}"
        except (ValueError, KeyError, TypeError, OverflowError, RecursionError) as error:
            raise StateFileError(f"it is damaged, or is no state file ({error})") from None
        raise StateFileError(f"{other}, and this release reads {FORMAT!r} up to {VERSION}")

    def absence_ns(self, now: State, stamp_ns: int) -> int:
        """Give the time until a run that is about to take a sample with this stamp.

        Any one clock may have been set back or restarted, so all three have to agree.
        Raise StateFileError if that run has another sensor, mounting or calibration.
        """
        if now.sensor_frame != self.sensor_frame:
            raise StateFileError(
                f"it is of the IMU {self.sensor_frame!r}, not {now.sensor_frame!r}"
            )
        mountings = self.checkpoint.mounting, now.checkpoint.mounting
        if abs(quaternion.inner(*mountings)) < _SAME_MOUNTING:
            raise StateFileError("the mounting has changed")
        if changed := [n for n in differences(self.settings, now.settings) if n in CALIBRATION]:
            raise StateFileError(f"the calibration has changed ({', '.join(changed)})")
        passed = [now.wall_ns - self.wall_ns, now.steady_ns - self.steady_ns]
        passed += [stamp_ns - self.checkpoint.stamp_ns] * (stamp_ns != 0)
        return LATEST_NS if min(passed) < 0 else min(max(passed), LATEST_NS)


def _checksum(body: Change) -> int:
    return zlib.crc32(json.dumps(body, sort_keys=True).encode())
