"""Temporal queries over an entity's presence: first, last, with whom, how long and how often."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

from robomem.recall import wording
from robomem.recall.operator_table import CountUnit
from robomem.recall.placements import placements, present_placement
from robomem.recall.presence import (
    MAX_GAP,
    ROBOT,
    Stay,
    last_presence,
    presences,
    stays,
    subject_of,
)
from robomem.recall.snapshot import Snapshot
from robomem.records.answers import Answer, EntityRef, Hit
from robomem.records.observations import Observation, Sighting, Utterance

_MAX_EVIDENCE = 10
_MAX_STAYS = 200
#: The robot sees only part of what happens, so no total is certain.
_CONFIDENCE = 0.85


@dataclass(frozen=True)
class Window:
    """The place and the time range that a question is limited to."""

    place_id: str | None = None
    since: datetime | None = None
    until: datetime | None = None


class TemporalQueries:
    def __init__(self, snapshot: Snapshot, window: Window):
        self._snapshot = snapshot
        self._window = window
        self._place_phrase = snapshot.phrases.in_place(window.place_id)
        self._time_phrase = "in that time" if window.since or window.until else ""

    def first(self, entity_id: str) -> Answer:
        found = self._presences(entity_id, limit=1)
        if not found:
            return self._unseen(entity_id)
        time = max(found[0].time, self._window.since or found[0].time)
        return self._first_or_last_answer("first", entity_id, found[0], time)

    def last(self, entity_id: str) -> Answer:
        found = last_presence(self._snapshot, entity_id, **vars(self._window))
        if found is None:
            return self._unseen(entity_id)
        time = min(found.end, self._window.until or found.end)
        return self._first_or_last_answer("last", entity_id, found, time)

    def _first_or_last_answer(
        self, which: str, entity_id: str, found: Observation, time: datetime
    ) -> Answer:
        snapshot = self._snapshot
        where = snapshot.phrases.in_place(found.place_id)
        if entity_id == ROBOT or snapshot.entity_index[entity_id].kind == "place":
            what = f"I was {which}"
        else:
            verb = "heard" if isinstance(found, Utterance) else "saw"
            what = f"I {which} {verb} {snapshot.phrases.mention(entity_id)}"
        return Answer(
            status="answered",
            answer=wording.sentence(what, where, snapshot.phrases.when(time)),
            value=snapshot.phrases.when(time).removeprefix("on "),
            confidence=_CONFIDENCE,
            entities=self._refs([entity_id]),
            evidence=(snapshot.hit(found),),
            age_s=(snapshot.now - time).total_seconds(),
            place=snapshot.place_name(found.place_id),
            time=time,
        )

    def together(self, entity_id: str) -> Answer:
        """Answer who shared a place and a time with the entity, the most often seen first."""
        snapshot = self._snapshot
        is_place = entity_id != ROBOT and snapshot.entity_index[entity_id].kind == "place"
        met: dict[str, list[Observation]] = defaultdict(list)
        own = self._stays(entity_id)[-_MAX_STAYS:]
        for observation in self._presences(entity_id) if is_place else self._observed_during(own):
            subject = subject_of(observation)
            other = snapshot.entity_index.get(snapshot.canonical(subject)) if subject else None
            if other is not None and other.kind == "person" and other.id != entity_id:
                met[other.id].append(observation)
        where = (
            snapshot.phrases.in_place(entity_id) if is_place else f"with {self._whom(entity_id)}"
        )
        if not met:
            text = wording.sentence("I have seen nobody", where, self._time_phrase)
            return Answer(status="unknown", answer=text, entities=self._refs([entity_id]))
        people = sorted(met, key=lambda person: -len(met[person]))
        names = wording.listed([snapshot.phrases.mention(person) for person in people])
        return Answer(
            status="answered",
            answer=wording.sentence(names, "was" if len(people) == 1 else "were", where),
            value=names,
            confidence=_CONFIDENCE,
            entities=self._refs([*people, entity_id]),
            evidence=self._cite([met[person][-1] for person in people]),
            count=len(people),
        )

    def _whom(self, entity_id: str) -> str:
        return "me" if entity_id == ROBOT else self._snapshot.phrases.mention(entity_id)

    def _observed_during(self, own: Sequence[Stay]) -> list[Observation]:
        snapshot, window, slack = self._snapshot, self._window, MAX_GAP / 2
        found: dict[str, Observation] = {}
        for stay in own:
            since, until = stay.start - slack, stay.end + slack
            for observation in snapshot.select(
                Sighting,
                Utterance,
                since=max(since, window.since or since),
                until=min(until, window.until or until),
            ):
                place_id = observation.place_id and snapshot.canonical(observation.place_id)
                if None in (place_id, stay.place_id) or place_id == stay.place_id:
                    found[observation.id] = observation
        return list(found.values())

    def how_long(self, entity_id: str) -> Answer:
        """Answer with the total time observed. An object counts as present between sightings."""
        snapshot = self._snapshot
        if entity_id != ROBOT and snapshot.entity_index[entity_id].kind == "object":
            total_s, evidence = self._time_in_place(entity_id)
        else:
            found = self._stays(entity_id)
            total_s = sum(stay.duration_s for stay in found)
            ends = [stay.observations[end] for stay in found for end in (0, -1)]
            evidence = self._cite(list({end.id: end for end in ends}.values()))
        if not evidence:
            return self._unseen(entity_id)
        if total_s <= 0:
            text = "I have only single moments of that, so I cannot say how long it lasted."
            return Answer(status="unknown", answer=text, entities=self._refs([entity_id]))
        if entity_id == ROBOT:
            what = f"I was {self._place_phrase or 'in known places'}"
        elif snapshot.entity_index[entity_id].kind == "place":
            what = f"I was {snapshot.phrases.in_place(entity_id)}"
        else:
            what = f"I saw {snapshot.phrases.mention(entity_id)} {self._place_phrase}".strip()
        return Answer(
            status="answered",
            answer=wording.sentence(what, "for", wording.duration(total_s)),
            value=wording.duration(total_s),
            confidence=_CONFIDENCE,
            entities=self._refs([entity_id]),
            evidence=evidence,
            duration_s=total_s,
        )

    def _time_in_place(self, entity_id: str) -> tuple[float, tuple[Hit, ...]]:
        window, place = self._window, self._snapshot.place_name(self._window.place_id)
        found = [
            stay
            for stay in placements(self._snapshot, entity_id, window.until)
            if stay.state in ("seen", "moved")
            and place in (None, stay.place)
            and stay.end >= (window.since or stay.end)
        ]
        spans = (stay.end - max(stay.time, window.since or stay.time) for stay in found)
        evidence = [hit for stay in found for hit in stay.evidence]
        return sum(span.total_seconds() for span in spans), tuple(evidence[-_MAX_EVIDENCE:])

    def count(self, what: str, entity_ids: Sequence[str], unit: CountUnit) -> Answer:
        """Count entities, stays or days.

        With no time range, a count of entities leaves out objects that are no longer there.
        """
        snapshot = self._snapshot
        # The latest presence shows that an entity counts, so its whole history need not be read.
        latest = 1 if unit == "entities" and self._window.place_id is None else None
        seen = {i: found for i in entity_ids if (found := self._stays(i, latest))}
        if unit == "entities" and not self._time_phrase:
            seen = {i: found for i, found in seen.items() if not self._has_left(i)}
        if not seen:
            text = wording.sentence("I have seen no", what, self._place_phrase, self._time_phrase)
            return Answer(status="unknown", answer=text)
        every = sorted((stay for found in seen.values() for stay in found), key=lambda s: s.start)
        cited = [stay.observations[0] for stay in every]
        if unit == "entities":
            count, cited = len(seen), [found[-1].observations[-1] for found in seen.values()]
            text = wording.sentence(f"I count {count}", self._place_phrase, self._time_phrase)
        else:
            days = {
                day
                for stay in every
                for day in range(
                    snapshot.date_of(stay.start).toordinal(),
                    snapshot.date_of(stay.end).toordinal() + 1,
                )
            }
            count = len(every) if unit == "times" else len(days)
            often = wording.counted(count, "time" if unit == "times" else "day")
            often = often if unit == "times" else f"on {often}"
            text = wording.sentence(self._seen_phrase(list(seen), what), often, self._time_phrase)
        return Answer(
            status="answered",
            answer=text,
            value=str(count),
            confidence=_CONFIDENCE,
            entities=self._refs(list(seen)),
            evidence=self._cite(cited),
            count=count,
        )

    def _seen_phrase(self, entity_ids: Sequence[str], what: str) -> str:
        snapshot, entity_id = self._snapshot, entity_ids[0]
        if entity_id == ROBOT:
            return f"I was {self._place_phrase or 'in known places'}"
        if len(entity_ids) == 1 and snapshot.entity_index[entity_id].kind == "place":
            return f"I was {snapshot.phrases.in_place(entity_id)}"
        subject = snapshot.phrases.mention(entity_id) if len(entity_ids) == 1 else what
        return f"I saw {subject} {self._place_phrase}".strip()

    def _has_left(self, entity_id: str) -> bool:
        if entity_id == ROBOT or self._snapshot.entity_index[entity_id].kind != "object":
            return False
        present = present_placement(self._snapshot, entity_id)
        place = self._snapshot.place_name(self._window.place_id)
        return present is None or present.state == "gone" or place not in (None, present.place)

    def _presences(self, entity_id: str, limit: int | None = None) -> list[Observation]:
        return presences(self._snapshot, entity_id, **vars(self._window), limit=limit)

    def _stays(self, entity_id: str, latest: int | None = None) -> list[Stay]:
        """Return the stays in the window: all, or those of the `latest` few observations."""
        # Read every place, so that a short trip to another room ends a stay.
        snapshot, window = self._snapshot, self._window
        seen = presences(
            snapshot,
            entity_id,
            since=window.since,
            until=window.until,
            newest_first=bool(latest),
            limit=latest,
        )
        found = stays(snapshot, seen[::-1] if latest else seen, window.since, window.until)
        return [stay for stay in found if window.place_id in (None, stay.place_id)]

    def _cite(self, observations: Sequence[Observation]) -> tuple[Hit, ...]:
        return tuple(map(self._snapshot.hit, observations[-_MAX_EVIDENCE:]))

    def _refs(self, entity_ids: Sequence[str]) -> tuple[EntityRef, ...]:
        return tuple(self._snapshot.ref(i) for i in entity_ids if i != ROBOT)

    def _unseen(self, entity_id: str) -> Answer:
        if entity_id == ROBOT:
            what = f"I have no record of being {self._place_phrase or 'in a known place'}"
        else:
            name = self._snapshot.phrases.mention(entity_id)
            what = f"I have not seen {name} {self._place_phrase}".strip()
        text = wording.sentence(what, self._time_phrase)
        return Answer(status="unknown", answer=text, entities=self._refs([entity_id]))
