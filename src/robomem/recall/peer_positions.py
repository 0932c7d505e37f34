"""Gives the positions in another robot's record this robot's ids for their maps."""

from collections.abc import Callable
from typing import Any, TypeVar

import msgspec
from msgspec.structs import replace

from robomem.records.base import Record
from robomem.records.geometry import Pose, Position

R = TypeVar("R", bound=Record)


def in_local_maps(record: R, local_map_id: Callable[[str, str], str]) -> R:
    """`local_map_id` takes a robot and its id for a map, and returns this robot's id for it."""

    def translated(value: Any) -> Any:
        if isinstance(value, Position | Pose):
            map_id = local_map_id(record.origin, value.map_id)
            return value if map_id == value.map_id else replace(value, map_id=map_id)
        if isinstance(value, msgspec.Struct):
            fields = ((name, getattr(value, name)) for name in value.__struct_fields__)
            changed = {name: new for name, old in fields if (new := translated(old)) is not old}
            return replace(value, **changed) if changed else value
        if isinstance(value, tuple) and value and isinstance(value[0], msgspec.Struct):
            return tuple(map(translated, value))
        return value

    return translated(record)
