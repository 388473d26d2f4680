"""Replay's speed against the script a user would write, and its memory on long bags."""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import vqf
from rosbags.highlevel import AnyReader
from rosbags.rosbag2 import StoragePlugin, Writer
from rosbags.typesys import Stores, get_typestore

from quat_attitude import estimate, simulation
from quat_attitude.build import describe_build
from quat_attitude.offline.options import Options
from quat_attitude.offline.replay import Replay, reading
from quat_attitude.offline.writers.csv_file import CsvWriter
from quat_attitude.wire import topics
from quat_attitude.wire.cdr import IMU_TYPE, Encoder

FLIGHT = simulation.simulate(simulation.loop, 12, 1000).with_noise()


def write_bag(path, samples, plugin, every=1):
    encode, blank = Encoder("imu_link", 37), [0.0] * 9
    pairs = zip(FLIGHT.gyro.tolist(), FLIGHT.accel.tolist(), strict=True)
    rows = [[0, 0, 0, 1, -1, *blank[1:], *gyro, *blank, *accel, *blank] for gyro, accel in pairs]
    with Writer(path, version=8, storage_plugin=plugin) as bag:
        types = get_typestore(Stores.ROS2_HUMBLE)
        imu = bag.add_connection(f"/{topics.RAW}", IMU_TYPE, typestore=types)
        for i in range(samples):
            stamp_ns = simulation.START_NS + i * every * 10**6
            bag.write(imu, stamp_ns, encode(stamp_ns, rows[i * every % len(rows)]))
    return path


def script(path):
    gyro, accel = [], []
    with AnyReader([path]) as reader:
        for connection, _, data in reader.messages():
            message = reader.deserialize(data, connection.msgtype)
            rate, force = message.angular_velocity, message.linear_acceleration
            gyro.append((rate.x, rate.y, rate.z))
            accel.append((force.x, force.y, force.z))
    return vqf.VQF(0.001).updateBatch(np.array(gyro), np.array(accel))["quat6D"]


def ours(path, csv=False):
    with reading(path) as stack:
        sinks = [CsvWriter(path.parent / "out.csv", stack, q16=False)] if csv else []
        return Replay(path, stack, Options()).run(sinks)


def best_us(work, samples):
    times = []
    for _ in range(3):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return min(times) / samples * 1e6


def compare(folder, samples=200_000):
    for plugin in StoragePlugin:
        bag = write_bag(folder / plugin.name, samples, plugin)
        theirs = best_us(lambda bag=bag: script(bag), samples)
        plain = best_us(lambda bag=bag: ours(bag), samples)
        written = best_us(lambda bag=bag: ours(bag, csv=True), samples)
        print(
            f"{plugin.name}, µs a sample: rosbags and vqf {theirs:.1f}; ours {plain:.1f} "
            f"({plain / theirs:.2f}×), or {written:.1f} with a CSV written"
        )


def measure(folder, bag, *options):
    command = [sys.executable, "-m", "quat_attitude", "replay", bag, *options]
    start = time.perf_counter()
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL, cwd=folder)
    _, status, usage = os.wait4(process.pid, 0)
    assert status == 0
    return f"{time.perf_counter() - start:.1f} s, {usage.ru_maxrss / 1000:.0f} MB"


def scale(folder, samples):
    for count in (samples // 10, samples):
        bag = write_bag(folder / str(count), count, StoragePlugin.MCAP)
        print(f"{count:,} samples with --plot: {measure(folder, bag, '--plot', 'sheet.png')}")


def smooth(folder, hours):
    bag = write_bag(folder / "long", round(hours * 3600 * 200), StoragePlugin.MCAP, every=5)
    print(f"{hours:g} h at 200 Hz with --smooth: {measure(folder, bag, '--smooth')}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--samples", type=int, default=10**7, help="in the long bag (360 B each)")
    parser.add_argument("--arrays-only", action="store_true", help="time estimate() alone")
    parser.add_argument("--smooth", type=float, metavar="HOURS", help="only smooth so long a bag")
    args = parser.parse_args()
    if args.smooth:
        with tempfile.TemporaryDirectory() as folder:
            return smooth(Path(folder), args.smooth)
    print(describe_build())
    us = best_us(lambda: estimate(FLIGHT.stamp_ns, FLIGHT.gyro, FLIGHT.accel), len(FLIGHT.gyro))
    print(f"estimate() at 1 kHz: {us:.1f} µs a sample, {us / 10:.2f} % of a core")
    if not args.arrays_only:
        with tempfile.TemporaryDirectory() as folder:
            scale(Path(folder), args.samples)
            compare(Path(folder))
    return None


if __name__ == "__main__":
    main()
