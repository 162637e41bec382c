"""`Settings` as ROS parameters."""

from __future__ import annotations

import array
import difflib
from collections.abc import Iterable
from operator import attrgetter
from typing import Any, TypeVar

from rcl_interfaces.msg import FloatingPointRange, IntegerRange, ParameterDescriptor
from rclpy.node import Node
from rclpy.parameter import Parameter

from rgbir_perception.core.settings import Declaration, Settings

S = TypeVar("S", bound=Settings)


def declare_settings(node: Node, defaults: S) -> S:
    """Declares a parameter for each setting, and returns them as the node was given them."""
    declared = dict(defaults.declarations())
    given = node._parameter_overrides
    for name in given.keys() - declared.keys():
        # No error, since a file may hold other nodes' parameters under `/**`.
        if not node.has_parameter(name):
            likely = "".join(f"; try {n}" for n in difflib.get_close_matches(name, declared, 1))
            node.get_logger().warning(f"{name} is not a parameter, and is ignored{likely}")
    settings = defaults.updated(changes(defaults, given.values()))
    for name, declaration in declared.items():
        value = parameter_value(attrgetter(name)(settings))
        node.declare_parameter(name, value, _descriptor(declaration), ignore_override=True)
    return settings


def changes(settings: Settings, parameters: Iterable[Parameter]) -> dict[str, Any]:
    """The values of those parameters that are settings, and differ from the present ones."""
    declared = dict(settings.declarations())
    values = {
        parameter.name: _setting_value(parameter.value, declared[parameter.name])
        for parameter in parameters
        if parameter.name in declared
    }
    return {name: value for name, value in values.items() if value != attrgetter(name)(settings)}


def parameter_value(value: Any) -> Any:
    """ROS cannot tell the type of an empty list, so `[""]` stands for one."""
    return (list(value) or [""]) if isinstance(value, tuple) else value


def _setting_value(value: Any, declaration: Declaration) -> Any:
    if isinstance(value, str) and declaration.default == ():
        value = [value]
    if isinstance(value, list | tuple | array.array):
        return tuple(item for item in value if item != "")
    if value is None and declaration.default == ():  # What `[]` in a parameter file becomes.
        return ()
    if type(value) is int and isinstance(declaration.default, float):
        return float(value)
    return value


def _descriptor(declaration: Declaration) -> ParameterDescriptor:
    # The settings check types themselves; unlike ROS, they take 1 for 1.0.
    descriptor = ParameterDescriptor(description=declaration.meaning, dynamic_typing=True)
    constraints = [f"One of {', '.join(declaration.choices)}."] if declaration.choices else []
    if not declaration.live:
        constraints.append("Can be changed only while the node is unconfigured.")
    descriptor.additional_constraints = " ".join(constraints)
    if declaration.limits:
        low, high = map(type(declaration.default), declaration.limits)
        if isinstance(declaration.default, float):
            descriptor.floating_point_range = [FloatingPointRange(from_value=low, to_value=high)]
        else:
            descriptor.integer_range = [IntegerRange(from_value=low, to_value=high, step=1)]
    return descriptor
