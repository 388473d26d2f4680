"""`ros2 param dump` and `load`, and a restart from the dump."""

import subprocess

import yaml
from rig import PATIENCE_S, running, unique_namespace

SETTINGS = {
    "gyro_bias_drift": 3e-5,
    "mag_bias_x": 2e-5,
    "gyro_bias": [1e-5, 0.0, 0.25],
    "fixed_frame": "world",
    "kp": 2,
}


def param(verb, rig, *more):
    command = ["ros2", "param", verb, "--no-daemon", "--spin-time", "3"]
    rig.status()
    done = subprocess.run(
        [*command, f"{rig.namespace}/quat_attitude", *more],
        capture_output=True,
        text=True,
        timeout=PATIENCE_S,
    )
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout


def test_dump_load_and_restart_round_trip(tmp_path):
    namespace, path = unique_namespace(), tmp_path / "dump.yaml"
    with running(namespace=namespace, **SETTINGS) as rig:
        path.write_text(dump := param("dump", rig))
        (values,) = (each["ros__parameters"] for each in yaml.safe_load(dump).values())
        assert SETTINGS.items() <= values.items()
        assert values["mounting_rpy"] == "unset"
        assert rig.set_parameter("kp", 9.0).successful
        assert rig.set_parameter("max_yaw_rate", 0.5).successful
        assert param("load", rig, path).count("successful") > len(values)
        assert param("dump", rig) == dump
    with running(namespace=namespace, files=[path]) as rig:
        assert param("dump", rig) == dump
