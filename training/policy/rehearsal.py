"""Puts the scenarios' questions to the real policy, so that training sees what a robot will."""

import json
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

from robomem import Memory, Settings
from robomem.app.models import library_for
from robomem.reasoning import tools
from robomem.reasoning.policy import Inquiry
from robomem.reasoning.trained.case import Case, Rounds, with_asker
from robomem.reasoning.trained.evidence import candidates
from robomem.records.text_models import Plan
from training.policy.corpus import Question, Scenario


class Stage:
    """The scenarios' memories, and the models that search them."""

    def __init__(self, folder: Path, settings: Settings):
        self._folder, self._settings = folder, settings
        self._library = library_for(settings)
        #: Models that stand in for the library's, by role.
        self.own: dict[str, Any] = {}
        self._score = cache(lambda *pair: self._load("reranker").score(pair[0], pair[1:])[0])

    def _load(self, role: str) -> Any:
        return self._library.load(role, self._library.name_for(role))

    def model(self, role: str) -> Any:
        return self if role == "reranker" else self.own.get(role) or self._load(role)

    def score(self, query: str, passages: Sequence[str]) -> list[float]:
        """Rerank, remembering each score, as several stages search for the same question."""
        return [self._score(query, passage) for passage in passages]

    def inquiries(
        self, scenario: Scenario, with_facts: bool = False
    ) -> Iterator[tuple[Question, Inquiry]]:
        self._folder.mkdir(parents=True, exist_ok=True)
        log = self._folder / f"{scenario.name}.jsonl"
        log.write_text("".join(json.dumps(line) + "\n" for line in scenario.log), encoding="utf-8")
        with Memory.open(self._folder / scenario.name, self._settings) as memory:
            memory.models.library = self._library
            memory.ingest(log, wait=False)
            if with_facts:
                memory.learn()
            for question in scenario.questions:
                recall = memory.reading.recall(question.at)
                yield question, Inquiry(question.text, recall, question.asker, deadline_s=3600)


def true_plan(question: Question) -> Plan:
    return Plan(
        question.kind, 1.0, {s.name: question.text[s.start : s.end] for s in question.slots}
    )


def play(rounds: Rounds[Any], inquiry: Inquiry) -> Any:
    """Run the operators that a part of the policy calls, and return its result."""
    try:
        call = next(rounds)
        while True:
            call = rounds.send(tools.run(call, inquiry.recall))
    except StopIteration as finished:
        return finished.value


@dataclass
class Labelled:
    rows: list[dict[str, float]]
    labels: list[bool]


def selector_rows(scenarios: Sequence[Scenario], stage: Stage) -> Labelled:
    """Return every candidate line's features, and whether the answer needs that line."""
    found = Labelled([], [])
    models: Callable[[str], Any] = stage.model
    for scenario in scenarios:
        for question, inquiry in stage.inquiries(scenario):
            is_read_whole = not any(slot.line for slot in question.slots)
            if question.value and is_read_whole:
                text = with_asker(question.text, question.asker)
                case = Case(inquiry, models, true_plan(question), text)
                lines, rows = play(candidates(case, text), inquiry)
                found.rows += rows
                found.labels += [line.hit.source_id in question.evidence for line in lines]
    return found
