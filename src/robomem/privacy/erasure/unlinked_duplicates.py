"""Finds entities that may be the same person as one who is forgotten, but were never merged."""

from collections.abc import Collection, Iterable, Sequence

from robomem.memory.merge_links import may_link
from robomem.privacy.erasure.name_forms import NameForm, key_of, without_title
from robomem.records.base import Record
from robomem.records.entities import UNDECIDED_VOICE, Name, Sample, Vote
from robomem.records.erasures import is_person
from robomem.records.observations import Sighting, Utterance
from robomem.store.entity_index import name_key
from robomem.store.store import Store


def undecided_voices(store: Store, members: list[str], decided: Collection[str]) -> list[str]:
    """Return the unnamed voices that matched this face's lip movement better than any other face's.

    A user cannot list such a voice, so it is erased with the face. Votes in `decided` are ignored.
    """
    entity_index, voices = store.entity_index, set()
    for vote in store.select(Vote, about=members):
        voice = entity_index.get(vote.voice_id)
        if (
            vote.face_id in members
            and vote.id not in decided
            and voice is not None
            and voice.label == UNDECIDED_VOICE
            and entity_index.members(voice.id) == [voice.id]
            and not entity_index.names(voice.id)
            and may_link(store, voice.id, vote.face_id)
        ):
            rivals = (v for v in store.select(Vote, about=[voice.id]) if v.face_id not in members)
            if _total(vote) > max([0.0, *map(_total, rivals)]):
                voices.add(voice.id)
    return sorted(voices)


def spoken_of_as(store: Store, people: Collection[str], forms: Collection[NameForm]) -> list[Name]:
    """Return the names of people who were only ever spoken of, and by one of these name forms.

    An example is "Ana" for "Ana Silva".
    """
    entity_index, keys = store.entity_index, {form.key for form in forms}
    return [
        name
        for name in (store.select(Name) if keys else ())
        if name.source == "guessed"
        and is_person(name.entity_id)
        and name.entity_id not in people
        and without_title(key_of(name.name)) in keys
        and entity_index.members(name.entity_id) == [name.entity_id]
        and all(other.source == "guessed" for other in entity_index.names(name.entity_id))
        and not store.select(Sample, about=[name.entity_id], limit=1)
        and not _is_kept_apart(store, name.entity_id, people)
    ]


def logged_elsewhere(store: Store, people: Collection[str], names: Sequence[Name]) -> set[str]:
    """Return the people who have the same name in another robot's log, where a name is an
    identity.
    """
    logged = [name for name in names if name.source == "log" and is_person(name.entity_id)]
    own = [name for name in logged if name.entity_id in people]
    return {
        name.entity_id
        for name in logged
        if any(o.origin != name.origin and name_key(o.name) == name_key(name.name) for o in own)
        and not _is_kept_apart(store, name.entity_id, people)
    }


def unlinked_faces_and_voices(
    store: Store, erased: Iterable[Record], gone: Collection[str]
) -> list[str]:
    """Return unnamed faces seen while the erased voice spoke, or voices heard while the face was
    seen.

    That is too weak a link to erase them by, so they are only reported.
    """
    entity_index, erased = store.entity_index, list(erased)
    had = {record.modality for record in erased if isinstance(record, Sample)}
    beside: set[str | None] = set()
    for record in erased:
        if had == {"voice"} and isinstance(record, Utterance):
            seen = store.select(Sighting, since=record.time, until=record.end)
            beside.update(sighting.entity_id for sighting in seen)
        elif had == {"face"} and isinstance(record, Sighting):
            heard = store.select(Utterance, since=record.time, until=record.end)
            beside.update(utterance.speaker_id for utterance in heard)
    people = {entity_index.canonical(i) for i in beside if i and is_person(i) and i not in gone}
    return sorted(
        person
        for person in people
        if entity_index.get(person)
        and not entity_index.names(person)
        and not _is_kept_apart(store, person, gone)
        and had.isdisjoint(
            s.modality for s in store.select(Sample, about=entity_index.members(person))
        )
    )


def namesakes_and_near_misses(
    store: Store, erased: Iterable[Record], gone: Collection[str]
) -> list[str]:
    """Return people with the same name, and spared voices that partly matched the person's lips."""
    entity_index, found = store.entity_index, set()
    for record in erased:
        if isinstance(record, Name) and is_person(record.entity_id):
            found.update(entity_index.named(record.name, "person"))
        elif isinstance(record, Vote) and _total(record) > 0 and record.face_id in gone:
            voice, names = entity_index.get(record.voice_id), entity_index.names(record.voice_id)
            if voice and voice.label == UNDECIDED_VOICE and all(n.source != "user" for n in names):
                found.add(entity_index.canonical(voice.id))
    return sorted(i for i in found if i not in gone and not _is_kept_apart(store, i, gone))


def _total(vote: Vote) -> float:
    return sum(vote.weights.values())


def _is_kept_apart(store: Store, person_id: str, people: Collection[str]) -> bool:
    """Return whether a user split the person from one of `people`, or said that they differ."""
    entity_index = store.entity_index
    return any(
        link.vetoed and (link.entity_id in people or link.into_id in people)
        for member in entity_index.members(person_id)
        for link in entity_index.links(member)
    )
