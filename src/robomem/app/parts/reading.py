"""Answers questions: wires the read operators and the reasoning loop to their models."""

from __future__ import annotations

import logging
import math
import os
import threading
import time
from collections.abc import Callable, Sequence
from datetime import datetime
from functools import cached_property
from typing import TYPE_CHECKING, Any

from msgspec.structs import replace

from robomem.app.models import Models, sensitivity_judge
from robomem.app.settings import Settings
from robomem.app.time_arguments import When, instant, question_start, window
from robomem.feedback.traces import Tracer
from robomem.privacy.disclosure import Disclosure
from robomem.reasoning.policy import Policy
from robomem.recall import profiles
from robomem.recall.anomalies import find_anomalies
from robomem.recall.descriptions import is_need
from robomem.recall.navigation.robot import Robot
from robomem.recall.operator_spec import Operator
from robomem.recall.operator_table import OPERATORS
from robomem.recall.operators import Recall, RecallModels
from robomem.recall.snapshot import Snapshot
from robomem.recall.validation import checked_choices, checked_text
from robomem.records.answers import Answer, EntitySummary, Step
from robomem.records.chat import Deadline
from robomem.records.errors import BadInput, EndpointFailure, ModelUnavailable, StoreFailure
from robomem.records.events import Event
from robomem.records.observations import OBSERVATION_TYPES
from robomem.records.secrecy import asker_or_visitor
from robomem.records.sensor_data import Frame
from robomem.records.text_models import Reranker
from robomem.store import privacy_rules
from robomem.store.reader import StoreReader
from robomem.store.store import Store

if TYPE_CHECKING:
    from robomem.app.event_feed import EventFeed
    from robomem.reasoning.trained.policy import TrainedPolicy

log = logging.getLogger(__name__)

#: These operators list what is stored, so they also show records dated in the future.
_LISTINGS = ("search", "entities", "history")
_AHEAD_NOTICE = "Some records are dated in the future, and were left out. Check the clock."


class _WorkClock(threading.local):
    """A monotonic clock that excludes the time that the thread spent loading models."""

    loading_s = 0.0

    def seconds(self) -> float:
        return time.monotonic() - self.loading_s


_WORK_CLOCK = _WorkClock()


class Reading:
    """Runs `ask` and the read operators, and stores a trace of each answer.

    `fleet_reader` returns the records to read, given the seconds that it may wait for other
    robots. Without it, only `store` is read.
    """

    def __init__(
        self,
        store: Store,
        settings: Settings,
        models: Models,
        tracer: Tracer,
        fleet_reader: Callable[[float], StoreReader] | None = None,
    ):
        self._store = store
        self._settings = settings
        self._models = models
        self._tracer = tracer
        self._reader = fleet_reader or (lambda _: store)
        self.sensitivity = sensitivity_judge(self._model)
        #: A front end that knows the robot's pose sets this. While it is true, no trace is stored.
        self.is_in_private_place: Callable[[], bool] | None = None

    def ask(
        self,
        text: str,
        *,
        at: When = None,
        since: When = None,
        asker: str | None = None,
        choices: Sequence[str] | None = None,
        deadline_s: float | None = None,
        on_step: Callable[[Step], None] | None = None,
        cancelled: Callable[[], bool] | None = None,
    ) -> Answer:
        from robomem.reasoning.endpoint_policy import EndpointPolicy
        from robomem.reasoning.loop import reason

        text, choices = checked_text(text, "question"), checked_choices(choices)
        if deadline_s is not None and not deadline_s > 0:
            raise BadInput(f"the deadline must be a positive number of seconds, not {deadline_s}")
        asker = None if asker is None else checked_text(asker_or_visitor(asker), "asker")
        allowed_s = deadline_s or self._settings.deadline_s
        recall = self._recall(at, max_wait_s=allowed_s / 2)
        snapshot = recall.snapshot
        snapshot.since = question_start(since, at, snapshot.zone, lambda: snapshot.now)
        disclosure = self._restrict(recall, asker, text, choices) if asker else None
        is_id = self._store.entity_index.get(asker or "") is not None
        endpoint, onboard = self._models.endpoint, self._onboard
        policies: list[Policy] = (
            [EndpointPolicy(endpoint, onboard.review, needs_search=onboard.needs_search)]
            if endpoint
            else []
        )
        answer = reason(
            text,
            recall,
            [*policies, onboard],
            asker=snapshot.display(asker) if asker and is_id else asker,
            choices=choices,
            rounds=self._settings.rounds,
            deadline_s=allowed_s,
            on_step=on_step,
            cancelled=cancelled,
            clock=time.monotonic if deadline_s else _WORK_CLOCK.seconds,
        )
        answer = disclosure.reviewed(answer) if disclosure else answer
        return self._traced(text, asker, recall, self._with_caveats(recall, answer), choices)

    def ask_where(self, name_or_id: str, asker: str, at: When = None) -> Answer:
        entity = checked_text(name_or_id, "name")
        asker = checked_text(asker_or_visitor(asker), "asker")
        recall = self.recall(at)
        disclosure = self._restrict(recall, asker, f"Where is {entity}?")
        found = self._with_need_met(recall, recall.where(entity), entity)
        answer = self._with_caveats(recall, disclosure.reviewed(found))
        question, step = _as_question(OPERATORS["where"], {"entity": entity}, answer)
        traced = self._traced(question, asker, recall, replace(answer, steps=(step,)))
        return replace(traced, steps=answer.steps)

    def answer_with(
        self, question: str, asker: str | None, read: Callable[[Recall], Answer]
    ) -> Answer:
        """Return the answer of `read`, from only what `asker` may be told. No trace is stored."""
        recall = self.recall()
        if asker is None:
            return self._with_caveats(recall, read(recall))
        asker = checked_text(asker_or_visitor(asker), "asker")
        disclosure = self._restrict(recall, asker, question)
        return self._with_caveats(recall, disclosure.reviewed(read(recall)))

    def run_operator(
        self,
        operator: Operator,
        at: When,
        arguments: dict[str, Any],
        check: Callable[[], None] = lambda: None,
        *,
        withhold_retracted: bool = False,
    ) -> tuple[Any, Recall]:
        """Run a read for any front end. Return the result, and the `Recall` that it came from.

        `arguments` holds a value for every argument of the operator. A slow operator calls `check`
        regularly, which may raise an error to stop it. Pass `withhold_retracted` if a model will
        answer from the result.
        """

        def recall_at(time: When) -> Recall:
            recall = self.recall(time)
            recall.snapshot.check = check
            if withhold_retracted:
                recall.withhold_retracted()
            return recall

        recall = recall_at(at)
        try:
            return self._run(recall, operator, arguments), recall
        except BadInput:
            if not recall.snapshot.hides_records_ahead:
                raise
        # Retry as of the last record, so that an entity dated in the future can still be shown.
        recall = recall_at(self._store.latest_time(*OBSERVATION_TYPES))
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
        if operator.name == "where" and not any(map(arguments.get, ("usually", "since", "until"))):
            result = self._with_need_met(recall, result, arguments["entity"])
        answer = self._with_caveats(recall, result)
        if not operator.traced:
            return answer
        question, step = _as_question(operator, arguments, answer)
        traced = self._traced(question, None, recall, replace(answer, steps=(step,)))
        return replace(traced, steps=answer.steps)

    def _with_need_met(self, recall: Recall, answer: Answer, words: str) -> Answer:
        """Have the reader pick an object for words such as "somewhere to sit", as `ask` does."""
        if answer.status != "unknown" or answer.entities or not is_need(words):
            return answer
        from robomem.reasoning.loop import reason

        question = checked_text(f"I need {words.strip()}.", "question")
        check = recall.snapshot.check  # The caller's own, which raises if it has cancelled.
        return reason(
            question,
            recall,
            [self._onboard],
            deadline_s=self._settings.deadline_s,
            cancelled=lambda: bool(check()),
            clock=_WORK_CLOCK.seconds,
        )

    def where_like(self, picture: str | os.PathLike[str], at: When = None) -> Answer:

        from robomem.sources.opening import open_source
        from robomem.sources.options import SourceOptions
        from robomem.sources.photo import Photo

        if not isinstance(photo := open_source(picture, SourceOptions()), Photo):
            raise BadInput(f"{picture}: is no photo")
        (frame,) = photo.signals(0)
        assert isinstance(frame, Frame)
        recall = self.recall(at)
        return self._with_caveats(recall, recall.where_like(frame.rgb))

    def recall(self, at: When = None, *, asker: str | None = None) -> Recall:
        """Return the operators as of `at`. They cache their reads, so use them for one question.

        With `asker`, they read only what that person may be told.
        """
        recall = self._recall(at, max_wait_s=math.inf)
        if asker:
            self._restrict(recall, checked_text(asker, "asker"), question="")
        return recall

    def _restrict(
        self, recall: Recall, asker: str, question: str, choices: Sequence[str] = ()
    ) -> Disclosure:
        snapshot, judge = recall.snapshot, self.sensitivity
        disclosure = Disclosure(
            asker, question, snapshot.store, self._store, judge, snapshot.zone, choices
        )
        snapshot.restrict(disclosure)
        return disclosure

    def _recall(self, at: When, max_wait_s: float) -> Recall:
        models = RecallModels(
            text=lambda: self._model("text"),
            image_text=lambda: self._model("image_text"),
            looker=lambda: _FallbackVisionModel(
                self._models, self._model, Deadline(check=recall.snapshot.check)
            ),
            boxes=lambda: self._models.box_judge,
            reranker=lambda: self._reranker,
            label_of=lambda words: self._models.box_judge.label_of(words),
        )
        settings = self._settings
        robot = Robot(
            settings.map_id, settings.robot_radius_m, settings.stand_off_m, settings.search_range_m
        )
        recall: Recall = Recall(
            self._reader(max_wait_s), models, settings.zone, instant(at, settings.zone), robot
        )
        return recall

    def _with_caveats(self, recall: Recall, answer: Answer) -> Answer:
        """Add navigation goals, and say if the read missed the fleet or records dated ahead."""
        answer = recall.navigator.with_goals(answer)
        if recall.local_only:
            answer = replace(answer, local_only=True)
        if answer.status == "unknown" and recall.snapshot.hides_records_ahead:
            return replace(answer, notice=answer.notice or _AHEAD_NOTICE)
        return answer

    def _traced(
        self,
        question: str,
        asker: str | None,
        recall: Recall,
        answer: Answer,
        choices: tuple[str, ...] = (),
    ) -> Answer:
        """Store a trace, and return the answer with its `answer_id`. A full disk omits the id."""
        if not self._settings.keep_traces or privacy_rules.paused_since(self._store):
            return answer
        if self.is_in_private_place and self.is_in_private_place():
            return answer
        now, since = recall.snapshot.now, recall.snapshot.since
        try:
            answer_id = self._tracer.keep(question, asker, now, answer, choices, since)
        except StoreFailure as failure:
            log.warning("the answer has no id, since %s", failure)
            return answer
        return replace(answer, answer_id=answer_id)

    def warm_up(self) -> None:
        if (endpoint := self._models.endpoint) is not None:
            try:
                form = endpoint.check()
                log.info("reasoning with %s, by %s", endpoint.name, form)
            except EndpointFailure as failure:
                log.warning("%s; answering on board until it works", failure)
        self._models.get("text")
        self._onboard.warm_up()

    def events(self) -> EventFeed:
        from robomem.app.event_feed import EventFeed

        return EventFeed(self._store, self._settings.zone)

    def unusual(self, *, at: When = None, since: When = None, until: When = None) -> list[Event]:
        snapshot = Snapshot(self._store, self._settings.zone, instant(at, self._settings.zone))
        start, end = window(since, until, snapshot)
        if start and end and start > end:
            raise BadInput(f"since ({start.isoformat()}) is after until ({end.isoformat()})")
        return find_anomalies(snapshot, start, end)

    def local_entities(self) -> list[EntitySummary]:
        """Return the entities in this robot's own store, without waiting for Neo4j."""
        snapshot = Snapshot(self._store, self._settings.zone)
        entities = snapshot.entity_index.entities()
        return profiles.summaries(snapshot, [entity.id for entity in entities])

    @cached_property
    def _onboard(self) -> TrainedPolicy:
        from robomem.reasoning.trained.policy import TrainedPolicy

        return TrainedPolicy(self._model)

    @cached_property
    def _reranker(self) -> Reranker | None:
        try:
            return self._model("reranker")
        except ModelUnavailable as error:
            if not self._settings.fall_back:
                raise
            log.warning("searching without the reranker: %s", error)
            return None

    def _model(self, role: str) -> Any:
        started = time.monotonic()
        try:
            return self._models.get(role)
        finally:
            _WORK_CLOCK.loading_s += time.monotonic() - started


def _as_question(operator: Operator, arguments: dict[str, Any], answer: Answer) -> tuple[str, Step]:
    """Describe an operator call for a trace: as text ("where mug usually") and as a step."""
    given: dict[str, Any] = {}
    for name, value in arguments.items():
        if isinstance(value, datetime):
            given[name] = value.isoformat()
        elif value is not None:
            given[name] = checked_text(value, name) if isinstance(value, str) else value
    words = (name if value is True else str(value) for name, value in given.items() if value)
    return " ".join((operator.name, *words)), Step(operator.name, given, answer.answer)


class _FallbackVisionModel:
    """Answers questions about images with the endpoint, or failing that the on-board model."""

    name = "looker"

    def __init__(self, models: Models, load: Callable[[str], Any], deadline: Deadline):
        self._models = models
        self._load = load
        self._deadline = deadline

    def look(self, jpegs: Sequence[bytes], prompt: str, max_tokens: int = 64) -> str:
        if (endpoint := self._models.endpoint) is not None:
            try:
                return endpoint.look(jpegs, prompt, max_tokens, self._deadline)
            except EndpointFailure as failure:
                log.warning("looking on board, because %s", failure)
        return self._load("captions").look(jpegs, prompt, max_tokens)
