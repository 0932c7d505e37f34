"""Gives an answer its confidence, and withholds one that is too doubtful."""

import re

from msgspec.structs import replace

from robomem.reasoning.trained.case import Case, unknown
from robomem.reasoning.trained.reading import ReaderAnswer, Signs
from robomem.reasoning.trained.summaries import citable
from robomem.reasoning.trained.timing import unread_time
from robomem.reasoning.trained.words import coverage
from robomem.recall.decay import Decay
from robomem.records.answers import Answer, Hit
from robomem.records.facts import Fact
from robomem.records.outcomes import Outcome
from robomem.records.text_models import Scorer

#: Below this confidence the answer is `unknown`. On the verifier's own scenarios, it gives the
#: most right answers less wrong ones.
MIN_CONFIDENCE = 0.45
_ASKS_RULE = re.compile(r"\b(should|must|may|allowed|permitted|supposed|rules?)\b", re.IGNORECASE)


def confidence(case: Case, signs: Signs) -> float:
    verifier: Scorer = case.models("verifier")
    (probability,) = verifier.probabilities([signs | case.signs])
    return round(probability, 3)


def verified(case: Case, answer: Answer, signs: Signs) -> Answer:
    """Return the answer with its confidence, or `unknown`."""
    if unread := unread_time(case, answer.evidence):
        return unread
    if is_untrusted(case, answer.evidence[0]):
        return unknown()
    answer = replace(answer, evidence=citable(case.snapshot, answer.evidence))
    probability = confidence(case, signs)
    # What was true when it was said may have changed since, or have been retracted.
    freshness = 1.0
    if not case.is_past and answer.age_s is None:
        facts = [hit.id for hit in answer.evidence if hit.type == "fact"]
        freshness = Decay(case.snapshot).of_evidence(facts or [answer.evidence[0].id])
    if probability < MIN_CONFIDENCE or not freshness:
        return unknown()
    return replace(answer, confidence=round(probability * freshness, 3))


def is_untrusted(case: Case, main: Hit) -> bool:
    return _is_refuted(case, main) or _is_a_strangers_rule(case, main)


def _is_refuted(case: Case, main: Hit) -> bool:
    """Return whether planners that acted on the evidence found it wrong more often than right."""
    snapshot = case.snapshot
    facts = snapshot.get(hit.id for hit in citable(snapshot, [main]) if hit.type == "fact")
    if any(isinstance(fact, Fact) and fact.weight <= 0 for fact in facts):
        return True
    outcomes = (
        snapshot.select(Outcome, about=[main.id]) if main.type in ("utterance", "note") else []
    )
    return sum(1 if each.held else -1 for each in outcomes) < 0


def _is_a_strangers_rule(case: Case, main: Hit) -> bool:
    """Anyone, or a television, may have said it, so an unknown voice cannot give permission."""
    return main.type == "utterance" and not main.speaker and bool(_ASKS_RULE.search(case.question))


def drafted(case: Case, reading: ReaderAnswer, text: str, value: str | None = None) -> Answer:
    """Return a reading as an answer, which says so if it is hearsay. It is not verified yet."""
    snapshot, main = case.snapshot, reading.lines[0].hit
    named = case.named_in(reading.value)
    return Answer(
        status="answered",
        # No capital is added, since that would change a password.
        answer=f"{text.rstrip(' .,')}{_attribution(case, reading)}.",
        value=value or reading.value,
        entities=tuple(map(snapshot.ref, dict.fromkeys((*named, *case.people)))),
        evidence=tuple(line.hit for line in reading.lines),
        position=main.position if main.type != "utterance" else None,
    )


def _attribution(case: Case, reading: ReaderAnswer) -> str:
    """Name the speaker, unless it is someone whom the question is about."""
    main = reading.lines[0].hit
    if main.type != "utterance" or (main.speaker and not case.names):
        return ""
    speakers = {line.hit.speaker for line in reading.lines}
    if not speakers.isdisjoint(case.names) or coverage(main.speaker or "", reading.value):
        return ""
    return f", according to {main.speaker or 'an unknown voice'}"
