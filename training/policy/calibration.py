"""Collects the verifier's examples: the trained policy's own right and wrong answers."""

import random
from collections.abc import Iterator, Mapping, Sequence
from datetime import datetime

import msgspec

from robomem.reasoning.policy import Inquiry
from robomem.reasoning.trained.policy import TrainedPolicy
from robomem.records.answers import Answer
from training.policy.corpus import Question, Scenario
from training.policy.examples import choices_for, has_key
from training.policy.rehearsal import Stage, play

_CHOICE_SHARE = 0.2


class Judged(msgspec.Struct):
    kind: str
    question: str
    truth: str | None
    answer: str
    is_right: bool
    #: What the verifier was given. None if an operator answered, or the reader offered nothing.
    signs: dict[str, float] | None


class _Recorder:
    """A verifier that passes every answer, and keeps what it was last given."""

    signs: dict[str, float] | None = None

    def probabilities(self, rows: Sequence[Mapping[str, float]]) -> list[float]:
        self.signs = dict(rows[-1])
        return [1.0] * len(rows)


def judged_answers(scenario: Scenario, stage: Stage) -> Iterator[Judged]:
    rng, policy = random.Random(scenario.name), TrainedPolicy(stage.model)

    def judge(question: Question, inquiry: Inquiry) -> Judged:
        stage.own["verifier"] = recorder = _Recorder()
        answer = play(policy.pursue(inquiry), inquiry)
        signs = recorder.signs if answer.status == "answered" else None
        right = answer.value == question.value if inquiry.choices else None
        right = is_right(question, answer, scenario) if right is None else right
        return Judged(question.kind, question.text, question.value, answer.answer, right, signs)

    for question, inquiry in stage.inquiries(scenario, with_facts=True):
        yield judge(question, inquiry)
        if question.value and question.kind == "fact" and rng.random() < _CHOICE_SHARE:
            words = " ".join(line.get("text", "") for line in scenario.log)
            inquiry.choices = tuple(choices_for(question.value, words, scenario, rng))
            yield judge(question, inquiry)


def is_right(question: Question, answer: Answer, scenario: Scenario) -> bool:
    if question.value is None or answer.status != "answered":
        return question.value is None and answer.status == "unknown"
    if question.value in ("yes", "no"):
        return answer.answer.lower().startswith(question.value)
    if question.value == "then":
        time = datetime.fromisoformat(scenario.log[int(question.evidence[0]) - 1]["time"])
        return answer.time is not None and answer.time.date() == time.date()
    text = answer.answer.partition(", according to")[0]
    if question.kind in ("when", "ago"):
        return has_key(text, ((question.value.split()[-1],),))
    return has_key(text, question.key or ((question.value,),))
