"""Checks a memory's folder without opening it as a `Memory`, which damage may prevent."""

from pathlib import Path

from robomem.app.settings import default_memory_folder
from robomem.records.reports import CheckSummary
from robomem.store.integrity import check


def check_folder(folder: Path | None) -> CheckSummary:
    """Report the damage in a folder, or without one, in the user's default memory."""
    return check((folder or default_memory_folder()).expanduser())
