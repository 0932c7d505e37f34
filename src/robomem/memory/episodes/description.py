"""Describes an episode from its records: who was there, what they handled, and what was in view."""

from collections.abc import Iterable
from dataclasses import dataclass

from robomem.language.handling import handling_clause
from robomem.memory import job_kinds
from robomem.records.entities import Entity
from robomem.records.episodes import Episode, Evidence
from robomem.records.ids import ENTITY_TAG, tag
from robomem.records.observations import Absence, Note, Sighting
from robomem.records.percepts import CONFIRM_SCORE
from robomem.store.store import Store

#: The text of the note that stands for a body whose face was never seen.
UNSEEN_FACE = "Someone is in view, but their face cannot be made out."
#: An object is mentioned if it is at least this likely to be real and rightly labelled.
_MIN_BELIEF = 0.7
_MAX_OBJECTS, _MAX_EVENTS = 10, 6


@dataclass(frozen=True)
class Contents:
    """What was detected in an episode. It holds only objects that are sure enough to be stated."""

    people: list[Entity]
    #: Whether there was also a body whose face was not seen.
    has_stranger: bool
    objects: list[Entity]
    #: Absences, and the sightings in which an object was handled or had moved, in time order.
    events: list[Sighting | Absence]


def contents_of(store: Store, episode: Episode) -> Contents:
    entity_index = store.entity_index
    observations = store.get_many(episode.observation_ids)
    located = [each for each in observations if isinstance(each, Sighting | Absence)]
    scores = {
        entity_id: 0.0
        for keyframe in store.get_many(episode.keyframe_ids, Evidence)
        for entity_id in keyframe.entity_ids
    }
    for seen in (each for each in located if isinstance(each, Sighting)):
        scores[seen.entity_id] = max(scores.get(seen.entity_id, 0.0), seen.confidence)

    def belief(entity_id: str, unjudged: float) -> float:
        """Return the belief in an object, or `unjudged` if only the fast detector has seen it."""
        entity, is_named = entity_index[entity_id], entity_index.names(entity_id)
        is_judged = entity.confidence is not None or entity.label_fixed or is_named
        return min(entity_index.belief(entity_id), 1.0 if is_judged else unjudged)

    entities = list(filter(None, map(entity_index.get, scores)))
    beliefs = {e: belief(e.id, scores[e.id]) for e in entities if e.kind == "object"}
    events = [
        each
        for each in located
        if entity_index.get(each.entity_id)
        and belief(each.entity_id, CONFIRM_SCORE) >= _MIN_BELIEF
        and (each.handler_id or isinstance(each, Absence) or _moved_in(each, episode))
    ]
    return Contents(
        people=[entity for entity in entities if entity.kind == "person"],
        has_stranger=any(isinstance(n, Note) and n.text == UNSEEN_FACE for n in observations),
        objects=sorted(
            (e for e in beliefs if beliefs[e] >= _MIN_BELIEF), key=lambda e: -beliefs[e]
        ),
        events=sorted(events, key=lambda each: each.time),
    )


def _moved_in(seen: Sighting, episode: Episode) -> bool:
    return seen.moved_from is not None and seen.time >= episode.time


def described(store: Store, episode: Episode, contents: Contents) -> str:
    """Return the sentences for an episode, with entities as tags. They may be empty."""
    entity_index = store.entity_index

    def tags(entities: Iterable[Entity]) -> list[str]:
        """Return one tag for all entities that read alike, as they may be one thing twice."""
        return list({entity_index.display(e.id): tag(e.id) for e in entities}.values())

    place_id = episode.place_id
    where = f" in the {tag(place_id)}" if place_id and entity_index.name(place_id) else ""
    people = tags(contents.people) or (["Someone"] if contents.has_stranger else [])
    sentences = []
    if people:
        verb = "was" if len(people) == 1 else "were"
        sentences.append(f"{' and '.join(people)} {verb}{where or ' in view'}.")
    handled = {each.entity_id for each in contents.events if each.handler_id}
    told = (_event(e) for e in contents.events if e.handler_id or e.entity_id not in handled)
    sentences += list(dict.fromkeys(told))[-_MAX_EVENTS:]
    if objects := tags(contents.objects)[:_MAX_OBJECTS]:
        sentences.append(f"Seen{'' if people else where}: {', '.join(objects)}.")
    return " ".join(sentences)


def _event(event: Sighting | Absence) -> str:
    thing, on = tag(event.entity_id), f"on the {event.on}" if event.on else ""
    if event.handler_id:
        return f"{handling_clause(event, tag(event.handler_id), thing, on)}."
    return f"{thing} {'was gone' if isinstance(event, Absence) else 'had moved'}."


def queue_descriptions(store: Store, entity_id: str) -> None:
    """Have the episodes that show an object described again, since the belief in it has changed."""
    entity_index = store.entity_index
    members, is_hidden = entity_index.members(entity_id), entity_index.is_hidden(entity_id)
    shown_in = (keyframe.episode_id for keyframe in store.select(Evidence, about=members))
    episodes = store.get_many(filter(None, shown_in), Episode) + store.select(
        Episode, about=members
    )
    for episode in {each.id: each for each in episodes}.values():
        if episode.open or not episode.keyframe_ids or episode.origin != store.robot:
            continue
        if is_hidden and set(ENTITY_TAG.findall(episode.description or "")).intersection(members):
            store.unindex(episode.id)
            store.put(episode.undescribed())
            store.jobs.add(job_kinds.SCENE_VECTOR, episode.id)
        store.jobs.add(job_kinds.CAPTION, episode.id)
