"""The `replay` command as a function."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from pathlib import Path

from quat_attitude.api.track import Track
from quat_attitude.engine.packing import PackedResults
from quat_attitude.engine.result import Result
from quat_attitude.offline.options import Paths, from_keywords
from quat_attitude.offline.replay import Replay, Sink, reading
from quat_attitude.wire.columns import Columns


class _Chunks(Sink):
    def __init__(self) -> None:
        self.chunks: list[PackedResults] = []

    def flush(self, columns: Columns, latest: Result) -> None:
        self.chunks += columns.chunks


def replay(
    path: str | Path,
    *,
    topic: str | Sequence[str] | None = None,
    odometry: str | None = None,
    velocity: str | None = None,
    fix: str | None = None,
    reference: str | None = None,
    params_file: Paths | None = None,
    node: str | None = None,
    columns: Mapping[str, str] | None = None,
    time_unit: str | None = None,
    smooth: bool = False,
    settings: Mapping[str, object] | None = None,
    **more: object,
) -> Track:
    """Replay a bag, a journal or a CSV file, with the options and the bits of the command.

    What the command takes with `-p` goes in `settings`, or in further keywords as for `estimate`.
    Raises ValueError for a wrong setting, or a recording that cannot be used.
    """
    aids = {"odometry": odometry, "velocity": velocity, "fix": fix, "reference": reference}
    given = {**(settings or {}), **more}
    options = from_keywords(topic, params_file, node, given, columns, time_unit, **aids)
    with reading(Path(path)) as stack:
        run, kept = Replay(Path(path), stack, options), _Chunks()
        summary = run.run([kept], knots=run.smooth() if smooth else None)
    return Track(kept.chunks, summary.dropped, summary.findings, summary.episodes)
