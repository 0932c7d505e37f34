"""Fetch a set's models ahead of time, or pack them for a robot with no network."""

import logging
from collections.abc import Sequence
from pathlib import Path

from robomem.app.models import library_for
from robomem.app.settings import Settings, listed
from robomem.models.extras import has_extra
from robomem.models.own_detector import is_own_detector
from robomem.models.packing import pack
from robomem.records.errors import MissingExtra

log = logging.getLogger(__name__)


def fetch_models(settings: Settings, roles: Sequence[str] = ()) -> None:
    """Fetch the roles' models. With no roles, fetch all whose extra is installed."""
    library = library_for(settings)
    for role in roles or library.catalog.roles():
        try:
            library.choose(role)
        except MissingExtra as error:
            if roles:
                raise
            log.warning("the %s model is left out, as %s", role, error)


def pack_models(settings: Settings, folder: Path, roles: Sequence[str] = ()) -> str:
    """Copy the roles' models into `folder`, and return a line that says how to use it.

    With no roles, it packs all but the demo's. The robot may have extras that this computer
    lacks, so their models are packed too.
    """
    library = library_for(settings)
    variables = [f"ROBOMEM_MODEL_SET={library.model_set}", "ROBOMEM_MODELS=<its path>"]
    for role in roles or [role for role in library.catalog.roles() if role != "synthesis"]:
        entry = library.catalog.in_set(role, library.model_set)
        if role == "objects" and settings.detector:
            weights = library.fetch(role, settings.detector, listed(settings.detector_classes))
            if is_own_detector(settings.detector):
                variables.append(f"ROBOMEM_DETECTOR=<its path>/{weights.name}/model.onnx")
        else:
            name = library.choose(role) if has_extra(entry.extra) else entry.name
            weights = library.fetch(role, name)
        pack(weights, folder)
    return f"Copy {folder} to the robot, and set there: {' '.join(variables)}"
