"""Turns a robot's traces, as `robomem traces` prints them, into examples for the reader."""

from datetime import datetime, tzinfo
from pathlib import Path

import msgspec

from robomem.reasoning.trained.case import with_asker
from robomem.reasoning.trained.prompt import UNANSWERABLE, PromptLine, ReaderPrompt
from robomem.reasoning.trained.words import coverage
from robomem.records.answers import Hit, Step
from robomem.records.errors import BadInput
from robomem.sources.json_lines import read_json_lines
from training.policy.examples import Example

_MAX_FILE_BYTES = 2**30


class _Trace(msgspec.Struct):
    question: str
    asked_at: datetime
    evidence: list[Hit]
    asker: str | None = None
    value: str | None = None
    held: bool | None = None
    steps: list[Step] = []
    choices: list[str] | None = None
    count: int | None = None

    @property
    def is_the_readers(self) -> bool:
        """Whether the value is the reader's own reply, from the one search that it read."""
        is_one_search = [step.operator for step in self.steps] == ["search"]
        if not (is_one_search and self.value) or self.choices or self.count is not None:
            return False
        if self.value in ("yes", "no"):
            return True
        return coverage(self.value, " ".join(f"{h.speaker} {h.text}" for h in self.evidence)) == 1


def trace_examples(path: Path, zone: tzinfo) -> list[Example]:
    """Return an example for each read answer with an outcome.

    An answer that held becomes a target, and one that did not is punished. Places, times and
    counts are left out, since code and not the reader worked them out.
    """
    found = []
    for number, fields in read_json_lines(path, _MAX_FILE_BYTES):
        try:
            trace = msgspec.convert(fields, _Trace)
        except msgspec.ValidationError as error:
            raise BadInput(f"{path}: line {number} is no trace: {error}") from None
        if trace.held is None or not trace.is_the_readers:
            continue
        lines = [PromptLine(hit, hit.text, hit.time.astimezone(zone)) for hit in trace.evidence]
        question, now = with_asker(trace.question, trace.asker), trace.asked_at.astimezone(zone)
        prompt = ReaderPrompt(
            "yesno" if trace.value in ("yes", "no") else "fact", question, lines, now
        )
        if trace.held:
            found.append(Example(prompt.task, prompt.text, trace.value))
        else:
            found.append(Example(prompt.task, prompt.text, UNANSWERABLE, refuted=trace.value))
    if not found:
        raise BadInput(f"{path}: no trace has both a read answer and an outcome")
    return found
