"""Finds what was said and noted around a record, or about a thing since some time.

These lines are for the reader, so they include notes and every robot's speech. `conversation.py`
links one robot's utterances, for ranking a search.
"""

from collections.abc import Sequence
from datetime import datetime, timedelta

from robomem.recall.fleet_view import FleetView
from robomem.recall.snapshot import Snapshot
from robomem.records.answers import Hit
from robomem.records.conversations import MAX_PAUSE
from robomem.records.observations import Note, Utterance
from robomem.records.perception_models import TextEmbedder
from robomem.store.scope import Scope

#: A reply may come some turns after its topic was named.
_TURNS_BEFORE, _TURNS_AFTER = 2, 4
_TICK = timedelta(microseconds=1)
#: A log with coarse times may give a whole conversation one timestamp.
_MAX_SIMULTANEOUS = 200


def conversations_around(
    snapshot: Snapshot, hits: Sequence[Hit], embedder: TextEmbedder
) -> list[list[Hit]]:
    """Return each hit among the speech and notes that border it in its place, in order."""
    view = snapshot.store
    if not isinstance(view, FleetView):
        return [_turns_around(snapshot, hit) for hit in hits]
    # Other robots' turns come in one request, as each costs a round trip.
    local = Snapshot(view.local, snapshot.zone, snapshot.at, snapshot.filters, snapshot.since)
    found = [_turns_around(local, hit) for hit in hits if not view.is_from_elsewhere(hit.id)]
    remote = [hit for hit in hits if hit.type == "utterance" and view.is_from_elsewhere(hit.id)]
    if remote:
        (vector,) = embedder.embed_texts([remote[0].text])
        fetched = view.turns_around([hit.id for hit in remote], _TURNS_AFTER, vector)
        for hit in remote:
            ids = next((turns for turns in fetched if hit.id in turns), ())
            found.append(_bordering(hit, list(map(snapshot.hit, snapshot.get(ids)))))
    return found


def _turns_around(snapshot: Snapshot, hit: Hit) -> list[Hit]:
    def read(since: datetime, until: datetime, limit: int, newest_first: bool) -> list[Hit]:
        records: list[Utterance | Note] = snapshot.select(
            Utterance, Note, since=since, until=until, limit=limit, newest_first=newest_first
        )
        return [snapshot.hit(each) for each in records if each.text and each.time >= since]

    turns = [
        *read(hit.time - MAX_PAUSE, hit.time - _TICK, _TURNS_BEFORE, True)[::-1],
        *read(hit.time, hit.time, _MAX_SIMULTANEOUS, False),
        *read(hit.time + _TICK, hit.time + 2 * MAX_PAUSE, _TURNS_AFTER + 1, False),
    ]
    return _bordering(hit, turns)


def _bordering(hit: Hit, turns: list[Hit]) -> list[Hit]:
    turns = [turn for turn in turns if None in (turn.place, hit.place) or turn.place == hit.place]
    index = next((index for index, turn in enumerate(turns) if turn.id == hit.id), None)
    if index is None:
        return [hit]
    return turns[max(index - _TURNS_BEFORE, 0) : index + _TURNS_AFTER + 1]


def is_spoken_of(snapshot: Snapshot, word: str, since: datetime | None) -> bool:
    """Return whether any speech or note since then has the word. It reads only the word index."""
    scope = Scope([Utterance, Note], None, snapshot.start(since), snapshot.at)
    return bool(snapshot.store.words.search(word, scope, 1))
