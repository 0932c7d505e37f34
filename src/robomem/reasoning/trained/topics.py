"""What a conversation or a day was about. The reader sums up the lines that the asker may hear."""

from collections.abc import Sequence
from itertools import pairwise

from robomem.reasoning.trained import facts
from robomem.reasoning.trained.case import Case, Rounds, unknown
from robomem.reasoning.trained.timing import unusable_time
from robomem.reasoning.trained.words import coverage, stems
from robomem.recall import wording
from robomem.records.answers import Answer, Hit
from robomem.records.conversations import MAX_PAUSE
from robomem.records.observations import Utterance

#: A meeting is summed up as one, even across a silence that would end a turn's context.
_MAX_SILENCE = 2 * MAX_PAUSE
_MIN_TURNS, _MAX_TURNS_READ, _MAX_CONVERSATIONS, _MAX_CITED = 3, 20_000, 3, 4
_BUDGET_CHARACTERS, _MAX_LINE_CHARACTERS = 1100, 220
#: A summary with fewer of its words in the talk is taken for invented.
_MIN_COVERAGE = 0.5
#: No verifier is trained for summaries, as they have no key.
_CONFIDENCE = 0.7
_ANY_TALK = stems("meeting conversation discussion talk chat")
_TOO_LONG = "Too much was said in that time for me to sum up. Ask about a shorter one."


def topic(case: Case) -> Rounds[Answer]:
    """Sum up the latest conversation that fits, or the longest ones of a period."""
    if refusal := unusable_time(case):
        return refusal
    recall, about, named = case.inquiry.recall, list(case.people), None
    for slot in ("thing", "place"):
        if words := case.entity(slot):
            if found := recall.resolve(words, "person" if slot == "thing" else "place"):
                about.append(found[0])
            elif not any(name in words for name in case.names):
                named = words
    # Somebody may have said what "the meeting" is about.
    if named and (told := (yield from facts.fact(case))).status == "answered":
        return told
    since, until = case.window.get("since"), case.window.get("until")
    limit = _MAX_TURNS_READ if since else _MAX_TURNS_READ // 10
    turns = case.snapshot.latest(Utterance, since=since, until=until, limit=limit)[::-1]
    if since and len(turns) == limit:
        return unknown(_TOO_LONG)
    talks = [talk for talk in _conversations(turns) if _involves(case, talk, about)]
    if named:
        talks = _called(named, talks, is_dated=bool(case.window or about))
    if case.window and not named:
        talks = sorted(talks, key=len)[-_MAX_CONVERSATIONS:]
    else:
        talks = talks[-1:]
    return _summed_up(case, sorted(talks, key=lambda talk: talk[0].time))


def topic_prompt(turns: Sequence[str]) -> str:
    """Return the reader's prompt, with the turns that say most if there is no room for all."""
    turns = [turn[:_MAX_LINE_CHARACTERS] for turn in turns]
    spoken = [stems(turn.partition(": ")[2]) for turn in turns]
    counts = {stem: sum(stem in words for words in spoken) for stem in frozenset().union(*spoken)}
    weights = [sum(min(counts[s], 4) for s in words if len(s) > 3) for words in spoken]
    chosen, room = [], _BUDGET_CHARACTERS
    for index in sorted(range(len(turns)), key=lambda i: -weights[i] / (len(turns[i]) + 40)):
        if len(turns[index]) <= room:
            chosen.append(index)
            room -= len(turns[index])
    return f"{' | '.join(turns[index] for index in sorted(chosen))} They talked about:"


def _conversations(turns: list[Utterance]) -> list[list[Utterance]]:
    talks = [turns[:1]]
    for earlier, later in pairwise(turns):
        has_moved = len({earlier.place_id, later.place_id} - {None}) > 1
        if has_moved or later.time - earlier.end > _MAX_SILENCE:
            talks.append([])
        talks[-1].append(later)
    return [talk for talk in talks if len(talk) >= _MIN_TURNS]


def _involves(case: Case, talk: Sequence[Utterance], entity_ids: Sequence[str]) -> bool:
    present = {i for turn in talk for i in (turn.speaker_id, turn.place_id)}
    return all(present.intersection(case.snapshot.members(i)) for i in entity_ids)


def _called(name: str, talks: list[list[Utterance]], is_dated: bool) -> list[list[Utterance]]:
    """Return the conversations that may be "the budget meeting": those with its words."""
    found = [talk for talk in talks if coverage(name, " ".join(t.text for t in talk)) == 1]
    # People rarely say "meeting" in one, so such a word also fits when there is only one choice.
    is_bare = stems(name) <= _ANY_TALK
    if not found and is_bare and (is_dated or len(talks) == 1):
        return sorted(talks, key=len)[-1:]
    return found


def _summed_up(case: Case, talks: Sequence[Sequence[Utterance]]) -> Answer:
    topics: list[str] = []
    evidence: list[Hit] = []
    for talk in talks:
        hits = [hit for hit in map(case.snapshot.hit, talk) if hit.text]
        prompt = topic_prompt([f"{hit.speaker or 'Someone'}: {hit.in_english}" for hit in hits])
        ((reply, *_),) = case.models("reader").replies([prompt], 1, case.inquiry.check)
        if stems(reply.text) and coverage(reply.text, prompt) >= _MIN_COVERAGE:
            topics.append(reply.text)
            hits.sort(key=lambda hit: -coverage(reply.text, hit.in_english))
            evidence += hits[:_MAX_CITED]
    if not topics:
        return unknown()
    value = "; ".join(topics)
    return Answer(
        status="answered",
        answer=wording.sentence(f"the talk was about {value}"),
        value=value,
        confidence=_CONFIDENCE,
        evidence=tuple(evidence),
    )
