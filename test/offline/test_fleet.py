"""`check` on many robots' recordings: what it must not pass, and what it says."""

import json
import re
import shutil
from contextlib import ExitStack
from dataclasses import replace
from html.parser import HTMLParser
from pathlib import Path

import numpy as np
import pytest
from helpers import rows, still, tumbling
from recordings import ROS1, Messages, write_bag
from scipy.spatial.transform import Rotation
from vehicles import Vehicle, mounted

from quat_attitude.offline.files import SIGNATURE
from quat_attitude.offline.writers.flight import write_flight
from quat_attitude.offline.writers.mcap_file import McapFile
from quat_attitude.simulation import ease

M, KIND = Messages(), "geometry_msgs/QuaternionStamped"
MOTION = tumbling(30, hz=50, yaw=2.8).with_noise()
CAR = Vehicle(24, lambda t: 8 * ease(t, 2, 7), lambda t: 2.8 + ease(t, 8, 14), hz=50)
DRIVE = CAR.motion.with_noise()
GAPPED = rows(MOTION, np.r_[:400, 500:1501])
HOSTILE = "a\nok b\x1b[2K\r::error::<script>alert(1)<\u202e##[error]"


def truth(motion, keep=slice(None, None, 5)):
    return M.oriented(motion.stamp_ns[keep], motion.truth[keep], "/truth", KIND)


@pytest.mark.parametrize(
    ("keep", "status", "percent"),
    [
        (slice(2), 1, 2),
        ([0, 1500], 1, 2),
        (slice(750), 1, 52),
        (np.r_[:700, 800:1501], 0, 95),
        (slice(None, None, 100), 0, 100),
    ],
    ids=["two", "at both ends", "half", "a dropout", "slow"],
)
def test_a_truth_must_cover_the_run(tmp_path, command, keep, status, percent):
    bag = write_bag(tmp_path / "bag", M.imu(MOTION), truth(MOTION, keep))
    found, text = command("check", bag, "--truth", "/truth")
    assert found == status
    assert int(re.search(r"covers (\d+)% of the run", text)[1]) == pytest.approx(percent, abs=1)
    assert command("check", bag, "--truth", "/truth", "--min-truth-percent", 1)[0] == 0


def test_a_bag_that_was_cut_off_passes_only_against_a_baseline_of_that_part(tmp_path, command):
    long = tumbling(60, hz=100).with_noise()
    path = next(write_bag(tmp_path / "bag", M.imu(long), plugin="MCAP").glob("*.mcap"))
    assert command("check", path, "--update")[0] == 0
    path.write_bytes(path.read_bytes()[:-500_000])
    status, text = command("check", path, "--tolerance-deg", 5)
    assert status == 1
    assert 30 < int(re.search(r"(\d+)% of the seconds compared", text)[1]) < 70
    assert "cut off" in command("check", path, "--update")[1]
    assert command("check", path)[0] == 0
    next(path.parent.glob("*.json")).unlink()
    status, text = command("check", path, "--max-gaps", 0)
    assert status == 1
    assert "it was cut off" in text


@pytest.mark.parametrize("source", ["compass", "receiver"])
def test_finding_north_is_not_drift_and_a_gyro_that_drifts_is(tmp_path, command, source):
    aid = (
        M.mag(DRIVE)
        if source == "compass"
        else M.twists(CAR.receiver(), "/attitude/velocity", "geometry_msgs/TwistStamped")
    )
    bag = write_bag(tmp_path / "bag", M.imu(DRIVE), aid, truth(DRIVE))
    assert command("check", bag, "--truth", "/truth", "--max-yaw-deg", 2)[0] == 0
    drifting = replace(DRIVE, gyro=DRIVE.gyro * [1, 1, 1.1])
    bag = write_bag(tmp_path / "drifting", M.imu(drifting), truth(DRIVE))
    assert command("check", bag, "--truth", "/truth", "--max-yaw-deg", 2)[0] == 1


def test_warnings_are_shown_and_can_fail(tmp_path, command):
    healthy, gapped = (write_bag(tmp_path / n, M.imu(m)) for n, m in (("a", MOTION), ("b", GAPPED)))
    status, text = command("check", gapped, "--max-dropped", 0)
    assert status == 0
    assert re.search(r"\n  - Warning: 1 gap was not integrated.*\(At 10.0 s.\)", text)
    assert command("check", gapped, "--fail-on", "warning")[0] == 1
    assert command("check", healthy, "--fail-on", "warning") == (
        0,
        f"ok {healthy}: warnings: none; no baseline compared\n",
    )


def test_no_name_can_forge_a_line(tmp_path, command, monkeypatch):
    monkeypatch.chdir(tmp_path)
    hinted = M.twists(CAR.odometry(hz=10), f"/odom{HOSTILE}", "nav_msgs/Odometry")
    bag = write_bag(tmp_path / "bag", M.imu(DRIVE, f"/imu{HOSTILE}"), hinted).rename(
        f"::error::{HOSTILE}"
    )
    for arguments in (
        ("check", bag, "--max-gaps=0"),
        ("check", bag, "--topic=/none"),
        ("replay", bag),
        ("replay", bag, "--truth=/none"),
        ("calibrate", bag),
        ("extract", bag, "-o", "copy"),
    ):
        lines = command(*arguments)[1].split("\n")
        assert all(line.isprintable() for line in lines)
        assert not any(line.lstrip().startswith(("::", "ok b")) or "##[" in line for line in lines)
        assert r"\nok b\x1b" in "".join(lines)


@pytest.fixture
def fleet(tmp_path, command):
    """Robots with other topics and settings, in several formats, each with its baseline."""
    folder = tmp_path / "fleet"
    (folder / "north").mkdir(parents=True)
    wheels = M.twists(CAR.odometry(hz=10), "/wheels", "nav_msgs/Odometry")
    turned = mounted(MOTION, Rotation.from_euler("x", 3))
    made = [
        (write_bag(folder / "car", M.imu(DRIVE), wheels), "--odometry=/wheels"),
        (write_bag(folder / "north/two", M.imu(MOTION, "/a"), M.imu(GAPPED, "/b")), "--topic=/b"),
        (
            write_bag(folder / HOSTILE.replace("/", ""), M.imu(turned), plugin="MCAP"),
            "-pmounting_rpy:=[3,0,0]",
        ),
    ]
    for number in (1, 2):
        bag = write_bag(tmp_path / f"robot{number}", M.imu(still(number + 1)), plugin="MCAP")
        made.append((next(bag.glob("*.mcap")).rename(folder / f"robot_{number}.mcap"), "-j1"))
    for bag, option in made:
        assert command("check", bag, option, "--update")[0] == 0
    command.summary(folder / "car", "-o", folder / "out.csv")
    return folder


def test_a_folder_of_different_robots_needs_no_options(fleet, command):
    for paths in ([fleet], sorted(set(fleet.iterdir()) - {fleet / "out.csv"})):
        status, text = command("check", *paths)
        assert status == 0
        assert text.count("matches the baseline bit for bit") == 5
    stored = {path: path.read_text() for path in fleet.rglob("*.json")}
    assert command("check", fleet, "--update")[1].count("the attitude has not moved") == 5
    assert {path: path.read_text() for path in stored} == stored


def test_one_setting_is_tried_on_top_of_each_robots_own(fleet, tmp_path, command):
    assert command("check", fleet, "-p", "kp:=3")[0] == 0
    (tmp_path / "node.yaml").write_text("/**: {ros__parameters: {kp: 3.0}}")
    status, text = command("check", fleet, "--params-file", tmp_path / "node.yaml")
    assert status == 1
    assert text.count("mounting_rpy was") == 1


def test_every_kind_of_recording_in_a_folder_is_found_and_nothing_else(tmp_path, command):
    def found():
        text = command("check", tmp_path, "--update", "--json")[1]
        return {
            each["recording"].removeprefix(f"{tmp_path}/")
            for each in json.loads(text)["recordings"]
        }

    with ExitStack() as stack:
        write_flight(McapFile(tmp_path / "flight.mcap", stack, SIGNATURE))
    assert found() == {"flight.mcap"}
    for name in ("old", "pictures"):
        (tmp_path / name).mkdir()
    write_bag(tmp_path / "old/run.bag", Messages(ROS1).imu(still(2)))
    (write_bag(tmp_path / "crashed", M.imu(still(2))) / "metadata.yaml").unlink()
    command.summary(tmp_path / "crashed", "-o", tmp_path / "crashed/out.mcap")
    (tmp_path / "LOG.TXT").write_text("t,gx,gy,gz,ax,ay,az\n0,0,0,0,0,0,9.8\n0.01,0,0,0,0,0,9.8\n")
    (tmp_path / "notes.txt").write_text("It rained.")
    assert found() == {"flight.mcap", "old/run.bag", "crashed", "LOG.TXT"}
    assert command("check", tmp_path)[0] == 0


LOG = "t,gx,gy,gz,ax,ay,az\n0,0,0,0,0,0,9.8\n0.01,0,0,0,0,0,9.8\n"


def results(command, *arguments):
    status, text = command("check", *arguments, "--json", "-j1")
    listed = json.loads(text)["recordings"]
    return status, sorted((each["recording"], each["result"]) for each in listed)


@pytest.fixture
def logs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "logs/north").mkdir(parents=True)
    for name in ("a.csv", "north/b.csv"):
        (tmp_path / "logs" / name).write_text(LOG)
    return Path("logs")


@pytest.mark.parametrize(
    ("options", "gone"),
    [
        ([], "logs/north/b.csv"),
        (["--baseline", "stored"], "stored/b.csv"),
        (["--baseline", "logs/stored"], "logs/stored/b.csv"),
    ],
)
def test_a_baseline_whose_recording_is_gone_fails(logs, command, options, gone):
    assert command("check", logs, *options, "--update", "-j1")[0] == 0
    assert results(command, logs, *options)[0] == 0
    (logs / "north/b.csv").unlink()
    assert results(command, logs, *options) == (1, [("logs/a.csv", "ok"), (gone, "fail")])
    assert (
        f"or delete {gone}.baseline.json" in command("check", logs, *options, "--report=r.html")[1]
    )
    assert results(command, logs / "a.csv", *options) == (0, [("logs/a.csv", "ok")])
    Path(f"{gone}.baseline.json").unlink()
    assert results(command, logs, *options) == (0, [("logs/a.csv", "ok")])


def test_a_bag_that_was_emptied_or_that_a_glob_no_longer_finds_fails(logs, command):
    bag = write_bag(logs / "bag", M.imu(still(2)))
    assert results(command, logs, "--update")[0] == 0
    expected = [("logs/a.csv", "ok"), ("logs/bag", "fail"), ("logs/north/b.csv", "ok")]
    shutil.rmtree(bag)
    assert results(command, *logs.iterdir()) == (1, expected)
    bag.mkdir()
    assert results(command, logs) == (1, expected)


def test_a_tsv_file_is_found_and_so_is_any_file_with_a_baseline(logs, command):
    (logs / "c.TSV").write_text(LOG.replace(",", "\t"))
    (logs / "d.dat").write_text(LOG)
    assert results(command, logs, logs / "d.dat", "--update")[0] == 0
    names = "a.csv", "c.TSV", "d.dat", "north/b.csv"
    assert results(command, logs) == (0, [(f"logs/{name}", "ok") for name in names])


def test_links_are_followed_and_each_recording_is_replayed_once(logs, command):
    Path("elsewhere").mkdir()
    for name in ("elsewhere/c.csv", "outside.csv"):
        Path(name).write_text(LOG)
    links = {"loop": ".", "above": "..", "0_latest.csv": "a.csv", "also": "north", "self": "self"}
    for name, target in (links | {"far": "../elsewhere", "../elsewhere/back": "../logs"}).items():
        (logs / name).symlink_to(target)
    expected = [(f"logs/{name}", "ok") for name in ("a.csv", "far/c.csv", "north/b.csv")]
    assert results(command, logs, "--update") == results(command, logs) == (0, expected)


def test_a_failure_and_an_update_say_how_far_the_result_moved_and_when(tmp_path, command):
    stored = "--baseline", tmp_path / "stored.json"
    assert command("check", write_bag(tmp_path / "a", M.imu(MOTION)), *stored, "--update")[0] == 0
    nudged = still(1).gyro[:1].repeat(1501, 0)
    up = Rotation.from_quat(np.roll(MOTION.truth, -1, 1)).inv().apply([0, 0, 1])
    nudged[250:1000], nudged[1000:1250] = up[250:1000] * 0.002, up[1000:1250] * -0.006
    changed = write_bag(tmp_path / "b", M.imu(replace(MOTION, gyro=MOTION.gyro + nudged)))
    for more in ([], ["--update"]):
        text = command("check", changed, *stored, *more)[1]
        degrees, second = re.search(r"moved by ([\d.]+)° at worst, in second (\d+)", text).groups()
        assert float(degrees) == pytest.approx(np.degrees(0.03), rel=0.4)
        assert int(second) in (19, 20)


class Page(HTMLParser):
    def __init__(self, text):
        super().__init__()
        self.tags, self.links, self.texts = [], [], []
        self.feed(text)

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.links += [value for name, value in attributes if name in ("href", "src")]

    def handle_data(self, data):
        self.texts.append(data)


def test_the_report_and_the_json_put_the_worst_first(fleet, tmp_path, command):
    (fleet / "empty.mcap").touch()
    report = tmp_path / "new/report.html"
    assert command("check", fleet / "car", "-p", "gyro_noise:=0.01", "--update")[0] == 0
    baseline = fleet / "car.baseline.json"
    stored = json.loads(baseline.read_text())
    del stored["options"]["overrides"]  # as if the default had been another
    baseline.write_text(json.dumps(stored))
    status, text = command("check", fleet, "--report", report, "--json")
    listed = json.loads(text)["recordings"]
    assert status == 2
    assert [each["result"] for each in listed] == ["error", "fail", "ok", "ok", "ok", "ok"]
    assert listed[1]["baseline"]["worst_deg"] > 0
    assert listed[2]["episodes"][0]["level"] == "warning"

    page = Page(report.read_text(encoding="utf-8"))
    assert page.tags.count("svg") == 5
    assert {"script", "img", "link"}.isdisjoint(page.tags)
    assert all(link.startswith("#") for link in page.links)
    names = [each for each in page.texts if each.startswith(str(fleet))]
    assert names[:3] == [each["recording"] for each in listed[:3]]
    for words in (
        "<script>alert(1)",
        "1 gap was not integrated",
        "gyro_noise was 0.01",
        "baseline (°)",
        "fusing",
    ):
        assert any(words in each for each in page.texts), words
    assert command("check", fleet, "--report", report)[0] == 2
    assert "report.html" not in command("check", fleet, "--report", report)[1]
