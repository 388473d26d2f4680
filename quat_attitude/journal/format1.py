"""Migrates a block of format 1, which release 0.1.0 wrote, to the records of format 2.

Such a block has no checkpoint, only the state of algorithm 1: 893 words, whose places and formats
are given here. Nothing in this file follows the engine, so none of it may change with it.
"""

from __future__ import annotations

import math
import struct
from collections.abc import Iterator

from quat_attitude.journal import records
from quat_attitude.settings import Change, recorded

_WORDS = struct.Struct("<893q")
_SIZE = struct.Struct("<I")
_VALUE_COUNTS = {1: 10, 2: 3, 3: 4, 4: 7, 5: 4, 6: 0, 7: 0, 8: 0, 10: 6}
_IMU, _SETTINGS, _IMU_ALONE = 1, 9, 10

_Q30, _RADIAN, _TESLA = 2.0**30, 2.0**32 / math.tau, 2.0**20 * 1e6
_TILT_COVARIANCE, _COMPASS_COVARIANCE, _REFERENCE_COVARIANCE = 104, 395, 605  # rows of 15 words
_UNMODELLED_STDDEV = 1 / 170


def migrate_preamble(plain: bytes) -> bytes:
    end = _SIZE.size + _SIZE.unpack_from(plain)[0]
    # The settings come first. The mounting and set-point after them are in the state as well.
    kind, body = next(_split(plain[_SIZE.size : end]), (0, b""))
    if kind != records.SETTINGS:
        raise ValueError("no settings")
    checkpoint = _checkpoint(records.unpack_json(body), _WORDS.unpack(plain[end:]))
    return records.pack(kind, body) + records.pack_json(records.CHECKPOINT, checkpoint)


def migrate_records(data: bytes) -> bytes:
    return b"".join(records.pack(kind, body) for kind, body in _split(data))


def _split(data: bytes) -> Iterator[tuple[int, bytes]]:
    end = 0
    while end < len(data):
        kind, start = data[end], end + 1
        if kind == _SETTINGS:
            kind, start = records.SETTINGS, start + _SIZE.size
            end = start + _SIZE.unpack_from(data, start - _SIZE.size)[0]
        elif kind in _VALUE_COUNTS:
            end = start + 16 + 8 * _VALUE_COUNTS[kind]
        else:
            raise ValueError(f"a record of kind {kind}")
        if end > len(data):
            raise ValueError("a record is cut short")
        yield _IMU if kind == _IMU_ALONE else kind, data[start:end]


def _checkpoint(stated: Change, words: tuple[int, ...]) -> Change:
    settings = recorded(stated)

    def amounts(first: int, count: int, per_unit: float) -> list[float]:
        return [word / per_unit for word in words[first : first + count]]

    def stddevs(covariance: int, state: int, per_unit: float) -> list[float]:
        diagonal = words[covariance + 16 * state :: 16][:3]
        return [math.sqrt(max(0, variance)) / per_unit for variance in diagonal]

    def angle(binary: float) -> float:
        return math.remainder(binary / _RADIAN, math.tau)

    def published(variance: int) -> float:
        return math.sqrt(min(3.0, max(0, variance) / _Q30 / _Q30))

    source = ("auto", "fusion", "gyro", "input")[words[887] % 4]
    rates_fault = (words[851] or words[867]) and source != "input"
    guessing_g = words[835] and not words[845]
    trusted = words[774] and words[85] <= 30 * 10**9 and not (rates_fault or guessing_g)
    heading_source, yaw_variance = "none", words[830]
    if words[640]:
        heading_source, yaw_variance = "reference", words[_REFERENCE_COVARIANCE]
    elif words[585]:
        heading_source, yaw_variance = "magnetometer", words[587]
    yaw_offset = (settings.yaw_offset - settings.declination) * _RADIAN
    mag_bias = settings.mag_bias_x, settings.mag_bias_y, settings.mag_bias_z
    return {
        "clock_started": bool(words[23]),
        "stamp_ns": words[22],
        "arrival_ns": words[13],
        "period_ns": words[18],
        "timed_by_arrival": bool(words[14]),
        "gyro_unit": settings.gyro_unit,
        "accel_unit": "g" if words[835] else "m/s^2",
        "gravity_present": bool(words[839] and words[845]),
        "mounted": bool(words[69]),
        "mounting_wxyz": amounts(70, 4, _Q30),
        "started": not words[51],
        "age_ns": words[80],
        "source": source,
        "trusted": bool(trusted),
        "attitude_wxyz": _product(amounts(770, 4, _Q30), amounts(779, 4, _Q30)),
        "tilt_stddev": published(words[794] + (2**30 // 170) ** 2),
        "yaw_stddev": max(published(yaw_variance), _UNMODELLED_STDDEV),
        "heading_source": heading_source,
        "heading_offset": angle(words[641]),
        "heading_to_go": angle(words[642] - words[641]),
        "heading_zero": angle(words[643]),
        "north": math.pi / 2 if settings.world_frame == "enu" else 0.0,
        "yaw_offset": angle(-yaw_offset if settings.world_frame == "ned" else yaw_offset),
        "gyro_bias": amounts(86, 3, _Q30),
        "gyro_bias_stddev": stddevs(_TILT_COVARIANCE, 3, _Q30),
        "gyro_scale": amounts(345, 3, _Q30),
        "gyro_scale_stddev": stddevs(_TILT_COVARIANCE, 6, _Q30),
        "accel_bias": amounts(337, 3, _Q30),
        "accel_bias_stddev": stddevs(_TILT_COVARIANCE, 9, _Q30),
        "field": amounts(561, 3, _TESLA),
        "field_stddev": stddevs(_COMPASS_COVARIANCE, 0, _TESLA),
        "iron": [a + b for a, b in zip(amounts(567, 3, _TESLA), mag_bias, strict=True)],
        "iron_stddev": stddevs(_COMPASS_COVARIANCE, 6, _TESLA),
        "mag_delay": words[560] / _Q30,
        "has_setpoint": bool(words[34]),
        "setpoint_wxyz": amounts(38, 4, _Q30),
        "setpoint_expires": bool(words[33]),
        "setpoint_arrival_ns": words[42],
        "command_integral": amounts(35, 3, 2.0**40),
    }


def _product(a: list[float], b: list[float]) -> list[float]:
    aw, ax, ay, az = a
    bw, bx, by, bz = b
    return [
        aw * bw - ax * bx - ay * by - az * bz,
        aw * bx + ax * bw + ay * bz - az * by,
        aw * by - ax * bz + ay * bw + az * bx,
        aw * bz + ax * by - ay * bx + az * bw,
    ]
