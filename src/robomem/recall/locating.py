"""Turns the things that fit a name, a description or a picture into the answer of `where`."""

from dataclasses import replace as changed
from datetime import datetime

from msgspec.structs import replace

from robomem.recall import spatial, whereabouts
from robomem.recall.box_answers import where_in_keyframes
from robomem.recall.description_matching import Matches
from robomem.recall.snapshot import Snapshot
from robomem.records.answers import Answer


def where_matched(
    snapshot: Snapshot,
    mention: str,
    matches: Matches,
    usually: bool = False,
    since: datetime | None = None,
    until: datetime | None = None,
) -> Answer:
    """Answer for the best match. The other things of its class become candidates."""
    best = matches.found[0]
    ids = dict.fromkeys(m.entity_id for m in (*matches.found, *matches.others) if m.entity_id)
    if best.entity_id is None:
        unlinked = (m for m in matches.found if m.entity_id is None)
        hits = [changed(m.box, probability=m.probability) for m in unlinked if m.box]
        answer = where_in_keyframes(snapshot, mention, hits)
        return replace(answer, candidates=tuple(whereabouts.instances(snapshot, ids)))
    entity_id, *look_alikes = ids
    if snapshot.entity_index[entity_id].kind == "place":
        return spatial.where_place(snapshot, entity_id)
    if usually:
        answer = whereabouts.where_usually(snapshot, entity_id)
    elif since or until:
        answer = whereabouts.where_then(snapshot, entity_id, since, until)
    else:
        answer = whereabouts.where_now(snapshot, entity_id, look_alikes)
    return replace(answer, confidence=round(answer.confidence * best.probability, 3))
