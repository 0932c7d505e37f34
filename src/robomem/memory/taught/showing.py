"""Notices that someone shows the robot a thing while they speak, and reads what they call it."""

import re
from collections import deque
from datetime import timedelta
from typing import NamedTuple

from robomem.memory import job_kinds
from robomem.memory.episodes.keyframes import KeyframeSelector
from robomem.memory.facts.subjects import split_owner
from robomem.memory.view_context import ViewContext
from robomem.records.episodes import Evidence
from robomem.records.observations import Utterance
from robomem.records.text_models import Reader
from robomem.store.entity_index import EntityIndex
from robomem.store.store import Store

#: A picture is kept, and the reader asked, only for a sentence that points at something and says
#: what it is. Most sentences do not, and both cost more than a live robot can spend on each.
_POINTS = re.compile(r"\b(this|these|here)\b", re.IGNORECASE)
_IDENTIFIES = re.compile(r"(\bis|\bare|'s|'re) (my|our|your|the|\w+'s)\b", re.IGNORECASE)
_PROMPT = "Speaker: {} Question: What thing is the speaker showing? Short answer or unanswerable:"
_MIN_PROBABILITY = 0.5
_MAX_WORDS, _MAX_CHARACTERS = 5, 300
#: A transcript arrives this long after its first word, at the latest.
_HISTORY = timedelta(seconds=30)
#: A picture may be from this long before or after the words, since a still view is sent rarely.
MAX_OFFSET = timedelta(seconds=2)


class Shown(NamedTuple):
    #: What the thing is called, without its owner: "pill box".
    words: str
    #: The owner as they were called, if one was, and their id, if it is known who that is.
    owner: str
    owner_id: str | None


def may_show(text: str) -> bool:
    text = text.replace("\u2019", "'")
    return bool(_POINTS.search(text) and _IDENTIFIES.search(text))


class ShowingRecorder:
    """Keeps the latest frames, since the words that make one worth storing arrive later."""

    def __init__(self, store: Store, keyframes: KeyframeSelector):
        self._store = store
        self._keyframes = keyframes
        self._recent: deque[ViewContext] = deque()

    def see(self, context: ViewContext) -> None:
        while self._recent and abs(context.time - self._recent[0].time) > _HISTORY:
            self._recent.popleft()
        if context.frame_jpeg is not None:
            self._recent.append(context)

    def clear(self) -> None:
        self._recent.clear()

    def hear(self, said: Utterance) -> None:
        """Store each camera's frame from the middle of a sentence that may show something."""
        if not may_show(said.text):
            return
        middle = said.time + (said.end - said.time) / 2
        during = [
            c for c in self._recent if said.time - MAX_OFFSET <= c.time <= said.end + MAX_OFFSET
        ]
        nearest_last = sorted(during, key=lambda context: -abs(context.time - middle))
        for context in {context.view.camera: context for context in nearest_last}.values():
            stored = self._store.select(Evidence, since=context.time, until=context.time)
            if not any(each.kind == "keyframe" for each in stored):
                self._keyframes.keep(context)
        if during:
            self._store.jobs.add(job_kinds.SHOWING, said.id)


def read_showing(reader: Reader, entity_index: EntityIndex, said: Utterance) -> Shown | None:
    """Return what the speaker says that they are showing, or None if they show nothing."""
    if not may_show(said.text):
        return None
    text = said.text[:_MAX_CHARACTERS].replace("\u2019", "'")
    replies = reader.replies([_PROMPT.format(text)], 2, lambda: None)[0]
    # "My mug" and "mug" are one answer, so their probabilities add up.
    things = [split_owner(re.sub(r"(?i)^my ", "", reply.text.strip(" .")))[1] for reply in replies]
    words = things[0] if things else ""
    probability = sum(
        r.probability for r, thing in zip(replies, things, strict=True) if thing == words
    )
    # The words must be the speaker's own, which "unanswerable" is not. The owner precedes them.
    found = re.search(rf"(?:\b(my) |\b(\w+)'s )?\b{re.escape(words)}\b", text, re.IGNORECASE)
    if not found or probability < _MIN_PROBABILITY or not 0 < len(words.split()) <= _MAX_WORDS:
        return None
    if found[1]:
        owner = entity_index.display(said.speaker_id) if said.speaker_id else ""
        return Shown(words, owner, said.speaker_id)
    named = entity_index.named(found[2], "person") if found[2] else []
    return Shown(words, found[2] or "", named[0] if len(named) == 1 else None)
