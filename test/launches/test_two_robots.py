"""Two robots, each in its namespace, whose frames have the same names."""

from contextlib import ExitStack

import numpy as np
import pytest
from helpers import still, tilt_deg, wxyz, yaw_deg
from launched import parked_with_a_turned_compass, ros2, write_bag
from params_cases import save, section
from rig import Rig, imu_message, running, transforms, unique_namespace, wxyz_of
from scipy.spatial.transform import Rotation
from tf2_msgs.msg import TFMessage
from vehicles import mounted

from quat_attitude.journal.state_file import State
from quat_attitude.ros.ports import latched
from quat_attitude.wire import topics

LEVEL = still(2, 25).with_noise()
MOUNTS = [Rotation.from_euler(axis, 60, degrees=True) for axis in "xy"]


def tree(mount):
    return transforms({"imu_link": wxyz(mount)})


def test_one_parameter_file_gives_each_its_own_mounting_tf_and_state(tmp_path):
    state = tmp_path / "state.json"
    settings = section("/**", base_frame="base_link", publish_tf=True, state_file=state)
    (path,) = save(tmp_path, [settings])
    launch = "launch", "quat_attitude", "attitude.launch.py", f"params_file:={path}"
    with ExitStack() as stack:
        rigs = [stack.enter_context(Rig(unique_namespace())) for _ in MOUNTS]
        for rig in rigs:
            own = f"namespace:={rig.namespace}", "tf_topic:=tf", "tf_static_topic:=robot/tf_static"
            stack.enter_context(ros2(*launch, *own))
        for rig, mount in zip(rigs, MOUNTS, strict=True):
            tf = rig.listen(topics.TF, "tf")
            rig.connect(topics.RAW, topics.TF_STATIC, names={topics.TF_STATIC: "robot/tf_static"})
            rig.send(topics.TF_STATIC, tree(mount))
            rig.idle(1)
            rig.play(mounted(LEVEL, mount), tf)
            body = wxyz_of([tf[-1].transforms[0].transform], "rotation")[0]
            assert tilt_deg(body, LEVEL.truth[-1]) < 1
    saved = [State.from_bytes(each.read_bytes()) for each in tmp_path.glob("state*.json")]
    assert len({each.checkpoint.mounting for each in saved}) == 2


@pytest.mark.parametrize("own_first", [False, True])
def test_the_namespaces_tf_static_overrules_the_global_one(own_first):
    sent = [(topics.TF_STATIC, MOUNTS[1]), ("tf_static", MOUNTS[0])]
    with running(base_frame="base_link") as rig:
        attitude = rig.listen(topics.ATTITUDE)
        rig.connect(topics.RAW)
        for name, mount in reversed(sent) if own_first else sent:
            rig.advertise(topics.TF_STATIC, name)
            rig.send(topics.TF_STATIC, tree(mount))
            rig.idle(1.5)
        rig.play(mounted(LEVEL, MOUNTS[0]), attitude)
    assert tilt_deg(wxyz_of(attitude)[-1], LEVEL.truth[-1]) < 1


def test_a_compass_is_turned_by_the_namespaces_tf_static():
    parked, mount, compass = parked_with_a_turned_compass()
    with running(input_timeout=60.0) as rig:
        attitude = rig.listen(topics.ATTITUDE)
        own = rig.node.create_publisher(TFMessage, "tf_static", latched(1))
        rig.connect(topics.RAW, topics.MAG, topics.TF_STATIC)
        own.publish(transforms({"imu_link": (1, 0, 0, 0), "compass": wxyz(mount)}))
        rig.idle(0.5)
        rig.play(parked, attitude, aids=compass)
    assert abs(yaw_deg(wxyz_of(attitude)[-1], parked.truth[-1])) < 2


def test_both_robots_of_a_bag_are_replayed_at_once_as_by_the_command_line(tmp_path, command):
    names, messages = [unique_namespace() for _ in MOUNTS], []
    for name, mount in zip(names, MOUNTS, strict=True):
        motion = mounted(LEVEL, mount)
        samples = map(imu_message, motion.stamp_ns, motion.gyro, motion.accel)
        messages.append((f"{name}/tf_static", topics.TF_STATIC, motion.stamp_ns[0], tree(mount)))
        messages += [
            (f"{name}/{topics.RAW}", topics.RAW, stamp_ns, sample)
            for stamp_ns, sample in zip(motion.stamp_ns, samples, strict=True)
        ]
    bag = write_bag(tmp_path / "bag", messages)
    (path,) = save(tmp_path, [section("/**", base_frame="base_link")])
    expected = []
    for name in names:
        out = tmp_path / f"{name[1:]}.csv"
        command.summary(bag, "--topic", f"{name}/{topics.RAW}", "--params-file", path, "-o", out)
        expected.append(np.loadtxt(out, delimiter=",", skiprows=1)[:, 1:5])
    launch = "launch", "quat_attitude", "replay.launch.py", f"bag:={bag}", f"params_file:={path}"
    with Rig(unique_namespace()) as rig, ExitStack() as stack:
        received = [rig.listen(topics.ATTITUDE, f"{name}/{topics.ATTITUDE}") for name in names]
        replays = [
            stack.enter_context(ros2(*launch, f"namespace:={n}", f"imu_topic:={n}/{topics.RAW}"))
            for n in names
        ]
        rig.wait(lambda: all(each.poll() is not None for each in replays))
        rig.idle(1)
    for attitude, bits in zip(received, expected, strict=True):
        assert tilt_deg(wxyz_of(attitude)[-1], LEVEL.truth[-1]) < 1
        assert np.array_equal(wxyz_of(attitude), bits)
