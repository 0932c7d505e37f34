"""One question while the on-board policy works on it: its searches, and how answers are made."""

from collections.abc import Generator, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any, TypeVar

from robomem.memory.facts.grammar import first_verb, join
from robomem.memory.facts.lexicon import LIGHT_VERBS
from robomem.memory.facts.word import Word
from robomem.reasoning.onboard.linking import Links
from robomem.reasoning.onboard.passages import Passage, Passages
from robomem.reasoning.onboard.question import SORTS, Question
from robomem.reasoning.onboard.toolkit import Toolkit
from robomem.reasoning.policy import Call, Finding, Inquiry
from robomem.recall import wording
from robomem.recall.snapshot import Snapshot
from robomem.records.answers import Answer, Hit

T = TypeVar("T")
#: Work that may spend rounds before it gives its result.
Rounds = Generator[Call, Finding, T]

UNKNOWN = Answer(status="unknown", answer="I do not know.")
MOST_WORDS = 30
_SEARCHED_TYPES = ["utterance", "note", "episode", "fact", "summary"]
_HITS = 24
_SHORTLIST = 8
#: What one of the reranker's logits is worth beside the vectors' cosines.
_COSINES_A_LOGIT = 0.03
_FACT_BONUS = 0.15


@dataclass(frozen=True)
class Case:
    inquiry: Inquiry
    tools: Toolkit
    question: Question
    links: Links
    passages: Passages
    #: What identified the people that the question only describes.
    grounds: tuple[Hit, ...] = ()

    @property
    def snapshot(self) -> Snapshot:
        return self.inquiry.recall.snapshot

    @property
    def window(self) -> dict[str, Any]:
        period = self.question.period
        if period is None:
            return {}
        return {"since": period.since if period.has_start else None, "until": period.until}

    def asking(self, question: Question, links: Links | None = None) -> "Case":
        return replace(self, question=question, links=links or Links())

    def call(self, operator: str, **arguments: Any) -> Rounds[Finding]:
        """One round. With none left, it finds nothing."""
        if self.inquiry.rounds_left <= 0:
            return Finding("No round is left.")
        return (yield Call(operator, arguments))

    def search(self, text: str | None = None, k: int = _HITS, **arguments: Any) -> Rounds[int]:
        """Add the hits to `passages`, and return how many there were."""
        arguments.setdefault("types", _SEARCHED_TYPES)
        text = text or self.question.text
        finding = yield from self.call("search", text=text, k=k, rerank=False, **arguments)
        self.passages.add(finding.evidence, sought=text)
        return len(finding.evidence)

    def gather(self) -> Rounds[list[Passage]]:
        """Search, among the named people's records if there are any, and rank what is eligible."""
        # What happened at a time may be told later, but not earlier.
        yield from self.search(
            entities=self.links.person_ids or None, since=self.window.get("since")
        )
        return self.ranked(self.eligible())

    def eligible(self) -> list[Passage]:
        """The passages so far that are about the people asked about."""
        question = self.question
        names = question.names if self.tools.links_entities else []
        if not names:
            return self.passages.all()
        nouns = [word for word in question.words if word.tag == "NOUN"]
        relatives = len(names) > 1 or any(self.tools.meanings.is_person(n.lemma) for n in nouns)
        relatives = relatives or question.form == "who"
        return list(filter(None, (p.about(names, relatives) for p in self.passages.all())))

    def ranked(self, passages: Sequence[Passage]) -> list[Passage]:
        """Vectors make a short list, and the reranker helps to order it."""
        short = sorted(passages, key=lambda passage: -self._nearness(passage))[:_SHORTLIST]
        self.inquiry.check()
        return sorted(short, key=lambda p: -self.relevance(p))

    def relevance(self, passage: Passage) -> float:
        logit = self.tools.relevance(self.question.text, passage.attributed)
        return self._nearness(passage) + _COSINES_A_LOGIT * logit

    def _nearness(self, passage: Passage) -> float:
        close = self.coverage(passage)
        texts = (self._nameless(self.question.in_full), self._nameless(passage.words))
        whole = self.tools.meanings.likeness(*texts)
        return whole + sum(close) / len(close) + _FACT_BONUS * passage.is_informative

    def _nameless(self, words: Sequence[Word]) -> str:
        """A name that both texts repeat would outweigh what they say."""
        text = join(Word("I", "PRON") if w.text in self.question.names[:1] else w for w in words)
        return text.replace("I's", "my")

    def coverage(self, passage: Passage) -> list[float]:
        """For each content word of the question, how close the passage comes to it."""
        asked = [w for w in self.question.words if w.is_content and w.tag != "NAME"]
        asked = [w for w in asked if w.lemma not in (*SORTS, *LIGHT_VERBS) and not w.is_calendar]
        is_fragment = (
            first_verb(passage.statements[0].words) is None and self.question.form == "yes_no"
        )
        words = [*passage.words, *(passage.prompt if is_fragment else ())]
        return [self.tools.closeness(word, words) for word in asked] or [0.5]

    def answer(
        self, text: str, confidence: float, cited: Iterable[Passage], **values: Any
    ) -> Answer:
        snapshot = self.snapshot
        evidence = [hit for passage in cited for hit in passage.evidence(snapshot)]
        ids = [*self.links.person_ids, *(thing.entity_id for thing in self.links.things)]
        named = snapshot.entity_index.named_in(text, snapshot.at)
        ids = [*(i for i in named if i not in ids and self.question.form == "who"), *ids, *named]
        return Answer(
            status="answered",
            answer=wording.sentence(" ".join(text.split()[:MOST_WORDS])),
            confidence=round(confidence, 3),
            entities=tuple(map(snapshot.ref, dict.fromkeys(ids))),
            evidence=tuple({hit.id: hit for hit in (*evidence, *self.grounds)}.values()),
            **values,
        )


def in_own_voice(words: Sequence[Word]) -> str:
    """The asker's "you" is the robot's "I"."""
    result: list[Word] = []
    for index, word in enumerate(words):
        if word.lower == "you":
            is_object = index > 0 and words[index - 1].tag in ("PREP", "VERB")
            word = Word("me" if is_object else "I", "PRON")
        elif word.lower == "your":
            word = Word("my", "DET")
        elif result and result[-1].text == "I":
            word = Word({"are": "am", "were": "was"}.get(word.text, word.text), word.tag)
        result.append(word)
    return join(result)
