"""Output that appears whole or not at all."""

from __future__ import annotations

import os
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from quat_attitude.offline.errors import InputError


@contextmanager
def whole(path: Path, inputs: Iterable[Path] = ()) -> Iterator[Path]:
    """Give a scratch path to write, and move it to `path` if all goes well."""
    for source in inputs:
        if path.exists() and source.exists() and path.samefile(source):
            raise InputError(f"{path} is an input; choose another name for the output.")
    if path.is_dir():
        raise InputError(f"{path} already exists; choose another name, or remove it.")
    if not path.parent.is_dir():
        raise InputError(f"There is no folder {path.parent} to write {path.name} in.")
    with tempfile.TemporaryDirectory(dir=path.parent, prefix=".quat_attitude-") as scratch:
        draft = Path(scratch, path.name)
        yield draft
        os.replace(draft, path)


def printable(text: str) -> str:
    """XML and fonts cannot hold control characters, or a name's bytes that are not UTF-8."""
    return "".join(each if each.isprintable() else "?" for each in text)
