"""The read side of `Memory`: wires the operators, the loop and its policies to their models."""

from __future__ import annotations

import logging
import math
import threading
import time
from collections.abc import Callable, Sequence
from datetime import datetime
from functools import cached_property
from typing import TYPE_CHECKING, Any

from msgspec.structs import replace

from robomem.app.models import Models
from robomem.app.settings import Settings
from robomem.app.time_arguments import When, instant, window
from robomem.feedback.traces import Tracer
from robomem.privacy.disclosure import Disclosure
from robomem.privacy.sensitivity import SensitivityJudge
from robomem.reasoning.policy import Policy
from robomem.recall.declaration import Operator
from robomem.recall.operator_table import OPERATORS, ReadOperators
from robomem.recall.operators import Recall, RecallModels, checked_text
from robomem.records.answers import Answer, Step
from robomem.records.chat import Deadline
from robomem.records.errors import BadInput, EndpointFailure, ModelUnavailable, StoreFailure
from robomem.records.language import Reranker
from robomem.records.observations import OBSERVATION_TYPES
from robomem.records.secrecy import SensitivityModel
from robomem.store import privacy_rules
from robomem.store.reader import StoreReader
from robomem.store.store import Store

if TYPE_CHECKING:
    from robomem.models.endpoint import Endpoint
    from robomem.reasoning.onboard.policy import OnboardPolicy

log = logging.getLogger(__name__)

#: These list what is stored, and so also show records that a wrong clock dated ahead.
_LISTINGS = ("search", "entities", "history")
_AHEAD_NOTICE = "Some records are dated in the future, and were left out. Check the clock."


class _WorkClock(threading.local):
    """Stands still while this thread waits for a model to download or load."""

    loading_s = 0.0

    def seconds(self) -> float:
        return time.monotonic() - self.loading_s


_WORK_CLOCK = _WorkClock()


class Reading(ReadOperators):
    """Runs `ask`, and the operators that `ReadOperators` declares."""

    store: Store
    settings: Settings
    models: Models
    _tracer: Tracer
    #: A front end that knows where the robot is sets this. While it is true, no question is kept.
    is_in_private_place: Callable[[], bool] | None = None

    def ask(
        self,
        text: str,
        *,
        at: When = None,
        asker: str | None = None,
        deadline_s: float | None = None,
        on_step: Callable[[Step], None] | None = None,
        cancelled: Callable[[], bool] | None = None,
    ) -> Answer:
        """Answer a question in plain words. Raises `Cancelled` or `DeadlineExceeded`.

        Pass `asker`, a name or an id, whenever a person asks: it says who "I" is, and which secrets
        they may be told. A call with no asker is taken for the robot's own software, and sees all.

        The settings' deadline leaves out the time that models take to load; `deadline_s` does not.
        At most half of it goes on waiting for the fleet, so that a local answer is still in time.
        """
        from robomem.reasoning.endpoint_policy import EndpointPolicy
        from robomem.reasoning.loop import reason

        text = checked_text(text, "question")
        if deadline_s is not None and not deadline_s > 0:
            raise BadInput(f"the deadline must be a positive number of seconds, not {deadline_s}")
        asker = checked_text(asker, "asker") if asker else None
        allowed_s = deadline_s or self.settings.deadline_s
        recall = self._recall(at, most_waited_s=allowed_s / 2)
        disclosure = self._restrict(recall, asker, text) if asker else None
        is_id = self.store.entity_index.get(asker or "") is not None
        policies: list[Policy] = [EndpointPolicy(self.endpoint)] if self.endpoint else []
        answer = reason(
            text,
            recall,
            [*policies, self._onboard],
            asker=recall.snapshot.display(asker) if asker and is_id else asker,
            rounds=self.settings.rounds,
            deadline_s=allowed_s,
            on_step=on_step,
            cancelled=cancelled,
            clock=time.monotonic if deadline_s else _WORK_CLOCK.seconds,
        )
        answer = disclosure.reviewed(answer) if disclosure else answer
        return self._traced(text, asker, recall, self._marked(recall, answer))

    def ask_where(self, name_or_id: str, *, at: When = None, asker: str | None = None) -> Answer:
        """As `where`, from what `asker` may be told."""
        if not asker:
            return self.where(name_or_id, at=at)
        entity, asker = checked_text(name_or_id, "name"), checked_text(asker, "asker")
        recall = self.recall(at)
        disclosure = self._restrict(recall, asker, f"Where is {entity}?")
        answer = self._marked(recall, disclosure.reviewed(recall.where(entity)))
        question, step = _as_question(OPERATORS["where"], {"entity": entity}, answer)
        traced = self._traced(question, asker, recall, replace(answer, steps=(step,)))
        return replace(traced, steps=answer.steps)

    def _read(self, operator: Operator, at: When, arguments: dict[str, Any]) -> Any:
        return self.run_operator(operator, at, arguments)[0]

    def run_operator(
        self,
        operator: Operator,
        at: When,
        arguments: dict[str, Any],
        check: Callable[[], None] = lambda: None,
    ) -> tuple[Any, Recall]:
        """Run a read for any front end. Return the result, and the `Recall` that it came from.

        `arguments` holds all of the operator's, by name. A slow operator calls `check` now and
        then, and ends with whatever it raises.
        """
        recall = self.recall(at)
        recall.snapshot.check = check
        try:
            return self._run(recall, operator, arguments), recall
        except BadInput:
            if not recall.snapshot.hides_records_ahead:
                raise
        # An entity that only such records tell of can still be shown, and so corrected.
        recall = self.recall(self.store.latest_time(*OBSERVATION_TYPES))
        recall.snapshot.check = check
        return self._run(recall, operator, arguments), recall

    def _run(self, recall: Recall, operator: Operator, arguments: dict[str, Any]) -> Any:
        if operator.has_window:
            since, until = window(arguments["since"], arguments["until"], recall.snapshot)
            arguments = arguments | {"since": since, "until": until}
        if operator.name in _LISTINGS:
            recall.snapshot.show_records_dated_ahead()
        result = getattr(recall, operator.name)(**arguments)
        if not isinstance(result, Answer):
            return result
        answer = self._marked(recall, result)
        if not operator.traced:
            return answer
        question, step = _as_question(operator, arguments, answer)
        traced = self._traced(question, None, recall, replace(answer, steps=(step,)))
        return replace(traced, steps=answer.steps)

    def recall(self, at: When = None, *, asker: str | None = None) -> Recall:
        """The operators, bound to one time. It keeps what it reads, so it serves one question.

        With `asker`, they read only what that person may be told.
        """
        recall = self._recall(at, most_waited_s=math.inf)
        if asker:
            self._restrict(recall, checked_text(asker, "asker"), question="")
        return recall

    def _restrict(self, recall: Recall, asker: str, question: str) -> Disclosure:
        snapshot, judge = recall.snapshot, self.sensitivity
        disclosure = Disclosure(asker, question, snapshot.store, self.store, judge, snapshot.zone)
        snapshot.restrict(disclosure)
        return disclosure

    @cached_property
    def sensitivity(self) -> SensitivityJudge:
        """Judges which texts are secret."""
        return SensitivityJudge(
            lambda: self._model("text"), lambda: self._classifier, lambda: self._model("entailment")
        )

    @cached_property
    def _classifier(self) -> SensitivityModel:
        from robomem.models.sensitivity import SensitivityClassifier

        return SensitivityClassifier()

    def _recall(self, at: When, most_waited_s: float) -> Recall:
        models = RecallModels(
            text=lambda: self._model("text"),
            image_text=lambda: self._model("image_text"),
            looker=lambda: _Looker(self, Deadline(check=recall.snapshot.check)),
            reranker=lambda: self._reranker,
        )
        recall: Recall = Recall(
            self._source(most_waited_s), models, self.settings.zone, instant(at, self.settings.zone)
        )
        return recall

    def _source(self, most_waited_s: float = math.inf) -> StoreReader:
        """What a question reads. In a fleet, that is more than the robot's own store."""
        return self.store

    def _marked(self, recall: Recall, answer: Answer) -> Answer:
        """Add to an answer what the read could not see."""
        if recall.local_only:
            answer = replace(answer, local_only=True)
        if answer.status == "unknown" and recall.snapshot.hides_records_ahead:
            return replace(answer, notice=answer.notice or _AHEAD_NOTICE)
        return answer

    def _traced(self, question: str, asker: str | None, recall: Recall, answer: Answer) -> Answer:
        """With the id by which a planner reports on it. A full disk costs only that id."""
        if not self.settings.keep_traces or privacy_rules.paused_since(self.store):
            return answer
        if self.is_in_private_place and self.is_in_private_place():
            return answer
        try:
            answer_id = self._tracer.keep(question, asker, recall.snapshot.now, answer)
        except StoreFailure as failure:
            log.warning("the answer has no id, since %s", failure)
            return answer
        return replace(answer, answer_id=answer_id)

    def warm_up(self) -> None:
        """Check the endpoint and load what `ask` needs, so that the first answer is not slow."""
        if self.endpoint is not None:
            try:
                form = self.endpoint.check()
                log.info("reasoning with %s, by %s", self.endpoint.name, form)
            except EndpointFailure as failure:
                log.warning("%s; answering on board until it works", failure)
        self.models.get("text")
        self._onboard.warm_up()

    @cached_property
    def endpoint(self) -> Endpoint | None:
        """The model endpoint that the user set, if any."""
        settings = self.settings
        if not settings.llm_url:
            return None
        from robomem.models.endpoint import Endpoint

        return Endpoint(settings.llm_url, settings.llm_model, settings.llm_key)

    @cached_property
    def _onboard(self) -> OnboardPolicy:
        from robomem.reasoning.onboard.policy import OnboardPolicy

        return OnboardPolicy(self._model)

    @cached_property
    def _reranker(self) -> Reranker | None:
        try:
            return self._model("reranker")
        except ModelUnavailable as error:
            if not self.settings.fall_back:
                raise
            log.warning("searching without the reranker: %s", error)
            return None

    def _model(self, role: str) -> Any:
        started = time.monotonic()
        try:
            return self.models.get(role)
        finally:
            _WORK_CLOCK.loading_s += time.monotonic() - started


def _as_question(operator: Operator, arguments: dict[str, Any], answer: Answer) -> tuple[str, Step]:
    """Return a direct call as a trace keeps it: in words ("where mug usually"), and as a step."""
    given: dict[str, Any] = {}
    for name, value in arguments.items():
        if isinstance(value, datetime):
            given[name] = value.isoformat()
        elif value is not None:
            given[name] = checked_text(value, name) if isinstance(value, str) else value
    words = (name if value is True else str(value) for name, value in given.items() if value)
    return " ".join((operator.name, *words)), Step(operator.name, given, answer.answer)


class _Looker:
    """The endpoint where there is one and it works, else the on-board model."""

    name = "looker"

    def __init__(self, reading: Reading, deadline: Deadline):
        self._reading = reading
        self._deadline = deadline

    def look(self, jpegs: Sequence[bytes], prompt: str, max_tokens: int = 64) -> str:
        if (endpoint := self._reading.endpoint) is not None:
            try:
                return endpoint.look(jpegs, prompt, max_tokens, self._deadline)
            except EndpointFailure as failure:
                log.warning("looking on board, because %s", failure)
        return self._reading._model("captions").look(jpegs, prompt, max_tokens)
