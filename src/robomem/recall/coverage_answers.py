"""The `coverage` operator: says which places the robot has looked at, and which it has not."""

from datetime import datetime, timedelta
from typing import NamedTuple

from robomem.memory.places.stored_maps import is_peer
from robomem.recall import wording
from robomem.recall.coverage import records_of
from robomem.recall.presence import last_presence
from robomem.recall.rooms import floor, rooms
from robomem.recall.snapshot import Snapshot, cached_per_snapshot
from robomem.recall.spatial import region_as_evidence
from robomem.records.answers import Answer, Candidate, Hit
from robomem.records.geometry import Position
from robomem.store.privacy_rules import read_rules

#: A place counts as seen from this share of its floor, and as glimpsed at most below the second.
SEEN_SHARE, _GLIMPSED_SHARE = 0.7, 0.05
_CONFIDENCE, _CONFIDENCE_BY_VISITS = 0.9, 0.7
_MAX_LISTED = 12
#: A robot's poses may begin this long before its pictures do.
_START_UP, _INSTANT = timedelta(minutes=1), timedelta(milliseconds=1)
_THINNED = "Of that day I keep only my last look at each spot, so a visit counts as a look."


class Look(NamedTuple):
    """What the robot saw of one place."""

    place_id: str
    #: The share of its floor, or None if all that is known is whether the robot was there.
    share: float | None
    time: datetime | None
    evidence: Hit
    centre: Position | None = None
    notice: str | None = None

    @property
    def is_seen(self) -> bool:
        return self.time is not None if self.share is None else self.share >= SEEN_SHARE

    @property
    def is_unseen(self) -> bool:
        return self.time is None if self.share is None else self.share < _GLIMPSED_SHARE


@cached_per_snapshot
def _measured(
    snapshot: Snapshot, since: datetime | None, until: datetime | None
) -> dict[str, Look]:
    plan = floor(snapshot)
    if plan is None or not records_of(snapshot, plan.grid, None, None):
        return {}
    looks, records = {}, records_of(snapshot, plan.grid, since, until)
    for room in rooms(snapshot, since, until):
        place_id, time = room.place.id, room.last_seen
        evidence = region_as_evidence(snapshot, place_id)
        if time and (cited := [each for each in records if each.time <= time <= each.end]):
            mention = snapshot.phrases.mention(place_id)
            text = wording.sentence("I saw", _percent(room.seen_share), "of", mention)
            evidence = Hit(id=cited[-1].id, type="coverage", time=time, text=text, place=room.title)
        looks[place_id] = Look(place_id, room.seen_share, time, evidence, room.centre)
    return looks


def look_at(
    snapshot: Snapshot, place_id: str, since: datetime | None = None, until: datetime | None = None
) -> Look:
    """Return what was seen of a place. Where no coverage is kept, being there counts as looking."""
    place_id = snapshot.canonical(place_id)
    measured, plan = _measured(snapshot, since, until).get(place_id), floor(snapshot)
    if measured is None or plan is None:
        return _by_visits(snapshot, place_id, since, until)
    if measured.is_seen:
        return measured
    records, end = records_of(snapshot, plan.grid, None, None), snapshot.cutoff(until)
    thinned = [each for each in records if each.is_thinned and end and each.time <= end < each.end]
    visited = []
    if thinned:
        look = _by_visits(snapshot, place_id, max(since or thinned[0].time, thinned[0].time), until)
        visited.append(look._replace(notice=_THINNED))
    # Coverage begins with the first map, or with the upgrade to a release that keeps it.
    began = records[0].time - (_INSTANT if measured.is_unseen else _START_UP)
    if since is None or since <= began:
        visited.append(_by_visits(snapshot, place_id, since, min(began, end or began)))
    if seen := next((look for look in visited if look.is_seen), None):
        return seen._replace(centre=measured.centre)
    if visited and measured.is_unseen and (thinned or (end and end <= began)):
        return visited[0]._replace(centre=measured.centre)
    return measured._replace(notice=_THINNED) if thinned else measured


def _by_visits(
    snapshot: Snapshot, place_id: str, since: datetime | None, until: datetime | None
) -> Look:
    last = last_presence(snapshot, place_id, since=since, until=until)
    if last is None:
        return Look(place_id, None, None, region_as_evidence(snapshot, place_id))
    return Look(place_id, None, min(last.end, until or last.end), snapshot.hit(last))


def describe_place(
    snapshot: Snapshot, place_id: str, since: datetime | None, until: datetime | None
) -> Answer:
    look, mention = look_at(snapshot, place_id, since, until), snapshot.phrases.mention(place_id)
    when = snapshot.phrases.when(look.time) if look.time else None
    if look.place_id in read_rules(snapshot.store).place_ids:
        text = wording.sentence(mention, "is private, so I keep no record of looking there")
        return Answer(status="unknown", answer=text, entities=(snapshot.ref(place_id),))
    if look.is_unseen:
        text = wording.sentence(
            "I have not looked", wording.in_place(mention), _window(since, until)
        )
    elif look.share is None:
        text = wording.sentence("I was last", wording.in_place(mention), when)
    else:
        text = wording.sentence("I have seen", _percent(look.share), "of", mention, ", last", when)
    return Answer(
        status="answered",
        answer=text,
        value="yes" if look.is_seen else "no" if look.is_unseen else "partly",
        confidence=_confidence([look]),
        entities=(snapshot.ref(place_id),),
        evidence=(look.evidence,),
        place=snapshot.display(place_id),
        time=None if look.is_unseen else look.time,
        candidates=(_candidate(snapshot, look),),
        notice=look.notice,
    )


def describe_unseen(snapshot: Snapshot, since: datetime | None, until: datetime | None) -> Answer:
    """Answer where the robot has not looked. Private places are left out."""
    private_ids = read_rules(snapshot.store).place_ids
    place_ids = [i for i in _known_places(snapshot, since, until) if i not in private_ids]
    if not (looks := [look_at(snapshot, place_id, since, until) for place_id in place_ids]):
        return Answer(status="unknown", answer="I know of no rooms, and have no map.")
    looks.sort(key=lambda look: (look.is_seen, look.share or 0.0))
    missed = [look for look in looks if not look.is_seen]
    mention, window = snapshot.phrases.mention, _window(since, until)
    sentences = []
    if unseen := [mention(look.place_id) for look in missed if look.is_unseen]:
        sentences.append(wording.sentence("I have not looked in", _listed(unseen, "or"), window))
    if partly := [
        f"{_percent(look.share or 0)} of {mention(look.place_id)}"
        for look in missed
        if not look.is_unseen
    ]:
        sentences.append(wording.sentence("I have seen only", _listed(partly, "and")))
    everywhere = wording.sentence("I have looked in every place that I know", window)
    return Answer(
        status="answered",
        answer=" ".join(sentences) or everywhere,
        value=", ".join(snapshot.display(look.place_id) for look in missed) or "none",
        confidence=_confidence(looks),
        entities=tuple(snapshot.ref(look.place_id) for look in missed),
        evidence=tuple(look.evidence for look in looks[:_MAX_LISTED]),
        candidates=tuple(_candidate(snapshot, look) for look in looks),
        count=len(missed),
        notice=next((look.notice for look in looks if look.notice), None),
    )


def _known_places(snapshot: Snapshot, since: datetime | None, until: datetime | None) -> list[str]:
    if on_map := rooms(snapshot, since, until):
        return [room.place.id for room in on_map]
    entity_index = snapshot.entity_index
    return [
        place.id
        for place in entity_index.entities("place", snapshot.at)
        if entity_index.names(place.id, snapshot.at)
        and not (snapshot.is_withheld(place.id) or is_peer(snapshot.store, place.origin))
    ]


def _candidate(snapshot: Snapshot, look: Look) -> Candidate:
    by_visits = None if look.time else "not visited"
    return Candidate(
        where=snapshot.phrases.in_place(look.place_id),
        entity_id=look.place_id,
        place=snapshot.display(look.place_id),
        position=look.centre,
        time=look.time,
        reason=by_visits if look.share is None else f"{_percent(look.share)} seen",
    )


def _confidence(looks: list[Look]) -> float:
    return _CONFIDENCE_BY_VISITS if any(look.share is None for look in looks) else _CONFIDENCE


def _listed(items: list[str], conjunction: str) -> str:
    more = len(items) - _MAX_LISTED
    *others, last = [*items[:_MAX_LISTED], f"{more} more"] if more > 0 else items
    return f"{', '.join(others)} {conjunction} {last}" if others else last


def _percent(share: float) -> str:
    return f"{share * 100:.0f} %"


def _window(since: datetime | None, until: datetime | None) -> str:
    return "in that time" if since or until else ""
