"""Reads the scenarios and questions that `FORMAT.md` describes. Run it to check files."""

import re
import sys
from dataclasses import dataclass, field
from datetime import datetime, timedelta, timezone
from pathlib import Path

from robomem.reasoning.trained.markers import MARKERS
from robomem.reasoning.trained.policy import ROUTES

FOLDER = Path(__file__).parent
KINDS = sorted(ROUTES)
_NAMING = ("thing", "place", "time", "action", "person", "via", "a", "b", "viewpoint", "radius")
SLOTS = (*_NAMING, *MARKERS)
#: No model but the verifier trains on these, so that it sees the mistakes of a new site.
CALIBRATION = [
    "brewery",
    "cheese_dairy",
    "florist",
    "new_baby",
    "pharmacy",
    "physio_clinic",
    "retired_couple",
    "siblings_calls",
    "ski_hire",
]
_LINE_GAP = timedelta(seconds=20)
_SLOT = re.compile(r"\{(\w+):([^{}=@]+)(?:=([^{}@]+))?(?:@(\d+))?\}")


@dataclass(frozen=True)
class Slot:
    name: str
    start: int
    end: int
    value: str | None = None
    line: str | None = None


@dataclass(frozen=True)
class Question:
    kind: str
    text: str
    slots: tuple[Slot, ...]
    asker: str | None = None
    at: datetime | None = None
    #: None if the log does not settle the question.
    value: str | None = None
    key: tuple[tuple[str, ...], ...] = ()
    evidence: tuple[str, ...] = ()


@dataclass
class Scenario:
    name: str
    people: list[str] = field(default_factory=list)
    #: The lines of an observation log.
    log: list[dict[str, str]] = field(default_factory=list)
    questions: list[Question] = field(default_factory=list)


def scenarios() -> list[Scenario]:
    return [read_scenario(path) for path in sorted(FOLDER.glob("scenarios/*.txt"))]


def lone_questions() -> list[Question]:
    return [q for path in sorted(FOLDER.glob("questions/*.txt")) for q in read_questions(path)]


def read_questions(path: Path) -> list[Question]:
    questions, faults = [], []
    for number, line in _numbered(path):
        try:
            kind, marked = _fields(line)
            questions.append(Question(_kind(kind), *_unmarked(marked)))
        except ValueError as error:
            faults.append(f"{path}:{number}: {error}")
    if faults:
        raise ValueError("\n".join(faults))
    return questions


def read_scenario(path: Path) -> Scenario:
    scenario, faults = Scenario(path.stem), []
    asked = time = datetime.min.replace(tzinfo=timezone.utc)
    place = ""
    for number, line in _numbered(path):
        head, _, rest = line.partition(" ")
        try:
            if head == "people:":
                scenario.people = [name.strip() for name in rest.split(",")]
            elif head == "asked:":
                asked = _time(rest)
            elif head == "@":
                start, place = _time(rest[:16]), rest[16:].strip()
                if start + timedelta(minutes=10) < time or start >= asked:
                    raise ValueError("scenes must be in time order, and before `asked`")
                time = max(time, start)
            elif head == "?":
                scenario.questions.append(_question(rest, scenario, asked))
            elif head == str(len(scenario.log) + 1):
                scenario.log.append({"id": head, "time": time.isoformat(), "place": place})
                scenario.log[-1] |= _observation(rest)
                time += _LINE_GAP
            else:
                raise ValueError(f"expected line {len(scenario.log) + 1}, a scene or a question")
        except ValueError as error:
            faults.append(f"{path}:{number}: {error}")
    if faults:
        raise ValueError("\n".join(faults))
    return scenario


def _numbered(path: Path) -> list[tuple[int, str]]:
    lines = enumerate(path.read_text(encoding="utf-8").splitlines(), 1)
    return [(number, line.strip()) for number, line in lines if line.strip()]


def _fields(text: str) -> list[str]:
    return ["" if part.strip() == "-" else part.strip() for part in text.split("|")]


def _time(text: str) -> datetime:
    return datetime.fromisoformat(text).replace(tzinfo=timezone.utc)


def _kind(name: str) -> str:
    if name not in KINDS:
        raise ValueError(f"there is no kind {name!r}")
    return name


def _observation(text: str) -> dict[str, str]:
    who, words = text.split(": ", 1)
    if who == "note":
        return {"type": "note", "text": words}
    if who in ("see", "gone"):
        parts = zip(("name", "label", "on"), _fields(words), strict=False)
        return {"type": "sighting" if who == "see" else "absence"} | {k: v for k, v in parts if v}
    return {"type": "utterance", "text": words} | ({} if who == "Someone" else {"speaker": who})


def _unmarked(marked: str) -> tuple[str, tuple[Slot, ...]]:
    """Return a question without its marks, and where its slots are in that text."""
    text, slots, done = "", [], 0
    for mark in _SLOT.finditer(marked):
        name, words, value, line = mark.groups()
        if name not in SLOTS:
            raise ValueError(f"there is no slot {name!r}")
        text += marked[done : mark.start()]
        slots.append(Slot(name, len(text), len(text) + len(words), value, line))
        text, done = text + words, mark.end()
    text += marked[done:]
    if "{" in text or "}" in text:
        raise ValueError("a slot is written wrongly")
    return text, tuple(slots)


def _question(line: str, scenario: Scenario, asked: datetime) -> Question:
    kind, asker, after, marked, value, key, evidence = _fields(line)
    text, slots = _unmarked(marked)
    cited = [*evidence.split(), *(slot.line for slot in slots if slot.line)]
    last = int(after or len(scenario.log))
    if last > len(scenario.log) or not all(1 <= int(number) <= last for number in cited):
        raise ValueError("it cites a line that is not there when it is asked")
    if value != "unknown" and not (value and cited):
        raise ValueError("an answerable question needs a value and evidence")
    if after:
        asked = datetime.fromisoformat(scenario.log[last - 1]["time"]) + _LINE_GAP / 2
    parts = [tuple(each.strip() for each in part.split("/")) for part in key.split(" & ") if part]
    known = value != "unknown"
    return Question(
        _kind(kind),
        text,
        slots,
        asker or None,
        asked,
        value if known else None,
        tuple(parts) if known else (),
        tuple(evidence.split()),
    )


if __name__ == "__main__":
    for file in map(Path, sys.argv[1:]):
        try:
            is_scenario = file.parent.name == "scenarios"
            found = read_scenario(file).questions if is_scenario else read_questions(file)
            print(f"{file}: {len(found)} questions")
        except ValueError as error:
            print(error)
