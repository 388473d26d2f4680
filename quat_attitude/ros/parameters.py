"""Settings as ROS parameters."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from rcl_interfaces.msg import FloatingPointRange, ParameterDescriptor, SetParametersResult

from quat_attitude.settings import IGNORED, SPECS, SettingError, Settings, describe_unknown

_ROS_OWN = ("qos_overrides.", "start_type_description_service")


def read(node: Any) -> Settings:
    """Declare every setting on a node that has declared its overrides automatically."""
    given = {
        name: parameter.value
        for name, parameter in node.get_parameters_by_prefix("").items()
        if not name.startswith(_ROS_OWN)
    }
    settings = Settings().updated({name: given[name] for name in given if name in SPECS})
    if ignored := [name for name in IGNORED if name in given]:
        node.get_logger().info(
            f"Ignoring imu_filter_madgwick's {', '.join(ignored)}: this filter needs no such thing."
        )
    for name in sorted(given.keys() - SPECS.keys() - set(IGNORED)):
        node.get_logger().warning(describe_unknown(name))
    for name in given.keys() - {"use_sim_time"}:
        node.undeclare_parameter(name)
    for name in SPECS:
        if name != "use_sim_time":
            value = getattr(settings, name)
            value = list(value) if isinstance(value, tuple) else value
            node.declare_parameter(name, value, _descriptor(name), ignore_override=True)
    return settings


def watch(node: Any, apply: Callable[[dict[str, object]], None]) -> None:
    """Pass changes to `apply`, which raises SettingError to refuse them."""

    def on_set(parameters: list[Any]) -> Any:
        change = {each.name: each.value for each in parameters if each.name in SPECS}
        try:
            for name in change:
                if not SPECS[name].live:
                    raise SettingError(f"{name} is read at start; restart the node to change it.")
            if change:
                apply(change)
        except SettingError as error:
            return SetParametersResult(successful=False, reason=str(error))
        return SetParametersResult(successful=True)

    node.add_on_set_parameters_callback(on_set)


def _descriptor(name: str) -> Any:
    spec = SPECS[name]
    # Dynamic typing lets `5` stand for `5.0`, and lets an optional setting be unset.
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
