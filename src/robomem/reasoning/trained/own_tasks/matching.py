"""Finds the tasks that a question means: by their own words, or else by entailment."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import timedelta
from functools import cache, cached_property

from robomem.language.stems import content_stems
from robomem.language.verb_forms import as_order, inflected
from robomem.reasoning.trained.case import Case
from robomem.reasoning.trained.own_tasks.grammar import is_requester, particle_of, particles_in
from robomem.reasoning.trained.own_tasks.similarity import by_similarity
from robomem.reasoning.trained.own_tasks.telling import brief, verb_of
from robomem.recall.tasks import MAX_TASKS, find_tasks
from robomem.records.tasks import NAVIGATE, Task
from robomem.records.text_models import EntailmentModel, EntailmentScores, Reader

#: The confidence if the tasks have the question's own words, and if they only entail them.
LITERAL_CONFIDENCE, _ENTAILED_CONFIDENCE = 0.9, 0.8
_MIN_ENTAILMENT, _MIN_CONTRADICTION, _MIN_YES = 0.6, 0.5, 0.4
#: The entailment model takes about 10 ms for each, and the reader ten times as long.
_MAX_JUDGED, _MAX_CHECKED = 60, 20
_CHECK = 'The robot\'s task was to {}. Question: Could that task be described as "{}"? yes or no:'
_CHECK_MISHAP = '{} Question: Does that say "{}"? yes or no:'
#: A period up to this long takes in every task that overlaps it.
_BRIEF = timedelta(hours=3)
_LIST_KINDS = ("did", "succeeded", "failed", "did_where", "did_count", "did_duration")
#: Words that stand for any task or thing.
_PLACEHOLDERS = content_stems("task job chore thing item stuff anything something everything one")
_MINE = re.compile(r"^(my|our|your)\b", re.IGNORECASE)
_OWNER = re.compile(r"(\w+)['\u2019]s\b")


@dataclass(frozen=True)
class Description:
    """The words of a question that say which tasks it means."""

    verb: str = ""
    thing: str = ""
    #: With its preposition.
    place: str = ""
    person: str = ""

    def __bool__(self) -> bool:
        return bool(self.verb or self.thing or self.place or self.person)

    @property
    def order(self) -> str:
        verb = self.verb or ("do" if self.thing else "work")
        return " ".join(filter(None, (verb, self.thing, self.place)))


def described(case: Case) -> Description:
    slots, question = case.plan.slots, case.inquiry.question
    verb, thing, place = (slots.get(name, "") for name in ("action", "thing", "place"))
    if verb and thing and (particle := particle_of(case, verb, thing)):
        verb += f" {particle}"
    thing = re.sub(r"^(any|all|some)( of)? (the )?", "the ", thing)
    if place:
        before = re.search(rf"\b(to|into|on|from|under) {re.escape(place)}", question)
        place = f"{before[1] if before else 'in'} {place}"
    return Description(
        as_order(verb) if content_stems(verb) else "",
        thing if content_stems(thing) - _PLACEHOLDERS else "",
        place,
        case.slot("person") or "",
    )


class TaskLog:
    """The robot's latest tasks, with those of the question's time, as a tree."""

    def __init__(self, case: Case):
        latest = find_tasks(case.snapshot)
        #: Newest first.
        self.in_window = find_tasks(case.snapshot, **case.window) if case.window else latest
        period = case.time.period
        self.since = period.since if period and period.until - period.since > _BRIEF else None
        self.is_cut = len(self.in_window) == MAX_TASKS
        self._by_id = {task.id: task for task in (*latest, *self.in_window)}
        self.tasks = sorted(self._by_id.values(), key=lambda task: task.time, reverse=True)
        self._steps: dict[str | None, list[Task]] = defaultdict(list)
        for task in reversed(self.tasks):
            self._steps[task.parent_id].append(task)

    def steps(self, task: Task) -> list[Task]:
        return self._steps[task.id]

    def above(self, task: Task) -> list[Task]:
        """Return the task's parent, that one's parent, and so on."""
        found = [task]
        while (parent := self._by_id.get(found[-1].parent_id or "")) and parent not in found:
            found.append(parent)
        return found[1:]

    def with_steps(self, task: Task) -> list[Task]:
        found = [task]
        for each in found:
            found += (step for step in self.steps(each) if step is not task)
        return found

    def outermost(self, tasks: Sequence[Task]) -> list[Task]:
        ids = {task.id for task in tasks}
        return [task for task in tasks if not any(each.id in ids for each in self.above(task))]

    def parts(self, tasks: Sequence[Task]) -> list[Task]:
        """Put in place of "water the plants" its steps that water each one, if it has such."""
        alike = ([s for s in self.steps(t)[::-1] if s.action == t.action] or [t] for t in tasks)
        return [task for each in alike for task in each]

    def jobs(self, tasks: Sequence[Task]) -> list[Task]:
        """Return those that are no steps. Driving is a job only if there is no other."""
        whole = [task for task in tasks if not self.above(task)]
        return [task for task in whole if task.action != NAVIGATE or task.asker_id] or whole

    def asker_of(self, task: Task) -> str | None:
        return next(filter(None, (each.asker_id for each in (task, *self.above(task)))), None)


@dataclass(frozen=True)
class Matches:
    log: TaskLog
    description: Description
    #: The tasks that fit the description at any time, steps included, newest first.
    ever: list[Task]
    confidence: float = LITERAL_CONFIDENCE
    #: Whether the words fit what befell the tasks, such as dropping a cup, and not their aims.
    is_mishap: bool = False

    @cached_property
    def with_steps(self) -> list[Task]:
        """Those in the question's time."""
        ids = {task.id for task in self.log.in_window}
        found = [task for task in self.ever if task.id in ids]
        # What went on from the night before is not one of the day's tasks.
        since = self.log.since
        return [task for task in found if not since or task.time >= since] or found

    @cached_property
    def tasks(self) -> list[Task]:
        """Those in the question's time that are not just steps of others among them."""
        if self.description:
            return self.log.outermost(self.with_steps)
        return self.log.jobs(self.with_steps)


def matching(case: Case, log: TaskLog, wanted: Description) -> Matches:
    if not (name := content_stems(wanted.person) or _stems(wanted.person)):
        return _by_deed(case, log, log.tasks, wanted)
    asked = {task.id for task in log.tasks if _has_asked(case, log, task, name)}
    if is_requester(case):
        return _by_deed(case, log, [task for task in log.tasks if task.id in asked], wanted)
    named = {task.id for task in log.tasks if _has_part(case, log, task, name)}
    ids = asked | named
    found = _by_deed(case, log, [task for task in log.tasks if task.id in ids], wanted)
    if not (wanted.verb or wanted.thing):  # "What did you do for Gran?" means either.
        return found
    # Whoever asked is taken for the recipient only if the task has no other.
    is_denied = cache(lambda goal: _is_for_another(case, goal, wanted))
    kept = [
        task
        for task in found.ever
        if task.id in named
        or not any(
            _has_other_people(case, each, name) or (each.goal and is_denied(each.goal))
            for each in (task, *log.above(task))
        )
    ]
    return replace(found, ever=kept)


def _by_deed(case: Case, log: TaskLog, tasks: list[Task], wanted: Description) -> Matches:
    if not (tasks and (wanted.verb or wanted.thing or wanted.place)):
        return Matches(log, wanted, tasks)
    asker = case.inquiry.asker
    if _MINE.match(wanted.thing) or " my " in f" {wanted.place}":
        tasks = [task for task in tasks if not asker or _owner(case, task) in (None, asker)]
        place = wanted.place.replace(" my ", " the ")
        wanted = replace(wanted, thing=_MINE.sub("the", wanted.thing), place=place)
    literal = [task for task in tasks if _has_words(case, log, task, wanted)]
    if literal and not wanted.verb:
        return Matches(log, wanted, literal)
    others = _rivals(case, log, tasks, literal, wanted)
    entailed = _entailing(case, others, wanted.order, _aims if wanted.verb else _objects)
    if literal or entailed:
        ids = {task.id for task in (*literal, *entailed)}
        confidence = _ENTAILED_CONFIDENCE if entailed else LITERAL_CONFIDENCE
        return Matches(log, wanted, [task for task in tasks if task.id in ids], confidence)
    return Matches(log, wanted, _befallen(case, tasks, wanted), _ENTAILED_CONFIDENCE, True)


def _rivals(
    case: Case, log: TaskLog, tasks: list[Task], literal: list[Task], wanted: Description
) -> list[Task]:
    """Return the tasks that may be meant although they lack the question's words."""
    ids, in_window = {task.id for task in literal}, {task.id for task in log.in_window}
    rest = [task for task in tasks if task.id not in ids]
    if not literal:
        return rest
    # "What did you clean?" also means the mopping, even if some task is called cleaning.
    is_open = not wanted.thing and case.plan.kind in _LIST_KINDS
    if is_open or ids.isdisjoint(in_window):
        return [task for task in rest if task.id in in_window]
    # Words that fit one task's goal also fit the others of its action, as "give" does "feed".
    named, actions = replace(wanted, verb=""), {task.action for task in literal}
    return [t for t in rest if t.action in actions and _has_words(case, log, t, named)]


def _stems(text: str) -> frozenset[str]:
    """Keep names too that are spelt like function words, such as Will and Per."""
    return content_stems(text) | {word.lower() for word in re.findall(r"\b[A-Z]\w+", text)}


def _has_asked(case: Case, log: TaskLog, task: Task, name: frozenset[str]) -> bool:
    askers = filter(None, (each.asker_id for each in (task, *log.above(task))))
    return any(name <= _stems(case.snapshot.display(asker)) for asker in askers)


def _has_part(case: Case, log: TaskLog, task: Task, name: frozenset[str]) -> bool:
    return any(name <= _words(case, each) for each in (task, *log.above(task)))


def _has_other_people(case: Case, task: Task, name: frozenset[str]) -> bool:
    ids = filter(None, (task.entity_id, *task.involved_ids, *task.named_ids))
    return any(
        entity.kind == "person" and not name <= _stems(case.snapshot.display(entity.id))
        for entity in filter(None, map(case.snapshot.entity_index.get, ids))
    )


def _is_for_another(case: Case, goal: str, wanted: Description) -> bool:
    """Return whether a goal has another recipient, who need not be anyone that the robot knows."""
    premise, claim = f"My job was to {goal}.", f"My job was to {wanted.order} for {wanted.person}."
    return _judged(case, premise, claim).contradicts >= _MIN_CONTRADICTION


def _owner(case: Case, task: Task) -> str | None:
    owner = _OWNER.match(case.snapshot.display(task.entity_id)) if task.entity_id else None
    return owner[1] if owner else None


def _words(case: Case, task: Task) -> frozenset[str]:
    index, snapshot = case.snapshot.entity_index, case.snapshot
    ids = (task.entity_id, task.place_id, task.end_place_id, *task.involved_ids)
    names = [snapshot.display(i) for i in ids if i]
    if entity := index.get(task.entity_id or ""):
        names.append(entity.label)
    return _stems(" ".join((verb_of(task), task.goal or "", task.on or "", *names)))


def _has_words(case: Case, log: TaskLog, task: Task, wanted: Description) -> bool:
    """Return whether the task has the verb and the thing, and it or its steps the place."""
    own = _words(case, task)
    # A goal's later words may tell of another deed: "fetch the can, to water the ferns".
    opening = " ".join((task.goal or "").split()[: 4 if " " in wanted.verb else 1])
    verbs = content_stems(f"{verb_of(task)} {opening}")
    if not (content_stems(wanted.verb) <= verbs and content_stems(wanted.thing) <= own):
        return False
    # Stems leave out "on" and "in", so by them "turn on" is a case of "turn off".
    if not particles_in(wanted.verb) <= particles_in(verb_of(task)) | particles_in(task.goal or ""):
        return False
    place = content_stems(wanted.place)
    return place <= own or any(place <= _words(case, step) for step in log.with_steps(task))


def _aims(case: Case, task: Task) -> Iterator[str]:
    # Without the goal's particle, "let the dog" passes for letting it either in or out.
    goal = (task.goal or "").lower()
    if not (
        goal.startswith(f"{verb_of(task)} ") and particles_in(goal) - particles_in(verb_of(task))
    ):
        yield brief(case, task, with_spot=True)
    if task.goal:
        yield task.goal


def _objects(case: Case, task: Task) -> Iterator[str]:
    yield from _aims(case, task)
    if task.entity_id:
        yield f"do {case.snapshot.phrases.mention(task.entity_id)}"


def _entailing(
    case: Case, tasks: Sequence[Task], order: str, aims: Callable[[Case, Task], Iterable[str]]
) -> list[Task]:
    """Return the tasks that are a case of the order. A quick model sifts, and the reader checks."""
    by_task = [list(aims(case, task)) for task in tasks]
    texts = _closest(case, order, [text for texts in by_task for text in texts])
    likely = [t for t in texts if _entails(case, f"My job was to {t}.", f"My job was to {order}.")]
    held = {text for text in likely[:_MAX_CHECKED] if _says_yes(case, _CHECK.format(text, order))}
    return [task for task, own in zip(tasks, by_task, strict=True) if not held.isdisjoint(own)]


def _befallen(case: Case, tasks: Sequence[Task], wanted: Description) -> list[Task]:
    """Return the tasks whose reasons say that the robot did it on the way, as "it broke" may."""
    if (done := inflected(wanted.verb, "past")) is None:
        return []
    claim = " ".join(filter(None, ("I", done, wanted.thing or "something", wanted.place)))
    return bearing_out(case, tasks, claim)


def bearing_out(case: Case, tasks: Sequence[Task], claim: str) -> list[Task]:
    """Return the tasks whose reasons say what is claimed, such as "I broke a cup"."""
    stories = {
        task.id: f"I set out to {brief(case, task, with_spot=True)}, and {task.reason}."
        for task in tasks
        if task.reason
    }
    texts = _closest(case, claim, list(stories.values()))
    likely = [text for text in texts if _entails(case, text, f"{claim}.")][:_MAX_CHECKED]
    held = {text for text in likely if _says_yes(case, _CHECK_MISHAP.format(text, claim))}
    return [task for task in tasks if stories.get(task.id) in held]


def _closest(case: Case, wanted: str, texts: list[str]) -> list[str]:
    """Return the different texts, or the closest in meaning if there are too many to judge."""
    if len(texts := list(dict.fromkeys(texts))) <= _MAX_JUDGED:
        return texts
    ranked = by_similarity(case, wanted, texts)
    return [text for _, text in ranked[:_MAX_JUDGED]]


def _judged(case: Case, premise: str, claim: str) -> EntailmentScores:
    case.inquiry.check()
    model: EntailmentModel = case.models("entailment")
    return model.judge(premise, claim)


def _entails(case: Case, premise: str, claim: str) -> bool:
    return _judged(case, premise, claim).entails >= _MIN_ENTAILMENT


def _says_yes(case: Case, prompt: str) -> bool:
    reader: Reader = case.models("reader")
    (replies,) = reader.replies([prompt], 3, case.inquiry.check)
    return sum(each.probability for each in replies if each.text.lower() == "yes") >= _MIN_YES
