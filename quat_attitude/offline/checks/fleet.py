"""The recordings among the paths that a user gives to `check`, and those that are gone."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import ExitStack
from os.path import exists, realpath
from pathlib import Path

from quat_attitude.offline import files
from quat_attitude.offline.checks.baseline import SUFFIX
from quat_attitude.offline.checks.check import Criteria
from quat_attitude.offline.checks.verdict import Verdict
from quat_attitude.offline.errors import InputError
from quat_attitude.offline.readers import csv_folder, storage
from quat_attitude.offline.readers.csv_table import Table
from quat_attitude.wire.topics import TopicError


class Fleet:
    """A folder of recordings stands for them all. A shell's `*` names their baselines too."""

    def __init__(self, paths: Sequence[Path], criteria: Criteria) -> None:
        one_file = criteria.baseline is not None and criteria.baseline.suffix == ".json"
        self._baseline_for = (Criteria() if one_file else criteria).baseline_for
        self._baselines = [path for path in paths if path.name.endswith(SUFFIX)]
        named = [path for path in paths if not path.name.endswith(SUFFIX)]
        if not named:
            raise InputError("Those are baselines; name the recordings.")
        found = [
            each
            for path in named
            for each in (path.is_dir() and self._within(path, set())) or [path]
        ]
        self.recordings = self._once_each(found)

        if criteria.baseline:
            # Recordings that are named one by one may be only some of those with a baseline there.
            whole = found != named and not one_file
            self._baselines = sorted(criteria.baseline.glob(f"*{SUFFIX}")) if whole else []
        used = {realpath(self._baseline_for(each)) for each in found}
        unused = {realpath(each): each for each in self._baselines if realpath(each) not in used}
        self.gone = [] if criteria.update else [_gone(each) for each in unused.values()]

    def _within(self, path: Path, walked: set[str]) -> list[Path]:
        """Give the recordings in a folder and under it, or the path itself if it is one."""
        if path.name.endswith(SUFFIX):
            self._baselines.append(path)
            return []
        if not path.is_dir():
            wanted = self._has_baseline(path) or _is_recording(path)
            return [path] if wanted and not files.holds_results(path) else []
        if (path / "metadata.yaml").exists() or csv_folder.is_export(path):
            return [path]
        if realpath(path) in walked:
            return []
        walked.add(realpath(path))
        children = [
            child
            for child in sorted(path.iterdir(), key=lambda each: (each.is_symlink(), each))
            if not child.name.startswith(".") and not _leads_up(child)
        ]
        found = sorted(each for child in children for each in self._within(child, walked))
        return [path] if self._are_parts(path, found) else found

    def _once_each(self, paths: list[Path]) -> list[Path]:
        """Of several names for one recording, keep the one with a baseline, or else no link."""
        kept: dict[str, Path] = {}
        for path in sorted(paths, key=lambda p: (not self._has_baseline(p), p.is_symlink())):
            kept.setdefault(realpath(path), path)
        return [path for path in paths if kept[realpath(path)] == path]

    def _are_parts(self, folder: Path, paths: list[Path]) -> bool:
        """A bag that was cut off has no metadata. Its files have one name, and numbers from 0."""
        names = {storage.recording_name(path) for path in paths}
        ros2 = all(
            p.parent == folder and p.is_file() and p.suffix in storage.ROS2_SUFFIXES for p in paths
        )
        if len(names) != 1 or not ros2 or any(map(self._has_baseline, paths)):
            return False
        (name,) = names
        numbered = paths[0].name.startswith(f"{name}_0.")
        return name == folder.name or numbered or self._has_baseline(folder)

    def _has_baseline(self, path: Path) -> bool:
        return exists(self._baseline_for(path))


def _is_recording(path: Path) -> bool:
    """A .txt file is more often a note than a log."""
    if path.suffix.lower() != ".txt":
        return path.suffix.lower() in (".csv", ".tsv", ".gcsv") or storage.is_bag(path)
    try:
        with ExitStack() as stack:
            return path.is_file() and bool(Table(path, stack, None, {}).preview)
    except (InputError, TopicError):
        return False


def _leads_up(path: Path) -> bool:
    """Tell whether this is a link to a folder that it lies in."""
    return Path(realpath(path.parent)).is_relative_to(realpath(path))


def _gone(baseline: Path) -> Verdict:
    verdict = Verdict(baseline.with_name(baseline.name.removesuffix(SUFFIX) or baseline.name))
    verdict.add(False, f"the recording is missing; bring it back, or delete {baseline}")
    return verdict
