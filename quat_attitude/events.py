"""The pipeline's inputs. Whatever can change an output enters as one of these."""

from typing import Final

# (kind, arrival_ns, stamp_ns, values). Values are raw floats, NaN where a sensor gave none.
# Arrival is on any steady clock, and 0 throughout where it is not known.
Event = tuple[int, int, int, tuple[float, ...]]

IMU: Final = 1  # rates xyz, acceleration xyz, the driver's orientation wxyz
MAG: Final = 2  # field xyz, in tesla
SETPOINT: Final = 3  # wxyz
REFERENCE: Final = 4  # wxyz, variances about the world's xyz
MOUNTING: Final = 5  # wxyz of the sensor in the body
SILENCE: Final = 6  # the input has stopped, or the recording has ended
RESET: Final = 7
ZERO_YAW: Final = 8

VALUE_COUNTS: Final = {
    IMU: 10,
    MAG: 3,
    SETPOINT: 4,
    REFERENCE: 7,
    MOUNTING: 4,
    SILENCE: 0,
    RESET: 0,
    ZERO_YAW: 0,
}

# What a ROS stamp can hold. The difference of two times within ±this fits a word.
LATEST_NS: Final = 4_300_000_000_000_000_000
