"""The raw messages of a bag, in any of its formats, and what is left of a broken one."""

from __future__ import annotations

import re
import shutil
import struct
import tempfile
from collections.abc import Callable, Collection, Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import TypeVar

from quat_attitude.offline.errors import InputError, needing
from quat_attitude.offline.files import holds_results
from quat_attitude.offline.readers import compression
from quat_attitude.offline.readers.mcap_part import McapPart
from quat_attitude.offline.readers.part import Part, Raw
from quat_attitude.offline.readers.sqlite_part import SqlitePart
from quat_attitude.ros_yaml import load_yaml
from quat_attitude.settings import SettingError
from quat_attitude.wire import cdr
from quat_attitude.wire.cdr import Decoder

Value = TypeVar("Value")

ROS2_SUFFIXES = (".db3", ".mcap", ".zstd")
_ZSTD = b"\x28\xb5\x2f\xfd"
_LARGEST_MESSAGE = 1 << 26
_ENCODINGS = {"ros1": "ROS 1's format inside MCAP"}


def is_bag(path: Path) -> bool:
    ros2 = path.is_dir() or path.name == "metadata.yaml" or path.suffix in ROS2_SUFFIXES
    return ros2 or _is_ros1(path)


def recording_name(part: Path) -> str:
    return re.sub(r"(_\d+)?\.(db3|mcap)(\.zstd)?$", "", part.name)


def _is_ros1(path: Path) -> bool:
    return path.is_file() and path.name.lower().endswith((".bag", ".bag.active"))


class Bag:
    """A ROS 1 file, or a ROS 2 folder, its metadata.yaml or one of its files."""

    def __init__(self, path: Path, stack: ExitStack) -> None:
        if not is_bag(path):
            raise InputError("it is not a bag")
        self.path = path
        self.ros1 = _is_ros1(path)
        self._parts = [_open(file, stack) for file in _files(path)]
        self.types: dict[str, str] = {}  # of the topics that have messages
        self.counts: dict[str, int] = {}
        for part in self._parts:
            for topic, count in part.counts.items():
                self.types[topic.name] = re.sub(r"^(\w+)/(\w+)$", r"\1/msg/\2", topic.kind)
                self.counts[topic.name] = self.counts.get(topic.name, 0) + count
        self.cut_short = [part.path.name for part in self._parts if part.cut_short]
        if self.cut_short and not self.types:
            raise InputError("it is empty or damaged, and no message can be read from it")

    def messages(self, topics: Collection[str]) -> Iterator[Raw]:
        """Give messages that are in plain CDR or, from a ROS 1 bag, in its format."""
        for part in self._parts:
            wanted = [topic for topic in part.counts if topic.name in topics]
            for topic in () if self.ros1 else wanted:
                if topic.encoding not in ("cdr", ""):
                    name = _ENCODINGS.get(topic.encoding, topic.encoding)
                    raise InputError(f"{topic.name} {cdr.unreadable(name)}")
            try:
                for raw in part.messages(topics) if wanted else ():
                    yield raw if raw[2][:2] == b"\0\1" or self.ros1 else _plain(*raw)
            except InputError:
                raise
            except Exception as error:  # the libraries raise many kinds on damaged data
                raise InputError(f"{part.path.name} is damaged ({error})") from None

    def decoded(self, topic: str, decode: Callable[[Decoder, bytes], Value]) -> Iterator[Value]:
        for _, _, data in self.messages([topic]):
            try:
                yield decode(cdr.ROS1_DECODER if self.ros1 else cdr.CDR_DECODERS[data[1]], data)
            except (struct.error, IndexError):
                raise InputError(f"a message on {topic} is damaged") from None

    def describe_cut_off(self, first_ns: int, last_ns: int) -> list[str]:
        """Take the times of the first and the last message that was read."""
        text = (
            f"{', '.join(self.cut_short)} was cut off. What could be read ends "
            f"{(last_ns - first_ns) / 1e9:.2f} s in, at {last_ns / 1e9:.3f}."
        )
        return [text] if self.cut_short else []


def _plain(topic: str, time_ns: int, data: bytes) -> Raw:
    if data[:4] == _ZSTD:
        data = compression.inflate("zstd", data, _LARGEST_MESSAGE)
    if other := cdr.other_encoding(data):
        raise InputError(f"{topic} {cdr.unreadable(other)}")
    return topic, time_ns, data


def _files(path: Path) -> list[Path]:
    folder = path.parent if path.name == "metadata.yaml" else path
    if not folder.is_dir():
        return [path]
    if listed := _listed_files(folder):
        if missing := [file.name for file in listed if not file.exists()]:
            more = f", as are {len(missing) - 1} more" if missing[1:] else ""
            raise InputError(f"metadata.yaml lists {missing[0]}, which is missing{more}")
        return listed
    files = [
        file
        for file in folder.iterdir()
        if file.suffix in ROS2_SUFFIXES and not holds_results(file)
    ]
    files = [file for file in files if file.suffix != ".zstd" or file.with_suffix("") not in files]
    names = set(map(recording_name, files))
    if len(names) != 1:
        found = f"several recordings ({', '.join(sorted(names))})" if names else "no ROS 2 bag"
        raise InputError(f"the folder holds {found}; name one recording")
    return sorted(files, key=lambda file: [int(n) for n in re.findall(r"\d+", file.name)])


def _listed_files(folder: Path) -> list[Path]:
    """Give the files that the folder's metadata names, or none if that was lost."""
    try:
        metadata = load_yaml((folder / "metadata.yaml").read_bytes(), "")
        names = metadata["rosbag2_bagfile_information"]["relative_file_paths"]
        return [folder / Path(name).name for name in names]
    except (FileNotFoundError, SettingError, KeyError, TypeError):
        return []


def _open(path: Path, stack: ExitStack) -> Part:
    if _is_ros1(path):
        with needing("rosbags", "it is a ROS 1 bag"):
            from quat_attitude.offline.readers.ros1_part import Ros1Part
        return Ros1Part(path, stack)
    log = path.with_name(f"{path.name}-wal")
    if path.suffix == ".zstd":
        plain = Path(stack.enter_context(tempfile.TemporaryDirectory()), path.stem)
        compression.inflate_file(path, plain)
        path = plain
    elif log.exists():
        scratch = stack.enter_context(tempfile.TemporaryDirectory())
        shutil.copy(log, scratch)
        return SqlitePart(Path(shutil.copy(path, scratch)), with_log=True)
    return McapPart(path) if path.suffix == ".mcap" else SqlitePart(path)
