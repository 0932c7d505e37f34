"""Parses a search text into its keywords, and the people and period that it names."""

import re
from dataclasses import dataclass

from robomem.language.time_parser import Period, find_time, read_time
from robomem.recall.snapshot import Snapshot
from robomem.store.entity_index import name_key

STOP_WORDS = frozenset(
    """a about after again all also am an and any are as at be been before being both but by can
    could d did do does doing during for from had has have having he her hers him his how i if in
    into is it its just kind ll m many me might much my of on or our re s she should so some such t
    than that the their them then there these they this those to type us ve was we were what when
    where which while who whom whose why will with would you your""".split()  # noqa: SIM905
)


_ASKS_WHEN = re.compile(r"\b(when|how long|(what|which) (day|date|month|year))\b", re.IGNORECASE)


@dataclass(frozen=True)
class Query:
    #: The text without its people and its period, which are matched separately. Names are removed
    #: because, as keywords, they would match every greeting.
    topic: str
    #: The keywords of the topic.
    terms: tuple[str, ...]
    #: The canonical ids of the people named, in order.
    people: tuple[str, ...]
    #: The names of those people, in lower case.
    names: tuple[str, ...]
    period: Period | None
    asks_when: bool


def read_query(text: str, snapshot: Snapshot) -> Query:
    entity_index = snapshot.entity_index
    people = [
        i for i in entity_index.named_in(text, snapshot.at) if entity_index[i].kind == "person"
    ]
    names = {name_key(name.name) for i in people for name in entity_index.names(i, snapshot.at)}
    period = _period(text, snapshot)
    topic = text.replace(period.phrase, " ") if period else text
    for name in sorted(names, key=len, reverse=True):
        topic = re.sub(rf"\b{re.escape(name)}(['\u2019]s)?\b", "", topic, flags=re.IGNORECASE)
    if not _keywords(topic):
        topic = text
    terms = _keywords(topic) or re.findall(r"\w+", text.lower())
    # "Friday" may be when something was said, or a word in what was said, so it is a keyword too.
    if period and not any(character.isdigit() for character in period.phrase):
        terms += _keywords(period.phrase)
    return Query(
        topic=topic,
        terms=tuple(dict.fromkeys(terms)),
        people=tuple(people),
        names=tuple(sorted(names)),
        period=period,
        asks_when=bool(_ASKS_WHEN.match(text)),
    )


def _period(text: str, snapshot: Snapshot) -> Period | None:
    """Return the past period that the text names, or None.

    "At 3", "in the morning" and "tomorrow" give no period, because they are more likely to be words
    in the wanted record than its time.
    """
    now = snapshot.now.astimezone(snapshot.zone)
    period, unread = read_time(text, now, with_clock=False)
    if unread:
        # "The last week of August 2023" is read only in part. It lies near the date that it names,
        # not in the week before today.
        phrases = (unread, period.phrase) if period else (unread,)
        dates = (find_time(phrase, now, past=True) for phrase in phrases)
        period = next((d for d in dates if d and re.search(r"\d", d.phrase)), period)
    if period is None or (period.is_named and period.day) or period.since > snapshot.now:
        return None
    return period


def _keywords(text: str) -> list[str]:
    return [word for word in re.findall(r"\w+", text.lower()) if word not in STOP_WORDS]
