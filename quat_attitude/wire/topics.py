"""The node's topics, and which of a recording's topics stand for its inputs."""

from __future__ import annotations

import re
from collections.abc import Mapping

from quat_attitude.wire import inputs
from quat_attitude.wire.cdr import IMU_TYPE, JOURNAL_TYPE, MAG_TYPE, QUATERNION_TYPE, VECTOR_TYPE

RAW = inputs.IMU.topic
MAG = inputs.MAG.topic
SETPOINT = inputs.SETPOINT.topic
ODOMETRY = inputs.ODOMETRY.topic
VELOCITY = inputs.VELOCITY.topic
FIX = inputs.FIX.topic
REFERENCE = inputs.REFERENCE.topic
TF_STATIC = "/tf_static"
OWN_TF_STATIC = "tf_static"  # in the node's namespace, where Nav2 puts each robot's

ATTITUDE = "attitude"
IMU = "imu/data"
HEADING = "imu/heading"
IMU_MOVED = "attitude/imu"  # where IMU goes when the driver has taken its name
EULER = "attitude/euler"
ERROR = "attitude/error"
COMMAND = "attitude/rate_command"
GIMBAL_LOCK = "attitude/gimbal_lock"
JOURNAL = "attitude/journal"
STATUS = "attitude/status"
DIAGNOSTICS = "/diagnostics"
RPY = "imu/rpy/filtered"
TF = "/tf"

TYPES = {
    **{topic: next(iter(row.decoders)) for topic, row in inputs.BY_TOPIC.items()},
    TF_STATIC: "tf2_msgs/msg/TFMessage",
    OWN_TF_STATIC: "tf2_msgs/msg/TFMessage",
    ATTITUDE: QUATERNION_TYPE,
    IMU: IMU_TYPE,
    HEADING: IMU_TYPE,
    EULER: VECTOR_TYPE,
    ERROR: QUATERNION_TYPE,
    COMMAND: "geometry_msgs/msg/TwistStamped",
    GIMBAL_LOCK: "std_msgs/msg/Bool",
    JOURNAL: JOURNAL_TYPE,
    STATUS: "std_msgs/msg/String",
    DIAGNOSTICS: "diagnostic_msgs/msg/DiagnosticArray",
    RPY: VECTOR_TYPE,
    TF: "tf2_msgs/msg/TFMessage",
}

# The aids whose topic is named with an option. A magnetometer's is found by its type.
AIDS = {aid.topic: aid.option for aid in inputs.AIDS if aid is not inputs.MAG}
LAUNCH_ARGUMENTS = {aid.topic: f"{aid.option}_topic" for aid in inputs.AIDS}


class TopicError(ValueError):
    """A recording does not have the topic that is needed, or has several."""


def accepts(name: str, kind: str) -> bool:
    """Tell whether one of our topics can have this message type."""
    return (
        kind in inputs.BY_TOPIC[name].decoders if name in inputs.BY_TOPIC else kind == TYPES[name]
    )


def named(recorded: Mapping[str, str], name: str) -> list[str]:
    """List the recorded topics that have our name for them, in any namespace, and its type."""
    return sorted(
        topic
        for topic, kind in recorded.items()
        if accepts(name, kind) and f"/{topic}".endswith("/" + name.lstrip("/"))
    )


def namespace_of(topic: str) -> str:
    """Give the namespace that a node would have, from its Imu topic or its journal."""
    match = re.fullmatch(rf"(.*?)/(imu(/[^/]+)?|{JOURNAL})", "/" + topic.lstrip("/"))
    return match[1] if match else ""


def find(recorded: Mapping[str, str], wanted: str) -> str | None:
    """Find a recorded topic by its name, with or without the leading slash."""
    return next((topic for topic in recorded if topic.lstrip("/") == wanted.lstrip("/")), None)


def choose_inputs(
    recorded: Mapping[str, str], wanted: Mapping[str, str | None], option: str
) -> dict[str, str]:
    """Map our inputs to a recording's topics, given those with their types.

    `wanted` holds the user's own choices. `option` is how they name the IMU's, for an error.
    """
    if reference := wanted.get(REFERENCE):
        _refuse_our_own(recorded, reference)
    # An Imu topic that is the reference is no candidate for the IMU, unless it is the only one.
    references = {find(recorded, reference or ""), *named(recorded, REFERENCE)}
    others = {t: kind for t, kind in recorded.items() if t not in references}
    imus = others if IMU_TYPE in others.values() and not wanted.get(RAW) else recorded
    imu = _choose_imu(imus, wanted.get(RAW), option)
    mags = [topic for topic, kind in recorded.items() if kind == MAG_TYPE]
    # A magnetometer that lies nearer to another IMU belongs to that one.
    rivals = [imu, *(topic for topic, kind in others.items() if kind == IMU_TYPE)]
    mags = [mag for mag in mags if _is_nearest(mag, imu, rivals)]
    candidates = {name: named(recorded, name) for name in inputs.BY_TOPIC if name != RAW}
    candidates[MAG] = [mag for mag in mags if mag in candidates[MAG]] or mags
    chosen = {RAW: imu}
    for name, topics in candidates.items():
        if name != MAG:
            topics = [t for t in topics if _namespace_holds(t.removesuffix(name), imu, rivals)]
        if topics:
            chosen[name] = min(
                topics, key=lambda topic: (-_shared_depth(topic, imu), len(topic), topic)
            )
    return chosen | {
        name: require(recorded, name, topic) for name, topic in wanted.items() if topic
    }


def choose_transforms(recorded: Mapping[str, str], imu: str) -> list[str]:
    """List the tf_static topics of this IMU's robot. Each overrides those before it.

    Robots often have the same frame names, so another robot's topic must not be merged in.
    """
    static = sorted(named(recorded, TF_STATIC), key=len)

    def above(topic: str) -> list[str]:
        return [each for each in static if _is_beside_or_below(topic, each)]

    ours, imus = above(imu), [topic for topic, kind in recorded.items() if kind == IMU_TYPE]
    nearest = ours[-1] if ours else TF_STATIC
    # The nearest topic above an IMU is that robot's own.
    owned = {own for each in imus for own in above(each)[-1:]}
    shared = [each for each in ours if each not in owned]
    # One in a namespace without an IMU is a part of this robot. Several may be whole robots.
    parts = [
        each
        for each in static
        if each not in ours and _is_beside_or_below(each, nearest) and _is_nearest(each, imu, imus)
    ]
    return [*(parts if len(parts) == 1 else []), *shared, *ours[-1:]]


def require(recorded: Mapping[str, str], name: str, wanted: str) -> str:
    """Give the recorded topic that the user named for an input, or raise TopicError."""
    fitting = sorted(topic for topic, kind in recorded.items() if accepts(name, kind))
    found = find(recorded, wanted)
    if found is None or found not in fitting:
        kinds = " or ".join(kind.rpartition("/")[2] for kind in inputs.BY_TOPIC[name].decoders)
        others = f", only {', '.join(fitting)}" if fitting else ""
        raise TopicError(f"it has no {kinds} topic {wanted}{others}")
    return found


def _refuse_our_own(recorded: Mapping[str, str], wanted: str) -> None:
    """A driver may publish under imu/ too, so such a topic is ours only beside another output."""
    topic = "/" + wanted.lstrip("/")
    for name in (ATTITUDE, ERROR, IMU_MOVED, IMU, HEADING):
        if topic.endswith(f"/{name}"):
            outputs = (ATTITUDE, EULER, JOURNAL, STATUS, GIMBAL_LOCK)
            beside = any(find(recorded, topic.removesuffix(name) + each) for each in outputs)
            moved = name == IMU and find(recorded, topic.removesuffix(name) + IMU_MOVED)
            if (beside or name not in (IMU, HEADING)) and not moved:
                raise TopicError(
                    f"{wanted} is this filter's own output, and as a reference it would only "
                    "confirm itself"
                )


def _choose_imu(recorded: Mapping[str, str], wanted: str | None, option: str) -> str:
    imus = sorted(topic for topic, kind in recorded.items() if kind == IMU_TYPE)
    if not imus:
        others = ", ".join(sorted(recorded)[:12]) or "none"
        raise TopicError(f"it has no sensor_msgs/Imu messages (its topics: {others})")
    if wanted:
        return require(recorded, RAW, wanted)
    imus = [topic for topic in imus if topic not in named(recorded, HEADING)] or imus
    best = imus if len(imus) == 1 else named(recorded, RAW)
    if len(best) != 1:
        apart = all(any(word in topic for topic in imus) for word in ("gyro", "accel"))
        both = ", or give it twice, for rates and acceleration" * (apart and option == "--topic")
        raise TopicError(
            f"it has several Imu topics ({', '.join(imus)}); choose one with {option}{both}"
        )
    return best[0]


def _namespace_holds(namespace: str, imu: str, imus: list[str]) -> bool:
    """Tell whether a node in this namespace would be the one for this IMU."""
    return imu.startswith(namespace) or not any(other.startswith(namespace) for other in imus)


def _is_nearest(topic: str, imu: str, imus: list[str]) -> bool:
    """Tell whether no other IMU shares more of a topic's namespace."""
    return _shared_depth(topic, imu) == max(_shared_depth(topic, each) for each in imus)


def _is_beside_or_below(topic: str, other: str) -> bool:
    """Tell whether a topic lies within another's namespace."""
    return _shared_depth(topic, other) == other.strip("/").count("/")


def _shared_depth(a: str, b: str) -> int:
    """Count the leading namespaces that two topics share."""
    pairs = zip(a.strip("/").split("/")[:-1], b.strip("/").split("/")[:-1], strict=False)
    shared = [x == y for x, y in pairs] + [False]
    return shared.index(False)
