"""Answers from descriptions of the view that carry a position: where and when a thing was seen.

Such a thing is no tracked object, so its position is that of the description.
"""

import re
from datetime import datetime

from robomem.language.stems import content_stems
from robomem.reasoning.trained.case import Case, Rounds
from robomem.reasoning.trained.own_tasks import telling
from robomem.reasoning.trained.own_tasks.similarity import by_similarity
from robomem.reasoning.trained.presence import Route, with_verdict
from robomem.reasoning.trained.timing import unusable_time
from robomem.recall import wording
from robomem.recall.track import fix_at
from robomem.records.answers import Answer, Hit
from robomem.records.episodes import Episode
from robomem.records.observations import Note
from robomem.records.text_models import EntailmentModel

_SEARCHED, _MAX_JUDGED, _MAX_CITED = 40, 24, 5
_MIN_ENTAILMENT = 0.5
#: The entailment model is too ready to agree where a sentence is about something else.
_MIN_COSINE = 0.35
#: A describer errs, and sees things from afar. It is less sure still if only part of a name fits.
CONFIDENCE, _PARTIAL_CONFIDENCE = 0.7, 0.45
_SENTENCE_END = re.compile(r"(?<=[.!?]) ")
_DETERMINER = re.compile(r"^((the|an?|any|some) )+", re.IGNORECASE)
#: What tells one such thing from another, as in "the van with the ladder".
_QUALIFIER = re.compile(r" (with|that|which|to|in|on|at|by|near|next to|beside|behind|outside) .*")


def descriptions(
    case: Case, limit: int, since: datetime | None = None, until: datetime | None = None
) -> list[Hit]:
    """Return the captions and the notes with a position among the latest records, oldest first."""
    records: list[Note | Episode] = case.snapshot.latest(
        Note, Episode, since=since, until=until, limit=limit
    )
    kept = (r for r in records if (r.is_captioned if isinstance(r, Episode) else True))
    return [hit for hit in map(case.snapshot.hit, kept) if hit.position][::-1]


def sentences(hit: Hit) -> list[str]:
    return _SENTENCE_END.split(hit.in_english)


def or_as_described(route: Route) -> Route:
    """Extend a route about a thing's sightings to the things that were only described."""

    def extended(case: Case) -> Rounds[Answer]:
        answer = yield from route(case)
        main = answer.evidence[0] if answer.evidence else None
        is_read = main and main.type in ("note", "episode") and main.position
        if answer.status == "ambiguous" or (main and not is_read) or answer.notice:
            return answer
        found = yield from as_described(case)
        # The reader's words say more than a position, if they come from one of the same records.
        is_borne_out = main and found and main.id in (hit.id for hit in found.evidence)
        is_kept = is_borne_out and case.plan.kind != "nearest" and answer.value != "no"
        return answer if is_kept or not found else found

    return extended


def as_described(case: Case) -> Rounds[Answer | None]:
    thing, kind = _thing(case), case.plan.kind
    if not thing or case.people or case.lacks_asker or unusable_time(case):
        return None
    if case.inquiry.recall.resolve(thing) or (kind == "seen" and case.has_unplanned_tail):
        return None
    views, name = yield from _views_of(case, thing)
    is_whole = name == thing
    if not views:
        return None
    views.sort(key=lambda hit: hit.time, reverse=not (kind == "first_seen" or case.marks("first")))
    distance_m = None
    if kind == "nearest":
        if (nearest := _nearest(case, views)) is None:
            return None
        distance_m, views = nearest[0], [nearest[1]]
    hit = views[0]
    assert hit.position
    spot = f"near ({hit.position.x:.1f}, {hit.position.y:.1f})"
    spot = f"{wording.in_place(hit.place)}, {spot}" if hit.place else spot
    when = telling.moment(case, hit.time)
    text = f"I noted {wording.the(name)} {spot}, {when}"
    answer = Answer(
        status="answered",
        answer=wording.sentence(text, None if is_whole else ", but cannot confirm the rest"),
        value=when if kind in ("first_seen", "last_seen") else spot,
        confidence=CONFIDENCE if is_whole else _PARTIAL_CONFIDENCE,
        evidence=tuple(views[:_MAX_CITED]),
        position=hit.position,
        place=hit.place,
        time=hit.time,
        age_s=(case.now - hit.time).total_seconds(),
        distance_m=distance_m,
    )
    return with_verdict(answer, True) if kind == "seen" else answer


def _thing(case: Case) -> str | None:
    """Return the thing with the place that tells which is meant, and with no article."""
    question, slots = case.inquiry.question, case.plan.slots
    thing, place = slots.get("thing") or slots.get("via"), slots.get("place")
    if thing and place:
        start, end = question.find(thing), question.find(place) + len(place)
        is_its_place = case.plan.kind != "nearest" and 0 <= start < end
        thing = question[start:end] if is_its_place else None
    return thing and _DETERMINER.sub("", thing)


def _nearest(case: Case, views: list[Hit]) -> tuple[float, Hit] | None:
    if (fix := fix_at(case.snapshot, case.now)) is None:
        return None
    apart = ((fix.position.distance_m(hit.position), hit) for hit in views if hit.position)
    known = [(round(metres, 2), hit) for metres, hit in apart if metres is not None]
    return min(known, key=lambda each: each[0], default=None)


def _views_of(case: Case, name: str) -> Rounds[tuple[list[Hit], str]]:
    """Return the descriptions that show a thing, and as much of its name as they bear out."""
    if not descriptions(case, _SEARCHED, **case.window):
        return [], name
    arguments = {"k": _SEARCHED, "types": ["note", "episode"], "rerank": False}
    hits = yield from case.call("search", text=name, **arguments, **case.window)
    parts = [(text, hit) for hit in hits or () if hit.position for text in sentences(hit)]
    texts = list(dict.fromkeys(text for text, _ in parts))
    held, name = _naming(case, texts, name) or (_implying(case, texts, name), name)
    return list({hit.id: hit for text, hit in parts if text in held}.values()), name


def _naming(case: Case, texts: list[str], name: str) -> tuple[list[str], str] | None:
    """Return the sentences that have the thing's noun, and at least half of its name."""
    words = _QUALIFIER.sub("", name).split()
    noun, wanted = content_stems(words[-1]), content_stems(name)
    shared = {text: wanted & content_stems(text) for text in texts if noun <= content_stems(text)}
    for count in sorted({len(stems) for stems in shared.values()}, reverse=True):
        tied = [text for text in shared if len(shared[text]) == count][:_MAX_JUDGED]
        known = [word for word in words if content_stems(word) <= shared[tied[0]]]
        parts = [name] if count == len(wanted) else []
        parts += (" ".join(known[n:]) for n in range(len(known) - (len(words) - 1) // 2))
        # The words may be there and yet not say so: "There are no dogs", "a red door and a van".
        for part in dict.fromkeys(parts):
            if held := [text for text in tied if _shows(case, text, part)]:
                return held, part
    return None


def _implying(case: Case, texts: list[str], name: str) -> list[str]:
    """Return the sentences that say it in other words, as "a bench" does "somewhere to sit"."""
    ranked = by_similarity(case, name, texts)
    close = (text for cosine, text in ranked[:_MAX_JUDGED] if cosine >= _MIN_COSINE)
    return [text for text in close if _shows(case, text, name)]


def _shows(case: Case, sentence: str, name: str) -> bool:
    case.inquiry.check()
    head = _QUALIFIER.sub("", name).rpartition(" ")[2].lower()
    is_plural = head.endswith("s") and head not in content_stems(head)
    lead = "are" if is_plural else "is an" if name[0].lower() in "aeiou" else "is a"
    model: EntailmentModel = case.models("entailment")
    return model.judge(sentence, f"There {lead} {name}.").entails >= _MIN_ENTAILMENT
