"""Helpers for reading the fields of any ROS message."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from robomem.records.errors import BadInput
from robomem.records.times import NS_PER_S

Message = Any


class MalformedMessage(BadInput):
    """One message cannot be decoded. Callers count it and go on to the next."""


@contextmanager
def decoding(what: str) -> Iterator[None]:
    """Raise `MalformedMessage` in place of the error that a missing or invalid field causes."""
    try:
        yield
    except (AttributeError, TypeError, ValueError, IndexError, OverflowError) as error:
        raise MalformedMessage(f"malformed {what}: {error}") from error


def stamp_ns(message: Message, received_ns: int) -> int:
    """Return the header's stamp, or `received_ns` if the publisher set none."""
    header = getattr(message, "header", None)
    if header is None:
        return received_ns
    with decoding("header"):
        return int(header.stamp.sec) * NS_PER_S + int(header.stamp.nanosec) or received_ns


def frame_name(name: str) -> str:
    """Return the frame name without the leading slash that ROS 1 allows."""
    return name.strip().lstrip("/")


def frame_of(message: Message) -> str:
    with decoding("header"):
        return frame_name(message.header.frame_id)


def uint8_array(data: Any) -> np.ndarray:
    """Return a `uint8[]` field as an array, without copying if the field is a buffer."""
    if isinstance(data, list | tuple):
        return np.array(data, dtype=np.uint8)
    return np.frombuffer(data, dtype=np.uint8)
