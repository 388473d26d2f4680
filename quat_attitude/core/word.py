"""The machine word: a native signed 64-bit integer when compiled, Python's int when not.

This module stays uncompiled, because mypyc cannot run the `else` branch below.
"""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from mypy_extensions import i64
else:
    i64 = int

__all__ = ["i64"]
