"""Detects that an export of format 1, which has no last line, was cut at a line's end.

Records are exported in the order in which they were first written, and many refer to later ones.
A cut therefore shows as a reference to a record that the file lacks, or as a log's line
without its episode. A cut between two self-contained records cannot be seen.
"""

from robomem.records.base import Record
from robomem.records.entities import Name
from robomem.records.episodes import Episode, Evidence
from robomem.records.erasures import Erasure
from robomem.records.facts import Fact
from robomem.records.observations import Observation, Sighting, Utterance
from robomem.records.summaries import Summary


class Format1CutDetector:
    """Takes the records of a file in order, and then reports any sign of a cut."""

    def __init__(self) -> None:
        self._known_ids: set[str] = set()
        self._references: dict[str, str] = {}
        self._in_an_episode: set[str] = set()
        self._logged_ids: list[str] = []
        self._has_dropped_records = False

    def add(self, record: Record, robot: str) -> None:
        """Note one record of the export that `robot` wrote."""
        self._known_ids.add(record.id)
        if isinstance(record, Erasure):
            self._known_ids.update(record.erased)
        elif isinstance(record, Episode):
            self._in_an_episode.update(record.observation_ids)
        elif isinstance(record, Summary):
            self._has_dropped_records |= bool(record.folded)
        # Check only the robot's own records: it holds other robots' names and facts without the
        # observations behind them.
        if record.origin == robot:
            for target in filter(None, _required_ids(record)):
                self._references.setdefault(target, record.id)
            if _is_from_a_log(record):
                self._logged_ids.append(record.id)

    def fault(self) -> str | None:
        """Return why the file must have been cut, or None if nothing shows it."""
        # Gaps prove nothing once consolidation has dropped records, as a whole export has them too.
        if self._has_dropped_records:
            return None
        for target, source in self._references.items():
            if target not in self._known_ids:
                return f"is cut short: {source} refers to {target}, which the file lacks"
        for record_id in self._logged_ids:
            if record_id not in self._in_an_episode:
                return f"is cut short: it lacks the episode of {record_id}"
        return None


def _is_from_a_log(record: Record) -> bool:
    """Return whether it is a log's line, which is always stored together with an episode."""
    if isinstance(record, Utterance) and record.attribution == "log":
        return True
    return isinstance(record, Observation) and record.source_id is not None


def _required_ids(record: Record) -> tuple[str | None, ...]:
    """Return the ids of the records that a whole memory holds along with this one."""
    match record:
        case Name():
            return (record.observation_id,)
        case Episode():
            return (*record.observation_ids, *record.keyframe_ids)
        case Evidence():
            return (record.episode_id,)
        case Sighting():
            return (record.keyframe_id,)
        case Fact():
            return (record.superseded_by,)
    return ()
