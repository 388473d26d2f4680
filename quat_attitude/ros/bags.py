"""Bags for the launch files, through ROS's own library."""

from __future__ import annotations

import subprocess
from pathlib import Path
from typing import Any

import rosbag2_py
from ament_index_python.packages import get_package_prefix
from rclpy.serialization import deserialize_message

from quat_attitude.build import MISSING_PACKAGE
from quat_attitude.ros import ports
from quat_attitude.wire import topics


def playable(bag: Path, scratch: Path) -> tuple[Path, str]:
    """Give a bag that `ros2 bag play` takes, and any remark for the log.

    Any but a whole, uncompressed folder is copied by the command line, which reads more than ROS.
    """
    path = bag.parent if bag.name == "metadata.yaml" else bag
    metadata = _metadata(path) if (path / "metadata.yaml").is_file() else None
    if metadata and not metadata.compression_format and _has_plugin(metadata):
        return path, ""
    program = Path(get_package_prefix("quat_attitude"), "lib", "quat_attitude", "quat-attitude")
    command = [str(program), "extract", str(bag.absolute()), "-o", str(scratch / "inputs")]
    done = subprocess.run(command, capture_output=True, text=True, errors="replace")
    if done.returncode == 0:
        return scratch / "inputs", done.stdout.strip()
    if MISSING_PACKAGE in done.stderr and (metadata := _metadata(path)) and _has_plugin(metadata):
        return path, ""
    raise ValueError(f"Cannot replay {bag}. {done.stderr.strip()}")


def recorded_topics(bag: Path) -> dict[str, str]:
    return {
        each.topic_metadata.name: each.topic_metadata.type
        for each in _metadata(bag).topics_with_message_count
        if each.message_count
    }


def static_transforms(bag: Path, names: list[str]) -> list[Any]:
    """Give the last transform for each frame, from the last of these topics that has one."""
    compressed = _metadata(bag).compression_format
    reader = (
        rosbag2_py.SequentialCompressionReader if compressed else rosbag2_py.SequentialReader
    )()
    reader.open(rosbag2_py.StorageOptions(uri=str(bag)), rosbag2_py.ConverterOptions("", ""))
    reader.set_filter(rosbag2_py.StorageFilter(topics=names))
    found: dict[str, list[Any]] = {name: [] for name in names}
    while reader.has_next():
        name, data, *_ = reader.read_next()
        found[name] += deserialize_message(data, ports.message_class(topics.TF_STATIC)).transforms
    latest = {each.child_frame_id.lstrip("/"): each for name in names for each in found[name]}
    return list(latest.values())


def _metadata(bag: Path) -> Any:
    try:
        return rosbag2_py.Info().read_metadata(str(bag), "")
    except RuntimeError:
        return None


def _has_plugin(metadata: Any) -> bool:
    return metadata.storage_identifier in rosbag2_py.get_registered_readers()
