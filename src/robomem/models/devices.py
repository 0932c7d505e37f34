"""Finds which devices, CPU or GPU, a loaded model's networks really run on."""

import sys
from collections.abc import Iterator
from functools import cached_property
from typing import Any

#: Only objects from these packages are searched for networks among their attributes.
_WRAPPER_PACKAGES = ("robomem", "piper")


def devices_of(model: object) -> list[str]:
    """Return the model's devices, such as ["cpu"] or ["cuda"]. This loads any lazily
    loaded parts.
    """
    return sorted(set(_devices(model, {})))


def _devices(part: Any, seen: dict[int, Any]) -> Iterator[str]:
    if id(part) in seen:
        return
    seen[id(part)] = part
    library = type(part).__module__.partition(".")[0]
    if hasattr(type(part), "get_providers"):
        yield part.get_providers()[0].removesuffix("ExecutionProvider").lower()
    elif library == "ctranslate2" and hasattr(part, "device"):
        yield part.device
    elif hasattr(type(part), "named_parameters"):
        yield from (parameter.device.type for parameter in part.parameters())
    elif library == "_dlib_pybind11":
        yield "cuda" if sys.modules[library].DLIB_USE_CUDA else "cpu"
    else:
        for inner in _inner_parts(part, library):
            yield from _devices(inner, seen)


def _inner_parts(part: Any, library: str) -> list[Any]:
    if isinstance(part, dict):
        return list(part.values())
    if isinstance(part, list | tuple):
        return list(part)
    if library not in _WRAPPER_PACKAGES:
        return []
    kind = type(part)
    lazy = [name for name in dir(kind) if isinstance(getattr(kind, name, None), cached_property)]
    return [getattr(part, name) for name in (*getattr(part, "__dict__", ()), *lazy)]
