"""A bag's input topics as events."""

from __future__ import annotations

import struct
from collections.abc import Iterator, Mapping

from rosbags.serde import SerdeError
from rosbags.typesys import Stores, get_types_from_msg, get_typestore

from quat_attitude import findings
from quat_attitude.offline.errors import InputError
from quat_attitude.offline.readers.recording import Recording
from quat_attitude.offline.readers.storage import Bag
from quat_attitude.settings import Settings
from quat_attitude.wire import inputs, topics
from quat_attitude.wire.cdr import CDR_DECODERS, ROS1_DECODER, Decoder
from quat_attitude.wire.frames import StaticFrames
from quat_attitude.wire.inputs import LATEST_NS, Event
from quat_attitude.wire.messages import MessageReader


def decoder_for(bag: Bag, data: bytes) -> Decoder:
    return ROS1_DECODER if bag.ros1 else CDR_DECODERS[data[1] & 1]


class BagRecording(Recording):
    def __init__(self, bag: Bag, wanted: Mapping[str, str | None]) -> None:
        super().__init__()
        self._bag = bag
        self._inputs = topics.choose_inputs(bag.types, wanted, "--topic")
        for aid, option in topics.OPTIONS.items():
            if aid not in self._inputs and (offers := topics.offers(bag.types, aid)):
                self.notes.append(findings.unused_aid(aid, offers, f"give {option} ").text)
        self._done = 0
        self.description = ", ".join(self._inputs.values())
        self.namespace = topics.namespace_of(self._inputs[topics.RAW])

    def progress(self) -> float:
        return self._done / sum(self._bag.counts[topic] for topic in self._inputs.values())

    def events(self, settings: Settings) -> Iterator[Event]:
        bag, imu = self._bag, self._inputs[topics.RAW]
        rows = {topic: inputs.BY_TOPIC[name] for name, topic in self._inputs.items()}
        decoders = {topic: row.decoders[bag.types[topic]] for topic, row in rows.items()}
        reader, time_ns, first_ns = MessageReader(settings), 0, 0
        try:
            if from_tf := settings.mounting_from_tf():
                self._read_transforms(reader.frames)
            ros1, read = bag.ros1, reader.read
            for self._done, (topic, time_ns, data) in enumerate(bag.messages(rows), 1):
                decoder = ROS1_DECODER if ros1 else CDR_DECODERS[data[1] & 1]
                first_ns = first_ns or time_ns
                if not 0 <= time_ns < LATEST_NS:
                    raise InputError(f"message {self._done} is damaged: its time is {time_ns}")
                events = read(rows[topic], decoders[topic], decoder, data, time_ns)
                if topic == imu:
                    self.last_imu, self.sensor_frame = (decoder, data), reader.sensor_frame or ""
                    if from_tf and not reader.mounted():
                        raise InputError(
                            f"its /tf_static does not join {settings.base_frame!r} to the IMU's "
                            f"frame {self.sensor_frame!r}; correct base_frame, or set mounting_rpy"
                        )
                yield from events
        except (struct.error, IndexError, SerdeError):
            raise InputError(f"message {self._done} is damaged or cut short") from None
        self.notes += bag.say_if_cut_off(first_ns, time_ns)

    def _read_transforms(self, frames: StaticFrames) -> None:
        bag = self._bag
        types = get_typestore(Stores.ROS1_NOETIC if bag.ros1 else Stores.ROS2_HUMBLE)
        kind = topics.TYPES[topics.TF_STATIC]
        if kind not in types.fielddefs:
            types.register(get_types_from_msg("geometry_msgs/TransformStamped[] transforms", kind))
        read = types.deserialize_ros1 if bag.ros1 else types.deserialize_cdr
        for _, _, data in bag.messages(topics.named(bag.types, topics.TF_STATIC)):
            frames.add(vars(read(data, kind))["transforms"])
