"""quat_attitude and its peers, each as a function from a trial and its field to an Estimate."""

import imufusion
import numpy as np
import vqf
from scoring import Estimate, period

from quat_attitude.settings import Settings
from quat_attitude.simulation import product, turn
from quat_attitude.wire import arrays
from quat_attitude.wire.config import start


def ours(trial, mag, aided=False, **settings):
    aids = {} if mag is None else {"mag": mag}
    for name in {"speed", "world_velocity"} & set(trial) if aided else ():
        aids[name] = trial[name].reshape(len(trial[name]), -1)
    rows, pipeline = [], start(Settings().updated(settings))

    def record(result):
        rows.append((result.stamp_ns, *result.attitude, result.tilt_variance, result.yaw_variance))

    arrays.feed(pipeline, trial["stamp_ns"], trial["gyro"], trial["accel"], aids, record)
    pipeline.fall_silent(record)
    table = np.array(rows)
    # A dropped sample is scored with the attitude before it.
    table = table[np.searchsorted(table[:, 0], trial["stamp_ns"], side="right") - 1]
    return Estimate(table[:, 1:5] / 2**30, np.sqrt(table[:, 5:]) / 2**30)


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
