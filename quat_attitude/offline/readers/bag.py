"""A bag's input topics as events."""

from __future__ import annotations

import itertools
import struct
from collections.abc import Iterator, Mapping, Sequence

from quat_attitude import findings
from quat_attitude.offline.errors import InputError
from quat_attitude.offline.readers.recording import Recording
from quat_attitude.offline.readers.storage import Bag
from quat_attitude.settings import Settings
from quat_attitude.wire import inputs, topics
from quat_attitude.wire.cdr import CDR_DECODERS, IMU_TYPE, ROS1_DECODER, Decoder
from quat_attitude.wire.inputs import LATEST_NS, Event
from quat_attitude.wire.messages import MessageReader, is_missing

_RATES, _ACCELERATION = slice(3), slice(3, 6)  # among an IMU's values


def _rates_first(bag: Bag, wanted: Sequence[str]) -> list[str]:
    """Order the topics of an IMU that sends rates and acceleration apart."""
    imus = [topics.require(bag.types, topics.RAW, each) for each in wanted]
    gyros = [topic for topic in imus if not _sends(bag, topic, _ACCELERATION)]
    accelerometers = [t for t in imus if t not in gyros and not _sends(bag, t, _RATES)]
    if (len(imus), len(gyros), len(accelerometers)) != (2, 1, 1):
        raise InputError(
            "--topic may be given twice only for a topic of rates and a topic of acceleration, "
            f"which {' and '.join(imus)} are not"
        )
    return gyros + accelerometers


def _sends(bag: Bag, topic: str, quantity: slice) -> bool:
    """Tell whether any of a topic's first messages has these of an IMU's values."""
    decode = inputs.IMU.decoders[IMU_TYPE]
    return not all(
        is_missing(values[quantity])
        for _, values in itertools.islice(bag.decoded(topic, decode), 100)
    )


class BagRecording(Recording):
    def __init__(self, bag: Bag, imus: Sequence[str], aids: Mapping[str, str | None]) -> None:
        """`imus` are the user's choice: none, one, or a gyro's topic and an accelerometer's."""
        super().__init__()
        self._bag = bag
        imus = _rates_first(bag, imus) if len(imus) > 1 else imus
        wanted = {topics.RAW: imus[0] if imus else None, **aids}
        self._inputs = topics.choose_inputs(bag.types, wanted, "--topic")
        self._static = topics.choose_transforms(bag.types, self._inputs[topics.RAW])
        # The driver's own orientation may be the reference, so a topic can be two inputs.
        self._rows = {topic: [inputs.IMU] for topic in (self._inputs[topics.RAW], *imus[1:])}
        for name, topic in self._inputs.items():
            if name != topics.RAW:
                self._rows.setdefault(topic, []).append(inputs.BY_TOPIC[name])
        free = {topic: kind for topic, kind in bag.types.items() if topic not in self._rows}
        hints = findings.unused_aids(free, [*self._inputs, topics.MAG], "give --{} ")
        self.notes += [hint.text for hint in hints]
        self._done = 0
        self.description = ", ".join(self._rows)
        self.namespace = topics.namespace_of(self._inputs[topics.RAW])

    def progress(self) -> float:
        return self._done / sum(self._bag.counts[topic] for topic in self._rows)

    def events(self, settings: Settings) -> Iterator[Event]:
        bag, imu, rows = self._bag, self._inputs[topics.RAW], self._rows
        reader, time_ns, first_ns = MessageReader(settings), 0, 0
        try:
            if settings.base_frame or topics.MAG in self._inputs:
                self._read_transforms(reader)
            ros1, read, kinds = bag.ros1, reader.read, bag.types
            from_tf = settings.mounting_from_tf()
            for self._done, (topic, time_ns, data) in enumerate(bag.messages(rows), 1):
                decoder = ROS1_DECODER if ros1 else CDR_DECODERS[data[1]]
                first_ns = first_ns or time_ns
                if not 0 <= time_ns < LATEST_NS:
                    raise InputError(f"message {self._done} is damaged: its time is {time_ns}")
                events: list[Event] = []
                for row in rows[topic]:
                    events += read(row, kinds[topic], decoder, data, time_ns)
                if topic == imu:
                    self.last_imu, self.sensor_frame = (decoder, data), reader.sensor_frame or ""
                    if from_tf and not reader.mounted():
                        raise self._unmounted(settings.base_frame)
                yield from events
        except (struct.error, IndexError):
            raise InputError(f"message {self._done} is damaged or cut short") from None
        self.cut_off(*bag.describe_cut_off(first_ns, time_ns))

    def _unmounted(self, body: str) -> InputError:
        frames = f"{body!r} to the IMU's frame {self.sensor_frame!r}"
        if self._static:
            fault = f"its {self._static[-1]} does not join {frames}; correct base_frame"
        elif others := ", ".join(topics.named(self._bag.types, topics.TF_STATIC)):
            imu = self._inputs[topics.RAW]
            fault = f"it has no /tf_static for {imu} (only {others}) to join {frames}; record one"
        else:
            fault = f"it has no /tf_static to join {frames}; record that too"
        return InputError(f"{fault}, or set mounting_rpy")

    def _read_transforms(self, reader: MessageReader) -> None:
        for topic in self._static:
            for transforms in self._bag.decoded(topic, Decoder.transforms):
                reader.read_transforms(transforms)
