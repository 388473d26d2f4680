"""Whether an aid and the IMU tell of the same changes of velocity.

Each one's level acceleration goes through the same band-pass filter, so that neither an offset of
speed nor an error of tilt shows. One is then regressed on the other. That needs no first guess, so
it finds any angle between their axes.
"""

from typing import Final

from quat_attitude.core import matrix, quaternion, vector
from quat_attitude.core.formats import ns_to_q30, q40_to_q20
from quat_attitude.core.quaternion import Quat, conjugate
from quat_attitude.core.scalar import (
    ACCEL_ONE,
    GRAVITY,
    MILLISECOND,
    ONE,
    SECOND,
    approach,
    div,
    hypot,
    magnitude,
    mul,
    ratio,
    share,
    sqrt,
)
from quat_attitude.core.trig import TURN, atan2
from quat_attitude.core.vector import Vec
from quat_attitude.core.word import i64
from quat_attitude.engine.estimation.motion import SPEED_ONE
from quat_attitude.engine.estimation.tilt import TiltFilter
from quat_attitude.engine.estimation.velocity.kinematics import Kinematics

_FAST_NS: Final[i64] = 600 * MILLISECOND
_SLOW_SECONDS: Final = 3
_SLOW_NS: Final[i64] = _SLOW_SECONDS * SECOND
_SETTLING_NS: Final[i64] = SECOND
_LARGEST: Final[i64] = 16 * ACCEL_ONE

_SHORTEST_STEP_NS: Final[i64] = 10 * MILLISECOND
_LONGEST_STEP_NS: Final[i64] = 5 * SECOND // 2
_LARGEST_CHANGE: Final[i64] = 64 * SPEED_ONE
_LEAST_JUMP: Final[i64] = SPEED_ONE // 4
_HARDEST_SLIP: Final[i64] = 2 * SPEED_ONE  # for each second; any faster is a jump

_NOTICEABLE: Final[i64] = ACCEL_ONE // 10  # less than this shows nothing
_ENOUGH_NS: Final[i64] = 2 * SECOND
_DECISIVE_NS: Final[i64] = 6 * SECOND
_STRONGEST: Final[i64] = 3  # a hard manoeuvre counts for this many times its length
_MEMORY_NS: Final[i64] = 15 * SECOND
_COHERENT: Final[i64] = ONE * 8 // 10
_UNLIKE: Final[i64] = ONE * 6 // 10
SAME_SIZE: Final[i64] = ONE * 45 // 100  # a ratio of 1.6
_SAME_WAY: Final[i64] = TURN * 25 // 360


class BandPass:
    def __init__(self) -> None:
        self.first: Vec = (0, 0, 0)
        self.fast: Vec = (0, 0, 0)
        self.slow: Vec = (0, 0, 0)

    def follow(self, change: Vec, step_ns: i64, age_ns: i64) -> Vec:
        """Take a step's change of velocity, and give the level acceleration that passes."""
        mean = vector.divided(vector.times(change, SECOND // 1000), step_ns // 1000)
        mean = vector.saturate(mean, 4 * _LARGEST)
        if age_ns - step_ns < _SETTLING_NS:
            self.first = self.fast = self.slow = vector.blend(
                self.slow, mean, share(step_ns, age_ns)
            )
        else:
            self.first = vector.blend(self.first, mean, share(step_ns, _FAST_NS))
            self.fast = vector.blend(self.fast, self.first, share(step_ns, _FAST_NS))
            self.slow = vector.blend(self.slow, self.fast, share(step_ns, min(age_ns, _SLOW_NS)))
        return vector.saturate(vector.sub(self.fast, self.slow), _LARGEST)

    def shift(self, offset: Vec) -> None:
        """Take it that every acceleration so far had this offset."""
        self.first = vector.add(self.first, offset)
        self.fast = vector.add(self.fast, offset)
        self.slow = vector.add(self.slow, offset)

    def turn(self, turn: Quat) -> None:
        self.first = quaternion.rotate(turn, self.first)
        self.fast = quaternion.rotate(turn, self.fast)
        self.slow = quaternion.rotate(turn, self.slow)


class Agreement:
    """With a the IMU's acceleration and b the aid's, it keeps means of shares of |a|² + |b|²."""

    def __init__(self) -> None:
        # Of the last reading.
        self.continuous = False
        self.time_ns: i64 = 0
        self.step_ns: i64 = 0
        self.gained: Vec = (0, 0, 0)
        self.change: Vec = (0, 0, 0)
        self.jitter: i64 = SPEED_ONE * SPEED_ONE  # the variance of the readings' white noise

        self.age_ns: i64 = 0  # of the filters
        self.felt = BandPass()
        self.claimed = BandPass()
        self.at_present = True  # they agree
        self.evidence_ns: i64 = 0  # how much noticeable acceleration the means rest on
        self.news_ns: i64 = 0  # how much of it the last step gave
        self.along: i64 = ONE  # 2 a · b
        self.across: i64 = 0  # 2 b × a
        self.excess: i64 = 0  # |b|² − |a|²
        self.contradicted = False  # it stays so until there is evidence against it

    def interrupt(self) -> None:
        self.continuous = False

    def turn(self, angle: i64) -> None:
        """Follow a turn of the aid's axes about the vertical, by a binary angle."""
        turn = quaternion.about_axis(2, angle)
        self.claimed.turn(turn)
        self.along, self.across, _ = quaternion.rotate(
            conjugate(turn), (self.along, self.across, 0)
        )
        self.contradicted = False

    def follow(self, kinematics: Kinematics, change: Vec, stated: i64, feigned: i64) -> None:
        """Take the aid's change of velocity since its last reading, in the level frame.

        `stated` is its variance, and `feigned` the acceleration that our own errors could make.
        """
        step_ns = kinematics.time_ns - self.time_ns
        felt = vector.flat(
            vector.saturate(vector.sub(kinematics.gained, self.gained), _LARGEST_CHANGE)
        )
        change = vector.flat(vector.saturate(change, _LARGEST_CHANGE))
        noise = sqrt(min(self.jitter, stated))
        jump = _LEAST_JUMP + 6 * noise + mul(_HARDEST_SLIP, ns_to_q30(max(0, step_ns)))
        jumped = self.continuous and vector.norm(change) > vector.norm(felt) + jump
        if self.continuous and _SHORTEST_STEP_NS < step_ns < _LONGEST_STEP_NS and not jumped:
            # A second difference has six times the variance of white noise, on two axes.
            white = div(vector.square(vector.sub(change, self.change)), 12)
            self.jitter = approach(min(self.jitter, stated), white, share(step_ns, _SLOW_NS))
            self.step_ns, self.change = step_ns, change
            self._compare(felt, _NOTICEABLE + min(3 * noise + feigned, _LARGEST))
        else:
            self.age_ns, self.news_ns, self.at_present = 0, 0, False
            self.step_ns = _SHORTEST_STEP_NS
        # A jump may be spread over two readings, so the next is skipped too.
        self.continuous, self.time_ns, self.gained = (
            not jumped,
            kinematics.time_ns,
            kinematics.gained,
        )

    def _compare(self, felt: Vec, least: i64) -> None:
        step_ns = self.step_ns
        self.age_ns = min(self.age_ns + step_ns, 2 * _SLOW_NS)
        a = self.felt.follow(felt, step_ns, self.age_ns)
        b = self.claimed.follow(self.change, step_ns, self.age_ns)
        energy = vector.square(a) + vector.square(b)
        self.at_present = vector.square(vector.sub(a, b)) < least * least + div(energy, 8)
        self.news_ns = step_ns * min(energy // (2 * least * least), _STRONGEST)
        if self.news_ns == 0:
            self.evidence_ns = max(0, self.evidence_ns - step_ns // 16)
            return
        self.evidence_ns = min(self.evidence_ns + self.news_ns, _MEMORY_NS)
        weight = share(self.news_ns // 2, self.evidence_ns // 2)
        along, across = a[0] * b[0] + a[1] * b[1], b[0] * a[1] - b[1] * a[0]
        self.along = approach(self.along, _share(2 * along, energy), weight)
        self.across = approach(self.across, _share(2 * across, energy), weight)
        excess = _share(vector.square(b) - vector.square(a), energy)
        self.excess = approach(self.excess, excess, weight)
        if self.confirmed():
            self.contradicted = False
        elif self.evidence_ns >= _DECISIVE_NS and (
            self.along < _UNLIKE or not self._same_way_and_size()
        ):
            self.contradicted = True

    def settled(self) -> bool:
        return self.age_ns > _SETTLING_NS

    def coherent(self) -> bool:
        """Tell whether the two are the same but for a turn about the vertical."""
        alike = hypot(self.along, self.across) > _COHERENT and magnitude(self.excess) < SAME_SIZE
        return alike and self.evidence_ns >= _ENOUGH_NS

    def confirmed(self) -> bool:
        """Tell whether the two are the same as they stand."""
        return self.coherent() and self._same_way_and_size()

    def tilt_apart(self) -> i64:
        """Give the tilt, in Q2.30, by which their lasting accelerations differ."""
        return _as_tilt(vector.norm(vector.sub(self.felt.slow, self.claimed.slow)))

    def least_tilt_apart(self) -> i64:
        """Give as much of that as no turn of the aid's axes would mend."""
        return _as_tilt(magnitude(vector.norm(self.felt.slow) - vector.norm(self.claimed.slow)))

    def angle(self) -> i64:
        """Give the binary angle that turns the aid's accelerations onto the IMU's."""
        return atan2(self.across, self.along)

    def _same_way_and_size(self) -> bool:
        return magnitude(self.angle()) < _SAME_WAY and magnitude(self.excess) < SAME_SIZE


def feigned_by_bias(errors: TiltFilter, attitude: Quat, speed: i64) -> i64:
    """Give 2σ of the acceleration from gyro bias: it tips gravity, and turns a body's velocity."""
    x, y, z = quaternion.to_matrix(attitude)
    bias = errors.bias_covariance
    tipping = sqrt(max(matrix.quadratic_form(bias, x), matrix.quadratic_form(bias, y)))
    turning = sqrt(matrix.quadratic_form(bias, z))
    return 2 * (mul(_SLOW_SECONDS * GRAVITY, tipping) + mul(speed, turning) // 4)


def _share(part: i64, whole: i64) -> i64:
    return ratio(q40_to_q20(part), q40_to_q20(whole))


def _as_tilt(acceleration: i64) -> i64:
    return ratio(min(acceleration, GRAVITY // 2), GRAVITY)
