"""`quat-attitude check` as one assertion, for a user's own tests."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from quat_attitude import params
from quat_attitude.offline.checks.check import Criteria, check_all
from quat_attitude.offline.replay import Options


def assert_replays(
    recording: str | Path,
    *,
    baseline: str | Path | None = None,
    topic: str | Sequence[str] | None = None,
    params_file: str | Path | Sequence[str | Path] = (),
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
    paths = [params_file] if isinstance(params_file, str | Path) else params_file or ()
    defaults = params.read_files([Path(path) for path in paths], node)
    topics = [topic] if isinstance(topic, str) else topic or ()
    named = {"odometry": odometry, "velocity": velocity, "fix": fix, "reference": reference}
    aids = {name: topic for name, topic in named.items() if topic}
    options = Options(topics, defaults, dict(settings or {}), columns or {}, time_unit, aids)
    wanted = Criteria(baseline=Path(baseline) if baseline else None, **criteria)
    (verdict,) = check_all([Path(recording)], options, wanted, jobs=1)
    if verdict.status():
        raise AssertionError(str(verdict))
