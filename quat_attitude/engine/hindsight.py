"""What a backward pass needs of a run, and how its answer is put onto a second run.

Both only watch the pipeline. They are no part of its state, and change none of its outputs.
"""

import struct
from typing import Final

from quat_attitude.core import matrix, quaternion, vector
from quat_attitude.core.formats import vec_q30_to_q24
from quat_attitude.core.interpolation import nlerp
from quat_attitude.core.quaternion import Quat
from quat_attitude.core.scalar import ONE, ratio
from quat_attitude.core.vector import Mat, Vec
from quat_attitude.core.word import i64
from quat_attitude.engine.config import INPUT
from quat_attitude.engine.estimation import model
from quat_attitude.engine.estimation.estimator import Estimator
from quat_attitude.engine.estimation.kalman import Kalman
from quat_attitude.engine.estimation.window import Window
from quat_attitude.engine.pipeline import Emit, Pipeline
from quat_attitude.engine.result import Result

BLOCKS: Final = 6  # of three states: angle, bias, scale, accelerometer bias, velocity, cruise
COUPLINGS: Final = [(target // 3, source // 3) for target, source in model.COUPLINGS]

# A step is these int64 words, for the state just after a correction.
STEP: Final = (
    ("row", 1),  # of the sample that closed the window
    ("joined", 1),  # whether it follows on from the last step
    ("seconds", 1),
    ("corrections", 4),  # from the gyro's own attitude to the level frame
    ("heading", 5),  # its source, the reckoned one, the target, the user's zero, the variance
    ("published", 3),  # the variances of tilt, of tilt by the filter alone, and the drift's σ
    ("spin", 1),
    ("gain", 3),  # of velocity
    ("estimates", 3 * (BLOCKS - 1)),
    ("offsets", 3 * BLOCKS),  # of the filter's own estimates from those
    ("noise", 3 * BLOCKS),  # the diagonal of Q
    ("couplings", 9 * len(model.COUPLINGS)),  # the blocks of F, to be applied in turn
    ("covariance", 9 * BLOCKS * (BLOCKS + 1) // 2),  # the lower triangle of blocks
)

# A knot is these: row, joined, the world from the gyro's attitude (4), two variances, bias (3).
KNOT_WORDS: Final = 11


def _sound(pipeline: Pipeline, result: Result) -> Estimator | None:
    run = pipeline.run()
    return run.estimator if run.source != INPUT and result.trusted else None


class Recorder:
    def __init__(self, pipeline: Pipeline) -> None:
        self._pipeline = pipeline
        self._words: list[int] = []
        self._row: i64 = -1
        self._estimator: Estimator | None = None
        self._window = Window()
        self._velocity: Vec = (0, 0, 0)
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
        errors, heading, words = estimator.filter, estimator.heading, self._words
        p, motion, gain = errors.kalman, errors.motion, window.velocity_gain()
        up = vector.divided(window.rotation[2], window.seconds)
        words += [self._row, int(self._joined), window.seconds, *estimator.corrections]
        words += [heading.source, heading.reckoned, heading.target, heading.zero]
        words += [heading.target_variance(estimator.yaw_variance), estimator.variances()[0]]
        words += [errors.tilt_variance, errors.drift_stddev(up), window.mean_spin(), *gain]
        for each in (errors.bias, errors.scale, errors.accel_bias, motion.velocity, motion.cruise):
            words += each
        for block in range(BLOCKS):
            words += p.correction(3 * block)

        velocity, noise = vector.add(self._velocity, vector.halved(gain)), Kalman(3 * BLOCKS)
        config = self._pipeline.config
        model.add_noise(noise, config, window, velocity, motion.cruise_noise())
        model.add_bias_drift(noise, config, window, vector.zero())
        if estimator.aiding.in_use():
            model.add_accel_errors(noise, window, motion.acceleration)
        for block in range(BLOCKS):
            words += noise.variances(3 * block)
        for m in model.transition(window, velocity):
            self._add_matrix(m)
        for index in range(BLOCKS * (BLOCKS + 1) // 2):
            self._add_matrix(p.tiles[index].m)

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
        leap = quaternion.vector_part(quaternion.relative(before.world, after.world))
        doubt = vector.square(leap)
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
