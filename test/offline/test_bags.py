import shutil
import sqlite3
from dataclasses import replace

import numpy as np
import pytest
from helpers import angle_deg, rotation, rows, still, tumbling, wxyz, yaw_deg
from matplotlib.image import imread
from recordings import ROS1, Messages, read_bag, write_bag

from quat_attitude import estimate
from quat_attitude.floats import turn
from quat_attitude.simulation import demo_flight

MOTION = tumbling(8, yaw=1.0).with_noise(gyro_bias=(0.005, 0, 0))
TRACK = estimate(MOTION.stamp_ns, MOTION.gyro, MOTION.accel, MOTION.mag)
SIX_AXES = estimate(MOTION.stamp_ns, MOTION.gyro, MOTION.accel)
M = Messages()


def nine_axes(path, motion=MOTION, **options):
    return write_bag(path, M.imu(motion), M.mag(motion), **options)


def table(path):
    return np.genfromtxt(path, delimiter=",", names=True, dtype=None)


def attitudes(path):
    return np.array(table(path)[["qw", "qx", "qy", "qz"]].tolist(), float)


@pytest.mark.parametrize("plugin", ["SQLITE3", "MCAP"])
@pytest.mark.parametrize("compression", [None, "FILE", "MESSAGE"])
def test_every_way_to_name_a_ros2_bag_gives_the_same_bits(tmp_path, command, plugin, compression):
    bag = nine_axes(tmp_path / "run", plugin=plugin, compression=compression)
    bag = bag.rename(tmp_path / "run #1 ü")
    (file,) = (each for each in bag.iterdir() if each.name != "metadata.yaml")
    for path in (bag, bag / "metadata.yaml", file):
        summary = command.summary(path)
        assert (summary["digest"], summary["findings"]) == (TRACK.digest, [])
    (bag / "metadata.yaml").unlink()
    assert command.summary(bag)["digest"] == TRACK.digest


@pytest.mark.parametrize("frame", ["", "/imu", "abcdefg", "é" * 9])
def test_ros1_bags_and_any_frame_name(tmp_path, command, frame):
    old = Messages(ROS1)
    for name, m in (("a.bag", old), ("b", M)):
        bag = write_bag(tmp_path / name, m.imu(MOTION, frame=frame), m.mag(MOTION))
        assert command.summary(bag)["digest"] == TRACK.digest


def test_a_split_bag_is_read_in_order(tmp_path, command):
    (tmp_path / "whole").mkdir()
    for number in range(11):
        part = nine_axes(tmp_path / str(number), rows(MOTION, slice(75 * number, 75 * number + 75)))
        shutil.move(next(part.glob("*.db3")), tmp_path / "whole" / f"run_{number}.db3")
    assert command.summary(tmp_path / "whole")["digest"] == TRACK.digest


@pytest.mark.parametrize("plugin", ["SQLITE3", "MCAP"])
def test_a_bag_cut_off_by_a_power_loss_is_replayed_as_far_as_it_goes(tmp_path, command, plugin):
    motion = tumbling(80).with_noise()
    bag = write_bag(tmp_path / "bag", M.imu(motion), plugin=plugin)
    (bag / "metadata.yaml").unlink()
    (file,) = bag.iterdir()
    file.write_bytes(file.read_bytes()[: file.stat().st_size * 9 // 10])
    summary = command.summary(bag)
    kept = rows(motion, slice(summary["samples"]))
    assert 2000 < summary["samples"] < 8000
    assert summary["digest"] == estimate(kept.stamp_ns, kept.gyro, kept.accel).digest
    assert f"ends {(summary['samples'] - 1) / 100:.2f} s in" in summary["findings"][0]


def test_messages_still_in_sqlites_log_are_not_lost(tmp_path, command):
    file = next(write_bag(tmp_path / "bag", M.imu(MOTION)).glob("*.db3"))
    database = sqlite3.connect(file, isolation_level=None)
    late = database.execute("SELECT * FROM messages WHERE id > 400").fetchall()
    database.executescript("DELETE FROM messages WHERE id > 400; PRAGMA journal_mode = WAL;")
    database.executemany("INSERT INTO messages VALUES (?, ?, ?, ?)", late)
    shutil.copytree(file.parent, tmp_path / "crashed")
    database.close()
    assert command.summary(tmp_path / "crashed")["digest"] == SIX_AXES.digest


def test_topics_are_found_or_asked_for(tmp_path, command):
    other = still(1)
    bag = write_bag(
        tmp_path / "a",
        M.imu(MOTION, "/left/imu"),
        M.mag(MOTION, "/right/mag"),
        M.imu(other, "/right/imu"),
    )
    assert "/left/imu, /right/imu); choose one with --topic" in command.refusal("replay", bag)
    assert command.summary(bag, "--topic", "left/imu")["digest"] == SIX_AXES.digest
    assert "no Imu topic /nope" in command.refusal("replay", bag, "--topic", "/nope")
    bag = write_bag(tmp_path / "b", M.imu(MOTION, "/r1/imu/data_raw"), M.imu(other, "/r1/imu/data"))
    assert command.summary(bag)["digest"] == SIX_AXES.digest


def test_minus_one_is_honoured_on_each_covariance(tmp_path, command):
    def findings(marks):
        return " ".join(
            command.summary(write_bag(tmp_path / str(marks), M.imu(MOTION, marks=marks)))[
                "findings"
            ]
        )

    assert "driver's orientation is used" in findings((0, -1, 0))
    assert "driver's orientation is used" in findings((0, 0, -1))
    assert "only the gyro is used" in findings((-1, 0, -1))
    bag = write_bag(tmp_path / "none", M.imu(MOTION, marks=(-1, -1, 0)))
    assert "no angular rates" in command.refusal("replay", bag)


def test_the_mounting_comes_from_tf_static(tmp_path, command):
    first, second = turn([0.3, 0, 0]), turn([0, 1.0, 0.5])
    links = []
    for parent, child, q in (("base", "arm", first), ("/arm", "imu_link", second)):
        ((_, _, link),) = M.oriented([0], [q], "", "geometry_msgs/TransformStamped", child)
        link.header.frame_id = parent
        links.append(link)
    tf = [("/tf_static", MOTION.stamp_ns[300], M.make("tf2_msgs/TFMessage", links))]
    bag, out = write_bag(tmp_path / "bag", M.imu(MOTION), tf), tmp_path / "out.csv"
    command.summary(bag, "-p", "base_frame:=base", "-o", out)
    rpy = (rotation(first) * rotation(second)).as_euler("xyz")
    expected = estimate(MOTION.stamp_ns, MOTION.gyro, MOTION.accel, mounting_rpy=rpy)
    apart = angle_deg(attitudes(out), expected.wxyz)
    assert apart[0] < 1e-5
    assert apart.max() < 1e-3  # the two mountings differ in a last bit, which the start magnifies
    assert "does not join 'nose'" in command.refusal("replay", bag, "-p", "base_frame:=nose")
    bare = write_bag(tmp_path / "bare", M.imu(MOTION))
    assert "it has no /tf_static" in command.refusal("replay", bare, "-p", "base_frame:=base")


def test_the_csv_holds_the_exact_attitudes(tmp_path, command):
    bag, out = nine_axes(tmp_path / "bag"), tmp_path / "out.csv"
    command.summary(bag, "-o", out)
    assert out.read_text().startswith("stamp_ns,qw,qx,qy,qz,")
    assert np.array_equal(table(out)["stamp_ns"], TRACK.stamp_ns)
    assert np.array_equal(attitudes(out), TRACK.wxyz)
    pitch = rotation(TRACK.wxyz).as_euler("xyz")[:, 1]
    np.testing.assert_allclose(table(out)["euler_y"], pitch, atol=1e-7)
    command.summary(bag, "-o", out, "--q16")
    assert np.abs(attitudes(out) - TRACK.wxyz * 65536).max() <= 0.5
    assert np.abs(table(out)["euler_y"] - pitch * 32768 / np.pi).max() <= 0.501


def test_the_output_bag_has_the_nodes_topics(tmp_path, command):
    stamps, target = MOTION.stamp_ns[::10], turn([0.2, 0, 0])
    setpoints = M.oriented(
        stamps, [target] * 81, "/attitude/setpoint", "geometry_msgs/QuaternionStamped"
    )
    kind = "geometry_msgs/PoseWithCovarianceStamped"
    references = M.oriented(stamps, MOTION.truth[::10], "/attitude/reference", kind)
    bag = write_bag(tmp_path / "bag", M.imu(MOTION), setpoints, references)
    command.summary(bag, "-o", tmp_path / "out #1", "-p", "remove_gravity_vector:=true")
    found = read_bag((tmp_path / "out #1").rename(tmp_path / "out"))
    names = ("", "/euler", "/error", "/rate_command", "/gimbal_lock")
    assert found.keys() == {"/imu/data", *(f"/attitude{name}" for name in names)}
    q, error = (found[topic][-1].quaternion for topic in ("/attitude", "/attitude/error"))
    assert abs(yaw_deg((q.w, q.x, q.y, q.z), MOTION.truth[-1])) < 1
    expected = wxyz(rotation(target).inv() * rotation((q.w, q.x, q.y, q.z)))
    assert angle_deg((error.w, error.x, error.y, error.z), expected) < 1e-5
    resting = found["/imu/data"][250]
    assert resting.header.frame_id == "imu_link"
    assert abs(resting.linear_acceleration.z) < 0.2
    for covariance in (resting.orientation_covariance, resting.angular_velocity_covariance):
        assert np.linalg.eigvalsh(covariance.reshape(3, 3)).min() > 0
    assert "new folder" in command.refusal("replay", bag, "-o", bag)


def test_the_plot_shades_gimbal_warnings(tmp_path, command):
    def yellow_pixels(motion, name):
        command.summary(write_bag(tmp_path / name, M.imu(motion)), "--plot", tmp_path / "sheet.png")
        image = imread(tmp_path / "sheet.png")
        return np.sum((image[..., 0] > 0.9) & (image[..., 1] > 0.9) & (image[..., 2] < 0.7))

    assert yellow_pixels(demo_flight(), "$x^$") > 5000
    assert yellow_pixels(rows(MOTION, slice(1)), "one sample") < 100


def test_degrees_stop_the_replay_and_leave_the_old_output(tmp_path, command):
    motion = tumbling(20).with_noise()
    bag = write_bag(tmp_path / "bag", M.imu(replace(motion, gyro=np.degrees(motion.gyro))))
    command.summary(write_bag(tmp_path / "bag/old", M.imu(MOTION)), "-o", tmp_path / "out.csv")
    old = (tmp_path / "out.csv").read_text()
    assert "gyro_unit" in command.refusal("replay", bag, "-o", tmp_path / "out.csv")
    assert (tmp_path / "out.csv").read_text() == old
    assert sorted(each.name for each in tmp_path.iterdir()) == ["bag", "out.csv"]
    assert command.summary(bag, "-p", "gyro_unit:=deg/s")["findings"] == []


def test_settings_come_from_the_nodes_yaml_and_arguments(tmp_path, command):
    bag, yaml = nine_axes(tmp_path / "bag"), tmp_path / "node.yaml"
    yaml.write_text(
        "/**: {ros__parameters: {use_mag: false, wheel_radius: 1}}\n"
        "ekf: {ros__parameters: {source: other}}\n"
        "robot: {quat_attitude: {ros__parameters: {gain: 0.1, mag_bias_x: 0e-6}}}\n"
    )
    assert command.summary(bag, "--params-file", yaml)["digest"] == SIX_AXES.digest
    assert (
        command.summary(bag, "--params-file", yaml, "-p", "use_mag:=true")["digest"] == TRACK.digest
    )
    assert "Did you mean 'use_mag'" in command.refusal("replay", bag, "-p", "usemag:=true")
    assert "name:=value" in command.refusal("replay", bag, "-p", "use_mag=true")


@pytest.mark.parametrize("name", ["x.bag", "x.db3", "x.mcap", "x.mcap.zstd", "x.csv", "x"])
@pytest.mark.parametrize(
    "content", [None, b"", np.random.default_rng(0).bytes(5000)], ids=["missing", "empty", "noise"]
)
def test_an_unusable_file_gets_one_sentence(tmp_path, command, name, content):
    if content is not None:
        (tmp_path / name).write_bytes(content)
    assert name in command.refusal("replay", tmp_path / name)


def test_a_bag_without_an_imu_and_a_folder_without_a_bag(tmp_path, command):
    assert "no ROS 2 bag" in command.refusal("replay", tmp_path)
    assert "its topics: /imu/mag" in command.refusal(
        "replay", write_bag(tmp_path / "b", M.mag(MOTION))
    )


def test_the_demo_writes_its_files_and_can_be_run_again(tmp_path, command):
    for _ in range(2):
        status, text = command("demo", "-o", tmp_path)
        assert status == 0
    assert "Gimbal warnings: 2" in text
    assert angle_deg(attitudes(tmp_path / "attitude.csv"), demo_flight().truth).max() < 1
    assert imread(tmp_path / "loop.png").std() > 0.05
