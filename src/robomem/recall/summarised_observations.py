"""Reads observations that consolidation has dropped, from the summaries that replaced them.

A stand-in is a record that is rebuilt from one interval of a summary.
"""

from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

from robomem.records.base import Record
from robomem.records.observations import Absence, Note, Sighting, Utterance, Visit
from robomem.records.summaries import Summary
from robomem.store.reader import StoreReader
from robomem.store.scope import Scope

#: A read of any of these types also returns stand-ins. Stand-ins for utterances are returned only
#: when sightings are read too, to show who was present.
SUMMARISED_TYPES = frozenset({Sighting, Absence, Visit})
_FIRST_PAGE_SIZE = 8


def read_stand_ins(
    store: StoreReader,
    visible: Callable[[Iterable[Summary]], list[Summary]],
    scope: Scope,
    newest_first: bool,
    limit: int | None,
    keep: Callable[[Any], bool] | None,
) -> list[Any]:
    """Return the stand-ins in `scope` that pass `keep`, unsorted.

    `visible` filters the summaries. With a `limit`, the result includes the newest or oldest
    `limit` stand-ins, and may hold more.
    """
    types, about, since, until = tuple(scope.types), scope.about, scope.since, scope.until
    found: list[Any] = []
    wanted = None if about is None else set(about)

    def read(summaries: Iterable[Summary]) -> None:
        for summary in visible(summaries):
            found.extend(
                record
                for record in summary.stand_ins()
                if isinstance(record, types)
                and (since is None or record.last_time >= since)
                and (until is None or record.time <= until)
                and (wanted is None or not wanted.isdisjoint(record.mentions()))
                and (keep is None or keep(record))
            )

    select = partial(store.select, Summary, about=about, newest_first=newest_first)
    page, done = None if limit is None else _FIRST_PAGE_SIZE, 0
    while True:
        summaries = select(since=since, until=until, limit=page)
        read(summaries[done:])
        if page is None or limit is None or len(summaries) < page:
            return found
        if len(found) >= limit:
            break
        page, done = page * 4, page
    # Summaries overlap in time, so an unread one may still hold some of the first `limit`
    # stand-ins. Read every summary that reaches into their time range.
    edge = sorted((record.time for record in found), reverse=newest_first)[limit - 1]
    rest = select(since=edge, until=until) if newest_first else select(since=since, until=edge)
    taken = {summary.id for summary in summaries}
    read(summary for summary in rest if summary.id not in taken)
    return found


def spoken_stand_ins(summary: Summary) -> list[Record]:
    """Return a stand-in for each dropped utterance or note whose words the summary kept."""
    return [r for r in summary.stand_ins() if isinstance(r, Utterance | Note) and r.text]
