"""Episodes, newest first, with their keyframes and what was said and seen in them."""

from datetime import datetime

import msgspec

from robomem.recall.browsing.items import Item, Tag, item, pinned_among, tag, tags
from robomem.recall.snapshot import Snapshot
from robomem.records.episodes import Episode, Evidence
from robomem.records.observations import Visit

EPISODES_PER_PAGE = 12
_MAX_KEYFRAMES, _MAX_LINES = 8, 200


class Cursor(msgspec.Struct, frozen=True):
    """Where a page of the timeline starts. It stays valid when new episodes are recorded."""

    until: datetime | None = None
    #: The number of episodes to skip, since several may start at the same instant.
    skip: int = 0


class EpisodeView(msgspec.Struct, frozen=True, kw_only=True):
    id: str
    time: datetime
    end: datetime
    open: bool
    pinned: bool
    description: str | None
    place: Tag | None
    company: tuple[Tag, ...]
    #: A few of the episode's keyframes, evenly spaced.
    keyframes: tuple[Item, ...]
    #: What was said and seen, oldest first.
    lines: tuple[Item, ...]
    lines_left_out: int


class TimelinePage(msgspec.Struct, frozen=True):
    scenes: tuple[EpisodeView, ...]
    about: Tag | None
    newer: Cursor | None
    older: Cursor | None


def timeline_page(snapshot: Snapshot, entity_id: str | None, start: Cursor) -> TimelinePage:
    about = snapshot.members(entity_id) if entity_id else None
    end = start.skip + EPISODES_PER_PAGE
    found = snapshot.latest(Episode, about=about, until=start.until, limit=end + 1)
    shown = found[start.skip : end]
    pinned = pinned_among(snapshot, [episode.id for episode in shown])
    return TimelinePage(
        scenes=tuple(_episode_view(snapshot, episode, episode.id in pinned) for episode in shown),
        about=tag(snapshot, entity_id),
        newer=_newer(snapshot, about, start, found),
        older=_cursor(found, end) if len(found) > end else None,
    )


def _cursor(newest_first: list[Episode], index: int) -> Cursor:
    time = newest_first[index].time
    return Cursor(time, sum(episode.time == time for episode in newest_first[:index]))


def _newer(
    snapshot: Snapshot, about: list[str] | None, start: Cursor, found: list[Episode]
) -> Cursor | None:
    if start.skip >= EPISODES_PER_PAGE:
        return Cursor(start.until, start.skip - EPISODES_PER_PAGE)
    if (until := start.until) is None:
        return None
    wanted = EPISODES_PER_PAGE - start.skip
    later = snapshot.latest(
        Episode,
        about=about,
        since=until,
        newest_first=False,
        limit=wanted + 1,
        keep=lambda episode: episode.time > until,
    )
    if len(later) <= wanted:
        return Cursor() if later or (start.skip and found) else None
    first = later[wanted - 1]
    tied = snapshot.select(Episode, about=about, since=first.time, until=first.time)
    ids = [episode.id for episode in reversed(tied) if episode.time == first.time]
    return Cursor(first.time, ids.index(first.id))


def _episode_view(snapshot: Snapshot, episode: Episode, pinned: bool) -> EpisodeView:
    ids = episode.keyframe_ids
    keyframes = snapshot.store.get_many(ids[:: max(1, -(-len(ids) // _MAX_KEYFRAMES))], Evidence)
    lines = snapshot.get(episode.observation_ids[:_MAX_LINES])
    lines = sorted((r for r in lines if not isinstance(r, Visit)), key=lambda line: line.time)
    return EpisodeView(
        id=episode.id,
        time=episode.time,
        end=episode.end,
        open=episode.open,
        pinned=pinned,
        description=episode.description and snapshot.entity_index.render(episode.description),
        place=tag(snapshot, episode.place_id),
        company=tags(snapshot, episode.entity_ids),
        keyframes=tuple(item(snapshot, keyframe) for keyframe in keyframes),
        lines=tuple(item(snapshot, line) for line in lines),
        lines_left_out=max(0, len(episode.observation_ids) - _MAX_LINES),
    )
