"""Records of the robot's answers, and of how they turned out."""

from robomem.records.answers import Answer
from robomem.records.base import Record, Time


class Trace(Record, frozen=True, kw_only=True):
    """A question with the steps to its answer. Its id is the answer's `answer_id`."""

    question: str
    asker: str | None = None
    #: The question's choices, and the time before which it could use nothing.
    choices: tuple[str, ...] = ()
    since: Time | None = None
    answer: Answer
    #: Every entity that the question, the steps, the answer or its evidence names.
    entity_ids: tuple[str, ...] = ()
    evidence_ids: tuple[str, ...] = ()

    def mentions(self) -> tuple[str | None, ...]:
        return (*self.entity_ids, *self.evidence_ids)


class Outcome(Record, frozen=True, kw_only=True):
    """A planner's report on whether an answer proved correct.

    Attributes:
        answer_id: The `answer_id` of the answer.
        held: Whether the answer proved correct.
        reason: The planner's explanation, if it gave one.
        sought_id, age_s, found: For a location, the id of the entity that was sought, the age of
            its sighting in seconds, and where else it was found.
        entity_ids: The entities in the answer's trace, and any that the report names.
        evidence_ids: The records that the report confirms or contradicts.
        observation_ids: The sighting and absences that were created from the report.
    """

    answer_id: str
    held: bool
    reason: str | None = None
    sought_id: str | None = None
    age_s: float | None = None
    found: str | None = None
    entity_ids: tuple[str, ...] = ()
    evidence_ids: tuple[str, ...] = ()
    observation_ids: tuple[str, ...] = ()

    def mentions(self) -> tuple[str | None, ...]:
        return (self.answer_id, *self.entity_ids, *self.evidence_ids, *self.observation_ids)
