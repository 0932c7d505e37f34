"""Derives facts ("lessons") from a planner's repeated failures, such as "the box is too heavy"."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field

from robomem.language.stems import content_stems, lemmas, topic_stems
from robomem.memory.facts.derived import Phase, chain, is_derived, replace_derived
from robomem.records.facts import Fact, Source
from robomem.records.ids import tag
from robomem.records.tasks import Task
from robomem.store.entity_index import name_key
from robomem.store.store import Store

PREFIX = "lesson"
#: A lesson needs `_MIN_SAME_CAUSE_FAILURES` failures with one cause, or `_MIN_FAILURES` failures of
#: one action with any causes.
_MIN_SAME_CAUSE_FAILURES, _MIN_FAILURES = 2, 3
#: This many successes in a row end the belief that an action fails.
_SUCCESSES_TO_RECOVER = 3
_MAX_ACTIONS = 1000
#: Words by which a failure's reason may refer to the object that was handled.
_GENERIC_NOUNS = "it|this|that|object|item|load|thing|target|cargo|goods|contents"
#: These count as properties, though the dictionary lists some of them only as verbs.
_STATES = re.compile("locked|blocked|jammed|stuck|broken|damaged|closed|shut")
#: These adjectives describe the attempt or its cause, so they are never taken as a property of the
#: object.
_NON_PROPERTIES = re.compile(
    "unknown|unclear|unspecified|unexpected|unsuccessful|unable|impossible|invalid|other|late"
)
#: Successes never end a lesson that names one of these hazards, since an object that was handled
#: with care is still hazardous.
_HAZARDS = re.compile(
    r"\b(?:fragile|delicate|brittle|breakable|frail|flimsy|sharp|hazardous|dangerous|toxic"
    r"|poisonous|flammable|corrosive|explosive)\b"
)
_CLAUSE_END = re.compile(r"[,.;:!?()]| - |\b(?:and|but|so|because)\b")
#: One word, with any degree before it and any purpose after it, as in "far too high to reach".
_QUALITY = r"(?:(?:too|very|much|far|quite|still|\w+ly) )*(?P<word>\w+)(?: (?:to|for) .+)?"


@dataclass
class _Cause:
    stems: frozenset[str]
    #: The object's property that the failure reason names, such as "too heavy", or None.
    quality: str | None
    failures: list[Task] = field(default_factory=list)


def learn_from_actions(store: Store, entity_id: str) -> list[Fact]:
    """Update an entity's lessons, and return the new ones. Call it in the action's transaction."""
    entity_index = store.entity_index
    members = entity_index.members(entity_id)
    found = store.select(Task, about=members, newest_first=True, limit=_MAX_ACTIONS)[::-1]
    own = (a for a in found if a.entity_id in members and a.origin == store.robot)
    actions = [action for action in own if not action.unfinished]
    entity_words = {
        word for m in members for word in name_key(f"{entity_index.display(m)}").split()
    }
    entity_words |= {entity.label for entity in map(entity_index.get, members) if entity}
    subject = tag(members[0])
    chains: dict[object, list[Phase]] = {}
    explained: set[str] = set()
    for cause in _causes(actions, entity_words):
        if len(cause.failures) < _MIN_SAME_CAUSE_FAILURES:
            continue
        first = cause.failures[0]
        explained.update(failure.id for failure in cause.failures)
        claim = f"Attempts to {first.action_words} {subject} fail: {first.reason}".rstrip(".")
        claim = f"{subject} is {cause.quality}" if cause.quality else claim
        is_permanent = bool(_HAZARDS.search(cause.quality or ""))
        failed = {failure.id for failure in cause.failures}
        attempts = [
            a for a in actions if a.id in failed or (_is_success_of(a, first) and not is_permanent)
        ]
        if phases := _phases(f"{claim}.", attempts, _MIN_SAME_CAUSE_FAILURES, subject):
            chains[phases[0].sources[0].observation_id] = phases
    by_action: dict[str, list[Task]] = defaultdict(list)
    for action in actions:
        if action.id not in explained:
            by_action[name_key(action.action)].append(action)
    for name, attempts in by_action.items():
        claim = f"Attempts to {attempts[0].action_words} {subject} often fail."
        chains[name] = _phases(claim, attempts, _MIN_FAILURES, subject)
    facts = [
        fact
        for key, phases in chains.items()
        for fact in chain(store, PREFIX, [members[0], key], "attribute", members[0], (), phases)
    ]
    # Lessons whose actions have been evicted cannot be derived again, so they are left alone.
    stored_ids, fresh = {action.id for action in actions}, {fact.id for fact in facts}
    before = [
        fact
        for fact in store.select(Fact, about=members)
        if is_derived(fact, store, PREFIX) and fact.subject_id in members
        if fact.id in fresh or all(source.observation_id in stored_ids for source in fact.sources)
    ]
    return replace_derived(store, facts, before)


def required_action_ids(fact: Fact) -> list[str]:
    """Return the ids of the actions that must be kept to derive a lesson again, or to end it."""
    if not fact.id.startswith(f"{PREFIX}_"):
        return []
    return [
        source.observation_id
        for source in fact.sources[: max(_MIN_FAILURES, _SUCCESSES_TO_RECOVER)]
    ]


def _is_success_of(action: Task, failed: Task) -> bool:
    return action.succeeded and name_key(action.action) == name_key(failed.action)


def _causes(actions: Sequence[Task], entity_words: set[str]) -> list[_Cause]:
    causes: list[_Cause] = []
    ignored = content_stems(" ".join((_GENERIC_NOUNS, *entity_words)))
    for action in actions:
        if action.succeeded or not action.reason:
            continue
        reason = action.reason.replace("_", " ").lower()
        quality = _quality(reason, entity_words)
        content = topic_stems(quality or reason) - ignored or frozenset({reason})
        cause = next(
            (c for c in causes if 2 * len(c.stems & content) > min(len(c.stems), len(content))),
            None,
        )
        if cause is None:
            causes.append(cause := _Cause(content, quality))
        cause.failures.append(action)
    return causes


def _quality(reason: str, entity_words: set[str]) -> str | None:
    """Extract an object's property from a reason such as "fragile" or "it was too heavy"."""
    name = "|".join((_GENERIC_NOUNS, *map(re.escape, sorted(entity_words))))
    subject = rf"(?:(?:the|an?|{name})(?:['\u2019]s)? )*(?:(?:is|are|was|were) )?"
    template = re.compile(rf"{subject}(?P<quality>{_QUALITY})(?: (?:{name}))*")
    for clause in _CLAUSE_END.split(reason):
        if not (match := template.fullmatch(" ".join(clause.split()))):
            continue
        word = match["word"]
        is_adjective = "ADJ" in lemmas(word) or _STATES.fullmatch(word)
        if is_adjective and word not in entity_words and not _NON_PROPERTIES.fullmatch(word):
            return match["quality"]
    return None


def _phases(claim: str, attempts: Sequence[Task], min_failures: int, subject: str) -> list[Phase]:
    phases: list[Phase] = []
    failures: list[Source] = []
    successes: list[Source] = []
    holds = False
    for action in attempts:
        source = Source(action.id, action.time)
        if action.succeeded:
            successes.append(source)
            if len(successes) == _SUCCESSES_TO_RECOVER:
                if holds:
                    text = f"Attempts to {action.action_words} {subject} succeed again."
                    phases.append(Phase(text, action.time, list(successes)))
                holds, failures = False, []
            continue
        successes = []
        failures.append(source)
        if holds:
            phases[-1].sources.append(source)
        elif len(failures) >= min_failures:
            holds = True
            phases.append(Phase(claim, action.time, list(failures)))
    return phases
