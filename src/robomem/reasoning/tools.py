"""The read operators as tools for a reasoning model: their schemas, and running a call."""

from collections.abc import Collection
from dataclasses import dataclass
from datetime import datetime, tzinfo
from functools import cache
from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta

from robomem.reasoning.policy import Call, Finding
from robomem.recall import wording
from robomem.recall.operator_spec import Argument, Operator
from robomem.recall.operator_table import OPERATORS
from robomem.recall.operators import Recall
from robomem.recall.snapshot import Snapshot
from robomem.recall.whereabouts import described
from robomem.records.answers import Answer, Hit
from robomem.records.errors import BadInput
from robomem.records.profiles import History, Placement, Profile

_MAX_SHOWN = 30
#: The loop overrides these declared defaults, so that a model reads fewer and better hits.
_LOOP_DEFAULTS = {("search", "k"): 8, ("search", "rerank"): True}


class Arguments(msgspec.Struct, kw_only=True, forbid_unknown_fields=True):
    """The base class of each tool's arguments. It rejects unknown fields."""


@dataclass(frozen=True)
class ToolSpec:
    name: str
    description: str
    arguments: type[msgspec.Struct]

    @property
    def schema(self) -> dict[str, Any]:
        """The arguments' JSON schema: flat, bounded and without nulls, as small models need."""
        (schema,) = msgspec.json.schema_components([self.arguments])[1].values()
        properties = {name: _bounded(field) for name, field in schema["properties"].items()}
        return {
            "type": "object",
            "properties": properties,
            "required": schema["required"],
            "additionalProperties": False,
        }

    def read(self, given: dict[str, Any]) -> Any:
        """Validate a model's arguments, and convert them to the declared types."""
        try:
            return msgspec.convert(given, self.arguments, strict=False)
        except msgspec.ValidationError as error:
            raise BadInput(f"bad arguments for {self.name}: {error}") from None


def _bounded(field: dict[str, Any]) -> dict[str, Any]:
    """Cap a field's length, or a small model may keep filling it until its token limit."""
    form = next(form for form in field.get("anyOf", [field]) if form.get("type") != "null")
    if form.get("type") == "array":
        return form | {"items": _bounded(form["items"]), "maxItems": 4}
    is_free_text = form.get("type") == "string" and "enum" not in form
    return form | {"maxLength": 160} if is_free_text else form


@cache
def model_tool(operator: Operator) -> ToolSpec:
    """Return the operator as a tool for a reasoning model, with minimal descriptions."""
    fields: list[Any] = []
    for argument in sorted(operator.arguments, key=lambda each: not each.is_time):
        field_type = _field_type(argument)
        if argument.is_required:
            fields.append((argument.name, field_type))
            continue
        default = _LOOP_DEFAULTS.get((operator.name, argument.name), argument.default)
        fields.append(
            (argument.name, field_type | None if default is None else field_type, default)
        )
    arguments = msgspec.defstruct(operator.name, fields, bases=(Arguments,), kw_only=True)
    return ToolSpec(operator.name, operator.summary, arguments)


def _field_type(argument: Argument) -> Any:
    is_list = argument.value_type is list
    if argument.choices and not is_list:
        return Literal[argument.choices]
    constraints = Meta(
        description=argument.hint or None,
        ge=1 if argument.maximum else None,
        le=argument.maximum,
        extra_json_schema={"enum": list(argument.choices)} if argument.choices else None,
    )
    item: Any = Annotated[str if is_list else argument.value_type, constraints]
    return list[item] if is_list else item


def run(call: Call, recall: Recall, shown: Collection[str] = ()) -> Finding:
    """Run an operator. A bad call returns a result with `error`, so that a policy can try again."""
    try:
        arguments = _checked(call, recall.snapshot.zone)
        if call.operator == "search":
            arguments["exclude"] = shown
        result = getattr(recall, call.operator)(**arguments)
    except BadInput as error:
        return Finding(summary=str(error), error=str(error))
    return finding_from(OPERATORS[call.operator], result, recall.snapshot, shown)


def finding_from(
    operator: Operator, result: Any, snapshot: Snapshot, shown: Collection[str] = ()
) -> Finding:
    """Summarise an operator's result, with the evidence whose ids are not in `shown`."""
    summary, evidence = _summarise(operator, result, snapshot)
    new = {hit.id: hit for hit in evidence if hit.id not in shown}
    return Finding(summary, tuple(new.values()), result)


def _checked(call: Call, zone: tzinfo) -> dict[str, Any]:
    if call.operator not in OPERATORS:
        raise BadInput(f"there is no operator {call.operator!r}; use {', '.join(OPERATORS)}")
    given = {name: value for name, value in call.arguments.items() if value not in (None, "")}
    for name, day_time in (("since", "00:00:00"), ("until", "23:59:59.999999")):
        if isinstance(text := given.get(name), str):
            given[name] = _instant(text if len(text) > 10 else f"{text}T{day_time}", name)
    typed = model_tool(OPERATORS[call.operator]).read(given)
    return {
        name: value.replace(tzinfo=value.tzinfo or zone) if isinstance(value, datetime) else value
        for name, value in msgspec.structs.asdict(typed).items()
    }


def _instant(text: str, name: str) -> datetime:
    from dateutil.parser import isoparse

    try:
        return isoparse(text)
    except (ValueError, OverflowError):
        raise BadInput(f"{name} must be an ISO 8601 time, such as 2026-03-02T08:00:00") from None


def _summarise(operator: Operator, result: Any, snapshot: Snapshot) -> tuple[str, list[Hit]]:
    if isinstance(result, Answer):
        return result.answer, list(result.evidence)
    if isinstance(result, Profile):
        spots = {"now": result.present, "usually": result.usual}
        parts = [f"{name} {_spot(spot)}" for name, spot in spots.items() if spot]
        summary = "; ".join([wording.counted(len(result.facts), "fact"), *parts])
        facts = snapshot.get(fact.id for fact in result.facts[:_MAX_SHOWN])
        evidence = [*map(snapshot.hit, facts), *(s.evidence[-1] for s in spots.values() if s)]
        return f"{snapshot.display(result.id)} ({result.label}): {summary}.", evidence
    if isinstance(result, History):
        stays, beliefs = result.placements[-_MAX_SHOWN:], result.facts[-_MAX_SHOWN:]
        evidence = [stay.evidence[-1] for stay in stays]
        evidence += map(snapshot.hit, snapshot.get(belief.id for belief in beliefs))
        counts = [
            wording.counted(len(result.placements), "placement"),
            wording.counted(len(result.facts), "fact"),
        ]
        summary = f"{snapshot.display(result.entity.id)}: {wording.listed(counts)}."
        return summary, sorted(evidence, key=lambda hit: hit.time)
    if operator.returns == "list[EntitySummary]":
        names = ", ".join(f"{snapshot.display(e.id)} ({e.kind})" for e in result[:_MAX_SHOWN])
        more = ", ..." if len(result) > _MAX_SHOWN else "."
        return f"{wording.counted(len(result), 'entity', 'entities')}: {names or 'none'}{more}", []
    return f"{wording.counted(len(result), 'hit')}.", result


def _spot(placement: Placement) -> str:
    return ("no longer " if placement.state == "gone" else "") + (described(placement) or "seen")
