import itertools
from dataclasses import replace
from decimal import Decimal

import numpy as np
import pytest
from helpers import tumbling

from quat_attitude import estimate
from quat_attitude.offline.readers import csv_titles

MOTION = tumbling(5).with_noise()
MOTION = replace(
    MOTION, gyro=MOTION.gyro.round(6), accel=MOTION.accel.round(5), mag=MOTION.mag.round(9)
)
DIGEST = estimate(MOTION.stamp_ns, MOTION.gyro, MOTION.accel).digest
PLAIN = "stamp_ns,gx,gy,gz,ax,ay,az"
ULOG = "timestamp," + ",".join(
    f"{n}[{i}]" for n in ("gyro_rad", "accelerometer_m_s2") for i in range(3)
)
COVARIANCE = np.zeros((len(MOTION.gyro), 9))
LOST = "A message was lost!!!\n\ttotal count change:1\n\ttotal count: 1---"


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


def split(stamp_ns):
    return f"{stamp_ns // 10**9},{stamp_ns % 10**9}"


def iso(stamp_ns):
    return str(np.datetime64(stamp_ns, "ns"))


def count(stamp_ns):
    return str((65_300 + (stamp_ns - int(MOTION.stamp_ns[0])) // 10**7) % 65_536)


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
    "an Imu with no stamp, in a message that has one": text(
        "header.stamp.sec,header.stamp.nanosec,imu.header.stamp.sec,imu.header.stamp.nanosec,"
        f"{axes('imu.angular_velocity.{}')},{axes('imu.linear_acceleration.{}')}",
        lambda stamp: f"{split(stamp)},0,0",
    ),
    "the same from rostopic": text(
        "%time,field.header.stamp,field.imu.header.stamp,"
        f"{axes('field.imu.angular_velocity.{}')},{axes('field.imu.linear_acceleration.{}')}",
        lambda stamp: f"{stamp + stamp // 10**7 % 3 * 10**6},{stamp},0",
    ),
    "an Imu with a stamp, in a message with another": text(
        f"header.stamp,imu.header.stamp,{axes('imu.angular_velocity.{}')},"
        f"{axes('imu.linear_acceleration.{}')}",
        lambda stamp: f"{2 * stamp},{stamp}",
    ),
    "a date beside seconds and nanoseconds": text(
        f"time,secs,nsecs,{PLAIN[9:]}", lambda stamp: f"Tuesday,{split(stamp)}"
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
    "seconds and nanoseconds": text(f"secs,nsecs,{PLAIN[9:]}", split),
    "ISO times": text(f"time,{PLAIN[9:]}", iso),
    "ISO times with a zone": text(
        f"DateTime,{PLAIN[9:]}", lambda s: iso(s + 5400 * 10**9).replace("T", " ") + "+01:30"
    ),
    "ulog2csv": text(ULOG, lambda stamp: str(stamp // 1000)),
    "mavlogdump, with two IMUs": text(
        "timestamp,TimeUS,I,GyrX,GyrY,GyrZ,AccX,AccY,AccZ",
        lambda stamp: f"{seconds(stamp)},{stamp // 1000},0",
    ).replace("\n1700000001.0", "\n1700000001,1700000001000000,1,9,9,9,0,0,0\n1700000001.0"),
    "ros2 topic echo": "WARNING: topic [/imu] does not appear to be published yet\n"
    + text(
        "",
        lambda stamp: f"{split(stamp)},imu_link,0.0,0.0,0.0,1.0,-1.0" + ",0.0" * 8,
        (MOTION.gyro, COVARIANCE, MOTION.accel, COVARIANCE),
    ).replace("\n1700000002,0,", f"\n{LOST}\n1700000002,0,"),
    "a counter that wraps, and a stated rate": "// Sample rate: 100.0Hz\n"
    + text(f"Counter,{axes('Gyr_{}')},{axes('Acc_{}')}", count).replace(",", "\t"),
    "a header of 139 kB": text(PLAIN + "".join(f",/joints/{i}/effort" for i in range(7500))),
    "Windows": "\ufeff" + text().replace("\n", "\r\n"),
}


@pytest.mark.parametrize("form", FORMS)
def test_each_form_gives_the_clean_files_result(saved, command, form):
    summary = command.summary(saved(FORMS[form]))
    assert (summary["digest"], summary["findings"]) == (DIGEST, [])


@pytest.mark.parametrize(
    "other",
    [
        "odom_{}_m",
        "pos_{}_m",
        "motor_{}_a",
        "load_{}_g",
        "cmd_rate_{}",
        "angular_acceleration_{}",
        "gyro_{}_filtered",
        "M{} (Nm)",
        "/target/acceleration/{}",
    ],
)
def test_other_columns_are_not_taken_for_a_sensor(saved, command, other):
    columns = MOTION.gyro, MOTION.accel, MOTION.gyro[::-1] + 3
    summary = command.summary(saved(text(f"{PLAIN},{axes(other)}", columns=columns)))
    assert (summary["input"], summary["digest"], summary["findings"]) == ("CSV", DIGEST, [])

    alone = command.summary(saved(text(f"stamp_ns,gx,gy,gz,{axes(other)}")))
    without = command.summary(saved(text("stamp_ns,gx,gy,gz", columns=(MOTION.gyro,))))
    assert (alone["input"], alone["digest"]) == ("CSV", without["digest"])
    assert f"{other.format('z')!r} are not used. For ax, ay, az, give" in alone["findings"][0]


@pytest.mark.parametrize("prefix", ["", "left_"])
def test_a_unit_may_end_a_title(saved, command, prefix):
    columns = np.degrees(MOTION.gyro), MOTION.accel / 9.80665
    titles = f"{axes(prefix + 'gyro_{}_dps')},{axes(prefix + 'accel_{}_g')}"
    named = zip(PLAIN.split(",")[1:], titles.split(","), strict=True)
    options = [f"--column={role}={title}" for role, title in named if prefix]
    summary = command.summary(saved(text(f"stamp_ns,{titles}", columns=columns)), *options)
    expected = estimate(MOTION.stamp_ns, *columns, gyro_unit="deg/s", accel_unit="g")
    assert (summary["digest"], summary["findings"]) == (expected.digest, [])


@pytest.mark.parametrize("header", [f"t,p,q,r,{axes('accel_{}_g')}", "clock,p,q,r,u,v,w"])
def test_without_a_gyro_the_titles_are_listed(saved, command, header):
    said = command.refusal("replay", saved(text(f"Run 4, by the pond\n{header}")))
    titles = ", ".join(map(repr, header.split(",")))
    assert f"gx, gy, gz among {titles}; give --column gx=TITLE" in said


def test_each_title_and_unit_in_the_table_has_one_meaning():
    for row in csv_titles.TABLE:
        for role, title in itertools.product(row.roles, row.titles.split()):
            title = title.format(role[1:]).replace("*/", "/imu/")
            assert csv_titles.look_up(title)[0] == role, title
            for unit, spellings in row.units.items() if "(" not in title else ():
                for each in spellings.split():
                    written = csv_titles.look_up(f"{title} [{each}]")[2]
                    assert csv_titles.UNITS[role][csv_titles.plain(written)] == unit, each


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
        (text(f"time,{PLAIN[9:]}", lambda stamp: str(stamp // 10**9)), "too coarse"),
        (text(f"Counter,{PLAIN[9:]}", count), "states no sample rate"),
        ("ULog\x01\x125\x01" + "\0" * 99, "ulog2csv -m sensor_combined"),
        (text() + "1," * 600_000, "line 503 is longer than"),
        ("x" * 200_000 + "\n", "neither a bag nor"),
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
        (f'{PLAIN}\n0,0,0,0,0,0,"2,048"\n', "'2,048' is not a plain number"),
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


def test_an_ardupilot_log_is_named_with_its_converter(saved, command):
    assert "mavlogdump.py" in command.refusal("replay", saved("\xa3\x95\x80\x80YFMT", "latin-1"))


@pytest.mark.parametrize(
    ("header", "time", "options"),
    [
        ("secs,nsecs", split, ["--column=time=secs"]),
        ("whole,part", split, ["--column=time=whole", "--column=nanoseconds=part"]),
        (
            "t,header.stamp.sec,header.stamp.nanosec",
            lambda s: f"{s},{split(s)}",
            ["--column=time=t"],
        ),
        ("#clock", str, ["--column=time=#clock"]),
        ("n", count, ["--column=counter=n", "-p", "constant_dt:=0.01"]),
        ("Sample rate: 100 Hz\nCounter", count, ["--column=time=Counter"]),
    ],
)
def test_a_named_time_column_is_right(saved, command, header, time, options):
    summary = command.summary(saved(text(f"{header},{PLAIN[9:]}", time)), *options)
    assert (summary["digest"], summary["seconds"]) == (DIGEST, 5.0)


def test_a_counter_shows_the_samples_that_were_lost(saved, command):
    lines = FORMS["a counter that wraps, and a stated rate"].splitlines()
    summary = command.summary(saved("\n".join(lines[:200] + lines[300:])))
    assert summary["gaps"] == 1


@pytest.mark.parametrize("titles", ["w[0],w[1],w[2]", "p (raw),q (raw),r (raw)", "3,1,2"])
def test_a_column_that_the_user_names_is_usable(saved, command, titles):
    options = [f"--column=g{a}={title}" for a, title in zip("xyz", titles.split(","), strict=True)]
    summary = command.summary(saved(text(f"stamp_ns,{titles},ax,ay,az")), *options)
    assert summary["digest"] == DIGEST
    assert ["as they are" in each for each in summary["findings"]] == [True] * ("raw" in titles)


def test_the_output_never_replaces_the_input(saved, command):
    path = saved(text())
    assert "is an input" in command.refusal("replay", path, "-o", path.parent / "." / path.name)
    assert path.read_text() == text()
