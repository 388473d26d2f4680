"""The filter's states into a checkpoint, and out of one. Their correlations are not kept."""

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
    p = ekf.kalman
    for block in range(p.size):
        estimate = checkpoint.states[block]
        estimate.value, estimate.stddevs = p.value(block), p.stddevs(block)
    checkpoint.memory = to_list(ekf.activations.lasting())
    checkpoint.weights = config.network.checksum
    checkpoint.at_rest, checkpoint.means = ekf.at_rest(), ekf.trends.means()
    aids.record(p, checkpoint.aids)
    aids.magnetometer.record(config, checkpoint)


def resume(config: Config, ekf: AttitudeFilter, aids: Aids, checkpoint: Checkpoint) -> None:
    """Take up all that is known, in mid-motion."""
    p = ekf.kalman
    for block in range(len(STATES)):
        if block < FIELD or (config.use_mag and checkpoint.mag_size > 0):
            _take_up(p, checkpoint, block)
    if not checkpoint.states[VELOCITY].known():
        p.blocks[VELOCITY].value = q24.apply(q24.rotation(ekf.frame), p.value(CRUISE))
    for index in range(AIDS):
        aids.get(index).health.resume(checkpoint.aids[index])
    aids.magnetometer.resume(config, p, checkpoint)
    ekf.fresh = not checkpoint.states[BIAS].known()
    ekf.trends.age = ns_to_q24(min(checkpoint.age_ns, 60 * SECOND))
    sizes = len(checkpoint.memory), len(checkpoint.means)
    whole = sizes == (MEMORY + OUTPUTS, len(ekf.trends.means()))
    if whole and checkpoint.weights == config.network.checksum:
        from_list(checkpoint.memory, ekf.activations.lasting())
        ekf.trends.resume(checkpoint.means)


def recall(config: Config, ekf: AttitudeFilter, aids: Aids, before: Checkpoint) -> None:
    """Take up an earlier run's sensor errors. A power cycle moves a large bias the most."""
    p = ekf.kalman
    for block in (BIAS, SCALE, ACCEL_BIAS, ARM, DELAYS, AHEAD, ANTENNA):
        _take_up(p, before, block)
    ekf.bias_known = ekf.bias_known or before.states[BIAS].known()
    add_fixed(p, BIAS, 3, micro(1000) + vector.norm(p.value(BIAS)) // 4)
    add_fixed(p, ACCEL_BIAS, 3, micro(10_000) + vector.norm(p.value(ACCEL_BIAS)) // 10)
    if before.iron_proven and config.use_mag and before.mag_size > 0:
        _take_up(p, before, IRON)
        add_fixed(p, IRON, 3, UNIT // 50)
        aids.magnetometer.resume(config, p, before)


def recall_frames(p: Kalman, before: Checkpoint, turn: i64) -> None:
    """Take up east and a reference's frame, in a level frame that is turned by a binary angle."""
    east, frame = before.states[EAST], before.states[MAP]
    east.value = quaternion.rotate(quaternion.about_axis(2, -turn), east.value)
    frame.value = frame.value[0] - angle_to_q24(turn), 0, 0
    _take_up(p, before, EAST)
    _take_up(p, before, MAP)


def _take_up(p: Kalman, checkpoint: Checkpoint, block: i64) -> None:
    estimate, state = checkpoint.states[block], STATES[block]
    if estimate.known():
        (x, y, z), (a, b, c) = estimate.stddevs, state.largest_stddevs
        p.open(
            block, vector.saturate(estimate.value, state.limit), (min(x, a), min(y, b), min(z, c))
        )
