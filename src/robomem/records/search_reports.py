"""A planner's report that it looked for a thing."""

from robomem.records.observations import Observation


class SearchReport(Observation, frozen=True, kw_only=True):
    """The robot looked for a thing from `viewpoint`, and found it or did not.

    Attributes:
        sought: The planner's words for the thing.
        label: Its class, such as "cup". For a thing that was never seen, the same words.
        found: Whether it was there.
        entity_id: The thing, if the memory knows it.
        on, place_id: For a find, the furniture's label and the place, as far as they are known.
        named_ids: The known entities that `sought` names.
    """

    sought: str
    label: str
    found: bool
    entity_id: str | None = None
    on: str | None = None
    named_ids: tuple[str, ...] = ()

    def mentions(self) -> tuple[str | None, ...]:
        return (self.entity_id, self.place_id, *self.named_ids)
