"""Imports Gazebo's Python bindings, whose names include a version before Gazebo Jetty."""

import importlib
import os
import sys
from typing import Any

# `make setup-sim` keeps its Gazebo in an environment of its own.
if folder := os.environ.get("ROBOMEM_GZ_PYTHONPATH"):
    sys.path.insert(0, folder)

try:
    _transport, _MESSAGES = importlib.import_module("gz.transport"), "gz.msgs"
except ModuleNotFoundError:
    _transport, _MESSAGES = importlib.import_module("gz.transport13"), "gz.msgs10"

GzNode = _transport.Node


def gz_type(name: str) -> Any:
    """Return the message class for a name such as gz.msgs.CameraInfo."""
    name = name.rpartition(".")[2]
    module = "".join(f"_{c.lower()}" if c.isupper() else c for c in name).lstrip("_")
    return getattr(importlib.import_module(f"{_MESSAGES}.{module}_pb2"), name)
