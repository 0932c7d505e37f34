"""Finds what an operator's argument refers to, or raises with the answer that says why not."""

from collections.abc import Sequence

from robomem.language.lengths import read_point
from robomem.recall import whereabouts, wording
from robomem.recall.description_matching import DescriptionMatcher, Matches
from robomem.recall.entity_resolution import BELIEF_STEPS, EntityResolver
from robomem.recall.landmarks import Landmark, of_coordinates, of_entity, of_position, of_robot
from robomem.recall.presence import ROBOT, last_presence
from robomem.recall.snapshot import Snapshot
from robomem.recall.validation import checked_text
from robomem.records.answers import Answer
from robomem.records.entities import Kind
from robomem.records.errors import BadInput
from robomem.records.geometry import Position


class Unresolved(BadInput):
    """Raised when a name fits no entity, or several people.

    An operator that returns an `Answer` catches it and returns its `answer`.
    """

    def __init__(self, message: str, answer: Answer):
        super().__init__(message)
        self.answer = answer


class Referents:
    def __init__(
        self, snapshot: Snapshot, resolver: EntityResolver, descriptions: DescriptionMatcher
    ):
        self._snapshot = snapshot
        self._resolver = resolver
        self._descriptions = descriptions

    def is_robot(self, text: str) -> bool:
        name = checked_text(text, "name").lower().removeprefix("the ")
        return name == ROBOT and not self._snapshot.entity_index.named(name, at=self._snapshot.at)

    def landmarks(self, given: str | Position) -> list[Landmark]:
        """Return the point, the robot or the entities that are meant, the best first."""
        snapshot = self._snapshot
        if isinstance(given, Position):
            return [of_position(given)]
        if coordinates := read_point(checked_text(given, "name")):
            return [of_coordinates(snapshot, coordinates)]
        if self.is_robot(given):
            return [of_robot(snapshot)]
        fitting = [of_entity(snapshot, i) for i in self.best(given)]
        return [each for each in fitting if each.extent or each.placement] or fitting

    def believed_objects(self) -> list[str]:
        belief = self._snapshot.entity_index.belief
        return [i for i in self._resolver.resolve("objects") if belief(i) >= BELIEF_STEPS[0]]

    def best(self, text: str, kind: Kind | None = None) -> list[str]:
        """Return the best entity for `text`, followed by the other matches of the same kind."""
        return self.unambiguous(text, self.every(text, kind))

    def every(self, text: str, kind: Kind | None = None) -> list[str]:
        """Return every entity that `text` names, or else those that it describes."""
        text = checked_text(text, "name")
        if found := self._resolver.resolve(text, kind):
            return found
        matches = Matches() if kind else self._descriptions.match(text)
        if not matches.found:
            raise self.not_found(text, kind, matches)
        return [match.entity_id for match in matches.found if match.entity_id]

    def not_found(self, text: str, kind: Kind | None, matches: Matches) -> Unresolved:
        what = kind or "person, object or place"
        others = dict.fromkeys(match.entity_id for match in matches.others if match.entity_id)
        return Unresolved(
            f"no {what} is known as {text!r}; `robomem entities` lists them",
            Answer(
                status="unknown",
                answer=f'I know of no {what} called "{text}".',
                notice=matches.notice,
                candidates=tuple(whereabouts.instances(self._snapshot, others)),
            ),
        )

    def unambiguous(self, text: str, found: Sequence[str]) -> list[str]:
        snapshot, text = self._snapshot, checked_text(text, "name")
        alike = [
            i
            for i in found
            if snapshot.entity_index[i].kind == snapshot.entity_index[found[0]].kind
        ]
        if len(alike) > 1 and snapshot.entity_index[alike[0]].kind == "person":
            latest = filter(None, (last_presence(snapshot, person) for person in alike))
            raise Unresolved(
                f"{text!r} fits {len(alike)} people; give an id: {wording.listed(alike)}",
                Answer(
                    status="ambiguous",
                    answer=f'I know {len(alike)} people who could be "{text}".',
                    entities=tuple(map(snapshot.ref, alike)),
                    evidence=tuple(map(snapshot.hit, latest)),
                ),
            )
        return alike
