"""The noise model's weights as a file: little-endian int16, each layer by rows."""

from __future__ import annotations

import functools
import struct
import zlib
from pathlib import Path

from quat_attitude.engine.network import Network

PATH = Path(__file__).parent.parent / "noise_model.bin"


def to_network(data: bytes) -> Network:
    return Network(list(struct.unpack(f"<{len(data) // 2}h", data)), zlib.crc32(data))


@functools.cache
def shipped() -> Network:
    return to_network(PATH.read_bytes())
