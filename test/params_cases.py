"""Parameter files, a node's name, and the `kp` and `ki` that ROS gives that node."""


def section(name, **values):
    lines = [f"    {key}: {value}" for key, value in values.items()]
    return "\n".join([f"{name}:", "  ros__parameters:", *lines]) + "\n"


ROBOTS = section("/robot1/**", kp=1.0) + section("/robot2/**", kp=2.0, ki=2.0)

CASES = {
    "its own name": (
        [section("/**", kp=1.0, ki=1.0) + section("imu_filter", kp=2.0)],
        "/imu_filter",
        (2.0, 1.0),
    ),
    "a later wildcard wins over a name": (
        [section("imu_filter", kp=2.0) + section("/**", kp=1.0)],
        "/imu_filter",
        (1.0, 0.0),
    ),
    "one robot of two": ([ROBOTS], "/robot1/arm/quat_attitude", (1.0, 0.0)),
    "one star is one level": (
        [section("/*/quat_attitude", kp=1.0) + section("/**/quat_attitude", ki=3.0)],
        "/a/b/quat_attitude",
        (4.0, 3.0),
    ),
    "a bare name is in the root namespace": (
        [section("/**", ki=1.0) + section("quat_attitude", kp=1.0)],
        "/robot1/quat_attitude",
        (4.0, 1.0),
    ),
    "nested names, and an exponent": (
        ["robot1:\n  imu:\n    ros__parameters:\n      kp: 1e-2\n      setpoint_rpy: []\n"],
        "/robot1/imu",
        (0.01, 0.0),
    ),
    "a second file adds to the section that the first began": (
        [section("/**", ki=1.0) + section("imu", kp=2.0), section("/**", kp=3.0, ki=3.0)],
        "/imu",
        (2.0, 3.0),
    ),
}


def save(folder, texts):
    paths = [folder / f"{number}.yaml" for number in range(len(texts))]
    for path, text in zip(paths, texts, strict=True):
        path.write_text(text)
    return paths
