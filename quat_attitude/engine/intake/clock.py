"""The stream's clock: turns stamps, however odd, into time steps."""

from typing import Final

from quat_attitude.core.scalar import MILLISECOND, SECOND, clamp, div, magnitude
from quat_attitude.core.word import i64
from quat_attitude.engine.checkpoint import Checkpoint
from quat_attitude.engine.config import Config

# What to do with a sample.
STEP: Final = 0  # integrate it over `step_ns`
GAP: Final = 1  # use it, but do not integrate the `gap_ns` before it
REWIND: Final = 2  # time starts again from it
HOLD: Final = 3  # its stamp is surprising: the next sample will tell whether it is true
REPEATED: Final = 4
OUT_OF_ORDER: Final = 5
OUTLIER: Final = 6

_LATE_AT_MOST: Final[i64] = 50 * MILLISECOND  # further back than this is a jump, not a late sample
_SLOWEST_NS: Final[i64] = 110 * MILLISECOND
_DROPOUT_NS: Final[i64] = 200 * MILLISECOND
_FROZEN_AFTER: Final[i64] = 100 * MILLISECOND
_FASTEST_NS: Final[i64] = 110_000
_PACE_NS: Final[i64] = 50 * MILLISECOND
_FURTHEST_NS: Final[i64] = 86_400 * SECOND
_WRONG_PACE: Final = 100  # no simulation or playback is this far from real time


class Pace:
    """Detects stamps that run a thousand times too slow or too fast for their arrivals."""

    def __init__(self) -> None:
        self.arrival_ns: i64 = 0
        self.stamp_ns: i64 = 0
        self.count: i64 = 0  # of samples since those
        self.probation: i64 = 0  # how many more spans must be right before the stamps are trusted

    def wrong(self, config: Config, arrival_ns: i64, stamp_ns: i64, last_ns: i64) -> bool:
        waited, step = arrival_ns - self.arrival_ns, stamp_ns - self.stamp_ns
        self.count += 1
        if magnitude(waited) >= _PACE_NS and self.count >= 4:
            slow = 0 < step < min(waited // _WRONG_PACE, self.count * _FASTEST_NS)
            fast = step // _WRONG_PACE > waited > 0 and stamp_ns - last_ns > config.max_step_ns
            self.probation = (
                3
                if slow or (fast and step // 2 > stamp_ns - last_ns)
                else max(0, self.probation - 1)
            )
            self.arrival_ns, self.stamp_ns, self.count = arrival_ns, stamp_ns, 0
        return self.probation > 0


class Clock:
    """Judges each stamp against the last accepted one."""

    def __init__(self) -> None:
        self.started = False
        self.stamp_ns: i64 = 0  # of the last accepted sample
        self.arrival_ns: i64 = 0  # likewise
        self.step_ns: i64 = 0
        self.dropout = False  # that step is many periods long, though under max_dt
        self.gap_ns: i64 = 0
        self.period_ns: i64 = 0  # the usual step; 0 until one has been seen
        self.holding = False
        self.last_stamp_ns: i64 = 0  # of the last sample, accepted or not
        self.last_arrival_ns: i64 = 0  # when that stamp first came
        self.repeats: i64 = 0
        self.by_arrival = False
        self.pace = Pace()
        self.regular = False  # the last stamp was about constant_dt on

    def resolve(self, config: Config, stamp_ns: i64) -> i64:
        """Judge the held sample by the stamp that follows it. HOLD means still undecided."""
        held = self.last_stamp_ns
        if stamp_ns == held:
            return OUTLIER if self.repeats > 1 else HOLD
        if held > self.stamp_ns:
            return self._accept_held(config) if stamp_ns > held else self._reject_held()
        carries_on = held < stamp_ns <= self.stamp_ns and stamp_ns - held <= config.max_step_ns
        return self._accept_held(config) if carries_on else self._reject_held()

    def release(self, config: Config) -> i64:
        """Judge the held sample when none follows: only an ordinary step is accepted."""
        if 0 < self.last_stamp_ns - self.stamp_ns <= config.max_step_ns:
            return self._accept_held(config)
        return self._reject_held()

    def judge(self, config: Config, arrival_ns: i64, stamp_ns: i64) -> i64:
        """Judge a new sample, once any held one has been resolved."""
        off_pace = self.pace.wrong(config, arrival_ns, stamp_ns, self.last_stamp_ns)
        repeated = self.started and stamp_ns == self.last_stamp_ns
        if repeated:
            self.repeats += 1
            self.holding = self.holding and self.repeats <= 2
            waited = arrival_ns - self.last_arrival_ns
            patience = _FROZEN_AFTER if self.period_ns > 0 else 0
            if waited > 0 and (stamp_ns == 0 or (self.repeats > 2 and waited > patience)):
                self.by_arrival = True
                self.holding = False
        else:
            # Stamps of whole seconds do change, but only two changes in a row make a clock.
            self.by_arrival = self.by_arrival and self.repeats > 0
            self.repeats = 0
            self.last_stamp_ns, self.last_arrival_ns = stamp_ns, arrival_ns

        waited, step = arrival_ns - self.arrival_ns, stamp_ns - self.stamp_ns
        if not self.started:
            self.started = True
            return self._accept(config, arrival_ns, stamp_ns, 0)
        if config.constant_step_ns > 0:
            self.by_arrival = False
            # Arrival shows a stop, unless the stamps say that it was only the recording's.
            stop = waited if waited != 0 else step if self.regular else 0
            self.regular = 0 < step <= 2 * config.constant_step_ns
            stopped = (
                stop > max(config.max_step_ns, 4 * config.constant_step_ns) and not self.regular
            )
            return self._accept(
                config, arrival_ns, stamp_ns, stop if stopped else config.constant_step_ns
            )
        self.by_arrival = self.by_arrival or off_pace
        if self.by_arrival:
            return self._accept(config, arrival_ns, stamp_ns, waited) if waited else REPEATED
        if repeated or step == 0:
            return REPEATED
        usual = min(config.max_step_ns, 4 * self.period_ns if self.period_ns > 0 else _SLOWEST_NS)
        if step > 0 and (step <= usual or magnitude(waited - step) < step // 4):
            return self._accept(config, arrival_ns, stamp_ns, step)
        if step < 0 and -step <= _LATE_AT_MOST:
            return OUT_OF_ORDER
        self.holding = True
        return HOLD

    def ahead(self, config: Config, stamp_ns: i64) -> i64:
        """Give by how much a stamp lies after the last sample, or 0 if there is no telling."""
        if stamp_ns == 0 or not self.started:
            return 0
        if config.constant_step_ns > 0:
            return config.constant_step_ns
        return clamp(stamp_ns - self.stamp_ns, _FURTHEST_NS)

    def record(self, checkpoint: Checkpoint) -> None:
        checkpoint.clock_started, checkpoint.timed_by_arrival = self.started, self.by_arrival
        checkpoint.stamp_ns, checkpoint.arrival_ns = self.stamp_ns, self.arrival_ns
        checkpoint.period_ns = self.period_ns

    def resume(self, checkpoint: Checkpoint) -> None:
        self.started, self.by_arrival = checkpoint.clock_started, checkpoint.timed_by_arrival
        self.stamp_ns = self.last_stamp_ns = checkpoint.stamp_ns
        self.arrival_ns = self.last_arrival_ns = checkpoint.arrival_ns
        self.period_ns = checkpoint.period_ns

    def _accept_held(self, config: Config) -> i64:
        self.holding = False
        step = self.last_stamp_ns - self.stamp_ns
        return self._accept(config, self.last_arrival_ns, self.last_stamp_ns, step)

    def _reject_held(self) -> i64:
        self.holding = False
        return OUTLIER

    def _accept(self, config: Config, arrival_ns: i64, stamp_ns: i64, step: i64) -> i64:
        self.stamp_ns, self.arrival_ns = stamp_ns, arrival_ns
        self.step_ns, self.dropout = 0, False
        if step < 0:
            self.gap_ns = self.period_ns
            return REWIND
        if step > max(config.max_step_ns, config.constant_step_ns):
            self.gap_ns = step
            return GAP
        self.step_ns = step
        self.dropout = step > max(_DROPOUT_NS, 8 * self.period_ns) and self.period_ns > 0
        self.period_ns += div(step - self.period_ns, 16) if self.period_ns > 0 else step
        return STEP
