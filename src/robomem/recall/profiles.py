"""An entity's summary, profile and history, read from the records indexed by it."""

from collections import Counter
from collections.abc import Sequence
from datetime import datetime
from typing import Any, cast

from robomem.recall.decay import Decay
from robomem.recall.location_belief import MAX_SIGHTINGS
from robomem.recall.placements import (
    last_placements,
    placements,
    present_placement,
)
from robomem.recall.presence import first_and_last_presence
from robomem.recall.routines import routine_of
from robomem.recall.snapshot import Snapshot
from robomem.recall.spatial import place_centre
from robomem.recall.usual_place import USUAL_PLACE_SIGHTINGS, usual_placement
from robomem.records.answers import EntityRef, EntitySummary
from robomem.records.base import Record
from robomem.records.entities import Sample
from robomem.records.episodes import Episode, Evidence
from robomem.records.facts import Fact, merge_duplicate_facts
from robomem.records.observations import Absence, Sighting, Utterance
from robomem.records.profiles import (
    Belief,
    EvidenceFile,
    History,
    KnownName,
    Merge,
    Placement,
    Profile,
)
from robomem.records.summaries import Summary

_MAX_LISTED = 10
_LOCATION_TYPES: tuple[type[Record], ...] = (Sighting, Utterance, Fact, Summary)


def summaries(snapshot: Snapshot, entity_ids: Sequence[str]) -> list[EntitySummary]:
    members = [member for entity_id in entity_ids for member in snapshot.members(entity_id)]
    with snapshot.skipping_empty_reads(Absence, Fact, Sample, Summary, about=members):
        return [_entity_summary(snapshot, entity_id) for entity_id in entity_ids]


def _entity_summary(snapshot: Snapshot, entity_id: str) -> EntitySummary:
    present = _present(snapshot, entity_id, is_cited=False)
    return EntitySummary(
        **_summary_fields(snapshot, entity_id, present, _sample_counts(snapshot, entity_id))
    )


def profile(snapshot: Snapshot, entity_id: str) -> Profile:
    entity, members = snapshot.entity_index[entity_id], snapshot.members(entity_id)
    is_place = entity.kind == "place"
    present, sample_counts = _present(snapshot, entity_id), _sample_counts(snapshot, entity_id)
    usual = None if is_place else usual_placement(snapshot, entity_id)
    decay = Decay(snapshot)
    beliefs = [
        belief(snapshot, fact, decay)
        for fact in merge_duplicate_facts(snapshot.facts_about(entity_id))
    ]
    links = {
        link
        for member in members
        for link in snapshot.entity_index.active_links(member, snapshot.at)
    }
    utterances = snapshot.latest(
        Utterance,
        about=members,
        limit=_MAX_LISTED,
        keep=lambda said: entity.kind != "person" or said.speaker_id in members,
    )
    latest_summaries = snapshot.latest(Summary, about=members, limit=_MAX_LISTED)
    episodes = snapshot.latest(
        Episode,
        about=members,
        limit=_MAX_LISTED,
        keep=lambda episode: not set(members).isdisjoint(episode.mentions()),
    )
    files = snapshot.latest(Evidence, about=members, limit=_MAX_LISTED)
    history = [] if is_place else last_placements(snapshot, entity_id, _MAX_LISTED, MAX_SIGHTINGS)
    return Profile(
        **_summary_fields(snapshot, entity_id, present, sample_counts),
        colour=entity.colour,
        names=tuple(
            KnownName(name.name, name.source, name.time)
            for name in snapshot.entity_index.names(entity_id, snapshot.at)
        ),
        appearances=sample_counts["appearance"],
        merges=tuple(
            Merge(link.entity_id, link.into_id, link.reason, link.time)
            for link in sorted(links, key=lambda link: (link.time, link.id))
        ),
        facts=tuple(sorted((b for b in beliefs if _holds(snapshot, b)), key=lambda b: -b.weight)),
        former_facts=tuple(b for b in beliefs if not _holds(snapshot, b)),
        present=present,
        usual=usual[0] if usual else None,
        placements=tuple(history),
        contents=_contents(snapshot, entity_id) if is_place else (),
        utterances=tuple(map(snapshot.hit, reversed(utterances))),
        episodes=tuple(map(snapshot.hit, reversed(episodes))),
        summaries=tuple(map(snapshot.hit, reversed(latest_summaries))),
        files=tuple(
            EvidenceFile(file.id, file.kind, file.time, str(snapshot.store.files.path(file)))
            for file in reversed(files)
        ),
    )


def history(
    snapshot: Snapshot, entity_id: str, since: datetime | None, until: datetime | None
) -> History:
    is_place = snapshot.entity_index[entity_id].kind == "place"
    stays = [] if is_place else placements(snapshot, entity_id, until)
    facts = merge_duplicate_facts(snapshot.facts_about(entity_id, until))
    decay = Decay(snapshot)
    return History(
        entity=snapshot.ref(entity_id),
        placements=tuple(stay for stay in stays if since is None or stay.end >= since),
        facts=tuple(
            belief(snapshot, fact, decay)
            for fact in facts
            if since is None or fact.valid_until is None or fact.valid_until >= since
        ),
    )


def belief(snapshot: Snapshot, fact: Fact, decay: Decay) -> Belief:
    successors = snapshot.get([fact.superseded_by]) if fact.superseded_by else []
    return Belief(
        id=fact.id,
        kind=fact.kind,
        text=snapshot.phrases.record_text(fact),
        time=fact.time,
        weight=fact.weight,
        confidence=decay.confidence(fact),
        hearsay=fact.hearsay,
        teller=snapshot.display(fact.teller_id) if fact.teller_id else None,
        subject_id=fact.subject_id and snapshot.canonical(fact.subject_id),
        valid_from=fact.valid_from,
        valid_until=fact.holds_until,
        superseded_by=snapshot.hit(successors[0]) if successors else None,
        observation_ids=fact.observation_ids,
        routine=routine_of(fact),
        predicate=fact.predicate,
        qualifier=fact.qualifier,
        value=fact.value and snapshot.entity_index.render(fact.value, snapshot.at),
        polarity=fact.polarity,
    )


def _holds(snapshot: Snapshot, known: Belief) -> bool:
    ended = known.valid_until is not None and known.valid_until <= snapshot.now
    return known.superseded_by is None and not ended and known.weight > 0


def _present(snapshot: Snapshot, entity_id: str, is_cited: bool = True) -> Placement | None:
    is_place = snapshot.entity_index[entity_id].kind == "place"
    return None if is_place else present_placement(snapshot, entity_id, is_cited)


def _sample_counts(snapshot: Snapshot, entity_id: str) -> Counter[str]:
    samples = snapshot.select(Sample, about=snapshot.members(entity_id))
    return Counter(sample.modality for sample in samples)


def _summary_fields(
    snapshot: Snapshot, entity_id: str, present: Placement | None, sample_counts: Counter[str]
) -> dict[str, Any]:
    entity = snapshot.entity_index[entity_id]
    first, last = first_and_last_presence(snapshot, entity_id)
    here = present if present and present.state != "gone" else None
    return {
        "id": entity_id,
        "kind": entity.kind,
        "label": entity.label,
        "name": snapshot.entity_index.name(entity_id, snapshot.at),
        "first_seen": first.time if first else None,
        "last_seen": last.end if last else None,
        "place": here.place if here else None,
        "position": here.position if here else place_centre(snapshot, entity_id),
        "faces": sample_counts["face"],
        "voices": sample_counts["voice"],
    }


def _contents(snapshot: Snapshot, place_id: str) -> tuple[EntityRef, ...]:
    members, name = snapshot.members(place_id), snapshot.display(place_id)
    repeats = snapshot.repeats(
        Sighting, about=members, among=USUAL_PLACE_SIGHTINGS, keep=lambda _: True
    )
    sightings = sorted((cast(Sighting, r.example) for r in repeats), key=lambda s: s.time)
    seen = dict.fromkeys(snapshot.canonical(sighting.entity_id) for sighting in reversed(sightings))
    # Most entities that were ever seen here were last seen elsewhere. One query rules those out,
    # which saves building a placement for each.
    unmerged = [entity_id for entity_id in seen if len(snapshot.members(entity_id)) == 1]
    lasts = snapshot.store.last_about_each(*_LOCATION_TYPES, targets=unmerged, until=snapshot.at)
    likely = [
        entity_id
        for entity_id in seen
        if not isinstance(last := lasts.get(entity_id), Sighting)
        or last.place_id in (None, *members)
    ]
    with snapshot.skipping_empty_reads(Absence, Fact, Summary, about=likely):
        return tuple(
            snapshot.ref(entity_id)
            for entity_id in likely
            if (present := present_placement(snapshot, entity_id, is_cited=False))
            and present.state != "gone"
            and present.place == name
        )
