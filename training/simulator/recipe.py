"""Draws a simulated run: which platform, sensors, faults and settings, and how often."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TypeVar

import numpy as np

from quat_attitude.floats import turn
from quat_attitude.simulation import START_NS, ease

from . import aid_faults, aids, craft, ground, imu, imu_faults, machines, walkers
from .curves import Draw, norm, weighted, xyz
from .lessons import (
    AS_IT_IS,
    BRIEF_LESSONS,
    EVERY_RUN,
    KEEPS_MOVING,
    LESSONS,
    REAL_TURNS,
    Lesson,
    Platform,
)
from .motion import Motion
from .rotations import about, body_rates, compose, to_world
from .run import Hint, Run, stamped_badly, started_midway, thinned, with_gap
from .scene import Scene

T = TypeVar("T")

TRUTH_ERROR = float(np.radians(0.07))

# Each platform's share of all runs, as a weight: with typical sensors, with any, with a plain IMU
# in a short run, and in a long run.
TYPICAL: dict[Platform, float] = {
    ground.rover: 20,
    ground.car: 12,
    ground.quadruped: 9,
    craft.boat: 14,
    craft.multirotor: 14,
    craft.aeroplane: 14,
}
VARIED: dict[Platform, float] = {
    ground.rover: 3.3,
    ground.car: 3.3,
    ground.quadruped: 3.3,
    ground.steady: 6.6,
    ground.town_car: 6.6,
    ground.off_road: 4,
    ground.mower: 3,
    ground.holonomic: 2,
    ground.patrol: 1,
    ground.parked: 2,
    ground.on_a_stand: 1,
    craft.boat: 1.3,
    craft.boat_in_a_current: 2,
    craft.multirotor: 3.3,
    craft.indoor_drone: 8,
    craft.orbiting_drone: 3,
    craft.aeroplane: 3.3,
    craft.jet: 2,
    craft.hand_held: 3,
    craft.pointer: 6.6,
    craft.slow_turn: 3,
    craft.slow_pitch: 2,
    craft.holding: 1.8,
    craft.spacecraft: 1,
    machines.arm: 5,
    machines.lift: 1.5,
    machines.crane: 2.5,
    machines.trailer: 2,
    walkers.walker: 6,
    walkers.foot: 3,
}
PLAIN: dict[Platform, float] = {
    ground.smooth_road: 10,
    ground.parked: 4,
    ground.mower: 2,
    ground.patrol: 3,
    ground.circling: 2,
    craft.waved: 10,
    craft.slow_turn: 3,
    craft.holding: 2,
}
LONG: dict[Platform, float] = {
    ground.parked: 2,
    ground.circling: 1.4,
    ground.patrol: 1.4,
    craft.slow_turn: 1.6,
}

PLATFORMS = {platform.__name__ for platform in TYPICAL | VARIED | PLAIN | LONG}

_LONG_HINTS: dict[Platform, tuple[Hint, ...]] = {
    ground.parked: AS_IT_IS,
    craft.slow_turn: AS_IT_IS,
    ground.circling: KEEPS_MOVING,
}
_COMMANDED: dict[Platform, float] = {
    craft.holding: 1,
    craft.pointer: 0.55,
    craft.slow_turn: 0.4,
    craft.slow_pitch: 0.35,
    craft.spacecraft: 0.4,
    craft.multirotor: 0.25,
    craft.indoor_drone: 0.25,
}
# From the first sample, nothing could tell their slowest turns from a bias.
_SMOOTH = craft.slow_turn, craft.slow_pitch, craft.pointer
_SMALL_BIAS = 0.005  # rad/s: with less, taking a turn for bias gains nothing
_TROUBLED = 0.5  # the share of runs that may have faults; some of those draw none

# Each setting's range, and the largest margin that a user adds to the true value.
_SETTINGS = {
    "gyro_noise": (1e-5, 0.05, 8),
    "gyro_bias_stddev": (1e-5, 0.2, 3),
    "gyro_bias_drift": (1e-6, 0.005, 4),
    "gyro_scale_stddev": (1e-5, 0.05, 3),
    "accel_noise": (1e-4, 1, 5),
    "accel_bias_stddev": (1e-4, 0.5, 3),
    "reference_stddev": (1e-4, 1, 3),
}


def simulated(seed: int) -> Run:
    """Give the run that belongs to this seed."""
    rng = np.random.default_rng([seed, 0x51])
    families = TYPICAL, VARIED, PLAIN, LONG
    weights = [sum(each.values()) for each in (*families, LESSONS, BRIEF_LESSONS)]
    index = weighted(rng, dict(enumerate(weights)))
    if index == len(families) + 1:
        return _taught(BRIEF_LESSONS, Draw(rng, int(rng.integers(18, 32)), _hz(rng)))
    if index == len(families):
        short = Draw(rng, int(rng.integers(35, 120)), _hz(rng))
        long_one = Draw(rng, 400, int(rng.choice([10, 20])))
        return _taught(LESSONS, long_one if rng.random() < 0.08 else short)
    family = families[index]
    platform, typical, long = weighted(rng, family), family is TYPICAL, family is LONG
    draw = Draw(rng, 60 * int(rng.integers(20, 61)), 10) if long else Draw(rng, _seconds(rng))
    if plain := family is PLAIN:
        draw = Draw(rng, int(rng.integers(40, 130)), int(rng.choice([20, 50, 50, 100])))
    draw.rough = typical or draw.chance(0.9)
    troubled = draw.chance(_TROUBLED) and platform is not craft.spacecraft
    configured = draw.chance(1 / 3)

    wait = draw.chance(0.7) * draw.uniform(18, 24) if typical else draw.pick(0, 0, 3, 10, 20)
    wait = max(wait, 3) if platform in _SMOOTH else wait
    motion = platform(draw, (draw.t >= wait).astype(float))
    names = _choose_aids(draw, platform, motion, typical)
    words = [platform.__name__, *["typical"] * typical, *["long"] * long, *["plain"] * plain]
    words += ["smooth"] * (not draw.rough)
    if not typical:
        words += _mount(draw, motion, "speed" in names, troubled)
    scene = _ideal_scene(draw, motion, typical, words)
    if troubled and draw.chance(0.16 if plain else 0.04):
        scene = _with_a_missed_turn(scene, names)
    scene.plain, scene.phone = plain, family is VARIED and draw.chance(0.12)
    imu.add_errors(scene)
    if long:
        _follow_temperature(scene)
    _add_aids(scene, names, configured and draw.chance(0.6), parked=platform is ground.parked)
    if troubled:
        _add_faults(scene)
    _state_variances(scene)

    run = _finished(scene, _true_settings(scene) if configured else {}, wait)
    run.hints += _LONG_HINTS.get(platform, ()) if long else ()
    sent = np.ones(draw.count, bool)
    sent[scene.unseen] = False
    run = run.rows(sent)
    run = run if typical or long or plain else thinned(run, rng)
    if family is VARIED and platform not in (*_SMOOTH, craft.holding) and draw.chance(0.2):
        run = started_midway(run, rng)
    run = stamped_badly(run, rng) if family is VARIED and draw.chance(0.2) else run
    if troubled and draw.chance(0.3 if typical else 0.18):
        run = with_gap(run, rng)
        run.words.append("fault: imu gap")
    return run


def _seconds(rng: np.random.Generator) -> int:
    return int(rng.choice([75, 110, 180]))


def _hz(rng: np.random.Generator) -> int:
    return int(rng.choice([10, 20, 50, 50, 100]))


def _taught(lessons: Mapping[Lesson, float], draw: Draw) -> Run:
    lesson = weighted(draw.rng, lessons)
    platform, draw.rough = draw.pick(*lesson.platforms), draw.chance(0.8)
    wait = 0 if lesson.under_way else draw.uniform(2, min(12, draw.seconds / 4))
    motion = platform(draw, (draw.t >= wait).astype(float))
    scene = _ideal_scene(draw, motion, False, [platform.__name__, "lesson"])
    scene = _with_a_missed_turn(scene, list(lesson.aids)) if lesson.missed_turn else scene
    scene.plain, scene.phone = not lesson.phone, lesson.phone
    imu.add_errors(scene)
    names = [name for name in lesson.aids if name != "speed" or motion.odometry is not None]
    _add_aids(scene, names, lesson.calibrated, parked=False)
    if lesson.imu_fault:
        lesson.imu_fault(scene)
        scene.words.append(_fault("imu", lesson.imu_fault.__name__))
    if lesson.aid_fault:
        aid_faults.corrupt(scene, names[-1], lesson.aid_fault)
        scene.words.append(_fault(names[-1], lesson.aid_fault.__name__))
    _state_variances(scene)
    run = _finished(scene, _true_settings(scene) if lesson.calibrated else {}, wait)
    run.hints, run.handover = run.hints + lesson.hints, lesson.handover
    run = started_midway(run, draw.rng) if lesson.midway else run
    return with_gap(run, draw.rng) if lesson.gap else run


def _fault(sensor: str, name: str) -> str:
    return f"fault: {sensor} {name.replace('_', ' ')}"


def _choose_aids(draw: Draw, platform: Platform, motion: Motion, typical: bool) -> list[str]:
    if motion.weightless:
        return ["reference", *["command"] * draw.chance(_COMMANDED[platform])]
    common = 0.55 if typical else 0.45
    gnss = "world_velocity" if typical or draw.chance(0.4) else "fix"
    chances = {"mag": common, "speed": common, gnss: common, "reference": 0.3}
    chances["command"] = _COMMANDED.get(platform, 0.01)
    if motion.odometry is None:
        chances["speed"] = 0
    elif platform in (ground.on_a_stand, ground.holonomic):
        chances["speed"] = 1
    if platform in (machines.arm, walkers.foot, craft.indoor_drone, craft.orbiting_drone):
        chances[gnss] = 0.15
    if platform in (ground.parked, ground.mower, craft.jet):
        chances[gnss] = 0.7
    return [name for name, chance in chances.items() if draw.chance(chance)]


def _mount(draw: Draw, motion: Motion, has_odometry: bool, troubled: bool) -> list[str]:
    """Turn the IMU on its base, in whose axes the odometry stays."""
    mounting, words = draw.vector(0.02), []
    if has_odometry and troubled and draw.chance(0.08):
        axis = draw.pick(xyz(z=1), xyz(z=-1), draw.direction())
        mounting = axis * np.radians(draw.pick(90, 180, draw.uniform(45, 180)))
        words = ["fault: imu is far askew"]
    elif has_odometry and draw.chance(0.2):
        mounting, words = draw.direction() * np.radians(draw.uniform(2, 10)), ["askew"]
    elif motion.gyro_bias is not None or (not draw.rough and draw.chance(0.7)):
        return []
    motion.attitude = compose(motion.attitude, turn(mounting))
    return words


def _ideal_scene(draw: Draw, motion: Motion, typical: bool, words: list[str]) -> Scene:
    rates, force = body_rates(motion.attitude, draw.hz), imu.specific_force(motion, draw.hz)
    cheap = draw.chance(0.5 if typical else 0.4)
    return Scene(draw, motion, typical, cheap, rates, rates.copy(), force, words)


def _with_a_missed_turn(scene: Scene, names: list[str]) -> Scene:
    """Add a brief turn, unread or in a gap. It is in yaw only if an aid can show it."""
    draw, motion = scene.draw, scene.motion
    start, angle = draw.onset(), draw.pick(-1, 1) * draw.log_uniform(0.05, 1.5)
    progress = ease(draw.t, start, start + draw.uniform(0.2, 1.5))
    slow = norm(motion.velocity).max() < 3
    if slow and {"mag", "reference"} & set(names) and draw.chance(0.7):
        yaw = about(2, angle * progress)
        motion.attitude = compose(yaw, motion.attitude)
        motion.velocity = to_world(yaw, motion.velocity)
    else:
        tilt = about(draw.pick(0, 1), angle * progress / (6 if "speed" in names else 2))
        motion.attitude = compose(motion.attitude, tilt)
    turned = _ideal_scene(draw, motion, scene.typical, [*scene.words, "fault: imu misses a turn"])
    during = (progress > 0) & (draw.delayed(progress, 1 / draw.hz) < 1)
    turned.gyro[during] = scene.gyro[during]
    if draw.chance(0.4):
        rows = np.flatnonzero(during)
        turned.unseen = slice(rows[0], rows[-1] + int(draw.log_uniform(0.6, 5) * draw.hz))
    return turned


def _follow_temperature(scene: Scene) -> None:
    draw = scene.draw
    temperature = np.sin(draw.t / draw.log_uniform(200, 14_000) + draw.uniform(0, 2 * np.pi))
    change = (temperature - temperature[0])[:, None] * ("noiseless" not in scene.words)
    scene.gyro += change * draw.vector(draw.log_uniform(2e-4, 0.008))
    scene.accel += change * draw.vector(draw.log_uniform(0.002, 0.05))


def _add_aids(scene: Scene, names: list[str], calibrated: bool, parked: bool) -> None:
    if "mag" in names:
        aids.add_magnetometer(scene, calibrated)
    if "speed" in names and scene.motion.odometry is not None:
        aids.add_odometry(scene, scene.motion.odometry)
    if "world_velocity" in names:
        aids.add_gnss_velocity(scene)
    if "fix" in names:
        aids.add_fixes(scene, noisy=parked and scene.draw.chance(0.6))
    if "reference" in names:
        aids.add_reference(scene)
    if "command" in names:
        aids.add_command(scene)


def _state_variances(scene: Scene) -> None:
    if scene.draw.chance(0.4) or scene.motion.weightless:
        for name in scene.stddevs:
            aids.state_variances(scene, name)


def _one_or_none(draw: Draw, percentages: Mapping[T, float]) -> T | None:
    return weighted(draw.rng, percentages) if draw.chance(sum(percentages.values()) / 100) else None


def _add_faults(scene: Scene) -> None:
    if imu_fault := _one_or_none(
        scene.draw, imu_faults.PLAIN_FAULTS if scene.plain else imu_faults.FAULTS
    ):
        imu_fault(scene)
        scene.words.append(_fault("imu", imu_fault.__name__))
    for name in scene.aids:
        for table in aid_faults.OUTAGES, aid_faults.FAULTS[name]:
            fault = _one_or_none(scene.draw, table)
            received = np.isfinite(scene.aids[name]).any()
            if fault and received and aid_faults.detectable(scene, fault):
                aid_faults.corrupt(scene, name, fault)
                scene.words.append(_fault(name, fault.__name__))


def _true_settings(scene: Scene) -> dict[str, object]:
    """State some of what is true of the sensors, with a margin."""
    draw, true = scene.draw, scene.true_settings
    biases = (f"mag_bias_{axis}" for axis in "xyz")
    settings: dict[str, object] = {name: float(true[name]) for name in biases if name in true}
    share = draw.pick(0.3, 0.6, 1)
    for name, (least, most, margin) in _SETTINGS.items():
        if name in true and draw.chance(share):
            settings[name] = float(np.clip(true[name] * draw.log_uniform(1, margin), least, most))
    if "mag_bias_stddev" in true:
        settings["mag_bias_stddev"] = [true["mag_bias_stddev"] * draw.log_uniform(1, 3)] * 3
    return settings


def _finished(scene: Scene, settings: dict[str, object], wait: float) -> Run:
    stamp_ns = START_NS + np.arange(scene.draw.count, dtype=np.int64) * (10**9 // scene.draw.hz)
    bias = np.linalg.norm((scene.gyro - scene.rates).mean(axis=0))
    return Run(
        stamp_ns=stamp_ns,
        gyro=np.ascontiguousarray(scene.gyro, np.float32),
        accel=np.ascontiguousarray(scene.accel, np.float32),
        truth=np.ascontiguousarray(scene.motion.attitude, np.float32),
        aids={name: np.ascontiguousarray(values) for name, values in scene.aids.items()},
        settings=settings,
        map_yaw=scene.map_yaw,
        truth_error=TRUTH_ERROR,
        words=scene.words,
        hints=EVERY_RUN + REAL_TURNS * bool(bias < _SMALL_BIAS),
        moving_ns=START_NS + round((wait + 1) * 1e9),
        wrong_ns={name: stamp_ns[rows] for name, rows in scene.wrong.items()},
    )
