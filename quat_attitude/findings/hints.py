"""Topics that might serve as an aid, but that are used only if the user names them."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass

from quat_attitude.findings.finding import NOTE, Finding
from quat_attitude.wire import inputs, topics
from quat_attitude.wire.cdr import ODOMETRY_TYPE

# A twist is as often a command, and a filter's output may be made from ours.
_NEVER = "cmd|command|setpoint|reference|target|desired|goal|filtered|ekf|truth"
_SATELLITES = "gps|gnss|navsat|ublox|nmea|septentrio|(^|[/_])fix"
_LOCALISERS = "slam|rtab|zed|t265|camera|visual|vio|lio|lidar|laser|scan|icp|amcl|map"


@dataclass(frozen=True)
class _Hint:
    holds: str
    condition: str  # on which it is right to use
    ranks: tuple[str, ...]  # patterns for a name, the likeliest first
    never: str = ""


_HINTS = {
    topics.MAG: _Hint("a magnetic field", "on this robot", ("",)),
    topics.ODOMETRY: _Hint(
        "odometry",
        "from the wheels, and not from this filter's output",
        ("wheel|encoder|drive|steering|controller|dvl", "^/?odom(etry)?$", "odom"),
        f"|{_SATELLITES}|global",
    ),
    topics.VELOCITY: _Hint(
        "a velocity", "a GNSS receiver's, in east, north and up", (_SATELLITES, "(^|/)vel$")
    ),
    topics.FIX: _Hint(
        "a position", "from a GNSS receiver on this robot", ("/fix$", ""), "|origin|home|datum|base"
    ),
}


def unused_aids(types: Mapping[str, str], used: Collection[str], how: str) -> Iterator[Finding]:
    """Say how to use these topics. `how` has a place for the aid's name, and a topic follows it."""
    offers = {aid: _offers(types, aid) for aid in _HINTS if aid not in used}
    # A receiver's own velocity is better than its fixes, which add nothing to it.
    if topics.VELOCITY in used or offers.get(topics.VELOCITY):
        offers.pop(topics.FIX, None)
    for aid, names in offers.items():
        if names:
            hint, option = _HINTS[aid], how.format(inputs.BY_TOPIC[aid].option)
            text = f"There is {hint.holds} on {', '.join(names[:4])}, which is not used. If it is "
            text += f"{hint.condition}, {option}{names[0]} for a better estimate."
            yield Finding(f"unused {aid}", NOTE, text)


def _offers(types: Mapping[str, str], aid: str) -> list[str]:
    hint, ranked = _HINTS[aid], []
    for topic, kind in types.items():
        name = topic.lower()
        if topics.accepts(aid, kind) and not re.search(_NEVER + hint.never, name):
            ranks = [rank for rank, each in enumerate(hint.ranks) if re.search(each, name)]
            if ranks or kind == ODOMETRY_TYPE:
                localiser = bool(re.search(_LOCALISERS, name))
                ranked.append((localiser, min(ranks, default=len(hint.ranks)), topic))
    return [topic for *_, topic in sorted(ranked)]
