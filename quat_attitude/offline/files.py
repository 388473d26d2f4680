"""Settings from files and arguments, and output that appears whole or not at all."""

from __future__ import annotations

import difflib
import os
import re
import tempfile
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import yaml

from quat_attitude.offline.errors import InputError
from quat_attitude.settings import SPECS, Change

_NODE = "quat_attitude"


class _RosLoader(yaml.SafeLoader):
    """Reads 1e-5 as a number, as ROS does and YAML 1.1 does not."""


_RosLoader.add_implicit_resolver(
    "tag:yaml.org,2002:float", re.compile(r"[-+]?(\d+\.?\d*|\.\d+)[eE][-+]?\d+$"), "-+.0123456789"
)


def parse_assignments(assignments: Iterable[str]) -> Change:
    """Read `name:=value` arguments."""
    values: Change = {}
    for assignment in assignments:
        name, separator, text = assignment.partition(":=")
        if not separator:
            raise InputError(f"-p takes name:=value, not {assignment!r}.")
        values[name] = _load(text, f"-p {name}") if text else ""
    return values


def read_params_files(paths: Iterable[Path]) -> Change:
    """Read several, of which a later one wins."""
    return {name: value for path in paths for name, value in read_params_file(path).items()}


def read_params_file(path: Path) -> Change:
    """Read the node's settings from a ROS parameter file, which may serve other nodes too."""
    sections = dict(_sections(_load(path.read_bytes(), str(path)), ""))
    named = [name for name in sections if name.split("/")[-1] == _NODE]
    shared = [name for name in sections if name.split("/")[-1] in ("*", "**")]
    if len([name for name in named if "*" not in name]) > 1:
        raise InputError(f"{path} has settings for several nodes ({', '.join(named)}); keep one.")
    if not named and not shared:
        raise InputError(f"{path} has no ros__parameters under {_NODE} or /**.")
    values = {
        n: v for name in sections if name in named + shared for n, v in sections[name].items()
    }
    own = {setting for name in named for setting in sections[name]}
    # What is given to all nodes may be meant for another, unless it looks like a slip for ours.
    return {
        name: value
        for name, value in values.items()
        if not name.startswith(("qos_overrides", "start_type_description_service"))
        and (name in own or name in SPECS or difflib.get_close_matches(name, SPECS, cutoff=0.8))
    }


def _load(text: str | bytes, origin: str) -> Any:
    try:
        return yaml.load(text, _RosLoader)
    except (yaml.YAMLError, ValueError) as error:
        raise InputError(f"{origin} is not valid YAML: {' '.join(str(error).split())}") from None


def _sections(tree: Any, name: str) -> Iterator[tuple[str, Change]]:
    for key, value in tree.items() if isinstance(tree, Mapping) else ():
        if key == "ros__parameters" and isinstance(value, Mapping):
            yield name, {str(setting): each for setting, each in value.items()}
        else:
            yield from _sections(value, f"{name}/{str(key).strip('/')}")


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
