"""Episodes, newest first, with their keyframes and what was said and seen in them."""

from datetime import datetime, timedelta

import msgspec

from robomem.recall.browsing.episodes import episode_of, episodes_about, mentions_of
from robomem.recall.browsing.items import Item, Tag, item, pinned_among, tag, tags
from robomem.recall.snapshot import Snapshot
from robomem.records.base import Record
from robomem.records.episodes import Episode, Evidence
from robomem.records.facts import Fact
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
    #: The lines that speak of the entity that the timeline is about.
    mention_ids: tuple[str, ...]
    #: In a long episode, the records just before and after `lines`.
    earlier_id: str | None
    later_id: str | None


class TimelinePage(msgspec.Struct, frozen=True):
    scenes: tuple[EpisodeView, ...]
    about: Tag | None
    #: The line, keyframe or episode that a link asked for.
    marked_id: str | None
    #: The marked record, if no episode holds it.
    loose: Item | None
    newer: Cursor | None
    older: Cursor | None


def timeline_page(
    snapshot: Snapshot, entity_id: str | None, start: Cursor, marked: Record | None = None
) -> TimelinePage:
    """Return the page that begins at `start`, or else at the moment of the `marked` record."""
    loose = home = None
    if marked is not None:
        marked = _moment_of(snapshot, marked)
        if home := episode_of(snapshot, marked):
            start = _cursor_at(snapshot, entity_id, home)
        else:
            start, loose = Cursor(marked.time), item(snapshot, marked)
    end = start.skip + EPISODES_PER_PAGE
    found = episodes_about(snapshot, entity_id, None, start.until, end + 1)
    shown = found[start.skip : end]
    pinned = pinned_among(snapshot, [episode.id for episode in shown])
    mentions: set[str] = set()
    if entity_id and shown:
        span = shown[-1].time, max(episode.end for episode in shown)
        mentions = {said.id for said in mentions_of(snapshot, entity_id, *span)}
    marked_id = marked.id if marked else None
    return TimelinePage(
        scenes=tuple(
            _episode_view(snapshot, episode, episode.id in pinned, marked_id, mentions)
            for episode in shown
        ),
        about=tag(snapshot, entity_id),
        marked_id=marked_id,
        loose=loose,
        newer=_newer(snapshot, entity_id, start, found),
        older=_cursor(found, end) if len(found) > end else None,
    )


def _moment_of(snapshot: Snapshot, record: Record) -> Record:
    """Return what the timeline shows for a record. For a fact, that is its first telling."""
    if isinstance(record, Fact):
        return next(iter(snapshot.get(record.observation_ids)), record)
    return record


def _cursor(newest_first: list[Episode], index: int) -> Cursor:
    time = newest_first[index].time
    return Cursor(time, sum(episode.time == time for episode in newest_first[:index]))


def _cursor_at(snapshot: Snapshot, entity_id: str | None, episode: Episode) -> Cursor:
    tied = episodes_about(snapshot, entity_id, episode.time, episode.time, None)
    return Cursor(episode.time, tied.index(episode) if episode in tied else 0)


def _newer(
    snapshot: Snapshot, entity_id: str | None, start: Cursor, found: list[Episode]
) -> Cursor | None:
    if start.skip >= EPISODES_PER_PAGE:
        return Cursor(start.until, start.skip - EPISODES_PER_PAGE)
    if start.until is None:
        return None
    wanted, since = EPISODES_PER_PAGE - start.skip, start.until + timedelta(microseconds=1)
    later = episodes_about(snapshot, entity_id, since, None, wanted + 1, newest_first=False)
    if len(later) <= wanted:
        return Cursor() if later or (start.skip and found) else None
    return _cursor_at(snapshot, entity_id, later[wanted - 1])


def _episode_view(
    snapshot: Snapshot, episode: Episode, pinned: bool, marked_id: str | None, mentions: set[str]
) -> EpisodeView:
    ids = episode.keyframe_ids
    spaced = ids[:: max(1, -(-len(ids) // _MAX_KEYFRAMES))]
    keyframes = snapshot.store.get_many((i for i in ids if i in (*spaced, marked_id)), Evidence)
    ids = episode.observation_ids
    # A long episode is cut into parts. Show that of the marked line, or else of a mention.
    wanted = {marked_id} if marked_id in ids else mentions
    first = next((n for n, i in enumerate(ids) if i in wanted), 0) // _MAX_LINES * _MAX_LINES
    lines = snapshot.store.get_many(ids[first : first + _MAX_LINES])
    is_listed = {each.id for each in snapshot.visible(lines) if not isinstance(each, Visit)}
    lines = [line for line in lines if line.id in is_listed or line.id == marked_id]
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
        lines=tuple(item(snapshot, line) for line in sorted(lines, key=lambda line: line.time)),
        mention_ids=tuple(line.id for line in lines if line.id in mentions),
        earlier_id=ids[first - 1] if first else None,
        later_id=next(iter(ids[first + _MAX_LINES :]), None),
    )
