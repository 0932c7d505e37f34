"""The operator results that a chat model is shown, shortened to fit its context window."""

from dataclasses import dataclass
from typing import Any

from robomem.reasoning.policy import Finding
from robomem.recall.snapshot import Snapshot
from robomem.records.answers import Answer, Hit
from robomem.records.chat import ToolCall, as_data
from robomem.records.facts import Fact
from robomem.records.profiles import History

#: The sizes that a result shrinks through: how many records, and how many characters of each.
_SIZES = ((30, 600), (12, 400), (6, 240), (3, 160), (1, 120), (0, 80))


@dataclass
class _Round:
    call: ToolCall
    finding: Finding
    #: What the model may be told of each record, by ref.
    records: dict[str, dict[str, Any]]
    is_last: bool
    #: An index into `_SIZES`.
    size: int = 0

    @property
    def refs(self) -> list[str]:
        """The records that are kept: the first, or the latest of a history, which is in order."""
        refs, count = list(self.records), _SIZES[self.size][0]
        is_history = isinstance(self.finding.result, History)
        return refs[max(len(refs) - count, 0) :] if is_history else refs[:count]

    @property
    def result(self) -> str:
        characters = _SIZES[self.size][1]
        next_step = "Call answer now." if self.is_last else None
        if self.finding.error:
            return as_data(error=_cut(self.finding.error, 2 * characters), next=next_step)
        kept = [self.records[ref] for ref in self.refs]
        return as_data(
            summary=_cut(self.finding.summary, 2 * characters),
            records=[record | {"text": _cut(record["text"], characters)} for record in kept],
            left_out=len(self.records) - len(kept),
            next=next_step,
        )


class ToolHistory:
    """The calls made for one question, with their results. A record keeps its ref throughout."""

    def __init__(self, snapshot: Snapshot):
        self._snapshot = snapshot
        self._rounds: list[_Round] = []
        self._refs: dict[str, str] = {}
        self._hits: dict[str, Hit] = {}

    def add(self, call: ToolCall, finding: Finding, *, is_last: bool) -> None:
        records = {}
        for hit in finding.evidence:
            ref = self._refs.setdefault(hit.id, f"E{len(self._refs) + 1}")
            self._hits[ref] = hit
            records[ref] = _record(ref, hit, self._snapshot)
        self._rounds.append(_Round(call, finding, records, is_last))

    @property
    def exchanges(self) -> tuple[tuple[ToolCall, str], ...]:
        return tuple((each.call, each.result) for each in self._rounds)

    @property
    def visible(self) -> dict[str, Hit]:
        """The records that `exchanges` holds, by ref."""
        return {ref: self._hits[ref] for each in self._rounds for ref in each.refs}

    @property
    def answers(self) -> list[Answer]:
        """The operators' own answers, latest first."""
        return [each.finding.answer for each in reversed(self._rounds) if each.finding.answer]

    def shorten(self) -> bool:
        """Shorten one result, and return whether any could be.

        The oldest of the longest goes first. The newest stays a size ahead, and keeps a record.
        """
        sizes = [each.size + (each is self._rounds[-1]) for each in self._rounds]
        if not sizes or min(sizes) == len(_SIZES) - 1:
            return False
        self._rounds[sizes.index(min(sizes))].size += 1
        return True


def is_hearsay(hit: Hit, snapshot: Snapshot) -> bool:
    """Return whether a fact, or all that was learnt from some speech, is not from its subject."""
    facts = _facts(hit, snapshot)
    if hit.type == "fact":
        return any(fact.hearsay for fact in facts)
    sources = [s for fact in facts for s in fact.sources if s.observation_id == hit.id]
    return bool(sources) and all(source.hearsay for source in sources)


def _record(ref: str, hit: Hit, snapshot: Snapshot) -> dict[str, Any]:
    facts = _facts(hit, snapshot)
    return {
        "ref": ref,
        "type": hit.type,
        "time": f"{hit.time.astimezone(snapshot.zone):%Y-%m-%dT%H:%M}",
        # A model copies a time into its arguments, so the weekday stands apart.
        "day": f"{hit.time.astimezone(snapshot.zone):%a}",
        "speaker": hit.speaker,
        "place": hit.place,
        "text": hit.text,
        "hearsay": is_hearsay(hit, snapshot),
        # Without this flag, an old statement would look current again once the statement that
        # replaced it is retracted and hidden.
        "superseded": bool(facts) and all(fact.superseded_by for fact in facts),
    }


def _facts(hit: Hit, snapshot: Snapshot) -> list[Fact]:
    """Return the fact that a hit is, or the facts that were learnt from it."""
    if hit.type == "fact":
        return [record for record in snapshot.get([hit.id]) if isinstance(record, Fact)]
    cited = snapshot.select(Fact, about=[hit.id])
    return [f for f in cited if any(source.observation_id == hit.id for source in f.sources)]


def _cut(text: str, characters: int) -> str:
    return text if len(text) <= characters else f"{text[:characters]}..."
