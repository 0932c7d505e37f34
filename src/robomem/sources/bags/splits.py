"""Recognises the parts of a split recording, when they are named one by one."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, suppress
from itertools import islice, pairwise
from pathlib import Path

from robomem.records.errors import BadInput
from robomem.records.times import NS_PER_S
from robomem.sources.bags.parts import PART_SUFFIX, BagFiles, is_same_series, natural_order
from robomem.sources.bags.reader import BagReader, RawMessage
from robomem.sources.bags.storage import BagPart
from robomem.sources.bags.topics import latched_topics

#: A recorder starts its next part at once. Queued messages can make the two overlap a little.
_GAP_NS = range(-NS_PER_S, 5 * NS_PER_S)

_Span = tuple[int, int]


def group_parts(paths: Sequence[Path]) -> list[list[Path]]:
    """Group the files that follow on from each other by name and by time. Others stay single."""
    parts = sorted({p for p in paths if PART_SUFFIX.search(p.name)}, key=_order)
    group_of: dict[Path, list[Path]] = {}
    spans: dict[Path, _Span | None] = {}
    for earlier, later in pairwise(parts):
        if is_same_series(earlier, later):
            spans |= {p: _span(BagPart(p)) for p in (earlier, later) if p not in spans}
            if _follows(spans[earlier], spans[later]):
                group_of[later] = group_of.setdefault(earlier, [earlier])
                group_of[later].append(later)
    groups: list[list[Path]] = []
    for path in paths:
        if group_of.get(path) not in groups:
            groups.append(group_of.get(path, [path]))
    return groups


def inherited_messages(first: BagPart) -> Iterator[tuple[Path, list[RawMessage]]]:
    """Yield the static transforms, calibrations and formats in the parts before this one.

    They are published once, so a recorder puts them in its first part alone.
    """
    chain: list[BagPart] = []
    if PART_SUFFIX.search(first.path.name) and (earlier := _earlier_parts(first.path)):
        span = _span(first)
        for path in reversed(earlier):
            part = BagPart(path)
            span, later = _span(part), span
            if not _follows(span, later):
                break
            chain.insert(0, part)
    for part in chain:
        with suppress(BadInput), BagReader(BagFiles(part.path, [part])) as bag:
            messages = [
                raw
                for topic, count in latched_topics(bag).items()
                for raw in islice(bag.messages([topic]), count)
            ]
            yield part.path, messages


def _earlier_parts(path: Path) -> list[Path]:
    try:
        beside = [p for p in path.parent.iterdir() if PART_SUFFIX.search(p.name)]
    except OSError:
        return []
    earlier = [p for p in beside if is_same_series(p, path) and _order(p) < _order(path)]
    return sorted(earlier, key=_order)


def _order(path: Path) -> tuple[Path, str]:
    return path.parent, natural_order(PART_SUFFIX.sub("", path.name))


def _span(part: BagPart) -> _Span | None:
    with suppress(BadInput), ExitStack() as stack:
        storage = part.open(stack)
        return storage.start_time, storage.end_time
    return None


def _follows(earlier: _Span | None, later: _Span | None) -> bool:
    if earlier is None or later is None:
        return False
    return later[0] - earlier[1] in _GAP_NS and later[1] > earlier[1]
