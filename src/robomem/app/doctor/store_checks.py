"""Checks the memory's format, integrity, disk space, jobs and ingest lock."""

import os
import shutil
from collections.abc import Iterator
from pathlib import Path

from robomem.app.doctor.finding import DoctorFinding
from robomem.records.errors import BadInput, RobomemError, StoreFailure
from robomem.store.disk import margin_bytes
from robomem.store.folder import has_memory
from robomem.store.health import Health, first_damage, ingest_holder, read_health

_GB = 10**9
_LOW_BYTES = 2 * _GB
_RESTORE = "go back to a backup, or save what is left with `robomem backup NEW_FOLDER`"


def health_if_any(folder: Path) -> Health | None:
    try:
        return read_health(folder)
    except RobomemError:
        return None


def check_store(folder: Path, *, is_named: bool) -> Iterator[DoctorFinding]:
    """Check the memory in `folder`. A missing one is an error only if the user named it."""
    if not has_memory(folder):
        mend = "correct --memory, or start one with `robomem ingest` or the nodes"
        text = f"there is no memory at {folder}"
        yield DoctorFinding("format", "broken" if is_named else "warning", text, mend)
        return
    try:
        health = read_health(folder)
    except BadInput as error:
        yield DoctorFinding("format", "broken", str(error), "upgrade robomem, or correct --memory")
        return
    except StoreFailure as error:
        yield DoctorFinding(
            "format", "broken", str(error), f"check its permissions; else {_RESTORE}"
        )
        return
    yield DoctorFinding(
        "format", "ok", f"{folder} has format {health.format}, {health.records} records"
    )
    if damage := first_damage(folder):
        yield DoctorFinding("integrity", "broken", damage, _RESTORE)
    else:
        yield DoctorFinding("integrity", "ok", "every page and index is sound")
    yield _check_disk(folder)
    if not os.access(folder, os.W_OK):
        yield DoctorFinding("access", "broken", "this user cannot write there", "run as its owner")
        return
    holder = ingest_holder(folder)
    yield DoctorFinding("ingest", "ok", f"held by {holder}" if holder else "nothing is ingesting")
    yield _check_jobs(health, is_running=holder is not None)


def _check_disk(folder: Path) -> DoctorFinding:
    free_bytes = shutil.disk_usage(folder).free
    text = f"{free_bytes / _GB:.2f} GB free"
    if free_bytes >= _LOW_BYTES:
        return DoctorFinding("disk", "ok", text)
    mend = "free some space, or move the folder to a larger disk"
    if free_bytes < (margin := margin_bytes(folder)):
        return DoctorFinding(
            "disk", "broken", f"{text}; recording needs {margin / _GB:.2f} GB", mend
        )
    return DoctorFinding("disk", "warning", text, mend)


def _check_jobs(health: Health, is_running: bool) -> DoctorFinding:
    text = f"{health.waiting_jobs} waiting, {health.failed_jobs} failed"
    if health.failed_jobs or (health.waiting_jobs and not is_running):
        mend = "while nothing ingests, run `robomem learn`, which also says why any fails"
        return DoctorFinding("jobs", "warning", text, mend)
    return DoctorFinding("jobs", "ok", text)
