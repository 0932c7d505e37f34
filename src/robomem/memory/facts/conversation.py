"""Sets a stored utterance or note among the turns around it."""

from collections.abc import Sequence
from datetime import datetime, timedelta

from robomem.records.language import Line
from robomem.records.observations import Note, Utterance
from robomem.store.entity_index import EntityIndex
from robomem.store.reader import StoreReader

Spoken = Utterance | Note

#: A longer silence ends a conversation.
LONGEST_PAUSE = timedelta(minutes=5)
MOST_EARLIER = 4
#: A log may give a whole conversation one time stamp.
_MOST_SCANNED = 64


def _follows(later: Spoken, earlier: Spoken) -> bool:
    places = {later.place_id, earlier.place_id} - {None}
    is_near = len(places) < 2 and later.origin == earlier.origin
    return is_near and later.time - earlier.end <= LONGEST_PAUSE


def _run(turn: Spoken, scanned: list[Spoken], most: int, backwards: bool) -> list[Spoken]:
    ids = [other.id for other in scanned]
    run = [turn]
    for other in scanned[ids.index(turn.id) + 1 :] if turn.id in ids else []:
        if len(run) <= most and _follows(*((run[-1], other) if backwards else (other, run[-1]))):
            run.append(other)
    return run[1:]


def turns_before(store: StoreReader, turn: Spoken) -> list[Spoken]:
    """Oldest first."""
    since = turn.time - MOST_EARLIER * LONGEST_PAUSE
    scanned: list[Spoken] = store.select(
        Utterance, Note, since=since, until=turn.time, newest_first=True, limit=_MOST_SCANNED
    )  # type: ignore[assignment]
    return _run(turn, scanned, MOST_EARLIER, backwards=True)[::-1]


def turns_after(store: StoreReader, turn: Spoken, most: int) -> list[Spoken]:
    until = turn.end + most * LONGEST_PAUSE
    scanned: list[Spoken] = store.select(
        Utterance, Note, since=turn.time, until=until, limit=_MOST_SCANNED
    )  # type: ignore[assignment]
    return _run(turn, scanned, most, backwards=False)


def line_of(turn: Spoken, entity_index: EntityIndex, at: datetime | None) -> Line:
    if isinstance(turn, Note):
        return Line(None, turn.text, is_speech=False)
    return Line(entity_index.display(turn.speaker_id, at) if turn.speaker_id else None, turn.text)


def people_in(lines: Sequence[Line], entity_index: EntityIndex, at: datetime | None) -> set[str]:
    """What the speakers and the known people that they name are called."""
    names = {line.speaker for line in lines if line.speaker}
    for entity_id in entity_index.named_in(" . ".join(line.text for line in lines), at):
        if (entity := entity_index.get(entity_id)) and entity.kind == "person":
            names.update(name.name for name in entity_index.names(entity_id, at))
    return names


def is_known_voice(utterance: Utterance, entity_index: EntityIndex) -> bool:
    """Whether a person with a name surely spoke it."""
    if utterance.speaker_id is None or utterance.attribution == "context":
        return False
    return entity_index.name(utterance.speaker_id, utterance.end) is not None
