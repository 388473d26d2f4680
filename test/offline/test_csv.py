from dataclasses import replace
from decimal import Decimal

import numpy as np
import pytest
from helpers import tumbling

from quat_attitude import estimate

MOTION = tumbling(5).with_noise()
MOTION = replace(
    MOTION, gyro=MOTION.gyro.round(6), accel=MOTION.accel.round(5), mag=MOTION.mag.round(9)
)
DIGEST = estimate(MOTION.stamp_ns, MOTION.gyro, MOTION.accel).digest
PLAIN = "stamp_ns,gx,gy,gz,ax,ay,az"


def axes(pattern):
    return ",".join(pattern.format(axis) for axis in "xyz")


def text(header=PLAIN, time=str, columns=(MOTION.gyro, MOTION.accel)):
    lines = [
        ",".join([time(stamp), *map(repr, row)])
        for stamp, row in zip(MOTION.stamp_ns.tolist(), np.hstack(columns).tolist(), strict=True)
    ]
    return "\n".join([header, *lines]) + "\n"


def seconds(stamp_ns):
    return str(Decimal(stamp_ns) / 10**9)


@pytest.fixture
def saved(tmp_path):
    def save(content, encoding="utf-8"):
        (tmp_path / "imu.csv").write_bytes(content.encode(encoding))
        return tmp_path / "imu.csv"

    return save


FORMS = {
    "plain": text(),
    "EuRoC": text(f"#timestamp [ns],{axes('w_RS_S_{} [rad s^-1]')},{axes('a_RS_S_{} [m s^-2]')}"),
    "rostopic": text(
        f"%time,field.header.stamp,{axes('field.angular_velocity.{}')},"
        f"{axes('field.linear_acceleration.{}')}",
        lambda stamp: f"{stamp + 5000},{stamp}",
    ),
    "PlotJuggler": text(
        "__time,/imu/header/stamp/sec,/imu/header/stamp/nanosec,"
        f"{axes('/imu/angular_velocity/{}')},{axes('/imu/linear_acceleration/{}')}",
        lambda stamp: (
            f"{seconds(stamp - 999)},,,,,,,,\n{seconds(stamp)},{stamp // 10**9},{stamp % 10**9}"
        ),
    ),
    "seconds, unstated": text(f"time,{axes('gyro_{}')},{axes('accel_{}')}", seconds),
    "milliseconds, unstated": text(
        f"Timestamp,{axes('Gyr{}')},{axes('Acc{}')}", lambda s: str(s // 10**6)
    ),
    "exponents": text(time=lambda stamp: f"{Decimal(stamp):.14E}"),
    "semicolons and decimal commas": text().replace(",", ";").replace(".", ","),
    "tabs": text().replace(",", "\t"),
    "quoted decimal commas": "\n".join(
        ",".join(f'"{cell.replace(".", ",")}"' for cell in line.split(","))
        for line in text().split()
    ),
    "title and empty rows": "IMU run, day 2\n\n" + text().replace("\n", "\n,,,,,,\n\n", 9),
    "a row of units": text(f"time,{PLAIN[9:]}\nns,rad/s,rad/s,rad/s,m/s²,m/s²,m/s²"),
    "grouped stamps": text(time=lambda stamp: f'"{stamp:,}"'),
    "Windows": "\ufeff" + text().replace("\n", "\r\n"),
}


@pytest.mark.parametrize("form", FORMS)
def test_each_form_gives_the_clean_files_result(saved, command, form):
    summary = command.summary(saved(FORMS[form]))
    assert (summary["digest"], summary["findings"]) == (DIGEST, [])


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
def test_units_come_from_the_header(saved, command, encoding):
    columns = np.degrees(MOTION.gyro), MOTION.accel / 9.80665, MOTION.mag * 1e6
    header = f"Time (s),{axes('Gyroscope {} (°/s)')},{axes('Accelerometer {} (g)')},"
    path = saved(text(header + axes("Magnetometer {} (µT)"), seconds, columns), encoding)
    expected = estimate(
        MOTION.stamp_ns, *columns[:2], columns[2] * 1e-6, gyro_unit="deg/s", accel_unit="g"
    )
    assert command.summary(path)["digest"] == expected.digest


@pytest.mark.parametrize("header", ["clock,p,q,r,u,v,w", ""])
def test_columns_can_be_named_or_numbered(saved, command, header):
    path = saved(text(header))
    assert "--column" in command.refusal("replay", path)
    titles = header.split(",") if header else range(1, 8)
    roles = ["time", *PLAIN.split(",")[1:]]
    options = [f"--column={role}={title}" for role, title in zip(roles, titles, strict=True)]
    assert command.summary(path, *options)["digest"] == DIGEST


@pytest.mark.parametrize(
    "tail", [",0.1,0", ",0,0,0,0,0,-", ",0,0,0,0,0,9" + "\0" * 400_000], ids=len
)
def test_a_last_line_cut_short_is_left_out_and_mentioned(saved, command, tail):
    summary = command.summary(saved(text() + "1700000005010000000" + tail))
    assert summary["digest"] == DIGEST
    assert "cut off in line 503" in summary["findings"][0]


@pytest.mark.parametrize(
    ("content", "reason"),
    [
        (PLAIN, "no rows"),
        (text().replace("\n17000000030", '\n"17000000030', 1), "line 302 is not CSV"),
        (text().encode("utf-16").decode("latin-1"), "UTF-8"),
        (text().replace(",gz", ",other"), "no column was found for gz"),
        (text(time=lambda stamp: f"{stamp:.5E}"), "rounded"),
        (
            text(PLAIN.replace("stamp_ns", "t"), lambda s: str(s // 10**7 * 150 % 10**9)),
            "--time-unit",
        ),
        (text() + "1700000005010000000,0,0,oops,0,0,9.8", "line 503, column 'gz': 'oops'"),
        (text() + '1700000005010000000,0,0,"1,234",0,0,9.8', "'1,234' is not a plain number"),
        (text() + "12:30:01,0,0,0,0,0,9.8", "is not a time"),
        (text().replace(".", ","), "more columns than the header"),
        (text(PLAIN.replace("ax", "ax (furlongs)")), "unit of column"),
        (
            text(PLAIN + ",gyro_x", columns=(MOTION.gyro, MOTION.accel, MOTION.mag[:, :1])),
            "could be gx",
        ),
    ],
    ids=lambda value: value if len(value) < 40 else "",
)
def test_what_is_ambiguous_or_wrong_is_named(saved, command, content, reason):
    assert reason in command.refusal("replay", saved(content))


def test_the_output_never_replaces_the_input(saved, command):
    path = saved(text())
    assert "is an input" in command.refusal("replay", path, "-o", path.parent / "." / path.name)
    assert path.read_text() == text()
