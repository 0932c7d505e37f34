"""Prints answers, hits and profiles as text for people to read."""

import math
from collections.abc import Callable, Iterable, Sequence
from datetime import tzinfo
from typing import Any

from robomem.app.question_batch import BatchQuestion
from robomem.cli.common import print_table, printable, show_time
from robomem.recall.navigation.robot import heading
from robomem.recall.whereabouts import described
from robomem.records.answers import Answer, Candidate, EntitySummary, Hit
from robomem.records.geometry import Pose, Position
from robomem.records.profiles import Belief, History, Placement, Profile

_SHORT_ID_DIGITS = 8


def _print_history(history: History, zone: tzinfo) -> None:
    print(printable(history.entity.name or history.entity.id))
    _section("Placements", (_placement(p, zone) for p in history.placements))
    _section("Facts", (_belief(fact, zone) for fact in history.facts))
    if not (history.placements or history.facts):
        print("  Nothing is on record.")


def print_question(question: BatchQuestion, in_batch: bool) -> None:
    if in_batch:
        label = "" if question.id is None else f"[{question.id}] "
        print(f"\n{printable(label + question.text)}")


def print_answer(answer: Answer, zone: tzinfo, with_steps: bool = False) -> None:
    print(printable(answer.answer))
    is_answered = answer.status == "answered"
    _field(
        "status", f"answered, confidence {answer.confidence:.2f}" if is_answered else answer.status
    )
    _field("value", answer.value)
    _field("notice", answer.notice)
    _field("local only", "the other robots could not be asked" if answer.local_only else None)
    _field("position", _position(answer.position))
    is_search = any(candidate.reason for candidate in answer.candidates)
    _field(
        "approach", _pose(answer.approach_pose) if answer.approach_pose and not is_search else ""
    )
    if answer.status == "ambiguous":
        _field("could be", *(f"{e.name or e.kind} ({e.id})" for e in answer.entities))
    _field("evidence", *(_hit(hit, zone) for hit in answer.evidence))
    title = "look" if is_search else "also try" if answer.count is None else "found"
    _field(title, *(_candidate(candidate, zone) for candidate in answer.candidates))
    _field("answer id", answer.answer_id)
    for step in answer.steps if with_steps else ():
        arguments = ", ".join(f"{name}={value!r}" for name, value in step.arguments.items())
        _field("step", f"{step.operator}({arguments}): {step.summary}")


def print_hits(hits: Sequence[Hit], zone: tzinfo) -> None:
    if not hits:
        print("Nothing found.")
        return
    rows = ((show_time(hit.time, zone), hit.type, _words(hit)) for hit in hits)
    print_table(("TIME", "TYPE", "TEXT"), rows)


def print_entities(entities: Sequence[EntitySummary], zone: tzinfo) -> None:
    if not entities:
        print("No entities are known.")
        return
    rows = (
        (
            entity.id[: len(entity.kind) + 1 + _SHORT_ID_DIGITS],
            entity.name,
            entity.label,
            show_time(entity.last_seen, zone),
            entity.place,
            _position(entity.position),
            entity.faces or None,
            entity.voices or None,
        )
        for entity in sorted(entities, key=lambda e: ("person", "object", "place").index(e.kind))
    )
    print_table(("ID", "NAME", "LABEL", "LAST SEEN", "PLACE", "POSITION", "FACES", "VOICES"), rows)


def _print_profile(profile: Profile, zone: tzinfo) -> None:
    description = " ".join(filter(None, (profile.colour, profile.label)))
    print(printable(f"{profile.name} ({description})" if profile.name else description))
    _field("id", profile.id)
    _field("names", *(f"{n.name} ({n.source}, {show_time(n.time, zone)})" for n in profile.names))
    _field("first seen", show_time(profile.first_seen, zone))
    _field("last seen", show_time(profile.last_seen, zone))
    _field("now", _current_placement(profile.present) if profile.present else None)
    _field("usually", described(profile.usual) if profile.usual else None)
    _field("position", _position(profile.position))
    if profile.present and (size_m := profile.present.size_m):
        _field("size", f"{size_m[0]:.2f} m wide, {size_m[1]:.2f} m high")
    sizes = {"face": profile.faces, "voice": profile.voices, "appearance": profile.appearances}
    _field("galleries", ", ".join(f"{name} {size}" for name, size in sizes.items() if size))
    _field("merged", *(f"{m.entity_id} into {m.into_id} ({m.reason})" for m in profile.merges))
    _field("holds", ", ".join(entity.name or entity.id for entity in profile.contents))
    _section("Facts", (_belief(fact, zone) for fact in profile.facts))
    _section("No longer true", (_belief(fact, zone) for fact in profile.former_facts))
    _section("Latest placements", (_placement(p, zone) for p in profile.placements))
    _section("Latest utterances", (_hit(hit, zone) for hit in profile.utterances))
    _section("Latest episodes", (_hit(hit, zone) for hit in profile.episodes))
    _section("Latest summaries", (hit.text for hit in profile.summaries))
    files = (f"{show_time(f.time, zone)}  {f.kind:8}  {f.path}" for f in profile.files)
    _section("Latest evidence files", files)


#: How each type of an operator's result is printed.
PRINTERS: dict[str, Callable[[Any, tzinfo], None]] = {
    "Answer": print_answer,
    "list[Hit]": print_hits,
    "list[EntitySummary]": print_entities,
    "Profile": _print_profile,
    "History": _print_history,
}


def _field(name: str, *values: str | None) -> None:
    for index, value in enumerate(filter(None, values)):
        print(f"  {'' if index else name:10}  {printable(value)}")


def _section(title: str, lines: Iterable[str]) -> None:
    if shown := [f"  {printable(line)}" for line in lines]:
        print(f"\n{title}", *shown, sep="\n")


def _words(hit: Hit) -> str:
    if hit.type != "utterance":
        return hit.text
    rendering = f" (in English: {hit.english})" if hit.english else ""
    return f'{hit.speaker or "someone"}: "{hit.text}"{rendering}'


def _hit(hit: Hit, zone: tzinfo) -> str:
    return f"{show_time(hit.time, zone)}  {_words(hit)}"


def _candidate(candidate: Candidate, zone: tzinfo) -> str:
    chance = "" if candidate.probability is None else f"{candidate.probability:.0%}, "
    at = candidate.position
    is_stated = at is None or candidate.where.startswith("at (")
    spot = candidate.where if is_stated else f"{candidate.where}, at {_position(at)}"
    if candidate.reason:
        stand = f", from {_pose(candidate.approach_pose)}" if candidate.approach_pose else ""
        return f"{candidate.where}{stand} ({chance}{candidate.reason})"
    return f"{spot} ({chance}last {show_time(candidate.time, zone)})"


def _current_placement(placement: Placement) -> str:
    if placement.state == "gone":
        return f"gone, no longer {placement.where or 'where it was'}"
    return described(placement)


def _placement(placement: Placement, zone: tzinfo) -> str:
    until = f"(until {show_time(placement.end, zone)})" if placement.end > placement.time else ""
    where = described(placement)
    return f"{show_time(placement.time, zone)}  {placement.state:5}  {where} {until}".rstrip()


def _belief(fact: Belief, zone: tzinfo) -> str:
    notes = [fact.kind, f"weight {fact.weight:g}"]
    if not fact.superseded_by:
        notes.append(f"confidence {fact.confidence:.2f}")
    if fact.teller:
        notes.append(f"{'hearsay from' if fact.hearsay else 'from'} {fact.teller}")
    if successor := fact.superseded_by:
        notes.append(f'superseded {show_time(successor.time, zone)} by "{successor.text}"')
    return f"{show_time(fact.time, zone)}  {fact.text} ({', '.join(notes)})  {fact.id}"


def _pose(pose: Pose) -> str:
    x, y, _ = pose.xyz
    return (
        f"({x:.2f}, {y:.2f}) in {pose.frame}, facing {round(math.degrees(heading(pose)))} degrees"
    )


def _position(position: Position | None) -> str:
    if position is None:
        return ""
    return f"({position.x:.2f}, {position.y:.2f}, {position.z:.2f}) in {position.frame}"
