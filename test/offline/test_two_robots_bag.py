"""Bags of several robots, whose frames have the same names."""

import pytest
from helpers import still, wxyz
from recordings import ROS1, ROS2, Messages, write_bag
from scipy.spatial.transform import Rotation
from vehicles import mounted

PARKED = still(4, 50, (0, 0, 40)).with_noise()
LEVEL = (1.0, 0.0, 0.0, 0.0)
OURS, THEIRS = (Rotation.from_euler(axis, 90, degrees=True) for axis in "xz")
BASE = "-p", "base_frame:=base_link"
M = Messages()


def tree(topic, row=0, messages=M, **turns):
    return [(topic, *each[1:]) for each in messages.transforms(PARKED.stamp_ns[row], turns)]


@pytest.fixture
def alone(tmp_path, command):
    """The digest of our robot in a bag of its own."""
    streams = M.imu(mounted(PARKED, OURS)), tree("/tf_static", imu_link=wxyz(OURS))
    return command.summary(write_bag(tmp_path / "alone", *streams), *BASE)["digest"]


@pytest.mark.parametrize(
    ("name", "imu", "ours", "other_imu", "theirs"),
    [
        ("bag", "/a/imu/data_raw", "/a/tf_static", "/b/imu/data_raw", "/b/tf_static"),
        ("bag", "/b/imu/data_raw", "/b/tf_static", "/a/imu/data_raw", "/a/tf_static"),
        ("bag", "/r1/sensors/imu_0/data", "/r1/tf_static", "/r10/imu", "/r10/tf_static"),
        ("bag", "/r10/imu", "/r10/tf_static", "/r1/imu", "/r1/tf_static"),
        ("bag", "/a/imu", "/a/tf_static", "/imu", "/tf_static"),
        ("bag", "/imu", "/tf_static", "/b/imu", "/b/tf_static"),
        ("bag", "/a/imu", "/tf_static", "/b/imu", "/b/tf_static"),
        ("bag", "/a/imu", "/tf_static", "/b/imu", "/b/arm/tf_static"),
        ("bag", "/a/imu", "/a/tf_static", None, "/b/tf_static"),
        ("bag", "/a/imu", "/a/tf_static", None, "/tf_static"),
        ("ros1.bag", "a/imu", "a/tf_static", "b/imu", "b/tf_static"),
    ],
)
def test_each_robot_has_its_own_mounting(
    tmp_path, command, alone, name, imu, ours, other_imu, theirs
):
    m = Messages(ROS1 if "." in name else ROS2)
    streams = [m.imu(mounted(PARKED, OURS), imu), tree(ours, 0, m, imu_link=wxyz(OURS))]
    streams += [tree(theirs, 1, m, imu_link=wxyz(THEIRS))]
    streams += [m.imu(mounted(PARKED, THEIRS), other_imu)] if other_imu else []
    bag = write_bag(tmp_path / name, *streams)
    assert command.summary(bag, "--topic", imu, *BASE)["digest"] == alone


@pytest.mark.parametrize(
    ("imu", "ours", "other"),
    [
        ("/a/imu", "/tf_static", "/a/tf_static"),
        ("/a/imu", "/a/tf_static", "/tf_static"),
        ("/imu", "/robot/tf_static", "/tf_static"),
        ("/a/imu", "/a/arm/tf_static", "/a/tf_static"),
    ],
)
def test_one_robots_tree_may_be_spread_over_topics(tmp_path, command, alone, imu, ours, other):
    trees = tree(ours, imu_link=wxyz(OURS)), tree(other, laser=LEVEL)
    bag = write_bag(tmp_path / "bag", M.imu(mounted(PARKED, OURS), imu), *trees)
    assert command.summary(bag, *BASE)["digest"] == alone


@pytest.mark.parametrize("other", ["/b", ""])
def test_a_compass_is_not_turned_by_another_robots_frame(tmp_path, command, other):
    ours = [*M.imu(PARKED, "/a/imu/data_raw"), *M.mag(PARKED, "/a/imu/mag")]
    ours += tree("/a/tf_static", imu_link=LEVEL)
    theirs = M.imu(PARKED, f"{other}/imu/data_raw"), tree(f"{other}/tf_static", mag=wxyz(THEIRS))
    both = command.summary(write_bag(tmp_path / "b", ours, *theirs), "--topic", "/a/imu/data_raw")
    assert both["digest"] == command.summary(write_bag(tmp_path / "a", ours))["digest"]


@pytest.mark.parametrize(
    "more", [list(M.imu(PARKED, "/b/imu")), tree("/c/tf_static", imu_link=LEVEL)], ids=["b", "c"]
)
def test_a_robot_without_transforms_does_not_borrow_them(tmp_path, command, more):
    streams = M.imu(PARKED, "/a/imu"), tree("/b/tf_static", imu_link=wxyz(THEIRS)), more
    text = command.refusal(
        "replay", write_bag(tmp_path / "bag", *streams), "--topic", "/a/imu", *BASE
    )
    assert "it has no /tf_static for /a/imu (only /b/tf_static" in text
