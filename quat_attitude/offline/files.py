"""Atomic writes, which replace only a file that this program wrote."""

from __future__ import annotations

import os
import re
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from quat_attitude.offline.errors import InputError

SIGNATURE = "written by quat-attitude"  # in a picture's, a page's or a bag's own metadata
RESULTS = f"{SIGNATURE} replay"  # in a bag that is no recording

_END_BYTES = 1 << 16
_OURS = {
    ".csv": rb"\Astamp_ns,qw,qx,qy,qz,euler_x,euler_y,euler_z,gimbal_lock",
    ".xml": rb'\A<\?xml[^>]*>\s*<testsuite [^>]*name="quat-attitude"',
    ".json": rb'"format":\s*"quat_attitude baseline"',
    ".yaml": rb"",  # `calibrate` looks at the settings in it
    ".yml": rb"",
}


def holds_results(path: Path) -> bool:
    return _is_ours(path, RESULTS)


def _is_ours(path: Path, signature: str = SIGNATURE) -> bool:
    """Look at both ends of a file, since a PDF has its metadata last."""
    if not path.is_file():
        return False
    with path.open("rb") as file:
        ends = file.read(_END_BYTES)
        file.seek(max(len(ends), path.stat().st_size - _END_BYTES))
        ends += file.read()
    return bool(re.search(_OURS.get(path.suffix.lower(), signature.encode()), ends))


def refuse_to_replace(path: Path, inputs: Iterable[Path] = ()) -> None:
    """Raise InputError unless an output may go here."""
    if not path.parent.is_dir():
        raise InputError(f"There is no folder {path.parent} to write {path.name} in.")
    if not path.exists():
        return
    if any(source.exists() and path.samefile(source) for source in inputs):
        raise InputError(f"{path} is an input; choose another name for the output.")
    if not (path.is_file() and path.stat().st_size == 0 or _is_ours(path)):
        raise InputError(
            f"{path} already exists and was not written by this program, so it was left alone. "
            "Choose another name, or remove it."
        )


@contextmanager
def atomic_write(path: Path, inputs: Iterable[Path] = ()) -> Iterator[Path]:
    """Give a scratch path to write, and move it to `path` if all goes well."""
    refuse_to_replace(path, inputs)
    with tempfile.TemporaryDirectory(dir=path.parent, prefix=".quat_attitude-") as scratch:
        draft = Path(scratch, path.name)
        yield draft
        os.replace(draft, path)
