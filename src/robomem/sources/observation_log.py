"""Reads observation logs: JSON Lines written by a user's own perception system."""

import math
import unicodedata
from dataclasses import dataclass, field
from datetime import datetime, timedelta, tzinfo
from pathlib import Path
from typing import Any, NamedTuple, get_args, get_type_hints

from msgspec.structs import replace

from robomem.records.errors import BadInput
from robomem.records.geometry import MAX_COORDINATE_M, Position
from robomem.records.logs import LogLine
from robomem.records.tasks import checked_answer_ids, read_effect, read_outcome
from robomem.sources.files import check_file, digest_of, display_name
from robomem.sources.json_lines import normalise_keys, read_json_lines, visible_text
from robomem.sources.limits import MAX_LOG_BYTES, MAX_NAME_CHARACTERS, MAX_TEXT_CHARACTERS
from robomem.sources.messages.fields import frame_name
from robomem.sources.options import FrameNames, SourceOptions
from robomem.sources.times import possible_times

_TYPES = get_args(get_type_hints(LogLine)["type"])
_MAX_YAW = 1e6
#: This many bad lines get a warning each. The rest share one that lists their numbers.
_MAX_LINE_WARNINGS = 100
#: Lines from several sensors may be this far out of order without the clock having gone back.
_JITTER = timedelta(seconds=30)

Fields = dict[str, Any]


@dataclass(frozen=True)
class ObservationLog:
    name: str
    digest: str
    #: The valid lines, in the order of the file.
    lines: list[LogLine]
    #: Which lines were left out, and why.
    warnings: list[str] = field(default_factory=list)


class _LineVariants(NamedTuple):
    """A line read with each possible meaning of its local time.

    The two differ only in the hour that repeats when summer time ends.
    """

    earlier: LogLine
    later: LogLine


def read_log(path: Path, options: SourceOptions) -> ObservationLog:
    """Return the good lines, and a warning for each bad one. A mostly bad file is refused."""
    check_file(path, MAX_LOG_BYTES)
    lines: list[_LineVariants] = []
    faults: dict[int, str] = {}
    for number, fields in read_json_lines(path, on_bad_line=faults.__setitem__):
        try:
            lines.append(_line_variants(fields, options))
        except BadInput as error:
            faults[number] = str(error)
    if len(faults) > len(lines):
        number, cause = next(iter(faults.items()))
        share = f" ({len(faults):,} of its {len(faults) + len(lines):,} lines are bad)"
        raise BadInput(f"{path}: line {number}: {cause}{share if len(faults) > 1 else ''}")
    if not lines:
        raise BadInput(f"{path}: the file is empty, but for blank lines")
    numbers = list(faults)
    warnings = [f"left out line {n}: {faults[n]}" for n in numbers[:_MAX_LINE_WARNINGS]]
    if more := numbers[_MAX_LINE_WARNINGS:]:
        warnings.append(f"also left out these bad lines: {', '.join(map(str, more))}")
    return ObservationLog(display_name(path), digest_of([path]), _in_order(lines), warnings)


def _in_order(lines: list[_LineVariants]) -> list[LogLine]:
    """Resolve each ambiguous local time so that the file stays in order, oldest or newest first."""
    step = -1 if lines[-1].later.time < lines[0].earlier.time else 1
    chosen: list[LogLine] = []
    for earlier, later in lines[::step]:
        went_back = bool(chosen) and earlier.time < chosen[-1].time - _JITTER <= later.time
        chosen.append(later if went_back else earlier)
    return chosen[::step]


def parse_line(fields: Fields, options: SourceOptions) -> LogLine:
    """Return one observation from its JSON object. Unknown keys are ignored."""
    return _line_variants(fields, options).earlier


def _line_variants(fields: Fields, options: SourceOptions) -> _LineVariants:
    fields = normalise_keys(fields)
    kind: Any = (_text_field(fields, "type") or "").lower()
    kind = "task" if kind == "action" else kind
    if kind not in _TYPES:
        fault = f"the type {kind!r} is unknown" if kind else '"type" is missing'
        raise BadInput(f"{fault}: use one of {', '.join(_TYPES)}")
    zone = options.time_zone
    times = _times(fields, "time", zone) or _times(fields, "timestamp", zone)
    if not times:
        raise BadInput('"time" is missing')
    time, later = times
    ends = _times(fields, "end", zone)
    end, later_end = (next((e for e in ends if e >= start), None) for start in times)
    if ends and end is None:
        raise BadInput('"end" is before "time"')
    label = _text_field(fields, "label")
    line = LogLine(
        type=kind,
        time=time,
        end=end,
        id=_text_field(fields, "id"),
        place=_text_field(fields, "place"),
        speaker=_text_field(fields, "speaker"),
        text=_text_field(fields, "text", MAX_TEXT_CHARACTERS),
        label=label and label.lower(),
        name=_text_field(fields, "name"),
        on=_text_field(fields, "on"),
        position=_position(fields.get("position"), options.frames),
    )
    if kind in ("utterance", "note") and not line.text:
        raise BadInput(f'"text" is missing from this {kind}')
    if kind in ("sighting", "absence") and not (line.name or line.label):
        raise BadInput(f'this {kind} needs a "name" or a "label"')
    if kind == "task":
        line = _with_task_fields(line, fields)
    if kind == "pose":
        line = _with_pose_fields(line, fields)
    is_repeated = later != time and (end is None or later_end is not None)
    return _LineVariants(line, replace(line, time=later, end=later_end) if is_repeated else line)


def _with_task_fields(line: LogLine, fields: Fields) -> LogLine:
    action, outcome = _text_field(fields, "action"), fields.get("outcome", fields.get("succeeded"))
    if not action or outcome is None:
        raise BadInput('a task needs an "action" and an "outcome"')
    return replace(
        line,
        action=action,
        outcome=read_outcome(outcome),
        name=line.name or _text_field(fields, "entity") or line.label,
        speaker=_text_field(fields, "asked_by"),
        text=_text_field(fields, "goal", MAX_TEXT_CHARACTERS),
        reason=_text_field(fields, "reason", MAX_TEXT_CHARACTERS),
        parent=_text_field(fields, "parent"),
        involves=_text_list(fields, "involves"),
        answers=checked_answer_ids(_text_list(fields, "answers")),
        effect=read_effect(_text_field(fields, "effect"), action),
    )


def _with_pose_fields(line: LogLine, fields: Fields) -> LogLine:
    if line.position is None:
        raise BadInput('"position" is missing from this pose')
    if (yaw := fields.get("yaw")) is None:
        return line
    if isinstance(yaw, bool) or not isinstance(yaw, int | float) or not abs(yaw) < _MAX_YAW:
        raise BadInput('"yaw" must be a number, in radians')
    return replace(line, yaw=float(yaw))


def _text_list(fields: Fields, key: str) -> tuple[str, ...]:
    values = fields.get(key)
    items = values if isinstance(values, list) else [values]
    return tuple(filter(None, (_text_field({key: item}, key) for item in items)))


def _text_field(fields: Fields, key: str, max_characters: int = MAX_NAME_CHARACTERS) -> str | None:
    value = fields.get(key)
    if value is None:
        return None
    if isinstance(value, bool | list | dict):
        raise BadInput(f'"{key}" must be text')
    if isinstance(value, float) and value.is_integer():  # a spreadsheet's 7.0 for 7
        value = int(value)
    text = visible_text(str(value))
    if len(text) > max_characters:
        raise BadInput(f'"{key}" is longer than {max_characters:,} characters')
    # Names are compared with one another, so NFKC also unifies variants such as full-width letters.
    text = unicodedata.normalize("NFC" if key in ("text", "id") else "NFKC", text)
    if key in ("type", "label", "place", "on") and text.count(".") == 1:
        text = text.removesuffix(".")
    return text or None


def _times(fields: Fields, key: str, zone: tzinfo) -> tuple[datetime, ...]:
    value = fields.get(key)
    if isinstance(value, dict):  # a ROS stamp
        stamp = normalise_keys(value)
        seconds = stamp.get("sec", stamp.get("secs"))
        nanoseconds = stamp.get("nanosec", stamp.get("nsecs", 0))
        if isinstance(seconds, int) and isinstance(nanoseconds, int):
            value = f"{seconds}.{nanoseconds:09d}"
    if value is None or not str(value).strip():
        return ()
    return possible_times(str(value), zone)


def _position(value: Any, names: FrameNames) -> Position | None:
    if value in (None, "", [], {}):
        return None
    frame, map_id = names.map, names.map_id
    if isinstance(value, dict):
        parts = normalise_keys(value)
        frame = frame_name(_text_field(parts, "frame") or "") or frame
        map_id = _text_field(parts, "map_id") or map_id
        value = [parts.get("x"), parts.get("y"), parts.get("z", 0)]
    if isinstance(value, list) and None in value[:2]:
        return None  # A perception system writes NaN where it has no depth.
    if isinstance(value, list) and value[2:] == [None]:
        value = value[:2]
    try:
        numbers = [float(str(part)) for part in value] if isinstance(value, list) else []
    except ValueError:
        numbers = []
    if len(numbers) not in (2, 3) or not math.hypot(*numbers) < MAX_COORDINATE_M:
        raise BadInput('"position" must be [x, y, z], three numbers in metres')
    x, y, z = (*numbers, 0.0)[:3]
    return Position(frame, map_id, x, y, z)
