"""The text that the reader sees. It was trained on this layout, so a change needs `make train`."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from string import ascii_uppercase
from typing import Literal

from robomem.records.answers import Hit

UNANSWERABLE = "unanswerable"
Task = Literal["fact", "yesno", "list", "when", "judge", "choice"]

_INSTRUCTIONS: dict[Task, str] = {
    "fact": f"Short answer or {UNANSWERABLE}:",
    "yesno": f"Answer yes, no or {UNANSWERABLE}:",
    "list": f"List them all, or {UNANSWERABLE}:",
    "when": f"Copy the time, or {UNANSWERABLE}:",
    "judge": "Is the last line news of one such time, yes or no?",
    "choice": "Letter:",
}
_ASKS_PLACE = re.compile(r"\b(where|room|place)", re.IGNORECASE)
_SCENE_GAP = timedelta(minutes=3)


@dataclass(frozen=True)
class RelevantFact:
    """A fact that fits the question."""

    hit: Hit
    #: The reranker's logit.
    relevance: float
    #: Its latest tellings. Empty for a routine, and if consolidation has dropped them.
    sources: tuple[Hit, ...]
    #: The words for its subject if that is no entity, such as "Bo's boss".
    subject: str
    #: False if it denies or ends something.
    is_so: bool


@dataclass(frozen=True)
class PromptLine:
    """A record that may be shown to the reader."""

    hit: Hit
    #: The record's words, or the best part of a long one.
    words: str
    #: Its time in the memory's zone, and its rank among records of the same time.
    time: datetime
    tie: int = 0
    #: The id of the turn before it in its conversation.
    previous: str | None = None
    #: The selector's probability that the answer needs it.
    probability: float = 0.0
    #: The reranker's logit.
    relevance: float = -12.0
    #: The facts that were learnt from it, and that fit the question.
    beliefs: tuple[RelevantFact, ...] = ()

    @property
    def text(self) -> str:
        if self.hit.type == "utterance":
            return f"{self.hit.speaker or 'Someone'}: {self.words}"
        return f"({self.words})"


@dataclass(frozen=True)
class ReaderPrompt:
    task: Task
    question: str
    lines: Sequence[PromptLine]
    now: datetime
    choices: Sequence[str] = ()

    @property
    def scenes(self) -> list[list[PromptLine]]:
        """The lines in time order, split where the time or the place changes."""
        scenes: list[list[PromptLine]] = []
        for line in sorted(self.lines, key=lambda line: (line.time, line.tie)):
            last = scenes[-1][-1] if scenes else None
            if last and line.time - last.time <= _SCENE_GAP and line.hit.place == last.hit.place:
                scenes[-1].append(line)
            else:
                scenes.append([line])
        return scenes

    def stamp(self, scene: Sequence[PromptLine]) -> str:
        """Return a scene's date, and for a question of time its hour. The reader may copy it."""
        time = scene[0].time
        clock = f" {time:%H:%M}" if self.task == "when" else ""
        return day_text(time, self.now) + clock

    @property
    def text(self) -> str:
        parts, shown, last_id = [], "", None
        for scene in self.scenes:
            place = scene[0].hit.place if _ASKS_PLACE.search(self.question) else None
            header = f"[{self.stamp(scene)}, {place}]" if place else f"[{self.stamp(scene)}]"
            for line in scene:
                # T5's tokenizer drops line breaks, so marks must separate the turns.
                if self.task != "judge" and header != shown:
                    parts.append(shown := header)
                elif parts:
                    parts.append("|" if line.previous == last_id else "| ...")
                parts.append(line.text)
                last_id = line.hit.id
        options = (f"({letter}) {each}" for letter, each in zip(ascii_uppercase, self.choices))  # noqa: B905
        return " ".join((*parts, "Question:", self.question, *options, _INSTRUCTIONS[self.task]))


def day_text(time: datetime, now: datetime) -> str:
    return f"{time:%A} {time.day} {time:%B}" + (f" {time.year}" if time.year != now.year else "")
