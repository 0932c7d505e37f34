"""Reads the conversations that `FORMAT.md` describes. Run it to check files."""

import re
import sys
from dataclasses import dataclass, field
from pathlib import Path

from robomem.memory.facts import notation
from robomem.records.statements import Statement
from robomem.records.text_models import Line

FOLDER = Path(__file__).parent
_VALIDATED_ONE_IN = 12
_PRONOUN = re.compile(r"(?i)(i|me|my|we|our|your?|s?he|his|her|they|their|it|this|that|someone)")


@dataclass
class Conversation:
    topic: str
    lines: list[Line] = field(default_factory=list)
    #: The facts that each line completes.
    statements: list[list[Statement]] = field(default_factory=list)


def conversations() -> tuple[list[Conversation], list[Conversation]]:
    """Return the conversations to train on, and those on which thresholds are chosen."""
    every = [
        c for path in sorted(FOLDER.glob("conversations/*.txt")) for c in read_conversations(path)
    ]
    return [c for n, c in enumerate(every) if n % _VALIDATED_ONE_IN], every[::_VALIDATED_ONE_IN]


def read_conversations(path: Path) -> list[Conversation]:
    conversations: list[Conversation] = []
    faults = []
    for number, row in enumerate(path.read_text(encoding="utf-8").splitlines(), 1):
        try:
            if row.startswith("@ "):
                conversations.append(Conversation(row[2:].strip()))
            elif row.startswith("= "):
                conversations[-1].statements[-1].append(_statement(row[2:], conversations[-1]))
            elif row.strip():
                conversations[-1].lines.append(_line(row))
                conversations[-1].statements.append([])
        except (ValueError, IndexError) as error:
            faults.append(f"{path}:{number}: {error}")
    if faults:
        raise ValueError("\n".join(faults))
    return conversations


def _line(row: str) -> Line:
    who, colon, words = row.strip().partition(": ")
    if not colon:
        raise ValueError("expected `@ topic`, `Name: words` or `= fact`")
    return Line(None if who in ("note", "Someone") else who, words, is_speech=who != "note")


def _statement(text: str, conversation: Conversation) -> Statement:
    statement = notation.parse(text)
    if _PRONOUN.fullmatch(statement.subject.split()[0]):
        raise ValueError("the subject must be a name or a description, and no pronoun")
    if (statement.predicate == "must") != (statement.subject == "robot"):
        raise ValueError("`robot` is the subject of `must`, and of nothing else")
    heard = " ".join(f"{line.speaker} {line.text}" for line in conversation.lines[-4:]).lower()
    if statement.when and statement.when.lower() not in heard:
        raise ValueError("`when` must be copied from this line or the three before it")
    head = statement.subject.split()[-1].lower()
    if statement.predicate != "must" and head[:4] not in heard:
        raise ValueError("the subject is not in this line or the three before it")
    return statement


if __name__ == "__main__":
    for file in map(Path, sys.argv[1:]):
        try:
            read = read_conversations(file)
            told = [facts for conversation in read for facts in conversation.statements]
            print(f"{file}: {len(read)} conversations, {len(told)} lines,", end=" ")
            print(f"{sum(map(len, told))} facts")
        except ValueError as error:
            print(error)
