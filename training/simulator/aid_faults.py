"""Faults of the aids. Each is named by its function, and gives the readings that it corrupts."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from quat_attitude.floats import Array
from quat_attitude.simulation import ease

from .curves import norm, xyz
from .rotations import about, compose, to_body
from .scene import Scene

Fault = Callable[[Scene, Array], Array]

_IDENTITY = np.array([1.0, 0, 0, 0])
_MAP_FOLLOWED_AFTER = 2.0  # seconds; `jumps` is over sooner


def _where(rows: NDArray[np.bool_], wrong: Array | float, readings: Array) -> Array:
    """Replace the readings in these rows, without making any new ones."""
    return np.where((rows & np.isfinite(readings[:, 0]))[:, None], wrong, readings)


def _late(scene: Scene, readings: Array, seconds: float) -> Array:
    late = scene.draw.delayed(readings, seconds)
    late[scene.draw.t < seconds] = np.nan
    return late


# Any aid


def stops(scene: Scene, readings: Array) -> Array:
    return _where(scene.draw.interval(), np.nan, readings)


def pauses(scene: Scene, readings: Array) -> Array:
    return _where(scene.draw.interval(scene.draw.uniform(10, 50)), np.nan, readings)


def starts_late(scene: Scene, readings: Array) -> Array:
    return _where(~scene.draw.interval(), np.nan, readings)


def freezes(scene: Scene, readings: Array) -> Array:
    draw = scene.draw
    rows = draw.interval(draw.pick(np.inf, draw.log_uniform(10, 200), draw.log_uniform(10, 200)))
    return _where(rows, readings[np.argmax(rows & np.isfinite(readings[:, 0]))], readings)


def is_always_frozen(scene: Scene, readings: Array) -> Array:
    return _where(scene.draw.t >= 0, readings[np.isfinite(readings[:, 0])][0], readings)


# Odometry


def slips(scene: Scene, speed: Array) -> Array:
    draw = scene.draw
    slip = xyz(draw.uniform(0.5, 2))[: speed.shape[1]]
    return _where(draw.interval(draw.uniform(1, 5)), speed + slip, speed)


def is_scaled(scene: Scene, speed: Array) -> Array:
    return speed * float(scene.draw.uniform(1.3, 3.7) ** scene.draw.pick(1, 1, 1, -1))


def is_reversed(scene: Scene, speed: Array) -> Array:
    return -speed


def has_no_sign(scene: Scene, speed: Array) -> Array:
    return np.abs(speed)


def is_always_zero(scene: Scene, speed: Array) -> Array:
    return 0 * speed


def is_seconds_late(scene: Scene, speed: Array) -> Array:
    return _late(scene, speed, scene.draw.log_uniform(0.5, 4))


def is_the_command(scene: Scene, speed: Array) -> Array:
    """Lead the motion, in steps."""
    ahead = scene.draw.delayed(speed, -scene.draw.uniform(0.3, 1.5))
    step = max(np.nanmax(np.abs(ahead)), 0.1) / scene.draw.pick(1, 2, 4)
    return np.asarray(np.round(ahead / step) * step)


def is_in_world_axes(scene: Scene, speed: Array) -> Array:
    origin = about(2, scene.draw.uniform(-np.pi, np.pi))
    return to_body(origin, scene.motion.velocity) + 0 * speed[:, :1]


# GNSS velocity


def echoes(scene: Scene, velocity: Array) -> Array:
    draw = scene.draw
    return _where(draw.interval(draw.uniform(3, 9)), velocity + draw.vector(1.2), velocity)


def has_multipath(scene: Scene, velocity: Array) -> Array:
    draw = scene.draw
    error = draw.log_uniform(0.15, 0.8) * draw.wander(draw.log_uniform(0.5, 3), 3)
    rows = draw.pick(draw.t >= 0, draw.interval(draw.uniform(15, 90)))
    if draw.chance(0.5):  # the receiver knows
        scene.stddevs["world_velocity"] = scene.stddevs["world_velocity"] + np.outer(
            rows, error.std(0)
        )
    return _where(rows, velocity + error, velocity)


def starts_cold(scene: Scene, velocity: Array) -> Array:
    draw = scene.draw
    fading = 1 - draw.settling(0, draw.log_uniform(2, 15))
    return velocity + fading * draw.vector(draw.log_uniform(0.3, 2))


def is_zero_without_a_fix(scene: Scene, velocity: Array) -> Array:
    lost = scene.draw.interval(scene.draw.uniform(10, 40))
    return _where(scene.draw.pick(lost, lost, ~scene.draw.interval()), 0, velocity)


def is_only_a_speed(scene: Scene, velocity: Array) -> Array:
    return norm(velocity[:, : scene.draw.pick(2, 3)]) * xyz(1)


def is_ned(scene: Scene, velocity: Array) -> Array:
    return velocity[:, [1, 0, 2]] * xyz(1, 1, -1)


def is_nwu(scene: Scene, velocity: Array) -> Array:
    return velocity[:, [1, 0, 2]] * xyz(1, -1, 1)


def has_a_wrong_climb(scene: Scene, velocity: Array) -> Array:
    return velocity * xyz(1, 1, scene.draw.pick(-1, 0))


def leaps(scene: Scene, fix: Array) -> Array:
    """Jump by anything from a metre to kilometres, now and then."""
    draw = scene.draw
    metres = draw.log_uniform(1, 3000)
    offsets = draw.steps(0.5, 30, lambda: draw.vector(metres))
    return np.asarray(fix + offsets * (1e-5, 1e-5, 0.3))


# Magnetometer


def passes_a_magnet(scene: Scene, mag: Array) -> Array:
    draw = scene.draw
    nearness = np.exp(-(((draw.t - draw.onset()) / draw.uniform(1.5, 5)) ** 2))
    return mag + nearness[:, None] * to_body(scene.motion.attitude, draw.vector(15e-6))


def starts_on_steel(scene: Scene, mag: Array) -> Array:
    """Add a field that fades over the first metres."""
    draw = scene.draw
    distance = draw.integral(norm(scene.motion.velocity))
    field = to_body(scene.motion.attitude, draw.vector(draw.uniform(4e-6, 15e-6)))
    return mag + field * (1 - ease(distance, 0.2, draw.uniform(1, 6)))


def is_indoors(scene: Scene, mag: Array) -> Array:
    """Steel in the floor and walls bends the field anew every metre or few."""
    draw, motion = scene.draw, scene.motion
    place = draw.integral(motion.velocity)
    waves = draw.rng.normal(0, 1 / draw.log_uniform(0.7, 15), (3, 8))
    bent = np.sin(place @ waves + draw.rng.uniform(0, 7, 8)) @ draw.rng.normal(0, 0.5, (8, 3))
    return mag + to_body(motion.attitude, draw.log_uniform(1e-6, 10e-6) * bent)


def gains_a_load(scene: Scene, mag: Array) -> Array:
    draw = scene.draw
    return _where(draw.interval(), mag + draw.vector(draw.log_uniform(3e-6, 25e-6)), mag)


def gains_a_load_halfway(scene: Scene, mag: Array) -> Array:
    """That is while the node is off, in a lesson that restarts it."""
    draw = scene.draw
    later = np.arange(draw.count) >= draw.count // 2
    return _where(later, mag + draw.vector(draw.log_uniform(4e-6, 25e-6)), mag)


def is_offset_in_z(scene: Scene, mag: Array) -> Array:
    """A user states a bias that was found on level ground, which cannot show that axis."""
    del scene.true_settings["mag_bias_stddev"]
    bias = scene.draw.vector(20e-6)
    scene.true_settings |= {f"mag_bias_{axis}": bias[i] for i, axis in enumerate("xyz")}
    return np.asarray(mag + bias + xyz(z=scene.draw.normal(25e-6)))


def gains_a_field_slowly(scene: Scene, mag: Array) -> Array:
    draw = scene.draw
    start = draw.onset() / 2
    rise = ease(draw.t, start, start + min(draw.uniform(0.15, 0.5) * draw.seconds, 120))
    return mag + np.outer(rise, draw.vector(draw.uniform(2e-6, 8e-6)))


def clips(scene: Scene, mag: Array) -> Array:
    draw = scene.draw
    if draw.chance(0.5):
        limit = draw.uniform(15e-6, 40e-6)
        return _where(draw.interval(draw.log_uniform(10, 200)), np.clip(mag, -limit, limit), mag)
    scene.true_settings.pop("mag_bias_stddev", None)  # iron takes one axis out of range
    mag = mag + draw.pick(-1, 1) * draw.uniform(25e-6, 45e-6) * np.eye(3)[draw.pick(0, 1)]
    limit = draw.uniform(45e-6, 60e-6)
    return np.asarray(np.clip(mag, -limit, limit))


def is_late(scene: Scene, mag: Array) -> Array:
    return _late(scene, mag, scene.draw.uniform(0.03, 0.25))


def has_other_axes(scene: Scene, mag: Array) -> Array:
    mpu_9250, icm_20948 = mag[:, [1, 0, 2]] * xyz(1, 1, -1), mag * xyz(1, -1, -1)
    return np.asarray(scene.draw.pick(mpu_9250, icm_20948))


# Reference


def jumps(scene: Scene, reference: Array) -> Array:
    """Close a loop wrongly, and undo it."""
    draw = scene.draw
    turned = compose(about(2, draw.pick(-1, 1) * draw.uniform(0.3, 3)), reference)
    return _where(draw.interval(draw.pick(1.5, draw.uniform(0.5, 1.7))), turned, reference)


def has_outliers(scene: Scene, reference: Array) -> Array:
    draw = scene.draw
    turned = compose(about(2, draw.rng.uniform(-np.pi, np.pi, draw.count)), reference)
    return _where(draw.rng.random(draw.count) < draw.log_uniform(0.003, 0.1), turned, reference)


def creeps(scene: Scene, reference: Array) -> Array:
    draw = scene.draw
    rows = draw.interval(draw.log_uniform(10, 200))
    error = draw.normal(0.015) * draw.integral(rows.astype(float))
    return _where(rows, compose(about(2, error), reference), reference)


def loses_tracking(scene: Scene, reference: Array) -> Array:
    return _where(scene.draw.interval(scene.draw.log_uniform(10, 200)), _IDENTITY, reference)


def lags(scene: Scene, reference: Array) -> Array:
    return _late(scene, reference, scene.draw.log_uniform(0.05, 1))


def is_one_stray_message(scene: Scene, reference: Array) -> Array:
    stray = np.full(reference.shape, np.nan)
    stray[np.argmax(scene.draw.interval())] = about(2, scene.draw.pick(0, scene.draw.normal(2)))
    scene.map_yaw = 0.0
    return stray


def moves_its_map(scene: Scene, reference: Array) -> Array:
    draw = scene.draw
    angle = draw.pick(draw.uniform(-np.pi, np.pi), draw.normal(0.3))
    moved = draw.interval() & np.isfinite(reference[:, 0])
    followed = draw.t >= draw.t[moved].min(initial=np.inf) + _MAP_FOLLOWED_AFTER
    scene.map_yaw = scene.map_yaw + angle * followed.astype(float)
    return _where(moved, compose(about(2, angle), reference), reference)


# The controller's command


def is_not_followed(scene: Scene, command: Array) -> Array:
    """Ask for a fast turn of a body that is blocked, or whose motors are off."""
    draw = scene.draw
    rate = draw.log_uniform(0.1, 1) * draw.pick(draw.direction(), xyz(z=draw.pick(-1, 1)))
    rows = draw.pick(draw.t >= 0, draw.interval(draw.log_uniform(5, 200)))
    return _where(rows, rate + draw.white(0.002), command)


# Each with its chance in a troubled run that has the aid, in per cent. An aid has one at most.
FAULTS: dict[str, dict[Fault, float]] = {
    "speed": {
        slips: 10,
        is_scaled: 11,
        is_reversed: 10,
        freezes: 10,
        has_no_sign: 5,
        is_always_zero: 6,
        is_seconds_late: 6,
        is_the_command: 6,
        is_in_world_axes: 6,
    },
    "world_velocity": {
        echoes: 13,
        has_multipath: 22,
        starts_cold: 7,
        is_zero_without_a_fix: 13,
        is_only_a_speed: 9,
        is_ned: 5,
        is_nwu: 7,
        has_a_wrong_climb: 9,
    },
    "fix": {freezes: 9, is_always_frozen: 8, leaps: 6},
    "mag": {
        is_indoors: 14,
        passes_a_magnet: 9,
        starts_on_steel: 8,
        gains_a_load: 9,
        gains_a_field_slowly: 5,
        freezes: 12,
        is_always_frozen: 3,
        clips: 8,
        is_late: 5,
        has_other_axes: 11,
    },
    "reference": {
        jumps: 11,
        has_outliers: 6,
        freezes: 13,
        creeps: 13,
        loses_tracking: 13,
        lags: 6,
        is_one_stray_message: 10,
        moves_its_map: 18,
    },
    "command": {is_not_followed: 22},
}
OUTAGES: dict[Fault, float] = {stops: 5, pauses: 5, starts_late: 5}

# Faults whose readings are of no use, and how far off a reading of each aid must be to count.
_USELESS: tuple[Fault, ...] = freezes, is_always_frozen, clips, jumps, has_outliers, loses_tracking
_USELESS += creeps, moves_its_map
_TOLERANCES = {"mag": 2.5e-6, "reference": 0.02}


def corrupt(scene: Scene, name: str, fault: Fault) -> None:
    """Give an aid a fault, and note the rows in which its last reading is of no use."""
    healthy = scene.aids[name]
    scene.aids[name] = corrupted = fault(scene, healthy)
    last = np.maximum.accumulate(np.arange(len(healthy)) * np.isfinite(healthy[:, 0]))
    if fault is gains_a_field_slowly:
        off = norm(corrupted - healthy)[last, 0]
        scene.wrong["field changing"] = (off > 1e-6) & (off < 0.99 * off[-1])
    if fault in _USELESS and name in _TOLERANCES:
        frame = np.ravel(scene.map_yaw)  # a map that has moved is of use once it is followed
        off = norm(corrupted - healthy)[last, 0] > _TOLERANCES[name]
        scene.wrong[name] = off & (frame == frame[0])


def detectable(scene: Scene, fault: Fault) -> bool:
    """Tell whether anything in the run could show the fault for what it is."""
    if fault in (is_nwu, is_one_stray_message):
        return "mag" in scene.aids
    if fault is has_other_axes:  # a calibration would have found them
        return "mag_bias_stddev" not in scene.true_settings
    if fault is creeps:  # else it looks just like a bias that changes
        others = scene.aids.keys() & {"mag", "world_velocity", "fix"}
        return bool(others) or bool(np.median(norm(scene.rates)) < 1e-4)
    if fault in (starts_on_steel, is_indoors):
        return bool(np.ptp(scene.draw.integral(scene.motion.velocity), axis=0).max() > 6)
    return True
