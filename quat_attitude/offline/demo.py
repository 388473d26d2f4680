"""The demo: a loop through 90° of pitch, replayed from a bag and flown by two controllers."""

from __future__ import annotations

from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from quat_attitude import simulation
from quat_attitude.api.rotation import Quaternion
from quat_attitude.engine.result import Result
from quat_attitude.floats import Array, wrapped
from quat_attitude.offline.writers.panels import COLOURS, WARNING_COLOUR
from quat_attitude.offline.writers.sheet import legend_beside, save
from quat_attitude.settings import Settings
from quat_attitude.simulation import RigidBody
from quat_attitude.wire import edge, inputs
from quat_attitude.wire.config import start

_HZ = 200
_SETTINGS = Settings().updated({"max_rate": 3.0, "kp": 8.0})


def euler_command(attitude: Quaternion, setpoint: Quaternion) -> Array:
    """The common kind of controller: roll, pitch and yaw errors drive the rates about x, y, z."""
    error = wrapped(setpoint.as_euler("ZYX") - attitude.as_euler("ZYX"))
    rate: Array = _SETTINGS.kp * error[::-1]
    return rate / max(1.0, float(np.linalg.norm(rate)) / _SETTINGS.max_rate)


def fly(on_euler_angles: bool) -> Array:
    """Follow the loop. Give rows of time, roll, pitch, yaw, warning and error, in degrees."""
    body, pipeline, rows = RigidBody(hz=_HZ), start(_SETTINGS), []
    results: list[Result] = []
    times = np.arange(12 * _HZ) / _HZ
    for time, wanted in zip(times, simulation.loop(times), strict=True):
        stamp_ns, gyro, accel = body.sense()
        aim = inputs.SETPOINT, stamp_ns, 0, tuple(wanted.tolist())
        sample = inputs.IMU, stamp_ns, stamp_ns, (*gyro, *accel, 0.0, 0.0, 0.0, 0.0)
        inputs.feed_all(pipeline, [aim, sample], results.append)
        result = results.pop()
        attitude = Quaternion.from_wxyz(edge.from_quat(result.attitude))
        if on_euler_angles:
            body.step(euler_command(attitude, Quaternion.from_wxyz(wanted)))
        else:
            body.step(edge.from_vec(result.command, edge.PER_RAD_S))
        error = Quaternion.from_wxyz(body.attitude).angle_to(
            Quaternion.from_wxyz(wanted), degrees=True
        )
        rows.append(
            (time, *attitude.as_euler("ZYX", degrees=True)[::-1], result.gimbal_warning, error)
        )
    return np.array(rows)


def draw_loop(path: Path) -> tuple[float, float]:
    """Draw both flights, and give the worst error in degrees of ours and of the Euler one."""
    ours, theirs = fly(on_euler_angles=False), fly(on_euler_angles=True)
    figure = Figure(figsize=(9, 4.8), constrained_layout=True)
    angles, errors = figure.subplots(2, sharex=True)
    time = ours[:, 0]
    for column, name, colour in zip(ours[:, 1:4].T, ("roll", "pitch", "yaw"), COLOURS, strict=True):
        jumps = np.abs(np.diff(column, prepend=column[0])) > 300
        angles.plot(time, np.where(jumps, np.nan, column), label=name, color=colour)
    angles.set(ylabel="degrees", yticks=range(-180, 181, 90))
    angles.set_title("One smooth loop: at ±90° of pitch, Euler roll and yaw jump", loc="left")
    errors.plot(time, theirs[:, 5], label="Euler-angle controller", color="#cc79a7")
    errors.plot(time, ours[:, 5], label="quat_attitude", color="black")
    errors.set(ylabel="degrees off the set-point", xlabel="seconds", xlim=(1, 11))
    errors.set_title("Two controllers fly it, with the same gain and rate limit", loc="left")
    for axes in (angles, errors):
        axes.fill_between(
            time,
            0,
            1,
            where=list(ours[:, 4] > 0),
            transform=axes.get_xaxis_transform(),
            color=WARNING_COLOUR,
            alpha=0.6,
            label="gimbal warning" if axes is angles else None,
        )
        legend_beside(axes)
        axes.spines[["top", "right"]].set_visible(False)
    save(figure, path, dpi=110)
    return float(ours[:, 5].max()), float(theirs[:, 5].max())
