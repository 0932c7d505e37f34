"""Questions about the robot's own actions: why one failed, when, whether and how often."""

from collections.abc import Iterable, Sequence

from msgspec.structs import replace

from robomem.feedback.actions import verb_of
from robomem.memory.facts import lexicon
from robomem.memory.facts.grammar import join, parse, stems
from robomem.memory.facts.word import Word
from robomem.reasoning.onboard.case import UNKNOWN, Case, Rounds
from robomem.reasoning.onboard.placing import leftover
from robomem.recall import wording
from robomem.recall.actions import describe_actions, find_actions
from robomem.records.answers import Answer
from robomem.records.outcomes import Action
from robomem.store.entity_index import name_key
from robomem.store.scope import Scope
from robomem.store.search.index_text import SEARCHABLE_TYPES

_FAILING = lexicon.word_set(
    "fail failure unsuccessful unable abort wrong problem trouble issue error fault prevent stop "
    "botch mishap abandon awry badly"
)
_WORKING = lexicon.word_set("succeed success successful successfully work manage complete finish")
_ENDING = lexicon.word_set("outcome result happen")
_TRYING = lexicon.word_set("action attempt try task job mission run errand goal operation")
_FRAME = lexicon.word_set(
    "last latest recent previous first time reason cause explanation explain tell go thing robot "
    "many number count matter one make give keep know well"
)
#: Everyday words for what planners do. Sentence vectors put "open" nearer to "close" than these.
_SAME_DEED = tuple(
    map(
        lexicon.word_set,
        (
            "fetch get bring retrieve retrieval collect",
            "pick pickup grasp grab grip lift",
            "navigate navigation drive reach travel goto trip",
            "deliver delivery bring carry hand",
            "place put set",
            "dock charge recharge",
            "find search locate",
        ),
    )
)
_SHARED_LETTERS = 5


def attempts(case: Case) -> Rounds[Answer | None]:
    """None unless the question is about an action on record."""
    question, links = case.question, case.links
    forms = {form for word in question.words for form in _forms(word)}
    # "Didn't you fetch it?" asks what "Did you fetch it?" does.
    is_negated = question.form != "yes_no" and any(word.tag == "NEG" for word in question.words)
    failing = is_negated or bool(forms & _FAILING) or {"give", "up"} <= forms
    ending = bool(forms & (_WORKING | _ENDING)) or {"how", "go"} <= forms
    is_own = bool(forms & {"you", "your", "robot"})
    is_dated = is_own and question.is_past and question.form in ("when", "count", "yes_no")
    if question.form == "who" or not (failing or ending or is_dated or "last" in forms):
        return None
    if question.form == "where" and not failing:
        return None
    recorded = find_actions(case.snapshot, None, None, None, None, None)
    if not recorded:
        return None
    name, naming = _named_action(question.words, recorded)
    if name is None and not (failing or forms & _TRYING):
        return None
    if not is_own and _has_another_doer(case, naming, bool(forms & _TRYING)):
        return None
    rest = [
        word
        for word in leftover(case)
        if word not in naming and _forms(word).isdisjoint(_FAILING | _WORKING | _ENDING)
        if _forms(word).isdisjoint(_TRYING | _FRAME)
    ]
    mentioned = [m.entity_id for m in (*links.things, *links.places)] + links.person_ids
    acted_on = {case.snapshot.canonical(i) for tried in recorded for i in tried.mentions() if i}
    mentioned = [i for i in mentioned if i in acted_on or not _is_named(i, naming, case)]
    if name is None and rest:
        # No such action is on record. Unless someone spoke of it, any reason would be made up.
        spoken_of = case.snapshot.store.words.search(join(rest), Scope(SEARCHABLE_TYPES), 1)
        is_why = "why" in forms and bool(forms & _FAILING)
        return UNKNOWN if is_why and not (spoken_of or mentioned) else None
    if (links.people and not is_own and not acted_on.issuperset(links.person_ids)) or (
        name is None and not acted_on.issuperset(mentioned)
    ):
        return None
    reasons = stems(word for tried in recorded for word in parse(tried.reason or ""))
    if any(word.tag in ("NOUN", "NAME", "NUM") and not stems([word]) <= reasons for word in rest):
        return None  # It names something on which no action is recorded.
    if not (failing or ending or is_own or forms & _TRYING or len(question.words) < 5):
        return None
    found = yield from _answer(case, name, next(iter(mentioned), None), failing, forms)
    # With no action named, a note may know better.
    return found if found.status == "answered" or (name and failing) else None


def _answer(
    case: Case, name: str | None, entity_id: str | None, failing: bool, forms: set[str]
) -> Rounds[Answer]:
    question = case.question
    asked = False if failing else True if forms & _WORKING else None
    of_the_last = question.form == "yes_no" and "ever" not in forms and "any" not in forms
    arguments = {"action": name, "entity": entity_id, **case.window}
    finding = yield from case.call("actions", succeeded=None if of_the_last else asked, **arguments)
    found = finding.answer or UNKNOWN
    if found.status != "answered":
        return found
    if question.form == "count":
        verb = {True: "succeeded", False: "failed", None: "was tried"}[asked]
        times = wording.counted(found.count or 0, "time")
        return replace(found, answer=wording.sentence("that", verb, times))
    if question.order == "first":
        window = case.window.get("since"), case.window.get("until")
        every = find_actions(case.snapshot, name, entity_id, asked, *window)
        found = describe_actions(case.snapshot, every[-1:])
    found = replace(found, evidence=found.evidence[:1], count=None)
    if question.form != "yes_no":
        return found
    (last,) = case.snapshot.get([found.evidence[0].id])
    is_so = isinstance(last, Action) and last.succeeded == (asked is not False)
    verdict = "Yes" if is_so or (asked is None and "try" in forms) else "No"
    return replace(found, answer=f"{verdict}, {found.answer[0].lower()}{found.answer[1:]}")


def _has_another_doer(case: Case, naming: Sequence[Word], names_attempt: bool) -> bool:
    """As in "Did Ben finish the delivery?", but not in "the delivery to Ben" or "Ben's delivery".

    A thing does no planner's action, so it counts only where none is named: "Why did it stop?"
    """
    words, links = case.question.words, case.links
    for index, word in enumerate(words):
        if word.text in links.people:
            is_owner = any(after.tag == "POSS" for after in words[index + 1 : index + 2])
            is_object = _follows_preposition(words, index) or words[max(index - 1, 0)] in naming
            if not (naming and (is_owner or is_object)):
                return True
    if naming or names_attempt:
        return False
    return not all(_follows_preposition(words, m.start) for m in (*links.things, *links.places))


def _follows_preposition(words: Sequence[Word], index: int) -> bool:
    return next((w.tag for w in reversed(words[:index]) if w.tag != "DET"), None) == "PREP"


def _forms(word: Word) -> set[str]:
    return {word.lower, *lexicon.readings(word.lower).values()}


def _is_named(entity_id: str, naming: Sequence[Word], case: Case) -> bool:
    """ "The dock" may be an action and also a place."""
    return name_key(case.snapshot.display(entity_id)) in {word.lower for word in naming}


def _named_action(
    words: Sequence[Word], recorded: Iterable[Action]
) -> tuple[str | None, list[Word]]:
    """The recorded action that the words name best, and those words."""
    best: tuple[float, str | None, list[Word]] = (0.0, None, [])
    for name in dict.fromkeys(map(verb_of, recorded)):
        parts = [part for part in parse(name.lower()) if part.tag not in ("PREP", "DET", "PUNCT")]
        fits = [[(_fit(part, word), word) for word in words] for part in parts]
        if not fits or not words:
            continue
        scores = [max(fit for fit, _ in row) for row in fits]
        score = scores[0] and sum(scores) + scores[0]
        if score > best[0]:
            best = score, name, [word for row in fits for fit, word in row if fit]
    return best[1], best[2]


def _fit(part: Word, word: Word) -> float:
    ours = _forms(part)
    theirs = _forms(word) | {word.lower.removesuffix("s"), *word.lower.replace("-", "_").split("_")}
    if ours & theirs:
        return 1.0
    letters = max(_SHARED_LETTERS, len(part.lower) - 3)
    if len(part.lower) >= letters and word.lower.startswith(part.lower[:letters]):
        return 0.8
    return 0.5 * any(ours & group and theirs & group for group in _SAME_DEED)
