"""What has happened to a stream so far. No output depends on it, and resets leave it alone."""

from quat_attitude.core.word import i64


class Counts:
    def __init__(self) -> None:
        self.samples: i64 = 0
        self.accepted: i64 = 0
        self.elapsed_ns: i64 = 0  # never runs back, and a gap adds ten seconds at most
        self.stepped_ns: i64 = 0  # the part of it that was integrated

        # Why samples were dropped.
        self.non_finite: i64 = 0
        self.repeated_stamp: i64 = 0
        self.repeated_message: i64 = 0
        self.backward_stamp: i64 = 0
        self.wild_stamp: i64 = 0
        self.no_orientation: i64 = 0
        self.no_mounting: i64 = 0
        self.other_imu: i64 = 0

        self.gaps: i64 = 0
        self.longest_gap_ns: i64 = 0
        self.dropouts: i64 = 0  # long steps that were still integrated
        self.time_jumps: i64 = 0
        self.resets: i64 = 0
        self.yaw_resets: i64 = 0  # up to the last of those. `Status` adds the ones since
        self.timed_by_arrival: i64 = 0
        self.bad_accel: i64 = 0
        self.spikes: i64 = 0
        self.backlog: i64 = 0
        self.new_imus: i64 = 0
        self.clipped: i64 = 0
        self.clipped_accel: i64 = 0
        self.gimbal_warnings: i64 = 0

        self.bad_mags: i64 = 0
        self.bad_odometries: i64 = 0
        self.bad_velocities: i64 = 0
        self.bad_setpoints: i64 = 0
        self.body_setpoints: i64 = 0
        self.foreign_setpoints: i64 = 0
        self.bad_references: i64 = 0
        self.untimely_references: i64 = 0

    def uncount_non_finite(self, count: i64) -> None:
        """Uncount messages that prove to be from an IMU that sends acceleration separately."""
        count = min(count, self.non_finite)
        self.non_finite, self.samples = self.non_finite - count, self.samples - count

    def total_dropped(self) -> i64:
        stamps = self.repeated_stamp + self.repeated_message + self.backward_stamp + self.wild_stamp
        return stamps + self.non_finite + self.no_orientation + self.no_mounting + self.other_imu

    def incidents(self) -> i64:
        """Give the sum of all that is out of the ordinary."""
        time = self.gaps + self.dropouts + self.time_jumps + self.timed_by_arrival + self.backlog
        values = self.bad_accel + self.spikes + self.clipped + self.new_imus + self.bad_mags
        values += self.clipped_accel
        aids = self.bad_odometries + self.bad_velocities + self.bad_references
        aids += self.untimely_references
        setpoints = self.bad_setpoints + self.body_setpoints + self.foreign_setpoints
        return self.total_dropped() + time + values + aids + setpoints

    def dropped(self) -> dict[str, int]:
        """Give the number of dropped samples for each reason."""
        return {
            "non_finite": self.non_finite,
            "repeated_stamp": self.repeated_stamp,
            "repeated_message": self.repeated_message,
            "backward_stamp": self.backward_stamp,
            "wild_stamp": self.wild_stamp,
            "no_orientation": self.no_orientation,
            "no_mounting": self.no_mounting,
            "other_imu": self.other_imu,
        }
