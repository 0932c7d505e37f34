"""Makes the examples for the gate and for the reader from the labelled conversations."""

import random
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

from robomem.memory.facts import extractor, notation
from robomem.reasoning.trained.topics import topic_prompt
from robomem.records.statements import Statement
from robomem.records.text_models import Line, Stretch
from training.facts.corpus import Conversation
from training.policy.corpus import Question
from training.policy.examples import Example

GATE_KINDS = [extractor.NO_FACT, extractor.FACT]
_MIN_TOPIC_LINES, _TOPICS = 6, 180
_UNPUNCTUATED_SHARE = 0.2


def labelled_stretches(
    conversations: Sequence[Conversation],
) -> Iterator[tuple[Stretch, list[Statement]]]:
    for conversation in conversations:
        for end, statements in enumerate(conversation.statements, 1):
            start = max(0, end - extractor.MAX_EARLIER_LINES - 1)
            yield conversation.lines[start:end], statements


def gate_examples(conversations: Sequence[Conversation], rng: random.Random) -> list[Question]:
    """Return one epoch's examples, some of them as a recogniser would write them."""
    found = []
    for stretch, statements in labelled_stretches(conversations):
        text = extractor.gate_text(stretch)
        if rng.random() < _UNPUNCTUATED_SHARE:
            text = _unpunctuated(text)
        found.append(Question(GATE_KINDS[bool(statements)], text, ()))
    return found


def reader_examples(
    conversations: Sequence[Conversation], gate: Callable[[Stretch], float], chatter_share: float
) -> list[Example]:
    """Return every line with a fact, and those without one that the gate finds most like them.

    `chatter_share` is how many of those there are for each line with a fact. Each fact comes
    twice, the second time among other names and often without punctuation.
    """
    rng, labelled = random.Random(chatter_share), list(labelled_stretches(conversations))
    told = [pair for pair in labelled if pair[1]]
    chatter = sorted((pair for pair in labelled if not pair[1]), key=lambda pair: -gate(pair[0]))
    chatter = chatter[: round(chatter_share * len(told))]
    names = sorted({line.speaker for stretch, _ in told for line in stretch if line.speaker})
    again = [_varied(*pair, names, rng) for pair in told + chatter[: len(chatter) // 3]]
    return [example(*pair) for pair in told + chatter] + again


def _varied(
    stretch: Stretch, statements: Sequence[Statement], names: Sequence[str], rng: random.Random
) -> Example:
    if rng.random() < _UNPUNCTUATED_SHARE:
        stretch = [replace(line, text=_unpunctuated(line.text)) for line in stretch]
    told = example(stretch, statements)
    speakers = sorted({line.speaker for line in stretch if line.speaker})
    others = dict(zip(speakers, rng.sample(names, len(speakers)), strict=True))
    prompt, target = (
        re.sub(r"\w+", lambda word: others.get(word[0], word[0]), text)
        for text in (told.prompt, told.target)
    )
    return Example(told.task, prompt, target)


def _unpunctuated(text: str) -> str:
    return re.sub(r"[.,!?](?= |$)", "", text)


def example(stretch: Stretch, statements: Sequence[Statement]) -> Example:
    told = (notation.written(_in_first_person(s, stretch[-1])) for s in statements)
    target = extractor.SEPARATOR.join(told) or extractor.NO_FACT
    return Example("extract", extractor.reader_prompt(stretch), target)


def topic_examples(conversations: Sequence[Conversation]) -> list[Example]:
    found = []
    for conversation in conversations:
        spoken = [line for line in conversation.lines if line.is_speech]
        if len(spoken) >= _MIN_TOPIC_LINES:
            turns = [f"{line.speaker or 'Someone'}: {line.text}" for line in spoken]
            found.append(Example("topic", topic_prompt(turns), conversation.topic))
    return random.Random(0).sample(found, min(len(found), _TOPICS))


def _in_first_person(statement: Statement, line: Line) -> Statement:
    def own(words: str) -> str:
        if line.speaker is None:
            return words
        if words == line.speaker:
            return extractor.SPEAKER
        return re.sub(rf"(?<!\w){re.escape(line.speaker)}'s\b", "my", words)

    return replace(statement, subject=own(statement.subject), value=own(statement.value))
