"""How the engine and its sensors are doing, for findings and diagnostics."""

from typing import Final

from quat_attitude.core import vector
from quat_attitude.core.q24 import UNIT
from quat_attitude.core.scalar import FIELD_ONE, SECOND
from quat_attitude.core.vector import Vec
from quat_attitude.core.word import i64
from quat_attitude.engine.checkpoint import AIDS, AidRecord
from quat_attitude.engine.counts import Counts
from quat_attitude.engine.result import Result

STARTING_NS: Final[i64] = 3 * SECOND  # within which an aid that is required must give a reading

# What the controller does. From EXPIRED on, these are reasons for a command of zero.
NO_SETPOINT: Final = 0
STEERING: Final = 1
UNSURE_YAW: Final = 2  # it steers tilt alone
EXPIRED: Final = 3
NO_SAMPLES: Final = 4
BEHIND: Final = 5
UNTRUSTED: Final = 6
UNSURE_TILT: Final = 7


class Status:
    """A snapshot, except for `counts`, which is live."""

    def __init__(self, counts: Counts, latest: Result) -> None:
        self.counts = counts
        self.latest = latest  # the last attitude, with the rest as it now stands
        self.mounted = False
        self.started = False  # an attitude has been given since the last reset
        self.age_ns: i64 = 0  # of the estimate
        self.source: i64 = 0  # the one in use
        self.levelled = False
        self.gravity_present = False
        self.at_rest = False

        self.rates_in_degrees = False
        self.rates_absent = False
        self.gyro_contradicted = False  # gravity's direction disagrees with the rates
        self.gyro_wiring: Vec = (0, 0, 0)  # what would fit, as in `Wiring`; zero if unclear
        self.gyro_scale: i64 = 0  # Q16
        self.frozen = False
        self.stuck_channel: i64 = -1  # the gyro's x, y and z, then the accelerometer's
        self.split_samples = False  # rates and acceleration come in separate messages
        self.control: i64 = NO_SETPOINT

        self.aids = [AidRecord() for _ in range(AIDS)]
        self.heading_source: i64 = 0  # as in Checkpoint
        self.yaw_resets: i64 = 0  # how often yaw has had a new zero
        self.conflict: i64 = 0  # a binary angle between two sources of heading
        self.conflicting: tuple[i64, i64] = (0, 0)  # those two
        self.reference_tilt: i64 = 0  # the binary angle from its frame's z to up
        self.north_known = False  # from GNSS
        self.climb_reversed = False  # GNSS has up and down swapped
        self.ahead: Vec = (UNIT, 0, 0)  # Q24: the velocity for each m/s of odometry
        self.tilt_from_reference = False
        self.field_disturbed = False

        # Once the magnetometer is confirmed by rotation: Q12.20 µT, times two to the exponent.
        self.mag_exponent: i64 = 0
        self.field_strength: i64 = 0
        self.iron: Vec = (0, 0, 0)  # on top of the stated offset
        self.iron_stddev: Vec = (0, 0, 0)

    def signature(self) -> list[int]:
        """Give numbers that change whenever a finding may have."""
        counts, latest = self.counts, self.latest
        flags = (self.started, self.gravity_present, self.rates_in_degrees, self.rates_absent)
        more = (self.gyro_contradicted, self.frozen, self.split_samples, latest.accel_in_g)
        others = (self.north_known, self.climb_reversed, self.tilt_from_reference)
        aids = [n for a in self.aids for n in a.signature()]
        return [
            *flags,
            *more,
            *others,
            counts.incidents(),
            latest.accel_per_g > 0,
            self.source,
            self.control,
            self.stuck_channel,
            *self.gyro_wiring,
            self.age_ns < SECOND,
            self.age_ns < STARTING_NS,
            self.conflict != 0,
            *aids,
            vector.largest(self.iron) // (4 * FIELD_ONE),
        ]
