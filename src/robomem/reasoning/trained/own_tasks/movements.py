"""Where the robot was, when it came and went, how far it drove, and which way it turned."""

import re
from datetime import datetime, timedelta
from typing import Any

from msgspec.structs import replace

from robomem.reasoning.trained import events, facts, overviews
from robomem.reasoning.trained.case import Case, Rounds, unknown
from robomem.reasoning.trained.own_tasks import stays, telling
from robomem.reasoning.trained.own_tasks.asking import asks_for_one, chosen, found_tasks
from robomem.reasoning.trained.own_tasks.matching import described
from robomem.reasoning.trained.own_tasks.stays import Stay
from robomem.reasoning.trained.own_tasks.transit import is_in_transit
from robomem.reasoning.trained.presence import Route, with_verdict
from robomem.reasoning.trained.timing import unusable_time
from robomem.recall import track, wording
from robomem.recall.presence import ROBOT, last_presence
from robomem.recall.tasks import find_tasks
from robomem.records.answers import Answer
from robomem.records.tasks import NAVIGATE, Task
from robomem.records.times import EPOCH

_MAX_CITED = 10
#: The robot is still where its last task was, unless it has driven further than this since.
_STILL_M = 1.0
#: How long a task's place holds once the task has ended, if there is no track to tell.
_STILL_THERE = timedelta(minutes=10)
_TASK_PLACE_CONFIDENCE, _LAST_PLACE_CONFIDENCE, _TURN_CONFIDENCE = 0.9, 0.6, 0.8
#: How far back a question with no time looks for a turn, and how long after an event.
_LATELY, _SOON = timedelta(days=1), timedelta(minutes=5)
_ASKS_SINCE_ARRIVING = re.compile(r"\bhave you been\b", re.IGNORECASE)
_SIDE = re.compile(r"\b(turn|go|went|head)\w* (left|right)\b(?! or)", re.IGNORECASE)


def _of_stays(text: str, value: str, found: list[Stay], **fields: Any) -> Answer:
    evidence = tuple(hit for stay in found for hit in stay.evidence)[:_MAX_CITED]
    return Answer(
        status="answered",
        answer=wording.sentence(text),
        value=value,
        confidence=found[0].confidence,
        evidence=evidence,
        place=evidence[0].place,
        position=evidence[0].position,
        **fields,
    )


def _there(case: Case) -> str:
    place = case.slot("place") or ""
    return wording.in_place(place) if stays.place_id_of(case) else stays.setting(case)


def came_or_went(case: Case) -> Rounds[Answer]:
    if refusal := unusable_time(case):
        return refusal
    is_arrival = case.plan.kind == "arrived"
    there = stays.stays_in(case, **case.window)
    if not (found := [s for s in there if (s.has_arrived if is_arrival else s.has_left)]):
        if there and case.window:
            text = f"I was {_there(case)}, but have no record of "
            text += "arriving in that time" if is_arrival else "leaving in that time"
            return Answer(status="unknown", answer=wording.sentence(text))
        return (yield from events.when(case))
    stay = found[0 if case.marks("first") else -1]
    time = stay.start if is_arrival else stay.end
    value = telling.moment(case, time)
    text = (
        f"I was {_there(case)} {'from' if is_arrival else 'until'} {telling.clock_of(case, time)}"
    )
    age = wording.ago((case.now - time).total_seconds())
    return _of_stays(f"{text} {telling.day_of(case, time)}, {age}", value, [stay], time=time)


def or_own_stays(route: Route) -> Route:
    """Extend a route about the robot's visits to the places that only tasks or captions name."""

    def extended(case: Case) -> Rounds[Answer]:
        place_id = stays.place_id_of(case) if not case.slot("thing") else None
        is_own = case.slot("place") and not (case.slot("thing") or case.has_unplanned_tail)
        if not is_own or unusable_time(case) or (place_id and stays.has_visited(case, place_id)):
            return (yield from route(case))
        if found := stays.stays_in(case, **case.window):
            return _told_stays(case, found)
        if place_id and case.window and case.plan.kind == "seen" and (ever := stays.stays_in(case)):
            text = f"I have no record of being {_there(case)} then"
            never = replace(_of_stays(text, "no", ever[-1:]), confidence=facts.SILENCE_CONFIDENCE)
            return with_verdict(never, False)
        return (yield from route(case))

    return extended


def _told_stays(case: Case, found: list[Stay]) -> Answer:
    kind, there = case.plan.kind, _there(case)
    if kind == "time_spent":
        if _ASKS_SINCE_ARRIVING.search(case.question) and not (found[-1].has_left or case.window):
            found = found[-1:]
        seconds = sum(stay.duration_s for stay in found)
        value = wording.duration(seconds)
        return _of_stays(f"I was {there} for {value}", value, found, duration_s=seconds)
    if kind in ("count_visits", "count_days"):
        days = {case.snapshot.date_of(stay.start) for stay in found}
        count, unit = (len(days), "day") if kind == "count_days" else (len(found), "time")
        return _of_stays(wording.counted(count, unit), str(count), found, count=count)
    stay = found[0 if kind == "first_seen" else -1]
    value = telling.moment(case, stay.start)
    text = f"I was {there} {value}"
    if (until := telling.clock_of(case, stay.end)) != telling.clock_of(case, stay.start):
        text += f", until {until}"
    answer = _of_stays(text, value, [stay], time=stay.start, duration_s=stay.duration_s)
    return with_verdict(answer, True) if kind == "seen" else answer


def robot_where(case: Case) -> Rounds[Answer]:
    if refusal := unusable_time(case):
        return refusal
    period = case.time.period
    if period and period.since != period.until and not case.slot("place"):
        return (yield from places_visited(case))
    if period and period.since != period.until:
        return (yield from or_own_stays(facts.yes_or_no)(case.as_kind("seen")))
    time = min(period.since, case.now) if period else case.now
    fix = yield from case.ask("track", until=time)
    found = fix if fix.place and not fix.age_s else _by_task(case, time, fix) or fix
    if not case.slot("place"):
        return found
    if (place_id := stays.place_id_of(case)) and found.place:
        return with_verdict(found, found.place == case.snapshot.place_name(place_id))
    current = [s for s in stays.stays_in(case, time - _SOON, time) if not s.has_left]
    if current and not place_id:
        return with_verdict(_of_stays(f"I seem to be {_there(case)}", "yes", current), True)
    return (yield from facts.yes_or_no(case))


def _has_place(task: Task) -> bool:
    return bool(task.last_place_id and (task.action != NAVIGATE or task.succeeded))


def _ends_at(task: Task, time: datetime) -> bool:
    """A clock time stands for its whole minute."""
    return not task.is_open and task.last_time - time < timedelta(minutes=1)


def _by_task(case: Case, time: datetime, fix: Answer) -> Answer | None:
    """Name the place of the task that ran at a time, or that ended where the robot still was."""
    placed = list(filter(_has_place, find_tasks(case.snapshot, since=time - _LATELY, until=time)))
    if not placed or (fix.place and (fix.time or time) >= max(t.last_time for t in placed)):
        return None
    ongoing = [task for task in placed if task.last_time > time or task.outcome == "running"]
    running = [task for task in ongoing if _ends_at(task, time) or not is_in_transit(case, task)]
    # Once the robot has set off, an earlier task's place no longer holds.
    set_off = max((task.time for task in ongoing), default=EPOCH)
    ended = [task for task in placed if task not in ongoing and task.last_time >= set_off]
    if not (running or ended):
        return None
    task = running[0] if running else max(ended, key=lambda each: each.last_time)
    where, verb = case.snapshot.phrases.in_place(task.last_place_id), "was" if case.window else "am"
    text, confidence = f"I {verb} {where}, to {telling.brief(case, task)}", _TASK_PLACE_CONFIDENCE
    text = text.removesuffix(f" {where}")
    if not running and task.last_time < time:
        legs = track.read_track(case.snapshot, task.last_time, time)
        is_stale = case.window and not legs and time - task.last_time > _STILL_THERE
        if is_stale or track.distance_m(legs) > _STILL_M:
            return None
        text = f"I was last {where}, {telling.briefly_when(case, task.last_time)}"
        confidence = _LAST_PLACE_CONFIDENCE
    position = fix.position if fix.status == "answered" and not fix.age_s else None
    return telling.answer(case, text, where, [task], confidence, position=position)


def places_visited(case: Case) -> Rounds[Answer]:
    """List the places of the robot's visits or, if it records none, of its tasks."""
    tasks = list(filter(_has_place, find_tasks(case.snapshot, **case.window)))
    if not tasks or unusable_time(case) or last_presence(case.snapshot, ROBOT, **case.window):
        return (yield from overviews.entities(case.as_kind("places")))
    names = telling.fitted(case.snapshot.phrases.in_place(t.last_place_id) for t in tasks[::-1])
    return telling.answer(case, f"I was {names}", names, tasks, _TASK_PLACE_CONFIDENCE)


def _task_meant(case: Case) -> Rounds[Task | None]:
    found = yield from found_tasks(case, place="")
    return chosen(case, found.tasks) if found else None


def travelled(case: Case) -> Rounds[Answer]:
    if refusal := unusable_time(case):
        return refusal
    window, span = case.window, case.time.period.phrase if case.time.period else ""
    wanted = described(case)
    if wanted.verb or wanted.thing or (asks_for_one(case) and not window):
        if (task := (yield from _task_meant(case))) is None:
            return unknown()
        window = {"since": task.time, "until": task.last_time}
        span = f"to {telling.brief(case, task)}"
    elif wanted.place:
        return unknown("I can tell how far I drove in a time or for a task, but not in a place.")
    elif not window and (case.marks("total") or case.snapshot.since):
        span = "in all"
    elif not window:
        midnight = case.now.replace(hour=0, minute=0, second=0, microsecond=0)
        window, span = {"since": midnight}, "today"
    found = yield from case.ask(
        "track", since=window.get("since") or EPOCH, until=window.get("until")
    )
    if (metres := found.distance_m) is None:
        return found
    value = f"{metres:.0f} m" if metres >= 10 else f"{metres:.1f} m"
    return replace(found, answer=f"I drove {value} {span}.", value=value, count=None)


def turned(case: Case) -> Rounds[Answer]:
    if refusal := unusable_time(case):
        return refusal
    since, until = case.window.get("since") or case.now - _LATELY, case.window.get("until")
    wants_first, period = case.marks("first"), case.time.period
    if case.slot("place"):
        is_leaving = case.marks("ended")
        found = [
            stay
            for stay in stays.stays_in(case, **case.window)
            if (stay.has_left if is_leaving else stay.has_arrived or not case.window)
        ]
        if not found:
            return unknown(f'I cannot tell when I was at "{case.slot("place")}".')
        since = found[-1].end if is_leaving else found[-1].start
        until, wants_first = found[-1].end + _SOON, True
    elif described(case):
        if (task := (yield from _task_meant(case))) is None:
            return unknown()
        since, until, wants_first = task.time, task.last_time, not case.marks("last")
    # A turn shows only against the way before it, so the track is read from a little earlier.
    drive = yield from case.ask("track", since=since - _SOON, until=until)
    legs = track.read_track(case.snapshot, since - _SOON, until) if drive.count else []
    if not (turns := [turn for turn in track.turns(legs) if turn.end >= since]):
        return Answer(status="unknown", answer="I have no record of a turn in that time.")
    turn = turns[0 if wants_first else -1]
    if period and period.since == period.until:
        turn = min(turns, key=lambda each: abs(each.start - period.since))
    answer = replace(
        drive,
        answer=f"I turned {turn.side} by {abs(turn.angle_deg):.0f}° "
        f"{telling.briefly_when(case, turn.start)}.",
        value=turn.side,
        confidence=min(drive.confidence, _TURN_CONFIDENCE),
        position=turn.position,
        time=turn.start,
        count=None,
        distance_m=None,
        duration_s=None,
    )
    side = _SIDE.search(case.question) if facts.asks_yes_or_no(case) else None
    return with_verdict(answer, side[2].lower() == turn.side) if side else answer
