"""Records a planner's report on whether an answer was right, and corrects the answer's evidence."""

from dataclasses import dataclass
from datetime import datetime

from msgspec.structs import replace

from robomem.memory.episodes.from_logs import group_into_episodes
from robomem.memory.indexing import Indexer
from robomem.memory.naming import give_name, named_in, new_entity
from robomem.records.base import Record
from robomem.records.entities import Kind
from robomem.records.errors import BadInput
from robomem.records.facts import Check, Fact
from robomem.records.geometry import Position
from robomem.records.ids import make_id
from robomem.records.observations import Absence, Observation, Sighting
from robomem.records.outcomes import Outcome, Trace
from robomem.store.entity_index import name_key
from robomem.store.store import Store


@dataclass(frozen=True)
class Where:
    place: str | None = None
    on: str | None = None
    position: Position | None = None

    def __bool__(self) -> bool:
        return bool(self.place or self.on or self.position)

    def __str__(self) -> str:
        spot = self.position and f"({self.position.x:.1f}, {self.position.y:.1f})"
        return ", ".join(filter(None, (self.on, self.place))) or spot or ""


@dataclass(frozen=True)
class Report:
    held: bool
    time: datetime
    #: Whether the planner gave the time. If so, reports at different times are not duplicates.
    is_dated: bool
    #: Where the thing turned up, and which other spots were empty.
    found: Where
    searched: tuple[Where, ...]
    reason: str | None


def known_or_new(store: Store, kind: Kind, name: str, time: datetime) -> str:
    """Return the id of the entity with this name or id, creating the entity if there is none."""
    entity_index = store.entity_index
    if (entity := entity_index.get(name)) is not None and entity.kind == kind:
        return entity.id
    bare = name_key(name).removeprefix("the ")
    if matches := entity_index.named(name, kind) or entity_index.named(bare, kind):
        return matches[0]
    name = name[4:].strip() if name.lower().startswith("the ") else name
    entity = new_entity(store, kind, kind, time, name_key(name), store.robot, time)
    give_name(store, entity.id, name, "log", time)
    return entity.id


def report(store: Store, indexer: Indexer, trace: Trace, reported: Report) -> Outcome:
    answer = trace.answer
    sought = answer.entities[0].id if answer.entities and _is_about_a_spot(trace) else None
    if (reported.found or reported.searched) and sought is None:
        raise BadInput("places go only with an answer about where someone or something is")
    if reported.time < trace.time.replace(second=0, microsecond=0):
        raise BadInput(f"the outcome cannot come before its answer, of {trace.time.isoformat()}")
    searched = [str(spot) for spot in reported.searched]
    cause = (
        trace.id,
        reported.held,
        str(reported.found),
        searched,
        reported.reason,
        reported.is_dated and reported.time,
    )
    # The id is derived from the report's content, so that a retried call is not counted twice.
    outcome_id = store.fresh_id(make_id("outcome", store.robot, *cause))
    if sought:
        indexer.prepare()
    with store.transaction():
        if (known := store.get(outcome_id, Outcome)) is not None:
            return known
        seen = _observations(store, trace, sought, reported, outcome_id) if sought else []
        places = filter(None, (observation.place_id for observation in seen))
        named = named_in(store.entity_index, reported.reason or "")
        outcome = Outcome(
            id=outcome_id,
            time=reported.time,
            origin=store.robot,
            answer_id=trace.id,
            held=reported.held,
            reason=reported.reason,
            sought_id=sought,
            age_s=_age_s(trace, reported.time) if sought else None,
            found=str(reported.found) or None,
            entity_ids=tuple(dict.fromkeys((*trace.entity_ids, *places, *named))),
            evidence_ids=_judged_evidence_ids(trace, sought),
            observation_ids=tuple(observation.id for observation in seen),
        )
        if not store.put(outcome):
            raise BadInput("that outcome draws on something that was erased")
        indexer.save(*seen)
        group_into_episodes(store, seen)
        _update_fact_weights(store, outcome)
    return outcome


def _is_about_a_spot(trace: Trace) -> bool:
    """Return whether the answer is about a current or usual location, which a search can test."""
    steps, entities = trace.answer.steps, trace.answer.entities
    asked = [step.arguments for step in steps if step.operator in ("where", "approach")]
    return (
        bool(asked)
        and not (asked[-1].get("since") or asked[-1].get("until"))
        and trace.answer.status != "ambiguous"
        and entities[0].kind != "place"
        and (trace.answer.age_s is not None or trace.answer.gone or not trace.evidence_ids)
    )


def _age_s(trace: Trace, time: datetime) -> float | None:
    answer = trace.answer
    if answer.gone or answer.time is None or any(s.arguments.get("usually") for s in answer.steps):
        return None
    return max(0.0, (time - answer.time).total_seconds())


def _judged_evidence_ids(trace: Trace, sought: str | None) -> tuple[str, ...]:
    """Return the ids of the evidence that an outcome confirms or refutes.

    For a location, that is all of the answer's evidence. Otherwise it is only the first item, since
    the rest is background, such as what identified a person.
    """
    if trace.answer.status != "answered":
        return ()
    return trace.evidence_ids if sought else trace.evidence_ids[:1]


def _observations(
    store: Store, trace: Trace, entity_id: str, reported: Report, outcome_id: str
) -> list[Observation]:
    answer = trace.answer
    if store.entity_index.get(entity_id) is None:
        raise BadInput("what that answer was about is no longer in the memory")
    stated = Where() if answer.gone else Where(answer.place, answer.on, answer.position)
    empty = list(reported.searched)
    found = reported.found
    if reported.held:
        if found and stated and not _agree(found, stated):
            raise BadInput(f"the answer said {stated}, so it did not hold if it was in {found}")
        found = Where(
            found.place or stated.place, found.on or stated.on, found.position or stated.position
        )
    elif stated or any(hit.type in ("sighting", "summary") for hit in answer.evidence[:1]):
        # Record the stated spot as empty. An answer that rests on a fact and has no place, such as
        # "in the drawer", skips this branch, and that fact's weight is lowered instead.
        empty[:0] = [] if answer.gone else [stated]

    def common(index: int, spot: Where) -> dict:
        return {
            "id": make_id("absence" if index else "sighting", outcome_id, index),
            "time": reported.time,
            "end": reported.time,
            "entity_id": entity_id,
            "place_id": spot.place and known_or_new(store, "place", spot.place, reported.time),
            "on": spot.on,
            "position": spot.position,
        }

    seen: list[Observation] = [Absence(**common(n, spot)) for n, spot in enumerate(empty, 1)]
    return [*seen, Sighting(**common(0, found))] if found else seen


def _agree(one: Where, other: Where) -> bool:
    places = [name_key(w.place).removeprefix("the ") for w in (one, other) if w.place]
    return len(set(places)) < 2


def _update_fact_weights(store: Store, outcome: Outcome) -> None:
    cited = outcome.evidence_ids
    found: list[Record] = store.get_many(cited)
    # Cited summaries are left out of this look-up. A summary supports many facts, and the answer
    # used at most one of them.
    spoken = [record.id for record in found if record.type in ("utterance", "note", "episode")]
    if spoken and not any(isinstance(record, Fact) for record in found):
        found += (
            fact
            for fact in store.select(Fact, about=spoken)
            if not fact.superseded_by and any(s.observation_id in spoken for s in fact.sources)
        )
    for fact in found:
        if isinstance(fact, Fact) and fact.origin == store.robot and fact.sources:
            checked = replace(fact, checks=(*fact.checks, Check(outcome.time, outcome.held)))
            store.put(replace(checked.with_sources(fact.sources), time=fact.time))
