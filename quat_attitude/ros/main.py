"""The `attitude_node` program."""

from __future__ import annotations

import signal
import sys
import threading

import rclpy
from rclpy.exceptions import ParameterException
from rclpy.executors import SingleThreadedExecutor
from rclpy.logging import get_logger
from rclpy.signals import SignalHandlerOptions

from quat_attitude.params import NODE
from quat_attitude.ros.node import AttitudeNode
from quat_attitude.settings import SettingError


def main() -> int:
    # rclpy's own handlers would end the context before the last messages are out.
    signals: list[int] = []
    under_nohup = signal.getsignal(signal.SIGHUP) == signal.SIG_IGN
    stops = [signal.SIGINT, signal.SIGTERM, *([] if under_nohup else [signal.SIGHUP])]
    for number in stops:
        signal.signal(number, lambda caught, _: signals.append(caught))
    try:
        rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
        attitude = AttitudeNode()
    # rclpy raises RuntimeError for a file that it cannot parse, and for a QoS that it has not.
    except (SettingError, ParameterException, RuntimeError) as error:
        get_logger(NODE).fatal(str(error))
        rclpy.try_shutdown()
        return 2

    executor = SingleThreadedExecutor()
    executor.add_node(attitude.node)
    done = threading.Event()
    finish = attitude.node.create_guard_condition(done.set)

    def serve() -> None:
        while not done.is_set():
            executor.spin_once()

    services = threading.Thread(target=serve, daemon=True)
    services.start()
    attitude.run(lambda: bool(signals))
    finish.trigger()
    services.join()
    executor.shutdown()
    attitude.node.destroy_node()
    rclpy.shutdown()
    # Python restores the default handlers as it exits, and launch often signals twice.
    for number in stops:
        signal.signal(number, signal.SIG_IGN)
    return 0


if __name__ == "__main__":
    sys.exit(main())
