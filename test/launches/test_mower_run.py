"""A mower with fixes, wheels and a compass on its own mount, through the node and a restart."""

from collections import defaultdict

import numpy as np
import yaml
from helpers import rms, rows, tilt_deg, wxyz, yaw_deg
from launched import ros2
from missions import with_errors
from rig import Rig, aid_message, transforms, unique_namespace, wxyz_of
from scipy.spatial.transform import Rotation
from vehicles import RTK, mounted, mower

from quat_attitude.wire import cdr, inputs, topics

ROBOT = mower(126, hz=25, stop=(112, 200))
MOWING = with_errors(np.random.default_rng(5), ROBOT.motion, 1)
MOUNT = Rotation.from_euler("z", 90, degrees=True)
NAMES = {topics.ODOMETRY: "wheels", topics.FIX: "gps/fix", topics.MAG: "compass"}


def aids():
    found, fields = defaultdict(list), mounted(MOWING, MOUNT).mag[::2].tolist()
    compass = [(inputs.MAG, ns, ns, v) for ns, v in zip(MOWING.stamp_ns[::2], fields, strict=True)]
    for events, kind, frame in (
        (ROBOT.odometry(hz=12), cdr.TWIST_TYPE, "base_link"),
        (ROBOT.fixes(errors=RTK), "", "gps"),
        (compass, "", "compass_link"),
    ):
        for event in events:
            found[event[2]].append((event[0].topic, aid_message(event, kind, frame)))
    return found


def drive(namespace, folder, name, motion):
    """Give the attitudes, and the last status line."""
    arguments = [f"namespace:={namespace}", f"params_file:={folder}/robot.yaml"]
    arguments += [f"{topics.LAUNCH_ARGUMENTS[topic]}:={each}" for topic, each in NAMES.items()]
    journal = f"{namespace}/{topics.JOURNAL}"
    with (
        Rig(namespace) as rig,
        ros2("launch", "quat_attitude", "attitude.launch.py", *arguments),
        ros2("bag", "record", "-s", "sqlite3", "-o", folder / name, journal),
    ):
        attitude, lines = rig.listen(topics.ATTITUDE), rig.listen(topics.STATUS)
        kinds = {topics.ODOMETRY: cdr.TWIST_TYPE}
        rig.connect(topics.RAW, topics.TF_STATIC, *NAMES, names=NAMES, kinds=kinds)
        rig.send(
            topics.TF_STATIC, transforms({"imu_link": (1, 0, 0, 0), "compass_link": wxyz(MOUNT)})
        )
        rig.wait(lambda: rig.node.count_subscribers(journal))
        rig.idle(1)
        rig.play(motion, attitude, aids=aids(), each=lambda: rig.idle(0.002))
        rig.idle(3.5)
    return wxyz_of(attitude), lines[-1].data


def test_it_remembers_across_a_restart_and_both_journals_verify(tmp_path, command):
    settings = {"base_frame": "base_link", "state_file": str(tmp_path / "new/state.json")}
    settings |= {"input_timeout": 60.0, "required_inputs": ["odometry", "receiver", "magnetometer"]}
    (tmp_path / "robot.yaml").write_text(yaml.safe_dump({"/**": {"ros__parameters": settings}}))
    namespace = unique_namespace()
    first, second = rows(MOWING, slice(118 * 25)), rows(MOWING, slice(120 * 25, None))

    before, line = drive(namespace, tmp_path, "first", first)
    assert line.startswith(("OK | tilt ±0.3° | heading ±", "OK | tilt ±0.4° | heading ±"))
    assert line.endswith(
        "from compass, receiver | odometry fusing | reference absent | no set-point"
    )
    assert rms(yaw_deg(before, first.truth)[-250:]) < 1.5

    after, line = drive(namespace, tmp_path, "second", second)
    assert line.startswith("OK | ")
    assert rms(yaw_deg(after, second.truth)[-25:]) < 1.5
    assert rms(tilt_deg(after, second.truth)[-25:]) < 0.1

    for name, motion in (("first", first), ("second", second)):
        status, text = command("verify", tmp_path / name)
        assert status == 0
        assert f"identical: {len(motion.stamp_ns):,} samples" in text
    command.summary(tmp_path / "second", "-o", tmp_path / "out.csv")
    assert np.array_equal(
        np.loadtxt(tmp_path / "out.csv", delimiter=",", skiprows=1)[:, 1:5], after
    )
