"""Finds the episodes that hold a record, and those in which an entity is present or spoken of."""

from datetime import datetime

from robomem.recall.snapshot import Snapshot
from robomem.records.base import Record
from robomem.records.episodes import Episode
from robomem.records.observations import Note, Utterance


def episode_of(snapshot: Snapshot, record: Record) -> Episode | None:
    """Return the first episode that holds an observation or a keyframe."""
    if isinstance(record, Episode):
        return record
    during = snapshot.select(Episode, since=record.time, until=record.last_time)
    return next((e for e in during if record.id in (*e.observation_ids, *e.keyframe_ids)), None)


def mentions_of(
    snapshot: Snapshot, entity_id: str, since: datetime | None, until: datetime | None
) -> list[Utterance | Note]:
    """Return the sentences that name an entity or gave a fact about it, oldest first."""
    members = set(snapshot.members(entity_id))
    said: list[Utterance | Note] = [
        *snapshot.select(Utterance, about=members, since=since, until=until),
        *snapshot.select(Note, about=members, since=since, until=until),
    ]
    found = {each.id: each for each in said if not members.isdisjoint(each.named_ids)}
    # Someone who is first known from a sentence did not exist yet when its names were looked up.
    told = (
        source.observation_id
        for fact in snapshot.facts_about(entity_id)
        for source in fact.sources
        if (since or source.time) <= source.time <= (until or source.time)
    )
    found |= {r.id: r for r in snapshot.get(told) if isinstance(r, Utterance | Note)}
    return sorted(found.values(), key=lambda each: each.time)


def episodes_about(
    snapshot: Snapshot,
    entity_id: str | None,
    since: datetime | None,
    until: datetime | None,
    limit: int | None,
    *,
    newest_first: bool = True,
) -> list[Episode]:
    """Return the episodes that start from `since` to `until`. With no entity, return everyone's."""

    def is_inside(episode: Episode) -> bool:
        return (since or episode.time) <= episode.time <= (until or episode.time)

    about = snapshot.members(entity_id) if entity_id else None
    window = {"since": since, "until": until}
    present = snapshot.latest(
        Episode, about=about, newest_first=newest_first, limit=limit, keep=is_inside, **window
    )
    if entity_id is None:
        return present
    # Mentions matter only as far as the last of a full list.
    if present and len(present) == limit:
        window["since" if newest_first else "until"] = present[-1].time
    start, end = window.values()
    if end is not None:
        end = max([end, *(each.end for each in snapshot.select(Episode, since=end, until=end))])
    covered = {i for episode in present for i in episode.observation_ids}
    others: list[Episode] = []
    for said in mentions_of(snapshot, entity_id, start, end)[:: -1 if newest_first else 1]:
        if said.id not in covered and (episode := episode_of(snapshot, said)):
            if limit and len(others) >= limit and episode.time != others[-1].time:
                break
            covered.update(episode.observation_ids)
            others += [episode] if is_inside(episode) else []
    # Episodes that start together must come in the same order on every page.
    others.sort(key=lambda episode: episode.id, reverse=newest_first)
    both = [*present, *others] if newest_first else [*others, *present]
    return sorted(both, key=lambda episode: episode.time, reverse=newest_first)[:limit]
