"""Fits what a recording makes observable, and keeps what does better on held-out data."""

from __future__ import annotations

import numpy as np
from scipy.ndimage import uniform_filter1d

from quat_attitude.floats import GRAVITY, Array
from quat_attitude.offline.calibration import inertial, magnetic, pauses
from quat_attitude.offline.calibration.circle import Circle
from quat_attitude.offline.calibration.correction import (
    MAX_ERROR_RATIO,
    Correction,
    Mask,
    Outcome,
    Score,
    name_axes,
    nearest_axes,
    rms,
)
from quat_attitude.offline.calibration.samples import Samples
from quat_attitude.offline.errors import InputError

_LEVEL_DEG = 25.0  # with less tilt than this, centripetal force looks like accelerometer bias
_MAX_RESIDUAL_DEG = 10.0
_FEWEST_READINGS = 100
_BY_HAND = "Turn the sensor by hand so that each of its six sides faces up, with a pause on each."
_LEAST_IRON_STDDEV = 0.01  # as a share of the field: currents and temperature move it


def calibrate(samples: Samples) -> Outcome:
    outcome = Outcome(pauses=pauses.find(samples))
    rests = pauses.quietest(samples, outcome.pauses)
    bias = pauses.bias(samples, rests) if rests else None
    has_mag = len(samples.mag) >= _FEWEST_READINGS
    if _was_tilted(samples):
        gyro = _fit_inertial(samples, bias, outcome)
        if has_mag:
            _fit_magnetic(samples, gyro, outcome)
    else:
        gyro = Correction(bias=np.zeros(3) if bias is None else bias)
        outcome.missing.append(
            "The sensor stayed nearly level, which does not show the accelerometer's offset and "
            f"scale, or any sensor's axes. {_BY_HAND}"
        )
        if has_mag:
            gyro = _fit_circle(samples, gyro, outcome)
    if outcome.pauses:
        outcome.scores.insert(0, pauses.score_bias(samples, rests, gyro.matrix))
        pauses.measure_noise(samples, rests, gyro, outcome)
        if outcome.scores[0].better():
            outcome.gyro = gyro
    else:
        outcome.missing.append(
            "There is no pause, which would show the gyro's bias and the noise. Leave the sensor "
            "at rest for five seconds."
        )
    return outcome


def _was_tilted(samples: Samples) -> bool:
    width = max(1, round(1 / np.median(samples.step[samples.step > 0])))
    force = uniform_filter1d(samples.accel[samples.step > 0], width, axis=0)
    usual = np.median(force, axis=0)
    across = np.linalg.norm(np.cross(force, usual), axis=1)
    strays = np.degrees(np.arctan2(across, force @ usual)) > _LEVEL_DEG
    return bool(np.mean(strays) > 0.15)


def _fit_inertial(samples: Samples, bias: Array | None, outcome: Outcome) -> Correction:
    """Give the best correction of the gyro, whether or not it is worth writing."""
    intervals = inertial.Intervals(samples, outcome.pauses)
    # Two eighths of the time, in stretches long enough to integrate the gyro over.
    held_out = (intervals.time - samples.time[0]) / np.ptp(samples.time) * 8 % 4 // 1 == 2
    pairs = held_out[intervals.first] | held_out[intervals.second]
    if not (pairs.any() and (~pairs).any()):
        raise InputError(f"it is too short to fit and to check. {_BY_HAND}")
    guess = inertial.first_guess(samples, intervals, bias)
    problem = inertial.Problem(intervals, guess, with_bias=bias is None)
    trial, found = problem.fit(~held_out), problem.fit(np.ones(len(held_out), bool))
    plain = Correction(bias=guess.bias)

    def errors(gyro: Correction, accel: Correction) -> tuple[float, float]:
        excess, moved = intervals.residuals(gyro, accel)
        tilts = np.degrees(np.linalg.norm(moved, axis=1) / GRAVITY)
        return (
            rms(_at_rest_if_enough(excess, held_out, intervals.moving)),
            rms(_at_rest_if_enough(tilts, pairs, intervals.moving[intervals.first])),
        )

    excess, tilt = errors(trial.gyro, trial.accel)
    if tilt > _MAX_RESIDUAL_DEG:
        raise InputError(
            f"no correction of the gyro agrees with gravity ({tilt:.0f}° are left). The motion "
            f"may be too violent, or the gyro clips. {_BY_HAND}"
        )
    of_accel = Score("Gravity's size", "m/s²", errors(trial.gyro, Correction())[0], excess, 0.075)
    if of_accel.better():
        outcome.accel = found.accel
        if found.fitted[inertial.ACCEL_BIAS].all():
            outcome.stddevs["accel_bias_stddev"] = float(
                np.hypot(found.stddevs[inertial.ACCEL_BIAS].max(), 0.03)
            )
    of_gyro = Score("Tilt by the gyro", "°", errors(plain, trial.accel)[1], tilt, 0.4)
    outcome.scores += [of_accel, of_gyro]
    _list_undetermined(found.fitted, outcome)
    if not of_gyro.better():
        return plain
    outcome.gyro = found.gyro
    if found.fitted[inertial.MATRIX].all():
        outcome.stddevs["gyro_scale_stddev"] = float(
            np.hypot(found.stddevs[inertial.MATRIX].max(), 0.002)
        )
    if (axes := nearest_axes(found.gyro.matrix)).trace() < 3:
        outcome.notes.append(f"The accelerometer's x, y, z are the gyro's {name_axes(axes)}.")
    return found.gyro


def _at_rest_if_enough(values: Array, chosen: Mask, moving: Mask) -> Array:
    """Give the chosen values of pauses if there are a few, else those of the motion too."""
    return values[chosen & ~moving if np.sum(chosen & ~moving) >= 3 else chosen]


def _list_undetermined(fitted: Mask, outcome: Outcome) -> None:
    of_accel = fitted[inertial.ACCEL_BIAS] & fitted[inertial.ACCEL_SCALE]
    of_gyro = np.all(fitted[inertial.MATRIX].reshape(3, 3), axis=0)
    if axes := ", ".join(np.array(list("xyz"))[~of_accel]):
        outcome.missing.append(
            f"The accelerometer's offset or scale along {axes} is not determined. Rest the sensor "
            "with each such axis up, and with it down."
        )
    if axes := ", ".join(np.array(list("xyz"))[~of_gyro]):
        outcome.missing.append(
            f"The gyro's response to turns about {axes} is not fully determined. Hold each such "
            "axis level and turn about it, a quarter turn at a time, with pauses."
        )


def _fit_magnetic(samples: Samples, gyro: Correction, outcome: Outcome) -> None:
    readings = magnetic.Readings(samples, inertial.integrate(samples, gyro))
    held_out = readings.stretch % 4 == 2
    unclear = "The magnetometer's iron and axes are not determined."
    least, _, most = readings.spread() if held_out.any() else (0, 0, 0)
    if least <= 0.15 * most:
        outcome.missing.append(f"{unclear} {_BY_HAND}")
        return
    hard, soft = (magnetic.fit(readings, ~held_out, each) for each in (False, True))
    if magnetic.ambiguity(readings, soft.delay) > 0.6:
        outcome.missing.append(
            f"{unclear} Turn it about all three axes, away from steel and motors."
        )
        return
    # Each model must do clearly better than the simpler one.
    chosen, late = (
        magnetic.MagneticFit(Correction(), 0.0),
        magnetic.MagneticFit(Correction(), hard.delay),
    )
    before = after = rms(readings.errors(chosen)[held_out])
    for model in (late, hard, soft):
        if (error := rms(readings.errors(model)[held_out])) < MAX_ERROR_RATIO * after:
            chosen, after = model, error
    outcome.scores.append(Score("Field's direction", "°", before, after, 0.1))
    if not outcome.scores[-1].better():
        return
    if chosen is late:
        outcome.mag_delay = late.delay
        return
    found = magnetic.fit(readings, np.ones(len(held_out), bool), chosen is soft)
    outcome.mag, outcome.mag_delay = found.correction, found.delay
    strength = float(np.median(np.linalg.norm(found.correction(readings.mag), axis=1)))
    moved = np.linalg.norm(found.correction.bias - chosen.correction.bias)
    outcome.stddevs["mag_bias_stddev"] = [
        float(np.hypot(2 * moved, _LEAST_IRON_STDDEV * strength))
    ] * 3
    axes = nearest_axes(found.correction.matrix)
    if axes.trace() < 3:
        outcome.notes.append(
            f"The accelerometer's x, y, z are the magnetometer's {name_axes(axes)}."
        )
    outcome.notes.append(
        "Motion cannot show the sign of the whole field, so the magnetometer's axes are taken as "
        "right-handed. If heading comes out 180° off, negate mag_matrix."
    )


def _fit_circle(samples: Samples, gyro: Correction, outcome: Outcome) -> Correction:
    """Give the gyro's correction, with its scale about the vertical if that shows."""
    circle = Circle(samples, _vertical(samples, gyro, outcome.pauses))
    held_out = circle.time // 0.5 % 4 == 2
    ellipse = circle.fit(np.ones(len(held_out), bool))
    if not (held_out.any() and circle.covers_full_turn(ellipse)):
        outcome.missing.append(
            "The magnetometer's iron is not determined. Drive a whole circle or two on level "
            "ground, away from steel."
        )
        return gyro
    by_gyro, by_field = circle.turns(ellipse, samples, gyro.bias)
    if by_gyro @ by_field <= 0.9 * np.linalg.norm(by_gyro) * np.linalg.norm(by_field):
        outcome.missing.append(
            "The magnetometer and the gyro do not turn alike, and level motion cannot show "
            f"which has the wrong axes. {_BY_HAND}"
        )
        return gyro
    before, after = (circle.error(each, held_out) for each in (None, circle.fit(~held_out)))
    outcome.scores.append(Score("Horizontal field", "°", before, after, 0.1))
    if outcome.scores[-1].better():
        outcome.mag = circle.correction(ellipse)
        stddevs = np.hypot(2 * _LEAST_IRON_STDDEV, 2 * circle.up) * ellipse.radius
        outcome.stddevs["mag_bias_stddev"] = stddevs.tolist()
    outcome.missing.append(
        "The magnetometer's iron along the vertical and its delay are not determined, so heading "
        "is less accurate on slopes until the filter has learned them."
    )
    return _scale_about_up(gyro, circle.up, by_gyro, by_field, outcome) if outcome.pauses else gyro


def _scale_about_up(
    gyro: Correction, up: Array, by_gyro: Array, by_field: Array, outcome: Outcome
) -> Correction:
    def scale(rows: Mask) -> float:
        return float(by_gyro[rows] @ by_field[rows] / (by_gyro[rows] @ by_gyro[rows] + 1e-12))

    held_out = np.arange(len(by_field)) % 3 == 1
    before, after = (
        float(np.degrees(rms((each * by_gyro - by_field)[held_out])))
        for each in (1, scale(~held_out))
    )
    outcome.scores.append(Score("Turn in 3 s", "°", before, after, 0.2))
    if not outcome.scores[-1].better():
        return gyro
    found = scale(np.ones(len(by_field), bool))
    # A large factor is a wrong unit or range, which all axes share.
    shape = np.outer(up, up) if abs(found - 1) < 0.2 else np.eye(3)
    outcome.gyro = Correction(np.eye(3) + (found - 1) * shape, gyro.bias)
    return outcome.gyro


def _vertical(samples: Samples, gyro: Correction, rests: list[slice]) -> Array:
    """Give the axis of the turns. If the robot rested on that ground, gravity shows it best."""
    force = np.concatenate([samples.accel[rest] for rest in rests or [slice(None)]]).mean(axis=0)
    up, rates = force / np.linalg.norm(force), gyro(samples.gyro)
    axis = np.sign(rates @ up) @ rates
    axis /= np.linalg.norm(axis) or 1.0
    apart = np.degrees(np.arccos(np.clip(axis @ up, -1, 1)))
    return np.asarray(axis if (2 if rests else 0) < apart < _LEVEL_DEG else up)
