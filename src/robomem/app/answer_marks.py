"""Stores a user's mark on an answer, as an outcome that `robomem traces` prints for training."""

from datetime import timedelta

from robomem.recall.browsing.questions import mark_id
from robomem.records.errors import BadInput
from robomem.records.outcomes import Outcome, Trace
from robomem.records.times import now
from robomem.store.store import Store


def mark_answer(store: Store, answer_id: str, is_right: bool | None) -> None:
    """Mark an answer right or wrong, or with None remove its mark.

    Unlike a planner's report, a mark changes no belief. It may be made days later, when the thing
    has moved, and a wrong answer may cite a fact that is true.
    """
    with store.transaction():
        if (trace := store.get(answer_id, Trace)) is None:
            raise BadInput("that answer is no longer kept")
        outcome_id = mark_id(store.robot, trace.id)
        if is_right is None:
            store.delete(outcome_id)
            return
        # The latest outcome counts, so date this one after the others, whatever the clock says.
        earlier = (trace, *store.select(Outcome, about=[trace.id]))
        time = max(now(), *(each.time + timedelta(milliseconds=1) for each in earlier))
        mark = Outcome(
            id=outcome_id, time=time, answer_id=trace.id, held=is_right, entity_ids=trace.entity_ids
        )
        if not store.put(mark):
            raise BadInput("that answer draws on something that was erased")
