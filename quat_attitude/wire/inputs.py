"""The one table of the engine's inputs: their topics, messages, journal records and CSV columns.

The node, bags and the journal all go by it, so they see the same events.
"""

import math
from collections.abc import Callable, Iterable
from typing import Final

from quat_attitude.core import quaternion, vector
from quat_attitude.core.quaternion import Quat
from quat_attitude.core.vector import Vec
from quat_attitude.core.word import i64
from quat_attitude.engine.checkpoint import (
    GNSS_AID,
    MAGNETOMETER_AID,
    ODOMETRY_AID,
    REFERENCE_AID,
)
from quat_attitude.engine.config import Config
from quat_attitude.engine.inputs import (
    GIVES_FIX,
    GIVES_VELOCITY,
    NO_COURSE,
    NO_FIX,
    Reading,
    Sample,
    reading,
)
from quat_attitude.engine.pipeline import Emit, Pipeline
from quat_attitude.wire import decoders, edge
from quat_attitude.wire.decoders import Decode
from quat_attitude.wire.edge import Floats3

Values = tuple[float, ...]  # as they came, with NaN for a quantity that was marked absent

# What a ROS stamp can hold. The difference of two times within ±this fits a word.
LATEST_NS: Final = 4_300_000_000_000_000_000
ABSURD: Final = 1e4  # no rate is this large, in any of the units we take
ABSURD_ACCEL: Final = 1e5  # nor any acceleration, even in counts
ABSURD_SPEED: Final = 250.0
FASTEST_TARGET: Final = 70.0  # rad/s on each axis, so that its length fits Q8.24
UNMEASURED: Final = 1e6  # a variance, for a part of a velocity that is missing
NO_STATUS: Final = -2.0  # of a fix

# A set-point's fifth value says which frame it names.
IN_THE_WORLD: Final = 0.0
ELSEWHERE: Final = 1.0
IN_THE_BODY: Final = 2.0

_TURNING: Final = 0.003  # rad/s
_HIGHEST: Final = 1e6  # m
_WORST_FIX: Final = 50.0**2  # m²
_AUGMENTED: Final = {1.0: 1.0**2, 2.0: 0.2**2}  # m², by status: SBAS and GBAS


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
        option: str = "",
        array: str = "",
        description: str = "",
        mounted: bool = False,
    ) -> None:
        self.record = record  # its kind in the journal, which is never given to another
        self.count = count  # of its own values
        self.feed = feed  # converts arrival, stamp and values to integers, for the engine
        self.topic = topic
        self.decoders = decoders or {}  # for each message type that it takes, the usual one first
        self.roles = roles  # of its leading values as CSV columns
        self.option = option  # an aid's word in options, as in --fix and fix_topic:=
        self.array = array  # its keyword in `estimate`
        self.description = description
        self.mounted = mounted  # four more values may follow: its frame's orientation, as wxyz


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


def to_sample(
    config: Config, stamp_ns: i64, gyro: Floats3, accel: Floats3, orientation: Quat
) -> Sample:
    has_rates, has_accel = edge.within(gyro, ABSURD), edge.within(accel, ABSURD_ACCEL)
    rates = edge.to_wide_vec(gyro, per_gyro_unit(config)) if has_rates else vector.zero()
    force = edge.to_wide_vec(accel, edge.PER_M_S2) if has_accel else vector.zero()
    return stamp_ns, has_rates, rates, has_accel, force, orientation


def _feed_imu(pipeline: Pipeline, arrival_ns: int, stamp_ns: int, v: Values, emit: Emit) -> None:
    gyro, accel = (v[0], v[1], v[2]), (v[3], v[4], v[5])
    orientation = edge.to_direction((v[6], v[7], v[8], v[9]))
    pipeline.imu(arrival_ns, to_sample(pipeline.config, stamp_ns, gyro, accel, orientation), emit)


def _measure(pipeline: Pipeline, measured: Reading, v: Values, count: int) -> None:
    """Any four values after the aid's own `count` are its mounting, as wxyz."""
    if len(v) > count:
        mounting = edge.to_direction((v[count], v[count + 1], v[count + 2], v[count + 3]))
        measured.mounting = quaternion.to_rotation(mounting)
    pipeline.measure(measured)


def _feed_mag(pipeline: Pipeline, arrival_ns: int, stamp_ns: int, v: Values, emit: Emit) -> None:
    field, exponent = edge.to_scaled((v[0], v[1], v[2]))
    _measure(pipeline, reading(MAGNETOMETER_AID, stamp_ns, field, exponent, vector.zero()), v, 3)


def _feed_setpoint(
    pipeline: Pipeline, arrival_ns: int, stamp_ns: int, v: Values, emit: Emit
) -> None:
    """A rate that is NaN is absent, and one that is absurd makes the set-point invalid."""
    setpoint, frame, rate = edge.to_direction((v[0], v[1], v[2], v[3])), v[4:5], vector.zero()
    if len(v) > 5 and edge.within((v[5], v[6], v[7]), FASTEST_TARGET):
        rate = edge.to_vec((v[5], v[6], v[7]), edge.PER_RAD_S)
    elif not all(map(math.isnan, v[5:])):
        setpoint = quaternion.zero()
    in_body, elsewhere = IN_THE_BODY in frame, ELSEWHERE in frame
    pipeline.take_setpoint(arrival_ns, stamp_ns, setpoint, rate, in_body, elsewhere)


def _feed_reference(
    pipeline: Pipeline, arrival_ns: int, stamp_ns: int, v: Values, emit: Emit
) -> None:
    """A negative variance says that an axis is not measured."""
    attitude, variances = quaternion.zero(), vector.zero()
    if not any(map(math.isnan, v[4:7])) and max(v[4:7]) >= 0.0:
        x, y, z = [UNMEASURED if variance < 0.0 else variance for variance in v[4:7]]
        attitude = edge.to_direction((v[0], v[1], v[2], v[3]))
        variances = edge.to_variances((x, y, z), edge.PER_VARIANCE)
    _measure(pipeline, Reading(REFERENCE_AID, stamp_ns, attitude, variances), v, 7)


def _feed_odometry(
    pipeline: Pipeline, arrival_ns: int, stamp_ns: int, v: Values, emit: Emit
) -> None:
    velocity, variances = _velocity((v[0], v[1], v[2]), (v[4], v[5], v[6]))
    turning = int(abs(v[3]) > _TURNING)
    _measure(pipeline, reading(ODOMETRY_AID, stamp_ns, velocity, turning, variances), v, 7)


def _feed_velocity(
    pipeline: Pipeline, arrival_ns: int, stamp_ns: int, v: Values, emit: Emit
) -> None:
    velocity, variances = _velocity((v[0], v[1], v[2]), (v[3], v[4], v[5]))
    kind = NO_COURSE if math.isnan(v[0]) or math.isnan(v[1]) else GIVES_VELOCITY
    pipeline.measure(reading(GNSS_AID, stamp_ns, velocity, kind, variances))


def _feed_fix(pipeline: Pipeline, arrival_ns: int, stamp_ns: int, v: Values, emit: Emit) -> None:
    """A status of -1 is no fix. Without a status, only zeros are none."""
    latitude, longitude, altitude, status = v[0], v[1], v[2], v[3]
    fixed = status >= 0.0 or (status == NO_STATUS and (latitude != 0.0 or longitude != 0.0))
    place, variances, kind = vector.zero(), vector.zero(), NO_FIX
    if fixed and abs(latitude) <= 90.0 and abs(longitude) <= 360.0:
        known = abs(altitude) < _HIGHEST
        north, east, _ = edge.to_wide_vec((latitude, longitude, 0.0), edge.PER_GLOBE_DEGREE)
        place = north, east, edge.to_fixed(altitude if known else 0.0, edge.PER_METRE)
        x, y, z = [_fix_variance(stated, status) for stated in v[4:7]]
        variances = edge.to_variances((x, y, z if known else UNMEASURED), edge.PER_M2_S2)
        kind = GIVES_FIX
    pipeline.measure(reading(GNSS_AID, stamp_ns, place, kind, variances))


def _fix_variance(stated: float, status: float) -> float:
    """Without a stated variance, use a typical one for the fix's status."""
    return min(stated, _WORST_FIX) if stated > 0.0 else _AUGMENTED.get(status, 0.0)


def _velocity(speeds: Floats3, variances: Floats3) -> tuple[Vec, Vec]:
    x, xx = _if_measured(speeds[0], variances[0])
    y, yy = _if_measured(speeds[1], variances[1])
    z, zz = _if_measured(speeds[2], variances[2])
    return edge.to_vec((x, y, z), edge.PER_M_S), edge.to_variances((xx, yy, zz), edge.PER_M2_S2)


def _if_measured(speed: float, variance: float) -> tuple[float, float]:
    """A variance that is only a little negative is a driver's bug, and counts as unstated."""
    usable = abs(speed) < ABSURD_SPEED and -1.0 < variance < UNMEASURED
    return (speed, max(0.0, variance)) if usable else (0.0, UNMEASURED)


def _feed_mounting(
    pipeline: Pipeline, arrival_ns: int, stamp_ns: int, v: Values, emit: Emit
) -> None:
    pipeline.mount(edge.to_direction((v[0], v[1], v[2], v[3])))


_IMU_ROLES: Final = ("gx", "gy", "gz", "ax", "ay", "az", "qw", "qx", "qy", "qz")

IMU: Final = Input(1, 10, _feed_imu, "imu/data_raw", decoders.IMU, _IMU_ROLES)
SETPOINT: Final = Input(3, 8, _feed_setpoint, "attitude/setpoint", decoders.SETPOINT)
MOUNTING: Final = Input(5, 4, _feed_mounting)  # wxyz of the sensor in the body
SILENCE: Final = Input(6, 0, lambda pipeline, arrival, stamp, v, emit: pipeline.note_silence(emit))
RESET: Final = Input(7, 0, lambda pipeline, *_: pipeline.reset())
ZERO_YAW: Final = Input(8, 0, lambda pipeline, *_: pipeline.zero_yaw())
# Its stamp is how long the next sample has waited.
LAG: Final = Input(11, 0, lambda pipeline, arrival, stamp, v, emit: pipeline.lag(stamp))
OTHER_IMU: Final = Input(12, 0, lambda pipeline, *_: pipeline.skip_other_imu())
NEW_IMU: Final = Input(13, 0, lambda pipeline, *_: pipeline.change_imu())

# fmt: off
MAG: Final = Input(2, 3, _feed_mag, "imu/mag", decoders.MAG, ("mx", "my", "mz"),
    option="mag", array="mag", description="a magnetometer", mounted=True)
ODOMETRY: Final = Input(9, 7, _feed_odometry, "attitude/odometry", decoders.ODOMETRY, ("speed",),
    option="odometry", array="speed", description="odometry", mounted=True)
VELOCITY: Final = Input(10, 6, _feed_velocity, "attitude/velocity", decoders.VELOCITY,
    ("ve", "vn", "vu"), option="velocity", array="world_velocity", description="GNSS velocity")
FIX: Final = Input(14, 7, _feed_fix, "attitude/fix", decoders.FIX,
    ("latitude", "longitude", "altitude"), option="fix", array="fix", description="GNSS fixes")
REFERENCE: Final = Input(4, 7, _feed_reference, "attitude/reference", decoders.REFERENCE,
    option="reference", array="reference", description="an orientation, as from SLAM", mounted=True)
# fmt: on

AIDS: Final = [MAG, ODOMETRY, VELOCITY, FIX, REFERENCE]  # in the order in which a row feeds them
_OTHERS: Final = [IMU, SETPOINT, MOUNTING, SILENCE, RESET, ZERO_YAW, LAG, OTHER_IMU, NEW_IMU]
TABLE: Final = sorted(AIDS + _OTHERS, key=lambda row: row.record)
BY_TOPIC: Final = {row.topic: row for row in TABLE if row.topic}
TYPES: Final = {kind for row in TABLE for kind in row.decoders}
