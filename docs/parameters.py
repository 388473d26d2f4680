"""Prints docs/parameters.md from the settings. `make docs` runs it."""

import json

from quat_attitude.settings import SPECS, Settings

HEAD = """# Parameters

The node, `quat-attitude -p name:=value` and `estimate(name=value)` take the same settings.
Those marked live can change while the node runs (`ros2 param set`); the rest are read at start.
To clear a setting that may be unset, give it the word `unset`, or `None` in Python.
`make docs` generates this page from `quat_attitude/settings.py`.

| Name | Default | Takes | Live | Meaning |
|---|---|---|---|---|"""


def page() -> str:
    lines = [HEAD]
    for name, spec in SPECS.items():
        value = getattr(Settings(), name)
        default = "unset" if value is None else f"`{json.dumps(value)}`"
        takes = spec.describe_range().removeprefix("a number from ").removeprefix("one of ")
        live = "yes" if spec.live else ""
        lines.append(f"| `{name}` | {default} | {takes} | {live} | {spec.help} |")
    return "\n".join(lines) + "\n"


if __name__ == "__main__":
    print(page(), end="")
