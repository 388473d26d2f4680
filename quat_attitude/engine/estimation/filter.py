"""One window's filter cycle: predict, form residuals, run the noise model, and update."""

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
    REPORTS,
    STATES,
    TILT,
    UNMODELLED,
    VELOCITY,
)
from quat_attitude.engine.config import Config
from quat_attitude.engine.estimation import model
from quat_attitude.engine.estimation.constraints import Constraints
from quat_attitude.engine.estimation.features import LONGEST_AGE, Features, ImuMeans
from quat_attitude.engine.estimation.history import History
from quat_attitude.engine.estimation.kalman import Term, along, states
from quat_attitude.engine.estimation.model import Motion
from quat_attitude.engine.network import OUTPUTS, PUBLISHED, Activations, from_list
from quat_attitude.engine.noises import Noises

UNKNOWN: Final[i64] = 3 * SQUARE  # about π²/3, the variance of a uniformly distributed angle


class AttitudeFilter:
    """Yaw corrections accumulate in `yaw`, outside the level frame, so they rotate no state."""

    def __init__(self, config: Config, to_level: Quat) -> None:
        self.kalman = model.start(config)
        self.to_level = to_level  # from the strapdown frame
        self.yaw: i64 = 0  # a binary angle: from the level frame to that of the start
        self.bias_known = config.gyro_bias_stddev > 0  # by the user, or from an earlier run
        self.fresh = True  # no window has been run yet
        self.imu_means = ImuMeans()
        self.activations = Activations()
        self.correction: Vec = (0, 0, 0)  # of tilt, in the last window
        self.kalman_variances = [0] * REPORTS  # of the published angles, from P alone
        self.modelled = False  # the noise model ran on the last window
        self.variances = [0] * REPORTS  # `variance`, as the noise model adjusts them
        self.still_seconds: i64 = 0  # at rest, up to 1
        self.update_variances()

    def run(self, config: Config, m: Motion, aids: Aids, history: History) -> None:
        kf, imu_means, measured = self.kalman, self.imu_means, m.accel_seconds > 0
        directions = model.predict(kf, m)
        model.bound(kf)
        constraints = Constraints(kf, m, imu_means.drag(m))
        observations = aids.observe(config, kf, m, history)
        noises = Noises(self.activations.outputs)
        if measured:
            features = Features(self.activations.features)
            imu_means.update(kf, m, constraints)
            imu_means.add_features(features, kf, m, constraints)
            features.flag(self.bias_known)
            aids.add_features(features, kf, m, observations)
            config.network.run(self.activations)
            imu_means.age = min(imu_means.age + m.seconds + ns_to_q24(m.window.gap_ns), LONGEST_AGE)
        else:  # the noise model needs an accelerometer, so use the nominal noises
            from_list([0] * OUTPUTS, noises.outputs)

        model.add_noise(kf, config, m, directions, imu_means.unmodelled_accel.fast, noises)
        model.add_bias_trend(kf, m, imu_means.bias_corrections, noises)
        if self.fresh and not self.bias_known:
            model.add_bias_prior(kf, m, noises)
        aids.add_noise(kf, m, noises)
        model.bound(kf)
        if measured:
            known_turn = vector.add(imu_means.command.fast, aids.odometry.known_turn())
            constraints.fuse(kf, m, imu_means.mean_squares, known_turn, imu_means.age, noises)
        aids.fuse(config, kf, observations, noises)
        self.correction = vector.flat(kf.blocks[ANGLE].correction)
        still = measured and m.still() and not aids.show_motion()
        self.still_seconds = min(self.still_seconds + m.seconds, UNIT) if still else 0
        self.fresh, self.modelled = False, measured
        imu_means.note_corrections(kf)
        self._apply_corrections()
        self.update_variances()
        if kf.tape.on:
            self._record_reports()

    def at_rest(self) -> bool:
        return self.still_seconds == UNIT

    def add_unmeasured_turn(self, tilt: i64, yaw: i64, speed: i64) -> None:
        """Add process noise of these σ, and clear the noise model's last outputs."""
        model.add_unmeasured_turn(self.kalman, tilt, yaw, speed)
        self.imu_means = ImuMeans() if tilt > UNIT // 10 else self.imu_means
        from_list([0] * OUTPUTS, self.activations.outputs)
        self.update_variances()

    def rotate(self, change: Quat) -> None:
        """Apply a tilt correction to the level frame, and to the velocity and the field."""
        self.to_level = quaternion.renormalize(quaternion.multiply(change, self.to_level))
        rotation = q24.rotation(change)
        for block in (VELOCITY, FIELD):
            self.kalman.blocks[block].value = q24.apply(rotation, self.kalman.value(block))

    def reset_motion(self, tilt: i64) -> None:
        """Reset tilt's covariance to this σ, and the velocities. Keep the sensors' errors."""
        kf = self.kalman
        self.imu_means = ImuMeans()
        kf.reset(ANGLE, (1, 1, 0), vector.uniform(tilt))
        for block in (VELOCITY, CRUISE):
            kf.open(block, vector.zero(), STATES[block].stddevs)
        self.update_variances()

    def update_variances(self) -> None:
        """Compute the variances of the published angles."""
        kf = self.kalman
        x, y, yaw = kf.variances(ANGLE)
        self.kalman_variances[TILT], self.kalman_variances[FROM_START] = (x + y) // 2, yaw
        for report in range(FROM_GNSS, REPORTS):
            row = self._yaw_jacobian(report)
            self.kalman_variances[report] = kf.variance_of(row, 0) if row else 4096 * SQUARE
        noises = Noises(self.activations.outputs)
        for report in range(REPORTS):
            first, nominal = PUBLISHED + 2 * report, micro(UNMODELLED[report])
            variance: i64 = self.kalman_variances[report]
            if variance < SQUARE:  # beyond 1 rad² the model may not scale it
                variance = exp(log(variance) + noises.output(first) // 4)
            unmodelled = min(noises.stddev(first + 1, nominal * nominal), 2 * UNIT)
            self.variances[report] = min(variance + unmodelled * unmodelled, UNKNOWN)

    def variance(self, report: i64) -> i64:
        return self.variances[report]

    def _yaw_jacobian(self, report: i64) -> list[Term]:
        """Give the Jacobian of yaw in an aid's frame, or [] if that frame is not yet known."""
        kf = self.kalman
        if report == FROM_MAP:
            return along(MAP, (-UNIT, 0, 0)) if kf.is_open(MAP) else []
        block: i64 = EAST if report == FROM_GNSS else FIELD
        x, y, _ = w = kf.value(FIELD) if block == FIELD else vector.flat(kf.value(EAST))
        level = x * x + y * y
        if level < SQUARE // 100_000:
            return []
        # If the vector has a vertical part, a tilt error changes its azimuth too.
        across = q24.per((y, -x, 0), (level + SQUARE // 10_000) // UNIT)
        return along(block, across) + along(ANGLE, vector.flat(q24.cross(w, across)))

    def _record_reports(self) -> None:
        """End the tape's window with rows for the attitude, each aid's yaw and the gyro bias."""
        kf = self.kalman
        for axis in range(3):
            kf.record_report(states(ANGLE), axis, axis)
            kf.record_report(states(BIAS), axis, REPORTS + 1 + axis)
            kf.record_report(self._yaw_jacobian(FROM_GNSS + axis), 0, FROM_GNSS + 1 + axis)
        kf.tape.end_window()

    def _apply_corrections(self) -> None:
        kf = self.kalman
        x, y, yaw = kf.blocks[ANGLE].correction
        self.yaw = wrap(self.yaw + from_radians(q24_to_q30(yaw)))
        self.rotate(quaternion.exp(vector.halved(vec_q24_to_q30((x, y, 0)))))
        for index in range(kf.size):
            block = kf.blocks[index]
            moved = vector.add(block.value, block.correction)
            block.value, block.correction = vector.saturate(moved, STATES[index].limit), (0, 0, 0)
