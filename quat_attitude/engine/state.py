"""An object's whole state as a list of integers, and back.

The order is that in which each `__init__` sets its attributes, whatever they are named. It belongs
to one version of the algorithm. Configuration is not state, and counters and tapes affect no
output.
"""

from collections.abc import Iterator

from quat_attitude.engine.config import Config
from quat_attitude.engine.counts import Counts
from quat_attitude.engine.kalman_tape import KalmanTape


def save(whole: object) -> list[int]:
    words: list[int] = []
    _flatten(whole, words)
    return words


def restore(whole: object, words: list[int]) -> None:
    """Overwrite the state. Raise ValueError if the words do not fit it."""
    remaining = iter(words)
    try:
        _refill(whole, remaining)
    except StopIteration:
        raise ValueError(f"its state of {len(words)} words is too short") from None
    if list(remaining):
        raise ValueError(f"its state of {len(words)} words is too long")


def _names(part: object) -> list[str]:
    if isinstance(part, (Config, Counts, KalmanTape)):
        return []
    # Compiled classes have no __dict__, and list their attributes instead, a base's last.
    lineage = reversed(type(part).__mro__)
    names = [name for each in lineage for name in getattr(each, "__mypyc_attrs__", ())]
    return list(dict.fromkeys(names) or vars(part))


def _flatten(part: object, words: list[int]) -> None:
    items = part if isinstance(part, (tuple, list)) else [getattr(part, n) for n in _names(part)]
    for item in items:
        if isinstance(item, int):
            words.append(int(item))
        else:
            _flatten(item, words)


def _refill(part: object, words: Iterator[int]) -> object:
    if isinstance(part, bool):
        return next(words) != 0
    if isinstance(part, int):
        return next(words)
    if isinstance(part, (tuple, list)):
        items = [_refill(item, words) for item in part]
        return tuple(items) if isinstance(part, tuple) else items
    for name in _names(part):
        setattr(part, name, _refill(getattr(part, name), words))
    return part
