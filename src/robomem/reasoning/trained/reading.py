"""Has the reader answer from some lines, and finds the lines that its answer rests on."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass

from robomem.reasoning.trained.beliefs import is_outdated
from robomem.reasoning.trained.case import Case
from robomem.reasoning.trained.evidence import BUDGET_CHARACTERS, within_budget
from robomem.reasoning.trained.prompt import UNANSWERABLE, PromptLine, ReaderPrompt, Task
from robomem.reasoning.trained.timing import dated_question, fits_period
from robomem.reasoning.trained.words import coverage
from robomem.records.text_models import ScoredReply

#: The verifier's input: named measurements of how an answer came about.
Signs = dict[str, float]

_MAX_CITED = 6
#: A line from the same conversation is cited too, from this probability up.
_MIN_SUPPORT = 0.3
_LIST_BUDGET = 1.4


@dataclass(frozen=True)
class ReaderAnswer:
    value: str
    #: The lines that the value rests on, the main one first.
    lines: Sequence[PromptLine]
    signs: Signs
    #: Whether the value is the main line's own time, copied from its header.
    is_stamp: bool = False

    @property
    def items(self) -> list[str]:
        return list_items(self.value)


def read(
    case: Case, task: Task, lines: Sequence[PromptLine], characters: int = BUDGET_CHARACTERS
) -> ReaderAnswer | None:
    """Return the likeliest answer, however unlikely. None if the reader offers none that holds."""
    shown = within_budget(lines, round(characters * (_LIST_BUDGET if task == "list" else 1)))
    if not shown:
        return None
    prompt = ReaderPrompt(task, dated_question(case), shown, case.now)
    (replies,) = case.read([prompt])
    offered = [reply for reply in replies if _is_answer(reply.text, task)]
    if not offered:
        return None
    value = offered[0].text
    if task == "list":  # The reader pads a list with words of its own.
        items = [item for item in list_items(value) if _sources([item], shown, False)]
        if not (value := ", ".join(items)):
            return None
    stamped = [
        scene for scene in prompt.scenes if task == "when" and _copies(value, prompt.stamp(scene))
    ]
    if stamped:
        cited = [max((line for s in stamped for line in s), key=lambda line: line.probability)]
    else:
        cited = _sources(list_items(value) if task == "list" else [value], shown, task == "yesno")
    beliefs = (belief for line in lines for belief in line.beliefs)
    if not cited or (task == "fact" and is_outdated(case, value, cited[0].hit, beliefs)):
        return None
    scene = next(scene for scene in prompt.scenes if cited[0] in scene)
    cited += [line for line in scene if line.probability >= _MIN_SUPPORT and line not in cited]
    signs = reply_signs(offered[0], replies) | evidence_signs(case, cited[0], scene, shown)
    signs[f"task_{task}"] = 1.0
    is_verdict = value.lower() in ("yes", "no")
    copied = 1.0 if stamped or is_verdict else coverage(value, " ".join(c.text for c in cited))
    signs |= {"copied": copied, "words": math.log(len(value.split()))}
    signs |= {"says_no": float(value.lower() == "no"), "echoes": coverage(value, case.question)}
    return ReaderAnswer(value, cited[:_MAX_CITED], signs, bool(stamped))


def _copies(value: str, stamp: str) -> bool:
    """Return whether the value is a header's time, with or without its hour."""
    return value in (stamp, stamp.rpartition(" ")[0])


def list_items(value: str) -> list[str]:
    items = (item.strip() for item in re.split(r",(?: and )?", value))
    return list({item.casefold(): item for item in items if item}.values())


def _is_answer(text: str, task: Task) -> bool:
    if task == "yesno":
        return text.lower() in ("yes", "no")
    return bool(re.search(r"\w", text)) and UNANSWERABLE not in text.lower()


def _sources(
    values: Sequence[str], shown: Sequence[PromptLine], is_verdict: bool
) -> list[PromptLine]:
    """Return the line that each value was copied from. A yes or no cites the likeliest line."""
    if is_verdict or values[0].lower() in ("yes", "no"):
        return [max(shown, key=lambda line: line.probability * (0.3 if "?" in line.words else 1))]
    found = []
    for value in values:
        covered, _, index = max(
            (coverage(value, f"{line.text} {_place(line, value)}"), line.probability, index)
            for index, line in enumerate(shown)
        )
        if covered and shown[index] not in found:
            found.append(shown[index])
    return found


def _place(line: PromptLine, value: str) -> str:
    """Return the line's place if the value is just that, as when it was copied from a header."""
    place = line.hit.place or ""
    return place if coverage(value, place) == 1 else ""


def reply_signs(chosen: ScoredReply, replies: Sequence[ScoredReply]) -> Signs:
    abstains = sum(reply.probability for reply in replies if UNANSWERABLE in reply.text.lower())
    alike = sum(r.probability for r in replies if coverage(chosen.text, r.text) >= 0.5)
    rivals = max(sum(reply.probability for reply in replies) - abstains - alike, 0.0)
    return {"answer_odds": logit(alike), "answer": alike, "abstains": abstains, "rivals": rivals}


def evidence_signs(
    case: Case, main: PromptLine, scene: Sequence[PromptLine], shown: Sequence[PromptLine]
) -> Signs:
    words = " ".join(line.text for line in scene)
    later = [line.probability for line in shown if line.time > scene[-1].time]
    return {
        "selected": math.sqrt(main.probability),
        "relevance": max(line.relevance for line in scene) / 10,
        "question_covered": coverage(case.question, words),
        "names_missing": float(any(coverage(name, words) < 1 for name in case.names)),
        "later_line": max(later, default=0.0),
        "outside_period": float(not fits_period(case, main.hit)),
    }


def logit(probability: float) -> float:
    bounded = min(max(probability, 0.01), 0.99)
    return math.log(bounded / (1 - bounded))
