"""`quat-attitude check` as one assertion, for a user's own tests."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from quat_attitude.offline.checks.check import Criteria, check_all
from quat_attitude.offline.options import Paths, from_keywords


def assert_replays(
    recording: str | Path,
    *,
    baseline: str | Path | None = None,
    topic: str | Sequence[str] | None = None,
    params_file: Paths | None = None,
    node: str | None = None,
    settings: Mapping[str, object] | None = None,
    columns: Mapping[str, str] | None = None,
    time_unit: str | None = None,
    odometry: str | None = None,
    velocity: str | None = None,
    fix: str | None = None,
    reference: str | None = None,
    **criteria: Any,
) -> None:
    """Fail unless the recording passes. `criteria` are the options of `check`: `max_gaps=0`."""
    __tracebackhide__ = True
    aids = {"odometry": odometry, "velocity": velocity, "fix": fix, "reference": reference}
    options = from_keywords(topic, params_file, node, settings or {}, columns, time_unit, **aids)
    wanted = Criteria(baseline=Path(baseline) if baseline else None, **criteria)
    (verdict,) = check_all([Path(recording)], options, wanted, jobs=1)
    if verdict.status():
        raise AssertionError(str(verdict))
