"""Reads a small YAML file into a typed value."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import msgspec
import yaml

from robomem.records.errors import BadInput
from robomem.sources.files import check_file, reading

MAX_BYTES = 1_000_000

T = TypeVar("T")


def read_yaml(path: Path, shape: type[T], normalise: Callable[[Any], Any] = lambda same: same) -> T:
    """Return the file's content as `shape`, or raise `BadInput` that names the faulty field."""
    check_file(path, MAX_BYTES)
    with reading(path):
        content = path.read_bytes()
    try:
        return msgspec.convert(normalise(yaml.safe_load(content)), shape, strict=False)
    except yaml.YAMLError as error:
        raise BadInput(f"{path}: is not valid YAML: {' '.join(str(error).split())}") from None
    except (msgspec.ValidationError, RecursionError) as error:
        raise BadInput(f"{path}: {error}") from None
