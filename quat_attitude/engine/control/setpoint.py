"""The attitude that the user asks for: how it moves, and how old it is."""

from typing import Final

from quat_attitude.core import quaternion, vector
from quat_attitude.core.quaternion import Quat
from quat_attitude.core.scalar import MILLISECOND, ONE, SECOND, clamp, div, magnitude
from quat_attitude.core.vector import Vec
from quat_attitude.core.word import i64
from quat_attitude.engine.checkpoint import Checkpoint
from quat_attitude.engine.config import Config

_STREAM_NS: Final[i64] = 500 * MILLISECOND  # changes that are further apart are steps
_LONGEST_NS: Final[i64] = 3600 * SECOND


class Setpoint:
    def __init__(self) -> None:
        self.present = False
        self.expires = False  # a topic's does; the setting's does not
        self.timeout_ns: i64 = 0  # as when it came: a longer one is for the next set-point
        self.expired = False  # until the next comes
        self.sent: Quat = (ONE, 0, 0, 0)
        self.attitude: Quat = (ONE, 0, 0, 0)  # as of the last sample
        self.rate: Vec = (0, 0, 0)  # Q8.24 rad/s, in its own axes
        self.new = False  # no sample has come since it did
        self.arrival_ns: i64 = 0
        self.unclocked_ns: i64 = 0  # the part of its age that only the samples' stamps show
        self.last_sample_ns: i64 = 0  # the arrival of the last sample

        self.changed = False  # since the last sample
        self.unchanged_ns: i64 = _STREAM_NS
        self.interval_ns: i64 = 0  # the usual one between changes; 0 after a step

    def take(
        self, config: Config, attitude: Quat, rate: Vec, arrival_ns: i64, ahead_ns: i64
    ) -> None:
        """Take a set-point for a time `ahead_ns` after the last sample, if arrival cannot tell."""
        self.changed = self.changed or not quaternion.equal(attitude, self.attitude)
        self.present, self.expires, self.new = True, True, True
        self.timeout_ns, self.expired = config.setpoint_timeout_ns, False
        self.sent, self.attitude, self.rate = attitude, attitude, rate
        self.arrival_ns, self.unclocked_ns = arrival_ns, -ahead_ns

    def hold(self, config: Config) -> None:
        """Take `setpoint_rpy` as the set-point."""
        self.take(config, config.setpoint, vector.zero(), 0, 0)
        self.expires = False

    def skip(self, arrival_ns: i64, gap_ns: i64) -> None:
        """Add to the age the part of a gap that the arrival times do not show."""
        missed_ns = min(gap_ns, 2 * _LONGEST_NS) - magnitude(arrival_ns - self.last_sample_ns)
        self.unclocked_ns = min(self.unclocked_ns + max(0, missed_ns), 2 * _LONGEST_NS)
        self.last_sample_ns, self.unchanged_ns = arrival_ns, _STREAM_NS

    def follow(
        self, config: Config, arrival_ns: i64, lag_ns: i64, step_ns: i64, gap_ns: i64
    ) -> None:
        """Move on to the time of a sample. Arrival times may stand still, as /clock can."""
        waited_ns = magnitude(arrival_ns - self.last_sample_ns)
        self.unclocked_ns = (
            self.unclocked_ns + step_ns if waited_ns == 0 else max(0, self.unclocked_ns - waited_ns)
        )
        self.last_sample_ns = arrival_ns
        self._age(config, arrival_ns + lag_ns)
        if not (vector.is_zero(self.rate) or self.expired):
            age_ns = arrival_ns - self.arrival_ns + self.unclocked_ns
            self.attitude = moved(
                self.attitude, self.rate, age_ns if self.new else step_ns + gap_ns
            )
        self.new = False
        self._time_changes(step_ns)

    def just_changed(self) -> bool:
        return self.unchanged_ns == 0

    def record(self, checkpoint: Checkpoint) -> None:
        checkpoint.has_setpoint, checkpoint.setpoint = self.present, self.attitude
        checkpoint.setpoint_rate, checkpoint.setpoint_expires = self.rate, self.expires
        checkpoint.setpoint_arrival_ns = self.arrival_ns - self.unclocked_ns
        checkpoint.setpoint_expired = self.expired

    def resume(self, config: Config, checkpoint: Checkpoint) -> None:
        self.timeout_ns, self.expired = config.setpoint_timeout_ns, checkpoint.setpoint_expired
        self.sent = checkpoint.setpoint
        self.present, self.attitude = checkpoint.has_setpoint, checkpoint.setpoint
        self.rate, self.expires = checkpoint.setpoint_rate, checkpoint.setpoint_expires
        self.arrival_ns, self.last_sample_ns = checkpoint.setpoint_arrival_ns, checkpoint.arrival_ns

    def _age(self, config: Config, now_ns: i64) -> None:
        """A held set-point keeps the attitude that was sent. Its rate lasts while more come."""
        age_ns = magnitude(now_ns - self.arrival_ns) + magnitude(self.unclocked_ns)
        if self.expires and (
            0 < self.timeout_ns < age_ns or 0 < config.setpoint_timeout_ns < age_ns
        ):
            self.expired = True
        elif self.timeout_ns == 0 and age_ns > _STREAM_NS:
            self.attitude, self.rate = self.sent, vector.zero()

    def _time_changes(self, step_ns: i64) -> None:
        since_ns = self.unchanged_ns = min(self.unchanged_ns + step_ns, _STREAM_NS)
        if self.changed:
            usual_ns = self.interval_ns if self.interval_ns > 0 else since_ns
            self.interval_ns = (
                usual_ns + div(since_ns - usual_ns, 4) if since_ns < _STREAM_NS else 0
            )
            self.changed, self.unchanged_ns = False, 0


def moved(attitude: Quat, rate: Vec, duration_ns: i64) -> Quat:
    """Turn at a Q8.24 rate of up to 128 rad/s, in the attitude's own axes."""
    microseconds = div(clamp(duration_ns, _LONGEST_NS), 1000)
    half = vector.divided(vector.times(rate, microseconds), 1_000_000 * 2 // 64)  # Q24 to Q30
    return quaternion.renormalize(quaternion.multiply(attitude, quaternion.exp(half)))
