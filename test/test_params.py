"""Which settings a parameter file gives. node/test_parameters.py runs the cases on ROS."""

import pytest
from params_cases import CASES, ROBOTS, save, section

from quat_attitude import params
from quat_attitude.settings import SettingError, Settings

EKF = section("ekf", world_frame="odom", frequency=50.0, two_d_mode=True)


def settings(folder, texts, node=None, say=lambda _: None):
    return Settings().updated(params.read_files(save(folder, texts), node, say))


@pytest.mark.parametrize("case", CASES)
def test_names_match_as_in_ros(tmp_path, case):
    texts, node, expected = CASES[case]
    found = settings(tmp_path, texts, node)
    assert (found.kp, found.ki) == expected


@pytest.mark.parametrize(
    "text",
    [
        section("/**", ki=1.0) + section("imu_filter", kp=2.0, gain=0.1),
        section("/robot1/**", ki=1.0) + section("/robot1/imu_filter", kp=2.0) + EKF,
        section("/**", ki=1.0, kp=2.0, wheel_radius=0.1) + EKF,
        section("quat_attitude", ki=1.0, kp=2.0) + section("imu_filter", kp=3.0),
        section("/a/b/c", ki=1.0, kp=2.0, frequency=1, rate=2, port=3),
    ],
)
def test_a_files_only_node_is_used(tmp_path, text):
    assert settings(tmp_path, [text]) == Settings(kp=2.0, ki=1.0)


@pytest.mark.parametrize("wildcard", ["/**", "/*", "/robot1/**"])
def test_under_a_wildcard_a_name_like_ours_is_another_nodes(tmp_path, wildcard):
    said, text = [], section(wildcard, kp=2.0, base_frame_id="base_footprint", wheel_radius=0.1)
    assert settings(tmp_path, [text], say=said.append) == Settings(kp=2.0)
    assert said == [
        f"Leaving 'base_frame_id' under {wildcard} to other nodes. Ours is 'base_frame'."
    ]


def test_a_file_is_read_up_to_its_limit(tmp_path):
    text = section("/**", kp=2.0).ljust(1 << 20, "#")
    assert settings(tmp_path, [text]) == Settings(kp=2.0)
    with pytest.raises(SettingError, match="over 1 MiB"):
        settings(tmp_path, [text + "#"])


def test_what_is_left_out_is_said(tmp_path):
    said = []
    settings(tmp_path, [section("quat_attitude", kp=1.0, frequency=1) + EKF], say=said.append)
    assert "/quat_attitude, not ekf" in said[0]
    assert "no setting 'frequency'" in said[1]


@pytest.mark.parametrize(
    ("texts", "node", "reason"),
    [
        ([ROBOTS], None, "several nodes .*/robot1/quat_attitude, /robot2/quat_attitude.*--node"),
        ([section("a", kp=1.0), section("b", kp=2.0)], None, "several nodes"),
        ([section("/a/**", kp=1.0) + section("/b/imu", kp=2.0)], None, "several nodes"),
        ([ROBOTS], "robot3/quat_attitude", "no ros__parameters for the node /robot3"),
        (["kp: 1.0"], None, "no ros__parameters"),
        ([section("quat_attitude", use_magg=False)], None, "Did you mean 'use_mag'"),
        (["&a {b: *a}"], None, "refers to itself"),
        ([section("/**", kp="&a [*a]")], None, "refers to itself"),
        (["[" * 100_000], None, "nested"),
        (["".join(f"{' ' * i}a:\n" for i in range(1400))], None, "nested"),
        (
            ["a0: &a0 1\n" + "".join(f"a{i + 1}: &a{i + 1} {{b: *a{i}}}\n" for i in range(990))],
            None,
            "nested",
        ),
        (
            ["a0: &a0 1\n" + "".join(f"a{i + 1}: &a{i + 1} [*a{i}, *a{i}]\n" for i in range(60))],
            None,
            "values",
        ),
    ],
    ids=range(12),
)
def test_what_is_ambiguous_or_endless_is_refused(tmp_path, texts, node, reason):
    with pytest.raises(SettingError, match=reason):
        settings(tmp_path, texts, node)


@pytest.mark.parametrize("word", ["unset", "null", "~", "[]", "''", "None"])
def test_each_way_to_leave_a_setting_unset(tmp_path, word):
    texts = [section("/**", setpoint_rpy=[1.0, 0.0, 0.0]), section("/**", setpoint_rpy=word)]
    assert settings(tmp_path, texts) == Settings()


def test_a_launch_is_told_of_settings_under_another_name(tmp_path):
    def said(text):
        (path,) = save(tmp_path, [text])
        return params.describe_unreached(params.read_sections(path), "/robot1/quat_attitude")

    assert "under imu_filter are not" in said(section("/**", ki=1) + section("imu_filter", kp=1))
    assert said(ROBOTS + EKF) == said(section("/**", ki=1) + EKF) == ""


@pytest.mark.parametrize(
    "theirs",
    [
        "{gain: 0.1, time_jump_threshold: 0.5, use_mag: false}",
        "{gain_acc: 0.01, gain_mag: 0.01, bias_alpha: 0.01, do_bias_estimation: true, "
        "do_adaptive_gain: true, use_mag: false}",
    ],
)
def test_a_file_of_either_imu_tools_filter_loads(tmp_path, theirs):
    (tmp_path / "a.yaml").write_text(f"imu_filter: {{ros__parameters: {theirs}}}")
    given = params.read_files([tmp_path / "a.yaml"])
    assert len(given) == theirs.count(":")
    assert Settings().updated(given) == Settings().updated({"use_mag": False})
