"""Which file each of several nodes gets from one `state_file`."""

import threading
from concurrent.futures import ThreadPoolExecutor

from quat_attitude.ros.state_owner import own_path


def test_an_existing_file_goes_to_the_first_node_whatever_its_namespace(tmp_path):
    path = tmp_path / "state.json"
    path.write_text("learned")
    assert own_path(path, "/robot/quat_attitude", 7) == path
    assert path.read_text() == "learned"


def test_each_node_keeps_its_file_in_any_order_of_starts(tmp_path):
    path = tmp_path / "new/state.json"
    nodes = [("/a/imu", 0), ("/b/imu", 0), ("/b_imu", 0), ("/a/imu", 1), ("/imu", 0)]
    first = {node: own_path(path, *node) for node in nodes}
    assert [each.name for each in first.values()] == [
        "state.json",
        "state.b.imu.json",
        "state.b_imu.json",
        "state.a.imu.1.json",
        "state.imu.json",
    ]
    assert {node: own_path(path, *node) for node in reversed(nodes)} == first


def test_of_nodes_that_start_together_only_one_gets_the_path(tmp_path):
    together = threading.Barrier(8)

    def start(path, node):
        together.wait()
        return own_path(path, node, 0)

    with ThreadPoolExecutor(8) as pool:
        for path in (tmp_path / f"{attempt}.json" for attempt in range(20)):
            found = list(pool.map(start, [path] * 8, [f"/robot{i}/imu" for i in range(8)]))
            assert found.count(path) == 1
            assert len(set(found)) == 8


def test_a_node_finds_its_own_file_after_the_record_of_the_owner_is_lost(tmp_path):
    path = tmp_path / "state.json"
    for node in ("/a", "/b"):
        own_path(path, node, 0).write_text(node)
    (tmp_path / ".state.json.owner").unlink()
    assert [own_path(path, node, 0).read_text() for node in ("/b", "/a")] == ["/b", "/a"]


def test_nothing_is_written_beside_what_is_no_plain_file(tmp_path):
    (folder := tmp_path / "folder").mkdir()
    assert own_path(folder, "/a", 0) == folder
    assert list(tmp_path.iterdir()) == [folder]
