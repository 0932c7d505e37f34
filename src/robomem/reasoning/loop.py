"""The search-and-answer loop: choose an operator, read the result, go on or answer."""

import logging
import time
from collections.abc import Callable, Sequence
from contextlib import closing
from datetime import datetime

from msgspec.structs import replace

from robomem.reasoning import tools
from robomem.reasoning.policy import Call, Inquiry, Policy
from robomem.recall.operators import Recall
from robomem.recall.validation import checked_text
from robomem.records.answers import Answer, Hit, Step
from robomem.records.errors import EndpointFailure, MissingExtra

log = logging.getLogger(__name__)

UNKNOWN = Answer(status="unknown", answer="I do not know.")


def reason(
    question: str,
    recall: Recall,
    policies: Sequence[Policy],
    *,
    asker: str | None = None,
    choices: Sequence[str] = (),
    rounds: int = 5,
    deadline_s: float = 30.0,
    on_step: Callable[[Step], None] | None = None,
    cancelled: Callable[[], bool] | None = None,
    clock: Callable[[], float] = time.monotonic,
) -> Answer:
    """Answer a question with the first policy, falling back to the next if its endpoint fails.

    Raises `Cancelled` or `DeadlineExceeded`.
    """
    question = checked_text(question, "question")
    inquiry = Inquiry(question, recall, asker, rounds, deadline_s, cancelled, clock, tuple(choices))
    recall.snapshot.check = inquiry.check
    recall.withhold_retracted()
    steps: list[Step] = []

    def report(step: Step) -> None:
        steps.append(step)
        if on_step is not None:
            on_step(step)

    notice = None
    for policy in policies[:-1]:
        try:
            answer = _run_policy(policy, inquiry, report)
            break
        except EndpointFailure as failure:
            notice = f"Answered on board, because {failure}."
            log.info("%s", notice)
            report(Step("fall_back", {}, notice))
            inquiry.rounds_left = rounds
    else:
        answer = _run_policy(policies[-1], inquiry, report)
    return replace(_grounded(answer, recall), steps=tuple(steps), notice=notice or answer.notice)


def _run_policy(policy: Policy, inquiry: Inquiry, report: Callable[[Step], None]) -> Answer:
    shown: set[str] = set()
    inquiry.check()
    with closing(policy.pursue(inquiry)) as calls:
        finding = None
        while True:
            try:
                call = next(calls) if finding is None else calls.send(finding)
            except StopIteration as finished:
                return finished.value
            if inquiry.rounds_left <= 0:
                return UNKNOWN
            inquiry.check()
            inquiry.rounds_left -= 1
            try:
                finding = tools.run(call, inquiry.recall, shown if call.only_new else ())
            except MissingExtra as error:
                return replace(UNKNOWN, notice=f"Not answered, because {error}")
            shown.update(hit.id for hit in finding.evidence)
            report(Step(call.operator, _plain_arguments(call), finding.summary))
            inquiry.check()


def _plain_arguments(call: Call) -> dict[str, object]:
    return {
        name: value.isoformat() if isinstance(value, datetime) else value
        for name, value in call.arguments.items()
        if value is not None
    }


def _grounded(answer: Answer, recall: Recall) -> Answer:
    """Drop evidence that is not in the memory. An answer that is left with none becomes unknown."""
    cited: dict[str, Hit] = {}
    for hit in answer.evidence:  # Lines of one summary share its id, and the first matters most.
        cited.setdefault(hit.id, hit)
    evidence = tuple(cited[record.id] for record in recall.snapshot.get(cited, words=False))
    if answer.status == "answered" and not evidence:
        return UNKNOWN
    return replace(answer, evidence=evidence, confidence=min(max(answer.confidence, 0.0), 1.0))
