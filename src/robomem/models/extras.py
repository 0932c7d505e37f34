"""The package's optional extras, and whether they are installed."""

import shlex
import sys
from importlib.util import find_spec

from robomem.records.errors import MissingExtra

#: Each extra's feature, and the modules that it needs.
_EXTRAS = {
    "captions": (
        "looking at pictures on board",
        ("torch", "torchvision", "transformers", "num2words"),
    ),
    "demo": ("the demo", ("piper", "skimage")),
}


def has_extra(extra: str | None) -> bool:
    return extra is None or all(find_spec(module) for module in _EXTRAS[extra][1])


def install_command(extra: str) -> str:
    return shlex.join([sys.executable, "-m", "pip", "install", f"robomem[{extra}]"])


def require_extra(extra: str | None) -> None:
    """Raise `MissingExtra`, with the install command, if the extra is not installed."""
    if extra is not None and not has_extra(extra):
        raise MissingExtra(f"{_EXTRAS[extra][0]} needs the {extra} extra: {install_command(extra)}")
