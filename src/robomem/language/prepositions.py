"""The English prepositions for spatial relations."""

import re

from robomem.language.calendar_words import any_of

#: Each relation's prepositions. Sentences are written with the first.
PREPOSITIONS = {
    "on": ("on", "on top of"),
    "in": ("in", "inside"),
    "under": ("under", "underneath", "beneath", "below"),
    "above": ("above", "over"),
    "next_to": ("next to", "beside", "by"),
    "near": ("near", "close to", "at"),
    "behind": ("behind",),
    "in_front_of": ("in front of",),
    "left_of": ("left of", "to the left of", "on the left of"),
    "right_of": ("right of", "to the right of", "on the right of"),
}
_RELATIONS = {words: relation for relation, forms in PREPOSITIONS.items() for words in forms}
_PREPOSITION = re.compile(rf"(?:^| )({any_of(_RELATIONS)}) (?=\S)", re.IGNORECASE | re.ASCII)


def split_at_preposition(text: str) -> tuple[str, str, str] | None:
    """Split "the cup on the desk" into "the cup", the relation "on", and "the desk"."""
    if (match := _PREPOSITION.search(text)) is None:
        return None
    return text[: match.start()], _RELATIONS[match[1].lower()], text[match.end() :]
