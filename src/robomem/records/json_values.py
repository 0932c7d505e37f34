"""Converts results to the lists, dictionaries and strings that JSON can hold."""

from datetime import datetime, tzinfo
from typing import Any

import msgspec


def plain(value: Any, zone: tzinfo | None = None) -> Any:
    """Return the value as JSON-compatible built-in types, with times in `zone` if it is given.

    Times end in "+00:00" rather than "Z", which Python 3.10 cannot parse.
    """

    def with_offsets(part: Any) -> Any:
        if isinstance(part, dict):
            return {key: with_offsets(item) for key, item in part.items()}
        if isinstance(part, list | tuple):
            return [with_offsets(item) for item in part]
        if isinstance(part, datetime):
            return (part.astimezone(zone) if zone else part).isoformat()
        return part

    return with_offsets(msgspec.to_builtins(value, builtin_types=[datetime]))
