"""The MCP tools' results, truncated to fit a model's context."""

from collections.abc import Sequence
from typing import Any

import msgspec
from msgspec.structs import asdict, replace

from robomem.reasoning.policy import Finding
from robomem.records.answers import Answer, EntitySummary, Hit
from robomem.records.profiles import History, Profile
from robomem.records.times import EPOCH

MAX_ITEMS = 50
MAX_CHARACTERS = 600


class Listing(msgspec.Struct, frozen=True, kw_only=True):
    """Records or entities, for the caller to draw its own conclusions from."""

    summary: str
    evidence: tuple[Hit, ...] = ()
    entities: tuple[EntitySummary, ...] = ()
    #: How many older entities, placements or facts were left out.
    omitted: int = 0
    #: Whether the other robots could not be asked, so that only this robot's records were used.
    local_only: bool = False


class Stored(msgspec.Struct, frozen=True):
    """The id of the record or task that was stored."""

    id: str


class Picture(msgspec.Struct, frozen=True):
    """Goes with an image. `box` frames the thing: left, top, right and bottom, from 0 to 1."""

    id: str
    box: tuple[float, float, float, float] | None


class Shown(msgspec.Struct, frozen=True):
    """A result that the server sends as image content, with `picture` as its structured part."""

    picture: Picture
    jpeg: bytes


def from_finding(finding: Finding) -> Answer | Listing:
    result = finding.result
    if isinstance(result, Answer):
        return shortened(result)
    evidence = _short(finding.evidence[-MAX_ITEMS:])
    if isinstance(result, Profile):
        fields = asdict(result)
        entity = EntitySummary(**{name: fields[name] for name in EntitySummary.__struct_fields__})
        omitted = len({fact.id for fact in result.facts} - {hit.id for hit in evidence})
        return Listing(
            summary=finding.summary, evidence=evidence, entities=(entity,), omitted=omitted
        )
    if isinstance(result, History):
        items = [p.evidence[-1].id for p in result.placements] + [f.id for f in result.facts]
        omitted = len(set(items) - {hit.id for hit in evidence})
        return Listing(summary=finding.summary, evidence=evidence, omitted=omitted)
    known = [item for item in result if isinstance(item, EntitySummary)]
    known.sort(key=lambda entity: entity.last_seen or EPOCH, reverse=True)
    return Listing(
        summary=finding.summary,
        evidence=evidence,
        entities=tuple(known[:MAX_ITEMS]),
        omitted=len(known[MAX_ITEMS:]),
    )


def shortened(answer: Answer) -> Answer:
    """Return the answer with its lists and texts truncated. Its `count` is still the full count."""
    return replace(
        answer,
        candidates=answer.candidates[:MAX_ITEMS],
        entities=answer.entities[:MAX_ITEMS],
        evidence=_short(answer.evidence[:MAX_ITEMS]),
    )


def _short(hits: Sequence[Hit]) -> tuple[Hit, ...]:
    return tuple(
        replace(hit, text=hit.text[:MAX_CHARACTERS] + "...", english=None)
        if len(hit.text) > MAX_CHARACTERS
        else hit
        for hit in hits
    )


def output_schema(result_type: type) -> dict[str, Any]:
    """Return the type's JSON schema, with an object at the top (as MCP requires), not a reference.

    Each description is cut to its docstring's summary, because every tool repeats the definitions.
    """
    definitions = msgspec.json.schema_components([result_type])[1]
    for definition in definitions.values():
        if "description" in definition:
            definition["description"] = definition["description"].partition("\n\n")[0]
    return definitions.pop(result_type.__name__) | {"$defs": definitions}
