"""Makes the reader's examples from the prompts that the policy builds, and multiplies them."""

import random
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from string import ascii_uppercase

import msgspec

from robomem.reasoning.policy import Inquiry
from robomem.reasoning.trained.case import Case, with_asker
from robomem.reasoning.trained.events import event_question
from robomem.reasoning.trained.evidence import BUDGET_CHARACTERS, as_line, within_budget
from robomem.reasoning.trained.policy import TrainedPolicy, look_up_question
from robomem.reasoning.trained.prompt import UNANSWERABLE, PromptLine, ReaderPrompt
from robomem.reasoning.trained.words import coverage
from robomem.records.observations import OBSERVATION_TYPES
from robomem.records.text_models import ScoredReply
from training.policy.corpus import Question, Scenario
from training.policy.rehearsal import Stage, play, true_plan

#: The kinds of question whose value is the right reply to a prompt of each task.
_KINDS_OF_TASK = {
    "fact": ("fact", "where", "where_usual", "where_then", "where_before", "need", "nearest"),
    "yesno": ("yesno", "is_at", "seen"),
    "list": ("list", "count_list", "contents", "company"),
    "when": ("when", "ago"),
}
#: Short prompts train faster, and the lines that they lose are the least misleading ones.
_MIN_CHARACTERS = 450
_TWIN_SHARE, _CHOICE_SHARE, _UNPUNCTUATED_SHARE = 0.25, 0.07, 0.1
#: A line this likely may hold an earlier answer, which would make an unanswerable twin false.
_RIVAL_PROBABILITY = 0.2
_MAX_WRONG_LINES_JUDGED = 3
_STRANGERS = ("Ottilie", "Rashid", "Nkechi", "Bruno", "Yelena", "Hamish", "Suki", "Anselm")


class Example(msgspec.Struct, frozen=True):
    task: str
    prompt: str
    target: str
    #: What a right reply contains: one phrase of each group. Empty if only the target is right.
    key: tuple[tuple[str, ...], ...] = ()
    #: A reply that is known to be wrong, where the right one is not known.
    refuted: str | None = None


@dataclass(frozen=True)
class _Taught(Case):
    """A case whose reader knows the answer, and keeps each prompt with its needed lines."""

    truth: Question | None = None
    prompts: list[tuple[ReaderPrompt, str, tuple[str, ...]]] = field(default_factory=list)

    def read(self, prompts: Sequence[ReaderPrompt], most: int = 3) -> list[list[ScoredReply]]:
        return [[ScoredReply(self._reply(prompt), 1.0)] for prompt in prompts]

    def _reply(self, prompt: ReaderPrompt) -> str:
        assert self.truth
        if (label := _label(prompt, self.truth)) is None:
            return UNANSWERABLE
        self.prompts.append((prompt, *label))
        return _target(prompt, *label)


def _label(prompt: ReaderPrompt, truth: Question) -> tuple[str, tuple[str, ...]] | None:
    """Return the right reply and the lines that it needs, or None if the key does not say."""
    for slot in truth.slots:
        words = with_asker(truth.text[slot.start : slot.end], truth.asker)
        if prompt.question.startswith((look_up_question(words)[:-1], event_question(words)[:-1])):
            return (slot.value or "then", (slot.line,)) if slot.line else None
    if prompt.task == "judge":
        is_one = truth.value and prompt.lines[-1].hit.source_id in truth.evidence
        return ("yes" if is_one else "no", ()) if truth.kind == "count_events" else None
    if truth.value is None:
        return UNANSWERABLE, ()
    return (truth.value, truth.evidence) if truth.kind in _KINDS_OF_TASK[prompt.task] else None


def _target(prompt: ReaderPrompt, value: str, needed: tuple[str, ...]) -> str:
    if prompt.task != "when" or value != "then":
        return value
    scenes = (s for s in prompt.scenes if any(line.hit.source_id == needed[0] for line in s))
    return next(map(prompt.stamp, scenes), UNANSWERABLE)


class _Teacher(TrainedPolicy):
    def __init__(self, case: _Taught):
        self._case = case

    def case(self, inquiry: Inquiry) -> Case:
        return self._case


class _Trusting:
    def probabilities(self, rows: Sequence[object]) -> list[float]:
        return [1.0] * len(rows)


def examples(scenario: Scenario, stage: Stage, varied: bool = True) -> Iterator[Example]:
    """Yield the scenario's examples. Without `varied`, just the policy's own prompts."""
    rng = random.Random(scenario.name)
    stage.own["verifier"] = _Trusting()
    for question, inquiry in stage.inquiries(scenario):
        text = with_asker(question.text, question.asker)
        case = _Taught(inquiry, stage.model, true_plan(question), text, truth=question)
        play(_Teacher(case).pursue(inquiry), inquiry)
        wrong_lines = 0
        for prompt, value, needed in case.prompts:
            key = question.key if value == question.value and question.kind != "count_list" else ()
            if prompt.task == "judge":
                wrong_lines += value == "no"
                if varied and (value == "yes" or wrong_lines <= _MAX_WRONG_LINES_JUDGED):
                    yield Example("judge", prompt.text, value)
            elif not varied:
                yield Example(prompt.task, prompt.text, _target(prompt, value, needed), key)
            else:
                prompt = _shortened(prompt, _needed_lines(case, prompt, needed), rng)
                yield Example(prompt.task, prompt.text, _target(prompt, value, needed), key)
                yield from _variants(prompt, value, needed, case, scenario, rng)


def _needed_lines(case: Case, prompt: ReaderPrompt, needed: Sequence[str]) -> list[PromptLine]:
    """Return the lines that the answer needs, whether or not the search found them."""
    shown = {line.hit.source_id: line for line in prompt.lines}
    if missing := set(needed) - shown.keys():
        hits = {r.source_id: case.snapshot.hit(r) for r in case.snapshot.select(*OBSERVATION_TYPES)}
        for number in missing & hits.keys():
            before = hits.get(str(int(number) - 1))
            shown[number] = replace(as_line(case, hits[number]), previous=before and before.id)
    return [shown[number] for number in dict.fromkeys(needed) if number in shown]


def _shortened(prompt: ReaderPrompt, needed: list[PromptLine], rng: random.Random) -> ReaderPrompt:
    room = round(rng.triangular(_MIN_CHARACTERS, BUDGET_CHARACTERS, _MIN_CHARACTERS))
    room -= sum(len(line.text) for line in needed)
    lines = [*needed, *within_budget((x for x in prompt.lines if x not in needed), max(room, 200))]
    if prompt.task == "yesno" and rng.random() < _UNPUNCTUATED_SHARE:
        lines = [replace(line, words=re.sub(r"[.,!?]", "", line.words.lower())) for line in lines]
    return replace(prompt, lines=lines)


def _variants(
    prompt: ReaderPrompt,
    value: str,
    needed: Sequence[str],
    case: Case,
    scenario: Scenario,
    rng: random.Random,
) -> Iterator[Example]:
    if value == UNANSWERABLE:
        return
    if prompt.task == "fact" and rng.random() < _CHOICE_SHARE:
        choices = choices_for(value, prompt.text, scenario, rng)
        text = replace(prompt, task="choice", choices=choices).text
        yield Example("choice", text, ascii_uppercase[choices.index(value)])
    own = [x for s in prompt.scenes if any(y.hit.source_id in needed for y in s) for x in s]
    rest = [line for line in prompt.lines if line not in own]
    if rng.random() > _TWIN_SHARE or not rest:
        return
    if any(x.probability > _RIVAL_PROBABILITY or coverage(value, x.words) == 1 for x in rest):
        return
    asked = [name for name in case.names if name in prompt.question and name not in value]
    if asked and any(asked[0] in line.text for line in own):
        # What was known of the person who is asked about is now known of somebody else.
        stranger = rng.choice(_STRANGERS)
        rest += [_renamed(line, asked[0], stranger) for line in own]
    else:
        rest += [line for line in own if line.hit.source_id not in needed]
    yield Example(prompt.task, replace(prompt, lines=rest).text, UNANSWERABLE)


def _renamed(line: PromptLine, old: str, new: str) -> PromptLine:
    hit = msgspec.structs.replace(line.hit, speaker=new) if line.hit.speaker == old else line.hit
    return replace(
        line, hit=hit, words=re.sub(rf"\b{re.escape(old)}\b", new, line.words, flags=re.I)
    )


def choices_for(value: str, lines: str, scenario: Scenario, rng: random.Random) -> list[str]:
    """Mix the value with the scenario's other values, preferring those that the lines have."""
    others = {q.value for q in scenario.questions if q.value and q.kind == "fact"}
    pool = scenario.people if value in scenario.people else sorted(others - {*scenario.people})
    pool = [other for other in pool if not coverage(other, value)]
    pool.sort(key=lambda other: rng.random() - coverage(other, lines))
    choices = [value, *pool[:3]]
    rng.shuffle(choices)
    return choices


def has_key(text: str, key: Sequence[Sequence[str]]) -> bool:
    """Return whether the text has a phrase of each group, each at the start of a word."""
    return bool(key) and all(
        any(re.search(rf"(?<!\w){re.escape(phrase)}", text, re.IGNORECASE) for phrase in phrases)
        for phrases in key
    )
