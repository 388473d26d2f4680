"""A pipeline's whole state as a list of integers, and back.

The order is that of a walk through its attributes, sorted by name. It belongs to one version of
the algorithm. Configuration is not state, and counters affect no output.
"""

from __future__ import annotations

import functools
from collections.abc import Iterator

from quat_attitude.journal.block import JournalError
from quat_attitude.pipeline import Pipeline

_NOT_STATE = ("config", "counts")


def save(pipeline: Pipeline) -> list[int]:
    words: list[int] = []
    _flatten(pipeline, words)
    return words


def restore(pipeline: Pipeline, words: list[int]) -> None:
    """Overwrite a pipeline's state. Raise JournalError if the words do not fit it."""
    expected = len(save(pipeline))
    if len(words) != expected:
        raise JournalError(f"its state has {len(words)} words, not {expected}")
    _refill(pipeline, iter(words))


def _names(part: object) -> tuple[str, ...]:
    # Compiled classes have no __dict__, and list their attributes instead.
    return _sorted(getattr(part, "__mypyc_attrs__", None) or tuple(vars(part)))


@functools.cache
def _sorted(names: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(sorted(name for name in names if name not in _NOT_STATE))


def _flatten(part: object, words: list[int]) -> None:
    items = part if isinstance(part, tuple | list) else [getattr(part, n) for n in _names(part)]
    for item in items:
        if isinstance(item, int):
            words.append(item)
        else:
            _flatten(item, words)


def _refill(part: object, words: Iterator[int]) -> object:
    if isinstance(part, int):
        return type(part)(next(words))
    if isinstance(part, tuple | list):
        return type(part)(_refill(item, words) for item in part)
    for name in _names(part):
        setattr(part, name, _refill(getattr(part, name), words))
    return part
