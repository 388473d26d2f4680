"""What is wrong with the aids, from the record of each."""

from __future__ import annotations

import math
from collections.abc import Iterator

from quat_attitude.core.q24 import UNIT
from quat_attitude.core.trig import EIGHTH_TURN
from quat_attitude.engine.checkpoint import (
    ABSENT,
    COMPASS,
    FUSING,
    GNSS,
    GNSS_AID,
    MAGNETOMETER_AID,
    ODOMETRY_AID,
    REFERENCE,
    REFERENCE_AID,
    REJECTED,
    SILENT,
    WAITING,
)
from quat_attitude.engine.status import STARTING_NS, Status
from quat_attitude.findings.finding import ERROR, NOTE, WARNING, Finding
from quat_attitude.settings import AIDS
from quat_attitude.wire import edge

REQUIRED = "required"  # starts the key of a finding about such an aid

_NAMES = {
    ODOMETRY_AID: "odometry",
    GNSS_AID: "GNSS receiver",
    REFERENCE_AID: "reference",
    MAGNETOMETER_AID: "magnetometer",
}

# The key and the sentence for an aid that contradicts the IMU.
_CONTRADICTED = {
    ODOMETRY_AID: ("odometry", "The odometry contradicts the IMU."),
    GNSS_AID: (
        "velocity",
        "The GNSS receiver's velocity contradicts the IMU. It must be east, north and up, in m/s, "
        "and at most 0.5 s late. Multipath near buildings and trees can cause this too.",
    ),
    REFERENCE_AID: (
        "reference",
        "The reference does not turn as the gyro does. It must be the body's "
        "orientation in a frame whose z is up.",
    ),
    MAGNETOMETER_AID: (
        "mag_contradicted",
        "The magnetometer does not turn as the gyro does. If it has other axes than the IMU, "
        "quat-attitude calibrate will find them. If it is near motors or steel, move it, or set "
        "use_mag to false.",
    ),
}

# For each source of north: its name, and what to check when another disagrees with it.
_SOURCES = {
    COMPASS: ("magnetometer", "declination, the magnetometer's axes and calibration"),
    GNSS: ("GNSS receiver", "that the receiver's velocity is east, north and up"),
    REFERENCE: ("reference", "that the reference's yaw is counter-clockwise from east"),
}


def find(status: Status) -> Iterator[Finding]:
    for aid, name in enumerate(AIDS):
        if fault := fault_of(status, aid):
            yield fault
        if status.latest.config.required >> aid & 1 and (missing := _missing(status, aid)):
            level, text = missing
            yield Finding(f"{REQUIRED} {name}", level, f"The {name} is required, and {text}.")
    yield from _north(status)
    if status.aids[MAGNETOMETER_AID].state == FUSING:
        yield from _hard_iron(status)


def fault_of(status: Status, aid: int) -> Finding | None:
    record, name = status.aids[aid], _NAMES[aid]
    if record.state == SILENT and record.blank and aid == GNSS_AID:
        return Finding(
            "no fix", WARNING, "The GNSS receiver has no fix. The other sensors carry on."
        )
    if record.state == SILENT:
        return Finding(
            f"no {name}", WARNING, f"The {name} has stopped. The other sensors carry on."
        )
    if record.blank and (record.frozen or record.contradicted):
        text = (
            "The odometry's twist has been zero all along, while the robot moves. "
            "If its driver gives only a pose, name that topic as the reference instead."
        )
        return Finding("zero twist", WARNING, text)
    tilted = aid == REFERENCE_AID and status.reference_tilt > EIGHTH_TURN
    if tilted and (record.contradicted or record.frozen):
        text = (
            f"The reference's tilt is {int(status.reference_tilt) / edge.PER_DEGREE:.0f}° from "
            "gravity's, so it is not used. Is it in a camera's optical axes, or is z down? Put its "
            "frame and the IMU's in /tf_static, and set base_frame."
        )
        return Finding("tilted reference", WARNING, text)
    if record.frozen:
        text = f"The {name} repeats one value while the robot moves"
        other = " Or is it cmd_vel, not a measurement?" * (aid == ODOMETRY_AID)
        return Finding(f"frozen {name}", WARNING, f"{text}: is it stuck?{other}")
    if record.contradicted:
        key, text = _CONTRADICTED[aid]
        fault = f" {_odometry_fault(status)}" if aid == ODOMETRY_AID else ""
        return Finding(key, WARNING, text + fault)
    if record.losses:
        times = "once" if record.losses == 1 else f"{record.losses:,} times"
        text = f"The {name} was rejected {times}: most of its readings were outliers for a while."
        return Finding(f"rejected {name}", NOTE, text, record.losses)
    return None


def _missing(status: Status, aid: int) -> tuple[int, str] | None:
    """An aid that is waiting for motion is no error, since an error may keep the robot parked."""
    record = status.aids[aid]
    if record.state == ABSENT:
        return NOTE if status.age_ns < STARTING_NS else ERROR, "no message has come from it"
    faulty = record.state == SILENT or record.frozen or record.contradicted
    rejected = record.state == REJECTED and record.lasting
    if faulty or rejected:
        return ERROR, "is silent" if record.state == SILENT else "is at fault"
    return None


def _odometry_fault(status: Status) -> str:
    """Name the fault from the scale and alignment that the filter has estimated."""
    ahead = edge.from_vec(status.ahead, UNIT)
    size, degrees = math.hypot(*ahead), round(math.degrees(math.atan2(ahead[1], ahead[0])))
    frames = (
        "Either it or the IMU may be turned: put both frames in /tf_static, and set base_frame."
    )
    if size < 0.15:
        return (
            "It hardly follows the robot's motion. Is it in m/s, and in the body's axes, not the "
            "world's? And do the wheels grip?"
        )
    if abs(degrees) > 150:
        return f"It runs backwards, so check its sign. {frames}"
    if abs(degrees) > 15:
        side = "left" if degrees > 0 else "right"
        turned = f"Its forward axis points about {abs(degrees)}° to the {side} of the IMU's."
        return f"{turned} Its twist must be in the body's axes, not the world's. {frames}"
    if not 0.8 < size < 1.25:
        scaled = f"It reads {1 / size:.1f} times the speed: is it in m/s, and do the wheels grip?"
        return f"{scaled} Its twist must be in the body's axes, not the world's."
    return (
        f"Its twist must be in the body's axes, not the world's, and at most 0.5 s late. {frames}"
    )


def _north(status: Status) -> Iterator[Finding]:
    gnss = status.aids[GNSS_AID]
    if gnss.state == WAITING and not (status.north_known or gnss.contradicted):
        how = "moved" if status.aids[ODOMETRY_AID].state == FUSING else "accelerated or turned"
        text = f"The GNSS receiver will give north once the vehicle has {how}."
        yield Finding("waiting_for_north", NOTE, text)
    if status.climb_reversed:
        text = "The GNSS receiver's climb rate has the wrong sign. Up must be positive."
        yield Finding("climb_reversed", WARNING, text)
    if status.conflict:
        yield Finding("heading_conflict", WARNING, _conflict(status))


def _conflict(status: Status) -> str:
    degrees = f"{abs(int(status.conflict) / edge.PER_DEGREE):.0f}°"
    if status.conflicting[1] == REFERENCE and not status.latest.config.reference_from_north:
        return (
            f"The reference has turned by {degrees} against GNSS north, and yaw has followed it. "
            "If it is a dual-antenna heading, set reference_frame to north."
        )
    (one, checks), (other, more) = (_SOURCES[source] for source in status.conflicting)
    return (
        f"The {one} and the {other} disagree about north by {degrees}. Check {checks}, and {more}."
    )


def _hard_iron(status: Status) -> Iterator[Finding]:
    # Report only the axes that rotation has made observable.
    strength, calibration = int(status.field_strength), status.latest.config.calibration
    limit = max(strength / 16, math.hypot(*status.iron) / 8)
    known = [int(sigma) < limit for sigma in status.iron_stddev]
    iron = [part if sure else 0 for part, sure in zip(status.iron, known, strict=True)]
    if math.hypot(*iron) > strength / 8:
        text = "The magnetometer has a hard-iron offset. For a true heading sooner, run "
        text += "quat-attitude calibrate"
        if not calibration.mag_shaped:
            stated = calibration.stated_iron(status.mag_exponent)
            unit = math.ldexp(1 / edge.PER_TESLA, int(status.mag_exponent))
            text += ", or set " + ", ".join(
                f"mag_bias_{axis}: {int(iron[i] + stated[i]) * unit:.3e}"
                for i, axis in enumerate("xyz")
                if known[i]
            )
        yield Finding("hard_iron", NOTE, f"{text}.")
