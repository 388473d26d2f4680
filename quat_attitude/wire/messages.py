"""From serialised messages to events. The engine has no frame names, so they are resolved here."""

from __future__ import annotations

from collections.abc import Iterable

from quat_attitude.core.scalar import MILLISECOND
from quat_attitude.settings import Settings
from quat_attitude.wire import edge, inputs
from quat_attitude.wire.cdr import WITH_CHILD_FRAME, Decoder, Serialised, Transform
from quat_attitude.wire.config import to_rotation
from quat_attitude.wire.frames import StaticFrames
from quat_attitude.wire.inputs import Event, Input, Values

_STOPPED_NS = 500 * MILLISECOND  # after this long, an IMU gives way to another on its topic


class MessageReader:
    """The node and replay each have one, so that they see the same events."""

    def __init__(self, settings: Settings) -> None:
        self.sensor_frame: str | None = None
        self._frames = StaticFrames()
        self._body = settings.base_frame.lstrip("/") or "base_link"
        self._aid_mountings: dict[Input, tuple[str, Values]] = {}  # for each one's last frame
        self._settings = settings
        self._name, self._name_end = b"?", 12  # its bytes in a message, with their length
        self._last: Values = ()  # from that frame
        self._last_ns = 0
        self._mounting: Values | None = None

    def read(
        self, row: Input, kind: str, decoder: Decoder, data: Serialised, arrival_ns: int
    ) -> list[Event]:
        stamp_ns, values = row.decoders[kind](decoder, data)
        if row is not inputs.IMU:
            if row is inputs.SETPOINT:
                values = (*values[:4], self._judge_setpoint_frame(decoder.frame(data)), *values[4:])
            elif row.mounted:
                child = decoder.child_frame(data) if kind in WITH_CHILD_FRAME else ""
                values += self._aid_mounting(row, child or decoder.frame(data))
            return [(row, arrival_ns, stamp_ns, values)]
        # Comparing the name's bytes is much quicker than decoding them.
        if data[12 : self._name_end] != self._name:
            if (frame := decoder.frame(data)) != self.sensor_frame:
                self._name, self._name_end = b"?", 12
                return self._read_other_frame(frame, (row, arrival_ns, stamp_ns, values))
            self._name_end = decoder.frame_end(data)
            self._name = bytes(data[12 : self._name_end])
        self._last, self._last_ns = values, arrival_ns
        return [(row, arrival_ns, stamp_ns, values)]

    def read_transforms(
        self, transforms: Iterable[Transform], preferred: bool = False
    ) -> list[Event]:
        """Take those of a message on /tf_static."""
        self._frames.add(transforms, preferred)
        return self._remount()

    def mounted(self) -> bool:
        return self._mounting is not None or not self._settings.mounting_from_tf()

    def _aid_mounting(self, row: Input, frame: str) -> Values:
        """Give an aid's orientation as wxyz, or nothing if it is not known to be turned."""
        last, found = self._aid_mountings.get(row, ("", ()))
        if frame != last:
            found = self._look_up(row, frame) or ()
            found = found if any(found[1:]) else ()
            self._aid_mountings[row] = frame, found
        return found

    def _look_up(self, row: Input, frame: str) -> Values | None:
        """A magnetometer's is in the sensor's axes, and any other's in the body's."""
        stated, sensor = self._settings.mounting_rpy, self.sensor_frame
        if sensor is None or not frame:
            return None
        if row is inputs.MAG:
            if stated is not None and self._settings.base_frame:
                self._frames.assume(self._body, sensor, to_rotation(stated))
            return self._frames.mounting(sensor, frame)
        if frame == sensor != self._body and stated is not None:
            return edge.from_quat(to_rotation(stated))
        return self._frames.mounting(self._body, frame) if self._settings.base_frame else None

    def _remount(self) -> list[Event]:
        """Look the mounting up, and give an event if it is new."""
        self._aid_mountings.clear()
        if self.sensor_frame is None or not self._settings.mounting_from_tf():
            return []
        found = self._frames.mounting(self._body, self.sensor_frame)
        if found is None or found == self._mounting:
            return []
        self._mounting = found
        return [(inputs.MOUNTING, 0, 0, found)]

    def _read_other_frame(self, frame: str, event: Event) -> list[Event]:
        _, arrival_ns, _, values = event
        ours, before = self._last, []
        only_accel = is_missing(values[:3]) and not is_missing(values[3:6])
        if ours and is_missing(ours[3:6]) and only_accel:
            return [event]  # the accelerations that go with our rates
        # Likewise the other way round; and the rates' frame is the one that counts.
        if ours and not (is_missing(ours[:3]) and is_missing(values[3:6])):
            if abs(arrival_ns - self._last_ns) < _STOPPED_NS:
                return [(inputs.OTHER_IMU, arrival_ns, 0, ())]
            before, self._mounting = [(inputs.NEW_IMU, arrival_ns, 0, ())], None
        self.sensor_frame, self._last, self._last_ns = frame, values, arrival_ns
        return [*before, *self._remount(), event]

    def _judge_setpoint_frame(self, frame: str) -> float:
        if frame in ("", self._settings.fixed_frame.lstrip("/")):
            return inputs.IN_THE_WORLD
        return inputs.IN_THE_BODY if frame in (self._body, self.sensor_frame) else inputs.ELSEWHERE


def is_missing(part: Values) -> bool:
    """Tell whether a quantity is zero, or marked absent."""
    return not any(part) or part[0] != part[0]
