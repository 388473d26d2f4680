"""After a run: the journal by default, a truth to compare with, and what replay writes."""

import shutil
from dataclasses import replace

import numpy as np
import pytest
import vectors
from helpers import rms, rotation, still, tilt_deg, tumbling
from matplotlib.figure import Figure
from matplotlib.image import imread
from recordings import Messages, read_bag, write_bag

from quat_attitude import estimate
from quat_attitude.floats import turn
from quat_attitude.testing import assert_replays

RECORDED = vectors.DATA / "journal_0_1_0"
MOTION = tumbling(20, start=-5).with_noise(gyro_bias=(0.01, 0, 0))
KIND = "geometry_msgs/QuaternionStamped"
M = Messages()


def table(path):
    return np.genfromtxt(path, delimiter=",", names=True, dtype=None)


def columns(path, *names):
    return np.array(table(path)[list(names)].tolist(), float)


def test_a_bag_with_a_journal_is_replayed_as_it_happened(tmp_path, command):
    summary = command.summary(RECORDED, "--truth", "/attitude", "-o", tmp_path / "out")
    assert "give --topic /imu/data_raw" in summary["findings"][0]
    assert summary["truth"]["tilt_rms_deg"] < 1
    frames = {m.header.frame_id for m in read_bag(tmp_path / "out")["/imu/data"]}
    assert frames == {read_bag(RECORDED)["/imu/data_raw"][0].header.frame_id}
    raw = command.summary(RECORDED, "--truth", "/attitude", "--topic", "/imu/data_raw")
    assert raw["truth"]["tilt_rms_deg"] > 10


def test_a_journal_that_was_cut_off_says_where(tmp_path, command):
    shutil.copytree(RECORDED, tmp_path / "whole")
    found = read_bag(tmp_path / "whole")["/attitude/journal"]
    journal = [("/attitude/journal", 10**18 + i, each) for i, each in enumerate(found)]
    (file,) = write_bag(tmp_path / "bag", journal).glob("*.db3")
    file.write_bytes(file.read_bytes()[: file.stat().st_size * 3 // 4 // 4096 * 4096])
    summary = command.summary(file)
    assert f"was cut off. What could be read ends {summary['seconds']:.0f}." in " ".join(
        summary["findings"]
    )
    assert summary["seconds"] < command.summary(RECORDED)["seconds"] - 0.5


def test_the_truth_may_be_a_topic_the_drivers_own_or_an_earlier_replay(tmp_path, command):
    bag = write_bag(
        tmp_path / "bag",
        M.imu(MOTION, marks=(0, 0, 0)),
        M.oriented(MOTION.stamp_ns[::5], MOTION.truth[::5], "/truth", KIND),
    )
    track = estimate(MOTION.stamp_ns, MOTION.gyro, MOTION.accel)
    errors = tilt_deg(track.wxyz, MOTION.truth)
    scores = command.summary(bag, "--truth", "/truth", "-o", tmp_path / "a.csv")["truth"]
    assert (scores["compared"], scores["tilt_rms_deg"]) == pytest.approx((401, rms(errors[::5])))
    mounted = command.summary(bag, "--truth", "/imu/data_raw", "-p", "mounting_rpy:=[0,0.5,0]")
    assert mounted["truth"]["tilt_rms_deg"] == pytest.approx(rms(errors), rel=0.05)

    assert command.summary(bag, "--truth", tmp_path / "a.csv")["truth"]["tilt_rms_deg"] < 1e-6
    other = estimate(MOTION.stamp_ns, MOTION.gyro, MOTION.accel, gyro_noise=0.02)
    scores = command.summary(bag, "--truth", tmp_path / "a.csv", "-p", "gyro_noise:=0.02")["truth"]
    assert scores["tilt_rms_deg"] == pytest.approx(rms(tilt_deg(other.wxyz, track.wxyz)))
    assert "is an input" in command.refusal(
        "replay", bag, "--truth", tmp_path / "a.csv", "-o", tmp_path / "a.csv"
    )
    assert "it has: /imu/data_raw, /truth" in command.refusal("replay", bag, "--truth", "/nope")


def test_the_csv_has_bias_rates_and_command_and_may_be_smoothed(tmp_path, command):
    bag, out = write_bag(tmp_path / "bag", M.imu(MOTION)), tmp_path / "out.csv"
    for smooth in (False, True):
        command.summary(bag, "-o", out, "-p", "setpoint_rpy:=[0,0,1]", *["--smooth"] * smooth)
        track = estimate(
            MOTION.stamp_ns, MOTION.gyro, MOTION.accel, smooth=smooth, setpoint_rpy=[0, 0, 1]
        )
        assert table(out).dtype.names[9:12] == ("tilt_stddev", "yaw_stddev", "gyro_bias_x")
        assert np.array_equal(columns(out, "qw", "qx", "qy", "qz"), track.wxyz)
        for name in ("gyro_bias", "rate", "command"):
            found = columns(out, *(f"{name}_{axis}" for axis in "xyz"))
            np.testing.assert_allclose(found, getattr(track, name), atol=1e-7)


def test_an_output_bag_keeps_the_namespace(tmp_path, command):
    bag = write_bag(tmp_path / "bag", M.imu(MOTION, "/robot1/imu/data_raw", "robot1/imu"))
    command.summary(bag, "-o", tmp_path / "out", "-p", "publish_tf:=true", "--smooth")
    found = read_bag(tmp_path / "out")
    assert {name.split("/")[1] for name in found} == {"robot1", "tf"}
    q = found["/robot1/imu/data"][0].orientation
    assert found["/robot1/imu/data"][0].header.frame_id == "robot1/imu"
    assert tilt_deg((q.w, q.x, q.y, q.z), MOTION.truth[0]) < 1


def test_the_plot_grows_a_panel_for_each_thing_that_there_is(tmp_path, command):
    def height(name, *streams, options=()):
        bag = write_bag(tmp_path / name, M.imu(MOTION), *streams)
        command.summary(bag, "--plot", tmp_path / f"{name}.png", *options)
        return len(imread(tmp_path / f"{name}.png"))

    aims = M.oriented(MOTION.stamp_ns[::10], [turn([0.2, 0, 0])] * 201, "/attitude/setpoint", KIND)
    heights = [
        height("plain"),
        height("mag", M.mag(MOTION)),
        height("aimed", aims),
        height("truth", options=("--truth", "/imu/data_raw")),
    ]
    assert heights[0] < min(heights[1:])


def test_a_small_error_can_be_read_inside_a_wide_sigma(tmp_path, command, monkeypatch):
    figures = []
    monkeypatch.setattr(
        Figure, "savefig", lambda self, path, **_: (figures.append(self), path.touch())
    )
    parked = still(10).with_noise()  # so the compass is unproven, and yaw's σ is 60° or more
    bag = write_bag(tmp_path / "bag", M.imu(parked, marks=(0, 0, 0)), M.mag(parked))
    command.summary(bag, "--truth", "/imu/data_raw", "--plot", tmp_path / "a.png")
    (yaw,) = (axes for axes in figures[0].axes if axes.get_ylabel() == "Yaw error (°)")
    assert np.percentile(abs(yaw.lines[0].get_ydata()), 99) < yaw.get_ylim()[1] < 15


def test_assert_replays_takes_settings(tmp_path):
    mounting = rotation(turn([0, 0.5, 0]))
    sensed = {name: mounting.inv().apply(getattr(MOTION, name)) for name in ("gyro", "accel")}
    truth = M.oriented(MOTION.stamp_ns, MOTION.truth, "/truth", KIND)
    bag = write_bag(tmp_path / "bag", M.imu(replace(MOTION, **sensed)), truth)
    assert_replays(bag, truth="/truth", settle=5, settings={"mounting_rpy": [0, 0.5, 0]})
    with pytest.raises(AssertionError, match="tilt error"):
        assert_replays(bag, truth="/truth", settle=5)
