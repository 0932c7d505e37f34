"""Long-term memory for robots. `docs/python.md` describes these names; all else is internal.

with Memory.open("my-memory") as memory:
    memory.ingest("morning.mp4")
    print(memory.ask("Where is the mug?").answer)
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from robomem.app.memory import Memory
    from robomem.app.settings import Settings
    from robomem.records.answers import Answer, Candidate, EntityRef, EntitySummary, Hit, Step
    from robomem.records.errors import (
        BadInput,
        Cancelled,
        DeadlineExceeded,
        GraphUnavailable,
        MemoryBusy,
        ModelUnavailable,
        RobomemError,
        StoreFailure,
    )
    from robomem.records.events import Event
    from robomem.records.geometry import Pose, Position
    from robomem.records.grid import Grid
    from robomem.records.profiles import History, Profile

__version__ = "0.1.0"
__all__ = [
    "Answer",
    "BadInput",
    "Cancelled",
    "Candidate",
    "DeadlineExceeded",
    "EntityRef",
    "EntitySummary",
    "Event",
    "GraphUnavailable",
    "Grid",
    "History",
    "Hit",
    "Memory",
    "MemoryBusy",
    "ModelUnavailable",
    "Pose",
    "Position",
    "Profile",
    "RobomemError",
    "Settings",
    "Step",
    "StoreFailure",
]

#: The modules that define the exported names, with the quickest to import first.
_MODULES = (
    "records.errors",
    "records.geometry",
    "records.grid",
    "records.answers",
    "records.events",
    "records.profiles",
    "app.settings",
    "app.memory",
)


def __getattr__(name: str) -> Any:
    # Names are imported at first use, so that importing one layer does not import them all.
    if name not in __all__:
        raise AttributeError(f"module 'robomem' has no attribute {name!r}")
    modules = (import_module(f"robomem.{module}") for module in _MODULES)
    return next(getattr(module, name) for module in modules if hasattr(module, name))


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
