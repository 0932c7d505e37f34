"""Hybrid search: fetches candidates, ranks them, and reranks the best with a cross-encoder."""

import re
from collections.abc import Collection

from robomem.recall.candidates import Candidates
from robomem.recall.conversation import Conversations, FleetConversations
from robomem.recall.fleet_view import FleetView
from robomem.recall.query import read_query
from robomem.recall.ranking import Ranking
from robomem.recall.snapshot import Snapshot
from robomem.records.answers import Hit
from robomem.records.base import Record
from robomem.records.perception_models import TextEmbedder
from robomem.records.text_models import Reranker
from robomem.store.scope import Scope

#: The minimum number of candidates from each index. Doubling it does not improve results on the
#: LoCoMo benchmark.
_DEPTH = 48
_MAX_RERANKED = 16
_RERANKER_WEIGHT = 0.4
_MAX_CONTEXT_CHARACTERS = 400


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
    conversations = (
        FleetConversations(snapshot, store)
        if isinstance(store, FleetView)
        else Conversations(snapshot)
    )
    snapshot.check()
    ranked = Ranking(snapshot, query, found, conversations).best_first(seeds=depth * 2 // 5)
    ranked = [(record, score) for record, score in ranked if record.id not in exclude]
    if reranker is not None and ranked:
        short_list, logits = ranked[:_MAX_RERANKED], []
        for record, _ in short_list:
            snapshot.check()
            logits += reranker.score(text, [_passage(snapshot, record, conversations)])
        # Reranking only adds to scores, so the reranked records stay ahead of the others.
        ranked[:_MAX_RERANKED] = [
            (record, score + _RERANKER_WEIGHT * (logit - min(logits)))
            for (record, score), logit in zip(short_list, logits, strict=True)
        ]
        ranked.sort(key=lambda pair: -pair[1])
    return [snapshot.hit(record, round(score, 3)) for record, score in ranked[:k]]


def _passage(snapshot: Snapshot, record: Record, conversations: Conversations) -> str:
    """Return the text that the reranker scores for a record.

    An utterance is prefixed with its speaker, and with the previous turn's last question, if any.
    """
    hit = snapshot.hit(record)
    text = hit.in_english
    words = f"{hit.speaker}: {text}" if hit.speaker and hit.type == "utterance" else text
    before = conversations.previous(record.id)
    asked = re.findall(r"[^.!?]*\?", before.text[-_MAX_CONTEXT_CHARACTERS:]) if before else []
    return f"{asked[-1].strip()} {words}" if asked else words
