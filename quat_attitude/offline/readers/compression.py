"""Undoes a bag's compression. Each library is imported only when a file needs it."""

from __future__ import annotations

import shutil
from pathlib import Path
from types import ModuleType

from quat_attitude.offline.errors import InputError, needing


def inflate(compression: str, data: bytes, limit: int) -> bytes:
    """Give at most `limit` bytes, whatever size the data asks for."""
    if compression == "zstd":
        reader = _zstandard().ZstdDecompressor().stream_reader(data, read_across_frames=True)
        data = reader.read(limit)
    elif compression == "lz4":
        with needing("lz4", "it is compressed with LZ4"):
            import lz4.frame
        data = lz4.frame.LZ4FrameDecompressor().decompress(data, limit)
    return data


def inflate_file(path: Path, plain: Path) -> None:
    zstandard = _zstandard()
    try:
        with zstandard.open(path, "rb") as source, plain.open("wb") as target:
            shutil.copyfileobj(source, target)
    except zstandard.ZstdError as error:
        raise InputError(f"{path.name} is damaged ({error})") from None


def _zstandard() -> ModuleType:
    with needing("zstandard", "it is compressed with zstd"):
        import zstandard
    return zstandard
