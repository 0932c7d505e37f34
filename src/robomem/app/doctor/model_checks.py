"""Checks that each downloaded model loads, and reports the device that it runs on."""

from collections.abc import Iterator, Mapping
from importlib import metadata
from pathlib import Path
from typing import Any

import numpy as np
from msgspec.structs import replace

from robomem.app.doctor.finding import DoctorFinding
from robomem.app.models import kept_models, library_for, pin_name, way_back
from robomem.app.settings import Settings, listed
from robomem.models.devices import devices_of
from robomem.models.extras import has_extra, install_command
from robomem.models.own_detector import is_own_detector
from robomem.records.errors import RobomemError

_GPU_FILES = (Path("/dev/nvidia0"), Path("/dev/nvhost-gpu"))
#: The roles that are not checked. Only the demo uses speech synthesis.
_UNUSED_ROLES = ("synthesis",)
_USE_THE_GPU = "install onnxruntime-gpu in place of onnxruntime, as docs/deployment.md shows"


def check_models(settings: Settings, store_meta: Mapping[str, Any]) -> Iterator[DoctorFinding]:
    """Check each role's model. Where `store_meta` pins an embedding model, check that one."""
    settings = replace(settings, model_set=settings.model_set or store_meta.get("model_set"))
    library = library_for(settings)
    devices: set[str] = set()
    for role in library.catalog.roles():
        if role not in _UNUSED_ROLES:
            own = settings.detector if role == "objects" else store_meta.get(pin_name(role))
            yield _check_model(settings, role, own or library.name_for(role), devices)
    if kept := kept_models(settings, store_meta.get):
        yield DoctorFinding("model set", "warning", kept, way_back(settings))
    has_gpu = any(path.exists() for path in _GPU_FILES)
    if len(builds := _onnx_runtimes()) > 1:
        text = f"{' and '.join(builds)} are both installed, and one hides the other"
        yield DoctorFinding(
            "device", "warning", text, "uninstall onnxruntime, and reinstall the other"
        )
    elif has_gpu and settings.device == "auto" and devices == {"cpu"}:
        yield DoctorFinding(
            "device", "warning", "there is a GPU, but no model uses it", _USE_THE_GPU
        )


def _check_model(settings: Settings, role: str, name: str, devices: set[str]) -> DoctorFinding:
    # Each check gets a new library, so that only one model at a time is in RAM.
    library = library_for(settings)
    is_detector = role == "objects"
    try:
        if is_detector and is_own_detector(name):
            path = Path(name).expanduser()
            if path.suffix.lower() == ".pt" and path.is_file():
                text = f"{name} is not loaded, as its export may download"
                return DoctorFinding(role, "skipped", text, "give an .onnx file to have it checked")
        elif finding := _check_presence(settings, role, name):
            return finding
        classes = listed(settings.detector_classes) if is_detector else None
        model = library.load(role, name, classes)
        # Run the text and image encoders once, since they load only when first used.
        if role == "image_text":
            model.embed_queries(["a test"])
            model.embed_images([np.zeros((8, 8, 3), np.uint8)])
        found = devices_of(model)
    except RobomemError as error:
        return DoctorFinding(role, "broken", str(error), _advice(settings, role))
    devices.update(found)
    return DoctorFinding(role, "ok", f"{name} runs on {' and '.join(found) or 'an unknown device'}")


def _check_presence(settings: Settings, role: str, name: str) -> DoctorFinding | None:
    """Return a finding if a catalogue model lacks its extra or its files."""
    library = library_for(settings)
    entry = library.catalog.named(role, name)
    if entry.extra and not has_extra(entry.extra):
        text = f"{name} needs the {entry.extra} extra"
        return DoctorFinding(
            role, "skipped", text, f"to use it, run {install_command(entry.extra)}"
        )
    if library.status(role, name).present:
        return None
    text = f"{name} is not ready here; its first use fetches it"
    fall_back = library.catalog.fall_back_for(entry)
    if settings.fall_back and fall_back and library.status(role, fall_back.name).present:
        text += f", and if that fails, the permissive {fall_back.name} may take its place"
    fetch = f"robomem models --fetch {role} --model-set {entry.sets[0]}" if entry.sets else None
    return DoctorFinding(role, "warning", text, f"while online, run {fetch or 'an ingest'}")


def _advice(settings: Settings, role: str) -> str:
    if role == "objects" and settings.detector:
        return "correct the detector setting, or unset it"
    if settings.device == "cuda":
        return f"set device to auto, or {_USE_THE_GPU}"
    return f"delete that model's files, and run robomem models --fetch {role}"


def _onnx_runtimes() -> list[str]:
    builds = ("onnxruntime", "onnxruntime-gpu")
    return [name for name in builds if any(metadata.distributions(name=name))]
