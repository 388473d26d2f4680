"""Saves the filter's states in a checkpoint, and loads them. Correlations are not kept."""

from quat_attitude.core import q24, quaternion, vector
from quat_attitude.core.formats import angle_to_q24, ns_to_q24
from quat_attitude.core.q24 import UNIT, micro
from quat_attitude.core.scalar import SECOND
from quat_attitude.core.word import i64
from quat_attitude.engine.aids.suite import Aids
from quat_attitude.engine.checkpoint import (
    ACCEL_BIAS,
    AHEAD,
    AIDS,
    ANTENNA,
    ARM,
    BIAS,
    CRUISE,
    DELAYS,
    EAST,
    FIELD,
    IRON,
    MAP,
    SCALE,
    STATES,
    VELOCITY,
    Checkpoint,
)
from quat_attitude.engine.config import Config
from quat_attitude.engine.estimation.filter import AttitudeFilter
from quat_attitude.engine.estimation.kalman import Kalman
from quat_attitude.engine.estimation.model import add_fixed
from quat_attitude.engine.network import MEMORY, OUTPUTS, from_list, to_list


def record(config: Config, ekf: AttitudeFilter, aids: Aids, checkpoint: Checkpoint) -> None:
    kf = ekf.kalman
    for block in range(kf.size):
        estimate = checkpoint.states[block]
        estimate.value, estimate.stddevs = kf.value(block), kf.stddevs(block)
    checkpoint.memory = to_list(ekf.activations.lasting())
    checkpoint.weights = config.network.checksum
    checkpoint.at_rest, checkpoint.means = ekf.at_rest(), ekf.imu_means.means()
    aids.record(kf, checkpoint.aids)
    aids.magnetometer.record(config, checkpoint)


def resume(config: Config, ekf: AttitudeFilter, aids: Aids, checkpoint: Checkpoint) -> None:
    """Load every known state, to continue a run without a break."""
    kf = ekf.kalman
    for block in range(len(STATES)):
        if block < FIELD or (config.use_mag and checkpoint.mag_size > 0):
            _load(kf, checkpoint, block)
    if not checkpoint.states[VELOCITY].known():
        kf.blocks[VELOCITY].value = q24.apply(q24.rotation(ekf.to_level), kf.value(CRUISE))
    for index in range(AIDS):
        aids.get(index).health.resume(checkpoint.aids[index])
    aids.magnetometer.resume(config, kf, checkpoint)
    ekf.fresh = not checkpoint.states[BIAS].known()
    ekf.imu_means.age = ns_to_q24(min(checkpoint.age_ns, 60 * SECOND))
    sizes = len(checkpoint.memory), len(checkpoint.means)
    complete = sizes == (MEMORY + OUTPUTS, len(ekf.imu_means.means()))
    if complete and checkpoint.weights == config.network.checksum:
        from_list(checkpoint.memory, ekf.activations.lasting())
        ekf.imu_means.resume(checkpoint.means)


def recall(config: Config, ekf: AttitudeFilter, aids: Aids, before: Checkpoint) -> None:
    """Load an earlier run's sensor errors. Add σ in proportion to each bias, for a power cycle."""
    kf = ekf.kalman
    for block in (BIAS, SCALE, ACCEL_BIAS, ARM, DELAYS, AHEAD, ANTENNA):
        _load(kf, before, block)
    ekf.bias_known = ekf.bias_known or before.states[BIAS].known()
    add_fixed(kf, BIAS, 3, micro(1000) + vector.norm(kf.value(BIAS)) // 4)
    add_fixed(kf, ACCEL_BIAS, 3, micro(10_000) + vector.norm(kf.value(ACCEL_BIAS)) // 10)
    if before.iron_proven and config.use_mag and before.mag_size > 0:
        _load(kf, before, IRON)
        add_fixed(kf, IRON, 3, UNIT // 50)
        aids.magnetometer.resume(config, kf, before)


def recall_frames(kf: Kalman, before: Checkpoint, turn: i64) -> None:
    """Load east and the map's angle, into a level frame that is yawed by the binary `turn`."""
    east, frame = before.states[EAST], before.states[MAP]
    east.value = quaternion.rotate(quaternion.about_axis(2, -turn), east.value)
    frame.value = frame.value[0] - angle_to_q24(turn), 0, 0
    _load(kf, before, EAST)
    _load(kf, before, MAP)


def _load(kf: Kalman, checkpoint: Checkpoint, block: i64) -> None:
    estimate, state = checkpoint.states[block], STATES[block]
    if estimate.known():
        (x, y, z), (a, b, c) = estimate.stddevs, state.largest_stddevs
        kf.open(
            block, vector.saturate(estimate.value, state.limit), (min(x, a), min(y, b), min(z, c))
        )
