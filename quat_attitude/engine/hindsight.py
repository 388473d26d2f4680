"""What a backward pass needs of a run, and how its answer is put onto a second run.

Both only watch the pipeline. They are no part of its state, and change none of its outputs.
"""

import struct
from typing import Final

from quat_attitude.core import matrix, quaternion, vector
from quat_attitude.core.formats import q60_to_q48, vec_q30_to_q24
from quat_attitude.core.interpolation import nlerp
from quat_attitude.core.quaternion import Quat
from quat_attitude.core.scalar import ONE, ratio
from quat_attitude.core.vector import Mat, Vec
from quat_attitude.core.word import i64
from quat_attitude.engine.aids.aid import Aid
from quat_attitude.engine.checkpoint import COMPASS, RECEIVER, RECKONED
from quat_attitude.engine.config import INPUT
from quat_attitude.engine.estimation import model
from quat_attitude.engine.estimation.estimator import Estimator
from quat_attitude.engine.estimation.kalman import Kalman
from quat_attitude.engine.estimation.uncertainty import modelled_tilt
from quat_attitude.engine.estimation.window import Window
from quat_attitude.engine.pipeline import Emit, Pipeline
from quat_attitude.engine.result import Result

# Of three states: angle, bias, scale, accelerometer bias, velocity, cruise; and one whose first is
# the angle from the filter's yaw to the published one.
BLOCKS: Final = 7
_OWN: Final = 6
COUPLINGS: Final = [(target // 3, source // 3) for target, source in model.COUPLINGS]

# A step is these int64 words, for the state just after a correction.
STEP: Final = (
    ("row", 1),  # of the sample that closed the window
    ("joined", 1),  # whether it follows on from the last step
    ("corrections", 4),  # from the gyro's own attitude to the level frame
    ("heading", 3),  # the filter's yaw, that angle, and the user's zero
    ("published", 3),  # variances: what is added to tilt's, the filter's own, and yaw's
    ("gain", 3),  # of velocity
    ("estimates", 3 * (_OWN - 1)),
    ("offsets", 3 * BLOCKS),  # of the filter's own estimates from those
    ("noise", 3 * _OWN),  # the diagonal of Q
    ("couplings", 9 * len(model.COUPLINGS)),  # the blocks of F, to be applied in turn
    ("covariance", 9 * BLOCKS * (BLOCKS + 1) // 2),  # the lower triangle of blocks
)

# A knot is these: row, joined, the world from the gyro's attitude (4), two variances, bias (3).
KNOT_WORDS: Final = 11


def _sound(pipeline: Pipeline, result: Result) -> Estimator | None:
    run = pipeline.run()
    return run.estimator if run.source != INPUT and result.trusted else None


def _frame_of(estimator: Estimator) -> Aid | None:
    """Give the aid whose frame yaw is published in."""
    source, aids = estimator.heading.source, estimator.aids
    if source == RECKONED or estimator.heading.zeroed:
        return None
    if source == COMPASS:
        return aids.magnetometer
    return aids.receiver if source == RECEIVER else aids.reference


class Recorder:
    def __init__(self, pipeline: Pipeline) -> None:
        self._pipeline = pipeline
        self._words: list[int] = []
        self._row: i64 = -1
        self._estimator: Estimator | None = None
        self._window = Window()
        self._velocity: Vec = (0, 0, 0)
        self._more: i64 = 0  # what the published variance of yaw has beyond its frame's
        self._joined = False

    def record(self, result: Result) -> None:
        estimator = _sound(self._pipeline, result)
        if estimator is None or estimator is not self._estimator or result.step_ns == 0:
            self._estimator, self._joined = estimator, False
        elif estimator.window is not self._window and self._window.seconds > 0:
            self._add(estimator, self._window)
            self._joined = True
        if estimator is not None:
            self._window, self._velocity = estimator.window, estimator.filter.motion.velocity
        self._row += 1

    def take(self) -> bytes:
        words, self._words = self._words, []
        return struct.pack(f"<{len(words)}q", *words)

    def _add(self, estimator: Estimator, window: Window) -> None:
        ekf, heading, words = estimator.filter, estimator.heading, self._words
        p, motion, gain = ekf.kalman, ekf.motion, window.velocity_gain()
        tilt, yaw = estimator.variances
        words += [self._row, int(self._joined), *estimator.corrections]
        words += [ekf.yaw, heading.target - heading.zero - ekf.yaw, heading.zero]
        words += [tilt - modelled_tilt(ekf), ekf.tilt_variance, yaw, *gain]
        for each in (ekf.bias, ekf.scale, ekf.accel_bias, motion.velocity, motion.cruise):
            words += each
        for block in range(_OWN):
            words += p.correction(3 * block)
        aid = _frame_of(estimator)
        words += [0 if aid is None else p.correction(aid.first)[0], 0, 0]

        velocity, noise = vector.add(self._velocity, vector.halved(gain)), Kalman(model.STATES)
        ekf.add_noise(
            noise, self._pipeline.config, window, velocity, estimator.aids.give_velocity()
        )
        for block in range(_OWN):
            words += noise.variances(3 * block)
        for m in model.transition(window, velocity):
            self._add_matrix(m)
        for index in range(_OWN * (_OWN + 1) // 2):
            self._add_matrix(p.tiles[index].m)
        self._add_frame(p, aid, heading.variance)

    def _add_frame(self, p: Kalman, aid: Aid | None, published: i64) -> None:
        """Add the last blocks. What a source's σ has beyond its frame's is a lasting error."""
        for block in range(_OWN):
            across = matrix.zero() if aid is None else p.cross_covariance(aid.first, 3 * block)
            self._add_matrix((across[0], (0, 0, 0), (0, 0, 0)))
        variance = q60_to_q48(model.UNKNOWN_VARIANCE)
        if aid is not None:
            more = max(0, published - model.allowing_for_drift(aid.heading_variance))
            # The smoother takes each rise for a new error, so follow only those that double it.
            self._more = more if more // 2 > self._more else min(more, self._more)
            variance = p.variance(aid.first) + q60_to_q48(self._more) // 2
        self._add_matrix(matrix.single(0, 0, variance))

    def _add_matrix(self, m: Mat) -> None:
        for row in range(3):
            self._words += matrix.row(m, row)


class Knot:
    def __init__(self, words: tuple[int, ...]) -> None:
        self.row: i64 = words[0]
        self.joined = words[1] != 0
        self.world: Quat = words[2], words[3], words[4], words[5]
        self.tilt_variance: i64 = words[6]
        self.yaw_variance: i64 = words[7]
        self.bias: Vec = words[8], words[9], words[10]


class Retoucher:
    """Hands on the results of a second run, with the attitude, σ and bias of hindsight."""

    def __init__(self, pipeline: Pipeline, knots: bytes, emit: Emit) -> None:
        self._pipeline, self._knots, self._emit = pipeline, knots, emit
        self._index: i64 = 0  # of the first knot that is not behind us
        self._row: i64 = 0
        self._before: Knot | None = None
        self._after = self._read()
        self._estimator: Estimator | None = None
        self._since: i64 = 0  # the row at which that took over, or the last gap ended
        self._attitude: Quat = (ONE, 0, 0, 0)

    def record(self, result: Result) -> None:
        estimator = _sound(self._pipeline, result)
        if estimator is not self._estimator or result.step_ns == 0:
            self._estimator, self._since = estimator, self._row
        if self._after is not None and self._after.row < self._row:
            self._index += 1
            self._before, self._after = self._after, self._read()
        if estimator is not None:
            self._retouch(result, estimator)
        self._attitude = result.attitude = quaternion.nearest(result.attitude, self._attitude)
        self._row += 1
        self._emit(result)

    def _retouch(self, result: Result, estimator: Estimator) -> None:
        before, after = self._before, self._after
        if before is not None and before.row >= self._since:
            after = after if after is not None and after.joined else before
        elif after is not None and after.row - self._row <= _reach(result):
            before = after
        else:
            return
        span = after.row - before.row
        share: i64 = ratio(self._row - before.row, span) if span > 0 else 0
        world = nlerp(before.world, after.world, share)
        sensor = quaternion.multiply(world, estimator.gyro_attitude())
        body = quaternion.multiply(sensor, quaternion.conjugate(result.mounting))
        result.attitude = result.config.to_world(quaternion.renormalize(body))
        # Where a turn was missed, the knots differ by that turn.
        jump = quaternion.vector_part(quaternion.relative(before.world, after.world))
        doubt = vector.square(jump)
        result.tilt_variance = max(before.tilt_variance, after.tilt_variance, doubt)
        result.yaw_variance = max(before.yaw_variance, after.yaw_variance, doubt)
        learned = vec_q30_to_q24(vector.sub(after.bias, result.gyro_bias))
        result.rate = vector.saturate(vector.sub(result.rate, learned), 2 * ONE - 1)
        result.gyro_bias = after.bias

    def _read(self) -> Knot | None:
        start = 8 * KNOT_WORDS * self._index
        if start >= len(self._knots):
            return None
        return Knot(struct.unpack_from(f"<{KNOT_WORDS}q", self._knots, start))


def _reach(result: Result) -> i64:
    """Give a number of rows that holds the first window."""
    return 2 + 300_000_000 // result.period_ns if result.period_ns > 0 else 2000
