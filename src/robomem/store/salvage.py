"""Recovers all that is still readable in a damaged store into a new one."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, closing, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, cast

import apsw

from robomem.records import codec
from robomem.records.base import Record
from robomem.records.embedding import Embedding
from robomem.records.entities import Entity, Kind
from robomem.records.episodes import Evidence
from robomem.records.erasures import SPAN, Erasure
from robomem.records.errors import StoreFailure
from robomem.records.ids import ENTITY_TAG, make_id, tag
from robomem.records.times import from_ns
from robomem.store import schema
from robomem.store.folder import DATABASE_NAME, damaged, database_loss
from robomem.store.health import read_only
from robomem.store.jobs import MAX_ATTEMPTS
from robomem.store.salvage_pages import Cell, PageReader, Row
from robomem.store.store import PURGE_DUE, Store

#: These `meta` entries are not copied, as they describe the old database file, not the memory.
_NOT_COPIED = ("journal", PURGE_DUE)
#: Rows of the time index and the version index have the same shape, so a number of at least this
#: size is taken to be a time, and a smaller one a version.
_MIN_TIME_US = 10**12


@dataclass
class Salvaged:
    store: Store
    #: Descriptions of what could not be recovered.
    losses: list[str]
    #: For each evidence record, its file's checksum, where that survived.
    checksums: dict[str, int]


def salvage(folder: Path, into: Path) -> Salvaged:
    """Copy records, vectors, jobs and settings. The caller adds the keyword index and the files."""
    if not (folder / DATABASE_NAME).exists():
        raise damaged(cast(str, database_loss(folder)))
    with ExitStack() as stack:
        # An open read transaction stops a running memory from changing the pages meanwhile.
        if database_loss(folder) is None:
            with suppress(apsw.Error):
                connection = stack.enter_context(closing(read_only(folder)))
                connection.execute("BEGIN; PRAGMA user_version").fetchall()
        try:
            pages = stack.enter_context(closing(PageReader(folder / DATABASE_NAME)))
        except (OSError, apsw.Error) as error:
            raise StoreFailure(f"cannot read {folder / DATABASE_NAME}: {error}") from error
        found = _RecoveredRows()
        for row in pages.rows():
            found.take(row)
        if not found.records:
            raise damaged(database_loss(folder) or f"no record in {folder} can be read")
        store = Store(into, robot=found.meta.get("robot") or _most_common_origin(pages, found))
        try:
            with store.transaction():
                checksums = _fill(store, pages, found)
            store.finish_purge()
        except BaseException:
            store.close()
            raise
    return Salvaged(store, _losses(found), checksums)


@dataclass
class _RecoveredRows:
    """Recovered rows, classified by column types, since the page naming their table may be lost."""

    #: The location of each intact record, by key.
    records: dict[int, Cell] = field(default_factory=dict)
    vectors: dict[int, list[Cell]] = field(default_factory=lambda: defaultdict(list))
    jobs: dict[int, tuple[str, str]] = field(default_factory=dict)
    meta: dict[str, str] = field(default_factory=dict)
    sequence: int = 0
    #: Recovered from the indexes, by key: each record's type and time, and an erasure's targets.
    types: dict[int, str] = field(default_factory=dict)
    times_us: dict[int, int] = field(default_factory=dict)
    erased: dict[int, list[str]] = field(default_factory=lambda: defaultdict(list))
    #: The numbers of all (name, number) rows, by name. An evidence id has two numbers: its record's
    #: key and its file's CRC.
    numbers: dict[str, list[int]] = field(default_factory=lambda: defaultdict(list))

    def take(self, row: Row) -> None:
        if row.rowid is None:
            self._take_index_row(row)
            return
        match row.values:
            case (None, str(), str(), int(), int(), int(version), str(body), int(crc)):
                if schema.checksum(body) == crc:
                    self.records[row.rowid] = row.cell
                    self.sequence = max(self.sequence, version)
            case (None, int(key), str(model), bytes(data)) if Embedding(model, data).is_valid():
                self.vectors[key].append(row.cell)
            case (None, str(kind), str(record_id), int(attempts)) if attempts <= MAX_ATTEMPTS:
                self.jobs[row.rowid] = kind, record_id

    def _take_index_row(self, row: Row) -> None:
        match row.values:
            case (str(name), int(number), int(key)) if name in schema.TYPE_NAMES:
                self.types[key] = name
                if number >= _MIN_TIME_US:
                    self.times_us[key] = min(number, self.times_us.get(key, number))
            case (str(target), "erasure", int(), int(key), int(), _):
                self.erased[key].append(target)
            case (str(kind), str(record_id), int(serial)):
                self.jobs[serial] = kind, record_id
            case ("sequence", int(sequence)):
                self.sequence = max(self.sequence, sequence)
            case (str(name), int(number)):
                self.numbers[name].append(number)
            case (str(name), str(value)) if "\0" not in value:
                self.meta[name] = value

    def ids_of(self, keys: set[int]) -> list[str]:
        return sorted(name for name, numbers in self.numbers.items() if keys.intersection(numbers))

    def lost_keys(self) -> set[int]:
        return self.types.keys() - self.records.keys()


def _record(pages: PageReader, cell: Cell) -> Record:
    return codec.decode(pages.row(cell).values[6])


def _most_common_origin(pages: PageReader, found: _RecoveredRows) -> str:
    origins = Counter(_record(pages, cell).origin for cell in found.records.values())
    return origins.most_common(1)[0][0]


def _fill(store: Store, pages: PageReader, found: _RecoveredRows) -> dict[str, int]:
    for name, value in found.meta.items():
        if name not in _NOT_COPIED:
            store.set_meta(name, value)
    store.continue_sequence(found.sequence)
    in_order = sorted(found.records.items())
    # Store erasures first, so that they block any erased record that a stale page still holds.
    cells = (cell for _, cell in in_order if pages.row(cell).values[2] == Erasure.type_name())
    store.put(*(_record(pages, cell) for cell in cells), *_rebuilt_erasures(found))
    checksums, mentioned = dict[str, int](), dict[str, Record]()
    for key, cell in in_order:
        record = _record(pages, cell)
        if not store.put(record):
            continue
        for vector in found.vectors.get(key, ()):
            store.vectors.set(record.id, Embedding(*pages.row(vector).values[2:]))
        if isinstance(record, Evidence):
            checksums.update((record.id, n) for n in found.numbers[record.id] if n != key)
        for entity_id in entities_mentioned(record):
            mentioned.setdefault(entity_id, record)
    put_placeholder_entities(store, mentioned.items())
    for _, (kind, record_id) in sorted(found.jobs.items()):
        store.jobs.add(kind, record_id)
    return checksums


def _rebuilt_erasures(found: _RecoveredRows) -> Iterator[Erasure]:
    """Rebuild lost erasures from the `mentions` index, which still lists their erased ids."""
    for key in found.erased.keys() - found.records.keys():
        erased = tuple(sorted(set(found.erased[key]) - {SPAN}))
        time = from_ns(found.times_us.get(key, 0) * 1000)
        # Other robots extend a "user" erasure to the whole person, so use that reason only if a
        # name was erased.
        is_of_a_name = SPAN not in found.erased[key] and any(i.startswith("name_") for i in erased)
        reason: Literal["user", "expiry"] = "user" if is_of_a_name else "expiry"
        yield Erasure(id=make_id("erasure", erased), time=time, erased=erased, reason=reason)


def entities_mentioned(record: Record) -> list[str]:
    if isinstance(record, Erasure):
        return []
    return [target for target in record.mentions() if target and ENTITY_TAG.fullmatch(tag(target))]


def put_placeholder_entities(store: Store, first_mentions: Iterable[tuple[str, Record]]) -> None:
    """Store a placeholder for each missing entity, so that its names and history stay readable."""
    for entity_id, record in first_mentions:
        if store.get(entity_id) is None:
            kind = cast(Kind, entity_id.partition("_")[0])
            store.put(
                Entity(id=entity_id, time=record.time, origin=record.origin, kind=kind, label=kind)
            )


def _losses(found: _RecoveredRows) -> list[str]:
    losses, lost = [], found.lost_keys()
    counts = Counter(found.types[key] for key in lost)
    if lost:
        types = ", ".join(f"{name} {count}" for name, count in sorted(counts.items()))
        times = [from_ns(found.times_us[key] * 1000) for key in lost if key in found.times_us]
        dated = (
            f", dated {min(times):%Y-%m-%d %H:%M} to {max(times):%Y-%m-%d %H:%M} UTC"
            if times
            else ""
        )
        losses.append(f"{len(lost)} records ({types}){dated}")
    if not found.records.keys() <= found.types.keys():
        losses.append("the indexes are damaged too, so more may be lost than is counted")
    if places := [i for i in found.ids_of(lost) if i.startswith("place_")]:
        losses.append(f"the region and any privacy of the places {', '.join(places)}")
    if any(SPAN in found.erased[key] for key in found.erased.keys() - found.records.keys()):
        losses.append("an erased span of time no longer bars old recordings; forget it again")
    if "robot" not in found.meta:
        losses.append("the memory's own settings: its time zone, its models, and any pause")
    return losses
