"""How to read a recording."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from quat_attitude import params
from quat_attitude.offline.errors import InputError
from quat_attitude.offline.readers.csv_columns import NANOSECONDS, ROLES
from quat_attitude.settings import Change, Settings, known

Paths = str | Path | Sequence[str | Path]


@dataclass(frozen=True)
class Options:
    """Settings that a recording states itself beat `defaults`, but not `overrides`."""

    topics: Sequence[str] = ()  # the IMU or the journal; or rates and acceleration
    defaults: Change = field(default_factory=dict)
    overrides: Change = field(default_factory=dict)
    columns: Mapping[str, str] = field(default_factory=dict)
    time_unit: str | None = None
    aids: Mapping[str, str] = field(default_factory=dict)  # topics, by the names in `topics.AIDS`

    def __post_init__(self) -> None:
        if self.time_unit not in (None, *NANOSECONDS):
            units = ", ".join(NANOSECONDS)
            raise InputError(f"time_unit must be one of {units}, not {self.time_unit!r}.")
        if unknown := set(self.columns) - set(ROLES):
            roles = ", ".join(ROLES)
            raise InputError(f"There is no role {min(unknown)!r}; the roles are {roles}.")

    def or_else(self, stored: Options) -> Options:
        """Take what is not given here from a baseline. A parameter file replaces its settings."""
        kept = Options() if self.defaults else stored
        return Options(
            self.topics or stored.topics,
            self.defaults or known(kept.defaults),
            known(kept.overrides) | self.overrides,
            self.columns or stored.columns,
            self.time_unit or stored.time_unit,
            {name: topic for name, topic in {**stored.aids, **self.aids}.items() if topic},
        )

    def to_json(self) -> Change:
        """Give the settings as they were checked, in which form JSON can hold them."""
        checked = {}
        for name, values in (("defaults", self.defaults), ("overrides", self.overrides)):
            settings = Settings().updated(values)
            checked[name] = {each: getattr(settings, each) for each in known(values)}
        return {name: value for name, value in (vars(self) | checked).items() if value}


def from_keywords(
    topic: str | Sequence[str] | None,
    params_file: Paths | None,
    node: str | None,
    settings: Mapping[str, object],
    columns: Mapping[str, str] | None,
    time_unit: str | None,
    **aids: str | None,
) -> Options:
    """Take the command's options as Python has them."""
    paths = [params_file] if isinstance(params_file, str | Path) else params_file or ()
    return Options(
        [topic] if isinstance(topic, str) else topic or (),
        params.read_files([Path(path) for path in paths], node),
        dict(settings),
        {role: str(title) for role, title in (columns or {}).items()},
        time_unit,
        {name: each for name, each in aids.items() if each is not None},
    )
