"""Declares the nodes' ROS parameters. All are read-only, and are read once at start-up."""

import math
from pathlib import Path
from typing import Any, TypeVar

import msgspec
from rcl_interfaces.msg import ParameterDescriptor
from rclpy.node import Node

from robomem.app.settings import Settings, default_memory_folder, variable_for
from robomem.records.errors import BadInput
from robomem.sources.options import FrameNames

Value = TypeVar("Value", str, int, float, bool)

#: Anyone on the ROS network can read parameters, so server addresses and secrets are never
#: declared.
_FOR_EVERY_NODE = ("model_set", "models", "fall_back", "device", "threads", "cpu_budget")


def declare(
    node: Node, name: str, default: Value, description: str, *, minimum: float = 0
) -> Value:
    """Declare a parameter, and return its value converted to the type of `default`.

    Raises `BadInput` if it cannot be converted, or is a number that is below `minimum` or not
    finite.
    """
    given = _declare(node, name, default, description)
    try:
        value = msgspec.convert(given, type(default), strict=False)
    except msgspec.ValidationError as error:
        raise BadInput(f"parameter {name} cannot be {given!r}: {error}") from None
    if isinstance(value, int | float) and not minimum <= value < math.inf:
        raise BadInput(f"parameter {name} must be at least {minimum} and finite, not {value}")
    return value


def declare_settings(node: Node, *names: str) -> Settings:
    """Declare the named and the common settings as parameters, and return the `Settings`.

    A parameter overrides its environment variable.
    """
    defaults = Settings.from_environment()
    fields = msgspec.structs.fields(Settings)
    described = {field.name: field.type.__metadata__[-1].description for field in fields}
    values = {}
    for name in (*_FOR_EVERY_NODE, *names):
        default = getattr(defaults, name)
        description = f"{described[name]} Overrides {variable_for(name)}."
        values[name] = _declare(node, name, "" if default is None else default, description)
    return Settings.from_environment(**values)


def declare_memory_folder(node: Node) -> Path:
    default = str(default_memory_folder())
    folder = declare(node, "memory", default, "The memory's folder. Overrides ROBOMEM_MEMORY.")
    return Path(folder or default).expanduser()


def declare_frames(node: Node, map_id: str) -> FrameNames:
    default = FrameNames()
    return FrameNames(
        map=declare(node, "map_frame", default.map, "The frame in which positions are remembered"),
        odom=declare(node, "odom_frame", default.odom, "The odometry frame"),
        base=declare(node, "base_frame", default.base, "The robot's own frame"),
        map_id=map_id,
    )


def _declare(node: Node, name: str, default: Any, description: str) -> Any:
    # Types are checked by the callers, so that a rate may be written 2 as well as 2.0.
    descriptor = ParameterDescriptor(description=description, read_only=True, dynamic_typing=True)
    value = node.declare_parameter(name, default, descriptor).value
    is_list = isinstance(value, list) and all(isinstance(item, str) for item in value)
    return ",".join(value) if is_list and "Comma-separated" in description else value
