"""Motions to test on, and a pipeline run that keeps everything."""

from dataclasses import replace
from types import SimpleNamespace

import numpy as np
from scipy.spatial.transform import Rotation

from quat_attitude import findings
from quat_attitude.engine.packing import ResultPacker
from quat_attitude.journal import portable
from quat_attitude.settings import Settings
from quat_attitude.simulation import ease, from_angles, simulate
from quat_attitude.timeline import Timeline
from quat_attitude.wire import inputs, outputs
from quat_attitude.wire.config import start as start_pipeline

NO_ORIENTATION = (0.0, 0.0, 0.0, 0.0)


def rotation(wxyz):
    return Rotation.from_quat(np.roll(np.asarray(wxyz, float), -1, axis=-1))


def wxyz(rotations):
    return np.roll(rotations.as_quat(), 1, axis=-1)


def angle_deg(a, b):
    return np.degrees((rotation(a) * rotation(b).inv()).magnitude())


def tilt_deg(a, b):
    x, y, z, w = (rotation(a) * rotation(b).inv()).as_quat().T
    return np.degrees(2 * np.arctan2(np.hypot(x, y), np.hypot(w, z)))


def yaw_deg(a, b=(1, 0, 0, 0)):
    _, _, z, w = (rotation(a) * rotation(b).inv()).as_quat().T
    return (np.degrees(2 * np.arctan2(z, w)) + 180) % 360 - 180


def rms(values):
    return float(np.sqrt(np.mean(np.square(values))))


def overconfident(out, motion):
    """Give the share of rows whose tilt, or yaw since the first, is wrong beyond its σ."""
    yaw = yaw_deg(out.wxyz, motion.truth)
    yaw = np.abs((yaw - yaw[0] + 180) % 360 - 180)
    tilt_stddev, yaw_stddev = out.sigma_deg.T
    wrong_tilt = tilt_deg(out.wxyz, motion.truth) > np.maximum(2, 3.5 * tilt_stddev)
    return float(np.mean(wrong_tilt | (yaw > np.maximum(5, 3 * yaw_stddev))))


def still(seconds, hz=100, rpy_deg=(0, 0, 0)):
    roll, pitch, yaw = np.radians(rpy_deg)
    return simulate(lambda t: from_angles(yaw + 0 * t, pitch + 0 * t, roll + 0 * t), seconds, hz)


def tumbling(seconds, hz=100, start=3.0, stop=1e9, yaw=0.0):
    """As if hand-held: at rest until `start`, then turned and moved about until `stop`."""

    def envelope(t):
        return ease(t, start, start + 2) * (1 - ease(t, stop - 1, stop))

    def attitude(t):
        k = envelope(t)
        turned = yaw + k * 2 * np.sin(0.5 * t)
        return from_angles(turned, k * 0.7 * np.sin(1.1 * t), k * 0.9 * np.sin(0.8 * t + 1))

    def velocity(t):
        return envelope(t)[:, None] * 0.4 * np.sin(np.outer(t, [1.7, 2.3, 2.9]))

    return simulate(attitude, seconds, hz, velocity)


def driving(seconds, speed, heading, hz=100):
    """A level vehicle, given its speed and heading as functions of time."""

    def velocity(t):
        return speed(t)[:, None] * np.c_[np.cos(heading(t)), np.sin(heading(t)), 0 * t]

    return simulate(lambda t: from_angles(heading(t), 0 * t, 0 * t), seconds, hz, velocity)


def ramp(t, start, end):
    """Give the time spent between start and end so far."""
    return np.clip(t, start, end) - start


def rows(motion, keep):
    return replace(motion, **{name: value[keep] for name, value in vars(motion).items()})


def corrupted(motion, field, where, value):
    values = getattr(motion, field).copy()
    values[where] = value
    return replace(motion, **{field: values})


def imu_events(motion, mag=False, orientation=None, arrival=None):
    arrival = motion.stamp_ns if arrival is None else arrival
    for i, stamp_ns in enumerate(motion.stamp_ns.tolist()):
        driver = NO_ORIENTATION if orientation is None else orientation[i].tolist()
        values = (*motion.gyro[i].tolist(), *motion.accel[i].tolist(), *driver)
        yield inputs.IMU, int(arrival[i]), stamp_ns, values
        if mag:
            yield inputs.MAG, int(arrival[i]), stamp_ns, tuple(motion.mag[i].tolist())


def merged(*streams):
    """Interleave events by arrival; at equal times, in the order of the streams."""
    return sorted((event for stream in streams for event in stream), key=lambda event: event[1])


def run(stream, **settings):
    """Feed events or a motion, and give each output as an array with a row for each sample."""
    pipeline = start_pipeline(Settings().updated(settings))
    return carry_on(pipeline, imu_events(stream) if hasattr(stream, "gyro") else stream)


def learned(out):
    """Give a run's checkpoint, by its stored names."""
    return portable.to_names(out.pipeline.checkpoint())


def warnings(out):
    return [key for key, episode in out.episodes.items() if episode.finding.level]


def restarted(pipeline, absence_s, **settings):
    """Give a new pipeline that starts from another's stored checkpoint."""
    after = start_pipeline(Settings().updated(settings))
    stored = portable.from_names(portable.to_names(pipeline.checkpoint()))
    after.recall(stored, round(absence_s * 1e9))
    return after


def carry_on(pipeline, stream):
    results, timeline = [], Timeline()
    tape = ResultPacker(pipeline, timeline.note)

    def emit(result):
        results.append(result)
        tape.record(result)

    inputs.feed_all(pipeline, stream, emit)
    pipeline.note_silence(emit)
    kept = [
        {
            "stamp_ns": r.stamp_ns,
            "wxyz": np.divide(r.attitude, 2**30),
            "sigma_deg": np.degrees(np.sqrt(outputs.variances(r))),
            "bias_deg": np.degrees(np.divide(r.gyro_bias, 2**30)),
            "warning": r.gimbal_warning,
            "usable": r.usable,
            "trusted": r.trusted,
            "from_north": r.from_north,
            "has_setpoint": r.has_setpoint,
            "error": np.divide(r.error, 2**30),
            "command": np.divide(r.command, 2**24),
        }
        for r in results
    ]
    columns = {name: np.array([row[name] for row in kept]) for name in (kept[0] if kept else ())}
    status = pipeline.status()
    timeline.note(status)
    episodes = {episode.finding.key: episode for episode in timeline.episodes()}
    said = {finding.key: finding for finding in findings.find(status)}
    return SimpleNamespace(
        pipeline=pipeline,
        status=status,
        counts=status.counts,
        said=said,
        episodes=episodes,
        **columns,
    )
