"""A bag's inputs as a plain bag, which `ros2 bag play` takes on every distro."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path

from quat_attitude.offline.errors import InputError
from quat_attitude.offline.readers.storage import Bag
from quat_attitude.offline.writers.sqlite_file import SqliteFile
from quat_attitude.wire import inputs, topics

_CLOCK = "rosgraph_msgs/msg/Clock"


def extract(bag: Bag, path: Path, stack: ExitStack, progress: Callable[[float], None]) -> str:
    """Copy every topic of a type that the node reads, and say which they were."""
    kept = sorted(topic for topic, kind in bag.types.items() if kind in inputs.TYPES)
    if not kept:
        raise InputError("it has no messages of a type that the node reads")
    kept += topics.named(bag.types, topics.TF_STATIC)
    if bag.types.get("/clock") == _CLOCK:
        kept.append("/clock")
    copy, total = SqliteFile(path, stack), sum(bag.counts[topic] for topic in kept)
    messages, first_ns, time_ns = bag.messages(kept), 0, 0
    if bag.ros1:
        from quat_attitude.offline.readers.ros1_part import as_cdr

        messages = as_cdr(messages, bag.types)
    for done, (topic, time_ns, data) in enumerate(messages):
        first_ns = first_ns or time_ns
        copy.write("/" + topic.lstrip("/"), bag.types[topic], time_ns, data)
        progress(done / total)
    return " ".join([f"Copied {', '.join(kept)}.", *bag.describe_cut_off(first_ns, time_ns)])
