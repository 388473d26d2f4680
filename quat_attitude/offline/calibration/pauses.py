"""Where the sensor rests, and the gyro's bias and the noise that show there."""

from __future__ import annotations

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.ndimage import find_objects, label, maximum_filter1d

from quat_attitude.floats import Array
from quat_attitude.offline.calibration.correction import Correction, Outcome, Score, rms
from quat_attitude.offline.calibration.samples import Samples

_BLOCK_S = 0.1
_BLOCKS = 7  # in the shortest pause
_TREMOR = 0.06  # m/s², from block to block
_CALM = 0.003  # rad/s, likewise
_SLOWEST_TURN = 0.02  # rad/s
_LEAST_BIAS_STDDEV = 0.01  # rad/s: a bias differs by this much when it is next switched on


def find(samples: Samples) -> list[slice]:
    """Give the rows of each pause. The gyro's unit and axes may be wrong."""
    starts = np.unique(
        np.searchsorted(samples.time, np.arange(samples.time[0], samples.time[-1], _BLOCK_S))
    )
    counts = np.diff(starts, append=len(samples.time))[:, None]
    gyro, accel = (np.add.reduceat(x, starts) / counts for x in (samples.gyro, samples.accel))
    whole = np.minimum.reduceat(samples.step, starts) > 0
    of_gyro, of_accel = (
        np.linalg.norm(sliding_window_view(x, _BLOCKS, axis=0).std(axis=2), axis=1)
        for x in (gyro, accel)
    )
    peak_rate = np.percentile(np.linalg.norm(gyro - np.median(gyro, axis=0), axis=1), 95)
    jitter = np.add.reduceat(
        np.square(np.diff(samples.gyro, axis=0, prepend=0)).sum(axis=1), starts
    )
    white = np.percentile(np.sqrt(jitter / 2) / counts[:, 0], 20)  # σ of a block's mean at rest
    steady = of_gyro <= max(3 * white, peak_rate / 50, _CALM)
    steady &= of_accel <= np.clip(3 * np.percentile(of_accel, 5), _TREMOR, 4 * _TREMOR)
    steady &= sliding_window_view(whole, _BLOCKS).all(axis=1)
    # A window's outer blocks may already be moving.
    blocks = maximum_filter1d(np.pad(steady, _BLOCKS // 2), _BLOCKS - 2)
    ends = np.append(starts, len(samples.time))
    intervals = [slice(ends[s.start], ends[s.stop]) for (s,) in find_objects(label(blocks)[0])]
    return _without_steady_turns(samples, intervals, float(peak_rate))


def quietest(samples: Samples, pauses: list[slice]) -> list[slice]:
    """Leave out the pauses in which a hand trembles, if there are calmer ones."""
    scatter = [rms(samples.gyro[p] - samples.gyro[p].mean(axis=0)) for p in pauses]
    return [p for p, each in zip(pauses, scatter, strict=True) if each <= 1.5 * min(scatter)]


def bias(samples: Samples, pauses: list[slice]) -> Array:
    return np.asarray(_joined(samples.gyro, pauses).mean(axis=0))


def score_bias(samples: Samples, pauses: list[slice], matrix: Array) -> Score:
    """Fit on the first two thirds of each pause, and score on the rest."""
    cuts = [(p.start + 2 * p.stop) // 3 for p in pauses]
    fitted = bias(samples, [slice(p.start, cut) for p, cut in zip(pauses, cuts, strict=True)])
    left = np.array(
        [samples.gyro[cut : p.stop].mean(axis=0) for p, cut in zip(pauses, cuts, strict=True)]
    )
    before, after = (
        float(np.degrees(rms(np.linalg.norm(c(left), axis=1))))
        for c in (Correction(matrix), Correction(matrix, fitted))
    )
    return Score("Rate at rest", "°/s", before, after, 0.03)


def measure_noise(
    samples: Samples, pauses: list[slice], gyro: Correction, outcome: Outcome
) -> None:
    step = float(np.median(_joined(samples.step, pauses)))
    for name, values in (("gyro_noise", gyro(samples.gyro)), ("accel_noise", samples.accel)):
        scatter = [rms(values[p] - values[p].mean(axis=0)) for p in pauses]
        outcome.noise[name] = float(np.median(scatter) * np.sqrt(step))
    means = gyro(np.array([samples.gyro[p].mean(axis=0) for p in pauses]))
    outcome.stddevs["gyro_bias_stddev"] = float(np.hypot(rms(means), _LEAST_BIAS_STDDEV))


def _joined(values: Array, pauses: list[slice]) -> Array:
    return np.concatenate([values[pause] for pause in pauses])


def _without_steady_turns(
    samples: Samples, intervals: list[slice], peak_rate: float
) -> list[slice]:
    """A steady turn about the vertical is as calm as a pause, but its rate is no bias."""
    intervals = [interval for interval in intervals if not _turns(samples, interval)]
    if not intervals:
        return []
    means = np.array([samples.gyro[interval].mean(axis=0) for interval in intervals])
    least = means[np.linalg.norm(means, axis=1).argmin()]
    tolerance = max(peak_rate / 30, 4 * rms(np.diff(samples.gyro[intervals[0]], axis=0)) / 5)
    return [
        s
        for s, mean in zip(intervals, means, strict=True)
        if np.linalg.norm(mean - least) <= tolerance
    ]


def _turns(samples: Samples, interval: slice) -> bool:
    """Tell by the magnetometer. Without one, a rate about the vertical alone is a turn."""
    first, last = np.searchsorted(
        samples.mag_time, samples.time[[interval.start, interval.stop - 1]]
    )
    if last - first >= 10:
        # A slow sensor repeats its readings, so the noise is taken from those that differ.
        fields = samples.mag[first:last]
        changes = np.diff(fields, axis=0)
        noise = rms(changes[changes.any(axis=1)]) if changes.any() else 0.0
        thirds = np.array([part.mean(axis=0) for part in np.array_split(fields, 3)])
        scatter = max(rms(thirds - thirds.mean(axis=0)), rms(fields - fields.mean(axis=0)) / 2)
        return scatter > max(noise, 0.002 * rms(fields))
    rate, up = samples.gyro[interval].mean(axis=0), samples.accel[interval].mean(axis=0)
    upward = abs(rate @ up) / np.linalg.norm(up)
    return bool(upward > max(_SLOWEST_TURN, 0.95 * float(np.linalg.norm(rate))))
