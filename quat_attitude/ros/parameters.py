"""Settings as ROS parameters."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from rcl_interfaces.msg import FloatingPointRange, ParameterDescriptor, SetParametersResult
from rclpy.node import Node
from rclpy.parameter import Parameter

from quat_attitude.params import NODE, ROS_OWN, to_ros, typed
from quat_attitude.settings import (
    IGNORED,
    SPECS,
    UNSET,
    Change,
    SettingError,
    Settings,
    describe_unknown,
)


class SettingsNode(Node):  # type: ignore[misc]
    """A node whose parameters are our settings, and which accepts its own `ros2 param dump`."""

    def __init__(self) -> None:
        super().__init__(NODE)
        given = {
            name: typed(name, parameter.value)
            for name, parameter in self._parameter_overrides.items()
            if not name.startswith(ROS_OWN)
        }
        self.at_start = Settings().updated({name: given[name] for name in given if name in SPECS})
        if ignored := ", ".join(name for name in IGNORED if name in given):
            self.get_logger().info(
                f"Ignoring imu_tools' {ignored}: this filter needs no such thing."
            )
        for name in sorted(given.keys() - SPECS.keys() - set(IGNORED)):
            self.get_logger().warning(describe_unknown(name))
        for name in SPECS:
            if name != "use_sim_time":
                value = to_ros(getattr(self.at_start, name))
                self.declare_parameter(name, value, _descriptor(name), ignore_override=True)

    def watch(self, apply: Callable[[Change], None]) -> None:
        """Pass changes to `apply`, which raises SettingError to refuse them."""

        def on_set(parameters: list[Any]) -> Any:
            try:
                if change := {each.name: each.value for each in parameters if each.name in SPECS}:
                    apply(change)
            except SettingError as error:
                return SetParametersResult(successful=False, reason=str(error))
            return SetParametersResult(successful=True)

        self.add_on_set_parameters_callback(on_set)

    def unset(self, name: str) -> None:
        self.set_parameters_atomically([Parameter(name, value=UNSET)])

    def set_parameters_atomically(self, parameter_list: list[Any]) -> Any:
        """The parameter services all come here. What is read at start may be set to itself."""
        try:
            changes = [each for each in map(_checked, parameter_list) if self._has_effect(each)]
        except SettingError as error:
            return SetParametersResult(successful=False, reason=str(error))
        if not changes:
            return SetParametersResult(successful=True)
        return super().set_parameters_atomically(changes)

    def _has_effect(self, parameter: Any) -> bool:
        name = parameter.name
        if name in IGNORED:
            return False
        if not self.has_parameter(name):
            if name.startswith(ROS_OWN):
                return True
            raise SettingError(describe_unknown(name))
        if name in SPECS and SPECS[name].live:
            return True
        if parameter.value != self.get_parameter(name).value:
            raise SettingError(f"{name} is read at start; restart the node to change it.")
        return False


def _checked(parameter: Any) -> Any:
    """Give a parameter in the one form that the node holds it in."""
    if (name := parameter.name) not in SPECS:
        return parameter
    settings = Settings().updated({name: typed(name, parameter.value)})
    return Parameter(name, value=to_ros(getattr(settings, name)))


def _descriptor(name: str) -> Any:
    spec = SPECS[name]
    # Dynamic typing lets an optional setting be unset.
    descriptor = ParameterDescriptor(
        description=spec.help,
        additional_constraints=spec.describe_range(),
        read_only=not spec.live,
        dynamic_typing=True,
    )
    if spec.low < spec.high and spec.count == 1:
        limits = FloatingPointRange(from_value=float(spec.low), to_value=float(spec.high))
        descriptor.floating_point_range = [limits]
    return descriptor
