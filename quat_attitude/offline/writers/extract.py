"""A bag's inputs as a plain bag, which `ros2 bag play` takes on every distro."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path

from rosbags.serde import SerdeError
from rosbags.typesys import Stores, get_typestore

from quat_attitude.offline.errors import InputError
from quat_attitude.offline.readers.storage import Bag
from quat_attitude.offline.writers.bag import BagFile
from quat_attitude.wire import inputs, topics


def extract(bag: Bag, path: Path, stack: ExitStack, progress: Callable[[float], None]) -> str:
    """Copy every topic of a type that the node reads, and say which they were."""
    kept = sorted(topic for topic, kind in bag.types.items() if kind in inputs.TYPES)
    if not kept:
        raise InputError("it has no messages of a type that the node reads")
    kept += topics.named(bag.types, topics.TF_STATIC) + ["/clock"] * ("/clock" in bag.types)
    copy, total = BagFile(path, stack), sum(bag.counts[topic] for topic in kept)
    types, first_ns, time_ns = get_typestore(Stores.ROS2_HUMBLE), 0, 0
    for done, (topic, time_ns, data) in enumerate(bag.messages(kept)):
        kind, first_ns = bag.types[topic], first_ns or time_ns
        try:
            data = bytes(types.ros1_to_cdr(data, kind)) if bag.ros1 else data
        except SerdeError:
            raise InputError(f"a message on {topic} is damaged") from None
        copy.write("/" + topic.lstrip("/"), kind, time_ns, data)
        progress(done / total)
    return " ".join([f"Copied {', '.join(kept)}.", *bag.say_if_cut_off(first_ns, time_ns)])
