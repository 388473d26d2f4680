"""What has happened to a stream so far. No output depends on it, and resets leave it alone."""

from quat_attitude.core.word import i64


class Counts:
    def __init__(self) -> None:
        self.samples: i64 = 0
        self.accepted: i64 = 0
        self.elapsed_ns: i64 = 0  # never runs back, and a gap adds ten seconds at most

        # Why samples were dropped.
        self.non_finite: i64 = 0
        self.repeated_stamp: i64 = 0
        self.backward_stamp: i64 = 0
        self.wild_stamp: i64 = 0
        self.no_orientation: i64 = 0
        self.no_mounting: i64 = 0

        self.gaps: i64 = 0
        self.longest_gap_ns: i64 = 0
        self.dropouts: i64 = 0  # long steps that were still integrated
        self.time_jumps: i64 = 0
        self.resets: i64 = 0
        self.timed_by_arrival: i64 = 0
        self.bad_accel: i64 = 0
        self.clipped: i64 = 0
        self.gimbal_warnings: i64 = 0

        self.mags: i64 = 0
        self.bad_mags: i64 = 0
        self.odometries: i64 = 0
        self.bad_odometries: i64 = 0
        self.velocities: i64 = 0
        self.bad_velocities: i64 = 0
        self.bad_setpoints: i64 = 0
        self.references: i64 = 0
        self.bad_references: i64 = 0
        self.untimely_references: i64 = 0
        self.outlying_references: i64 = 0
        self.realignments: i64 = 0

    def total_dropped(self) -> i64:
        stamps = self.repeated_stamp + self.backward_stamp + self.wild_stamp
        return stamps + self.non_finite + self.no_orientation + self.no_mounting

    def dropped(self) -> dict[str, int]:
        """Give the number of dropped samples for each reason."""
        return {
            "non_finite": self.non_finite,
            "repeated_stamp": self.repeated_stamp,
            "backward_stamp": self.backward_stamp,
            "wild_stamp": self.wild_stamp,
            "no_orientation": self.no_orientation,
            "no_mounting": self.no_mounting,
        }
