"""The graph's relationship types. Each relationship is owned by the record that defines it."""

from dataclasses import dataclass

from robomem.records.base import Record
from robomem.records.coverage import Coverage
from robomem.records.entities import Link, Name, Sample, Vote
from robomem.records.episodes import Episode, Evidence
from robomem.records.facts import Fact
from robomem.records.ids import ENTITY_TAG
from robomem.records.observations import Absence, Note, Observation, Sighting, Utterance, Visit
from robomem.records.outcomes import Outcome, Trace
from robomem.records.scans import Scan
from robomem.records.search_reports import SearchReport
from robomem.records.secrecy import Trust
from robomem.records.summaries import Pin, Summary
from robomem.records.tasks import Task
from robomem.records.tracks import TrackChunk


@dataclass(frozen=True)
class Relation:
    type: str
    #: Whether the relationship points at the record that owns it, as SAID points from the speaker
    #: to the utterance.
    inward: bool = False
    #: Whether the relationship ends at the canonical entity of a merged group, and so is moved when
    #: a merge or split changes which entity that is.
    follows_merges: bool = False
    #: Whether it ends at a `Robot` node, found by name, rather than at a record.
    to_robot: bool = False

    def pattern(self, inside: str = "", variable: str = "") -> str:
        """Return the relationship's Cypher pattern, with the owner on the left."""
        arrow = f"-[{variable}:{self.type} {inside}]-"
        return f"<{arrow}" if self.inward else f"{arrow}>"


SAID = Relation("SAID", inward=True, follows_merges=True)
TOLD = Relation("TOLD", inward=True, follows_merges=True)
CALLED = Relation("CALLED", inward=True, follows_merges=True)
HAS_SAMPLE = Relation("HAS_SAMPLE", inward=True, follows_merges=True)
OF = Relation("OF", follows_merges=True)
AT = Relation("AT", follows_merges=True)
ABOUT = Relation("ABOUT", follows_merges=True)
MENTIONS = Relation("MENTIONS", follows_merges=True)
INVOLVES = Relation("INVOLVES", follows_merges=True)
SHOWS = Relation("SHOWS", follows_merges=True)
ASKED_FOR = Relation("ASKED_FOR", inward=True, follows_merges=True)
FOLLOWING_MERGES = (
    *(SAID, TOLD, CALLED, HAS_SAMPLE, OF, AT, ABOUT, MENTIONS, INVOLVES, SHOWS),
    ASKED_FOR,
)

SAW = Relation("SAW", inward=True, to_robot=True)
MADE = Relation("MADE", inward=True, to_robot=True)
PART_OF = Relation("PART_OF", inward=True)
TAKEN_IN = Relation("TAKEN_IN")
SHOWN_IN = Relation("SHOWN_IN")
MOVED_FROM = Relation("MOVED_FROM")
SUPPORTED_BY = Relation("SUPPORTED_BY")
SUPERSEDED_BY = Relation("SUPERSEDED_BY")
JOINS = Relation("JOINS")
INTO = Relation("INTO")
VOICE = Relation("VOICE")
FACE = Relation("FACE")
UNDOES = Relation("UNDOES")
DID = Relation("DID", inward=True, to_robot=True)
STEP_OF = Relation("STEP_OF")
CITES = Relation("CITES")
JUDGES = Relation("JUDGES")
PINS = Relation("PINS")
#: Links a record to the `Meaning` node that holds its shared vector.
MEANS = Relation("MEANS")

_Targets = dict[Relation, tuple[str | None, ...]]


def relations_of(record: Record) -> dict[Relation, list[str]]:
    """Return the target ids of each of the record's relationship types."""
    targets = _targets(record)
    if isinstance(record, Observation | Episode | Evidence):
        targets[AT] = (record.place_id,)
    found = {relation: list(dict.fromkeys(filter(None, ids))) for relation, ids in targets.items()}
    return {relation: ids for relation, ids in found.items() if ids}


def _targets(record: Record) -> _Targets:
    match record:
        case Utterance():
            return {SAID: (record.speaker_id,), MENTIONS: record.named_ids}
        case Note():
            return {MENTIONS: record.named_ids}
        case Sighting():
            return {
                SAW: (record.origin,),
                OF: (record.entity_id,),
                SHOWN_IN: (record.keyframe_id,),
                MOVED_FROM: (record.moved_from,),
            }
        case Absence():
            return {SAW: (record.origin,), OF: (record.entity_id,), SHOWN_IN: (record.keyframe_id,)}
        case SearchReport():
            return {MADE: (record.origin,), OF: (record.entity_id,), MENTIONS: record.named_ids}
        case Visit() | TrackChunk():
            return {MADE: (record.origin,)}
        case Episode():
            return {
                INVOLVES: (*record.entity_ids, *ENTITY_TAG.findall(record.description or "")),
                PART_OF: record.observation_ids,
                SHOWN_IN: record.keyframe_ids,
            }
        case Fact():
            named = (record.value_id, *ENTITY_TAG.findall(f"{record.text} {record.value}"))
            return {
                ABOUT: (record.subject_id,),
                MENTIONS: (*record.object_ids, *(i for i in named if i != record.subject_id)),
                TOLD: (record.teller_id, *(source.teller_id for source in record.sources)),
                SUPPORTED_BY: record.observation_ids,
                SUPERSEDED_BY: (record.superseded_by,),
            }
        case Evidence():
            return {SHOWS: record.entity_ids, TAKEN_IN: (record.episode_id,)}
        case Scan():
            return {SHOWN_IN: (record.keyframe_id,), MENTIONS: record.mentions()[1:]}
        case Name():
            return {CALLED: (record.entity_id,), SUPPORTED_BY: (record.observation_id,)}
        case Sample():
            return {HAS_SAMPLE: (record.entity_id,), SHOWN_IN: (record.evidence_id,)}
        case Link():
            return {JOINS: (record.entity_id,), INTO: (record.into_id,), UNDOES: (record.undoes,)}
        case Vote():
            return {VOICE: (record.voice_id,), FACE: (record.face_id,)}
        case Summary():
            places = tuple(spot.place_id for spot in record.spots)
            return {OF: (record.entity_id,), MENTIONS: record.named_ids, AT: places}
        case Task():
            return {
                DID: (record.origin,),
                OF: (record.entity_id,),
                AT: (record.place_id, record.end_place_id),
                MENTIONS: record.named_ids,
                INVOLVES: record.involved_ids,
                ASKED_FOR: (record.asker_id,),
                STEP_OF: (record.parent_id,),
                CITES: record.answer_ids,
            }
        case Trace():
            return {MENTIONS: record.entity_ids, CITES: record.evidence_ids}
        case Outcome():
            return {
                JUDGES: (record.answer_id,),
                MENTIONS: record.entity_ids,
                CITES: (*record.evidence_ids, *record.observation_ids),
            }
        case Coverage():
            return {MENTIONS: record.place_ids}
        case Pin():
            return {PINS: (record.target_id,)}
        case Trust():
            return {ABOUT: (record.entity_id,)}
    return {}
