"""A whole memory as plain records, out and in."""

import base64
import logging
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from datetime import date, datetime, time, timezone
from functools import lru_cache
from itertools import chain
from typing import Any, Literal, TypeGuard

import msgspec

from robomem.memory import job_kinds
from robomem.privacy.erasure import forgetting
from robomem.privacy.erasure.word_sense import WordSense
from robomem.records.base import Record
from robomem.records.codec import AnyRecord
from robomem.records.embedding import Embedding
from robomem.records.entities import Entity, Sample
from robomem.records.episodes import Episode, Evidence
from robomem.records.erasures import STAND_IN, Erasure
from robomem.records.errors import BadInput
from robomem.records.ids import ENTITY_TAG, tag
from robomem.records.observations import Observation, Utterance
from robomem.records.summaries import Summary
from robomem.store.search.index_text import SEARCHABLE_TYPES
from robomem.store.store import Store
from robomem.store.summarised import folded_ids

log = logging.getLogger(__name__)

#: Format 2 added the last line, `End`.
EXPORT_FORMAT = 2
_JOB_KINDS = (job_kinds.FACTS, job_kinds.IMAGE_VECTOR, job_kinds.SCENE_VECTOR, job_kinds.CAPTION)


class Header(msgspec.Struct, frozen=True, kw_only=True, tag="memory"):
    """The first line of an export."""

    id: str
    format: int
    time_zone: str | None = None
    model_set: Literal["default", "permissive"] | None = None
    #: Role to the model that made the vectors.
    models: dict[str, str] = {}


class End(msgspec.Struct, frozen=True, kw_only=True, tag="end"):
    """The last line of an export, by which a whole file is told from a cut one."""

    id: str
    records: int
    #: What a damaged memory could not give, in words.
    lost: tuple[str, ...] = ()


class Extras(msgspec.Struct, frozen=True, omit_defaults=True):
    """What a line carries besides its record."""

    #: The file of an evidence record.
    data: bytes | None = None
    image_vector: Embedding | None = None
    #: Background work still to do.
    jobs: tuple[str, ...] = ()
    #: For an utterance whose `speaker_id` shows the merged person: the voice that was heard.
    heard_as: str | None = None


def export_lines(
    store: Store, header: Header, read_file: Callable[[Evidence], bytes | None] | None
) -> Iterator[dict[str, Any]]:
    """The lines between the header and the end. Without `read_file`, evidence has no data."""
    jobs: dict[str, list[str]] = defaultdict(list)
    for kind in _JOB_KINDS:
        for job in store.jobs.due(kind, limit=-1):
            jobs[job.record_id].append(kind)
    image_model = header.models.get("image_text")
    # An erasure bars what follows it, but must not be applied to what outlived it.
    others = (record for record in store.scan() if not isinstance(record, Erasure))
    for record in chain(store.scan(Erasure), others):
        line = msgspec.to_builtins(record, builtin_types=[datetime])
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
    return record, extras


def _is_only_a_list(record: Record) -> TypeGuard[Episode]:
    """An episode that is nothing without its observations."""
    return (
        isinstance(record, Episode)
        and bool(record.observation_ids)
        and not (record.description or record.keyframe_ids)
    )


def _restores_a_name(record: Record, held: Record) -> bool:
    """Whether the held copy has lost a name to an erasure since this one was exported."""
    ours, theirs = (msgspec.json.encode(each).count(STAND_IN.encode()) for each in (held, record))
    return ours > theirs


def _drop_detail(store: Store, summary: Summary) -> None:
    """An earlier import may have brought what the summary now stands for."""
    held = store.get_many(summary.folded_ids)
    if detail := [record.id for record in held if record.origin == summary.origin]:
        store.delete(*detail)
        for episode in store.select(Episode, since=summary.time, until=summary.end):
            if _is_only_a_list(episode) and not store.get_many(episode.observation_ids):
                store.delete(episode.id)


def import_records(
    store: Store, items: Iterable[tuple[Record, Extras]], sense: WordSense | None = None
) -> int:
    """Returns how many changed. Records that this robot made and still holds stay as they are."""
    changed = kept = 0

    @lru_cache(maxsize=8)
    def folded_on(day: date) -> set[str]:
        start = datetime.combine(day, time.min, timezone.utc)
        return folded_ids(store, start, datetime.combine(day, time.max, timezone.utc))

    def unfolded(record: Record) -> Record | None:
        """Detail that consolidation dropped stays dropped."""
        if not isinstance(record, Observation | Episode):
            return record
        first, last = (when.astimezone(timezone.utc).date() for when in (record.time, record.end))
        if record.id in folded_on(first):
            return None
        if not isinstance(record, Episode):
            return record
        ids = record.observation_ids
        left = tuple(i for i in ids if i not in folded_on(first) and i not in folded_on(last))
        if left != ids and _is_only_a_list(record):
            return None
        return msgspec.structs.replace(record, observation_ids=left)

    with store.transaction():
        for given, extras in items:
            held = store.get(given.id)
            record = unfolded(given) if held is None else given
            if isinstance(record, Erasure) and held is None:
                forgetting.apply(store, record, sense)
                changed += 1
                continue
            if record is None or store.is_barred(record):
                continue
            if isinstance(record, Evidence) and extras.data and store.files.read(record) is None:
                store.files.write(record, extras.data)
            if held is not None and (held.origin == store.robot or held.type != record.type):
                kept += held != record
                continue
            if (held is not None and _restores_a_name(record, held)) or not store.put(record):
                continue
            changed += 1
            if isinstance(record, Summary):
                folded_on.cache_clear()
                _drop_detail(store, record)
            if extras.image_vector is not None:
                store.vectors.set(record.id, extras.image_vector)
            if isinstance(record, SEARCHABLE_TYPES):
                store.jobs.add(job_kinds.TEXT_INDEX, record.id)
            for kind in set(extras.jobs) & set(_JOB_KINDS):
                store.jobs.add(kind, record.id)
    if kept:
        log.warning(
            "%d records differ from this robot's own and were left as they are; "
            "give each memory its own `robot` setting to exchange changes",
            kept,
        )
    return changed
