"""Picks one of the answers that the asker offered."""

from collections.abc import Sequence
from string import ascii_uppercase

from msgspec.structs import replace

from robomem.reasoning.trained.case import Case, Rounds, unknown, with_asker
from robomem.reasoning.trained.evidence import BUDGET_CHARACTERS, gather, within_budget
from robomem.reasoning.trained.prompt import PromptLine, ReaderPrompt
from robomem.reasoning.trained.reading import evidence_signs, logit
from robomem.reasoning.trained.summaries import citable
from robomem.reasoning.trained.timing import dated_question, unread_time
from robomem.reasoning.trained.verifier import confidence, is_untrusted
from robomem.reasoning.trained.words import coverage
from robomem.recall import wording
from robomem.records.answers import Answer

_MAX_CITED = 4


def matched(answer: Answer, choices: Sequence[str]) -> Answer | None:
    """Return an open answer with the one choice that says the same, if there is just one."""
    value = answer.value or ""
    same = [choice for choice in choices if coverage(choice, value) == coverage(value, choice) == 1]
    same = same or [choice for choice in choices if coverage(choice, value) == 1]
    return replace(answer, value=same[0]) if len(same) == 1 else None


def pick(case: Case, is_unclear: bool) -> Rounds[Answer]:
    """Pick whatever the doubts. If it is unclear who is meant, the confidence is chance."""
    choices = case.inquiry.choices
    spelt = [with_asker(choice, case.inquiry.asker) for choice in choices]
    lines: dict[str, PromptLine] = {}
    # A choice's words may find what the question's do not, and the other way round.
    for query in (f"{case.question} {', '.join(spelt)}", case.question):
        for line in (yield from gather(case, query)):
            if line.probability >= lines.get(line.hit.id, line).probability:
                lines[line.hit.id] = line
    if not (shown := within_budget(lines.values(), BUDGET_CHARACTERS)):
        return unknown("I remember nothing to choose by.")
    prompt = ReaderPrompt("choice", dated_question(case), shown, case.now, spelt)
    (replies,) = case.read([prompt], len(choices))
    weights = [
        sum(reply.probability for reply in replies if reply.text.strip("() .") == letter) + 1e-3
        for letter in ascii_uppercase[: len(choices)]
    ]
    best = max(range(len(choices)), key=weights.__getitem__)
    share = weights[best] / sum(weights)
    shown.sort(key=lambda line: -line.probability * (0.2 + coverage(spelt[best], line.text)))
    scene = next(scene for scene in prompt.scenes if shown[0] in scene)
    signs = evidence_signs(case, shown[0], scene, shown)
    signs |= {"task_choice": 1.0, "answer": share, "answer_odds": logit(share), "rivals": 1 - share}
    signs["copied"] = coverage(spelt[best], shown[0].text)
    unread, chance = unread_time(case, (line.hit for line in shown)), 1 / len(choices)
    is_guess = unread or is_unclear or is_untrusted(case, shown[0].hit)
    return Answer(
        status="answered",
        answer=wording.sentence(choices[best]),
        value=choices[best],
        confidence=round(chance if is_guess else max(confidence(case, signs), chance), 3),
        entities=tuple(map(case.snapshot.ref, case.people)),
        evidence=citable(case.snapshot, (line.hit for line in shown[:_MAX_CITED])),
        notice=unread.notice if unread else None,
    )
