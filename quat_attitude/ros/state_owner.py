"""Gives each node a state file of its own, when several are launched with one `state_file`.

The first node to use a path keeps it, and writes its name in a hidden file beside it. So which
file a node gets does not depend on the order of later starts.
"""

from __future__ import annotations

import fcntl
import os
from contextlib import suppress
from pathlib import Path

_LONGEST_NAME = 1024


def own_path(shared: Path, node: str, domain: int) -> Path:
    """Give this node's file. `node` is its full name, which is unique only in its ROS domain."""
    name = node.strip("/").replace("/", ".") + (f".{domain}" if domain else "")
    private = shared.parent / f"{shared.stem}.{name}{shared.suffix}"
    if os.path.exists(shared) and not os.path.isfile(shared):
        return shared  # which the caller reports
    if os.path.exists(private):
        return private
    return shared if _claim(shared, name.encode()) else private


def _claim(path: Path, name: bytes) -> bool:
    """Tell whether the path is ours, and take it if it is nobody's."""
    record = path.with_name(f".{path.name}.owner")
    # A folder that cannot be written is reported when the state is saved.
    with suppress(OSError):
        path.parent.mkdir(parents=True, exist_ok=True)
        with record.open("ab") as file:
            fcntl.flock(file, fcntl.LOCK_EX)  # nodes of one launch start together
            if file.seek(0, os.SEEK_END) == 0:
                file.write(name + b"\n")
                file.flush()
                os.fsync(file.fileno())
    with suppress(OSError), record.open("rb") as stored:
        return stored.read(_LONGEST_NAME).strip() in (name, b"")
    return True
