"""The recordings among the paths that a user gives to `check`."""

from __future__ import annotations

import os
from collections.abc import Iterable
from contextlib import ExitStack
from pathlib import Path

from quat_attitude.offline import files
from quat_attitude.offline.checks.baseline import SUFFIX
from quat_attitude.offline.errors import InputError
from quat_attitude.offline.readers import csv_folder, storage
from quat_attitude.offline.readers.csv_table import Table
from quat_attitude.wire.topics import TopicError


def find_recordings(paths: Iterable[Path]) -> list[Path]:
    """A folder of recordings stands for them all. A shell's `*` names their baselines too."""
    named = [path for path in paths if not path.name.endswith(SUFFIX)]
    found = [each for path in named for each in (path.is_dir() and _within(path)) or [path]]
    if not found:
        raise InputError("Those are baselines; name the recordings.")
    return found


def _within(path: Path) -> list[Path]:
    """Give the recordings in a folder and under it, or the path itself if it is one."""
    if not path.is_dir():
        return [path] * (_is_recording(path) and not files.holds_results(path))
    if (path / "metadata.yaml").exists() or csv_folder.is_export(path):
        return [path]
    children = sorted(each for each in path.iterdir() if not each.name.startswith("."))
    found = [each for child in children for each in _within(child)]
    return [path] if _are_parts(path, found) else found


def _is_recording(path: Path) -> bool:
    """A .txt file is more often a note than a log."""
    if path.suffix.lower() != ".txt" or _has_baseline(path):
        return storage.is_bag(path) or path.suffix.lower() in (".csv", ".gcsv", ".txt")
    try:
        with ExitStack() as stack:
            return bool(Table(path, stack, None, {}).preview)
    except (InputError, TopicError):
        return False


def _are_parts(folder: Path, paths: list[Path]) -> bool:
    """A bag that was cut off has no metadata. Its files have one name, and numbers from 0."""
    names = {storage.recording_name(path) for path in paths}
    ros2 = all(
        p.parent == folder and p.is_file() and p.suffix in storage.ROS2_SUFFIXES for p in paths
    )
    if len(names) != 1 or not ros2 or any(map(_has_baseline, paths)):
        return False
    (name,) = names
    return name == folder.name or paths[0].name.startswith(f"{name}_0.") or _has_baseline(folder)


def _has_baseline(path: Path) -> bool:
    return os.path.exists(os.path.abspath(path) + SUFFIX)
