"""What `replay` and `demo` write and replace, and `replay` as a function."""

import csv

import numpy as np
import pytest
from helpers import rows, tumbling
from mcap.reader import make_reader
from recordings import Messages, write_bag
from rosbags.typesys import Stores, get_types_from_msg, get_typestore
from vehicles import Vehicle

import quat_attitude
from quat_attitude.simulation import ease

M = Messages()
MOTION = rows(tumbling(8).with_noise(), np.r_[:400, 500:801])


@pytest.fixture
def bag(tmp_path):
    return write_bag(tmp_path / "bag", M.imu(MOTION, "/robot/imu/data_raw"))


@pytest.mark.parametrize(
    ("arguments", "name"),
    [
        *((("replay", "-o"), name) for name in ("a.csv", "a.mcap")),
        *((("replay", "--plot"), name) for name in ("a.png", "a.svg", "a.pdf")),
        (("check", "--max-gaps=1", "--junit"), "a.xml"),
        (("check", "--max-gaps=1", "--report"), "a.html"),
    ],
    ids=lambda each: each if isinstance(each, str) else "",
)
def test_only_what_we_wrote_is_replaced(tmp_path, bag, command, arguments, name):
    path, theirs = tmp_path / name, b"stamp_ns,gx,gy,gz,ax,ay,az\n<testsuite> for quat-attitude"
    path.write_bytes(theirs)
    assert "left alone" in command.refusal(*arguments, path, bag)
    assert path.read_bytes() == theirs
    path.write_bytes(b"")
    assert command(*arguments, path, bag)[0] == command(*arguments, path, bag)[0] == 0


def test_the_demo_leaves_a_users_flight_alone(tmp_path, command):
    flight = next(write_bag(tmp_path / "bag", M.imu(MOTION), plugin="MCAP").glob("*.mcap"))
    flight = flight.rename(tmp_path / "flight.mcap")
    theirs = flight.read_bytes()
    assert "left alone" in command.refusal("demo", "-o", tmp_path)
    assert flight.read_bytes() == theirs
    assert not (tmp_path / "loop.png").exists()


def test_a_name_with_another_formats_ending_is_no_folder(tmp_path, bag, command):
    for name in ("out.parquet", "out.h5", "out.db3"):
        assert ".csv file" in command.refusal("replay", bag, "-o", tmp_path / name)
    assert command("replay", bag, "-o", tmp_path / "run_2027.01.01")[0] == 0


def test_one_mcap_file_has_the_outputs_and_the_diagnostics(tmp_path, bag, command):
    command.summary(bag, "-o", tmp_path / "out.mcap")
    found, types = {}, get_typestore(Stores.EMPTY)
    with (tmp_path / "out.mcap").open("rb") as file:
        for schema, channel, message in make_reader(file, validate_crcs=True).iter_messages():
            if channel.topic not in found:  # as a viewer would, by the file's own definitions
                types.register(get_types_from_msg(schema.data.decode(), schema.name))
            found.setdefault(channel.topic, []).append(
                types.deserialize_cdr(message.data, schema.name)
            )
    attitudes = [[getattr(m.quaternion, part) for part in "wxyz"] for m in found["/robot/attitude"]]
    assert np.array_equal(attitudes, quat_attitude.replay(bag).wxyz)
    statuses = [message.status[0] for message in found["/diagnostics"]]
    assert statuses[0].name == "robot/quat_attitude: attitude"
    assert [each.level for each in statuses[1:]] == [0, 0, 0, 1, 1, 1, 1]
    assert "1 gap was not integrated" in statuses[-1].message
    assert found["/robot/attitude/status"][-1].data.startswith("WARN | tilt")


@pytest.mark.parametrize("smooth", [False, True])
def test_the_function_gives_the_commands_track(tmp_path, command, smooth):
    car = Vehicle(12, lambda t: 8 * ease(t, 2, 7), lambda t: ease(t, 8, 11), hz=50)
    drive = rows(car.motion.with_noise(), np.r_[:400, 450:601])
    wheels = M.twists(car.odometry(hz=10), "/wheels", "nav_msgs/Odometry")
    bag, settings = write_bag(tmp_path / "bag", M.imu(drive), wheels), tmp_path / "robot.yaml"
    settings.write_text("/**:\n  ros__parameters:\n    setpoint_rpy: [0.1, 0.0, 0.0]\n")
    options = "--odometry=/wheels", "--params-file", settings, "-pkp:=2", *["--smooth"] * smooth
    summary = command.summary(bag, *options, "-o", tmp_path / "out.csv")

    track = quat_attitude.replay(
        str(bag), odometry="/wheels", params_file=settings, kp=2, smooth=smooth
    )
    assert (track.digest, track.findings) == (summary["digest"], summary["findings"])
    assert track.episodes == summary["episodes"] != []
    with (tmp_path / "out.csv").open() as file:
        titles, *lines = csv.reader(file)
    columns = track.columns()
    assert list(columns) == titles
    assert columns["stamp_ns"].tolist() == [int(line[0]) for line in lines]
    written = np.array(lines, float)[:, 1:].T
    assert np.allclose(list(columns.values())[1:], written, rtol=0, atol=1e-7)


def test_it_raises_for_what_the_command_refuses(tmp_path, bag):
    with pytest.raises(ValueError, match="no such file"):
        quat_attitude.replay(tmp_path / "none")
    with pytest.raises(ValueError, match="no setting 'gian'"):
        quat_attitude.replay(bag, gian=1)
    with pytest.raises(ValueError, match="time_unit must be"):
        quat_attitude.replay(bag, time_unit="min")
