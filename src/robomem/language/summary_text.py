"""Turns a summary into text."""

from collections import Counter

from robomem.records.ids import tag
from robomem.records.summaries import Spot, Summary

_MAX_SPOTS = 6
_VERB_PHRASES = {
    "seen": "seen",
    "gone": "missing",
    "visited": "the robot stayed",
    "said": "spoke",
    "noted": "something was noted",
    "described": "a scene was described",
}


def outline(summary: Summary) -> str:
    """Return an outline such as "2 March 2026, <mug>: seen on the desk in <study> (3 times)."."""
    counts: Counter[str] = Counter()
    for spot, _, _, observations, _ in summary.rows:
        counts[_phrase(summary.spots[spot])] += observations
    parts = [
        phrase if count == 1 else f"{phrase} ({count} times)"
        for phrase, count in counts.most_common(_MAX_SPOTS)
    ]
    month = f"{summary.day:%B %Y}"
    heading = month if summary.period == "month" else f"{summary.day.day} {month}"
    subject = f", {tag(summary.entity_id)}" if summary.entity_id else ""
    return f"{heading}{subject}: {'; '.join(parts) or 'nothing is left'}."


def _phrase(spot: Spot) -> str:
    parts = (spot.on and f"on the {spot.on}", spot.place_id and f"in the {tag(spot.place_id)}")
    return " ".join(filter(None, (_VERB_PHRASES[spot.sort], *parts)))


def words_of(summary: Summary, *, only_dropped: bool = False) -> str:
    """Return the text that was said, noted or described in a summary, without repeats."""
    spots = (summary.spots[row[0]] for row in summary.rows if row[-1] or not only_dropped)
    return " ".join(dict.fromkeys(spot.text for spot in spots if spot.text))
