"""Gathers the lines that the reader gets: search hits and the turns around them, best first."""

import math
import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from datetime import datetime
from itertools import pairwise

from robomem.reasoning.trained.beliefs import beliefs_about, is_of_a_relative
from robomem.reasoning.trained.case import Case, Rounds
from robomem.reasoning.trained.prompt import PromptLine, RelevantFact
from robomem.reasoning.trained.summaries import unfolded
from robomem.reasoning.trained.timing import fits_period, is_admissible
from robomem.reasoning.trained.words import coverage, stems
from robomem.recall.entity_resolution import word_stems
from robomem.recall.surroundings import conversations_around
from robomem.records.answers import Hit
from robomem.records.summaries import summary_id_of

_TYPES = ("utterance", "note", "sighting", "absence", "episode", "summary", "action")
#: The selector takes any other record for a note, as its training logs have no others.
_TRAINED_TYPES = ("utterance", "sighting", "absence")
_SEARCHED, _RERANKED, _SEEDS = 40, 24, 10
_MAX_LINE_CHARACTERS = 330
#: What a line's separator and its share of a header cost, in characters.
_LINE_OVERHEAD = 14
#: A turn is often unclear without the one before it, which so gets this share of its probability.
_CONTEXT_SHARE = 0.12
#: The reader takes about 0.8 ms a character on two cores.
BUDGET_CHARACTERS = 1250


def gather(case: Case, query: str, since: datetime | None = None) -> Rounds[list[PromptLine]]:
    """Search, and return every candidate line with the selector's probability, best first."""
    lines, rows = yield from candidates(case, query, since)
    own = case.models("selector").probabilities(rows)
    as_context = {line.previous: _CONTEXT_SHARE * p for line, p in zip(lines, own, strict=True)}
    scored = (
        replace(line, probability=max(probability, as_context.get(line.hit.id, 0.0)))
        for line, probability in zip(lines, own, strict=True)
        if not is_of_a_relative(case, line)
    )
    return sorted(scored, key=lambda line: -line.probability)


def candidates(
    case: Case, query: str, since: datetime | None = None
) -> Rounds[tuple[list[PromptLine], list[dict[str, float]]]]:
    """Return the search's hits and the turns around the best, with the features of each."""
    hits = yield from case.call(
        "search", text=query, k=_SEARCHED, types=_TYPES, since=since, rerank=False
    )
    beliefs = beliefs_about(case, query, since)
    hits = [*(b.hit for b in beliefs if not b.sources), *unfolded(case.snapshot, hits or ())]
    hits = [hit for hit in hits if hit.text and is_admissible(case, hit)]
    if any(summary_id_of(hit.id) != hit.id for hit in hits):  # A summary's lines share one score.
        hits.sort(key=lambda hit: -hit.score - 4 * coverage(query, hit.in_english))
        del hits[_SEARCHED:]
    if not hits:
        return [], []
    lines = {hit.id: as_line(case, hit) for hit in hits}
    for hit in hits[:_RERANKED]:
        case.inquiry.check()
        (logit,) = case.models("reranker").score(query, [lines[hit.id].text])
        lines[hit.id] = replace(lines[hit.id], relevance=logit)
    _add_tellings(case, beliefs, hits, lines)
    seeds = sorted(lines.values(), key=lambda line: -(line.hit.score + 0.4 * line.relevance))
    spoken = [
        seed.hit
        for seed in seeds[:_SEEDS]
        if seed.hit.type in ("utterance", "note") and summary_id_of(seed.hit.id) == seed.hit.id
    ]
    for turns in conversations_around(case.snapshot, spoken, case.models("text")):
        _add_turns(case, turns, lines)
    return list(lines.values()), _features(case, query, hits, lines)


def within_budget(
    lines: Iterable[PromptLine], characters: int = BUDGET_CHARACTERS
) -> list[PromptLine]:
    """Return the lines that fit, preferring those that are likely and short."""
    chosen = []
    for line in sorted(lines, key=lambda line: -line.probability / math.sqrt(_cost(line))):
        if _cost(line) <= characters:
            chosen.append(line)
            characters -= _cost(line)
    return chosen


def _cost(line: PromptLine) -> int:
    return len(line.text) + _LINE_OVERHEAD


def as_line(case: Case, hit: Hit) -> PromptLine:
    words = _in_askers_terms(case, hit, " ".join(hit.in_english.split()))
    if len(words) > _MAX_LINE_CHARACTERS:
        starts = [0, *(mark.end() for mark in re.finditer(r"[.!?,;] ", words))]
        starts += [words.find(" ", at) + 1 for at in range(0, len(words), 150)]
        last = len(words) - _MAX_LINE_CHARACTERS * 2 // 3
        parts = (words[at : at + _MAX_LINE_CHARACTERS] for at in starts if at < last)
        words = max(parts, key=lambda part: coverage(case.question, part))
    return PromptLine(hit, words, hit.time.astimezone(case.snapshot.zone))


def _in_askers_terms(case: Case, hit: Hit, words: str) -> str:
    """Call a handled object as the question does, since the reader takes no cup for "the mug"."""
    if hit.type not in ("sighting", "absence", "episode"):
        return words
    asked = {tuple(word_stems(word)): word for word in re.findall(r"\b[a-z]+\b", case.question)}
    asked.pop((), None)  # Articles have no stem.
    renamed = re.sub(r"\b[a-z]+\b", lambda w: asked.get(tuple(word_stems(w[0])), w[0]), words)
    records = case.snapshot.get([hit.id]) if renamed != words else ()
    is_generated = (
        getattr(r, "handler_id", None) or getattr(r, "described_by", None) for r in records
    )
    return renamed if any(is_generated) else words


def _add_tellings(
    case: Case, beliefs: Sequence[RelevantFact], hits: list[Hit], lines: dict[str, PromptLine]
) -> None:
    """Make each line that a fact was learnt from at least as relevant as that fact."""
    for belief in beliefs:
        for hit in (hit for hit in belief.sources if hit.text and is_admissible(case, hit)):
            if hit.id not in lines:
                hits.append(hit)
            line = lines.get(hit.id) or as_line(case, hit)
            relevance = max(line.relevance, belief.relevance)
            lines[hit.id] = replace(line, relevance=relevance, beliefs=(*line.beliefs, belief))


def _add_turns(case: Case, turns: list[Hit], lines: dict[str, PromptLine]) -> None:
    turns = [turn for turn in turns if is_admissible(case, turn)]
    for turn in turns:
        if turn.id not in lines:
            lines[turn.id] = as_line(case, turn)
    for earlier, later in pairwise(turns):
        tie = lines[earlier.id].tie + 1 if earlier.time == later.time else 0
        lines[later.id] = replace(lines[later.id], previous=earlier.id, tie=tie)


def _features(
    case: Case, query: str, hits: Sequence[Hit], lines: dict[str, PromptLine]
) -> list[dict[str, float]]:
    """Describe each line, and the turns beside it, for the selector."""
    ranks = {hit.id: rank for rank, hit in enumerate(hits)}
    best = max(lines.values(), key=lambda line: line.relevance)
    best_score = max(hit.score for hit in hits)
    names = frozenset().union(*map(stems, case.names))
    topic = stems(query) - names
    # A word that few candidates have says more than one that most of them have.
    rarity = {s: 1 / (1 + sum(s in stems(each.words) for each in lines.values())) for s in topic}
    ages = {line.hit.id: age for age, line in enumerate(sorted(lines.values(), key=_time))}

    def describe(line: PromptLine) -> dict[str, float]:
        hit, words = line.hit, stems(line.words)
        return {
            "present": 1.0,
            "search_score": max(hit.score - best_score + 10, 0) / 10 if hit.id in ranks else 0.0,
            "search_rank": 1 / (1 + ranks[hit.id]) if hit.id in ranks else 0.0,
            "relevance": line.relevance / 12 + 1,
            "relative_relevance": math.exp((line.relevance - best.relevance) / 4),
            "overlap": len(topic & words) / max(len(topic), 1),
            "rare_overlap": sum(rarity[stem] for stem in topic & words),
            "by_named": float(hit.speaker in case.names),
            "mentions_named": float(not names.isdisjoint(words)),
            "asks": float("?" in line.words),
        }

    described = {i: describe(line) for i, line in lines.items()}
    previous = {i: line.previous for i, line in lines.items() if line.previous}
    following = {earlier: later for later, earlier in previous.items()}
    rows = []
    for i, line in lines.items():
        row = described[i] | {
            f"type_{line.hit.type if line.hit.type in _TRAINED_TYPES else 'note'}": 1.0,
            "asks_where": float(case.plan.kind.startswith(("where", "is_at", "need"))),
            "asks_many": float(case.plan.kind.startswith(("list", "count"))),
            "names_someone": float(bool(names)),
            "length": math.log(len(line.words) + 1) / 5,
            "recency": ages[i] / len(ages),
            "shares_with_best": coverage(line.words, best.words),
            "after_best": float(line.time > best.time),
            "near_best": float(abs((line.time - best.time).total_seconds()) < 300),
            "in_period": float(bool(case.past_period) and fits_period(case, line.hit)),
        }
        for side, links, reach in (("before", previous, 3), ("after", following, 2)):
            other: str | None = i
            for step in range(1, reach + 1):
                if (other := links.get(other or "")) is not None:
                    row |= {f"{side}{step}_{name}": v for name, v in described[other].items()}
        rows.append(row)
    return rows


def _time(line: PromptLine) -> datetime:
    return line.time
