"""One window through the filter: predict, observe, ask the noise model, and correct."""

from typing import Final

from quat_attitude.core import q24, quaternion, vector
from quat_attitude.core.formats import ns_to_q24, q24_to_q30, vec_q24_to_q30
from quat_attitude.core.logarithm import exp, log
from quat_attitude.core.q24 import SQUARE, UNIT, micro
from quat_attitude.core.quaternion import Quat
from quat_attitude.core.trig import from_radians, wrap
from quat_attitude.core.vector import Vec
from quat_attitude.core.word import i64
from quat_attitude.engine.aids.suite import Aids
from quat_attitude.engine.checkpoint import (
    ANGLE,
    BIAS,
    CRUISE,
    EAST,
    FIELD,
    FROM_GNSS,
    FROM_MAP,
    FROM_START,
    MAP,
    OMITTED,
    REPORTS,
    STATES,
    TILT,
    VELOCITY,
)
from quat_attitude.engine.config import Config
from quat_attitude.engine.estimation import model
from quat_attitude.engine.estimation.constraints import Constraints
from quat_attitude.engine.estimation.features import LONGEST, Features, ImuTrends
from quat_attitude.engine.estimation.history import History
from quat_attitude.engine.estimation.kalman import Term, along, states
from quat_attitude.engine.estimation.model import Motion
from quat_attitude.engine.network import OUTPUTS, PUBLISHED, Activations, from_list
from quat_attitude.engine.noises import Noises

UNKNOWN: Final[i64] = 3 * SQUARE  # about π²/3, the variance of an angle of which nothing is known


class AttitudeFilter:
    """Yaw's corrections add up outside the level frame, so any size leaves the rest alone."""

    def __init__(self, config: Config, frame: Quat) -> None:
        self.kalman = model.start(config)
        self.frame = frame  # turns the gyro's own attitude into the level frame
        self.yaw: i64 = 0  # a binary angle: from the level frame to that of the start
        self.bias_known = config.gyro_bias_stddev > 0  # by the user, or from an earlier run
        self.fresh = True  # it has had no window
        self.trends = ImuTrends()
        self.activations = Activations()
        self.correction: Vec = (0, 0, 0)  # of tilt, in the last window
        self.own = [0] * REPORTS  # the filter's variances, before the noise model's word on them
        self.modelled = False  # the noise model saw it
        self.variances = [0] * REPORTS  # and after it
        self.still: i64 = 0  # for how many seconds it has stood still, up to 1
        self.report()

    def run(self, config: Config, m: Motion, aids: Aids, history: History) -> None:
        p, trends, measured = self.kalman, self.trends, m.accel_seconds > 0
        ways = model.predict(p, m)
        model.bound(p)
        constraints = Constraints(p, m, trends.drag(m))
        observations = aids.observe(config, p, m, history)
        noises = Noises(self.activations.outputs)
        if measured:
            features = Features(self.activations.features)
            trends.follow(p, m, constraints)
            trends.show(features, p, m, constraints)
            features.flag(self.bias_known)
            aids.show(features, p, m, observations)
            config.network.run(self.activations)
            trends.age = min(trends.age + m.seconds + ns_to_q24(m.window.gap_ns), LONGEST)
        else:  # the model would be out of its depth, so the nominal noises hold
            from_list([0] * OUTPUTS, noises.outputs)

        model.add_noise(p, config, m, ways, trends.surge.fast, noises)
        model.add_bias_trend(p, m, trends.bias_corrections, noises)
        if self.fresh and not self.bias_known:
            model.add_first_bias(p, m, noises)
        aids.add_noise(p, m, noises)
        model.bound(p)
        if measured:
            told = vector.add(trends.command.fast, aids.odometry.turn())
            constraints.measure(p, m, trends.powers, told, trends.age, noises)
        aids.measure(config, p, observations, noises)
        self.correction = vector.flat(p.blocks[ANGLE].correction)
        still = measured and m.still() and not aids.show_travel()
        self.still = min(self.still + m.seconds, UNIT) if still else 0
        self.fresh, self.modelled = False, measured
        trends.note_corrections(p)
        self._apply_corrections()
        self.report()
        if p.tape.on:
            self._record_reports()

    def at_rest(self) -> bool:
        return self.still == UNIT

    def miss_turn(self, tilt: i64, yaw: i64, speed: i64) -> None:
        """Widen σ as `model.miss_turn` does. The noise model's last word on it no longer holds."""
        model.miss_turn(self.kalman, tilt, yaw, speed)
        self.trends = ImuTrends() if tilt > UNIT // 10 else self.trends
        from_list([0] * OUTPUTS, self.activations.outputs)
        self.report()

    def turn(self, change: Quat) -> None:
        """Turn the estimate by a change of tilt."""
        self.frame = quaternion.renormalize(quaternion.multiply(change, self.frame))
        rotation = q24.rotation(change)
        for block in (VELOCITY, FIELD):
            self.kalman.blocks[block].value = q24.apply(rotation, self.kalman.value(block))

    def forget_motion(self, tilt: i64) -> None:
        """Start tilt again with this σ, and velocity too. Keep what is known of the sensors."""
        p = self.kalman
        self.trends = ImuTrends()
        p.reset(ANGLE, (1, 1, 0), vector.uniform(tilt))
        for block in (VELOCITY, CRUISE):
            p.open(block, vector.zero(), STATES[block].stddevs)
        self.report()

    def report(self) -> None:
        """Work out the variances."""
        p = self.kalman
        x, y, yaw = p.variances(ANGLE)
        self.own[TILT], self.own[FROM_START] = (x + y) // 2, yaw
        for report in range(FROM_GNSS, REPORTS):
            row = self._frame_row(report)
            self.own[report] = p.variance_of(row, 0) if row else 4096 * SQUARE
        noises = Noises(self.activations.outputs)
        for report in range(REPORTS):
            first, nominal = PUBLISHED + 2 * report, micro(OMITTED[report])
            own: i64 = self.own[report]
            if own < SQUARE:  # else the angle is lost, whatever the model says
                own = exp(log(own) + noises.output(first) // 4)
            omitted = min(noises.stddev(first + 1, nominal * nominal), 2 * UNIT)
            self.variances[report] = min(own + omitted * omitted, UNKNOWN)

    def variance(self, report: i64) -> i64:
        return self.variances[report]

    def _frame_row(self, report: i64) -> list[Term]:
        """Give how yaw in an aid's frame depends on the states, or nothing if it has none yet."""
        p = self.kalman
        if report == FROM_MAP:
            return along(MAP, (-UNIT, 0, 0)) if p.is_open(MAP) else []
        block: i64 = EAST if report == FROM_GNSS else FIELD
        x, y, _ = w = p.value(FIELD) if block == FIELD else vector.flat(p.value(EAST))
        level = x * x + y * y
        if level < SQUARE // 100_000:
            return []
        # If the vector dips, tilt counts too.
        across = q24.per((y, -x, 0), (level + SQUARE // 10_000) // UNIT)
        return along(block, across) + along(ANGLE, vector.flat(q24.cross(w, across)))

    def _record_reports(self) -> None:
        """End the tape's window with the angles, the frames, and the gyro's bias."""
        p = self.kalman
        for axis in range(3):
            p.record_report(states(ANGLE), axis, axis)
            p.record_report(states(BIAS), axis, REPORTS + 1 + axis)
            p.record_report(self._frame_row(FROM_GNSS + axis), 0, FROM_GNSS + 1 + axis)
        p.tape.end_window()

    def _apply_corrections(self) -> None:
        p = self.kalman
        x, y, yaw = p.blocks[ANGLE].correction
        self.yaw = wrap(self.yaw + from_radians(q24_to_q30(yaw)))
        self.turn(quaternion.exp(vector.halved(vec_q24_to_q30((x, y, 0)))))
        for index in range(p.size):
            block = p.blocks[index]
            moved = vector.add(block.value, block.correction)
            block.value, block.correction = vector.saturate(moved, STATES[index].limit), (0, 0, 0)
