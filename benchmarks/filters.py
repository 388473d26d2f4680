"""quat_attitude and its peers, each as a function from a trial and its field to an Estimate."""

import imufusion
import numpy as np
import vqf
from scoring import Estimate, ours, period

from quat_attitude.floats import inverse, product, turn


def integration(trial, mag):
    """Integrate the raw rates from the first true attitude, with nothing to correct them."""
    steps = np.diff(trial["stamp_ns"], prepend=trial["stamp_ns"][0]) / 1e9
    turns, reach = turn(trial["gyro"] * steps[:, None]), 1
    while reach < len(turns):  # a running product, by doubling
        turns[reach:] = product(turns[:-reach], turns[reach:])
        reach *= 2
    first = np.argmax(trial["scored"])
    return Estimate(product(product(trial["truth"][first], inverse(turns[first])), turns))


def vqf_offline(trial, mag):
    out = vqf.offlineVQF(trial["gyro"], trial["accel"], mag, period(trial))
    return Estimate(out["quat6D" if mag is None else "quat9D"])


def with_vqf(**parameters):
    def run(trial, mag):
        out = vqf.VQF(period(trial), **parameters).updateBatch(trial["gyro"], trial["accel"], mag)
        return Estimate(out["quat6D" if mag is None else "quat9D"])

    return run


def fusion(trial, mag):
    """Run x-io Fusion with the settings of its advanced example."""
    rate = 1 / period(trial)
    ahrs, bias = imufusion.Ahrs(), imufusion.Bias()
    ahrs.set_settings(
        imufusion.AhrsSettings(
            sample_rate=rate,
            convention=imufusion.CONVENTION_NWU,
            gain=0.5,
            gyroscope_range=2000,
            acceleration_rejection=10,
            magnetic_rejection=10,
            rejection_timeout=5,
        )
    )
    bias.set_settings(imufusion.BiasSettings(sample_rate=rate))
    gyro, accel = np.degrees(trial["gyro"]), trial["accel"] / 9.80665
    out = np.empty((len(gyro), 4))
    for i, reading in enumerate(gyro):
        if mag is None:
            ahrs.update_no_magnetometer(bias.update(reading), accel[i])
        else:
            ahrs.update(bias.update(reading), accel[i], mag[i] * 1e6)
        out[i] = ahrs.get_quaternion()
    return Estimate(product(turn([0, 0, np.pi / 2]), out))  # from NWU to ENU


FILTERS = {
    "quat_attitude": ours,
    "VQF": with_vqf(),
    "VQF, bias limit 10 °/s": with_vqf(biasClip=10.0, biasSigmaInit=5.0),
    "Fusion": fusion,
}
