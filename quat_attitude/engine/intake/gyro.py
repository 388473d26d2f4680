"""Whether the rates can be believed: clipping, the wrong unit, or no rates at all."""

from typing import Final

from quat_attitude.core import vector
from quat_attitude.core.scalar import (
    GRAVITY,
    LIMIT,
    MILLISECOND,
    ONE,
    RATE_ONE,
    SECOND,
    div,
    magnitude,
    share,
)
from quat_attitude.core.vector import Vec
from quat_attitude.core.word import i64
from quat_attitude.engine.config import GYRO, Config

_SMALLEST_RANGE: Final[i64] = 4 * RATE_ONE  # just under 250 °/s, the lowest common full scale
_WINDOW: Final[i64] = 100 * MILLISECOND
_VOTES: Final = 12
_BEYOND_ANY_GYRO: Final[i64] = 75 * RATE_ONE  # 4300 °/s
_QUIET: Final[i64] = RATE_ONE // 100  # from one sample to the next
_DEGREES_IN_A_RADIAN: Final = 57
_DEGREE: Final = 18_740_330  # in radians, Q2.30


class ClipWatch:
    """Sees a rate at the gyro's range, or one that lies flat at the highest it has been."""

    def __init__(self) -> None:
        self.previous: Vec = (0, 0, 0)
        self.peak: i64 = 0
        self.flat_ns: i64 = 0
        self.flat_samples: i64 = 0

    def clips(self, config: Config, gyro: Vec, step_ns: i64) -> bool:
        size, previous = vector.largest(gyro), self.previous
        self.previous = gyro
        self.peak = max(self.peak, min(size, config.gyro_range))
        at_peak = size > _SMALLEST_RANGE and size >= self.peak - (self.peak >> 5)
        # A driver that repeats a whole sample is not clipping.
        moved = not vector.is_zero(vector.sub(gyro, previous))
        if at_peak and moved and size == vector.largest(previous):
            self.flat_ns += step_ns
            self.flat_samples += 1
        else:
            self.flat_ns = self.flat_samples = 0
        flat = self.flat_samples >= 3 and self.flat_ns >= 10 * MILLISECOND
        return flat or size >= config.gyro_range


class RateWatch:
    """Compares the turn that the rates claim with the turn that gravity shows.

    The unit is settled once the two have agreed often enough, so a later crash cannot trip it.
    """

    def __init__(self, config: Config) -> None:
        self.trusts_gravity = config.source != GYRO
        self.confirmed = False
        self.in_degrees = False
        self.all_zero = True  # the rates, since `first_accel`
        self.absent = False  # exactly zero, though gravity has moved
        self.span_ns: i64 = 0
        self.count: i64 = 0
        self.gyro_sum: Vec = (0, 0, 0)
        self.accel_sum: Vec = (0, 0, 0)
        self.clipped = False
        self.last_rate: Vec = (0, 0, 0)
        self.last_up: Vec = (0, 0, 0)  # zero after a window that cannot be used
        self.first_accel: Vec = (0, 0, 0)
        self.votes: i64 = 0  # positive for degrees, negative for radians
        self.unseen_turn: Vec = (0, 0, 0)  # claimed while gravity stood still, in radians
        self.unseen_windows: i64 = 0
        self.impossible_windows: i64 = 0
        self.moving_windows: i64 = 0
        self.previous: Vec = (0, 0, 0)
        self.jitter_sum: i64 = 0
        self.been_quiet = False
        self.suspicion: i64 = 0

    def watch(self, gyro: Vec, accel: Vec, step_ns: i64, clipped: bool) -> None:
        """Take rates that are not yet saturated, and acceleration in m/s² or zero."""
        self.all_zero = vector.is_zero(gyro)
        if not self.all_zero:
            self.absent, self.first_accel, self.moving_windows = False, vector.zero(), 0
        if self.in_degrees or (self.confirmed and not self.all_zero):
            return
        self.jitter_sum += vector.largest(vector.sub(gyro, self.previous))
        self.previous = gyro
        self.gyro_sum = vector.add(self.gyro_sum, gyro)
        self.accel_sum = vector.add(self.accel_sum, accel)
        self.clipped = self.clipped or clipped
        self.count += 1
        self.span_ns += step_ns
        if self.span_ns >= _WINDOW or self.count >= 10_000:
            self._close_window()

    def _close_window(self) -> None:
        rate = vector.divided(self.gyro_sum, self.count)
        accel = vector.divided(self.accel_sum, self.count)
        off_gravity = magnitude(vector.norm(accel) - GRAVITY)
        usable = off_gravity < GRAVITY // 5 and not self.clipped
        up = vector.unit(accel) if usable else vector.zero()
        if usable and not vector.is_zero(self.last_up):
            seen = vector.sub(up, self.last_up)
            if not self.confirmed:
                self._compare(rate, up, seen, off_gravity < GRAVITY // 12)
            if self.all_zero:
                self._look_for_unreported_turn(accel, seen)
        else:
            self.unseen_windows = 0
        self.last_rate, self.last_up = rate, up
        self.gyro_sum = self.accel_sum = vector.zero()
        self.span_ns = self.count = self.jitter_sum = 0
        self.clipped = False

    def _compare(self, rate: Vec, up: Vec, seen: Vec, unaccelerated: bool) -> None:
        """Take `seen`, the change of the unit vector `up` between the middles of two windows."""
        both = vector.saturate(vector.shifted(vector.add(rate, self.last_rate), 9), LIMIT)
        turn = vector.scale(both, share(self.span_ns, SECOND))  # radians, 16 fraction bits
        claimed = vector.times(vector.cross(up, turn), ONE >> 16)
        size = vector.norm(claimed)
        noticeable = size > 2 * _DEGREE
        if size > _DEGREES_IN_A_RADIAN * _DEGREE // 2:
            if _agree(seen, vector.divided(claimed, _DEGREES_IN_A_RADIAN)):
                self.votes += 2
            elif self.votes > 0:
                self.votes -= 1
        if noticeable and _agree(seen, claimed):
            self.votes -= 2
        elif noticeable and self.votes < 0:
            self.votes += 1

        # Whole turns about a level axis cannot leave gravity where it was.
        level_turn = noticeable and 2 * size > vector.norm(turn) * (ONE >> 16)
        alive = self.trusts_gravity and not vector.is_zero(seen)  # a frozen reading shows nothing
        if alive and unaccelerated and level_turn and 4 * vector.norm(seen) < size:
            start = self.unseen_turn if self.unseen_windows > 0 else vector.zero()
            self.unseen_turn = vector.add(start, claimed)
            self.unseen_windows += 1
        else:
            self.unseen_windows = 0
        unseen = self.unseen_windows >= 30 and vector.norm(self.unseen_turn) > 720 * _DEGREE

        if unaccelerated and vector.largest(rate) > _BEYOND_ANY_GYRO:
            self.impossible_windows += 1
        self._watch_like_a_vehicle(
            rate, size, unaccelerated and 4 * vector.norm(seen) < max(size, 24 * _DEGREE)
        )
        shown = unseen or self.impossible_windows >= 30 or self.suspicion >= 64
        self.in_degrees = shown or self.votes >= _VOTES
        self.confirmed = self.votes <= -2 * _VOTES

    def _watch_like_a_vehicle(self, rate: Vec, claimed: i64, gravity_still: bool) -> None:
        """On wheels, degrees show as wild rates that the accelerometer does not feel.

        So do a drone's flips, but its gyro is quiet before take-off. Noise in degrees never is.
        """
        self.been_quiet = self.been_quiet or 0 < self.jitter_sum < self.count * _QUIET
        wild = claimed > 17 * _DEGREE or vector.norm(rate) > 6 * RATE_ONE
        if (
            wild
            and gravity_still
            and self.trusts_gravity
            and self.jitter_sum > 0
            and not self.been_quiet
        ):
            self.suspicion += 4
        else:
            self.suspicion = max(0, self.suspicion - 1)

    def _look_for_unreported_turn(self, accel: Vec, seen: Vec) -> None:
        if vector.is_zero(self.first_accel):
            self.first_accel = accel
        if _DEGREE // 4 < vector.norm(seen) < 20 * _DEGREE:
            self.moving_windows += 1
        size = vector.norm(self.first_accel)
        # Acceleration would have changed the size as well as the direction.
        same_size = magnitude(vector.norm(accel) - size) < div(size, 40)
        far = 3 * vector.norm(vector.sub(accel, self.first_accel)) > size
        self.absent = self.absent or (same_size and far and self.moving_windows >= 5)


def _agree(seen: Vec, expected: Vec) -> bool:
    return 2 * vector.norm(vector.sub(seen, expected)) < vector.norm(expected)
