"""The other end of the node's topics, on real rclpy."""

import os
import signal
import subprocess
import sys
import tempfile
import time
import uuid
from contextlib import contextmanager

import numpy as np
import rclpy
import yaml
from diagnostic_msgs.msg import DiagnosticArray
from geometry_msgs.msg import TransformStamped
from rcl_interfaces.srv import SetParameters
from rclpy.executors import SingleThreadedExecutor
from rclpy.parameter import Parameter
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy
from std_srvs.srv import Trigger

from quat_attitude.ros.ports import message_class
from quat_attitude.wire import topics

PATIENCE_S = 120  # generous, for emulated machines; no test measures time
NODE = "-m", "quat_attitude.ros.main"
# A node whose commands keep their samples' stamps, by which a test can tell them apart.
SAMPLE_STAMPS = """
from quat_attitude.ros import main
from quat_attitude.wire import inputs, outputs
outputs._SAME_TIME_NS = 10**20
"""
STAMPING_NODE = "-c", f"{SAMPLE_STAMPS}main.main()"

# A child inherits what is ignored: SIGHUP under nohup, and SIGINT in a background job.
# `preexec_fn` could undo that in the child, but it may deadlock beside DDS's threads.
signal.signal(signal.SIGHUP, signal.SIG_DFL)
signal.signal(signal.SIGINT, signal.default_int_handler)


def unique_namespace():
    return f"/test_{uuid.uuid4().hex[:8]}"


def fill(message, names, values):
    for name, value in zip(names, values, strict=True):
        setattr(message, name, float(value))


def stamped(topic, stamp_ns, frame="imu_link", kind=""):
    message = message_class(topic, kind)()
    message.header.stamp.sec, message.header.stamp.nanosec = divmod(int(stamp_ns), 10**9)
    message.header.frame_id = frame
    return message


def imu_message(stamp_ns, gyro, accel, frame="imu_link"):
    message = stamped(topics.RAW, stamp_ns, frame)
    fill(message.angular_velocity, "xyz", gyro)
    fill(message.linear_acceleration, "xyz", accel)
    return message


def aid_message(event, kind="", frame="odom"):
    """Give the message for an event of odometry, a receiver or a magnetometer."""
    row, _, stamp_ns, values = event
    message = stamped(row.topic, stamp_ns, frame, kind)
    if row.topic == topics.FIX:
        fill(message, ("latitude", "longitude", "altitude"), values[:3])
    elif row.topic == topics.MAG:
        fill(message.magnetic_field, "xyz", values)
    else:
        fill(getattr(message.twist, "twist", message.twist).linear, "xyz", values[:3])
    return message


def transforms(turns):
    """Give the message for /tf_static, from each frame's wxyz in base_link."""
    message = message_class(topics.TF_STATIC)()
    for child, wxyz in turns.items():
        message.transforms.append(TransformStamped(child_frame_id=child))
        message.transforms[-1].header.frame_id = "base_link"
        fill(message.transforms[-1].transform.rotation, "wxyz", wxyz)
    return message


def stamp_of(message):
    return message.header.stamp.sec * 10**9 + message.header.stamp.nanosec


def wxyz_of(messages, field="quaternion"):
    return np.array([[getattr(getattr(m, field), part) for part in "wxyz"] for m in messages])


def xyz_of(vector):
    return vector.x, vector.y, vector.z


class Rig:
    def __init__(self, namespace):
        self.namespace = namespace
        self.context = rclpy.Context()
        rclpy.init(args=[], context=self.context)
        self.node = rclpy.create_node("rig", namespace=namespace, context=self.context)
        self.executor = SingleThreadedExecutor(context=self.context)
        self.executor.add_node(self.node)
        self.publishers = {}
        self.diagnostics = []
        self._diagnostics_reader = self._subscribe_to_diagnostics()

    def close(self):
        self.executor.shutdown()
        self.node.destroy_node()
        self.context.shutdown()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.close()

    def _subscribe_to_diagnostics(self):
        return self.node.create_subscription(DiagnosticArray, "/diagnostics", self._diagnose, 100)

    def _diagnose(self, message):
        if message.status and self.namespace.strip("/") in message.status[0].name:
            self.diagnostics.append(message.status)

    def wait(self, done, meanwhile=lambda: None):
        deadline = time.monotonic() + PATIENCE_S
        while not done():
            assert time.monotonic() < deadline, f"gave up waiting; {self.diagnostics[-1:]}"
            meanwhile()
            self.executor.spin_once(timeout_sec=0.02)

    def idle(self, seconds):
        end = time.monotonic() + seconds
        self.wait(lambda: time.monotonic() > end)

    def listen(self, topic, name=None, best_effort=False):
        """Give a list that fills with the topic's messages."""
        qos, received = QoSProfile(depth=20_000), []
        if best_effort:
            qos.reliability = ReliabilityPolicy.BEST_EFFORT
        if topic in (topics.GIMBAL_LOCK, topics.STATUS):
            qos.durability = DurabilityPolicy.TRANSIENT_LOCAL
        self.node.create_subscription(message_class(topic), name or topic, received.append, qos)
        return received

    def advertise(self, topic, name, kind="", best_effort=False):
        qos = QoSProfile(depth=5000)
        if best_effort:
            qos.reliability = ReliabilityPolicy.BEST_EFFORT
        else:
            qos.durability = DurabilityPolicy.TRANSIENT_LOCAL
        self.publishers[topic] = self.node.create_publisher(message_class(topic, kind), name, qos)

    def connect(self, *inputs, best_effort=False, names=None, kinds=None):
        """Publish on these topics, and wait until the node has had time to match everything."""
        for topic in inputs:
            name, kind = (names or {}).get(topic, topic), (kinds or {}).get(topic, "")
            self.advertise(topic, name, kind, best_effort)
        self.wait(lambda: all(p.get_subscription_count() for p in self.publishers.values()))
        # Diagnostics that were queued before now would say nothing about discovery.
        self.node.destroy_subscription(self._diagnostics_reader)
        self._diagnostics_reader = self._subscribe_to_diagnostics()
        received = len(self.diagnostics)
        self.wait(lambda: len(self.diagnostics) > received + 1)

    def send(self, topic, message):
        self.publishers[topic].publish(message)

    def aim(self, wxyz, frame="odom", rate=(0, 0, 0)):
        """Send a set-point, in the type with which the topic was advertised."""
        message = self.publishers[topics.SETPOINT].msg_type()
        message.header.frame_id = frame
        if hasattr(message, "twist"):
            message.child_frame_id = "target"
            fill(message.pose.pose.orientation, "wxyz", wxyz)
            fill(message.twist.twist.angular, "xyz", rate)
        elif hasattr(message, "pose"):
            fill(message.pose.orientation, "wxyz", wxyz)
        else:
            fill(message.quaternion, "wxyz", wxyz)
        self.send(topics.SETPOINT, message)

    def play(self, motion, received, frame="imu_link", mag=False, each=lambda: None, aids=None):
        """Send samples that are all expected to come out, never far ahead of the output.

        `aids` has topics and messages to send after the samples with some stamps.
        """
        start = len(received)
        for i, stamp_ns in enumerate(motion.stamp_ns):
            self.send(topics.RAW, imu_message(stamp_ns, motion.gyro[i], motion.accel[i], frame))
            if mag:
                field = stamped(topics.MAG, stamp_ns)
                fill(field.magnetic_field, "xyz", motion.mag[i])
                self.send(topics.MAG, field)
            for topic, message in (aids or {}).get(stamp_ns, ()):
                self.send(topic, message)
            each()
            self.wait(lambda i=i: len(received) > start + i - 10)
        self.wait(lambda: len(received) >= start + len(motion.stamp_ns))

    def steer(self, sample, commands):
        """Send a sample, and give the rates that are commanded next."""
        count = len(commands)
        self.send(topics.RAW, imu_message(*sample))
        self.wait(lambda: len(commands) > count)
        return xyz_of(commands[-1].twist.angular)

    def call(self, kind, service, request, node="quat_attitude"):
        client = self.node.create_client(kind, f"{node}/{service}")
        assert client.wait_for_service(PATIENCE_S)
        self.idle(0.3)  # the reply's topic matches a little after the request's
        future = client.call_async(request)
        self.wait(future.done)
        return future.result()

    def trigger(self, service):
        assert self.call(Trigger, service, Trigger.Request()).success

    def set_parameter(self, name, value):
        request = SetParameters.Request(
            parameters=[Parameter(name, value=value).to_parameter_msg()]
        )
        return self.call(SetParameters, "set_parameters", request).results[0]

    def status(self, text=""):
        """Wait for a diagnostic that says this, and give it with its values."""
        start = len(self.diagnostics)
        self.wait(lambda: any(text in each[0].message for each in self.diagnostics[start:]))
        statuses = next(each for each in self.diagnostics[start:] if text in each[0].message)
        return statuses[0], {v.key: float(v.value) for each in statuses for v in each.values}

    def control(self, text):
        """Wait until the controller's status says this, and give it."""
        start = len(self.diagnostics)
        self.wait(lambda: any(text in each[2].message for each in self.diagnostics[start:]))
        return next(each[2] for each in self.diagnostics[start:] if text in each[2].message)


class NodeProcess:
    def __init__(self, namespace, parameters, remaps=(), files=(), program=NODE):
        command = [sys.executable, *program, "--ros-args"]
        command += [each for path in files for each in ("--params-file", str(path))]
        for remap in (f"__ns:={namespace}", *remaps):
            command += ["-r", remap]
        for name, value in parameters.items():
            command += [
                "-p",
                f"{name}:={yaml.safe_dump([value], default_flow_style=True).strip()[1:-1]}",
            ]
        self.process = subprocess.Popen(
            command,
            stderr=subprocess.STDOUT,
            stdout=subprocess.PIPE,
            text=True,
            cwd=tempfile.gettempdir(),
        )

    def finish(self, number=None):
        """Give the exit status and the log."""
        if number and self.process.poll() is None:
            os.kill(self.process.pid, number)
        try:
            self.log = self.process.communicate(timeout=PATIENCE_S)[0]
        finally:
            self.process.kill()
        return self.process.returncode, self.log


@contextmanager
def running(remaps=(), stop=signal.SIGINT, files=(), namespace=None, program=NODE, **parameters):
    """Run the node, and insist that it ends cleanly. Afterwards the rig has its `log`."""
    namespace = namespace or unique_namespace()
    node = NodeProcess(namespace, parameters, remaps, files, program)
    try:
        with Rig(namespace) as rig:
            rig.process = node.process
            yield rig
    finally:
        status, log = node.finish(stop)
        print(log)
    rig.log = log
    assert status == 0
    assert "Traceback" not in log
