"""What users stored with earlier releases. These files are never written again.

test_verify.py has the journal of 0.1.0, and test_check.py the baselines of 0.1.0 and 0.2.0.
"""

import pickle

import numpy as np
import pytest
import vectors
import yaml
from helpers import angle_deg, carry_on, rms, tilt_deg, tumbling, yaw_deg
from recordings import Messages, attitudes_by_stamp, read_bag, write_bag
from sensors import cheap
from vehicles import CHEAP

from quat_attitude import params
from quat_attitude.journal.block import Block
from quat_attitude.journal.state_file import State
from quat_attitude.offline.checks import baseline
from quat_attitude.settings import SPECS, UNSET, Settings
from quat_attitude.wire.config import start
from quat_attitude.wire.inputs import IMU

JOURNAL = vectors.DATA / "journal_0_2_0"
CALIBRATION = vectors.DATA / "calibration_0_2_0.yaml"
RELEASE_0_3_0 = vectors.DATA / "stored_0_3_0"
BAG_0_3_0 = RELEASE_0_3_0 / "journal"
M = Messages()


@pytest.mark.parametrize("overrides", [[], ["-p", "gyro_scale_stddev:=0.004"]])
def test_the_journal_of_0_2_0_replays_as_the_robot_ran(tmp_path, command, overrides):
    """A mower in mid-run, with all aids and a set-point. The override rules the saved state out."""
    summary = command.summary(JOURNAL, *overrides, "-o", tmp_path / "out")
    theirs, ours = (read_bag(bag) for bag in (JOURNAL, tmp_path / "out"))
    recorded, found = (attitudes_by_stamp(each["/attitude"]) for each in (theirs, ours))
    assert len(found) == len(ours["/attitude/rate_command"]) == 1106
    pair = list(found.values()), [recorded[stamp] for stamp in found]
    assert tilt_deg(*pair).max() < 0.5
    assert angle_deg(*pair).max() < 2
    assert not any(episode["level"] == "error" for episode in summary["episodes"])


def test_a_calibration_of_0_2_0_still_corrects_the_sensor(tmp_path, command):
    motion = cheap(tumbling(40, yaw=2.0), 2)
    bag, out = write_bag(tmp_path / "bag", M.imu(motion), M.mag(motion)), tmp_path / "out.csv"
    assert command.summary(bag, "--params-file", CALIBRATION, "-o", out)["findings"] == []
    found = np.loadtxt(out, delimiter=",", skiprows=1, usecols=range(1, 5))
    assert rms(tilt_deg(found, motion.truth)[200:]) < 0.2
    assert rms(yaw_deg(found, motion.truth)[200:]) < 1


@pytest.mark.parametrize("release", ["0_1_0", "0_2_0", "0_3_0"])
def test_every_setting_of_a_parameter_dump_is_read(release):
    path = vectors.DATA / f"parameters_{release}.yaml"
    (section,) = yaml.safe_load(path.read_text()).values()
    dumped, said = section["ros__parameters"], []
    settings = Settings().updated(params.read_files([path], None, said.append))
    assert said == []
    assert dumped.keys() - SPECS.keys() <= {"qos_overrides", "start_type_description_service"}
    for name in dumped.keys() & SPECS.keys():
        assert params.to_ros(getattr(settings, name)) == (
            UNSET if dumped[name] is None else dumped[name]
        )


def events_of_0_3_0():
    blocks = [Block.from_bytes(m.data.tobytes()) for m in read_bag(BAG_0_3_0)["/attitude/journal"]]
    return [event for block in blocks for event in block.entries()]


def test_the_journal_and_baseline_of_0_3_0_hold_within_a_tolerance(command):
    """A mower with a cheap IMU, all aids and a moving set-point, from its 68th second on."""
    stored = "--baseline", RELEASE_0_3_0 / "baseline.json"
    assert sum(second.samples for second in baseline.read(stored[1]).seconds) == 700
    assert command("check", BAG_0_3_0, *stored, "--tolerance-deg", 1)[0] == 0
    assert command("check", BAG_0_3_0, *stored, "--tolerance-deg", 1, "-p", "max_rate:=2")[0] == 1


def test_the_pickled_filter_of_0_3_0_carries_on_where_its_journal_starts():
    imu = pickle.loads((RELEASE_0_3_0 / "filter.pickle").read_bytes())
    recorded = attitudes_by_stamp(read_bag(BAG_0_3_0)["/attitude"])
    samples = [(stamp, v[:3], v[3:6]) for row, _, stamp, v in events_of_0_3_0() if row is IMU]
    rows = [imu.update(*sample) for sample in samples[:250]]
    assert angle_deg([row.wxyz for row in rows], list(recorded.values())[:250]).max() < 0.5
    assert all(row.from_north and row.trusted for row in rows)
    assert np.isfinite(rows[0].error).all()
    assert np.allclose(rows[0].gyro_bias, CHEAP, atol=3e-4)


def test_the_state_file_of_0_3_0_gives_its_bias_and_heading_to_a_restart():
    state = State.from_bytes((RELEASE_0_3_0 / "state.json").read_bytes())
    parked = [event for event in events_of_0_3_0() if event[0] is IMU][-200:]
    pipeline = start(state.settings)
    pipeline.recall(state.checkpoint, 2 * 10**9)
    out = carry_on(pipeline, parked)
    *_, last = attitudes_by_stamp(read_bag(BAG_0_3_0)["/attitude"]).values()
    assert np.allclose(out.bias_deg[0], np.degrees(CHEAP), atol=0.02)
    assert angle_deg(out.wxyz[-1], last) < 1
    assert out.sigma_deg[-1, 1] < 10
