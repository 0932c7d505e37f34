"""Thins older coverage to one record a day, which holds each tile's last look of that day."""

from collections import defaultdict
from collections.abc import Iterator
from datetime import date, datetime, timedelta, tzinfo

import numpy as np

from robomem.records.coverage import Coverage, latest_looks
from robomem.store.store import Store

_KEPT_IN_FULL = timedelta(days=2)


def thin_coverage(store: Store, zone: tzinfo, now: datetime) -> Iterator[None]:
    days: dict[tuple[date, str, str], list[str]] = defaultdict(list)
    for each in store.select(Coverage, until=now - _KEPT_IN_FULL):
        if each.origin == store.robot:
            days[each.time.astimezone(zone).date(), each.frame, each.map_id].append(each.id)
    for (_, frame, map_id), ids in days.items():
        if len(ids) < 2:
            continue
        with store.transaction():
            if parts := store.get_many(ids, Coverage):
                looks = latest_looks(np.vstack([part.looks() for part in parts]))
                place_ids = tuple(sorted({i for part in parts for i in part.place_ids}))
                store.delete(*(part.id for part in parts[1:]))
                first = parts[0]
                store.put(Coverage.of(looks, first.id, frame, map_id, place_ids, first.time))
        yield
