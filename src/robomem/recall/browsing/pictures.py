"""Keyframes to choose from: the latest, or those that look like some words."""

from collections.abc import Callable

import msgspec

from robomem.recall.browsing.items import Item, item
from robomem.recall.frame_search import FrameSearch
from robomem.recall.snapshot import Snapshot
from robomem.recall.visual_qa import MIN_MATCH_PROBABILITY
from robomem.records.episodes import Evidence
from robomem.records.perception_models import ImageTextEmbedder

_KEYFRAMES_PER_PAGE, _MAX_MATCHES = 24, 12


class KeyframesPage(msgspec.Struct, frozen=True):
    keyframes: tuple[Item, ...]
    has_more: bool


def keyframes_page(snapshot: Snapshot, number: int) -> KeyframesPage:
    end = number * _KEYFRAMES_PER_PAGE
    found = snapshot.latest(Evidence, limit=end + 1, keep=lambda file: file.kind == "keyframe")
    shown = found[end - _KEYFRAMES_PER_PAGE : end]
    return KeyframesPage(tuple(item(snapshot, each) for each in shown), len(found) > end)


def pictures_like(
    snapshot: Snapshot, words: str, image_text: Callable[[], ImageTextEmbedder]
) -> list[Item]:
    matches = FrameSearch(snapshot.store, image_text).find(words, k=_MAX_MATCHES)
    return [item(snapshot, m.evidence) for m in matches if m.probability >= MIN_MATCH_PROBABILITY]
