"""Whether an aid and the IMU tell of the same changes.

Each one's rate of change goes through the same band-pass filter, so that neither an offset nor a
slow drift shows. One is then regressed on the other. That needs no first guess, so it finds any
angle between their axes, and a wrong estimate cannot make a sound aid fail it.
"""

from typing import Final

from quat_attitude.core import quaternion, vector
from quat_attitude.core.quaternion import Quat, conjugate
from quat_attitude.core.scalar import (
    MILLISECOND,
    ONE,
    SECOND,
    approach,
    div,
    hypot,
    magnitude,
    mul,
    mul_wide,
    ratio,
    ratio_wide,
    share,
    sqrt,
)
from quat_attitude.core.trig import TURN, atan2
from quat_attitude.core.vector import Vec
from quat_attitude.core.word import i64
from quat_attitude.engine.aids.observation import LARGEST_VALUE, Observation
from quat_attitude.engine.checkpoint import AidRecord

SLOW_SECONDS: Final = 3
LONGEST_STEP_NS: Final[i64] = 5 * SECOND // 2

_FAST_NS: Final[i64] = 600 * MILLISECOND
_SLOW_NS: Final[i64] = SLOW_SECONDS * SECOND
_SETTLING_NS: Final[i64] = SECOND
_SHORTEST_STEP_NS: Final[i64] = 10 * MILLISECOND

# Evidence is time in noticeable change.
_ENOUGH_NS: Final[i64] = 3 * SECOND  # to confirm an aid; twice as much contradicts one
_MEMORY_NS: Final[i64] = 15 * SECOND
_LONG_MEMORY_NS: Final[i64] = 60 * SECOND  # for an aid that has been contradicted before
_STRONGEST: Final[i64] = 3  # a hard manoeuvre counts for this many times its length

_MOST_PASSED: Final[i64] = ONE * 2 // 5  # of the variance of a slow aid's noise, by the band-pass

COHERENT: Final[i64] = ONE * 8 // 10
_SAME_SIZE: Final[i64] = ONE * 45 // 100  # a ratio of 1.6
_UNLIKE: Final[i64] = ONE * 6 // 10
_SAME_WAY: Final[i64] = TURN * 25 // 360


class BandPass:
    def __init__(self) -> None:
        self.first: Vec = (0, 0, 0)
        self.fast: Vec = (0, 0, 0)
        self.slow: Vec = (0, 0, 0)

    def follow(self, change: Vec, step_ns: i64, age_ns: i64) -> Vec:
        """Take a step's change, and give the rate of change that passes."""
        mean = vector.divided(vector.times(change, SECOND // 1000), step_ns // 1000)
        mean = vector.saturate(mean, LARGEST_VALUE)
        if age_ns - step_ns < _SETTLING_NS:
            self.first = self.fast = self.slow = vector.blend(
                self.slow, mean, share(step_ns, age_ns)
            )
        else:
            span_ns = max(_FAST_NS, step_ns + _FAST_NS * 3 // 4)  # smooths a slow aid too
            weight = share(step_ns, span_ns)
            self.first = vector.blend(self.first, mean, weight)
            self.fast = vector.blend(self.fast, self.first, weight)
            self.slow = vector.blend(self.slow, self.fast, share(step_ns, min(age_ns, _SLOW_NS)))
        return vector.saturate(vector.sub(self.fast, self.slow), LARGEST_VALUE)

    def shift(self, offset: Vec) -> None:
        """Add an offset to all past rates, so that a step of that size does not pass."""
        self.first = vector.saturate(vector.add(self.first, offset), LARGEST_VALUE)
        self.fast = vector.saturate(vector.add(self.fast, offset), LARGEST_VALUE)
        self.slow = vector.saturate(vector.add(self.slow, offset), LARGEST_VALUE)

    def turn(self, turn: Quat) -> None:
        self.first = quaternion.rotate(turn, self.first)
        self.fast = quaternion.rotate(turn, self.fast)
        self.slow = quaternion.rotate(turn, self.slow)


class Agreement:
    """With a the IMU's level rate of change and b the aid's, it keeps shares of |a|² + |b|²."""

    def __init__(self) -> None:
        self.continuous = False  # the next observation follows on from the last
        self.difference: Vec = (0, 0, 0)  # of the last one's two changes
        self.jitter: i64 = ONE * ONE  # the variance of the readings' white noise
        self.age_ns: i64 = 0  # of the filters
        self.felt = BandPass()
        self.claimed = BandPass()
        self.agreed_ns: i64 = 0  # for how long a and b have been alike

        self.evidence_ns: i64 = 0
        self.along: i64 = ONE  # 2 a · b
        self.across: i64 = 0  # 2 b × a
        self.excess: i64 = 0  # |b|² − |a|²
        self.vertical: i64 = 0  # Q40: the mean product of their vertical parts
        self.contradicted = False  # it stays so until there is evidence against it
        self.suspect = False  # it has been contradicted before

    def interrupt(self) -> None:
        self.continuous = False

    def turn(self, angle: i64) -> None:
        """Follow a turn of the aid's axes about the vertical, by a binary angle."""
        turn = quaternion.about_axis(2, angle)
        self.claimed.turn(turn)
        along, across, _ = quaternion.rotate(conjugate(turn), (self.along, self.across, 0))
        self.along, self.across = (
            along if self.evidence_ns else ONE,
            across if self.evidence_ns else 0,
        )
        self.contradicted = False

    def follow(self, seen: Observation, step_ns: i64) -> None:
        felt = vector.saturate(seen.felt, LARGEST_VALUE)
        claimed = vector.saturate(seen.claimed, LARGEST_VALUE)
        self.jitter, seconds = min(self.jitter, seen.stated), ratio(step_ns, SECOND)
        excess = vector.norm(vector.flat(claimed)) - vector.norm(vector.flat(felt))
        usual = sqrt(seen.stated if seen.wanders else self.jitter)
        jumped = self.continuous and excess > 6 * usual + mul(seen.abrupt, seconds)
        if self.continuous and step_ns > _SHORTEST_STEP_NS and not jumped:
            noise = sqrt(mul_wide(self.jitter, min(seconds, _MOST_PASSED)))
            # A second difference has six times the variance of white noise, on two axes.
            difference = vector.flat(vector.sub(claimed, felt))
            white = div(vector.square(vector.sub(difference, self.difference)), 12)
            self.jitter = approach(self.jitter, white, share(step_ns, _SLOW_NS))
            self.difference, self.age_ns = difference, min(self.age_ns + step_ns, 2 * _SLOW_NS)
            a = self.felt.follow(felt, step_ns, self.age_ns)
            b = self.claimed.follow(claimed, step_ns, self.age_ns)
            self.vertical = approach(self.vertical, a[2] * b[2], share(step_ns, _MEMORY_NS))
            least = min(seen.noticeable + 3 * noise, LARGEST_VALUE)
            self._compare(vector.flat(a), vector.flat(b), least * least, step_ns, seen)
        else:
            self.age_ns = self.agreed_ns = 0
        # A jump may be spread over two readings, so the next is skipped too.
        self.continuous = not jumped

    def settled(self) -> bool:
        return self.age_ns > _SETTLING_NS

    def correlation(self) -> i64:
        """Give their Q2.30 correlation, whatever their sizes and the angle between them."""
        sizes = sqrt(ONE * ONE - self.excess * self.excess)
        return ratio(hypot(self.along, self.across), max(sizes, ONE // 4))

    def coherent(self) -> bool:
        """Tell whether the two are the same but for a turn about the vertical."""
        alike = hypot(self.along, self.across) > COHERENT and magnitude(self.excess) < _SAME_SIZE
        return alike and self.evidence_ns >= _ENOUGH_NS

    def confirmed(self) -> bool:
        """Tell whether the two are the same as they stand."""
        return self.coherent() and self._same_way_and_size()

    def believed(self) -> bool:
        """Tell whether the aid is confirmed, or has too little evidence, and none against it."""
        untested = self.evidence_ns < _ENOUGH_NS and self.along > _UNLIKE
        return (self.confirmed() or untested) and not self.contradicted

    def angle(self) -> i64:
        """Give the binary angle that turns the aid's changes onto the IMU's."""
        return atan2(self.across, self.along)

    def drift(self) -> i64:
        """Give the lasting rate at which the two draw apart."""
        return vector.norm(vector.flat(vector.sub(self.felt.slow, self.claimed.slow)))

    def least_drift(self) -> i64:
        """Give as much of that as no turn of the aid's axes would mend."""
        felt, claimed = vector.flat(self.felt.slow), vector.flat(self.claimed.slow)
        return magnitude(vector.norm(felt) - vector.norm(claimed))

    def record(self, record: AidRecord) -> None:
        record.evidence_ns, record.contradicted = self.evidence_ns, self.contradicted
        record.agreement = self.along, self.across, self.excess

    def resume(self, record: AidRecord) -> None:
        self.evidence_ns = min(record.evidence_ns, _LONG_MEMORY_NS)
        self.along, self.across, self.excess = vector.saturate(record.agreement, ONE)
        self.contradicted = self.suspect = record.contradicted

    def _compare(self, a: Vec, b: Vec, least: i64, step_ns: i64, seen: Observation) -> None:
        """Take the two rates, and the square of the least that means anything."""
        energy, wanders = vector.square(a) + vector.square(b), seen.wanders
        alike = vector.square(vector.sub(a, b)) < 2 * least + div(energy, 8)
        self.agreed_ns = min(self.agreed_ns + step_ns, _MEMORY_NS) if alike else 0
        telling = 2 * vector.square(a) if wanders else energy
        news_ns = step_ns * min(telling // (2 * least), _STRONGEST)
        if (
            news_ns == 0
            or div(energy, 8) < vector.square(vector.sub(a, b)) < seen.excusable * seen.excusable
        ):
            self.evidence_ns = max(0, self.evidence_ns - step_ns // 16)
            return
        memory_ns = _MEMORY_NS
        if not wanders:
            memory_ns = _LONG_MEMORY_NS if self.suspect else _MEMORY_NS
            # Once the memory is full, a hard manoeuvre counts no more than a gentle one.
            news_ns = max(step_ns, min(news_ns, memory_ns - self.evidence_ns))
        self.evidence_ns = min(self.evidence_ns + news_ns, memory_ns)
        weight = share(news_ns // 2, self.evidence_ns // 2)
        along, across = a[0] * b[0] + a[1] * b[1], b[0] * a[1] - b[1] * a[0]
        self.along = approach(self.along, ratio_wide(2 * along, energy), weight)
        self.across = approach(self.across, ratio_wide(2 * across, energy), weight)
        excess = ratio_wide(vector.square(b) - vector.square(a), energy)
        self.excess = approach(self.excess, excess, weight)
        unlike = self.along < _UNLIKE or not self._same_way_and_size()
        if self.confirmed():
            self.contradicted = False
        elif unlike and self.evidence_ns >= 2 * _ENOUGH_NS:
            self.contradicted, self.suspect = True, self.suspect or not self.coherent()

    def _same_way_and_size(self) -> bool:
        return magnitude(self.angle()) < _SAME_WAY and magnitude(self.excess) < _SAME_SIZE
