"""Situations that chance would put together too seldom for the model to learn them.

Where a filter has rejected a healthy aid, or taken a turn for bias, a small change of its noises
changes nothing, so the errors have no slope. A lesson's hints lead out of such a place.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

from quat_attitude.engine import noises as n
from quat_attitude.engine.checkpoint import FROM_FIELD, FROM_GNSS, FROM_MAP, FROM_START, TILT
from quat_attitude.engine.network import PUBLISHED
from quat_attitude.floats import Array

from . import aid_faults, craft, ground, imu_faults, machines, walkers
from .curves import Draw
from .motion import Motion
from .run import OLD, RECALLED, Hint
from .scene import Scene

Platform = Callable[[Draw, Array], Motion]


class Lesson(NamedTuple):
    """A short run with a plain IMU. The aid's fault is that of the last aid."""

    platforms: tuple[Platform, ...]
    aids: tuple[str, ...] = ()
    imu_fault: Callable[[Scene], None] | None = None
    aid_fault: aid_faults.Fault | None = None
    hints: tuple[Hint, ...] = ()
    under_way: bool = False
    midway: bool = False  # the node starts during a manoeuvre
    calibrated: bool = False  # its compass, by the settings
    phone: bool = False  # its receiver is a phone's, and its IMU any
    gap: bool = False
    missed_turn: bool = False
    handover: str = ""  # as in a Run


_PARKED, _SLOW, _MOWER, _ROAD = (
    (each,) for each in (ground.parked, craft.slow_turn, ground.mower, ground.smooth_road)
)
_TURNING = ground.smooth_road, ground.circling, craft.slow_turn, craft.waved, ground.patrol
_DRIVEN = ground.smooth_road, ground.town_car, ground.rover
_ROUND = ground.circling, craft.waved, ground.rover, ground.mower
_DRONES = craft.multirotor, craft.indoor_drone, craft.orbiting_drone
_LIVELY = *_DRONES[1:], ground.rover, machines.arm, walkers.walker, walkers.foot
_CRAWLING = ground.mower, ground.patrol, ground.rover, ground.holonomic
_CARRIED = walkers.walker, walkers.walker, ground.rover, ground.patrol
_ANY = *_TURNING, ground.parked, ground.mower

# In every run: a heading that is of no use moves neither its frame nor the gyro's bias. And none
# frees that bias altogether, which would let any turn pass for it.
EVERY_RUN = (
    Hint(n.Q_BIAS_BY_FIELD, most=3.5),
    Hint(n.Q_BIAS_BY_FIELD, least=-1, when="healthy mag"),
    Hint(n.Q_BIAS_BY_MAP, most=5),
    Hint(n.Q_BIAS_BY_MAP, least=0, when="healthy reference"),
    Hint(n.Q_RESET_EAST, least=9, when="wrong east"),
    Hint(n.Q_RESET_IRON, least=8, when="wrong iron"),
    Hint(n.R_FIELD, least=5, when="mag"),
    Hint(n.Q_FIELD, most=0, when="mag"),
    Hint(n.Q_IRON, most=0, when="mag"),
    Hint(n.Q_IRON_STEP, most=-8, when="mag"),
    Hint(n.Q_BIAS_BY_FIELD, most=-7, when="mag"),
    Hint(n.R_MAP, least=7, when="reference"),
    Hint(n.Q_MAP, most=0, when="reference"),
    Hint(n.Q_MAP_STEP, most=-10, when="reference"),
    Hint(n.Q_BIAS_BY_MAP, most=-7, when="reference"),
    Hint(PUBLISHED + 2 * FROM_MAP + 1, most=2, when="reference"),
)

_YAW_FACTOR, _YAW_UNMODELLED = PUBLISHED + 2 * FROM_START, PUBLISHED + 2 * FROM_START + 1
_UNKNOWN_NORTH = (Hint(PUBLISHED + 2 * FROM_FIELD + 1, least=8.5, when="started"),)
_UNKNOWN_TILT = (Hint(PUBLISHED + 2 * TILT + 1, least=8.5),)
_ANY_BIAS = Hint(n.R_NO_BIAS_UP, least=9)
_A_TURN = (
    Hint(n.Q_BIAS_PRIOR_UP, least=10.5, when="first"),
    Hint(n.R_YAW_RATE, least=8, when="read as a turn"),
    Hint(n.R_NO_BIAS_UP, least=11),
    Hint(_YAW_FACTOR, least=0),
)
AS_IT_IS = (
    Hint(n.R_YAW_RATE, most=-6, when="still"),
    Hint(_YAW_FACTOR, most=2, when="settled"),
    Hint(_YAW_UNMODELLED, most=0, when="settled"),
    Hint(n.Q_ACCEL_BIAS, most=-5.5, when="settled"),  # over days, it would take tilt with it
    Hint(n.R_YAW_RATE, least=8, when="turning"),
    Hint(n.R_TILT_RATE, least=4, when="tilting"),
    Hint(n.Q_BIAS_UP, most=0, when="turning"),
    Hint(n.R_NO_BIAS_UP, least=7, when="turning"),
)
_NO_REST = (Hint(n.R_YAW_RATE, least=7, when="started"),)
_WARMING = (
    *AS_IT_IS,
    Hint(n.Q_BIAS_TREND, least=3, when="settled"),
    Hint(_YAW_FACTOR, least=9, when="drifting"),
)
_STAYS_SURE = *AS_IT_IS, Hint(n.Q_YAW, most=2, when="settled")
KEEPS_MOVING = (Hint(n.R_ZUPT, least=10, when="started"),)
_SMALLER_BIAS = Hint(n.R_YAW_RATE, most=-6, when="still"), Hint(n.Q_BIAS_UP, 9, when="drifting")
_CHANGES_SPEED = (Hint(n.Q_SPEED, least=1.5),)
_HEALTHY_COMPASS = tuple(
    Hint(noise, most=1, when="started") for noise in (n.R_FIELD, n.Q_FIELD, n.Q_IRON)
)
_PARKED_COMPASS = (
    *AS_IT_IS,
    *_HEALTHY_COMPASS,
    Hint(n.Q_RESET_IRON, most=-7.5, when="started"),
    Hint(n.Q_IRON_STEP, most=-3),
)
_KNOWN_IRON = Hint(n.Q_IRON, most=3), Hint(n.Q_FIELD, most=6), Hint(n.R_FIELD, most=1)
_NEW_IRON = (Hint(n.Q_IRON_STEP, least=2),)
_NEW_MAP = (Hint(n.Q_MAP_STEP, least=0, when="wrong map"),)
_HEALTHY_REFERENCE = Hint(n.R_MAP, most=2), Hint(n.Q_MAP, most=2, when="started")
_COMPASS_WINS = *_HEALTHY_COMPASS, Hint(n.Q_BIAS_BY_FIELD, least=2), _ANY_BIAS
_REFERENCE_WINS = *_HEALTHY_REFERENCE, Hint(n.Q_BIAS_BY_MAP, least=1), _ANY_BIAS
_HEALTHY_WHEELS = tuple(
    Hint(each, most=1) for each in (n.R_ODOMETRY_X, n.Q_WHEEL_SCALE, n.Q_WHEEL_SKEW)
)
_HEALTHY_IMU = Hint(n.Q_TILT, most=0, when="started"), Hint(n.Q_VELOCITY, most=0, when="started")
_HEALTHY_VELOCITY = Hint(n.R_GNSS, most=1), Hint(n.R_GNSS_UP, most=1)
_HEALTHY_FIXES = (Hint(n.R_GNSS, most=-1, when="started"),)
_NORTH_STAYS = (
    Hint(n.Q_EAST, most=0, when="right east"),
    Hint(n.Q_RESET_EAST, most=2, when="right east"),
)
_A_CURRENT = (
    Hint(n.Q_DRIFT, least=7, when="waiting"),
    Hint(n.Q_DRIFT, least=3, when="early"),
    Hint(n.R_NO_DRIFT, least=8),
)
_NO_CURRENT = Hint(n.R_NO_DRIFT, most=1), Hint(n.R_GNSS, most=1)
_A_PHONE = (
    Hint(n.Q_DELAY, least=4, when="started"),
    *_NORTH_STAYS,
    Hint(PUBLISHED + 2 * FROM_GNSS + 1, most=6, when="right east"),
)
_DRAG = Hint(n.Q_DRAG, least=6, when="early"), Hint(n.Q_DRAG, least=0, when="late")
_NO_DRAG = (Hint(n.Q_DRAG, most=-3),)
REAL_TURNS = (Hint(n.R_YAW_RATE, least=4, when="turning fast"),)
_NO_BIAS = (Hint(n.R_NO_BIAS_UP, most=-2, when="late"),)
_BIAS_SHOWS = Hint(n.R_NO_BIAS_UP, least=3), Hint(n.Q_BIAS_BY_FIELD, least=1)
_LEARNS_AGAIN = (Hint(n.R_FIELD, most=1, when="late"),)
_A_LOAD = (
    *_LEARNS_AGAIN,
    Hint(n.Q_FIELD, most=1, when="late"),
    Hint(n.Q_RESET_IRON, most=3, when="late"),
    Hint(n.Q_IRON_STEP, least=2, when="late"),
)
_NEW_FIELD = (Hint(n.Q_RESET_IRON, least=6.5, when="field changing"),)

# Each with its weight among all runs.
LESSONS = {
    # A steady rate about the vertical alone is more likely a turn than a bias, but may be either.
    Lesson(_SLOW, hints=AS_IT_IS): 18,
    Lesson(_SLOW, (), imu_faults.is_calibrated, hints=_A_TURN, under_way=True): 6,
    Lesson(_PARKED, (), imu_faults.reads_a_steady_turn, hints=_A_TURN, under_way=True): 2.5,
    Lesson(_PARKED, ("speed",), imu_faults.reads_a_steady_turn, hints=(*AS_IT_IS, _ANY_BIAS)): 5,
    Lesson((craft.gliding,), (), imu_faults.is_very_good, hints=_NO_REST, under_way=True): 4,
    Lesson((craft.turn_and_stop,), hints=_SMALLER_BIAS, under_way=True): 3,
    Lesson((craft.turn_and_stop,), (), imu_faults.is_calibrated, hints=AS_IT_IS, under_way=True): 3,
    Lesson(_PARKED, (), imu_faults.has_a_vertical_bias, hints=AS_IT_IS): 4,
    Lesson(_PARKED, (), imu_faults.warms_about_the_vertical, hints=_WARMING): 3,
    Lesson(_PARKED, (), imu_faults.removes_its_bias, hints=_SMALLER_BIAS): 2,
    Lesson(_PARKED, (), imu_faults.is_shaken_by_an_engine, hints=AS_IT_IS): 2,
    Lesson(_PARKED, (), imu_faults.has_a_huge_bias, hints=AS_IT_IS): 1,
    Lesson(_PARKED, hints=AS_IT_IS): 6,
    Lesson(_PARKED, (), imu_faults.warms, hints=_STAYS_SURE): 9,
    Lesson(_PARKED, ("mag",), imu_faults.warms, hints=_PARKED_COMPASS): 7,
    Lesson(_PARKED, ("speed", "fix", "mag"), hints=_PARKED_COMPASS, calibrated=True): 5,
    Lesson((craft.slow_pitch,), hints=AS_IT_IS): 1,
    Lesson((craft.slow_pitch,), hints=AS_IT_IS, under_way=True): 3,
    Lesson(_LIVELY, (), imu_faults.is_well_calibrated, hints=_NO_BIAS, under_way=True): 6,
    # A healthy heading wins over a gyro that changes.
    Lesson(_TURNING, ("reference",), imu_faults.drifts_in_yaw, hints=_REFERENCE_WINS): 5,
    Lesson(_TURNING, ("mag",), imu_faults.drifts_in_yaw, hints=_COMPASS_WINS): 5,
    Lesson((ground.circling,), ("mag",), imu_faults.changes_its_scale, hints=_COMPASS_WINS): 2,
    Lesson(_DRIVEN, ("world_velocity",), imu_faults.invents_a_turn): 2,
    Lesson(_DRIVEN, ("reference",), hints=_HEALTHY_REFERENCE, gap=True): 1,
    Lesson(_CARRIED, ("mag",), None, aid_faults.is_indoors, REAL_TURNS): 3,
    Lesson(
        _CARRIED, ("mag",), imu_faults.is_uncalibrated, aid_faults.is_indoors, REAL_TURNS, True
    ): 4,
    Lesson(
        _CARRIED, ("mag",), imu_faults.has_a_vertical_bias, aid_faults.is_indoors, _BIAS_SHOWS, True
    ): 10,
    # A healthy gyro wins over a heading that is not.
    Lesson(_TURNING, ("reference",), None, aid_faults.moves_its_map, _NEW_MAP): 3,
    Lesson(_TURNING, ("reference",), None, aid_faults.has_outliers): 2,
    Lesson(_TURNING, ("reference",), None, aid_faults.jumps): 4,
    Lesson(
        (craft.waved, ground.circling), ("mag",), None, aid_faults.has_other_axes, _UNKNOWN_NORTH
    ): 2,
    Lesson((craft.hand_held,), ("mag",), None, aid_faults.has_other_axes, _UNKNOWN_NORTH): 2,
    Lesson((ground.patrol,), ("mag",), None, aid_faults.has_other_axes): 1,
    Lesson(_TURNING, ("mag",), None, aid_faults.gains_a_load, _A_LOAD): 4,
    Lesson(_TURNING, ("mag",), None, aid_faults.passes_a_magnet): 2,
    Lesson(_TURNING, ("mag",), None, aid_faults.freezes): 2,
    Lesson(_TURNING, ("reference",), None, aid_faults.freezes): 1.5,
    Lesson(_TURNING, ("reference",), None, aid_faults.loses_tracking): 1.5,
    Lesson(_PARKED, ("speed", "reference"), None, aid_faults.creeps, AS_IT_IS): 2,
    # A stated calibration is trusted until the readings contradict it.
    Lesson(_ANY, ("mag",), hints=_KNOWN_IRON, calibrated=True): 6,
    Lesson(
        (ground.hillside,),
        ("mag",),
        None,
        aid_faults.is_offset_in_z,
        _LEARNS_AGAIN,
        calibrated=True,
    ): 3,
    Lesson(_DRIVEN, ("mag",), None, aid_faults.starts_on_steel, _LEARNS_AGAIN, calibrated=True): 2,
    Lesson(_ROAD, ("mag",), None, aid_faults.gains_a_field_slowly, _NEW_FIELD, calibrated=True): 6,
    Lesson(_ROUND, ("mag",), hints=_KNOWN_IRON, handover=RECALLED): 3,
    Lesson((craft.boat, *_DRIVEN), ("mag",), None, aid_faults.starts_late): 3,
    Lesson(
        _ROUND, ("mag",), None, aid_faults.gains_a_load_halfway, _NEW_IRON, handover=RECALLED
    ): 2,
    # North and tilt, where there is little to find them by.
    Lesson(_MOWER, ("speed", "fix"), hints=_HEALTHY_FIXES + _HEALTHY_WHEELS): 3,
    Lesson(_MOWER, ("speed", "fix"), imu_faults.has_a_large_accel_bias, hints=_HEALTHY_WHEELS): 2,
    Lesson(_MOWER, ("speed", "world_velocity"), hints=_HEALTHY_VELOCITY): 2,
    Lesson(_MOWER, ("speed", "fix"), None, aid_faults.leaps): 2,
    Lesson(_DRIVEN, ("fix",), hints=_HEALTHY_FIXES + _HEALTHY_IMU, under_way=True): 3,
    Lesson(
        (craft.multirotor,),
        ("world_velocity",),
        aid_fault=aid_faults.has_a_wrong_climb,
        hints=_HEALTHY_VELOCITY,
    ): 1.5,
    Lesson((craft.hoisted,), ("world_velocity",), hints=_HEALTHY_VELOCITY): 1,
    Lesson((craft.hoisted,), ("world_velocity",), None, aid_faults.has_a_wrong_climb): 1,
    Lesson(_CRAWLING, ("fix",), hints=_NO_CURRENT): 3,
    Lesson(_CRAWLING, ("world_velocity",), hints=_NO_CURRENT, under_way=True): 4,
    Lesson(_CRAWLING, ("world_velocity",), None, aid_faults.has_multipath, _NORTH_STAYS): 4,
    Lesson((ground.town_car,), ("world_velocity",), hints=_A_PHONE, phone=True, midway=True): 7,
    Lesson((ground.town_car,), ("fix",), hints=_A_PHONE, phone=True, midway=True): 8,
    Lesson((craft.boat_in_a_current,), ("speed", "fix"), hints=_A_CURRENT): 3,
    Lesson((craft.boat_in_a_current,), ("speed", "world_velocity"), hints=_A_CURRENT): 1,
    Lesson(_DRONES, hints=_DRAG): 4,
    Lesson(_DRONES[:2], hints=_DRAG, under_way=True): 2,
    Lesson(_DRONES[2:], (), imu_faults.is_well_calibrated, hints=_NO_BIAS, under_way=True): 3,
    Lesson((ground.town_car,), (), imu_faults.is_well_calibrated, under_way=True): 8,
    Lesson(
        (ground.town_car,), (), imu_faults.is_well_calibrated, hints=_CHANGES_SPEED, midway=True
    ): 10,
    Lesson(
        (ground.car, ground.motorway),
        (),
        imu_faults.is_well_calibrated,
        hints=_CHANGES_SPEED,
        midway=True,
    ): 12,
    Lesson(_ROAD, hints=_NO_DRAG, under_way=True): 5,
    Lesson(_ROAD, (), imu_faults.is_well_calibrated, under_way=True): 3,
    Lesson((ground.circling,), hints=KEEPS_MOVING): 2,
    Lesson(
        (craft.aeroplane, craft.aeroplane, craft.jet), hints=_NO_DRAG + REAL_TURNS, under_way=True
    ): 7,
    Lesson(
        (craft.aeroplane, ground.motorway),
        (),
        imu_faults.is_well_calibrated,
        hints=_NO_DRAG,
        under_way=True,
    ): 25,
    Lesson((ground.motorway,), hints=_CHANGES_SPEED + _NO_DRAG, under_way=True): 8,
    Lesson((ground.town_car, ground.car), hints=_CHANGES_SPEED, under_way=True): 4,
    Lesson((ground.town_car, ground.car), hints=_CHANGES_SPEED, midway=True): 3,
    Lesson(_DRIVEN, ("world_velocity",), hints=_HEALTHY_VELOCITY, missed_turn=True): 2,
    Lesson(_ANY, (), imu_faults.shares_its_topic, hints=_UNKNOWN_TILT): 2.5,
    # A wrong aid is not explained away by turning north or the wheels after it.
    Lesson((ground.town_car, ground.rover), ("speed",), None, aid_faults.freezes): 1.5,
    Lesson((ground.town_car, ground.rover), ("speed",), None, aid_faults.is_always_zero): 1,
    Lesson((craft.aeroplane, ground.town_car), ("world_velocity",), None, aid_faults.is_ned): 2,
    Lesson(_DRIVEN, ("world_velocity",), None, aid_faults.is_only_a_speed): 1.5,
    Lesson((ground.patrol,), ("speed", "fix", "reference"), None, aid_faults.freezes): 2,
}

# What is decided within seconds can be taught in runs that cost little, and so far more often.
BRIEF_LESSONS = {
    Lesson(_SLOW, (), imu_faults.is_calibrated, hints=_A_TURN, under_way=True): 15,
    Lesson(_PARKED, (), imu_faults.reads_a_steady_turn, hints=_A_TURN, under_way=True): 25,
    Lesson(_PARKED, ("speed",), imu_faults.reads_a_steady_turn, hints=(*AS_IT_IS, _ANY_BIAS)): 30,
    Lesson(_PARKED, (), imu_faults.has_a_vertical_bias, hints=AS_IT_IS): 30,
    Lesson(_PARKED, (), imu_faults.has_a_huge_bias, hints=AS_IT_IS): 8,
    Lesson(_PARKED, hints=AS_IT_IS): 20,
    Lesson((craft.gliding,), (), imu_faults.is_very_good, hints=_NO_REST, under_way=True): 18,
    Lesson((craft.slow_pitch,), hints=AS_IT_IS, under_way=True): 18,
    Lesson(_DRONES[2:], (), imu_faults.is_shaken_though_calibrated, under_way=True): 25,
    Lesson((craft.waved,), (), imu_faults.is_uncalibrated, under_way=True): 8,
    Lesson((craft.waved,)): 25,
    Lesson(_SLOW, hints=AS_IT_IS): 15,
    Lesson(_PARKED, ("mag",), imu_faults.warms, hints=_PARKED_COMPASS): 5,
    Lesson(_PARKED, ("mag",), hints=_PARKED_COMPASS): 25,
    Lesson((craft.waved,), ("mag",), hints=_HEALTHY_IMU, handover=OLD): 30,
    Lesson((ground.smooth_road,), (), imu_faults.gives_counts): 20,
    Lesson(_TURNING, ("reference",), None, aid_faults.moves_its_map, _NEW_MAP): 15,
    Lesson(_TURNING, ("reference",), None, aid_faults.jumps): 10,
    Lesson((ground.smooth_road, ground.town_car), hints=_CHANGES_SPEED, midway=True): 15,
    Lesson((craft.waved,), ("mag",), None, aid_faults.gains_a_load, _A_LOAD): 20,
    Lesson(_DRIVEN, ("reference",), imu_faults.drifts_in_yaw, hints=_REFERENCE_WINS): 20,
}
