"""What writes return. Field names are the public JSON contract."""

from datetime import datetime

import msgspec

from robomem.records.answers import EntityRef


class IngestSummary(msgspec.Struct, frozen=True, kw_only=True):
    path: str
    start: datetime | None
    duration_s: float
    #: Nothing in it was new.
    already_ingested: bool
    #: What this ingest added.
    people: int = 0
    objects: int = 0
    places: int = 0
    utterances: int = 0
    sightings: int = 0
    absences: int = 0
    notes: int = 0
    episodes: int = 0
    #: Wall time, without model loading and background jobs.
    elapsed_s: float = 0.0
    warnings: tuple[str, ...] = ()
    #: Where it started before, if this ingest moved it to `start`.
    moved_from: datetime | None = None


class ImportSummary(msgspec.Struct, frozen=True, kw_only=True):
    records: int
    changed: int


class ReindexSummary(msgspec.Struct, frozen=True, kw_only=True):
    #: Role to model, as the memory now stands.
    models: dict[str, str]
    #: Gallery vectors made anew.
    samples: int
    #: People of whom no usable face, or no usable voice, is left.
    enroll_again: tuple[EntityRef, ...]


class AffectedRecord(msgspec.Struct, frozen=True, kw_only=True):
    """A record that an erasure deletes, changes or leaves in doubt."""

    id: str
    type: str
    time: datetime
    #: Its words, if it has any. For a record that stays, as they read afterwards.
    text: str | None = None
    speaker: str | None = None
    #: Why it is in doubt.
    reason: str | None = None


class ErasureSummary(msgspec.Struct, frozen=True, kw_only=True):
    """What an erasure did or, in a dry run, would do. No record that it omits is changed."""

    dry_run: bool = False
    #: How many records of each type.
    erased: dict[str, int]
    erased_records: tuple[AffectedRecord, ...] = ()
    #: People and objects that go without having been asked for by name.
    erased_entities: tuple[EntityRef, ...] = ()
    #: The erased facts whose subject stays, such as what the person told about others.
    facts_about_others: tuple[AffectedRecord, ...] = ()
    #: Records that stay, without the name or the part that must go.
    scrubbed: tuple[AffectedRecord, ...] = ()
    #: Records that only lose a reference to an erased one.
    unlinked_ids: tuple[str, ...] = ()


class ForgetSummary(ErasureSummary, frozen=True, kw_only=True):
    entity: EntityRef
    #: Pass a dry run's to `forget`, which then refuses if others would be affected differently.
    plan_id: str = ""
    #: People who may be them, by face, voice or a part of their name, and who were not erased.
    maybe_them: tuple[EntityRef, ...] = ()
    #: Records that may mean them, and were kept.
    in_doubt: tuple[AffectedRecord, ...] = ()


class SpanSummary(ErasureSummary, frozen=True, kw_only=True):
    #: None is the beginning.
    since: datetime | None
    until: datetime


class Privacy(msgspec.Struct, frozen=True, kw_only=True):
    """What the memory is keeping out."""

    paused: bool
    paused_since: datetime | None
    private_places: tuple[EntityRef, ...]


class BackupSummary(msgspec.Struct, frozen=True, kw_only=True):
    path: str
    records: int
    files: int
    size_bytes: int


class Damage(msgspec.Struct, frozen=True, kw_only=True):
    #: "database", "record", "index", "vector", "reference", "file", "erasure" or "permissions".
    kind: str
    text: str
    record_id: str | None = None


class CheckSummary(msgspec.Struct, frozen=True, kw_only=True):
    ok: bool
    records: int
    files: int
    damage: tuple[Damage, ...]
    #: Worth knowing, but no fault.
    notes: tuple[str, ...] = ()
