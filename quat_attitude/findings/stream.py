"""What is wrong with a stream, in sentences. The node's diagnostics and replay share them."""

from __future__ import annotations

from collections.abc import Iterator

from quat_attitude.core.scalar import SECOND
from quat_attitude.engine.config import ACCEL_AUTO, AUTO, GYRO, INPUT
from quat_attitude.engine.status import (
    BEHIND,
    EXPIRED,
    NO_SAMPLES,
    NO_SETPOINT,
    STEERING,
    UNSURE_TILT,
    UNSURE_YAW,
    UNTRUSTED,
    Status,
)
from quat_attitude.findings import aids
from quat_attitude.findings.finding import ERROR, NOTE, WARNING, Finding
from quat_attitude.wire import edge

UNMOUNTED = "/tf_static does not join base_frame to the IMU's frame. Fix it, or set mounting_rpy."

_SHORTEST_STEP_NS = 80_000  # no IMU is this fast
_FEW = 5  # fewer clipped accelerations or short gaps than this are normal, and only a note

# For each counter: how serious it is while it rises, and what to say.
_COUNTED = {
    "non_finite": (WARNING, "{} dropped for rates that are NaN, absurd or marked -1.", "sample"),
    "repeated_stamp": (
        WARNING,
        "{} dropped for repeating a stamp. If the stamps are at fault, set constant_dt.",
        "sample",
    ),
    "repeated_message": (
        WARNING,
        "{} dropped for being the last one again, stamp and all. Has the driver hung?",
        "message",
    ),
    "other_imu": (
        WARNING,
        "{} dropped for coming from a second IMU's frame. Give each IMU its own topic.",
        "sample",
    ),
    "new_imus": (
        WARNING,
        "{} made on a second IMU, because the first had stopped.",
        "fresh start",
    ),
    "spikes": (
        WARNING,
        "{} rejected as a spike. Check the IMU's wiring.",
        "lone sample",
    ),
    "backlog": (
        WARNING,
        "{} too old to steer by: the node is behind, as it was paused or is overloaded.",
        "sample",
    ),
    "body_setpoints": (
        WARNING,
        "{} refused for being in the body's or the sensor's frame. Set frame_id to fixed_frame.",
        "set-point",
    ),
    "foreign_setpoints": (
        WARNING,
        "{} in another frame than fixed_frame, and treated as being in fixed_frame.",
        "set-point",
    ),
    "backward_stamp": (
        WARNING,
        "{} dropped for a stamp in the past. If the stamps are at fault, set constant_dt.",
        "sample",
    ),
    "wild_stamp": (WARNING, "{} dropped for a stamp far from its neighbours'.", "sample"),
    "no_orientation": (
        WARNING,
        "{} dropped for lack of the orientation that source: input needs.",
        "sample",
    ),
    "no_mounting": (NOTE, "{} dropped for lack of the mounting from /tf_static.", "sample"),
    "timed_by_arrival": (
        WARNING,
        "The stamps do not keep pace with time, so {} timed by arrival. Setting constant_dt is "
        "more accurate.",
        "sample",
    ),
    "dropouts": (
        WARNING,
        "{} integrated with a single sample's rates. To skip such steps, lower max_dt.",
        "dropout",
    ),
    "bad_accel": (NOTE, "{} used without acceleration: NaN, absurd or marked -1.", "sample"),
    "clipped_accel": (
        WARNING,
        "{} at the accelerometer's limit, so tilt may be off. Widen the range in the driver.",
        "sample",
    ),
    "clipped": (
        WARNING,
        "{} at the gyro's limit (gyro_range), so yaw may be off. Widen the range in the driver.",
        "sample",
    ),
    "bad_mags": (
        NOTE,
        "{} skipped as NaN, zero, or of a magnitude that fits neither the others nor mag_unit.",
        "magnetometer reading",
    ),
    "bad_odometries": (
        NOTE,
        "{} skipped as NaN, over the limit of 250 m/s, or for a negative or huge covariance.",
        "odometry message",
    ),
    "bad_velocities": (
        NOTE,
        "{} skipped as over the limit of 250 m/s, or for a negative or huge covariance.",
        "GNSS message",
    ),
    "bad_setpoints": (
        WARNING,
        "{} refused for a zero or NaN quaternion, or an absurd rate. The previous one was kept.",
        "set-point",
    ),
    "bad_references": (WARNING, "{} refused for a zero quaternion or bad covariance.", "reference"),
    "untimely_references": (
        WARNING,
        "{} refused for a stamp more than 0.5 s from the IMU's. Are they on one clock?",
        "reference",
    ),
}

# For each state of the controller: its key, how serious it is, and what to say.
_CONTROL = {
    NO_SETPOINT: ("no_setpoint", NOTE, "There is no set-point."),
    STEERING: ("steering", NOTE, "Steering."),
    UNSURE_YAW: (
        "unsure_yaw",
        WARNING,
        "No turn about the vertical is commanded: yaw's σ is over max_yaw_stddev. Raise that, call "
        "zero_yaw, or give a heading source; an existing one may need a turn to find north.",
    ),
    EXPIRED: (
        "expired_setpoint",
        WARNING,
        "The command is zero: the set-point is older than setpoint_timeout. Send it more often.",
    ),
    NO_SAMPLES: ("no_samples", WARNING, "The command is zero: no usable IMU samples are coming."),
    BEHIND: (
        "behind",
        WARNING,
        "The command is zero: the node is behind, and its samples are older than input_timeout.",
    ),
    UNTRUSTED: ("untrusted", WARNING, "The command is zero: the attitude cannot be trusted."),
    UNSURE_TILT: (
        "unsure_tilt",
        WARNING,
        "The command is zero: tilt's σ is over 20°, until gravity has shown which way is up.",
    ),
}


class UnusableStreamError(ValueError):
    """The samples cannot give an attitude with these settings."""


def find(status: Status) -> list[Finding]:
    """List the findings so far, the most serious first."""
    found = [
        *_faults(status),
        *_sensor_faults(status),
        *_sources(status),
        *_incidents(status),
        *aids.find(status),
    ]
    if status.control in (UNSURE_YAW, EXPIRED, UNSURE_TILT):  # the rest have findings of their own
        found.append(control(status))
    return sorted(found, key=lambda finding: -finding.level)


def control(status: Status) -> Finding:
    """Say what the controller is doing, and why."""
    return Finding(*_CONTROL[status.control])


def raise_if_unusable(status: Status, finished: bool) -> None:
    """Stop work on a stream that gives no attitude. Some faults are only final at its end."""
    counts = status.counts
    if (
        counts.accepted >= (10 if finished else 200)
        and 0 < counts.stepped_ns < counts.accepted * _SHORTEST_STEP_NS
    ):
        raise UnusableStreamError(
            f"The stamps advance by only {counts.stepped_ns // counts.accepted:,} ns a sample, so "
            "they are not in nanoseconds. Convert them, or set constant_dt."
        )
    if status.latest.usable and not finished:
        return
    for fault in _faults(status):
        if not status.latest.usable or counts.accepted == 0:
            raise UnusableStreamError(fault.text)
    if counts.accepted == 1 and counts.repeated_stamp + counts.repeated_message > 1:
        raise UnusableStreamError("The stamps never advance. Set constant_dt to the IMU's period.")


def _were(count: int, noun: str) -> str:
    return f"1 {noun} was" if count == 1 else f"{count:,} {noun}s were"


def _faults(status: Status) -> Iterator[Finding]:
    counts = status.counts
    if counts.samples == (counts.no_mounting if status.mounted else 0):  # none has been looked at
        return
    if not status.mounted:
        yield Finding("unmounted", ERROR, UNMOUNTED)
    elif status.latest.config.source == INPUT:
        if counts.no_orientation == counts.samples:
            text = "source is input, but the driver gives no orientation. Use source: auto."
            yield Finding("no_input", ERROR, text)
    elif status.source != INPUT:
        if status.rates_in_degrees:
            text = "The rates do not match the motion: they are in deg/s. Set gyro_unit to deg/s."
            yield Finding("degrees", ERROR, text)
        if status.rates_absent:
            text = (
                "The IMU gives no angular rates, so there is no attitude. Switch the gyro on in "
                "the driver; if it gives an orientation, use source: auto."
            )
            yield Finding("no_rates", ERROR, text)


def _sensor_faults(status: Status) -> Iterator[Finding]:
    if status.frozen:
        text = "The IMU is frozen: it repeats one sample, so the attitude cannot be trusted."
        yield Finding("frozen", ERROR, f"{text} Restart the driver, and check the wiring.")
    elif status.stuck_channel >= 0:
        sensor, axis = divmod(int(status.stuck_channel), 3)
        name = f"{('gyro', 'accelerometer')[sensor]}'s {'xyz'[axis]}"
        yield Finding(
            "stuck", ERROR, f"The {name} axis is stuck, so the attitude cannot be trusted."
        )
    elif status.gyro_contradicted:
        text = "Gravity contradicts the gyro, so the attitude cannot be trusted."
        yield Finding("gyro_contradicted", ERROR, f"{text} {_gyro_fault(status)}")


def _gyro_fault(status: Status) -> str:
    """Say what the regression of gravity's turn on the rates has found."""
    wiring, scale = [int(axis) for axis in status.gyro_wiring], int(status.gyro_scale) / 2**16
    if not any(wiring):
        return (
            "Check that the rates have the accelerometer's axes and signs, are in rad/s, and are "
            "not in the world frame."
        )
    if not all(wiring):
        axis, scale = "xyz"[max(wiring) - 1], scale + 1
        return f"The gyro's {axis} " + (
            "is reversed." if scale < -0.3 else f"reads {_share(scale)}."
        )
    wiring = [axis if scale > 0 else -axis for axis in wiring]
    if [abs(axis) for axis in wiring] != [1, 2, 3]:
        order = ", ".join(("-" if axis < 0 else "") + "xyz"[abs(axis) - 1] for axis in wiring)
        return f"The gyro's axes are swapped: the accelerometer's x, y, z are its {order}."
    if backwards := [name for name, axis in zip("xyz", wiring, strict=True) if axis < 0]:
        return f"The gyro's {' and '.join(backwards)} {'are' if backwards[1:] else 'is'} reversed."
    advice = "Were they converted to radians twice?" if scale > 25 else "Check the driver's range."
    return f"The rates are {_share(scale)}. {advice}"


def _share(scale: float) -> str:
    """Describe rates that are right only when multiplied by `scale`."""
    for name, factor in (("half of", 2.0), ("twice", 0.5), ("a quarter of", 4.0)):
        if abs(scale / factor - 1) < 0.15:
            return f"{name} what gravity shows"
    return (
        f"about {1 / scale:.2g} times what gravity shows" if scale else "what gravity does not show"
    )


def _sources(status: Status) -> Iterator[Finding]:
    config = status.latest.config
    if not status.started:
        return
    if status.latest.accel_in_g and config.accel_unit == ACCEL_AUTO:
        text = "Acceleration is in g and was converted. Set accel_unit to g to say so."
        yield Finding("in_g", NOTE, text)
    if per_g := int(status.latest.accel_per_g) / edge.PER_M_S2:
        text = f"Acceleration reads about {per_g:,.0f} for gravity, and was scaled to match. Have"
        yield Finding("in_counts", WARNING, f"{text} the driver give m/s², which is more exact.")
    if status.source == INPUT and config.source == AUTO:
        text = (
            "The IMU lacks rates or gravity, so the driver's orientation is used (source: input)."
        )
        yield Finding("input", NOTE, text)
    if status.split_samples:
        text = "Rates and acceleration come in separate messages, and were joined."
        yield Finding("split_messages", NOTE, text)
    as_asked = (config.source == GYRO and status.levelled) or status.tilt_from_reference
    if status.source != INPUT and not status.gravity_present and not as_asked:
        text = (
            "The accelerometer shows no gravity, so only the gyro is used (source: gyro) and "
            "tilt is unchecked. Have the driver keep gravity in, set initial_rpy, "
            "or state accel_unit."
        )
        waiting = status.age_ns < SECOND
        yield Finding("no_gravity", NOTE if waiting else WARNING, text)


def _incidents(status: Status) -> Iterator[Finding]:
    counts = status.counts
    for key, (level, text, noun) in _COUNTED.items():
        if count := getattr(counts, key):
            level = NOTE if key == "clipped_accel" and count < _FEW else level
            yield Finding(key, level, text.format(_were(count, noun)), count)
    if counts.gaps:
        text = (
            f"{_were(counts.gaps, 'gap')} not integrated, the longest "
            f"{int(counts.longest_gap_ns) / SECOND:.4g} s. For a slow IMU, raise max_dt."
        )
        brief = 4 * counts.longest_gap_ns < 5 * status.latest.config.max_step_ns
        yield Finding("gaps", NOTE if brief and counts.gaps < _FEW else WARNING, text, counts.gaps)
    if counts.time_jumps:
        restart = status.latest.config.restart_on_time_jump
        taken_as = "a fresh start" if restart else "a clock correction"
        text = f"{_were(counts.time_jumps, 'jump')} seen back in time, and taken as {taken_as}"
        text += " (restart_on_time_jump)."
        yield Finding("time_jumps", NOTE if restart else WARNING, text, counts.time_jumps)
