"""What healthy aids read, and what the controller commands."""

from __future__ import annotations

import numpy as np

from quat_attitude.floats import Array, turn

from .curves import norm, xyz
from .rotations import about, compose, to_body, to_world, yaw_of
from .scene import Scene

METRES_PER_DEGREE = 111_195
NOT_MEASURED = 1e3  # as a σ


def add_magnetometer(scene: Scene, calibrated: bool) -> None:
    draw, motion = scene.draw, scene.motion
    dip, strength = draw.uniform(-1.2, 1.3), draw.pick(48e-6, draw.uniform(25e-6, 62e-6))
    field = strength * xyz(0, np.cos(dip), -np.sin(dip))
    soft_iron, noise = np.eye(3), 0.4e-6
    if not (scene.typical or scene.plain):
        soft_iron += draw.rng.normal(
            0, draw.log_uniform(0.001, 0.01 if calibrated else 0.04), (3, 3)
        )
        noise = draw.pick(noise, draw.log_uniform(0.1e-6, 1e-6))
        if np.ptp(motion.velocity) > 0.3:  # it passes steel
            field = field + draw.log_uniform(3e-8, 8e-6) * draw.wander(draw.log_uniform(1, 15), 3)
    if calibrated:
        scene.true_settings["mag_bias_stddev"] = stddev = draw.log_uniform(0.1e-6, 2e-6)
        hard_iron = draw.vector(stddev)
    elif draw.chance(0.08):
        scene.words.append("strong iron")
        hard_iron = draw.uniform(0.5, 1) * strength * draw.direction()
    else:
        hard_iron = draw.vector(12e-6 if scene.cheap else 0.3e-6)
    readings = to_body(motion.attitude, field) @ soft_iron + hard_iron + draw.white(noise)
    scene.aids["mag"] = draw.sampled(readings, draw.pick(10, 50))


def add_odometry(scene: Scene, true: Array) -> None:
    draw = scene.draw
    if not scene.typical and draw.chance(0.4):  # filtered, or taken from the command
        true = draw.delayed(draw.smooth(true, draw.log_uniform(0.01, 0.3)), draw.uniform(-0.2, 0.3))
    columns, floor = true.shape[1], draw.pick(0, 0, draw.log_uniform(0.002, 0.02))
    readings = true * (1 + draw.normal(0.02) + draw.white(0.01, columns)) + draw.white(
        floor, columns
    )
    readings *= norm(true) > 0.003
    scene.aids["speed"] = draw.sampled(readings, draw.pick(20, 20, 10, 50))
    stddev = max(0.01, floor, 0.02 * norm(true).mean())
    scene.stddevs["speed"] = stddev * (np.arange(3.0) < columns)


def add_gnss_velocity(scene: Scene) -> None:
    draw, velocity = scene.draw, _antenna_velocity(scene)
    slow = 0 if scene.typical else draw.log_uniform(0.005, 0.3)
    white = 0.08 if scene.typical else draw.log_uniform(0.01, 0.2)
    readings = velocity + slow * draw.wander(1, 3) * (1, 1, 2) + draw.white(white)
    if not scene.typical and draw.chance(0.7 if scene.phone else 0.15):
        readings[:, 2] = 0  # it gives only speed and course
    scene.aids["world_velocity"] = draw.sampled(readings, draw.pick(1, 5, 10))
    scene.stddevs["world_velocity"] = np.hypot(slow * xyz(1, 1, 2), white)


def add_fixes(scene: Scene, noisy: bool) -> None:
    draw = scene.draw
    fastest, noisiest = (0.05, 0.08) if scene.plain else (0.2, 1)
    drift = draw.log_uniform(0.003, fastest) * draw.wander(1, 3) * (1, 1, 2)
    error = draw.white(draw.log_uniform(0.2, 3) if noisy else draw.log_uniform(0.005, noisiest))
    stddev = np.hypot(10 * np.std(drift, axis=0), np.std(error, axis=0))
    if not scene.plain and draw.chance(1 / 3):  # as RTK comes and goes
        floating = draw.steps(4, 30, lambda: draw.chance(0.6) * np.r_[1, draw.vector(1)])
        metres = draw.log_uniform(0.2, 3)
        error += metres * floating[:, 1:]
        stddev = np.hypot(stddev, metres * floating[:, :1])
    scene.stddevs["fix"] = stddev
    east, north, up = (draw.integral(_antenna_velocity(scene) + drift) + error).T
    latitude = draw.uniform(-60, 60) + north / METRES_PER_DEGREE
    eastward = np.diff(east, prepend=0) / METRES_PER_DEGREE / np.cos(np.radians(latitude))
    longitude = draw.uniform(-170, 170) + np.cumsum(eastward)
    scene.aids["fix"] = draw.sampled(xyz(latitude, longitude, 200 + up), draw.pick(1, 5, 10))


def add_reference(scene: Scene) -> None:
    """Add a dual antenna's or a localiser's orientation; if weightless, a star tracker's."""
    draw, attitude, weightless = scene.draw, scene.motion.attitude, scene.motion.weightless
    slow, white, tilt, hz = 0.01, 0.0, NOT_MEASURED, draw.pick(1.0, 10.0)
    if weightless or (not scene.typical and draw.chance(0.6)):
        slow, white = draw.log_uniform(3e-4, 0.03), draw.log_uniform(2e-4, draw.pick(0.01, 0.1))
        hz = draw.pick(1, 5, 10, 20)
    upright = to_world(attitude, (0, 0, 1))[:, 2].min() > 0.8
    if weightless or draw.chance(0.35):
        scene.words.append("reference with tilt")
        tilt = draw.log_uniform(3e-4, 0.03)
        error = 0.9 * draw.wander(draw.log_uniform(0.3, 5), 3) + draw.white(0.4)
        attitude = compose(turn(tilt * error * (1, 1, 0)), attitude)
    elif upright and draw.chance(0.4):
        scene.words.append("planar reference")
        attitude = about(2, yaw_of(attitude))
    if not weightless and draw.chance(0.07):
        scene.words.append("sparse reference")
        hz = draw.log_uniform(0.05, 0.5)
    scene.map_yaw = 0.0 if weightless else draw.pick(0.0, draw.uniform(-np.pi, np.pi))
    yaw_error = (slow * draw.wander(3) + draw.white(white, 1))[:, 0]
    scene.aids["reference"] = draw.sampled(
        compose(about(2, scene.map_yaw + yaw_error), attitude), hz
    )
    scene.true_settings["reference_stddev"] = stddev = float(np.hypot(slow, white))
    scene.stddevs["reference"] = xyz(tilt, tilt, stddev)


def add_command(scene: Scene) -> None:
    """Add the rates that the body then follows, from the start or from its first turn."""
    draw = scene.draw
    ahead = draw.delayed(draw.smooth(scene.rates, 0.05), -draw.uniform(0.02, 0.2))
    command = ahead * (1 + draw.vector(draw.log_uniform(0.01, 0.15)))
    command += draw.white(draw.log_uniform(5e-5, 3e-3)) + 0.05 * norm(ahead) * draw.white(1)
    if draw.chance(0.6):
        command[: np.argmax(norm(ahead) > 1e-4)] = np.nan
    scene.aids["command"] = draw.sampled(command, 5)


def state_variances(scene: Scene, name: str) -> None:
    """Append the variances that the aid states. A fault does not change them."""
    draw, readings, stddev = scene.draw, scene.aids[name], scene.stddevs[name]
    factor = draw.log_uniform(0.8, 2)
    if draw.chance(0.15):
        scene.words.append(f"{name} understates")
        factor = draw.log_uniform(0.01, 0.2)
    elif draw.chance(0.1):
        scene.words.append(f"{name} overstates")
        factor = draw.log_uniform(3, 20)
    variances = np.where(stddev == NOT_MEASURED, stddev, factor * stddev) ** 2
    unread = 0 * readings[:, :1]  # 0, or NaN between readings
    padding = [unread] * (3 + (name in ("speed", "fix")) - readings.shape[1])
    scene.aids[name] = np.hstack([readings, *padding, unread + variances])


def _antenna_velocity(scene: Scene) -> Array:
    """Give the velocity of a GNSS antenna, as late as the receiver reports it."""
    draw, velocity = scene.draw, scene.motion.velocity
    if draw.chance(0.5):
        scene.words.append("lever arm")
        lever = draw.uniform(0.05, 1) * draw.direction()
        velocity = velocity + draw.derivative(to_world(scene.motion.attitude, lever))
    if scene.phone:
        return _as_a_phone(scene, velocity)
    delay = 0.1 if scene.typical else draw.uniform(0, draw.pick(0.3, 0.3, 0.3, 1.5))
    return draw.delayed(velocity, delay)


def _as_a_phone(scene: Scene, velocity: Array) -> Array:
    """Its own filter is late, overshoots, and holds the course when slow or now and then."""
    draw = scene.draw
    late = draw.delayed(draw.smooth(velocity, draw.uniform(0.1, 0.8)), draw.uniform(0.3, 1.6))
    speed = norm(late[:, :2])
    late += draw.log_uniform(0.01, 0.1) * (speed + 1) * draw.wander(draw.log_uniform(0.7, 3), 3)
    held, holding = speed[:, 0] < draw.pick(0, 0.3, 1.5), draw.pick(0.03, 0.12)
    held |= draw.steps(1, 5, lambda: draw.chance(holding)) > 0
    later = draw.delayed(late, draw.pick(0, draw.uniform(0, 0.8)))
    course = np.arctan2(later[:, 1], later[:, 0])
    course = course[np.maximum.accumulate(np.arange(draw.count) * ~held)]
    return norm(late[:, :2]) * xyz(np.cos(course), np.sin(course)) + xyz(z=0.5 * late[:, 2])
