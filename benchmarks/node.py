"""The node's cost, with imu_filter_madgwick in the same run. Needs a sourced ROS 2 workspace."""

import argparse
import struct
import subprocess
import sys
import time
import uuid
from contextlib import ExitStack, contextmanager
from pathlib import Path

import numpy as np
import psutil
import rclpy
from ament_index_python.packages import get_package_prefix
from rclpy.qos import QoSProfile
from rclpy.serialization import serialize_message

from quat_attitude import simulation
from quat_attitude.build import describe_build
from quat_attitude.ros.ports import message_class
from quat_attitude.ros.waitset import RawReader, raw_publish
from quat_attitude.wire import topics
from quat_attitude.wire.cdr import CDR_DECODERS, encode_imu

OURS = [sys.executable, "-m", "quat_attitude.ros.main"]
TURN = 400  # samples


def madgwick_program():
    folder = f"{get_package_prefix('imu_filter_madgwick')}/lib/imu_filter_madgwick"
    return f"{folder}/imu_filter_madgwick_node"


class Driver:
    """Publishes an IMU in real time, and times each sample's way back on imu/data."""

    def __init__(self, node, process, journal, odometry):
        self.process = psutil.Process(process.pid)
        self.latencies_ns, self.journal_bytes, self._sent_ns, self._stamp_ns = [], 0, {}, 10**9
        qos = QoSProfile(depth=5000)
        publisher = node.create_publisher(message_class(topics.RAW), topics.RAW, qos)
        handlers = {topics.IMU: self._receive} | ({topics.JOURNAL: self._weigh} if journal else {})
        subscriptions = [
            (node.create_subscription(message_class(topic), topic, print, qos, raw=True), handler)
            for topic, handler in handlers.items()
        ]
        self._publish, self._reader = raw_publish(publisher), RawReader(node, subscriptions)
        self._odometry = odometry and node.create_publisher(
            message_class(topics.ODOMETRY), topics.ODOMETRY, qos
        )
        while not publisher.get_subscription_count():
            time.sleep(0.1)
        time.sleep(1)
        # A robot that circles at 1 m/s.
        flight = simulation.simulate(
            lambda t: simulation.from_angles(t / 2, 0 * t, 0 * t),
            12,
            1000,
            lambda t: np.c_[np.cos(t / 2), np.sin(t / 2), 0 * t],
        ).with_noise()
        twist = message_class(topics.ODOMETRY)()
        twist.twist.twist.linear.x, twist.twist.twist.angular.z = 1.0, 0.5
        self._twist = serialize_message(twist)[12:]
        pairs = zip(flight.gyro, flight.accel, strict=True)
        self._bodies = [encode_imu(0, "imu_link", gyro, accel)[12:] for gyro, accel in pairs]

    def _receive(self, data, _):
        now_ns = time.perf_counter_ns()
        self.latencies_ns.append(now_ns - self._sent_ns.pop(CDR_DECODERS[1].read("", data)[0]))

    def _weigh(self, data, _):
        self.journal_bytes += len(data)

    def cpu_seconds(self):
        with_threads = (f"/proc/{self.process.pid}/task/{t.id}" for t in self.process.threads())
        return (
            sum(int(Path(task, "schedstat").read_text().split()[0]) for task in with_threads) / 1e9
        )

    def run(self, hz, count):
        """Give the median and p99 round trip and the CPU for each message in µs, and the losses."""
        self.latencies_ns = []
        cpu, due_ns = self.cpu_seconds(), time.perf_counter_ns()
        start_ns = due_ns
        for i in range(count):
            due_ns += 10**9 // hz
            self._stamp_ns += 10**6
            stamp = struct.pack("<iI", *divmod(self._stamp_ns, 10**9))
            message = (
                b"\0\1\0\0" + stamp + self._bodies[self._stamp_ns // 10**6 % len(self._bodies)]
            )
            self._sent_ns[self._stamp_ns] = time.perf_counter_ns()
            self._publish(message)
            if self._odometry and i % (hz // 50) == 0:
                self._listen_until(due_ns - 10**9 // hz // 2)
                self._odometry.publish(message[:12] + self._twist)
            self._listen_until(due_ns)
        cpu = self.cpu_seconds() - cpu
        self.achieved_hz = count * 1e9 / (time.perf_counter_ns() - start_ns)
        self._listen_until(time.perf_counter_ns() + min(count * 10**5, 10**9))
        median, p99 = np.percentile(self.latencies_ns, [50, 99]) / 1e3
        return median, p99, cpu / count * 1e6, count - len(self.latencies_ns)

    def _listen_until(self, due_ns):
        while True:
            ready = (
                self._reader.wait(max(0, due_ns - time.perf_counter_ns())) or self._reader.poll()
            )
            self._reader.dispatch(ready)
            if not ready and time.perf_counter_ns() >= due_ns:
                return


@contextmanager
def driving(command, journal=False, odometry=False):
    namespace = f"/n{uuid.uuid4().hex}"
    node = rclpy.create_node("driver", namespace=namespace)
    command = [*command, "--ros-args", "-r", f"__ns:={namespace}"]
    process = subprocess.Popen(
        command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, cwd="/"
    )
    try:
        driver = Driver(node, process, journal, odometry)
        driver.run(1000, 1000)
        yield driver
    finally:
        process.terminate()
        process.wait()
        node.destroy_node()


def compare(rounds):
    """The nodes take short turns, so that a host whose speed varies treats them alike."""
    madgwick = [madgwick_program(), "--ros-args", "-p", "use_mag:=false", "-p", "publish_tf:=false"]
    cases = {
        "imu_filter_madgwick": (madgwick, False, False),
        "ours": (OURS, False, False),
        "ours, with odometry at 50 Hz": (OURS, False, True),
        "ours, journal subscribed": (OURS, True, False),
    }
    results = {name: [] for name in cases}
    with ExitStack() as stack:
        drivers = {name: stack.enter_context(driving(*case)) for name, case in cases.items()}
        for name, driver in list(drivers.items()) * rounds:
            results[name].append(driver.run(1000, TURN))
        driver.journal_bytes = 0
        driver.run(1000, 10_000)
    print(f"At 1 kHz, in µs; the median of {rounds} rounds of {TURN} samples")
    theirs = np.array(results["imu_filter_madgwick"])[:, :3]
    for name, rows in results.items():
        figures = np.array(rows)[:, :3]
        medians = np.median(figures, axis=0), np.median(figures / theirs, axis=0)
        columns = zip(("median", "p99", "CPU"), *medians, strict=True)
        cells = [f"{title} {value:.0f} ({ratio:.2f}×)" for title, value, ratio in columns]
        print(f"  {name}: {', '.join(cells)}, lost {sum(r[3] for r in rows)}")
    size = driver.journal_bytes / 10_000
    print(f"  journal: {size:.0f} bytes a sample; an Imu has 324")


def endure(messages):
    with driving(OURS) as driver:
        cpu = driver.cpu_seconds()
        time.sleep(10)
        print(f"Idle: {(driver.cpu_seconds() - cpu) * 10:.2f} % of a core")
        for minute in range(1, -(-messages // 240_000) + 1):
            lost, megabytes = driver.run(4000, 240_000)[3], driver.process.memory_info().rss / 1e6
            print(
                f"{driver.achieved_hz:.0f} Hz, minute {minute}: lost {lost}, {megabytes:.1f} MB",
                flush=True,
            )


def top_rate():
    with driving(OURS) as driver:
        for hz in (1000, *range(2000, 20_001, 2000)):
            median, _, cpu, lost = driver.run(hz, 5 * hz)
            cost = f"median {median:.0f} µs, CPU {cpu:.0f} µs"
            print(f"{driver.achieved_hz:.0f} Hz: {cost}, lost {lost}", flush=True)
            if lost or median > 10_000 or driver.achieved_hz < 0.98 * hz:
                break


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "what", choices=["compare", "endure", "top-rate"], nargs="?", default="compare"
    )
    parser.add_argument("--rounds", type=int, default=30, help="for compare")
    parser.add_argument("--messages", type=int, default=2_000_000, help="for endure")
    args = parser.parse_args()
    print(describe_build())
    rclpy.init()
    if args.what == "compare":
        compare(args.rounds)
    elif args.what == "endure":
        endure(args.messages)
    else:
        top_rate()


if __name__ == "__main__":
    main()
