"""What users stored with release 0.2.0. These files are never written again."""

import numpy as np
import pytest
import vectors
import yaml
from helpers import angle_deg, rms, tilt_deg, tumbling, yaw_deg
from recordings import Messages, attitudes_by_stamp, read_bag, write_bag
from sensors import cheap

from quat_attitude import params
from quat_attitude.settings import SPECS, Settings

JOURNAL = vectors.DATA / "journal_0_2_0"
CALIBRATION = vectors.DATA / "calibration_0_2_0.yaml"
DUMP = vectors.DATA / "parameters_0_2_0.yaml"
M = Messages()


@pytest.mark.parametrize("overrides", [[], ["-p", "gyro_scale_stddev:=0.004"]])
def test_its_journal_replays_as_the_robot_ran(tmp_path, command, overrides):
    """A mower in mid-run, with all aids and a set-point. The override rules the saved state out."""
    summary = command.summary(JOURNAL, *overrides, "-o", tmp_path / "out")
    theirs, ours = (read_bag(bag) for bag in (JOURNAL, tmp_path / "out"))
    recorded, found = (attitudes_by_stamp(each["/attitude"]) for each in (theirs, ours))
    assert len(found) == len(ours["/attitude/rate_command"]) == 1106
    pair = list(found.values()), [recorded[stamp] for stamp in found]
    assert tilt_deg(*pair).max() < 0.5
    assert angle_deg(*pair).max() < 2
    assert not any(episode["level"] == "error" for episode in summary["episodes"])


def test_its_calibration_still_mends_the_sensor(tmp_path, command):
    motion = cheap(tumbling(40, yaw=2.0), 2)
    bag, out = write_bag(tmp_path / "bag", M.imu(motion), M.mag(motion)), tmp_path / "out.csv"
    assert command.summary(bag, "--params-file", CALIBRATION, "-o", out)["findings"] == []
    found = np.loadtxt(out, delimiter=",", skiprows=1, usecols=range(1, 5))
    assert rms(tilt_deg(found, motion.truth)[200:]) < 0.2
    assert rms(yaw_deg(found, motion.truth)[200:]) < 1


def test_every_setting_of_its_parameter_dump_is_read():
    (section,) = yaml.safe_load(DUMP.read_text()).values()
    dumped, said = section["ros__parameters"], []
    settings = Settings().updated(params.read_files([DUMP], None, said.append))
    assert said == []
    assert dumped.keys() - SPECS.keys() <= {"qos_overrides", "start_type_description_service"}
    for name in dumped.keys() & SPECS.keys():
        assert params.to_ros(getattr(settings, name)) == dumped[name]
