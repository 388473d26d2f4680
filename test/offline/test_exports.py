"""What loggers and phone apps write, each of one motion in its maker's units."""

import itertools

import numpy as np
import pytest
from helpers import angle_deg, tumbling

from quat_attitude import estimate, replay
from quat_attitude.floats import GRAVITY

MOTION = tumbling(8, start=2, yaw=1.0).with_noise()
T, GYRO, ACCEL, MAG = np.arange(801) / 100, MOTION.gyro, MOTION.accel, MOTION.mag * 1e6
DEGREES, G = np.degrees(GYRO), ACCEL / GRAVITY
LINEAR = ACCEL - GRAVITY * G / np.linalg.norm(G, axis=1)[:, None]
SIX, NINE = (estimate(MOTION.stamp_ns, GYRO, ACCEL, mag).wxyz for mag in (None, MOTION.mag))


def table(head, *columns, between=",", end=""):
    cells = [np.asarray(each).reshape(len(T), -1).astype(str) for each in columns]
    return "\n".join([head, *(between.join(row) + end for row in np.hstack(cells))]) + "\n"


def ticks(per_second, start=0, wraps=1 << 62):
    return (np.rint(T * per_second).astype(int) + start) % wraps


def clock(start_s, hours=24, mark="."):
    seconds, hundredths = np.divmod(ticks(100, start_s * 100), 100)
    hour = seconds // 3600 % 24 if hours == 24 else (seconds // 3600 - 1) % 12 + 1
    parts = zip(hour, seconds // 60 % 60, seconds % 60, hundredths, strict=True)
    return [f"{h:02}:{m:02}:{s:02}{mark}{rest:02}" for h, m, s, rest in parts]


DATES = ["01/31/2025"] * len(T)
BETAFLIGHT = (
    "loopIteration, time (us), gyroADC[0]{0}, gyroADC[1]{0}, gyroADC[2]{0}, "
    "accSmooth[0]{1}, accSmooth[1]{1}, accSmooth[2]{1}, flags"
)
ARTEMIS = "rtcDate,rtcTime,{}aX,aY,aZ,gX,gY,gZ,mX,mY,mZ,output_Hz,"
ARTEMIS_VALUES = 1000 * G, DEGREES, MAG * [1, -1, -1], T
DOT = "PacketCounter,SampleTimeFine,Acc_X,Acc_Y,Acc_Z,Gyr_X,Gyr_Y,Gyr_Z"
APDM = ",".join(
    f"arm/{name}/{axis}" for name in ("Acceleration", "Angular Velocity") for axis in "XYZ"
)


def explorer(resolution, per_g):
    """Its settings come first, a line each."""
    stated = {"gyroScale": np.radians(1e-6), "acc_1G": per_g}
    stated |= {"blackbox_high_resolution": int(resolution > 1) or '""'}
    stated = {f"gyro_notch_{n}": '"0,0"' for n in range(300)} | stated
    titles = BETAFLIGHT.format("", "").replace(" (us)", "").split(", ")
    head = [f'"{name}",{value}' for name, value in stated.items()]
    head.append(",".join(f'"{title}"' for title in titles))
    rates, accel = np.round(resolution * DEGREES, 2), np.rint(per_g * G)
    return table("\n".join(head), ticks(100), ticks(1e6), rates, accel, ["NaN"] * len(T))


FILES = {
    "Blackbox Explorer": (explorer(1, 2048), SIX),
    "Blackbox Explorer, in high resolution": (explorer(10, 4096), SIX),
    "Betaflight": (
        table(
            BETAFLIGHT.format("", ""),
            ticks(100),
            ticks(1e6, 45_000_000),
            DEGREES,
            np.rint(2048 * G),
            ["IDLE"] * len(T),
            between=", ",
        ),
        SIX,
    ),
    "Betaflight with units": (
        table(
            BETAFLIGHT.format(" (rad/s)", " (m/s/s)"),
            ticks(100),
            ticks(1e6),
            GYRO,
            ACCEL,
            T,
            between=", ",
        ),
        SIX,
    ),
    "Gyroflow": (
        table(
            "GYROFLOW IMU LOG\nversion,1.3\nid,x\norientation,YxZ\ntscale,0.0001\n"
            "gscale,0.00025\nascale,5e-4\nmscale,0.001\nt,gx,gy,gz,ax,ay,az,mx,my,mz",
            ticks(1e4),
            np.rint(GYRO * 4000),
            np.rint(G * 2000),
            np.rint(MAG * 10),
        ),
        NINE,
    ),
    "Movella DOT, whose clock wraps": (
        table(
            f"sep=,\nOutputRate:,100Hz\n\n{DOT}",
            ticks(100),
            ticks(1e6, (1 << 32) - 3_000_000, 1 << 32),
            ACCEL,
            DEGREES,
            between=", ",
        ),
        SIX,
    ),
    "MT Manager, with the same titles": (
        table(f"// Update Rate: 100.0Hz\n{DOT}", ticks(100), ticks(1e4), ACCEL, GYRO).replace(
            ",", "\t"
        ),
        SIX,
    ),
    "Artemis over midnight": (
        table(ARTEMIS.format(""), DATES, clock(86_396), *ARTEMIS_VALUES, end=","),
        NINE,
    ),
    "Artemis past 12:59": (
        table(ARTEMIS.format(""), DATES, clock(46_796, 12), *ARTEMIS_VALUES, end=","),
        NINE,
    ),
    "Artemis with micros": (
        table(
            ARTEMIS.format("micros,"),
            DATES,
            ["00:00:00.00"] * len(T),
            ticks(1e6),
            *ARTEMIS_VALUES,
            end=",",
        ),
        NINE,
    ),
    "Physics Toolbox": (
        table("time,gFx,gFy,gFz,ax,ay,az,wx,wy,wz,Speed (m/s)", T, G, LINEAR, GYRO, T),
        SIX,
    ),
    "Physics Toolbox by the clock": (
        table(
            "time;gFx;gFy;gFz;wx (rad/s);wy (rad/s);wz (rad/s);Bx;By;Bz",
            clock(50_000, mark=":"),
            G,
            GYRO,
            MAG,
            between=";",
        ).replace(".", ","),
        NINE,
    ),
    "APDM": (
        table(
            f"Test Name:,Turn\nSample Rate:,100,Hz\nTime,{APDM},arm/Orientation/Scalar,"
            f"arm/Orientation/X,arm/Orientation/Y,arm/Orientation/Z\n"
            f"s{',m/s^2' * 3}{',rad/s' * 3},,,,",
            T,
            ACCEL,
            GYRO,
            MOTION.truth,
        ),
        SIX,
    ),
    "an orientation that is text, twice or left off": (
        table(
            "t,gx,gy,gz,ax,ay,az,qw,qx,qy,qz", T, GYRO, ACCEL, [["invalid"] * 4] * len(T)
        ).replace(",invalid" * 4, "", 5),
        SIX,
    ),
    "two orientations": (
        table(
            "t,gx,gy,gz,ax,ay,az,qw,qx,qy,qz,quat_w,quat_x,quat_y,quat_z",
            T,
            GYRO,
            ACCEL,
            MOTION.truth,
            MOTION.truth,
        ),
        SIX,
    ),
    "a first row without a time": (
        table("t,gx,gy,gz,ax,ay,az\n,0,0,0,0,0,9.8", T, GYRO, ACCEL),
        SIX,
    ),
}


@pytest.mark.parametrize(("text", "expected"), FILES.values(), ids=FILES)
def test_an_export_reads_as_it_is(tmp_path, text, expected):
    (tmp_path / "log.txt").write_text(text)
    track = replay(tmp_path / "log.txt")
    assert angle_deg(track.wxyz, expected).max() < 0.2
    assert np.all(np.diff(track.stamp_ns) == 10**7)
    assert track.findings == []


SAVED_AGAIN = {
    "a sep= line": lambda text: f"sep=,\n{text}",
    "CR line ends": lambda text: text.replace("\n", "\r"),
    "spaces after commas": lambda text: text.replace(",", ", "),
    "titles as words": lambda text: text.replace(
        DOT, "Packet Counter, Sample Time Fine, Acc X, Acc Y, Acc Z, Gyr X, Gyr Y, Gyr Z"
    ),
}


@pytest.mark.parametrize(
    ("name", "change"),
    [
        *itertools.product(
            ["Gyroflow", "Blackbox Explorer", "MT Manager, with the same titles"],
            ["a sep= line", "CR line ends", "spaces after commas"],
        ),
        *itertools.product(["Movella DOT, whose clock wraps"], SAVED_AGAIN),
    ],
)
def test_an_export_that_was_saved_again_gives_the_same_bits(tmp_path, name, change):
    (tmp_path / "clean.csv").write_text(FILES[name][0])
    (tmp_path / "again.csv").write_bytes(SAVED_AGAIN[change](FILES[name][0]).encode())
    assert replay(tmp_path / "again.csv").digest == replay(tmp_path / "clean.csv").digest


def test_a_movella_dot_without_gravity_has_rates_in_degrees_all_the_same(tmp_path):
    head = "PacketCounter,SampleTimeFine,Quat_W,Quat_X,Quat_Y,Quat_Z,Gyr_X,Gyr_Y,Gyr_Z"
    text = table(f"sep=,\n\n{head}", ticks(100), ticks(1e6), MOTION.truth, DEGREES)
    (tmp_path / "log.csv").write_text(text)
    track = replay(tmp_path / "log.csv")
    assert np.allclose(track.rate, GYRO, atol=1e-6)
    assert angle_deg(track.wxyz, MOTION.truth).max() < 0.01


def test_a_part_of_a_magnetometer_is_left_out_and_named(tmp_path):
    (tmp_path / "log.csv").write_text(table("t,gx,gy,gz,ax,ay,az,mx", T, GYRO, ACCEL, T))
    track = replay(tmp_path / "log.csv")
    assert np.array_equal(track.wxyz, SIX)
    assert "'mx' is not used" in track.findings[0]


def test_a_scale_that_is_no_number_is_refused(tmp_path, command):
    (tmp_path / "a.gcsv").write_text(FILES["Gyroflow"][0].replace("0.00025", "1/4000"))
    assert "its gscale of '1/4000'" in command.refusal("replay", tmp_path / "a.gcsv")


def phyphox(unit, values, offset=0.0):
    return table(",".join(['"Time (s)"', *(f'"{a} ({unit})"' for a in "XYZ")]), T + offset, values)


def logger(values):
    return table("time,seconds_elapsed,z,y,x", MOTION.stamp_ns, T, values[:, ::-1])


def ios(standardised):
    sign = 1 if standardised == "true" else -1
    return {
        "Gyroscope": logger(GYRO),
        "Accelerometer": logger(sign * LINEAR),
        "Gravity": logger(sign * (ACCEL - LINEAR)),
        "TotalAcceleration": "",
        "Metadata": f"version,platform,standardisation\n3,ios,{standardised}\n",
    }


FOLDERS = {
    "phyphox": (
        {
            "Gyroscope": phyphox("rad/s", GYRO),
            "Accelerometer": phyphox("m/s^2", ACCEL, 0.003),
            "Magnetometer": phyphox("µT", MAG),
        },
        NINE,
    ),
    "Android": (
        {
            "Gyroscope": logger(GYRO),
            "Accelerometer": logger(LINEAR),
            "TotalAcceleration": logger(ACCEL),
        },
        SIX,
    ),
    "iOS": (ios("false"), SIX),
    "iOS, from a spreadsheet": (
        {name: text.replace(",", ";") for name, text in ios("false").items()},
        SIX,
    ),
    "iOS, standardised": (ios("true"), SIX),
}


def write(folder, files):
    for name, text in files.items():
        (folder / f"{name}.csv").write_text(text, encoding="utf-8")
    return folder


@pytest.mark.parametrize(("files", "expected"), FOLDERS.values(), ids=FOLDERS)
def test_a_folder_with_a_file_for_each_sensor(tmp_path, command, files, expected):
    track = replay(write(tmp_path, files))
    assert angle_deg(track.wxyz, expected).max() < 0.01
    assert track.findings == []
    assert command("check", tmp_path, "--fail-on=warning")[1].count("ok ") == 1


def test_a_folder_without_gravity_or_with_a_bad_cell_says_which_file(tmp_path, command):
    write(tmp_path, {"Gyroscope": logger(GYRO), "Accelerometer": logger(LINEAR)})
    assert "export TotalAcceleration.csv, or" in command.refusal("replay", tmp_path)
    write(tmp_path, {"TotalAcceleration": logger(ACCEL).replace(",0.5,", ",0.5,x")})
    assert "TotalAcceleration.csv: line 52" in command.refusal("replay", tmp_path)
