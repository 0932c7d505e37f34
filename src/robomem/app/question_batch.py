"""Reads the JSON Lines file of questions that `robomem ask --batch` takes."""

from dataclasses import dataclass
from datetime import datetime, tzinfo
from pathlib import Path
from typing import Any

from robomem.app.time_arguments import When, instant, question_start
from robomem.recall.validation import checked_choices, checked_text
from robomem.records.errors import BadInput
from robomem.sources.json_lines import normalise_keys, read_json_lines, visible_text

_MAX_FILE_BYTES = 64 * 2**20


@dataclass(frozen=True)
class BatchQuestion:
    id: str | int | None
    text: str
    at: datetime | None = None
    asker: str | None = None
    choices: tuple[str, ...] = ()
    #: As written, because words such as "yesterday" may count from the command's `--at`.
    since: When = None


def read_questions(path: Path, zone: tzinfo) -> list[BatchQuestion]:
    """Return the file's questions. A bad line raises `BadInput` before any is answered."""
    questions = []
    for number, fields in read_json_lines(path, _MAX_FILE_BYTES):
        try:
            questions.append(_question(normalise_keys(fields), zone))
        except BadInput as error:
            raise BadInput(f"{path}: line {number}: {error}") from error
    if not questions:
        raise BadInput(f"{path}: holds no questions")
    return questions


def _question(fields: dict[str, Any], zone: tzinfo) -> BatchQuestion:
    for key in ("question", "asker"):
        if isinstance(fields.get(key), str):
            fields[key] = visible_text(fields[key])
    if fields.get("question") is None:
        raise BadInput('has no "question"')
    question_id, asker = fields.get("id"), fields.get("asker")
    if isinstance(question_id, list | dict):
        raise BadInput('"id" must be text or a number')
    question_start(fields.get("since"), fields.get("at"), zone)
    return BatchQuestion(
        id=question_id,
        text=checked_text(fields["question"], "question"),
        at=instant(fields.get("at"), zone),
        asker=None if asker is None or not str(asker).strip() else checked_text(asker, "asker"),
        choices=checked_choices(fields.get("choices")),
        since=fields.get("since"),
    )
