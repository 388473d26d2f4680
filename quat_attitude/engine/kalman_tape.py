"""A record of each step of the Kalman filter. The smoother and the trainer read it backwards.

An entry is four little-endian int32: a tag, and a vector over one block of states. The tag has a
byte each for the entry's kind, the block, the noise that sized it, and its row.
"""

import struct
from typing import Final

from quat_attitude.core.vector import Vec
from quat_attitude.core.word import i64

# Kinds of entry.
COUPLING: Final = 0  # part of a row of F - I
KEPT: Final = 1  # factors on the block's rows of F
NOISE: Final = 2  # part of a column of √Q
JACOBIAN: Final = 3  # part of a row of H
GAIN: Final = 4  # part of P Hᵀ / √S for that row
INNOVATION: Final = 5  # √S as its bits above and below the 20th, and the innovation over √S, in Q20
REPORT: Final = 6  # part of a row that gives a published quantity
REPORT_GAIN: Final = 7  # part of P times that row, over its σ
END: Final = 8  # of a window


class KalmanTape:
    """It is no part of the engine's state, and costs nothing until it is switched on."""

    def __init__(self, on: bool) -> None:
        self.on = on
        self.noises: i64 = 0  # the rows of each sort in this window so far
        self.measurements: i64 = 0
        self._words: list[int] = []  # of the open window
        self.closed = b""  # the last whole window, until it is taken

    def add(self, kind: i64, block: i64, noise: i64, row: i64, v: Vec) -> None:
        self._words.append(pair(kind + (block << 8) + (noise << 16) + (row << 24), v[0]))
        self._words.append(pair(v[1], v[2]))

    def end_window(self) -> None:
        self.add(END, 0, 0, 0, (0, 0, 0))
        self.noises = self.measurements = 0
        self.closed = packed(self._words)


def pair(low: i64, high: i64) -> i64:
    """Put two int32 in a word, since a list costs an object for each item."""
    return high * (1 << 32) + (low & 0xFFFFFFFF)


def packed(words: list[int]) -> bytes:
    """Empty a list of words into bytes."""
    data = struct.pack(f"<{len(words)}q", *words)
    words.clear()
    return data
