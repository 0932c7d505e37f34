"""When the robot itself was in a place: by its visits, its tasks, or what its camera showed."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta

from robomem.language.stems import content_stems
from robomem.reasoning.trained.case import Case
from robomem.reasoning.trained.own_tasks import scenery
from robomem.reasoning.trained.own_tasks.transit import is_in_transit
from robomem.recall import presence, wording
from robomem.recall.tasks import find_tasks
from robomem.records.answers import Hit
from robomem.records.tasks import NAVIGATE
from robomem.records.text_models import EntailmentModel

_VISITS_CONFIDENCE, _TASKS_CONFIDENCE = 0.9, 0.8
#: How many of the latest descriptions are looked through, and how many of them a model reads.
_MAX_DESCRIPTIONS, _MAX_JUDGED = 400, 100
#: A description starts with the setting, and goes on to details.
_SETTING_SENTENCES = 2
#: One description tells at most this much, in log odds, and a change of place must outweigh this.
_MAX_EVIDENCE, _CHANGE_COST = 1.0, 1.5
#: Descriptions that lie further apart do not say where the robot was in between.
_MAX_GAP = timedelta(minutes=2)


@dataclass(frozen=True)
class Stay:
    start: datetime
    end: datetime
    evidence: tuple[Hit, ...]
    confidence: float
    #: Whether the robot is known to have been elsewhere just before, and just after.
    has_arrived: bool = True
    has_left: bool = True

    @property
    def duration_s(self) -> float:
        return (self.end - self.start).total_seconds()


def place_id_of(case: Case) -> str | None:
    words = case.entity("place")
    return next(iter(case.inquiry.recall.resolve(words, "place")), None) if words else None


def has_visited(case: Case, place_id: str) -> bool:
    return bool(presence.presences(case.snapshot, presence.ROBOT, place_id=place_id, limit=1))


def stays_in(
    case: Case, since: datetime | None = None, until: datetime | None = None
) -> list[Stay]:
    """Return the robot's stays in the question's place, oldest first."""
    if (place_id := place_id_of(case)) is None:
        return _as_described(case, since, until) if case.slot("place") else []
    # Read past the window, to see whether a stay at its edge begins or ends there.
    wider = since and since - presence.MAX_GAP, until and until + presence.MAX_GAP
    for source in (_by_visits, _by_tasks):
        found = [_clipped(case, stay, since, until) for stay in source(case, place_id, *wider)]
        if found := [stay for stay in found if stay.start <= stay.end]:
            return found
    return []


def _clipped(case: Case, stay: Stay, since: datetime | None, until: datetime | None) -> Stay:
    start, end = max(stay.start, since or stay.start), min(stay.end, until or stay.end)
    # The snapshot cuts off what lies before its own start.
    has_arrived = start == stay.start != case.snapshot.since
    has_left = stay.has_left and end == stay.end
    return replace(stay, start=start, end=end, has_arrived=has_arrived, has_left=has_left)


def _by_visits(
    case: Case, place_id: str, since: datetime | None, until: datetime | None
) -> list[Stay]:
    snapshot = case.snapshot
    visits = presence.presences(
        snapshot, presence.ROBOT, place_id=place_id, since=since, until=until
    )
    latest = presence.last_presence(snapshot, presence.ROBOT)
    return [
        Stay(
            stay.start,
            stay.end,
            tuple(map(snapshot.hit, stay.observations[-1:])),
            _VISITS_CONFIDENCE,
            has_left=latest not in stay.observations,
        )
        for stay in presence.stays(snapshot, visits)
    ]


def _by_tasks(
    case: Case, place_id: str, since: datetime | None, until: datetime | None
) -> list[Stay]:
    found: list[Stay] = []
    spans = []
    for task in find_tasks(case.snapshot, place_id=place_id, since=since, until=until):
        if not (task.last_place_id and case.snapshot.same_place(task.last_place_id, place_id)):
            continue
        # A drive or a delivery is in its place only at its end, and a failed drive never got there.
        if task.action == NAVIGATE and not (task.succeeded or task.end_place_id):
            continue
        spans.append((task.last_time if is_in_transit(case, task) else task.time, task))
    for start, task in sorted(spans, key=lambda span: span[0]):
        end = task.last_time
        cited: tuple[Hit, ...] = (case.snapshot.hit(task),)
        if found and start - found[-1].end <= _MAX_GAP:
            last = found.pop()
            start, end, cited = last.start, max(end, last.end), (*last.evidence, *cited)
        found.append(Stay(start, end, cited, _TASKS_CONFIDENCE, has_left=task.outcome != "running"))
    return found


def _as_described(case: Case, since: datetime | None, until: datetime | None) -> list[Stay]:
    """Find the runs of descriptions that fit a setting, such as "outside" or "the gravel path"."""
    hits = scenery.descriptions(case, _MAX_DESCRIPTIONS, since, until)
    if not hits:
        return []
    hits = hits[:: -math.ceil(len(hits) / _MAX_JUDGED)][::-1]
    place = case.plan.slots["place"]
    model: EntailmentModel = case.models("entailment")
    claim, odds, is_borne_out = f"This is {setting(case)}.", [], []
    for hit in hits:
        case.inquiry.check()
        text = " ".join(scenery.sentences(hit)[:_SETTING_SENTENCES])
        scores = model.judge(text, claim)
        # A description seldom states its setting, but it does rule the wrong ones out.
        odds.append(_MAX_EVIDENCE * (1 - 2 * scores.contradicts))
        is_named = content_stems(place) <= content_stems(hit.in_english)
        is_borne_out.append(scores.entails >= 0.5 or is_named)
    found = []
    for run in _runs(smoothed(odds, _CHANGE_COST), [hit.time for hit in hits]):
        if not (cited := tuple(hits[i] for i in run if is_borne_out[i] and odds[i] > 0)):
            continue
        has_left = run[-1] < len(hits) - 1
        last = hits[run[-1]]
        is_current = not has_left and not until and case.now - last.time <= _MAX_GAP
        end = case.now if is_current else last.end or last.time
        found.append(Stay(hits[run[0]].time, end, cited, scenery.CONFIDENCE, run[0] > 0, has_left))
    return found


def setting(case: Case) -> str:
    """Return the question's place with the preposition that says that one is there."""
    place = case.plan.slots["place"]
    if not re.match(r"(the|an?|my|our) ", place, re.IGNORECASE):
        return place
    before = re.search(rf"\b(on|onto|off|at|near)( of)? {re.escape(place)}", case.question)
    if before is None:
        return f"inside {wording.the(place)}"
    return f"{before[1] if before[1] in ('at', 'near') else 'on'} {place}"


def smoothed(odds: Sequence[float], change_cost: float) -> list[bool]:
    """Return the likeliest states, given each one's log odds and a cost for a change (Viterbi)."""
    scores, came_from = [0.0, 0.0], []
    for each in odds:
        earlier = [s if scores[s] >= scores[1 - s] - change_cost else 1 - s for s in (0, 1)]
        scores = [scores[e] - change_cost * (e != s) + each * s for s, e in enumerate(earlier)]
        came_from.append(earlier)
    state, states = int(scores[1] > scores[0]), []
    for earlier in reversed(came_from):
        states.append(bool(state))
        state = earlier[state]
    return states[::-1]


def _runs(states: Sequence[bool], times: Sequence[datetime]) -> list[list[int]]:
    runs: list[list[int]] = []
    for index in (i for i, is_there in enumerate(states) if is_there):
        if runs and runs[-1][-1] == index - 1 and times[index] - times[index - 1] <= _MAX_GAP:
            runs[-1].append(index)
        else:
            runs.append([index])
    return runs
