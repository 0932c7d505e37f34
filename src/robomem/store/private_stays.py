"""Keeps when the robot's poses put it in a private place, so that other processes can tell.

Only the times of the last few stays are kept, and neither the place nor a position.
"""

import json
from datetime import datetime
from typing import NamedTuple

from robomem.records.errors import BadInput
from robomem.records.times import NS_PER_S, now, to_ns
from robomem.store.privacy_rules import paused_since, read_rules
from robomem.store.reader import StoreReader
from robomem.store.store import Store

#: The `meta` keys. Live stays are also kept by the wall clock, since stamps may be on another.
_BY_STAMP, _BY_WALL_CLOCK = "private_stays", "private_stays_by_wall_clock"
_MAX_STAYS = {_BY_STAMP: 100, _BY_WALL_CLOCK: 1}
#: A stay that no pose has ended lapses this long after its last pose, as when its recorder died.
_LAPSE_NS = 60 * NS_PER_S
#: The robot may cross a border this long before a pose shows it.
_BORDER_NS = NS_PER_S
_WRITE_INTERVAL_NS = 5 * NS_PER_S


class _Stay(NamedTuple):
    since_ns: int
    until_ns: int
    is_open: bool

    def overlaps(self, start_ns: int, end_ns: int) -> bool:
        return self.since_ns <= end_ns and start_ns <= self.until_ns + self.is_open * _LAPSE_NS


def note_pose(store: Store, is_inside: bool, stamp_ns: int, wall_ns: int | None = None) -> None:
    """Note whether a pose was in a private place. `wall_ns` is when a live one was made."""
    if is_inside and paused_since(store):
        return
    _note(store, _BY_STAMP, is_inside, stamp_ns)
    if wall_ns is not None:
        _note(store, _BY_WALL_CLOCK, is_inside, wall_ns)


def _note(store: Store, key: str, is_inside: bool, time_ns: int) -> None:
    stays = _read(store, key)
    current = [stay for stay in stays if stay.overlaps(time_ns, time_ns)]
    if not (current or is_inside):
        return
    until_ns = max((stay.until_ns for stay in current), default=0)
    # Skip a pose that arrives late, and one from inside that comes soon after the last write.
    if current and time_ns <= until_ns + is_inside * _WRITE_INTERVAL_NS:
        return
    since_ns = min((stay.since_ns for stay in current), default=time_ns - _BORDER_NS)
    stays = [stay for stay in stays if stay not in current]
    stays.append(_Stay(since_ns, time_ns if is_inside else time_ns - 1, is_inside))
    store.set_meta(key, json.dumps(stays[-_MAX_STAYS[key] :]))


def _read(store: StoreReader, key: str) -> list[_Stay]:
    return [_Stay(*each) for each in json.loads(store.meta(key) or "[]")]


def was_inside(store: StoreReader, start: datetime, end: datetime, *, is_now: bool = False) -> bool:
    """Return whether the robot was, or may have been, in a private place during a span.

    `is_now` says that the span stands for the present, by whatever clock.
    """
    rules, span, now_ns = read_rules(store), (to_ns(start), to_ns(end)), to_ns(now())
    return bool(rules.place_ids) and (
        rules.was_told_private(*span)
        or any(stay.overlaps(*span) for stay in _read(store, _BY_STAMP))
        or (is_now and any(s.overlaps(now_ns, now_ns) for s in _read(store, _BY_WALL_CLOCK)))
    )


def refuse_if_inside(store: Store, time: datetime, *, is_now: bool) -> None:
    """Raise `BadInput` for a report from a time when the robot was in a private place."""
    if was_inside(store, time, time, is_now=is_now):
        verb = "is, or may be," if is_now else "was then, or may have been,"
        raise BadInput(f"the robot {verb} in a private place, where nothing is recorded")
