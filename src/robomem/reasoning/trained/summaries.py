"""Lets the reader see the words that a summary kept as the separate lines that they once were."""

from collections.abc import Iterable, Iterator

from msgspec.structs import replace

from robomem.recall.snapshot import Snapshot
from robomem.recall.summarised_observations import spoken_stand_ins
from robomem.records.answers import Hit
from robomem.records.facts import Fact
from robomem.records.summaries import Summary, summary_id_of


def unfolded(snapshot: Snapshot, hits: Iterable[Hit]) -> Iterator[Hit]:
    """Yield the hits, with a summary's lines in its place. Those have ids of their own."""
    for hit in hits:
        stored = snapshot.get([hit.id]) if hit.type == "summary" else ()
        lines = [line for s in stored if isinstance(s, Summary) for line in spoken_stand_ins(s)]
        for line in snapshot.visible(lines):
            yield replace(snapshot.hit(line, hit.score), id=line.id, type=line.type)
        if not lines:
            yield hit


def citable(snapshot: Snapshot, hits: Iterable[Hit]) -> tuple[Hit, ...]:
    """Cite a summary for its line, and the line's facts too, so that an outcome reaches them."""
    cited = []
    for hit in hits:
        if (summary_id := summary_id_of(hit.id)) == hit.id:
            cited.append(hit)
            continue
        facts = snapshot.select(Fact, about=[summary_id])
        cited.append(replace(hit, id=summary_id, type="summary"))
        cited += (snapshot.hit(f) for f in facts if any(s.time == hit.time for s in f.sources))
    return tuple(cited)
