"""The results of writes and maintenance. Their field names are public, in Python and in JSON."""

from datetime import datetime

import msgspec

from robomem.records.answers import EntityRef


class InputUse(msgspec.Struct, frozen=True, kw_only=True):
    """What an ingest did with one part of a recording.

    Attributes:
        kind: "file", "topic", "frame" (of tf), "camera", "stream" or "channel" (of sound).
        name: Its name in the recording.
        used: Whether it was read.
        note: What it was used for, or why it was not.
    """

    kind: str
    name: str
    used: bool
    note: str


class IngestSummary(msgspec.Struct, frozen=True, kw_only=True):
    """The result of `Memory.ingest`.

    Attributes:
        path: The file that was ingested.
        start, duration_s: When its content starts, and how long it lasts in seconds.
        already_ingested: Whether the memory already held all of it.
        people, objects, places, utterances, sightings, absences, notes, episodes: How many of each
            were added.
        elapsed_s: Wall time in seconds, without model loading and background jobs.
        warnings: What was skipped or is in doubt, and why.
        moved_from: The recording's previous start, if this ingest moved it to `start`.
        sightings_with_position: How many of `sightings` got a position in the map.
        inputs: The topics, frames and channels that were used, and those that were not.
    """

    path: str
    start: datetime | None
    duration_s: float
    already_ingested: bool
    people: int = 0
    objects: int = 0
    places: int = 0
    utterances: int = 0
    sightings: int = 0
    absences: int = 0
    notes: int = 0
    episodes: int = 0
    elapsed_s: float = 0.0
    warnings: tuple[str, ...] = ()
    moved_from: datetime | None = None
    sightings_with_position: int = 0
    inputs: tuple[InputUse, ...] = ()


class ImportSummary(msgspec.Struct, frozen=True, kw_only=True):
    """The result of `Memory.import_`.

    Attributes:
        records: How many records the export held.
        changed: How many of them were added or updated.
    """

    records: int
    changed: int


class ReindexSummary(msgspec.Struct, frozen=True, kw_only=True):
    """The result of `Memory.reindex`.

    Attributes:
        models: The model that the memory now uses for each role.
        samples: How many gallery embeddings were recomputed.
        enroll_again: The people who have no usable face, or no usable voice, left.
    """

    models: dict[str, str]
    samples: int
    enroll_again: tuple[EntityRef, ...]


class AffectedRecord(msgspec.Struct, frozen=True, kw_only=True):
    """A record that an erasure deletes, changes or leaves in doubt.

    Attributes:
        id, type, time, speaker: As in `Hit`.
        text: The record's text, if it has any. For a record that stays, the text after the erasure.
        reason: For a record in doubt, why it is in doubt.
    """

    id: str
    type: str
    time: datetime
    text: str | None = None
    speaker: str | None = None
    reason: str | None = None


class ErasureSummary(msgspec.Struct, frozen=True, kw_only=True):
    """What an erasure did or, in a dry run, would do. Records that it omits are unchanged.

    Attributes:
        dry_run: Whether this is only a preview.
        erased: How many records of each type are erased.
        erased_records: The erased records.
        erased_entities: The people and objects that are erased although the request did not name
            them.
        facts_about_others: Erased facts whose subject stays, such as what the forgotten person said
            about others.
        scrubbed: Records that stay, with the name or the affected part removed.
        unlinked_ids: The ids of records that only lose a reference to an erased record.
    """

    dry_run: bool = False
    erased: dict[str, int]
    erased_records: tuple[AffectedRecord, ...] = ()
    erased_entities: tuple[EntityRef, ...] = ()
    facts_about_others: tuple[AffectedRecord, ...] = ()
    scrubbed: tuple[AffectedRecord, ...] = ()
    unlinked_ids: tuple[str, ...] = ()


class ForgetSummary(ErasureSummary, frozen=True, kw_only=True):
    """The result of `Memory.forget`. It has the fields of `ErasureSummary` too.

    Attributes:
        entity: The entity that is forgotten.
        plan_id: Pass a dry run's `plan_id` to `forget`, which then refuses if the effect on others
            has changed since.
        maybe_them: People who are not erased but may be the same person, judging by face, voice or
            part of the name.
        in_doubt: Records that are not erased but may refer to the entity.
    """

    entity: EntityRef
    plan_id: str = ""
    maybe_them: tuple[EntityRef, ...] = ()
    in_doubt: tuple[AffectedRecord, ...] = ()


class SpanSummary(ErasureSummary, frozen=True, kw_only=True):
    """The result of `Memory.forget_between`. It has the fields of `ErasureSummary` too.

    Attributes:
        since, until: The erased time span. A `since` of None means from the beginning.
    """

    since: datetime | None
    until: datetime


class Privacy(msgspec.Struct, frozen=True, kw_only=True):
    """When and where the memory does not record.

    Attributes:
        paused, paused_since: Whether recording is paused, and since when.
        private_places: The places where nothing is recorded.
    """

    paused: bool
    paused_since: datetime | None
    private_places: tuple[EntityRef, ...]


class BackupSummary(msgspec.Struct, frozen=True, kw_only=True):
    """The result of `Memory.backup`.

    Attributes:
        path: The backup's folder.
        records, files: How many records and evidence files it holds.
        size_bytes: Its total size on disk.
    """

    path: str
    records: int
    files: int
    size_bytes: int


class Damage(msgspec.Struct, frozen=True, kw_only=True):
    """One fault that `Memory.check` found.

    Attributes:
        kind: "database", "record", "index", "vector", "reference", "file" or "erasure".
        text: What is wrong.
        record_id: The affected record, if the fault concerns a single one.
    """

    kind: str
    text: str
    record_id: str | None = None


class CheckSummary(msgspec.Struct, frozen=True, kw_only=True):
    """The result of `Memory.check`.

    Attributes:
        ok: Whether no damage was found.
        records, files: How many records and evidence files were checked.
        damage: The faults that were found, up to 100.
        notes: Findings that are not damage, such as files that other users can read.
    """

    ok: bool
    records: int
    files: int
    damage: tuple[Damage, ...]
    notes: tuple[str, ...] = ()
