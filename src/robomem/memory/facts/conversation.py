"""Finds the conversation turns before a stored utterance or note."""

from datetime import datetime

from robomem.records.conversations import MAX_PAUSE
from robomem.records.observations import Note, Utterance
from robomem.records.text_models import Line
from robomem.store.entity_index import EntityIndex
from robomem.store.reader import StoreReader

Spoken = Utterance | Note

MAX_EARLIER_TURNS = 4
#: The most records read in one search for turns. A time window alone would not limit them, as a log
#: may give many lines the same time stamp.
_MAX_SCANNED = 64


def _follows(later: Spoken, earlier: Spoken) -> bool:
    places = {later.place_id, earlier.place_id} - {None}
    is_near = len(places) < 2 and later.origin == earlier.origin
    return is_near and later.time - earlier.end <= MAX_PAUSE


def turns_before(store: StoreReader, turn: Spoken) -> list[Spoken]:
    """Return the turns that precede this one in its conversation, oldest first."""
    since = turn.time - MAX_EARLIER_TURNS * MAX_PAUSE
    scanned: list[Spoken] = store.select(
        Utterance, Note, since=since, until=turn.time, newest_first=True, limit=_MAX_SCANNED
    )  # type: ignore[assignment]
    ids, run = [other.id for other in scanned], [turn]
    for other in scanned[ids.index(turn.id) + 1 :] if turn.id in ids else []:
        if len(run) <= MAX_EARLIER_TURNS and _follows(run[-1], other):
            run.append(other)
    return run[:0:-1]


def line_of(turn: Spoken, entity_index: EntityIndex, at: datetime | None) -> Line:
    if isinstance(turn, Note):
        return Line(None, turn.text, is_speech=False)
    return Line(entity_index.display(turn.speaker_id, at) if turn.speaker_id else None, turn.text)


def is_known_voice(utterance: Utterance, entity_index: EntityIndex) -> bool:
    """Return whether the speaker has a name and was identified, not guessed from context."""
    if utterance.speaker_id is None or utterance.attribution == "context":
        return False
    return entity_index.name(utterance.speaker_id, utterance.end) is not None
