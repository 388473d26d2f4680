"""YAML as ROS reads it, within limits."""

from __future__ import annotations

import re
from pathlib import Path
from typing import Any

import yaml

from quat_attitude.settings import SettingError

_LARGEST = 1 << 20  # bytes
_DEEPEST = 40
_MOST_VALUES = 1_000_000


class _Loader(yaml.SafeLoader):
    """Reads 1e-5 as a number, as ROS does and YAML 1.1 does not. Refuses a tree without end."""

    def __init__(self, stream: str | bytes) -> None:
        super().__init__(stream)
        self._depth = self._values = 0
        self._sizes: dict[yaml.Node, int] = {}  # of finished nodes, with aliases expanded

    def compose_node(self, parent: Any, index: Any) -> yaml.Node:
        alias, before = self.check_event(yaml.AliasEvent), self._values
        self._depth += 1
        if self._depth > _DEEPEST:
            raise ValueError(f"it is nested more than {_DEEPEST} deep")
        node = super().compose_node(parent, index)
        self._depth -= 1
        if alias and node not in self._sizes:
            raise ValueError("it refers to itself")
        self._values += self._sizes[node] if alias else 1
        self._sizes[node] = self._values - before
        if self._values > _MOST_VALUES:
            raise ValueError(f"it has more than {_MOST_VALUES:,} values")
        return node


_Loader.add_implicit_resolver(
    "tag:yaml.org,2002:float", re.compile(r"[-+]?(\d+\.?\d*|\.\d+)[eE][-+]?\d+$"), "-+.0123456789"
)


def read_yaml(path: Path) -> Any:
    with path.open("rb") as file:
        data = file.read(_LARGEST + 1)
    if len(data) > _LARGEST:
        raise SettingError(f"{path} is over {_LARGEST >> 20} MiB, the limit for a parameter file.")
    return load_yaml(data, str(path))


def load_yaml(text: str | bytes, origin: str) -> Any:
    try:
        return yaml.load(text, _Loader)
    except (yaml.YAMLError, ValueError) as error:
        raise SettingError(f"{origin} is not valid YAML: {' '.join(str(error).split())}") from None
