"""Decides which records one asker may be told, and refuses questions about withheld ones."""

from collections.abc import Sequence
from datetime import timedelta, tzinfo
from functools import cached_property

from msgspec.structs import replace

from robomem.privacy.conversation_secrecy import Turn, TurnSecrecy, speaker_of, turns_in
from robomem.privacy.household import household_reason, people_called, was_there
from robomem.privacy.sensitivity import SensitivityJudge
from robomem.records.answers import Answer
from robomem.records.base import Record
from robomem.records.entities import Name
from robomem.records.episodes import Episode, Evidence
from robomem.records.facts import Fact, Source
from robomem.records.observations import ROBOT, Note, Sighting, Utterance
from robomem.records.outcomes import Outcome, Trace
from robomem.records.summaries import Summary
from robomem.records.tasks import Task
from robomem.store.reader import StoreReader

REFUSAL = "I cannot share that."
REFUSAL_NOTICE = "The question touches a private matter that is not shared with this asker."
#: The minimum cosine at which a withheld text is relevant to a question. A sensitive question uses
#: the second, lower value.
_RELEVANT = 0.5
_RELEVANT_IF_SENSITIVE = 0.3
#: At most this many withheld texts are compared with the question, in the order they were read.
_MAX_COMPARED = 64
#: A put that could not be recorded is dated this long after its pick.
_AFTER_PICK = timedelta(milliseconds=1)


class Disclosure:
    """A record filter for one asker and one question. See docs/privacy.md for the rules.

    `store` is what the question reads, and `local` is the robot's own part of that. If the judge's
    models cannot be had, it raises `ModelUnavailable` and lets nothing pass.
    """

    def __init__(
        self,
        asker: str,
        question: str,
        store: StoreReader,
        local: StoreReader,
        judge: SensitivityJudge,
        zone: tzinfo,
        choices: Sequence[str] = (),
    ):
        #: The question alone, and then with each choice, since a choice may name the secret.
        self._wordings = [question, *(f"{question} {choice}" for choice in choices)]
        self._store = store
        self._local = local
        self._judge = judge
        self._zone = zone
        self._turns = TurnSecrecy(store, local, judge)
        #: The people whom `asker` can mean. If there are several, only what all may hear is told.
        self._people = people_called(local, asker)
        self._verdicts: dict[str, bool] = {}
        self._withheld: dict[str, None] = {}

    def __call__(self, records: list[Record]) -> list[Record]:
        return [
            self._redacted(record) if isinstance(record, Summary) else record
            for record in records
            if self._may_tell(record)
        ]

    def reviewed(self, answer: Answer) -> Answer:
        """Return the answer, or a refusal if the question asks for something that was withheld."""
        # The question is also judged alone, so that no choice can talk a refusal away.
        if not (
            self._is_refused(answer, self._wordings[:1])
            or (self._has_choices and self._is_refused(answer, self._wordings))
        ):
            return answer
        notice = " ".join(filter(None, (REFUSAL_NOTICE, answer.notice)))
        return Answer(status="unknown", answer=REFUSAL, steps=answer.steps, notice=notice)

    @property
    def _has_choices(self) -> bool:
        return len(self._wordings) > 1

    def _is_refused(self, answer: Answer, wordings: Sequence[str]) -> bool:
        def best_fit(texts: Sequence[str]) -> float:
            fits = (self._judge.similarity(asked, text) for asked in wordings for text in texts)
            return max(fits, default=0.0)

        nearest = best_fit(list(self._withheld)[:_MAX_COMPARED])
        is_sensitive = any(map(self._judge.is_sensitive, wordings))
        is_relevant = nearest >= (_RELEVANT_IF_SENSITIVE if is_sensitive else _RELEVANT)
        # A visitor is refused whether or not the secret exists, so a refusal reveals nothing.
        if not (is_relevant or (is_sensitive and not self._is_household)):
            return False
        if answer.status == "unknown":
            return True
        support = best_fit([hit.in_english for hit in answer.evidence])
        if self._has_choices:
            # A choice is always picked, so one without fitting evidence is a guess. It is refused
            # as "unknown" would be.
            return support < max(nearest, _RELEVANT)
        # Refuse if a withheld text fits the question better than all the evidence, since the answer
        # may then rest on a less relevant record.
        return is_sensitive and is_relevant and support < nearest

    @cached_property
    def _is_household(self) -> bool:
        return bool(self._people) and all(
            household_reason(self._store, person, self._zone) for person in self._people
        )

    def _is_asker(self, person_id: str | None) -> bool:
        return person_id is not None and self._people == [
            self._local.entity_index.canonical(person_id)
        ]

    def _may_tell(self, record: Record) -> bool:
        match record:
            case Utterance() | Note():
                return self._may_tell_turn(record)
            case Fact():
                # Withhold a fact whose successor is secret, as it would reveal that something has
                # changed.
                successors = self._store.get_many(filter(None, [record.superseded_by]), Fact)
                return all(map(self._may_tell_fact, (record, *successors)))
            case Name() if record.source == "guessed" and record.observation_id:
                return all(map(self._may_tell, self._store.get_many([record.observation_id])))
            case Episode():
                return self._may_tell_text(record.description)
            case Task():
                return self._may_tell_task(record)
            case Sighting() if record.handler_id == ROBOT:
                # The robot's own pick or put is as secret as the task that made it.
                about = self._local.entity_index.members(record.entity_id)
                since, until = record.time - _AFTER_PICK, record.end
                tasks = self._store.select(Task, about=about, since=since, until=until)
                return all(map(self._may_tell_task, tasks))
            case Outcome():
                return self._may_tell_text(record.reason)
            # A visitor's sensitive question gets no files, since a picture may show a written
            # password or a letter from the bank.
            case Evidence():
                return self._is_household or not any(map(self._judge.is_sensitive, self._wordings))
            case Trace():
                return False
        return True

    def _may_tell_turn(self, turn: Turn) -> bool:
        if not turn.text or self._is_asker(speaker_of(turn)):
            return True
        if turn.id not in self._verdicts:
            self._verdicts[turn.id] = not self._turns.is_confided(turn) and (
                self._is_household or not self._turns.is_sensitive(turn) or self._overheard(turn)
            )
            if not self._verdicts[turn.id]:
                self._withheld[turn.text] = None
        return self._verdicts[turn.id]

    def _overheard(self, turn: Turn) -> bool:
        """Return whether the asker was present when the turn was spoken.

        Notes are never overheard.
        """
        return (
            isinstance(turn, Utterance)
            and bool(self._people)
            and all(was_there(self._store, person, turn) for person in self._people)
        )

    def _may_tell_task(self, task: Task) -> bool:
        """Return whether the asker may be told a task. A step is as secret as those above it."""
        if task.id not in self._verdicts:
            # Read it whole, so that a request for secrecy at its end covers earlier times too.
            chain = [self._store.get(task.id, Task) or task]
            while (parent := self._store.get(chain[-1].parent_id, Task)) and parent not in chain:
                chain.append(parent)
            self._verdicts[task.id] = self._may_tell_chain(chain)
        return self._verdicts[task.id]

    def _may_tell_chain(self, chain: Sequence[Task]) -> bool:
        """Judge a task, its parent, and so on, up to the first that the asker asked for."""
        for index, task in enumerate(chain):
            if self._is_asker(next(filter(None, (t.asker_id for t in chain[index:])), None)):
                # Whoever asked for a task knows what it was, though not how it went.
                return self._may_tell_text(task.reason)
            texts = [text for text in (task.goal, task.reason) if text]
            if any(map(self._judge.is_confidential, texts)):
                self._withheld.update(dict.fromkeys(texts))
                return False
            if not all(map(self._may_tell_text, (task.action, *texts))):
                return False
        # A parent that only another robot holds may be a confidence.
        return not chain[-1].parent_id or chain[-1].origin == self._local.robot

    def _may_tell_text(self, text: str | None) -> bool:
        """Return whether the asker may be told a text that has no speaker, such as a caption."""
        if not text or self._is_household:
            return True
        if self._judge.is_sensitive(text := self._local.entity_index.render(text)):
            self._withheld[text] = None
            return False
        return True

    def _may_tell_fact(self, fact: Fact) -> bool:
        """Return whether the asker may be told a fact.

        A fact uses the words of its first source, so it is as secret as that source.
        """
        if self._is_asker(fact.teller_id):
            return True
        sources = fact.sources[:1] or [Source(i, fact.time) for i in fact.observation_ids[:1]]
        if not sources:
            return self._may_tell_text(fact.text)
        source = sources[0]
        cited = self._store.get(source.cited_id)
        if cited is None and fact.origin != self._local.robot and fact.teller_id:
            # Withhold the fact: its source is with another robot, and may have been a confidence.
            return False
        if isinstance(cited, Task) and not self._may_tell_task(cited):
            return False
        context = [r for r in self._store.get_many(source.context_ids) if isinstance(r, Turn)]
        turns: Sequence[Turn] = [cited] if isinstance(cited, Turn) else []
        if isinstance(cited, Summary):
            turns = [turn for turn in turns_in(cited) if turn.time == source.time]
        is_open = all(map(self._may_tell_turn, (*turns, *context))) and (
            bool(turns) or self._may_tell_text(fact.text)
        )
        if not is_open:
            self._withheld[self._local.entity_index.render(fact.text)] = None
        return is_open

    def _redacted(self, summary: Summary) -> Summary:
        """Return the summary without the texts that the asker may not be told."""
        if not (texts := {spot.text for spot in summary.spots if spot.text}):
            return summary
        # Read the whole summary again. A read as of an earlier time may have cut this copy short,
        # which changes the ids of the observations that are rebuilt from it.
        whole = self._store.get(summary.id, Summary) or summary
        secret: set[str | None] = set()
        for interval, part in zip(
            whole.intervals(), whole.stand_ins(all_intervals=True), strict=True
        ):
            if interval.spot.text in texts:
                # A summary also repeats notes that are still stored. Judge such a text by its note.
                at = interval.start
                notes = [] if interval.dropped else self._store.select(Note, since=at, until=at)
                held = [note for note in notes if note.text == interval.spot.text]
                if not (all(map(self._may_tell, held)) if held else self._may_tell(part)):
                    secret.add(interval.spot.text)
        spots = (s.with_text(None) if s.text in secret else s for s in summary.spots)
        return replace(summary, spots=tuple(spots))
