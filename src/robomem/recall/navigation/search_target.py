"""The thing that a search is for, and what earlier searches for its kind reported."""

from dataclasses import dataclass
from datetime import datetime

from robomem.recall import wording
from robomem.recall.entity_resolution import EntityResolver, word_stems
from robomem.recall.location_belief import MAX_SIGHTINGS
from robomem.recall.placements import placements
from robomem.recall.referents import Referents, Unresolved
from robomem.recall.snapshot import Snapshot
from robomem.records.errors import BadInput
from robomem.records.profiles import Placement
from robomem.records.search_reports import SearchReport

#: The memory keeps this many of the latest search reports.
MAX_REPORTS = 2000
_MAX_PEERS = 8


@dataclass(frozen=True)
class Sought:
    words: str
    #: As it is written in a sentence.
    mention: str
    label: str
    #: "person" or "object".
    kind: str = "object"
    #: None if it was never seen or spoken of.
    entity_id: str | None = None
    history: tuple[Placement, ...] = ()
    #: Other objects of its class.
    peer_ids: tuple[str, ...] = ()

    @property
    def last_known(self) -> datetime | None:
        """When it was last seen, or said to be somewhere."""
        return next((stay.end for stay in reversed(self.history) if stay.state != "gone"), None)

    @property
    def missed(self) -> datetime | None:
        """When it was found gone, if it has not been seen since."""
        return self.history[-1].time if self.history and self.history[-1].state == "gone" else None


def sought_by(
    snapshot: Snapshot, referents: Referents, resolver: EntityResolver, words: str
) -> Sought:
    """Return what the words mean. Raises `Unresolved` if they fit several people."""
    try:
        entity_id = next(iter(referents.best(words)), None)
    except Unresolved as error:
        if error.answer.status == "ambiguous":
            raise
        entity_id = None
    if entity_id is None:
        # An unknown "green cup" is still kept where the known cups are.
        peers = resolver.objects_called(words.split()[-1])[:_MAX_PEERS]
        label = snapshot.entity_index[peers[0]].label if peers else "object"
        return Sought(
            words, wording.the(words), words if label == "object" else label, peer_ids=tuple(peers)
        )
    entity, mention = snapshot.entity_index[entity_id], snapshot.phrases.mention(entity_id)
    if entity.kind == "place":
        raise BadInput(f"{mention} is a place; `approach` gives a pose in it")
    history = tuple(placements(snapshot, entity_id, limit=MAX_SIGHTINGS, cited=1))
    if entity.label == "object":  # It has a name, but no class.
        return Sought(words, mention, snapshot.display(entity_id), "object", entity_id, history)
    peers = [each for each in resolver.objects_called(entity.label) if each != entity_id]
    return Sought(
        words, mention, entity.label, entity.kind, entity_id, history, tuple(peers[-_MAX_PEERS:])
    )


def reports_on(snapshot: Snapshot, sought: Sought) -> tuple[list[SearchReport], list[SearchReport]]:
    """Return the looks that missed the thing since it was last known, and finds of its kind."""
    members = snapshot.members(sought.entity_id) if sought.entity_id else []
    words, label = word_stems(sought.words), word_stems(sought.label)
    misses, finds, since = [], [], sought.last_known
    for report in snapshot.latest(SearchReport, limit=MAX_REPORTS):
        is_same = report.entity_id in members or word_stems(report.sought) == words
        if report.found:
            if is_same or (sought.kind == "object" and word_stems(report.label) == label):
                finds.append(report)
            if is_same:
                since = max(since or report.time, report.time)
        elif is_same and (since is None or report.time >= since):
            misses.append(report)
    return misses, finds
