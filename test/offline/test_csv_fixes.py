"""A CSV file's latitude, longitude and altitude."""

import numpy as np
import pytest
from helpers import rms, yaw_deg
from vehicles import RTK, Vehicle, bends, in_town

import quat_attitude

CAR = Vehicle(40, in_town, lambda t: bends(t) - 2, hz=25)
MOTION = CAR.motion.with_noise()
FIX = np.full((len(MOTION.gyro), 3), np.nan)
FIX[::5] = [event[3][:3] for event in CAR.fixes(errors=RTK)]
HELD = FIX[np.arange(len(FIX)) // 5 * 5]
LEVEL = FIX * (1, 1, np.nan)


def replayed(tmp_path, titles, cells, **options):
    table = np.c_[MOTION.gyro, MOTION.accel].tolist()
    lines = [f"stamp_ns,gx,gy,gz,ax,ay,az,{titles}"]
    for stamp_ns, imu, more in zip(MOTION.stamp_ns, table, cells.tolist(), strict=True):
        lines.append(",".join(map(str, [stamp_ns, *imu, *more])).replace("nan", ""))
    (tmp_path / "drive.csv").write_text("\n".join(lines) + "\n")
    return quat_attitude.replay(tmp_path / "drive.csv", **options)


def digest(fix=None):
    return quat_attitude.estimate(MOTION.stamp_ns, MOTION.gyro, MOTION.accel, fix=fix).digest


def test_they_give_north_with_the_bits_of_estimate(tmp_path):
    track = replayed(tmp_path, "latitude,longitude,altitude", FIX)
    assert track.digest == digest(FIX) != digest()
    assert rms(yaw_deg(track.wxyz, MOTION.truth)[-100:]) < 5


@pytest.mark.parametrize(
    ("titles", "columns", "meant"),
    [
        ("Lat (deg),Lon (deg),Alt (m)", HELD, FIX),
        ("Longitude (°),Latitude (°)", FIX[:, [1, 0]], LEVEL),
        ("gps_lat,gps_lon,altitude (ft)", FIX / (1, 1, 0.3048), FIX),
        ("lat,lng,alt,altitude", FIX[:, [0, 1, 2, 2]], LEVEL),
        ("altitude", FIX[:, 2:], None),
        ("lat", FIX[:, :1], None),
    ],
)
def test_the_ways_that_logs_have_them(tmp_path, titles, columns, meant):
    assert replayed(tmp_path, titles, columns).digest == digest(meant)


def test_other_titles_are_named(tmp_path):
    named = {"latitude": "Breite", "longitude": "Länge"}
    assert replayed(tmp_path, "Breite,Länge", FIX[:, :2], columns=named).digest == digest(LEVEL)


def test_zeros_before_the_first_fix_are_no_place(tmp_path):
    track = replayed(tmp_path, "lat,lon,alt", np.r_[np.zeros((50, 3)), HELD[50:]])
    assert rms(yaw_deg(track.wxyz, MOTION.truth)[-100:]) < 5


def test_numbers_that_are_not_degrees_are_named_and_left_out(tmp_path):
    track = replayed(tmp_path, "lat,lon", np.round(HELD[:, :2] * 1e7))
    assert track.digest == digest()
    assert sum("not in decimal degrees" in each for each in track.findings) == 1
