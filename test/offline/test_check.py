import re
import tracemalloc
from dataclasses import replace
from xml.etree import ElementTree

import numpy as np
import pytest
import vectors
from helpers import rms, rows, still, tilt_deg, tumbling
from recordings import ROS1, Messages, write_bag

from quat_attitude import estimate
from quat_attitude.engine.pipeline import ALGORITHM_VERSION
from quat_attitude.offline.checks import baseline
from quat_attitude.simulation import demo_flight
from quat_attitude.testing import assert_replays

MOTION = tumbling(8).with_noise()
M = Messages()


@pytest.fixture
def bag(tmp_path):
    return write_bag(tmp_path / "run", M.imu(MOTION))


def test_a_baseline_passes_until_the_run_changes(tmp_path, bag, command):
    stored = ["--baseline", tmp_path / "stored.json"]
    assert command("check", bag, *stored, "--update")[0] == 0
    assert len(stored[1].read_text().splitlines()) == 9 + 4
    assert command("check", bag, *stored) == (0, f"ok {bag}: matches the baseline bit for bit\n")

    gyro = MOTION.gyro.copy()
    gyro[550, 2] += np.radians(20)  # for 10 ms
    changed = write_bag(tmp_path / "changed", M.imu(replace(MOTION, gyro=gyro)))
    status, text = command("check", changed, *stored)
    assert status == 1
    assert float(re.search(r"changed: second 5 differs.* by ([\d.]+)°", text)[1]) == pytest.approx(
        0.2, 0.1
    )
    assert command("check", changed, *stored, "--tolerance-deg", 0.5)[0] == 0
    assert command("check", changed, *stored, "--tolerance-deg", 0.1)[0] == 1

    shorter = write_bag(tmp_path / "shorter", M.imu(rows(MOTION, slice(700))))
    assert "second 7 differs" in command("check", shorter, *stored, "--tolerance-deg", 90)[1]


def test_many_recordings_run_together_and_are_reported(tmp_path, bag, command):
    flight = write_bag(tmp_path / "<loop> & co", M.imu(demo_flight()))
    assert command("check", bag, flight, "--update")[0] == 0
    report = tmp_path / "reports" / "junit.xml"
    assert command("check", bag, flight, "--max-gimbal-warnings", 0, "--junit", report)[0] == 1
    suite = ElementTree.parse(report).getroot()
    assert (suite.get("tests"), suite.get("failures")) == ("2", "1")
    assert suite[1].get("name") == str(flight)
    assert "gimbal warnings: 2 (limit 0)" in suite[1][0].get("message")
    assert command("check", bag, tmp_path / "missing")[0] == 2
    assert "share a baseline" in command.refusal("check", bag, bag)


def test_limits_on_dropped_samples_and_gaps(tmp_path, command):
    motion = rows(MOTION, np.r_[0:100, 99, 100:200, 300:800])
    bag = write_bag(tmp_path / "bag", M.imu(motion))
    for dropped, gaps, status in ((1, 1, 0), (0, 1, 1), (1, 0, 1)):
        assert command("check", bag, "--max-dropped", dropped, "--max-gaps", gaps)[0] == status


@pytest.mark.parametrize("name", ["bag", "old.bag"])
@pytest.mark.parametrize(
    "kind",
    [
        "geometry_msgs/QuaternionStamped",
        "geometry_msgs/PoseStamped",
        "geometry_msgs/TransformStamped",
        "nav_msgs/Odometry",
    ],
)
def test_the_score_against_a_truth_topic(tmp_path, command, kind, name):
    m, between = (
        Messages(ROS1) if name == "old.bag" else M,
        rows(tumbling(8, 200), slice(1, None, 6)),
    )
    bag = write_bag(
        tmp_path / name, m.imu(MOTION), m.oriented(between.stamp_ns, between.truth, "/t", kind)
    )
    status, text = command("check", bag, "--truth", "/t", "--max-yaw-deg", 1)
    expected = rms(
        tilt_deg(estimate(MOTION.stamp_ns, MOTION.gyro, MOTION.accel).wxyz, MOTION.truth)
    )
    assert status == 0
    assert float(re.search(r"tilt error: ([\d.]+)", text)[1]) == pytest.approx(expected, 0.1)
    assert command("check", bag, "--truth", "/t", "-p", "mounting_rpy:=[0.1, 0, 0]")[0] == 1
    assert "nothing to compare" in command("check", bag, "--truth", "/t", "--settle", 99)[1]


def test_a_check_with_nothing_to_compare_fails(tmp_path, bag, command):
    for options in ([], ["--baseline", tmp_path / "none", "--max-gaps", 0]):
        status, text = command("check", bag, *options)
        assert status == 1
        assert "nothing to compare" in text
    assert command("check", bag, "--truth", "/nope")[0] == 2


def test_it_is_one_assertion_in_a_test(bag):
    assert_replays(bag, update=True)
    assert_replays(bag, max_dropped=0)
    with pytest.raises(AssertionError, match="second 0 differs"):
        assert_replays(bag, settings={"source": "gyro"})


def test_a_misspelt_setting_is_refused_beside_a_baseline_too(bag):
    assert_replays(bag, update=True)
    with pytest.raises((AssertionError, ValueError), match="sorce"):
        assert_replays(bag, settings={"sorce": "gyro"})


def test_a_baseline_of_version_1_is_read_whole():
    seconds = baseline.read(vectors.DATA / "baseline_v1.json").seconds
    assert [(each.second, each.samples) for each in seconds] == [(0, 100), (1, 100), (2, 1)]
    assert seconds[-1].wxyz == pytest.approx((np.cos(0.25), np.sin(0.25), 0, 0), abs=1e-4)


@pytest.mark.parametrize("version", [1, 2, 3])
def test_a_stored_baseline_still_checks_what_it_holds(tmp_path, command, version):
    bag = write_bag(tmp_path / "bag", M.imu(still(2, rpy_deg=(np.degrees(0.5), 0, 0))))
    stored = "--baseline", vectors.DATA / f"baseline_v{version}.json"
    options = *stored, "--tolerance-deg", 0.1, "-p", "setpoint_rpy:=[0.4, 0, 0]"
    status, text = command("check", bag, *options)
    assert (status, "holds no error or command" in text) == (0, version == 1)
    assert command("check", bag, *options, "-p", "kp:=8")[0] == (version > 1)
    status, text = command("check", bag, *options, "-p", "mounting_rpy:=[0.1, 0, 0]")
    assert status == 1
    algorithm = baseline.read(stored[1]).algorithm
    assert (f"version {algorithm} of the algorithm" in text) == (algorithm != ALGORITHM_VERSION)


@pytest.mark.parametrize("tolerance", [[], ["--tolerance-deg", 0.5]])
@pytest.mark.parametrize(
    ("change", "said"),
    [
        ("kp:=40", "kp was 4.0 and is 40.0"),
        ("setpoint_rpy:=[0, 0, 0.2]", "setpoint_rpy was [0.0, 0.0, 0.1] and is [0.0, 0.0, 0.2]"),
        ("setpoint_rpy:=[]", "only the baseline has a set-point"),
    ],
)
def test_a_baseline_covers_error_and_command_and_says_why(bag, command, tolerance, change, said):
    options = "-p", "setpoint_rpy:=[0, 0, 0.1]", *tolerance
    assert command("check", bag, *options, "--update")[0] == 0
    assert command("check", bag, *options)[0] == 0
    status, text = command("check", bag, *options, "-p", change)
    assert status == 1
    assert "second 0 differs" in text
    assert said in text


def test_a_damaged_newer_or_foreign_baseline_is_refused_and_kept(tmp_path, bag, command):
    path = tmp_path / "b.json"
    newer = (vectors.DATA / "baseline_v1.json").read_text().replace('"version": 1', '"version": 4')
    for content, reason in (
        (newer, "upgrade"),
        (newer[:99], "damaged"),
        ('{"a": 1}', "not a baseline"),
    ):
        path.write_text(content)
        assert reason in command.refusal("check", bag, "--baseline", path)
    assert "left alone" in command.refusal("check", bag, "--baseline", path, "--update")
    assert path.read_text() == '{"a": 1}'


@pytest.mark.parametrize(
    ("options", "limit"),
    [(["--baseline"], 128), (["--update", "--baseline"], 128), (["--params-file"], 1)],
)
def test_a_huge_side_file_is_refused_without_being_read_whole(
    tmp_path, bag, command, options, limit
):
    huge = tmp_path / "huge.json"
    with huge.open("wb") as file:
        file.truncate(400 << 20)
    tracemalloc.start()
    try:
        said = command.refusal("check", bag, *options, huge)
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert f"huge.json is over {limit} MiB" in said
    assert peak < (limit + 50) << 20


def test_a_baseline_too_large_to_read_is_not_written(tmp_path, bag, command, monkeypatch):
    monkeypatch.setattr(baseline, "LARGEST", 1000)
    assert "its baseline would be over" in command.refusal("check", bag, "--update")
    assert list(tmp_path.glob("*.json")) == []


def test_the_example_recording_matches_its_baseline():
    assert_replays(vectors.DATA.parent.parent / "examples" / "flight.mcap.zstd")
