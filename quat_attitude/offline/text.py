"""Names from outside, made safe to show."""

from __future__ import annotations

from typing import TextIO


def printable(text: str) -> str:
    """Spell out control characters, and a name's bytes that are not UTF-8."""
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in text)


def print_lines(*lines: str, file: TextIO | None = None) -> None:
    """Print lines that no name in them can split, or turn into a command to a CI runner."""
    for line in map(printable, lines):
        line = line.replace("##[", r"#\x23[").replace("##vso[", r"#\x23vso[")
        print("./" * line.lstrip().startswith("::") + line, file=file)
