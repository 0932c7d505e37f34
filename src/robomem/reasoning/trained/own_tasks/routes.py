"""The route for each kind of question about the robot itself."""

import re

from robomem.reasoning.trained import facts, presence
from robomem.reasoning.trained.case import Case, Rounds
from robomem.reasoning.trained.own_tasks import (
    amounts,
    deeds,
    handling,
    looking,
    movements,
    reasons,
    trouble,
)
from robomem.reasoning.trained.own_tasks.matching import described
from robomem.reasoning.trained.own_tasks.telling import GO
from robomem.records.answers import Answer

_YOU = re.compile(r"\byou(rs?|rself)?\b", re.IGNORECASE)


def _unrecorded(case: Case) -> Rounds[Answer]:
    if not (_YOU.search(case.question) or case.lacks_asker):  # It is about someone else after all.
        return (yield from facts.fact_or_verdict(case))
    text = "I remember only what has happened, and not my plans, abilities or feelings."
    return Answer(status="unknown", answer=text)


def _whether(case: Case) -> Rounds[Answer]:
    """Going to a place need be no task of its own, so any stay there settles that."""
    wanted = described(case)
    if wanted.verb == GO and wanted.place and not wanted.thing:
        return (yield from movements.or_own_stays(presence.seen)(case.as_kind("seen")))
    return (yield from deeds.whether(case))


OWN_ROUTES: dict[str, presence.Route] = {
    **dict.fromkeys(("did", "succeeded"), deeds.what),
    "did_whether": _whether,
    **dict.fromkeys(("did_next", "did_before"), deeds.beside),
    "doing": deeds.doing,
    "failed": trouble.trouble,
    "did_when": amounts.when,
    "did_duration": amounts.duration,
    "did_count": amounts.count,
    "did_amount": amounts.amount,
    "did_why": reasons.why,
    "did_for": reasons.who_asked,
    "did_to": reasons.for_whom,
    "did_how": reasons.how,
    "did_detail": reasons.detail,
    "how_known": reasons.how_known,
    "did_where": handling.where,
    **dict.fromkeys(("put", "taken"), handling.put_or_taken),
    "robot_where": movements.robot_where,
    **dict.fromkeys(("arrived", "left"), movements.came_or_went),
    "travelled": movements.travelled,
    "turned": movements.turned,
    "unseen": looking.unseen,
    "looked": looking.looked,
    "where_to_look": looking.where_to_look,
    "unrecorded": _unrecorded,
}
