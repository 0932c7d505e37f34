"""The export format: a header, one JSON line for each record, and an end line."""

import base64
from collections import defaultdict
from collections.abc import Callable, Iterator
from datetime import datetime
from itertools import chain
from typing import Any, Literal

import msgspec

from robomem.memory import job_kinds
from robomem.records.base import Record
from robomem.records.codec import AnyRecord
from robomem.records.embedding import Embedding
from robomem.records.entities import Entity, Sample
from robomem.records.episodes import Episode, Evidence
from robomem.records.erasures import Erasure
from robomem.records.errors import BadInput
from robomem.records.ids import ENTITY_TAG, tag
from robomem.records.observations import Utterance
from robomem.records.scans import Scan
from robomem.store.store import Store

#: Format 2 added the last line, `End`.
EXPORT_FORMAT = 2
EXPORTED_JOB_KINDS = (
    job_kinds.FACTS,
    job_kinds.SCAN,
    job_kinds.IMAGE_VECTOR,
    job_kinds.SCENE_VECTOR,
    job_kinds.CAPTION,
)


class Header(msgspec.Struct, frozen=True, kw_only=True, tag="memory"):
    """The first line of an export."""

    id: str
    format: int
    time_zone: str | None = None
    model_set: Literal["default", "permissive"] | None = None
    #: The name of the model that made the vectors, for each role.
    models: dict[str, str] = {}


class End(msgspec.Struct, frozen=True, kw_only=True, tag="end"):
    """The last line of an export. A file without it was truncated."""

    id: str
    records: int
    #: Descriptions of what could not be read from a damaged memory.
    lost: tuple[str, ...] = ()


class Extras(msgspec.Struct, frozen=True, omit_defaults=True):
    """The fields that an export line holds besides those of its record."""

    #: The file of an evidence record.
    data: bytes | None = None
    image_vector: Embedding | None = None
    #: The kinds of background job that still wait for this record.
    jobs: tuple[str, ...] = ()
    #: The original speaker's id, if a merge has changed the exported `speaker_id`.
    heard_as: str | None = None
    #: The English rendering of an utterance, whose exported `text` is the speaker's own words.
    english: str | None = None


def export_lines(
    store: Store, header: Header, read_file: Callable[[Evidence], bytes | None] | None
) -> Iterator[dict[str, Any]]:
    """Yield the lines between the header and the end. Without `read_file`, they hold no files."""
    jobs: dict[str, list[str]] = defaultdict(list)
    for kind in EXPORTED_JOB_KINDS:
        for job in store.jobs.due(kind, limit=-1):
            jobs[job.record_id].append(kind)
    image_model = header.models.get("image_text")
    # Erasures go first. If they came later, an import would apply them to the records that had
    # survived them in this memory.
    others = (record for record in store.scan() if not isinstance(record, Erasure))
    for record in chain(store.scan(Erasure), others):
        line = msgspec.to_builtins(record, builtin_types=[datetime])
        if isinstance(record, Utterance) and line.pop("original"):
            line |= {"text": record.spoken, "english": record.english}
        if isinstance(record, Utterance) and record.speaker_id:
            line["speaker_id"] = store.entity_index.canonical(record.speaker_id)
            if line["speaker_id"] != record.speaker_id:
                line["heard_as"] = record.speaker_id
        elif isinstance(record, Entity):
            entity_index = store.entity_index
            canonical = entity_index.canonical(record.id)
            line["name"] = entity_index.name(record.id)
            line["merged_into"] = None if canonical == record.id else canonical
        if image_model and isinstance(record, Evidence | Episode):
            for vector in store.vectors.get([record.id], image_model).values():
                line["image_vector"] = msgspec.to_builtins(vector)
        if read_file and isinstance(record, Evidence) and (data := read_file(record)):
            line["data"] = base64.b64encode(data).decode()
        if read_file is None and isinstance(record, Scan):
            line["pending"] = None  # It holds a depth image.
        if record.id in jobs:
            line["jobs"] = jobs[record.id]
        yield line


def parse_line(line: dict[str, Any]) -> Header | End | tuple[Record, Extras]:
    try:
        if line.get("type") == "end":
            return msgspec.convert(line, End)
        if line.get("type") == "memory":
            header = msgspec.convert(line, Header)
            if header.format > EXPORT_FORMAT:
                raise BadInput(f"was exported in format {header.format}; upgrade robomem")
            return header
        record, extras = msgspec.convert(line, AnyRecord), msgspec.convert(line, Extras)
    except msgspec.ValidationError as error:
        hint = "" if "origin" in line else "; an observation log goes to `robomem ingest`"
        raise BadInput(f"is not an exported record ({error}){hint}") from None
    if isinstance(record, Entity) and not ENTITY_TAG.fullmatch(tag(record.id)):
        raise BadInput(f"{record.id!r} is not an entity's id")
    vector = record.embedding if isinstance(record, Sample) else extras.image_vector
    if vector is not None and not vector.is_valid():
        raise BadInput("holds a damaged vector")
    if isinstance(record, Utterance) and extras.heard_as:
        record = msgspec.structs.replace(record, speaker_id=extras.heard_as)
    if isinstance(record, Utterance) and extras.english:
        record = msgspec.structs.replace(record, text=extras.english, original=record.text)
    return record, extras
