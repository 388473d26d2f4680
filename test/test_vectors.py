import json

import pytest
import vectors


def test_the_scenarios_give_the_committed_digests():
    """If this fails on purpose, raise ALGORITHM_VERSION and run `vectors.py --write`."""
    assert vectors.compute() == json.loads(vectors.COMMITTED.read_text())


def test_a_changed_digest_is_only_written_under_a_higher_version(tmp_path):
    path, stored = tmp_path / "digest.json", {"algorithm": 3, "scenarios": {"a": "1"}}
    path.write_text(json.dumps(stored))
    for scenarios in ({"a": "2"}, {"b": "1"}):
        with pytest.raises(SystemExit, match="a changed, so raise ALGORITHM_VERSION"):
            vectors.write({"algorithm": 3, "scenarios": scenarios}, path)
        assert json.loads(path.read_text()) == stored
    with pytest.raises(SystemExit, match="the weights changed, so raise"):
        vectors.write(stored | {"weights": "other"}, path)
    for found in (
        {"algorithm": 3, "scenarios": {"a": "1", "b": "5"}},
        {"algorithm": 4, "scenarios": {"a": "2"}},
    ):
        vectors.write(found, path)
        assert json.loads(path.read_text()) == found
