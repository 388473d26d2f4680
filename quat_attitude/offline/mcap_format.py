"""The parts of the MCAP format that are read and written here. See https://mcap.dev/spec."""

from __future__ import annotations

import struct
from collections.abc import Iterator
from typing import Any

MAGIC = b"\x89MCAP0\r\n"
RECORD = struct.Struct("<BQ")  # opcode, length

HEADER, FOOTER, SCHEMA, CHANNEL, MESSAGE, CHUNK, MESSAGE_INDEX, CHUNK_INDEX = range(1, 9)
STATISTICS, DATA_END = 0x0B, 0x0F

# Each record's fields as `struct` codes. "s" and "S" are bytes after a 32-bit or a 64-bit length.
_FIELDS = {
    HEADER: "ss",  # profile, library
    SCHEMA: "Hsss",  # id, name, encoding, definition
    CHANNEL: "HHsss",  # id, schema's id, topic, encoding, metadata
    CHUNK: "QQQIsS",  # first and last time, plain size, CRC, compression, records
    MESSAGE_INDEX: "Hs",  # channel, and each message's time and offset
    # First and last time, offset, size, message indexes' offsets and size, compression, two sizes.
    CHUNK_INDEX: "QQQQsQsQQ",
    # Numbers of messages, schemas, channels, attachments, metadata and chunks; times; counts.
    STATISTICS: "QHIIIIQQs",
    DATA_END: "I",  # CRC
    FOOTER: "QQI",  # where the summary and its offsets start, and its CRC
}
_LENGTHS = {"s": "I", "S": "Q"}
_BY_CHANNEL = struct.Struct("<HQ")


def records(data: bytes) -> Iterator[tuple[int, int, int]]:
    """Give each record's opcode, and where its body starts and ends."""
    end, size = 0, len(data)
    while end < size:
        opcode, length = RECORD.unpack_from(data, end)
        start = end + RECORD.size
        end = start + length
        if end > size:
            raise ValueError("a record runs past the end of its chunk")
        yield opcode, start, end


def unpack(opcode: int, body: bytes) -> list[Any]:
    fields: list[Any] = []
    at = 0
    for code in _FIELDS[opcode]:
        number = "<" + _LENGTHS.get(code, code)
        (value,) = struct.unpack_from(number, body, at)
        at += struct.calcsize(number)
        fields.append(body[at : at + value] if code in _LENGTHS else value)
        at += value if code in _LENGTHS else 0
    if at > len(body):
        raise ValueError("a field runs past the end of its record")
    return fields


def pack(opcode: int, *fields: Any) -> bytes:
    body = b""
    for code, value in zip(_FIELDS[opcode], fields, strict=True):
        if code in _LENGTHS:
            body += struct.pack("<" + _LENGTHS[code], len(value)) + value
        else:
            body += struct.pack("<" + code, value)
    return RECORD.pack(opcode, len(body)) + body


def unpack_by_channel(field: bytes) -> dict[int, int]:
    """Read a map from channels to counts or offsets."""
    return dict(_BY_CHANNEL.iter_unpack(field))


def pack_by_channel(numbers: dict[int, int]) -> bytes:
    return b"".join(_BY_CHANNEL.pack(*each) for each in numbers.items())
