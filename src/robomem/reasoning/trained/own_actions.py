"""Questions about the robot's own tasks, as its planner reported them."""

import re

from msgspec.structs import replace

from robomem.reasoning.trained import facts
from robomem.reasoning.trained.case import Case, Rounds, unknown
from robomem.reasoning.trained.presence import ask_or_read, with_verdict
from robomem.reasoning.trained.words import coverage
from robomem.recall import wording
from robomem.recall.actions import find_actions
from robomem.records.answers import Answer
from robomem.records.outcomes import Action

_SUCCEEDED = {"did": None, "failed": False, "succeeded": True}
_ASKS_OF_ANY = re.compile(r"\b(ever|any|try|tried)\b", re.IGNORECASE)
_ASKS_HOW_OFTEN = re.compile(r"\bhow (many|often)\b|\b(count|number of)\b", re.IGNORECASE)
#: The cosine from which a verb names a recorded action, as "delivery" does "deliver".
_SAME_ACTION = 0.6


def action(case: Case) -> Rounds[Answer]:
    recorded = {each.action for each in find_actions(case.snapshot, None, None, None, None, None)}
    verb = case.slot("action")
    name = _recorded_name(case, verb, sorted(recorded)) if verb and recorded else None
    if not recorded or (verb and not name) or (case.slot("thing") and case.slot("place")):
        return (yield from facts.fact_or_verdict(case))
    asked, is_verdict = _SUCCEEDED[case.plan.kind], facts.asks_yes_or_no(case)
    # "Did the fetch work?" is about the latest fetch, however it went.
    of_latest = (name or case.slot("thing")) and not _ASKS_OF_ANY.search(case.question)
    succeeded = None if is_verdict and of_latest else asked
    entity = case.entity("thing") or case.entity("place")
    arguments = {"action": name, "entity": entity, "succeeded": succeeded}
    found = yield from ask_or_read(case, facts.fact_or_verdict, "actions", **arguments)
    records = case.snapshot.get(hit.id for hit in found.evidence[:1])
    if not records or not isinstance(latest := records[0], Action):
        return found
    if found.count is None:
        # The operator found no such action, so the reader may have taken another for it.
        return found if not entity or coverage(entity, found.evidence[0].text) == 1 else unknown()
    if _ASKS_HOW_OFTEN.search(case.question):
        times = wording.sentence(wording.counted(found.count, "time"))
        return replace(found, answer=times, value=str(found.count))
    found = replace(found, evidence=found.evidence[:1], count=None)
    is_so = not of_latest or latest.succeeded == (asked is not False)
    return with_verdict(found, is_so) if is_verdict else found


def _recorded_name(case: Case, verb: str, names: list[str]) -> str | None:
    words = [name.replace("_", " ") for name in names]
    asked, *known = case.models("text").embed_texts([verb, *words])
    fit, name = max(
        (max(asked.cosine(vector), coverage(verb, text)), name)
        for name, text, vector in zip(names, words, known, strict=True)
    )
    return name if fit >= _SAME_ACTION else None
