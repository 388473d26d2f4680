"""A calibration in sentences, and as a parameter file."""

from __future__ import annotations

from pathlib import Path

import numpy as np
import yaml

from quat_attitude import params
from quat_attitude.floats import Array
from quat_attitude.offline.calibration.correction import Correction, Outcome
from quat_attitude.offline.calibration.samples import LONGEST_S, Samples
from quat_attitude.offline.errors import InputError
from quat_attitude.settings import SPECS, TESLA, Change, Settings, differences

_EARTH_TESLA = (22e-6, 67e-6)
_OWN = [name for name in SPECS if name.startswith(("gyro_", "accel_", "mag_"))]


def describe(title: str, samples: Samples, outcome: Outcome) -> list[str]:
    length = f"The first {LONGEST_S} s" if samples.shortened else f"{np.ptp(samples.time):.0f} s"
    lines = [title, f"{length}. Pauses: {len(outcome.pauses)}."]
    if outcome.scores:
        lines.append(f"{'RMS error on held-out data':28}{'before':>9}{'after':>9}")
    for score in outcome.scores:
        name, kept = f"{score.name} ({score.unit})", "" if score.better() else "  no better"
        lines.append(f"  {name:26}{score.before:9.3f}{score.after:9.3f}{kept}")
    if noise := outcome.noise:
        gyro, accel = noise["gyro_noise"], noise["accel_noise"]
        lines.append(f"Noise at rest: {gyro:.2g} rad/s/√Hz, {accel:.2g} m/s²/√Hz.")
    lines += [f"- {text}" for text in outcome.notes]
    lines += ["Not fitted:"] * bool(outcome.missing) + [f"- {text}" for text in outcome.missing]
    return lines


def parameters(settings: Settings, samples: Samples, outcome: Outcome) -> Change:
    """Give the new calibration, together with whatever of the old one it builds on."""
    values = differences(Settings(), settings) | _new_values(settings, samples, outcome)
    values = {name: _rounded(values[name]) for name in _OWN if name in values}
    Settings().updated(values)
    return values


def parameter_file(values: Change) -> str:
    tree = {"/**": {"ros__parameters": values}}
    head = "# Written by quat-attitude calibrate. corrected = matrix (reading - bias)\n"
    return head + yaml.safe_dump(tree, default_flow_style=None, sort_keys=False, width=200)


def refuse_to_replace_other_settings(path: Path) -> None:
    sections = params.read_sections(path)
    own = [values.keys() <= set(_OWN) for values in sections.values()]
    if own != [True]:
        raise InputError(
            f"{path} holds more than a calibration; choose another name for the output."
        )


def refuse_to_lose_corrections(path: Path, values: Change) -> None:
    """Circles show less than turning by hand does, and must not simply replace its result."""
    old, new = (Settings().updated(each) for each in (params.read_files([path]), values))
    sensors = {
        "gyro": Correction.of_gyro,
        "accelerometer": Correction.of_accel,
        "magnetometer": Correction.of_mag,
    }
    if lost := [name for name, of in sensors.items() if (of(old).used() & ~of(new).used()).any()]:
        raise InputError(
            f"{path} has corrections that this recording does not show ({', '.join(lost)}), so it "
            f"was left alone. To build on it, add --params-file {path}. To start afresh, remove it."
        )


def _new_values(settings: Settings, samples: Samples, outcome: Outcome) -> Change:
    values: Change = {}
    stddevs = dict(outcome.stddevs)
    if outcome.gyro:
        gyro = outcome.gyro.after(Correction.of_gyro(settings))
        size = np.cbrt(abs(np.linalg.det(gyro.matrix)))
        if settings.gyro_unit == "rad/s" and abs(np.degrees(size) - 1) < 0.3:
            gyro = Correction(np.degrees(gyro.matrix), np.radians(gyro.bias))
            values["gyro_unit"] = "deg/s"
        values["gyro_bias"] = gyro.bias
        values |= {"gyro_matrix": gyro.matrix} if (gyro.matrix != np.eye(3)).any() else {}
    else:
        stddevs.pop("gyro_bias_stddev", None)
    if samples.accel_in_g:
        values["accel_unit"] = "g"
    if outcome.accel:
        accel = outcome.accel.after(Correction.of_accel(settings))
        values |= {"accel_bias": accel.bias, "accel_scale": np.diag(accel.matrix)}
    if outcome.mag:
        mag = outcome.mag.after(samples.mag_correction)
        values |= {f"mag_bias_{axis}": each for axis, each in zip("xyz", mag.bias, strict=True)}
        values |= {"mag_matrix": mag.matrix} if (mag.matrix != np.eye(3)).any() else {}
        values |= _field_unit(outcome.mag(samples.mag)) if settings.mag_unit == "auto" else {}
    if outcome.mag_delay:
        values["mag_delay"] = np.clip(settings.mag_delay + outcome.mag_delay, -0.25, 0.25)
    # The defaults have a margin for what a moving sensor adds, so only more noise is news.
    noise = {n: min(v, SPECS[n].high) for n, v in outcome.noise.items() if v > getattr(settings, n)}
    return values | noise | stddevs


def _field_unit(fields: Array) -> Change:
    strength, (low, high) = np.median(np.linalg.norm(fields, axis=1)), _EARTH_TESLA
    units = [unit for unit, tesla in TESLA.items() if low < strength * tesla < high]
    return {"mag_unit": units[0]} if units else {}


def _rounded(value: object) -> object:
    if isinstance(value, str):
        return value
    numbers = [float(f"{each:.6g}") + 0.0 for each in np.ravel(np.array(value, float))]
    return numbers if len(numbers) > 1 else numbers[0]
