"""The demo's simulated flight, as a bag."""

from quat_attitude import simulation
from quat_attitude.offline.writers.mcap_file import McapFile
from quat_attitude.offline.writers.sqlite_file import SqliteFile
from quat_attitude.wire import topics
from quat_attitude.wire.cdr import IMU_TYPE, encode_imu


def write_flight(bag: McapFile | SqliteFile) -> None:
    flight = simulation.demo_flight()
    samples = zip(flight.stamp_ns.tolist(), flight.gyro, flight.accel, strict=True)
    for stamp_ns, gyro, accel in samples:
        message = encode_imu(stamp_ns, "imu_link", gyro, accel)
        bag.write(f"/{topics.RAW}", IMU_TYPE, stamp_ns, message)
