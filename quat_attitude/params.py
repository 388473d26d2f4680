"""Settings from ROS parameter files and arguments, picked as ROS picks them for a node."""

from __future__ import annotations

import difflib
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from quat_attitude.ros_yaml import load_yaml, read_yaml
from quat_attitude.settings import (
    IGNORED,
    SPECS,
    UNSET,
    Change,
    SettingError,
    describe_unknown,
    is_text,
)

NODE = "quat_attitude"
ROS_OWN = ("qos_overrides", "start_type_description_service")

Sections = dict[str, Change]  # by node name, which may hold wildcards


def typed(name: str, value: object) -> object:
    """Read a setting that came as text, as `ros2 param load` sends 1e-05, [0, 0.5] and null."""
    if name not in SPECS or is_text(name) or not isinstance(value, str):
        return value
    return None if value == "None" else load_yaml(value, name)


def to_ros(value: object) -> object:
    """A parameter without a value is dumped as null, which ROS cannot read back."""
    return UNSET if value is None else list(value) if isinstance(value, tuple) else value


def parse_assignments(assignments: Iterable[str]) -> Change:
    """Read `name:=value` arguments."""
    values: Change = {}
    for assignment in assignments:
        name, separator, text = assignment.partition(":=")
        if not separator:
            raise SettingError(f"-p takes name:=value, not {assignment!r}.")
        values[name] = load_yaml(text, f"-p {name}") if text else ""
    return values


def read_sections(path: Path) -> Sections:
    sections: Sections = {}
    try:
        for name, values in _sections(read_yaml(path), ""):
            sections.setdefault(name, {}).update(values)
    except RecursionError:  # by a chain of aliases
        raise SettingError(f"{path} is nested too deeply.") from None
    return sections


def reaches(section: str, node: str) -> bool:
    """Tell whether a section is for a node. `*` stands for one name, and `**` for any number."""
    pattern = re.sub(r"(/\*\*)+", "/**", _absolute(section))
    parts = {"*": r"/\w+", "**": r"(/\w+)*"}
    regex = "".join(parts.get(part, f"/{re.escape(part)}") for part in pattern.split("/")[1:])
    return re.fullmatch(regex, _absolute(node)) is not None


def describe_unreached(sections: Sections, node: str) -> str:
    """Point out settings that look like ours and that ROS gives to no node of this name."""
    likely = _likely(sections)
    if any(reaches(name, node) for name in likely if name != "/**"):
        return ""
    others = [name for name in likely if not reaches(name, node)]
    text = f"The settings under {', '.join(others)} are not used, as this node is {node}."
    return text if others else ""


def read_files(
    paths: Sequence[Path],
    node: str | None = None,
    log: Callable[[str], None] = lambda _: None,
    option: str = "--node",
) -> Change:
    """Give the settings that a node would take from these files.

    `log` takes remarks on them. `option` is how the user names the node.
    """
    files = {path: read_sections(path) for path in paths}
    # ROS merges sections of one name, and applies them in the order of their first mention.
    merged: Sections = {}
    for sections in files.values():
        for name, values in sections.items():
            merged.setdefault(name, {}).update(values)
    chosen = _absolute(node) if node else _only_node(merged, option)
    for path, sections in files.items():
        if not any(reaches(name, chosen) for name in sections):
            others = f", only for {', '.join(sections)}; see {option}" if sections else ""
            raise SettingError(f"{path} has no ros__parameters for the node {chosen}{others}.")
    left_out = [n for n, values in merged.items() if _ours(values) and not reaches(n, chosen)]
    if left_out and not node:
        log(f"Taking the settings of {chosen}, not {', '.join(left_out)}. {option} chooses.")
    settings: Change = {}
    for section, values in merged.items():
        shared = section.endswith("*")  # so it may hold other nodes' settings, with names like ours
        for name, value in values.items() if reaches(section, chosen) else ():
            alike = difflib.get_close_matches(name, SPECS, cutoff=0.8)
            if name in SPECS or name in IGNORED or (alike and not shared):
                settings[name] = typed(name, value)  # a misspelling is refused later
            elif alike:
                log(f"Leaving {name!r} under {section} to other nodes. Ours is {alike[0]!r}.")
            elif not shared and not name.startswith(ROS_OWN):
                log(describe_unknown(name))
    return settings


def _only_node(sections: Sections, option: str) -> str:
    """Give the node that the files are for."""
    likely = _likely(sections)
    if any(map(_is_named, likely)):
        likely = [name for name in likely if _is_named(name) or name.endswith("*")]
    reached = {
        node: frozenset(name for name in likely if reaches(name, node))
        for node in map(_node_for, likely)
    }
    # /** alone, or /robot1/** beside /robot1/imu_filter, is not another node.
    nodes = {
        names: node
        for node, names in reached.items()
        if not any(names < other for other in reached.values())
    }
    if len(nodes) > 1:
        raise SettingError(
            f"There are settings for several nodes ({', '.join(nodes.values())}); choose one with "
            f"{option}."
        )
    only = _node_for(next(iter(sections))) if len(sections) == 1 else f"/{NODE}"
    return next(iter(nodes.values()), only)


def _likely(sections: Sections) -> list[str]:
    """List the sections that seem meant for us. One with mostly other names is another node's."""
    return [
        name
        for name, values in sections.items()
        if _ours(values) > len([each for each in values if not _is_general(each)]) / 2
        or (_ours(values) and name.endswith("*"))
        or _is_named(name)
    ]


def _node_for(section: str) -> str:
    """Give the plainest node that a section reaches."""
    name = re.sub(r"\*\*?$", NODE, _absolute(section))
    return name.replace("/**", "").replace("*", "any")


def _is_named(section: str) -> bool:
    return section.rpartition("/")[2] == NODE


def _is_general(name: str) -> bool:
    return name == "use_sim_time" or name.startswith(ROS_OWN)


def _ours(values: Change) -> int:
    return sum((name in SPECS or name in IGNORED) and not _is_general(name) for name in values)


def _absolute(name: str) -> str:
    return "/" + name.removeprefix("/")


def _sections(tree: Any, name: str) -> Iterator[tuple[str, Change]]:
    for key, value in tree.items() if isinstance(tree, Mapping) else ():
        if key == "ros__parameters" and isinstance(value, Mapping):
            yield name, {str(setting): each for setting, each in value.items()}
        else:
            yield from _sections(value, f"{name}/{str(key).strip('/')}" if name else str(key))
