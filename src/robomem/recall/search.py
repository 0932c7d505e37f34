"""Hybrid search: the indexes offer candidates, cues rank them, a cross-encoder reads the best."""

import re
from collections.abc import Collection

from robomem.recall.candidates import Candidates
from robomem.recall.conversation import Conversations
from robomem.recall.fleet_conversations import FleetConversations
from robomem.recall.fleet_view import FleetView
from robomem.recall.query import read_query
from robomem.recall.ranking import Ranking
from robomem.recall.snapshot import Snapshot
from robomem.records.answers import Hit
from robomem.records.base import Record
from robomem.records.language import Reranker
from robomem.records.sensing import TextEmbedder
from robomem.store.scope import Scope

#: How many candidates each index offers, at least. Twice as many find no more on LoCoMo.
_DEPTH = 48
_SHORT_LIST = 16
_RERANKER_WEIGHT = 0.4
_LAST_CHARACTERS = 400


def search(
    snapshot: Snapshot,
    text: str,
    scope: Scope,
    k: int,
    exclude: Collection[str],
    embedder: TextEmbedder,
    reranker: Reranker | None,
) -> list[Hit]:
    query = read_query(text, snapshot)
    depth = max(_DEPTH, 2 * (k + len(exclude)))
    found = Candidates(snapshot, query, embedder.embed_texts([query.topic])[0], scope, depth)
    store = snapshot.store
    talk = (
        FleetConversations(snapshot, store)
        if isinstance(store, FleetView)
        else Conversations(snapshot)
    )
    snapshot.check()
    ranked = Ranking(snapshot, query, found, talk).best_first(seeds=depth * 2 // 5)
    ranked = [(record, score) for record, score in ranked if record.id not in exclude]
    if reranker is not None and ranked:
        short_list, logits = ranked[:_SHORT_LIST], []
        for record, _ in short_list:
            snapshot.check()
            logits += reranker.score(text, [_passage(snapshot, record, talk)])
        # No score falls, so the short list stays ahead of what follows it.
        ranked[:_SHORT_LIST] = [
            (record, score + _RERANKER_WEIGHT * (logit - min(logits)))
            for (record, score), logit in zip(short_list, logits, strict=True)
        ]
        ranked.sort(key=lambda pair: -pair[1])
    return [snapshot.hit(record, round(score, 3)) for record, score in ranked[:k]]


def _passage(snapshot: Snapshot, record: Record, talk: Conversations) -> str:
    """An utterance is read with its speaker, after any question that it replies to."""
    hit = snapshot.hit(record)
    words = f"{hit.speaker}: {hit.text}" if hit.speaker and hit.type == "utterance" else hit.text
    before = talk.previous(record.id)
    asked = re.findall(r"[^.!?]*\?", before.text[-_LAST_CHARACTERS:]) if before else []
    return f"{asked[-1].strip()} {words}" if asked else words
