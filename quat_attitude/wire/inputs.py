"""The one table of the engine's inputs: their topics, messages, journal records and CSV columns.

The node, bags and the journal all go by it, so they see the same events.
"""

import math
from collections.abc import Callable, Iterable
from typing import Final

from quat_attitude.core import quaternion, vector
from quat_attitude.core.vector import Vec
from quat_attitude.core.word import i64
from quat_attitude.engine.checkpoint import (
    MAGNETOMETER_AID,
    ODOMETRY_AID,
    RECEIVER_AID,
    REFERENCE_AID,
)
from quat_attitude.engine.config import Config
from quat_attitude.engine.inputs import Reading, reading
from quat_attitude.engine.pipeline import Emit, Pipeline
from quat_attitude.wire import cdr, edge
from quat_attitude.wire.cdr import Decoder, Serialised, Stamped

Values = tuple[float, ...]  # as they came, with NaN for a quantity that was marked absent
Decode = Callable[[Decoder, Serialised], Stamped]

# What a ROS stamp can hold. The difference of two times within ±this fits a word.
LATEST_NS: Final = 4_300_000_000_000_000_000
ABSURD: Final = 1e4  # no rate is this large, in any of the units we take
ABSURD_ACCEL: Final = 1e5  # nor any acceleration, even in counts
ABSURD_SPEED: Final = 250.0
FASTEST_TARGET: Final = 70.0  # rad/s on each axis, so that its length fits Q8.24
UNMEASURED: Final = 1e6  # a variance, for a part of a velocity that is missing

# A set-point's fifth value says which frame it names.
IN_THE_WORLD: Final = 0.0
ELSEWHERE: Final = 1.0
IN_THE_BODY: Final = 2.0

_TURNING: Final = 0.003  # rad/s


class Input:
    """One row of the table. Without a topic, it comes from a service or the node itself."""

    def __init__(
        self,
        record: int,
        count: int,
        feed: Callable[[Pipeline, int, int, Values, Emit], None],
        topic: str = "",
        decoders: dict[str, Decode] | None = None,
        roles: tuple[str, ...] = (),
    ) -> None:
        self.record = record  # its kind in the journal, which is never given to another
        self.count = count  # of its values
        self.feed = feed  # takes arrival, stamp and values across the edge, into the engine
        self.topic = topic
        self.decoders = decoders or {}  # for each message type that it takes, the usual one first
        self.roles = roles  # of its leading values as CSV columns


# The input, arrival_ns, stamp_ns and values.
Event = tuple[Input, int, int, Values]


def feed(pipeline: Pipeline, event: Event, emit: Emit) -> None:
    source, arrival_ns, stamp_ns, values = event
    source.feed(pipeline, arrival_ns, stamp_ns, values, emit)


def feed_all(pipeline: Pipeline, events: Iterable[Event], emit: Emit) -> int:
    """Feed events, and give their number."""
    count = 0
    for event in events:
        feed(pipeline, event, emit)
        count += 1
    return count


def per_gyro_unit(config: Config) -> float:
    return edge.PER_DEG_S if config.gyro_in_degrees else edge.PER_RAD_S


def _unless_marked(value: float, mark: float) -> float:
    """Honour the -1 with which a covariance's first entry says "not measured"."""
    return math.nan if mark == -1.0 else value


def _decode_imu(decoder: Decoder, data: Serialised) -> Stamped:
    stamp_ns, numbers = decoder.read("5d64x4d64x4d64x", data)
    x, y, z, w, q_mark, gx, gy, gz, g_mark, ax, ay, az, a_mark = numbers
    w, gx, ax = _unless_marked(w, q_mark), _unless_marked(gx, g_mark), _unless_marked(ax, a_mark)
    return stamp_ns, (gx, gy, gz, ax, ay, az, w, x, y, z)


def _feed_imu(pipeline: Pipeline, arrival_ns: int, stamp_ns: int, v: Values, emit: Emit) -> None:
    gyro, accel = (v[0], v[1], v[2]), (v[3], v[4], v[5])
    has_rates, has_accel = edge.within(gyro, ABSURD), edge.within(accel, ABSURD_ACCEL)
    rates = edge.to_wide_vec(gyro, per_gyro_unit(pipeline.config)) if has_rates else vector.zero()
    force = edge.to_wide_vec(accel, edge.PER_M_S2) if has_accel else vector.zero()
    orientation = edge.to_direction((v[6], v[7], v[8], v[9]))
    stamp: i64 = stamp_ns
    pipeline.imu(arrival_ns, (stamp, has_rates, rates, has_accel, force, orientation), emit)


def _decode_mag(decoder: Decoder, data: Serialised) -> Stamped:
    stamp_ns, (x, y, z, mark) = decoder.read("4d", data)
    return stamp_ns, (_unless_marked(x, mark), y, z)


def _feed_mag(pipeline: Pipeline, arrival_ns: int, stamp_ns: int, v: Values, emit: Emit) -> None:
    field, exponent = edge.to_scaled((v[0], v[1], v[2]))
    pipeline.measure(reading(MAGNETOMETER_AID, stamp_ns, field, exponent, vector.zero()))


def _setpoint_decoder(layout: str, child_frame: bool = False) -> Decode:
    """The layout picks xyzw, and then any rate. `MessageReader` fills the frame in."""

    def decode(decoder: Decoder, data: Serialised) -> Stamped:
        stamp_ns, v = decoder.read(layout, data, child_frame)
        return stamp_ns, (v[3], v[0], v[1], v[2], IN_THE_WORLD, *v[4:])

    return decode


def _aim(pipeline: Pipeline, arrival_ns: int, stamp_ns: int, v: Values, emit: Emit) -> None:
    """A rate that is NaN is absent, and one that is absurd spoils the set-point."""
    setpoint, frame, rate = edge.to_direction((v[0], v[1], v[2], v[3])), v[4:5], vector.zero()
    if len(v) > 5 and edge.within((v[5], v[6], v[7]), FASTEST_TARGET):
        rate = edge.to_vec((v[5], v[6], v[7]), edge.PER_RAD_S)
    elif not all(map(math.isnan, v[5:])):
        setpoint = quaternion.zero()
    pipeline.aim(arrival_ns, stamp_ns, setpoint, rate, IN_THE_BODY in frame, ELSEWHERE in frame)


def _decode_reference(decoder: Decoder, data: Serialised) -> Stamped:
    stamp_ns, (x, y, z, w, xx, yy, zz) = decoder.read("24x4d168xd48xd48xd", data)
    return stamp_ns, (w, x, y, z, xx, yy, zz)


def _refer(pipeline: Pipeline, arrival_ns: int, stamp_ns: int, v: Values, emit: Emit) -> None:
    if v[4] >= 0.0 and v[5] >= 0.0 and v[6] >= 0.0:
        attitude = edge.to_direction((v[0], v[1], v[2], v[3]))
        variances = edge.to_variances((v[4], v[5], v[6]), edge.PER_VARIANCE)
        pipeline.measure(Reading(REFERENCE_AID, stamp_ns, attitude, variances))
    else:
        pipeline.measure(Reading(REFERENCE_AID, stamp_ns, (0, 0, 0, 0), vector.zero()))


def _decode_odometry(decoder: Decoder, data: Serialised) -> Stamped:
    return decoder.read("344x3d16xdd48xd48xd", data, child_frame=True)


def _feed_odometry(
    pipeline: Pipeline, arrival_ns: int, stamp_ns: int, v: Values, emit: Emit
) -> None:
    velocity, variances = _velocity((v[0], v[1], v[2]), (v[4], v[5], v[6]))
    pipeline.measure(
        reading(ODOMETRY_AID, stamp_ns, velocity, int(abs(v[3]) > _TURNING), variances)
    )


def _decode_velocity(decoder: Decoder, data: Serialised) -> Stamped:
    return decoder.read("3d24xd48xd48xd", data)


def _decode_bare_velocity(decoder: Decoder, data: Serialised) -> Stamped:
    stamp_ns, values = decoder.read("3d", data)
    return stamp_ns, (*values, 0.0, 0.0, 0.0)


def _feed_velocity(
    pipeline: Pipeline, arrival_ns: int, stamp_ns: int, v: Values, emit: Emit
) -> None:
    velocity, variances = _velocity((v[0], v[1], v[2]), (v[3], v[4], v[5]))
    pipeline.measure(reading(RECEIVER_AID, stamp_ns, velocity, 0, variances))


def _velocity(speeds: edge.Floats3, variances: edge.Floats3) -> tuple[Vec, Vec]:
    x, xx = _if_measured(speeds[0], variances[0])
    y, yy = _if_measured(speeds[1], variances[1])
    z, zz = _if_measured(speeds[2], variances[2])
    return edge.to_vec((x, y, z), edge.PER_M_S), edge.to_variances((xx, yy, zz), edge.PER_M2_S2)


def _if_measured(speed: float, variance: float) -> tuple[float, float]:
    usable = abs(speed) < ABSURD_SPEED and 0.0 <= variance < UNMEASURED
    return (speed, variance) if usable else (0.0, UNMEASURED)


def _mount(pipeline: Pipeline, arrival_ns: int, stamp_ns: int, v: Values, emit: Emit) -> None:
    pipeline.mount(edge.to_direction((v[0], v[1], v[2], v[3])))


def _lag(pipeline: Pipeline, arrival_ns: int, stamp_ns: int, v: Values, emit: Emit) -> None:
    pipeline.lag(stamp_ns)


def _skip(pipeline: Pipeline, arrival_ns: int, stamp_ns: int, v: Values, emit: Emit) -> None:
    pipeline.skip_other_imu()


def _change(pipeline: Pipeline, arrival_ns: int, stamp_ns: int, v: Values, emit: Emit) -> None:
    pipeline.change_imu()


def _silence(pipeline: Pipeline, arrival_ns: int, stamp_ns: int, v: Values, emit: Emit) -> None:
    pipeline.fall_silent(emit)


def _reset(pipeline: Pipeline, arrival_ns: int, stamp_ns: int, v: Values, emit: Emit) -> None:
    pipeline.reset()


def _zero_yaw(pipeline: Pipeline, arrival_ns: int, stamp_ns: int, v: Values, emit: Emit) -> None:
    pipeline.zero_yaw()


_IMU_ROLES: Final = ("gx", "gy", "gz", "ax", "ay", "az", "qw", "qx", "qy", "qz")
_SETPOINT_DECODERS: Final[dict[str, Decode]] = {
    cdr.QUATERNION_TYPE: _setpoint_decoder("4d"),
    cdr.BARE_POSE_TYPE: _setpoint_decoder("24x4d"),
    cdr.ODOMETRY_TYPE: _setpoint_decoder("24x4d312x3d", child_frame=True),
}
_VELOCITY_DECODERS: Final[dict[str, Decode]] = {
    cdr.TWIST_COVARIANCE_TYPE: _decode_velocity,
    cdr.TWIST_TYPE: _decode_bare_velocity,
}

IMU: Final = Input(1, 10, _feed_imu, "imu/data_raw", {cdr.IMU_TYPE: _decode_imu}, _IMU_ROLES)
MAG: Final = Input(2, 3, _feed_mag, "imu/mag", {cdr.MAG_TYPE: _decode_mag}, ("mx", "my", "mz"))
SETPOINT: Final = Input(3, 8, _aim, "attitude/setpoint", _SETPOINT_DECODERS)
REFERENCE: Final = Input(4, 7, _refer, "attitude/reference", {cdr.POSE_TYPE: _decode_reference})
MOUNTING: Final = Input(5, 4, _mount)  # wxyz of the sensor in the body
SILENCE: Final = Input(6, 0, _silence)
RESET: Final = Input(7, 0, _reset)
ZERO_YAW: Final = Input(8, 0, _zero_yaw)
ODOMETRY: Final = Input(
    9, 7, _feed_odometry, "attitude/odometry", {cdr.ODOMETRY_TYPE: _decode_odometry}, ("speed",)
)
VELOCITY: Final = Input(
    10, 6, _feed_velocity, "attitude/velocity", _VELOCITY_DECODERS, ("ve", "vn", "vu")
)
LAG: Final = Input(11, 0, _lag)  # its stamp is how long the next sample has waited
OTHER_IMU: Final = Input(12, 0, _skip)
NEW_IMU: Final = Input(13, 0, _change)

TABLE: Final = [
    IMU,
    MAG,
    SETPOINT,
    REFERENCE,
    MOUNTING,
    SILENCE,
    RESET,
    ZERO_YAW,
    ODOMETRY,
    VELOCITY,
    LAG,
    OTHER_IMU,
    NEW_IMU,
]
BY_TOPIC: Final = {row.topic: row for row in TABLE if row.topic}
