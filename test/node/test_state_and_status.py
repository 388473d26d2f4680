"""The state file, the status line and the types that the node takes."""

import re
import shutil
import signal

import numpy as np
import pytest
from conftest import ROOT
from helpers import rows, still, yaw_deg
from rig import NodeProcess, fill, running, stamped, unique_namespace, wxyz_of

from quat_attitude.journal.state_file import State
from quat_attitude.simulation import ease, from_angles, simulate
from quat_attitude.wire import cdr, topics

TURN = simulate(lambda t: from_angles(ease(t, 3, 5) + ease(t, 16, 20), 0 * t, 0 * t), 18, 25)
TURN = TURN.with_noise(gyro_bias=(0.01, -0.02, 0.015))


def play(rig, seconds, **more):
    attitude = rig.listen(topics.ATTITUDE)
    rig.connect(topics.RAW)
    rig.play(rows(TURN, slice(seconds[0] * 25, seconds[1] * 25)), attitude, **more)
    return wxyz_of(attitude)


def test_yaw_is_kept_and_another_imus_state_is_set_aside(tmp_path):
    settings = {"state_file": str(tmp_path / "state.json"), "input_timeout": 60.0}
    settings["namespace"] = unique_namespace()
    with running(**settings) as rig:
        before = play(rig, (0, 9))
    saved = (tmp_path / "state.json").read_bytes()
    with running(**settings) as rig:
        after = play(rig, (10, 14))
    assert abs(yaw_deg(after[-1], before[-1])) < 0.5 < 50 < yaw_deg(after[-1])

    (tmp_path / "state.json").write_bytes(saved)
    with running(**settings) as rig:
        assert abs(yaw_deg(play(rig, (10, 14), frame="other")[-1])) < 2
    assert "it is of the IMU 'imu_link', not 'other'" in rig.log
    assert [each.read_bytes() for each in tmp_path.glob("*.unused")] == [saved]
    assert State.from_bytes((tmp_path / "state.json").read_bytes()).sensor_frame == "other"


def test_two_nodes_with_one_state_file_each_keep_their_own_yaw(tmp_path):
    settings = {"state_file": str(tmp_path / "state.json"), "input_timeout": 60.0}
    turned, parked = unique_namespace(), unique_namespace()
    with running(namespace=parked, **settings) as b, running(namespace=turned, **settings) as a:
        before = play(a, (0, 9))
        play(b, (6, 9))
    with running(namespace=turned, **settings) as a, running(namespace=parked, **settings) as b:
        assert abs(yaw_deg(play(a, (10, 14))[-1], before[-1])) < 0.5 < 50 < yaw_deg(before[-1])
        assert abs(yaw_deg(play(b, (10, 14))[-1])) < 10
    assert "Starting from what was learned" in b.log


def test_a_state_file_that_has_no_owner_yet_is_used_in_any_namespace(tmp_path):
    path = shutil.copy(ROOT / "test/data/state_1.json", tmp_path)
    with running(state_file=path) as rig:
        play(rig, (0, 1))
    assert f"Starting from what was learned in {path}." in rig.log


def test_it_saves_while_it_runs_and_at_once_on_moving_off(tmp_path):
    path = tmp_path / "state.json"
    with running(state_file=str(path), input_timeout=60.0) as rig:
        attitude = rig.listen(topics.ATTITUDE)
        rig.connect(topics.RAW)
        rig.play(rows(TURN, slice(15 * 25)), attitude)
        rig.wait(path.exists)
        assert State.from_bytes(path.read_bytes()).checkpoint.at_rest
        rig.play(rows(TURN, slice(15 * 25, None)), attitude)
        rig.wait(lambda: not State.from_bytes(path.read_bytes()).checkpoint.at_rest)


@pytest.mark.parametrize("kind", ["damaged", "a folder", "unwritable"])
def test_a_bad_state_file_never_stops_the_node(tmp_path, kind):
    path = {"unwritable": tmp_path / "plain/state.json"}.get(kind, tmp_path / "state.json")
    path.mkdir() if kind == "a folder" else (
        tmp_path / path.relative_to(tmp_path).parts[0]
    ).write_text("mine")
    with running(state_file=str(path)) as rig:
        assert len(play(rig, (0, 2))) == 50
    assert "[WARN]" in next(line for line in rig.log.splitlines() if "state_file" in line)
    kept = [each for each in tmp_path.iterdir() if each.is_dir() or each.read_text() == "mine"]
    assert len(kept) == 1


def test_the_status_line_and_a_required_aid():
    parked = still(5, 25).with_noise()
    with running(required_inputs=["reference"], input_timeout=60.0) as rig:
        attitude, lines = rig.listen(topics.ATTITUDE), rig.listen(topics.STATUS)
        rig.connect(topics.RAW, topics.REFERENCE, kinds={topics.REFERENCE: cdr.QUATERNION_TYPE})
        rig.play(rows(parked, slice(100)), attitude)
        status, _ = rig.status("The reference is required")
        assert ord(status.level) == 2
        rig.wait(
            lambda: re.match(r"ERROR \| tilt ±0\.\d° \| heading unknown \| no set", lines[-1].data)
        )

        headings = {}
        for stamp_ns in parked.stamp_ns[100::5]:
            message = stamped(topics.REFERENCE, stamp_ns, "map", cdr.QUATERNION_TYPE)
            fill(message.quaternion, "wxyz", (np.cos(0.2), 0, 0, np.sin(0.2)))
            headings[stamp_ns] = [(topics.REFERENCE, message)]
        rig.play(
            rows(parked, slice(100, None)), attitude, aids=headings, each=lambda: rig.idle(0.01)
        )
        rig.wait(lambda: lines[-1].data.startswith("OK | ") and "from reference" in lines[-1].data)
        rig.status("OK")
        words = {s.name.partition(": ")[2]: s.message for s in rig.diagnostics[-1]}
    assert words["reference"] == "Fusing: it is in use."
    assert (
        words["odometry"]
        == words["receiver"]
        == words["magnetometer"]
        == "Absent: no message has come."
    )


@pytest.mark.parametrize("ours", [topics.ATTITUDE, topics.IMU])
def test_our_own_output_is_refused_as_the_reference(ours):
    status, log = NodeProcess(unique_namespace(), {}, [f"{topics.REFERENCE}:={ours}"]).finish()
    assert status == 2
    assert "its own output" in log


def test_a_subscriber_is_not_left_with_ok_after_a_clean_stop():
    with running(input_timeout=60.0) as rig:
        lines = rig.listen(topics.STATUS)
        play(rig, (0, 3))
        rig.wait(lambda: lines[-1].data.startswith("OK"))
        rig.process.send_signal(signal.SIGINT)
        rig.wait(lambda: rig.process.poll() is not None)
        rig.idle(0.5)
    assert lines[-1].data == "ERROR | The node has stopped"


def test_the_diagnostics_count_resets_of_yaw():
    with running(input_timeout=60.0) as rig:
        play(rig, (0, 6))
        for count, service in enumerate(("zero_yaw", "reset")):
            assert rig.status()[1]["yaw_resets"] == count
            rig.trigger(service)
        assert rig.status()[1]["yaw_resets"] == 2
